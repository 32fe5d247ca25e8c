"""The ways in which others get the library, each tried outside the checkout.

These build what is committed, several times over, so only CI runs them.
"""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import SOURCE, Case, need

SCRATCH = tempfile.TemporaryDirectory(prefix="pmutrace-install.")
TOP = Path(SCRATCH.name)
REGION = SOURCE / "examples/region.c"
QUICK = ["--buildtype=plain", "-Dwerror=true"]
FEATURES = re.findall(
    r"option\('(?!tests)(\w+)', type: 'feature'", (SOURCE / "meson_options.txt").read_text()
)
COUNTED = r"request/reply +page-faults(:u)? +40 +[1-9]"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise AssertionError(f"{command}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


@functools.cache
def clone():
    run("git", "clone", "-q", SOURCE.as_uri(), TOP / "clone")
    return TOP / "clone"


def install(source, prefix, *options, **variables):
    """Returns the environment of someone who uses that installation."""
    build = f"{prefix}-build"
    where = [f"--prefix={prefix}", "--libdir=lib", "-Dtests=disabled"]
    run("meson", "setup", build, source, *where, *QUICK, *options, env={**os.environ, **variables})
    run("meson", "install", "-C", build)
    shutil.rmtree(build)
    return {
        **os.environ,
        "PREFIX": str(prefix),
        "PATH": f"{prefix}/bin:/usr/bin:/bin",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }


@functools.cache
def from_tarball():
    run("meson", "setup", TOP / "dist", clone(), "-Dtests=disabled")
    run("meson", "dist", "-C", TOP / "dist", "--no-tests", "--formats=gztar")
    (tarball,) = (TOP / "dist/meson-dist").glob("*.tar.gz")
    run("tar", "-xf", tarball, "-C", TOP)
    source = TOP / tarball.name.removesuffix(".tar.gz")
    events = TOP / "events.json"
    events.write_text('[{"EventName": "MY.CLOCK", "EventCode": "0", "Unit": "imc"}]')
    return install(source, TOP / "from-tarball", f"-Dcatalog_source={events}")


class Install(Case):
    def counts(self, env):
        command = ["pmutrace-stat", "-x,", "-e", "page-faults", "--", "true"]
        self.assertRegex(self.call(*command, env=env).stderr, r"^[1-9]\d*,,page-faults")
        self.call("sh", "-c", f"cc {REGION} $(pkg-config --cflags --libs pmutrace)", env=env)
        self.assertRegex(self.call("./a.out", env=env).stdout, COUNTED)

    def test_from_a_tarball(self):
        self.counts(from_tarball())

    def test_manual_pages_and_the_catalog_are_installed(self):
        share = Path(from_tarball()["PREFIX"], "share")
        self.assertIn("pmutrace-stat.1", os.listdir(share / "man/man1"))
        self.assertIn("pmutrace_counters_open.3", os.listdir(share / "man/man3"))
        self.assertEqual(len(os.listdir(share / "pmutrace")), 1)
        self.assertTrue((share / "bash-completion/completions/pmutrace-stat").exists())

    def test_from_a_clone_with_old_kernel_headers(self):
        headers = os.environ.get("PMUTRACE_TEST_OLD_HEADERS")
        if not headers:
            self.skipTest("needs old kernel headers: set PMUTRACE_TEST_OLD_HEADERS")
        old = Path(headers, "linux/perf_event.h").read_text()
        self.assertNotIn("PERF_SAMPLE_AUX", old)  # came with Linux 5.5
        env = install(clone(), TOP / "from-clone", CFLAGS=f"-isystem {headers}")
        self.counts(env)
        self.call("pmutrace-stat", "-e", "cgroup-switches", "--", "true", env=env)

    def test_headers_library_and_pkg_config_give_one_version(self):
        Path("version.c").write_text(r"""
            #include <pmutrace/pmutrace.h>
            #include <stdio.h>
            #if PMUTRACE_VERSION_NUMBER < 10100
            #error the number is of no use to the preprocessor
            #endif
            int main(void)
            {
                printf("%d.%d.%d\n", PMUTRACE_VERSION_MAJOR, PMUTRACE_VERSION_MINOR,
                       PMUTRACE_VERSION_PATCH);
                puts(pmutrace_version());
                return pmutrace_version_number() != PMUTRACE_VERSION_NUMBER;
            }
        """)
        env = from_tarball()
        self.call("sh", "-c", "cc version.c $(pkg-config --cflags --libs pmutrace)", env=env)
        version = self.call("pkg-config", "--modversion", "pmutrace", env=env).stdout
        self.assertEqual(self.call("./a.out", env=env).stdout, version * 2)

    def test_from_cmake_s_find_package_after_the_installation_has_moved(self):
        need("cmake")
        shutil.copytree(from_tarball()["PREFIX"], "moved", symlinks=True)
        Path("CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.19)
            project(user C)
            foreach(refused "99" "0.1...<1.1" "1.0;EXACT" "COMPONENTS;nonsense")
                find_package(pmutrace ${{refused}} QUIET)
                if(pmutrace_FOUND)
                    message(FATAL_ERROR "found as ${{refused}}")
                endif()
            endforeach()
            find_package(pmutrace REQUIRED)
            find_package(pmutrace 1.0 REQUIRED COMPONENTS static)
            add_executable(shared {REGION})
            target_link_libraries(shared pmutrace::pmutrace)
            add_executable(static {REGION})
            target_link_libraries(static pmutrace::static)
        """)
        moved = Path("moved").resolve()
        self.call("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={moved}")
        self.assertIn(f"{moved}/include", self.call("cmake", "--build", "build", "-v").stdout)
        self.assertIn(f"{moved}/lib", self.call("ldd", "build/shared").stdout)
        self.assertNotIn("libpmutrace", self.call("ldd", "build/static").stdout)
        for program in ("build/shared", "build/static"):
            self.assertRegex(self.call(program, env={}).stdout, COUNTED)

    def test_from_cmake_through_pkg_config(self):
        need("cmake")
        Path("CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.16)
            project(user C)
            find_package(PkgConfig REQUIRED)
            pkg_check_modules(PMUTRACE REQUIRED IMPORTED_TARGET pmutrace>=1.0)
            add_executable(user {REGION})
            target_link_libraries(user PkgConfig::PMUTRACE)
        """)
        self.call("cmake", "-B", "build", env=from_tarball())
        self.call("cmake", "--build", "build", env=from_tarball())
        self.assertRegex(self.call("build/user", env=from_tarball()).stdout, COUNTED)

    def test_static_beside_names_that_we_use_inside(self):
        Path("own.c").write_text("".join(f"int {name};\n" for name in ("strstrip", "pt_format")))
        link = f"cc -static {REGION} own.c $(pkg-config --static --cflags --libs pmutrace)"
        self.call("sh", "-c", link, env=from_tarball())
        self.assertNotIn("NEEDED", self.call("readelf", "-d", "a.out").stdout)
        self.assertRegex(self.call("./a.out", env={}).stdout, COUNTED)

    def test_as_a_subproject_with_every_optional_feature_off(self):
        shutil.copytree(clone(), "subprojects/pmutrace")
        Path("meson.build").write_text(f"""
            project('user', 'c')
            pmutrace = dependency('pmutrace', allow_fallback: true)
            executable('user', '{REGION}', dependencies: pmutrace)
        """)
        off = [f"-Dpmutrace:{feature}=disabled" for feature in FEATURES]
        self.call("meson", "setup", "build", *QUICK, "-Dpmutrace:werror=true", *off)
        self.call("ninja", "-C", "build")
        self.assertRegex(self.call("build/user").stdout, COUNTED)

        inside = Path("build/subprojects/pmutrace")
        needed = self.call("readelf", "-d", inside / "lib/libpmutrace.so").stdout
        self.assertNotRegex(needed, r"libbpf|libdeflate|liblzma|libtraceevent|libzstd|libz\.")
        trace = SOURCE / "tests/abi/fixtures/trace-1.0.dat"
        convert = [inside / "examples/pmutrace-convert", "-i", trace, "-o", "out.dat"]
        self.assertIn("built without zstd", self.call(*convert, status=1).stderr)

        self.call("meson", "configure", "build", "-Dpmutrace:tests=enabled")
        self.call("ninja", "-C", "build", "subprojects/pmutrace/tests/api-filter")
        said = self.call(inside / "tests/api-filter", "*without_bpf*").stdout
        self.assertRegex(said, r"^ok 1 - \S+without_bpf_says_so\n")
