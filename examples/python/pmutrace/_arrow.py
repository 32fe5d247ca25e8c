"""The Arrow C stream of a table, and the capsule in which other packages take it."""

import ctypes
import sys
from collections.abc import Callable

from ._library import Handle, call

CAPSULE_NAME = b"arrow_array_stream"


class Array(ctypes.Structure):
    pass


class Stream(ctypes.Structure):
    def close(self) -> None:
        if self.release:
            self.release(self)


Array._fields_ = [
    *((name, ctypes.c_int64) for name in "length null_count offset n_buffers n_children".split()),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(Array))),
    ("dictionary", ctypes.c_void_p),
    ("release", ctypes.CFUNCTYPE(None, ctypes.POINTER(Array))),
    ("private_data", ctypes.c_void_p),
]
Stream._fields_ = [
    ("get_schema", ctypes.c_void_p),
    ("get_next", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(Stream), ctypes.POINTER(Array))),
    ("get_last_error", ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.POINTER(Stream))),
    ("release", ctypes.CFUNCTYPE(None, ctypes.POINTER(Stream))),
    ("private_data", ctypes.c_void_p),
]

new_capsule: Callable[..., object] = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class Loan:
    """A capsule that was handed out, and the stream in it.

    A capsule's destructor would have to be Python code, and that would swallow any exception on
    its way out as the capsule dies. So capsules have none, and sweep() cleans up after them.
    """

    def __init__(self) -> None:
        self.stream = Stream()
        self.capsule = new_capsule(ctypes.addressof(self.stream), CAPSULE_NAME, None)

    def holders(self) -> int:
        return sys.getrefcount(self.capsule)


UNHELD = Loan().holders()
loans: dict[Loan, bool] = {}


def sweep() -> None:
    """Release the streams whose capsules were dropped. Any thread may, as pop() is atomic."""
    for loan in list(loans):
        if loan.holders() <= UNHELD and loans.pop(loan, False):
            loan.stream.close()


def lend(table: Handle) -> object:
    sweep()
    loan = Loan()
    capsule = loan.capsule
    call("table_arrow", table, ctypes.byref(loan.stream))
    loans[loan] = True
    return capsule
