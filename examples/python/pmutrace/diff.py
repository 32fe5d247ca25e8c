"""Comparing runs before a change with runs after it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _structs as c
from ._library import Handle, Path, decode, encode
from ._questions import Grouping, Narrowing, analysis_options
from .profile import Profile
from .table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

Run = Path | Profile


@dataclass(frozen=True)
class Verdict:
    """The total of profiles, or the event that grew most. change is a fraction of before."""

    name: str
    before: float
    after: float
    change: float
    p_value: float
    significant: bool


class Diff(Handle):
    """Each side is one run or several: profiles, recordings, or outputs of pmutrace-stat -j."""

    def __init__(
        self,
        before: Run | Iterable[Run],
        after: Run | Iterable[Run],
        by: Grouping = "function",
        **narrowing: "Unpack[Narrowing]",
    ) -> None:
        super().__init__("diff_new", None, None)
        options = analysis_options(narrowing, by)
        for side, runs in enumerate((before, after)):
            for run in [runs] if isinstance(runs, str | os.PathLike | Profile) else runs:
                if isinstance(run, Profile):
                    with run._lock:
                        self._call("diff_add_profile", side, run, options)
                else:
                    self._call("diff_add_file", side, encode(run), options)

    def table(self) -> Table:
        """What changed, and whether by more than the noise."""
        with self._lock:
            return Table("diff_table", self)

    @property
    def verdict(self) -> Verdict:
        with self._lock:
            row = self._row("diff_judge", c.DiffVerdict)
            numbers = (row.before, row.after, row.change, row.p_value)
            return Verdict(decode(row.name), *numbers, bool(row.significant))

    def export(self, path: Path) -> None:
        """Write a differential flame graph, as SVG."""
        self._call("diff_export", encode(path), None)

    def _repr_html_(self) -> str | None:
        return self.table()._repr_html_() if self._free.alive else None
