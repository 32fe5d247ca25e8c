"""All that a reader gives, as Python values, by way of the program list-records."""

import json
from pathlib import Path

from harness import Case, built

TRACE = 1
SAMPLE, LOST, MAP, NAME, FORK, EXIT, SWITCH_IN, SWITCH_OUT, THROTTLE, UNTHROTTLE = range(2, 12)
CORRUPT, UNSUPPORTED = -9, -6
BUSY = ["sh", "-c", "f() { i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; }; f & f; wait"]


def text(hexadecimal):
    return bytes.fromhex(hexadecimal).decode(errors="backslashreplace")


def of_type(records, *types):
    return [record for record in records if record["type"] in types]


class Reading(Case):
    def attempt(self, source, salvage=False, capacity=256, piped=False, again=False):
        """The records of a path or of bytes, and what the reader says at the end."""
        if isinstance(source, bytes) and not piped:
            Path("made.data").write_bytes(source)
            source = "made.data"
        done = self.call(
            built("tests/workloads/perfdata/list-records"),
            *("/dev/stdin" if piped else source, int(salvage), capacity),
            *["again"] * again,
            text=False,
            input=source if piped else b"",
        )
        *records, end = json.loads(b"[" + done.stdout.strip().replace(b"\n", b",") + b"]")
        return records, end

    def read(self, source, **how):
        records, end = self.attempt(source, **how)
        self.assertEqual(end["status"], 0, text(end["message"]))
        times = [record["time"] for record in records]
        self.assertTrue(times == sorted(times), "records are out of order")
        return records, end

    def refused(self, source, words, status=CORRUPT, **how):
        records, end = self.attempt(source, **how)
        self.assertEqual(end["status"], status)
        self.assertIn(words, text(end["message"]))
        return records, end
