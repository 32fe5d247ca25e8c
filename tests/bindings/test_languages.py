"""C++, Rust and Go, and the installation of every language's example, outside the checkout.

The installations take what is committed.
"""

import functools
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import headers
from harness import SOURCE, Case, built, need

SCRATCH = tempfile.TemporaryDirectory(prefix="pmutrace-languages.")
TOP = Path(SCRATCH.name)
HERE = SOURCE / "tests/bindings"
FIXTURES = SOURCE / "tests/abi/fixtures"
TRACE = FIXTURES / "trace-1.0.dat"
URL = SOURCE.as_uri()
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror -pthread"
LIBRARY = "$(pkg-config --cflags --libs pmutrace)"


@functools.cache
def installed():
    """The environment of someone who has installed the library, and has no network."""
    stage = TOP / "stage"
    install = ["meson", "install", "--quiet", "--no-rebuild", "--tags=runtime,devel"]
    subprocess.run([*install, "-C", built(""), "--destdir", stage], check=True)
    (pc,) = stage.rglob("pmutrace.pc")
    pc.write_text(pc.read_text().replace("prefix=", f"prefix={stage}", 1))
    for name in ("cargo", "no-crates"):
        (TOP / name).mkdir()
    (TOP / "cargo/config.toml").write_text(
        f'source.crates-io.replace-with = "none"\nsource.none.directory = "{TOP}/no-crates"\n'
    )
    return {
        **{name: text for name, text in os.environ.items() if name != "CARGO_TARGET_DIR"},
        "PKG_CONFIG_PATH": str(pc.parent),
        "LD_LIBRARY_PATH": str(pc.parents[1]),
        "CMAKE_PREFIX_PATH": str(pc.parents[1] / "cmake"),
        "CARGO_HOME": str(TOP / "cargo"),
        "RUSTFLAGS": "-D warnings",
        "FIXTURES": str(FIXTURES),
        **{"CC": "gcc", "CGO_ENABLED": "1", "GOTOOLCHAIN": "local", "GOPROXY": "off"},
        **{"PIP_NO_INDEX": "1", "PIP_ROOT_USER_ACTION": "ignore"},
    }


def manual(language):
    """The whole programs that the guide shows."""
    found = re.findall(
        rf"(?ms)^```{language}\n(.*?)^```$", (SOURCE / "docs/bindings.md").read_text()
    )
    assert found
    return found


class Language(Case):
    def sh(self, script, **variables):
        done = self.call("sh", "-ec", script, env={**installed(), **variables}, status=None)
        self.assertEqual(done.returncode, 0, script + done.stdout[-2000:] + done.stderr[-2000:])
        return done.stdout

    def unpack(self, language):
        """An example alone, from an archive, for the languages that have no other package."""
        self.sh(f"git -C '{SOURCE}' archive HEAD:examples/{language} >a.tar && tar -xf a.tar")

    def records(self):
        need("trace-cmd")
        return len(re.findall(r"\] +[\d.]+: ", self.call("trace-cmd", "report", TRACE).stdout))

    def check_example(self, program):
        output = self.sh(f"{program} '{TRACE}'")
        self.assertRegex(output, rf"^{self.records()} records, [1-9]\d* page faults\n")
        self.assertRegex(output, r"\ntrace +page-faults(:u)? +1 +[1-9]")
        self.assertRegex(output, r"\ntrace/records +page-faults(:u)? +1 +\d")
        failed = self.call(program, "absent.dat", env=installed(), status=1)
        self.assertIn("absent.dat", failed.stderr)


