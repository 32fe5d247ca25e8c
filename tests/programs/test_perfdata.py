"""Reading perf.data: reference recordings, the installed perf's, and files of our own making."""

import json
import re
import shutil
from collections import Counter
from itertools import product
from pathlib import Path

from harness import need, shared
from listing import (
    BUSY,
    EXIT,
    FORK,
    LOST,
    MAP,
    NAME,
    SAMPLE,
    SWITCH_IN,
    SWITCH_OUT,
    THROTTLE,
    UNSUPPORTED,
    UNTHROTTLE,
    Reading,
    of_type,
    text,
)
from perfdata import BRANCHES, DEFERRED, KERNEL, LATE_FIELDS, PID, THREAD, USER, Custom, Recording
from probes import has_feature, need_feature, need_tracefs, need_user_events

NOT_FOUND = -4
PACKED = ["-z"] * has_feature("ZSTD")
FROM_BRANCHES, NO_USER = 1, 2


class Reference(Reading):
    def test_samples_periods_and_side_band_agree_with_the_manifest(self):
        manifest = json.loads(shared("profiles/manifest.json").read_text())
        kinds = {
            (MAP,): ("1", "10"),
            (NAME,): ("3",),
            (EXIT,): ("4",),
            (FORK,): ("7",),
            (THROTTLE,): ("5",),
            (UNTHROTTLE,): ("6",),
            (SWITCH_IN, SWITCH_OUT): ("14", "15"),
        }
        self.assertGreaterEqual(len(manifest), 30)
        for name, facts in manifest.items():
            with self.subTest(name):
                records, end = self.read(shared("profiles") / name)
                ours, theirs = Counter(), Counter()
                for sample in of_type(records, SAMPLE):
                    key = text(end["events"][sample["event"]]["name"]), sample["pid"], sample["tid"]
                    ours.update({(*key, "samples"): 1, (*key, "period_sum"): sample["period"]})
                for event, totals in facts["events"].items():
                    for thread, what in product(totals["threads"], ["samples", "period_sum"]):
                        theirs[event, thread["pid"], thread["tid"], what] += thread[what]
                self.assertEqual(ours, theirs)
                for types, numbers in kinds.items():
                    wanted = sum(facts["record_counts"].get(number, 0) for number in numbers)
                    self.assertEqual(len(of_type(records, *types)), wanted, types)

    def test_samples_have_the_name_that_their_thread_had_then(self):
        manifest = json.loads(shared("profiles/manifest.json").read_text())
        for name in ["own/fp.data", "own/dwarf.data", "own/zstd.data", "own/pipe.data"]:
            samples = of_type(self.read(shared("profiles") / name)[0], SAMPLE)
            threads = [t for event in manifest[name]["events"].values() for t in event["threads"]]
            self.assertEqual(
                {(sample["tid"], text(sample["comm"])) for sample in samples},
                {(thread["tid"], comm) for thread in threads for comm in thread["comms"]},
            )

    def test_the_size_of_a_batch_changes_nothing(self):
        for name in ["group-read", "zstd", "dwarf"]:
            path = shared(f"profiles/own/{name}.data")
            self.assertEqual(
                of_type(self.read(path, capacity=1)[0], SAMPLE),
                of_type(self.read(path, capacity=1024)[0], SAMPLE),
            )

    def test_a_second_reading_gives_the_same(self):
        for name in ["group-read", "zstd", "pipe"]:
            path = shared(f"profiles/own/{name}.data")
            self.assertEqual(self.read(path, again=True), self.read(path))

    def folded(self, name, *options):
        folder = shared("perf-7.2")
        words = ["-i", folder / name, "--symfs", folder / "symfs", "--format", "folded", "-o", "-"]
        lines = self.call("pmutrace-convert", *words, *options).stdout.splitlines()
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}

    def test_the_recordings_of_perf_7_2_have_its_samples_and_their_callers(self):
        counts = {"deferred": 601, "threads": 623, "inject-b-from-pipe": 569, "no-user-chain": 576}
        for name, count in {**counts, "offcpu-old": 76, "offcpu-new": 76}.items():
            samples = of_type(self.read(shared(f"perf-7.2/{name}.data"))[0], SAMPLE)
            self.assertEqual(len(samples), count, name)
        stacks = self.folded("deferred.data", "--weight", "samples")
        leaves = {stack: n for stack, n in stacks.items() if stack.endswith("th;mid;leaf_user")}
        self.assertEqual(
            {";main;" in stack: n for stack, n in leaves.items()}, {True: 132, False: 130}
        )
        for name in ["offcpu-old.data", "offcpu-new.data"]:
            ((stack, weight),) = self.folded(name, "--off-cpu").items()
            self.assertEqual((stack.split(";")[-2:], weight), (["mid", "leaf_user"], 25_000_000))

    def test_a_recording_that_is_cut_anywhere_is_refused_and_salvaged(self):
        for name in ["fp", "zstd"]:
            whole = shared(f"profiles/own/{name}.data").read_bytes()
            times = {sample["time"] for sample in of_type(self.read(whole)[0], SAMPLE)}
            kept = []
            for size in [*range(1000, len(whole), len(whole) // 8), len(whole) - 1]:
                self.assertEqual(self.refused(whole[:size], f"offset {size}")[1]["position"], size)
                records, end = self.read(whole[:size], salvage=True)
                kept.append({sample["time"] for sample in of_type(records, SAMPLE)})
                self.assertIn(size, end["damage"])
            self.assertEqual(kept, sorted(kept))
            self.assertEqual(kept[-1], times)


class Made(Reading):
    def check_story(self, records, end, registers=(11, 12)):
        self.assertEqual(
            [(record["type"], record["time"]) for record in records],
            [(NAME, 10), (MAP, 20), (SAMPLE, 30), (SAMPLE, 40), (SAMPLE, 50), (LOST, 60)],
        )
        wanted = {
            **{"pid": PID, "tid": THREAD, "cpu": 1, "ip": 0x1234, "period": 7, "event": 1},
            **{"address": 0xABC, "stack": [0x1234, 0x1567], "registers": list(registers)},
            **{"user_stack": b"stack...".hex(), "user_stack_size": 8, "comm": b"worker".hex()},
        }
        self.assertEqual({key: records[4][key] for key in wanted}, wanted)
        self.assertEqual(
            [records[1][key] for key in ["start", "length", "offset", "build_id", "path"]],
            [0x1000, 0x2000, 0x3000, bytes(range(20)).hex(), b"/bin/x".hex()],
        )
        self.assertEqual((records[5]["period"], end["lost"]), (37, 37))
        names = [text(event["name"]).split(":")[0] for event in end["events"]]
        self.assertEqual(names, ["cpu-clock", "page-faults"])

    def test_every_form_byte_order_and_attr_size_reads_alike(self):
        for order, size, form in product("<>", [64, 96, 136, 400], ["file", "pipe"]):
            with self.subTest(order=order, size=size, form=form):
                made = Recording(order, size)
                data = getattr(made, form)(made.story())
                registers = (11, 12) if size > 64 else ()
                self.check_story(*self.read(data, piped=form == "pipe"), registers)

    def test_a_record_may_be_split_between_compressed_records(self):
        need_feature("ZSTD")
        made = Recording()
        whole = b"".join(made.story())
        for cut in [3, 100]:
            data = made.file([made.compressed(whole[:cut], 1), made.compressed(whole[cut:], 0)])
            self.check_story(*self.read(data))
        self.refused(made.file([made.record(81, b"not zstd")]), "cannot decompress")

    def test_a_build_id_bit_that_was_meant_for_another_event_is_ignored(self):
        made = Recording()
        mapping = made.mapping(1, b"/x", made.pack("IIQQ", 8, 1, 4242, 0), 2 | 1 << 14)
        (record,), _ = self.read(made.file([mapping]))
        self.assertEqual((record["build_id"], record["inode"]), ("", 4242))

    def test_runs_far_apart_in_a_large_file_are_merged(self):
        made = Recording()
        filler = made.record(60, bytes(40000) + made.pack("QQQ", 0, 0, 0))[:-24]
        runs = [
            made.sample(time) + filler + made.pack("QQQ", time, 0, 100)
            for cpu in range(3)
            for time in range(1 + cpu, 601, 3)
        ]
        records, _ = self.read(made.file(runs))
        self.assertEqual([record["time"] for record in records], list(range(1, 601)))

    def test_a_bad_record_gives_its_offset_after_those_before_it_and_salvage_goes_on(self):
        made = Recording()
        before, after = [made.sample(1), made.sample(2)], [made.sample(t) for t in range(4, 9)]
        offset = len(made.file(before))
        faults = {
            "cannot have type 9 and 0 bytes": made.pack("IHH", 9, 0, 0),
            "cannot have type 0": bytes(64),
            "too short for its fields": made.sample(3, depth=2**61),
            "no known event": made.sample(3, event=9),
        }
        for words, bad in faults.items():
            with self.subTest(words):
                data = made.file([*before, bad, *after])
                records, end = self.refused(data, words)
                self.assertIn(f"offset {offset}", text(end["message"]))
                self.assertEqual((end["position"], len(records)), (offset, 2))
                records, end = self.read(data, salvage=True)
                times = [sample["time"] for sample in of_type(records, SAMPLE)]
                self.assertEqual(times, [1, 2, 4, 5, 6, 7, 8])
                self.assertEqual((end["damage"], end["gaps"]), ([offset], 1))
                self.assertEqual(len(of_type(records, LOST)), 1)

    def test_a_recording_that_perf_never_finished_is_salvaged_whole(self):
        made = Recording()
        data = made.file(made.story())
        data = data[:48] + bytes(8) + data[56:]
        self.refused(data, "did not finish")
        self.check_story(*self.read(data, salvage=True))

    def test_bad_headers_are_refused_with_the_reason(self):
        made = Recording()
        data = made.file(made.story())
        self.refused(data[:12], "offset 12")
        self.refused(data[:16] + made.pack("Q", 3) + data[24:], "offset 16")
        self.refused(data[:32] + made.pack("Q", 144 << 40) + data[40:], "table of events")
        self.refused(made.pipe(made.story())[:-3], "cut short")
        self.refused(b"PERFFILE" + data[8:], "before Linux 3.4", UNSUPPORTED)
        self.refused(data, "perf record -o -", UNSUPPORTED, piped=True)


class Newer(Reading):
    """What perf has learnt to record since the release that is installed, and what needs a PMU."""

    def test_a_sample_keeps_every_field_in_either_byte_order(self):
        for order in "<>":
            made = Custom(BRANCHES | LATE_FIELDS, order=order, branches=1 << 17, registers=6)
            # Mispredicted, after 9 cycles, of type 4.
            flags = 1 | 9 << 4 | 4 << 20 if order == "<" else 1 << 63 | 9 << 44 | 4 << 40
            rest = [1, 0, 0x10, 0x20, flags, 100 | 20 << 32 | 3 << 48, 0x42, 5, 2, 71, 72]
            data = made.file([made.words(1, *rest, 0x9000, 33, 4096, 1 << 21)])
            (sample,), _ = self.read(data)
            wanted = {
                **{"branches": [0x10, 0x20, 1 | 9 << 4 | 4 << 20], "weights": [100, 20, 3]},
                **{"data_source": 0x42, "transaction": 5, "interrupted": [71, 72], "cgroup": 33},
                **{"physical_address": 0x9000, "page_sizes": [4096, 1 << 21], "stack": []},
            }
            self.assertEqual({key: sample[key] for key in wanted}, wanted)

    def test_a_switch_names_the_other_task(self):
        made = Recording()
        switches = [made.side(15, 1, made.pack("II", 8, 9), 1 << 13), made.side(14, 2, b"")]
        records, _ = self.read(made.file(switches))
        self.assertEqual(
            [(record["type"], record.get("other")) for record in records],
            [(SWITCH_OUT, [8, 9]), (SWITCH_IN, None)],
        )

    def test_callers_come_from_a_branch_call_stack(self):
        made = Custom(32 | BRANCHES, branches=1 << 11)
        calls = [2, 0x500, 0x1200, 0, 0x300, 0x4F0, 0]
        in_user = made.words(1, 3, USER, 0x1234, 0xBAD, *calls)
        in_kernel = made.words(2, 4, KERNEL, 0x1234, USER, 0x1210, *calls, misc=1)
        records, _ = self.read(made.file([in_user, in_kernel]))
        self.assertEqual(
            [(record["stack"], record["chain_flags"]) for record in records],
            [
                ([USER, 0x1234, 0x501, 0x301], FROM_BRANCHES),
                ([KERNEL, 0x1234, USER, 0x1210, 0x501, 0x301], FROM_BRANCHES),
            ],
        )

    def test_a_deferred_chain_finds_its_samples_however_late_it_comes(self):
        made = Custom(32, flags=1 << 38)
        waiting = [made.words(time, 4, KERNEL, 0x1234, DEFERRED, 7, misc=1) for time in (1, 2)]
        orphan = made.words(3, 2, DEFERRED, 8)
        # More than a block, in more rounds than the reader sorts over.
        sleep = [made.side(60, 10 + i, bytes(60000)) + made.round() for i in range(20)]
        other_thread = made.side(22, 98, made.pack("QQQ", 7, 1, 0xBAD), tid=THREAD + 1)
        chain = made.side(22, 99, made.pack("QQQQ", 7, 2, 0x10, 0x20))
        for form in (made.file, made.pipe):
            data = form([*waiting, orphan, *sleep, other_thread, chain])
            records, _ = self.read(data, piped=form == made.pipe)
            self.assertEqual(
                [(record["stack"], record["chain_flags"]) for record in records],
                [([KERNEL, 0x1234, USER, 0x10, 0x20], 0)] * 2 + [([], NO_USER)],
            )

    def test_a_wait_has_its_own_task_length_and_stack_and_a_time_within_the_recording(self):
        made = Custom(1024, config=10)
        name = made.record(78, made.pack("QQ", 2, 100) + b"offcpu-time".ljust(16, b"\0"))
        raw = made.pack("IIIQQQQQ4x", 52, 5, 6, 20_000_000, 2, USER, 0x10, 33)
        waits = [made.sample_of(time, raw) for time in (50, 0xFFFFFFFF << 32)]
        records, _ = self.read(made.pipe([name, *waits]))
        wanted = {"time": 50, "pid": 5, "tid": 6, "period": 20_000_000, "stack": [USER, 0x10]}
        self.assertEqual([{key: each[key] for key in wanted} for each in records], [wanted] * 2)

    def test_a_damaged_list_of_build_ids_is_passed_over(self):
        made = Recording()
        entry = made.pack("IHHi", 0, 2, 44, -1) + bytes(range(1, 25)) + b"/x".ljust(8, b"\0")
        mapping = made.mapping(1, b"/x", bytes(24))
        for section, wanted in [(entry, bytes(range(1, 21))), (entry + bytes(12), b"")]:
            records, _ = self.read(made.file([mapping, made.sample(2)], {2: section}))
            self.assertEqual((len(records), records[0]["build_id"]), (2, wanted.hex()))

    def test_the_files_of_a_directory_are_merged_and_a_missing_one_is_named(self):
        made = Recording()
        Path("run").mkdir()
        Path("run/data").write_bytes(made.file([made.name(0, b"w")], {24: made.pack("Q", 1)}))
        self.refused("run", "data.0", NOT_FOUND)
        for ring in range(3):
            samples = [made.sample(time) for time in range(1 + ring, 9001, 3)]
            Path(f"run/data.{ring}").write_bytes(b"".join(samples))
        for path, again in [("run", False), ("run/data", True)]:
            records, _ = self.read(path, again=again)
            self.assertEqual([record["time"] for record in records], list(range(9001)))
        shutil.copy("run/data", "alone")
        self.refused("alone", "name the directory", NOT_FOUND)
        Path("run/data.2").write_bytes(made.sample(1)[:-1])
        self.refused("run", "in data.2")
        Path("run/data.1").unlink()
        self.refused("run", "lacks its file data.1")
        self.assertEqual(len(of_type(self.read("run", salvage=True)[0], SAMPLE)), 3000)


class InstalledPerf(Reading):
    def record(self, *options, command=BUSY, prefix=()):
        need("perf")
        need_user_events()
        Path("perf.data").unlink(missing_ok=True)
        words = [*prefix, "perf", "record", "-q", "-N", "-B", "--no-bpf-event", *options]
        done = self.call(*words, "--", *command, text=False)
        if done.stdout:
            Path("perf.data").write_bytes(done.stdout)

    def test_each_sample_is_as_perf_script_prints_it(self):
        ways = [
            ["-e", "cpu-clock:u", "-g", "-k", "mono", "--switch-events"],
            ["-e", "cpu-clock:u,page-faults:u", "--call-graph", "dwarf,512", "-o", "-"],
            ["-e", "{cpu-clock,page-faults}:u", "-d", "--sample-cpu", *PACKED],
            ["-e", "cpu-clock:u", "--threads=cpu", "-o", "perf.data", *PACKED],
        ]
        for options in ways:
            with self.subTest(options):
                self.record(*options)
                records, end = self.read("perf.data")
                script = ["perf", "script", "-f", "-G", "--ns", "-F", "tid,time,period,event,ip"]
                theirs = [line.split() for line in self.call(*script).stdout.splitlines()]
                ours = [
                    [
                        str(sample["tid"]),
                        f"{sample['time'] // 10**9}.{sample['time'] % 10**9:09}:",
                        str(sample["period"]),
                        text(end["events"][sample["event"]]["name"]) + ":",
                        f"{sample['ip']:x}",
                    ]
                    for sample in of_type(records, SAMPLE)
                ]
                self.assertGreater(len(ours), 5)
                self.assertEqual(sorted(ours), sorted(theirs))
                self.assertEqual(text(end["clock"]), "mono" if "mono" in options else "perf")

    def test_lost_samples_are_counted_once(self):
        burst = "kill -STOP $PPID; for i in 1 2 3 4 5 6; do /bin/true; done; kill -CONT $PPID"
        options = ["-e", "page-faults:u", "-c", "1", "-m", "1"]
        self.record(*options, command=["sh", "-c", f"{burst}; sleep 0.1; /bin/true"])
        records, end = self.read("perf.data")
        script = self.call("perf", "script", "--show-lost-events", "-F", "tid").stdout
        told = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", script)))
        self.assertEqual(sum(loss["period"] for loss in of_type(records, LOST)), end["lost"])
        self.assertGreater(end["lost"], 50)
        self.assertTrue(told <= end["lost"] < 700, (told, end["lost"]))

    def record_tracepoints(self, *options):
        events = "syscalls:sys_enter_write,sched:sched_process_exec,cpu-clock"
        command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=77", "count=300", "status=none"]
        self.record("-e", events, *options, command=command, prefix=need_tracefs())

    def test_tracepoint_samples_convert_to_what_trace_cmd_reads(self):
        need("trace-cmd")
        for version, options in [(7, ["-k", "mono"]), (6, ["-o", "-"])]:
            with self.subTest(version):
                self.record_tracepoints(*options)
                samples = [s for s in of_type(self.read("perf.data")[0], SAMPLE) if s["data"]]
                self.call(
                    *("pmutrace-convert", "-i", "perf.data", "-o", "trace.dat"),
                    *("--file-version", version),
                )
                report = self.call("trace-cmd", "report", "-t", "-R", "trace.dat").stdout
                lines = re.findall(r" dd-\d+ +\[(\d+)\][^:]* (\d+)\.(\d{9}): (\w+): +(.*)", report)
                self.assertEqual(
                    [(int(cpu), int(seconds + rest)) for cpu, seconds, rest, _, _ in lines],
                    [(sample["cpu"], sample["time"]) for sample in samples],
                )
                self.assertRegex(lines[0][4], r"filename=\S*/dd ")
                writes = [line for line in lines if re.search(r"count=(77|0x0*4d)\b", line[4])]
                self.assertEqual(len(writes), 300)
                self.assertEqual(
                    text(self.read("trace.dat")[1]["clock"]), "mono" if version == 7 else "perf"
                )

    def test_a_recording_without_tracepoints_does_not_become_an_empty_trace(self):
        made = Recording()
        Path("perf.data").write_bytes(made.file(made.story()))
        done = self.call("pmutrace-convert", "-i", "perf.data", "-o", "trace.dat", status=1)
        self.assertIn("tracepoint", done.stderr)
        self.assertFalse(Path("trace.dat").exists())
