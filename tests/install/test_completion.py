"""Completion, as typed into an interactive bash."""

import os
import re
from pathlib import Path

from harness import SOURCE, Case, built

FRAMEWORK = Path("/usr/share/bash-completion/bash_completion")
PROGRAMS = [source.stem for source in SOURCE.glob("examples/pmutrace-*.c")]
CATALOG = """[
    {"EventName": "acme.faults", "Unit": "software", "ConfigCode": "5"},
    {"MetricName": "acme_rate", "MetricExpr": "acme.faults / duration_time"}
]"""
TAB, INSERT_ALL, TO_START = "\t", "\x1b*", "\x01"


class Completion(Case):
    def setUp(self):
        super().setUp()
        if not FRAMEWORK.exists():
            self.skipTest("needs bash-completion")
        Path("home/completions").mkdir(parents=True)
        for program in PROGRAMS:
            Path("home/completions", program).symlink_to(SOURCE / "pkgconfig/completion.bash")
        Path("home/catalog.json").write_text(CATALOG)

    def typed(self, *lines, wrapper=()):
        """Returns the words of each line, as bash has them after the keys in it."""
        home = Path("home").resolve()
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TERM": "dumb",
            "BASH_COMPLETION_USER_DIR": str(home),
            "PMUTRACE_CATALOG": str(home / "catalog.json"),
        }
        keys = f". {FRAMEWORK}\n" + "".join(f"{line}{TO_START}echo \n" for line in lines)
        bash = ["setsid", "--wait", *wrapper, "bash", "--norc", "-i"]
        return self.call(*bash, input=keys, env=env).stdout.splitlines()

    def completes(self, cases, **options):
        self.assertEqual(dict(zip(cases, self.typed(*cases, **options), strict=True)), cases)

    def test_every_program_offers_every_long_flag_of_its_table(self):
        offered = self.typed(*(f"{program} --{INSERT_ALL}" for program in PROGRAMS))
        for program, line in zip(PROGRAMS, offered, strict=True):
            source = (SOURCE / f"examples/{program}.c").read_text()
            said = self.call(program, "--help").stdout
            table = re.findall(r'\{ "([\w-]+)", \w+_argument', source)
            flags = {f"--{name}" for name in ["help", "version", *table] if f"--{name} " in said}
            self.assertLessEqual(flags, set(line.split()), program)

    def test_events_and_metrics(self):
        stat = built("examples/pmutrace-stat")
        self.completes(
            {
                f"pmutrace-stat -e page-f{TAB}": "pmutrace-stat -e page-faults",
                f"{stat} -e page-f{TAB}": f"{stat} -e page-faults",
                f"pmutrace-stat --event=cs,task-c{TAB}": "pmutrace-stat --event=cs,task-clock",
                f"pmutrace-stat -e cs:u,task-c{TAB}": "pmutrace-stat -e cs:u,task-clock",
                f"pmutrace-stat -e '{{cs:u,task-c{TAB}": "pmutrace-stat -e {cs:u,task-clock",
                f"pmutrace-stat -M acme{TAB}": "pmutrace-stat -M acme_rate",
                f"pmutrace-profile -e acme{TAB}": "pmutrace-profile -e acme.faults",
                f"pmutrace-resolve migrati{TAB}": "pmutrace-resolve migrations",
                f"pmutrace-record -e page-f{TAB}": "pmutrace-record -e page-f",
            }
        )

    def test_tracepoints(self):
        if os.geteuid():
            self.skipTest("needs root")
        mount = 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"'
        cases = {
            f"{program} -e sched:sched_swi{TAB}": f"{program} -e sched:sched_switch"
            for program in ("pmutrace-stat", "pmutrace-record")
        }
        self.completes(cases, wrapper=["unshare", "--mount", "sh", "-c", mount, "sh"])

    def test_views_files_and_commands(self):
        Path("my trace.dat").touch()
        self.completes(
            {
                f"pmutrace-analyze sysc{TAB}": "pmutrace-analyze syscalls",
                f"pmutrace-report -i my{TAB}": "pmutrace-report -i my trace.dat",
                f"pmutrace-report --raw my{TAB}": "pmutrace-report --raw my trace.dat",
                f"pmutrace-stat -r my{TAB}": "pmutrace-stat -r my",
                f"pmutrace-stat -- sha256s{TAB}": "pmutrace-stat -- sha256sum",
            }
        )
