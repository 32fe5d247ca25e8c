"""Samples one by one, and their sums in the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from . import _structs as c
from ._library import Handle, choice, encode, from_row, function
from .context import Context
from .events import Events, resolved
from .reader import Reader
from .table import Table
from .target import Target

SIDE_BAND, SWITCHES, DRAIN_THREAD = 1, 2, 32
RESET = 1
Stack = Literal["none", "fp", "dwarf", "auto"]
TallyKey = Literal["process", "thread", "cpu", "user", "cgroup"]


def _filter(expression: str | None, context: Context | None) -> Handle | None:
    return Handle("filter_new", context, encode(expression), None) if expression else None


@dataclass(frozen=True)
class SamplerTotals:
    """What became of the samples, as in struct pmutrace_sampler_totals."""

    samples: int
    filtered: int
    lost: int
    throttled: int
    gaps: int
    dropped: int


class Sampler(Handle):
    """Events that are sampled on a target, by default this thread. It begins stopped.

    Take the records from reader. filter is such as "uid == alice", and field_filter tests the
    fields of tracepoints and probes, as in "fd == 1". A thread empties the kernel's rings.
    """

    def __init__(
        self,
        events: str | Events,
        *,
        target: Target | None = None,
        period: int = 0,
        frequency: int = 0,
        stack: Stack = "auto",
        switches: bool = False,
        filter: str | None = None,
        field_filter: str | None = None,
        context: Context | None = None,
    ) -> None:
        target, test = target or Target(), _filter(filter, context)
        options = c.options(
            c.SamplerOptions,
            flags=SIDE_BAND | DRAIN_THREAD | switches * SWITCHES,
            target=target.pointer,
            filter=test.pointer if test else None,
            period=period,
            frequency_hz=frequency,
            stack=choice(stack, get_args(Stack)),
            field_filter=encode(field_filter),
        )
        super().__init__("sampler_open", resolved(events, context), options)

    @property
    def reader(self) -> Reader:
        return Reader._lent(self, function("sampler_reader")(self.pointer))

    @property
    def totals(self) -> SamplerTotals:
        return from_row(SamplerTotals, self._row("sampler_totals", c.SamplerTotals))

    def start(self) -> None:
        self._call("sampler_start")

    def stop(self) -> None:
        self._call("sampler_stop")

    def set_period(self, period: int = 0, *, frequency: int = 0, event: int = 0) -> None:
        self._call("sampler_set_period", event, period, frequency)


@dataclass(frozen=True)
class TallyTotals:
    """What became of one event's occurrences, as in struct pmutrace_tally_totals."""

    name: str
    sum: int
    overflow: int
    filtered: int
    lost: int
    throttled: int
    gaps: int


class Tally(Handle):
    """Events whose samples are summed by key in the kernel. It begins stopped, and needs BPF."""

    def __init__(
        self,
        events: str | Events,
        *,
        by: TallyKey | Sequence[TallyKey] = "process",
        target: Target | None = None,
        period: int = 0,
        filter: str | None = None,
        max_keys: int = 0,
        context: Context | None = None,
    ) -> None:
        target, test = target or Target(), _filter(filter, context)
        options = c.options(
            c.TallyOptions,
            target=target.pointer,
            filter=test.pointer if test else None,
            period=period,
            keys=sum(
                {
                    1 << choice(key, get_args(TallyKey))
                    for key in ([by] if isinstance(by, str) else by)
                }
            ),
            max_keys=max_keys,
        )
        events = resolved(events, context)
        self._width = len(events.events)
        super().__init__("tally_open", events, options)

    def start(self) -> None:
        self._call("tally_start")

    def stop(self) -> None:
        self._call("tally_stop")

    def table(self, *, reset: bool = False) -> Table:
        with self._lock:
            return Table("tally_table", self, reset * RESET)

    @property
    def totals(self) -> list[TallyTotals]:
        """For each event, over the same time as the last table."""
        with self._lock:
            return [
                from_row(TallyTotals, self._row("tally_totals", c.TallyTotals, i))
                for i in range(self._width)
            ]
