"""Performance counters, kernel traces and profiles, through libpmutrace.

with pmutrace.count("page-faults,task-clock") as counts:
    work()
print(counts["page-faults"].value)
"""

from ._library import version
from .context import Context
from .counters import Count, Counters, Measurement, Metric, Status, count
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
from .profile import Profile, Summary
from .reader import Reader, Record, RecordType
from .table import CellType, Column, Table
from .target import Target

__all__ = [
    "CellType",
    "Column",
    "Context",
    "CorruptError",
    "Count",
    "Counters",
    "Diff",
    "Error",
    "InvalidError",
    "LimitError",
    "Measurement",
    "Metric",
    "NotFoundError",
    "NotPermittedError",
    "ParseError",
    "Profile",
    "Reader",
    "Reason",
    "Record",
    "RecordType",
    "Status",
    "Summary",
    "Table",
    "Target",
    "UnsupportedError",
    "Verdict",
    "count",
    "version",
]
