"""Traces as timelines: made-up events with known answers, and the reference files."""

import csv
import lzma
import os
import re
import unittest
from collections import Counter
from pathlib import Path

import profiles
import tracefile
from harness import Case, need, shared
from timelines import IN_INTERRUPT, NAMES, event, mark, switch
from tracefile import SYMBOLS


class Timeline(Case):
    def convert(self, *options, status=0):
        command = "pmutrace-convert", "--format", "firefox", "-o", "out.json", *options
        self.said = self.call(*command, status=status).stderr
        self.profile = None if status else profiles.load("out.json")

    def export(self, events, *options, **file):
        tracefile.write("in.dat", events, **file)
        self.convert("-i", "in.dat", *options)

    def thread(self, name):
        (found,) = [thread for thread in self.profile.threads if thread.name == name]
        return found

    def spans(self, name, *categories):
        """Times are from the profile's start, which every test puts at 0."""
        markers = self.thread(name).markers
        return [m[:3] for m in markers if not categories or m.category in categories]


class Events(Timeline):
    def test_states_follow_the_scheduler(self):
        self.export(
            [
                switch(0, 0, 0, 0, 10),
                switch(3, 0, 10, 0x100, 20),
                switch(4, 0, 20, 2, 10),
                event(9, "sched_wakeup", comm="twenty", pid=20),
                switch(11, 1, 0, 0, 20),
                switch(12, 0, 10, 0x10, 0),
                switch(15, 1, 20, 1, 0),
            ]
        )
        states = [
            ("Running", 0, 3),
            ("Runnable", 3, 4),
            ("Running", 4, 12),
            ("sched_wakeup", 9, None),
        ]
        self.assertEqual(self.spans("ten"), states)
        states = [("Running", 3, 4), ("Sleeping", 4, 9), ("Runnable", 9, 11), ("Running", 11, 15)]
        self.assertEqual(self.spans("twenty"), [*states, ("Sleeping", 15, None)])
        data = [marker.data for marker in self.thread("twenty").markers]
        self.assertEqual(
            (data[1]["state"], data[2]["by"], data[3]["cpu"]), ("uninterruptible", "ten", 1)
        )
        self.assertEqual(self.spans("CPU 0"), [("ten", 0, 3), ("twenty", 3, 4), ("ten", 4, 12)])
        self.assertNotIn("not in the trace", self.said)

    def test_an_old_kernel_has_other_bits_for_preemption_and_death(self):
        events = [switch(0, 0, 10, 1024, 20), switch(2, 0, 20, 64, 10), switch(5, 0, 10, 256, 0)]
        self.export(events, print_format='"%s", REC->prev_state & (1024-1) ? "S" : "R"')
        self.assertEqual(
            [span[0] for span in self.spans("ten")], ["Runnable", "Running", "Sleeping"]
        )
        self.assertEqual(self.spans("twenty"), [("Running", 0, 2)])

    def test_a_state_whose_end_was_not_recorded_is_left_out(self):
        self.export([switch(0, 0, 10, 1, 20), switch(50, 0, 0, 0, 10), switch(51, 0, 10, 1, 0)])
        self.assertEqual(self.spans("CPU 0"), [("ten", 50, 51)])
        self.assertIn("not in the trace", self.said)

    def test_calls_and_interrupts_nest_and_keep_their_fields(self):
        self.export(
            [
                event(0, "sys_exit_read", ret=1),
                event(1, "sys_enter_read", fd=7),
                event(2, "softirq_entry", vec=3),
                event(3, "irq_handler_entry", irq=9, name="eth0"),
                event(4, "irq_handler_exit", irq=9, ret=1),
                event(5, "softirq_exit", vec=3),
                event(6, "sys_exit_read", ret=-11),
                event(7, "other", type=-5, label='a"<b>'),
                event(8, "no format"),
                event(9, "sys_enter_read", fd=8),
            ],
            names=NAMES,
        )
        spans = [("read", 1, 6), ("softirq NET_RX", 2, 5), ("irq eth0", 3, 4), ("other", 7, None)]
        self.assertEqual(
            self.spans("ten")[1:], [*spans, ("unknown event", 8, None), ("read", 9, None)]
        )
        data = [marker.data for marker in self.thread("ten").markers]
        self.assertEqual((data[0]["ret"], data[1]["fd"], data[1]["result"]), (1, 7, -11))
        self.assertEqual((data[4]["type_"], data[4]["label"], data[5]["id"]), (-5, 'a"<b>', 999))

    def test_function_graph_calls_are_spans(self):
        alpha, beta, gamma = SYMBOLS.values()
        self.export(
            [
                event(0, "funcgraph_entry", func=alpha),
                event(1, "funcgraph_entry", func=beta, depth=1),
                event(2, "funcgraph_exit", func=beta, depth=1),
                event(5, "funcgraph_exit", func=gamma, depth=1, calltime=10**6, rettime=3 * 10**6),
                event(6, "funcgraph_exit", func=alpha),
            ],
            names=NAMES,
        )
        self.assertEqual(self.spans("ten"), [("alpha", 0, 6), ("beta", 1, 2), ("gamma", 3, 5)])

    def test_a_stack_goes_to_its_event_even_across_an_interrupt(self):
        alpha, beta, gamma = SYMBOLS.values()
        events = [
            switch(0, 0, 10, 1, 0),
            event(1, "other", flags=IN_INTERRUPT),
            event(2, "kernel_stack", flags=IN_INTERRUPT, caller=[gamma]),
            # A return address at the start of gamma belongs to the end of beta.
            event(3, "kernel_stack", caller=[alpha + 4, gamma]),
            event(4, "user_stack", caller=[0x1234]),
            switch(9, 0, 0, 0, 10),
        ]
        self.export(events)
        stacks = {m.name: [frame.name for frame in m.stack] for m in self.thread("ten").markers}
        self.assertEqual((stacks["Sleeping"][1:], stacks["other"]), (["beta", "alpha"], ["gamma"]))
        self.assertIn("1234", stacks["Sleeping"][0])
        self.assertEqual(len(self.thread("ten").samples), 2)
        self.export(events, "--off-cpu")
        (wait,) = self.thread("ten").samples
        self.assertEqual(
            (wait.weight, [f.name for f in wait.stack[-2:]]), (9, ["alpha", "[sleeping]"])
        )

    def test_a_format_of_stacks_says_when_a_trace_has_none(self):
        tracefile.write("in.dat", [event(0, "other")])
        done = self.call("pmutrace-convert", "-i", "in.dat", "-o", "out", "--format", "folded")
        self.assertIn("holds only stacks", done.stderr)

    def test_marks_spans_and_values(self):
        texts = ["B|10|outer", "B|10|in|ner", "E|10", "I|10|now", "plain", "C|10|x", "E", "E"]
        events = [mark(time, text) for time, text in enumerate(texts)]
        events += [mark(8, "C|10|depth|4", tid=20), mark(9, "C|10|depth|-1.5")]
        self.export([*events, mark(10, "B|10|open", tid=20)], names=NAMES)
        instants = [("now", 3, None), ("plain", 4, None), ("C|10|x", 5, None)]
        self.assertEqual(
            self.spans("ten"),
            [("outer", 0, 6), ("in|ner", 1, 2), *instants, ("end of an unknown span", 7, None)],
        )
        self.assertEqual(
            (self.thread("twenty").pid, self.spans("twenty")), (10, [("open", 10, None)])
        )
        (track,) = self.profile.counters
        self.assertEqual((track.name, track.pid, track.times[-2:]), ("depth", 10, [8, 9]))

    def test_a_loss_is_a_gap_that_cuts_what_was_open(self):
        events = [switch(0, 0, 0, 0, 10), mark(1, "B|10|job"), event(2, "other")]
        self.export([*events, event(30, "other", tid=20, lost=37)])
        (gap,) = [marker for marker in self.thread("CPU 0").markers if marker.end == 30]
        self.assertEqual((gap.name, gap.start, gap.data["lost"]), ("Lost events", 2, "37"))
        cut = [("Running (end lost)", 0, 2), ("job (end lost)", 1, 2), ("Lost events", 2, 30)]
        self.assertEqual(self.spans("ten")[:3], cut)
        self.assertIn("37 lost", self.said)

    def test_an_exec_or_a_reused_id_starts_a_track_and_a_thread_joins_its_process(self):
        self.export(
            [
                switch(0, 0, 0, 0, 10),
                event(1, "task_newtask", comm="ten", pid=20, clone_flags=0x10000),
                event(2, "other", tid=20, cpu=1),
                event(3, "sched_process_exec", filename="/bin/a-very-long-program"),
                event(4, "other"),
                (5, 0, 10, "sched_switch", {"prev_pid": 10, "prev_state": 0x20}),
                event(6, "sched_process_fork", tid=20, child_comm="again", child_pid=10),
                event(7, "other"),
            ],
            names=NAMES | {10: "again"},
        )
        others = {
            t.name: m.start for t in self.profile.threads for m in t.markers if m[0] == "other"
        }
        self.assertEqual(others, {"twenty": 2, "a-very-long-pro": 4, "again": 7})
        self.assertEqual(self.thread("twenty").pid, 10)


