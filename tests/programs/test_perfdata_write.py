"""Writing perf.data with the programs: perf and our own reader must agree on what it holds."""

import json
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness import built, need, run_alone, shared
from listing import LOST, MAP, SAMPLE, TRACE, Reading, of_type, text
from perfdata import Recording
from probes import (
    has_feature,
    need_feature,
    need_kernel_events,
    need_root,
    need_tracefs,
    need_user_events,
)

UNWOUND = 4
PROFILE = ["pmutrace-profile", "-e", "cpu-clock:u", "-F", "2000"]


def workload(name):
    return built(f"tests/workloads/profile/workload-{name}")


class Writing(Reading):
    def convert(self, source, *options, to="copy.data", status=0):
        words = ["-i", source, "-o", to, "--format", "perf", *options]
        return self.call("pmutrace-convert", *words, status=status)

    def folded(self, source, *options):
        words = ["-i", source, "-o", "-", "--format", "folded", *options]
        lines = self.call("pmutrace-convert", *words, errors="replace").stdout.splitlines()
        return Counter({line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines})

    def perf(self, command, source, *options):
        need("perf")
        return self.call("perf", command, "-f", "-i", source, *options, errors="replace").stdout

    def check_samples_with_perf(self, source):
        records, end = self.read(source)
        lines = self.perf("script", source, "-G", "--ns", "-F", "tid,time,period,event,ip")
        ours = [
            [
                str(sample["tid"]),
                f"{sample['time'] // 10**9}.{sample['time'] % 10**9:09}:",
                str(sample["period"]),
                *(text(end["events"][sample["event"]]["name"]) + ":").split(),
                f"{sample['ip']:x}",
            ]
            for sample in of_type(records, SAMPLE, TRACE)
        ]
        self.assertEqual([line.split() for line in lines.splitlines() if line], ours)
        return ours

    def check_stacks_with_perf(self, source):
        """Compare the functions of the workload: perf names fewer of the C library's than we do."""
        own = {"main", "split", "hot60", "warm30", "cold10", "deep", "recurse", "compare"}
        theirs, ours = Counter(), Counter()
        script = self.perf("script", source, "--no-inline", "-F", "period,ip,sym")
        for sample in script.strip().split("\n\n"):
            period, *frames = sample.strip().split("\n")
            names = [frame.split()[1] for frame in reversed(frames)]
            theirs[tuple(name for name in names if name in own)] += int(period)
        for stack, weight in self.folded(source).items():
            if "unsampled" not in stack:
                ours[tuple(name for name in stack.split(";") if name in own)] += weight
        self.assertEqual(ours, theirs)
        report = self.perf("report", source, "--stdio", "-g", "none", "--no-children")
        self.assertIn(f"Event count (approx.): {ours.total()}\n", report)
        return ours


