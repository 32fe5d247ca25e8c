"""Perfetto traces, as Perfetto's own trace processor reads them."""

import csv
import gzip
import json
import lzma
from collections import Counter
from pathlib import Path

import perfetto
import tracefile
from harness import Case, built, shared
from perfetto import query
from probes import need_feature, need_host_pids, need_tracefs
from timelines import ASLEEP, DAY, MARKED, MS, NAMES, RUNNING, at, call, event, mark, switch

KNOWN = built("tests/workloads/timeline/workload-known")
WORDS = {"Running": "running", "R": "runnable", "R+": "runnable", "D": "blocked"}
RATE = "--clock-rate", 2 * 10**9
LOSS = {"ftrace_cpu_has_data_loss"}


class Export(Case):
    def load(self, *options):
        self.call("pmutrace-convert", "-o", "out.pftrace", *options)
        return perfetto.load("out.pftrace")

    def export(self, events, *options, **file):
        tracefile.write("in.dat", events, names=NAMES, **file)
        return self.load("-i", "in.dat", *options)

    def slices(self):
        """With the thread, if there is one, and times in milliseconds."""
        rows = query(
            "select slice.name, tid, ts, dur, depth from slice"
            " left join thread_track on track_id = thread_track.id left join thread using (utid)"
            " order by ts"
        )
        return [
            (name, tid, round((start - at(0)) / MS, 3), round(length / MS, 3), depth)
            for name, tid, start, length, depth in rows
        ]

    def their_states(self):
        """Those with an end. Perfetto also has a state for a thread that has died."""
        rows = query(
            "select tid, ts, dur, state from thread_state join thread using (utid)"
            " where dur >= 0 and state not in ('X', 'Z')"
        )
        return Counter((*row, WORDS.get(state, "sleeping")) for *row, state in rows)

    def our_states(self, path, *options):
        """All rows, and those that have both their real ends."""
        ask = "pmutrace-analyze", "states", "--format", "json", "-i", path, *options
        rows = [json.loads(line) for line in self.call(*ask).stdout.splitlines()]
        keys = [(r["tid"], r["start_ns"], r["duration_ns"], r["state"]) for r in rows]
        whole = [key for key, row in zip(keys, rows, strict=True) if row["complete"]]
        return Counter(keys), Counter(key for key in whole if key[3] != "unknown")


