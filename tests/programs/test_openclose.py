"""pmutrace-openclose."""

import os

from harness import Case, need
from probes import need_bpf, need_user_events

LAST_LINE = r"Average open-close took: \d+\.\d+ usec \(\+- \d+\.\d+ usec\)\n\Z"


class OpenClose(Case):
    def calls(self, *options):
        """The perf and BPF calls that succeed in three iterations."""
        need("strace")
        command = ["pmutrace-openclose", "-i", "3", *options]
        self.assertRegex(self.call(*command).stdout, LAST_LINE)
        # LeakSanitizer does not work under ptrace.
        quiet = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
        return self.call(
            "strace", "-z", "-e", "perf_event_open,ioctl,bpf", *command, env=quiet
        ).stderr

    def test_each_iteration_opens_enables_and_disables_every_copy(self):
        need_user_events()
        calls = self.calls(
            "-e", "minor-faults:u,faults:u", "-n", "2", "--per-thread", "-t", os.getpid()
        )
        for call in ["perf_event_open(", "IOC_ENABLE", "IOC_DISABLE"]:
            self.assertEqual(calls.count(call), 12, call)

    def test_each_iteration_for_a_user_loads_and_attaches_the_filter(self):
        need_bpf()
        calls = self.calls("-u", 3000000 + os.getpid())
        self.assertGreaterEqual(calls.count("BPF_PROG_LOAD"), 3)
        self.assertEqual(calls.count("IOC_SET_BPF"), 3 * os.sysconf("SC_NPROCESSORS_ONLN"))

    def test_wrong_input_is_named(self):
        cases = [
            (["-u", "no-such-user"], 1, "Invalid User: no-such-user"),
            (["-e", "no-such-event", "--no-perf"], 1, "no-such-event"),
            (["-i", "0"], 2, "-i"),
            (["--per-thread"], 2, "needs -p or -t"),
            (["extra"], 2, "extra"),
        ]
        for options, status, words in cases:
            self.assertIn(words, self.call("pmutrace-openclose", *options, status=status).stderr)
