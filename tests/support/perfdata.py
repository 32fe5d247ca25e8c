"""Small perf.data files in either form and byte order, made from the format's description.

usage: perfdata.py DIR    writes the fuzz target's seeds
"""

import struct
import sys
from pathlib import Path

IP, TID, TIME, ADDR, CALLCHAIN, CPU, PERIOD = 1, 2, 4, 8, 32, 128, 256
REGS_USER, STACK_USER, IDENTIFIER = 1 << 12, 1 << 13, 1 << 16
SAMPLE_TYPE = (
    IDENTIFIER | IP | TID | TIME | ADDR | CPU | PERIOD | CALLCHAIN | REGS_USER | STACK_USER
)
BRANCHES = 1 << 11
# Weights, data source, transaction, registers, physical address, cgroup and two page sizes.
LATE_FIELDS = sum(1 << bit for bit in (24, 15, 17, 18, 19, 21, 22, 23))
KERNEL, USER, DEFERRED = (2**64 - mark for mark in (128, 512, 640))
SAMPLE_ID_ALL_BIT = 18
PID, THREAD = 70, 71


class Recording:
    """Two events, cpu-clock with id 100 and page-faults with id 101, on one thread."""

    def __init__(self, order="<", attr_size=128):
        self.order, self.attr_size = order, attr_size

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, body=b"", misc=2):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def side(self, kind, time, body, misc=2, tid=THREAD):
        body += bytes(-len(body) % 8) + self.pack("IIQIIQ", PID, tid, time, 1, 0, 100)
        return self.record(kind, body, misc)

    def name(self, time, name):
        return self.side(3, time, self.pack("II", PID, THREAD) + name + b"\0")

    def mapping(self, time, path, identity, misc=2):
        start = self.pack("IIQQQ", PID, THREAD, 0x1000, 0x2000, 0x3000)
        return self.side(10, time, start + identity + self.pack("II", 5, 2) + path + b"\0", misc)

    def lost(self, time, count):
        return self.side(2, time, self.pack("QQ", 100, count))

    def round(self):
        return self.record(68)

    def sample(self, time, event=0, depth=2):
        body = self.pack("QQIIQQIIQ", 100 + event, 0x1234, PID, THREAD, time, 0xABC, 1, 0, 7)
        body += self.pack("QQQ", depth, 0x1234, 0x1567)
        # An attr of the first size has no room to ask for registers.
        body += self.pack("QQQ", 2, 11, 12) if self.attr_size >= 96 else self.pack("Q", 0)
        return self.record(9, body + self.pack("Q16sQ", 16, b"stack...", 8))

    def attr(self, config):
        flags = 1 << (SAMPLE_ID_ALL_BIT if self.order == "<" else 63 - SAMPLE_ID_ALL_BIT)
        known = self.pack(
            "IIQQQQQ32xQI", 1, self.attr_size, config, 7, SAMPLE_TYPE, 0, flags, 3, 16
        )
        return known.ljust(self.attr_size, b"\0")[: self.attr_size]

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def pipe(self, records):
        attrs = [self.record(64, self.attr(2 * i) + self.pack("Q", 100 + i)) for i in range(2)]
        return self.magic() + self.pack("Q", 16) + b"".join(attrs + records)

    def file(self, records, features=None):
        """features has the bytes of each optional section, by its number."""
        data, each = b"".join(records), self.attr_size + 16
        sections = sorted((features or {}).items())
        bits, start = sum(1 << number for number, _ in sections), 120 + 2 * each
        head = self.pack("9Q24x", 104, each, 120, 2 * each, start, len(data), 0, 0, bits)
        attrs = [self.attr(2 * i) + self.pack("QQ", 104 + 8 * i, 8) for i in range(2)]
        at = start + len(data) + 16 * len(sections)
        for _, section in sections:
            data += self.pack("QQ", at, len(section))
            at += len(section)
        data += b"".join(section for _, section in sections)
        return self.magic() + head + self.pack("QQ", 100, 101) + b"".join(attrs) + data

    def compressed(self, data, first):
        """A piece of a zstd stream, as one raw block."""
        frame = b"\x28\xb5\x2f\xfd\0\x38" if first else b""
        return self.record(81, frame + (len(data) << 3).to_bytes(3, "little") + data)

    def story(self):
        """Out of order as two CPUs' rings would leave it, with kinds that nobody knows."""
        return [
            self.sample(30),
            self.record(60, bytes(24)),
            self.sample(50, 1),
            self.round(),
            self.name(10, b"worker"),
            self.mapping(20, b"/bin/x", b"\x14\0\0\0" + bytes(range(20)), 2 | 1 << 14),
            self.record(120, bytes(8)),
            self.sample(40),
            self.lost(60, 37),
            self.round(),
        ]


