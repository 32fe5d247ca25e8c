"""Time pmutrace-analyze top beside perf report, on the export benchmark's recording of node.

usage: top.py PMUTRACE_ANALYZE [DIRECTORY]    a directory keeps the recording for next time
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[1] / "profile"))
import compare  # noqa: E402

compare.RUNS = 3


def measure(analyze, directory, jit_maps):
    name, options, command, seconds, _ = compare.CASES[0]
    path = directory / f"{name}.data"
    # perf keeps copies of what it sampled in ~/.debug.
    os.environ["HOME"] = str(directory)
    compare.record(path, options, command, seconds, jit_maps)
    commands = [["perf", "report", "--stdio", "-i", path], [analyze, "top", "-n0", "-i", path]]
    (peer_time, peer_memory, _), (time, memory, _) = compare.measure(commands)
    print(f"top: {time:.3f} s, perf {peer_time:.2f}, ratio {peer_time / time:.1f} (target 30)")
    print(
        f"top: {memory:.1f} MiB, perf {peer_memory:.1f}, "
        f"ratio {memory / peer_memory:.2f} (target at most 0.25)"
    )


def main(analyze, directory=None):
    if not shutil.which("perf") or not shutil.which("node"):
        print("skipped: needs perf and node")
        return 77
    jit_maps = []
    with tempfile.TemporaryDirectory(prefix="pmutrace-benchmark.") as temporary:
        try:
            measure(analyze, Path(directory or temporary), jit_maps)
        finally:
            for path in [] if directory else jit_maps:
                path.unlink(missing_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
