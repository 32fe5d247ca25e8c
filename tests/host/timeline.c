// SPDX-License-Identifier: MIT
/* Flows that put questions about time, to a file and to a command, and write a Perfetto trace. */
#include "flow.h"

RELEASE(mappings);

static void link_trace(void)
{
	ck_assert_int_eq(symlink(test_source("tests/fuzz/seeds/timeline/questions"), "in.dat"), 0);
}

static void ask(struct run *run)
{
	MAKE(reader, reader, pmutrace_reader_open, NULL, "in.dat", NULL);
	for (uint32_t view = PMUTRACE_VIEW_STATES; view <= PMUTRACE_VIEW_SPANS; view++) {
		MAKE(table, table, pmutrace_timeline_read, &reader, 1, view,
		     OPTIONS(analysis_options, .start_ns = 1));

		const char *path = flow_output(run, "");

		TRY(pmutrace_table_write, table, path, NULL);
		flow_written(run, true);
	}
	flow_halfway(run);
}

static void export(struct run *run)
{
	const char *path = flow_output(run, "");

	MAKE(reader, reader, pmutrace_reader_open, NULL, "in.dat", NULL);
	flow_halfway(run);
	TRY(pmutrace_perfetto_write, &reader, 1, path,
	    OPTIONS(perfetto_options, .flags = PMUTRACE_PERFETTO_NO_LINES));
	flow_written(run, true);
}

static void need_tracing(void)
{
	test_need_tracefs();
	test_need_host_pids();
}

static void record(struct run *run)
{
	const char *const words[] = { "true", NULL };

	MAKE(target, target, pmutrace_target_new, NULL, OPTIONS(target_options, .command = words));
	MAKE(table, table, pmutrace_timeline_record, target, PMUTRACE_VIEW_SYSCALLS,
	     OPTIONS(timeline_options, .until = target), NULL);
	flow_halfway(run);
}

static void keep_mappings(struct run *run)
{
	MAKE(tracer, tracer, pmutrace_tracer_open, NULL,
	     OPTIONS(tracer_options, .buffer_size = 16384));
	TRY(pmutrace_tracer_record, tracer, "/dev/null", NULL);
	MAKE(mappings, mappings, pmutrace_mappings_open, tracer, OPTIONS(mappings_options, 0));
	flow_halfway(run);
	TRY(pmutrace_mappings_drain, mappings, 1);
}

const struct flow time_question_flow = { "time_question", link_trace, ask };
const struct flow perfetto_flow = { "perfetto", link_trace, export };
const struct flow time_record_flow = { "time_record", need_tracing, record };
const struct flow mappings_flow = { "mappings", need_tracing, keep_mappings };