class Cxx(Language):
    def setUp(self):
        super().setUp()
        need("g++")

    def need_benchmark(self):
        if self.call("pkg-config", "benchmark", status=None).returncode:
            self.skipTest("needs libbenchmark-dev")

    def test_example_from_a_package(self):
        self.unpack("cpp")
        self.sh(f"g++ -std=c++17 {STRICT} main.cpp {LIBRARY}")
        self.check_example("./a.out")

    def test_example_from_a_git_url(self):
        need("cmake")
        self.sh(f"git clone -q --depth 1 {URL} clone && cmake -S clone/examples/cpp -B build")
        self.sh("cmake --build build && cmake --install build --prefix $PWD && rm -r build clone")
        self.check_example("bin/count-records")

    def test_types_with_the_library_not_installed(self):
        self.sh(
            f"g++ -std=c++17 {STRICT} '{HERE}/cpp/api.cpp' {LIBRARY}",
            PKG_CONFIG_PATH=str(built("meson-uninstalled")),
        )
        for case in ("errors", "counters", "regions", "readers", "tables", "profiles"):
            with self.subTest(case):
                self.sh(f"./a.out {case} '{FIXTURES}'")

    def test_google_benchmark_gets_the_counts_of_its_loop_alone(self):
        self.need_benchmark()
        self.sh(f"g++ -std=c++17 {STRICT} '{HERE}/cpp/benchmark.cpp' {LIBRARY} -lbenchmark")
        report = json.loads(self.sh("./a.out --benchmark_format=json").replace(':u"', '"'))
        rows = {row["name"].split("/")[0]: row for row in report["benchmarks"]}
        for name in ("plain", "threads", "paused", "partial"):
            self.assertAlmostEqual(rows[name]["page-faults"], 10, delta=0.2, msg=name)
        self.assertGreater(rows["plain"]["task-clock"], 0)
        self.assertAlmostEqual(rows["metric"]["thousands"], 2, delta=0.04)
        self.assertTrue(math.isnan(rows["partial"]["absent"]))
        self.assertIn("page-faults", rows["typo"]["error_message"])

    def test_the_guide_with_clang(self):
        need("clang++")
        self.need_benchmark()
        for source in manual("cpp"):
            Path("main.cpp").write_text(source)
            self.sh(f"clang++ -std=c++17 {STRICT} main.cpp {LIBRARY} -lbenchmark")
            self.assertIn("page-faults", self.sh("./a.out --benchmark_min_time=0.01"))


class Rust(Language):
    def setUp(self):
        super().setUp()
        need("cargo")

    def oldest(self, script):
        """Runs with Debian's cargo and rustc, where another pair comes earlier on PATH."""
        return self.sh(script, PATH=f"/usr/bin:{os.environ['PATH']}")

    def crate(self, files):
        """A copy of the crate, which is compiled once, with more files in it."""
        copy = TOP / "crate"
        if not copy.exists():
            shutil.copytree(SOURCE / "examples/rust", copy, ignore=shutil.ignore_patterns("target"))
        for name, text in files.items():
            (copy / name).parent.mkdir(exist_ok=True)
            (copy / name).write_text(text)
        return f"-q --offline --manifest-path {copy}/Cargo.toml"

    def test_example_from_a_package(self):
        self.sh(f"git clone -q --depth 1 {URL} clone")
        self.oldest("cargo package --no-verify --manifest-path clone/examples/rust/Cargo.toml")
        self.sh("tar -xf clone/examples/rust/target/package/pmutrace-*.crate && rm -r clone")
        self.oldest("cargo install --debug --root . --path pmutrace-* --example count-records")
        self.check_example("bin/count-records")

    def test_example_from_a_git_url(self):
        self.sh(f"cargo install --debug --root . --git {URL} pmutrace --example count-records")
        self.check_example("bin/count-records")

    def test_the_crate_has_the_library_s_version_and_no_dependency(self):
        described = self.oldest(f"cargo metadata --format-version 1 {self.crate({})}")
        (crate,) = json.loads(described)["packages"]
        self.assertEqual(crate["version"], self.sh("pkg-config --modversion pmutrace").strip())

    def test_safe_types(self):
        crate = self.crate({"tests/api.rs": (HERE / "rust/api.rs").read_text()})
        # Some of them count the descriptors of the process.
        passed = r"test result: ok. [1-9]"
        self.assertRegex(self.oldest(f"cargo test {crate} --test api -- --test-threads 1"), passed)
        self.assertRegex(self.oldest(f"cargo test {crate} --doc"), passed)

    def test_the_guide(self):
        for source in manual("rust"):
            crate = self.crate({"examples/guide.rs": source})
            self.assertIn("page-faults", self.oldest(f"cargo run {crate} --example guide"))

    def test_raw_declarations_are_what_a_compiler_makes_of_the_headers(self):
        need("g++")
        remedy = "run examples/rust/generate_sys.py"
        self.call(sys.executable, SOURCE / "examples/rust/generate_sys.py", "sys.rs")
        kept = (SOURCE / "examples/rust/src/sys.rs").read_text()
        self.assertTrue(kept == Path("sys.rs").read_text(), remedy)

        cxx, rust = zip(*facts(), strict=True)
        Path("facts.cpp").write_text(CXX_FACTS % "".join(f"say({each});\n" for each in cxx))
        crate = self.crate(
            {"examples/facts.rs": RUST_FACTS % "".join(f"say({each});\n" for each in rust)}
        )
        theirs = self.sh(f"g++ -std=c++17 -I'{HERE}/cpp' facts.cpp {LIBRARY} && ./a.out")
        ours = self.oldest(f"cargo run {crate} --example facts")
        ours = re.sub(r"Option<(.*)>", r"\1", re.sub(r'\w+::|unsafe extern "C" ', "", ours))
        ours = ours.replace("usize", f"u{sys.maxsize.bit_length() + 1}")
        found = list(zip(cxx, theirs.splitlines(), ours.splitlines(), strict=True))
        self.assertEqual([each for each in found if each[1] != each[2]], [])


