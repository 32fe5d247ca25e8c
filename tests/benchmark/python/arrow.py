"""A trace's events reaching pyarrow, beside bare iteration. usage: arrow.py BUILD_DIR"""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BIG = Path(os.environ.get("PMUTRACE_TEST_DATA", SOURCE.parent / "shared"), "traces/big.dat.zst")
PYTHON = os.environ.get("PMUTRACE_TEST_ARROW_PYTHON")
PRIVATE = 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"'


def bare(path):
    """The C library's loop over every record, with one call for each 4096 of them."""
    with pmutrace.Reader(path) as reader:
        return sum(count for _, count in pmutrace.reader._batches(reader))


def streamed(path):
    with pmutrace.Reader(path) as reader, reader.table("sched_switch") as table:
        return sum(len(batch) for batch in pyarrow.RecordBatchReader.from_stream(table))


def compare(title, path):
    times, counts = {bare: [], streamed: []}, {}
    for read in [bare, streamed] * 9:
        start = time.process_time()
        counts[read] = read(path)
        times[read].append(time.process_time() - start)
    theirs, ours = min(times[bare]), min(times[streamed])
    print(f"{title}: {counts[streamed]:,} rows of {counts[bare]:,} records")
    print(f"  pyarrow {ours * 1e3:.0f} ms, bare {theirs * 1e3:.0f} ms", end=": ")
    print(f"{theirs / ours:.2f} of its speed; the target is 0.5")


def peak_kib():
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0])


def record(path, rounds):
    """Two tasks that wake each other, so that nearly every record is a row."""
    workload = ["taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-l", str(rounds)]
    command = [f"{build}/examples/pmutrace-record", "-o", path, "-e", "sched_switch", "-F"]
    private = ["unshare", "--mount", "sh", "-c", PRIVATE, "sh"]
    subprocess.run(
        [*private, *command, "--children", "--", *workload], check=True, capture_output=True
    )


if not (PYTHON and BIG.exists() and shutil.which("perf")) or os.geteuid():
    print("skipped: needs root, perf, the reference data and PMUTRACE_TEST_ARROW_PYTHON")
    sys.exit(77)
if not os.path.samefile(PYTHON, sys.executable):
    os.execv(PYTHON, [PYTHON, *sys.argv])
build = os.path.abspath(sys.argv[1])
os.environ["PMUTRACE_LIBRARY"] = f"{build}/lib/libpmutrace.so.1"
sys.dont_write_bytecode = True
sys.path.insert(0, str(SOURCE / "examples/python"))
pyarrow, pmutrace = map(importlib.import_module, ("pyarrow", "pmutrace"))
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    record("small.dat", 100_000)
    record("dense.dat", 1_000_000)
    for name in ("small.dat", "dense.dat"):
        print(
            f"after {streamed(name):,} rows, the process has peaked at {peak_kib() / 1024:.1f} MiB"
        )
    compare("every record a row, zstd", "dense.dat")
    pmutrace.Reader("dense.dat").copy("plain.dat", compression="none")
    compare("every record a row, not compressed", "plain.dat")
    subprocess.run(["zstd", "-qd", BIG, "-o", "big.dat"], check=True)
    compare("big.dat", "big.dat")
