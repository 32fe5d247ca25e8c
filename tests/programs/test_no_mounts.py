"""Looking for an unknown name asks perf, which as root would mount tracefs and leave it."""

from harness import Case, need
from probes import need_root

SCRIPT = """
umount -a -t tracefs,debugfs
mkdir bin
printf '#!/bin/sh\\ntouch asked; exec %s list\\n' "$(command -v perf)" >bin/perf
chmod +x bin/perf
PATH=bin:$PATH pmutrace-resolve no.such.event
grep -c 'tracefs\\|debugfs' /proc/self/mounts
test -e asked
"""


class Mounts(Case):
    def test_a_mistyped_name_mounts_nothing(self):
        need_root()
        need("perf")
        self.assertEqual(self.call("unshare", "-m", "sh", "-c", SCRIPT).stdout, "0\n")
