"""Recording what a question about time needs."""

import concurrent.futures
from typing import TYPE_CHECKING, Literal, get_args

from . import _structs as c
from ._library import Handle, choice, function
from ._questions import Narrowing, analysis_options
from .table import Table
from .target import Target
from .tracer import Tracer

if TYPE_CHECKING:
    from typing_extensions import Unpack

THREAD = 1
View = Literal["states", "sched", "syscalls", "io", "spans"]


def watch(
    target: Target,
    view: View,
    *,
    seconds: float | None = None,
    tracer: Tracer | None = None,
    **narrowing: "Unpack[Narrowing]",
) -> Table:
    """Record until the target ends or the seconds pass, and answer. A command is let run.

    Spans need a new tracer, to which the target writes its marks.
    """
    number = 1 + choice(view, get_args(View))
    options = c.options(c.TimelineOptions, flags=THREAD, tracer=tracer.pointer if tracer else None)
    # On another thread, so that Ctrl-C reaches this one.
    with Handle("job_new", None) as job, concurrent.futures.ThreadPoolExecutor(1) as pool:
        question = analysis_options(narrowing, job=job)
        answer = pool.submit(Table, "timeline_record", target, number, options, question)
        try:
            concurrent.futures.wait([answer], seconds)
        finally:
            function("job_cancel")(job.pointer)
        return answer.result()
