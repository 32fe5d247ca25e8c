"""pmutrace-stat and the region example."""

import csv
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import Case, built, need, run_alone
from probes import need_cgroups, need_cpu_events, need_user_events

FAULTS = built("tests/workloads/counter/faults")
STEADY = ("env", "GLIBC_TUNABLES=glibc.pthread.rseq=0", "setarch", "-R")


class Stat(Case):
    def setUp(self):
        need_user_events()
        super().setUp()

    def lines(self, *arguments, program=("pmutrace-stat",), **options):
        self.call(*program, "-j", "-o", "out.json", *arguments, **options)
        text = Path("out.json").read_text()
        return [json.loads(line) for line in text.splitlines() if line.startswith("{")]

    def faults(self, pages, program=("pmutrace-stat",), options=()):
        command = [*options, "-e", "faults:u", "--", FAULTS, pages, 3, 2]
        runs = [self.lines(*command, program=(*STEADY, *program)) for _ in range(3)]
        return min(float(lines[0]["counter-value"]) for lines in runs)

    def test_known_page_faults_are_exact_over_threads_and_children(self):
        self.assertEqual(self.faults("250") - self.faults("000"), 6 * 250)

    def test_no_inherit_leaves_out_threads_and_children(self):
        extra = self.faults("250", options=["-i"]) - self.faults("000", options=["-i"])
        self.assertEqual(extra, 250)

    def test_the_count_and_the_keys_are_perfs(self):
        need("perf")
        perf = ("perf", "stat")
        # perf adds to its command's environment, whose size moves the stack across pages.
        given = self.call(*STEADY, *perf, "-e", "faults:u", "--", "env", "-0").stdout.split("\0")
        alike = ("env", "-i", *given[:-1], built("examples/pmutrace-stat"))
        self.assertEqual(self.faults("250", alike), self.faults("250", perf))
        arguments = ["-e", "task-clock:u", "--", "true"]
        ours, theirs = self.lines(*arguments)[0], self.lines(*arguments, program=perf)[0]
        self.assertEqual(list(ours), list(theirs))
        self.assertEqual([ours["unit"], ours["event"]], [theirs["unit"], theirs["event"]])

    def test_the_default_counts_software_and_explains_what_is_missing(self):
        done = self.call("pmutrace-stat", "--", "echo", "hello")
        self.assertEqual(done.stdout, "hello\n")
        self.assertRegex(done.stderr, r"\n +[1-9][\d,]* +page-faults")
        self.assertRegex(done.stderr, r"[\d.]+ seconds time elapsed")
        self.assertEqual("<not supported>" in done.stderr, "PMU" in done.stderr)

    def test_json_on_standard_error_is_nothing_but_json(self):
        done = self.call("pmutrace-stat", "-j", "-e", "faults:u,software/config=99/u", "true")
        good, bad = map(json.loads, done.stderr.splitlines())
        self.assertGreater(float(good["counter-value"]), 0)
        self.assertEqual(bad["counter-value"], "<not supported>")
        self.assertIn("no event 0x63", bad["reason"])

    def test_a_name_with_the_separator_stays_one_field(self):
        event = "software/config=2,config1=0/u"
        (row,) = csv.reader(self.call("pmutrace-stat", "-x,", "-e", event, "true").stderr.split())
        self.assertEqual([row[2], row[4], len(row)], [event, "100.00", 7])

    def test_the_exit_status_is_the_commands(self):
        self.call("pmutrace-stat", "--", "sh", "-c", "exit 7", status=7)
        self.call("pmutrace-stat", "--", "sh", "-c", "kill -9 $$", status=137)
        done = self.call("pmutrace-stat", "--", "./absent", status=127)
        self.assertIn("cannot run ./absent", done.stderr)

    def test_wrong_usage_and_bad_input_run_nothing(self):
        for status, words, *arguments in [
            (2, "-I", "-I", "0"),
            (2, "-r", "-r", "2", "-I", "10"),
            (2, "only one", "-A", "--per-core"),
            (2, "-j", "-x,", "-j"),
            (2, "--per-thread", "-a", "--per-thread"),
            (2, "-p", "-p", "1,x"),
            (2, "only once", "-e", "cs", "-G", "a", "-e", "cs", "-G", "b"),
            (1, "page-faults", "--no-perf", "-e", "page-fault"),
            (1, "cannot write", "-o", "absent/file"),
            (1, "cannot write", "-o", f"{FAULTS}/file"),
            (1, "no process", "-p", "2147483647"),
        ]:
            with self.subTest(arguments):
                done = self.call("pmutrace-stat", *arguments, "touch", "ran", status=status)
                self.assertIn(words, done.stderr)
                self.assertFalse(Path("ran").exists())

    def test_a_failed_run_keeps_an_earlier_output_and_makes_none(self):
        Path("out").write_text("earlier")
        for name in ("out", "new"):
            self.call("pmutrace-stat", "-o", name, "-p", "2147483647", status=1)
            self.call("pmutrace-stat", "-o", name, "--", "./missing", status=127)
            self.call("pmutrace-stat", "-o", name, "-I", 5, "--", "./missing", status=127)
        self.assertEqual([(str(p), p.read_text()) for p in Path().iterdir()], [("out", "earlier")])

    def test_a_full_disk_is_a_failure(self):
        done = self.call("pmutrace-stat", "-o", "/dev/full", "true", status=1)
        self.assertIn("cannot write", done.stderr)
        self.call("sh", "-c", "pmutrace-stat -e faults:u true 2>/dev/full", status=1)

    def test_a_cause_is_given_once(self):
        events = ",".join(f"software/config={number}/u" for number in (98, 99, 98, 99))
        text = self.call("pmutrace-stat", "-e", events, "true").stderr
        self.assertEqual([text.count("no event 0x62"), text.count("no event 0x63")], [1, 1])

    def test_separated_values_say_when_a_count_is_incomplete(self):
        # Once a process is reaped, its time can no longer be read.
        script = "sleep 60 & echo $!; wait"
        with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, text=True) as shell:
            pid = shell.stdout.readline().strip()
            end = f"kill {pid}; while [ -e /proc/{pid} ]; do sleep 0.01; done"
            done = self.call("pmutrace-stat", "-x,", "-e", "user_time", "-p", pid, "sh", "-c", end)
        self.assertRegex(done.stderr, r"\n# incomplete.*: user_time\n")

    @run_alone
    def test_intervals_add_up_to_the_total(self):
        script = f"{FAULTS} 5000 0 0; sleep 0.05; {FAULTS} 5000 0 0"
        lines = self.lines("-I", 10, "-e", "faults:u", "sh", "-c", script)
        times = [line["interval"] for line in lines]
        self.assertGreater(len(times), 1)
        self.assertEqual(times, sorted(set(times)))
        total = sum(float(line["counter-value"]) for line in lines)
        self.assertTrue(10000 < total < 10600, total)

    def test_a_count_of_intervals_ends_the_run(self):
        lines = self.lines("-I", 5, "--interval-count", 3, "-e", "faults:u", "sleep", 60)
        self.assertEqual(len(lines), 3)

    def test_repeats_give_the_mean_and_its_error(self):
        script = f"echo >>runs; exec {FAULTS} $(wc -l <runs)0000 0 0"
        (line,) = self.lines("-r", 3, "-e", "faults:u", "sh", "-c", script)
        self.assertAlmostEqual(float(line["counter-value"]), 20200, delta=200)
        self.assertAlmostEqual(line["variance"], 100 * 10000 / 3**0.5 / 20200, delta=0.5)
        self.assertEqual([round(value, -4) for value in line["runs"]], [10000, 20000, 30000])
        self.assertAlmostEqual(sum(line["runs"]) / 3, float(line["counter-value"]), places=5)
        (line,) = self.lines("-r", 2, "-e", "software/config=99/u", "true")
        self.assertEqual(line["runs"], [None, None])

    def test_rows_by_cpu_core_and_socket_cover_every_cpu(self):
        need_cpu_events()
        cpus = os.sysconf("SC_NPROCESSORS_ONLN")
        self.assertEqual(len({line["cpu"] for line in self.lines("-aA", "-ecs", "true")}), cpus)
        for key, pattern in [("core", r"S\d+-D\d+-C\d+$"), ("socket", r"S\d+$")]:
            lines = self.lines("-a", f"--per-{key}", "-e", "cs", "true")
            self.assertEqual(sum(line["aggregate-number"] for line in lines), cpus)
            self.assertRegex(lines[0][key], pattern)

    def test_a_percore_event_has_a_line_for_each_core(self):
        need_cpu_events()
        lines = self.lines("-aA", "-e", "software/config=3,percore/", "true")
        cores = self.lines("-a", "--per-core", "-e", "cs", "true")
        self.assertEqual(sorted(x["core"] for x in lines), sorted(x["core"] for x in cores))

    @run_alone
    def test_a_cgroup_has_perfs_column_and_no_more_time_than_passed(self):
        need_cpu_events()
        need_cgroups()
        arguments = ["-C", min(os.sched_getaffinity(0)), "-G", "/", "-e", "duration_time,cs,faults"]
        done = self.call("pmutrace-stat", "-x,", *arguments, "true")
        self.assertEqual([row[3] for row in csv.reader(done.stderr.split())], ["/"] * 3)
        time.sleep(0.1)
        duration, *lines = self.lines(*arguments, "true")
        for line in lines:
            self.assertEqual(line["cgroup"], "/")
            self.assertLess(line["event-runtime"], 1.1 * float(duration["counter-value"]) + 1e6)

    def test_an_interrupted_run_stays_out_of_the_mean(self):
        script = f"[ -e once ] && kill -INT $PPID && exec sleep 9; :>once; exec {FAULTS} 9000 0 0"
        (line,) = self.lines("-r", 3, "-e", "faults:u", "sh", "-c", script, status=130)
        self.assertAlmostEqual(float(line["counter-value"]), 9200, delta=200)

    @run_alone
    def test_tables_have_perfs_frame(self):
        text = self.call("pmutrace-stat", "-e", "faults:u", "true").stderr
        self.assertRegex(text, r"elapsed\n\n +[\d.]+ seconds user\n +[\d.]+ seconds sys\n")
        text = self.call("pmutrace-stat", "-I", 5, "-e", "faults:u", "sleep", 0.02).stderr
        self.assertRegex(text, r"^# +time +counts unit events\n[^#]+$")

    def test_spaces_can_separate_the_fields(self):
        events = "task-clock:u,software/config=99/u"
        lines = self.call("pmutrace-stat", "-x ", "-e", events, "true").stderr.splitlines()
        self.assertEqual([len(row) for row in csv.reader(lines[:2], delimiter=" ")], [7, 7])

    def sleeper(self, name):
        shutil.copy(shutil.which("sleep"), name)
        process = subprocess.Popen([f"./{name}", "60"])
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_a_threads_name_stays_text(self):
        process = self.sleeper('a"b,\x1b[c')
        arguments = ["-p", process.pid, "--per-thread", "-e", "faults:u", "true"]
        expected = f'a"b,\x1b[c-{process.pid}'
        self.assertEqual(self.lines(*arguments)[0]["thread"], expected)
        text = self.call("pmutrace-stat", "-x,", *arguments).stderr
        self.assertEqual(next(csv.reader([text]))[0], expected)
        self.assertNotIn("\x1b", self.call("pmutrace-stat", *arguments).stderr)

    def test_a_threads_name_is_no_comment_and_no_formula(self):
        for name, start in [("#worker", '"#worker-'), ("=1+1", "\"'=1+1-")]:
            arguments = ["-p", self.sleeper(name).pid, "--per-thread", "-e", "faults:u", "true"]
            line = self.call("pmutrace-stat", "-x,", *arguments).stderr
            self.assertEqual(line[: len(start)], start)

    def on_a_terminal(self, *command):
        ours, theirs = pty.openpty()
        subprocess.run(command, stdout=theirs, stderr=theirs, check=False)
        shown = os.read(ours, 4096).decode()
        os.close(ours)
        os.close(theirs)
        return shown.removesuffix("\r\n")

    def test_no_name_controls_a_terminal_or_forges_a_line(self):
        name = "\x1b[1m\x9b\nforged"
        threads = ["-p", str(self.sleeper(name).pid), "--per-thread", "-e", "faults:u", "true"]
        for arguments in (
            ["-x,", *threads],
            ["-j", *threads],
            ["-o", f"{name}/x", "true"],
            [f"--{name}"],
        ):
            with self.subTest(arguments):
                first = self.on_a_terminal("pmutrace-stat", *arguments).split("\r\n")[0]
                self.assertIn("forged", first)
                self.assertTrue(first.isprintable(), ascii(first))

    def test_a_threads_row_says_when_it_holds_later_threads(self):
        arguments = ["--per-thread", "-e", "faults:u", "true"]
        self.assertTrue(self.lines(*arguments)[0]["with-children"])
        self.assertNotIn("with-children", self.lines("-i", *arguments)[0])

    def test_ctrl_c_and_the_end_of_the_process_both_keep_the_counts(self):
        for interrupt in (True, False):
            process = self.sleeper(f"sleeper{interrupt}")
            command = ["pmutrace-stat", "-x,", "-I", "5", "-e", "faults:u", "-p", str(process.pid)]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as stat:
                stat.stderr.readline()
                time.sleep(0.002)
                stat.send_signal(signal.SIGINT) if interrupt else process.kill()
                self.assertIn("faults:u", stat.stderr.read())
                self.assertEqual(stat.wait(), 0)

    def test_the_region_example_counts_its_pages(self):
        text = self.call(built("examples/region"), "faults:u").stdout
        calls, total = re.search(r"request/reply +faults:u +(\d+) +([\d,]+)", text).groups()
        # Each of 40 calls fills 256 pages, unless malloc() has kept them from an earlier one.
        # A sanitizer's allocator adds its own pages.
        self.assertEqual(int(calls), 40)
        self.assertTrue(256 <= int(total.replace(",", "")) <= 40 * 256 * 1.6, total)
