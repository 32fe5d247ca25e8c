"""The exceptions. Their text holds the message, each cause and the remedy."""

import enum


class Reason(enum.IntEnum):
    """Why the kernel refused, as in enum pmutrace_reason."""

    NONE = 0
    NO_PMU = 1
    NO_EVENT = 2
    NO_FEATURE = 3
    KERNEL_FORBIDDEN = 4
    CPUS_FORBIDDEN = 5
    ALL_FORBIDDEN = 6
    OTHER_USER = 7
    SANDBOX = 8
    BPF_FORBIDDEN = 9
    NEEDS_CPUS = 10
    NEEDS_LEADER = 11
    KERNEL_ONLY = 12
    NO_COUNTER = 13
    DESCRIPTORS = 14
    LOCKED_MEMORY = 15
    SAMPLE_RATE = 16
    GONE = 17
    CLOCK_RATE = 18

    @classmethod
    def _missing_(cls, value: object) -> "Reason":
        """A later library may know more reasons."""
        return cls.NONE


class Error(Exception):
    """A failed call. The failure that led to it, if any, is its __cause__."""

    code: int = 0
    """The library's PMUTRACE_E_* code."""
    reason: Reason = Reason.NONE
    message: str = ""
    remedy: str = ""
    errno: int | None = None
    position: int | None = None
    """The offset in bytes into the string or file at fault."""


class InvalidError(Error, ValueError):
    """An argument is wrong, or the call was made in the wrong state."""


class ParseError(Error, ValueError):
    """An event string or an expression does not parse."""


class NotFoundError(Error, LookupError):
    """There is no such event, field, file, task or user."""


class NotPermittedError(Error):
    """The kernel refused the caller."""


class UnsupportedError(Error):
    """This hardware, kernel, file format or build cannot do it."""


class LimitError(Error):
    """A limit of the library or the system was passed."""


class CorruptError(Error):
    """A file is cut short, damaged or of another format."""


BY_CODE: dict[int, type[Error]] = {
    -1: InvalidError,
    -3: ParseError,
    -4: NotFoundError,
    -5: NotPermittedError,
    -6: UnsupportedError,
    -7: LimitError,
    -9: CorruptError,
}
