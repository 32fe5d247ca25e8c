"""Events for tracefile.write(), and two made-up traces that several suites ask about."""

import struct

NAMES = {0: "swapper", 10: "ten", 20: "twenty", 30: "thirty", 40: "forty"}
RUNNING, ASLEEP, BLOCKED, DEAD, PREEMPTED = 0, 1, 2, 0x10, 0x100
IN_INTERRUPT = 8
PARTS = "running_ns", "runnable_ns", "sleeping_ns", "blocked_ns", "unknown_ns"
MS = 10**6


def event(time, name, /, tid=10, cpu=0, **values):
    return time, cpu, tid, name, values


def switch(time, cpu, prev, state, following, **more):
    ids = {"prev_pid": prev, "next_pid": following, "prev_state": state}
    names = {"prev_comm": NAMES[prev], "next_comm": NAMES[following]}
    return time, cpu, prev, "sched_switch", ids | names | more


def wake(time, woken, name="sched_waking", **more):
    return event(time, name, pid=woken, comm=NAMES[woken], **more)


def mark(time, text, **more):
    return event(time, "print", buf=text + "\n", **more)


def call(start, end, number, result=0, **more):
    return [
        event(start, "sys_enter", id=number, **more),
        event(end, "sys_exit", id=number, ret=result, **more),
    ]


def request(time, name, sector, rwbs="W", sectors=8, **more):
    fields = {"dev": 8 << 20 | 16, "sector": sector, "nr_sector": sectors, "rwbs": rwbs}
    return event(time, "block_" + name, **fields | more)


def at(ms):
    """A time of tracefile.write(), as the programs take it."""
    return round(1e9 + ms * MS)


# Ten runs, is preempted, runs, is blocked until twenty wakes it, and runs until the end.
DAY = [
    switch(0, 0, 0, RUNNING, 10),
    switch(0, 1, 0, RUNNING, 20),
    switch(3, 0, 10, PREEMPTED, 30),
    switch(5, 0, 30, ASLEEP, 10),
    switch(6, 0, 10, BLOCKED, 0),
    wake(16, 10, tid=20, cpu=1),
    switch(20, 0, 0, RUNNING, 10),
    switch(30, 1, 20, DEAD, 0),
]


MARKED = sorted(
    [
        *DAY,
        mark(1, "B|10|outer"),
        mark(5.5, "B|10|inner"),
        *call(5.75, 21, 202),
        event(21.5, "page_fault_user"),
        mark(22, "E|10"),
        *call(23, 24, 39),
        mark(25, "E|10"),
        mark(27, "B|10|last"),
    ],
    key=lambda each: each[0],
)


def mapping(time, pid, start, path):
    """An entry of the option in which our traces keep mappings: one page of a file."""
    entry = struct.pack("<QHHii5QII", at(time), 4, 0, pid, pid, start, 4096, 0, 0, 0, 5, 0)
    entry += path.encode() + b"\0"
    return struct.pack("<I", len(entry)) + entry
