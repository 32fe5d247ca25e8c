"""Prometheus's text format, as its own checker and node_exporter take it."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

from harness import SOURCE, Case, built, need
from probes import need_bpf, need_cgroups, need_user_events

FAULTS = built("tests/workloads/counter/faults")
AWKWARD = 'a"b\\c\n{d}=,\u00e9'


def samples(text):
    """Each sample's name, labels and value."""
    label = r'(\w+)="((?:[^"\\]|\\.)*)"'
    return [
        (name, {key: json.loads(f'"{it}"') for key, it in re.findall(label, labels)}, float(value))
        for name, labels, value in re.findall(r"(?m)^(\w+)(?:\{(.*)\})? (\S+)$", text)
    ]


def until(found):
    for _ in range(3000):
        if result := found():
            return result
        time.sleep(0.01)
    raise TimeoutError


class Prometheus(Case):
    def setUp(self):
        need_user_events()
        super().setUp()

    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def checked(self, text):
        need("promtool")
        self.call("promtool", "check", "metrics", input=text)
        return samples(text)

    def test_counts_and_metrics_have_base_units_and_the_right_types(self):
        events = "task-clock:u,faults:u,faults:u,software/config=99/u"
        events += ",software/config=2,name=lost.ms.count/u"
        metric = ["--define", "Mean_ms_sum=task\\-clock:u / 2", "-M", "Mean_ms_sum"]
        self.call(
            "pmutrace-stat", "-e", events, *metric, "-o", "out.prom", "--", FAULTS, 5000, 0, 0
        )
        text = Path("out.prom").read_text()
        values = {name: value for name, _, value in self.checked(text)}
        self.assertAlmostEqual(values["pmutrace_faults_total"], 5100, delta=100)
        self.assertTrue(0.0005 < values["pmutrace_task_clock_seconds_total"] < 5, values)
        self.assertEqual(values["pmutrace_count_unsupported"], 1)
        self.assertRegex(text, r"# TYPE pmutrace_metric_mean\w+ gauge")
        means = self.call("pmutrace-stat", "-r", 2, "-e", events, "--format", "prometheus", "true")
        self.checked(means.stderr)
        self.assertIn("# TYPE pmutrace_faults gauge", means.stderr)

    def test_the_file_is_replaced_whole_with_totals_that_rise(self):
        need_bpf()
        need_cgroups()
        stat = self.start(
            "pmutrace-stat", "--per-cgroup", "-e", "faults", "-I", 20, "-o", "out.prom"
        )

        def total():
            text = Path("out.prom").read_text()
            self.assertEqual(text.count("# TYPE pmutrace_faults_total counter\n"), 1)
            return sum(value for name, _, value in samples(text) if name == "pmutrace_faults_total")

        until(Path("out.prom").exists)
        totals = [total()]
        self.call(FAULTS, 20000, 0, 0)
        until(lambda: totals.append(total()) or totals[-1] >= totals[0] + 20000)
        stat.send_signal(signal.SIGTERM)
        self.assertEqual(stat.wait(), 0)
        totals.append(total())
        self.assertEqual(totals, sorted(totals))
        self.assertTrue(
            any("cgroup" in each[1] for each in self.checked(Path("out.prom").read_text()))
        )
        self.assertEqual(os.listdir(), ["out.prom"])

    def test_rows_by_process_name_a_process_that_has_ended(self):
        need_bpf()
        done = self.call(
            "pmutrace-stat",
            "-a",
            "--per-process",
            "-j",
            "-e",
            "faults",
            "sh",
            "-c",
            f"echo $$; exec {FAULTS} 5000 0 0",
        )
        rows = {line["process"]: line for line in map(json.loads, done.stderr.splitlines())}
        self.assertAlmostEqual(
            float(rows[f"faults-{done.stdout.split()[0]}"]["counter-value"]), 5200, delta=200
        )

    def test_node_exporter_serves_an_awkward_name(self):
        need("prometheus-node-exporter")
        shutil.copy(shutil.which("sleep"), AWKWARD)
        sleeper = self.start(f"./{AWKWARD}", 60)
        self.call(
            "pmutrace-stat",
            "-p",
            sleeper.pid,
            "--per-thread",
            "-e",
            "faults:u",
            "-o",
            "out.prom",
            "true",
        )
        self.checked(Path("out.prom").read_text())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        only_ours = [
            "--collector.disable-defaults",
            "--collector.textfile",
            "--collector.textfile.directory=.",
        ]
        self.start(
            "prometheus-node-exporter",
            f"--web.listen-address={address}",
            *only_ours,
            stderr=subprocess.DEVNULL,
        )

        def scrape():
            try:
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                return opener.open(f"http://{address}/metrics").read().decode()
            except urllib.error.URLError:
                return None

        served = {name: (labels, value) for name, labels, value in samples(until(scrape))}
        self.assertEqual(served["node_textfile_scrape_error"][1], 0)
        self.assertEqual(served["pmutrace_faults_total"][0]["comm"], AWKWARD)

    def test_the_guides_privileges_are_enough(self):
        need_bpf()
        need_cgroups()
        need("setpriv")
        (unit,) = re.findall(r"(?ms)^```ini\n(.*?)^```$", (SOURCE / "docs/agent.md").read_text())
        settings = dict(re.findall(r"(?m)^(\w+)=(.*)", unit))
        granted = ",".join(
            "+" + each[4:].lower() for each in settings["AmbientCapabilities"].split()
        )
        words = settings["ExecStart"].replace("10000", "10 --interval-count 2").split()
        os.chmod(".", 0o777)
        shutil.copy(built("examples/pmutrace-stat"), ".")
        shutil.copy(built("lib/libpmutrace.so.1"), ".")
        user = ["--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"]
        caps = [f"--{kind}=-all,{granted}" for kind in ("inh-caps", "ambient-caps", "bounding-set")]
        command = ["./pmutrace-stat", *words[1:-1], "out.prom"]
        self.call(
            "setpriv",
            *user,
            *caps,
            *command,
            env={"LD_LIBRARY_PATH": os.getcwd(), "PATH": os.environ["PATH"]},
        )
        self.assertRegex(
            Path("out.prom").read_text(),
            r'pmutrace_context_switches_total\{cgroup_id="\d+",cgroup="/.*"context-switches"',
        )
        self.assertTrue(os.stat("out.prom").st_mode & 0o004)

    def test_other_tables_are_refused(self):
        self.call("pmutrace-profile", "-o", "run.data", "-e", "faults:u", "-c", 1, "--", "true")
        done = self.call(
            "pmutrace-analyze", "top", "-i", "run.data", "--format", "prometheus", status=1
        )
        self.assertIn("is for counts", done.stderr)
