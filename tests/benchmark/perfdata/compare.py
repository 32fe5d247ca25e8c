"""The cost of recording to perf.data, beside perf record -z on the same work at the same rate.

usage: compare.py PMUTRACE_PROFILE [SECONDS [RUNS]]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HZ = "4000"
# It works for the CPU seconds of its argument. Then it prints the CPU time that it used, and the
# peak memory of its recorder.
WORK = """
import ast, inspect, json, os, sys, time
source = inspect.getsource(json.decoder)
while time.process_time() < float(sys.argv[1]):
    tree = ast.parse(source)
    json.loads(json.dumps(sorted(ast.unparse(tree).split())))
    compile(tree, "source", "exec")
peak = open(f"/proc/{os.getppid()}/status").read().split("VmHWM:")[1].split()[0]
print(time.process_time(), peak, flush=True)
os._exit(0)
"""
PYTHON = shutil.which("python3", path=os.defpath) or sys.executable


class Cost(NamedTuple):
    seconds: float
    size: float
    peak_kib: float


def cpu_seconds(command: list[str], stdout: int) -> tuple[float, str]:
    """The CPU time of a command and its children, and its output."""
    child = subprocess.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL, text=True)
    output = child.stdout.read() if child.stdout else ""
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[:8]} failed")
    return usage.ru_utime + usage.ru_stime, output


def record(recorder: list[str], path: Path, seconds: float) -> Cost:
    path.unlink(missing_ok=True)
    options = ["-e", "cpu-clock", "-F", HZ, "-o", str(path)]
    command = [*recorder, *options, "--", PYTHON, "-c", WORK, str(seconds)]
    total, output = cpu_seconds(command, subprocess.PIPE)
    work, peak = map(float, output.split())
    return Cost(total - work, path.stat().st_size, peak)


def medians(recorders: list[list[str]], folder: Path, seconds: float, runs: int) -> list[Cost]:
    rounds = [
        [record(recorder, folder / f"{i}.data", seconds) for i, recorder in enumerate(recorders)]
        for _ in range(runs)
    ]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def compare(profile: str, folder: Path, seconds: float, runs: int) -> None:
    for stacks, target in (("fp", 0.5), ("dwarf", 1)):
        ours = [profile, "--call-graph", stacks]
        recorders = [["perf", "record", "-z", "--call-graph", stacks], ours, [*ours, "--no-lines"]]
        peer, *costs = medians(recorders, folder, seconds, runs)
        if stacks == "dwarf":
            script = ["perf", "script", "--no-inline", "-i", str(folder / "0.data")]
            printing, _ = cpu_seconds(script, subprocess.DEVNULL)
            print(f"dwarf: perf record {peer.seconds:.3f} s, perf script {printing:.3f} s")
            peer = peer._replace(seconds=peer.seconds + printing)
        for label, cost in zip([stacks, f"{stacks} --no-lines"], costs, strict=True):
            print(
                f"{label}: {cost.seconds:.3f} s, perf {peer.seconds:.3f}, ratio "
                f"{cost.seconds / peer.seconds:.2f} (target at most {target}); "
                f"{cost.size / 1024:,.0f} KiB, perf {peer.size / 1024:,.0f}, ratio "
                f"{cost.size / peer.size:.3f}{' (target at most 0.2)' * (stacks == 'dwarf')}",
                flush=True,
            )
    short, long = (record([profile], folder / "0.data", n * seconds / 2) for n in (1, 10))
    print(
        f"memory: {short.peak_kib / 1024:.1f} MiB; {long.peak_kib / 1024:.1f} over 10 times as long"
    )


def main(profile: str, seconds: str = "10", runs: str = "3") -> int:
    if not shutil.which("perf"):
        print("skipped: needs perf")
        return 77
    with tempfile.TemporaryDirectory(prefix="pmutrace-benchmark.") as folder:
        # perf keeps copies of what it sampled in ~/.debug.
        os.environ["HOME"] = folder
        compare(profile, Path(folder), float(seconds), int(runs))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
