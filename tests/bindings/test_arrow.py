"""Tables as pyarrow, DuckDB, Polars, pandas and Dask take them.

Debian has none of those, so PMUTRACE_TEST_ARROW_PYTHON names an interpreter that does.
"""

import csv
import gc
import importlib
import io
import json
import os
import re
import sys
import unittest
from collections import Counter
from pathlib import Path

import tracefile
from harness import SOURCE, Case, built, shared
from probes import need_bpf, need_tracefs, need_user_events

PYTHON = os.environ.get("PMUTRACE_TEST_ARROW_PYTHON")
if PYTHON and not os.path.samefile(PYTHON, sys.executable):
    os.execv(PYTHON, [PYTHON, *sys.argv])
os.environ["PMUTRACE_LIBRARY"] = str(built("lib/libpmutrace.so.1"))
os.environ["PYTHONPATH"] = str(SOURCE / "examples/python")
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
sys.path.insert(0, os.environ["PYTHONPATH"])
if PYTHON:
    duckdb, pandas, polars, pyarrow, pmutrace = map(
        importlib.import_module, ("duckdb", "pandas", "polars", "pyarrow", "pmutrace")
    )

TRACE = SOURCE / "tests/abi/fixtures/trace-1.0.dat"
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# Run a program with a loopback interface and no other.
LOOPBACK = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def query(sql, **tables):
    with duckdb.connect(config=OFFLINE) as connection:
        for name, table in tables.items():
            connection.register(name, table)
        return connection.sql(sql).fetchall()


