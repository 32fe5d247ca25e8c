"""What this machine, this user and this build can do, found without asking the library.

A test that skipped because the library refused would hide a library that wrongly refuses.
"""

import ctypes
import os
import platform
import re
import struct
import subprocess
from functools import cache
from pathlib import Path
from unittest import SkipTest

from harness import built

# The numbers of perf_event_open and bpf.
CALLS = {"x86_64": (298, 321), "aarch64": (241, 280), "riscv64": (241, 280), "s390x": (331, 351)}
CALLS["ppc64le"] = (319, 361)
HARDWARE, SOFTWARE = 0, 1
EXCLUDE_KERNEL, EXCLUDE_HV = 1 << 5, 1 << 6
MOUNT = "test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing"


def _opens(number, *arguments):
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    fd = ctypes.CDLL(None).syscall(ctypes.c_long(number), *words)
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def _counts(kind, bits, pid=0, cpu=-1):
    """Whether the kernel opens that kind's first event: cycles, or cpu-clock."""
    attr = ctypes.create_string_buffer(struct.pack("=II32xQ", kind, 64, bits), 64)
    return _opens(CALLS[platform.machine()][0], attr, pid, cpu, -1, 0)


def _need(condition, reason):
    if not condition:
        raise SkipTest(reason)


@cache
def has_feature(name):
    """Whether the build has an optional part, such as BPF, LZMA, TRACEEVENT, ZLIB or ZSTD."""
    found = re.search(rf"-DPT_HAVE_{name}=(\d)", built("compile_commands.json").read_text())
    return found[1] == "1"


def has_pmu():
    return _counts(HARDWARE, EXCLUDE_KERNEL | EXCLUDE_HV)


def need_feature(name):
    _need(has_feature(name), f"needs a build with {name}")


def need_pmu():
    _need(has_pmu(), "needs a machine with a PMU")


def need_no_pmu():
    _need(not has_pmu(), "needs a machine with no PMU")


def need_root():
    _need(os.geteuid() == 0, "needs root")


def need_user_events():
    _need(_counts(SOFTWARE, EXCLUDE_KERNEL | EXCLUDE_HV), "needs the right to measure user space")


def need_kernel_events():
    _need(_counts(SOFTWARE, 0), "needs the right to measure the kernel")


def need_cpu_events():
    cpu = min(os.sched_getaffinity(0))
    _need(_counts(SOFTWARE, 0, -1, cpu), "needs the right to measure whole CPUs")


def need_bpf():
    need_feature("BPF")
    need_root()
    array_of_one_word = ctypes.create_string_buffer(struct.pack("=4I", 2, 4, 4, 1), 16)
    allowed = _opens(CALLS[platform.machine()][1], 0, array_of_one_word, 16)
    in_first_namespace = os.readlink("/proc/self/ns/user") == "user:[4026531837]"
    _need(allowed and in_first_namespace, "needs the right to use BPF")
    _need(Path("/sys/kernel/btf/vmlinux").exists(), "needs a kernel with BTF")


def need_cgroups():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    usable = any(kind == "cgroup2" or "perf_event" in options for _, _, kind, options, *_ in mounts)
    _need(usable, "needs a cgroup file system")


def need_host_pids():
    _need(os.readlink("/proc/self/ns/pid") == "pid:[4026531836]", "needs the host's pid namespace")


def need_tracefs():
    """Returns the words to put before a command, to give it tracefs in a namespace of its own."""
    need_root()
    prefix = ["unshare", "--mount", "sh", "-c", f'{MOUNT} && exec "$@"', "sh"]
    done = subprocess.run([*prefix, "true"], capture_output=True, check=False)
    _need(done.returncode == 0, "needs a kernel with tracefs")
    return prefix
