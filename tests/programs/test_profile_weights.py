"""Whether a live profile gives each program and each wait the time that it took."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import profiles
from harness import need, run_alone
from probes import need_kernel_events, need_root
from profiling import FP, USER, Live, milliseconds


def seconds(text):
    """The user and system time of a shell's children, from what its `times` printed."""
    return sum(60 * int(m) + float(s) for m, s in re.findall(r"(\d+)m([\d.]+)s", text)[-2:])


@run_alone
class ShortTasks(Live):
    def compare_with_the_shell(self, work):
        need("bash")
        script = f"for i in $(seq 400); do /bin/true; done; times >a; {work} split 150; times >b"
        said = self.run_profile("-o", "out.folded", "--", "bash", "-c", script).stderr
        short, both = (seconds(Path(name).read_text()) for name in "ab")
        shown = milliseconds("out.folded")
        spinner = shown[Path(work).name]
        self.assertAlmostEqual(spinner / (spinner + shown["true"]), 1 - short / both, delta=0.05)
        return said, shown

    def test_programs_that_end_within_one_period_get_their_share(self):
        _, shown = self.compare_with_the_shell(FP)
        in_children = 1000 * seconds(Path("a").read_text())
        # The cost of a child before its exec is that of the program which it becomes.
        self.assertAlmostEqual(shown["true"] / in_children, 1, delta=0.12)

    def test_for_an_ordinary_user_that_share_is_shown_as_unsampled(self):
        self.become_ordinary_user()
        said, shown = self.compare_with_the_shell("./work")
        self.assertGreater(shown["[unsampled]"], 0.8 * shown["true"])
        self.assertRegex(said, r"ms of CPU time unsampled: .*\n +[\d.]+ ms in true\n")

    def test_so_do_threads(self):
        self.run_profile("-o", "out.folded", "--", FP, "brief", 200)
        self.assertAlmostEqual(milliseconds("out.folded")["workload-fp"], 200, delta=30)


class Waits(Live):
    def setUp(self):
        super().setUp()
        need_kernel_events()

    def timed(self, *words):
        """A wait that is open while `sleep 0.3` runs lasts between that and this whole call."""
        start = time.monotonic()
        done = self.run_profile("-o", "out.folded", *words)
        return done.stderr, milliseconds("out.folded"), 1000 * (time.monotonic() - start)

    def test_a_hang_lasts_to_the_end_of_the_recording(self):
        script = f"mkfifo up; {FP} hang 5 >up & echo $! >pid; read line <up; sleep 0.3"
        self.addCleanup(self.call, "sh", "-c", "kill $(cat pid)")
        _, shown, most = self.timed("--off-cpu", "--", "sh", "-c", f"exec 2>&- >&-; {script}")
        self.assertTrue(290 < shown["hang"] - shown["naps"] < most, shown)

    def test_a_thread_that_is_already_blocked_is_shown_with_its_stack(self):
        need_root()
        with subprocess.Popen([FP, "hang", "0"], stdout=subprocess.PIPE) as child:
            self.addCleanup(child.kill)
            child.stdout.readline()
            while ") S " not in Path(f"/proc/{child.pid}/stat").read_text():
                time.sleep(0.01)
            said, shown, most = self.timed("--off-cpu", "-p", child.pid, "--", "sleep", 0.3)
            child.kill()
        self.assertTrue(290 < shown["hang"] < most, shown)
        self.assertEqual(shown["hang"], shown["main"])
        self.assertNotIn("no stack", said)

    def test_wall_time_has_work_and_waits_in_one_graph(self):
        _, shown, most = self.timed("--wall", "--", FP, "split", 100, FP, "naps", 100)
        self.assertAlmostEqual(
            shown["split"] - shown["[preempted]"] / 2, 100, delta=25 + shown["[preempted]"] / 2
        )
        self.assertGreater(shown["naps"], 100)
        self.assertLess(shown["workload-fp"], 1.05 * most)

    def test_the_summary_counts_only_what_a_folded_export_holds(self):
        words = "--off-cpu", "--weight", "samples", "--", FP, "split", 30, FP, "naps", 20
        said = self.run_profile("-o", "out.folded", *words).stderr
        kept = profiles.load_folded("out.folded").total()
        self.assertRegex(said, rf"^{kept} samples kept: {kept} off-cpu\n")
        self.assertRegex(said, r"\n\d\d samples of cpu-clock are left out\n")
        self.assertNotIn("CAP_PERFMON", said)


class Limits(Live):
    def test_the_default_rate_stays_below_a_limit_that_the_kernel_has_lowered(self):
        need_root()
        Path("limit").write_text("250\n")
        # Only this private mount namespace sees the stand-in.
        mount = 'mount --bind limit /proc/sys/kernel/perf_event_max_sample_rate && exec "$@"'
        self.prefix = ["unshare", "--mount", "sh", "-c", mount, "sh"]
        self.profile("--", FP, "split", 40)
        self.assertEqual(profiles.load("out").meta["interval"], 4)

    def test_an_ordinary_user_gets_user_space_and_the_real_cause_of_a_refusal(self):
        need("prlimit")
        self.become_ordinary_user()
        self.prefix += ["prlimit", "--memlock=65536"]
        self.assertIn(" cpu-clock:u\n", self.profile("--", "./work", "split", 20).stderr)
        said = self.profile("-m", 65536, "--", "true", status=1).stderr
        self.assertRegex(said, "(?i)memlock|locked")
        self.assertNotIn("paranoid", said.splitlines()[-1])

    def test_an_ordinary_user_is_told_why_waits_have_no_stacks(self):
        self.become_ordinary_user()
        said = self.run_profile("--off-cpu", "-o", "out.folded", "--", "./work", "naps", 20).stderr
        self.assertRegex(said, "waits with no stack: this user may not.*CAP_PERFMON")
        self.assertGreater(milliseconds("out.folded")["[sleeping]"], 20)

    def test_a_tree_has_the_children_that_already_run(self):
        shutil.copy(FP, "child")
        script = "./child split 60000 & echo $!; wait"
        with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE) as parent:
            child = int(parent.stdout.readline())
            try:
                words = "-o", "out.folded", "-p", parent.pid, "--tree", "--", FP, "split", 100
                self.run_profile(*USER, *words)
            finally:
                self.call("sh", "-c", f"kill {child}")
        self.assertGreater(milliseconds("out.folded")["hot60"], 0)
