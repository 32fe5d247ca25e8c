"""examples/fetch-catalog, with stand-ins for apt that offer packages made here."""

import os
import shutil
from pathlib import Path

import harness

SCRIPT = harness.SOURCE / "examples/fetch-catalog"
TREE = "linux-source-99.10/tools/perf/pmu-events/arch"
CONTROL = """Package: linux-source-99.10
Version: 1
Architecture: all
Maintainer: none
Description: none
"""


class Fetch(harness.Case):
    def setUp(self):
        super().setUp()
        harness.need("xz")
        harness.need("dpkg-deb")
        shutil.copytree(harness.SOURCE / "tests/abi/fixtures/catalog-source", TREE)
        self.call("chmod", "-R", "u+w", "linux-source-99.10")
        for folder in "bin", "deb/DEBIAN", "deb/usr/src":
            Path(folder).mkdir(parents=True)
        Path("deb/DEBIAN").chmod(0o755)
        Path("deb/DEBIAN/control").write_text(CONTROL)
        self.call("tar", "-cJf", "deb/usr/src/linux-source-99.10.tar.xz", TREE)
        self.call("dpkg-deb", "-b", "deb", "linux-source-99.10_1_all.deb")
        self.stand_in("apt-cache", "printf 'linux-source-%s\\n' 99.9 99.10 6.12 doc")
        self.stand_in("apt-get", f'cp "{Path.cwd()}/$3_1_all.deb" .')

    def stand_in(self, name, line):
        path = Path("bin", name)
        path.write_text(f"#!/bin/sh\n{line}\n")
        path.chmod(0o755)

    def fetch(self, *arguments, status=0):
        path = f"PATH={Path.cwd()}/bin:{os.environ['PATH']}"
        return self.call("env", path, SCRIPT, *arguments, status=status).stderr

    def test_the_highest_version_is_compiled(self):
        self.assertIn("linux-source-99.10", self.fetch("pmutrace-catalog", "new/c.bin"))
        self.call("pmutrace-catalog", "-o", "direct.bin", TREE)
        self.assertEqual(Path("new/c.bin").read_bytes(), Path("direct.bin").read_bytes())

    def test_the_source_can_be_had_alone(self):
        self.fetch("--source", "kept")
        self.call("diff", "-r", TREE, f"kept/{TREE}")

    def test_a_failed_download_says_why_and_writes_nothing(self):
        self.stand_in("apt-get", "echo 'E: no network' >&2; exit 100")
        said = self.fetch("pmutrace-catalog", "c.bin", status=1)
        self.assertIn("E: no network", said)
        self.assertIn("apt-get update", said)
        self.assertFalse(Path("c.bin").exists())