class MadeUp(Export):
    def test_states_and_wakers(self):
        self.assertEqual(self.export(DAY), {})
        self.assertEqual(self.their_states(), self.our_states("in.dat")[1])
        wakers = query("select ts, tid from thread_state join thread on waker_utid = thread.utid")
        self.assertEqual(wakers, [(at(16), 20)])

    def test_an_old_kernels_states_are_converted(self):
        events = [switch(0, 0, 10, 1024, 20), switch(2, 0, 20, 130, 10), switch(5, 0, 10, 64, 20)]
        old = '"%s", REC->prev_state & (1024-1) ? "S" : "R"'
        self.assertEqual(self.export(events, print_format=old), {})
        states = query("select state from thread_state where state != 'Running' order by ts")
        self.assertEqual(states, [("R+",), ("D",), ("X",)])

    def test_spans_nest_also_when_they_are_clipped(self):
        self.assertEqual(self.export(MARKED), {})
        spans = [("outer", 10, 1, 24, 0), ("inner", 10, 5.5, 16.5, 1), ("last", 10, 27, 3, 0)]
        calls = [("sys_futex", 10, 5.75, 15.25, 0), ("sys_getpid", 10, 23, 1, 0)]
        self.assertCountEqual(self.slices(), spans + calls)
        self.assertEqual(self.export(MARKED, "--start", at(7), "--end", at(15)), {})
        clipped = [("outer", 0), ("inner", 1), ("sys_futex", 0), ("blocked", 0)]
        expected = [(name, 10, 7, 8, depth) for name, depth in clipped]
        self.assertCountEqual(self.slices(), [*expected, ("sleeping", 30, 7, 8, 0)])

    def test_calls_of_any_machine_have_names(self):
        self.export([*call(0, 1, 3, -9), *call(2, 3, 435)], arch="ppc64le")
        self.assertEqual([row[0] for row in self.slices()], ["sys_read", "sys_clone3"])
        result = "select extract_arg(arg_set_id, 'debug.result') from slice order by ts"
        self.assertEqual(query(result), [(-9,), (0,)])

    def test_interrupts_functions_values_and_other_events(self):
        alpha, beta, _ = tracefile.SYMBOLS.values()
        problems = self.export(
            [
                event(0, "softirq_entry", vec=3),
                event(1, "softirq_exit", vec=3),
                event(2, "irq_handler_entry", irq=9, name="eth0"),
                event(3, "irq_handler_exit", irq=9, ret=1),
                event(4, "funcgraph_entry", func=alpha),
                event(4, "funcgraph_entry", func=beta, depth=1),
                event(5, "funcgraph_exit", func=beta, depth=1),
                event(6, "funcgraph_exit", func=alpha),
                mark(7, "C|10|depth|-1.5", tid=20),
                mark(8, "I|10|now", tid=20),
                event(9, "other", type=-5, label="text"),
                event(9, "kernel_stack", caller=[alpha + 4, beta + 4]),
            ]
        )
        self.assertEqual(problems, {})
        interrupts = [("NET_RX", None, 0, 1, 0), ("IRQ (eth0)", None, 2, 1, 0)]
        functions = [("alpha", 10, 4, 2, 0), ("beta", 10, 4, 1, 1)]
        self.assertEqual(self.slices(), [*interrupts, *functions, ("now", 20, 8, 0, 0)])
        values = (
            "select t.name, pid, value from counter"
            " join process_counter_track t on track_id = t.id join process using (upid)"
        )
        self.assertEqual(query(values), [("depth", 10, -1.5)])
        fields = (
            "select key, display_value from ftrace_event"
            " join args using (arg_set_id) where name = 'other'"
        )
        self.assertEqual(query(fields), [("type", "-5"), ("label", "text")])
        frames = (
            "select name from stack_profile_callsite"
            " join stack_profile_frame f on frame_id = f.id order by depth"
        )
        self.assertEqual(query(frames), [("beta",), ("alpha",)])

    def test_a_loss_is_shown_and_ends_the_run_before_it(self):
        events = [switch(0, 0, 0, RUNNING, 10), event(2, "other")]
        self.assertEqual(set(self.export([*events, switch(9, 0, 20, ASLEEP, 0, lost=37)])), LOSS)
        self.assertEqual(self.slices(), [("Lost events (37)", None, 2, 7, 0)])
        self.assertIn((10, at(0), 2 * MS, "running"), self.their_states())


class Files(Case):
    def convert(self, events, output, *options, status=0):
        tracefile.write("in.dat", events)
        return self.call("pmutrace-convert", "-i", "in.dat", "-o", output, *options, status=status)

    def test_gzip_and_standard_output_hold_the_same(self):
        need_feature("ZLIB")
        self.convert(DAY, "plain.pftrace")
        self.convert(DAY, "packed.pftrace.gz")
        plain = Path("plain.pftrace").read_bytes()
        self.assertEqual(gzip.decompress(Path("packed.pftrace.gz").read_bytes()), plain)
        command = "pmutrace-convert", "-i", "in.dat", "--format", "perfetto", "-o", "-"
        self.assertEqual(self.call(*command, text=False).stdout, plain)

    def test_only_kernel_pointers_make_it_private(self):
        for address, private in (0x1000, False), (0xFFFF888000001000, True):
            self.convert([event(1, "pointer", at=address)], f"{private}.pftrace")
            self.assertEqual(not Path(f"{private}.pftrace").stat().st_mode & 0o077, private)

    def test_it_never_replaces_its_input(self):
        self.convert(DAY, "in.dat", "--format", "perfetto", status=1)
        self.assertTrue(Path("in.dat").read_bytes().startswith(b"\x17\x08\x44tracing"))


