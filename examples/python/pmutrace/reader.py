"""Reading trace.dat and perf.data files."""

import contextlib
import ctypes
import enum
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _structs as c
from ._library import Handle, Path, call, decode, encode, exception, function, texts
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


class Reader(Sampled):
    """A trace.dat or perf.data file. Take a table() of an event, or iterate over it for records.

    With salvage, a damaged file gives what can be read, and damage lists the rest. threads is how
    many threads may unpack it.
    """

    def __init__(self, path: Path, *, salvage: bool = False, threads: int = 1) -> None:
        options = c.options(c.ReaderOptions, flags=salvage * SALVAGE, threads=threads)
        super().__init__("reader_open", None, encode(path), options)
        self._threads = threads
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
        version: Literal[6, 7] = 7,
        compression: Literal["none", "zstd", "zlib"] | None = None,
    ) -> None:
        """Write the selected records as a trace.dat file."""
        chosen = {"version": version, "compression": COMPRESSIONS[compression]}
        options = c.options(c.WriterOptions, threads=self._threads, **chosen)
        self._call("reader_copy", encode(path), options)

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
                    *self._as_array(),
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
            return Table("timeline_read", *self._as_array(), view, analysis_options(narrowing))

    def _as_array(self) -> tuple[object, int]:
        return ctypes.byref(ctypes.c_void_p(self.pointer)), 1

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
        return Record(
            RecordType(row.type),
            name,
            *(row.time, row.cpu, row.pid, row.tid),
            None if row.flags & UNCOUNTED else row.period,
            row.ip,
            {field.name: field.value(row) for field in fields} if row.data else {},
        )


def _batches(reader: Handle) -> "Iterator[tuple[ctypes.Array[c.Record], int]]":
    rows, count = (c.Record * BATCH)(), ctypes.c_size_t()
    while True:
        reader._call("reader_read", rows, ctypes.sizeof(c.Record), BATCH, 0, ctypes.byref(count))
        if not count.value:
            return
        yield rows, count.value
