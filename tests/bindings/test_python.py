"""The Python package, as pip installs it."""

import ctypes
import gc
import importlib.metadata
import mmap
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import headers
import numpy
import pandas
from harness import SOURCE, Case, built, need, shared

SITE = tempfile.TemporaryDirectory(prefix="pmutrace-python.")
TRACE = SOURCE / "tests/abi/fixtures/trace-1.0.dat"


def install():
    source = shutil.copytree(SOURCE / "examples/python", f"{SITE.name}/source")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    env = {**os.environ, "CC": "false", "PIP_ROOT_USER_ACTION": "ignore"}
    subprocess.run([*pip, "--target", f"{SITE.name}/site", source], check=True, env=env)
    sys.path.insert(0, f"{SITE.name}/site")
    os.environ["PMUTRACE_LIBRARY"] = str(built("lib/libpmutrace.so.1"))
    return importlib.import_module("pmutrace")


pmutrace = install()


def fresh_pages(count):
    pages = mmap.mmap(-1, count * mmap.PAGESIZE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    return pages


def touch(pages):
    for offset in range(0, len(pages), mmap.PAGESIZE):
        pages[offset] = 1


class Declarations(Case):
    def test_the_package_is_typed_and_has_the_library_s_version(self):
        self.assertTrue(Path(pmutrace.__file__).with_name("py.typed").exists())
        self.assertEqual(importlib.metadata.version("pmutrace"), pmutrace.version())

    def test_signatures_are_the_headers(self):
        letters = {"void": "-", "int": "i", "int32_t": "i", "uint32_t": "u", "int64_t": "l"}
        letters |= {"uint64_t": "L", "size_t": "z", "const char *": "s"}
        declared = {
            name.removeprefix("pmutrace_"): "".join(letters.get(kind, "p") for kind in kinds)
            for name, kinds in headers.functions().items()
        }
        ours = pmutrace._library.SIGNATURES
        self.assertEqual(ours, {name: declared[name] for name in ours})

    def test_structs_are_laid_out_as_the_compiler_does(self):
        checks = []
        for name, cls in vars(pmutrace._structs).items():
            if hasattr(cls, "_fields_"):
                kind = "struct pmutrace" + re.sub("([A-Z])", r"_\1", name).lower()
                checks.append(f"sizeof({kind}) == {ctypes.sizeof(cls)}")
                for field, _ in cls._fields_:
                    checks.append(f"offsetof({kind}, {field}) == {getattr(cls, field).offset}")
        self.assertGreater(len(checks), 100)
        lines = "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
        source = f"#include <pmutrace/pmutrace.h>\n{lines}"
        self.call("cc", f"-I{headers.INCLUDE}", "-fsyntax-only", "-xc", "-", input=source)


class Counting(Case):
    def test_a_with_block_counts_its_page_faults(self):
        pages = fresh_pages(3000)
        with pmutrace.count("page-faults:u,task-clock") as counts:
            touch(pages)
        self.assertEqual(counts["page-faults:u"].status, pmutrace.Status.EXACT)
        self.assertTrue(3000 <= counts["PAGE-FAULTS:u"].value < 3030, counts)

    def test_a_metric_is_evaluated_and_scaled(self):
        pages = fresh_pages(2048)
        with pmutrace.Context() as context:
            context.define_metric("touched", "faults * 4096", scale=2**-20, unit="MiB")
            context.define_metric("never", "faults / (faults - faults)")
            with pmutrace.count(metrics="touched,never", context=context) as result:
                touch(pages)
        self.assertAlmostEqual(result["touched"].value, 8, delta=0.2)
        self.assertEqual((result["touched"].unit, result["never"].value), ("MiB", None))

    def test_a_command_is_counted_by_cpu(self):
        target = pmutrace.Target(command=["sh", "-c", "exit 7"])
        with pmutrace.Counters("faults", target=target, per_cpu=True) as counters:
            self.assertEqual(target.wait(), 7)
            total = counters.read()["faults"].raw
            self.assertGreater(total, 20)
            self.assertEqual(sum(row.raw for row in counters.read("cpu").counts), total)

    def test_an_event_that_cannot_open_has_a_reason_and_no_value(self):
        with pmutrace.count("faults,software/config=999/", partial=True) as result:
            pass
        self.assertIsNone(result.counts[1].value)
        self.assertIsInstance(result.counts[1].reason, pmutrace.Error)

    def test_an_exception_carries_the_place_the_remedy_and_the_cause(self):
        os.environ["PATH"], path = os.getcwd(), os.environ["PATH"]
        self.addCleanup(os.environ.__setitem__, "PATH", path)
        with self.assertRaises(pmutrace.NotFoundError) as caught:
            pmutrace.Counters("faults,page-fualts", context=pmutrace.Context(run_perf=True))
        self.assertEqual(caught.exception.position, 7)
        self.assertIn("page-faults", caught.exception.remedy)
        self.assertIn("perf", caught.exception.__cause__.message)

    def test_handles_close_themselves_and_refuse_use_afterwards(self):
        before = os.listdir("/proc/self/fd")
        pmutrace.Counters("faults,cs")
        gc.collect()
        with pmutrace.Counters("faults") as counters:
            pass
        self.assertEqual(os.listdir("/proc/self/fd"), before)
        self.assertRaisesRegex(ValueError, "closed", counters.read)
        self.assertRaisesRegex(ValueError, "NUL", pmutrace.Counters, "faults\0,cs")


class Reading(Case):
    def test_columns_agree_with_trace_cmd(self):
        need("trace-cmd")
        trace = "big.dat"
        self.call("zstd", "-d", shared("traces/big.dat.zst"), "-o", trace)
        with pmutrace.Reader(trace, threads=2) as reader:
            reader.select(cpus=[0])
            frame = pandas.DataFrame(reader.columns("sched_switch"))
        report = ["trace-cmd", "report", "-R", "-t", "--cpu", "0", "-F", "sched_switch", trace]
        pattern = r"(\d+)\.(\d+): sched_switch:.* prev_pid=(\d+).* next_comm=(.*) next_pid=(\d+)"
        theirs = re.findall(pattern, self.call(*report).stdout)
        self.assertGreater(len(theirs), 1000)
        self.assertEqual(frame.time.tolist(), [int(row[0] + row[1]) for row in theirs])
        self.assertEqual(frame.prev_pid.tolist(), [int(row[2]) for row in theirs])
        self.assertEqual(frame.next_comm.tolist(), [row[3].encode() for row in theirs])

    def test_columns_agree_with_records(self):
        with pmutrace.Reader(TRACE) as reader:
            records = [record for record in reader if record.type == pmutrace.RecordType.TRACE]
            self.assertTrue(records)
            for event in {record.event for record in records}:
                columns = reader.columns(event)
                rows = [record for record in records if record.event == event]
                self.assertEqual(columns["time"].tolist(), [row.time for row in rows])
                for name, first in rows[0].fields.items():
                    values = [row.fields[name] for row in rows]
                    if isinstance(first, int):
                        self.assertEqual(columns[name].tolist(), values)
                    elif isinstance(first, str):
                        self.assertEqual(numpy.char.decode(columns[name]).tolist(), values)
                    elif name not in columns:
                        self.assertEqual(columns[f"{name}[1]"].tolist(), [v[1] for v in values])

    def test_a_copy_holds_the_selection(self):
        with pmutrace.Reader(TRACE) as reader:
            times = [record.time for record in reader if record.event != "lost"]
            reader.select(start=times[len(times) // 2])
            reader.copy("late.dat", version=6)
        late = [record.time for record in pmutrace.Reader("late.dat") if record.event != "lost"]
        self.assertEqual(late, [time for time in times if time >= times[len(times) // 2]])

    def test_a_cut_file_raises_with_its_offset(self):
        Path("cut.dat").write_bytes(TRACE.read_bytes()[:100])
        with self.assertRaises(pmutrace.CorruptError) as caught:
            list(pmutrace.Reader("cut.dat"))
        self.assertIsNotNone(caught.exception.position)


class Profiling(Case):
    def test_a_with_block_is_sampled_for_its_cpu_time(self):
        with pmutrace.Profile() as profile:
            with profile.sample("cpu-clock", period=1_000_000):
                end = time.thread_time() + 0.3
                while time.thread_time() < end:
                    sum(range(1000))
            profile.export("out.folded", "folded")
            self.assertTrue(240 < profile.summary.samples < 600, profile.summary)
        weights = [int(line.split()[-1]) for line in Path("out.folded").read_text().splitlines()]
        self.assertGreater(sum(weights), 240e6)


class Embedding(Case):
    def test_a_threaded_runtime_gets_no_child_thread_or_signal_handler(self):
        def state():
            status = Path("/proc/self/status").read_text()
            return re.findall(r"(?m)^(?:SigCgt|SigIgn|SigBlk|Threads|Umask):.*", status)

        children = []
        self.addCleanup(signal.signal, signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, lambda *_: children.append(1))
        done = threading.Event()
        threading.Thread(target=done.wait).start()
        self.addCleanup(done.set)
        before = state()
        with pmutrace.Counters("faults"), pmutrace.Reader(TRACE) as reader:
            self.assertRaises(pmutrace.NotFoundError, pmutrace.Counters, "vendor.event")
            reader.copy("copy.dat")
            self.assertEqual((state(), children), (before, []))