class Reference(Writing):
    def test_each_recording_keeps_its_records_and_perf_counts_the_manifests_totals(self):
        manifest = json.loads(shared("profiles/manifest.json").read_text())
        self.assertGreaterEqual(len(manifest), 30)
        changed = {"user_stack", "user_stack_size", "registers", "stack", "chain_flags", "inode"}
        Path("nowhere").mkdir()
        for name, facts in manifest.items():
            with self.subTest(name):
                self.convert(shared("profiles") / name, "--symfs", "nowhere")
                (before, source), (after, copy) = map(
                    self.read, [shared("profiles") / name, "copy.data"]
                )
                self.assertEqual(len(after), len(before))
                for old, new in zip(before, after, strict=True):
                    keys = old.keys() - (changed if "dwarf" in name else {"inode"})
                    keys -= {"event"} if old["type"] == LOST else set()
                    if any(old[key] != new[key] for key in keys):
                        self.assertEqual(new, old)
                self.assertEqual({**copy, "compression": 0}, {**source, "compression": 0})
                theirs, wanted = Counter(), Counter()
                for line in self.perf(
                    "script", "copy.data", "-G", "-F", "pid,tid,period,event"
                ).splitlines():
                    task, period, event = line.split(maxsplit=2)
                    theirs.update({(event.strip()[:-1], task, "samples"): 1})
                    theirs.update({(event.strip()[:-1], task, "period_sum"): int(period)})
                for event, totals in facts["events"].items():
                    for thread in totals["threads"]:
                        for what in ["samples", "period_sum"]:
                            wanted[event, f"{thread['pid']}/{thread['tid']}", what] += thread[what]
                self.assertEqual(theirs, wanted)

    def test_names_and_lines_go_along_and_missing_ones_can_be_found_later(self):
        source, symfs = shared("profiles/own/fp.data"), ["--symfs", shared("profiles/symfs")]
        wanted = self.folded(source, *symfs, "--inline")
        self.assertTrue(any("demo::Box<int>::spin(int, int)" in stack for stack in wanted))
        self.convert(source, *symfs)
        # This machine may have debug files that would name more.
        nowhere = ["--symfs", "nowhere"]
        Path("nowhere").mkdir()
        self.assertEqual(self.folded("copy.data", *nowhere, "--inline"), wanted)
        for options in (nowhere, [*symfs, "--no-lines"]):
            self.convert(source, *options)
            self.assertEqual(self.folded("copy.data", *symfs, "--inline"), wanted)

    def test_traces_become_tracepoint_samples(self):
        need_feature("ZSTD")
        for name in ["x64-instances", "x64-lostlive", "s390x-marker", "x64-date"]:
            with self.subTest(name):
                source = shared(f"traces/{name}-v7-zstd.dat")
                self.convert(source)
                (before, old), (after, new) = self.read(source), self.read("copy.data")
                keys = ["type", "time", "cpu", "tid", "period", "data"]
                self.assertEqual(
                    [[record[key] for key in keys] for record in of_type(after, TRACE, LOST)],
                    [[record[key] for key in keys] for record in before],
                )
                self.assertEqual((new["lost"], new["gaps"]), (old["lost"], old["gaps"]))
                self.check_samples_with_perf("copy.data")
        done = self.convert(shared("traces/rt-latency-v7-zstd.dat"), to="text.data", status=1)
        self.assertIn("latency tracer's text", done.stderr)


class Made(Writing):
    def setUp(self):
        super().setUp()
        self.made = Recording(attr_size=64)
        self.original = self.made.file([self.made.sample(t, t % 2) for t in range(1, 11)])
        Path("in.data").write_bytes(self.original)

    def test_cuts_keep_what_was_asked_for(self):
        cuts = {
            ("--start", "3", "--end", "6"): [3, 4, 5, 6],
            ("--event", "page-faults"): [1, 3, 5, 7, 9],
            ("--cpu", "1", "--compression", "none"): list(range(1, 11)),
            ("--cpu", "0"): [],
        }
        for options, times in cuts.items():
            self.convert("in.data", *options)
            samples = self.check_samples_with_perf("copy.data")
            self.assertEqual([int(sample[1][2:-1]) for sample in samples], times)

    def test_the_input_is_replaced_only_if_nothing_is_lost_unasked(self):
        unknown = self.made.file([self.made.sample(1), self.made.side(17, 2, bytes(24))])
        Path("unknown.data").write_bytes(unknown)
        keep = "--keep-stack-copies"
        refusals = [
            ("in.data", [keep, "--start", "99"], "no records"),
            ("in.data", [], "lacks"),
            ("unknown.data", [keep], "lacks"),
        ]
        for path, options, words in refusals:
            self.assertIn(words, self.convert(path, *options, to=path, status=1).stderr)
        self.assertEqual(Path("in.data").read_bytes(), self.original)
        self.assertEqual(Path("unknown.data").read_bytes(), unknown)
        self.convert("in.data", keep, "--end", "4", to="in.data")
        samples, _ = self.read("in.data")
        self.assertEqual([sample["time"] for sample in samples], [1, 2, 3, 4])
        self.assertEqual({sample["user_stack"] for sample in samples}, {b"stack...".hex()})

    def test_a_damaged_input_gives_no_copy_and_a_copy_is_as_private_as_its_source(self):
        Path("bad.data").write_bytes(
            self.made.pipe([self.made.sample(1), self.made.sample(2)])[:-8]
        )
        self.assertIn("cut short", self.convert("bad.data", status=1).stderr)
        self.assertEqual(sorted(os.listdir()), ["bad.data", "in.data"])
        Path("bad.data").chmod(0o600)
        self.convert("bad.data", "--salvage")
        records, end = self.read("copy.data")
        self.assertEqual(([record["type"] for record in records], end["gaps"]), ([LOST, SAMPLE], 1))
        self.assertEqual(Path("copy.data").stat().st_mode & 0o77, 0)

    def test_damage_to_a_copy_is_found(self):
        words = ["pmutrace-convert", "-i", "in.data", "--format", "perf", "-o", "-"]
        piped = self.call(*words, text=False).stdout
        self.assertEqual(len(self.read(piped, piped=True)[0]), 10)
        need("perf")
        script = self.call("perf", "script", "-i", "-", "-G", "-F", "time", input=piped, text=False)
        self.assertEqual(len(script.stdout.splitlines()), 10)
        self.refused(piped[:-88], "before its last record")
        if has_feature("ZSTD"):
            self.refused(piped[:-90] + bytes([piped[-90] ^ 1]) + piped[-89:], "checksum")

    def test_options_of_other_formats_are_refused(self):
        for option in ["--file-version=7", "--unchecked", "--off-cpu", "--inline", "-iin.data"]:
            self.convert("in.data", option, status=2)
        self.assertIn("zstd", self.convert("in.data", "--compression", "zlib", status=1).stderr)
        self.call("pmutrace-convert", "-i", "in.data", "-o", "x", "--keep-stack-copies", status=2)


