"""Vendor names from every kind of source, against what perf makes of them."""

import atexit
import csv
import functools
import gzip
import json
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import harness

MACHINES = ["skx", "spr", "adl", "zen3", "zen4", "neoverse-v1"]
CAPTURED = ["skx", "spr", "adl", "zen3"]
ENCODING = 5  # the fields of a row up to its last config


@functools.cache
def scratch():
    path = Path(tempfile.mkdtemp(prefix="pmutrace-test."))
    atexit.register(shutil.rmtree, path)
    return path


@functools.cache
def unpacked(archive):
    source = harness.shared(f"pmu/{archive}")
    if archive.endswith(".zst"):
        harness.need("zstd")
    path = Path(tempfile.mkdtemp(dir=scratch()))
    subprocess.run(["tar", "-xf", source, "-C", path], check=True)
    return path


def kernel_tree():
    return unpacked("pmu-events.tar.zst") / "pmu-events"


def perfmon_tree():
    return unpacked("perfmon.tar.zst") / "perfmon"


@functools.cache
def compiled(tree):
    """The catalog, and what pmutrace-catalog said."""
    path = scratch() / f"{tree.name}.bin"
    command = ["pmutrace-catalog", "-v", "-o", path, tree]
    return path, subprocess.run(command, check=True, capture_output=True, text=True).stderr


def table(machine, name):
    with harness.shared(f"pmu/{machine}/{name}").open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def comparable(row):
    configs = [int(row[key], 16) for key in ("config", "config1", "config2")]
    unit = "" if row["unit"] == "-" else row["unit"]
    rest = f"{float(row['scale']):.9g}", unit, int(row["period"]), bool(int(row["per_pkg"]))
    return (row["pmu"], int(row["type"]), *configs, *rest)


@functools.cache
def expected(machine):
    """The sorted rows of each input; none if perf refuses it."""
    inputs = defaultdict(list)
    for row in table(machine, "expected.tsv"):
        inputs[row["input"]] += [] if row["pmu"] == "ERROR" else [comparable(row)]
    return {name: sorted(rows) for name, rows in inputs.items()}


def cut(rows, fields):
    return [row[:fields] for row in rows]


