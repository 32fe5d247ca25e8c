"""pmutrace-resolve against what perf makes of each string, and pmutrace-list."""

import csv
import gzip
import json
import os
from collections import defaultdict
from pathlib import Path

import harness
from test_catalog import compiled, expected, kernel_tree, table, unpacked

# What the manual says that we accept although perf does not, and the spelling that perf takes.
RESPELLED = {
    "r0x1a8": "r1a8",
    "cpu/event=0x3C,umask=0X01/": "cpu/config=0x13c/",
    "cpu/event=0x3c/:k": "cpu/event=0x3c/k",
    "CYCLES": "cycles",
    "Instructions": "instructions",
    "CS": "cs",
    "l1-dcache-loads": "L1-dcache-loads",
}
NUMBERS = ["type", "config", "config1", "config2", "period", "freq", "precise_ip", "bp_type"]


def machine_options(machine):
    cpuid = harness.shared(f"pmu/{machine}/cpuid").read_text().strip()
    return ["--sysfs", unpacked(f"{machine}/sysfs.tar.gz") / "sys", "--cpuid", cpuid]


def groups(attrs):
    """Members in order, and groups in any order: perf takes boxes as the directory lists them."""
    by_leader = defaultdict(list)
    for attr in attrs:
        by_leader[int(attr["leader"])].append(
            (
                attr["pmu"],
                *(int(str(attr[key]), 0) for key in NUMBERS),
                float(attr["scale"]),
                attr["unit"],
                sorted(attr["flags"]),
            )
        )
    return sorted(by_leader.values())


def ours(attrs):
    return groups(
        {**a, "flags": a["flags"] + [f"exclude_{e}" for e in a["exclude"]]} for a in attrs
    )


def theirs(text, rows):
    """perf's rows, after the differences that the manual lists."""
    attrs = []
    for row in rows:
        attr = {key: "" if value == "-" else value for key, value in row.items()}
        if row["note"].startswith("quirk:or-merge"):
            attr.update([row["note"].split()[1].split("=")])
        attr["flags"] = set(attr["flags"].split(",")) - {""}
        if "H" not in text.partition(":")[2]:
            attr["flags"].discard("exclude_guest")
        attrs.append(attr)
    hybrid = {attr["leader"] for attr in attrs if attr["pmu"].startswith("cpu_")}
    for attr in [attr for attr in attrs if attr["pmu"] == "software" and attr["leader"] in hybrid]:
        attrs += [{**attr, "leader": leader} for leader in hybrid - {attr["leader"]}]
    return groups(attrs)


class Programs(harness.Case):
    def lines(self, *command, **options):
        return [json.loads(line) for line in self.call(*command, **options).stdout.splitlines()]

    def resolve(self, options, texts):
        lines = self.lines(
            "pmutrace-resolve", "--json", *options, "-", input="\n".join(texts), status=None
        )
        self.assertEqual([line["input"] for line in lines], list(texts))
        return dict(zip(texts, lines, strict=True))

    def test_every_row_of_the_syntax_table(self):
        strings = defaultdict(lambda: defaultdict(list))
        with harness.shared("pmu/syntax.tsv").open() as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                strings[row["machine"]][row["input"]].append(row)
        self.assertEqual(sum(map(len, strings.values())), 196)
        for machine, inputs in strings.items():
            options = [*machine_options(machine), "--catalog", kernel_tree()]
            got = self.resolve(options, [*inputs, *set(RESPELLED.values()) - set(inputs)])
            for text, rows in inputs.items():
                with self.subTest(machine=machine, text=text):
                    if text in RESPELLED:
                        self.assertEqual(
                            ours(got[text]["attrs"]), ours(got[RESPELLED[text]]["attrs"])
                        )
                    elif rows[0]["pmu"] == "ERROR" or rows[0]["note"].endswith(" ERROR"):
                        self.assertIn("column", got[text].get("error", ""))
                    else:
                        self.assertEqual(ours(got[text]["attrs"]), theirs(text, rows))
                        if rows[0]["name"] != "-":
                            self.assertEqual(got[text]["attrs"][0]["name"], rows[0]["name"])

    def test_the_list_has_the_names_that_perf_resolves(self):
        for machine in ["adl", "zen4", "neoverse-v1"]:
            with self.subTest(machine):
                options = [*machine_options(machine), "--catalog", compiled(kernel_tree())[0]]
                listed = self.lines("pmutrace-list", "--json", *options)
                names = {row["name"] for row in listed if row["kind"] in ("pmu", "vendor")}
                bare = {name.split("/")[1] if "/" in name else name for name in names}
                wanted = {k for k, rows in expected(machine).items() if rows and "/" not in k}
                self.assertEqual({name.lower() for name in bare}, wanted)
                got = self.resolve(options, sorted(names))
                self.assertEqual([line for line in got.values() if "error" in line], [])

    def test_the_list_has_the_metrics_that_perf_evaluates(self):
        options = [*machine_options("adl"), "--catalog", compiled(kernel_tree())[0]]
        listed = self.lines("pmutrace-list", "--json", *options, "metric")
        got = {(row["name"], row["pmu"]) for row in listed if row["kind"] == "metric"}
        rows = table("adl", "metrics.tsv")
        self.assertEqual({name for name, _ in got}, {row["metric"] for row in rows})
        self.assertLessEqual({(r["metric"], r["pmu"]) for r in rows if r["pmu"] != "-"}, got)
        text = self.call("pmutrace-list", *options, "topdownl1").stdout
        self.assertIn("tma_retiring  [metric on cpu_atom in ", text)

    def test_the_list_asks_perf_if_no_catalog_covers_the_cpu(self):
        packed = harness.shared("pmu/zen3/perf-list-6.12.json.gz").read_bytes()
        Path("list.json").write_bytes(gzip.decompress(packed))
        Path("perf").write_text("#!/bin/sh\ncat list.json\n")
        Path("perf").chmod(0o755)
        env = {**os.environ, "PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
        command = ["pmutrace-list", "-j", *machine_options("zen3"), "--cpuid=none", "ex_ret_inst?"]
        self.assertEqual([row["source"] for row in self.lines(*command, env=env)], ["perf list -j"])
        said = self.call(*command, "--no-perf", env=env, status=1).stderr
        self.assertIn("no catalog covers this CPU", said)

    def test_the_list_describes_and_names_the_source(self):
        text = self.call("pmutrace-list", "--no-perf", "page-faults").stdout
        self.assertRegex(text, r"^page-faults or faults  \[software, from builtin\]\n +Page faults")
        self.assertIn(
            "matches", self.call("pmutrace-list", "--no-perf", "no such", status=1).stderr
        )
        self.call("pmutrace-list", "a", "b", status=2)

    def test_resolving_goes_on_after_an_error_and_takes_untidy_lines(self):
        command = ["pmutrace-resolve", "--no-perf", "--json", "-"]
        lines = self.lines(*command, input='\ufeffcs\r\n\r\n"x\\\r\nfaults:u', status=1)
        self.assertEqual([line["input"] for line in lines], ["cs", '"x\\', "faults:u"])
        self.assertIn("column 1", lines[1]["error"])
        self.assertEqual(lines[2]["attrs"][0]["exclude"], ["kernel", "hv"])

    def test_resolving_prints_text_and_tells_wrong_usage(self):
        text = self.call("pmutrace-resolve", "{cs,faults}").stdout
        wanted = "cs  pmu=software type=1 config=0x3\n  + faults  pmu=software type=1 config=0x2\n"
        self.assertEqual(text, wanted)
        self.call("pmutrace-resolve", status=2)
