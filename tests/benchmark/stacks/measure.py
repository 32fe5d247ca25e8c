"""What pmutrace-profile gives with no options: whole stacks, losses, shares and slowdown.

usage: measure.py PMUTRACE_PROFILE [PART]...    a part is a stock program or a name in PARTS
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True
import stock  # noqa: E402

USERS = {"root": [], "user": stock.NOBODY}
# main, and the functions that the C library and its dynamic linker start a thread in.
ROOTS = re.compile(
    r";(main|_start|__libc_start_main|_dl_start(_user)?|start_thread|_*clone3?)(;|$)"
)
THREADS = """
#include <pthread.h>
#include <time.h>
static void *spin(void *unused) {
  while (clock() < 4 * CLOCKS_PER_SEC) for (volatile int i = 0; i < 100000; i++);
  return 0;
}
int main(void) {
  pthread_t all[32];
  for (int i = 0; i < 32; i++) pthread_create(all + i, 0, spin, 0);
  for (int i = 0; i < 32; i++) pthread_join(all[i], 0);
}
"""
SCRIPT = """
for i in $(seq 1500); do /bin/true; done
times
awk 'BEGIN { for (i = 0; i < 6e6; i++) n += i }'
times
"""
TIMED = """
import json, time
tree = lambda n: [tree(n - 1), tree(n - 1), str(n)] if n else None
best = 9
for _ in range(30):
    start = time.thread_time()
    for _ in range(2): json.loads(json.dumps(tree(10), indent=1))
    best = min(best, time.thread_time() - start)
print(best)
"""


def profile(user, command, *options):
    """The weight of each stack, the records that were lost, and the command's output."""
    Path("out.folded").unlink(missing_ok=True)
    words = [*USERS[user], "./pmutrace-profile", "-o", "out.folded", "--format", "folded", *options]
    done = subprocess.run([*words, "--", *command], capture_output=True, check=False)
    summary = done.stderr.decode(errors="replace")
    if done.returncode:
        sys.exit(f"{command} failed: {summary}")
    stacks = Counter()
    for line in Path("out.folded").read_text().splitlines():
        stack, _, weight = line.rpartition(" ")
        stacks[stack] += int(weight)
    return stacks, int(re.search(r"^(\d+) lost", summary, re.MULTILINE)[1]), done.stdout


def whole_stacks(name, needs, prepare, *targets):
    if not shutil.which(needs):
        print(f"{name}: skipped, needs {needs}")
        return
    command = prepare()
    for user, target in zip(USERS, targets, strict=True):
        # The server refuses to run as root.
        drop = stock.NOBODY if name == "postgres" and user == "root" else []
        stacks, lost, _ = profile(user, [*drop, *command], "--weight", "samples")
        whole = sum(count for stack, count in stacks.items() if ROOTS.search(stack))
        print(
            f"{name} as {user}: {whole / stacks.total():.1%} of {stacks.total()} stacks whole "
            f"(target {target}), {lost} lost",
            flush=True,
        )


def busy_threads():
    build = ["cc", "-pthread", "-xc", "-", "-o", "threads"]
    subprocess.run(build, input=THREADS, text=True, check=True)
    for user in USERS:
        stacks, lost, _ = profile(user, ["./threads"], "--weight", "samples")
        print(f"32 busy threads as {user}: {lost} lost (target 0), {stacks.total()} kept")


def shares():
    for user in USERS:
        stacks, _, output = profile(user, ["bash", "-c", SCRIPT])
        lines = [re.findall(r"(\d+)m([\d.]+)s", line) for line in output.decode().splitlines()]
        _, first, shell, both = (sum(60 * int(m) + float(s) for m, s in line) for line in lines)
        used = {"true": first, "awk": both - first, "bash": shell}
        for name, seconds in used.items():
            weight = sum(ns for stack, ns in stacks.items() if stack.split(";")[0] == name)
            print(
                f"share of {name} as {user}: {weight / stacks.total():.1%}, "
                f"by times {seconds / sum(used.values()):.1%} (target within 5 points)"
            )


def slowdown():
    command = ["/usr/bin/python3", "-c", TIMED]
    times = {who: [] for who in ("nobody", *USERS)}
    for _ in range(9):
        times["nobody"].append(float(subprocess.check_output(command)))
        for user in USERS:
            times[user].append(float(profile(user, command)[2]))
    for user in USERS:
        slowed = min(times[user]) / min(times["nobody"]) - 1
        print(f"python3 as {user}: slowed by {slowed:.1%} (target at most 2)")


def waits():
    if not stock.POSTGRES.exists():
        print("waits: skipped, needs postgres")
        return
    stock.make_database()
    script = f"""
        PATH={stock.POSTGRES}:$PATH; export PGHOST=$PWD PGDATABASE=postgres
        pg_ctl -s -D database -l log -o "-k $PWD -h '' -c fsync=off" start
        pgbench -i -q 2>/dev/null && pgbench -c 8 -T 3 >/dev/null
        pg_ctl -s -D database stop"""
    command = [*stock.NOBODY, "sh", "-c", script]
    for how in ("auto", "dwarf"):
        options = ["--off-cpu", "--call-graph", how, "--weight", "samples"]
        stacks, lost, _ = profile("root", command, *options)
        print(f"waits of a busy database, {how}: {lost} lost (target 0), {stacks.total()} kept")


PARTS = {"threads": busy_threads, "shares": shares, "slowdown": slowdown, "waits": waits}


def main(program, *parts):
    if os.geteuid():
        print("skipped: needs root")
        return 77
    library = Path(program).resolve().parents[1] / "lib"
    with tempfile.TemporaryDirectory(prefix="pmutrace-benchmark.") as directory:
        # The build may be where the ordinary user cannot read it.
        for path in (Path(program), *library.glob("libpmutrace.so.?")):
            shutil.copy(path, directory)
        os.chdir(directory)
        os.chmod(".", 0o777)
        os.environ["LD_LIBRARY_PATH"] = directory
        for case in stock.CASES:
            if not parts or case[0] in parts:
                whole_stacks(*case)
        for name, part in PARTS.items():
            if not parts or name in parts:
                part()
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
