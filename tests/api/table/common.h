/* SPDX-License-Identifier: MIT */
#pragma once

#include <pmutrace/pmutrace.h>

#include "test.h"

/* The table as CSV, which lasts until the test ends. */
static inline const char *csv_of(struct pmutrace_table *table)
{
	struct pmutrace_table_write_options options = { sizeof(options),
							.format = PMUTRACE_TABLE_CSV };

	ck_ok(pmutrace_table_write(table, "table.csv", &options, &test_error));
	return test_read_file("table.csv", NULL);
}

/* One cell. Its text lasts until the test ends. */
static inline struct pmutrace_cell cell_of(struct pmutrace_table *table, size_t row,
					   const char *name)
{
	struct pmutrace_cell cells[32];
	struct pmutrace_cursor *cursor;
	size_t column, count;

	ck_ok(pmutrace_table_find_column(table, name, &column, &test_error));
	ck_ok(pmutrace_cursor_open(table, &cursor, &test_error));
	for (size_t i = 0; i <= row; i++) {
		ck_ok(pmutrace_cursor_read(cursor, cells, sizeof(*cells), 32, &count, &test_error));
		ck_assert_uint_gt(count, column);
	}
	if (cells[column].text)
		cells[column].text = test_format("%s", cells[column].text);
	pmutrace_cursor_free(cursor);
	return cells[column];
}

static inline uint64_t rows_of(struct pmutrace_table *table)
{
	uint64_t count;

	ck_ok(pmutrace_table_count(table, &count, &test_error));
	return count;
}
