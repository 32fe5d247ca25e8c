// SPDX-License-Identifier: MIT
/* Flows that probe a small library, which this thread calls a known number of times. */
#include <dlfcn.h>

#include "flow.h"

#define CALLS 25
#define COLUMNS 16

RELEASE(cursor);
RELEASE(latency);

static const char *library, *function;
static void (*step)(void);

static void load_library(void)
{
	library = test_built("tests/workloads/probe/libstep.so");
	function = test_format("%s:step", library);

	void *handle = dlopen(library, RTLD_NOW);

	ck_assert_msg(handle, "%s", dlerror());
	step = dlsym(handle, "step");
}

static void need_probes(void)
{
	if (!PT_HAVE_BPF)
		test_skip("BPF is built out");
	test_need_tracefs();
	if (access("/sys/kernel/tracing/uprobe_events", F_OK))
		test_skip("needs a kernel with uprobes");
	load_library();
}

static void list(struct run *run)
{
	ROWS(cell, cells, COLUMNS);
	size_t n;

	MAKE(table, table, pmutrace_target_probes_table, NULL, library, "step");
	MAKE(cursor, cursor, pmutrace_cursor_open, table);
	flow_halfway(run);
	TRY(pmutrace_cursor_read, cursor, ROOM(cells), COLUMNS, &n);
	expect(run, n && !strcmp(ROW(cells, 2)->text, "step"));
}

static void time_calls(struct run *run)
{
	ROWS(cell, cells, COLUMNS);
	size_t n;

	MAKE(latency, latency, pmutrace_latency_open, NULL,
	     OPTIONS(latency_options, .functions = &function, .function_count = 1));
	step();
	TRY(pmutrace_latency_start, latency);
	for (int i = 0; i < 2 * CALLS; i++) {
		if (i == CALLS)
			flow_halfway(run);
		step();
	}
	TRY(pmutrace_latency_stop, latency);
	step();
	MAKE(table, table, pmutrace_latency_table, latency, PMUTRACE_HISTOGRAM_SUMMARY);
	MAKE(cursor, cursor, pmutrace_cursor_open, table);
	TRY(pmutrace_cursor_read, cursor, ROOM(cells), COLUMNS, &n);
	expect(run, n && ROW(cells, 1)->integer == 2 * CALLS && !ROW(cells, 2)->integer);
}

static void count_calls(struct run *run)
{
	char event[4096];
	ROWS(count, rows, 1);

	snprintf(event, sizeof(event), "uprobe:%s", function);
	MAKE(events, events, pmutrace_events_resolve, NULL, event, NULL);
	MAKE(counters, counters, pmutrace_counters_open, events, NULL);
	TRY(pmutrace_counters_start, counters);
	flow_halfway(run);
	for (int i = 0; i < CALLS; i++)
		step();
	TRY(pmutrace_counters_read, counters, ROOM(rows), 1, NULL);
	expect(run, ROW(rows, 0)->raw == CALLS);
}

const struct flow probe_list_flow = { "probe list", load_library, list };
const struct flow latency_flow = { "latency", need_probes, time_calls };
const struct flow probe_count_flow = { "probe count", need_probes, count_calls };
