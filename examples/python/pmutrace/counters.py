"""Counting events, and evaluating metrics from the counts."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from . import _structs as c
from ._library import Handle, choice, exception, from_row, function
from .context import Context
from .errors import Error, InvalidError
from .events import Events, Metric, Metrics, Status, resolved
from .table import Table
from .target import Target

PARTIAL, SPLIT, PER_CPU, PER_PROCESS, PER_CGROUP, SUBTREES = 1, 2, 4, 16, 32, 64
INTERVAL, RESET, PRUNE = 1 << 8, 1 << 9, 1 << 10
GAP, WITH_CHILDREN, GONE = 2, 32, 64
By = Literal["event", "cpu", "core", "socket", "thread", "process", "cgroup"]


@dataclass(frozen=True)
class Count:
    """One event's count. value is scaled, in unit, and None rather than 0 if nothing counted.

    reason then says why, where that is known. The fields from cpu to cgroup_id are the row's key.
    incomplete says that an unknown part was missed, gone that the cgroup was removed, and
    with_children that a task's row holds the tasks that it started.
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
    cgroup_id: int = 0
    incomplete: bool = False
    gone: bool = False
    with_children: bool = False


@dataclass(frozen=True)
class Descriptor:
    """One open event, as in struct pmutrace_descriptor. The counters own fd."""

    fd: int
    leader_fd: int
    event: int
    cpu: int
    tid: int
    read_format: int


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
        if not self.counts:
            raise KeyError(f"{name}: there are no counts; count() has them once its block ends")
        raise KeyError(name)


class Counters(Handle):
    """Events, and those that metrics need, open on a target. They begin stopped.

    With partial, an event that cannot be opened is UNSUPPORTED instead of an error. With split, a
    group that does not fit is split. Reading tasks by CPU, core or socket needs per_cpu. Reading
    CPUs, a user or a cgroup by process or by cgroup needs per_process or per_cgroup, and so BPF.
    With subtrees, a cgroup's row holds those below it too.
    """

    def __init__(
        self,
        events: str | Events | None = None,
        *,
        metrics: str | None = None,
        target: Target | None = None,
        context: Context | None = None,
        partial: bool = False,
        split: bool = False,
        per_cpu: bool = False,
        per_process: bool = False,
        per_cgroup: bool = False,
        subtrees: bool = False,
    ) -> None:
        target = target or Target()
        flags = partial * PARTIAL | split * SPLIT | per_cpu * PER_CPU | per_process * PER_PROCESS
        flags |= (per_cgroup or subtrees) * PER_CGROUP | subtrees * SUBTREES
        options = c.options(c.CountersOptions, flags=flags, target=target.pointer)
        self._plan = None
        if metrics is None:
            if events is None:
                raise InvalidError("give events or metrics")
            super().__init__("counters_open", resolved(events, context), options)
            return
        if isinstance(events, Events):
            raise TypeError("beside metrics, give the events as a string")
        self._plan = Metrics(metrics, events=events, target=target, context=context)
        super().__init__("counters_open", function("metrics_events")(self._plan.pointer), options)

    @property
    def descriptors(self) -> list[Descriptor]:
        return [
            from_row(Descriptor, row) for row in self._rows("counters_descriptors", c.Descriptor)
        ]

    def start(self) -> None:
        self._call("counters_start")

    def stop(self) -> None:
        self._call("counters_stop")

    def reset(self) -> None:
        self._call("counters_reset")

    def read(
        self, by: By = "event", *, interval: bool = False, reset: bool = False, prune: bool = False
    ) -> Measurement:
        """The totals, or what was counted since the last interval. Metrics come only by event.

        Afterwards, reset starts afresh and prune frees the keys of the cgroups that are gone.
        """
        mode = _mode(by, interval, reset, prune)
        with self._lock:
            rows = self._rows("counters_read_by", c.Count, mode)
            metrics = self._plan._of(rows) if self._plan and by == "event" else []
            return Measurement([self._count(row) for row in rows], metrics)

    def table(
        self, by: By = "event", *, interval: bool = False, reset: bool = False, prune: bool = False
    ) -> Table:
        """The counts that read() would give."""
        with self._lock:
            return Table("counters_table", self, _mode(by, interval, reset, prune))

    def metrics_table(
        self, by: By = "event", *, interval: bool = False, reset: bool = False, prune: bool = False
    ) -> Table:
        """The metrics, evaluated for each key."""
        options = c.options(c.StatOptions, mode=_mode(by, interval, reset, prune))
        with self._lock, Handle("stat_new", options) as stat:
            stat._call("stat_add", self, self._plan, 0)
            return Table("stat_metrics", stat)

    def _count(self, row: c.Count) -> Count:
        counted = row.status <= Status.ESTIMATED
        reason = None if counted else function("counters_reason")(self.pointer, row.event)
        return from_row(
            Count,
            row,
            value=row.value if counted else None,
            status=Status(row.status),
            reason=exception(reason),
            incomplete=bool(row.flags & GAP),
            gone=bool(row.flags & GONE),
            with_children=bool(row.flags & WITH_CHILDREN),
        )


def _mode(by: By, interval: bool, reset: bool, prune: bool) -> int:
    return choice(by, get_args(By)) | interval * INTERVAL | reset * RESET | prune * PRUNE


def _key(row: Count | Metric) -> object:
    """An event that is in two groups has two rows with one key."""
    return row.pmu if isinstance(row, Metric) else (row.cpu, row.pid, row.tid, row.cgroup_id)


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
