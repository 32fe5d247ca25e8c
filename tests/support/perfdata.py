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

    def side(self, kind, time, body, misc=2):
        body += bytes(-len(body) % 8) + self.pack("IIQIIQ", PID, THREAD, time, 1, 0, 100)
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

    def file(self, records):
        data, each = b"".join(records), self.attr_size + 16
        head = self.pack("8Q32x", 104, each, 120, 2 * each, 120 + 2 * each, len(data), 0, 0)
        attrs = [self.attr(2 * i) + self.pack("QQ", 104 + 8 * i, 8) for i in range(2)]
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


def write_seeds(folder):
    little, big = Recording("<", 96), Recording(">", 96)
    whole = b"".join(little.story())
    packed = [little.compressed(whole[:100], True), little.compressed(whole[100:], False)]
    (folder / "file").write_bytes(little.file(little.story()))
    (folder / "big-endian-pipe").write_bytes(big.pipe(big.story()))
    (folder / "compressed").write_bytes(little.pipe(packed))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
