#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Turn each program section of BPF objects into a C array: embed.py OUTPUT.c OBJECT..."""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

SHT_REL = 9
SHF_EXECINSTR = 4


def programs(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the instructions of each program in a 64-bit ELF object."""
    data = path.read_bytes()
    order = "<" if data[5] == 1 else ">"
    (table,) = struct.unpack_from(order + "Q", data, 0x28)
    each, count, names = struct.unpack_from(order + "HHH", data, 0x3A)
    sections = [
        struct.unpack_from(order + "IIQQQQII", data, table + i * each) for i in range(count)
    ]
    relocated = {section[7] for section in sections if section[1] == SHT_REL}
    for index, (name_at, _, flags, _, offset, size, _, _) in enumerate(sections):
        if flags & SHF_EXECINSTR and size:
            start = sections[names][4] + name_at
            name = data[start : data.index(b"\0", start)].decode().removeprefix("bpf.")
            if index in relocated or not name.isidentifier():
                sys.exit(f"{path}: {name} needs linking; inline its calls and use PARAM() for data")
            yield name, data[offset : offset + size]


def main() -> None:
    lines = ['#include "bpf/load.h"']
    for path in sys.argv[2:]:
        for name, code in programs(Path(path)):
            lines.append(f"\nstatic const uint8_t {name}[] = {{")
            for at in range(0, len(code), 8):
                lines.append("\t" + " ".join(f"{byte:#04x}," for byte in code[at : at + 8]))
            lines.append("};")
            fields = f'"pt_{name}", {name}, sizeof({name})'
            lines.append(f"const struct pt_bpf_code pt_bpf_{name} = {{ {fields} }};")
    Path(sys.argv[1]).write_text("\n".join(lines) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
