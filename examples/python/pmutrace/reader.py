"""Reading trace.dat and perf.data files."""

import contextlib
import ctypes
import enum
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, cast, get_args

from . import _structs as c
from ._library import (
    Handle,
    Memory,
    Path,
    call,
    choice,
    decode,
    encode,
    exception,
    from_row,
    function,
    texts,
)
from ._questions import Grouping, Narrowing, Sampled, analysis_options
from .errors import Error, NotFoundError, UnsupportedError
from .table import Table

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

BATCH = 4096
UNSUPPORTED = -6
SALVAGE = 1
INTEGER, STRING, ARRAY = 1, 2, 3
SIGNED, DYNAMIC, COMMON = 1, 4, 8
UNCOUNTED = 16
STATES, SCHED, SYSCALLS, IO, SPANS = 1, 2, 3, 4, 5
PRINTABLE = 4
Style = Literal["text", "raw", "json"]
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
    comm: str | None = None
    """The name that the thread had then."""


@dataclass(frozen=True)
class Source:
    """Where records come from, as in struct pmutrace_source_info. clocks has each buffer's."""

    format: str
    compression: str
    arch: str
    host: str
    release: str
    command_line: str
    wall_time_ns: int
    clock_time: int
    cpu_count: int
    clocks: dict[str, str]
    options: list[tuple[int, bytes]]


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


