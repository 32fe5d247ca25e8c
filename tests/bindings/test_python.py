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
import warnings
import xml.etree.ElementTree
from pathlib import Path

import headers
import numpy
import pandas
import tracefile
from harness import SOURCE, Case, built, need, shared
from probes import need_host_pids, need_root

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
        letters |= {"uint64_t": "L", "size_t": "z", "double": "d", "const char *": "s"}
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
                    offset = getattr(cls, field).offset
                    checks.append(f"offsetof({kind}, {field.removesuffix('_')}) == {offset}")
        self.assertGreater(len(checks), 100)
        lines = "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
        source = f"#include <pmutrace/pmutrace.h>\n{lines}"
        self.call("cc", f"-I{headers.INCLUDE}", "-fsyntax-only", "-xc", "-", input=source)

    def test_constants_are_the_headers(self):
        values = {
            name: eval(value)
            for name, value in re.findall(r"PMUTRACE_(\w+) = ([-\d <]+)", headers.CODE)
        }
        reasons = {name[7:]: value for name, value in values.items() if name.startswith("REASON_")}
        self.assertEqual({each.name: each.value for each in pmutrace.Reason}, reasons)
        for kind, prefix in [(pmutrace.CellType, "CELL"), (pmutrace.Status, "COUNT")]:
            for each in kind:
                self.assertEqual(each, values[f"{prefix}_{each.name}"])
        for module, prefix, names in [
            (pmutrace.target, "TARGET", "CHILDREN NO_CHILDREN MACHINE TREE USER_FALLBACK"),
            (pmutrace.profile, "CAPTURE", "OFF_CPU NO_STACKS THREAD ALLOCATIONS"),
            (pmutrace.reader, "VIEW", "STATES SCHED SYSCALLS IO SPANS"),
            (
                pmutrace.counters,
                "COUNTERS",
                "PARTIAL SPLIT PER_CPU PER_PROCESS PER_CGROUP SUBTREES",
            ),
            (pmutrace.counters, "READ", "INTERVAL RESET PRUNE"),
            (pmutrace.counters, "COUNT", "GAP WITH_CHILDREN GONE"),
            (pmutrace.regions, "REGIONS", "MARKS FROM_ENVIRONMENT"),
            (pmutrace.regions, "REGION_ROWS", "BY_THREAD RESET"),
            (pmutrace.sampler, "SAMPLER", "SIDE_BAND SWITCHES DRAIN_THREAD"),
            (pmutrace.tracer, "TRACER", "STACKS USER_STACKS"),
        ]:
            for name in names.split():
                self.assertEqual(getattr(module, name), values[f"{prefix}_{name}"], name)


