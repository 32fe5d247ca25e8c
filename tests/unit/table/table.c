// SPDX-License-Identifier: MIT
#include "table/table.h"

#include <math.h>

#include "test.h"

static const struct pmutrace_column kinds[] = {
	{ "name", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
	{ "tid", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_KEY },
	{ "total_ns", PMUTRACE_CELL_UNSIGNED, 0, "ns" },
	{ "share", PMUTRACE_CELL_REAL, 0, "ratio" },
	{ "sure", PMUTRACE_CELL_BOOLEAN },
	{ "stack", PMUTRACE_CELL_TEXT_LIST },
	{ "args", PMUTRACE_CELL_INTEGER_LIST },
	{ "raw", PMUTRACE_CELL_BYTES },
};

/* A row of values, and a row of nulls. */
static struct pmutrace_table *every_kind(void)
{
	struct pmutrace_table *made, *table;

	ck_ok(pt_table_new(kinds, PT_COUNT(kinds), &made, &test_error));
	pt_rows_text(&made->rows, "a,\"b\"\xff");
	pt_rows_id(&made->rows, 12345);
	pt_rows_unsigned(&made->rows, 1250000);
	pt_rows_real(&made->rows, 0.125);
	pt_rows_boolean(&made->rows, true);
	pt_rows_text_item(&made->rows, "main");
	pt_rows_text_item(&made->rows, "L;f");
	pt_rows_end_list(&made->rows);
	pt_rows_integer_item(&made->rows, 7);
	pt_rows_integer_item(&made->rows, -1);
	pt_rows_end_list(&made->rows);
	pt_rows_bytes(&made->rows, "\0\xfe", 2);
	pt_rows_text(&made->rows, NULL);
	pt_rows_id(&made->rows, -1);
	pt_rows_null(&made->rows);
	pt_rows_real(&made->rows, NAN);
	for (int i = 0; i < 4; i++)
		pt_rows_null(&made->rows);
	pt_table_note(made, "3 were\nlost");
	ck_ok(pt_table_finish(&made, &table, &test_error));
	return table;
}

static const char *written(struct pmutrace_table *table, uint32_t format, uint64_t limit)
{
	struct pmutrace_table_write_options options = { sizeof(options), .format = format,
							.limit = limit };

	ck_ok(pmutrace_table_write(table, "out", &options, &test_error));
	return test_read_file("out", NULL);
}

TEST(each_format_writes_each_kind_of_cell)
{
	PT_AUTO_TABLE struct pmutrace_table *table = every_kind();

	ck_assert_str_eq(written(table, PMUTRACE_TABLE_CSV, 0),
			 "name,tid,total_ns,share,sure,stack,args,raw\n"
			 "\"a,\"\"b\"\"\uFFFD\",12345,1250000,0.125,true,main;L:f,7;-1,00fe\n"
			 ",,,,,,,\n");
	ck_assert_str_eq(
		written(table, PMUTRACE_TABLE_JSON, 0),
		"{\"name\":\"a,\\\"b\\\"\uFFFD\",\"tid\":12345,\"total_ns\":1250000,\"share\":0.125,"
		"\"sure\":true,\"stack\":[\"main\",\"L;f\"],\"args\":[7,-1],\"raw\":\"00fe\"}\n"
		"{\"name\":null,\"tid\":null,\"total_ns\":null,\"share\":null,"
		"\"sure\":null,\"stack\":null,\"args\":null,\"raw\":null}\n");
	ck_assert_str_eq(written(table, PMUTRACE_TABLE_TEXT, 0),
			 "  tid    total   share  sure  args  raw   name\n"
			 "12345  1.25 ms  12.50%  yes   7,-1  00fe  a,\"b\"\uFFFD\n"
			 "    stack: main > L;f\n"
			 "    -        -       -  -     -     -     -\n"
			 "3 were\\nlost\n");
}

TEST(a_cursor_gives_each_kind_of_cell)
{
	struct pmutrace_table *table = every_kind();
	struct pmutrace_cell cells[PT_COUNT(kinds)];
	struct pmutrace_cursor *cursor;
	size_t count;

	ck_ok(pmutrace_table_find_column(table, "share", &count, &test_error));
	ck_assert_uint_eq(count, 3);
	ck_fails(pmutrace_table_find_column(table, "shar", &count, &test_error),
		 PMUTRACE_E_NOT_FOUND, "total_ns share");
	ck_ok(pmutrace_cursor_open(table, &cursor, &test_error));
	pmutrace_table_free(table);
	ck_assert_int_eq(pmutrace_cursor_read(cursor, cells, sizeof(*cells), 2, &count, NULL),
			 PMUTRACE_E_SHORT_BUFFER);
	ck_ok(pmutrace_cursor_read(cursor, cells, sizeof(*cells), count, &count, &test_error));
	ck_assert_str_eq(cells[0].text, "a,\"b\"\uFFFD");
	ck_assert(cells[1].integer == 12345 && cells[2].real == 1250000 && cells[3].real == 0.125);
	ck_assert(cells[4].integer == 1 && cells[5].size == 2 && cells[6].size == 2);
	ck_assert_str_eq(((const char *const *)cells[5].items)[1], "L;f");
	ck_assert_int_eq(((const int64_t *)cells[6].items)[1], -1);
	ck_assert_mem_eq(cells[7].items, "\0\xfe", cells[7].size);
	ck_ok(pmutrace_cursor_read(cursor, cells, sizeof(*cells), count, &count, &test_error));
	for (size_t i = 0; i < PT_COUNT(kinds); i++)
		ck_assert_uint_eq(cells[i].type, PMUTRACE_CELL_NULL);
	ck_ok(pmutrace_cursor_read(cursor, cells, sizeof(*cells), count, &count, &test_error));
	ck_assert_uint_eq(count, 0);
	pmutrace_cursor_free(cursor);
}

/* A name, its cell of CSV, and its line of text. */
static const char *const names[][3] = {
	{ "=1+1", "\"'=1+1\"", "=1+1" },
	{ " @x", "\"' @x\"", " @x" },
	{ "'-x", "\"''-x\"", "'-x" },
	{ "a-b", "a-b", "a-b" },
	{ "#worker", "\"#worker\"", "#worker" },
	{ "a\nb\n#c", "\"a\nb\\n#c\"", "a\\nb\\n#c" },
	{ "\033[31m\r", "\"\033[31m\r\"", "\\x1b[31m\\r" },
	{ "\xc2\x9b\xe2\x80\xa8\x7f", "\"\xc2\x9b\xe2\x80\xa8\x7f\"",
	  "\\xc2\\x9b\\xe2\\x80\\xa8\\x7f" },
	{ "caf\xc3\xa9", "caf\xc3\xa9", "caf\xc3\xa9" },
};

TEST_EACH(a_name_stays_text, names)
{
	PT_AUTO_TABLE struct pmutrace_table *table = NULL;
	struct pmutrace_table *made;
	char shown[64];

	ck_ok(pt_table_new(kinds, 1, &made, &test_error));
	pt_rows_text(&made->rows, names[_i][0]);
	ck_ok(pt_table_finish(&made, &table, &test_error));
	ck_assert_str_eq(written(table, PMUTRACE_TABLE_CSV, 0),
			 test_format("name\n%s\n", names[_i][1]));
	ck_assert_str_eq(written(table, PMUTRACE_TABLE_TEXT, 0),
			 test_format("name\n%s\n", names[_i][2]));
	ck_assert_ptr_null(strpbrk(written(table, PMUTRACE_TABLE_JSON, 0), "\033\r\x9b\x7f\xa8"));
	ck_assert_uint_eq(pmutrace_printable(names[_i][0], strlen(names[_i][0]), shown, 64),
			  strlen(names[_i][2]));
	ck_assert_str_eq(shown, names[_i][2]);
}

TEST(a_short_buffer_gets_whole_characters)
{
	char shown[5];

	ck_assert_uint_eq(pmutrace_printable("ab\033c", 4, shown, sizeof(shown)), 7);
	ck_assert_str_eq(shown, "ab");
	ck_assert_uint_eq(pmutrace_printable("\xff", 1, NULL, 0), 4);
}

TEST(a_mistake_of_the_maker_is_reported)
{
	struct pmutrace_column twice[] = { kinds[1], kinds[1] };
	struct pmutrace_table *made, *table;

	ck_ok(pt_table_new(twice, 2, &made, &test_error));
	pt_rows_integer(&made->rows, 1);
	ck_fails(pt_table_finish(&made, &table, &test_error), PMUTRACE_E_INVALID, "'tid_2'");
	pmutrace_table_free(made);
	ck_ok(pt_table_new(twice, 2, &made, &test_error));
	pt_rows_text(&made->rows, "1");
	ck_fails(pt_table_finish(&made, &table, &test_error), PMUTRACE_E_INVALID, "type");
	pmutrace_table_free(made);
}

/* Counts from 0 to ROWS - 1, and then fails if asked to. */
#define ROWS 100000
static struct {
	int opened, closed, freed;
	bool fails;
} counting;

static int open_count(void *data, void **pass, struct pmutrace_error **err)
{
	counting.opened++;
	*pass = calloc(1, sizeof(int64_t));
	return 0;
}

static int next_count(void *pass, struct pt_rows *rows, bool *done, struct pmutrace_error **err)
{
	int64_t *next = pass;

	if (*next == ROWS && counting.fails)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "cut short");
	*done = *next == ROWS;
	for (int i = 0; i < 1000 && !*done; i++)
		pt_rows_integer(rows, (*next)++);
	return 0;
}

