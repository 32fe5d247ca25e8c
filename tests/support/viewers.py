"""The Firefox Profiler's own command line, for the tests that ask what it shows."""

import json
import os
import time

from harness import need


class Firefox:
    """A profile loaded in profiler-cli, until the test ends."""

    def __init__(self, case, path):
        need("profiler-cli")
        self.case = case
        # Without the variable, the viewer may look for symbols on the network.
        self.env = {**os.environ, "HOME": os.getcwd(), "PROFILER_CLI_NO_SYMBOLICATE": "1"}
        self.session = ["--session", str(path).replace(".", "-")]
        # Each call starts node anew, which is most of a test's cost.
        if not hasattr(case, "stops_viewers"):
            case.stops_viewers = True
            case.addCleanup(self.call, "stop", "--all", status=None)
        loaded = self.call("load", path, *self.session, status=None)
        if loaded.returncode:
            # It gives its daemon half a second, which a busy machine overruns.
            case.assertIn("did not become ready", loaded.stderr)
            deadline = time.monotonic() + 60
            while self.call("status", *self.session, status=None).returncode:
                case.assertLess(time.monotonic(), deadline, "profiler-cli did not load it")
                time.sleep(1)

    def call(self, *words, status=0):
        return self.case.call("profiler-cli", *words, env=self.env, status=status)

    def ask(self, *words):
        return json.loads(self.call(*words, *self.session, "--json").stdout)

    def totals(self, thread):
        """The weight of each function and what it calls, for a thread given by its index."""
        shown = self.ask("thread", "functions", "--thread", f"t-{thread}", "--limit", "0")
        return {function["name"]: function["totalSamples"] for function in shown["functions"]}
