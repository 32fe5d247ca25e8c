"""Times converting, opening and iterating big.dat beside trace-cmd, and then a tenfold file.

usage: compare.py TIMER PMUTRACE_CONVERT [ROUNDS [--no-tenfold]]
"""

import os
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

DATA = Path(os.environ.get("PMUTRACE_TEST_DATA", Path(__file__).resolve().parents[4] / "shared"))
PACK = ["--file-version", "7", "--compression", "zstd"]
UNPACK = ["--file-version", "6", "--compression", "none"]
# The job, its input, its options or its kind, and how many times as fast it should be.
JOBS = [
    ("6 to 7 zstd", "6.dat", PACK, 2),
    ("7 zstd to 6", "7.dat", UNPACK, 2.5),
    ("7 zstd to 7 zstd", "7.dat", PACK, 4),
    ("the same, unchecked", "7.dat", [*PACK, "--unchecked"], 10),
    ("open, 6", "6.dat", "open", 20),
    ("open, zstd", "7.dat", "open", 20),
    ("iterate, 6", "6.dat", "iterate", 5),
    ("iterate, zstd", "7.dat", "iterate", 4),
]


def measure(side, path, how):
    """Wall seconds, CPU seconds, peak MiB, and the sum over the records or the output's size."""
    words = [side, how, path]
    if not isinstance(how, str):
        program = [CONVERT, "--threads", "2"] if side == "ours" else ["trace-cmd", "convert"]
        options = [word for word in how if side == "ours" or word != "--unchecked"]
        words = ["run", *program, "-i", path, "-o", "out.dat", *options]
    wall, cpu, peak, result = subprocess.run(
        [TIMER, *words], capture_output=True, check=True
    ).stdout.split()
    if words[0] == "run":
        result = os.path.getsize("out.dat")
        os.unlink("out.dat")
    return float(wall), float(cpu), int(peak) / 1024, int(result)


def medians(runs, rounds):
    rows = [[measure(*run) for run in runs] for _ in range(rounds)]
    sides = zip(*rows, strict=True)
    return [[statistics.median_low(one) for one in zip(*side, strict=True)] for side in sides]


def write_tenfold(source, path):
    """Each CPU's pages ten times over, each time later."""
    data = bytearray(Path(source).read_bytes())
    table = data.index(b"flyrecord\0") + 10
    extents = [struct.unpack_from("<QQ", data, table + 16 * cpu) for cpu in range(4)]
    start = extents[0][0]
    for cpu, (offset, size) in enumerate(extents):
        struct.pack_into("<QQ", data, table + 16 * cpu, start + (offset - start) * 10, size * 10)
    with open(path, "wb") as out:
        out.write(data[:start])
        for offset, size in extents:
            words = memoryview(data)[offset : offset + size].cast("Q")
            for _ in range(10):
                out.write(words)
                for page in range(0, len(words), 512):
                    words[page] += 400 * 10**9


def main(rounds="5", tenfold="--tenfold"):
    subprocess.run(["zstd", "-qd", DATA / "traces/big.dat.zst", "-o", "6.dat"], check=True)
    peer = ["trace-cmd", "convert", "-i", "6.dat", "-o", "7.dat", *PACK]
    subprocess.run(peer, check=True, capture_output=True)
    print(f"{'':19} ours wall/CPU ms  peer wall/CPU ms   ratio target   MiB (32)")
    for name, path, how, target in JOBS:
        ours, peer = medians([("ours", path, how), ("peer", path, how)], int(rounds))
        if how == "iterate" and ours[3] != peer[3]:
            sys.exit(f"{name}: the records differ")
        size = f"  size {ours[3] / peer[3] - 1:+.1%} (+2%)" if how == PACK else ""
        print(
            f"{name:19} {ours[0] * 1e3:8.2f} {ours[1] * 1e3:7.2f}  {peer[0] * 1e3:8.1f}"
            f" {peer[1] * 1e3:7.1f} {peer[0] / ours[0]:7.1f} {target:6} {ours[2]:5.1f}{size}",
            flush=True,
        )
    if tenfold == "--no-tenfold":
        return
    write_tenfold("6.dat", "ten6.dat")
    subprocess.run([CONVERT, "-i", "ten6.dat", "-o", "ten7.dat", *PACK], check=True)
    print(f"\n{'tenfold file':19} ours wall/CPU ms  growth (10)   MiB (32)")
    for name, path, how, _ in JOBS:
        one, ten = medians([("ours", path, how), ("ours", "ten" + path, how)], 3)
        print(
            f"{name:19} {ten[0] * 1e3:8.2f} {ten[1] * 1e3:7.1f} {ten[0] / one[0]:7.1f}"
            f" {ten[2]:12.1f}",
            flush=True,
        )


if __name__ == "__main__":
    TIMER, CONVERT = (os.path.abspath(path) for path in sys.argv[1:3])
    if not (DATA / "traces").exists() or not all(map(shutil.which, ["trace-cmd", "zstd"])):
        print("needs trace-cmd, zstd and the reference data: set PMUTRACE_TEST_DATA")
        sys.exit(77)
    DATA = DATA.resolve()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        os.chdir(directory)
        main(*sys.argv[3:])
