"""The questions that profiles and readers answer with tables."""

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypedDict, get_args

from . import _structs as c
from ._library import Handle, Path, choice, encode
from .table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

INLINED = 1
Grouping = Literal["function", "line", "library", "thread", "process"]


class Narrowing(TypedDict, total=False):
    """The keywords that every question takes, as in struct pmutrace_analysis_options."""

    start: int
    end: int
    span: str
    comm: str
    pids: Sequence[int]
    tids: Sequence[int]
    event: str
    inlined: bool
    symfs: Path
    clock_hz: int


def analysis_options(
    narrowing: Narrowing, by: Grouping = "function", job: Handle | None = None
) -> "ctypes._CArgObject":
    if unknown := narrowing.keys() - Narrowing.__annotations__.keys():
        raise TypeError(f"{min(unknown)!r} is not one of {tuple(Narrowing.__annotations__)}")
    if min(narrowing.get("start", 0), narrowing.get("end", 0)) < 0:
        raise ValueError("start and end are times on the recording's clock, and not negative")
    pids, tids = narrowing.get("pids", ()), narrowing.get("tids", ())
    return c.options(
        c.AnalysisOptions,
        flags=narrowing.get("inlined", False) * INLINED,
        start_ns=narrowing.get("start", 0),
        end_ns=narrowing.get("end", 0),
        span=encode(narrowing.get("span")),
        comm=encode(narrowing.get("comm")),
        pids=(ctypes.c_int32 * len(pids))(*pids),
        pid_count=len(pids),
        tids=(ctypes.c_int32 * len(tids))(*tids),
        tid_count=len(tids),
        event=encode(narrowing.get("event")),
        by=choice(by, get_args(Grouping)),
        job=job.pointer if job else None,
        symfs=encode(narrowing.get("symfs")),
        clock_hz=narrowing.get("clock_hz", 0),
    )


class Sampled(Handle):
    """Whatever has samples.

    Keywords narrow each question: start and end in nanoseconds, span, comm, pids, tids and event.
    With inlined, an inlined function counts as a call.
    """

    def _ask(
        self, view: str, narrowing: Narrowing, *names: str, by: Grouping = "function"
    ) -> Table:
        raise NotImplementedError

    def top(self, by: Grouping = "function", **narrowing: "Unpack[Narrowing]") -> Table:
        """Where the weight lies: in each function itself, and with all that it calls."""
        return self._ask("top", narrowing, by=by)

    def callers(self, function: str, **narrowing: "Unpack[Narrowing]") -> Table:
        """The functions that call one."""
        return self._ask("callers", narrowing, function)

    def callees(self, function: str, **narrowing: "Unpack[Narrowing]") -> Table:
        """The functions that one calls."""
        return self._ask("callees", narrowing, function)

    def samples(self, **narrowing: "Unpack[Narrowing]") -> Table:
        """Every sample, with its stack as a list of names, the outermost first."""
        return self._ask("samples", narrowing)

    def quality(self, **narrowing: "Unpack[Narrowing]") -> Table:
        """The causes of losses, missing names and cut stacks, with their remedies."""
        return self._ask("quality", narrowing)
