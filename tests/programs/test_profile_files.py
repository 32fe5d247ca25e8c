"""Profiles of recorded files, against the counts that perf gives for them."""

import atexit
import copy
import functools
import json
import os
import re
import shutil
import tempfile
from collections import Counter
from itertools import takewhile
from pathlib import Path

import perfdata
import profiles
from harness import Case, shared

DEMO = {"split-fp", "split-nofp", "kid"}


def manifest():
    return json.loads(shared("profiles/manifest.json").read_text())


@functools.cache
def symfs():
    """With an empty kallsyms: on the recordings' own kernel, listing it takes most of the time."""
    entries = list(shared("profiles/symfs").iterdir())
    root = tempfile.TemporaryDirectory(prefix="pmutrace-test.")
    atexit.register(root.cleanup)
    for entry in entries:
        Path(root.name, entry.name).symlink_to(entry.resolve())
    Path(root.name, "proc").mkdir()
    Path(root.name, "proc/kallsyms").touch()
    return root


def calls(stack):
    return [frame for frame in stack if not frame.inline_depth]


def event_of(thread, events):
    named = [event for event in events if thread.name.endswith(f" ({event})")]
    return named[0] if len(events) > 1 else next(iter(events))


class Files(Case):
    def convert(self, name, form, *options, output="out", status=0):
        source = name if Path(name).exists() else shared(f"profiles/{name}")
        words = ["-i", source, "-o", output, "--format", form, "--symfs", symfs().name]
        return self.call("pmutrace-convert", *words, *options, status=status)

    def load(self, name, form="firefox", *options):
        self.convert(name, form, *options)
        return profiles.load("out")


class Manifest(Files):
    def test_samples_and_periods_by_event_and_thread(self):
        for name, facts in manifest().items():
            with self.subTest(name):
                expected, found = {}, {}
                for event, totals in facts["events"].items():
                    for each in totals["threads"]:
                        key = event, each["pid"], each["tid"]
                        expected[key] = each["samples"], each["period_sum"]
                for thread in self.load(name).threads:
                    if thread.samples:
                        key = event_of(thread, facts["events"]), thread.pid, thread.tid
                        scale = 1e6 if thread.weight_type == "tracing-ms" else 1
                        weight = sum(round(sample.weight * scale) for sample in thread.samples)
                        before = found.get(key, (0, 0))
                        found[key] = before[0] + len(thread.samples), before[1] + weight
                self.assertEqual(found, expected)

    def test_every_format_has_every_sample(self):
        for name, facts in manifest().items():
            if not re.search("two-events|group-read|zstd|callgraph-", name):
                continue
            with self.subTest(name):
                events = facts["events"]
                total = sum(event["samples"] for event in events.values())
                self.assertEqual(
                    sum(len(t.samples) for t in self.load(name, "gecko").threads), total
                )
                self.convert(name, "pprof", output="out.gz")
                samples = profiles.load_pprof("out.gz").samples
                for event, totals in events.items():
                    self.assertEqual(sum(s.values[event] for s in samples), totals["period_sum"])
                    self.convert(name, "folded", "--event", event)
                    self.assertEqual(profiles.load_folded("out").total(), totals["period_sum"])

    def test_leaves_and_stacks(self):
        listed = {name: f for name, f in manifest().items() if "cpu_clock_demo_only_stacks" in f}
        self.assertTrue(listed)
        for name, facts in listed.items():
            with self.subTest(name):
                leaves, stacks = {}, Counter()
                for thread in self.load(name).threads:
                    for sample in thread.samples:
                        event = event_of(thread, facts["events"])
                        own = list(
                            takewhile(lambda f: f.library in DEMO, calls(sample.stack)[::-1])
                        )
                        if own:
                            leaves.setdefault(event, Counter())[
                                f"{own[0].library}!{own[0].name}"
                            ] += 1
                        if own and event.startswith("cpu-clock"):
                            stacks[";".join(frame.name for frame in own[::-1])] += 1
                self.assertEqual(leaves, facts["leaf_samples_in_demo_binaries"])
                self.assertEqual(stacks, facts["cpu_clock_demo_only_stacks"])


