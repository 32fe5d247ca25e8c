"""Time pmutrace-convert beside samply import, on recordings of node and python3.

usage: compare.py PMUTRACE_CONVERT [DIRECTORY]    a directory keeps the recordings for next time
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 5
# Both repeat their work until they have used the CPU seconds of their argument.
JAVASCRIPT = """
const zlib = require('zlib'), util = require('util');
const tree = n => n ? {left: tree(n - 1), right: tree(n - 1), name: 'node ' + n} : null;
while (process.cpuUsage().user < process.argv[1] * 1e6) {
  const text = JSON.stringify(tree(9));
  util.inspect(JSON.parse(zlib.gunzipSync(zlib.gzipSync(text))), {depth: 6});
  text.split(/[{},]/).sort().map(word => word.replace(/\\d+/g, n => n * 2));
}
"""
PYTHON = """
import ast, inspect, json, sys, time
source = inspect.getsource(json.decoder)
while time.process_time() < float(sys.argv[1]):
    tree = ast.parse(source)
    json.loads(json.dumps(sorted(ast.unparse(tree).split())))
    compile(tree, "source", "exec")
"""
NODE = ["node", "--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=/dev/null", "-e"]
SYSTEM_PYTHON = shutil.which("python3", path=os.defpath) or sys.executable
# The name, perf's options, the command, its seconds and the least speed beside samply's.
CASES = [
    ("fp", ["-F", "20000", "-g"], [*NODE, JAVASCRIPT], 10, 3),
    ("dwarf", ["-F", "10000", "--call-graph", "dwarf"], [SYSTEM_PYTHON, "-c", PYTHON], 2, 3),
]


def record(path, options, command, seconds, jit_maps):
    if path.exists():
        return
    perf = ["perf", "record", "-q", "-e", "cpu-clock", "-o", path, *options]
    shell = ["sh", "-c", 'echo $$; exec "$@"', "sh"]
    pid = subprocess.check_output([*perf, *shell, *command, str(seconds)], text=True).split()[0]
    jit_maps.append(Path(f"/tmp/perf-{pid}.map"))


def run(command):
    """The CPU seconds, the peak memory in MiB and the messages."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    messages = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed: {messages}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, messages


def measure(commands):
    rounds = [[run(command) for command in commands] for _ in range(RUNS)]
    for runs in zip(*rounds, strict=True):
        seconds, memory, messages = zip(*runs, strict=True)
        kept = re.search(r"(\d+) samples kept", messages[0])
        yield statistics.median(seconds), max(memory), kept and int(kept[1])


def compare(convert, directory, jit_maps):
    output = directory / "profile.json"
    # perf keeps copies of what it sampled in ~/.debug.
    os.environ["HOME"] = str(directory)
    for name, options, command, seconds, target in CASES:
        whole, tenth = directory / f"{name}.data", directory / f"{name}-tenth.data"
        record(whole, options, command, seconds, jit_maps)
        record(tenth, options, command, seconds / 10, jit_maps)
        convert_to = [convert, "--format", "firefox", "-o", output, "-i"]
        samply = ["samply", "import", "--save-only", "-o", output, whole]
        runs = [
            samply,
            [*convert_to, whole],
            [*convert_to, whole, "--no-lines"],
            [*convert_to, tenth],
        ]
        peer, ours, no_lines, small = measure(runs)
        samples = ours[2]
        for label, (time, memory, _) in {name: ours, f"{name} --no-lines": no_lines}.items():
            print(
                f"{label}: {samples / time:,.0f} a second, samply {samples / peer[0]:,.0f}, "
                f"ratio {peer[0] / time:.2f} (target {target}); {memory:.1f} MiB, "
                f"samply {peer[1]:.1f}, ratio {memory / peer[1]:.2f} (target at most 1)"
            )
        print(
            f"{name}: {samples:,} samples, {samples / small[2]:.1f} times those of a short run, "
            f"take {ours[0] / small[0]:.1f} times as long (target no more)",
            flush=True,
        )


def main(convert, directory=None):
    for program in ("perf", "samply", "node"):
        if not shutil.which(program):
            print(f"skipped: needs {program}")
            return 77
    jit_maps = []
    with tempfile.TemporaryDirectory(prefix="pmutrace-benchmark.") as temporary:
        try:
            compare(convert, Path(directory or temporary), jit_maps)
        finally:
            for path in [] if directory else jit_maps:
                path.unlink(missing_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
