"""pmutrace-profile --alloc, on a program whose allocations are known."""

import re
from collections import Counter
from pathlib import Path

from harness import need, run_alone
from probes import need_bpf
from probing import PROBED, Probing
from profiles import load_pprof

MIB = 1 << 20
KINDS = ["alloc_space", "alloc_objects", "inuse_space", "inuse_objects"]


class Allocations(Probing):
    def profile(self, *words):
        """For each kind of value, its sum by the function that called the allocator."""
        need_bpf()
        self.done = self.probe("pmutrace-profile", "--alloc", "-o", "heap.pb", *words)
        heap = load_pprof("heap.pb")
        self.assertEqual(heap.types, list(zip(KINDS, ["bytes", "count"] * 2, strict=True)))
        sums = {kind: Counter() for kind in KINDS}
        for sample in heap.samples:
            for kind, value in sample.values.items():
                sums[kind][sample.stack[-1].name] += value
        return sums

    # It makes tens of thousands of samples a second, which a crowded machine cannot take.
    @run_alone
    def test_a_planted_leak_tops_the_held_bytes(self):
        # About 2,900 of the leaks are chosen, so 10% is over five standard deviations.
        calls = 24000
        sums = self.profile("--", PROBED, "allocate", calls)
        self.assertEqual(sums["inuse_space"].most_common(1)[0][0], "leak")
        for kind, function, truth in [
            ("inuse_space", "leak", 2000 * calls),
            ("inuse_objects", "leak", calls),
            ("alloc_space", "leak", 2000 * calls),
            ("alloc_space", "churn", 3000 * calls),
            ("inuse_space", "churn", 0),
        ]:
            said = f"{kind}: {sums}\n{self.done.stderr}"
            self.assertAlmostEqual(sums[kind][function], truth, delta=truth / 10, msg=said)

    def test_a_loss_is_told_as_a_share_of_the_chosen_allocations(self):
        need_bpf()
        unread = f"kill -STOP $PPID; {PROBED} allocate 500; kill -CONT $PPID"
        options = "--alloc", "-o", "heap.pb", "-c", 1, "-m", 256
        said = self.probe("pmutrace-profile", *options, "--", "sh", "-c", unread).stderr
        kept = int(re.search(r"(\d+) alloc_space", said)[1])
        lost, share = re.search(r"(\d+) lost \(([\d.]+)%\)", said).groups()
        self.assertGreater(int(lost), 500)
        self.assertAlmostEqual(float(share), 100 * int(lost) / (int(lost) + kept), delta=0.06)

    def test_each_relative_of_malloc_is_exact_at_period_1(self):
        sums = self.profile("-c", 1, "--", "sh", "-c", f"{PROBED} allocate 10; true")
        self.assertEqual(
            [sums[kind]["hold_each_kind"] for kind in KINDS], [16 * MIB, 5, 15 * MIB, 4]
        )
        self.assertEqual([sums[kind]["churn"] for kind in KINDS], [30000, 10, 0, 0])

    def test_tables_and_folded_stacks_show_both_kinds(self):
        need_bpf()
        command = ["-c", 1, "--", PROBED, "allocate", 10]
        allocated, held = self.probe("pmutrace-profile", "--alloc", *command).stdout.split("Still")
        self.assertRegex(allocated, r"16.0 MiB .* hold_each_kind\n")
        self.assertRegex(held, r"15.0 MiB .* hold_each_kind\n")
        for option, wanted in [("--alloc", ["30000"]), ("--held", [])]:
            done = self.probe("pmutrace-profile", option, "-o", "-", "--format", "folded", *command)
            self.assertEqual(re.findall(r";churn (\d+)", done.stdout), wanted)
            self.assertIn(";main;allocate;leak 20000\n", done.stdout)
            self.assertNotIn("left out", done.stderr)

    def test_pprof_shows_a_heap_profile(self):
        need("go")
        self.profile("--", PROBED, "allocate", 0)
        go = ["env", "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off", "go", "tool", "pprof"]
        top = self.call(*go, "-top", "-unit=MB", "-inuse_space", "heap.pb").stdout
        self.assertRegex(top, r"(?m)^ +15MB .* hold_each_kind$")

    def test_a_program_whose_allocator_cannot_be_found_is_named(self):
        need_bpf()
        Path("empty.c").write_text("int main(void) { return 0; }")
        self.call("cc", "-static", "-s", "-o", "empty", "empty.c")
        for program, warned in [("./empty", True), ("true", False)]:
            done = self.probe("pmutrace-profile", "--alloc", "--", program)
            self.assertEqual("has no symbol malloc" in done.stderr, warned)

    def test_what_cannot_go_with_it_is_refused(self):
        for words in (["-o", "out.data"], ["-e", "faults"], ["-F", 99], ["--wall"]):
            done = self.call("pmutrace-profile", "--alloc", *words, "--", "true", status=1)
            self.assertIn("allocations", done.stderr)
