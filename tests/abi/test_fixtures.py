"""A program of the first release, with that release's catalog and trace, on today's library."""

import re

import headers
from harness import SOURCE, Case, built, need

FIXTURES = SOURCE / "tests/abi/fixtures"


class Fixtures(Case):
    def test_the_program_of_1_0_gives_the_same_answers(self):
        need("trace-cmd")
        library, trace = built("lib"), FIXTURES / "trace-1.0.dat"
        link = [f"-L{library}", f"-Wl,-rpath,{library}", "-lpmutrace"]
        self.call("cc", FIXTURES / "program-1.0.c", *link)
        self.assertIn("PMUTRACE_1.0", self.call("readelf", "-V", "a.out").stdout)
        lines = self.call("./a.out", FIXTURES / "catalog-1.0.bin", trace).stdout.splitlines()
        self.assertEqual(
            lines[:4],
            [
                "major 1",
                "table x86/newlake of kind 1",
                "unknown gives -4",
                "faults:u: about 100, with statuses 4 and 1",
            ],
        )
        report = self.call("trace-cmd", "report", "-t", trace).stdout
        rows = re.findall(r"-(\d+) +\[(\d+)\] +(\d+)\.(\d+): ", report)
        self.assertTrue(rows)
        theirs = [f"{tid} {int(cpu)} {int(whole + part)}" for tid, cpu, whole, part in rows]
        self.assertCountEqual(lines[4:], theirs)


class Coverage(Case):
    def test_every_struct_is_passed_in_the_sizes_of_other_releases(self):
        flows = "".join(path.read_text() for path in SOURCE.glob("tests/host/*.c"))
        passed = set(re.findall(r"(?:OPTIONS|ROWS)\((\w+)", flows))
        for kind, name in re.findall(r"struct pmutrace_(\w+) (\w+) =", flows):
            if f"GIVEN(&{name})" in flows:
                passed.add(kind)
        # The library owns these, and tells its caller their size.
        passed |= {"record_sample", "record_map", "record_task", "record_branch", "record_switch"}
        declared = {name.removeprefix("pmutrace_") for name in headers.structs()}
        self.assertEqual(declared - passed, set())

    def test_every_call_since_1_0_that_can_fail_is_in_a_flow(self):
        flows = "".join(path.read_text() for path in SOURCE.glob("tests/host/*.c"))
        _, _, newer = (SOURCE / "lib/libpmutrace.map").read_text().partition("PMUTRACE_1.1")
        fallible = {
            name
            for name, types in headers.functions().items()
            if f"{name};" in newer and types[-1] == "struct pmutrace_error **"
        }
        self.assertGreater(len(fallible), 50)
        self.assertEqual(fallible - set(re.findall(r"pmutrace_\w+", flows)), set())
