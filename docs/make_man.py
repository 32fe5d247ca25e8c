"""Writes the manual pages.

usage: make_man.py headers VERSION OUTPUT_DIR HEADER...    section 3, from the comments
       make_man.py programs VERSION OUTPUT_DIR PROGRAM...  section 1, from --help

A public declaration with no comment, or a comment that leaves an argument out, is an error.
"""

import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

COMMENTED = re.compile(
    r"/\*\*\n((?:(?!\*/).)*)\*/\n((?:struct|enum) \w+ \{.*?\n\};|[^;]*;)", re.DOTALL
)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
FUNCTION = re.compile(r"\b(pmutrace_\w+)\(")


@dataclass
class Entry:
    header: str
    kind: str  # "struct", "enum" or "" for a function
    name: str
    summary: str
    declaration: str
    members: dict[str, str] = field(default_factory=dict)
    paragraphs: list[str] = field(default_factory=list)
    returns: str = ""

    @property
    def page(self) -> str:
        """A type may share its name with a function, so types have a section of their own."""
        return f"{self.name}.{self.section}"

    @property
    def section(self) -> str:
        return "3type" if self.kind else "3"


def parse_entry(header: str, comment: str, declaration: str) -> Entry:
    lines = [re.sub(r"^ \* ?", "", line) for line in comment.splitlines()]
    head, *paragraphs = "\n".join(lines).strip().split("\n\n")
    title, *members = re.split(r"\n(?=@\w+:)", head)
    match = re.fullmatch(r"(?:(struct|enum) )?(\w+)(?:\(\))? - (.*)", " ".join(title.split()))
    if not match:
        sys.exit(f"{header}: a comment must start with 'NAME - summary', not '{title}'")
    entry = Entry(header, match[1] or "", match[2], match[3], declaration.strip())
    for member in members:
        name, text = member[1:].split(":", 1)
        entry.members[name] = " ".join(text.split())
    for part in paragraphs:
        if part.startswith("Return:"):
            entry.returns = " ".join(part.split()[1:])
        else:
            entry.paragraphs.append(part)
    return entry


def declared_names(entry: Entry) -> set[str]:
    """The arguments, fields or constants."""
    text = COMMENT.sub("", entry.declaration)
    if entry.kind == "enum":
        return set(re.findall(r"(\w+) =", text))
    text = re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", text)
    inside = re.search(r"[({](.*)[)}]", text, re.DOTALL)
    names = re.findall(r"(\w+)(?:\[\w*\])?\s*(?:[,;]|$)", inside[1]) if inside else []
    return set(names) - {"void"}


def parse_header(path: Path) -> list[Entry]:
    text = path.read_text()
    entries = [parse_entry(path.name, *match) for match in COMMENTED.findall(text)]
    bare = COMMENT.sub("", text)
    wanted = FUNCTION.findall(bare) + re.findall(r"(?:struct|enum) (pmutrace_\w+) \{", bare)
    for name in set(wanted) - {entry.name for entry in entries}:
        sys.exit(f"{path.name}: {name} has no comment")
    for entry in entries:
        for name in declared_names(entry) ^ set(entry.members):
            sys.exit(f"{path.name}: the comment and the code of {entry.name} differ in '{name}'")
        if not entry.kind and not entry.returns and not entry.declaration.startswith("void p"):
            sys.exit(f"{path.name}: the comment of {entry.name} does not say what it returns")
    return entries


def literal(text: str) -> str:
    text = text.replace("\\", "\\e").replace("-", "\\-")
    return re.sub(r"(?m)^([.'])", r"\\&\1", text)


def prose(text: str) -> str:
    text = re.sub(r"(?<![\w@])@(\w+)", r"\\fI\1\\fP", literal(text))
    text = re.sub(r"`([^`]+)`", r"\\fB\1\\fP", text)
    return re.sub(r"\b(pmutrace_\w+)\(\)", r"\\fB\1\\fP(3)", text)


