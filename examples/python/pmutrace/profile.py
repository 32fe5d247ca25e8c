"""Sampling, and exporting profiles."""

import contextlib
import ctypes
import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

from . import _structs as c
from ._library import Handle, Memory, Path, call, choice, decode, encode, from_row, in_background
from ._questions import Grouping, Narrowing, Sampled, analysis_options
from .context import Context
from .reader import Reader
from .sampler import Stack
from .table import Table
from .target import Target

OFF_CPU, NO_STACKS, THREAD, ALLOCATIONS = 1, 2, 4, 16
IMPORT_OFF_CPU = 2
TRACK_LEVEL = 1
READ_EVERY_S = 0.1
Format = Literal["firefox", "gecko", "pprof", "folded", "svg"]
Unit = Literal["count", "cpu_ns", "ns", "bytes"]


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

    def __init__(self, *, title: str | None = None, context: Context | None = None) -> None:
        super().__init__("profile_new", context, c.options(c.ProfileOptions, title=encode(title)))
        self._context = context
        self._captures = 0
        self._tracks: dict[str, int] = {}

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
        allocations: bool = False,
        path: Path | None = None,
        counters: str | None = None,
        metrics: str | None = None,
    ) -> Iterator[None]:
        """Sample during a with block; by default, this whole process's CPU time with whole stacks.

        off_cpu adds the waits, as the events "off-cpu" and "wall". path gets the recording too, as
        perf.data. counters and metrics are drawn as tracks. Two threads run meanwhile: one empties
        the kernel's rings, and one names stacks. They are left out of the default target.

        allocations samples malloc and its relatives in place of events, once in period bytes.
        """
        flags = THREAD | off_cpu * OFF_CPU | allocations * ALLOCATIONS
        sampling = c.sized(
            c.SamplerOptions,
            frequency_hz=frequency,
            period=period,
            stack=choice(stack, get_args(Stack)),
        )

        def open_on(tasks: Target) -> Handle:
            with self._lock:
                options = c.options(
                    c.CaptureOptions,
                    flags=flags | (stack == "none") * NO_STACKS,
                    target=tasks.pointer,
                    events=encode(events),
                    sampling=ctypes.addressof(sampling),
                    profile=self.pointer,
                    path=encode(path),
                    counters=encode(counters),
                    metrics=encode(metrics),
                )
                capture = Handle("capture_open", self._context, options)
                capture._lock = self._lock  # a call on the capture is a use of the profile
                return capture

        with self._in_use(), ThreadPoolExecutor(1, "pmutrace") as pool:
            capture = pool.submit(lambda: open_on(target or Target(other_threads=True))).result()
            with capture:
                pool.submit(capture._call, "capture_start").result()
                read, stop = (
                    partial(capture._call, "capture_read", 0),
                    partial(capture._call, "capture_stop"),
                )
                with in_background(pool, capture, READ_EVERY_S, read, stop):
                    yield

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock:
            self._captures += 1
        try:
            yield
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
            return from_row(Summary, self._row("profile_summary", c.ProfileSummary))

    def reset(self) -> None:
        """Forget the samples, as after the export of each period."""
        self._call("profile_reset")

    def set_label(self, key: str, value: str | None) -> None:
        """Label this thread's samples from now on, for pprof. None takes the label off."""
        self._call("profile_set_label", 0, 0, encode(key), encode(value))

    @contextlib.contextmanager
    def span(self, name: str) -> Iterator[None]:
        """Add a with block as a span of this thread, to which a question can be narrowed."""
        start = time.monotonic_ns()
        try:
            yield
        finally:
            self._call("profile_add_span", 0, 0, start, time.monotonic_ns(), encode(name))

    def add_sample(
        self, event: str, stack: Sequence[str], weight: int = 1, unit: Unit = "count"
    ) -> None:
        """Add a sample of your own, now and on this thread. The outermost name comes first."""
        frames = (c.ProfileFrame * len(stack))(*(c.ProfileFrame(encode(name)) for name in stack))
        number, place = ctypes.c_uint32(), ctypes.c_uint32()
        with self._lock:
            self._call(
                "profile_add_event",
                encode(event),
                choice(unit, get_args(Unit)),
                ctypes.byref(number),
            )
            self._call(
                "profile_add_stack",
                0,
                frames,
                ctypes.sizeof(c.ProfileFrame),
                len(frames),
                ctypes.byref(place),
            )
            task = os.getpid(), threading.get_native_id()
            row = c.ProfileSample(time.monotonic_ns(), weight, number.value, place.value, *task)
            self._call("profile_add_samples", ctypes.byref(row), ctypes.sizeof(row), 1)

    def name_task(self, pid: int, tid: int, name: str) -> None:
        self._call("profile_name_task", pid, tid, encode(name))

    def add_point(self, track: str, value: float, unit: str = "") -> None:
        """Add the level of a quantity, now, to a track of this process in the Firefox Profiler."""
        with self._lock:
            if track not in self._tracks:
                number = ctypes.c_uint32()
                self._call(
                    "profile_add_track",
                    encode(track),
                    encode(unit),
                    TRACK_LEVEL,
                    os.getpid(),
                    ctypes.byref(number),
                )
                self._tracks[track] = number.value
            self._call("profile_add_point", self._tracks[track], time.monotonic_ns(), value)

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
