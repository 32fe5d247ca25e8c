// SPDX-License-Identifier: MIT
/* Flows that write, read, copy and export files. */
#include "flow.h"

#define RECORDS 1500
#define BATCH 256

static void write_to(struct run *run, const char *path)
{
	uint32_t event, buffer;

	MAKE(writer, writer, pmutrace_writer_open, NULL, path, OPTIONS(writer_options, 0));
	TRY(pmutrace_writer_add_event, writer, "app:request", "string path", &event);
	TRY(pmutrace_writer_add_buffer, writer, "second", NULL, &buffer);
	TRY(pmutrace_writer_name_task, writer, 7, "worker");
	flow_halfway(run);
	for (int i = 0; i < RECORDS; i++) {
		const struct pmutrace_writer_value value = { .data = &"/a/long/way/down"[i % 9] };
		const struct pmutrace_record record = {
			.time = 1000 + i, .event = event, .buffer = i % 2, .cpu = i % 3, .tid = 7
		};

		/* A record that goes in must be whole, since no release has a smaller one. */
		if (i < 6 && run->sizes == SIZES_OLDER)
			TRY(pmutrace_writer_append, writer, &record, sizeof(record), GIVEN(&value),
			    1);
		else if (i < 6)
			TRY(pmutrace_writer_append, writer, GIVEN(&record), GIVEN(&value), 1);
		else
			TRY(pmutrace_writer_append, writer, &record, sizeof(record), &value,
			    sizeof(value), 1);
	}
	TRY(pmutrace_writer_finish, writer);
}

static void write_trace(struct run *run)
{
	write_to(run, flow_output(run, ".dat"));
	if (!run->status)
		flow_written(run, true);
}

static void make_nothing(void)
{
}

static void make_trace(void)
{
	struct run run = { 0 };

	write_to(&run, "trace.dat");
	flow_release(&run);
	ck_assert_msg(!run.status, "%s", pmutrace_error_describe(run.error));
}

static void make_recording(void)
{
	test_need_program("perf");
	test_need_user_events();
	ck_assert_int_eq(
		test_shell("perf record -q -N -e page-faults:u -c 4 -g -o perf.data true").status,
		0);
	make_trace();
}

static void describe(struct run *run, struct pmutrace_reader *reader)
{
	ROWS(source_info, info, 1);
	ROWS(source_buffer, buffer, 1);
	ROWS(source_event, events, 8);
	ROWS(source_totals, totals, 1);
	ROWS(source_option, option, 1);
	ROWS(field_info, fields, 8);
	const char *name;
	size_t n;

	TRY(pmutrace_reader_info, reader, ROOM(info));
	TRY(pmutrace_reader_buffer, reader, 1, ROOM(buffer));
	TRY(pmutrace_reader_events, reader, ROOM(events), 8, &n);
	TRY(pmutrace_reader_totals, reader, ROOM(totals));
	TRY(pmutrace_reader_option, reader, 0, ROOM(option));
	note_text(run, ROW(option, 0)->data);
	TRY(pmutrace_reader_task_name, reader, 7, &name);
	note(run, ROW(info, 0)->version + ROW(totals, 0)->lost);
	note_text(run, ROW(buffer, 0)->name);
	note_text(run, ROW(events, n - 1)->name);
	note_text(run, name ? name : "");

	uint32_t event;

	TRY(pmutrace_reader_find_event, reader, "request", &event);
	TRY(pmutrace_reader_fields, reader, event, ROOM(fields), 8, &n);
	note_text(run, ROW(fields, n - 1)->name);
}

static void read_trace(struct run *run)
{
	ROWS(record, records, BATCH);
	const struct pmutrace_field *field;
	uint32_t event;
	size_t n, total = 0;

	MAKE(reader, reader, pmutrace_reader_open, NULL, "trace.dat",
	     OPTIONS(reader_options, .threads = 2));
	TRY(pmutrace_reader_find_event, reader, "app:request", &event);
	TRY(pmutrace_reader_find_field, reader, event, "path", &field);
	TRY(pmutrace_reader_select, reader, OPTIONS(selection, .start = 1010));
	TRY(pmutrace_reader_seek, reader, 1100);
	do {
		TRY(pmutrace_reader_read, reader, ROOM(records), BATCH, 0, &n);
		if (!total)
			flow_halfway(run);
		for (size_t i = 0; i < n; i++)
			note(run, ROW(records, i)->time + ROW(records, i)->cpu);
		total += n;
	} while (n);
	expect(run, total == RECORDS - 100);
	describe(run, reader);
}

