"""The shape of the source: who may include whom, and what the libraries export."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

from harness import SOURCE, Case, built, need

LAYERS = [
    ["base"],
    ["sys", "codec", "record"],
    ["catalog", "bpf", "table", "tracedat", "symbol"],
    ["event", "filter", "perfdata", "render", "stack"],
    ["probe"],
    ["attach"],
    ["counter", "sampler", "tally", "tracer", "reader"],
    ["metric", "timeline"],
    ["profile", "region", "stat"],
    ["export", "capture"],
    ["analysis"],
]
LAYER = {module: number for number, modules in enumerate(LAYERS) for module in modules}
# These work on files, so they must take nothing from the local machine.
FILE_MODULES = {"tracedat", "perfdata", "render", "reader", "table", "timeline"}
ONE_WAY_MODULES = [
    *["attach", "capture", "counter", "export", "probe", "profile", "region"],
    *["sampler", "stack", "tally", "timeline"],
]
HEADERS = sorted((SOURCE / "include/pmutrace").glob("*.h"))


def includes(folder):
    for path in sorted((SOURCE / folder).rglob("*.[ch]")):
        for name in re.findall(r'#include "([^"]+)"', path.read_text()):
            yield path.relative_to(SOURCE), name


def declared():
    text = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS), flags=re.S)
    return set(re.findall(r"\b(pmutrace_\w+)\(", text))


class Layers(Case):
    def test_a_module_includes_only_lower_layers(self):
        wrong = []
        for path, name in includes("lib"):
            module, other = path.parts[1], name.split("/")[0]
            if other == module:
                continue
            if LAYER[other] >= LAYER[module] or (other == "sys" and module in FILE_MODULES):
                wrong.append(f"{path}: {name}")
        self.assertEqual(wrong, [])

    def test_the_files_of_a_module_depend_one_way(self):
        """No file needs, by any chain of symbols, a file that needs it."""
        objects = sorted(built("lib/libobjects.a.p").glob("*.c.o"))
        homes, wants = {}, {path.name: set() for path in objects}
        for line in self.call("nm", "-A", "-g", *objects).stdout.splitlines():
            place, kind, symbol = line.split()
            file = Path(place.split(":")[0]).name
            if kind == "U":
                wants[file].add(symbol)
            else:
                homes[symbol] = file
        for module in ONE_WAY_MODULES:
            needs = {
                file: {homes[symbol] for symbol in symbols if symbol in homes}
                for file, symbols in wants.items()
                if file.startswith(f"{module}_")
            }
            with self.subTest(module):
                self.assertTrue(needs)
                TopologicalSorter(needs).prepare()

    def test_examples_and_api_tests_use_only_public_headers(self):
        found = [*includes("examples"), *includes("tests/api")]
        self.assertTrue(found)
        self.assertEqual([pair for pair in found if pair[1].split("/")[0] in LAYER], [])


class Exports(Case):
    def symbols(self, *options):
        lines = self.call("nm", "--defined-only", *options).stdout.splitlines()
        return {tuple(line.split()[1:]) for line in lines if len(line.split()) == 3}

    def test_the_shared_library_exports_what_the_headers_declare(self):
        exported = self.symbols("-D", built("lib/libpmutrace.so"))
        versioned = {(kind, name.split("@@PMUTRACE_")[0]) for kind, name in exported if kind != "A"}
        self.assertEqual(versioned, {("T", name) for name in declared()})

    def test_the_archive_has_no_other_global_symbol(self):
        names = {name for _, name in self.symbols("-g", built("lib/libpmutrace.a"))}
        # A sanitizer adds markers of its own.
        self.assertEqual({name for name in names if not name.startswith("__")}, declared())

    def test_only_the_unreleased_node_has_a_wildcard(self):
        *released, _ = (SOURCE / "lib/libpmutrace.map").read_text().split("\nPMUTRACE_")
        names = set(re.findall(r"(pmutrace_\S+);", "".join(released)))
        self.assertTrue(names)
        self.assertLessEqual(names, declared())

    def test_nothing_that_could_disturb_the_host_is_called(self):
        lines = self.call("nm", "-u", built("lib/libpmutrace.a")).stdout.splitlines()
        called = {line.split()[-1] for line in lines if line}
        self.assertIn("malloc", called)
        forbidden = """exit abort __assert_fail printf puts putchar perror stdout stderr signal
            setrlimit setrlimit64 mount umount setlocale setenv putenv chdir umask atexit strtok
            strerror localtime rand system popen getpwnam getpwuid libbpf_set_print"""
        self.assertEqual(called & set(forbidden.split()), set())


class Headers(Case):
    def compile(self, compiler, *flags):
        need(compiler)
        strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wpadded", "-Werror", "-fsyntax-only"]
        self.call(compiler, *strict, f"-I{SOURCE}/include", *flags, *HEADERS)

    def test_each_stands_alone_in_c99(self):
        self.compile("gcc", "-std=c99", "-xc")

    def test_each_stands_alone_in_cxx(self):
        self.compile("clang++", "-std=c++11", "-xc++")

    def test_one_header_includes_all(self):
        text = (SOURCE / "include/pmutrace/pmutrace.h").read_text()
        names = {path.name for path in HEADERS} - {"pmutrace.h"}
        self.assertEqual(set(re.findall(r"#include <pmutrace/(.*)>", text)), names)
