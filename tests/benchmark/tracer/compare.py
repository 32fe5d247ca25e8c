"""Lost events and CPU time of pmutrace-record beside trace-cmd record, under the same load.

It runs in the guest, because trace-cmd changes the top level of tracefs. tests/guest/suite builds
the programs for it.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).resolve().parents[3]
BUILD = SOURCE / "build-arm64"
OURS, WORKLOAD = BUILD / "examples/pmutrace-record", BUILD / "tests/workloads/tracer/calls"
TOOLS = {"ours": OURS, "peer": "trace-cmd record"}
THREADS, CALLS, ROUNDS = 2, 20000, 3
BUFFERS_KIB = 1408, 8
SKIPPED = 77


def script():
    lines = ["TIMEFORMAT='all %U %S'"]
    for turn in range(ROUNDS):
        for size in BUFFERS_KIB:
            for name, tool in TOOLS.items():
                load = f"bash -c 'TIMEFORMAT=\"load %U %S\"; time {WORKLOAD} {THREADS} {CALLS}'"
                options = f"-o ~/t.dat -C mono -b {size} -e syscalls:sys_enter_getpgid"
                lines += [
                    f"echo run {name} {size} {turn}",
                    f"time {tool} {options} {load}",
                    f"cp ~/t.dat {name}-{size}-{turn}.dat",
                ]
    return "exec 2>&1\n" + "\n".join(lines)


def lost(path):
    command = ["trace-cmd", "report", "-N", "-R", "-i", path]
    text = subprocess.run(command, capture_output=True, check=True).stdout
    return THREADS * CALLS - len(
        re.findall(rb"(?m)^ *calls-\d+ +\[\d+\].* sys_enter_getpgid:", text)
    )


def main():
    if not (OURS.exists() and WORKLOAD.exists()):
        print("needs the arm64 build: run tests/guest/suite first")
        return SKIPPED
    guest = [SOURCE / "tests/guest/run", "--cpus", "2", "--kernel", "6.12", "--timeout", "3000"]
    results = {}
    with tempfile.TemporaryDirectory(dir=BUILD) as work:
        command = [*guest, SOURCE, "--", "bash", "-ec", script()]
        output = subprocess.run(command, cwd=work, stdout=subprocess.PIPE, check=True, text=True)
        pattern = r"(?ms)^run (\w+) (\d+) (\d+)$.*?^load (\S+) (\S+)$.*?^all (\S+) (\S+)$"
        for name, size, turn, *times in re.findall(pattern, output.stdout):
            load, whole = sum(map(float, times[:2])), sum(map(float, times[2:]))
            row = lost(f"{work}/{name}-{size}-{turn}.dat"), whole - load, whole
            results.setdefault((name, int(size)), []).append(row)
    for size in BUFFERS_KIB:
        print(f"{THREADS * CALLS} events, {size} KiB a CPU, median of {ROUNDS}:")
        for i, what in enumerate(["events lost", "recorder's CPU s", "CPU s with the workload"]):
            ours, peer = (median(row[i] for row in results[name, size]) for name in TOOLS)
            ratio = f"{ours / peer:.2f}" if peer else "-"
            print(f"  {what}: ours {ours:g}, trace-cmd {peer:g}, ratio {ratio} (target: at most 1)")
    return 0


if __name__ == "__main__":
    sys.exit(main())