CXX_FACTS = """
#include <iostream>
#include <pmutrace/pmutrace.h>
#include "describe.hpp"
template <class T> void say(T fact) { std::cout << fact << "\\n"; }
int main() { %s }
"""
RUST_FACTS = """
use pmutrace::sys::*;
use std::mem::{align_of, size_of};
fn say(fact: impl std::fmt::Display) { println!("{fact}") }
fn describe<T>(_: &T) -> &str { std::any::type_name::<T>() }
fn offset<S, F>(whole: &S, field: fn(&S) -> &F) -> usize {
    field(whole) as *const F as usize - whole as *const S as usize
}
fn main() { %s }
"""


def facts():
    """Pairs of expressions, in C++ and in Rust, that must print alike."""
    for name, (_, *arguments) in headers.functions().items():
        pointer = f'unsafe extern "C" fn({", ".join("_" * len(arguments))}) -> _'
        yield f"describe<decltype(&{name})>()", f"describe(&({name} as {pointer}))"
    for name, body in re.findall(r"(?ms)^struct (\w+) \{(.*?)^\};", headers.CODE):
        yield f"sizeof(struct {name})", f"size_of::<{name}>()"
        yield f"alignof(struct {name})", f"align_of::<{name}>()"
        for field in re.findall(r"(\w+)(?:\[\w+\]|\)\([^)]*\))?;", body):
            whole = f"{name}::default()"
            yield f"offsetof(struct {name}, {field})", f"offset(&{whole}, |s| &s.r#{field})"
            yield f"describe<decltype({name}::{field})>()", f"describe(&{whole}.r#{field})"
    for names in re.findall(r"#define (\w+)[ \t]+\S|(\w+) =", headers.CODE):
        yield f"(long long){''.join(names)}", "".join(names)


class Go(Language):
    def install(self, directory):
        need("go")
        self.sh(f"cd {directory} && go vet && go install", GOBIN=os.getcwd())
        self.check_example("./example")

    def test_example_from_a_package(self):
        self.unpack("go")
        self.install(".")

    def test_example_from_a_git_url(self):
        self.sh(f"git clone -q --depth 1 {URL} clone")
        self.install("clone/examples/go")


class Python(Language):
    PIP = f"{sys.executable} -m pip -q"

    def install(self, what):
        self.sh(f"{self.PIP} install --no-build-isolation --target site {what}")
        Path("count.py").write_text(
            "import pmutrace\n"
            "with pmutrace.count('page-faults') as result:\n"
            f"    rows = list(pmutrace.Reader('{TRACE}').table('step'))\n"
            "print(pmutrace.__file__, len(rows), result['page-faults'].value > 0)\n"
        )
        output = self.sh(f"{sys.executable} count.py", PYTHONPATH="site")
        self.assertEqual(output, f"{Path.cwd()}/site/pmutrace/__init__.py {self.records()} True\n")

    def test_from_a_wheel(self):
        self.unpack("python")
        self.sh(f"{self.PIP} wheel --no-build-isolation . && rm -r pmutrace build")
        self.install("pmutrace-*.whl")

    def test_from_a_git_url(self):
        self.install(f"'git+{URL}#subdirectory=examples/python'")
