// SPDX-License-Identifier: MIT
/* The records of an event as a table. */
#include <malloc.h>
#include <pthread.h>

#include "common.h"
#include "counting.h"

#define HEAD "common_time_ns,common_buffer,common_cpu,common_pid,common_comm"

static struct pmutrace_writer *writer;
static uint32_t request, other;

static void begin(const char *second_clock)
{
	uint32_t buffer;

	ck_ok(pmutrace_writer_open(NULL, "trace.dat", NULL, &writer, &test_error));
	ck_ok(pmutrace_writer_add_buffer(writer, "", "mono", &buffer, &test_error));
	ck_ok(pmutrace_writer_add_buffer(writer, "second", second_clock, &buffer, &test_error));
	ck_ok(pmutrace_writer_add_event(writer, "app:request",
					"s16 pid; u64 big; string path; u16 ports[2]; u8 key[]",
					&request, &test_error));
	ck_ok(pmutrace_writer_add_event(writer, "app:other", "u8 n", &other, &test_error));
	ck_ok(pmutrace_writer_name_task(writer, 7, "worker", &test_error));
}

static void append(uint64_t time, uint32_t buffer, int32_t tid, const char *path)
{
	struct pmutrace_record record = {
		.time = time, .event = request, .buffer = buffer, .cpu = 1, .tid = tid
	};
	struct pmutrace_writer_value values[] = {
		{ .integer = -2 },
		{ .integer = -1 },
		{ .data = path },
		{ .data = (uint16_t[]){ 80, 65535 }, .size = 4 },
		{ .data = "\0\xff", .size = 2 },
	};

	if (pmutrace_writer_append(writer, &record, sizeof(record), values, sizeof(*values), 5,
				   NULL))
		ck_abort();
	record.event = other;
	if (pmutrace_writer_append(writer, &record, sizeof(record),
				   &(struct pmutrace_writer_value){ 1 }, sizeof(*values), 1, NULL))
		ck_abort();
}

static struct pmutrace_reader *finish(void)
{
	struct pmutrace_reader *reader;

	ck_ok(pmutrace_writer_finish(writer, &test_error));
	pmutrace_writer_free(writer);
	ck_ok(pmutrace_reader_open(NULL, "trace.dat", NULL, &reader, &test_error));
	return reader;
}

/* With all of the fields, or only that one. */
static struct pmutrace_table *requests(struct pmutrace_reader *reader, const char *field)
{
	struct pmutrace_reader_table_options options = { sizeof(options),
							 .fields = field ? &field : NULL,
							 .field_count = field != NULL };
	struct pmutrace_table *table;

	ck_ok(pmutrace_reader_table(reader, "request", &options, &table, &test_error));
	pmutrace_reader_free(reader);
	return table;
}

TEST(each_kind_of_field_keeps_its_name_and_value)
{
	begin("mono");
	append(10, 0, 7, "/seven!");
	append(20, 1, 8, "/caf\xc3\xa9\xff");

	struct pmutrace_table *table = requests(finish(), NULL);

	unlink("trace.dat");
	ck_assert_str_eq(csv_of(table), HEAD
			 ",pid,big,path,ports,key\n"
			 "10,\"\",1,7,worker,-2,18446744073709551615,/seven!,80;65535,00ff\n"
			 "20,second,1,8,,-2,18446744073709551615,/caf\u00e9\uFFFD,80;65535,00ff\n");
	pmutrace_table_free(table);
}

static const char *const clocks[][2] = {
	{ "boot",
	  HEAD ",pid,common_clock\n10,\"\",1,7,worker,-2,mono\n20,second,1,7,worker,-2,boot\n" },
	{ "x86-tsc", HEAD ",pid,common_clock,common_ticks\n10,\"\",1,7,worker,-2,mono,\n"
			  ",second,1,7,worker,-2,x86-tsc,20\n" },
};

TEST_EACH(another_clock_shows_in_the_rows, clocks)
{
	begin(clocks[_i][0]);
	append(10, 0, 7, "");
	append(20, 1, 7, "");

	struct pmutrace_table *table = requests(finish(), "pid");

	ck_assert_str_eq(csv_of(table), clocks[_i][1]);
	pmutrace_table_free(table);
}

TEST(the_selection_holds_and_the_reader_is_left_alone)
{
	struct pmutrace_selection selection = { sizeof(selection), .start = 2, .end = 3,
						.events = (const char *[]){ "other" },
						.event_count = 1 };
	struct pmutrace_record records[8];
	struct pmutrace_table *table;
	size_t count;

	begin("mono");
	for (int time = 1; time <= 4; time++)
		append(time, 0, 7, "");

	struct pmutrace_reader *reader = finish();

	ck_ok(pmutrace_reader_select(reader, &selection, &test_error));
	ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), 1, 0, &count, &test_error));
	ck_ok(pmutrace_reader_table(reader, "app:request", NULL, &table, &test_error));
	ck_assert(rows_of(table) == 2 && cell_of(table, 0, "common_time_ns").integer == 2);
	ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), 8, 0, &count, &test_error));
	ck_assert(count == 1 && records[0].time == 3 && records[0].event == other);
	ck_ok(pmutrace_reader_select(reader, NULL, &test_error));
	ck_assert_uint_eq(rows_of(table), 2);
	pmutrace_table_free(table);
	pmutrace_reader_free(reader);
}