class Clocks(Timeline):
    def merge(self, first, second, time=1, *options, status=0):
        tracefile.write("a.dat", [mark(0, "a"), mark(2, "c")], names=NAMES, **first)
        tracefile.write("b.dat", [mark(time, "b")], names=NAMES, **second)
        self.convert("-i", "a.dat", "-i", "b.dat", *options, status=status)

    def test_inputs_on_one_clock_share_their_tracks(self):
        self.merge({}, {})
        self.assertEqual(self.spans("ten"), [("a", 0, None), ("b", 1, None), ("c", 2, None)])
        self.assertNotIn("overlap", self.said)
        self.merge({}, {}, 5000)
        self.assertIn("input 1 and input 2 do not overlap", self.said)

    def test_inputs_that_may_not_share_a_clock_are_refused(self):
        for first, second, words in [
            ({}, {"clock": "local"}, "'mono', and this source on 'local'"),
            ({}, {"host": "other"}, "different machines"),
            ({"clock": None}, {"clock": None}, "neither says"),
        ]:
            self.merge(first, second, status=1)
            self.assertRegex(self.said, "b.dat: .*" + words)
            self.assertFalse(Path("out.json").exists())

    def test_a_file_need_not_name_its_machine(self):
        self.merge({"host": None}, {})
        self.assertEqual(len(self.spans("ten")), 3)

    def test_ticks_need_a_rate(self):
        ticks = {"clock": "x86-tsc"}
        self.merge(ticks, ticks, status=1)
        self.assertIn("--clock-rate", self.said)
        self.merge(ticks, ticks, 1, "--clock-rate", 4 * 10**9)
        self.assertEqual([span[1] for span in self.spans("ten")], [0, 0.25, 0.5])

    def test_only_profiles_merge(self):
        self.call("pmutrace-convert", "-i", "a", "-i", "b", "-o", "c", status=2)


