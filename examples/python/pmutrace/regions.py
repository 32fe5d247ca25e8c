"""Named regions of a program's own code."""

import ctypes
import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _structs as c
from ._library import Handle, call, encode, function
from .context import Context
from .errors import Error
from .events import Events, Metrics
from .table import Table

MARKS, FROM_ENVIRONMENT = 1, 2
BY_THREAD, RESET = 1, 2
F = TypeVar("F", bound=Callable[..., Any])


class Regions(Handle):
    """Events and metrics by region, on any number of threads; with neither, elapsed time alone.

    regions("name") is a context manager and a decorator. Each asyncio task has its own nesting, but
    its regions hold all that the thread did meanwhile. every measures one in so many calls. marks
    also writes each region as a span. from_environment lets PMUTRACE_EVENTS or PMUTRACE_METRICS
    choose what is measured.
    """

    def __init__(
        self,
        events: str | None = None,
        *,
        metrics: str | None = None,
        context: Context | None = None,
        every: int = 0,
        max_paths: int = 0,
        marks: bool = False,
        from_environment: bool = False,
    ) -> None:
        self._plan = Metrics(metrics, events=events, context=context) if metrics else None
        options = c.options(
            c.RegionsOptions,
            flags=marks * MARKS | from_environment * FROM_ENVIRONMENT,
            metrics=self._plan.pointer if self._plan else None,
            context=context.pointer if context else None,
            every=every,
            max_paths=max_paths,
        )
        super().__init__(
            "regions_open", Events(events, context) if events and not metrics else None, options
        )
        self._free.atexit = False  # type: ignore[misc]  # other threads may be exiting then
        self._strands: dict[object, int | None] = {}

    def __call__(self, name: str) -> "Region":
        return Region(self, name)

    def table(self, *, by_thread: bool = False, reset: bool = False) -> Table:
        """A row for each path and each event or metric, of the regions that have ended."""
        options = c.options(c.RegionsTableOptions, flags=by_thread * BY_THREAD | reset * RESET)
        with self._lock:
            return Table("regions_table", self, options)

    def _nesting(self) -> tuple[str, int | None]:
        """The kind of handle that has the caller's open regions, and the handle."""
        asyncio, own = sys.modules.get("asyncio"), self.pointer
        task = asyncio and asyncio._get_running_loop() and asyncio.current_task()
        if not task:
            return "regions", own
        if task not in self._strands:
            strand = ctypes.c_void_p()
            self._call("strand_open", ctypes.byref(strand))
            self._strands[task] = strand.value
            task.add_done_callback(self._drop)
        return "strand", self._strands[task]

    def _drop(self, task: object) -> None:
        with self._lock:
            strand = self._strands.pop(task)
            if self._free.alive:
                function("strand_free")(strand)


class Region:
    """One name. It keeps no state, so threads may share it and a function may recurse in it."""

    def __init__(self, regions: Regions, name: str) -> None:
        self._regions, self._name = regions, encode(name)

    def __enter__(self) -> None:
        with self._regions._lock:
            kind, handle = self._regions._nesting()
            try:
                call("strand_begin" if kind == "strand" else "regions_begin", handle, self._name)
            except Error:
                self.__exit__()  # the library has begun it all the same
                raise

    def __exit__(self, *_: object) -> None:
        with self._regions._lock:
            kind, handle = self._regions._nesting()
            call("strand_end" if kind == "strand" else "regions_end", handle)

    def __call__(self, wrapped: F) -> F:
        if inspect.isgeneratorfunction(wrapped) or inspect.isasyncgenfunction(wrapped):
            raise TypeError(
                "a generator does its work after the call: put the region around its use"
            )

        def plain(*arguments: object, **keywords: object) -> object:
            with self:
                return wrapped(*arguments, **keywords)

        async def awaited(*arguments: object, **keywords: object) -> object:
            with self:
                return await wrapped(*arguments, **keywords)

        return cast(
            F, functools.wraps(wrapped)(awaited if inspect.iscoroutinefunction(wrapped) else plain)
        )
