"""Probes are events: they count exactly, find what is named, and never harm their target."""

import json
import os
import re
import shutil
import time
from pathlib import Path

from harness import Case, need
from probes import need_bpf
from probing import FAMILY, PROBED, WORKLOADS, Probing, json_lines, need_uprobes
from profiles import load_pprof

TICK = f"{PROBED}:tick"


def listed(case, *words):
    lines = case.call("pmutrace-list", "-j", "--probes", *words).stdout.splitlines()
    return [json.loads(line) for line in lines]


def code_of(pid, name):
    """The first bytes of a function in a running copy of the workload."""
    symbols = os.popen(f"nm {PROBED}").read()
    address = int(re.search(rf"(?m)^(\w+) T {name}$", symbols)[1], 16)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(int(Path(f"/proc/{pid}/maps").read_text().split("-")[0], 16) + address)
        return memory.read(4)


class Counting(Probing):
    def test_calls_are_counted_across_threads_forks_and_an_exec(self):
        counts = self.counts(f"uprobe:{TICK},uretprobe:{TICK}", "--", PROBED, "family", 20)
        self.assertEqual(counts, [20 * FAMILY] * 2)

    def test_a_running_process_is_followed_into_new_threads_and_children(self):
        server = self.serve(PROBED, "serve", 50)
        counts = self.counts("uprobe:probed:tick", "-p", server.pid, *self.orders(server, "mtfm"))
        self.assertEqual(counts, [200])

    def test_samples_have_their_stacks(self):
        words = ["-e", f"uprobe:{PROBED}:nap", "-o", "out.folded", "--", PROBED, "descend", 2]
        self.probe("pmutrace-profile", *words)
        self.assertRegex(Path("out.folded").read_text(), r"^[^\n]*;main(;descend){3};nap 1\n$")

    def test_a_probe_on_a_return_leaves_stacks_whole(self):
        events = f"uprobe:libc:nanosleep,uretprobe:{PROBED}:nap"
        self.probe("pmutrace-profile", "-e", events, "-o", "out.pb", "--", PROBED, "descend", 0)
        stacks = [";".join(it.name for it in each.stack) for each in load_pprof("out.pb").samples]
        self.assertEqual(
            sorted(stack.partition(";main;")[2] for stack in stacks),
            ["descend;nap", "descend;nap;nanosleep"],
        )

    def fields(self, event, *command, options=()):
        self.probe("pmutrace-profile", "-e", event, *options, "-o", "out.data", "--", *command)
        self.call("pmutrace-analyze", "events", event, "-i", "out.data", "-o", "rows.json")
        return json_lines("rows.json")

    def test_arguments_and_results_are_fields(self):
        rows = self.fields(f"uprobe:{TICK}", PROBED, "ticks", 3)
        self.assertEqual([(row["arg0"], row["arg1"]) for row in rows], [(0, 7), (1, 7), (2, 7)])
        rows = self.fields(f"uretprobe:{TICK}", PROBED, "ticks", 3)
        self.assertEqual([row["retval"] for row in rows], [-7, -6, -5])

    def test_a_usdt_probe_gets_its_semaphore_raised_and_its_arguments_read(self):
        rows = self.fields(f"usdt:{PROBED}:shop:begin", PROBED, "orders", 2)
        self.assertEqual([(row["arg0"], row["arg1"]) for row in rows], [(0, 1000), (-1, 1001)])

    def test_filters_choose_by_field_and_by_task(self):
        need_bpf()
        for options, wanted in [
            (["--field-filter", "arg0 >= 8"], [8, 9]),
            (["--filter", "uid == 0"], list(range(10))),
        ]:
            rows = self.fields(f"uprobe:{TICK}", PROBED, "ticks", 10, options=options)
            self.assertEqual([row["arg0"] for row in rows], wanted)
        words = ["-e", f"uprobe:{TICK}", "--filter", "uid == 7", "-o", "out.folded"]
        self.probe("pmutrace-profile", *words, "--", PROBED, "ticks", 10)
        self.assertEqual(Path("out.folded").read_text(), "")

    def test_a_live_view_shows_each_hit(self):
        words = ["events", f"uprobe:{TICK}", "-o", "rows.json", "--", PROBED, "ticks", 4]
        self.probe("pmutrace-analyze", *words)
        self.assertEqual([row["arg0"] for row in json_lines("rows.json")], [0, 1, 2, 3])

    def test_a_tally_sums_hits_by_process(self):
        need_bpf()
        words = ["-e", f"uprobe:{TICK},uretprobe:{TICK}", "-c", 1, "--", PROBED, "family", 5]
        text = self.probe("pmutrace-llcstat", *words).stdout
        self.assertIn(f"References: {5 * FAMILY} Total Misses: {5 * FAMILY} ", text)


