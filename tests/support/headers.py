"""What the public headers declare."""

import re
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
TEXT = "".join(path.read_text() for path in sorted(INCLUDE.glob("pmutrace/*.h")))
CODE = re.sub(r"/\*.*?\*/", "", TEXT, flags=re.S)


def typed(declaration):
    """'const char *name' gives ('const char *', 'name')."""
    return re.fullmatch(r"(.*?) ?(\w+)(?:\[\w*\])?", " ".join(declaration.split())).groups()


def functions():
    """The result type, then the types of the arguments, for each name."""
    found = {}
    for head, arguments in re.findall(r"(?m)^(\w[\w *\n]*pmutrace_\w+)\((.*?)\);", CODE, re.S):
        result, name = typed(head)
        found[name] = [result, *(typed(each)[0] for each in arguments.split(",") if each != "void")]
    return found


def structs():
    """The type and name of each field, for each struct."""
    code = re.sub(r"\w+ \(\*(\w+)\)\(.*?\);", r"void *\1;", CODE, flags=re.S)
    bodies = re.findall(r"(?m)^struct (pmutrace_\w+) \{(.*?);\s*\};", code, re.S)
    return {name: [typed(field) for field in body.split(";")] for name, body in bodies}
