"""Performance counters, kernel traces and profiles, through libpmutrace.

with pmutrace.count("page-faults,task-clock") as counts:
    work()
print(counts["page-faults"].value)
"""

from ._library import version
from .context import Catalog, CatalogSummary, Context
from .counters import Count, Counters, Descriptor, Measurement, count
from .diff import Diff, Verdict
from .errors import (
    CorruptError,
    Error,
    InvalidError,
    LimitError,
    NotFoundError,
    NotPermittedError,
    ParseError,
    Reason,
    UnsupportedError,
)
from .events import Attr, Definition, Event, Events, Metric, Metrics, Status
from .latency import Latency, probes
from .profile import Profile, Summary
from .reader import Reader, Record, RecordType, Source
from .regions import Region, Regions
from .runs import Runs
from .sampler import Sampler, SamplerTotals, Tally, TallyTotals
from .symbols import Frame, Symbolizer
from .table import CellType, Column, Table
from .target import Target
from .timeline import watch
from .tracer import Marks, Tracer
from .writer import Writer

__all__ = [
    "Attr",
    "Catalog",
    "CatalogSummary",
    "CellType",
    "Column",
    "Context",
    "CorruptError",
    "Count",
    "Counters",
    "Definition",
    "Descriptor",
    "Diff",
    "Error",
    "Event",
    "Events",
    "Frame",
    "InvalidError",
    "Latency",
    "LimitError",
    "Marks",
    "Measurement",
    "Metric",
    "Metrics",
    "NotFoundError",
    "NotPermittedError",
    "ParseError",
    "Profile",
    "Reader",
    "Reason",
    "Record",
    "RecordType",
    "Region",
    "Regions",
    "Runs",
    "Sampler",
    "SamplerTotals",
    "Source",
    "Status",
    "Summary",
    "Symbolizer",
    "Table",
    "Tally",
    "TallyTotals",
    "Target",
    "Tracer",
    "UnsupportedError",
    "Verdict",
    "Writer",
    "count",
    "probes",
    "version",
    "watch",
]
