"""Names for addresses."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass

from . import _structs as c
from ._library import Handle, Path, decode, encode, from_row, function

NO_LINES, NO_PARAMETERS = 1, 2
INLINED = 1


@dataclass(frozen=True)
class Frame:
    """One function that holds an address, as in struct pmutrace_symbolizer_frame.

    unnamed says why function is None, and what would give it a name.
    """

    function: str | None
    file: str | None
    line: int | None
    library: str | None
    address: int
    offset: int
    inlined: bool
    unnamed: str | None


def frame_of(row: c.SymbolizerFrame) -> Frame:
    names = {key: decode(getattr(row, key)) or None for key in ("function", "file", "library")}
    unnamed = decode(function("unnamed_describe")(row.unnamed)) or None
    return from_row(
        Frame,
        row,
        **names,
        line=row.line or None,
        inlined=bool(row.flags & INLINED),
        unnamed=unnamed,
    )


class Symbolizer(Handle):
    """The code of a running process, by default this one; or of an ELF file, given its path."""

    def __init__(
        self,
        source: int | Path = 0,
        *,
        symfs: Path | None = None,
        lines: bool = True,
        parameters: bool = True,
    ) -> None:
        flags = (not lines) * NO_LINES | (not parameters) * NO_PARAMETERS
        options = c.options(c.SymbolizerOptions, flags=flags, symfs=encode(symfs))
        if isinstance(source, int):
            super().__init__("symbolizer_open_process", None, source, options)
        else:
            super().__init__("symbolizer_open_file", None, encode(source), options)

    def resolve(self, addresses: Sequence[int]) -> list[list[Frame]]:
        """For each address, its inlined functions from the innermost, and then the real one."""
        found: list[list[Frame]] = [[] for _ in addresses]
        array = (ctypes.c_uint64 * len(addresses))(*addresses)
        with self._lock:
            for row in self._rows("symbolizer_resolve", c.SymbolizerFrame, array, len(array)):
                found[row.index].append(frame_of(row))
        return found

    def trim(self) -> None:
        """Give back what is no longer needed. Call it now and then in a long run."""
        self._call("symbolizer_trim")
