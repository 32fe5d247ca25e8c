"""Writes small trace.dat files of version 6 from lists of events, without the library."""

import struct
from pathlib import Path

PAGE = 4096
SYMBOLS = {"alpha": 0xFFFF1000, "beta": 0xFFFF2000, "gamma": 0xFFFF3000}
TYPES = {
    "q": "long",
    "i": "int",
    "16s": "char",
    "64s": "char",
    "Q": "unsigned long",
    "8Q": "unsigned long",
}
REQUEST = "sector:q dev:i nr_sector:i rwbs:16s"
EVENTS = {
    "sched:sched_switch": "prev_comm:16s prev_pid:i next_pid:i prev_state:q next_comm:16s",
    "sched:sched_wakeup": "comm:16s pid:i",
    "sched:sched_process_fork": "child_comm:16s child_pid:i",
    "sched:sched_process_exec": "filename:64s",
    "task:task_newtask": "comm:16s clone_flags:q pid:i",
    "syscalls:sys_enter_read": "fd:q __syscall_nr:i",
    "syscalls:sys_exit_read": "ret:q __syscall_nr:i",
    "irq:irq_handler_entry": "name:16s irq:i",
    "irq:irq_handler_exit": "irq:i ret:i",
    "irq:softirq_entry": "vec:i",
    "irq:softirq_exit": "vec:i",
    "demo:other": "type:q label:16s",
    "ftrace:funcgraph_entry": "func:q depth:i",
    "ftrace:funcgraph_exit": "func:q calltime:q rettime:q depth:i",
    "ftrace:print": "buf:64s",
    "ftrace:kernel_stack": "caller:8Q",
    "ftrace:user_stack": "caller:8Q tgid:i",
    "sched:sched_waking": "comm:16s pid:i target_cpu:i",
    "raw_syscalls:sys_enter": "id:q args:8Q",
    "raw_syscalls:sys_exit": "id:q ret:q",
    "exceptions:page_fault_user": "address:q",
    "demo:pointer": "at:Q",
    "block:block_getrq": REQUEST,
    "block:block_rq_issue": REQUEST,
    "block:block_rq_requeue": REQUEST,
    "block:block_rq_complete": REQUEST,
}
IDS = {name.split(":")[1]: number for number, name in enumerate(EVENTS, 1)}
FIELDS = {
    name.split(":")[1]: [field.split(":") for field in fields.split()]
    for name, fields in EVENTS.items()
}


def sized(text, code="Q"):
    return struct.pack("<" + code, len(text)) + text.encode()


def field_line(kind, name, offset, size):
    return (
        f"\tfield:{kind} {name};\toffset:{offset};\tsize:{size};\tsigned:{int(kind[0] != 'u')};\n"
    )


def format_text(name, print_format):
    text = f"name: {name}\nID: {IDS[name]}\nformat:\n"
    text += field_line("unsigned short", "common_type", 0, 2) + field_line(
        "int", "common_pid", 4, 4
    )
    offset = 8
    for field, code in FIELDS[name]:
        size = struct.calcsize(code)
        text += field_line(TYPES[code], field + f"[{code[:-1]}]" * (len(code) > 1), offset, size)
        offset += size
    return sized(f"{text}\nprint fmt: {print_format}\n")


def formats(system, print_format):
    names = [name.split(":")[1] for name in EVENTS if name.startswith(system + ":")]
    return struct.pack("<I", len(names)) + b"".join(format_text(n, print_format) for n in names)


def page(time, tid, name, values):
    """Each record gets a page. "lost" in its values is a loss before it, "flags" its context."""
    data = struct.pack("<HBBi", IDS.get(name, 999), values.get("flags", 0), 0, tid)
    for field, code in FIELDS.get(name, []):
        if code == "8Q":
            data += struct.pack("<8Q", *(values.get(field, []) + [0] * 8)[:8])
        else:
            value = values.get(field, "" if code[-1] == "s" else 0)
            data += struct.pack("<" + code, value.encode() if code[-1] == "s" else value)
    data = struct.pack("<I", len(data) // 4) + data
    lost = struct.pack("<Q", values["lost"]) if "lost" in values else b""
    commit = len(data) | (3 << 30 if lost else 0)
    return (struct.pack("<QQ", time, commit) + data + lost).ljust(PAGE, b"\0")


def write(
    path,
    events,
    clock="mono",
    host="box",
    names=None,
    print_format='""',
    arch="x86_64",
    mappings=b"",
):
    """Each event is (milliseconds from 1 s, cpu, tid, name, values)."""
    head = b"\x17\x08\x44tracing6\0\0\x08" + struct.pack("<I", PAGE)
    head += b"header_page\0" + sized(field_line("local_t", "commit", 8, 8))
    head += b"header_event\0" + sized("") + formats("ftrace", '""')
    systems = sorted({name.split(":")[0] for name in EVENTS} - {"ftrace"})
    head += struct.pack("<I", len(systems))
    head += b"".join(name.encode() + b"\0" + formats(name, print_format) for name in systems)
    head += sized("".join(f"{at:016x} T {name}\n" for name, at in SYMBOLS.items()), "I")
    head += sized("", "I") + sized("".join(f"{n} {name}\n" for n, name in (names or {}).items()))
    cpus = [b""] * (1 + max(event[1] for event in events))
    for time, cpu, *rest in events:
        cpus[cpu] += page(round(1e9 + time * 1e6), *rest)
    head += struct.pack("<I", len(cpus)) + b"options  \0"
    head += b"\5\0" + sized(f"Linux {host} 6.1 {arch}\0", "I") if host else b""
    head += struct.pack("<HI", 0x7003, len(mappings)) + mappings if mappings else b""
    head += (b"\4\0" + sized("", "I") if clock else b"") + b"\0\0flyrecord\0"
    offset = start = (len(head) // PAGE + 2) * PAGE
    for data in cpus:
        head += struct.pack("<QQ", offset, len(data))
        offset += len(data)
    head += sized(f"[{clock}]") if clock else b""
    Path(path).write_bytes(head.ljust(start, b"\0") + b"".join(cpus))
