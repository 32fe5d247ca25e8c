"""The questions about time, on made-up traces whose answers are worked out by hand."""

import json
import lzma
import math
import platform
import random
import re
from collections import Counter
from pathlib import Path
from unittest import SkipTest

import perfdata
import tracefile
from harness import Case, need, shared
from timelines import (
    ASLEEP,
    BLOCKED,
    DAY,
    DEAD,
    IN_INTERRUPT,
    MARKED,
    MS,
    NAMES,
    PARTS,
    PREEMPTED,
    RUNNING,
    at,
    call,
    event,
    mapping,
    mark,
    request,
    switch,
    wake,
)


def parts(row):
    return [row[name] / MS for name in PARTS]


class Views(Case):
    def ask(self, view, *options, status=0):
        done = self.call("pmutrace-analyze", view, "--format", "json", *options, status=status)
        self.said = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def rows(self, view, events, *options, status=0, **file):
        tracefile.write("in.dat", events, names=NAMES, **file)
        return self.ask(view, "-i", "in.dat", *options, status=status)

    def states(self, events, *options, tid=10):
        rows = [row for row in self.rows("states", events, *options) if row["tid"] == tid]
        starts = [(row["start_ns"] - at(0)) / MS for row in rows]
        return [
            (row["state"], start, start + row["duration_ns"] / MS)
            for row, start in zip(rows, starts, strict=True)
        ]


