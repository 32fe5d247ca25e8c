"""Open and close for a user with 1,000 threads, beside perf's benchmark of the same.

usage: openclose.py PMUTRACE_OPENCLOSE
"""

import os
import pwd
import re
import shutil
import subprocess
import sys
from statistics import median

THREADS = """
import sys, threading
threading.stack_size(65536)
for _ in range(999):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True)
sys.stdin.read()
"""


def usec(*command):
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.search(r"open-close took: ([\d.]+)", output)[1])


def main(program):
    if os.geteuid() or not shutil.which("perf"):
        print("needs root and perf")
        return 77
    # perf accepts only a user who has an account, so take one who runs nothing.
    busy = set(subprocess.check_output(["ps", "-e", "-o", "ruid="], text=True).split())
    uid = next(user.pw_uid for user in pwd.getpwall() if str(user.pw_uid) not in busy)
    script = f"import os, threading; os.setresuid({uid}, {uid}, {uid})\n{THREADS}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    perf = ["perf", "bench", "internals", "evlist-open-close"]
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as workload:
        workload.stdout.readline()
        ours, theirs = [], []
        for _ in range(9):
            ours.append(usec(program, "-u", str(uid), "-i", "100"))
            theirs.append(usec(*perf, "-u", str(uid), "-i", "10"))
    print(
        f"a user with 1000 threads: ours {median(ours):.0f} us, perf {median(theirs):.0f} us: "
        f"{median(theirs) / median(ours):.1f} times as fast (target: at least 30)"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