class Tables(harness.Case):
    def resolve(self, machine, source, names):
        """The sorted rows of each name, and the error of each that has none."""
        sysfs = unpacked(f"{machine}/sysfs.tar.gz") / "sys"
        cpuid = harness.shared(f"pmu/{machine}/cpuid").read_text().strip()
        options = ["--json", "--no-perf", "--sysfs", sysfs, "--cpuid", cpuid, "--catalog", source]
        done = self.call("pmutrace-resolve", *options, "-", input="\n".join(names), status=None)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual([line["input"] for line in lines], list(names), done.stderr[-2000:])
        rows = {line["input"]: sorted(map(comparable, line.get("attrs", []))) for line in lines}
        return rows, {line["input"]: line["error"] for line in lines if "error" in line}

    def assert_rows(self, got, wanted, fields=None):
        self.assertGreater(len(wanted), 200)
        wrong = [
            (name, got[name][:2], rows[:2])
            for name, rows in wanted.items()
            if cut(got[name], fields) != cut(rows, fields)
        ]
        self.assertFalse(wrong[:4], f"{len(wrong)} names differ")

    def check_every_row(self, source):
        for machine in MACHINES:
            with self.subTest(machine):
                got, _ = self.resolve(machine, source, expected(machine))
                self.assert_rows(got, expected(machine))

    def test_every_row_from_the_kernel_tree(self):
        self.check_every_row(kernel_tree())

    def test_every_row_from_the_compiled_tree(self):
        self.check_every_row(compiled(kernel_tree())[0])

    def capture(self, machine, version):
        """The saved list, its entries by name, and the expected rows of the names that it has."""
        packed = harness.shared(f"pmu/{machine}/perf-list-{version}.json.gz")
        path = Path(f"{machine}.json")
        path.write_bytes(gzip.decompress(packed.read_bytes()))
        entries = defaultdict(list)
        for entry in json.loads(path.read_bytes(), strict=False):
            for key in {"EventName", "EventAlias"} & set(entry):
                entries[entry[key].lower()].append(entry)
        names = set(entries) | {name.split("/")[1] for name in entries if name.endswith("/")}
        return path, entries, {k: v for k, v in expected(machine).items() if k in names}

    def test_every_name_of_a_capture_from_perf_6_12(self):
        for machine in CAPTURED:
            with self.subTest(machine):
                path, _, wanted = self.capture(machine, "6.12")
                # perf does not list per_pkg.
                self.assert_rows(self.resolve(machine, path, wanted)[0], wanted, fields=-1)

    def test_a_capture_from_perf_6_3_never_gives_a_value_that_was_cut(self):
        for machine in CAPTURED:
            with self.subTest(machine):
                path, entries, wanted = self.capture(machine, "6.3")
                got, errors = self.resolve(machine, path, wanted)
                devices = unpacked(f"{machine}/sysfs.tar.gz") / "sys/bus/event_source/devices"
                for name in wanted:
                    encodings = [e["Encoding"] for e in entries[name] if "Encoding" in e]
                    layouts = [layout(devices, encoding) for encoding in encodings]
                    if any(width > 32 for each in layouts for width in each[1]):
                        self.assertIn("32 bits", errors.get(name, ""), name)
                    elif layouts and wanted[name] and wanted[name][0][1] != 0:
                        # Its event data is older than that of the expected rows.
                        rows = [(row[0], *row[2:ENCODING]) for row in got[name]]
                        self.assertEqual(rows, sorted({each[0] for each in layouts}), name)

    def check_perfmon(self, machine, directory, source):
        names = {
            entry["EventName"].lower()
            for path in (perfmon_tree() / directory / "events").iterdir()
            for entry in json.loads(path.read_bytes())["Events"]
            if "EventName" in entry
        }
        got, errors = self.resolve(machine, source, sorted(names))
        wanted = {k: cut(v, ENCODING) for k, v in expected(machine).items() if v and k in names}
        for row in table(machine, "disagreements.tsv"):
            name = row["input"]
            if row["other"] == "perfmon" and row["kind"] == "free-running":
                self.assertRegex(errors.get(name, ""), f"{re.escape(name)}.*free-running")
                wanted[name] = []
            elif row["other"] == "perfmon" and row["kind"] in ("config", "msr-value"):
                configs = int(row["other_config"], 16), int(row["other_config1"], 16)
                kind = row["pmu"].rstrip("0123456789")
                wanted[name] = [
                    (*old[:2], *configs, old[4]) if old[0].startswith(kind) else old
                    for old in wanted[name]
                ]
        # perfmon is newer, and gives some names to a second core type.
        for name, rows in wanted.items():
            if machine == "adl" and rows and rows[0][0].startswith("cpu_"):
                got[name] = [row for row in got[name] if row[0] in {old[0] for old in rows}]
        self.assert_rows(got, wanted, ENCODING)
        rows = table(machine, "expected.tsv")
        too_wide = [row["input"] for row in rows if row["note"].startswith("too-wide")]
        self.assertEqual(len(too_wide), 68 if machine == "spr" else 0)
        self.assertEqual([name for name in too_wide if not got[name]], [])

    def test_perfmon_agrees_but_for_the_known_differences(self):
        for machine in ["skx", "spr", "adl"]:
            for source in perfmon_tree(), compiled(perfmon_tree())[0]:
                with self.subTest(machine, source=source.name):
                    self.check_perfmon(machine, machine.upper(), source)

    def test_every_entry_of_the_kernel_tree_is_accounted_for(self):
        files = [json.loads(path.read_bytes()) for path in kernel_tree().glob("arch/*/*/**/*.json")]
        entries = [entry for file in files if isinstance(file, list) for entry in file]
        named = [len({"EventName", "MetricName"} & set(e)) or "ArchStdEvent" in e for e in entries]
        said = compiled(kernel_tree())[1]
        events, metrics, _, read = map(int, re.findall(r" (\d+)", said.split(".bin:")[1])[:4])
        self.assertEqual(read, len(entries))
        self.assertEqual(said.count("names no event or metric"), named.count(0))
        self.assertEqual(events + metrics + said.count("already has this name"), sum(named))
        self.assertNotIn("faulty", said)