class ReferenceFiles(Timeline):
    def unpack(self, name):
        path = shared(f"traces/{name}")
        if path.suffix != ".xz":
            return path
        Path("in.dat").write_bytes(lzma.decompress(path.read_bytes()))
        return Path("in.dat")

    def check_files(self, most_records, least_records, forms):
        with shared("traces/manifest.tsv").open() as manifest:
            rows = list(csv.DictReader(manifest, delimiter="\t"))
        rows = [
            r for r in rows if least_records <= int(r["records"].strip("-") or 0) < most_records
        ]
        self.assertTrue(rows)
        for row in rows:
            path = self.unpack(row["name"])
            for form in forms:
                with self.subTest(file=row["name"], form=form):
                    self.convert("-i", path, "--clock-rate", 2 * 10**9, "--format", form)
                    self.assertIn(f"\n{row['records']} trace events kept", self.said)
                    markers = [m for thread in self.profile.threads for m in thread.markers]
                    tracks = [t for t in self.profile.threads if t.name.startswith("CPU ")]
                    gaps = [m.data["lost"] for t in tracks for m in t.markers if "lost" in m.data]
                    self.assertTrue(markers)
                    self.assertEqual(len(gaps), int(row["lost_pages"]))
                    lost = sum(int(count) for count in gaps if count != "unknown")
                    self.assertEqual(lost, int(row["lost_events"]))

    def test_each_exports_a_sound_profile(self):
        self.check_files(10000, 1, ["firefox"])

    @unittest.skipUnless(os.environ.get("PMUTRACE_TEST_SLOW"), "slow: set PMUTRACE_TEST_SLOW=1")
    def test_the_larger_ones_and_the_gecko_format_too(self):
        self.check_files(10**6, 1, ["firefox", "gecko"])

    @unittest.skipUnless(os.environ.get("PMUTRACE_TEST_SLOW"), "slow: set PMUTRACE_TEST_SLOW=1")
    def test_the_biggest_whole(self):
        need("zstd")
        self.call("zstd", "-d", "-o", "big.dat", shared("traces/big.dat.zst"))
        self.convert("-i", "big.dat")
        self.assertIn("5461597 trace events kept", self.said)

    def test_running_time_agrees_with_trace_cmds_switches(self):
        need("trace-cmd")
        path = self.unpack("s390x-sched-v6.dat.xz")
        report = self.call("trace-cmd", "report", "-N", "-t", "-R", "-i", path).stdout
        pattern = r"\[(\d+)\] +([\d.]+): sched_switch:.* prev_pid=(\d+).* next_pid=(\d+)"
        expected, since = Counter(), {}
        start = float(re.search(r"\] +([\d.]+): ", report)[1])
        for cpu, time, prev, following in re.findall(pattern, report):
            if since.setdefault(cpu, (prev, start))[0] == prev != "0":
                expected[int(prev)] += (float(time) - since[cpu][1]) * 1000
            since[cpu] = following, float(time)
        self.convert("-i", path)
        found = Counter()
        for thread in self.profile.threads:
            runs = [m for m in thread.markers if m.name == "Running" and m.end is not None]
            found[thread.tid] += sum(m.end - m.start for m in runs)
        self.assertGreater(len(expected), 10)
        for tid in expected | found:
            self.assertAlmostEqual(found[tid], expected[tid], delta=0.01)

    def test_wrong_labels_are_taken_as_written_with_a_warning(self):
        self.convert("-i", self.unpack("x64-instclocks-v7-zstd.dat"))
        self.assertIn("buffer 't' of input 1 do not overlap", self.said)

    def test_latency_text_is_refused(self):
        self.convert("-i", self.unpack("rt-latency-v7-zstd.dat"), status=1)
        self.assertIn("latency tracer's text", self.said)
