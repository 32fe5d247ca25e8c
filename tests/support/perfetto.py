"""Perfetto's own trace processor, for the tests that ask what it makes of an export."""

import atexit
import json
import os
import subprocess
from functools import cache
from pathlib import Path
from unittest import SkipTest

from harness import need

PROBLEMS = (
    "select name, value from stats"
    " where value > 0 and (severity != 'info' or name like '%skipped%')"
)


@cache
def _engine():
    """One for all the tests of a file, since it takes seconds to start."""
    need("node")
    directory = os.environ.get("PMUTRACE_TEST_PERFETTO")
    if not directory:
        raise SkipTest("needs Perfetto's trace processor: set PMUTRACE_TEST_PERFETTO")
    command = ["node", Path(__file__).with_suffix(".js"), directory]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    engine = subprocess.Popen(command, text=True, **pipes)
    atexit.register(engine.communicate)
    return engine


def _ask(**order):
    engine = _engine()
    print(json.dumps(order), file=engine.stdin, flush=True)
    line = engine.stdout.readline()
    answer = json.loads(line, object_hook=lambda o: int(o["integer"]) if "integer" in o else o)
    if "error" in answer:
        raise AssertionError(f"{order}: {answer['error']}")
    return [tuple(row) for row in answer["rows"]]


def load(path):
    """Returns the problems that the import had, with their counts."""
    _ask(load=str(Path(path).resolve()))
    return dict(query(PROBLEMS))


def query(sql):
    return _ask(query=sql)