static void close_count(void *pass)
{
	counting.closed++;
	free(pass);
}

static void free_count(void *data)
{
	counting.freed++;
}

static struct pmutrace_table *counter(bool collected)
{
	static const struct pt_producer producer = { open_count, next_count, close_count,
						     free_count };
	struct pmutrace_table *made, *table;

	ck_ok(pt_table_new(&kinds[1], 1, &made, &test_error));
	pt_table_set_producer(made, &producer, NULL);
	if (collected)
		ck_ok(pt_table_collect(made, &test_error));
	ck_ok(pt_table_finish(&made, &table, &test_error));
	return table;
}

/* Read a batch, which must go on from *next. Its column is moved out, and outlives its parent. */
static int take_batch(struct ArrowArrayStream *stream, int64_t *next)
{
	struct ArrowArray batch;
	int rc = stream->get_next(stream, &batch);

	if (rc || !batch.release)
		return rc ? rc : -1;

	struct ArrowArray column = *batch.children[0];
	int64_t wrong = 0;

	batch.children[0]->release = NULL;
	batch.release(&batch);
	for (int64_t i = 0; i < column.length; i++)
		wrong += ((const int64_t *)column.buffers[1])[i] != (*next)++;
	ck_assert_int_eq(wrong, 0);
	column.release(&column);
	return 0;
}

