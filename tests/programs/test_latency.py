"""pmutrace-latency, on calls of known numbers and lengths."""

import math
import re

from harness import need, run_alone
from probes import need_bpf
from probing import FAMILY, PROBED, Probing

MS = 1_000_000


def totals(rows):
    return [(row["calls"], row["unfinished"]) for row in rows]


class Latency(Probing):
    def timed(self, function, *words, options=()):
        return self.latency(f"{PROBED}:{function}", *options, "--", PROBED, *words)

    def test_calls_are_counted_across_threads_forks_and_an_exec(self):
        self.assertEqual(totals(self.timed("tick", "family", 20)), [(20 * FAMILY, 0)])
        rows = self.timed("tick", "family", 20, options=["--by", "process"])
        self.assertEqual(sorted(totals(rows)), [(20, 0)] * 84 + [(120, 0)])

    def test_a_running_process_with_and_without_its_children(self):
        server = self.serve(PROBED, "serve", 50)
        for options, calls in [([], 150), (["--no-children"], 100)]:
            words = ["probed:tick", "-p", server.pid, *options, *self.orders(server, "mtf")]
            self.assertEqual(totals(self.latency(*words)), [(calls, 0)])

    def test_a_pattern_gives_each_function_its_row(self):
        server = self.serve(PROBED, "serve", 5)
        for options in ([], ["--no-children"]):
            words = ["probed:[lnt]*", "-p", server.pid, *options, *self.orders(server, "m")]
            calls = {row["probe"]: row["calls"] for row in self.latency(*words)}
            self.assertEqual(
                [calls[f"probed:{name}"] for name in ("tick", "nap", "leak")], [5, 0, 0]
            )

    @run_alone
    def test_two_humps_have_the_percentiles_that_the_caller_saw(self):
        rows = self.timed("nap", "naps", 40, options=["--buckets"])
        seen = sorted(map(int, self.done.stdout.split()))
        self.assertGreaterEqual(min(row["low_ns"] for row in rows), 0.97 * MS)
        short = sum(row["count"] for row in rows if row["low_ns"] < 5 * MS)
        self.assertEqual(
            (short, sum(row["count"] for row in rows)), (sum(t < 5 * MS for t in seen), 40)
        )
        self.assertGreater(short, 20)

        (row,) = self.timed("nap", "naps", 40)
        seen = sorted(map(int, self.done.stdout.split()))
        for column, share in [("p50_ns", 0.5), ("p99_ns", 0.99), ("max_ns", 1)]:
            # The caller's time also has the way into and out of the two probes.
            theirs = seen[math.ceil(40 * share) - 1]
            self.assertTrue(0.97 * theirs - 50_000 < row[column] < 1.03 * theirs, (row, seen))

    def test_text_has_a_chart(self):
        need_bpf()
        text = self.probe("pmutrace-latency", f"{PROBED}:nap", "--", PROBED, "naps", 8).stdout
        bars = re.findall(r"(?m)^ *[\d.]+ \w+ +to +[\d.]+ \w+ +(\d+) #+$", text)
        self.assertEqual(sum(map(int, bars)), 8)

    def test_recursion_deeper_than_the_kernels_limit_is_timed(self):
        (row,) = self.timed("descend", "descend", 200)
        self.assertEqual(totals([row]), [(201, 0)])
        # Every level holds the one nap of 5 ms.
        rows = self.timed("descend", "descend", 200, options=["--buckets"])
        self.assertGreaterEqual(min(row["high_ns"] for row in rows), 5 * MS)

    def test_calls_that_a_long_jump_leaves_are_unfinished(self):
        self.assertEqual(totals(self.timed("leave", "leaves", 100)), [(50, 50)])

    def test_calls_that_find_no_room_are_counted(self):
        rows = self.timed("tick", "family", 10, options=["--by", "thread", "--max-buckets", 8])
        self.assertEqual(sum(row["calls"] for row in rows), 10 * FAMILY)
        self.assertTrue(all(row["incomplete"] for row in rows))
        self.assertIsNone(rows[-1]["probe"])

    def test_a_filter_chooses_tasks(self):
        for expression, calls in [("uid == 0", 9), ("uid == 7", 0)]:
            rows = self.timed("tick", "ticks", 9, options=["--filter", expression])
            self.assertEqual(totals(rows), [(calls, 0)])

    def test_spans_between_usdt_probes_and_between_tracepoints(self):
        for first, last in [
            (f"usdt:{PROBED}:shop:begin", f"usdt:{PROBED}:shop:end"),
            ("syscalls:sys_enter_clock_nanosleep", "syscalls:sys_exit_clock_nanosleep"),
            (f"uprobe:{PROBED}:nap", "syscalls:sys_exit_clock_nanosleep"),
        ]:
            mode = "orders" if "usdt" in first else "naps"
            (row,) = self.latency("--from", first, "--to", last, "--", PROBED, mode, 6)
            self.assertEqual(totals([row]), [(6, 0)])
            self.assertGreater(row["p50_ns"], 0.97 * MS)

    def test_collections_of_python_are_those_that_it_counts(self):
        need("/usr/bin/python3")
        script = "import gc, os; [[] for _ in range(50000)]"
        script += (
            "; print(sum(it['collections'] for it in gc.get_stats()), flush=True); os._exit(0)"
        )
        ends = [f"usdt:/usr/bin/python3:python:gc__{end}" for end in ("start", "done")]
        rows = self.latency(
            "--from", ends[0], "--to", ends[1], "--", "/usr/bin/python3", "-c", script
        )
        self.assertEqual(totals(rows), [(int(self.done.stdout), 0)])

    def test_a_function_that_is_named_twice_is_refused(self):
        need_bpf()
        done = self.probe("pmutrace-latency", "libc:qsort", "libc:qsor?", "--", "true", status=1)
        self.assertIn("libc:qsort is named twice", done.stderr)

    def test_wrong_usage(self):
        for words, cause in [
            (["tick", "--", "true"], "PATH:FUNCTION"),
            (["libc:read"], "another target"),
            (["--from", "a:b", "--", "true"], "--to"),
            (["libc:read", "--by", "user", "--", "true"], "thread, process or cpu"),
        ]:
            self.assertIn(cause, self.call("pmutrace-latency", *words, status=2).stderr)
