"""Counts the single tests in meson's JSON logs or in TAP files, and says why any were skipped."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def main(paths):
    passed, failed, skipped = 0, [], Counter()
    for path in map(Path, paths):
        lines = path.read_text(errors="replace").splitlines()
        if path.suffix == ".json":
            suites = [json.loads(line) for line in lines]
            lines = [line for suite in suites for line in suite["stdout"].splitlines()]
            # A suite can also die without a word about the test that it was in.
            failed += [
                suite["name"]
                for suite in suites
                if suite["result"] not in ("OK", "SKIP") and "not ok" not in suite["stdout"]
            ]
        for line in lines:
            if skip := re.match(r"ok .* # SKIP (.*)", line):
                skipped[skip[1]] += 1
            elif line.startswith("ok "):
                passed += 1
            elif line.startswith("not ok "):
                failed.append(line.partition(" - ")[2])
    for reason, count in skipped.most_common():
        print(f"skipped {count}: {reason}")
    for name in failed:
        print(f"FAILED: {name}")
    print(f"{passed} passed, {len(failed)} failed, {skipped.total()} skipped")
    return bool(failed or not passed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
