"""Names in the profiles of real processes: JIT compilers, containers, and code that moves."""

import os
import subprocess
import unittest
from collections import Counter
from pathlib import Path

import profiles
from harness import Case, built, need
from probes import need_root, need_user_events

GENERATOR = built("tests/workloads/symbol/generator")
SAMPLE = ["-e", "cpu-clock:u", "-F", "999"]
FOLDED = ["--format", "folded", "--weight", "samples", "-o", "out"]
# A process with its own pids, and its own /tmp, which goes when it exits.
CONTAINER = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
SCRIPT = """
function grind(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0; return sum; }
while (process.cpuUsage().user < 6e5) grind(1e6);
"""


class Names(Case):
    def setUp(self):
        super().setUp()
        need_user_events()
        self.addCleanup(self.remove_maps)

    def remove_maps(self):
        """The generator lists those that it writes outside a container."""
        listed = Path("maps")
        for path in listed.read_text().split() if listed.exists() else []:
            Path(path).unlink(missing_ok=True)

    def need_generator(self):
        if os.uname().machine not in ("x86_64", "aarch64"):
            raise unittest.SkipTest("needs x86-64 or arm64")

    def shares(self):
        """The part of all samples that each function has as the leaf."""
        leaves = Counter()
        for stack, weight in profiles.load_folded("out").items():
            leaves[stack[-1]] += weight
        self.assertGreater(leaves.total(), 100)
        return Counter({name: weight / leaves.total() for name, weight in leaves.items()})

    def profile(self, *command, **options):
        self.call("pmutrace-profile", *SAMPLE, *FOLDED, "--", *command, **options)
        return self.shares()

    def generate(self, mode, *prefix):
        self.need_generator()
        return self.profile(*prefix, GENERATOR, mode)

    def test_a_map_that_is_written_at_exit(self):
        self.assertGreater(self.generate("at-exit")["generated"], 0.8)

    def test_a_child_runs_its_parents_code(self):
        self.assertGreater(self.generate("fork")["generated"], 0.8)

    def test_a_container_that_takes_its_map_with_it(self):
        need_root()
        self.assertGreater(self.generate("contained", *CONTAINER)["generated"], 0.8)

    def test_the_map_of_a_running_container_from_a_file(self):
        need_root()
        need("perf")
        self.need_generator()
        with subprocess.Popen(
            [*CONTAINER, GENERATOR, "server"], stdout=subprocess.PIPE, text=True
        ) as container:
            try:
                pid = container.stdout.readline().strip()
                record = ["perf", "record", "-q", "-N", "-o", "perf.data", *SAMPLE, "-p", pid]
                self.call(*record, "--", GENERATOR, "await", pid)
                self.call("pmutrace-convert", "-i", "perf.data", *FOLDED)
            finally:
                container.kill()
        self.assertGreater(self.shares()["generated"], 0.8)

    def test_a_program_moves_its_own_code(self):
        self.assertGreater(self.generate("move")["spin"], 0.8)

    def test_a_program_runs_from_a_memfd(self):
        self.assertGreater(self.generate("memfd")["spin"], 0.8)

    def test_the_jitdump_file_of_node(self):
        need("node")
        shares = self.profile("node", "--perf-prof", "-e", SCRIPT)
        self.assertEqual(len(list(Path().glob("jit-*.dump"))), 1)
        # It may be inlined into the script's own loop.
        in_script = [share for name, share in shares.items() if "[eval]:" in name]
        self.assertGreater(sum(in_script), 0.5, shares.most_common(3))