class States(Views):
    def test_stretches_come_as_they_end_with_their_cpu_and_waker(self):
        rows = self.rows("states", DAY)
        ends = [row["start_ns"] + row["duration_ns"] for row in rows]
        self.assertEqual(ends, sorted(ends))
        self.assertEqual(
            [(r["state"], r["cpu"], r["waker_tid"], r["complete"]) for r in rows if r["tid"] == 10],
            [
                ("running", 0, None, True),
                ("runnable", None, None, True),
                ("running", 0, None, True),
                ("blocked", None, 20, True),
                ("runnable", None, 20, True),
                ("running", 0, None, False),
            ],
        )

    def test_what_crosses_a_chosen_edge_is_clipped(self):
        self.assertEqual(self.states(DAY, "--start", at(7), "--end", at(15)), [("blocked", 7, 15)])
        self.assertEqual(
            self.states(DAY, "--start", at(5.5), "--end", at(18)),
            [("running", 5.5, 6), ("blocked", 6, 16), ("runnable", 16, 18)],
        )

    def test_what_crosses_an_edge_of_the_recording_is_clipped(self):
        events = [event(0, "other", tid=20), wake(9, 10, tid=20), switch(10, 0, 20, ASLEEP, 10)]
        events.append(event(12, "other"))
        expected = [("sleeping", 0, 9), ("runnable", 9, 10), ("running", 10, 12)]
        self.assertEqual(self.states(events), expected)
        self.assertEqual(self.states(events, tid=20), [("running", 0, 10), ("sleeping", 10, 12)])

    def test_an_interrupt_is_no_waker_and_a_wakeup_may_begin_before_the_switch(self):
        events = [
            *DAY[:2],
            wake(1, 10, tid=20, cpu=1),
            switch(2, 0, 10, ASLEEP, 0),
            wake(3, 10, "sched_wakeup", tid=0, flags=IN_INTERRUPT),
            switch(4, 0, 0, RUNNING, 10),
            switch(5, 0, 10, ASLEEP, 0),
            wake(8, 10, tid=20, cpu=1, flags=IN_INTERRUPT),
            switch(9, 0, 0, RUNNING, 10),
        ]
        sleeps = [row for row in self.rows("states", events) if row["state"] == "sleeping"]
        self.assertEqual(
            [(row["duration_ns"], row["waker_tid"]) for row in sleeps], [(MS, 20), (3 * MS, None)]
        )

    def test_a_loss_on_any_cpu_hides_a_wait_but_not_a_run_elsewhere(self):
        events = [
            switch(0, 0, 0, RUNNING, 10),
            switch(0, 1, 0, RUNNING, 20),
            switch(0, 2, 0, RUNNING, 30),
            switch(1, 0, 10, ASLEEP, 0),
            event(4, "other", tid=20, cpu=1),
            # This wait ends before the record that tells of the loss.
            wake(6, 10, tid=30, cpu=2),
            switch(7, 0, 0, RUNNING, 10),
            switch(8, 0, 10, ASLEEP, 0),
            switch(9, 1, 20, ASLEEP, 0, lost=5),
            wake(12, 10, tid=30, cpu=2),
        ]
        known = [part for part in self.states(events) if part[0] != "unknown"]
        self.assertEqual(
            known[:4],
            [("running", 0, 1), ("sleeping", 1, 4), ("running", 7, 8), ("sleeping", 9, 12)],
        )
        self.assertEqual(self.states(events, tid=20)[:2], [("running", 0, 4), ("unknown", 4, 9)])
        self.assertEqual(self.states(events, tid=30), [("running", 0, 12)])

    def test_a_loss_that_perf_tells_of_afterwards_hides_the_waits_that_ended_in_it(self):
        """CPU 0 loses all from 3 to 9. Ten seems to sleep from 1 to 6, but ran there meanwhile."""
        story = [(0, 1, 10, "in"), (1, 1, 10, "out"), (2, 0, 20, "in"), (3, 0, 20, "out")]
        story += [(6, 1, 10, "in"), (10, 1, 10, "out"), (12, 1, 10, "in")]
        # perf dates a loss by its end, and our sampler by its beginning.
        for told in 9, 3:
            records = sorted([*story, (told, 0, 20, "lost"), (9, 0, 20, "in")], key=lambda r: r[0])
            perfdata.write_switches("in.data", [(at(time), *rest) for time, *rest in records])
            rows = self.ask("states", "-i", "in.data", "--tid", 10)
            self.assertEqual(
                [(row["state"], row["duration_ns"] / MS) for row in rows[:5]],
                [("running", 1), ("sleeping", 2), ("unknown", 3), ("running", 4), ("sleeping", 2)],
            )
            (row,) = self.ask("sched", "-i", "in.data", "--tid", 10)
            self.assertEqual((row["sleeping_ns"], row["unknown_ns"]), (4 * MS, 3 * MS))

    def test_a_task_on_a_cpu_with_no_data_shows_a_trace_of_some_cpus(self):
        for cpu, waits in (0, ["sleeping", "runnable"]), (1, ["unknown", "unknown"]):
            events = [switch(0, 0, 0, RUNNING, 10), switch(1, 0, 10, ASLEEP, 0)]
            events += [wake(5, 10, tid=0, target_cpu=cpu), switch(6, 0, 0, RUNNING, 10)]
            found = [state for state, *_ in self.states([*events, event(7, "other")])]
            self.assertEqual(found, ["running", *waits, "running"])

    def test_a_trace_that_follows_one_task_knows_nothing_of_the_others(self):
        events = [switch(0, 0, 0, RUNNING, 10)]
        for time in range(1, 40, 4):
            events += [switch(time, 0, 10, PREEMPTED, 20), switch(time + 2, 0, 30, ASLEEP, 10)]
        rows = {row["tid"]: parts(row) for row in self.rows("sched", events)}
        self.assertEqual(rows, {10: [19, 20, 0, 0, 0], 20: [0, 0, 0, 0, 39], 30: [0, 0, 0, 0, 39]})

    def test_a_thread_has_states_from_its_birth_to_its_death_and_its_id_may_be_reused(self):
        birth = {"comm": "twenty", "pid": 20}
        events = [switch(0, 0, 0, RUNNING, 10)]
        for time in 2, 12:
            events += [event(time, "task_newtask", **birth), switch(time + 1, 1, 0, RUNNING, 20)]
            events.append(switch(time + 3, 1, 20, DEAD, 0))
        rows = self.rows("sched", [*events, event(30, "other")], "--comm", "tw*")
        self.assertEqual([(row["tid"], parts(row)) for row in rows], [(20, [2, 1, 0, 0, 0])] * 2)

    def test_a_user_stack_is_in_what_was_mapped_at_its_time(self):
        events = []
        for time in 1, 5:
            stack = event(time, "user_stack", caller=[0x1010], tgid=10)
            events += [switch(time, 0, 10, ASLEEP, 0), stack, switch(time + 2, 0, 0, RUNNING, 10)]
        mappings = mapping(0, 10, 0x1000, "/absent/old") + mapping(4, 10, 0x1000, "/absent/new")
        stacks = [row["stack"] for row in self.rows("states", events, mappings=mappings)]
        self.assertEqual([stack for stack in stacks if stack], [["old+0x10"], ["new+0x10"]])
        # A list that takes several of perf.data's records names them there, and back again.
        self.rows("states", events, mappings=mapping(0, 20, 0x1000, "/other") * 1000 + mappings)
        for old, new in ("in.dat", "copy.data"), ("copy.data", "back.dat"):
            self.call("pmutrace-convert", "-i", old, "-o", new)
            self.assertEqual([row["stack"] for row in self.ask("states", "-i", new)], stacks)
        self.rows("states", events, mappings=mappings[:-3], status=1)
        self.assertIn("list of mappings is damaged", self.said)

    def test_random_schedules_give_back_what_was_planned(self):
        for seed in range(5):
            dice, events, planned = random.Random(seed), [], Counter()
            state = dict.fromkeys((10, 20, 30, 40), "sleeping")
            running = [0, 0]
            for time in range(200):
                cpu, tid = dice.randrange(2), dice.choice(list(state))
                old = running[cpu]
                if state[tid] in ("sleeping", "blocked"):
                    events.append(wake(time, tid, tid=old, cpu=cpu))
                    state[tid] = "runnable"
                elif state[tid] == "runnable" or tid == old:
                    how = dice.choice([PREEMPTED, ASLEEP, BLOCKED])
                    running[cpu] = 0 if tid == old else tid
                    events.append(switch(time, cpu, old, how if old else RUNNING, running[cpu]))
                    state[tid] = "running"
                    if old:
                        state[old] = {ASLEEP: "sleeping", BLOCKED: "blocked"}.get(how, "runnable")
                planned.update(state.items())
            events.append(event(200, "other", tid=running[0]))
            found = Counter()
            for row in self.rows("states", events):
                found[row["tid"], row["state"]] += row["duration_ns"] // MS
            self.assertEqual(+found, planned, seed)


