"""Gathers batches of records into NumPy arrays, with one call for each batch and column."""

import ctypes
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _structs as c
from ._library import SHORT_BUFFER, call
from .reader import ARRAY, DYNAMIC, INTEGER, SIGNED, Field, RecordType

HEAD = ("time", "cpu", "pid", "tid", "period")
ROW: Any = numpy.dtype(c.Record)


class Column:
    """An array that grows. The library writes straight into it."""

    def __init__(self, kind: "str | numpy.dtype[Any]") -> None:
        self.values: NDArray[Any] = numpy.empty(0, kind)
        self.address = 0

    def resize(self, used: int, room: int, kind: "str | numpy.dtype[Any]") -> None:
        values = numpy.empty(room, kind)
        values[:used] = self.values[:used]
        self.values, self.address = values, values.ctypes.data

    def place(self, used: int) -> int:
        return self.address + used * self.values.itemsize


class Table:
    def __init__(self, event: int, fields: list[Field]) -> None:
        self.event = event
        self.used = self.room = 0
        self.columns = {name: Column(ROW[name]) for name in HEAD}
        self.integers: list[tuple[Column, int | None, int]] = []
        self.strings: list[tuple[Column, int | None]] = []
        self.narrow: dict[str, str] = {}
        for field in fields:
            name, info = field.name + "_" * (field.name in HEAD), field.info
            if info.type == INTEGER or (info.type == ARRAY and not info.flags & DYNAMIC):
                for index in range(info.size // info.element_size):
                    title = name + f"[{index}]" * (info.type == ARRAY)
                    self.columns[title] = Column("i8")
                    self.integers.append((self.columns[title], field.pointer, index))
                    self.narrow[title] = f"{'i' if info.flags & SIGNED else 'u'}{info.element_size}"
            else:
                self.columns[name] = Column("S16")
                self.strings.append((self.columns[name], field.pointer))

    def add(self, records: "ctypes.Array[c.Record]", count: int) -> None:
        used = self.used
        if used + count > self.room:
            self.room = 2 * (used + count)
            for column in self.columns.values():
                column.resize(used, self.room, column.values.dtype)

        rows = numpy.frombuffer(memoryview(records).cast("B"), ROW, count)
        wanted = (rows["event"] == self.event) & (rows["type"] <= RecordType.SAMPLE)
        if not wanted.all():
            rows = rows[wanted]
        self.used += len(rows)
        for name in HEAD:
            self.columns[name].values[used : self.used] = rows[name]

        batch, found = (records, ROW.itemsize, count), ctypes.byref(ctypes.c_size_t())
        for column, field, index in self.integers:
            call("field_integer_column", field, *batch, index, column.place(used), found)
        for column, field in self.strings:
            width = ctypes.c_size_t(column.values.itemsize)
            while call(
                "field_bytes_column",
                *(field, *batch, column.place(used), ctypes.byref(width), found),
                allow=SHORT_BUFFER,
            ):
                column.resize(used, self.room, f"S{width.value}")

    def finish(self) -> dict[str, NDArray[Any]]:
        return {
            name: column.values[: self.used].astype(self.narrow.get(name, column.values.dtype))
            for name, column in self.columns.items()
        }
