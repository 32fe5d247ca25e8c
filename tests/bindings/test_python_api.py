"""The Python package has the whole API: regions, tracers, samplers, tallies, writers, symbols."""

import asyncio
import ctypes
import importlib
import json
import mmap
import os
import re
import struct
import sys
import threading
import time
from pathlib import Path

import headers
from harness import SOURCE, Case, built, need, shared
from probes import need_bpf, need_cgroups, need_tracefs, need_user_events
from probing import PROBED, need_uprobes

os.environ["PMUTRACE_LIBRARY"] = str(built("lib/libpmutrace.so.1"))
os.environ["PYTHONPATH"] = str(SOURCE / "examples/python")
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
sys.path.insert(0, os.environ["PYTHONPATH"])
pmutrace = importlib.import_module("pmutrace")

TRACE = SOURCE / "tests/abi/fixtures/trace-1.0.dat"
# Each reason, and the public functions that have no binding for it.
UNBOUND = {
    "a table gives the same": """context_metrics counters_read field_bytes_column
        field_integer_column listing_count listing_info table_find_column tally_read""",
    "it lays text out for a program": "capture_summary metrics_write reader_describe",
    "a with block takes the place of its loop": "capture_run",
    "Python keeps copies of records, not the library's own; copy() and samples() do the job": """
        perfdata_append perfdata_totals symbolizer_observe symbolizer_open_reader
        symbolizer_stack""",
    "Python has its own way: repr(), a new object, a string": "printable stat_reset version_number",
    "quality() takes the same choices": "profile_export_summary",
    "select(start=...) does it": "reader_seek",
}


def fault(count):
    with mmap.mmap(-1, count * mmap.PAGESIZE) as pages:
        pages.madvise(mmap.MADV_NOHUGEPAGE)
        for offset in range(0, len(pages), mmap.PAGESIZE):
            pages[offset] = 1


class Coverage(Case):
    def test_every_public_function_has_a_binding_or_a_reason(self):
        declared = {name.removeprefix("pmutrace_") for name in headers.functions()}
        bound, excused = set(pmutrace._library.SIGNATURES), set(" ".join(UNBOUND.values()).split())
        self.assertEqual(declared - bound, excused)

    def test_every_signature_is_used(self):
        files = Path(pmutrace.__file__).parent.glob("*.py")
        code = "".join(path.read_text() for path in files if path.name != "_signatures.py")
        used = set(re.findall(r'"(\w+)"', code))
        used |= {f"profile_{view}" for view in re.findall(r'_ask\("(\w+)"', code)}
        used |= {f"{name.split('_')[0]}_free" for name in used}
        self.assertEqual(set(pmutrace._library.SIGNATURES) - used, set())


class Regions(Case):
    def test_threads_count_their_own_faults_in_nested_regions(self):
        need_user_events()
        regions = pmutrace.Regions("faults:u")

        @regions("outer")
        def work():
            fault(200)
            with self.assertRaises(KeyError), regions("inner"):
                fault(1000)
                raise KeyError

        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        rows = {row["path"]: row for row in regions.table(reset=True)}
        self.assertEqual(
            {path: row["calls"] for path, row in rows.items()}, {"outer": 4, "outer/inner": 4}
        )
        self.assertAlmostEqual(rows["outer"]["self"], 850, delta=50)
        self.assertAlmostEqual(rows["outer/inner"]["total"], 4050, delta=50)
        self.assertEqual(len(regions.table()), 0)

    def test_promtool_takes_regions_with_awkward_names(self):
        need_user_events()
        need("promtool")
        regions = pmutrace.Regions("task-clock,faults")
        for _ in range(3):
            with regions('a"b\n'):
                pass
        text = regions.table().text("prometheus")
        self.call("promtool", "check", "metrics", input=text)
        calls = re.findall(r"(?m)^pmutrace_regions_calls_total(.*)", text)
        self.assertEqual(calls, [r'{path="a\"b\n"} 3'])
        self.assertIn("# TYPE pmutrace_region_self_task_clock_seconds_total counter", text)

    def test_tasks_that_interleave_keep_their_own_nesting(self):
        regions = pmutrace.Regions()

        @regions("request")
        async def serve(name):
            with regions(name):
                await asyncio.sleep(0.01)

        async def main():
            await asyncio.gather(serve("a"), serve("b"))

        asyncio.run(main())
        rows = {row["path"]: row["calls"] for row in regions.table()}
        self.assertEqual(rows, {"request": 2, "request/a": 1, "request/b": 1})
        self.assertEqual(regions._strands, {})
        self.assertRaisesRegex(TypeError, "generator", regions("x"), lambda: (yield))