class Counting(Case):
    def test_an_event_that_a_metric_needs_too_has_one_row(self):
        context = pmutrace.Context()
        context.define_metric("twice", "2 * faults")
        with pmutrace.count("faults", metrics="twice", context=context) as result:
            touch(fresh_pages(100))
        self.assertEqual(2 * result["faults"].value, result["twice"].value)

    def test_a_tree_takes_in_a_child_that_already_runs(self):
        need_host_pids()
        child = "print(flush=True); input(); b'x' * (50 << 20); print(flush=True); input()"
        command = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, child]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as shell:
            shell.stdout.readline()
            whole, parent = (pmutrace.Target(pids=[shell.pid], tree=tree) for tree in (True, False))
            with (
                pmutrace.count("faults", target=whole) as tree,
                pmutrace.count("faults", target=parent) as alone,
            ):
                shell.stdin.write(b"\n")
                shell.stdout.readline()
            shell.stdin.write(b"\n")
        self.assertGreater(tree["faults"].value, 20)
        self.assertEqual(alone["faults"].value, 0)

    def test_an_ordinary_user_gets_user_space_under_the_name_asked_for(self):
        need_root()
        paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        if paranoid != 2:
            self.skipTest("needs kernel.perf_event_paranoid to be 2")
        script = """if True:
            import os, pmutrace
            pmutrace.version()
            os.setuid(65534)
            with pmutrace.count("faults") as result:
                pass
            try:
                pmutrace.Counters("faults", target=pmutrace.Target(fallback=False))
            except pmutrace.NotPermittedError as error:
                print(result["faults"].name, error.reason.name)
        """
        env = {**os.environ, "PYTHONPATH": f"{SITE.name}/site"}
        shown = self.call(sys.executable, "-c", script, env=env).stdout
        self.assertEqual(shown, "faults:u KERNEL_FORBIDDEN\n")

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
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Rows may be missing")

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
        self.assertEqual(frame.common_time_ns.tolist(), [int(row[0] + row[1]) for row in theirs])
        self.assertEqual(frame.prev_pid.tolist(), [int(row[2]) for row in theirs])
        self.assertEqual(frame.next_comm.tolist(), [row[3] for row in theirs])

    def test_columns_agree_with_records(self):
        with pmutrace.Reader(TRACE) as reader:
            records = [record for record in reader if record.type == pmutrace.RecordType.TRACE]
            self.assertTrue(records)
            for event in {record.event for record in records}:
                columns = reader.columns(event)
                rows = [record for record in records if record.event == event]
                self.assertEqual(columns["common_time_ns"].tolist(), [row.time for row in rows])
                for name, first in rows[0].fields.items():
                    values = [row.fields[name] for row in rows]
                    if isinstance(first, int | str):
                        self.assertEqual(columns[name].tolist(), values)
                    elif name not in columns:
                        self.assertEqual(columns[f"{name}[1]"].tolist(), [v[1] for v in values])

    def test_columns_leave_no_selection_behind(self):
        with pmutrace.Reader(TRACE) as reader:
            records = list(reader)
            self.assertGreater(len({record.event for record in records}), 1)
            reader.columns(records[0].event)
            reader.copy("copy.dat")
        self.assertEqual(list(pmutrace.Reader("copy.dat")), records)

    def test_perf_data_can_be_read_again_and_unknown_cpus_are_masked(self):
        reader = pmutrace.Reader(shared("profiles/own/fp.data"))
        first, second = reader.columns("cpu-clock"), reader.columns("cpu-clock")
        for _ in range(2):
            times = [record.time for record in reader]
            self.assertTrue(times)
            self.assertEqual(
                [each["common_time_ns"].tolist() for each in (first, second)], [times] * 2
            )
        self.assertTrue(numpy.ma.getmaskarray(first["common_cpu"]).all())

    def test_pid_is_the_task_that_is_woken(self):
        reader = pmutrace.Reader(shared("traces/x64-allevents-v7-zstd.dat"))
        wakeups = [record for record in reader if record.event == "sched_wakeup"]
        columns = reader.columns("sched_wakeup")
        self.assertEqual(columns["pid"].tolist(), [each.fields["pid"] for each in wakeups])
        self.assertEqual(columns["common_pid"].tolist(), [each.tid for each in wakeups])
        self.assertTrue((columns["pid"] != columns["common_pid"]).any())

    def test_any_name_of_a_task_is_text(self):
        names = [
            "",
            "seven!!",
            "eight!!!",
            "sixteen-letters!",
            "caf\u00e9",
            "eight!!!\u00e9",
            "last",
        ]
        wakeups = [(at, 0, 5, "sched_wakeup", {"comm": name}) for at, name in enumerate(names)]
        tracefile.write("names.dat", wakeups, names={5: "waker"})
        columns = pmutrace.Reader("names.dat").columns("sched_wakeup")
        self.assertEqual(columns["comm"].tolist(), names)
        self.assertEqual(set(columns["common_comm"]), {"waker"})

    def test_columns_warn_of_losses(self):
        reader = pmutrace.Reader(shared("traces/x64-lostlive-v7-zstd.dat"))
        with self.assertWarnsRegex(RuntimeWarning, "lost 13610 records"):
            reader.columns(reader.events[0])
        self.assertEqual(reader.lost, 13610)

    def test_a_pipe_gives_a_table_that_can_be_read_twice(self):
        path = shared("profiles/own/pipe.data")
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
            table = pmutrace.Reader(f"/dev/fd/{cat.stdout.fileno()}").table("cpu-clock")
        wanted = list(pmutrace.Reader(path).table("cpu-clock"))
        self.assertTrue(wanted)
        self.assertEqual([list(table), list(table)], [wanted, wanted])

    def test_a_notebook_shows_names_as_text(self):
        context = pmutrace.Context()
        context.define_metric("tagged", "1", unit="<img src=x>")
        page = xml.etree.ElementTree.fromstring(context.metrics("tagged")._repr_html_())
        self.assertIn("<img src=x>", [cell.text for cell in page.iter("td")])

    def test_a_notebook_shows_a_comparison_as_its_table(self):
        profile = pmutrace.Profile()
        profile.add_sample("work", ["main", "parse"])
        self.assertIn("<td>parse</td>", pmutrace.Diff(profile, profile)._repr_html_())

    def test_a_notebook_gives_a_unit_once(self):
        page = pmutrace.Reader(TRACE).table("step")._repr_html_()
        self.assertIn("<th>common_time_ns</th>", page)

    def test_a_result_says_that_it_is_not_filled_yet(self):
        with self.assertRaisesRegex(KeyError, "once its block ends"):
            pmutrace.Measurement()["task-clock"]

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

    def test_the_default_target_has_every_thread_but_the_profilers_own(self):
        def spin():
            while time.thread_time() < 0.15:
                sum(range(1000))

        go = threading.Event()
        threads = [threading.Thread(target=lambda: go.wait() and spin()) for _ in range(2)]
        threads[0].start()
        with pmutrace.Profile() as profile:
            with profile.sample():
                threads[1].start()
                go.set()
                for thread in threads:
                    thread.join()
            shares = {row["tid"]: row["self_share"] for row in profile.top("thread")}
        for thread in threads:
            self.assertAlmostEqual(shares[thread.native_id], 0.5, delta=0.12)
        self.assertLessEqual(set(shares), {os.getpid(), *(each.native_id for each in threads)})

    def test_stacks_are_whole_by_default_and_a_notebook_shows_them(self):
        with pmutrace.Profile() as profile:
            self.assertIsNone(profile._repr_svg_())
            with profile.sample(target=pmutrace.Target(tids=[0])):
                self.assertRaisesRegex(ValueError, "sampled", profile.close)
                end = time.thread_time() + 0.3
                while time.thread_time() < end:
                    sum(range(1000))
            stacks = [row["stack"] for row in profile.samples()]
            picture = xml.etree.ElementTree.fromstring(profile._repr_svg_())
            profile.export("flame.svg")
            self.assertRaisesRegex(TypeError, "pid", profile.top, pid=1)
        self.assertGreater(
            sum("Py_BytesMain" in stack for stack in stacks), max(100, 0.95 * len(stacks))
        )
        self.assertIn("Py_BytesMain", "".join(picture.itertext()))
        self.assertEqual(xml.etree.ElementTree.parse("flame.svg").getroot().tag, picture.tag)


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
