"""pmutrace-profile on workloads whose profile is known."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import profiles
from harness import built, need, run_alone
from probes import has_feature, need_bpf, need_kernel_events, need_root
from profiling import FP, NOFP, SPLIT, USER, WAITS, Live, taken, weights
from viewers import Firefox

DEBUG_FRAME = built("tests/workloads/profile/workload-debug-frame")
DWARF = ["--call-graph", "dwarf"]


@run_alone
class Viewers(Live):
    def test_the_firefox_profiler_shows_the_split(self):
        need("profiler-cli")
        for form in ("firefox", "gecko"):
            self.profile(*USER, "--format", form, "--", FP, "split", 300)
            profiles.load(Path("out").rename(form))
            # These are milliseconds in one format, and samples 1 ms apart in the other.
            self.assertAlmostEqual(self.assert_split(Firefox(self, form).totals(0)), 300, delta=45)

    def test_pprof_shows_the_split(self):
        need("go")
        self.profile(*USER, "-o", "out.pb.gz", "--", FP, "split", 300)
        self.assertIn("0 lost (0.0%)", profiles.load_pprof("out.pb.gz").comments)
        go = ["env", "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off", "go", "tool", "pprof"]
        top = self.call(*go, "-symbolize=none", "-top", "-unit=ms", "out.pb.gz").stdout
        totals = {name: float(ms) for ms, name in re.findall(r"([\d.]+)ms +\S+% +(\w+)\n", top)}
        self.assertAlmostEqual(self.assert_split(totals), 300, delta=45)
        self.assertRegex(top, r"File: workload-fp(.|\n)* spin \(inline\)")

    def test_the_flame_graph_shows_the_split_and_keeps_names_as_text(self):
        self.profile(*USER, "--format", "svg", "--", FP, "odd-name", 200)
        shares = profiles.load_svg("out")
        self.assert_split(
            {name: sum(v for k, v in shares.items() if k[-1:] == (name,)) for name in SPLIT}
        )
        self.assertGreater(shares['<a>&";\\\n日本\ufffd',], 0.9)


class Samples(Live):
    @run_alone
    def test_interval_date_and_cpu_time(self):
        before = time.time()
        need_kernel_events()
        self.profile("-F", 99, "--", FP, "split", 150)
        profile = profiles.load("out")
        (thread,) = profile.threads
        self.assertAlmostEqual(profile.meta["interval"], 1000 / 99, places=3)
        self.assertTrue(before < profile.meta["startTime"] / 1000 < time.time() - 0.1)
        self.assertEqual((profile.meta["product"], thread.process), ("workload-fp",) * 2)
        self.assertAlmostEqual(sum(sample.cpu for sample in thread.samples), 150e6, delta=50e6)

    @run_alone
    def test_events_stay_apart_and_weigh_their_periods(self):
        self.profile("-e", "cpu-clock,page-faults", "-F", 999, "--", FP, "faults", 100)
        lanes = {re.sub(r":\w+\)", ")", t.name): weights(t) for t in profiles.load("out").threads}
        self.assertAlmostEqual(lanes["workload-fp (cpu-clock)"]["split"], 100, delta=20)
        self.assertLess(lanes["workload-fp (page-faults)"]["split"], 400)
        # The kernel's last period is still running as the thread ends.
        self.assertTrue(2000 < lanes["faulter (page-faults)"]["touch"] < 8000, lanes)

    def test_a_clock_s_samples_weigh_no_less_than_the_kernel_s_shortest_period(self):
        self.profile("-e", "cpu-clock:u", "-c", 100, "--call-graph", "none", "--", FP, "split", 3)
        found = {s.weight for thread in profiles.load("out").threads for s in taken(thread)}
        self.assertEqual(found, {0.01})

    @run_alone
    def test_a_stripped_program_keeps_its_samples(self):
        need("strip")
        self.call("strip", FP, "-o", "bare")
        summary = self.profile(*USER, "--call-graph", "none", "--", "./bare", "split", 200).stderr
        (thread,) = profiles.load("out").threads
        leaves = [pair for pair in weights(thread).most_common() if pair[0].startswith("bare+0x")]
        self.assert_split({name: pair[1] for name, pair in zip(SPLIT, leaves, strict=False)})
        self.assertRegex(summary, r"\d{3} in \S+/bare: the file is stripped")

    def test_a_program_that_was_deleted_keeps_its_names(self):
        shutil.copy(FP, "gone")
        with subprocess.Popen(["./gone", "split", "60000"]) as child:
            self.addCleanup(child.kill)
            os.unlink("gone")
            self.profile(*USER, "-p", child.pid, "--", FP, "split", 50)
            child.kill()
        (thread,) = profiles.load("out").threads
        self.assertEqual((thread.pid, thread.name), (child.pid, "gone"))
        self.assertGreater(weights(thread)["hot60"], 0)

    @run_alone
    def test_a_program_in_another_mount_namespace(self):
        self.need_tracefs()
        os.mkdir("inside")
        script = f"mount -t tmpfs none inside && cp {FP} inside/own && exec inside/own split 200"
        self.profile(*USER, "--", "unshare", "--mount", "sh", "-c", script)
        self.assert_split(sum(map(weights, profiles.load("out").threads), Counter()))

    def test_jit_code_is_named_once_whatever_its_tier(self):
        need("node")
        script = "fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2); fib(32); console.log(process.pid)"
        pid = self.profile(*USER, "--", "node", "--perf-basic-prof", "-e", script).stdout.strip()
        os.unlink(f"/tmp/perf-{pid}.map")
        frames = {f for t in profiles.load("out").threads for s in t.samples for f in s.stack}
        found = {(f.name.split()[0], f.category) for f in frames if re.search(r":.?fib ", f.name)}
        self.assertEqual(found, {("JS:fib", "JIT")})


class Stacks(Live):
    def cut_short(self, *words):
        """The summary, and the share of the samples that reach main()."""
        summary = self.profile(*USER, *words, 40).stderr
        (thread,) = profiles.load("out").threads
        return summary, weights(thread)["main"] / sum(sample.weight for sample in taken(thread))

    def test_code_without_frame_pointers_is_reported_and_unwound(self):
        summary, whole = self.cut_short("--call-graph", "fp", "--", NOFP, "split")
        self.assertRegex(summary, r"\d\d in code without frame pointers: .*call graph auto")
        self.assertLess(whole, 0.2)
        for words in ([], DWARF):
            self.assertGreater(self.cut_short(*words, "--", NOFP, "libc")[1], 0.85)
        self.assertNotIn(b"hunter2", profiles.read("out"))

    def test_a_short_copy_of_the_stack_is_reported_and_its_remedy_works(self):
        summary, whole = self.cut_short("--call-graph", "dwarf,8192", "--", NOFP, "deep")
        remedy = re.search(r"\d\d at the end of the copy.*call graph (\w+)", summary)[1]
        self.assertLess(whole, 0.2)
        self.assertGreater(self.cut_short("--call-graph", remedy, "--", NOFP, "deep")[1], 0.85)

    def test_debug_frame_unwinds_however_it_is_compressed(self):
        need("objcopy")
        methods = ["none", "zlib"]
        if "zstd" in self.call("objcopy", "--help").stdout and has_feature("ZSTD"):
            methods.append("zstd")
        for method in methods:
            self.call("objcopy", f"--compress-debug-sections={method}", DEBUG_FRAME, method)
            self.assertGreater(
                self.cut_short(*DWARF, "--", f"./{method}", "split")[1], 0.85, method
            )
            self.assertIn(b'"spin"', profiles.read("out"))


class Filters(Live):
    def filtered(self, *words):
        need_root()
        need_bpf()
        self.assertNotIn("may not sample", self.profile(*words).stderr)
        return {t.name: weights(t) for t in profiles.load("out").threads if t.samples or t.markers}

    def test_a_filter_limits_samples_and_waits(self):
        shutil.copy(FP, "wanted")
        script = f"{FP} naps 10 ./wanted split 30 ./wanted naps 10 {FP} split 10"
        self.filtered("--off-cpu", "--filter", "comm == wanted", "--", *script.split())
        threads = [t for t in profiles.load("out").threads if t.samples or t.markers]
        self.assertEqual({thread.name.split()[0] for thread in threads}, {"wanted"})
        totals = sum(map(weights, threads), Counter())
        self.assertGreater(totals["split"], 20)
        self.assertGreaterEqual(totals["[sleeping]"], 9)

    def test_the_summary_counts_what_was_filtered_out(self):
        words = "-e", "page-faults:u", "-c", 1, "--filter", "comm != faulter"
        self.filtered(*words, "--", FP, "faults", 1)
        (quality,) = profiles.load("out").meta["extra"]
        self.assertRegex(quality["entries"][0]["value"][1], r"^40\d\d filtered out$")

    def test_a_user_s_profile_has_nobody_else_s_waits(self):
        need("setpriv")
        user = str(61000 + os.getpid() % 1000)
        script = f"{FP} naps 10; setpriv --reuid {user} sleep 0.05"
        lanes = self.filtered("--off-cpu", "-u", user, "--", "sh", "-c", script)
        self.assertLessEqual({name.split()[0] for name in lanes}, {"setpriv", "sleep"})
        self.assertGreater(sum(lanes.values(), Counter())["[sleeping]"], 45)

    def test_no_output_for_a_user_names_the_programs_of_others(self):
        need("setpriv")
        user, secret = str(61000 + os.getpid() % 1000), f"secret{os.getpid()}"
        shutil.copy(shutil.which("sleep"), secret)
        other = subprocess.Popen([f"./{secret}", "600"])
        self.addCleanup(other.wait)
        self.addCleanup(other.kill)
        work = "awk 'BEGIN { while (i++ < 2e6); }'"
        command = "--", "sh", "-c", f"./{secret} 0.01; setpriv --reuid {user} {work}"
        for form in "perf", "firefox", "perfetto":
            options = "--off-cpu", "-u", user, "--format", form, "-o", form
            self.call("pmutrace-profile", *options, *command)
        # The file's own records are packed, so perf reads them.
        need("perf")
        shown = self.call("perf", "script", "-D", "-i", "perf", errors="replace").stdout
        self.assertRegex(shown, r"PERF_RECORD_MMAP2.*awk")
        self.assertRegex(shown, r"PERF_RECORD_COMM.*awk")
        self.call("pmutrace-convert", "-i", "perf", "--format", "folded", "-o", "folded")
        self.assertRegex(Path("folded").read_text(), r"(?m)^awk;")
        for text in shown.encode(), Path("firefox").read_bytes(), Path("perfetto").read_bytes():
            self.assertEqual((b"awk" in text, secret.encode() in text), (True, False))


class Timeline(Live):
    def test_tracepoints_give_markers_with_their_fields(self):
        self.need_tracefs()
        for form in ("firefox", "gecko"):
            events = "sched:sched_switch,syscalls:sys_enter_clock_nanosleep"
            self.profile("--format", form, "-e", events, "--", FP, "naps", 25)
            threads = profiles.load("out").threads
            markers = [marker for thread in threads for marker in thread.markers]
            counts = Counter(marker.name for marker in markers)
            self.assertEqual(counts["sys_enter_clock_nanosleep"], 25)
            self.assertEqual(
                sum(len(thread.samples) for thread in threads), 25 + counts["sched_switch"]
            )
            switches = [marker for marker in markers if marker.name == "sched_switch"]
            self.assertGreaterEqual(len(switches), 20)
            self.assertEqual({marker.data["prev_pid"] for marker in switches}, {threads[0].tid})
            self.assertEqual(switches[-1].data["prev_comm"], "workload-fp")
            self.assertEqual(switches[0].stack[-1].category, "Kernel")

    def test_a_tracepoint_is_filtered_by_its_fields(self):
        self.need_tracefs()
        words = "-e", "syscalls:sys_enter_write", "--field-filter", "count == 3"
        self.profile(*words, "--", "sh", "-c", "echo a; echo bb; echo ccc; echo dd")
        self.assertEqual(sum(len(thread.samples) for thread in profiles.load("out").threads), 2)

    @run_alone
    def test_spinning_sleeping_and_locking_in_the_firefox_profiler(self):
        self.need_tracefs()
        # A ring that holds the whole run, however little CPU time its reader gets.
        words = "-m", 4096, "--off-cpu", "--marks", "--counter", "page-faults"
        done = self.profile(*DWARF, *words, "--", WAITS)
        self.assertIn("\n0 lost", done.stderr)
        truth, profile = json.loads(done.stdout), profiles.load("out")
        on, off = (i for i, t in enumerate(profile.threads) if t.tid == profile.counters[0].pid)
        marks = [marker for marker in profile.threads[on].markers if marker.category == "Mark"]
        self.assertEqual([mark.name for mark in marks], ["spinning", "sleeping", "locking", "done"])
        # On one clock, each sample lies inside the span of its function.
        for mark, lane in zip(marks, (on, off, off), strict=False):
            times = [
                s.time
                for s in profile.threads[lane].samples
                if mark.name in (f.name for f in s.stack)
            ]
            self.assertTrue(mark.start <= min(times) and max(times) <= mark.end, mark)

        viewer = Firefox(self, "out")
        shown = {**viewer.totals(off), "spinning": viewer.totals(on)["spinning"]}
        for name in ("spinning", "sleeping", "locking"):
            self.assertAlmostEqual(shown[name] / truth[name], 1, delta=0.05, msg=name)
        listed = viewer.ask(
            "thread", "markers", "--thread", f"t-{on}", "--category", "Mark", "--list"
        )
        self.assertEqual(
            [each["name"] for each in listed["flatMarkers"]], [mark.name for mark in marks]
        )
        (counter,) = viewer.ask("counter", "list")["counters"]
        total = int(re.search(r"(\d+) page-faults counted", done.stderr)[1])
        self.assertEqual(counter["stats"][0]["value"], total)

    def test_counters_and_metrics_give_tracks(self):
        metric = {"MetricName": "twice", "MetricExpr": r"2 * page\-faults", "ScaleUnit": "1faults"}
        Path("own.json").write_text(json.dumps([metric]))
        words = ["--catalog", "own.json", "--no-perf", "-M", "twice", "--counter", "page-faults"]
        self.profile(*USER, *words, "-I", 5, "--", FP, "faults", 40)
        profile = profiles.load("out")
        faults, twice = profile.counters
        self.assertEqual((faults.counts[0], faults.pid), (0, profile.threads[0].pid))
        self.assertAlmostEqual(sum(faults.counts), 4200, delta=200)
        # A level is stored as its changes.
        levels = {time: sum(twice.counts[: i + 1]) for i, time in enumerate(twice.times)}
        self.assertEqual(sum(levels.values()), 2 * sum(faults.counts))


class Manners(Live):
    def test_the_status_is_the_command_s(self):
        self.profile(*USER, "--", "sh", "-c", "exit 7", status=7)
        profiles.load("out")
        self.profile(*USER, "--", "./missing", status=127)

    def test_ctrl_c_or_a_hang_up_keeps_what_was_measured(self):
        script = f"{FP} split 50; echo ready; exec sleep 60"
        words = ["pmutrace-profile", *USER, "--counter=page-faults", "-oout", "sh", "-c", script]
        for number in (signal.SIGINT, signal.SIGHUP):
            # Under nohup, the program would inherit the ignoring of it.
            self.addCleanup(signal.signal, number, signal.signal(number, signal.SIG_DFL))
            with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
                child.stdout.readline()
                # As when the same signal ends a tee.
                child.stdout.close()
                child.send_signal(number)
            self.assertGreater(sum(weights(t)["split"] for t in profiles.load("out").threads), 35)
            os.unlink("out")

    def test_mistakes_are_refused_before_the_command_runs(self):
        for options, status, words in [
            (["-o", "nowhere/out"], 1, "cannot write nowhere/out"),
            (["-e", "cpu-clok"], 1, "cpu-clock"),
            (["--counter", "nonesuch"], 1, "nonesuch"),
            (["--symfs", "nowhere"], 1, "nowhere"),
            (["--filter", "uid =="], 1, "column"),
            (["--filter", "uid == 0", "--filter", "cpu == 0"], 2, "only once"),
            (["--call-graph", "lbr"], 2, "fp, dwarf"),
            (["-F", "9", "-c", "9"], 2, "not both"),
            (["--format", "trace"], 2, "pmutrace-record"),
            (["--format", "svg", "--marks"], 2, "firefox"),
            (["--format", "svg", "--counter", "faults"], 2, "firefox"),
            (["-o", "out"], 2, "twice"),
            (["--wall", "-e", "faults"], 1, "cpu-clock"),
            (["-o", "a.data", "-o", "b.data"], 2, "only one"),
        ]:
            self.assertIn(words, self.profile(*options, "--", "touch", "ran", status=status).stderr)
        self.assertEqual(os.listdir(), [])
