// SPDX-License-Identifier: MIT
/* An application's own events, and reading their fields back. */
#include "common.h"

#define FIELDS "u8 a; s8 b; s16 c; u32 d; s64 e; u64 f; string path; u16 ports[2]; s32 deltas[];"

static struct pmutrace_writer *writer;
static uint32_t event;

static void begin(uint32_t version, const char *fields)
{
	struct pmutrace_writer_options options = { sizeof(options), .version = version,
						   .threads = 2 };

	ck_ok(pmutrace_writer_open(NULL, "app.dat", &options, &writer, &test_error));
	ck_ok(pmutrace_writer_add_event(writer, "app:step", fields, &event, &test_error));
}

static int append(struct pmutrace_record record, const struct pmutrace_writer_value *values,
		  size_t count)
{
	record.event = event;
	return pmutrace_writer_append(writer, &record, sizeof(record), values, sizeof(*values),
				      count, &test_error);
}

static void finish(void)
{
	ck_ok(pmutrace_writer_finish(writer, &test_error));
	pmutrace_writer_free(writer);
}

static const struct pmutrace_field *field(struct pmutrace_reader *reader, const char *name)
{
	const struct pmutrace_field *found;

	ck_ok(pmutrace_reader_find_event(reader, "app:step", &event, &test_error));
	ck_ok(pmutrace_reader_find_field(reader, event, name, &found, &test_error));
	return found;
}

/* tests/abi/fixtures/trace-1.0.dat is what this wrote in release 1.0. */
static void write_sample(uint32_t version)
{
	const struct pmutrace_writer_value values[] = {
		{ 255 },
		{ -128 },
		{ -2 },
		{ 4000000000 },
		{ INT64_MIN },
		{ -1 },
		{ .data = "/tmp/x y" },
		{ .data = (uint16_t[]){ 80, 443 }, 4 },
		{ .data = (int32_t[]){ 1, 2, -3 }, 12 },
	};
	uint32_t buffer;

	begin(version, FIELDS);
	ck_ok(pmutrace_writer_add_buffer(writer, "side", "mono", &buffer, &test_error));
	ck_ok(pmutrace_writer_name_task(writer, 42, "first", &test_error));
	ck_ok(pmutrace_writer_name_task(writer, 42, "worker one", &test_error));
	ck_ok(append((struct pmutrace_record){ 1000, .cpu = 2, .tid = 42 }, values, 9));
	ck_ok(append(
		(struct pmutrace_record){ .type = PMUTRACE_RECORD_LOST, .cpu = 2, .period = 37 },
		NULL, 0));
	ck_ok(append((struct pmutrace_record){ 9000000000, .cpu = 2, .tid = 42 }, values, 9));
	ck_ok(append((struct pmutrace_record){ 2000, .buffer = buffer, .tid = 42 }, values, 9));
	ck_assert(access("app.dat", F_OK));
	finish();
}

