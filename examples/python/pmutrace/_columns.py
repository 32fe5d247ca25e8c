"""Gathers batches of records into NumPy arrays, with a few calls for each batch."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _structs as c
from ._library import SHORT_BUFFER, call
from .reader import ARRAY, DYNAMIC, INTEGER, SIGNED, Field, RecordType

HEAD = ("time", "cpu", "pid", "tid", "period")
ROW = numpy.dtype(c.Record)


class Table:
    def __init__(self, event: int, fields: list[Field]) -> None:
        self.event = event
        self.fields = fields
        self.parts: dict[str, list[NDArray[Any]]] = {}
        self.widths = {field.name: 16 for field in fields}
        # So that an event with no records has its columns too.
        self.add((c.Record * 1)(), 0)

    def add(self, records: "ctypes.Array[c.Record]", count: int) -> None:
        rows = numpy.frombuffer(memoryview(records).cast("B"), ROW, count)
        wanted = (rows["event"] == self.event) & (rows["type"] <= RecordType.SAMPLE)
        for name in HEAD:
            self.parts.setdefault(name, []).append(rows[name][wanted])
        for field in self.fields:
            name = field.name + "_" * (field.name in HEAD)
            for suffix, values in self.extract(field, records, count):
                self.parts.setdefault(name + suffix, []).append(values)

    def extract(
        self, field: Field, records: "ctypes.Array[c.Record]", count: int
    ) -> Iterator[tuple[str, NDArray[Any]]]:
        info, found = field.info, ctypes.c_size_t()
        batch = (field.pointer, records, ROW.itemsize, count)
        if info.type == INTEGER or (info.type == ARRAY and not info.flags & DYNAMIC):
            kind = f"{'i' if info.flags & SIGNED else 'u'}{info.element_size}"
            wide = numpy.empty(count + 1, numpy.int64)
            for index in range(info.size // info.element_size):
                call("field_integer_column", *batch, index, wide.ctypes.data, ctypes.byref(found))
                yield f"[{index}]" * (info.type == ARRAY), wide[: found.value].astype(kind)
            return
        width = ctypes.c_size_t(self.widths[field.name])
        while True:
            cells = numpy.empty(count + 1, f"S{width.value}")
            place = (cells.ctypes.data, ctypes.byref(width), ctypes.byref(found))
            if not call("field_bytes_column", *batch, *place, allow=SHORT_BUFFER):
                break
        self.widths[field.name] = cells.itemsize
        yield "", cells[: found.value]

    def finish(self) -> dict[str, NDArray[Any]]:
        return {name: numpy.concatenate(self.parts.pop(name)) for name in list(self.parts)}
