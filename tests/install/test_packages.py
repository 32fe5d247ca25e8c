"""The Debian packages, installed by apt in a fresh Debian 12, and used with no variable set.

It needs root, debootstrap and lintian, and takes the mirror from this machine's apt.
PMUTRACE_TEST_DEBS and PMUTRACE_TEST_ROOT name folders that keep the packages and the root
for the next run.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import SOURCE, Case, need, shared

SCRATCH = tempfile.TemporaryDirectory(prefix="pmutrace-debian.", dir="/var/tmp")
TOP = Path(SCRATCH.name)
DEBS = Path(os.environ.get("PMUTRACE_TEST_DEBS", TOP / "debs"))
ROOT = Path(os.environ.get("PMUTRACE_TEST_ROOT", TOP / "root"))
# The mounts last only as long as the command.
ENTER = """mount -t proc proc "$0/proc" && mount -t sysfs -o ro sysfs "$0/sys" &&
    exec chroot "$0" env -i -C /root PATH=/usr/sbin:/usr/bin sh -ec "$1" """
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Options::=--force-unsafe-io"
COUNTED = r"request/reply +page-faults(:u)? +40 +[1-9]"
PYTHON_SCRIPT = """
import mmap, pmutrace
memory = mmap.mmap(-1, 1000 * mmap.PAGESIZE)
with pmutrace.count("page-faults") as result:
    for page in range(1000):
        memory[page * mmap.PAGESIZE] = 1
print(result["page-faults"].value)
"""


def run(*command):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(command, check=False, **options)
    if done.returncode:
        raise AssertionError(f"{command}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def inside(script):
    return run("unshare", "--mount", "sh", "-c", ENTER, ROOT, script)


def bootstrap():
    if not ROOT.exists():
        chosen = ["Identifier: Packages", "Origin: Debian", "Codename: bookworm"]
        mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", *chosen).split()
        if not mirrors:
            raise unittest.SkipTest("needs a mirror of Debian 12 in apt's lists")
        run("unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", ROOT, mirrors[0])
    inside(f"{APT} install --no-install-recommends gcc libc6-dev")


@functools.cache
def prepare():
    """Builds the packages while the root is made, and installs them. A failure is kept too."""
    if os.geteuid():
        raise unittest.SkipTest("needs root")
    need("debootstrap")
    need("lintian")
    run("tar", "-xf", shared("perf-7.2/pmu-events.tar.zst"), "-C", TOP)
    with ThreadPoolExecutor() as pool:
        steps = [pool.submit(bootstrap)]
        if not DEBS.exists():
            make = [SOURCE / "pkgconfig/make-debs", "-o", DEBS, TOP / "pmu-events"]
            steps.append(pool.submit(run, *make))
        if not any(step.exception() for step in steps):
            shutil.copytree(DEBS, ROOT / "tmp/debs", dirs_exist_ok=True)
            install = f"{APT} install --reinstall --no-install-recommends /tmp/debs/*.deb"
            steps.append(pool.submit(inside, install))
    return steps


@unittest.skipUnless(os.environ.get("PMUTRACE_TEST_SLOW"), "slow: set PMUTRACE_TEST_SLOW=1")
class Packages(Case):
    def setUp(self):
        super().setUp()
        for step in prepare():
            step.result()

    def test_lintian_reports_no_error(self):
        packages = sorted(DEBS.glob("*.deb"))
        self.assertEqual(len(packages), 5)
        said = self.call("lintian", "--fail-on", "error", *packages, status=None)
        self.assertEqual(said.returncode, 0, said.stdout + said.stderr)

    def test_a_vendor_s_name_resolves_by_the_catalog_s_package(self):
        core = ROOT / "root/sys/bus/event_source/devices/cpu"
        (core / "format").mkdir(parents=True, exist_ok=True)
        (core / "type").write_text("4\n")
        (core / "format/event").write_text("config:0-7\n")
        (core / "format/umask").write_text("config:8-15\n")
        resolve = "pmutrace-resolve --sysfs sys --cpuid GenuineIntel-6-55-4"
        resolve += " -j mem_load_retired.l3_miss"
        inside("dpkg --remove libpmutrace-catalog")
        try:
            inside(f"! {resolve}")
        finally:
            inside("dpkg --install /tmp/debs/libpmutrace-catalog_*.deb")
        # Event 0xd1 and mask 0x20 in Intel's manual for Skylake.
        self.assertEqual(json.loads(inside(resolve))["attrs"][0]["config"], "0x20d1")

    def test_the_catalog_comes_with_its_source_and_its_licence(self):
        self.call("tar", "-xf", ROOT / "usr/src/libpmutrace-catalog/pmu-events.tar.xz")
        self.call("diff", "-r", "pmu-events", TOP / "pmu-events")
        shutil.copytree("pmu-events", ROOT / "root/pmu-events", dirs_exist_ok=True)
        inside("pmutrace-catalog -o again.bin pmu-events; cmp again.bin /usr/share/pmutrace/*.bin")
        terms = (ROOT / "usr/share/doc/libpmutrace-catalog/copyright").read_text()
        self.assertEqual(re.findall(r"License: (.*)", terms), ["GPL-2"])

    def test_a_c_program_links_with_either_library(self):
        shutil.copy(SOURCE / "examples/region.c", ROOT / "root")
        for link in (
            "$(pkg-config --cflags --libs pmutrace)",
            "-static $(pkg-config --static --cflags --libs pmutrace)",
        ):
            self.assertRegex(inside(f"cc region.c {link} -o region; ./region"), COUNTED)

    def test_every_header_is_installed(self):
        self.call("diff", "-r", SOURCE / "include/pmutrace", ROOT / "usr/include/pmutrace")

    def test_a_python_script_counts(self):
        (ROOT / "root/count.py").write_text(PYTHON_SCRIPT)
        self.assertAlmostEqual(float(inside("python3 count.py")), 1050, delta=50)

    def test_every_program_runs_and_has_its_page_and_its_completion(self):
        version = run(SOURCE / "pkgconfig/version")
        for program in (source.stem for source in SOURCE.glob("examples/pmutrace-*.c")):
            self.assertEqual(inside(f"{program} --version"), f"{program} {version}")
            self.assertTrue((ROOT / f"usr/share/man/man1/{program}.1.gz").exists())
            self.assertTrue((ROOT / "usr/share/bash-completion/completions" / program).exists())
        counted = inside("pmutrace-stat -x, -o - -e page-faults -- true")
        self.assertRegex(counted, r"^[1-9]\d*,,page-faults")
