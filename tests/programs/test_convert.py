"""pmutrace-convert, from trace.dat to trace.dat."""

import json
import lzma
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import SOURCE, Case, built, need, shared
from probes import need_feature


class Convert(Case):
    def setUp(self):
        super().setUp()
        shutil.copy(SOURCE / "tests/fuzz/seeds/tracedat/written-6", "trace.dat")

    def records(self, path):
        lines = self.call("pmutrace-report", "--json", "-i", path).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def times(self, *options):
        self.call("pmutrace-convert", "-o", "out.dat", *options)
        return [row["time_ns"] for row in self.records("out.dat") if row["event"] != "lost"]

    def test_cuts(self):
        for options, times in [
            ([], [1000, 2000, 9000000000]),
            (["--start", "2000"], [2000, 9000000000]),
            (["--start", "9s"], [9000000000]),
            (["--start", ".000001001", "--end", "8.999999999"], [2000]),
            (["--cpu", "1-2,7"], [1000, 9000000000]),
            (["--buffer", "side"], [2000]),
            (["--buffer", "-", "--event", "app:st*"], [1000, 9000000000]),
        ]:
            with self.subTest(options):
                self.assertEqual(self.times(*options), times)

    def test_a_cut_that_keeps_nothing_warns(self):
        done = self.call("pmutrace-convert", "-o", "out.dat", "--end", "9")
        self.assertIn("no record", done.stderr)

    def test_mistakes_write_nothing(self):
        for options, status, words in [
            (["--start", "1.5ms"], 2, "takes a time"),
            (["--start", "99999999999s"], 2, "takes a time"),
            (["--start", "5", "--end", "4"], 2, "before"),
            (["--cpu", "3-1"], 2, "takes a list"),
            (["--compression", "lz4"], 2, "lz4"),
            (["--file-version", "6", "--compression", "zstd"], 2, "cannot hold"),
            (["--symfs", "."], 2, "profile"),
            (["--buffer", "absent"], 1, "absent"),
            (["--event", "absent"], 1, "absent"),
            (["-o", "other.dat"], 2, "one output"),
        ]:
            with self.subTest(options):
                done = self.call("pmutrace-convert", "-o", "out.dat", *options, status=status)
                self.assertIn(words, done.stderr)
                self.assertEqual(os.listdir(), ["trace.dat"])

    def test_the_input_can_be_the_output(self):
        before = self.records("trace.dat")
        self.call("pmutrace-convert", "-o", "trace.dat")
        self.assertEqual(Path("trace.dat").read_bytes()[10:11], b"7")
        self.assertEqual(self.records("trace.dat"), before)

    def test_a_replaced_file_keeps_its_owner(self):
        if os.geteuid():
            self.skipTest("needs root")
        os.chown("trace.dat", 1234, 5678)
        self.call("pmutrace-convert", "-o", "trace.dat")
        status = os.stat("trace.dat")
        self.assertEqual((status.st_uid, status.st_gid), (1234, 5678))

    def test_a_read_only_file_is_not_replaced(self):
        need("setpriv")
        Path("kept.dat").write_text("kept")
        os.chmod("kept.dat", 0o444)
        plain = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]
        done = self.call(*plain, "pmutrace-convert", "-o", "kept.dat", status=1)
        self.assertIn("Permission denied", done.stderr)
        self.assertEqual(Path("kept.dat").read_text(), "kept")

    def test_a_descriptor_on_the_input_is_refused(self):
        before = Path("trace.dat").read_bytes()
        self.call("sh", "-c", "pmutrace-convert -o - 1<>trace.dat", status=1)
        self.assertEqual(Path("trace.dat").read_bytes(), before)

    def test_the_standard_streams_can_be_files(self):
        self.call("sh", "-c", "pmutrace-convert -i - -o - <trace.dat >out.dat")
        self.assertEqual(self.records("out.dat"), self.records("trace.dat"))

    def test_the_standard_streams_can_be_pipes(self):
        self.call("sh", "-c", "cat trace.dat | pmutrace-convert -i - -o - | cat >out.dat")
        self.assertEqual(self.records("out.dat"), self.records("trace.dat"))

    def test_the_input_is_not_replaced_by_less(self):
        shutil.copy(SOURCE / "tests/fuzz/seeds/perfdata/file", "perf.data")
        Path("cut.dat").write_bytes(Path("trace.dat").read_bytes()[:-4096])
        for name, options, words in [
            ("trace.dat", ["--end", "9"], "no records"),
            ("cut.dat", ["--salvage"], "lacks records"),
            ("trace.dat", ["--format", "firefox", "--buffer", "side"], "another format"),
            ("perf.data", ["--format", "folded"], "another format"),
        ]:
            with self.subTest(options):
                before = Path(name).read_bytes()
                done = self.call("pmutrace-convert", "-i", name, "-o", name, *options, status=1)
                self.assertIn(words, done.stderr)
                self.assertEqual(Path(name).read_bytes(), before)

    def test_a_replacement_is_synced_before_it_is_renamed(self):
        need("strace")
        traced = "strace", "-f", "-o", "calls", "-e", "trace=fsync,/^rename"
        quiet = f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"
        self.call("env", quiet, *traced, "pmutrace-convert", "-o", "trace.dat")
        calls = re.findall(r"(fsync|rename)\w*\(", Path("calls").read_text())
        self.assertEqual(calls, ["fsync", "rename"])

    def test_a_signal_ends_the_wait_for_a_pipe(self):
        os.mkfifo("named")
        command = ["pmutrace-convert", "-o", "named", "--format", "firefox"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
            try:
                time.sleep(0.2)
                child.send_signal(signal.SIGTERM)
                self.assertNotEqual(child.wait(30), 0)
            finally:
                child.kill()

    def test_seconds_are_refused_on_a_clock_of_cycles(self):
        data = lzma.decompress(shared("traces/x64-tsc-v6.dat.xz").read_bytes())
        Path("trace.dat").write_bytes(data)
        done = self.call("pmutrace-convert", "-o", "out.dat", "--start", "1.5", status=1)
        self.assertIn("x86-tsc", done.stderr)
        self.call("pmutrace-convert", "-o", "out.dat", "--start", "15")

    def packed_frames(self):
        """Our own zstd copy, and the start and size of each frame before the descriptions."""
        need_feature("ZSTD")
        self.call("pmutrace-convert", "-o", "7.dat", "--compression=zstd")
        data = Path("7.dat").read_bytes()
        starts = [match.start() for match in re.finditer(b"[\x28]\xb5\x2f\xfd", data)]
        return data, [(at, int.from_bytes(data[at - 8 : at - 4], "little")) for at in starts[:-1]]

    def damage(self, data, at):
        Path("bad.dat").write_bytes(data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :])

    def test_a_copy_checks_every_frame_that_it_passes_on(self):
        data, frames = self.packed_frames()
        self.assertGreater(len(frames), 3)
        command = "pmutrace-convert", "-i", "bad.dat", "-o", "out.dat"
        for start, size in frames:
            # The first byte is the frame's magic, and the last is of its checksum.
            for at in start, start + size - 1:
                self.damage(data, at)
                self.assertIn(f"offset {start - 8}", self.call(*command, status=1).stderr)
                self.assertFalse(Path("out.dat").exists())
        self.call(*command, "--unchecked")
        self.call("pmutrace-report", "out.dat", status=1)

    def test_a_changed_byte_in_our_zstd_never_gives_other_records(self):
        data, frames = self.packed_frames()
        start, size = frames[-1]
        sound = self.call("pmutrace-report", "--dump", "7.dat").stdout
        refused = 0
        for at in range(start, start + size, 3):
            self.damage(data, at)
            done = self.call("pmutrace-report", "--dump", "bad.dat", status=None)
            self.assertTrue(done.returncode == 1 or done.stdout == sound, at)
            refused += done.returncode
        self.assertGreater(refused, size // 6)

    def test_a_cut_of_perf_data_says_when_it_keeps_nothing(self):
        source = SOURCE / "tests/fuzz/seeds/perfdata/file"
        command = ["pmutrace-convert", "-i", source, "-o", "out", "--format=folded"]
        self.assertIn("no sample", self.call(*command, "--cpu=999").stderr)
        self.assertNotIn("no sample of", self.call(*command, "--start=1").stderr)

    def test_salvage_says_what_is_missing(self):
        os.truncate("trace.dat", os.path.getsize("trace.dat") - 4096)
        self.assertIn("offset", self.call("pmutrace-convert", "-o", "out.dat", status=1).stderr)
        self.assertIn("'side'", self.call("pmutrace-convert", "-o", "out.dat", "--salvage").stderr)
        self.assertEqual(self.times("--salvage"), [1000, 9000000000])

    def test_a_cut_keeps_every_instance(self):
        source = shared("traces/x64-instances-v7-zstd.dat")
        self.call("pmutrace-convert", "-i", source, "-o", "6.dat", "--file-version=6", "--start=1")
        records = self.records("6.dat")
        self.assertEqual({row["buffer"] for row in records}, {"", "alpha", "zeta"})
        self.assertEqual(records, self.records(source))

    def test_the_writing_example_gives_its_requests(self):
        self.call(built("examples/write"), "app.dat")
        statuses = [row["fields"]["status"] for row in self.records("app.dat")]
        self.assertEqual(statuses, [200, 200, 404])
