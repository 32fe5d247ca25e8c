"""Times vendor names from a compiled catalog beside libpfm4, both set to Skylake-X.

usage: compare.py BENCH_CATALOG BENCH_METRIC PMUTRACE_CATALOG
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 101
FIRST = "mem_load_retired.l3_miss"
METRIC = "tma_frontend_bound"
SKIP = 77
SOURCE = Path(__file__).resolve().parents[3]
DATA = Path(os.environ.get("PMUTRACE_TEST_DATA", SOURCE.parent / "shared"), "pmu")


def core_names() -> list[str]:
    rows = [line.split("\t") for line in (DATA / "skx/expected.tsv").read_text().splitlines()]
    names = [row[0] for row in rows if row[1] == "cpu" and "." in row[0] and row[0] != FIRST]
    random.Random(1).shuffle(names)
    return names


def report(ours: list[float], peers: list[float]) -> None:
    def line(what: str, index: int, target: float) -> None:
        ratio = ours[index] / peers[index]
        print(
            f"{what:28} pmutrace {ours[index] / 1e3:7.2f} us, libpfm4 {peers[index] / 1e3:7.2f} us"
            f", ratio {ratio:.2f}, target {target:g}: {'met' if ratio < target else 'MISSED'}"
        )

    line("new context to first name", 0, 2)
    line("each later name", 2, 1)
    line("each name asked again", 3, 1)
    print(
        f"{'memory added by the first':28} pmutrace {ours[1]:6.0f} KiB, libpfm4 {peers[1]:6.0f} KiB"
        f", target 1024 KiB: {'met' if ours[1] < 1024 else 'MISSED'}"
    )


def time_metric(command: list[str], environment: dict[str, str]) -> None:
    runs = [subprocess.check_output(command, env=environment).split() for _ in range(RUNS)]
    plan, evaluation = (statistics.median(float(run[i]) for run in runs) / 1000 for i in (0, 1))
    print(
        f"{'new context to first metric':28} pmutrace {plan:7.2f} us, no peer"
        f", target 1000 us: {'met' if plan < 1000 else 'MISSED'}"
    )
    print(f"{'each evaluation':28} pmutrace {evaluation:7.2f} us")


def compare(timer: str, metric_timer: str, compiler: str, scratch: Path) -> int:
    for archive in "pmu-events.tar.zst", "skx/sysfs.tar.gz":
        subprocess.run(["tar", "-xf", DATA / archive, "-C", scratch], check=True)
    catalog = scratch / "catalog.bin"
    subprocess.run([compiler, "-qo", catalog, scratch / "pmu-events"], check=True)
    environment = {**os.environ, "PMUTRACE_CATALOG": str(catalog), "LIBPFM_FORCE_PMU": "skx"}
    machine = [str(scratch / "sys"), (DATA / "skx/cpuid").read_text().strip()]

    def run(library: str, names: list[str]) -> subprocess.CompletedProcess[str]:
        command = [timer, library, *machine, FIRST, *names]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    trial = run("libpfm4", core_names())
    if trial.returncode == SKIP:
        print("skipped: needs libpfm4")
        return SKIP
    names = [name for name in core_names() if name not in trial.stdout.split()]
    figures: dict[str, list[list[float]]] = {"pmutrace": [], "libpfm4": []}
    for _ in range(RUNS):
        for library, runs in figures.items():
            done = run(library, names)
            done.check_returncode()
            runs.append([float(word) for word in done.stdout.split()])
    print(f"medians of {RUNS} new processes each; {len(names)} later names that both know")
    report(
        *(
            [statistics.median(each) for each in zip(*runs, strict=True)]
            for runs in figures.values()
        )
    )
    time_metric([metric_timer, *machine, METRIC], environment)
    return 0


if __name__ == "__main__":
    if not DATA.exists():
        print("skipped: needs the reference data: set PMUTRACE_TEST_DATA")
        sys.exit(SKIP)
    with tempfile.TemporaryDirectory(prefix="pmutrace-bench.") as directory:
        sys.exit(compare(sys.argv[1], sys.argv[2], sys.argv[3], Path(directory)))