class FaultsOfGeckoPy(Files):
    def test_frames_with_no_symbol_stay_and_are_not_charged_to_a_caller(self):
        os.mkdir("empty")
        named = self.load("own/fp.data")
        summary = self.convert("own/fp.data", "firefox", "--symfs", "empty").stderr
        pairs = [
            (calls(with_names.stack), without.stack)
            for threads in zip(named.threads, profiles.load("out").threads, strict=True)
            for with_names, without in zip(*(each.samples for each in threads), strict=True)
        ]
        self.assertEqual(len(pairs), 453)
        for with_names, without in pairs:
            self.assertEqual([f.library for f in with_names], [f.library for f in calls(without)])
            if without[-1].library in DEMO:
                self.assertRegex(without[-1].name, rf"^{without[-1].library}\+0x[0-9a-f]+$")
        self.assertRegex(summary, r"351 in /opt/demo/split-fp: the file was not found.*symfs")

    def test_what_ran_before_an_exec_keeps_its_name(self):
        self.convert("own/fp.data", "folded", "--weight", "samples")
        found = Counter()
        for stack, count in profiles.load_folded("out").items():
            found[stack[0], stack[-1]] += count
        self.assertEqual((found["split-fp", "before_exec"], found["kid", "after_exec"]), (25, 25))

    def test_a_name_cut_inside_a_character(self):
        for form in ("firefox", "gecko"):
            names = [t.name for t in self.load("own/cut-utf8-name.data", form).threads if t.samples]
            self.assertEqual(names, ["ab日本語ス\ufffd"])

    def test_interval_cpu_time_and_process_names(self):
        for form in ("firefox", "gecko"):
            profile = self.load("own/fp.data", form)
            (thread,) = (each for each in profile.threads if each.tid == 20194)
            self.assertAlmostEqual(profile.meta["interval"], 1000 / 499, places=4)
            self.assertEqual(sum(sample.cpu for sample in thread.samples), 501002000)
            self.assertEqual((thread.name, thread.process), ("split-60-30-10", "split-fp"))

    def test_metadata_is_the_recording_s(self):
        meta = self.load("public/perf.data.armv7.perf_3.14-3.8").meta
        self.assertRegex(meta["oscpu"] + " " + meta["abi"], r"^Linux 3\.8\.\S+ armv7l$")
        shutil.copy(shared("profiles/own/fp.data"), "old.data")
        os.utime("old.data", (1_500_000_000, 1_500_000_000))
        meta = self.load("old.data").meta
        self.assertAlmostEqual(meta["startTime"] + meta["profilingEndTime"], 1.5e12, delta=5)
        # This one has its date inside.
        shutil.copy(shared("profiles/own/switch-buildid.data"), "dated.data")
        os.utime("dated.data", (1_500_000_000, 1_500_000_000))
        self.assertGreater(self.load("dated.data").meta["startTime"], 1.7e12)

    def test_output_is_compact(self):
        self.convert("own/fp.data", "firefox", output="out.json.gz")
        self.assertEqual(Path("out.json.gz").read_bytes()[:2], b"\x1f\x8b")
        text = re.sub(r'"(\\.|[^"\\])*"', "", profiles.read("out.json.gz").decode())
        self.assertNotRegex(text.rstrip("\n"), r"\s")

    def test_categories_come_from_where_the_code_ran(self):
        threads = self.load("public/perf.data.callgraph-3.8").threads
        found = {(f.library, f.category) for t in threads for s in t.samples for f in s.stack}
        kernel = {library for library, category in found if category == "Kernel"}
        self.assertGreater(kernel, {"[kernel.kallsyms]"})
        self.assertTrue(all(library.startswith("[") for library in kernel), kernel)
        self.assertLessEqual({("chrome", "User"), (None, "Other")}, found)

    def test_libraries_lines_and_inlined_functions(self):
        profile = self.load("own/fp.data")
        stacks = [s.stack for t in profile.threads for s in t.samples]
        hot = [stack for stack in stacks if calls(stack)[-1].name == "hot60"]
        self.assertTrue(all(calls(stack)[-1].line and calls(stack)[-1].file for stack in hot))
        self.assertTrue(any(stack[-1].inline_depth for stack in stacks))
        self.assertTrue(all([f.name for f in stack].count("hot60") == 1 for stack in hot))
        (library,) = (each for each in profile.libs if each["name"] == "split-fp")
        self.assertIn(
            bytes.fromhex(library["codeId"]),
            profiles.read(shared("profiles/symfs/opt/demo/split-fp")),
        )

    def test_context_switches_become_markers(self):
        for form in ("firefox", "gecko"):
            threads = self.load("own/switch-buildid.data", form).threads
            waits = [(t, m) for t in threads for m in t.markers if m.end is not None]
            # Of 759 records, each pair is a wait, but for the first and last of a task.
            self.assertAlmostEqual(len(waits), 759 / 2, delta=4)
            self.assertEqual({marker.name for _, marker in waits}, {"Sleeping", "Preempted"})
            for thread, wait in waits:
                self.assertFalse(any(wait.start < s.time < wait.end for s in thread.samples))

    def test_losses_are_in_the_summary(self):
        summary = self.convert("public/perf.data.lost_samples-4.4", "firefox").stderr
        self.assertRegex(summary, r"^191 samples kept.*\n2 lost \(1\.0%\): use a larger buffer")
        (quality,) = profiles.load("out").meta["extra"]
        self.assertEqual(quality["entries"][0]["value"], summary.splitlines())


