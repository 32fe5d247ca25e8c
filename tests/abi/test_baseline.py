"""Today's ABI against the released one, and proof that the comparison can fail."""

import platform
import shutil
from pathlib import Path

from baseline import HERE, INCLUDE, describe, describe_types
from harness import SOURCE, Case, built, need


class Baseline(Case):
    def setUp(self):
        super().setUp()
        need("abidw")
        if platform.machine() != "x86_64":
            self.skipTest("the baseline is for x86-64")

    def changes(self, baseline):
        command = ["abidiff", "--no-default-suppression", "--no-added-syms"]
        done = self.call(*command, HERE / baseline, "now.abi", status=None)
        self.assertEqual(done.returncode & 3, 0, done.stderr)
        return done.stdout if done.returncode else ""

    def altered_headers(self, header, old, new):
        include = Path(shutil.copytree(INCLUDE, "include")).resolve()
        path = include / "pmutrace" / header
        self.assertIn(old, path.read_text())
        path.write_text(path.read_text().replace(old, new))
        return include

    def test_functions_are_as_released(self):
        describe(built("lib/libpmutrace.so"), INCLUDE, "now.abi")
        self.assertEqual(self.changes("functions.abi"), "")

    def test_types_are_as_released(self):
        describe_types(INCLUDE, "now.abi")
        self.assertEqual(self.changes("types.abi"), "")

    def test_a_changed_enum_value_fails(self):
        describe_types(self.altered_headers("error.h", "BUSY = -11", "BUSY = -99"), "now.abi")
        self.assertIn("PMUTRACE_E_BUSY", self.changes("types.abi"))

    def test_a_moved_field_fails(self):
        swap = ("int32_t pid;\n\tint32_t tid;", "int32_t tid;\n\tint32_t pid;")
        describe_types(self.altered_headers("record.h", *swap), "now.abi")
        self.assertIn("offset changed", self.changes("types.abi"))

    def test_a_changed_signature_fails(self):
        old, new = "uint32_t pmutrace_version_number", "uint64_t pmutrace_version_number"
        include = self.altered_headers("version.h", old, new)
        Path("version.c").write_text((SOURCE / "lib/base/version.c").read_text().replace(old, new))
        objects = built("lib/libobjects.a.p").glob("*.o")
        self.call(
            *["gcc", "-g", "-shared", "-fPIC", "-o", "broken.so", "-Wl,-soname,libpmutrace.so.1"],
            *[f"-I{include}", f"-I{SOURCE}/lib", '-DPT_VERSION=""', "-DPT_VERSION_NUMBER=0"],
            f"-Wl,--version-script={SOURCE}/lib/libpmutrace.map",
            *["version.c", *(path for path in objects if path.name != "base_version.c.o")],
        )
        describe("broken.so", include, "now.abi")
        self.assertRegex(self.changes("functions.abi"), r"1 Changed(?s:.*)pmutrace_version_number")
