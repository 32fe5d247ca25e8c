"""pmutrace-analyze: the questions about profiles, events and changes."""

import csv
import json
import lzma
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from harness import Case, built, need, run_alone, shared
from probes import has_feature, need_feature, need_host_pids, need_tracefs, need_user_events

PROGRAM = "pmutrace-analyze"
WORKLOAD = built("tests/workloads/profile/workload-fp")
CALLS = built("tests/workloads/analysis/analysis-calls")
# From a pipe, perf gives no totals.
PERF_ROW = re.compile(r" *(?:([\d.]+)%|N/A) *\| *(\d+) *\|\S*/([^/| ]+) *\|.*?\[\.\] (.*)")
DEMOS = ("split-fp", "split-nofp", "kid")


class Analyze(Case):
    prefix = ()

    def run_view(self, *words, **options):
        return self.call(*self.prefix, PROGRAM, *words, **options)

    def rows(self, view, *words, **options):
        done = self.run_view(view, "--format", "json", *words, **options)
        self.said = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def own(self, name="fp"):
        return ["--symfs", shared("profiles/symfs"), "-i", shared(f"profiles/own/{name}.data")]


class Recordings(Analyze):
    def manifest(self):
        """Each event of each recording that this build can read, with what perf script gave."""
        files = json.loads(shared("profiles/manifest.json").read_text())
        files = files.get("files", files)
        names = [Path(name).stem for name in files if name.startswith("own/")]
        self.assertEqual(len(names), 8)
        for name in names:
            if name != "zstd" or has_feature("ZSTD"):
                facts = files[f"own/{name}.data"]
                yield from ((name, event, facts) for event in facts["events"])

    def perf_report(self, name):
        """By event: each function of the demos, with its own period and its total share."""
        need("perf")
        words = "perf report -f -v --stdio --no-inline -g none --children --sort dso,sym -t |"
        fields = ["--no-group", "-F", "overhead_children,period,dso,sym"]
        env = {**os.environ, "HOME": os.getcwd()}
        text = self.call(*words.split(), *fields, *self.own(name), env=env, errors="replace").stdout
        found = {}
        for line in text.splitlines():
            if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
                functions = found[heading[1]] = {}
            elif row := PERF_ROW.match(line):
                if row[3] in DEMOS and not row[4].startswith("0x"):
                    functions[row[3], row[4].strip()] = (int(row[2]), row[1] and float(row[1]))
        return found

    def test_top_equals_perf_report(self):
        """Debian's perf cannot read the eighth recording, which the next test covers."""
        names = ["fp", "pipe", "two-events", "cut-utf8-name", "group-read", "dwarf"]
        for name in names + ["zstd"] * has_feature("ZSTD"):
            events = self.perf_report(name)
            self.assertTrue(events, name)
            for event, theirs in events.items():
                rows = self.rows("top", *self.own(name), "-e", event)
                ours = {(row["library"], row["function"]): row for row in rows}
                self.assertTrue(theirs)
                for key, (period, percent) in theirs.items():
                    with self.subTest(name=name, event=event, key=key):
                        self.assertEqual(ours[key]["self"], period)
                        share = 100 * ours[key]["total_share"]
                        # perf's unwinder stops in the vdso and the C library, which this calls.
                        if (name, key[1]) == ("dwarf", "worker_b"):
                            self.assertGreater(share, percent - 0.006)
                        elif percent is not None:
                            self.assertAlmostEqual(share, percent, delta=0.006)
                weighty = {key for key, row in ours.items() if key[0] in DEMOS and row["self"]}
                self.assertLessEqual(weighty, set(theirs))

    def test_every_view_adds_up_to_what_perf_script_gave(self):
        for name, event, facts in self.manifest():
            with self.subTest(name=name, event=event):
                words = [*self.own(name), "-e", event]
                truth = facts["events"][event]
                threads = Counter()
                for row in self.rows("top", "--by", "thread", *words):
                    threads[row["tid"]] += row["self"]
                self.assertEqual(threads, {t["tid"]: t["period_sum"] for t in truth["threads"]})

                samples, top = self.rows("samples", *words), self.rows("top", *words)
                self.assertEqual(len(samples), truth["samples"])
                self.assertEqual(samples, sorted(samples, key=lambda row: row["time_ns"]))
                self.assertEqual(sum(row["self"] for row in top), truth["period_sum"])
                self.assertAlmostEqual(sum(row["self_share"] for row in top), 1)
                for key, count in facts["leaf_samples_in_demo_binaries"].get(event, {}).items():
                    function = key.split("!")[1]
                    weights = [row["weight"] for row in samples if row["stack"][-1] == function]
                    (row,) = (row for row in top if f"{row['library']}!{row['function']}" == key)
                    self.assertEqual((len(weights), sum(weights)), (count, row["self"]))

    def test_callers_and_callees_of_a_recursion(self):
        callers = self.rows("callers", "recurse", *self.own())
        shares = {row["function"]: row["share"] for row in callers}
        self.assertEqual(shares, {"recurse": 1, "worker_b": 1})
        callees = [row["function"] for row in self.rows("callees", *self.own(), "worker_a")]
        self.assertEqual(callees[:3], ["hot60", "warm30", "cold10"])
        said = self.run_view("callers", "hot", *self.own(), status=1).stderr
        self.assertIn("did you mean 'hot60'", said)

    def test_lines_and_inlined_functions_are_there_when_asked_for(self):
        self.assertNotIn("mix", [row["function"] for row in self.rows("top", *self.own())])
        self.assertEqual(self.rows("top", "--inline", *self.own())[0]["function"], "mix")
        row = self.rows("top", "--by", "line", *self.own())[0]
        self.assertEqual((row["function"], row["file"]), ("mix", "/opt/demo/split.cc"))
        self.assertEqual(
            self.rows("callers", "mix", "--inline", *self.own())[0]["function"], "hot60"
        )

    def test_overloads_share_a_row_without_their_parameters(self):
        need_feature("DEMANGLE")
        rows = self.rows("top", "--no-parameters", *self.own())
        (row,) = (row for row in rows if row["function"] == "demo::Box<int>::spin")
        self.assertEqual(round(row["self_share"] * 453), 23 + 26)

    def test_options_narrow_a_file(self):
        def count(*words):
            return len(self.rows("samples", *self.own(), *words))

        times = [row["time_ns"] for row in self.rows("samples", *self.own())]
        seconds = f"{times[10] // 10**9}.{times[10] % 10**9:09}"
        self.assertEqual(count("--start", seconds, "--end", times[29]), 20)
        self.assertEqual(count("--comm", "split-60*"), 250)
        self.assertEqual((count("--pid", 20791), count("--tid", "20194,20195")), (51, 402))

    def test_text_has_25_rows_and_the_others_have_all(self):
        every = self.rows("top", *self.own())
        text = self.run_view("top", *self.own()).stdout
        self.assertRegex(text.splitlines()[1], r"^split-fp +295 ms +301 ms +32\.45% .* hot60$")
        self.assertIn(f"{len(every) - 25} more rows", text.splitlines()[26])
        self.run_view("top", *self.own(), "--format", "csv", "-o", "out")
        rows = list(csv.DictReader(Path("out").read_text().splitlines()))
        self.assertEqual([int(row["self"]) for row in rows], [row["self"] for row in every])
        self.assertEqual(
            list(rows[0]), "function library self total self_share total_share".split()
        )

    def test_quality_counts_the_names_that_are_missing(self):
        os.mkdir("empty")
        words = ["--symfs", "empty", "-i", shared("profiles/own/fp.data")]
        causes = self.rows("quality", *words)
        (row,) = (row for row in causes if row["subject"] == "/opt/demo/kid")
        self.assertEqual((row["kind"], row["count"]), ("unnamed", 25))
        self.assertIn("symfs", row["remedy"])
        self.assertEqual(causes[0]["subject"], "/opt/demo/split-fp")
        self.rows("top", *words)
        self.assertRegex(self.said, r"\d+ unnamed")

    def test_an_answer_never_replaces_its_recording(self):
        shutil.copyfile(shared("profiles/own/fp.data"), "a.data")
        for words in (["top"], ["quality"], ["samples"], ["diff", "-i", "a.data"]):
            self.run_view(*words, "-i", "a.data", "-o", "a.data", status=1)
        self.run_view("diff", "-i", "a.data", "-i", "a.data", "--format=svg", "-oa.data", status=1)
        self.assertEqual(Path("a.data").read_bytes(), shared("profiles/own/fp.data").read_bytes())


