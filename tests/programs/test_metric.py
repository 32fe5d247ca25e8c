"""pmutrace-metric, against the values that perf's evaluator gives."""

import csv
import json
import math
import re
from pathlib import Path

import harness
from test_catalog import CAPTURED, MACHINES, compiled, kernel_tree, table, unpacked

THRESHOLDS = {"1": True, "0": False, "nan": None, "-": None}
EXPRESSION_COUNTS = {"A": 6, "B": 4, "Z": 0, "a-b": 7, "cpu@A,cmask=1@": 9, "A:k": 2}
# Where perf drops a character, minds the case, or refuses what has a plain meaning.
DELIBERATE = {
    "1e+3": "1000",
    "1E3": "1000",
    "0x10": "16",
    "A $ + B": "ERROR",
    "a": "6",
    "a-b": "2",
    "#NUM_CORES": "8",
    "max(A if Z else B, 1)": "4",
    "A % Z": "nan",
}


def line(event, value, **more):
    return json.dumps({"counter-value": str(value), "unit": "", "event": event, **more}) + "\n"


def machine_options(machine):
    sysfs = unpacked(f"{machine}/sysfs.tar.gz") / "sys"
    cpuid = harness.shared(f"pmu/{machine}/cpuid").read_text().strip()
    return ["--sysfs", sysfs, "--cpuid", cpuid, "--set", "#system_tsc_freq=2100000000"]


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        Path("none.json").write_text('[{"EventName": "no.such", "EventCode": "1"}]')

    def metric(self, *options, status=0):
        command = ["pmutrace-metric", "--json", "--counts", "counts", *options]
        if "--catalog" not in options:
            command += ["--catalog", "none.json"]
        done = self.call(*command, status=status)
        self.status, self.said = done.returncode, done.stderr
        return [json.loads(text) for text in done.stdout.splitlines()]

    def value(self, expression, *options):
        return self.metric("--define", f"m={expression}", "m", *options)[0]["value"]


