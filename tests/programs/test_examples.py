"""The microbenchmark harness, the agent, the trace analyser and the self-profiling service.

The agent's counts need cgroups of their own, so tests/guest/bpf/agent.c checks them.
"""

import lzma
import re
from collections import Counter, defaultdict
from pathlib import Path

from harness import Case, need, run_alone, shared
from probes import need_user_events


class Example(Case):
    def output(self, *command, **options):
        return self.call(*command, **options).stdout


class Microbench(Example):
    def test_a_call_faults_once_for_each_page_that_it_dropped(self):
        need_user_events()
        rows = [line.split() for line in self.output("microbench", "faults:u").splitlines()]
        self.assertEqual(rows, [["fill_warm", "0.0", "faults:u"], ["fill_cold", "8.0", "faults:u"]])


class Agent(Example):
    def test_an_unknown_cgroup_is_named(self):
        done = self.call("agent", "faults", "/no/such/cgroup", status=1)
        self.assertIn("cgroup", done.stderr)
        self.assertEqual(done.stdout, "")


class Wakeups(Example):
    def unpack(self, name):
        Path("trace.dat").write_bytes(lzma.decompress(shared(f"traces/{name}.xz").read_bytes()))

    def waits_by_trace_cmd(self):
        need("trace-cmd")
        report = self.call("trace-cmd", "report", "-N", "-R", "-t", errors="replace").stdout
        woken, waits = {}, defaultdict(list)
        pattern = r" (\d+)\.(\d{9}): (sched_wakeup|sched_switch): (.*)"
        for seconds, ns, event, text in re.findall(pattern, report):
            time, fields = int(seconds + ns), dict(re.findall(r"(\w*pid)=(\d+)", text))
            if event == "sched_wakeup":
                woken[fields["pid"]] = time
                continue
            if fields["next_pid"] in woken:
                waits[fields["next_pid"]].append(time - woken.pop(fields["next_pid"]))
            woken.pop(fields["prev_pid"], None)
        return {tid: [len(ns), sum(ns) // len(ns), max(ns)] for tid, ns in waits.items()}

    def test_waits_are_those_in_trace_cmds_report(self):
        for name in ["x64-sched-v6.dat", "s390x-sched-v6.dat"]:
            self.unpack(name)
            rows = [line.split() for line in self.output("wakeups").splitlines()[1:]]
            found = {row[0]: [int(word) for word in row[1:4]] for row in rows}
            self.assertGreater(len(found), 5)
            self.assertEqual(found, self.waits_by_trace_cmd())
            worst = [figures[2] for figures in found.values()]
            self.assertEqual(worst, sorted(worst, reverse=True))

    def test_a_clock_that_counts_cycles_is_refused(self):
        self.unpack("x64-tsc-v6.dat")
        self.assertIn("nanoseconds", self.call("wakeups", status=1).stderr)


class Service(Example):
    def milliseconds(self, path):
        leaves = Counter()
        for line in Path(path).read_text().splitlines():
            stack, weight = line.rsplit(" ", 1)
            leaves[stack.split(";")[-1]] += int(weight) / 1e6
        return leaves

    @run_alone
    def test_each_dump_holds_the_time_of_its_own_requests(self):
        need_user_events()
        self.output("service", input="parse 300\nrender 100\ndump a\nrender 200\ndump b\n")
        first, second = self.milliseconds("a"), self.milliseconds("b")
        self.assertAlmostEqual(first["parse"], 300, delta=75)
        self.assertAlmostEqual(first["render"], 100, delta=35)
        self.assertAlmostEqual(second["render"], 200, delta=50)
        self.assertEqual(second["parse"], 0)