class Live(Analyze):
    def setUp(self):
        super().setUp()
        need_user_events()

    @run_alone
    def test_top_shows_a_known_split(self):
        rows = self.rows("top", "--", WORKLOAD, "split", 400)
        self.assertEqual([row["function"] for row in rows[:3]], ["hot60", "warm30", "cold10"])
        for row, share in zip(rows, (0.6, 0.3, 0.1), strict=False):
            self.assertAlmostEqual(row["total_share"], share, delta=0.04)
            self.assertAlmostEqual(row["total"] / 400e6, share, delta=0.1 * share + 0.02)

    def test_a_known_count_is_shown_and_the_commands_status_is_kept(self):
        words = ["-e", "page-faults:u", "-c", 1, "--", WORKLOAD, "faults", 1, "/bin/false"]
        (row,) = self.rows("callers", "touch*", *words, status=1)
        self.assertEqual(row["function"], "faulter")
        self.assertAlmostEqual(row["weight"], 4000, delta=20)

    def test_ctrl_c_keeps_what_a_running_process_gave(self):
        busy = subprocess.Popen([WORKLOAD, "deep", "60000"])
        self.addCleanup(busy.wait)
        self.addCleanup(busy.kill)
        words = [PROGRAM, "top", "--format=json", "-p", str(busy.pid)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
            wait_until_recording(process.pid, busy.pid)
            process.send_signal(signal.SIGINT)
            first = json.loads(process.stdout.readline())
            process.communicate()
        self.assertEqual((process.returncode, first["function"]), (0, "recurse"))
        self.assertLessEqual(first["total_share"], 1)


def wait_until_recording(recorder, busy):
    """Until the recorder sleeps with its rings mapped, and the other has then run for a while."""

    def ticks():
        return sum(map(int, Path(f"/proc/{busy}/stat").read_text().split()[13:15]))

    for _ in range(6000):
        mapped = "perf_event" in Path(f"/proc/{recorder}/maps").read_text()
        if mapped and Path(f"/proc/{recorder}/stat").read_text().split()[2] == "S":
            break
        time.sleep(0.01)
    enough = ticks() + 20
    while ticks() < enough:
        time.sleep(0.01)


class Events(Analyze):
    def unpack(self, name="x64-sched-v6.dat"):
        Path("trace.dat").write_bytes(lzma.decompress(shared(f"traces/{name}.xz").read_bytes()))
        return ["-i", "trace.dat"]

    def test_rows_and_their_narrowing_follow_trace_cmds_report(self):
        need("trace-cmd")
        words = ["events", "sched_switch", *self.unpack()]
        report = self.call("trace-cmd", "report", "-N", "-R", "-t", errors="replace").stdout
        pattern = r"(?m)^ *(.*)-(\d+) +\[\d+\].* (\d+)\.(\d{9}): sched_switch: .*next_pid=(\d+)"
        truth = [
            (int(seconds + ns), int(tid), int(following), comm)
            for comm, tid, seconds, ns, following in re.findall(pattern, report)
        ]

        def chosen(*more):
            rows = self.rows(*words, *more)
            return sorted(
                (row["common_time_ns"], row["common_pid"], row["next_pid"]) for row in rows
            )

        def wanted(test):
            rows = sorted(row[:3] for row in truth if test(row))
            self.assertTrue(rows)
            return rows

        _, tid, _, comm = next(row for row in truth if row[1] and "<" not in row[3])
        start, end = truth[5][0], truth[50][0]
        self.assertEqual(chosen(), wanted(lambda row: True))
        self.assertEqual(chosen("--tid", tid), wanted(lambda row: row[1] == tid))
        self.assertEqual(chosen("--comm", comm), wanted(lambda row: row[3] == comm))
        between = wanted(lambda row: start <= row[0] <= end)
        self.assertEqual(chosen("--start", start, "--end", end), between)

    def test_top_says_why_a_trace_gives_it_nothing(self):
        self.assertEqual(self.rows("top", *self.unpack()), [])
        self.assertIn("only where it has stacks", self.said)

    def test_times_are_refused_on_a_clock_that_counts_cycles(self):
        words = ["events", "sched_switch", *self.unpack("x64-tsc-v6.dat"), "--start", "1.5"]
        self.assertIn("nanoseconds", self.run_view(*words, status=1).stderr)

    @run_alone  # the kernel drops a sample while another test uses BPF on its CPU
    def test_a_commands_calls_are_listed_and_a_span_chooses_among_them(self):
        self.prefix = need_tracefs()
        need_host_pids()

        def numbers(event, *words):
            return [row["fd"] for row in self.rows("events", event, *words, "--", CALLS)]

        self.assertEqual(numbers("syscalls:sys_enter_fsync"), list(range(1000, 1010)))
        self.assertEqual(numbers("sys_enter_fsync", "--span", "inner"), [1003, 1004, 1005, 1008])
        words = ["-e", "syscalls:sys_enter_fsync", "--span", "inner", "--", CALLS]
        self.assertEqual(sum(row["self"] for row in self.rows("top", *words)), 4)


class Diff(Analyze):
    def counts(self, path, runs):
        line = {"counter-value": "0", "unit": "", "event": "faults", "runs": runs}
        Path(path).write_text(json.dumps(line) + "\n")
        return ["-i", path]

    def test_it_fails_only_for_a_growth_that_is_significant_and_large(self):
        before = self.counts("before", [990, 1000, 1010])
        cases = [
            ([1190, 1200, 1210], "5", 3),
            ([1190, 1200, 1210], "19.9%", 3),
            ([1190, 1200, 1210], "20", 0),
            ([700, 1200, 1700], "5", 0),
            ([790, 800, 810], "0", 0),
        ]
        for runs, limit, status in cases:
            words = [*before, *self.counts("after", runs), "--fail-above", limit]
            (row,) = self.rows("diff", *words, status=status)
            self.assertEqual((row["name"], row["before"], row["after"]), ("faults", 1000, runs[1]))
            self.assertEqual("faults grew by 20.0%" in self.said, status == 3)

    def test_one_run_a_side_cannot_pass_a_gate(self):
        words = ["diff", *self.counts("before", [1]), *self.counts("after", [100])]
        self.assertIsNone(self.rows(*words)[0]["significant"])
        self.assertIn("one run a side", self.run_view(*words, "--fail-above=5", status=1).stderr)

    def test_outputs_of_pmutrace_stat(self):
        need_user_events()
        for name, pages in ("before", 1000), ("after", 1500):
            words = ["-r", 3, "-j", "-o", name, "-e", "faults:u"]
            self.call("pmutrace-stat", *words, built("tests/workloads/counter/faults"), pages, 0, 0)
        (row,) = self.rows("diff", "-i", "before", "-i", "after", "--fail-above", 5, status=3)
        self.assertAlmostEqual(row["after"] - row["before"], 500, delta=10)

    def test_recordings_name_the_function_that_grew(self):
        need("perf")
        need_user_events()
        words = []
        for side, pages in [("before", 100), ("after", 160)] * 3:
            words += [f"--{side}", f"{len(words)}.data"]
            record = ["perf", "record", "-qNB", "--no-bpf-event", "-e", "faults:u", "-c1", "-g"]
            self.call(*record, "-o", words[-1], CALLS, pages + len(words) // 4)
        first, *others = self.rows("diff", *words, "--fail-above", 5, status=3)
        self.assertEqual((first["name"], first["significant"]), ("touch", True))
        self.assertAlmostEqual(first["after"] - first["before"], 61, delta=1)
        self.assertTrue(all(abs(row["after"] - row["before"]) < 10 for row in others))

        self.run_view("diff", *words, "-o", "change.svg", "--fail-above", 5, status=3)
        calls = {
            group[0].text.split("\n")[0]: bytes.fromhex(group[1].get("fill")[1:])
            for group in ElementTree.parse("change.svg").getroot().iterfind(".//{*}g/{*}g")
        }
        self.assertGreater(calls["touch"][0], calls["touch"][2] + 50, "what grew is red")

    def test_either_kind_of_input_may_come_through_a_pipe(self):
        self.counts("counts", [5, 6])
        for path in "counts", shared("profiles/own/pipe.data"):
            words = [PROGRAM, "diff", "--format=json", "-i", "-", "-i", path]
            words += ["--symfs", shared("profiles/symfs")] * (path != "counts")
            lines = self.call(*words, input=Path(path).read_bytes(), text=False).stdout.splitlines()
            self.assertEqual({json.loads(line)["change"] for line in lines}, {0})

    def test_other_files_are_named(self):
        before = self.counts("before", [1, 2])
        for text, words in ("", "after is empty"), ("12,,faults\n", "after: line 1: .* not a JSON"):
            Path("after").write_text(text)
            self.assertRegex(self.run_view("diff", *before, "-i", "after", status=1).stderr, words)


class Usage(Analyze):
    def test_mistakes_exit_with_2_and_run_nothing(self):
        Path("perf.data").touch()
        cases = {
            "": "name a view",
            "tops": "not a view",
            "callers -i x": "needs the name of a function",
            "top perf.data": "with -i",
            "top -i a b": "unexpected argument 'b'",
            "top -i a -a": "for recording",
            "top --by file": "--by is function",
            "samples --by line -- touch ran": "--by is for top",
            "top --fail-above 5 -- touch ran": "for diff",
            "sched -F 99 -- touch ran": "its own events",
            "top --start 2 --end 1": "before --start",
            "diff -i a": "-i BEFORE -i AFTER",
            "diff --before a -i b": "-i BEFORE -i AFTER",
            "diff -i a -i b --fail-above 5,5": "percentage",
        }
        for words, cause in cases.items():
            self.assertIn(cause, self.run_view(*words.split(), status=2).stderr)
        self.run_view("top", "-o", "absent/out", "--", "touch", "ran", status=1)
        self.assertFalse(Path("ran").exists())