class Live(Writing):
    def setUp(self):
        super().setUp()
        need_user_events()

    def test_perf_shows_our_samples_and_unwound_stacks_also_after_a_cut(self):
        self.call(*PROFILE, "-o", "run.data", "--", workload("nofp"), "split", 200)
        samples = self.check_samples_with_perf("run.data")
        stacks = self.check_stacks_with_perf("run.data")
        self.assertEqual(stacks.most_common(1)[0][0], ("main", "split", "hot60"))
        unwound = [s for s in self.read("run.data")[0] if s.get("chain_flags") == UNWOUND]
        self.assertEqual({(len(s["registers"]), s["user_stack_size"]) for s in unwound}, {(0, 0)})
        middle = samples[len(samples) // 2][1][:-1]
        self.convert("run.data", "--start", middle)
        self.assertEqual(self.check_samples_with_perf("copy.data"), samples[len(samples) // 2 :])
        self.assertIn(("main", "split", "cold10"), self.check_stacks_with_perf("copy.data"))

    def test_perfs_own_file_keeps_its_header_and_ours_can_be_replaced(self):
        need("perf")
        record = ["perf", "record", "-qNB", "--no-bpf-event", "-o", "perf.data"]
        self.call(*record, "-e", "faults:u", "-c", 1, "true")
        self.assertIn("sections", self.convert("perf.data", to="perf.data", status=1).stderr)
        self.assertIn(
            "cmdline", self.call("perf", "report", "--header-only", "-i", "perf.data").stdout
        )
        self.convert("perf.data")
        self.convert("copy.data", to="copy.data")

    def test_stack_memory_is_stored_only_when_asked_for(self):
        need("perf")
        record = ["perf", "record", "-qNB", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "500"]
        self.call(
            *record,
            "--call-graph",
            "dwarf",
            "-o",
            "perf.data",
            "--",
            workload("nofp"),
            "split",
            100,
        )
        wanted = self.check_stacks_with_perf("perf.data")
        for options in ([], ["--keep-stack-copies"]):
            self.convert("perf.data", "--compression", "none", *options)
            self.assertEqual(b"hunter2" in Path("copy.data").read_bytes(), bool(options))
            self.assertEqual(self.check_stacks_with_perf("copy.data"), wanted)
            flags = {sample["chain_flags"] for sample in of_type(self.read("copy.data")[0], SAMPLE)}
            self.assertEqual(UNWOUND in flags, not options)

    def test_names_outlast_the_program(self):
        shutil.copy(workload("fp"), "program")
        self.call(*PROFILE, "-o", "run.data", "--", "./program", "split", 100)
        before = self.folded("run.data", "--inline")
        self.assertTrue(any(";main;split;hot60" in stack for stack in before))
        shutil.copyfile(workload("waits"), "program")
        self.assertEqual(self.folded("run.data", "--inline"), before)
        Path("program").unlink()
        self.convert("run.data")
        self.assertEqual(self.folded("copy.data", "--inline"), before)

    def test_perf_can_name_the_kernels_functions(self):
        need_root()
        need_kernel_events()
        copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=20000", "status=none"]
        self.call("pmutrace-profile", "-F", "2000", "-o", "run.data", "--", *copy)
        (kernel, *_) = of_type(self.read("run.data")[0], MAP)
        self.assertIn(bytes.fromhex(kernel["build_id"]), Path("/sys/kernel/notes").read_bytes())
        self.assertIn("vfs_read", self.perf("script", "run.data", "-F", "ip,sym"))
        self.assertTrue(any("vfs_read" in stack for stack in self.folded("run.data")))

    def test_marks_waits_and_tracepoints_are_in_the_recording(self):
        need_kernel_events()
        script = 'echo hello > "$PMUTRACE_MARKER"; sleep 0.05'
        options = ["--marks", "--off-cpu", "-e", "cpu-clock,sched:sched_process_exec"]
        self.call(
            *need_tracefs(),
            "pmutrace-profile",
            *options,
            "-o",
            "run.data",
            "--",
            "sh",
            "-c",
            script,
        )
        self.check_samples_with_perf("run.data")
        shown = self.perf("script", "run.data", "-G", "--show-switch-events")
        for words in ["hello", "filename=", "PERF_RECORD_SWITCH"]:
            self.assertIn(words, shown)
        self.call("pmutrace-convert", "-i", "run.data", "-o", "run.json")
        self.assertIn("hello", Path("run.json").read_text())
        waits = self.folded("run.data", "--off-cpu")
        self.assertGreater(sum(n for stack, n in waits.items() if "nanosleep" in stack), 49_000_000)

    def start(self, *words):
        recorder = subprocess.Popen(words, stderr=subprocess.DEVNULL, start_new_session=True)
        self.addCleanup(recorder.wait)
        self.addCleanup(os.killpg, recorder.pid, signal.SIGKILL)
        return recorder

    @run_alone
    def test_a_killed_recorder_leaves_all_but_its_last_second(self):
        draw = random.Random(12)
        names = [f"{i}.data" for i in range(3)]
        options = ["-e", "page-faults:u", "-c", "20", "--no-lines"]
        loop = ["sh", "-c", "while sleep 0.05; do :; done"]
        recorders = [self.start("pmutrace-profile", *options, "-o", n, "--", *loop) for n in names]
        time.sleep(1.2)
        for name, recorder in zip(names, recorders, strict=True):
            time.sleep(draw.random() / 2)
            killed = time.monotonic_ns()
            recorder.kill()
            os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
            samples = self.check_samples_with_perf(f"{name}.partial")
            self.assertGreater(float(samples[-1][1][:-1]) * 1e9, killed - 1e9)
            self.assertGreater(self.folded(f"{name}.partial").total(), 0)
            self.assertFalse(Path(name).exists())
        again = ["pmutrace-profile", *options, "-o", names[0]]
        self.assertIn("partial", self.call(*again, "--", "true", status=1).stderr)
        self.convert(f"{names[0]}.partial")
        self.assertEqual(Path("copy.data").read_bytes()[8:16], struct.pack("=Q", 104))
        self.call(*again, "--overwrite", "--", "true")

    def test_a_full_disk_ends_the_recording_and_not_the_command(self):
        prefix = need_tracefs()
        Path("small").mkdir()
        loop = "for i in $(seq 150); do /bin/true; done; touch ended"
        for pages in random.Random(12).sample(range(8, 24), 2):
            script = (
                f"mount -t tmpfs -o size={4 * pages}k none small && pmutrace-profile --no-lines "
                f"-e page-faults:u -c 1 --call-graph fp -o small/run.data -- sh -c '{loop}'; "
                "status=$?; cp small/* .; exit $status"
            )
            done = self.call(*prefix, "sh", "-c", script, status=1)
            self.assertRegex(done.stderr, re.compile("No space.*run.data.partial", re.S))
            Path("ended").unlink()
            self.assertEqual(Path("run.data.partial").stat().st_size, pages * 4096)
            self.assertGreater(len(of_type(self.read("run.data.partial")[0], SAMPLE)), 10 * pages)