class Names(Probing):
    def refusal(self, event):
        return self.probe("pmutrace-stat", "-e", event, "--", "true", status=1).stderr

    def test_a_pattern_an_offset_and_a_short_name(self):
        (row,) = listed(self, PROBED, "t?ck")
        events = f"uprobe:probed:t?ck,uprobe:{PROBED}:{row['offset']:#x},uprobe:libc:nanosleep"
        both = ["--", "sh", "-c", "probed ticks 9; probed naps 2"]
        os.environ["PATH"] += f":{PROBED.parent}"
        self.assertEqual(self.counts(events, *both), [9, 9, 2])

    def test_a_name_from_a_debug_file(self):
        need("objcopy")
        self.call("objcopy", "--only-keep-debug", PROBED, "a b.debug")
        self.call("objcopy", "-S", "--add-gnu-debuglink=a b.debug", PROBED, "a b")
        self.assertEqual(self.counts('uprobe:"./a b":tick', "--", "./a b", "ticks", 6), [6])
        os.unlink("a b.debug")
        self.assertIn("install its debug file", self.refusal('uprobe:"./a b":tick'))

    def test_a_demangled_rust_name(self):
        need("rustc")
        Path("till.rs").write_text(
            "mod shop { #[inline(never)] pub fn charge() {} }"
            "fn main() { for _ in 0..7 { shop::charge() } }"
        )
        self.call("rustc", "-Cprefer-dynamic", "-Crpath", "till.rs")
        self.assertEqual(self.counts("uprobe:./till:till::shop::charge", "--", "./till"), [7])

    def test_a_path_is_the_one_that_a_container_sees(self):
        need_uprobes()
        os.mkdir("root")
        script = f"""
            mount -t tmpfs none root && cd root && mkdir -p opt/app && cp {PROBED} opt/app/inside
            for file in $(ldd {PROBED} | grep -o '/[^ ]*'); do cp --parents -L $file .; done
            exec chroot . /opt/app/inside serve 30"""
        server = self.serve("unshare", "--mount", "sh", "-ec", script)
        events = "uprobe:/opt/app/inside:tick,uprobe:inside:tick,uprobe:libc:fork"
        counts = self.counts(events, "-p", server.pid, *self.orders(server, "mf"))
        self.assertEqual(counts, [60, 60, 1])
        self.assertEqual(len(listed(self, "/opt/app/inside", "-p", server.pid, "usdt")), 2)

    def test_an_indirect_function_is_refused(self):
        self.assertIn("is an indirect function", self.refusal("uprobe:libc:memcpy"))

    def test_an_unknown_name_is_explained(self):
        for event, words in [
            (f"uprobe:{PROBED}:desend", "descend"),
            (f"uprobe:{PROBED}:always_inlined", "was inlined"),
            (f"uprobe:{PROBED}:nanosleep", "name the library"),
            (f"uprobe:{PROBED}:nap+100000", "no instruction"),
            (f"usdt:{PROBED}:shop:began", "shop:begin"),
            ("uprobe:no-such-thing:main", "neither a program on PATH nor a library"),
            (f"uprobe:{__file__}:main", "name its interpreter"),
        ]:
            self.assertIn(words, self.refusal(event))

    def test_a_function_that_is_also_inlined_is_warned_of(self):
        Path("both.c").write_text("""
            volatile int sum;
            void both(void) { sum++; }
            __attribute__((noinline)) void apart(void) { sum--; }
            void (*volatile pointer)(void) = both;
            int main(void) { both(); pointer(); apart(); }
        """)
        self.call("cc", "-O2", "-g", "-o", "both", "both.c")
        for function, warned in ("both", True), ("apart", False):
            self.assertEqual(self.counts(f"uprobe:./both:{function}", "--", "./both"), [1])
            self.assertEqual("inlined some calls" in self.done.stderr, warned)

    def test_without_privilege_the_error_says_what_is_needed(self):
        need("setpriv")
        powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        for words in (["pmutrace-stat", "-e", f"uprobe:{TICK}"], ["pmutrace-latency", TICK]):
            if "pmutrace-latency" in words:
                need_bpf()
            done = self.probe(*powerless, *words, "--", "touch", "ran", status=1)
            self.assertIn("CAP_PERFMON", done.stderr)
            self.assertFalse(Path("ran").exists())

    def test_a_kernel_without_probes_is_named_as_the_cause(self):
        hide = 'mount -t tmpfs none /sys/bus/event_source/devices && exec "$@"'
        for kind, event in [("U", f"uprobe:{TICK}"), ("K", "kprobe:vfs_read")]:
            words = ["sh", "-c", hide, "sh", "pmutrace-stat", "-e", event, "--", "true"]
            self.assertIn(f"CONFIG_{kind}PROBE_EVENTS", self.probe(*words, status=1).stderr)


class Listing(Case):
    def test_functions_are_those_of_nm(self):
        need("nm")
        symbols = re.findall(r"(?m) [tT] (\w+)$", self.call("nm", PROBED).stdout)
        names = {row["name"] for row in listed(self, PROBED, "function")}
        self.assertEqual(names, set(symbols))

    def test_usdt_probes_are_those_of_readelf(self):
        need("readelf")
        for path in (PROBED, "/usr/bin/python3"):
            notes = self.call("readelf", "-n", path).stdout
            theirs = re.findall(r"Provider: (\w+)\s+Name: (\w+)\n.*\n\s+Arguments: ?(.*)", notes)
            ours = [
                (*row["name"].split(":"), row["arguments"]) for row in listed(self, path, "usdt")
            ]
            self.assertEqual(ours, theirs)

    def test_a_line_starts_with_the_event(self):
        text = self.call("pmutrace-list", "--probes", "libc", "qsort").stdout
        self.assertIn("uprobe:libc:qsort  [function]\n", text)
        done = self.call("pmutrace-list", "--probes", PROBED, "nothing", status=1)
        self.assertIn("matches 'nothing'", done.stderr)


