"""pmutrace-llcstat, with software events standing in for the cache's."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from harness import Case
from probes import need_bpf, need_no_pmu

PROGRAM = "pmutrace-llcstat"
PAGES = 5000
# Touches that many fresh pages on each CPU named, after a few thousand faults of Python's own.
TOUCH = f"""
import mmap, os, sys
for cpu in sys.argv[1:]:
    os.sched_setaffinity(0, [int(cpu)])
    page = mmap.mmap(-1, 1, mmap.MAP_PRIVATE)
    for _ in range({PAGES}):
        page[0] = 1
        page.madvise(mmap.MADV_DONTNEED)
"""
CPUS = sorted(os.sched_getaffinity(0))[:2]


def touch(*cpus):
    return ["--", sys.executable, "-S", "-c", TOUCH, *cpus]


class Usage(Case):
    def test_wrong_usage_exits_with_2(self):
        for words in (["-c", "0"], ["0"], ["1", "2"], ["ls"], ["-e", "cs"], ["-e", "cs,cs,cs"]):
            self.assertTrue(self.call(PROGRAM, *words, status=2).stderr)

    def test_an_unknown_user_is_named(self):
        done = self.call(PROGRAM, "-e", "cs,cs", "-u", "no-such-user", status=1)
        self.assertIn("Invalid User: no-such-user", done.stderr)


class Tables(Case):
    def setUp(self):
        super().setUp()
        need_bpf()

    def rows(self, *words):
        return [
            json.loads(line) for line in self.call(PROGRAM, "--json", *words).stdout.splitlines()
        ]

    def test_without_cache_events_it_says_so_and_fails(self):
        need_no_pmu()
        done = self.call(PROGRAM, "--", "true", status=1)
        self.assertIn("no cache events", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_rows_are_by_cpu_in_steps_of_the_default_period(self):
        rows = self.rows("-e", "page-faults,major-faults", *touch(*CPUS))
        for cpu in CPUS:
            (row,) = (row for row in rows if row["cpu"] == cpu)
            self.assertEqual(list(row), ["pid", "tid", "name", "cpu", "reference", "miss"])
            self.assertEqual(row["reference"] % 100, 0)
            self.assertTrue(PAGES - 100 <= row["reference"] < 2 * PAGES, row)

    def test_the_table_adds_up_to_its_closing_line(self):
        done = self.call(PROGRAM, "-t", "-c1", "-e", "page-faults,page-faults:k", *touch(*CPUS))
        head, *lines, closing = (line.split() for line in done.stdout.splitlines())
        self.assertEqual(head, ["PID", "TID", "NAME", "CPU", "REFERENCE", "MISS", "HIT%"])
        references, misses = (sum(int(line[i]) for line in lines) for i in (4, 5))
        rate = 100 * (references - misses) / references
        self.assertGreater(misses, 0)
        self.assertEqual(
            " ".join(closing),
            f"Total References: {references} Total Misses: {misses} Hit Rate: {rate:.2f}%",
        )

    def test_a_rate_that_makes_no_sense_is_flagged(self):
        """Field report S18."""
        for pair, mark in (
            ("page-faults:k,page-faults:u", "?"),
            ("emulation-faults,page-faults", "-"),
        ):
            lines = self.call(PROGRAM, "-c1", "-e", pair, *touch(CPUS[0])).stdout.splitlines()
            self.assertTrue(lines[-1].endswith(f"Hit Rate: {mark}"), lines)
            busiest = max((line.split() for line in lines[1:-1]), key=lambda row: int(row[4]))
            self.assertGreater(int(busiest[4]), PAGES)
            self.assertIn(busiest[5], {mark, "-"})

    def test_each_core_type_of_a_hybrid_part_counts_on_its_own_cpus(self):
        if len(CPUS) < 2:
            self.skipTest("needs two CPUs")
        files = {
            f"devices/system/cpu/{name}": "{},{}".format(*CPUS) for name in ("online", "possible")
        }
        # Both have the software PMU's type. On the second, "refs" is an event that never happens.
        for pmu, cpu, refs in (("cpu_core", CPUS[0], 2), ("cpu_atom", CPUS[1], 8)):
            own = {
                "type": 1,
                "cpus": cpu,
                "format/event": "config:0-7",
                "events/refs": f"event={refs}",
                "events/misses": "event=5",
            }
            files |= {f"bus/event_source/devices/{pmu}/{name}": text for name, text in own.items()}
        for name, text in files.items():
            Path("sys", name).parent.mkdir(parents=True, exist_ok=True)
            Path("sys", name).write_text(f"{text}\n")
        user = 2**30 + 8 * os.getpid()
        script = f"import mmap, os; os.setuid({user})" + TOUCH
        rows = self.rows(
            "--sysfs",
            "sys",
            "-c1",
            "-e",
            "{refs,misses}",
            "-u",
            user,
            "--",
            sys.executable,
            "-S",
            "-c",
            script,
            *CPUS,
        )
        thousands = {row["cpu"]: (row["reference"] // 1000, row["miss"] // 1000) for row in rows}
        self.assertEqual(thousands, {CPUS[0]: (5, 5), CPUS[1]: (0, 5)})

    def test_a_name_stays_text(self):
        name = os.fsdecode(b'a"\x1b\xff')
        shutil.copy("/bin/sleep", name)
        command = ["-c1", "-e", "page-faults,cs", "--", f"./{name}", "0"]
        self.assertEqual({row["name"] for row in self.rows(*command)}, {'a"\x1b\ufffd'})
        self.assertNotIn(b"\x1b", self.call(PROGRAM, *command, text=False).stdout)

    def test_it_exits_with_the_commands_status(self):
        self.call(PROGRAM, "-e", "cs,cs", "--", "sh", "-c", "exit 7", status=7)

    def test_ctrl_c_keeps_what_was_measured(self):
        command = [PROGRAM, "-e", "cs,cs", "-p", str(os.getpid())]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as run:
            self.assertIn("Running for 10 seconds", run.stderr.readline())
            run.send_signal(signal.SIGINT)
            self.assertIn("Total References:", run.communicate(timeout=8)[0])
        self.assertEqual(run.returncode, 0)
