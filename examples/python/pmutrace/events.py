"""Resolved events, and chosen metrics."""

import ctypes
import enum
from collections.abc import Mapping
from dataclasses import dataclass

from . import _structs as c
from ._library import Handle, Path, decode, encode, exception, from_row, function
from .context import Context
from .errors import Error
from .table import Table
from .target import Target

SUPPLIED, THRESHOLDS = 1, 2
LARGEST_ATTR = 4096


class Status(enum.IntEnum):
    """How far a count or a metric can be trusted."""

    EXACT = 1
    ESTIMATED = 2
    NOT_COUNTED = 3
    UNSUPPORTED = 4


@dataclass(frozen=True)
class Event:
    """One event as it was asked for. A count times scale is in unit."""

    name: str
    unit: str
    scale: float


@dataclass(frozen=True)
class Attr:
    """What the kernel opens, as in struct pmutrace_attr_info. raw is the struct perf_event_attr."""

    pmu: str
    cpus: str
    source: str
    event: int
    leader: int
    flags: int
    raw: bytes


class Events(Handle):
    """A string in perf's event syntax; or names, each with its own struct perf_event_attr.

    Whatever takes events as a string takes these too.
    """

    def __init__(self, events: str | Mapping[str, bytes], context: Context | None = None) -> None:
        if isinstance(events, str):
            super().__init__("events_resolve", context, encode(events), None)
            return
        # The library believes an attr's own size, so give it room to be wrong in.
        attrs = [ctypes.create_string_buffer(raw, LARGEST_ATTR) for raw in events.values()]
        rows = [
            c.OwnAttr(ctypes.addressof(attr), encode(name))
            for name, attr in zip(events, attrs, strict=True)
        ]
        array = (c.OwnAttr * len(rows))(*rows)
        super().__init__("events_from_attrs", context, array, ctypes.sizeof(c.OwnAttr), len(rows))

    @property
    def events(self) -> list[Event]:
        count = function("events_count")(self.pointer)
        return [from_row(Event, self._row("events_info", c.EventInfo, i)) for i in range(count)]

    @property
    def attrs(self) -> list[Attr]:
        return [self._attr(index) for index in range(function("events_attr_count")(self.pointer))]

    def _attr(self, index: int) -> Attr:
        raw = ctypes.create_string_buffer(144)  # PERF_ATTR_SIZE_VER9
        self._call("events_attr", index, raw, len(raw))
        return from_row(Attr, self._row("events_attr_info", c.AttrInfo, index), raw=raw.raw)


def resolved(events: "str | Events", context: Context | None) -> Events:
    return events if isinstance(events, Events) else Events(events, context)


@dataclass(frozen=True)
class Metric:
    """One metric's result. value is scaled, in unit, and None if it is undefined.

    missing names an event that it needs and that has no count; pmu is its core type on a hybrid
    machine; crossed is its threshold's verdict, if there is one.
    """

    name: str
    value: float | None
    unit: str
    status: Status
    crossed: bool | None
    pmu: str
    missing: str


@dataclass(frozen=True)
class Definition:
    """A chosen metric, the events that it needs, and why it cannot be used if that is so."""

    name: str
    pmu: str
    expression: str
    unit: str
    inputs: list[str]
    reason: Error | None


class Metrics(Handle):
    """Metrics, groups of them and wildcards. With supplied, the counts come from the caller."""

    def __init__(
        self,
        names: str,
        *,
        supplied: bool = False,
        events: str | None = None,
        target: Target | None = None,
        context: Context | None = None,
    ) -> None:
        flags, where = SUPPLIED if supplied else THRESHOLDS, target.pointer if target else None
        options = c.options(c.MetricsOptions, flags=flags, target=where, events=encode(events))
        super().__init__("metrics_resolve", context, encode(names), options)
        self._count: int = function("metrics_count")(self.pointer)

    @property
    def definitions(self) -> list[Definition]:
        return [
            from_row(
                Definition,
                self._row("metrics_info", c.MetricInfo, index),
                inputs=[
                    decode(row.name) for row in self._rows("metrics_inputs", c.MetricInput, index)
                ],
                reason=exception(function("metrics_reason")(self.pointer, index)),
            )
            for index in range(self._count)
        ]

    def evaluate(self, counts: Mapping[str, float] | Path) -> Table:
        """From a count for each event's name, or from a saved output of perf stat -j."""
        values = (c.MetricValue * self._count)()
        room = values, ctypes.sizeof(c.MetricValue), len(values)
        with self._lock:
            if isinstance(counts, Mapping):
                rows = [c.MetricInput(encode(name), None, count) for name, count in counts.items()]
                inputs = (c.MetricInput * len(rows))(*rows)
                self._call(
                    "metrics_evaluate_inputs",
                    inputs,
                    ctypes.sizeof(c.MetricInput),
                    len(rows),
                    *room,
                )
            else:
                self._call("metrics_evaluate_file", encode(counts), *room)
            return Table("metrics_table", self, *room[:2])

    def _of(self, counts: "ctypes.Array[c.Count]") -> list[Metric]:
        rows = (c.MetricValue * self._count)()
        given = (counts, ctypes.sizeof(c.Count), len(counts))
        self._call("metrics_evaluate", *given, rows, ctypes.sizeof(c.MetricValue), len(rows))
        return [
            from_row(
                Metric,
                row,
                value=row.value if row.status <= Status.ESTIMATED else None,
                status=Status(row.status),
                crossed={2: False, 3: True}.get(row.threshold),
            )
            for row in rows
        ]
