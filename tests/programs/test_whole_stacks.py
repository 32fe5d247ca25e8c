"""With no options, stacks are whole and none is lost. The output is the judge, not the summary."""

import os
import re
import subprocess
import time
from pathlib import Path

import profiles
from harness import need, run_alone
from probes import need_bpf
from profiling import Live

ROOTS = {"main", "__libc_start_main", "_dl_start", "_dl_start_user"}
FILL = """
#include <string.h>
#include <time.h>
static char buffer[1 << 20];
__attribute__((noinline)) void fill(void) {
    for (int i = 0; i < 20; i++) memset(buffer, i, sizeof(buffer));
}
int main(void) { while (clock() < CLOCKS_PER_SEC / 4) fill(); }
"""
DEEP = """
#include <time.h>
__attribute__((noinline)) int descend(int left) {
    volatile char room[1000];
    room[0] = 0;
    while (!left && clock() < CLOCKS_PER_SEC / 4) for (volatile int i = 0; i < 300000; i++);
    return left ? descend(left - 1) + room[0] : 0;
}
int main(void) { return descend(300); }
"""
THREADS = """
#include <pthread.h>
#include <time.h>
void *spin(void *unused) {
    while (clock() < CLOCKS_PER_SEC) for (volatile int i = 0; i < 100000; i++);
    return 0;
}
int main(void) {
    pthread_t all[32];
    for (int i = 0; i < 32; i++) pthread_create(all + i, 0, spin, 0);
    for (int i = 0; i < 32; i++) pthread_join(all[i], 0);
}
"""
STUCK = """
#include <unistd.h>
void nap(void) { usleep(1); }
void stuck(void) { char unused[500]; write(1, "\\n", 1); read(0, unused, 1); }
int main(void) { nap(); stuck(); }
"""
COROUTINE = """
#include <time.h>
#include <ucontext.h>
static char stack[65536];
void spin(void) { while (clock() < CLOCKS_PER_SEC / 8) for (volatile int i = 0; i < 300000; i++); }
int main(void) {
    ucontext_t inner, outer;
    getcontext(&inner);
    inner.uc_stack = (stack_t){ stack, 0, sizeof(stack) }, inner.uc_link = &outer;
    makecontext(&inner, spin, 0);
    return swapcontext(&outer, &inner);
}
"""
GO = """
package main
var sink uint64
//go:noinline
func step(i uint64) { sink = sink*31 + i }
//go:noinline
func grind() { for i := uint64(0); i < 1e8; i++ { step(i) } }
func main() { grind() }
"""


class Stacks(Live):
    def build(self, source, *flags):
        need("cc")
        self.call("cc", "-xc", "-", "-o", "built", "-pthread", *flags, input=source)

    def sample(self, *words):
        Path("out.folded").unlink(missing_ok=True)
        self.said = self.run_profile("-o", "out.folded", "--weight", "samples", *words).stderr
        stacks = profiles.load_folded("out.folded")
        self.assertGreater(stacks.total(), 30)
        return stacks

    def assert_share(self, stacks, least, passes):
        rest = {stack: count for stack, count in stacks.items() if not passes(stack)}
        self.assertLessEqual(sum(rest.values()), (1 - least) * stacks.total(), rest)

    def test_the_caller_of_memset_gets_its_samples(self):
        self.build(FILL, "-O1", "-fno-builtin", "-fno-omit-frame-pointer")
        stacks = self.sample("--", "./built")
        self.assert_share(stacks, 0.9, lambda stack: ";main;fill" in ";".join(stack))

    def test_debian_s_python_reaches_its_root_for_root_and_for_a_user(self):
        need("/usr/bin/python3")
        command = "/usr/bin/python3", "-c", "for i in range(400000): repr([{i: (i,)}])"
        self.assert_share(self.sample("--", *command), 0.98, ROOTS.intersection)
        self.become_ordinary_user()
        self.assert_share(self.sample("--", *command), 0.98, ROOTS.intersection)

    def test_with_bpf_a_stack_of_300_kib_is_whole(self):
        need_bpf()
        self.build(DEEP, "-O1", "-fomit-frame-pointer")
        stacks = self.sample("--", "./built")
        self.assert_share(stacks, 0.9, lambda s: "main" in s and s.count("descend") == 301)

    def test_for_a_user_frame_pointers_carry_on_past_the_copy(self):
        self.build(DEEP.replace("300)", "100)"), "-O1", "-fno-omit-frame-pointer")
        self.become_ordinary_user()
        stacks = self.sample("--", "./built")
        self.assert_share(stacks, 0.9, lambda s: "main" in s and s.count("descend") == 101)

    def test_a_coroutine_begins_at_its_trampoline(self):
        self.build(COROUTINE, "-O0")
        stacks = self.sample("--", "./built")
        self.assertEqual({len(stack) for stack in stacks if stack[-1] == "spin"}, {3})
        self.assertRegex(self.said, r"\n[0-3] cut short")

    def test_a_frameless_leaf_of_go_has_its_caller(self):
        need("go")
        Path("main.go").write_text(GO)
        go = ["env", "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off", "go", "build"]
        self.call(*go, "-o", "built", "main.go")
        stacks = self.sample("--", "./built")
        callers = {stack[-4:-1] for stack in stacks if stack[-1] == "main.step"}
        self.assertEqual(callers, {("runtime.main", "main.main", "main.grind")})

    @run_alone
    def test_32_busy_threads_lose_nothing(self):
        self.build(THREADS)
        for how in ("auto", "dwarf", "user"):
            if how == "user":
                self.become_ordinary_user()
            stacks = self.sample("--call-graph", how.replace("user", "auto"), "--", "./built")
            self.assertRegex(self.said, re.compile("^0 lost", re.MULTILINE))
            self.assert_share(stacks, 0.9, lambda stack: "spin" in stack)

    def test_a_user_sees_where_their_own_process_hangs(self):
        """The frame pointer is unknown, and the buffer is full of old return addresses."""
        self.build(STUCK, "-O0", "-w")
        self.become_ordinary_user()
        scope = Path("/proc/sys/kernel/yama/ptrace_scope")
        if scope.exists() and int(scope.read_text()):
            self.skipTest("needs kernel.yama.ptrace_scope=0")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([*self.prefix, "./built"], **pipes) as hung:
            os.read(hung.stdout.fileno(), 1)
            while ") S " not in Path(f"/proc/{hung.pid}/stat").read_text():
                time.sleep(0.01)
            self.run_profile("--off-cpu", "-o", "out.folded", "-p", hung.pid, "--", "sleep", 0.2)
        ((stack, weight),) = profiles.load_folded("out.folded").items()
        self.assertRegex(";".join(stack), r";main;stuck;\w*read")
        self.assertGreater(weight, 0.2e9)
