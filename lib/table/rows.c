// SPDX-License-Identifier: MIT
#include "table/rows.h"

#include <math.h>

#include "base/printable.h"

/* Each batch has room for four times the rows of the last, so that a small table stays small. */
#define FIRST_ROWS 64
/* Enough to hide what a batch costs an Arrow consumer, and few enough to stay in the cache. */
#define MOST_ROWS 4096
/* A batch ends early when its numbers, or its texts and lists, take this many bytes. */
#define BATCH_BYTES (4 << 20)
/* The most bytes of text and lists in one row, so that they fit Arrow's 32-bit offsets. */
#define ROW_BYTES (256 << 20)

static void no_memory(struct pt_rows *rows)
{
	if (!rows->failure)
		pt_no_memory(&rows->failure);
}

int pt_rows_init(struct pt_rows *rows, const struct pmutrace_column *columns, size_t width,
		 struct pmutrace_error **err)
{
	*rows = (struct pt_rows){ columns, width, pt_batch_new(columns, width, FIRST_ROWS) };
	return rows->batch ? 0 : pt_no_memory(err);
}

/* Hand the batch on, unless one of its texts failed to grow. */
static void seal(struct pt_rows *rows)
{
	for (size_t i = 0; i < rows->width; i++) {
		if (rows->batch->columns[i].bytes.failed) {
			no_memory(rows);
			return;
		}
	}
	if (pt_vec_push(&rows->full, rows->batch))
		rows->batch = NULL;
	else
		no_memory(rows);
}

static void start_batch(struct pt_rows *rows)
{
	const struct pt_batch *last = rows->batch;
	size_t capacity = last->capacity;

	if (last->count == capacity && capacity < MOST_ROWS &&
	    4 * capacity * rows->width * sizeof(uint64_t) <= BATCH_BYTES)
		capacity *= 4;
	seal(rows);
	if (rows->failure)
		return;
	rows->bytes = 0;
	rows->batch = pt_batch_new(rows->columns, rows->width, capacity);
	if (!rows->batch)
		no_memory(rows);
	/* The next rows are likely to need what the last did. */
	for (size_t i = 0; rows->batch && i < rows->width; i++)
		if (last->columns[i].bytes.size)
			pt_text_reserve(&rows->batch->columns[i].bytes,
					PT_MIN(last->columns[i].bytes.size, BATCH_BYTES));
}

static void end_rows(struct pt_rows *rows, size_t count)
{
	rows->batch->count += count;
	if (rows->batch->count == rows->batch->capacity || rows->bytes >= BATCH_BYTES)
		start_batch(rows);
}

void pt_rows_advance(struct pt_rows *rows, size_t count)
{
	rows->bytes = 0;
	for (size_t i = 0; i < rows->width; i++)
		rows->bytes += rows->batch->columns[i].bytes.size;
	end_rows(rows, count);
}

void pt_rows_flush(struct pt_rows *rows)
{
	if (!rows->failure && rows->column)
		pt_error_set(&rows->failure, PMUTRACE_E_INVALID, 0, -1,
			     "the last row has no cell for '%s'", rows->columns[rows->column].name);
	if (!rows->failure && rows->batch->count)
		seal(rows);
	pt_batch_free(pt_take(rows->batch));
}

void pt_rows_free(struct pt_rows *rows)
{
	pt_vec_for_each (batch, &rows->full)
		pt_batch_free(*batch);
	pt_vec_free(&rows->full);
	pt_text_free(&rows->notes);
	pt_batch_free(pt_take(rows->batch));
	pmutrace_error_free(pt_take(rows->failure));
}

void pt_rows_note(struct pt_rows *rows, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text line = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&line, fmt, args);
	va_end(args);
	pt_printable_add(&rows->notes, line.data, line.size);
	pt_text_putc(&rows->notes, '\n');
	if (line.failed || rows->notes.failed)
		no_memory(rows);
}

#define TYPE(name) (1U << PMUTRACE_CELL_##name)
#define NUMBERS (TYPE(INTEGER) | TYPE(UNSIGNED) | TYPE(REAL))
#define INTEGER_LISTS (TYPE(INTEGER_LIST) | TYPE(UNSIGNED_LIST))

