"""What is measured."""

import ctypes
import time
from collections.abc import Sequence

from . import _structs as c
from ._library import Handle, Path, encode, function, texts

CHILDREN, NO_CHILDREN, MACHINE, TREE, USER_FALLBACK, OTHER_THREADS = 1, 2, 4, 8, 16, 32


class Target(Handle):
    """Tasks or CPUs to measure; with no arguments, the calling thread.

    A pid or tid of 0 is the caller's own. A command is held before its exec until wait().
    children says whether tasks that start later are included; by default they are for processes
    and commands, and not for threads. tree adds the descendants of pids that already run.
    other_threads is this process without the calling thread.

    Where the kernel may not be measured, user space alone is, and an event's name gains ":u".
    With fallback=False that is an error.
    """

    def __init__(
        self,
        *,
        pids: Sequence[int] = (),
        tids: Sequence[int] = (),
        command: Sequence[str] | None = None,
        cgroup: Path | None = None,
        user: str | None = None,
        cpus: str | None = None,
        machine: bool = False,
        other_threads: bool = False,
        children: bool | None = None,
        tree: bool = False,
        fallback: bool = True,
    ) -> None:
        if isinstance(command, str):
            raise TypeError("command must be a list of words")
        if not all(0 <= task < 2**31 for task in [*pids, *tids]):
            raise ValueError("a pid or tid is out of range")
        flags = {None: 0, True: CHILDREN, False: NO_CHILDREN}[children]
        flags |= other_threads * OTHER_THREADS
        options = c.options(
            c.TargetOptions,
            flags=flags | machine * MACHINE | tree * TREE | fallback * USER_FALLBACK,
            pids=(ctypes.c_int32 * len(pids))(*pids) if pids else None,
            tids=(ctypes.c_int32 * len(tids))(*tids) if tids else None,
            pid_count=len(pids),
            tid_count=len(tids),
            command=None if command is None else texts([*command, None]),
            cgroup=encode(cgroup),
            user=encode(user),
            cpus=encode(cpus),
        )
        super().__init__("target_new", None, options)

    @property
    def pid(self) -> int | None:
        """A command's process, until a wait has seen it end."""
        pid: int = function("target_pid")(self.pointer)
        return pid if pid > 0 else None

    @property
    def omitted(self) -> int:
        """How many more processes tree=True would take in now."""
        count = ctypes.c_size_t()
        self._call("target_omitted", ctypes.byref(count))
        return count.value

    def fileno(self) -> int:
        """A descriptor that polls readable once a command has ended; otherwise -1."""
        return int(function("target_fd")(self.pointer))

    def wait(self, timeout: float | None = None) -> int | None:
        """Let a command run, and return its exit status; None if the seconds pass first."""
        self._call("target_release")
        end = time.monotonic() + (float("inf") if timeout is None else timeout)
        status = ctypes.c_int32()
        while True:
            left = max(0.0, end - time.monotonic())
            self._call("target_wait", int(min(left, 1.0) * 1000), ctypes.byref(status))
            if status.value >= 0:
                return status.value
            if not left:
                return None