class Sources(Case):
    def test_a_sampler_gives_each_fault_once(self):
        need_user_events()
        with pmutrace.Sampler("faults:u", period=1, stack="none") as sampler:
            reader = sampler.reader
            sampler.start()
            fault(300)
            sampler.stop()
            records = list(reader)
            self.assertEqual((len(records), reader.at_end), (sampler.totals.samples, True))
        self.assertTrue(300 <= len(records) < 400, len(records))
        self.assertEqual(
            {each.comm for each in records}, {Path("/proc/self/comm").read_text()[:-1]}
        )
        self.assertRaisesRegex(ValueError, "closed", list, reader)

    def test_a_tally_sums_what_its_filter_keeps(self):
        need_bpf()
        for tid, least, most in [(threading.get_native_id(), 500, 600), (1, 0, 0)]:
            with pmutrace.Tally("faults:u", by=["thread", "cpu"], filter=f"tid == {tid}") as tally:
                tally.start()
                fault(500)
                tally.stop()
                total = sum(row["sum"] for row in tally.table())
                self.assertTrue(least <= total <= most, total)
                self.assertGreaterEqual(total + tally.totals[0].filtered, 500)

    def test_counts_by_cgroup_hold_our_own(self):
        need_bpf()
        need_cgroups()
        own = re.search(r"(?m)^0::(.*)", Path("/proc/self/cgroup").read_text())[1].rstrip("/")
        with pmutrace.Counters(
            "faults", target=pmutrace.Target(machine=True), per_cgroup=True
        ) as counters:
            counters.start()
            fault(500)
            rows = counters.read("cgroup", prune=True).counts
        self.assertGreaterEqual(max(row.raw for row in rows if row.owner.endswith(own)), 500)

    def test_an_attr_of_our_own_counts_and_has_a_descriptor(self):
        need_user_events()
        (attr,) = pmutrace.Events("faults:u").attrs
        self.assertEqual((attr.pmu, struct.unpack_from("=I4xQ", attr.raw)), ("software", (1, 2)))
        with pmutrace.Counters(pmutrace.Events({"mine": attr.raw})) as counters:
            runs = pmutrace.Runs()
            for pages in (1000, 3000):
                counters.start()
                fault(pages)
                counters.stop()
                runs.add(counters)
            (descriptor,) = counters.descriptors
            self.assertIn("perf_event", os.readlink(f"/proc/self/fd/{descriptor.fd}"))
        runs.write("runs.json")
        line = json.loads(Path("runs.json").read_text())
        self.assertEqual(
            (line["event"], [round(run, -3) for run in line["runs"]]), ("mine", [1000, 3000])
        )
        self.assertEqual([round(row["value"], -3) for row in runs.counts()], [2000])

    def test_a_tracer_records_calls_and_marks(self):
        script = """if True:
            import os, pmutrace
            me = pmutrace.Target(tids=[0])
            events = ["sys_enter_getppid", "sched"]
            with pmutrace.Tracer(events, target=me, user_stacks=True) as tracer:
                with tracer.record("trace.dat"), pmutrace.Marks(tracer) as marks, marks.span("job"):
                    marks.value("depth", 3)
                    for _ in range(25):
                        os.getppid()
            with pmutrace.Tracer("sys_enter_getppid", target=me) as tracer:
                tracer.start()
                os.getppid()
                tracer.snapshot("last.dat")
        """
        self.call(*need_tracefs(), sys.executable, "-c", script)
        self.assertEqual(len(pmutrace.Reader("trace.dat").table("sys_enter_getppid")), 25)
        self.assertEqual([row["name"] for row in pmutrace.Reader("trace.dat").spans()], ["job"])
        self.assertEqual(len(pmutrace.Reader("last.dat").table("sys_enter_getppid")), 1)

    def test_each_row_has_the_name_that_its_thread_had_then(self):
        script = """if True:
            import os, pathlib, pmutrace
            with pmutrace.Tracer("sys_enter_getppid", target=pmutrace.Target(tids=[0])) as tracer:
                with tracer.record("trace.dat"):
                    for name in ("first", "second", "first"):
                        pathlib.Path("/proc/self/comm").write_text(name)
                        for _ in range(5):
                            os.getppid()
        """
        self.call(*need_tracefs(), sys.executable, "-c", script)
        rows = pmutrace.Reader("trace.dat").table("sys_enter_getppid")
        self.assertEqual(
            [row["common_comm"] for row in rows],
            [name for name in ("first", "second", "first") for _ in range(5)],
        )

    def test_watching_ends_with_the_command_or_the_time(self):
        script = """if True:
            import pmutrace
            words = "dd if=/dev/zero of=/dev/null count=77 status=none".split()
            copy = pmutrace.Target(command=words)
            print({row["name"]: row["calls"] for row in pmutrace.watch(copy, "syscalls")}["write"])
            print(len(pmutrace.watch(pmutrace.Target(tids=[0]), "sched", seconds=0.05).schema) > 5)
        """
        self.assertEqual(
            self.call(*need_tracefs(), sys.executable, "-c", script).stdout, "77\nTrue\n"
        )


