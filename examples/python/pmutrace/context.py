"""Where names come from."""

import ctypes
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import _structs as c
from ._library import Handle, Path, decode, encode, from_row, texts
from .table import Table

RUN_PERF = 1


@dataclass(frozen=True)
class Catalog:
    """A source of names, and the table that was chosen from it for this CPU."""

    source: str
    table: str
    cpu_pattern: str


@dataclass(frozen=True)
class CatalogSummary:
    """What became of the entries of a compilation, as in struct pmutrace_catalog_summary."""

    tables: int
    entries: int
    events: int
    metrics: int
    faulty: int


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
            self.add_catalog(path)

    def add_catalog(self, source: Path | bytes) -> None:
        """Add a source of names: a path, or the contents of a file."""
        if isinstance(source, bytes):
            self._call("context_add_catalog_buffer", b"memory", source, len(source))
        else:
            self._call("context_add_catalog", encode(source))

    @property
    def catalogs(self) -> list[Catalog]:
        return [from_row(Catalog, row) for row in self._rows("context_catalogs", c.CatalogInfo)]

    @property
    def cpuid(self) -> str:
        """The CPU for which tables are chosen."""
        text = ctypes.c_char_p()
        self._call("context_cpuid", ctypes.byref(text))
        return decode(text.value)

    def compile_catalog(self, sources: Sequence[Path], path: Path) -> CatalogSummary:
        """Write one file that holds every CPU of some sources."""
        names = texts([os.fspath(source) for source in sources])
        return from_row(
            CatalogSummary,
            self._row("catalog_compile", c.CatalogSummary, names, len(names), encode(path), None),
        )

    def set_literal(self, name: str, value: float) -> None:
        """Give a literal of metrics, such as "#num_cpus", a value in place of the machine's."""
        self._call("context_set_literal", encode(name), value)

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