class Inputs(Files):
    def test_two_recordings_of_one_run_share_their_tracks(self):
        def counts(profile):
            return sorted((t.tid, t.name, len(t.samples)) for t in profile.threads)

        once = counts(self.load("own/fp.data"))
        twice = counts(self.load("own/fp.data", "firefox", "-i", shared("profiles/own/fp.data")))
        self.assertEqual(twice, [(tid, name, 2 * count) for tid, name, count in once])

    def test_a_dash_is_standard_input(self):
        words = ["-i", "-", "-o", "out", "--format", "folded", "--weight", "samples"]
        with shared("profiles/own/fp.data").open() as data:
            self.call("pmutrace-convert", *words, "--symfs", symfs().name, stdin=data)
        self.assertEqual(profiles.load_folded("out").total(), 453)


class Events(Files):
    def folded(self, name, *options):
        self.convert(name, "folded", *options)
        return profiles.load_folded("out")

    def test_the_core_types_of_one_event_go_into_one_graph(self):
        data = shared("perf-7.2/two-core-types.data").read_bytes()
        Path("hybrid").write_bytes(re.sub(rb"(cpu_....)_cycles\0", rb"\1/cycles/", data))
        counted = "--weight", "samples"
        self.assertEqual(self.folded("hybrid", *counted).total(), 677)
        self.assertEqual(self.folded("hybrid", *counted, "--event", "cpu_atom/*").total(), 7)
        self.convert("hybrid", "pprof")
        self.assertEqual(
            [name for name, _ in profiles.load_pprof("out").types], ["samples", "cycles"]
        )

    def test_the_waits_that_perf_measured_are_off_cpu_time(self):
        for form in ("old", "new"):
            name = shared(f"perf-7.2/offcpu-{form}.data")
            work, waits = self.folded(name).total(), self.folded(name, "--off-cpu").total()
            self.assertEqual(waits, 25e6)
            self.assertEqual(self.folded(name, "--wall").total(), work + waits)

    def test_callers_come_from_a_branch_call_stack(self):
        made = perfdata.Custom(perfdata.CALLCHAIN | perfdata.BRANCHES, branches=1 << 11)
        calls = [2, 0x1500, 0x1200, 0, 0x1300, 0x14F0, 0]
        sample = made.words(9, 2, perfdata.USER, 0x1234, *calls)
        Path("lbr").write_bytes(made.file([made.mapping(1, b"/none/x", bytes(24)), sample]))
        (stack,) = self.folded("lbr")
        self.assertEqual(stack[1:], ("x+0x3300", "x+0x3500", "x+0x3234"))

    def test_a_kernel_with_no_mapping_gives_away_no_address(self):
        made = perfdata.Recording()
        kernel = made.pack("Q", 0xFFFFFFFF81234567)
        sample = made.sample(30).replace(made.pack("Q", 0x1234), kernel)
        Path("bare").write_bytes(made.file([made.record(9, sample[8:], misc=1)]))
        for form in ("firefox", "gecko", "folded", "svg"):
            self.assertIn("1 samples kept", self.convert("bare", form).stderr)
            self.assertNotRegex(Path("out").read_text(), r"(?i)81234567|18446744071581156")


class Refusals(Files):
    def test_bad_requests_name_their_cause_and_write_nothing(self):
        for options, status, words in [
            (["--symfs", "nowhere"], 1, "nowhere"),
            (["--event", "cycles"], 1, "no event 'cycles'"),
            (["--cpu", "0"], 1, "--sample-cpu"),
            (["--off-cpu"], 1, "--switch-events"),
            (["--weight", "heavy"], 2, "period or samples"),
            (["--format", "png"], 2, "'png' is not a format"),
        ]:
            self.assertIn(words, self.convert("own/fp.data", "svg", *options, status=status).stderr)
        self.assertEqual(os.listdir(), [])

    def test_a_format_says_what_it_leaves_out(self):
        self.assertIn("is left out", self.convert("own/two-events.data", "svg").stderr)
        self.assertIn("differ in weight", self.convert("own/group-read.data", "gecko").stderr)

    def test_standard_output_is_shared_with_others(self):
        Path("log").write_text("before\n")
        source = f"-i {shared('profiles/own/fp.data')} --symfs {symfs().name}"
        convert = f"pmutrace-convert {source} --format folded -o -"
        self.call("sh", "-c", f"{convert} >>log; {{ {convert}; echo after; }} >both")
        self.assertEqual(Path("log").read_text() + "after\n", "before\n" + Path("both").read_text())

    def test_the_structural_check_sees_what_the_viewer_accepts(self):
        self.convert("own/fp.data", "firefox")
        good = json.loads(Path("out").read_text())
        for table, column, value in [
            ("samples", "stack", 10**6),
            ("samples", "time", 10**6),
            ("stackTable", "frame", 10**6),
            ("stackTable", "prefix", 1),
            ("frameTable", "category", 99),
            ("funcTable", "name", -1),
        ]:
            bad = copy.deepcopy(good)
            bad["threads"][0][table][column][0] = value
            Path("bad").write_text(json.dumps(bad))
            self.assertRaises(AssertionError, profiles.load, "bad")
