/* SPDX-License-Identifier: MIT */
/* Adding rows to a table. */
#pragma once

#include "base/error.h"
#include "table/batch.h"

/*
 * Add one cell for each column, from left to right; the last one ends the row. No call returns a
 * failure: the first is kept, later cells are dropped, and whoever finishes the table reports it.
 */
struct pt_rows {
	const struct pmutrace_column *columns;
	size_t width;
	struct pt_batch *batch; /* the one being filled */
	size_t column; /* the next to get a cell */
	size_t bytes; /* of the texts and lists in that batch */
	PT_VEC(struct pt_batch *) full;
	struct pt_text notes;
	struct pmutrace_error *failure;
};

/* Each of the three numbers suits any column of numbers. A real that is not finite is null. */
void pt_rows_integer(struct pt_rows *rows, int64_t value);
void pt_rows_unsigned(struct pt_rows *rows, uint64_t value);
void pt_rows_real(struct pt_rows *rows, double value);
void pt_rows_boolean(struct pt_rows *rows, bool value);
void pt_rows_null(struct pt_rows *rows);
/* NULL is null. The text is copied. */
void pt_rows_text(struct pt_rows *rows, const char *text);
/* For a column of text or of bytes. */
void pt_rows_bytes(struct pt_rows *rows, const void *bytes, size_t size);

/* A list is any number of items, and then pt_rows_end_list(). */
void pt_rows_text_item(struct pt_rows *rows, const char *text);
void pt_rows_integer_item(struct pt_rows *rows, uint64_t value);
void pt_rows_end_list(struct pt_rows *rows);

/* As pt_table_note(), for what a producer learns as it goes. */
PT_PRINTF(2, 3) void pt_rows_note(struct pt_rows *rows, const char *fmt, ...);

/* For a CPU, a task or the like, where a negative number means unknown. */
static inline void pt_rows_id(struct pt_rows *rows, int64_t id)
{
	if (id < 0)
		pt_rows_null(rows);
	else
		pt_rows_integer(rows, id);
}

/*
 * The fast way, column by column: write the cells of some rows straight into rows->batch, no more
 * than it has room for, and then count those rows in. The batch may be another one afterwards.
 */
void pt_rows_advance(struct pt_rows *rows, size_t count);

/* The rest is for table.c. The columns are borrowed. */
int pt_rows_init(struct pt_rows *rows, const struct pmutrace_column *columns, size_t width,
		 struct pmutrace_error **err);
/* Move the last whole rows to the full batches. No cell may follow. */
void pt_rows_flush(struct pt_rows *rows);
void pt_rows_free(struct pt_rows *rows);
