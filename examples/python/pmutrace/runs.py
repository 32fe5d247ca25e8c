"""The means of several runs."""

from typing import get_args

from . import _structs as c
from ._library import Handle, Path, choice, encode
from .counters import INTERVAL, By, Counters
from .table import Table, TableFormat


class Runs(Handle):
    """Counts and metrics over several runs, as pmutrace-stat -r gathers them."""

    def __init__(self, by: By = "event") -> None:
        super().__init__(
            "stat_new", c.options(c.StatOptions, mode=choice(by, get_args(By)) | INTERVAL)
        )

    def add(self, counters: Counters, elapsed_ns: int = 0) -> None:
        """Take what the counters have counted since their last interval as one more run."""
        with counters._lock:
            self._call("stat_add", counters, counters._plan, elapsed_ns)

    def counts(self) -> Table:
        with self._lock:
            return Table("stat_counts", self)

    def metrics(self) -> Table:
        with self._lock:
            return Table("stat_metrics", self)

    def write(self, path: Path, format: TableFormat = "json") -> None:
        """In a layout of perf stat. Diff compares files of JSON."""
        options = c.options(c.LayoutOptions, format=choice(format, get_args(TableFormat)))
        self._call("stat_write", encode(path), options)