class Sched(Views):
    def test_a_row_for_each_thread_with_the_longest_runner_first(self):
        rows = self.rows("sched", DAY)
        self.assertEqual([row["comm"] for row in rows], ["twenty", "ten", "thirty"])
        self.assertEqual((parts(rows[1]), rows[1]["switches"]), ([14, 6, 0, 10, 0], 2))
        self.assertAlmostEqual(rows[1]["latency_p50_ns"], 2 * MS, delta=0.02 * 2 * MS)
        self.assertEqual((rows[1]["latency_max_ns"], rows[0]["latency_max_ns"]), (4 * MS, None))

    def test_without_wakeups_the_row_says_so_and_has_no_latency(self):
        (row,) = self.rows("sched", [e for e in DAY if e[3] != "sched_waking"], "--tid", 10)
        self.assertEqual((row["missed_wakeups"], row["latency_p99_ns"]), (1, None))

    def test_a_recording_that_lacks_the_events_is_refused_with_their_names(self):
        for view, words in [
            ("states", "sched_switch"),
            ("sched", "sched_switch"),
            ("syscalls", "raw_syscalls"),
            ("io", "block_rq_issue"),
            ("spans", "PMUTRACE_MARKER"),
        ]:
            self.assertEqual(self.rows(view, [wake(0, 20), event(1, "other")], status=1), [])
            self.assertIn(words, self.said)

    def test_files_on_one_clock_merge_and_others_are_refused(self):
        tracefile.write("a.dat", [e for e in DAY if e[3] == "sched_switch"], names=NAMES)
        tracefile.write("b.dat", DAY, names=NAMES)
        self.assertEqual(self.ask("sched", "-i", "a.dat", "-i", "b.dat"), self.rows("sched", DAY))
        tracefile.write("b.dat", DAY, clock="local")
        self.ask("sched", "-i", "a.dat", "-i", "b.dat", status=1)
        self.assertRegex(self.said, "b.dat: .*different clocks")


