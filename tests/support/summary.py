"""Counts the single tests in meson's JSON logs or in TAP files, and says why any were skipped."""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path


def expected_skips(path):
    """The pairs of stage and reason in a file such as .ci/skips."""
    lines = [line for line in Path(path).read_text().splitlines() if line and line[0] != "#"]
    pairs = [line.split(maxsplit=1) for line in lines]
    return {(stage, reason) for stages, reason in pairs for stage in stages.split(",")}


def tap_lines(path):
    lines = path.read_text(errors="replace").splitlines()
    if path.suffix != ".json":
        return lines
    found = []
    for suite in map(json.loads, lines):
        said = suite["stdout"].splitlines()
        found += said
        # A suite can die or leave without a word about the test that it was in.
        ended_well = suite["result"] in ("OK", "SKIP") and any(line[:3] == "1.." for line in said)
        if not ended_well and not any(line.startswith("not ok ") for line in said):
            found.append(f"not ok - {suite['name']}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skips", type=expected_skips, help="fail on a skip that it lacks")
    parser.add_argument("logs", nargs="+", type=Path, help="named for their stage, up to a dot")
    arguments = parser.parse_args()
    passed, failed, skipped = 0, [], Counter()
    for path in arguments.logs:
        stage = path.name.partition(".")[0]
        for line in tap_lines(path):
            if skip := re.match(r"ok .*?- (.*?) # SKIP ?(.*)", line):
                name, reason = skip.groups()
                if arguments.skips is None or (stage, reason) in arguments.skips:
                    skipped[reason] += 1
                else:
                    failed.append(f"{name}: stage {stage} does not expect the skip '{reason}'")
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
    sys.exit(main())
