"""Times pmutrace-report beside trace-cmd report on the reference data's big.dat.

usage: compare.py PMUTRACE_REPORT [ROUNDS]
"""

import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
PACKED = Path(os.environ.get("PMUTRACE_TEST_DATA", SOURCE.parent / "shared"), "traces/big.dat.zst")
JOBS = [("text", [], [], 1.5), ("--raw", ["--raw"], ["-R"], 8)]
SKIPPED = 77


def measure(*command):
    """Wall and CPU seconds, and peak MiB. A child of this process would start with its memory."""
    start = time.monotonic()
    done = subprocess.run(
        ["time", "-f", "%U %S %M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    user, system, peak = map(float, done.stderr.split()[-3:])
    return time.monotonic() - start, user + system, peak / 1024


def enlarge(small, large):
    """A version 6 file with each CPU's pages ten times over."""
    data = bytearray(small.read_bytes())
    table = data.index(b"flyrecord\0") + 10
    (cpus,) = struct.unpack_from("<I", data, data.rindex(b"options  \0", 0, table) - 4)
    parts = [struct.unpack_from("<QQ", data, table + 16 * cpu) for cpu in range(cpus)]
    start = at = parts[0][0]
    for cpu, (_, size) in enumerate(parts):
        struct.pack_into("<QQ", data, table + 16 * cpu, at, 10 * size)
        at += 10 * size
    with large.open("wb") as file:
        file.write(data[:start])
        for offset, size in parts:
            file.writelines([memoryview(data)[offset : offset + size]] * 10)


def growth(command, small, large):
    """The CPU time of the large file over that of the small, and the large one's peak MiB.

    They take turns on one CPU, so that a slow spell of the machine costs both alike.
    """
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *command]
    with ThreadPoolExecutor() as pool:
        once = pool.submit(measure, *pinned, large)
        mean = sum(measure(*pinned, small)[1] for _ in range(10)) / 10
    _, cpu, peak = once.result()
    return cpu / mean, peak


def compare(program, rounds, small, large):
    subprocess.run(["zstd", "-qd", PACKED, "-o", small], check=True)
    enlarge(small, large)
    for name, own, theirs, target in JOBS:
        runs = [
            (
                measure(program, *own, "-i", small),
                measure("trace-cmd", "report", "-N", *theirs, "-i", small),
            )
            for _ in range(rounds)
        ]
        ours, peer = (min(side) for side in zip(*runs, strict=True))
        grown, large_peak = growth([program, *own, "-i"], small, large)
        for who, (wall, cpu, peak) in ("ours", ours), ("trace-cmd", peer):
            print(f"{name:6} {who:10} {wall:6.2f} s wall {cpu:6.2f} s CPU {peak:6.1f} MiB")
        print(
            f"{name:6} {peer[0] / ours[0]:.1f} times as fast ({peer[1] / ours[1]:.1f} by CPU), "
            f"target {target}; memory target 32 MiB; the larger file takes "
            f"{grown:.1f} times the CPU, target 10, and {large_peak:.1f} MiB",
            flush=True,
        )


def main(program, rounds="3"):
    if not PACKED.exists() or not all(map(shutil.which, ["trace-cmd", "zstd", "time"])):
        print("needs trace-cmd, zstd, GNU time and the reference data (PMUTRACE_TEST_DATA)")
        return SKIPPED
    with tempfile.TemporaryDirectory(dir="/dev/shm") as fast:
        compare(program, int(rounds), Path(fast, "big.dat"), Path(fast, "bigger.dat"))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
