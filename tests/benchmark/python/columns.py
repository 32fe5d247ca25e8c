"""sched_switch in columns, beside parsing trace-cmd's report. usage: columns.py LIBRARY"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BIG = Path(os.environ.get("PMUTRACE_TEST_DATA", SOURCE.parent / "shared"), "traces/big.dat.zst")
NAMES = ["common_pid", "common_cpu", "common_time_ns"]
NAMES += "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio".split()
LINE = re.compile(
    rb"-(\d+) +\[(\d+)\] +(\d+\.\d+): sched_switch: +prev_comm=(.*) prev_pid=(\d+) prev_prio=(\S+)"
    rb" prev_state=(\S+) next_comm=(.*) next_pid=(\d+) next_prio=(\S+)"
)


def ours(path):
    with pmutrace.Reader(path) as reader:
        return reader.columns("sched_switch")


def parsed(path):
    """The quickest form of the report: raw fields, no plugins, and only that event."""
    command = ["trace-cmd", "report", "-N", "-R", "-t", "-F", "sched_switch", path]
    rows = LINE.findall(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    columns = {}
    for name, texts in zip(NAMES, zip(*rows, strict=True), strict=True):
        if name == "common_time_ns":
            texts = [text.replace(b".", b"") for text in texts]
        kind, parse = (object, bytes.decode) if name.endswith("_comm") else (int, int)
        columns[name] = numpy.array([parse(text) for text in texts], kind)
    return columns


def cpu_seconds():
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def best(load, path, runs):
    times = []
    for _ in range(runs):
        start = cpu_seconds()
        columns = load(path)
        times.append(cpu_seconds() - start)
    return min(times), columns


if not (BIG.exists() and shutil.which("trace-cmd") and importlib.util.find_spec("numpy")):
    print("skipped: needs the reference data, trace-cmd and NumPy")
    sys.exit(77)
os.environ["PMUTRACE_LIBRARY"] = os.path.abspath(sys.argv[1])
sys.dont_write_bytecode = True
sys.path.insert(0, str(SOURCE / "examples/python"))
numpy, pmutrace = map(importlib.import_module, ("numpy", "pmutrace"))
with tempfile.TemporaryDirectory() as scratch:
    big = f"{scratch}/big.dat"
    subprocess.run(["zstd", "-qd", BIG, "-o", big], check=True)
    (fast, mine), (slow, theirs) = best(ours, big, 7), best(parsed, big, 3)
for column in NAMES:
    numpy.testing.assert_array_equal(mine[column], theirs[column], column)
print(f"{len(mine[NAMES[0]])} rows: columns {fast * 1e3:.0f} ms, parsing {slow * 1e3:.0f} ms")
print(f"{slow / fast:.1f} times as fast; the target is 20")