class Reference(Case):
    def write_counts(self, machine):
        with Path("counts").open("w") as file:
            for row in table(machine, "metric-counts.tsv"):
                more = {} if row["pmu"] == "-" else {"pmu": row["pmu"]}
                count = float(row["count"]) * (1e9 if row["event"] == "duration_time" else 1)
                file.write(line(row["event"], count, sources=int(row["source_count"]), **more))

    def check_machine(self, machine, source):
        self.write_counts(machine)
        rows = self.metric(*machine_options(machine), "--catalog", source)
        self.assertEqual(self.said, "")
        got = {(row["metric"], row.get("pmu", "-")): row for row in rows}
        wanted = [row for row in table(machine, "metrics.tsv") if row["value"] != "ERROR"]
        self.assertEqual(set(got), {(row["metric"], row["pmu"]) for row in wanted})
        for row in wanted:
            ours = got[row["metric"], row["pmu"]]
            value = None if row["value"] == "nan" else float(row["value"])
            close = ours["value"] == value or math.isclose(ours["value"], value, rel_tol=1e-9)
            self.assertTrue(close, (row, ours))
            self.assertIs(ours["threshold"], THRESHOLDS[row["threshold"]], row)
            scale_unit = "1" if row["scale_unit"] == "-" else row["scale_unit"]
            scale, unit = re.fullmatch(r"([\d.]+(?:e-?\d+)?) ?(.*)", scale_unit).groups()
            self.assertEqual((ours["scale"], ours["unit"]), (float(scale), unit), row)

    def test_every_metric_of_every_machine(self):
        for machine in MACHINES:
            for source in kernel_tree(), compiled(kernel_tree())[0]:
                with self.subTest(machine, source=source.name):
                    self.check_machine(machine, source)

    def test_metrics_from_a_list_that_perf_saved(self):
        for machine in CAPTURED:
            with self.subTest(machine):
                packed = harness.shared(f"pmu/{machine}/perf-list-6.12.json.gz")
                Path("list.json").write_text(self.call("gzip", "-dc", packed).stdout)
                self.check_machine(machine, "list.json")

    def test_literals_come_from_the_machine(self):
        Path("counts").write_text(line("A", 1))
        for machine in MACHINES:
            wanted = {r["literal"][1:]: float(r["value"]) for r in table(machine, "literals.tsv")}
            defined = [f"--define={name}=#{name}" for name in wanted]
            rows = self.metric(*machine_options(machine), *defined)
            self.assertEqual({row["metric"]: row["value"] for row in rows}, wanted, machine)

    def test_every_expression(self):
        counts = [line(*pair) for pair in EXPRESSION_COUNTS.items()]
        Path("counts").write_text("".join(counts))
        with harness.shared("pmu/expr.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        self.assertLessEqual(set(DELIBERATE), {row["expr"] for row in rows})
        for row in rows:
            with self.subTest(row["expr"]):
                wanted = DELIBERATE.get(row["expr"], row["value"])
                options = [*machine_options("skx"), "--define", f"m={row['expr']}", "m"]
                got = self.metric(*options, status=int(wanted == "ERROR"))
                values = {"ERROR": [], "nan": [None]}.get(wanted)
                values = [float(wanted)] if values is None else values
                self.assertEqual([each["value"] for each in got], values)

    def test_every_formula_of_the_kernel_tree_parses(self):
        formulas = {
            entry[key]
            for path in kernel_tree().rglob("*.json")
            for entry in json.loads(path.read_bytes())
            for key in ("MetricExpr", "MetricThreshold")
            if isinstance(entry, dict) and key in entry
        }
        self.assertGreater(len(formulas), 2000)
        entries = [{"MetricName": f"m{i}", "MetricExpr": text} for i, text in enumerate(formulas)]
        Path("all.json").write_text(json.dumps(entries))
        Path("counts").write_text(line("A", 1))
        rows = self.metric(*machine_options("neoverse-v1"), "--catalog", "all.json", "*")
        self.assertEqual((len(rows), self.said), (len(formulas), ""))


class Counts(Case):
    def test_untidy_files_read_like_clean_ones(self):
        clean = line("cpu/a,cmask=1/", "6.000000") + line("b", 4)
        for text in [
            clean,
            "\ufeff" + clean.replace("\n", "\r\n"),
            "# started on Monday\n\n" + clean.replace("\n", " \n\n\t"),
            clean.upper().replace("/", "@").strip(),
            clean.replace('"4"', "4") + '{"metric-value" : nan, "metric-unit" : "x"}\n',
        ]:
            Path("counts").write_text(text)
            self.assertEqual(self.value(r"cpu@A\,cmask\=1@ / B"), 1.5, text)

    def test_a_bad_line_is_named(self):
        for text, words in [
            ("1234,,cycles", "not a JSON object"),
            ('{"event": "b", "counter-value": "1', "cut short"),
            (line("b", 1).strip() + " x", "more follows"),
            (line("b", "1,5"), "'1,5'"),
            (line("b", -1), "'-1'"),
            (line("b", "nan"), "'nan'"),
            (line("b", 1, sources=1.5), "sources"),
            (line(["b"], 1), "neither text"),
            ('{"event": "b"}', 'no "counter-value"'),
            ('{"counter-value": "1"}', 'no "event"'),
            ('{"a":' * 5000, "nesting too deep"),
            (line("b" * 70000, 1), "more than 65536 bytes"),
        ]:
            Path("counts").write_text(line("a", 1) + text)
            self.assertEqual(self.metric("--define", "m=a", status=1), [])
            self.assertIn("counts: line 2: ", self.said)
            self.assertIn(words, self.said)
        Path("counts").write_text("\n")
        self.metric("--define", "m=1", status=1)
        self.assertIn("no counts", self.said)

    def test_parts_are_summed_and_repeats_are_not(self):
        with Path("counts").open("w") as file:
            for interval in 1.0, 2.0:
                for cpu in "0", "1":
                    file.write(2 * line("a", 5, interval=interval, cpu=cpu))
                    file.write(line("duration_time", 1e9, interval=interval, cpu=cpu))
        self.assertEqual(self.value("a / duration_time"), 10)

    def test_a_total_lacks_a_value_if_a_part_that_ran_does(self):
        for percent, wanted in (100, 5), (0, None):
            absent = line("a", "<not counted>", thread="x-2", **{"pcnt-running": percent})
            Path("counts").write_text(absent + line("a", 5, thread="x-1"))
            self.assertEqual(self.value("a"), wanted)

    def test_estimates_and_missing_counts_are_marked(self):
        Path("counts").write_text(
            line("part", 8, **{"pcnt-running": 50.0})
            + line("starved", 0, **{"pcnt-running": 0, "event-runtime": 0})
            + line("never", "<not counted>")
            + line("refused", "<not supported>")
        )
        names = ["part", "starved", "never", "refused", "absent"]
        defined = [f"--define=m_{name}=max({name}, 1)" for name in names]
        rows = self.metric(*defined, *[f"m_{name}" for name in names])
        self.assertEqual(
            [(row["value"], row.get("estimate"), row.get("missing")) for row in rows],
            [(8, True, None), *[(None, None, name) for name in names[1:]]],
        )
        shown = [row["metric"] for row in self.metric(*defined)]
        self.assertEqual(shown, ["m_never", "m_part", "m_starved"])

    def test_counts_in_a_unit_are_taken_back_to_bare_counts(self):
        Path("counts").write_text(
            line("task-clock", 500, unit="msec")
            + line("duration_time", 1e9, unit="ns")
            + line("power/energy-pkg/", 1, unit="Joules")
            + line("odd", 3, unit="furlongs")
        )
        self.assertEqual(self.value(r"task\-clock / 1e9 / duration_time"), 0.5)
        self.assertEqual(self.value("odd"), 3)
        self.assertIn("furlongs", self.said)
        self.assertEqual(self.value(r"power@energy\-pkg@", *machine_options("skx")), 2**32)


class Program(Case):
    def test_text_shows_the_scaled_value_and_the_threshold(self):
        entry = {"MetricName": "share", "MetricExpr": "a / b", "ScaleUnit": "100%"}
        Path("m.json").write_text(json.dumps([{**entry, "MetricThreshold": "share > 0.2"}]))
        command = ["pmutrace-metric", "--catalog", "m.json", "--counts", "-"]
        said = self.call(*command, input=line("a", 1) + line("b", 4)).stdout
        self.assertEqual(said.split(), "25.000 % share (past its threshold)".split())

    def test_a_bad_metric_fails_alone_and_is_named(self):
        formulas = {"good": "a", "bad": "a +", "hen": "egg", "egg": "hen"}
        entries = [{"MetricName": name, "MetricExpr": text} for name, text in formulas.items()]
        Path("m.json").write_text(json.dumps(entries))
        Path("counts").write_text(line("a", 1))
        self.assertEqual([row["metric"] for row in self.metric("--catalog", "m.json")], ["good"])
        self.assertRegex(self.said, "m.json: metric bad: .* column 4")
        self.metric("--catalog", "m.json", "hen", status=1)
        self.assertIn("cycle: hen -> egg -> hen", self.said)
        self.metric("--catalog", "m.json", "goof", status=1)
        self.assertRegex(self.said, "(?s)unknown metric or group 'goof'.*good")

    def test_wrong_usage(self):
        self.call("pmutrace-metric", status=2)
        for option in "--set=#a", "--set=#a=x", "--set=#=1", "--set=#a=inf", "--define=a":
            self.metric(option, status=2)
