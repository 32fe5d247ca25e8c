"""A service that profiles itself without end."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import profiles
from harness import built
from profiling import FP, Live

PERIOD = "parse 1\nrender 1\nrun true\nload libm.so.6\nload libresolv.so.2\n" * 25


class Service(Live):
    def test_pprof_has_each_request_s_label(self):
        self.call("service", input="parse 60\nrender 60\ndump out.pb.gz\n")
        seen = Counter()
        for sample in profiles.load_pprof("out.pb.gz").samples:
            own = [frame for frame in sample.stack if frame.library == "service"]
            for name in {"parse", "render"} & {frame.name for frame in own}:
                seen[name, sample.labels.get("request")] += sample.values["samples"]
        self.assertEqual(set(seen), {("parse", "parse"), ("render", "render")})

    def test_memory_and_descriptors_stay_flat(self):
        if b"__asan_init" in built("examples/service").read_bytes():
            self.skipTest("the sanitizer has the allocator")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        sizes, descriptors = [], []
        with subprocess.Popen(["service"], **pipes) as service:
            for period in range(40):
                # A program that no earlier period has seen.
                Path(f"child{period}").write_bytes(FP.read_bytes() + bytes(period))
                os.chmod(f"child{period}", 0o755)
                service.stdin.write(f"{PERIOD}run ./child{period}\ndump out\n")
                service.stdin.flush()
                while service.stdout.readline().strip():
                    pass
                status = Path(f"/proc/{service.pid}/status").read_text()
                sizes.append(int(re.search(r"RssAnon:\s+(\d+)", status)[1]))
                descriptors.append(len(os.listdir(f"/proc/{service.pid}/fd")))
        self.assertLess(min(sizes[-4:]), 1.1 * max(sizes[:4]), sizes)
        self.assertLessEqual(min(descriptors[-4:]), max(descriptors[:4]), descriptors)