TEST(wrong_names_are_refused_and_the_input_is_never_replaced)
{
	struct pmutrace_reader_table_options options = { sizeof(options),
							 .fields = (const char *[]){ "pat" },
							 .field_count = 1 };
	struct pmutrace_table *table;
	uint32_t twin;

	begin("mono");
	ck_ok(pmutrace_writer_add_event(writer, "lib:other", "u8 n", &twin, &test_error));
	append(1, 0, 7, "");

	struct pmutrace_reader *reader = finish();

	ck_fails(pmutrace_reader_table(reader, "app", NULL, &table, &test_error),
		 PMUTRACE_E_NOT_FOUND, "no event 'app'");
	ck_fails(pmutrace_reader_table(reader, "ohter", NULL, &table, &test_error),
		 PMUTRACE_E_NOT_FOUND, "its events include ");
	ck_fails(pmutrace_reader_table(reader, "other", NULL, &table, &test_error),
		 PMUTRACE_E_INVALID, "lib:other");
	ck_fails(pmutrace_reader_table(reader, "request", &options, &table, &test_error),
		 PMUTRACE_E_NOT_FOUND, "path ports");
	table = requests(reader, NULL);
	ck_fails(pmutrace_table_write(table, "trace.dat", NULL, &test_error), PMUTRACE_E_INVALID,
		 "trace.dat");
	pmutrace_table_free(table);
}

TEST(a_loss_is_noted_once_the_file_has_been_read)
{
	struct pmutrace_record loss = {
		.time = 5, .type = PMUTRACE_RECORD_LOST, .cpu = 1, .period = 42
	};

	begin("mono");
	append(1, 0, 7, "");
	ck_ok(pmutrace_writer_append(writer, &loss, sizeof(loss), NULL,
				     sizeof(struct pmutrace_writer_value), 0, &test_error));
	append(9, 0, 7, "");

	struct pmutrace_table *table = requests(finish(), NULL);

	ck_assert_uint_eq(rows_of(table), 2);
	ck_contains(pmutrace_table_notes(table), "lost 42 records");
	pmutrace_table_free(table);
}

#define MANY 300000

struct scan {
	struct pmutrace_table *table;
	int64_t sum;
	size_t most_memory;
};

static void *scan_times(void *data)
{
	struct scan *scan = data;
	struct ArrowArrayStream stream;
	struct ArrowArray batch;

	if (pmutrace_table_arrow(scan->table, &stream, NULL))
		return NULL;
	while (!stream.get_next(&stream, &batch) && batch.release) {
		struct mallinfo2 heap = mallinfo2();

		for (int64_t i = 0; i < batch.length; i++)
			scan->sum += ((const int64_t *)batch.children[0]->buffers[1])[i];
		if (heap.uordblks + heap.hblkhd > scan->most_memory)
			scan->most_memory = heap.uordblks + heap.hblkhd;
		batch.release(&batch);
	}
	stream.release(&stream);
	return NULL;
}

TEST(threads_scan_a_large_file_at_once_in_little_memory)
{
	int descriptors = test_count_fds();
	pthread_t thread;

	begin("mono");
	for (int time = 1; time <= MANY; time++)
		append(time, time % 2, 7, "/a/path/that/takes/some/room/in/each/row");

	struct scan ours = { requests(finish(), NULL) }, theirs = ours;

	ck_assert_int_eq(pthread_create(&thread, NULL, scan_times, &theirs), 0);
	scan_times(&ours);
	pthread_join(thread, NULL);
	ck_assert_int_eq(ours.sum, (int64_t)MANY * (MANY + 1) / 2);
	ck_assert_int_eq(theirs.sum, ours.sum);
	/* All of the rows take 36 MB. */
	ck_assert_uint_lt(ours.most_memory, 16 << 20);
	ck_assert_int_eq(test_count_fds(), descriptors + 1);
	pmutrace_table_free(ours.table);
	ck_assert_int_eq(test_count_fds(), descriptors);
}

TEST(a_live_source_is_collected)
{
	struct pmutrace_sampler_options options = { sizeof(options), .period = 1 };
	struct pmutrace_sampler_totals totals;
	struct pmutrace_sampler *sampler;
	struct pmutrace_events *events;
	struct pmutrace_table *table;

	test_need_user_events();
	ck_ok(pmutrace_events_resolve(NULL, "faults:u", NULL, &events, &test_error));
	ck_ok(pmutrace_sampler_open(events, &options, &sampler, &test_error));
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	counting_fault(100);
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	ck_ok(pmutrace_reader_table(pmutrace_sampler_reader(sampler), "faults", NULL, &table,
				    &test_error));
	ck_ok(pmutrace_sampler_totals(sampler, &totals, sizeof(totals), &test_error));
	pmutrace_sampler_free(sampler);
	pmutrace_events_free(events);
	ck_assert_uint_ge(rows_of(table), 100);
	ck_assert_uint_eq(rows_of(table), totals.samples);
	ck_assert_int_eq(cell_of(table, 99, "common_tgid").integer, getpid());
	ck_assert_int_eq(cell_of(table, 99, "common_period").integer, 1);
	pmutrace_table_free(table);
}
