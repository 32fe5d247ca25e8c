"""Where names come from."""

import ctypes
from collections.abc import Iterable

from . import _structs as c
from ._library import Handle, Path, encode
from .table import Table

RUN_PERF = 1


class Context(Handle):
    """Settings and caches that other objects share.

    Names are looked up in the given catalogs, then in the installed one, and with run_perf in
    the output of `perf list -j`.
    """

    def __init__(
        self,
        catalogs: Iterable[Path] = (),
        *,
        run_perf: bool = False,
        sysfs: Path | None = None,
        cpuid: str | None = None,
    ) -> None:
        options = c.options(
            c.ContextOptions,
            flags=RUN_PERF if run_perf else 0,
            sysfs_root=encode(sysfs),
            cpuid=encode(cpuid),
        )
        super().__init__("context_new", options)
        for path in [catalogs] if isinstance(catalogs, str) else catalogs:
            self._call("context_add_catalog", encode(path))

    def events(self, pattern: str | None = None) -> Table:
        """This machine's events, or those that pmutrace-list would give for a pattern."""
        options = c.options(c.ListingOptions, pattern=encode(pattern))
        with self._lock, Handle("listing_new", self, options) as listing:
            return Table("listing_table", listing)

    def metrics(self, pattern: str | None = None) -> Table:
        """Likewise the definitions of metrics."""
        with self._lock:
            return Table("context_metrics_table", self, encode(pattern))

    def define_metric(
        self, name: str, expression: str, *, scale: float = 1, unit: str = "", threshold: str = ""
    ) -> None:
        """Add a metric, written in perf's MetricExpr language."""
        info = c.MetricInfo(
            name=encode(name),
            expression=encode(expression),
            scale=scale,
            unit=encode(unit),
            threshold=encode(threshold),
        )
        self._call("context_define_metric", ctypes.byref(info), ctypes.sizeof(info))