class Files(Case):
    def test_what_a_writer_is_given_comes_back(self):
        with pmutrace.Writer("own.dat") as writer:
            event = writer.add_event("app:request", "u64 id; string path; s16 steps[]")
            writer.name_task(7, "worker")
            writer.append(event, 2**64 - 1, "/caf\u00e9", [-1, 2], time_ns=5, tid=7)
            self.assertRaises(OverflowError, writer.append, event, -1, "", [])
            self.assertRaises(TypeError, writer.append, event, 1, 2, [])
            writer.lose(3)
            writer.append(event, 0, "", [], time_ns=9)
        with open("own.dat", "rb") as file:
            for source in (file, Path("own.dat").read_bytes()):
                reader = pmutrace.Reader(source)
                first = next(iter(reader))
                self.assertEqual(
                    first.fields, {"id": 2**64 - 1, "path": "/caf\u00e9", "steps": [-1, 2]}
                )
                self.assertEqual((first.time, first.comm, reader.lost), (5, "worker", 3))
                self.assertEqual(reader.source.clocks, {"": "mono"})

    def test_a_failed_block_writes_nothing(self):
        with self.assertRaises(KeyError), pmutrace.Writer("own.dat"):
            raise KeyError
        self.assertEqual(os.listdir(), [])

    def test_lines_are_those_of_the_program(self):
        printed = self.call("pmutrace-report", "--json", TRACE).stdout.splitlines()
        self.assertEqual(list(pmutrace.Reader(TRACE).lines("json")), printed)

    def test_a_copy_in_each_format(self):
        reader = pmutrace.Reader(shared("profiles/own/fp.data"))
        reader.copy("copy.data", format="perf")
        self.assertEqual(
            list(pmutrace.Reader("copy.data").table("cpu-clock")), list(reader.table("cpu-clock"))
        )
        reader.copy("ours.pftrace", format="perfetto")
        self.call("pmutrace-convert", "-i", shared("profiles/own/fp.data"), "-o", "theirs.pftrace")
        self.assertEqual(Path("ours.pftrace").read_bytes(), Path("theirs.pftrace").read_bytes())

    def test_addresses_get_the_names_that_nm_gives(self):
        need("nm")
        library = os.environ["PMUTRACE_LIBRARY"]
        address = int(
            re.search(r"(\w+) T pmutrace_version@", self.call("nm", "-D", library).stdout)[1], 16
        )
        live = ctypes.cast(ctypes.CDLL(library).pmutrace_version, ctypes.c_void_p).value
        for source, place in ((library, address), (0, live)):
            (known,), (unknown,) = pmutrace.Symbolizer(source).resolve([place, 1])
            self.assertEqual((known.function, known.address), ("pmutrace_version", address))
            self.assertTrue(unknown.unnamed and unknown.function is None)

    def test_metrics_from_supplied_counts(self):
        context = pmutrace.Context()
        context.set_literal("#num_cpus", 4)
        context.define_metric("each", "cycles / #num_cpus")
        metrics = pmutrace.Metrics("each", supplied=True, context=context)
        self.assertEqual(metrics.definitions[0].inputs, ["cycles"])
        self.assertEqual([row["value"] for row in metrics.evaluate({"cycles": 10})], [2.5])

    def test_a_compiled_catalog_gives_its_names(self):
        context = pmutrace.Context(cpuid="GenuineIntel-6-55-4")
        summary = context.compile_catalog(
            [SOURCE / "tests/abi/fixtures/catalog-source"], "catalog.bin"
        )
        context.add_catalog(Path("catalog.bin").read_bytes())
        self.assertTrue(summary.events and context.catalogs)
        self.assertEqual(context.cpuid, "GenuineIntel-6-55-4")

    def test_a_profile_of_our_own_samples_and_spans(self):
        profile = pmutrace.Profile()
        profile.add_sample("alloc", ["main", "load"], 100, "bytes")
        with profile.span("request"):
            profile.add_sample("alloc", ["main", "serve"], 7, "bytes")
            profile.add_point("queue", 3)
            time.sleep(0.001)
        self.assertEqual(
            {row["function"]: row["total"] for row in profile.top()},
            {"main": 107, "load": 100, "serve": 7},
        )
        self.assertEqual(
            [row["function"] for row in profile.callees("main", span="request")], ["serve"]
        )
        profile.reset()
        self.assertEqual(profile.summary.samples, 0)