class Harm(Probing):
    def test_exceptions_pass_through_probed_functions(self):
        need("c++")
        need_uprobes()
        self.call("c++", "-O2", "-o", "thrower", WORKLOADS / "thrower.cpp")
        one = './thrower:"shop::Till::charge(int)"'
        events = f"uprobe:./thrower:shop::Till::charge,uprobe:{one},uretprobe:{one}"
        self.assertEqual(self.counts(events, "--", "./thrower"), [301, 300, 200])
        self.assertEqual(self.done.stdout, "caught all\n")
        rows = self.latency(one, "libc:qsort", "--", "./thrower")
        self.assertEqual([(row["calls"], row["unfinished"]) for row in rows], [(200, 100), (0, 5)])
        self.assertEqual(self.done.stdout, "caught all\n")
        # Nothing tells beforehand what a shell will run.
        words = ["-e", "uretprobe:libc:qsort", "--", "sh", "-c", "./thrower; true"]
        done = self.probe("pmutrace-stat", *words, status=None)
        self.assertTrue(done.stdout == "caught all\n" or "could kill" in done.stderr, done.stderr)

    def test_the_refusal_of_a_tail_call_names_a_flag_that_helps(self):
        need_bpf()
        need_uprobes()
        with open("tail.cpp", "w") as source:
            source.write("""#include <iostream>
                #include <unistd.h>
                extern "C" __attribute__((noipa)) int nap() { return usleep(1); }
                int main() { std::cout << nap(); }""")
        flag = "-fno-optimize-sibling-calls"
        self.call("c++", "-O2", "-o", "tail", "tail.cpp")
        done = self.probe("pmutrace-latency", "./tail:nap", "--", "./tail", status=1)
        self.assertIn(flag, done.stderr)
        self.call("c++", "-O2", flag, "-o", "tail", "tail.cpp")
        self.assertEqual(self.latency("./tail:nap", "--", "./tail")[0]["calls"], 1)

    def test_a_go_stack_grows_under_probes(self):
        need("go")
        need_uprobes()
        go = ["env", "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off", "go", "build"]
        self.call(*go, "-o", "grower", WORKLOADS / "grower.go")
        events = "uprobe:./grower:main.descend,uretprobe:./grower:main.descend"
        self.assertEqual(self.counts(events, "--", "./grower"), [2001, 2001])
        self.assertEqual(self.done.stdout, "2000\n")
        need_bpf()
        done = self.probe("pmutrace-latency", "./grower:main.descend", "--", "./grower", status=1)
        self.assertIn("Go moves a call", done.stderr)

    def test_only_the_target_has_breakpoints_and_a_kill_removes_them(self):
        need("nm")
        need_bpf()
        # A copy of its own, which the probes of tests that run meanwhile do not touch.
        shutil.copy(PROBED, "own")
        target, bystander = self.serve("./own", "serve", 1), self.serve("./own", "serve", 1)
        clean = code_of(target.pid, "tick")
        for words in (
            ["pmutrace-stat", "-e", "uprobe:own:tick"],
            ["pmutrace-latency", "own:tick"],
            ["pmutrace-latency", "own:tick", "--no-children"],
        ):
            prober = self.start(*need_uprobes(), *words, "-p", target.pid)
            self.wait_until(lambda: code_of(target.pid, "tick") != clean)
            self.assertEqual(code_of(bystander.pid, "tick"), clean)
            prober.kill()
            prober.wait()
            self.wait_until(lambda: code_of(target.pid, "tick") == clean)
        self.call(*self.orders(target, "tf")[1:])

    def test_the_next_open_removes_only_idle_definitions(self):
        def defined(name):
            text = self.probe("cat", "/sys/kernel/tracing/uprobe_events").stdout
            return f"/{name} " in text

        server = self.serve(PROBED, "serve", 1)
        killed, alive = (
            self.start(
                *need_uprobes(),
                "pmutrace-stat",
                "-o",
                name,
                "-e",
                f"uprobe:probed:{name}",
                "-p",
                server.pid,
            )
            for name in ("hold_each_kind", "leave")
        )
        self.wait_until(lambda: defined("hold_each_kind") and defined("leave"))
        killed.kill()
        killed.wait()
        self.counts(f"uprobe:{PROBED}:churn", "--", "true")
        self.assertEqual(
            [*map(defined, ("hold_each_kind", "churn", "leave"))], [False, False, True]
        )
        alive.terminate()
        alive.wait()

    def wait_until(self, condition):
        end = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), end)
            time.sleep(0.01)
