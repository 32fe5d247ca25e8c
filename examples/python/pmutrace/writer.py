"""Writing a program's own events as a trace.dat file."""

import array
import ctypes
import re
import time
from collections.abc import Sequence

from . import _structs as c
from ._library import Handle, Path, encode
from .reader import RecordType

Value = int | str | bytes | Sequence[int]
ARRAY_CODES = {"8": "b", "16": "h", "32": "i", "64": "q"}


class Writer(Handle):
    """The file appears at finish(), or when a with block ends with no exception."""

    def __init__(self, path: Path, *, clock: str = "mono") -> None:
        super().__init__("writer_open", None, encode(path), None)
        self._types: dict[int, list[str]] = {}
        self._finished = False
        self.add_buffer("", clock)

    def add_buffer(self, name: str, clock: str = "mono") -> int:
        index = ctypes.c_uint32()
        self._call("writer_add_buffer", encode(name), encode(clock), ctypes.byref(index))
        return index.value

    def add_event(self, name: str, fields: str) -> int:
        """Declare "SYSTEM:NAME", with fields such as "u32 id; string path; u16 ports[4]"."""
        number = ctypes.c_uint32()
        self._call("writer_add_event", encode(name), encode(fields), ctypes.byref(number))
        self._types[number.value] = [each.strip() for each in fields.split(";") if each.strip()]
        return number.value

    def name_task(self, tid: int, name: str) -> None:
        self._call("writer_name_task", tid, encode(name))

    def append(
        self,
        event: int,
        *values: Value,
        time_ns: int | None = None,
        tid: int = 0,
        cpu: int = 0,
        buffer: int = 0,
    ) -> None:
        """Add a record with a value for each field; by default, at this moment."""
        rows = [_value(*pair) for pair in zip(self._types[event], values, strict=True)]
        with self._lock:
            moment = time.monotonic_ns() if time_ns is None else time_ns
            self._append(c.Record(time=moment, event=event, tid=tid, cpu=cpu, buffer=buffer), rows)

    def lose(self, count: int, *, cpu: int = 0, buffer: int = 0) -> None:
        """Mark that records are missing before the CPU's next one."""
        self._append(c.Record(type=RecordType.LOST, period=count, cpu=cpu, buffer=buffer), [])

    def _append(self, record: c.Record, values: list[int | bytes]) -> None:
        rows = (c.WriterValue * len(values))()
        for row, value in zip(rows, values, strict=True):
            if isinstance(value, int):
                row.integer = value
            else:
                row.data, row.size = (
                    ctypes.cast(ctypes.c_char_p(value), ctypes.c_void_p).value,
                    len(value),
                )
        place = ctypes.byref(record), ctypes.sizeof(record), rows, ctypes.sizeof(c.WriterValue)
        self._call("writer_append", *place, len(rows))

    def finish(self) -> None:
        self._call("writer_finish")
        self._finished = True

    def __exit__(self, *failure: object) -> None:
        try:
            if not (any(failure) or self._finished):
                self.finish()
        finally:
            self.close()


def _value(declaration: str, value: Value) -> int | bytes:
    """Raises for a value that its field cannot hold, which C would cut to fit."""
    integers = re.match(r"([us])(\d+)", declaration)
    if not integers:
        if not isinstance(value, str | bytes):
            raise TypeError(f"{declaration} needs text")
        return value.encode() if isinstance(value, str) else value
    if isinstance(value, str) or isinstance(value, int) == ("[" in declaration):
        raise TypeError(f"{value!r} does not suit {declaration}")
    code = ARRAY_CODES[integers[2]]
    items = array.array(
        code.upper() if integers[1] == "u" else code,
        [value] if isinstance(value, int) else [*value],
    )
    return value if isinstance(value, int) else items.tobytes()
