"""Timing functions beside bpftrace and funclatency, and what --alloc costs its target.

usage: compare.py PMUTRACE_LATENCY PMUTRACE_PROFILE PROBED

Every probe is bound to the pid of a workload that this starts.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

ROUNDS = 9
CALLS = 20000
FUNCTIONS = 1000
MOUNT = "test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing"
SCRIPT = """
uprobe:PLACE { @start[tid] = nsecs }
uretprobe:PLACE /@start[tid]/ { @ns = hist(nsecs - @start[tid]); delete(@start[tid]) }
"""


class Workload:
    """A program that says when it is ready, and then answers each letter with its CPU time."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        self.process = subprocess.Popen(
            [self.path, "serve", str(CALLS)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.pid = str(self.process.pid)
        self.answer()

    def answer(self) -> bytes:
        assert self.process.stdout
        return self.process.stdout.readline()

    def call_ns(self, letter: bytes) -> float:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), letter)
        return int(self.answer()) / CALLS

    def locate(self, function: str, library: str | None) -> int:
        maps = Path(f"/proc/{self.pid}/maps").read_text()
        base, path = re.findall(rf"(?m)^(\w+)-.* (\S*{library or self.path}\S*)$", maps)[0]
        symbols = subprocess.check_output(["nm", *["-D"] * bool(library), path], text=True)
        return int(base, 16) + int(re.findall(rf"(\w+) T {function}\b", symbols)[0], 16)

    @contextlib.contextmanager
    def probed_by(
        self, command: list[str], function: str, library: str | None = None
    ) -> Iterator[dict[str, float]]:
        """Start a tool, wait for its breakpoint in the function, and in the end interrupt it."""
        address, figures = self.locate(function, library), {}
        with open(f"/proc/{self.pid}/mem", "rb") as memory:
            clean, start = os.pread(memory.fileno(), 4, address), time.perf_counter()
            tool = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            while os.pread(memory.fileno(), 4, address) == clean:
                if tool.poll() is not None:
                    sys.exit(f"{command}: {tool.communicate()[1]!r}")
                time.sleep(0.0002)
        figures["ready_ms"] = (time.perf_counter() - start) * 1e3
        time.sleep(0.5)  # for a probe that shares this breakpoint
        yield figures
        status = Path(f"/proc/{tool.pid}/status").read_text()
        figures["mib"] = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
        start = time.perf_counter()
        tool.send_signal(signal.SIGINT)
        tool.communicate()
        figures["both_ms"] = figures["ready_ms"] + (time.perf_counter() - start) * 1e3


def show(what: str, ours: list[float], peer: str, theirs: list[float], target: str) -> None:
    own, other = median(ours), median(theirs)
    print(f"{what}: ours {own:.1f}, {peer} {other:.1f}, ratio {own / other:.2f} ({target})")


def starting(latency: str, one: Workload, many: Workload) -> None:
    # In a recursive function ours probes the returns, and so writes the entry's breakpoint last.
    script = SCRIPT.replace("PLACE", f"{one.path}:descend")
    last = f"f{FUNCTIONS - 1}"
    cases = {
        "bpftrace": (one, ["bpftrace", "-e", script], "descend"),
        "one": (one, [latency, "one:descend"], "descend"),
        "many": (many, [latency, "many:f[0-9]*", "--no-children"], last),
        "children": (many, [latency, "many:f[0-9]*"], last),
    }
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, (workload, command, function) in cases.items():
            with workload.probed_by([*command, "-p", workload.pid], function) as figures:
                runs[name].append(figures)
    for what, name, figure, target in [
        ("one function ready, ms", "one", "ready_ms", "target: at most 0.2"),
        ("peak memory, MiB", "one", "mib", "target: at most 0.1"),
        (f"{FUNCTIONS} functions in and out, ms", "many", "both_ms", "target: below 1"),
        ("the same, following children, ms", "children", "both_ms", "no target"),
    ]:
        ours, theirs = ([run[figure] for run in runs[each]] for each in (name, "bpftrace"))
        show(what, ours, "bpftrace for one", theirs, target)


def timed_calls(latency: str, one: Workload) -> None:
    for function, library, letter in [
        ("tick", None, b"m"),
        ("churn", None, b"c"),
        ("malloc", "libc", b"c"),
    ]:
        commands = [
            [latency, f"{library or 'one'}:{function}"],
            [latency, f"{library or 'one'}:{function}", "--no-children"],
            ["funclatency", f"{'c' if library else ''}:{function}"],
        ]
        costs: list[list[float]] = [[] for _ in commands]
        for _ in range(ROUNDS):
            for command, cost in zip(commands, costs, strict=True):
                with one.probed_by([*command, "-p", one.pid], function, library):
                    cost.append(min(one.call_ns(letter) for _ in range(3)))
        for how, cost in zip(("", " with --no-children"), costs, strict=False):
            show(
                f"a call of {function}{how}, ns",
                cost,
                "funclatency",
                costs[2],
                "target: at most 1.1",
            )


def allocating(profile: str, one: Workload) -> None:
    plain, sampled = [], []
    for _ in range(ROUNDS):
        plain.append(one.call_ns(b"c"))
        with one.probed_by([profile, "--alloc", "-p", one.pid], "malloc", "libc"):
            sampled.append(min(one.call_ns(b"c") for _ in range(3)))
    show("malloc(100) and free under --alloc, ns", sampled, "unprobed", plain, "no target")


def main(latency: str, profile: str, probed: str) -> None:
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        shutil.copy(probed, "one")
        Path("many.c").write_text(
            "".join(f"int f{i}(int x) {{ return x + {i}; }}\n" for i in range(FUNCTIONS))
            + '#include <unistd.h>\nint main(void) { char c; write(1, "\\n", 1); read(0, &c, 1); }'
        )
        subprocess.run(["cc", "-o", "many", "many.c"], check=True)
        one, many = Workload("one"), Workload("many")
        starting(latency, one, many)
        timed_calls(latency, one)
        allocating(profile, one)


if __name__ == "__main__":
    if os.geteuid() or not shutil.which("bpftrace") or not shutil.which("funclatency"):
        print("needs root, bpftrace and libbpf-tools")
        sys.exit(77)
    if not os.path.exists("/sys/kernel/tracing/events"):
        again = ["sh", "-c", f'{MOUNT} && exec "$@"', "sh", sys.executable, *sys.argv]
        os.execvp("unshare", ["unshare", "--mount", *again])
    main(*map(os.path.abspath, sys.argv[1:]))
