"""The questions about time on live workloads, beside the kernel's counts and perf's answers."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest import SkipTest

from harness import Case, built, need, run_alone
from probes import need_host_pids, need_tracefs, need_user_events
from timelines import MS, PARTS

SERVER = built("tests/workloads/timeline/workload-server")
KNOWN = built("tests/workloads/timeline/workload-known")


class Live(Case):
    def setUp(self):
        super().setUp()
        need_host_pids()
        self.privately = need_tracefs()

    def run_json(self, *command):
        """What the workload printed, if anything."""
        done = self.call(*self.privately, *command)
        self.said = done.stderr
        return json.loads(done.stdout or "null")

    def ask(self, view, *options):
        self.known = self.run_json(
            "pmutrace-analyze", view, "--format", "json", "-o", "rows", *options
        )
        return [json.loads(line) for line in Path("rows").read_text().splitlines()]

    def need_disk(self):
        """Go to a directory on a block device."""
        for folder in ".", "/var/tmp":
            if os.major(os.stat(folder).st_dev):
                place = Path(self.call("mktemp", "-d", "-p", folder).stdout.strip()).resolve()
                self.addCleanup(shutil.rmtree, place)
                os.chdir(place)
                return
        raise SkipTest("needs a file system on a block device")

    def start_sleeper(self):
        sleeper = subprocess.Popen([KNOWN, "nap", "600000"])
        self.addCleanup(sleeper.wait)
        self.addCleanup(sleeper.kill)
        while "nanosleep" not in Path(f"/proc/{sleeper.pid}/wchan").read_text():
            time.sleep(0.01)
        return sleeper.pid


class Spikes(Live):
    @run_alone
    def test_each_planted_spike_is_found_with_its_cause_and_its_stack(self):
        self.need_disk()
        rows = self.ask("spans", "--", SERVER)
        self.assertEqual([row["name"] for row in rows].count("quick"), 40)
        for row in rows:
            self.assertEqual(sum(row[part] for part in PARTS), row["duration_ns"])
        spikes = {row["name"]: row for row in rows[:5]}
        for name, cause, function, blamed in [
            ("locked", "lock", "update_table", "backup"),
            ("synced", "io", "commit_journal", None),
            ("computed", "cpu", "render_report", None),
            ("faulted", "faults", "fill_cache", None),
            ("queued", "run-queue", "wait_for_turn", "compaction"),
        ]:
            row = spikes[name]
            self.assertEqual((row["cause"], row["tid"]), (cause, self.known["server"]), row)
            self.assertLess(row["stack"].index("main"), row["stack"].index(function), row)
            if blamed:
                self.assertEqual(
                    (row["waker_tid"], row["waker_comm"]), (self.known[blamed], blamed)
                )
        self.assertAlmostEqual(spikes["faulted"]["faults"], self.known["faults"], delta=100)

    def test_a_span_narrows_a_live_view(self):
        calls = {
            r["name"]: r["calls"] for r in self.ask("syscalls", "--span", "synced", "--", SERVER)
        }
        self.assertGreater(calls["fsync"], 0)
        self.assertEqual(calls["write"], calls["fsync"])
        self.assertNotIn("mmap", calls)

    def test_a_command_that_marks_nothing_is_told_how_to(self):
        self.assertEqual(self.ask("spans", "--", "true"), [])
        self.assertIn("PMUTRACE_MARKER", self.said)

    def test_a_process_that_already_runs_is_refused_at_once(self):
        for options in ["spans"], ["sched", "--span", "x"]:
            done = self.call("pmutrace-analyze", *options, "-p", os.getpid(), status=2)
            self.assertIn("PMUTRACE_MARKER", done.stderr)


class Counts(Live):
    def test_a_32_bit_programs_calls_have_their_own_names(self):
        """x86-64 has the numbers 64 and 252 for semget and ioprio_get."""
        need("cc")
        if platform.machine() != "x86_64":
            raise SkipTest("needs x86-64")
        calls = "mov $64, %eax; int $0x80; " * 3 + "mov $252, %eax; mov $0, %ebx; int $0x80"
        Path("narrow.s").write_text(f".globl _start; _start: {calls}\n")
        self.call("cc", "-m32", "-nostdlib", "-static", "narrow.s", "-o", "narrow")
        if self.call("sh", "-c", "./narrow", status=None).returncode:
            raise SkipTest("needs a kernel that runs 32-bit programs")
        self.run_json("pmutrace-record", "-e", "raw_syscalls", "-F", "--", "./narrow")
        for source in ["--", "./narrow"], ["-i", "trace.dat"]:
            rows = {row["name"]: row["calls"] for row in self.ask("syscalls", *source)}
            found = [rows.get(name) for name in ("execve", "getppid", "exit_group", "munmap")]
            self.assertEqual(found, [1, 3, 1, None], rows)

    def test_switches_are_the_kernels_and_only_the_target_is_shown(self):
        rows = self.ask("sched", "--", KNOWN, "pingpong", 2000)
        self.assertEqual([row["comm"] for row in rows], ["workload-known"] * 2)
        (parent,) = [row for row in rows if row["tid"] == self.known["pid"]]
        # It can still be preempted after it has asked, and it leaves its CPU at the end.
        self.assertAlmostEqual(parent["switches"], self.known["switches"], delta=20)
        self.assertLess(parent["unknown_ns"], 0.01 * sum(parent[part] for part in PARTS))

    def test_calls_and_errors_are_counted(self):
        rows = {row["name"]: row for row in self.ask("syscalls", "--", KNOWN, "calls", 50)}
        found = [(rows[name]["calls"], rows[name]["errors"]) for name in ("getppid", "chdir")]
        self.assertEqual(found, [(100, 0), (50, 50)])
        self.assertGreater(rows["clock_nanosleep"]["p50_ns"], 0.98 * MS)

    def test_requests_are_counted_though_interrupts_complete_them(self):
        self.need_disk()
        (row,) = [r for r in self.ask("io", "--", KNOWN, "writes", 50) if r["kind"] == "write"]
        self.assertEqual((row["requests"], row["bytes"], row["complete"]), (50, 50 * 16384, True))

    def test_a_thread_that_hangs_all_along_has_one_stretch_with_its_stack(self):
        (row,) = self.ask("states", "-p", self.start_sleeper(), "--", "sleep", 0.3)
        self.assertEqual((row["state"], row["complete"]), ("sleeping", False))
        self.assertGreater(row["duration_ns"], 300 * MS)
        self.assertIn("doze", row["stack"])

    def test_a_user_who_may_not_trace_gets_states_without_wakeups(self):
        need("setpriv")
        need_user_events()
        for path in KNOWN, built("examples/pmutrace-analyze"), *built("lib").glob("*.so.1"):
            shutil.copy(path, ".")
        Path().chmod(0o777)
        user = (
            "setpriv",
            "--reuid=65534",
            "--regid=65534",
            "--clear-groups",
            "env",
            "LD_LIBRARY_PATH=.",
        )
        ask = "./pmutrace-analyze", "sched", "--format", "json", "-o", "rows"
        self.run_json(*user, *ask, "--", "./workload-known", "calls", 20)
        row = json.loads(Path("rows").read_text())
        self.assertGreater(row["sleeping_ns"], 19 * MS)
        self.assertEqual((row["missed_wakeups"] >= 19, row["latency_max_ns"]), (True, None))
        self.assertIn("wake-ups are not recorded", self.said)


class Recordings(Live):
    def record(self, *options):
        return self.run_json(
            "pmutrace-record", "-e", "sched_switch", "-e", "sched_waking", *options
        )

    def test_a_cut_through_a_sleep_keeps_the_part_inside(self):
        pid = self.record("-F", "--", KNOWN, "nap", 300)["pid"]
        rows = self.ask("states", "-i", "trace.dat", "--tid", pid)
        start = max(rows, key=lambda row: row["duration_ns"] * (row["state"] == "sleeping"))[
            "start_ns"
        ]
        cut = "--start", start + 20 * MS, "--end", start + 270 * MS
        self.call("pmutrace-convert", "-i", "trace.dat", *cut, "--off-cpu", "-o", "waits.folded")
        self.assertEqual(
            Path("waits.folded").read_text(), f"workload-known;[sleeping] {250 * MS}\n"
        )

    def test_the_tasks_that_were_not_followed_have_only_unknown_time(self):
        cpu = str(min(os.sched_getaffinity(0)))
        hog = subprocess.Popen(["taskset", "-c", cpu, "sh", "-c", "while :; do :; done"])
        self.addCleanup(hog.wait)
        self.addCleanup(hog.kill)
        pid = self.record("-F", "--", "taskset", "-c", cpu, KNOWN, "calls", 50)["pid"]
        rows = {row["tid"]: row for row in self.ask("sched", "-i", "trace.dat")}
        self.assertEqual([rows[hog.pid][part] > 0 for part in PARTS], [False] * 4 + [True])
        self.assertGreater(rows[pid]["sleeping_ns"], 25 * MS)

    def test_user_stacks_in_a_trace_get_their_names(self):
        self.record("--user-stacks", "-T", "-Fc", "--", "sh", "-c", f"{KNOWN} nap 50; true")
        rows = self.ask("states", "-i", "trace.dat", "--comm", "workload-known")
        sleeps = [row for row in rows if row["state"] == "sleeping" and row["complete"]]
        stack = max(sleeps, key=lambda row: row["duration_ns"])["stack"]
        self.assertLess(stack.index("main"), stack.index("nap"))
        self.assertLess(stack.index("nap"), stack.index("do_nanosleep"))
        self.call("pmutrace-convert", "-i", "trace.dat", "--off-cpu", "-o", "waits.folded")
        self.assertRegex(Path("waits.folded").read_text(), r";main;nap;.*do_nanosleep")

    def test_followed_descendants_have_states_though_the_cpu_is_never_idle(self):
        """No switch is then to or from the idle task, which would show that they are followed."""
        script = f"exec >/dev/null; {KNOWN} nap 50; sh -c '{KNOWN} nap 50; true'; kill $!"
        command = "taskset", "-c", 0, "sh", "-c", f"while :; do :; done & {script}"
        self.record("-Fc", "--", *command)
        self.call("pmutrace-convert", "-i", "trace.dat", "--event", "sched_switch", "-o", "cut.dat")
        for file in "trace.dat", "cut.dat":
            rows = self.ask("sched", "-i", file, "--comm", "workload-known")
            self.assertEqual([row["sleeping_ns"] >= 49e6 for row in rows], [True, True], file)

    def test_threads_are_under_their_process(self):
        script = (
            "import os, threading, time; print(f'{{\"pid\": {os.getpid()}}}', flush=True); "
            "[threading.Thread(target=time.sleep, args=[0.05]).start() for _ in range(3)]"
        )
        pid = self.record("-Fc", "--", sys.executable, "-c", script)["pid"]
        self.assertEqual(len(self.ask("sched", "-i", "trace.dat", "-p", pid)), 4)

        # Those that ran before the recording began.
        ticking = (
            "import threading, time\n"
            "def tick():\n while True: time.sleep(0.005)\n"
            "for _ in range(3): threading.Thread(target=tick).start()\n"
            "print(flush=True); tick()"
        )
        with subprocess.Popen([sys.executable, "-c", ticking], stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                self.record("-P", process.pid, "--", "sleep", 0.2)
            finally:
                process.kill()
        self.assertEqual(len(self.ask("sched", "-i", "trace.dat", "-p", process.pid)), 4)

    def test_user_stacks_that_ftrace_cut_are_counted(self):
        nofp = built("tests/workloads/profile/workload-nofp")
        self.record("--user-stacks", "-F", "--", nofp, "naps", 50)
        for options in [], ["-e", "off-cpu"]:
            kinds = [row["kind"] for row in self.ask("quality", "-i", "trace.dat", *options)]
            self.assertIn("cut-short", kinds)

    def test_a_trace_and_its_copy_as_perf_data_give_the_same_answers(self):
        self.record("-e", "raw_syscalls", "-Fc", "--", KNOWN, "pingpong", 200)
        self.call("pmutrace-convert", "-i", "trace.dat", "--format", "perf", "-o", "copy.data")
        for view in "states", "syscalls":
            rows = self.ask(view, "-i", "trace.dat", "--comm", "workload-known")
            self.assertGreater(len(rows), 10)
            self.assertEqual(self.ask(view, "-i", "copy.data", "--comm", "workload-known"), rows)


class Peers(Live):
    def setUp(self):
        super().setUp()
        need("perf")

    def perf(self, *words):
        done = self.call(*self.privately, "perf", *words, errors="replace")
        return done.stdout + done.stderr

    def test_sched_agrees_with_perf_sched(self):
        """At real-time priority, since perf 6.1 does not take a preemption for a wait."""
        if self.call("chrt", "-f", 1, "true", status=None).returncode:
            raise SkipTest("needs real-time priority")
        name = f"known{os.getpid()}"
        shutil.copy(KNOWN, name)
        switches = "sched:sched_switch", "--filter", f'prev_comm=="{name}" || next_comm=="{name}"'
        wakeups = "sched:sched_wakeup", "--filter", f'comm=="{name}"'
        command = "chrt", "-f", 1, f"./{name}", "calls", 300
        self.perf("record", "-qNBa", "-o", "perf.data", "-e", *switches, "-e", *wakeups, *command)
        (row,) = self.ask("sched", "-i", "perf.data", "--comm", name)
        numbers = r"\| +(\d+) \| avg: *([\d.]+) ms \| max: *([\d.]+) ms"
        line = re.search(rf"{name}:.*{numbers}", self.perf("sched", "-i", "perf.data", "latency"))
        count, mean, most = map(float, line.groups())
        self.assertGreater(count, 250)
        self.assertAlmostEqual(row["latency_max_ns"] / MS, most, delta=0.001)
        self.assertAlmostEqual(row["runnable_ns"] / MS, count * mean, delta=0.001 * count)
        pattern = rf"^ *([\d.]+) \[\d+\] +{name}\[\d+\] +[\d.]+ +[\d.]+ +([\d.]+)"
        theirs = re.findall(pattern, self.perf("sched", "-i", "perf.data", "timehist"), re.M)
        self.assertEqual(row["switches"], len(theirs))
        rows = self.ask("states", "-i", "perf.data", "--comm", name)
        runs = [(r["start_ns"], r["duration_ns"]) for r in rows if r["state"] == "running"]
        ours = {((start + length) // 1000, length // 1000) for start, length in runs}
        theirs = {(int(end.replace(".", "")), int(ms.replace(".", ""))) for end, ms in theirs}
        # perf gives a length to a run whose start was not recorded.
        self.assertGreater(len(ours & theirs), 0.95 * len(theirs))

    def test_a_recording_of_one_cpu_knows_no_waits(self):
        """The workload naps on CPU 0, but for all that these say it may have run on another."""
        if not {0, 1} <= os.sched_getaffinity(0):
            raise SkipTest("needs to run on CPUs 0 and 1")
        name = f"known{os.getpid()}"
        shutil.copy(KNOWN, name)
        command = "taskset", "-c", 0, f"./{name}", "calls", 20
        switches = "sched:sched_switch", "--filter", f'prev_comm=="{name}" || next_comm=="{name}"'
        self.perf("record", "-qNB", "-C0", "-o", "one.data", "-e", *switches, "--", *command)
        self.run_json("pmutrace-record", "-F", "-e", "sched_switch", "--", *command)
        self.call("pmutrace-convert", "-i", "trace.dat", "--cpu", 0, "-o", "cut.dat")
        for file, knows in ("one.data", False), ("cut.dat", False), ("trace.dat", True):
            (row,) = self.ask("sched", "-i", file, "--comm", name)
            self.assertEqual((row["running_ns"] > 0, row["sleeping_ns"] > 0), (True, knows), file)

    def test_syscalls_agrees_with_perf_trace(self):
        self.perf(
            "record", "-qNB", "-o", "perf.data", "-e", "raw_syscalls:*", "--", KNOWN, "calls", 100
        )
        pattern = r"^ +(\w+) +(\d+) +(\d+) +([\d.]+) +[\d.]+ +[\d.]+ +([\d.]+) +[\d.]+%"
        theirs = re.findall(pattern, self.perf("trace", "-s", "-i", "perf.data"), re.M)
        rows = {row["name"]: row for row in self.ask("syscalls", "-i", "perf.data")}
        # perf leaves out the call that never returns, and gives the first no length.
        self.assertEqual({name for name, *_ in theirs}, set(rows) - {"exit_group"})
        for name, calls, errors, total, most in theirs:
            self.assertEqual((rows[name]["calls"], rows[name]["errors"]), (int(calls), int(errors)))
            if name != "execve":
                self.assertAlmostEqual(rows[name]["total_ns"] / MS, float(total), delta=0.001)
                self.assertAlmostEqual(rows[name]["max_ns"] / MS, float(most), delta=0.001)