class Reader(Sampled):
    """A trace.dat or perf.data file. Take a table() of an event, or iterate over it for records.

    It may be given by its path, as its bytes, or as an open file. The reader of a Sampler or a
    Tracer gives the records that are ready, each once.

    With salvage, a damaged file gives what can be read, and damage lists the rest. threads is how
    many threads may unpack it.
    """

    def __init__(
        self, path: Path | bytes | BinaryIO, *, salvage: bool = False, threads: int = 1
    ) -> None:
        io: Handle | None = None
        if isinstance(path, bytes):
            io = Memory(path)
        elif not isinstance(path, str | os.PathLike):
            io = Handle("io_from_fd", path.fileno())
        options = c.options(
            c.ReaderOptions, flags=salvage * SALVAGE, threads=threads, io=io.pointer if io else None
        )
        super().__init__("reader_open", None, None if io else encode(cast(Path, path)), options)
        self._threads = threads
        self._described: dict[int, tuple[str, list[Field]]] = {}
        self._lender: Handle | None = None

    @classmethod
    def _lent(cls, lender: Handle, pointer: int) -> "Reader":
        """The reader of a sampler or a tracer, which lasts as long as that does."""
        reader = cls.__new__(cls)
        reader._pointer, reader._lock, reader._free = pointer, lender._lock, lender._free
        reader._threads, reader._described, reader._lender = 1, {}, lender
        return reader

    def close(self) -> None:
        if not self._lender:
            super().close()

    def fileno(self) -> int:
        """A descriptor that polls readable when a live source has records; -1 for a file."""
        return int(function("reader_fd")(self.pointer))

    @property
    def at_end(self) -> bool:
        """Whether a live source will have no more records."""
        return bool(function("reader_at_end")(self.pointer))

    @property
    def source(self) -> Source:
        with self._lock:
            row = self._row("reader_info", c.SourceInfo)
            buffers = [
                self._row("reader_buffer", c.SourceBuffer, i) for i in range(row.buffer_count)
            ]
            options = [
                self._row("reader_option", c.SourceOption, i) for i in range(row.option_count)
            ]
            return from_row(
                Source,
                row,
                clocks={decode(each.name): decode(each.clock) for each in buffers},
                options=[
                    (each.id, ctypes.string_at(each.data or 0, each.size)) for each in options
                ],
            )

    def kernel_symbol(self, address: int) -> str | None:
        """The name that the source recorded at or below an address."""
        try:
            return decode(self._row("reader_symbol", c.SourceSymbol, address).name)
        except NotFoundError:
            return None

    def select(
        self,
        events: Sequence[str] = (),
        *,
        start: int = 0,
        end: int = 0,
        cpus: Sequence[int] = (),
        buffers: Sequence[str] = (),
    ) -> None:
        """Choose the records wanted; what is left out means all."""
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

    @property
    def events(self) -> list[str]:
        """The names of the events that the file describes."""
        return [decode(row.name) for row in self._rows("reader_events", c.SourceEvent)]

    @property
    def lost(self) -> int:
        """How many records the kernel lost and counted: in the selection, or so far in a pipe."""
        with self._read_through() as reader:
            return reader._row("reader_totals", c.SourceTotals).lost

    @property
    def damage(self) -> list[Error]:
        """What salvage has to pass over: in the selection, or so far in a pipe."""
        found: list[Error] = []
        with self._read_through() as reader:
            while error := exception(function("reader_damage")(reader.pointer, len(found))):
                found.append(error)
        return found

    @contextlib.contextmanager
    def _afresh(self) -> Iterator[Handle]:
        """A reader at the first record, whose use leaves this one alone. A pipe has only itself."""
        with self._lock:
            try:
                clone = Handle("reader_clone", self)
            except UnsupportedError:
                clone = None
        with clone or self._lock:
            yield clone or self

    @contextlib.contextmanager
    def _read_through(self) -> Iterator[Handle]:
        with self._afresh() as reader:
            for _ in _batches(reader) if reader is not self else ():
                pass
            yield reader

    def task_name(self, tid: int) -> str | None:
        name = ctypes.c_char_p()
        self._call("reader_task_name", tid, ctypes.byref(name))
        return None if name.value is None else decode(name.value)

    def copy(
        self,
        path: Path,
        *,
        format: Literal["trace.dat", "perf", "perfetto"] = "trace.dat",
        version: Literal[6, 7] = 7,
        compression: Literal["none", "zstd", "zlib"] | None = None,
    ) -> None:
        """Write the selected records as trace.dat of that version, perf.data or for Perfetto."""
        choice(format, ("trace.dat", "perf", "perfetto"))
        packing = COMPRESSIONS[compression]
        if format == "trace.dat":
            options = c.options(
                c.WriterOptions, threads=self._threads, version=version, compression=packing
            )
            with self._afresh() as reader:
                reader._call("reader_copy", encode(path), options)
            return
        if version != 7 or (compression and format == "perfetto"):
            raise ValueError(f"{format} takes no such version or compression")
        with self._afresh() as reader:
            if format == "perfetto":
                call("perfetto_write", *_as_array(reader), encode(path), None)
                return
            options = c.options(c.PerfdataOptions, compression=packing)
            with Handle("perfdata_open", *_as_array(reader), encode(path), options) as writer:
                writer._call("perfdata_drain", 0)
                writer._call("perfdata_finish")

    def lines(self, style: Style = "text") -> Iterator[str]:
        """The selected records as pmutrace-report prints them."""
        options = c.options(
            c.RendererOptions, flags=PRINTABLE, style=choice(style, get_args(Style))
        )
        text, size = ctypes.c_char_p(), ctypes.c_size_t()
        self._call("reader_rewind", allow=UNSUPPORTED)
        batches = _batches(self)
        with Handle("renderer_new", self, options) as renderer:
            while True:
                with self._lock:
                    rows, count = next(batches, (None, 0))
                    if not count:
                        return
                    renderer._call(
                        "renderer_render",
                        rows,
                        ctypes.sizeof(c.Record),
                        count,
                        ctypes.byref(text),
                        ctypes.byref(size),
                    )
                yield from decode(ctypes.string_at(text, size.value)).splitlines()

    def table(
        self, name: str, fields: Sequence[str] | None = None, **narrowing: "Unpack[Narrowing]"
    ) -> Table:
        """One event's records, within the times, CPUs and buffers that are selected.

        The columns are common_time_ns, common_buffer, common_cpu, common_pid and common_comm, then
        the given fields or all of the event's own. Keywords narrow it as they do top(),
        and do not go with fields. The table outlives the reader.
        """
        if narrowing:
            if fields is not None:
                raise TypeError("fields cannot be given with keywords that narrow")
            with self._lock:
                return Table(
                    "reader_narrowed_table",
                    *_as_array(self),
                    encode(name),
                    analysis_options(narrowing),
                )
        names: list[str | None] = [fields] if isinstance(fields, str) else [*(fields or ())]
        chosen = (
            {} if fields is None else {"fields": texts([*names, None]), "field_count": len(names)}
        )
        with self._lock:
            return Table(
                "reader_table", self, encode(name), c.options(c.ReaderTableOptions, **chosen)
            )

    def columns(self, event: str, fields: Sequence[str] | None = None) -> "dict[str, NDArray[Any]]":
        """The columns of table() as NumPy arrays, which pandas.DataFrame() takes.

        An array of fixed length gives a column for each element, as "args[0]". A RuntimeWarning
        says if rows may be missing.
        """
        from ._columns import ITEMS, spread  # only this needs NumPy

        with self.table(event, fields) as table:
            arrays = table.columns()
            for note in table.notes:
                warnings.warn(note, RuntimeWarning, stacklevel=2)
        found: dict[str, NDArray[Any]] = {}
        for column in table.schema:
            name = column.name
            width = self._fixed_length(event, name) if column.type in ITEMS else 0
            found |= (
                spread(name, arrays[name], width, column.type) if width else {name: arrays[name]}
            )
        return found

    def states(self, **narrowing: "Unpack[Narrowing]") -> Table:
        """Each stretch of a thread in one state, in the order that they end."""
        return self._follow(STATES, narrowing)

    def sched(self, **narrowing: "Unpack[Narrowing]") -> Table:
        """Each thread's time in each state, and its waits for a CPU."""
        return self._follow(SCHED, narrowing)

    def syscalls(self, **narrowing: "Unpack[Narrowing]") -> Table:
        """Each system call's count and durations."""
        return self._follow(SYSCALLS, narrowing)

    def io(self, **narrowing: "Unpack[Narrowing]") -> Table:
        """The requests to each block device."""
        return self._follow(IO, narrowing)

    def spans(self, **narrowing: "Unpack[Narrowing]") -> Table:
        """Each marked span, the longest first, with where its time went."""
        return self._follow(SPANS, narrowing)

    def _follow(self, view: int, narrowing: Narrowing) -> Table:
        with self._lock:
            return Table("timeline_read", *_as_array(self), view, analysis_options(narrowing))

    def _ask(
        self, view: str, narrowing: Narrowing, *names: str, by: Grouping = "function"
    ) -> Table:
        """Each question loads a profile, so for several, load one yourself."""
        from .profile import Profile  # which imports this module

        rest = narrowing.copy()
        with Profile() as profile:
            waits = rest.get("event") in ("off-cpu", "wall")
            profile.load(self, symfs=rest.pop("symfs", None), off_cpu=waits)
            return profile._ask(view, rest, *names, by=by)

    def _fixed_length(self, event: str, name: str) -> int:
        number = ctypes.c_uint32()
        self._call("reader_find_event", encode(event), ctypes.byref(number))
        info = self._field(number.value, name).info
        return 0 if info.flags & DYNAMIC else info.size // info.element_size

    def __iter__(self) -> Iterator[Record]:
        """From the first selected record; a pipe goes on from where it stands."""
        self._call("reader_rewind", allow=UNSUPPORTED)
        batches = _batches(self)
        while True:
            # Copy the whole batch first: the loop's body may use the reader, or close it.
            with self._lock:
                rows, count = next(batches, ((), 0))
                records = [self._record(row) for row in rows[:count] if row.type <= RecordType.LOST]
            if not count:
                return
            yield from records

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
        comm = ctypes.c_char_p()
        if row.type != RecordType.LOST:
            self._call(
                "reader_record_task_name", ctypes.byref(row), ctypes.sizeof(row), ctypes.byref(comm)
            )
        return Record(
            RecordType(row.type),
            name,
            *(row.time, row.cpu, row.pid, row.tid),
            None if row.flags & UNCOUNTED else row.period,
            row.ip,
            {field.name: field.value(row) for field in fields} if row.data else {},
            decode(comm.value) or None,
        )


def _batches(reader: Handle) -> "Iterator[tuple[ctypes.Array[c.Record], int]]":
    rows, count = (c.Record * BATCH)(), ctypes.c_size_t()
    while True:
        reader._call("reader_read", rows, ctypes.sizeof(c.Record), BATCH, 0, ctypes.byref(count))
        if not count.value:
            return
        yield rows, count.value


def _as_array(reader: Handle) -> tuple[object, int]:
    return ctypes.byref(ctypes.c_void_p(reader.pointer)), 1
