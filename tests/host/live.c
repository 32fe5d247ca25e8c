// SPDX-License-Identifier: MIT
/* Flows that measure this thread. Their known workload is a number of calls to getppid(). */
#include "flow.h"

#define CALLS 25
#define TRACEPOINT "syscalls:sys_enter_getppid"

static void need_tracepoint(void)
{
	test_need_tracefs();
	if (access("/sys/kernel/tracing/events/syscalls", F_OK))
		test_skip("needs the kernel's system call events");
}

static void need_bpf(void)
{
	if (!PT_HAVE_BPF)
		test_skip("BPF is built out");
	need_tracepoint();
}

static void work(struct run *run)
{
	for (int i = 0; i < 2 * CALLS; i++) {
		if (i == CALLS)
			flow_halfway(run);
		getppid();
	}
}

static void count(struct run *run)
{
	ROWS(count, rows, 2);

	MAKE(events, events, pmutrace_events_resolve, NULL, "{task-clock," TRACEPOINT "}", NULL);
	MAKE(counters, counters, pmutrace_counters_open, events, OPTIONS(counters_options, 0));
	TRY(pmutrace_counters_start, counters);
	getppid();
	TRY(pmutrace_counters_reset, counters);
	work(run);
	TRY(pmutrace_counters_stop, counters);
	TRY(pmutrace_counters_read, counters, ROOM(rows), 2, NULL);
	expect(run, ROW(rows, 1)->estimate == 2 * CALLS);
	note(run, ROW(rows, 1)->status);
}

static void command(struct run *run)
{
	const char *const words[] = { "sh", "-c", "exit 3", NULL };
	ROWS(count, rows, 1024);
	int32_t status = -1;
	uint64_t total = 0;
	size_t n;

	MAKE(events, events, pmutrace_events_resolve, NULL, TRACEPOINT, NULL);
	MAKE(target, target, pmutrace_target_new, NULL, OPTIONS(target_options, .command = words));
	MAKE(counters, counters, pmutrace_counters_open, events,
	     OPTIONS(counters_options, .flags = PMUTRACE_COUNTERS_PER_CPU, .target = target));
	flow_halfway(run);
	TRY(pmutrace_target_release, target);
	while (status < 0)
		TRY(pmutrace_target_wait, target, -1, &status);
	TRY(pmutrace_counters_read_by, counters, PMUTRACE_BY_CPU, ROOM(rows), 1024, &n);
	while (n--)
		total += ROW(rows, n)->raw;
	note(run, status);
	note(run, total);
}

static void sample(struct run *run)
{
	ROWS(sampler_totals, totals, 1);
	ROWS(profile_summary, summary, 1);

	MAKE(events, events, pmutrace_events_resolve, NULL, TRACEPOINT, NULL);
	MAKE(sampler, sampler, pmutrace_sampler_open, events,
	     OPTIONS(sampler_options, .flags = PMUTRACE_SAMPLER_SIDE_BAND, .ring_size = 1 << 20,
		     .stack = PMUTRACE_SAMPLER_STACK_DWARF, .user_stack_size = 2048));
	MAKE(profile, profile, pmutrace_profile_new, NULL, NULL);
	TRY(pmutrace_sampler_start, sampler);
	work(run);
	TRY(pmutrace_sampler_stop, sampler);
	while (!pmutrace_reader_at_end(pmutrace_sampler_reader(sampler)))
		TRY(pmutrace_profile_import, profile, pmutrace_sampler_reader(sampler), -1,
		    OPTIONS(import_options, .flags = PMUTRACE_IMPORT_NO_LINES));
	TRY(pmutrace_sampler_totals, sampler, ROOM(totals));
	TRY(pmutrace_profile_summary, profile, ROOM(summary));
	expect(run, ROW(totals, 0)->samples == 2 * CALLS);
	note(run, ROW(summary, 0)->samples);
}

static void change_period(struct run *run)
{
	ROWS(sampler_totals, totals, 1);

	MAKE(events, events, pmutrace_events_resolve, NULL, TRACEPOINT, NULL);
	MAKE(sampler, sampler, pmutrace_sampler_open, events,
	     OPTIONS(sampler_options, .period = 1000));
	TRY(pmutrace_sampler_set_period, sampler, 0, 2, 0);
	TRY(pmutrace_sampler_start, sampler);
	work(run);
	TRY(pmutrace_sampler_stop, sampler);

	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	ROWS(record, records, CALLS);
	size_t n;

	while (!pmutrace_reader_at_end(reader))
		TRY(pmutrace_reader_read, reader, ROOM(records), CALLS, -1, &n);
	TRY(pmutrace_sampler_totals, sampler, ROOM(totals));
	/* Each CPU counts by itself, so the thread's moves may cost a sample or two. */
	expect(run, ROW(totals, 0)->samples > CALLS / 2);
}

