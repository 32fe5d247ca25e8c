"""The Rust, Go and C++ examples, built against the library as their users would."""

import os
import re

from harness import SOURCE, Case, built, need

TRACE = SOURCE / "tests/abi/fixtures/trace-1.0.dat"


class Languages(Case):
    def check(self, compiler, command):
        need(compiler)
        need("trace-cmd")
        env = {
            **os.environ,
            "PKG_CONFIG_PATH": str(built("meson-uninstalled")),
            "LD_LIBRARY_PATH": str(built("lib")),
            "EXAMPLES": str(SOURCE / "examples"),
            **{"CC": "gcc", "CGO_ENABLED": "1", "GOTOOLCHAIN": "local", "GOPROXY": "off"},
            "GOFLAGS": "-buildvcs=false",
        }
        self.call("sh", "-c", command, env=env)
        records = len(re.findall(r"\] +[\d.]+: ", self.call("trace-cmd", "report", TRACE).stdout))
        output = self.call("./example", TRACE, env=env).stdout
        self.assertRegex(output, rf"^{records} records, [1-9]\d* page faults\n$")
        self.assertIn("absent.dat", self.call("./example", "absent.dat", env=env, status=1).stderr)

    def test_cxx(self):
        flags = "-std=c++17 -Wall -Wextra -Werror $(pkg-config --cflags --libs pmutrace)"
        self.check("g++", f'g++ -o example "$EXAMPLES/cpp/main.cpp" {flags}')

    def test_rust(self):
        flags = '--edition 2021 -D warnings -L "$LD_LIBRARY_PATH"'
        self.check("rustc", f'rustc -o example "$EXAMPLES/rust/main.rs" {flags}')

    def test_go(self):
        self.check("go", 'out=$PWD/example && cd "$EXAMPLES/go" && go vet && go build -o "$out"')