class Syscalls(Views):
    def test_calls_errors_and_lengths(self):
        events = [*call(0, 1, 0), *call(2, 5, 0, -11), *call(6, 16, 1, -5000), *call(17, 18, 9999)]
        columns = "name", "calls", "errors", "total_ns", "max_ns", "complete"
        self.assertEqual(
            [[row[name] for name in columns] for row in self.rows("syscalls", events)],
            [
                ["write", 1, 0, 10 * MS, 10 * MS, True],
                ["read", 2, 1, 4 * MS, 3 * MS, True],
                ["syscall 9999", 1, 0, MS, MS, True],
            ],
        )

    def test_a_32_bit_program_is_known_by_its_exec_or_its_pointers(self):
        def names(events, **file):
            return {row["name"]: row["calls"] for row in self.rows("syscalls", events, **file)}

        def execute(time, old, new):
            return [event(time, "sys_enter", id=old), event(time + 1, "sys_exit", id=new)]

        events = [*execute(0, 59, 11), *call(2, 3, 4), *execute(4, 11, 59), *call(6, 7, 39)]
        self.assertEqual(names(events), {"execve": 2, "write": 1, "getpid": 1})
        narrow = [*call(0, 1, 4, args=[1, 0xFFD01234]), *call(2, 3, 20)]
        for arch in "x86_64", "aarch64":
            self.assertEqual(names(narrow, arch=arch), {"write": 1, "getpid": 1})
        self.assertEqual(names(narrow, arch="ppc64"), {"syscall 4": 1, "syscall 20": 1})
        self.assertEqual(names(call(0, 1, 4, args=[0xFFD01234, 1 << 40])), {"stat": 1})

    def test_percentiles_are_within_two_percent(self):
        dice, events, lengths, time = random.Random(1), [], [], 0
        for _ in range(700):
            lengths.append(round(10 ** dice.uniform(1, 10)))
            events += call(time / MS, (time + lengths[-1]) / MS, 0)
            time += lengths[-1] + 10
        (row,) = self.rows("syscalls", events)
        lengths.sort()
        self.assertEqual((row["total_ns"], row["max_ns"]), (sum(lengths), lengths[-1]))
        for percent in 50, 99:
            exact = lengths[math.ceil(len(lengths) * percent / 100) - 1]
            self.assertAlmostEqual(row[f"p{percent}_ns"], exact, delta=0.02 * exact)

    def test_calls_at_the_edges_are_clipped(self):
        events = [event(0, "other"), call(0, 4, 7)[1], *call(5, 6, 0), call(8, 0, 0)[0]]
        events.append(event(10, "other", tid=20, cpu=1))
        for options, poll, read in ([], 4, 3), (["--start", at(3), "--end", at(9)], 1, 2):
            rows = self.rows("syscalls", events, *options)
            self.assertEqual(
                {r["name"]: r["total_ns"] / MS for r in rows}, {"poll": poll, "read": read}
            )

    def test_a_call_that_two_events_tell_of_counts_once(self):
        events = []
        for time in 0, 10:
            enter, leave = call(time, time + 2, 0)
            events += [
                enter,
                event(time + 1, "sys_enter_read"),
                leave,
                event(time + 3, "sys_exit_read"),
            ]
        (row,) = self.rows("syscalls", events)
        self.assertEqual((row["name"], row["calls"], row["total_ns"]), ("read", 2, 4 * MS))

    def test_a_loss_shows_in_the_row(self):
        events = [*call(0, 1, 0), call(2, 0, 0)[0], call(0, 50, 0, lost=3)[1]]
        (row,) = self.rows("syscalls", events)
        self.assertEqual((row["total_ns"], row["complete"]), (MS, False))

    def test_a_number_is_named_for_the_machine_that_recorded_it(self):
        names = {"x86_64": "uname", "aarch64": "read", "i686": "dup2", "vax": "syscall 63"}
        for arch, name in names.items():
            self.assertEqual(self.rows("syscalls", call(0, 1, 63), arch=arch)[0]["name"], name)

    def test_names_agree_with_this_machines_headers(self):
        need("cc")
        if platform.machine() not in ("x86_64", "aarch64"):
            raise SkipTest("needs x86-64 or arm64")
        macros = self.call("cc", "-E", "-dM", "-include", "asm/unistd.h", "-xc", "/dev/null").stdout
        numbers = {n: int(v) for n, v in re.findall(r"__NR_(\w+) (\d+)$", macros, re.M)}
        numbers = {name: n for name, n in numbers.items() if n <= 450 and "syscall" not in name}
        events = [e for n in sorted(numbers.values()) for e in call(2 * n, 2 * n + n / 1000, n)]
        rows = self.rows("syscalls", events, arch=platform.machine())
        self.assertGreater(len(numbers), 250)
        self.assertEqual({row["name"]: row["total_ns"] // 1000 for row in rows}, numbers)


class Io(Views):
    def summary(self, events, *options):
        rows = self.rows("io", events, *options)
        self.assertEqual({row["device"] for row in rows}, {"8:16"})
        return {r["kind"]: (r["requests"], r["bytes"], r["total_ns"] / MS) for r in rows}

    def test_requests_pair_across_tasks_and_out_of_order(self):
        events = [
            request(0, "rq_issue", 100),
            request(1, "rq_issue", 200, "RA", 16),
            request(2, "rq_issue", 200, "R", 16),
            request(3, "rq_issue", 0, "FF", 0),
            request(4, "rq_complete", 200, "RA", 16, tid=0),
            request(5, "rq_complete", -1, "FF", 0, tid=20),
            request(5, "rq_complete", 0, "WS", 0, tid=20),
            request(7, "rq_complete", 200, "R", 16, tid=0),
            request(9, "rq_complete", 100, tid=30),
        ]
        self.assertEqual(
            self.summary(events), {"write": (1, 4096, 9), "read": (2, 16384, 8), "flush": (1, 0, 2)}
        )

    def test_a_request_that_is_requeued_or_completes_in_parts_counts_once(self):
        events = [request(0, "rq_issue", 8), request(1, "rq_requeue", 8), request(2, "rq_issue", 8)]
        events += [
            request(3, "rq_complete", 8, sectors=2),
            request(6, "rq_complete", 10, sectors=6),
        ]
        self.assertEqual(self.summary(events), {"write": (1, 4096, 6)})

    def test_a_request_belongs_to_the_task_that_made_it(self):
        events = [request(0, "getrq", 8), request(1, "rq_issue", 8, tid=20)]
        events += [request(2, "rq_issue", 80, tid=20), request(3, "rq_complete", 8, tid=0)]
        events.append(event(10, "other"))
        self.assertEqual(self.summary(events, "--comm", "ten"), {"write": (1, 4096, 2)})
        self.assertEqual(self.summary(events, "--comm", "twenty"), {"write": (1, 4096, 8)})


class Spans(Views):
    def test_the_parts_of_nested_spans_and_the_cause_of_the_largest(self):
        outer, inner, last = self.rows("spans", MARKED)
        self.assertEqual((outer["name"], parts(outer)), ("outer", [8, 6, 0, 10, 0]))
        self.assertEqual((inner["name"], parts(inner)), ("inner", [2.5, 4, 0, 10, 0]))
        for row in outer, inner:
            blame = row["cause"], row["waker_tid"], row["waker_comm"], row["faults"]
            self.assertEqual(blame, ("lock", 20, "twenty", 1))
        self.assertEqual((parts(last), last["cause"]), ([3, 0, 0, 0, 0], "cpu"))
        self.assertEqual([row["complete"] for row in (outer, last)], [True, False])

    def test_a_wait_for_a_cpu_blames_the_thread_that_had_it(self):
        (row,) = self.rows("spans", MARKED, "--start", at(2.5), "--end", at(5.25))
        self.assertEqual((row["start_ns"], parts(row)), (at(2.5), [0.75, 2, 0, 0, 0]))
        self.assertEqual((row["cause"], row["waker_comm"]), ("run-queue", "thirty"))

    def test_many_short_waits_of_one_cause_outweigh_a_longer_one(self):
        events = [switch(0, 0, 0, RUNNING, 10), mark(0, "B|10|job")]
        for start, end, number in (1, 6, 35), (7, 10, 74), (11, 14, 74):
            enter, leave = call(start, end, number)
            events += [
                enter,
                switch(start, 0, 10, ASLEEP, 0),
                switch(end, 0, 0, RUNNING, 10),
                leave,
            ]
        (row,) = self.rows("spans", events)
        self.assertEqual((row["sleeping_ns"], row["cause"]), (11 * MS, "io"))

    def test_lost_time_is_the_unknown_part(self):
        events = [e for e in MARKED if e[0] < 10]
        events += [event(10, "other", tid=20, cpu=1), event(14, "other", tid=20, cpu=1, lost=9)]
        outer, *_ = self.rows("spans", events + [e for e in MARKED if e[0] > 10])
        self.assertEqual((parts(outer), outer["complete"]), ([8, 6, 0, 6, 4], False))

    def test_a_span_that_began_before_the_recording_has_no_name(self):
        (row,) = self.rows("spans", sorted([*DAY, mark(21, "E|10")], key=lambda each: each[0]))
        self.assertEqual(
            (row["name"], row["start_ns"], parts(row)), (None, at(0), [5, 6, 0, 10, 0])
        )

    def test_with_no_switches_all_of_a_span_is_unknown(self):
        (row,) = self.rows("spans", [mark(0, "B|10|job"), mark(7, "E|10")])
        self.assertEqual(
            (parts(row), row["cause"], row["faults"]), ([0, 0, 0, 0, 7], "unknown", None)
        )

    def test_a_span_narrows_every_view(self):
        only = "--span", "inner"
        expected = [
            ("running", 5.5, 6),
            ("blocked", 6, 16),
            ("runnable", 16, 20),
            ("running", 20, 22),
        ]
        self.assertEqual(self.states(MARKED, *only), expected)
        self.assertEqual(
            [parts(r) for r in self.rows("sched", MARKED, *only)], [[2.5, 4, 0, 10, 0]]
        )
        self.assertEqual([row["name"] for row in self.rows("syscalls", MARKED, *only)], ["futex"])
        self.assertEqual(
            [r["name"] for r in self.rows("spans", MARKED, "--span", "out*")], ["outer"]
        )
        self.rows("sched", MARKED, "--span", "absent", status=1)
        self.assertIn("no span 'absent'", self.said)


class ReferenceFiles(Views):
    def unpack(self, name):
        if name.endswith("zstd"):
            return shared(f"traces/{name}.dat")
        Path("in.dat").write_bytes(lzma.decompress(shared(f"traces/{name}.dat.xz").read_bytes()))
        return "in.dat"

    def test_a_threads_stretches_follow_each_other_without_a_hole(self):
        for name in "x64-sched-v6", "rt-extract-lost-v7-zstd", "ppc64le-sched-v6", "pub-trappy-raw":
            ends, rows = {}, self.ask("states", "-i", self.unpack(name))
            self.assertGreater(len(rows), 10, name)
            for row in rows:
                self.assertEqual(ends.get(row["tid"], row["start_ns"]), row["start_ns"], name)
                ends[row["tid"]] = row["start_ns"] + row["duration_ns"]

    def test_trace_cmds_recording_of_one_command_has_the_states_of_only_that(self):
        for name, command in (
            ("x64-allevents-v7-zstd", "ls"),
            ("x64-procmap-hook-v7-zstd", "trace-cmd"),
        ):
            rows = self.ask("sched", "-i", self.unpack(name))
            self.assertGreater(len(rows), 3)
            self.assertEqual([row["comm"] for row in rows if any(parts(row)[:4])], [command])

    def test_raw_calls_of_other_machines_get_likely_names(self):
        for name in "s390x-instances-v7-none", "ppc64le-instances-v7-none", "i386-lost-v6":
            names = {row["name"] for row in self.ask("syscalls", "-i", self.unpack(name))}
            self.assertLessEqual({"read", "write"}, names, name)
            self.assertEqual([each for each in names if " " in each], [], name)
