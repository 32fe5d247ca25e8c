"""pmutrace-report against trace-cmd, the kernel's own text and the corpus's manifest."""

import csv
import hashlib
import json
import lzma
import os
import re
from collections import Counter
from pathlib import Path

import harness
from probes import need_feature

SLOW = os.environ.get("PMUTRACE_TEST_SLOW") == "1"
QUICK = [
    "i386-lost-v6",
    "k612-subbuf16k-v6",
    "ppc64le-instances-v7-none",
    "pub-trappy-raw",
    "rt-extract-lost-v7-zstd",
    "rt-latency-v6",
    "s390x-marker-v7-zstd",
    "s390x-sched-v6",
    "x64-allevents-v7-zstd",
    "x64-function-v7-zstd",
    "x64-tsc-v6",
    "x64-tsc2nsec-v7-zstd",
    "x64-zero-v6",
]
# trace-cmd cannot read all of these.
BEYOND_THE_PEER = {
    "big",
    "x64-kerneltext-v7-zstd",
    "k612-subbufmix-v7-zstd",
    "pub-gpuvis-amdgpu",
    "x64-bprint-v7-zlib",
}
# Where it is wrong, as the manual lists: each pattern is struck from both texts.
STRUCK = [
    r"(?<= page=)\S+",
    r"(?m)(?<= mode=)(0x\w+|[A-Z|]+)(?= was_armed|$)",
    r"(?m)(?<= idx=)\d+ flags=.*",
    r"(?m)(?<= ma_read: ).*|(?<= ma_write: ).*",
    r"(?<= hex )0x(?=0 )",
    r"__(do|ia32)(?=_sys_)|__do_softirq|__softirqentry_text_start",
    r"(?m)\t=> .*|^start .*",
]
LINE = re.compile(r" *(.*-\d+) +\[(\d+)\] .{5} +([\d.]+): (.*)")


