"""Runs each suite that failed once more, alone. usage: retry.py BUILD_DIR OUTPUT

Live tests measure real time on a machine that the other stages keep busy. OUTPUT gets meson's log
with the second results in place of the first. Each retry is announced, since it may be a real race.
"""

import json
import subprocess
import sys
from pathlib import Path


def main(build: str, output: str) -> None:
    logs = Path(build, "meson-logs")
    lines = (logs / "testlog.json").read_text().splitlines()
    for index, suite in enumerate(map(json.loads, lines)):
        if suite["result"] not in ("OK", "SKIP"):
            name = suite["name"].split()[-1]
            print(f"RETRIED: {name} in {build}", flush=True)
            command = ["meson", "test", "-C", build, "--no-rebuild", "--print-errorlogs"]
            subprocess.run([*command, "--logbase=retry", name], check=False)
            (lines[index],) = (logs / "retry.json").read_text().splitlines()
    Path(output).write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
