"""Checks a build's C files with another compiler. usage: recompile.py BUILD_DIR COMPILER..."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(build: str, *compiler: str) -> bool:
    def fails(entry: dict[str, str]) -> bool:
        words = shlex.split(entry["command"])
        flags = [word for word in words[: words.index("-MD")] if not word.startswith("-B")]
        first = next(index for index, word in enumerate(flags) if word.startswith("-"))
        command = [*compiler, *flags[first:], "-fsyntax-only", entry["file"]]
        return subprocess.run(command, cwd=build, check=False).returncode != 0

    entries = json.loads(Path(build, "compile_commands.json").read_text())
    written = [entry for entry in entries if entry["file"].startswith("..")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return not written or any(list(pool.map(fails, written)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
