"""A table's Arrow batches as NumPy arrays."""

import ctypes
import itertools
from typing import Any

import numpy
from numpy.typing import NDArray

from ._arrow import Array, Stream
from ._library import call
from .table import CellType, Table

NUMBERS = {CellType.INTEGER: "i8", CellType.UNSIGNED: "u8", CellType.REAL: "f8"}
ITEMS = {
    CellType.TEXT_LIST: CellType.TEXT,
    CellType.INTEGER_LIST: CellType.INTEGER,
    CellType.UNSIGNED_LIST: CellType.UNSIGNED,
}


def view(address: int, kind: str, count: int) -> NDArray[Any]:
    """Valid only until its batch is released."""
    size = count * numpy.dtype(kind).itemsize
    return numpy.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), kind)


def bits(address: int, count: int) -> NDArray[Any]:
    return numpy.unpackbits(view(address, "u1", (count + 7) // 8), None, count, "little") > 0


def texts(data: NDArray[Any], offsets: NDArray[Any]) -> list[str]:
    """Decode once and split, which is several times as fast as slicing. No text holds a NUL."""
    if len(offsets) < 2 or not len(data):
        return [""] * (len(offsets) - 1)
    joined = numpy.zeros(len(data) + len(offsets) - 2, "u1")
    kept = numpy.ones(len(joined), bool)
    kept[offsets[1:-1] + numpy.arange(len(offsets) - 2)] = False
    joined[kept] = data
    return joined.tobytes().decode().split("\0")


def cells(array: Array, kind: CellType) -> NDArray[Any]:
    """A copy of the values, whatever the nulls hold."""
    count = array.length
    if kind in NUMBERS:
        return view(array.buffers[1], NUMBERS[kind], count).copy()
    if kind == CellType.BOOLEAN:
        return bits(array.buffers[1], count)
    offsets = view(array.buffers[1], "i4", count + 1)
    if kind == CellType.TEXT:
        return numpy.fromiter(
            texts(view(array.buffers[2], "u1", offsets[-1]), offsets), object, count
        )
    whole: bytes | list[Any]
    if kind == CellType.BYTES:
        whole = ctypes.string_at(array.buffers[2], int(offsets[-1]))
    else:
        whole = cells(array.children[0].contents, ITEMS[kind]).tolist()
    parts = (whole[start:end] for start, end in itertools.pairwise(offsets.tolist()))
    return numpy.fromiter(parts, object, count)


def with_nulls(array: Array, kind: CellType) -> NDArray[Any]:
    values = cells(array, kind)
    if not array.null_count:
        return values
    nulls = ~bits(array.buffers[0], array.length)
    if values.dtype != object:
        return numpy.ma.MaskedArray(values, nulls)
    values[nulls] = None
    return values


def join(parts: list[NDArray[Any]], kind: CellType) -> NDArray[Any]:
    if not parts:
        return numpy.empty(0, bool if kind == CellType.BOOLEAN else NUMBERS.get(kind, object))
    masked = any(isinstance(part, numpy.ma.MaskedArray) for part in parts)
    joined: NDArray[Any] = (numpy.ma if masked else numpy).concatenate(parts)
    return joined


def gather(table: Table) -> dict[str, NDArray[Any]]:
    parts: list[list[NDArray[Any]]] = [[] for _ in table.schema]
    stream, batch = Stream(), Array()
    table._call("table_arrow", ctypes.byref(stream))
    try:
        while not (failed := stream.get_next(stream, batch)) and batch.release:
            for index, column in enumerate(table.schema):
                parts[index].append(with_nulls(batch.children[index].contents, column.type))
            batch.release(batch)
        if failed:
            # A stream has only the words. Reading again raises the error with its code and place.
            call("table_count", table, ctypes.byref(ctypes.c_uint64()))
            raise OSError(failed, stream.get_last_error(stream).decode())
    finally:
        if batch.release:
            batch.release(batch)
        stream.close()
    pairs = zip(table.schema, parts, strict=True)
    return {column.name: join(its, column.type) for column, its in pairs}


def spread(name: str, lists: NDArray[Any], width: int, kind: CellType) -> dict[str, NDArray[Any]]:
    """A column of lists of one length, as a column for each item."""
    nulls = numpy.fromiter((each is None for each in lists), bool, len(lists))
    matrix = numpy.zeros((len(lists), width), NUMBERS[ITEMS[kind]])
    if not nulls.all():
        matrix[~nulls] = numpy.array(lists[~nulls].tolist(), matrix.dtype)
    return {
        f"{name}[{index}]": numpy.ma.MaskedArray(values, nulls) if nulls.any() else values
        for index, values in enumerate(matrix.T)
    }
