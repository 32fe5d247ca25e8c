"""Sampling, and exporting profiles."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, get_args

from . import _structs as c
from ._library import Handle, Path, decode, encode, function
from .context import Context
from .reader import Reader
from .target import Target

SIDE_BAND = 1
Format = Literal["firefox", "gecko", "pprof", "folded", "svg"]
Stack = Literal["none", "fp", "dwarf"]


@dataclass(frozen=True)
class Summary:
    """How far a profile can be trusted. text gives each cause with its remedy."""

    samples: int
    lost: int
    unnamed: int
    cut_short: int
    throttled: int
    text: str


class Profile(Handle):
    """Samples with their stacks, from files or from live sampling."""

    def __init__(self, title: str | None = None, *, context: Context | None = None) -> None:
        super().__init__("profile_new", context, c.options(c.ProfileOptions, title=encode(title)))
        self._context = context

    def load(self, source: Path | Reader, *, symfs: Path | None = None) -> None:
        """Add a perf.data or trace.dat file, or what a reader selects of one."""
        with contextlib.ExitStack() as stack:
            reader = source if isinstance(source, Reader) else stack.enter_context(Reader(source))
            self._call("profile_import", reader, 0, c.options(c.ImportOptions, symfs=encode(symfs)))

    @contextlib.contextmanager
    def sample(
        self,
        events: str = "cpu-clock",
        *,
        target: Target | None = None,
        frequency: int = 0,
        period: int = 0,
        stack: Stack = "fp",
    ) -> Iterator[None]:
        """Sample during a with block, by default this whole process. A thread empties the rings."""
        target = target or Target(pids=[0])
        options = c.options(
            c.SamplerOptions,
            flags=SIDE_BAND,
            target=target.pointer,
            frequency_hz=frequency,
            period=period,
            stack=_choice(stack, get_args(Stack)),
        )
        with (
            Handle("events_resolve", self._context, encode(events), None) as resolved,
            Handle("sampler_open", resolved, options) as sampler,
            ThreadPoolExecutor(1, "pmutrace") as pool,
        ):
            sampler._call("sampler_start")
            draining = pool.submit(self._drain, function("sampler_reader")(sampler.pointer))
            try:
                yield
            finally:
                sampler._call("sampler_stop")
                draining.result()

    def _drain(self, reader: int) -> None:
        while not function("reader_at_end")(reader):
            self._call("profile_import", reader, 100, None)

    @property
    def summary(self) -> Summary:
        with self._lock:
            row = self._row("profile_summary", c.ProfileSummary)
            numbers = (row.samples, row.lost, row.unnamed, row.cut_short, row.throttled)
            return Summary(*numbers, decode(row.text))

    def export(self, path: Path, format: Format = "firefox", *, event: str | None = None) -> None:
        """Write the profile, gzipped if the path ends in .gz."""
        chosen = _choice(format, get_args(Format))
        options = c.options(c.ExportOptions, format=chosen, event=encode(event))
        self._call("profile_export", encode(path), options)


def _choice(name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise ValueError(f"{name!r} is not one of {names}")
    return names.index(name)