static void render(struct run *run)
{
	WHOLE_ROWS(record, records, 16);
	const char *text;
	size_t n;

	MAKE(reader, reader, pmutrace_reader_open, NULL, "trace.dat", NULL);
	TRY(pmutrace_reader_read, reader, ROOM(records), 16, 0, &n);
	TRY(pmutrace_reader_record_task_name, reader, ROOM(records), &text);
	expect(run, text && !strcmp(text, "worker"));
	for (uint32_t style = !PT_HAVE_TRACEEVENT; style <= PMUTRACE_RENDER_JSON; style++) {
		MAKE(renderer, renderer, pmutrace_renderer_new, reader,
		     OPTIONS(renderer_options, .style = style));
		TRY(pmutrace_renderer_render, renderer, ROOM(records), n, &text, NULL);
		note_text(run, text);
	}
	flow_halfway(run);
}

static void copy(struct run *run)
{
	const uint32_t packings[] = {
		PMUTRACE_COMPRESSION_DEFAULT,
		PT_HAVE_ZLIB ? PMUTRACE_COMPRESSION_ZLIB : PMUTRACE_COMPRESSION_NONE,
	};

	MAKE(reader, reader, pmutrace_reader_open, NULL, "trace.dat", NULL);
	flow_halfway(run);
	for (int i = 0; i < 2; i++) {
		const char *path = flow_output(run, ".dat");

		TRY(pmutrace_reader_copy, reader, path,
		    OPTIONS(writer_options, .compression = packings[i], .threads = 2));
		flow_written(run, true);
	}
	TRY(pmutrace_reader_select, reader, OPTIONS(selection, .end = 2000));

	const char *path = flow_output(run, ".dat");

	TRY(pmutrace_reader_copy, reader, path, OPTIONS(writer_options, .version = 6));
	flow_written(run, true);
}

static void export(struct run *run)
{
	const struct pmutrace_profile_frame frame = { .function = "own" };
	struct pmutrace_profile_sample sample = { .time_ns = 1, .weight = 5 };
	ROWS(profile_summary, summary, 1);
	uint32_t track;

	MAKE(reader, reader, pmutrace_reader_open, NULL, "perf.data", NULL);
	MAKE(profile, profile, pmutrace_profile_new, NULL, OPTIONS(profile_options, 0));
	TRY(pmutrace_profile_import, profile, reader, 0,
	    OPTIONS(import_options, .flags = PMUTRACE_IMPORT_NO_LINES));
	flow_halfway(run);
	TRY(pmutrace_profile_add_event, profile, "own", PMUTRACE_WEIGHT_BYTES, &sample.event);
	TRY(pmutrace_profile_add_stack, profile, 0, GIVEN(&frame), 1, &sample.stack);
	TRY(pmutrace_profile_add_samples, profile, GIVEN(&sample), 1);
	TRY(pmutrace_profile_add_track, profile, "depth", NULL, PMUTRACE_TRACK_LEVEL, -1, &track);
	TRY(pmutrace_profile_add_point, profile, track, 1, 0.25);
	TRY(pmutrace_profile_summary, profile, ROOM(summary));
	note(run, ROW(summary, 0)->samples);
	run->unnamed = summary->unnamed + summary->cut_short;
	if (run->sizes != SIZES_OLDER)
		run->summary_size = strlen(summary->text);
	for (uint32_t format = 0; format <= PMUTRACE_EXPORT_SVG; format++) {
		const char *path = flow_output(run, PT_HAVE_ZLIB && format == 1 ? ".gz" : "");

		TRY(pmutrace_export_format_for, NULL, path, &format);
		TRY(pmutrace_profile_export, profile, path,
		    OPTIONS(export_options, .format = format));
		flow_written(run, true);
	}
}

static void timeline(struct run *run)
{
	const char *path = flow_output(run, ".json");

	MAKE(reader, reader, pmutrace_reader_open, NULL, "trace.dat", NULL);
	MAKE(profile, profile, pmutrace_profile_new, NULL, NULL);
	TRY(pmutrace_profile_import, profile, reader, 0, NULL);
	flow_halfway(run);
	TRY(pmutrace_profile_export, profile, path, NULL);
	flow_written(run, true);
}

const struct flow write_flow = { "write", make_nothing, write_trace };
const struct flow read_flow = { "read", make_trace, read_trace };
const struct flow render_flow = { "render", make_trace, render };
const struct flow copy_flow = { "copy", make_trace, copy };
const struct flow export_flow = { "export", make_recording, export };
const struct flow timeline_flow = { "timeline", make_trace, timeline };
