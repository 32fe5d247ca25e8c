"""How often diff --fail-above 5 fails an unchanged job, and catches one that is 20% slower.

usage: diff.py PMUTRACE_ANALYZE PMUTRACE_PROFILE PMUTRACE_STAT JOB [COMPARISONS]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

RUNS = 10
STEPS = 6_000_000
SAMPLES_A_SECOND = 10_000
# By side: the further work, as a percentage of the whole, that the job's function "render" gets.
SIDES = {"before": 0, "same": 0, "slower": 20}
STATUS_GREW = 3


def run(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    if done.returncode not in (0, STATUS_GREW):
        sys.exit(f"{words} failed: {done.stderr}")
    return done


def record(profile, job, directory):
    """The sides take turns, as the manual advises."""
    files = {side: [directory / f"{side}{run}.data" for run in range(RUNS)] for side in SIDES}
    for index in range(RUNS):
        for side, percent in SIDES.items():
            words = ["-e", "cpu-clock:u", "-F", SAMPLES_A_SECOND, "--call-graph", "none"]
            run(profile, *words, "-o", files[side][index], "--", job, STEPS, percent)
    return files


def count(stat, job, directory):
    """Each side's runs follow one another, as they do with -r."""
    for side, percent in SIDES.items():
        words = ["-r", RUNS, "-j", "-e", "task-clock", "-o", directory / side]
        run(stat, *words, "--", job, STEPS, percent)
    return {side: [directory / side] for side in SIDES}


def judge(analyze, before, after):
    """Whether it fails, and the first row if that is significant."""
    words = [f"--before={path}" for path in before] + [f"--after={path}" for path in after]
    done = run(analyze, "diff", "--fail-above", 5, "--format", "json", *words)
    first = json.loads(done.stdout.splitlines()[0])
    return done.returncode == STATUS_GREW, first["significant"] and first["name"]


def main(analyze, profile, stat, job, comparisons=100):
    for kind, make, tool in ("counts", count, stat), ("recordings", record, profile):
        seen = Counter()
        for _ in range(int(comparisons)):
            with tempfile.TemporaryDirectory(prefix="pmutrace-benchmark.") as directory:
                files = make(tool, job, Path(directory))
                seen["alarms"] += judge(analyze, files["before"], files["same"])[0]
                failed, name = judge(analyze, files["before"], files["slower"])
            seen["caught"] += failed
            seen["named"] += failed and name == "render"
        named = f", with the function named in {seen['named']}" * (kind == "recordings")
        print(
            f"{kind}, of {comparisons}: {seen['alarms']} false alarms (target at most 5%); "
            f"{seen['caught']} caught{named} (target 95%)",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
