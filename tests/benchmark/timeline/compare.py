"""Times the questions sched and syscalls beside perf's own, on a pipe ping-pong that perf records.

usage: compare.py PMUTRACE_ANALYZE PMUTRACE_CONVERT WORKLOAD [ROUNDS]
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

Word = str | int | Path
SKIPPED = 77
# perf mounts tracefs, and leaves it.
PRIVATELY = ["unshare", "--mount"]
SCHEDULER = "sched:sched_switch,sched:sched_wakeup,sched:sched_stat_runtime"
# The view, what perf records and for how many round trips, perf's own answer, and the target.
JOBS = [
    ("sched", SCHEDULER, 250_000, ["sched", "latency"], 2.5),
    ("syscalls", "raw_syscalls:*", 250_000, ["trace", "-s"], 5),
]


def run(*command: Word) -> bytes:
    words = [*PRIVATELY, *map(str, command)]
    return subprocess.run(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    ).stderr


def measure(*command: Word) -> tuple[float, float]:
    """CPU seconds and peak MiB. A child of this process would start with its memory."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = int(run("time", "-f", "%M", *command).split()[-1])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), peak / 1024


def record(workload: str, events: str, trips: int, path: Path) -> None:
    pinned = "taskset", "-c", min(os.sched_getaffinity(0)), workload, "pingpong", trips
    run("perf", "record", "-qNB", "-m", "64M", "-e", events, "-o", path, "--", *pinned)


def compare(programs: Sequence[str], rounds: int, path: Path) -> None:
    analyze, convert, workload = programs
    export = convert, "-i", path, "--format", "perfetto", "-o", "/dev/null"
    for view, events, trips, theirs, target in JOBS:
        record(workload, events, trips, path)
        runs = [
            (measure(analyze, view, "-i", path), measure("perf", *theirs, "-i", path))
            for _ in range(rounds)
        ]
        ours, peer = (min(side) for side in zip(*runs, strict=True))
        exported = measure(*export)
        record(workload, events, 10 * trips, path)
        larger = measure(analyze, view, "-i", path), measure(*export)
        for who, (cpu, peak) in [
            ("ours", ours),
            ("perf " + " ".join(theirs), peer),
            ("ours, ten times the size", larger[0]),
            ("Perfetto export", exported),
            ("the same, ten times", larger[1]),
        ]:
            print(f"{view:8} {who:26} {cpu:6.2f} s CPU {peak:6.1f} MiB")
        print(
            f"{view:8} {peer[0] / ours[0]:.1f} times as fast, target {target}; "
            "memory target 32 MiB",
            flush=True,
        )


def main(analyze: str, convert: str, workload: str, rounds: str = "5") -> int:
    if os.geteuid() or not all(map(shutil.which, ["perf", "time"])):
        print("needs root, perf and GNU time")
        return SKIPPED
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        compare([analyze, convert, workload], int(rounds), Path(folder, "perf.data"))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
