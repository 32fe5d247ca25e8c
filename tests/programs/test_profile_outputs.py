"""What pmutrace-profile writes, and what it keeps when writing fails."""

import os
import re
import signal
import stat
import subprocess
import time
from pathlib import Path

import profiles
from harness import need
from probes import need_root
from profiling import FP, WAITS, Live, milliseconds

# The workload takes 4000 page faults in touch(), and each is a sample.
FAULTS = ["-e", "page-faults:u", "-c", 1, "--call-graph", "fp"]
WORK = ["--", FP, "faults", 1]


def touched(path):
    return sum(n for stack, n in profiles.load_folded(path).items() if stack[-1] == "touch")


class Outputs(Live):
    def convert(self, source):
        self.call("pmutrace-convert", "-i", source, "-o", "again.folded", "--format", "folded")
        return profiles.load_folded("again.folded")

    def test_each_name_chooses_its_format_and_all_have_the_same_samples(self):
        names = "a.svg", "a.folded", "a.pb.gz", "a.json", "a.data"
        self.run_profile(*FAULTS, *(f"-o{name}" for name in names), *WORK)
        folded = profiles.load_folded("a.folded")
        self.assertEqual(touched("a.folded"), 4000)
        self.assertEqual(self.convert("a.data"), folded)
        self.assertAlmostEqual(profiles.load_svg("a.svg")["faulter",], 4000 / folded.total(), 2)
        in_pprof = sum(each.values["samples"] for each in profiles.load_pprof("a.pb.gz").samples)
        in_json = sum(len(thread.samples) for thread in profiles.load("a.json").threads)
        self.assertEqual((in_pprof, in_json), (folded.total(),) * 2)
        self.assertEqual(sorted(os.listdir()), sorted((*names, "again.folded")))

    def test_a_perfetto_trace_is_that_of_the_recording_which_is_kept_only_on_a_failure(self):
        self.run_profile(*FAULTS, "-o", "alone.pftrace", *WORK)
        self.assertEqual(os.listdir(), ["alone.pftrace"])
        self.assertIn(b"touch", Path("alone.pftrace").read_bytes())
        self.run_profile(*FAULTS, "-o", "a.pftrace", "-o", "a.data", *WORK)
        self.call("pmutrace-convert", "-i", "a.data", "-o", "b.pftrace")
        self.assertEqual(Path("a.pftrace").read_bytes(), Path("b.pftrace").read_bytes())
        self.prefix = ["env", "TMPDIR=."]
        said = self.run_profile(*FAULTS, "--format=perfetto", "-o/dev/full", *WORK, status=1).stderr
        self.convert(re.search(r"kept in (\S+),", said)[1])
        self.assertEqual(touched("again.folded"), 4000)

    def test_a_format_wins_over_the_name(self):
        self.run_profile(*FAULTS, "-o", "out.svg", "--format", "folded", *WORK)
        self.assertEqual(touched("out.svg"), 4000)

    def test_with_no_output_the_top_functions_are_printed(self):
        done = self.run_profile(*FAULTS, *WORK)
        self.assertRegex(done.stdout.splitlines()[1], r"workload-fp +4,?000 .* touch$")
        self.assertRegex(done.stderr, r"^\d+ samples kept")
        self.assertEqual(os.listdir(), [])
        self.assertIn("needs -o", self.run_profile("--format", "svg", "true", status=2).stderr)

    def test_standard_output_may_be_another_user_s_pipe(self):
        self.become_ordinary_user()
        for words in ([], ["-o", "-", "--format", "folded"]):
            done = self.run_profile(*FAULTS, *words, "--", "./work", "faults", 1)
            self.assertRegex(done.stdout, r"4,?000 .*touch|touch 4000")

    def test_a_span_narrows_the_profile(self):
        self.need_tracefs()
        self.run_profile("--span", "spinning", "-o", "out.folded", "--wall", "--", WAITS)
        shown = milliseconds("out.folded")
        self.assertGreater(shown["spinning"], 0)
        self.assertEqual((shown["sleeping"], shown["locking"]), (0, 0))

    def test_a_recording_is_its_owner_s_and_has_a_summary(self):
        self.addCleanup(os.umask, os.umask(0o022))
        said = self.run_profile(*FAULTS, "-o", "run.data", *WORK).stderr
        self.assertRegex(said, rf"^{self.convert('run.data').total()} samples kept\n0 lost")
        self.assertEqual(stat.S_IMODE(os.stat("run.data").st_mode), 0o600)

    def test_an_export_with_kernel_pointers_is_its_owner_s(self):
        self.need_tracefs()
        self.addCleanup(os.umask, os.umask(0o022))
        self.run_profile("-e", "kmem:kmalloc", "-o", "a.json", "-o", "a.folded", "--", "ls", "/")
        modes = [stat.S_IMODE(os.stat(name).st_mode) for name in ("a.json", "a.folded")]
        self.assertEqual(modes, [0o600, 0o644])
        self.assertNotRegex(Path("a.folded").read_text(), "ffff[0-9a-f]{12}")

    def test_a_killed_recorder_leaves_a_file_that_a_later_run_keeps(self):
        script = f"{FP} faults 1; echo $$; exec sleep 60"
        words = ["pmutrace-profile", *map(str, FAULTS), "-o", "run.data", "--", "sh", "-c", script]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as recorder:
            self.addCleanup(recorder.kill)
            self.addCleanup(os.kill, int(recorder.stdout.readline()), signal.SIGKILL)
            convert = ["pmutrace-convert", "-i", "run.data.partial", "-o", "now.folded"]
            for _ in range(200):
                time.sleep(0.3)
                if (
                    not self.call(*convert, status=None).returncode
                    and touched("now.folded") == 4000
                ):
                    break
            recorder.kill()
        said = self.run_profile(*FAULTS, "-o", "run.data", "--", "touch", "ran", status=1).stderr
        self.assertRegex(said, r"(?s)run\.data\.partial.*--overwrite")
        self.assertFalse(Path("ran").exists())
        self.convert("run.data.partial")
        self.assertEqual(touched("again.folded"), 4000)
        self.run_profile(*FAULTS, "-o", "run.data", "--overwrite", *WORK)
        self.assertFalse(Path("run.data.partial").exists())

    def on_a_small_disk(self, *words):
        """Runs the program with 32 KiB free in small/, which is then copied to kept/."""
        need_root()
        need("unshare")
        os.mkdir("small")
        script = 'mount -t tmpfs -o size=32k none small; "$@"; s=$?; cp -r small kept; exit $s'
        self.prefix = ["env", "TMPDIR=.", "unshare", "--mount", "sh", "-c", script, "sh"]
        return self.run_profile(*words, status=1).stderr

    def test_a_full_disk_ends_the_recording_and_not_the_command(self):
        script = f"for i in $(seq 20); do {FP} faults 1; sleep 0.1; done; touch finished"
        said = self.on_a_small_disk(*FAULTS, "-o", "small/run.data", "--", "sh", "-c", script)
        self.assertRegex(said, r"(?s)No space left.*small/run\.data\.partial")
        self.assertTrue(Path("finished").exists())
        self.assertGreater(self.convert("kept/run.data.partial").total(), 0)

    def test_a_failed_export_keeps_the_samples_and_the_other_outputs(self):
        said = self.on_a_small_disk(*FAULTS, "-o", "small/out.json", "-o", "out.folded", *WORK)
        saved = re.search(r"(?s)No space left.*saved as (\S+)", said)[1]
        samples = sum(len(thread.samples) for thread in profiles.load(saved).threads)
        self.assertEqual(samples, profiles.load_folded("out.folded").total())
        self.assertEqual(os.listdir("kept"), [])
