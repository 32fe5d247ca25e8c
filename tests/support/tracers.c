// SPDX-License-Identifier: MIT
#include "tracers.h"

#include <glob.h>
#include <pmutrace/field.h>
#include <sys/syscall.h>

void tracer_slow_in_guest(void)
{
	if (test_in_guest() && !getenv("PMUTRACE_TEST_SLOW"))
		test_skip("slow in a guest: set PMUTRACE_TEST_SLOW=1");
}

struct pmutrace_tracer *tracer_open(struct pmutrace_tracer_options options, const char *events)
{
	struct pmutrace_tracer *tracer;

	test_need_root();
	test_need_tracefs();
	if (access(TRACEFS "/instances", W_OK) || access(TRACEFS "/events/syscalls", F_OK))
		test_skip("needs a writable tracefs with system-call events");
	options.size = sizeof(options);
	ck_ok(pmutrace_tracer_open(NULL, &options, &tracer, &test_error));
	if (events)
		ck_ok(pmutrace_tracer_add_events(tracer, 0, events, NULL, &test_error));
	return tracer;
}

void tracer_follow(struct pmutrace_tracer *tracer, struct pmutrace_target_options options)
{
	struct pmutrace_target *target;

	test_need_host_pids();
	options.size = sizeof(options);
	ck_ok(pmutrace_target_new(NULL, &options, &target, &test_error));
	ck_ok(pmutrace_tracer_follow(tracer, target, &test_error));
	pmutrace_target_free(target);
}

struct pmutrace_tracer *tracer_on_self(uint64_t buffer_size)
{
	struct pmutrace_tracer *tracer = tracer_open(
		(struct pmutrace_tracer_options){ .buffer_size = buffer_size }, KNOWN_CALL);

	tracer_follow(tracer, (struct pmutrace_target_options){ 0 });
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	return tracer;
}

struct pmutrace_marks *tracer_marks(struct pmutrace_tracer *tracer)
{
	struct pmutrace_marks_options options = { .size = sizeof(options), .tracer = tracer };
	struct pmutrace_marks *marks;

	ck_ok(pmutrace_marks_open(NULL, &options, &marks, &test_error));
	return marks;
}

void tracer_calls(long count)
{
	static long number;

	while (count--)
		syscall(SYS_getpgid, number++);
}

int tracer_instances(int pid)
{
	glob_t found = { 0 };

	glob(test_format(TRACEFS "/instances/pmutrace-%d-*", pid), 0, NULL, &found);

	int count = (int)found.gl_pathc;

	globfree(&found);
	return count;
}

const char *tracer_file(struct pmutrace_tracer *tracer, const char *name)
{
	const char *marker = pmutrace_tracer_marker_path(tracer);

	return test_format("%.*s/%s", (int)(strrchr(marker, '/') - marker), marker, name);
}

static const struct pmutrace_field *find(struct pmutrace_reader *reader, const char *name,
					 const char *field_name, uint32_t *event)
{
	const struct pmutrace_field *field = NULL;

	*event = UINT32_MAX;
	if (!pmutrace_reader_find_event(reader, name, event, NULL))
		ck_ok(pmutrace_reader_find_field(reader, *event, field_name, &field, &test_error));
	return field;
}

static void count_call(struct tracer_tally *tally, const struct pmutrace_record *record,
		       int64_t number)
{
	if (!tally->calls++) {
		tally->first = number;
		tally->tid = record->tid;
	} else {
		tally->skipped += number - tally->last - 1;
	}
	tally->tid = tally->tid == record->tid ? tally->tid : -1;
	tally->last = number;
	tally->by_buffer[!!record->buffer]++;
}

struct tracer_tally tracer_tally(struct pmutrace_reader *reader)
{
	uint32_t call, print;
	const struct pmutrace_field *argument = find(reader, KNOWN_CALL, "pid", &call);
	const struct pmutrace_field *text = find(reader, "ftrace:print", "buf", &print);
	struct tracer_tally tally = { 0 };
	struct pmutrace_record records[100];
	char *marks = NULL;
	size_t count, size = 0, length;
	FILE *lines = open_memstream(&marks, &size);
	uint64_t time = 0;

	while (!pmutrace_reader_at_end(reader)) {
		ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), 100, -1, &count,
					   &test_error));
		for (const struct pmutrace_record *at = records; at < records + count; at++) {
			const void *bytes;
			int64_t number;

			if (at->time < time)
				ck_abort_msg("time goes back");
			time = at->time;
			if (at->type == PMUTRACE_RECORD_LOST) {
				tally.losses++;
			} else if (at->event == call) {
				ck_ok(pmutrace_field_integer(argument, at, sizeof(*at), 0, &number,
							     &test_error));
				count_call(&tally, at, number);
			} else if (at->event == print) {
				ck_ok(pmutrace_field_bytes(text, at, sizeof(*at), &bytes, &length,
							   &test_error));
				fwrite(bytes, 1, length, lines);
			} else {
				tally.others++;
			}
		}
	}
	fclose(lines);
	tally.marks = test_format("%s", marks);
	free(marks);
	return tally;
}

struct tracer_tally tracer_tally_file(const char *path)
{
	struct pmutrace_reader *reader;

	ck_ok(pmutrace_reader_open(NULL, path, NULL, &reader, &test_error));

	struct tracer_tally tally = tracer_tally(reader);

	pmutrace_reader_free(reader);
	return tally;
}

struct tracer_tally tracer_tally_live(struct pmutrace_tracer *tracer)
{
	ck_ok(pmutrace_tracer_stop(tracer, &test_error));
	return tracer_tally(pmutrace_tracer_reader(tracer));
}

uint64_t tracer_lost(struct pmutrace_tracer *tracer)
{
	struct pmutrace_source_totals totals;

	ck_ok(pmutrace_reader_totals(pmutrace_tracer_reader(tracer), &totals, sizeof(totals),
				     &test_error));
	return totals.lost;
}
