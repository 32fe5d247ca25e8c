"""Runs a file of unittest cases against the built programs, and reports in TAP.

usage: harness.py BUILD_DIR TEST_FILE [PATTERN]
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


class Case(unittest.TestCase):
    """Each test runs in a new empty directory, with the built programs first on PATH."""

    maxDiff = 4000

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="pmutrace-test.")
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(directory.name)

    def call(self, *command, status=0, **options):
        """Run a command, check its exit status, and return it with its output as text."""
        options = {"text": True, "timeout": 600, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        if options.get("env") is not None:
            kept = {name: text for name, text in os.environ.items() if name.endswith("SAN_OPTIONS")}
            options["env"] = {**kept, **options["env"]}
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, check=False, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{words}: {done.stderr[-2000:]}")
        return done


def run_alone(test):
    """Marks a test or a class that measures real time, to run it with nothing beside it.

    PMUTRACE_TEST_ALONE=1 chooses only such tests, and 0 only the others.
    """
    test.runs_alone = True
    return test


def is_chosen(test):
    method = getattr(test, test.id().rpartition(".")[2])
    alone = hasattr(test, "runs_alone") or hasattr(method, "runs_alone")
    return os.environ.get("PMUTRACE_TEST_ALONE") in (None, str(int(alone)))


def built(path):
    return Path(os.environ["PMUTRACE_TEST_BUILD"], path)


def shared(path):
    """A path in the reference data, without which the test is skipped."""
    whole = Path(os.environ.get("PMUTRACE_TEST_DATA", SOURCE.parent / "shared"), path)
    if not whole.exists():
        raise unittest.SkipTest("needs the reference data: set PMUTRACE_TEST_DATA")
    return whole


def need(program):
    if not shutil.which(program):
        raise unittest.SkipTest(f"needs {program}")


def report(build, file, pattern="*"):
    os.environ["PMUTRACE_TEST_BUILD"] = str(Path(build).resolve())
    os.environ["PATH"] = f"{built('examples')}:{os.environ['PATH']}"
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(file).resolve().parent))
    spec = importlib.util.spec_from_file_location(Path(file).stem, file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    loader = unittest.TestLoader()
    loader.testNamePatterns = [pattern]
    tests = [
        test for case in loader.loadTestsFromModule(module) for test in case if is_chosen(test)
    ]
    failed = False
    for number, test in enumerate(tests, 1):
        result = unittest.TestSuite([test]).run(unittest.TestResult())
        for where, trace in result.errors + result.failures:
            print(where, trace, sep="\n", file=sys.stderr)
        passed = result.wasSuccessful()
        skip = f" # SKIP {result.skipped[0][1]}" if passed and result.skipped else ""
        print(f"{'ok' if passed else 'not ok'} {number} - {test.id()}{skip}", flush=True)
        failed |= not passed
    print(f"1..{len(tests)}")
    return failed


if __name__ == "__main__":
    sys.exit(report(*sys.argv[1:]))