/* The column whose turn it is, if it has one of those types and room for more bytes; or NULL. */
static inline struct pt_cells *current(struct pt_rows *rows, uint32_t types, size_t more)
{
	if (pt_unlikely(rows->failure))
		return NULL;

	struct pt_cells *cells = &rows->batch->columns[rows->column];

	rows->bytes += more;
	if (pt_unlikely(!(types >> cells->type & 1)))
		pt_error_set(&rows->failure, PMUTRACE_E_INVALID, 0, -1,
			     "a cell does not have the type of its column '%s'",
			     rows->columns[rows->column].name);
	else if (pt_unlikely(rows->bytes > BATCH_BYTES + ROW_BYTES))
		pt_error_set(&rows->failure, PMUTRACE_E_LIMIT, 0, -1,
			     "a row of a table is longer than %d MiB", ROW_BYTES >> 20);
	return rows->failure ? NULL : cells;
}

static inline void end_cell(struct pt_rows *rows)
{
	if (++rows->column < rows->width)
		return;
	rows->column = 0;
	end_rows(rows, 1);
}

static inline void add_number(struct pt_rows *rows, uint64_t integer, double real)
{
	struct pt_cells *cells = current(rows, NUMBERS, 0);

	if (!cells)
		return;
	if (cells->type == PMUTRACE_CELL_REAL)
		memcpy(&integer, &real, sizeof(real));
	cells->words[rows->batch->count] = integer;
	end_cell(rows);
}

void pt_rows_integer(struct pt_rows *rows, int64_t value)
{
	add_number(rows, value, (double)value);
}

void pt_rows_unsigned(struct pt_rows *rows, uint64_t value)
{
	add_number(rows, value, (double)value);
}

void pt_rows_real(struct pt_rows *rows, double value)
{
	if (!isfinite(value))
		pt_rows_null(rows);
	else if (fabs(value) < 0x1p63)
		add_number(rows, llround(value), value);
	else
		add_number(rows, value < 0 ? INT64_MIN : INT64_MAX, value);
}

void pt_rows_boolean(struct pt_rows *rows, bool value)
{
	struct pt_cells *cells = current(rows, TYPE(BOOLEAN), 0);

	if (!cells)
		return;
	cells->bits[rows->batch->count / 8] |= value << rows->batch->count % 8;
	end_cell(rows);
}

void pt_rows_null(struct pt_rows *rows)
{
	struct pt_cells *cells = current(rows, UINT32_MAX, 0);

	if (!cells)
		return;
	pt_cells_set_null(cells, rows->batch->count);
	end_cell(rows);
}

void pt_rows_bytes(struct pt_rows *rows, const void *bytes, size_t size)
{
	struct pt_cells *cells = current(rows, TYPE(TEXT) | TYPE(BYTES), size);

	if (!cells)
		return;
	if (cells->type == PMUTRACE_CELL_TEXT)
		pt_utf8_add(&cells->bytes, bytes, size);
	else
		pt_text_add(&cells->bytes, bytes, size);
	pt_cells_end(cells, rows->batch->count);
	end_cell(rows);
}

void pt_rows_text(struct pt_rows *rows, const char *text)
{
	if (text)
		pt_rows_bytes(rows, text, strlen(text));
	else
		pt_rows_null(rows);
}

void pt_rows_text_item(struct pt_rows *rows, const char *text)
{
	size_t size = strlen(text);
	struct pt_cells *cells = current(rows, TYPE(TEXT_LIST), size + sizeof(int32_t));

	if (!cells)
		return;
	pt_utf8_add(&cells->bytes, text, size);
	if (!pt_vec_push(&cells->item_offsets, (int32_t)cells->bytes.size))
		no_memory(rows);
}

void pt_rows_integer_item(struct pt_rows *rows, uint64_t value)
{
	struct pt_cells *cells = current(rows, INTEGER_LISTS, sizeof(value));

	if (cells)
		pt_text_add(&cells->bytes, &value, sizeof(value));
}

void pt_rows_end_list(struct pt_rows *rows)
{
	struct pt_cells *cells = current(rows, TYPE(TEXT_LIST) | INTEGER_LISTS, 0);

	if (!cells)
		return;
	pt_cells_end(cells, rows->batch->count);
	end_cell(rows);
}