def manifest():
    with harness.shared("traces/manifest.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {row["name"].split(".dat")[0]: row for row in rows}


def trace(name):
    plain = harness.shared("traces") / f"{name}.dat"
    if plain.exists():
        return plain
    path = Path(plain.name)
    path.write_bytes(lzma.decompress(harness.shared(f"traces/{name}.dat.xz").read_bytes()))
    return path


def struck(text):
    for pattern in STRUCK:
        text = re.sub(pattern, "", text)
    return [line for line in text.splitlines() if line]


class Report(harness.Case):
    def setUp(self):
        super().setUp()
        for feature in "TRACEEVENT", "ZSTD":
            need_feature(feature)

    def run_report(self, *arguments, status=0):
        done = self.call("pmutrace-report", *arguments, status=None, errors="replace")
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, *arguments):
        done = self.run_report(*arguments)
        self.assertEqual(done.stderr, "")
        return done.stdout

    def objects(self, *arguments):
        return [json.loads(line) for line in self.report("--json", *arguments).splitlines()]

    def peer(self, *arguments):
        harness.need("trace-cmd")
        env = {**os.environ, "LC_ALL": "C"}
        return self.call("trace-cmd", "report", "-N", *arguments, env=env, errors="replace").stdout

    def assert_lines(self, ours, theirs):
        self.assertEqual(
            [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]][:3], []
        )
        self.assertEqual(len(ours), len(theirs))

    def test_text_is_what_trace_cmd_prints(self):
        for name in sorted(set(manifest()) - BEYOND_THE_PEER) if SLOW else QUICK:
            with self.subTest(name):
                path = trace(name)
                theirs = self.peer("-i", path)
                if name.startswith("i386"):
                    theirs = re.sub(
                        r"(?:(?<== )|(?<=NR ))4294\d{6}\b", lambda m: str(int(m[0]) - 2**32), theirs
                    )
                self.assert_lines(struck(self.report("-i", path)), struck(theirs))

    def test_raw_fields_and_exact_times_are_what_trace_cmd_prints(self):
        path = trace("x64-date-v7-zstd")
        # It pads this field by the print format even so.
        theirs = re.sub(r"target_cpu=0+(?=\d)", "target_cpu=", self.peer("-R", "-t", "-i", path))
        self.assert_lines(self.report("--raw", "-t", path).splitlines(), theirs.splitlines())

    def test_text_is_what_the_kernel_printed(self):
        packed = harness.shared("traces/x64-kerneltext-v7-zstd.kernel.txt.xz").read_bytes()
        kernel = [
            m.groups() for m in map(LINE.match, lzma.decompress(packed).decode().split("\n")) if m
        ]
        text = self.report(trace("x64-kerneltext-v7-zstd"))
        ours = re.findall(r"(?m)^ *(.*-\d+) +\[(\d+)\] +([\d.]+): (\w+): +(.*)", text)
        self.assertEqual(len(kernel), 1492)

        def plain(body):
            """The kernel hashes pointers, and knows the sizes of symbols and its modules."""
            body = re.sub(r"(?<= ptr=)\S+|(?<=hrtimer=)\S+|(?<=^sym )\S+ \S+", "", body)
            return re.sub(r"(?<=\+0x)(\w+)/0x\w+", r"\1", body)

        wanted, got = [], []
        for (*columns, body), (*own_columns, event, own) in zip(kernel, ours, strict=True):
            if event in ("bprint", "bputs", "print"):
                body, own = body.partition(": ")[2], own.partition(": ")[2]
            elif event == "kernel_stack":
                body = own = ""
            else:
                own = f"{event}: {own}"
            wanted.append((*columns[1:], plain(body)))
            got.append((*own_columns[1:], plain(own)))
        self.assert_lines(got, wanted)

    def test_a_mask_over_several_flags_shows_only_those_that_are_set(self):
        arguments = "-e", "timer_start", trace("s390x-sched-v6")
        shown = re.findall(r"(?m) flags=(.*)", self.report(*arguments))
        names = {1 << 18: "M", 1 << 19: "D", 1 << 20: "P", 1 << 21: "I"}
        flags = [row["fields"]["flags"] for row in self.objects(*arguments)]
        self.assertGreater(len(set(shown)), 1)
        self.assertEqual(shown, ["|".join(v for k, v in names.items() if k & f) for f in flags])

    def test_a_stack_has_as_many_frames_as_its_record(self):
        arguments = "-e", "kernel_stack", trace("x64-stack-v7-zstd")
        stacks = self.report(*arguments).split("kernel_stack:")[1:]
        fields = [row["fields"] for row in self.objects(*arguments)]
        self.assertEqual([stack.count("=> ") for stack in stacks], [f["size"] for f in fields])
        self.assertTrue(all(len(f["caller"]) >= f["size"] for f in fields))
        self.assertGreater(max(f["size"] for f in fields), 8)

    def test_files_that_trace_cmd_cannot_read_are_printed_whole(self):
        for name in sorted(BEYOND_THE_PEER - {"big"}):
            with self.subTest(name):
                lines = re.findall(r"\[\d{3}\] +\d+\.\d{6}: ", self.report(trace(name)))
                self.assertEqual(len(lines), int(manifest()[name]["records"]))

    def test_dump_json_and_info_agree_with_the_manifest(self):
        for name in ["rt-extract-lost-v7-zstd", "s390x-instances-v7-none", "x64-tsoffset-v7-none"]:
            with self.subTest(name):
                path, row = trace(name), manifest()[name]
                digest = hashlib.sha256(self.report("--dump", path).encode()).hexdigest()
                self.assertEqual(digest, row["dump_sha256"])
                lines = self.objects(path)
                losses = [line["count"] for line in lines if line["event"] == "lost"]
                self.assertEqual(losses.count(None), int(row["lost_pages_uncounted"]))
                self.assertEqual(sum(filter(None, losses)), int(row["lost_events"]))
                events = [line for line in lines if line["event"] != "lost"]
                self.assertEqual(events[0]["time_ns"], int(row["first_ts_adjusted"]))
                (info,) = self.objects("--info", path)
                keys = ["version", "compression", "long_size", "cpu_count", "records"]
                self.assertEqual([str(info[key]) for key in keys], [row[key] for key in keys])
                counted = Counter({each["name"]: each["records"] for each in info["buffers"]})
                self.assertEqual(+counted, Counter(line["buffer"] for line in events))
                self.assertIn(f"\nrecords: {row['records']}\n", self.report("--info", path))

    def test_a_cut_file_fails_and_salvage_gives_the_rest(self):
        for name in ["x64-instances-v6", "x64-sched-v7-none"]:
            with self.subTest(name):
                whole = trace(name)
                Path("cut.dat").write_bytes(whole.read_bytes()[:-30000])
                self.assertIn("offset", self.run_report("cut.dat", status=1).stderr)
                done = self.run_report("--salvage", "cut.dat")
                self.assertIn("not salvaged", done.stderr)
                lines = set(done.stdout.splitlines()[1:])
                self.assertGreater(len(lines), 1000)
                self.assertLess(lines, set(self.report(whole).splitlines()))

    def test_an_altered_print_format_gives_raw_fields_and_no_noise(self):
        data = trace("x64-tsc-v6").read_bytes()
        sound = b"(unsigned long long)REC->runtime"
        self.assertIn(sound, data)
        arguments = "-e", "sched_stat_runtime", "bad.dat"
        for altered in [b"REC->runtime / (REC->pid & 0)", b"__print_flags(REC->x, ((("]:
            Path("bad.dat").write_bytes(data.replace(sound, altered.ljust(len(sound))))
            self.assertEqual(self.report(*arguments), self.report("--raw", *arguments))
        self.assertIn("without its print format", self.run_report("-v", *arguments).stderr)

    def test_perf_data_has_the_samples_and_task_names_that_perf_sees(self):
        known = json.loads(harness.shared("profiles/manifest.json").read_text())
        for name in ["own/two-events.data", "own/dwarf.data"]:
            path = harness.shared(f"profiles/{name}")
            lines = self.objects(path)
            self.assertEqual(len(lines), known[name]["raw_sample_records"])
            for event, facts in known[name]["events"].items():
                for thread in facts["threads"]:
                    own = [x for x in lines if (x["event"], x["tid"]) == (event, thread["tid"])]
                    self.assertEqual(sum(x["period"] for x in own), thread["period_sum"])
                    self.assertEqual({x["comm"] for x in own}, set(thread["comms"]))
            self.assertEqual(len(re.findall(r"\.\d{6}: ", self.report(path))), len(lines))
            self.assertEqual(len(self.report("--dump", path).splitlines()), len(lines))

    def test_samples_have_the_functions_that_perf_gave_them(self):
        facts = json.loads(harness.shared("profiles/manifest.json").read_text())["own/dwarf.data"]
        arguments = (
            "--symfs",
            harness.shared("profiles/symfs"),
            harness.shared("profiles/own/dwarf.data"),
        )
        rows = self.objects("--no-lines", *arguments)
        leaves = Counter(
            f"{Path(row['frames'][0]['library']).name}!{row['function']}"
            for row in rows
            if (row["frames"][0]["library"] or "").startswith("/opt/demo")
        )
        self.assertEqual(leaves, facts["leaf_samples_in_demo_binaries"]["cpu-clock:u"])
        stack = r" mix at \S+:14 \(inlined\)\n\t=> hot60\+0x\w+ at \S+:16 \S+\n\t=> worker_a\+"
        self.assertRegex(self.report(*arguments), stack)
        self.assertNotIn("spin(", self.report("--no-parameters", *arguments))
        self.assertEqual(len(self.report("--no-names", *arguments).splitlines()), 1 + len(rows))

    def test_nothing_in_a_file_drives_a_terminal_or_forges_a_line(self):
        harness.need("script")
        data = trace("x64-tsc-v6").read_bytes()
        hostile = b"\x1b[m\xc2\x9b\nx-1 [0] \r"
        for number, sound in enumerate([b"comm=%s pid=%d runtime", b"sched_stat_runtime"]):
            self.assertIn(sound, data)
            altered = hostile.replace(b"\n", b"\\n") if number == 0 else b"\x1b[m"
            data = data.replace(sound, altered + sound[len(altered) :])
        names = re.findall(rb"(?m)^\d+ ([a-z-]{5,15})$", data)
        for name in set(names):
            data = data.replace(b" " + name + b"\n", b" \x1b" + name[1:] + b"\n")
            data = data.replace(name + b"\0", b"\n\xc2\x9b" + name[3:] + b"\0")
        Path("bad.dat").write_bytes(data)
        count = len(self.objects("bad.dat"))
        for style in "", "--raw":
            piped = self.report(*style.split(), "bad.dat")
            self.assertIn("\x1b", piped)
            self.assertGreater(piped.count("\n"), 1 + count)
            command = f"pmutrace-report {style} bad.dat"
            shown = self.call("script", "-qec", command, "/dev/null", text=False).stdout.decode()
            self.assertEqual(
                re.findall(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", shown.replace("\r\n", "")), []
            )
            self.assertEqual(shown.count("\n"), 1 + count)

    def test_perf_data_may_come_from_a_pipe(self):
        path = harness.shared("profiles/own/pipe.data")
        piped = self.call("sh", "-c", f"cat '{path}' | pmutrace-report --raw -").stdout
        self.assertIn(" ip=0x", piped)
        self.assertEqual(piped, self.report("--raw", path))

    def test_wrong_usage_bad_input_and_a_full_disk(self):
        self.run_report("--raw", "--json", status=2)
        self.run_report("-i", "a", "b", status=2)
        self.assertIn("trace.dat", self.run_report(status=1).stderr)
        Path("text").write_text("not a trace\n")
        self.assertEqual(self.run_report("text", status=1).stdout, "")
        command = f"pmutrace-report -R '{trace('x64-tsc-v6')}' >/dev/full"
        self.assertIn("cannot write", self.call("sh", "-c", command, status=1).stderr)
