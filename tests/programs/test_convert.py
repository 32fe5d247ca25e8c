"""pmutrace-convert, from trace.dat to trace.dat."""

import json
import os
import shutil
from pathlib import Path

from harness import SOURCE, Case, built, shared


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
            (["-o", "-"], 1, "pipe"),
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