static void tally(struct run *run)
{
	ROWS(tally_row, rows, 4);
	ROWS(tally_totals, totals, 1);
	size_t n;

	MAKE(events, events, pmutrace_events_resolve, NULL, TRACEPOINT, NULL);
	MAKE(filter, filter, pmutrace_filter_new, NULL, "uid in {root, 7}",
	     OPTIONS(filter_options, 0));
	MAKE(tally, tally, pmutrace_tally_open, events,
	     OPTIONS(tally_options, .filter = filter, .period = 1, .max_keys = 8));
	TRY(pmutrace_tally_start, tally);
	work(run);
	TRY(pmutrace_tally_stop, tally);
	MAKE(table, table, pmutrace_tally_table, tally, 0);
	TRY(pmutrace_table_find_column, table, "sum", &n);
	TRY(pmutrace_tally_read, tally, PMUTRACE_TALLY_RESET, ROOM(rows), 4, &n);
	TRY(pmutrace_tally_totals, tally, 0, ROOM(totals));
	expect(run, n == 1 && ROW(rows, 0)->sum == 2 * CALLS);
	note(run, ROW(totals, 0)->sum);
}

static void trace(struct run *run)
{
	const char *path = flow_output(run, ".dat");
	ROWS(record, records, 4 * CALLS);
	ROWS(source_symbol, symbol, 1);
	size_t n, total = 0;

	MAKE(target, target, pmutrace_target_new, NULL, NULL);
	MAKE(tracer, tracer, pmutrace_tracer_open, NULL,
	     OPTIONS(tracer_options, .buffer_size = 16384));
	TRY(pmutrace_tracer_add_events, tracer, 0, TRACEPOINT, "common_pid > 0");
	TRY(pmutrace_tracer_follow, tracer, target);
	MAKE(marks, marks, pmutrace_marks_open, NULL, OPTIONS(marks_options, .tracer = tracer));
	TRY(pmutrace_tracer_record, tracer, path, NULL);
	TRY(pmutrace_tracer_start, tracer);
	work(run);
	pmutrace_marks_instant(marks, "done");
	TRY(pmutrace_tracer_drain, tracer, 0);
	TRY(pmutrace_tracer_finish, tracer);
	flow_written(run, false);
	MAKE(reader, reader, pmutrace_reader_open, NULL, path, NULL);
	do {
		TRY(pmutrace_reader_read, reader, ROOM(records), 4 * CALLS, 0, &n);
		total += n;
	} while (n);
	expect(run, total == 2 * CALLS + 1);
	TRY(pmutrace_reader_symbol, reader, UINT64_MAX, ROOM(symbol));
	note_text(run, ROW(symbol, 0)->name);
}

static void capture_command(struct run *run)
{
	const char *const words[] = { "sh", "-c", "exit 3", NULL };
	const struct pmutrace_import_options names = { sizeof(names), PMUTRACE_IMPORT_NO_LINES };
	ROWS(profile_summary, summary, 1);
	int32_t status = -1;

	MAKE(target, target, pmutrace_target_new, NULL, OPTIONS(target_options, .command = words));
	MAKE(profile, profile, pmutrace_profile_new, NULL, NULL);
	MAKE(capture, capture, pmutrace_capture_open, NULL,
	     OPTIONS(capture_options, .flags = PMUTRACE_CAPTURE_NO_STACKS, .target = target,
		     .events = "syscalls:sys_enter_exit_group", .import = &names,
		     .profile = profile));
	flow_halfway(run);
	TRY(pmutrace_capture_run, capture, NULL, NULL);
	while (status < 0)
		TRY(pmutrace_target_wait, target, -1, &status);
	TRY(pmutrace_profile_summary, profile, ROOM(summary));
	expect(run, ROW(summary, 0)->samples == 1);
	note(run, status);
}

/* Other runs may have children at this time, so the count is not steady. */
static void look_for_descendants(struct run *run)
{
	const int32_t pid = getpid();
	size_t omitted = SIZE_MAX;

	MAKE(target, target, pmutrace_target_new, NULL,
	     OPTIONS(target_options, .pids = &pid, .pid_count = 1));
	flow_halfway(run);
	TRY(pmutrace_target_omitted, target, &omitted);
	expect(run, omitted != SIZE_MAX);
}

const struct flow capture_flow = { "capture", need_tracepoint, capture_command };
const struct flow descendants_flow = { "descendants", need_tracepoint, look_for_descendants };
const struct flow count_flow = { "count", need_tracepoint, count };
const struct flow command_flow = { "command", need_tracepoint, command };
const struct flow sample_flow = { "sample", need_tracepoint, sample };
const struct flow period_flow = { "period", need_tracepoint, change_period };
const struct flow tally_flow = { "tally", need_bpf, tally };
const struct flow trace_flow = { "trace", need_tracepoint, trace };
