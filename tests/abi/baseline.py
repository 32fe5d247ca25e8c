"""Describes the ABI with abidw. Run it to write the baseline anew: baseline.py BUILD_DIR"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"


def public_types(include):
    text = "".join(path.read_text() for path in sorted(include.glob("pmutrace/*.h")))
    return re.findall(r"^(struct|enum) (\w+) \{", text, re.MULTILINE)


def describe(library, include, output):
    options = "--drop-private-types --exported-interfaces-only --no-corpus-path --no-elf-needed"
    options += " --no-comp-dir-path --short-locs --type-id-style hash"
    headers = ["--headers-dir", include / "pmutrace"]
    subprocess.run(["abidw", *options.split(), *headers, "--out-file", output, library], check=True)
    # Without debug information there are only symbols, and every change of a type would pass.
    if "<function-decl" not in Path(output).read_text():
        raise ValueError(f"{library} has no debug information")
    # abidw knows headers by their bare names, so it takes lib/tracer/tracer.h for a public one.
    public = {name for _, name in public_types(include)}
    tree = ElementTree.parse(output)
    for struct in list(tree.iter("class-decl")):
        if struct.get("name") not in public:
            struct[:] = []
            struct.attrib.pop("size-in-bits", None)
            struct.set("is-declaration-only", "yes")
    tree.write(output)


def describe_types(include, output):
    """Enums and the details of records are in no signature, so give each type a function."""
    types = public_types(include)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "types.c").write_text(
            "#include <pmutrace/pmutrace.h>\n"
            + "".join(f"void {kind}_{name}({kind} {name} *value) {{}}\n" for kind, name in types)
        )
        command = ["gcc", "-g", "-shared", "-fPIC", f"-I{include}", "types.c", "-o", "types.so"]
        subprocess.run(command, cwd=scratch, check=True)
        describe(Path(scratch, "types.so"), include, output)


if __name__ == "__main__":
    describe(Path(sys.argv[1], "lib/libpmutrace.so"), INCLUDE, HERE / "functions.abi")
    describe_types(INCLUDE, HERE / "types.abi")
