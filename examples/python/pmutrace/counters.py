"""Counting events, and evaluating metrics from the counts."""

import contextlib
import ctypes
import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from . import _structs as c
from ._library import Handle, call, choice, decode, encode, exception, function
from .context import Context
from .errors import Error
from .table import Table
from .target import Target

PARTIAL, SPLIT, PER_CPU = 1, 2, 4
INTERVAL = 1 << 8
THRESHOLDS = 2
By = Literal["event", "cpu", "core", "socket", "thread", "process", "cgroup"]


class Status(enum.IntEnum):
    """How far a count or a metric can be trusted."""

    EXACT = 1
    ESTIMATED = 2
    NOT_COUNTED = 3
    UNSUPPORTED = 4


@dataclass(frozen=True)
class Count:
    """One event's count. value is scaled, in unit, and None rather than 0 if nothing counted.

    reason then says why, where that is known. The fields from cpu on are the row's key.
    """

    name: str
    value: float | None
    unit: str
    status: Status
    raw: int
    estimate: int
    enabled_ns: int
    running_ns: int
    reason: Error | None
    cpu: int
    socket: int
    core: int
    pid: int
    tid: int
    owner: str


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


@dataclass
class Measurement:
    """Counts and metrics that were read together. Index it by name."""

    counts: list[Count] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)

    def __getitem__(self, name: str) -> Count | Metric:
        """An event that fell back to user space answers to the name that was asked for too."""
        in_user_space = (
            (name + "u", name + ":u") if name.endswith("/") or ":" in name else (name + ":u",)
        )
        for wanted in (name, *in_user_space):
            for rows in (self.metrics, self.counts):
                found = [row for row in rows if row.name.lower() == wanted.lower()]
                if len({_key(row) for row in found}) > 1:
                    raise KeyError(f"{name} has {len(found)} rows: choose from .counts or .metrics")
                if found:
                    return found[0]
        raise KeyError(name)


class Counters(Handle):
    """Events, and those that metrics need, open on a target. They begin stopped.

    With partial, an event that cannot be opened is UNSUPPORTED instead of an error. With split, a
    group that does not fit is split. Reading tasks by CPU, core or socket needs per_cpu.
    """

    def __init__(
        self,
        events: str | None = None,
        *,
        metrics: str | None = None,
        target: Target | None = None,
        context: Context | None = None,
        partial: bool = False,
        split: bool = False,
        per_cpu: bool = False,
    ) -> None:
        target = target or Target()
        where = target.pointer
        flags = partial * PARTIAL | split * SPLIT | per_cpu * PER_CPU
        options = c.options(c.CountersOptions, flags=flags, target=where)
        self._plan = None
        if metrics is None:
            with Handle("events_resolve", context, encode(events), None) as resolved:
                super().__init__("counters_open", resolved, options)
            return
        choices = c.options(c.MetricsOptions, flags=THRESHOLDS, target=where, events=encode(events))
        self._plan = Handle("metrics_resolve", context, encode(metrics), choices)
        super().__init__("counters_open", function("metrics_events")(self._plan.pointer), options)

    def start(self) -> None:
        self._call("counters_start")

    def stop(self) -> None:
        self._call("counters_stop")

    def reset(self) -> None:
        self._call("counters_reset")

    def read(self, by: By = "event", *, interval: bool = False) -> Measurement:
        """The totals, or what was counted since the last interval. Metrics come only by event."""
        mode = choice(by, get_args(By)) | interval * INTERVAL
        with self._lock:
            rows = self._rows("counters_read_by", c.Count, mode)
            metrics = _evaluate(self._plan, rows) if self._plan and by == "event" else []
            return Measurement([self._count(row) for row in rows], metrics)

    def table(self, by: By = "event", *, interval: bool = False) -> Table:
        """The counts that read() would give."""
        with self._lock:
            return Table("counters_table", self, choice(by, get_args(By)) | interval * INTERVAL)

    def metrics_table(self, by: By = "event", *, interval: bool = False) -> Table:
        """The metrics, evaluated for each key."""
        options = c.options(c.StatOptions, mode=choice(by, get_args(By)) | interval * INTERVAL)
        with self._lock, Handle("stat_new", options) as stat:
            stat._call("stat_add", self, self._plan, 0)
            return Table("stat_metrics", stat)

    def _count(self, row: c.Count) -> Count:
        counted = row.status <= Status.ESTIMATED
        reason = None if counted else function("counters_reason")(self.pointer, row.event)
        return Count(
            decode(row.name),
            row.value if counted else None,
            decode(row.unit),
            Status(row.status),
            *(row.raw, row.estimate, row.enabled_ns, row.running_ns),
            exception(reason),
            *(row.cpu, row.socket, row.core, row.pid, row.tid),
            decode(row.owner),
        )


def _key(row: Count | Metric) -> object:
    """An event that is in two groups has two rows with one key."""
    return row.pmu if isinstance(row, Metric) else (row.cpu, row.pid, row.tid, row.owner)


def _evaluate(plan: Handle, counts: "ctypes.Array[c.Count]") -> list[Metric]:
    rows = (c.MetricValue * function("metrics_count")(plan.pointer))()
    given = (counts, ctypes.sizeof(c.Count), len(counts))
    call("metrics_evaluate", plan, *given, rows, ctypes.sizeof(c.MetricValue), len(rows))
    return [
        Metric(
            decode(row.name),
            row.value if row.status <= Status.ESTIMATED else None,
            decode(row.unit),
            Status(row.status),
            {2: False, 3: True}.get(row.threshold),
            decode(row.pmu),
            decode(row.missing),
        )
        for row in rows
    ]


@contextlib.contextmanager
def count(
    events: str | None = None,
    *,
    metrics: str | None = None,
    target: Target | None = None,
    context: Context | None = None,
    partial: bool = False,
) -> Iterator[Measurement]:
    """Count a with block, by default on this thread. The result is filled when the block ends."""
    result = Measurement()
    with Counters(events, metrics=metrics, target=target, context=context, partial=partial) as them:
        them.start()
        try:
            yield result
        finally:
            them.stop()
            final = them.read()
            result.counts, result.metrics = final.counts, final.metrics
