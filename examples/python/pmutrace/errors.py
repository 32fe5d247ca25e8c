"""The exceptions. Their text holds the message, each cause and the remedy."""


class Error(Exception):
    """A failed call. The failure that led to it, if any, is its __cause__."""

    code: int = 0
    """The library's PMUTRACE_E_* code."""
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
