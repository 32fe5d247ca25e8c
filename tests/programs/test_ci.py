"""Each check by which CI refuses a change can fail."""

import json
import os
import sys
from pathlib import Path
from unittest import SkipTest

import probes
from harness import SOURCE, Case, built, need

SUPPORT = SOURCE / "tests/support"
FAULTY = r"""
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int raced;
static void *race(void *unused) { raced++; return NULL; }

int main(int argc, char **argv)
{
	char *volatile block = malloc(4);
	volatile int large = INT_MAX;
	pthread_t threads[2];

	if (strstr(argv[1], "nobody") && setuid(65534))
		return 2;
	if (strstr(argv[1], "overrun"))
		block[4] = 1;
	if (strstr(argv[1], "overflow"))
		large += argc;
	if (strstr(argv[1], "leak"))
		for (int i = 0; i < 10; i++)
			block = malloc(4);
	if (strstr(argv[1], "race")) {
		pthread_create(&threads[0], NULL, race, NULL);
		usleep(50000);
		raced++;
		pthread_join(threads[0], NULL);
	}
	free(block);
	return 1;
}
"""
PYTHON_SUITE = """
from harness import Case, run_alone
class Some(Case):
    def test_plain(self): pass
    @run_alone
    def test_timed(self): pass
@run_alone
class All(Case):
    def test_timed(self): pass
"""
C_SUITE = """
#include "test.h"
TEST(plain) {}
RUN_ALONE(timed);
TEST(timed) {}
"""


class Sanitizers(Case):
    def compile(self, sanitizers):
        need("clang")
        Path("faulty.c").write_text(FAULTY)
        command = ["clang", f"-fsanitize={sanitizers}", "-o", "faulty", "faulty.c"]
        if self.call(*command, status=None).returncode:
            self.skipTest("needs clang's sanitizers")

    def hidden(self, script, status):
        """Runs a script that succeeds whatever its program does, and throws its words away."""
        script = f"{script} 2>/dev/null; true"
        return self.call(SOURCE / ".ci/sanitized", "sh", "-c", script, status=status).stderr

    def test_a_report_fails_where_nobody_looks_at_the_program(self):
        self.compile("address,undefined")
        self.assertEqual(self.hidden("./faulty nothing", 0), "")
        self.assertIn("heap-buffer-overflow", self.hidden("./faulty overrun", 1))
        self.assertIn("signed integer overflow", self.hidden("./faulty overflow", 1))
        self.assertIn("detected memory leaks", self.hidden("./faulty leak", 1))
        afresh = "ASAN_OPTIONS=detect_leaks=0 ./faulty overrun"
        self.assertIn("heap-buffer-overflow", self.hidden(afresh, 1))

    def test_a_report_fails_from_another_user_and_from_an_empty_environment(self):
        probes.need_root()
        self.compile("address,undefined")
        self.assertIn("heap-buffer-overflow", self.hidden("./faulty nobody,overrun", 1))
        call = "import harness; harness.Case().call('./faulty', 'overrun', env={}, status=None)"
        script = f'PYTHONPATH="{SUPPORT}" "{sys.executable}" -B -c "{call}"'
        self.assertIn("heap-buffer-overflow", self.hidden(script, 1))

    def test_a_race_fails(self):
        self.compile("thread")
        self.assertIn("data race", self.hidden("setarch -R ./faulty race", 1))

    def test_the_commands_own_failure_is_kept(self):
        self.call(SOURCE / ".ci/sanitized", "sh", "-c", "exit 7", status=7)


class Summary(Case):
    def summary(self, name, text, status):
        Path("skips").write_text("# A comment.\n\ntests,asan  needs a # sign\n")
        Path(name).write_text(text)
        command = [sys.executable, SUPPORT / "summary.py", "--skips", "skips", name]
        return self.call(*command, status=status).stdout

    def test_a_skip_passes_only_for_its_reason_and_in_its_stage(self):
        tap = "ok 1 - a\nok 2 - b # SKIP {}\n1..2\n".format
        for name in "tests.tap", "asan.alone.tap":
            said = self.summary(name, tap("needs a # sign"), 0)
            self.assertIn("1 passed, 0 failed, 1 skipped", said)
        self.assertIn("FAILED: b: stage guest", self.summary("guest.tap", tap("needs a # sign"), 1))
        self.assertIn("skip 'needs more'", self.summary("tests.tap", tap("needs more"), 1))
        self.assertIn("FAILED: b", self.summary("tests.tap", tap(""), 1))

    def test_a_suite_that_ends_early_fails(self):
        for result, plan, status in ("OK", "1..1", 0), ("ERROR", "1..1", 1), ("OK", "", 1):
            suite = {"name": "some", "result": result, "stdout": f"ok 1 - a\n{plan}"}
            said = self.summary("tests.json", json.dumps(suite), status)
            self.assertEqual("FAILED: some" in said, bool(status))

    def test_a_failure_or_a_run_of_nothing_fails(self):
        self.assertIn("FAILED: b", self.summary("tests.tap", "ok 1 - a\nnot ok 2 - b\n", 1))
        self.summary("tests.tap", "1..0\n", 1)


class Alone(Case):
    def chosen(self, *command):
        """The names that run in the shared part, in the part that is alone, and by hand."""
        plain = {name: text for name, text in os.environ.items() if name != "PMUTRACE_TEST_ALONE"}
        parts = [{"PMUTRACE_TEST_ALONE": "0"}, {"PMUTRACE_TEST_ALONE": "1"}, {}]
        said = [self.call(*command, env={**plain, **part}).stdout for part in parts]
        return [[line.split(".", 1)[1] for line in text.splitlines()[:-1]] for text in said]

    def test_each_python_test_runs_in_one_part(self):
        Path("suite.py").write_text(PYTHON_SUITE)
        shared, alone, both = self.chosen(
            sys.executable, SUPPORT / "harness.py", built(""), "suite.py"
        )
        self.assertEqual(shared, ["Some.test_plain"])
        self.assertEqual(alone, ["All.test_timed", "Some.test_timed"])
        self.assertCountEqual(both, shared + alone)

    def test_each_c_test_runs_in_one_part(self):
        Path("suite.c").write_text(C_SUITE)
        flags = self.call("pkg-config", "--cflags", "--libs", "check").stdout.split()
        flags += [f"-I{path}" for path in (SUPPORT, SOURCE / "include", built("include"))]
        flags += ["-D_GNU_SOURCE", '-DTEST_SOURCE_DIR="."', '-DTEST_BUILD_DIR="."']
        Path("error.c").write_text("void pmutrace_error_free(void *error) {}\n")
        self.call("cc", "suite.c", "error.c", SUPPORT / "runner.c", SUPPORT / "files.c", *flags)
        self.assertEqual(self.chosen("./a.out"), [["plain"], ["timed"], ["plain", "timed"]])


class Probes(Case):
    def test_they_agree_with_perf(self):
        need("perf")
        probes_by_event = {
            "cpu-clock:u": probes.need_user_events,
            "cpu-clock:k": probes.need_kernel_events,
            "cycles:u": probes.need_pmu,
        }
        for event, probe in probes_by_event.items():
            said = self.call("perf", "stat", "-x,", "-e", event, "true", status=None)
            if said.returncode == 0 and "<not supported>" not in said.stderr:
                try:
                    probe()
                except SkipTest as skip:
                    self.fail(f"perf counts {event}, yet a test {skip}")
            else:
                self.assertRaises(SkipTest, probe)
