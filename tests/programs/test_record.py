"""pmutrace-record and the flight recorder on this machine's kernel, as trace-cmd reads them."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import profiles
from harness import Case, built, need

TRACEFS = "/sys/kernel/tracing"
MOUNT = f'[ -d {TRACEFS}/events ] || mount -t tracefs nodev {TRACEFS}; exec "$@"'
PRIVATELY = "unshare", "--mount", "sh", "-c", MOUNT, "sh"
CALL = "syscalls:sys_enter_getpgid"


class Recording(Case):
    def setUp(self):
        super().setUp()
        need("unshare")
        usable = f"test -w {TRACEFS}/instances -a -d {TRACEFS}/events/syscalls".split()
        if os.geteuid() or self.call(*PRIVATELY, *usable, status=None).returncode:
            self.skipTest("needs root, and a writable tracefs with system-call events")
        if os.readlink("/proc/self/ns/pid") != "pid:[4026531836]":
            self.skipTest("needs the host's pid namespace")
        self.calls = built("tests/workloads/tracer/calls")

    def record(self, *options, status=0):
        return self.call(*PRIVATELY, "pmutrace-record", *options, status=status)

    def report(self, *options):
        need("trace-cmd")
        return self.call("trace-cmd", "report", "-N", "-R", *options).stdout

    def timeline(self, *inputs):
        options = [word for name in inputs for word in ("-i", name)]
        self.call("pmutrace-convert", *options, "--format", "firefox", "-o", "out.json")
        return profiles.load("out.json")

    def test_every_known_call_is_there_and_none_of_another_process(self):
        other = subprocess.Popen([self.calls, "1", str(10**12)])
        self.addCleanup(other.wait)
        self.addCleanup(other.kill)
        for version in "6", "7":
            done = self.record("--file-version", version, "-e", CALL, "-Fc", self.calls, 3, 5000)
            self.assertIn(" 0 events lost", done.stderr)
            self.assertEqual(Path("trace.dat").read_bytes()[10:11].decode(), version)
            threads = {}
            for tid, number in re.findall(r"calls-(\d+) .*getpgid:.* pid=(\w+)", self.report()):
                threads.setdefault(int(tid), []).append(int(number, 0))
            self.assertNotIn(other.pid, threads)
            self.assertEqual(list(threads.values()), [list(range(5000))] * 3)

    def test_a_hang_up_keeps_the_recording_and_leaves_no_instance(self):
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))
        script = f"{self.calls} 1 7; echo ready; exec sleep 60"
        words = [*PRIVATELY, "pmutrace-record", "-e", CALL, "-Fc", "sh", "-c", script]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
            child.stdout.readline()
            child.stdout.close()
            child.send_signal(signal.SIGHUP)
        left = self.call(*PRIVATELY, "ls", f"{TRACEFS}/instances").stdout
        self.assertNotIn(f"pmutrace-{child.pid}-", left)
        self.assertEqual(self.report().count("sys_enter_getpgid:"), 7)

    def test_every_reader_opens_what_a_kill_leaves_and_no_run_overwrites_it(self):
        script = f"{self.calls} 2 3000; echo $$; exec sleep 60"
        words = [*PRIVATELY, "pmutrace-record", "-T", "-e", CALL, "-Fc", "sh", "-c", script]
        partial = Path("trace.dat.partial")
        ours = "pmutrace-report", "-R", "-e", CALL, partial
        with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
            self.addCleanup(os.kill, int(child.stdout.readline()), signal.SIGKILL)
            for _ in range(600):
                time.sleep(0.1)
                if self.call(*ours, status=None).stdout.count("getpgid:") == 6000:
                    break
            child.kill()
        done = self.call(*ours)
        self.assertIn("not finished", done.stderr)
        self.assertEqual(len(re.findall(r"calls-\d+ .*getpgid:", done.stdout)), 6000)
        self.assertEqual(len(re.findall(r"calls-\d+ .*getpgid:", self.report("-i", partial))), 6000)
        self.assertIn("syscall", self.call("pmutrace-report", "-e", "kernel_stack", partial).stdout)
        self.call("pmutrace-convert", "-i", partial, "-o", "whole.dat")
        self.assertEqual(self.call(*ours[:-1], "whole.dat").stderr, "")
        before = partial.read_bytes()
        self.assertIn("--overwrite", self.record("-F", "touch", "ran", status=1).stderr)
        self.assertEqual((partial.read_bytes(), Path("ran").exists()), (before, False))
        self.record("--overwrite", "-F", "true")
        modes = {name: os.stat(name).st_mode & 0o777 for name in os.listdir()}
        self.assertEqual(modes, {"trace.dat": 0o600, "whole.dat": 0o600})

    def test_a_full_disk_ends_the_recording_and_not_the_command(self):
        for size in "4k", "300k":
            work = f"for i in $(seq 20); do {self.calls} 1 20000; sleep 0.02; done; echo done"
            script = (
                f"mkdir -p small; mount -t tmpfs -o size={size} none small; "
                f"pmutrace-record -o small/t.dat -e {CALL} -Fc sh -c '{work}'; echo $?; "
                "ls -A small; pmutrace-report -R small/t.dat.partial | grep -c calls-"
            )
            done = self.call(*PRIVATELY, "sh", "-c", script, status=None)
            self.assertIn("No space left", done.stderr)
            kept = r"t.dat.partial\n\d{4,}" if size == "300k" else "0"
            self.assertRegex(done.stdout, rf"^done\n1\n{kept}\n$")

    def test_a_dash_is_standard_output_and_clashing_options_are_wrong_usage(self):
        script = f"pmutrace-record -o - -e {CALL} -Fc {self.calls} 1 7 >trace.dat"
        self.call(*PRIVATELY, "sh", "-c", script)
        self.assertEqual(self.report().count("sys_enter_getpgid:"), 7)
        self.record("-l", "vfs_read", "true", status=2)
        self.record("--file-version", 6, "--compression", "zlib", "true", status=2)

    def test_buffers_have_their_own_events_filters_and_clocks(self):
        first = "-e", CALL, "-f", "pid < 5"
        second = "-B", "late", "-C", "boot", "-e", CALL, "-f", "pid >= 80"
        script = f"{self.calls} 1 100; exit 7"
        self.record(*first, *second, "-F", "-c", "sh", "-c", script, status=7)
        lines = [line for line in self.report().splitlines() if "getpgid" in line]
        self.assertEqual(Counter(line.startswith("late:") for line in lines), {False: 5, True: 20})
        convert = "pmutrace-convert", "--format", "firefox", "-o", "out.json"
        self.assertIn("'late' on 'boot'", self.call(*convert, status=1).stderr)
        self.call(*convert, "--buffer", "late")

    def test_marks_states_and_samples_line_up(self):
        need("perf")
        perf = (
            "perf",
            "record",
            "-q",
            "-N",
            "-B",
            "-k",
            "mono",
            "-e",
            "cpu-clock",
            "-o",
            "perf.data",
        )
        workload = built("tests/workloads/profile/workload-waits")
        known = json.loads(self.record("-e", "sched", "-Fc", *perf, workload).stdout)
        for inputs in ("trace.dat", "perf.data"), ("perf.data", "trace.dat"):
            threads = self.timeline(*inputs).threads
            (main,) = [t for t in threads if any(m.name == "spinning" for m in t.markers)]
            spans = {marker.name: marker for marker in main.markers}
            self.assertEqual(main.name, "workload-waits")
            for name in "sleeping", "locking", "spinning":
                span = spans[name]
                states = ["Running"] if name == "spinning" else ["Running", "Runnable", "Sleeping"]
                total = sum(
                    max(0, min(m.end, span.end) - max(m.start, span.start))
                    for m in main.markers
                    if m.name in states and m.end is not None
                )
                # Time that a hypervisor steals counts as running, but not as CPU time.
                self.assertGreater(total, 0.95 * known[name])
                self.assertLess(total, span.end - span.start + 0.001)
            asleep = max(m.end - m.start for m in main.markers if m.name == "Sleeping" and m.end)
            self.assertGreater(asleep, 0.95 * 200)
            inside = [
                spans["spinning"].start <= s.time <= spans["spinning"].end for s in main.samples
            ]
            self.assertGreater(sum(inside), 0.9 * len(inside))

    def test_the_flight_recorder_catches_the_slow_request(self):
        self.assertIn("slow.dat", self.call(*PRIVATELY, built("examples/flight")).stdout)
        self.assertIn("B|", self.report("-i", "slow.dat"))
        (server,) = [t for t in self.timeline("slow.dat").threads if t.name == "flight"]
        requests = [m.end - m.start for m in server.markers if m.name == "request" and m.end]
        self.assertGreater(max(requests), 50)
        sleeps = [m for m in server.markers if m.name == "Sleeping" and m.stack]
        self.assertTrue(any("nanosleep" in frame.name for m in sleeps for frame in m.stack))

    def test_symbols_are_stored_only_for_events_that_show_addresses(self):
        need("trace-cmd")
        script = 'echo hello > "$PMUTRACE_MARKER"; sleep 0.01'
        for event, whole in (CALL, False), ("timer:hrtimer_start", True):
            self.record("--file-version", 6, "-e", event, "-Fc", "sh", "-c", script)
            report = self.call("trace-cmd", "report").stdout
            self.assertIn("tracing_mark_write: hello", report)
            self.assertEqual("function=hrtimer_wakeup" in report, whole)
            self.assertEqual(Path("trace.dat").stat().st_size > 500000, whole)

    def test_a_report_names_the_user_stacks(self):
        self.record("--user-stacks", "-e", CALL, "-F", self.calls, 1, 1)
        self.assertRegex(
            self.call("pmutrace-report").stdout, r"user_stack: +\t=> syscall\+0x.*libc"
        )

    def test_a_tree_has_the_descendants_that_already_run(self):
        script = f"(echo ready; read go; exec {self.calls} 1 9) <&3 & wait"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["sh", "-c", f"exec 3<&0; {script}"], **pipes) as parent:
            parent.stdout.readline()
            release = f"echo >/proc/{parent.pid}/fd/3; tail --pid={parent.pid} -f /dev/null"
            threading.Thread(target=parent.wait).start()
            self.record("-e", CALL, "-P", parent.pid, "--tree", "sh", "-c", release)
        self.assertEqual(self.report().count("sys_enter_getpgid:"), 9)

    def test_a_trace_of_one_command_has_no_name_of_a_bystander(self):
        name = f"idle{os.getpid()}"
        Path(name).symlink_to(shutil.which("sleep"))
        other = subprocess.Popen([f"./{name}", "600"])
        self.addCleanup(other.wait)
        self.addCleanup(other.kill)
        # The pause lets a partial file be committed, and the command copies that.
        script = f"{self.calls} 1 5; sleep 0.7; cp trace.dat.partial early.dat"
        for scope, named in (["-Fc"], False), ([], True):
            self.record("--compression", "none", "-e", CALL, *scope, "--", "sh", "-c", script)
            for file in "trace.dat", "early.dat":
                self.assertEqual(name.encode() in Path(file).read_bytes(), named, file)
                self.assertIn("calls-", self.call("pmutrace-report", "-i", file).stdout)

    def test_marks_alone_have_their_writers_name(self):
        self.record("sh", "-c", 'echo hello > "$PMUTRACE_MARKER"')
        self.assertRegex(self.report(), r"sh-\d+ .*hello")

    def test_a_command_that_cannot_run_leaves_nothing(self):
        script = f"pmutrace-record ./missing & wait $!; echo $? {TRACEFS}/instances/pmutrace-$!-*"
        self.assertRegex(self.call(*PRIVATELY, "sh", "-c", script).stdout, r"^127 \S+\*\n$")
        self.assertEqual(os.listdir(), [])


class Usage(Case):
    def test_mistakes_are_named(self):
        for options, words in [
            ("", "nothing to record"),
            ("-f x", "must follow an -e"),
            ("-e sched -F", "needs a command"),
            ("-e sched --tree", "needs -P"),
            ("-e sched -c", "needs -F or -P"),
            ("-e sched --compression lzma", "none, zstd or zlib"),
        ]:
            self.assertIn(words, self.call("pmutrace-record", *options.split(), status=2).stderr)
