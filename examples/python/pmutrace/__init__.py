"""Performance counters, kernel traces and profiles, through libpmutrace.

with pmutrace.count("page-faults,task-clock") as counts:
    work()
print(counts["page-faults"].value)
"""

from ._library import version
from .context import Context
from .counters import Count, Counters, Measurement, Metric, Status, count
from .errors import (
    CorruptError,
    Error,
    InvalidError,
    LimitError,
    NotFoundError,
    NotPermittedError,
    ParseError,
    UnsupportedError,
)
from .profile import Profile, Summary
from .reader import Reader, Record, RecordType
from .target import Target

__all__ = [
    "Context",
    "CorruptError",
    "Count",
    "Counters",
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
    "Record",
    "RecordType",
    "Status",
    "Summary",
    "Target",
    "UnsupportedError",
    "count",
    "version",
]
