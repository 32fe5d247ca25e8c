"""What the tests of pmutrace-profile share."""

import os
import shutil
from collections import Counter
from pathlib import Path

import profiles
from harness import Case, built, need
from probes import need_root, need_tracefs, need_user_events

FP, NOFP, WAITS = (built(f"tests/workloads/profile/workload-{n}") for n in ("fp", "nofp", "waits"))
SPLIT = {"hot60": 0.6, "warm30": 0.3, "cold10": 0.1}
# Listing the kernel's symbols costs more than most of these workloads.
USER = ["-e", "cpu-clock:u", "-F", "999"]


def weights(thread):
    """The weight of each function and what it calls."""
    totals = Counter()
    for sample in thread.samples:
        totals.update(dict.fromkeys((frame.name for frame in sample.stack), sample.weight))
    return totals


def taken(thread):
    """Its samples, without the one that stands for unsampled time."""
    return [each for each in thread.samples if [f.name for f in each.stack] != ["[unsampled]"]]


def milliseconds(path):
    """The same for folded stacks, where a thread's name counts as a function."""
    totals = Counter()
    for stack, weight in profiles.load_folded(path).items():
        totals.update(dict.fromkeys(stack, weight / 1e6))
    return totals


class Live(Case):
    prefix = ()
    program = "pmutrace-profile"

    def setUp(self):
        super().setUp()
        need_user_events()

    def run_profile(self, *words, status=0):
        return self.call(*self.prefix, self.program, *words, status=status)

    def profile(self, *words, status=0):
        return self.run_profile("-o", "out", *words, status=status)

    def need_tracefs(self):
        self.prefix = need_tracefs()

    def become_ordinary_user(self):
        """Copies the program and the workload, as ./work, since the build may be out of reach."""
        need_root()
        need("setpriv")
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
            self.skipTest("needs kernel.perf_event_paranoid=2")
        os.chmod(".", 0o777)
        shutil.copy(FP, "work")
        shutil.copy(built("lib/libpmutrace.so.1"), ".")
        self.program = shutil.copy(built("examples/pmutrace-profile"), "./pmutrace-profile")
        self.prefix = ["setpriv", "--reuid=64123", "--regid=64123", "--clear-groups"]
        self.prefix += ["env", "LD_LIBRARY_PATH=."]

    def assert_split(self, totals):
        whole = sum(totals[name] for name in SPLIT)
        for name, share in SPLIT.items():
            self.assertAlmostEqual(totals[name] / whole, share, delta=0.05, msg=totals)
        return whole
