// SPDX-License-Identifier: MIT
/* Flows that make tables of events and of counts, and read them in each way. */
#include <fcntl.h>

#include "flow.h"

#define ROW_COUNT 100

RELEASE(cursor);
RELEASE(stat);

static void make_trace(void)
{
	struct pmutrace_record record = { .tid = 7 };
	const struct pmutrace_writer_value values[] = { { .data = "/a/path" },
							{ .data = "1234", .size = 4 } };
	struct pmutrace_writer *writer;

	ck_ok(pmutrace_writer_open(NULL, "trace.dat", NULL, &writer, &test_error));
	ck_ok(pmutrace_writer_add_event(writer, "app:request", "string path; u16 ports[]",
					&record.event, &test_error));
	while (++record.time <= ROW_COUNT)
		ck_ok(pmutrace_writer_append(writer, &record, sizeof(record), values,
					     sizeof(*values), 2, &test_error));
	ck_ok(pmutrace_writer_finish(writer, &test_error));
	pmutrace_writer_free(writer);
}

static int trace_fd;

static void open_trace(void)
{
	make_trace();
	trace_fd = open("trace.dat", O_RDONLY | O_CLOEXEC);
	ck_assert_int_ge(trace_fd, 0);
}

static void read_cells(struct run *run, struct pmutrace_table *table)
{
	ROWS(cell, cells, 8);
	ROWS(column, columns, 8);
	size_t n, total = 0;

	TRY(pmutrace_table_columns, table, ROOM(columns), 8, &n);
	note_text(run, ROW(columns, n - 1)->name);
	MAKE(cursor, cursor, pmutrace_cursor_open, table);
	do {
		TRY(pmutrace_cursor_read, cursor, ROOM(cells), 8, &n);
		if (n)
			note_text(run, ROW(cells, 5)->text);
		if (!total)
			flow_halfway(run);
		total += n > 0;
	} while (n);
	expect(run, total == ROW_COUNT);
}

/* A stream fails with an errno and words, and may do so only in a run that is disturbed. */
static void read_stream(struct run *run, struct pmutrace_table *table)
{
	struct ArrowArrayStream stream;
	struct ArrowSchema schema;
	struct ArrowArray batch;
	int64_t total = 0;

	TRY(pmutrace_table_arrow, table, &stream);
	inject_arm(true);

	int failed = stream.get_schema(&stream, &schema);

	if (!failed)
		schema.release(&schema);
	while (!failed && !(failed = stream.get_next(&stream, &batch)) && batch.release) {
		total += batch.length;
		batch.release(&batch);
	}
	inject_arm(false);
	expect(run, failed ? *stream.get_last_error(&stream) : total == ROW_COUNT);
	stream.release(&stream);
}

static void tabulate_events(struct run *run)
{
	MAKE(reader, reader, pmutrace_reader_open, NULL, "trace.dat", NULL);
	MAKE(table, table, pmutrace_reader_table, reader, "request",
	     OPTIONS(reader_table_options, 0));
	read_cells(run, table);
	if (!run->status)
		read_stream(run, table);
	if (run->status)
		return;
	flow_write_table(run, table, ".csv");
}

/* The trace comes from a descriptor, and what is said of it goes to memory. */
static void use_streams(struct run *run)
{
	const void *text;
	size_t size;

	MAKE(io, input, pmutrace_io_from_fd, trace_fd);
	MAKE(io, output, pmutrace_io_from_memory, NULL, 0);
	MAKE(reader, reader, pmutrace_reader_open, NULL, NULL,
	     OPTIONS(reader_options, .io = input));
	MAKE(reader, clone, pmutrace_reader_clone, reader);
	flow_halfway(run);
	TRY(pmutrace_reader_describe, reader, NULL, OPTIONS(table_write_options, .io = output));
	TRY(pmutrace_io_bytes, output, &text, &size);
	expect(run, size && size == strlen(text));
	note_text(run, text);
	MAKE(table, table, pmutrace_reader_narrowed_table, &clone, 1, "request",
	     OPTIONS(analysis_options, .start_ns = ROW_COUNT / 2));
	flow_write_table(run, table, ".json");
}

static void tabulate_counts(struct run *run)
{
	const struct pmutrace_metric_info twice = { .name = "twice", .expression = "2 * faults" };

	MAKE(context, context, pmutrace_context_new, NULL);
	TRY(pmutrace_context_define_metric, context, &twice, sizeof(twice));
	MAKE(metrics, metrics, pmutrace_metrics_resolve, context, "twice",
	     OPTIONS(metrics_options, .modifiers = "u"));
	MAKE(counters, counters, pmutrace_counters_open, pmutrace_metrics_events(metrics), NULL);
	MAKE(stat, stat, pmutrace_stat_new, OPTIONS(stat_options, .mode = PMUTRACE_BY_THREAD));
	TRY(pmutrace_counters_start, counters);
	flow_halfway(run);
	TRY(pmutrace_stat_add, stat, counters, metrics, 1);
	pmutrace_stat_reset(stat);
	TRY(pmutrace_stat_add, stat, counters, metrics, 1);
	TRY(pmutrace_stat_add, stat, counters, metrics, 1);
	MAKE(table, counts, pmutrace_stat_counts, stat);
	MAKE(table, values, pmutrace_stat_metrics, stat);
	for (uint32_t format = PMUTRACE_TABLE_TEXT; format <= PMUTRACE_TABLE_JSON; format++) {
		const char *path = flow_output(run, "");

		TRY(pmutrace_stat_write, stat, path, OPTIONS(layout_options, .format = format));
		flow_written(run, false);
	}
}

const struct flow events_table_flow = { "events table", make_trace, tabulate_events };
const struct flow streams_flow = { "streams", open_trace, use_streams };
const struct flow stat_flow = { "stat", test_need_user_events, tabulate_counts };
