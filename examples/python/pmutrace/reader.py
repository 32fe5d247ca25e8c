"""Reading trace.dat and perf.data files."""

import ctypes
import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _structs as c
from ._library import Handle, Path, call, decode, encode, exception, function, texts
from .errors import Error, NotFoundError

if TYPE_CHECKING:
    from numpy.typing import NDArray

BATCH = 4096
SALVAGE = 1
INTEGER, STRING, ARRAY = 1, 2, 3
SIGNED, DYNAMIC, COMMON = 1, 4, 8
UNCOUNTED = 16
COMPRESSIONS = {None: 0, "none": 1, "zstd": 2, "zlib": 3}


class RecordType(enum.IntEnum):
    """The records that a reader yields."""

    TRACE = 1
    SAMPLE = 2
    LOST = 3


@dataclass(frozen=True)
class Record:
    """A trace event, a sample or a loss. A loss has its size in period, or None if unknown."""

    type: RecordType
    event: str
    time: int
    cpu: int
    pid: int
    tid: int
    period: int | None
    ip: int
    fields: dict[str, int | str | list[int]]


@dataclass(frozen=True)
class Field:
    name: str
    pointer: int | None
    info: c.FieldInfo

    def value(self, record: c.Record) -> int | str | list[int]:
        data, size = ctypes.c_void_p(), ctypes.c_size_t()
        place = self.pointer, ctypes.byref(record), ctypes.sizeof(record)
        call("field_bytes", *place, ctypes.byref(data), ctypes.byref(size))
        if self.info.type == STRING:
            return decode(ctypes.string_at(data, size.value))
        values = []
        for index in range(size.value // self.info.element_size):
            value = ctypes.c_int64() if self.info.flags & SIGNED else ctypes.c_uint64()
            call("field_integer", *place, index, ctypes.byref(value))
            values.append(value.value)
        return values if self.info.type == ARRAY else values[0]


class Reader(Handle):
    """A trace.dat or perf.data file. Iterate over it for records, or take columns() for speed.

    With salvage, a damaged file gives what can be read, and damage lists the rest. threads is how
    many threads may unpack it.
    """

    def __init__(self, path: Path, *, salvage: bool = False, threads: int = 1) -> None:
        options = c.options(c.ReaderOptions, flags=salvage * SALVAGE, threads=threads)
        super().__init__("reader_open", None, encode(path), options)
        self._threads = threads
        self._selection: dict[str, object] = {}
        self._described: dict[int, tuple[str, list[Field]]] = {}

    def select(
        self,
        events: Sequence[str] = (),
        *,
        start: int = 0,
        end: int = 0,
        cpus: Sequence[int] = (),
        buffers: Sequence[str] = (),
    ) -> None:
        """Choose the records wanted; what is left out means all. A trace.dat starts again."""
        names = [events] if isinstance(events, str) else list(events)
        places = [buffers] if isinstance(buffers, str) else list(buffers)
        selection = {
            "start": start,
            "end": end,
            "cpus": (ctypes.c_int32 * len(cpus))(*cpus),
            "cpu_count": len(cpus),
            "buffers": texts([*places]),
            "buffer_count": len(places),
            "events": texts([*names]),
            "event_count": len(names),
        }
        self._call("reader_select", c.options(c.Selection, **selection))
        self._selection = selection

    @property
    def events(self) -> list[str]:
        """The names of the events that the file describes."""
        return [decode(row.name) for row in self._rows("reader_events", c.SourceEvent)]

    @property
    def lost(self) -> int:
        """How many records the kernel lost and counted, in what has been read."""
        return self._row("reader_totals", c.SourceTotals).lost

    @property
    def damage(self) -> list[Error]:
        """What salvage has had to pass over."""
        found: list[Error] = []
        while error := exception(function("reader_damage")(self.pointer, len(found))):
            found.append(error)
        return found

    def task_name(self, tid: int) -> str | None:
        name = ctypes.c_char_p()
        self._call("reader_task_name", tid, ctypes.byref(name))
        return None if name.value is None else decode(name.value)

    def copy(
        self,
        path: Path,
        *,
        version: Literal[6, 7] = 7,
        compression: Literal["none", "zstd", "zlib"] | None = None,
    ) -> None:
        """Write the selected records as a trace.dat file."""
        chosen = {"version": version, "compression": COMPRESSIONS[compression]}
        options = c.options(c.WriterOptions, threads=self._threads, **chosen)
        self._call("reader_copy", encode(path), options)

    def columns(self, event: str, fields: Sequence[str] | None = None) -> "dict[str, NDArray[Any]]":
        """One event's selected records as NumPy arrays, which pandas.DataFrame() takes.

        The columns are time, cpu, pid, tid and period, then the given fields or all of the event's
        own. A field that has one of those five names gets an underscore after it. Strings are
        bytes. An array of fixed length gives a column for each element, as "args[0]", and any
        other gives zero-padded bytes. A trace.dat is read from the start of the selection, and
        perf.data from where the reader stands.
        """
        from ._columns import Table  # only this needs NumPy

        number = ctypes.c_uint32()
        self._call("reader_find_event", encode(event), ctypes.byref(number))
        chosen = self._describe(number.value)[1]
        if fields is not None:
            chosen = [self._field(number.value, name) for name in fields]
        table = Table(number.value, chosen)
        only = {**self._selection, "events": texts([event]), "event_count": 1}
        with self._lock:
            self._call("reader_select", c.options(c.Selection, **only))
            for records, count in self._batches():
                table.add(records, count)
        return table.finish()

    def __iter__(self) -> Iterator[Record]:
        with self._lock:
            self._call("reader_select", c.options(c.Selection, **self._selection))
        batches = self._batches()
        while True:
            # Copy the whole batch first: the loop's body may use the reader, or close it.
            with self._lock:
                rows, count = next(batches, ((), 0))
                records = [self._record(row) for row in rows[:count] if row.type <= RecordType.LOST]
            if not count:
                return
            yield from records

    def _batches(self) -> "Iterator[tuple[ctypes.Array[c.Record], int]]":
        rows, count = (c.Record * BATCH)(), ctypes.c_size_t()
        while True:
            self._call("reader_read", rows, ctypes.sizeof(c.Record), BATCH, 0, ctypes.byref(count))
            if not count.value:
                return
            yield rows, count.value

    def _field(self, event: int, name: str) -> Field:
        pointer = ctypes.c_void_p()
        self._call("reader_find_field", event, encode(name), ctypes.byref(pointer))
        infos = self._rows("reader_fields", c.FieldInfo, event)
        return Field(name, pointer.value, next(i for i in infos if decode(i.name) == name))

    def _describe(self, event: int) -> tuple[str, list[Field]]:
        if event not in self._described:
            try:
                name = decode(self._row("reader_event", c.SourceEvent, event).name)
                infos = list(self._rows("reader_fields", c.FieldInfo, event))
            except NotFoundError:
                name, infos = "unknown", []
            own = [self._field(event, decode(i.name)) for i in infos if not i.flags & COMMON]
            self._described[event] = name, own
        return self._described[event]

    def _record(self, row: c.Record) -> Record:
        name, fields = ("lost", []) if row.type == RecordType.LOST else self._describe(row.event)
        return Record(
            RecordType(row.type),
            name,
            *(row.time, row.cpu, row.pid, row.tid),
            None if row.flags & UNCOUNTED else row.period,
            row.ip,
            {field.name: field.value(row) for field in fields} if row.data else {},
        )