class Custom(Recording):
    """Samples with an id, an ip, a task, a time, a CPU, a period, and the fields given."""

    def __init__(self, fields, order="<", config=None, flags=0, branches=0, registers=0):
        super().__init__(order)
        self.fields = fields | IDENTIFIER | IP | TID | TIME | CPU | PERIOD
        self.config, self.branches, self.registers = config, branches, registers
        self.flags = flags | 1 << (SAMPLE_ID_ALL_BIT if order == "<" else 63 - SAMPLE_ID_ALL_BIT)

    def attr(self, config):
        start = (1, self.attr_size, self.config or config, 7, self.fields, 0, self.flags)
        return self.pack("IIQQQQQ24xQ16xQ24x", *start, self.branches, self.registers)

    def sample_of(self, time, rest, misc=2):
        return self.record(
            9, self.pack("QQIIQIIQ", 100, 0x1234, PID, THREAD, time, 1, 0, 7) + rest, misc
        )

    def words(self, time, *words, misc=2):
        return self.sample_of(time, self.pack(f"{len(words)}Q", *words), misc)


def write_switches(path, story):
    """A recording of switch records. Each is (time, cpu, tid, "in", "out" or "lost")."""
    made = Custom(0, flags=1 << 26)
    records = []
    for time, cpu, tid, what in story:
        trailer = made.pack("IIQIIQ", tid, tid, time, cpu, 0, 100)
        if what == "lost":
            records.append(made.record(2, made.pack("QQ", 100, 5) + trailer))
        else:
            records.append(made.record(14, trailer, (what == "out") << 13))
    Path(path).write_bytes(made.file(records))


def write_seeds(folder):
    little, big = Recording("<", 96), Recording(">", 96)
    whole = b"".join(little.story())
    packed = [little.compressed(whole[:100], True), little.compressed(whole[100:], False)]
    (folder / "file").write_bytes(little.file(little.story()))
    (folder / "big-endian-pipe").write_bytes(big.pipe(big.story()))
    (folder / "compressed").write_bytes(little.pipe(packed))
    late = Custom(CALLCHAIN | BRANCHES | LATE_FIELDS, flags=1 << 38, branches=1 << 11, registers=1)
    rest = [1, 2, 3, 2, 4, 5, 6, 7, 8]
    samples = [late.words(1, 2, DEFERRED, 7, 0, *rest), late.words(2, 0, 1, 16, 32, 0, *rest)]
    chain = late.side(22, 3, late.pack("QQQ", 7, 1, 16))
    (folder / "deferred-branches").write_bytes(late.file([*samples, chain], {21: bytes(16)}))
    wait = Custom(1024, config=10)
    name = wait.record(78, wait.pack("QQ", 2, 100) + b"offcpu-time".ljust(16, b"\0"))
    raw = wait.pack("IIIQQQQQ4x", 52, 5, 6, 9, 2, USER, 16, 0)
    (folder / "off-cpu").write_bytes(wait.pipe([name, wait.sample_of(1, raw)]))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
