"""A recording that release 1.1 left unfinished, on today's library."""

import json
import re

from harness import SOURCE, Case, need
from probes import need_feature

# Thread 7 numbers its events from 0, and is renamed before number 250. Two commits hold 400 of
# them. The writer stopped in a third, after it had counted the chunk with 100 more.
PARTIAL = SOURCE / "tests/abi/fixtures/trace-1.1.dat.partial"


class Partial(Case):
    def setUp(self):
        super().setUp()
        need_feature("ZSTD")

    def test_it_gives_what_was_committed_with_the_names_of_the_time(self):
        self.call("pmutrace-convert", "-i", PARTIAL, "-o", "whole.dat")
        for path, warns in (PARTIAL, True), ("whole.dat", False):
            done = self.call("pmutrace-report", "--json", path)
            self.assertEqual("not finished" in done.stderr, warns)
            rows = map(json.loads, done.stdout.splitlines())
            self.assertEqual(
                [(row["time_ns"], row["cpu"], row["comm"], row["fields"]) for row in rows],
                [
                    (1000 * (i + 1), i // 100 % 2, "first" if i < 250 else "second", {"number": i})
                    for i in range(400)
                ],
            )

    def test_trace_cmd_reads_it(self):
        need("trace-cmd")
        report = self.call("trace-cmd", "report", "-i", PARTIAL).stdout
        numbers = re.findall(r"second-7 .* number=(\d+)", report)
        self.assertEqual(numbers[:400], [str(i) for i in range(400)])
