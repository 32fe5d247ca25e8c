"""An Arm machine with two core types, whose vendor tables give one code different meanings."""

import json
from pathlib import Path

import harness
from probes import need_user_events

LITTLE, BIG = "0x00000000410fd050", "0x00000000410fd0b0"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"{text}\n")


class MixedCores(harness.Case):
    def machine(self, **pmus):
        write("sys/devices/system/cpu/online", "0-3")
        # The second CPU is a later revision of the first.
        for cpu, midr in enumerate([LITTLE, "0x00000000412fd051", BIG, BIG]):
            write(f"sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1", midr)
        for name, cpus in pmus.items():
            # As type 1, an event opens on any machine: it is the software event of that number.
            files = {"type": 1, "cpus": cpus, "format/event": "config:0-15"}
            for file, text in {**files, "events/common": "event=3"}.items():
                write(f"sys/bus/event_source/devices/{name}/{file}", text)
        write("tree/mapfile.csv", f"{LITTLE},v1,little,core\n{BIG},v1,big,core")
        for table in ("little", "big"):
            entries = [
                {"EventName": "COMMON", "EventCode": "3"},
                {"EventName": f"{table}_own", "EventCode": "2"},
                {"MetricName": "share", "MetricExpr": f"{table}_own / common"},
            ]
            write(f"tree/{table}/all.json", json.dumps(entries))

    def use(self, program, *arguments, status=0):
        options = ["--sysfs", "sys", "--catalog", "tree"]
        return self.call(f"pmutrace-{program}", *options, *arguments, status=status)

    def pmus(self, *arguments):
        line = json.loads(self.use("resolve", "--json", *arguments).stdout)
        return sorted(attr["pmu"] for attr in line["attrs"])

    def test_a_table_serves_only_its_own_core_type(self):
        self.machine(a55="0-1", a76="2-3")
        self.assertEqual(self.pmus("common"), ["a55", "a76"])
        self.assertEqual(self.pmus("a76/common/"), ["a76"])
        self.assertEqual(self.pmus("little_own"), ["a55"])
        self.assertEqual(self.pmus("--cpuid", BIG, "big_own"), ["a76"])
        self.assertIn("another type", self.use("resolve", "a76/little_own/", status=1).stderr)
        self.assertEqual(json.loads(self.use("list", "--json", "share").stdout)["pmu"], "a55")

    def test_a_pmu_that_spans_both_types_has_only_the_common_events(self):
        self.machine(both="0-3")
        self.assertEqual(self.pmus("common"), ["both"])
        self.assertIn("another type", self.use("resolve", "little_own", status=1).stderr)
        self.assertIn("core type", self.use("stat", "-M", "share", "true", status=1).stderr)

    def test_counting_says_when_a_bare_name_misses_a_core_type(self):
        need_user_events()
        self.machine(a55="0", a76="2-3")
        write("sys/devices/system/cpu/online", "0")
        for event, warned in [("little_own:u", True), ("a55/little_own/u", False)]:
            done = self.use("stat", "-e", event, "true")
            self.assertEqual("not counted on every core type" in done.stderr, warned)
