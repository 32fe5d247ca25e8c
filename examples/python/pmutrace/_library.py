"""Loading the library, calling it, and owning its handles."""

import contextlib
import ctypes
import dataclasses
import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any, TypeVar, cast

from . import errors
from ._signatures import SIGNATURES

SHORT_BUFFER = -8
TYPES: dict[str, Any] = {
    "-": None,
    "i": ctypes.c_int32,
    "u": ctypes.c_uint32,
    "l": ctypes.c_int64,
    "L": ctypes.c_uint64,
    "d": ctypes.c_double,
    "z": ctypes.c_size_t,
    "s": ctypes.c_char_p,
    "p": ctypes.c_void_p,
}

Path = str | os.PathLike[str]
H = TypeVar("H", bound="Handle")
D = TypeVar("D")
Row = TypeVar("Row", bound=ctypes.Structure)


@functools.cache
def library() -> ctypes.CDLL:
    name = os.environ.get("PMUTRACE_LIBRARY", "libpmutrace.so.1")
    try:
        return ctypes.CDLL(name)
    except OSError as cause:
        error = errors.NotFoundError(f"{cause}\ninstall libpmutrace, or set PMUTRACE_LIBRARY")
        error.code = -4
        error.message, error.remedy = str(error).rsplit("\n", 1)
        raise error from cause


@functools.cache
def function(name: str) -> Callable[..., Any]:
    found = library()[f"pmutrace_{name}"]
    found.restype, *found.argtypes = (TYPES[letter] for letter in SIGNATURES[name])
    return found


def version() -> str:
    """The version of the library that is loaded."""
    return decode(function("version")())


def encode(text: Path | None) -> bytes | None:
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:  # C would silently see only what comes before it
        raise ValueError(f"{text!r} contains a NUL")
    return encoded


def decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="backslashreplace")


def texts(items: "list[str | None]") -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(items))(*map(encode, items))


def choice(name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise ValueError(f"{name!r} is not one of {names}")
    return names.index(name)


def from_row(cls: type[D], row: ctypes.Structure, **given: object) -> D:
    """A dataclass whose fields, unless they are given, are the row's members of those names."""
    names = [field.name for field in dataclasses.fields(cast(Any, cls)) if field.name not in given]
    taken = {name: getattr(row, name) for name in names}
    return cls(
        **{
            name: decode(it) if it is None or isinstance(it, bytes) else it
            for name, it in taken.items()
        },
        **given,
    )


def exception(pointer: int | None) -> errors.Error | None:
    """A copy of an error of the library, with its causes."""
    if not pointer:
        return None
    code = function("error_code")(pointer)
    error = errors.BY_CODE.get(code, errors.Error)(decode(function("error_describe")(pointer)))
    error.code = code
    error.reason = errors.Reason(function("error_reason")(pointer))
    error.message = decode(function("error_message")(pointer))
    error.remedy = decode(function("error_hint")(pointer))
    error.errno = function("error_errno")(pointer) or None
    position = function("error_position")(pointer)
    error.position = position if position >= 0 else None
    error.__cause__ = exception(function("error_cause")(pointer))
    return error


def call(name: str, *arguments: object, allow: int = 0) -> int:
    """Call a function that takes an error last. Raise it, unless its code is the allowed one."""
    pointer = ctypes.c_void_p()
    plain = [each.pointer if isinstance(each, Handle) else each for each in arguments]
    status: int = function(name)(*plain, ctypes.byref(pointer))
    if status:
        error = exception(pointer.value) if status != allow else None
        function("error_free")(pointer)
        if error:
            raise error
    return status


class Handle:
    """An object of the library. It is freed by close(), at the end of a with block, or by the
    garbage collector."""

    _kind = ""
    """The name of its C type, where that is not the first word of the call that makes it."""

    def __init__(self, maker: str, *arguments: object) -> None:
        pointer = ctypes.c_void_p()
        call(maker, *arguments, ctypes.byref(pointer))
        free = function(f"{self._kind or maker.split('_')[0]}_free")
        self._pointer = pointer.value
        # Calls release the GIL, and a handle may be used by only one thread at a time.
        self._lock = threading.RLock()
        self._free = weakref.finalize(self, free, pointer.value)

    @property
    def pointer(self) -> int | None:
        """The C handle, for calling the library directly."""
        if not self._free.alive:
            raise ValueError(f"this {type(self).__name__} is closed")
        return self._pointer

    def _call(self, name: str, *arguments: object, allow: int = 0) -> int:
        with self._lock:
            return call(name, self, *arguments, allow=allow)

    def _row(self, name: str, kind: type[Row], *arguments: object) -> Row:
        row = kind()
        self._call(name, *arguments, ctypes.byref(row), ctypes.sizeof(row))
        return row

    def _rows(self, name: str, kind: type[Row], *arguments: object) -> "ctypes.Array[Row]":
        count = ctypes.c_size_t(16)
        while True:
            rows = (kind * count.value)()
            place = (rows, ctypes.sizeof(kind), len(rows), ctypes.byref(count))
            if not self._call(name, *arguments, *place, allow=SHORT_BUFFER):
                return (kind * count.value).from_buffer(rows)

    def close(self) -> None:
        with self._lock:
            self._free()

    def __enter__(self: H) -> H:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Memory(Handle):
    """An input or an output in memory."""

    def __init__(self, data: bytes | None = None) -> None:
        super().__init__("io_from_memory", data, len(data or b""))

    def bytes(self) -> bytes:
        data, size = ctypes.c_void_p(), ctypes.c_size_t()
        self._call("io_bytes", ctypes.byref(data), ctypes.byref(size))
        return ctypes.string_at(data, size.value)


@contextlib.contextmanager
def in_background(
    pool: Executor,
    handle: Handle,
    seconds: float,
    step: Callable[[], object],
    last: Callable[[], object],
) -> Iterator[None]:
    """During a with block, the pool's thread takes a step with the handle every so often."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            with handle._lock:
                if not ended.is_set():
                    step()

    repeating = pool.submit(repeat)
    try:
        yield
    finally:
        ended.set()
        try:
            with handle._lock:
                last()
        finally:
            repeating.result()  # its failure came first
