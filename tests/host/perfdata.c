// SPDX-License-Identifier: MIT
/* Flows that read perf.data: one starts it again and writes it anew, and one names its stacks. */
#include "flow.h"

RELEASE(perfdata);

static void copy_fixture(void)
{
	size_t size;
	const char *bytes = test_read_file(test_source("tests/abi/fixtures/perf-1.1.data"), &size);

	test_write_file("perf.data", bytes, size);
}

static void rewrite(struct run *run)
{
	WHOLE_ROWS(record, records, 16);
	ROWS(perfdata_totals, totals, 1);
	const char *path = flow_output(run, ".data");
	size_t count;

	MAKE(reader, reader, pmutrace_reader_open, NULL, "perf.data", NULL);
	TRY(pmutrace_reader_read, reader, ROOM(records), 16, 0, &count);
	TRY(pmutrace_reader_rewind, reader);
	MAKE(perfdata, writer, pmutrace_perfdata_open, &reader, 1, path,
	     OPTIONS(perfdata_options, .flags = PMUTRACE_PERFDATA_NO_LINES));
	TRY(pmutrace_reader_read, reader, ROOM(records), 16, 0, &count);
	TRY(pmutrace_perfdata_append, writer, reader, ROOM(records), count);
	flow_halfway(run);
	TRY(pmutrace_perfdata_drain, writer, 0);
	TRY(pmutrace_perfdata_totals, writer, ROOM(totals));
	note(run, ROW(totals, 0)->samples);
	TRY(pmutrace_perfdata_finish, writer);
	flow_written(run, true);
}

static void name_stacks(struct run *run)
{
	WHOLE_ROWS(record, record, 1);
	ROWS(symbolizer_frame, frames, 256);
	size_t count, depth, total = 0;

	MAKE(reader, reader, pmutrace_reader_open, NULL, "perf.data", NULL);
	MAKE(symbolizer, symbolizer, pmutrace_symbolizer_open_reader, reader, NULL);
	flow_halfway(run);
	for (;;) {
		TRY(pmutrace_reader_read, reader, ROOM(record), 1, 0, &count);
		if (!count)
			break;
		TRY(pmutrace_symbolizer_observe, symbolizer, ROOM(record));
		TRY(pmutrace_symbolizer_stack, symbolizer, ROOM(record), ROOM(frames), 256, &depth);
		total += depth;
		for (size_t i = 0; i < depth; i++) {
			note_text(run, ROW(frames, i)->function ?: "");
			run->unnamed += !ROW(frames, i)->function;
		}
	}
	expect(run, total > 0);
}

const struct flow stacks_flow = { "stacks", copy_fixture, name_stacks };
const struct flow perfdata_flow = { "perfdata", copy_fixture, rewrite };