@unittest.skipUnless(PYTHON, "needs pyarrow, DuckDB and Polars: set PMUTRACE_TEST_ARROW_PYTHON")
class Arrow(Case):
    def check(self, table, empty=False):
        """pyarrow finds it sound and sees what a cursor sees, and DuckDB's sums are ours."""
        theirs, rows = pyarrow.table(table), list(table)
        theirs.validate(full=True)
        self.assertTrue(rows or empty)
        self.assertEqual(theirs.to_pylist(), rows)
        units = [(field.metadata or {}).get(b"unit", b"").decode() for field in theirs.schema]
        self.assertEqual(units, [column.unit for column in table.schema])
        whole = (pmutrace.CellType.INTEGER, pmutrace.CellType.UNSIGNED)
        names = [column.name for column in table.schema if column.type in whole]
        sums = "".join(f', coalesce(sum("{name}"), 0)' for name in names)
        ours = (len(rows), *(sum(row[name] or 0 for row in rows) for name in names))
        self.assertEqual(query(f"select count(*){sums} from t", t=table), [ours])

    def test_every_event_of_a_trace(self):
        for name in ("x64-allevents-v7-zstd.dat", "s390x-marker-v7-zstd.dat"):
            reader = pmutrace.Reader(shared(f"traces/{name}"))
            counts = Counter(record.event for record in reader if record.event != "lost")
            self.assertTrue(counts)
            for event, count in counts.items():
                with self.subTest(event):
                    table = pyarrow.table(reader.table(event))
                    table.validate(full=True)
                    self.assertEqual(len(table), count)
                    if event in ("sched_switch", "sys_enter", "print", "kmalloc"):
                        self.check(reader.table(event))

    def test_the_questions_about_a_profile(self):
        with pmutrace.Profile() as profile, pmutrace.Reader(shared("profiles/own/fp.data")) as file:
            profile.load(file, symfs=shared("profiles/symfs"))
            hottest = next(iter(profile.top()))["function"]
            for by in ("function", "line", "library", "thread", "process"):
                self.check(profile.top(by))
            for table in (profile.samples(), profile.callers(hottest), file.table("cpu-clock")):
                self.check(table)
            self.check(profile.callees("main"))
            self.check(file.quality())
            self.check(pmutrace.Diff(profile, profile).table())
            total = sum(record.period for record in file if record.event != "lost")
            self.assertEqual(query("select sum(self) from t", t=profile.top()), [(total,)])

    def test_the_questions_about_a_timeline(self):
        reader = pmutrace.Reader(shared("traces/x64-allevents-v7-zstd.dat"))
        for table in (reader.states(), reader.sched(), reader.syscalls()):
            self.check(table)
        self.check(pmutrace.Reader(shared("traces/s390x-marker-v7-zstd.dat")).spans())
        request = {"sector": 8, "dev": 8 << 20, "nr_sector": 8, "rwbs": "R"}
        ends = enumerate(("block_rq_issue", "block_rq_complete"))
        tracefile.write("io.dat", [(time, 0, 5, event, request) for time, event in ends])
        self.check(pmutrace.Reader("io.dat").io())

    def test_a_tally(self):
        need_bpf()
        with pmutrace.Tally("faults") as tally:
            tally.start()
            self.assertTrue(b"x" * 50_000_000)
            self.check(tally.table())

    def test_counts_metrics_and_listings(self):
        need_user_events()
        context = pmutrace.Context()
        context.define_metric("twice", "2 * faults")
        events = "task-clock,software/config=99/"
        with pmutrace.Counters(events, metrics="twice", context=context, partial=True) as counters:
            counters.start()
            counters.stop()
            for by in ("event", "thread"):
                self.check(counters.table(by))
                self.check(counters.metrics_table(by))
            runs = pmutrace.Runs()
            runs.add(counters)
            self.check(runs.counts())
        regions = pmutrace.Regions("task-clock", metrics="twice", context=context)
        with regions("outer"), regions("inner"):
            pass
        self.check(regions.table(by_thread=True))
        self.check(context.events("software"))
        self.check(context.metrics("twice"))
        self.check(context.metrics("no such metric"), empty=True)

    def test_each_engine_gets_every_batch_as_often_as_it_asks(self):
        self.call("zstd", "-d", shared("traces/big.dat.zst"), "-o", "big.dat")
        table = pmutrace.Reader("big.dat").table("sched_switch")
        lines = self.call("pmutrace-report", "--json", "-e", "sched_switch", "big.dat").stdout
        pids = [int(pid) for pid in re.findall(r'"next_pid":(\d+)', lines)]
        self.assertGreater(len(pids), 100_000)
        self.assertEqual(polars.DataFrame(table)["next_pid"].to_list(), pids)
        self.assertEqual(pandas.DataFrame.from_arrow(table)["next_pid"].tolist(), pids)
        both = "select count(*), sum(next_pid) from (from t where next_pid > 99 union all from t)"
        wanted = pids + [pid for pid in pids if pid > 99]
        self.assertEqual(query(both, t=table), [(len(wanted), sum(wanted))])

    def test_a_fault_reaches_the_consumer_and_nothing_is_left_open(self):
        whole = shared("profiles/own/fp.data").read_bytes()
        start = int.from_bytes(whole[40:48], "little")
        Path("bad.data").write_bytes(whole[: start + 4096] + bytes(4096) + whole[start + 8192 :])
        pyarrow.table(pmutrace.Reader(TRACE).table(pmutrace.Reader(TRACE).events[0]))
        gc.collect()
        before = os.listdir("/proc/self/fd")
        with pmutrace.Reader("bad.data") as reader, reader.table("cpu-clock") as table:
            self.assertRaisesRegex(OSError, "offset", pyarrow.table, table)
            self.assertRaises(pmutrace.CorruptError, table.columns)
            table.__arrow_c_stream__()
        self.assertEqual(os.listdir("/proc/self/fd"), before)

    def test_csv_and_json_read_back_as_the_same_rows(self):
        table = pmutrace.Reader(shared("traces/x64-allevents-v7-zstd.dat")).table("sched_switch")
        table.write("t.csv")
        self.assertEqual(polars.read_csv("t.csv").to_dicts(), list(table))
        self.assertEqual(
            [json.loads(line) for line in io.StringIO(table.text("json"))], list(table)
        )

    def run_guide(self, page):
        """Its sh blocks, and then its py blocks, which are those that need these packages."""
        private = need_tracefs()
        text = (SOURCE / "docs" / page).read_text()
        script, program = (
            "\n\n".join(re.findall(rf"(?ms)^```{kind}\n(.*?)^```$", text)) for kind in ("sh", "py")
        )
        Path("guide.py").write_text(program)
        self.call(*private, "bash", "-euc", script)
        return self.call("unshare", "--net", PYTHON, "-c", LOOPBACK, "guide.py").stdout

    def test_the_code_in_the_guide_to_python(self):
        self.assertIn("longest_wait_ns", self.run_guide("bindings.md"))

    def test_dask_finds_the_top_functions_of_the_fleet(self):
        found = list(csv.DictReader(io.StringIO(self.run_guide("fleet.md"))))
        wanted = Counter()
        for path in Path("recordings").iterdir():
            for row in pmutrace.Reader(path).top():
                wanted[row["function"]] += row["self"]
        del wanted["[unsampled]"]
        self.assertEqual(len(list(Path("samples").glob("host=*/*.parquet"))), 3)
        self.assertEqual(
            [int(row["self_ns"]) for row in found],
            [weight for _, weight in wanted.most_common(10) if weight],
        )
        self.assertEqual(
            [int(row["self_ns"]) for row in found], [wanted[row["function"]] for row in found]
        )