@functools.cache
def field(devices, pmu, term):
    """Which config a term goes into, and its bits from the lowest."""
    path = devices / pmu / "format" / term
    name, ranges = (path.read_text() if path.exists() else f"{term}:0-63").strip().split(":")
    ends = [[int(end) for end in part.split("-")] for part in ranges.split(",")]
    return name, [bit for part in ends for bit in range(part[0], part[-1] + 1)]


def layout(devices, encoding):
    """The PMU and configs of an Encoding, and the width of each of its terms."""
    pmu, terms, _ = encoding.split("/")
    configs, widths = defaultdict(int), []
    for term, value in (term.split("=") for term in terms.split(",")):
        if term != "period":
            name, bits = field(devices, pmu, term)
            number = int(value, 0)
            configs[name] |= sum((number >> i & 1) << bit for i, bit in enumerate(bits))
            widths.append(len(bits))
    return (pmu, configs["config"], configs["config1"], configs["config2"]), widths


class Program(harness.Case):
    TREE = harness.SOURCE / "tests/abi/fixtures/catalog-source"

    def test_it_reports_what_it_wrote_and_what_is_faulty(self):
        said = self.call("pmutrace-catalog", "-o", "c.bin", self.TREE).stderr
        self.assertIn("c.bin: 9 events and 1 metrics in 5 tables, from 12 entries", said)
        self.assertIn("x86/newlake/cache.json: loads.broken: EventCode '0xZZ'", said)
        self.assertIn("lostlake", said)
        self.assertEqual(self.call("pmutrace-catalog", "-qo", "c.bin", self.TREE).stderr, "")

    def test_a_map_file_may_spell_its_paths_in_another_case(self):
        shutil.copytree(self.TREE, "tree")
        for path in Path("tree").glob("*/mapfile.csv"):
            path.write_text(path.read_text().replace("lake", "LAKE").replace("acme/", "Acme/"))
        self.call("pmutrace-catalog", "-o", "clean.bin", self.TREE)
        self.call("pmutrace-catalog", "-o", "other.bin", "tree")
        clean, other = (Path(f"{name}.bin").read_bytes() for name in ("clean", "other"))
        self.assertEqual(len(clean), len(other))
        self.assertEqual(clean.count(b"x86/newlake"), other.count(b"x86/newlake"))
        self.assertEqual(clean.count(b"arm64/acme/a1"), other.count(b"arm64/acme/a1"))

    def test_a_source_may_be_a_pipe(self):
        text = '[{"EventName": "a.b", "EventCode": "1"}]'
        said = self.call("pmutrace-catalog", "-o", "c.bin", "/dev/stdin", input=text).stderr
        self.assertIn("1 events", said)

    def test_wrong_usage_and_failures_leave_no_file(self):
        self.call("pmutrace-catalog", self.TREE, status=2)
        self.call("pmutrace-catalog", "-o", "c.bin", status=2)
        self.assertIn("absent", self.call("pmutrace-catalog", "-oc.bin", "absent", status=1).stderr)
        self.assertEqual(list(Path().iterdir()), [])


class Output(harness.Case):
    def test_a_source_is_never_replaced(self):
        text = '[{"EventName": "a.b", "EventCode": "1"}]'
        Path("events.json").write_text(text)
        done = self.call("pmutrace-catalog", "-o", "./events.json", "events.json", status=1)
        self.assertIn("would replace its source", done.stderr)
        self.assertEqual(Path("events.json").read_text(), text)
