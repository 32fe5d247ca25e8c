"""pmutrace-metric, against the values that perf's evaluator gives."""

import csv
import gzip
import json
import math
import re
from pathlib import Path

import harness
from probes import need_user_events
from test_catalog import MACHINES, compiled, kernel_tree, table, unpacked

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

    def saved_list(self, machine):
        packed = harness.shared(f"pmu/{machine}/perf-list-6.12.json.gz")
        Path("list.json").write_bytes(gzip.decompress(packed.read_bytes()))
        return "list.json"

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
        for machine in "skx", "spr", "zen3":
            with self.subTest(machine):
                self.check_machine(machine, self.saved_list(machine))

    def test_a_hybrid_list_which_omits_core_types_never_gives_a_wrong_value(self):
        self.write_counts("adl")
        rows = self.metric(*machine_options("adl"), "--catalog", self.saved_list("adl"))
        self.assertIn("does not say of which core type", self.said)
        self.assertGreater(len(rows), 240)
        wanted = {(row["metric"], row["pmu"]): row["value"] for row in table("adl", "metrics.tsv")}
        for row in rows:
            value = float(wanted[row["metric"], row.get("pmu", "-")])
            self.assertTrue(math.isclose(row["value"], value, rel_tol=1e-9), row)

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
            clean.replace("\n", "\r"),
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
            (line("b" * 1100000, 1), "more than 1048576 bytes"),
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


class Stat(Case):
    """Software events, which every machine counts."""

    RATIO = r"--define=ratio=page\-faults / (minor\-faults + major\-faults)"

    def stat(self, *options, status=0):
        command = ["pmutrace-stat", "--catalog", "none.json", "-o", "counts", *options]
        need_user_events()
        self.said = self.call(*command, status=status).stderr
        return Path("counts").read_text().splitlines() if Path("counts").exists() else []

    def test_a_metric_is_its_formula_of_the_counts_and_can_be_evaluated_again(self):
        defined = [self.RATIO, r"--define=rate=page\-faults / task\-clock / duration_time"]
        rows = [json.loads(text) for text in self.stat("-j", *defined, "-Mrate,ratio", "true")]
        # An ordinary user gets user space only.
        counted = [row for row in rows if "event" in row]
        counts = {row["event"].removesuffix(":u"): float(row["counter-value"]) for row in counted}
        self.assertEqual(len(rows), 7, "page-faults is counted once")
        rate = counts["page-faults"] / counts["task-clock"] / counts["duration_time"] * 1e3
        self.assertAlmostEqual(rows[5]["value"] / rate, 1)
        self.assertAlmostEqual(rows[5]["metric-value"] / rate, 1)
        self.assertAlmostEqual(self.metric(*defined, "rate")[0]["value"] / rate, 1)

    def test_other_events_come_first(self):
        lines = self.stat("-x,", self.RATIO, "-M", "ratio", "-e", "cs", "-r2", "true")
        fields = [text.split(",") for text in lines]
        self.assertEqual([fields[0][2], fields[-1][7]], ["cs", "ratio"])
        self.assertAlmostEqual(float(fields[-1][6]), 1, delta=0.3)

    def test_each_interval_has_its_metrics(self):
        options = ["-j", "-I10", "--interval-count=2", "--metric-only", "--define=t=duration_time"]
        rows = [json.loads(text) for text in self.stat(*options, "-Mt", "sleep", "60")]
        self.assertEqual([row["metric"] for row in rows], ["t", "t"])
        self.assertTrue(all(row["value"] > 0 and row["interval"] > 0 for row in rows))

    def test_each_cpu_has_its_metrics(self):
        options = ["-j", "-A", r"--define=f=page\-faults * 2", "-Mf"]
        rows = [json.loads(text) for text in self.stat(*options, "true")]
        counts = {r["cpu"]: r["counter-value"] for r in rows if "event" in r}
        wanted = {cpu: None if "<" in n else 2 * float(n) for cpu, n in counts.items()}
        self.assertEqual({r["cpu"]: r["value"] for r in rows if "metric" in r}, wanted)

    def test_topdown_chooses_levels_and_explains_what_cannot_be_counted(self):
        formulas = [("one", "faults", 1), ("two", "faults / 2", 2), ("lost", "no_such_event", 1)]
        entries = [
            {"MetricName": name, "MetricExpr": text, "MetricGroup": f"TopdownL{level}"}
            for name, text, level in formulas
        ]
        Path("m.json").write_text(json.dumps(entries))
        for option, wanted in ("--topdown", "lost one"), ("--td-level=2", "lost one two"):
            lines = self.stat("--catalog=m.json", "--metric-only", "-x,", option, "true")
            self.assertEqual([text.split(",")[6] for text in lines], wanted.split())
            self.assertIn("metric lost needs no_such_event", self.said)

    def test_a_metric_with_no_event_has_a_value(self):
        self.assertIn("7.000", "".join(self.stat("--define=n=7", "-Mn", "true")))

    def test_the_command_does_not_run_if_a_metric_is_unknown(self):
        self.stat("-M", "nosuch", "touch", "ran", status=1)
        self.assertIn("unknown metric or group 'nosuch'", self.said)
        self.stat("--topdown", "touch", "ran", status=1)
        self.assertIn("no top-down metrics", self.said)
        self.assertFalse(Path("ran").exists())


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


class Surprises(Case):
    def test_an_ordinary_users_counts_serve_the_plain_names(self):
        options = ["--define", "m=(A + cpu@B@) / duration_time", "m"]
        counts = line("A:u", 6) + line("cpu/B/u", 4) + line("duration_time:u", 2e9, unit="ns")
        Path("counts").write_text(counts)
        self.assertEqual(self.metric(*options)[0]["value"], 5)
        self.assertIn("user space only", self.said)
        Path("counts").write_text(counts + line("C", 1))
        self.assertIsNone(self.metric(*options)[0]["value"])

    def test_a_count_with_a_gap_gives_an_estimate(self):
        Path("counts").write_text(line("A", 6, gap=True))
        self.assertTrue(self.metric("--define", "m=A", "m")[0]["estimate"])

    def test_a_syntax_error_reads_as_a_sentence(self):
        self.metric("--define", "m=A==6", "m", status=1)
        self.assertIn("expected an operator, not '=', at column 2", self.said)

    def test_a_mistyped_literal_is_pointed_out(self):
        Path("counts").write_text(line("A", 6))
        for name, warned in [("smt_onn", True), ("SMT_on", False), ("page_kib", False)]:
            self.metric("--set", f"#{name}=1", "--define", "m=A", "m")
            self.assertEqual("does not set #smt_on" in self.said, warned)
