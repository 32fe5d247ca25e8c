"""Sampling, and exporting profiles."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, get_args

from . import _structs as c
from ._library import Handle, Memory, Path, call, choice, decode, encode
from ._questions import Grouping, Narrowing, Sampled, analysis_options
from .context import Context
from .reader import Reader
from .table import Table
from .target import Target

OFF_CPU, NO_STACKS, THREAD = 1, 2, 4
IMPORT_OFF_CPU = 2
READ_EVERY_S = 0.1
Format = Literal["firefox", "gecko", "pprof", "folded", "svg"]
Stack = Literal["auto", "fp", "dwarf", "none"]


@dataclass(frozen=True)
class Summary:
    """How far a profile can be trusted. text gives each cause with its remedy."""

    samples: int
    lost: int
    unnamed: int
    cut_short: int
    throttled: int
    text: str
    unsampled_ns: int = 0


class Profile(Sampled):
    """Samples with their stacks, from files or from live sampling.

    A notebook shows it as a flame graph.
    """

    def __init__(self, title: str | None = None, *, context: Context | None = None) -> None:
        super().__init__("profile_new", context, c.options(c.ProfileOptions, title=encode(title)))
        self._context = context
        self._captures = 0

    def load(
        self, source: Path | Reader, *, symfs: Path | None = None, off_cpu: bool = False
    ) -> None:
        """Add a perf.data or trace.dat file, or what a reader selects of one.

        With off_cpu, its context switches become the event "off-cpu".
        """
        options = c.options(c.ImportOptions, flags=off_cpu * IMPORT_OFF_CPU, symfs=encode(symfs))
        with source._afresh() if isinstance(source, Reader) else Reader(source) as reader:
            self._call("profile_import", reader, 0, options)

    @contextlib.contextmanager
    def sample(
        self,
        events: str | None = None,
        *,
        target: Target | None = None,
        frequency: int = 0,
        period: int = 0,
        stack: Stack = "auto",
        off_cpu: bool = False,
        path: Path | None = None,
    ) -> Iterator[None]:
        """Sample during a with block; by default, this whole process's CPU time with whole stacks.

        off_cpu adds the waits, as the events "off-cpu" and "wall". path gets the recording too, as
        perf.data. Two threads run meanwhile: one empties the kernel's rings, and one names stacks.
        """
        target = target or Target(pids=[0])
        method = choice(stack, get_args(Stack))
        sampling = c.sized(
            c.SamplerOptions,
            frequency_hz=frequency,
            period=period,
            stack=0 if stack == "none" else method,
        )
        with self._lock:
            options = c.options(
                c.CaptureOptions,
                flags=THREAD | off_cpu * OFF_CPU | (stack == "none") * NO_STACKS,
                target=target.pointer,
                events=encode(events),
                sampling=ctypes.addressof(sampling),
                profile=self.pointer,
                path=encode(path),
            )
            capture = Handle("capture_open", self._context, options)
            capture._lock = self._lock  # a call on the capture is a use of the profile
            self._captures += 1
        ended = threading.Event()
        try:
            with capture, ThreadPoolExecutor(1, "pmutrace") as pool:
                capture._call("capture_start")
                reading = pool.submit(_read_until, capture, ended)
                try:
                    yield
                finally:
                    ended.set()
                    capture._call("capture_stop")
                    reading.result()
        finally:
            with self._lock:
                self._captures -= 1

    def close(self) -> None:
        with self._lock:
            if self._captures:
                raise ValueError("this Profile is still being sampled")
            super().close()

    @property
    def summary(self) -> Summary:
        with self._lock:
            row = self._row("profile_summary", c.ProfileSummary)
            numbers = (row.samples, row.lost, row.unnamed, row.cut_short, row.throttled)
            return Summary(*numbers, decode(row.text), row.unsampled_ns)

    def export(
        self,
        path: Path,
        format: Format | None = None,
        *,
        event: str | None = None,
        span: str | None = None,
    ) -> None:
        """Write the profile, gzipped if the path ends in .gz.

        With no format, an ending such as .svg or .pb chooses, and any other means firefox.
        """
        chosen = ctypes.c_uint32()
        call("export_format_for", encode(format), encode(path), ctypes.byref(chosen))
        options = c.options(
            c.ExportOptions, format=chosen.value, event=encode(event), span=encode(span)
        )
        self._call("profile_export", encode(path), options)

    def flame_graph(self, *, event: str | None = None, span: str | None = None) -> str:
        """One event as SVG; by default, the first that has samples."""
        with Memory() as memory:
            chosen = {"event": encode(event), "span": encode(span), "io": memory.pointer}
            svg = get_args(Format).index("svg")
            self._call("profile_export", None, c.options(c.ExportOptions, format=svg, **chosen))
            return decode(memory.bytes())

    def _repr_svg_(self) -> str | None:
        return self.flame_graph() if self._free.alive and self.summary.samples else None

    def _ask(
        self, view: str, narrowing: Narrowing, *names: str, by: Grouping = "function"
    ) -> Table:
        with self._lock:
            return Table(
                f"profile_{view}", self, *map(encode, names), analysis_options(narrowing, by)
            )


def _read_until(capture: Handle, ended: threading.Event) -> None:
    while not ended.wait(READ_EVERY_S):
        with capture._lock:
            if not ended.is_set():
                capture._call("capture_read", 0)
