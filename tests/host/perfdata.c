// SPDX-License-Identifier: MIT
/* The flow that writes perf.data, reads it back, and starts it again. */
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
	/* Records that go back to the library must be whole. */
	size_t records_size = sizeof(struct pmutrace_record) + 16 * (run->sizes == SIZES_NEWER);
	struct pmutrace_record *records = flow_rows(run, records_size, 16);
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

const struct flow perfdata_flow = { "perfdata", copy_fixture, rewrite };
