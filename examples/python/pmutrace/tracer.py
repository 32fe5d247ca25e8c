"""Tracing the kernel, and marking the trace."""

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from . import _structs as c
from ._library import Handle, Path, decode, encode, function, in_background
from .reader import Reader
from .target import Target

STACKS, USER_STACKS = 1, 4
OVERWRITE_PARTIAL = 1
DRAIN_EVERY_S = 0.02
FunctionTracer = Literal["function", "function_graph"]


class Tracer(Handle):
    """Ring buffers of kernel events, in a tracefs instance of its own. It begins stopped.

    Take the events in one of three ways: with record(), with snapshot(), or live from reader.
    buffer_size is the bytes for each CPU. With no target, the whole machine is traced.
    """

    def __init__(
        self,
        events: str | Sequence[str] = (),
        *,
        target: Target | None = None,
        stacks: bool = False,
        user_stacks: bool = False,
        clock: str | None = None,
        function_tracer: FunctionTracer | None = None,
        functions: str | None = None,
        buffer_size: int = 0,
    ) -> None:
        options = c.options(
            c.TracerOptions,
            flags=stacks * STACKS | user_stacks * USER_STACKS,
            clock=encode(clock),
            function_tracer=encode(function_tracer),
            functions=encode(functions),
            buffer_size=buffer_size,
        )
        super().__init__("tracer_open", None, options)
        self._user_stacks = user_stacks
        self._target: Target | None = None
        for pattern in [events] if isinstance(events, str) else events:
            self.add_events(pattern)
        if target:
            self.follow(target)

    def add_events(self, pattern: str, filter: str | None = None, *, buffer: int = 0) -> None:
        """filter is in ftrace's language, such as "prev_pid == 1"."""
        self._call("tracer_add_events", buffer, encode(pattern), encode(filter))

    def add_buffer(self, name: str, buffer_size: int = 0) -> int:
        """Another buffer, so that frequent events cannot push out rare ones. Returns its index."""
        index, options = ctypes.c_uint32(), c.options(c.TracerOptions, buffer_size=buffer_size)
        self._call("tracer_add_buffer", encode(name), options, ctypes.byref(index))
        return index.value

    def follow(self, target: Target) -> None:
        self._call("tracer_follow", target)
        self._target = target

    @property
    def marker_path(self) -> str:
        """Put this in PMUTRACE_MARKER before a command's Target is made, to get its marks."""
        return decode(function("tracer_marker_path")(self.pointer))

    @property
    def reader(self) -> Reader:
        return Reader._lent(self, function("tracer_reader")(self.pointer))

    def start(self) -> None:
        self._call("tracer_start")

    def stop(self) -> None:
        self._call("tracer_stop")

    @contextlib.contextmanager
    def record(self, path: Path, *, overwrite: bool = False) -> Iterator[None]:
        """Trace a with block into a trace.dat file. overwrite replaces an older PATH.partial."""
        self._call(
            "tracer_record",
            encode(path),
            c.options(c.WriterOptions, flags=overwrite * OVERWRITE_PARTIAL),
        )
        with contextlib.ExitStack() as stack:
            mappings = stack.enter_context(self._mappings()) if self._user_stacks else None

            def drain(last: bool = False) -> None:
                if mappings:
                    mappings._call("mappings_drain", last)
                if last:
                    self._call("tracer_finish")
                else:
                    self._call("tracer_drain", 0)

            pool = stack.enter_context(ThreadPoolExecutor(1, "pmutrace"))
            self.start()
            with in_background(pool, self, DRAIN_EVERY_S, drain, lambda: drain(last=True)):
                yield

    def _mappings(self) -> Handle:
        """They give the addresses in user stacks their names."""
        target = self._target or Target(machine=True)
        return Handle("mappings_open", self, c.options(c.MappingsOptions, target=target.pointer))

    def snapshot(self, path: Path, seconds: float = 0) -> None:
        """Write the last seconds, or all that the buffers hold, while tracing goes on."""
        self._call("tracer_snapshot", encode(path), round(seconds * 1e9), None)


class Marks(Handle):
    """Marks in a tracer's trace; by default, in that of whatever records this program, if any."""

    def __init__(self, tracer: Tracer | None = None) -> None:
        options = c.options(c.MarksOptions, tracer=tracer.pointer if tracer else None)
        super().__init__("marks_open", None, options)

    @property
    def active(self) -> bool:
        """Whether the marks go anywhere."""
        return bool(function("marks_active")(self.pointer))

    def instant(self, name: str) -> None:
        self._write("marks_instant", encode(name))

    def value(self, name: str, value: int) -> None:
        """The new level of a quantity, which is drawn as a track."""
        self._write("marks_value", encode(name), value)

    @contextlib.contextmanager
    def span(self, name: str) -> Iterator[None]:
        """Spans nest on their thread, so do not await or yield inside one."""
        self._write("marks_begin", encode(name))
        try:
            yield
        finally:
            self._write("marks_end")

    def _write(self, name: str, *arguments: object) -> None:
        with self._lock:
            function(name)(self.pointer, *arguments)