static void check_sample(const char *path)
{
	static const struct {
		const char *name;
		size_t index;
		int64_t value;
	} integers[] = { { "a", 0, 255 },	 { "b", 0, -128 },	{ "c", 0, -2 },
			 { "d", 0, 4000000000 }, { "e", 0, INT64_MIN }, { "f", 0, -1 },
			 { "ports", 1, 443 },	 { "deltas", 2, -3 },	{ "common_pid", 0, 42 } };
	struct pmutrace_reader *reader = open_trace(path, 0);
	struct pmutrace_record record;
	const char *seen = "", *name;
	const void *bytes;
	int64_t value;
	size_t size;

	while (read_some(reader, &record, 1)) {
		seen = test_format("%s%s/%d@%" PRIu64 "x%" PRIu64 " ", seen,
				   buffer_of(reader, record.buffer).name, record.cpu, record.time,
				   record.period);
		if (record.type == PMUTRACE_RECORD_LOST)
			continue;
		for (size_t i = 0; i < COUNT(integers); i++) {
			ck_ok(pmutrace_field_integer(field(reader, integers[i].name), &record,
						     sizeof(record), integers[i].index, &value,
						     &test_error));
			ck_assert_int_eq(value, integers[i].value);
		}
		ck_fails(pmutrace_field_integer(field(reader, "deltas"), &record, sizeof(record), 3,
						&value, &test_error),
			 PMUTRACE_E_NOT_FOUND, "no element 3");
		ck_ok(pmutrace_field_bytes(field(reader, "path"), &record, sizeof(record), &bytes,
					   &size, &test_error));
		ck_assert_str_eq(test_format("%.*s|", (int)size, (const char *)bytes), "/tmp/x y|");
	}
	ck_assert_str_eq(seen, "/2@1000x1 side/0@2000x1 /2@9000000000x37 /2@9000000000x1 ");
	ck_assert_str_eq(buffer_of(reader, 1).clock, "mono");
	ck_ok(pmutrace_reader_task_name(reader, 42, &name, &test_error));
	ck_assert_pstr_eq(name, "worker one");
	pmutrace_reader_free(reader);
}

TEST(the_file_of_release_1_0_opens_whole)
{
	need_both_methods();
	check_sample(test_source("tests/abi/fixtures/trace-1.0.dat"));
}

TEST_WITH(every_type_reads_back_and_prints_in_trace_cmd, NULL, 2)
{
	write_sample(6 + _i);
	check_sample("app.dat");
	if (_i)
		test_shell("cp app.dat /work/wt/tracedat/tests/abi/fixtures/trace-1.0.dat");
	test_need_program("trace-cmd");

	struct test_output run = test_shell("trace-cmd report -N -t -i app.dat | tr -s ' '");

	ck_assert_str_eq(run.err, "");
	ck_contains(run.out,
		    "worker one-42 [002] 0.000001000: step: a=255 b=-128 c=-2 d=4000000000 "
		    "e=-9223372036854775808 f=18446744073709551615 path=/tmp/x y ports=");
	ck_contains(run.out, "CPU:2 [37 EVENTS DROPPED]\n");
	ck_contains(run.out, "side: worker one-42 [000] 0.000002000: step:");
	ck_contains(run.out, "ports=80 443 deltas=1 2 ");
}

TEST(many_records_on_interleaved_cpus_load_into_columns)
{
	enum {
		RECORDS = 60000,
		BATCH = 4096
	};
	static struct pmutrace_record records[BATCH];
	static int64_t numbers[BATCH];
	static char names[BATCH][8];
	size_t done = 0, stored, cell = 2;

	begin(7, "u64 number; string name");
	for (int i = 0; i < RECORDS; i++) {
		struct pmutrace_writer_value values[] = { { i },
							  { .data = i % 2 ? "odd" : "even one" } };

		if (append((struct pmutrace_record){ i * 100000000ULL, .cpu = i % 3 * 500 }, values,
			   2))
			ck_abort_msg("%s", pmutrace_error_describe(test_error));
	}
	finish();

	struct pmutrace_reader *reader = open_trace("app.dat", 0);

	for (size_t count; (count = read_some(reader, records, BATCH)); cell = 8) {
		if (!done)
			ck_fails(pmutrace_field_bytes_column(field(reader, "name"), records,
							     sizeof(*records), count, names, &cell,
							     &stored, &test_error),
				 PMUTRACE_E_SHORT_BUFFER, "cells of 8 bytes");
		ck_ok(pmutrace_field_bytes_column(field(reader, "name"), records, sizeof(*records),
						  count, names, &cell, &stored, &test_error));
		ck_ok(pmutrace_field_integer_column(field(reader, "number"), records,
						    sizeof(*records), count, 0, numbers, &stored,
						    &test_error));
		for (size_t i = 0; i < stored; i++, done++)
			if (numbers[i] != (int64_t)done || records[i].time != done * 100000000 ||
			    records[i].cpu != (int)done % 3 * 500 ||
			    memcmp(names[i], done % 2 ? "odd\0\0\0\0" : "even one", 8) != 0)
				ck_abort_msg("record %zu is wrong", done);
	}
	ck_assert_uint_eq(done, RECORDS);
	pmutrace_reader_free(reader);
}