class ReferenceFiles(Export):
    # These lost events, follow one task or have only some CPUs, and Perfetto has no unknown state.
    PARTIAL = "rt-extract-lost", "x64-procmap-hook", "x64-allevents", "x64-sparse"

    def test_every_trace_loads_and_has_our_states_row_for_row(self):
        with shared("traces/manifest.tsv").open() as manifest:
            rows = list(csv.DictReader(manifest, delimiter="\t"))
        compared = 0
        self.export(DAY)  # Without Perfetto, this skips the test and not just each of its parts.
        for row in rows:
            if not 0 < int(row["records"].strip("-") or 0) < 10**6:
                continue
            with self.subTest(row["name"]):
                path = shared(f"traces/{row['name']}")
                if path.suffix == ".xz":
                    Path("in.dat").write_bytes(lzma.decompress(path.read_bytes()))
                    path = "in.dat"
                problems = self.load("-i", path, *RATE)
                self.assertEqual(set(problems), LOSS if int(row["lost_pages"]) else set())
                theirs = self.their_states()
                if not query("select 1 from sched limit 1"):
                    continue
                every, whole = self.our_states(path, *RATE)
                if row["name"].startswith(self.PARTIAL):
                    self.assertLess((whole - theirs).total(), 2)
                    continue
                self.assertEqual((whole - theirs, theirs - every), (Counter(), Counter()))
                compared += whole.total()
        self.assertGreater(compared, 50000)

    def test_frequency_and_idle_are_counters(self):
        packed = shared("traces/pub-lisa-schedload.dat.xz").read_bytes()
        Path("in.dat").write_bytes(lzma.decompress(packed))
        self.load("-i", "in.dat")
        report = self.call("pmutrace-report", "-i", "in.dat").stdout
        counts = (
            "select name, count(*) from counter join counter_track t on track_id = t.id group by 1"
        )
        expected = {
            "cpufreq": report.count(" cpu_frequency:"),
            "cpuidle": report.count(" cpu_idle:"),
        }
        self.assertTrue(all(expected.values()))
        self.assertEqual(dict(query(counts)), expected)

    def test_samples_keep_their_stacks(self):
        options = "-i", shared("profiles/own/fp.data"), "--symfs", shared("profiles/symfs")
        self.assertEqual(self.load(*options), {})
        self.call(
            "pmutrace-convert", *options, "--inline", "--weight", "samples", "-o", "out.folded"
        )
        expected = Counter()
        for line in Path("out.folded").read_text().splitlines():
            stack, count = line.rsplit(" ", 1)
            expected[stack.split(";", 1)[1]] += int(count)
        stacks = {None: ""}
        sites = (
            "select c.id, parent_id, name from stack_profile_callsite c"
            " join stack_profile_frame f on frame_id = f.id order by depth"
        )
        for site, parent, name in query(sites):
            stacks[site] = f"{stacks[parent]};{name}"
        found = Counter(
            stacks[site][1:] for (site,) in query("select callsite_id from perf_sample")
        )
        self.assertGreater(expected.total(), 100)
        self.assertEqual(found, expected)


class Live(Export):
    def test_a_samplers_switch_records_become_states(self):
        need_host_pids()
        record = "pmutrace-profile", "--off-cpu", "-o", "run.data", "--", KNOWN, "calls", 20
        self.call(*need_tracefs(), *record)
        self.assertEqual(self.load("-i", "run.data"), {})
        every, whole = self.our_states("run.data")
        self.assertGreater(whole.total(), 30)
        theirs = self.their_states()
        self.assertEqual((whole - theirs, theirs - every), (Counter(), Counter()))
