"""What a file offers to probe, and how long calls take. To count a probe, name it as an event."""

from collections.abc import Sequence
from typing import Literal, get_args

from . import _structs as c
from ._library import Handle, Path, choice, encode, texts
from .context import Context
from .sampler import _filter
from .table import Table
from .target import Target

LatencyKey = Literal["process", "thread", "cpu"]
View = Literal["summary", "buckets", "octaves"]


def probes(path: Path, pattern: str | None = None, *, target: Target | None = None) -> Table:
    """The USDT probes and functions of a file, a program on PATH or a library such as "libc"."""
    return Table("target_probes_table", target, encode(path), encode(pattern))


class Latency(Handle):
    """Histograms of how long calls take in a target, by default this thread. It begins stopped.

    Each function is "PATH:FUNCTION". between is two probes or tracepoints that fire on the same
    thread. The target pays for the breakpoints until this is closed.
    """

    def __init__(
        self,
        *functions: str,
        between: tuple[str, str] | None = None,
        by: LatencyKey | Sequence[LatencyKey] = (),
        target: Target | None = None,
        filter: str | None = None,
        max_buckets: int = 0,
        context: Context | None = None,
    ) -> None:
        target, test = target or Target(), _filter(filter, context)
        first, last = between or (None, None)
        keys = [by] if isinstance(by, str) else by
        options = c.options(
            c.LatencyOptions,
            target=target.pointer,
            filter=test.pointer if test else None,
            functions=texts([*functions]),
            function_count=len(functions),
            to=encode(last),
            keys=sum({1 << choice(key, get_args(LatencyKey)) for key in keys}),
            max_buckets=max_buckets,
            from_=encode(first),
        )
        super().__init__("latency_open", context, options)

    def start(self) -> None:
        self._call("latency_start")

    def stop(self) -> None:
        self._call("latency_stop")

    def table(self, view: View = "summary") -> Table:
        """A row for each probe and key, each bucket, or each power of two."""
        with self._lock:
            return Table("latency_table", self, choice(view, get_args(View)))