class Probes(Case):
    def run_script(self, script):
        need_bpf()
        return self.call(*need_uprobes(), sys.executable, "-c", script, PROBED).stdout

    def test_a_listed_function_is_timed(self):
        script = """if True:
            import ctypes, pmutrace
            (row,) = pmutrace.probes("libc", "srand4[8]")
            with pmutrace.Latency(row["event"].removeprefix("uprobe:"), by="thread") as latency:
                print(latency.table().notes)
                latency.start()
                for seed in range(25):
                    ctypes.CDLL(None).srand48(seed)
                latency.stop()
                print([(row["calls"], row["tid"] > 0) for row in latency.table()])
                print(sum(row["count"] for row in latency.table("buckets")))
                print(latency.table().notes)
        """
        self.assertEqual(
            self.run_script(script), "['Timing has not been started.']\n[(25, True)]\n25\n[]\n"
        )

    def test_allocations_of_a_command(self):
        script = """if True:
            import sys, pmutrace
            profile = pmutrace.Profile()
            target = pmutrace.Target(command=[sys.argv[1], "allocate", "9"])
            with profile.sample(allocations=True, period=1, target=target):
                target.wait()
            held = profile.top(event="inuse_space")
            print({row["function"]: row["self"] for row in held}["leak"])
        """
        self.assertEqual(self.run_script(script), "18000\n")
