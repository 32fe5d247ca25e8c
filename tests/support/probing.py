"""What the tests of probes share."""

import json
import platform
import subprocess
from pathlib import Path
from unittest import SkipTest

from harness import SOURCE, Case, built
from probes import need_bpf, need_tracefs

PROBED = built("tests/workloads/probe/probed")
WORKLOADS = SOURCE / "tests/workloads/probe"
# How often "probed family N" runs its N ticks: in threads, a tree of processes, and after an exec.
FAMILY = 3 + 2 + 85


def need_uprobes():
    """Returns the words to put before a command."""
    if not Path("/sys/bus/event_source/devices/uprobe").exists():
        raise SkipTest("needs a kernel with uprobes")
    if platform.machine() not in ("x86_64", "aarch64"):
        raise SkipTest("needs x86-64 or arm64")
    return need_tracefs()


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


class Probing(Case):
    def probe(self, *command, **options):
        return self.call(*need_uprobes(), *command, **options)

    def counts(self, events, *target):
        self.done = self.probe("pmutrace-stat", "-j", "-o", "counts.json", "-e", events, *target)
        return [float(line["counter-value"]) for line in json_lines("counts.json")]

    def latency(self, *words):
        need_bpf()
        self.done = self.probe("pmutrace-latency", "-o", "rows.json", *words)
        return json_lines("rows.json")

    def start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = self.enterContext(subprocess.Popen([str(word) for word in command], **pipes))
        self.addCleanup(process.kill)
        return process

    def serve(self, *command):
        """Start "probed serve N", and wait until it takes orders."""
        server = self.start(*command)
        self.assertEqual(server.stdout.readline(), "ready\n")
        return server

    def orders(self, server, letters):
        """Words that end a command line with a command, which has the server obey the letters."""
        ends = f"/proc/{server.pid}/fd"
        script = f"printf {letters} >{ends}/0; head -n {len(letters)} {ends}/1 >/dev/null"
        return ["--", "sh", "-c", script]