static const bool collected[] = { false, true };

TEST_EACH(each_stream_has_its_own_cursor, collected)
{
	struct pmutrace_table *table = counter(collected[_i]);
	struct ArrowArrayStream streams[3];
	int64_t next[2] = { 0 };

	for (int i = 0; i < 3; i++)
		ck_ok(pmutrace_table_arrow(table, &streams[i], &test_error));
	pmutrace_table_free(table);
	ck_assert_int_eq(counting.opened, collected[_i]);
	while (!take_batch(&streams[0], &next[0]))
		ck_assert_int_eq(take_batch(&streams[1], &next[1]), 0);
	ck_assert(next[0] == ROWS && next[1] == ROWS);
	for (int i = 0; i < 3; i++)
		streams[i].release(&streams[i]);
	ck_assert_int_eq(counting.opened, collected[_i] ? 1 : 2);
	ck_assert(counting.closed == counting.opened && counting.freed == 1);
}

TEST(a_fault_follows_the_rows_before_it)
{
	PT_AUTO_TABLE struct pmutrace_table *table = counter(false);
	struct ArrowArrayStream stream;
	int64_t next = 0;
	int rc;

	counting.fails = true;
	ck_ok(pmutrace_table_arrow(table, &stream, &test_error));
	while (!(rc = take_batch(&stream, &next)))
		;
	ck_assert(rc == EIO && next == ROWS && take_batch(&stream, &next) == EIO);
	ck_assert_str_eq(stream.get_last_error(&stream), "cut short");
	stream.release(&stream);
	test_write_text("out", "older");
	ck_fails(pmutrace_table_write(table, "out", NULL, &test_error), PMUTRACE_E_CORRUPT, "cut");
	ck_assert_str_eq(test_read_file("out", NULL), "older");
}

TEST(text_says_how_many_rows_it_left_out)
{
	PT_AUTO_TABLE struct pmutrace_table *table = counter(false);
	uint64_t rows;

	ck_contains(written(table, PMUTRACE_TABLE_TEXT, 0), "\n 24\n(99,975 more rows left out)\n");
	ck_contains(written(table, PMUTRACE_TABLE_TEXT, UINT64_MAX), "\n99998\n99999\n");
	ck_assert_str_eq(written(table, PMUTRACE_TABLE_CSV, 2), "tid\n0\n1\n");
	ck_ok(pmutrace_table_count(table, &rows, &test_error));
	ck_assert_uint_eq(rows, ROWS);
}