static const struct {
	const char *fields, *words;
	int position;
} bad_fields[] = {
	{ "int a", "a type", 0 },
	{ "u8", "a name", 2 },
	{ "u8 a; u8 a", "no other field", 9 },
	{ "u8 a u8 b", "';'", 5 },
	{ "u8 a[0]", "a count", 5 },
	{ "u8 a[3", "']'", 6 },
	{ "string a[2]", "';'", 8 },
	{ "u8 common_pid", "common_", 3 },
	{ "u8 a;;", "a type", 5 },
};

TEST_EACH(a_bad_declaration_is_refused_with_its_place, bad_fields)
{
	begin(7, "");
	ck_fails(pmutrace_writer_add_event(writer, "app:bad", bad_fields[_i].fields, &event,
					   &test_error),
		 PMUTRACE_E_SYNTAX, bad_fields[_i].words);
	ck_assert_int_eq(pmutrace_error_position(test_error), bad_fields[_i].position);
	pmutrace_writer_free(writer);
	ck_assert_str_eq(test_shell("ls -A").out, "");
}

TEST(what_is_refused_changes_nothing)
{
	static const char bytes[4060];
	struct pmutrace_writer_value values[] = { { 256 }, { .data = bytes, 4056 } };
	struct pmutrace_record record = { 10 }, read[2];
	uint32_t other;

	begin(7, "u8 small;\r\n U8 rest[]");
	ck_fails(pmutrace_writer_add_event(writer, "app:step", "", &other, &test_error),
		 PMUTRACE_E_INVALID, "already");
	ck_fails(pmutrace_writer_add_event(writer, "step", "", &other, &test_error),
		 PMUTRACE_E_INVALID, "SYSTEM:NAME");
	ck_fails(pmutrace_writer_add_event(writer, "app:wide", "u64 a[600]", &other, &test_error),
		 PMUTRACE_E_LIMIT, "4072");
	ck_fails(pmutrace_writer_name_task(writer, 1, "a\n2 b", &test_error), PMUTRACE_E_INVALID,
		 "one line");
	ck_fails(append(record, values, 2), PMUTRACE_E_INVALID, "256 does not fit");
	values[0].integer = 1;
	ck_fails(append(record, values, 1), PMUTRACE_E_INVALID, "has 2 fields");
	ck_fails(append((struct pmutrace_record){ .cpu = -1 }, values, 2), PMUTRACE_E_LIMIT, "CPU");
	ck_fails(append((struct pmutrace_record){ .buffer = 1 }, values, 2), PMUTRACE_E_NOT_FOUND,
		 "buffer");
	/* The largest record leaves no room in its page for the count of a loss. */
	ck_ok(append((struct pmutrace_record){ .type = PMUTRACE_RECORD_LOST, .period = 5 }, NULL,
		     0));
	ck_ok(append(record, values, 2));
	ck_fails(append((struct pmutrace_record){ 9 }, values, 2), PMUTRACE_E_INVALID, "backwards");
	values[1].size++;
	ck_fails(append(record, values, 2), PMUTRACE_E_LIMIT, "4072");
	ck_ok(pmutrace_writer_finish(writer, &test_error));
	ck_fails(pmutrace_writer_finish(writer, &test_error), PMUTRACE_E_INVALID, "has finished");
	pmutrace_writer_free(writer);

	struct pmutrace_reader *reader = open_trace("app.dat", 0);

	ck_assert_uint_eq(read_some(reader, read, 2), 2);
	ck_assert(read[0].period == 5 && read[1].data_size == 4072);
	ck_assert_uint_eq(read_some(reader, read, 2), 0);
	pmutrace_reader_free(reader);
}
