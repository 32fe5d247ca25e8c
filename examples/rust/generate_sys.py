#!/usr/bin/python3
"""Writes src/sys.rs from the public headers. Run it after changing one.

usage: generate_sys.py [OUTPUT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = sorted((HERE / "../../include/pmutrace").glob("*.h"))
SCALARS = {
    **{f"uint{bits}_t": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"int{bits}_t": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{"size_t": "usize", "double": "f64", "int": "c_int", "char": "c_char", "void": "c_void"},
}
KEYWORDS = {"type", "match", "in", "ref", "move", "fn", "use", "mod", "loop", "where", "as"}
PREAMBLE = """\
// SPDX-License-Identifier: MIT
// Made by generate_sys.py from the C headers. Do not edit.
//! The whole C API, under its own names. Each function's manual page describes it.
//!
//! `Default` gives a struct of zeros, with its `size` set if it starts with one.
#![allow(missing_docs, non_camel_case_types)]

use std::marker::{PhantomData, PhantomPinned};
use std::os::raw::{c_char, c_int, c_void};

macro_rules! opaque {
    ($name:ident) => {
        #[repr(C)]
        #[derive(Debug)]
        pub struct $name([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);
    };
}

macro_rules! zeroed {
    ($name:ident $(, $size:ident)?) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a raw pointer or an optional function.
                let zeros: Self = unsafe { std::mem::zeroed() };
                $(let zeros = Self { $size: std::mem::size_of::<Self>() as u32, ..zeros };)?
                zeros
            }
        }
    };
}
"""


def rust_type(c_type: str) -> str:
    base, *pointers = c_type.split("*")
    (name,) = (word for word in base.split() if word not in ("const", "struct"))
    result = name if "struct" in base.split() else SCALARS[name]
    for pointee in [base, *pointers][:-1]:
        result = f"*{'const' if 'const' in pointee.split() else 'mut'} {result}"
    return result


def signature(result: str, parameters: str) -> str:
    listed = [variable(each) for each in parameters.split(",") if each.strip() != "void"]
    returned = "" if result.strip() == "void" else f" -> {rust_type(result)}"
    return f"({', '.join(listed)}){returned}"


def variable(declaration: str) -> str:
    """'const char *name' gives 'name: *const c_char'."""
    declaration = declaration.strip()
    if callback := re.fullmatch(r"(.*?)\(\*(\w+)\)\((.*)\)", declaration):
        name = callback[2]
        kind = f'Option<unsafe extern "C" fn{signature(callback[1], callback[3])}>'
    elif plain := re.fullmatch(r"(.*?)(\w*)(?:\[(\w+)\])?", declaration):
        name, kind = plain[2] or "_", rust_type(plain[1])
        kind = f"[{kind}; {plain[3]}]" if plain[3] else kind
    else:
        raise ValueError(f"cannot translate {declaration}")
    return f"{'r#' if name in KEYWORDS else ''}{name}: {kind}"


def constants(text: str, code: str) -> Iterator[str]:
    for name, value in re.findall(r"(?m)^#define (\w+)[ \t]+(\S.*)", text):
        kind = "i64" if name.startswith("ARROW_") else "u32"
        yield f"pub const {name}: {kind} = {value.strip().removeprefix('(').removesuffix(')')};"
    for body in re.findall(r"enum \w+ \{(.*?)\};", code):
        kind = "c_int" if "= -" in body else "u32"
        for member in body.split(","):
            name, value = member.split("=")
            yield f"pub const {name.strip()}: {kind} = {value.strip()};"


def structs(code: str) -> Iterator[str]:
    bodies = dict(re.findall(r"struct (\w+) \{(.*?); \};", code))
    for name in sorted(set(re.findall(r"struct (\w+)", code)) - set(bodies)):
        yield f"opaque!({name});"
    for name, body in bodies.items():
        fields = [variable(each) for each in body.split(";")]
        yield f"\n#[repr(C)]\n#[derive(Clone, Copy, Debug)]\npub struct {name} {{"
        yield from (f"    pub {field}," for field in fields)
        yield f"}}\nzeroed!({name}{', size' if fields[0] == 'size: u32' else ''});"


def functions(code: str) -> Iterator[str]:
    yield 'extern "C" {'
    for result, name, parameters in re.findall(r"([\w *]+?)\b(pmutrace_\w+)\((.*?)\);", code):
        yield f"    pub fn {name}{signature(result, parameters)};"
    yield "}"


def main() -> None:
    text = "".join(path.read_text() for path in HEADERS)
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.S).replace("\\\n", "")
    code = " ".join(re.sub(r"(?m)^#.*", "", text).split())
    lines = [PREAMBLE, *constants(text, code), "", *structs(code), "", *functions(code), ""]
    Path(sys.argv[1] if sys.argv[1:] else HERE / "src/sys.rs").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