def paragraph(text: str) -> str:
    if re.search(r"(?m)^(\s|- )", text):
        return f".PP\n.nf\n{prose(text.expandtabs())}\n.fi"
    return f".PP\n{prose(text)}"


def heading(name: str, section: str, version: str, summary: str) -> list[str]:
    return [
        f'.TH {name.upper()} {section} "" "libpmutrace {version}"',
        f".SH NAME\n{literal(name)} \\- {prose(summary)}",
    ]


def entry_page(entry: Entry, version: str, entries: list[Entry]) -> list[str]:
    page = heading(entry.name, entry.section, version, entry.summary)
    code = f"#include <pmutrace/{entry.header}>\n\n{entry.declaration.expandtabs()}"
    page.append(f".SH SYNOPSIS\n.nf\n{literal(code)}\n.fi")
    if entry.members or entry.paragraphs:
        page.append(".SH DESCRIPTION")
    page += [f".TP\n.I {name}\n{prose(text)}" for name, text in entry.members.items()]
    page += map(paragraph, entry.paragraphs)
    if entry.returns:
        page.append(f".SH RETURN VALUE\n{prose(entry.returns)}")
    text = " ".join([entry.declaration, *entry.paragraphs, *entry.members.values()])
    named = set(re.findall(r"pmutrace_\w+", text)) - {entry.name}
    links = [f"\\fB{other.name}\\fP({other.section})" for other in entries if other.name in named]
    return [*page, ".SH SEE ALSO\n" + ",\n".join([*links, "\\fBlibpmutrace\\fP(3)"])]


def index_page(entries: list[Entry], version: str) -> list[str]:
    page = heading("libpmutrace", "3", version, "performance counters, kernel traces and profiles")
    page.append(".SH SYNOPSIS\n.nf\n#include <pmutrace/pmutrace.h>\n")
    page.append(literal("cc program.c $(pkg-config --cflags --libs pmutrace)") + "\n.fi")
    page.append(".SH DESCRIPTION")
    for header in sorted({entry.header for entry in entries}):
        page.append(f".SS {header}")
        for entry in entries:
            if entry.header == header:
                page.append(f".TP\n.BR {entry.name} ({entry.section})\n{prose(entry.summary)}")
    return page


def program_page(program: Path, version: str) -> list[str]:
    run = subprocess.run([program.resolve(), "--help"], capture_output=True, text=True, check=True)
    usage, description, *rest = run.stdout.strip().split("\n\n")
    summary = re.split(r"[.:](?:\s|$)", " ".join(description.split()))[0]
    page = heading(program.name, "1", version, summary[0].lower() + summary[1:])
    synopsis = textwrap.dedent(usage.replace("usage:", "      ", 1))
    page.append(f".SH SYNOPSIS\n.nf\n{literal(synopsis)}\n.fi")
    page.append(f".SH DESCRIPTION\n{literal(description)}")
    page += [".SH OPTIONS", *(f".PP\n.nf\n{literal(part)}\n.fi" for part in rest)]
    page.append(".SH EXIT STATUS\n0 for success, 1 for failure and 2 for wrong usage.")
    page.append("A program that runs a command exits with that command's status.")
    return [*page, ".SH SEE ALSO\n.BR libpmutrace (3)"]


def main(kind: str, version: str, output: str, *inputs: str) -> None:
    if kind == "headers":
        entries = [entry for path in inputs for entry in parse_header(Path(path))]
        pages = {entry.page: entry_page(entry, version, entries) for entry in entries}
        pages["libpmutrace.3"] = index_page(entries, version)
    else:
        pages = {f"{Path(path).name}.1": program_page(Path(path), version) for path in inputs}
    directory = Path(output)
    directory.mkdir(exist_ok=True)
    for old in directory.iterdir():
        old.unlink()
    for name, page in pages.items():
        (directory / name).write_text("\n".join(page) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
