"""Tables: the form of every answer."""

import ctypes
import enum
import html
import itertools
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

from . import _arrow
from . import _structs as c
from ._library import Handle, Memory, Path, call, choice, decode, encode, function

if TYPE_CHECKING:
    from numpy.typing import NDArray

ALL = 2**64 - 1
SHOWN_ROWS = 25
TableFormat = Literal["text", "csv", "json", "prometheus"]


class CellType(enum.IntEnum):
    """What the cells of a column hold."""

    INTEGER = 1
    UNSIGNED = 2
    REAL = 3
    BOOLEAN = 4
    TEXT = 5
    BYTES = 6
    TEXT_LIST = 7
    INTEGER_LIST = 8
    UNSIGNED_LIST = 9


@dataclass(frozen=True)
class Column:
    """unit is such as "ns", "bytes", or "ratio" for a fraction of 1; or empty."""

    name: str
    type: CellType
    unit: str


class Table(Handle):
    """Rows under named, typed columns, with None for what is unknown.

    DuckDB, Polars, pandas and pyarrow take a table as it is. Iterating gives a dict for each row.
    A table over a file holds no rows, and reads the file again each time that it is used.
    """

    _kind = "table"

    def __init__(self, maker: str, *arguments: object) -> None:
        """Tables come from the methods of readers, profiles and counters."""
        super().__init__(maker, *arguments)
        weakref.finalize(self, _arrow.sweep)
        self._length: int | None = None
        self.schema = [
            Column(decode(row.name), CellType(row.type), decode(row.unit))
            for row in self._rows("table_columns", c.Column)
        ]

    @property
    def notes(self) -> list[str]:
        """What to know beside the rows. Losses in a file are known once it has been read."""
        with self._lock:
            return decode(function("table_notes")(self.pointer)).splitlines()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        with self._lock:
            return _arrow.lend(self)

    def __len__(self) -> int:
        if self._length is None:
            count = ctypes.c_uint64()
            self._call("table_count", ctypes.byref(count))
            self._length = count.value
        return self._length

    def __iter__(self) -> Iterator[dict[str, Any]]:
        names = [column.name for column in self.schema]
        cells, count = (c.Cell * len(names))(), ctypes.c_size_t()
        place = cells, ctypes.sizeof(c.Cell), len(cells), ctypes.byref(count)
        with self._lock:
            cursor = Handle("cursor_open", self)
        with cursor:
            while not cursor._call("cursor_read", *place) and count.value:
                yield dict(zip(names, map(_value, cells), strict=True))

    def columns(self) -> "dict[str, NDArray[Any]]":
        """Each column as a NumPy array. One of numbers is masked where it has nulls."""
        from ._columns import gather  # only this needs NumPy

        return gather(self)

    def write(
        self, path: Path, format: TableFormat | None = None, *, limit: int | None = None
    ) -> None:
        """Write every row, or the first few. An ending of .csv, .json or .prom chooses a format."""
        self._write(path, None, format, limit)

    def text(self, format: TableFormat = "text", *, limit: int | None = None) -> str:
        """What write() would write."""
        with Memory() as memory:
            self._write(None, memory, format, limit)
            return decode(memory.bytes())

    def _write(
        self, path: Path | None, io: Memory | None, format: str | None, limit: int | None
    ) -> None:
        if limit is not None and limit < 1:
            raise ValueError("limit must be at least 1, or None for every row")
        chosen = ctypes.c_uint32(choice(format or "text", get_args(TableFormat)))
        if not format:
            call("table_format_for", None, encode(path), ctypes.byref(chosen))
        options = c.options(
            c.TableWriteOptions,
            format=chosen.value,
            limit=min(limit or ALL, ALL),
            io=io.pointer if io else None,
        )
        self._call("table_write", encode(path), options)

    def close(self) -> None:
        super().close()
        _arrow.sweep()

    def __repr__(self) -> str:
        return self.text(limit=SHOWN_ROWS).rstrip("\n") if self._free.alive else "<closed Table>"

    def _repr_html_(self) -> str:
        heads = [_heading(column) for column in self.schema]
        rows = [_html_row("td", [*row.values()]) for row in itertools.islice(self, SHOWN_ROWS)]
        count = f"{len(rows)} of {len(self):,} rows"
        below = "<br>".join(map(html.escape, [count, *self.notes]))
        # The classes keep a notebook from reading "$" in a name as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><thead>{_html_row("th", heads)}'
            f"</thead><tbody>{''.join(rows)}</tbody></table><small>{below}</small></div>"
        )


def _value(cell: c.Cell) -> object:
    match cell.type:
        case CellType.INTEGER:
            return cell.integer
        case CellType.UNSIGNED:
            return cell.integer & ALL
        case CellType.REAL:
            return cell.real
        case CellType.BOOLEAN:
            return bool(cell.integer)
        case CellType.TEXT:
            return decode(cell.text)
        case CellType.BYTES:
            return ctypes.string_at(cell.items or 0, cell.size)
        case CellType.TEXT_LIST:
            return [decode(text) for text in _items(cell, ctypes.c_char_p)]
        case CellType.INTEGER_LIST:
            return _items(cell, ctypes.c_int64)
        case CellType.UNSIGNED_LIST:
            return _items(cell, ctypes.c_uint64)
    return None


def _items(cell: c.Cell, kind: Any) -> list[Any]:
    return list((kind * cell.size).from_address(cell.items))


def _heading(column: Column) -> str:
    plain = not column.unit or column.name.endswith(f"_{column.unit}")
    return column.name if plain else f"{column.name} ({column.unit})"


def _html_row(tag: str, values: list[Any]) -> str:
    return f"<tr>{''.join(f'<{tag}>{html.escape(_shown(each))}</{tag}>' for each in values)}</tr>"


def _shown(value: object) -> str:
    if isinstance(value, list):
        return (" > " if value and isinstance(value[0], str) else ", ").join(map(str, value))
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
