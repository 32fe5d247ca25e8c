// SPDX-License-Identifier: MIT
#include "table/cursor.h"

#include "base/sized.h"

PT_EXPORT int pmutrace_cursor_open(struct pmutrace_table *table, struct pmutrace_cursor **cursor,
				   struct pmutrace_error **error)
{
	PT_REQUIRE(error, table && cursor);

	struct pmutrace_cursor *made =
		calloc(1, sizeof(*made) + table->width * sizeof(*made->cells));

	if (!made)
		return pt_no_memory(error);
	pt_table_scan_init(&made->scan, table);
	*cursor = made;
	return 0;
}

/* Afterwards the batch has an unread row, or is NULL. */
static int find_row(struct pmutrace_cursor *cursor, struct pmutrace_error **err)
{
	if (cursor->batch && cursor->row < cursor->batch->count)
		return 0;
	pt_batch_free(cursor->batch);
	cursor->row = 0;
	return pt_table_scan_next(&cursor->scan, &cursor->batch, err);
}

/* Make room for all of the row's texts at once, so that none moves when the next is copied. */
static bool reserve_texts(struct pmutrace_cursor *cursor)
{
	size_t bytes = 0, items = 0;

	for (size_t i = 0; i < cursor->batch->width; i++) {
		const struct pt_cells *cells = &cursor->batch->columns[i];

		if (cells->type != PMUTRACE_CELL_TEXT && cells->type != PMUTRACE_CELL_TEXT_LIST)
			continue;

		size_t start = cells->offsets[cursor->row], end = cells->offsets[cursor->row + 1];

		bytes += end - start + 1;
		if (cells->type == PMUTRACE_CELL_TEXT_LIST) {
			items += end - start;
			bytes += cells->item_offsets.items[end] - cells->item_offsets.items[start];
		}
	}
	cursor->texts.size = cursor->items.count = 0;
	return pt_text_reserve(&cursor->texts, bytes) && pt_vec_reserve(&cursor->items, items + 1);
}

/* The text between two neighbouring offsets. */
static const char *copy_text(struct pmutrace_cursor *cursor, const struct pt_cells *cells,
			     const int32_t *offsets)
{
	char *copy = cursor->texts.data + cursor->texts.size;
	size_t size = offsets[1] - offsets[0];

	if (size)
		memcpy(copy, cells->bytes.data + offsets[0], size);
	copy[size] = '\0';
	cursor->texts.size += size + 1;
	return copy;
}

static void load_sized(struct pmutrace_cursor *cursor, const struct pt_cells *cells,
		       struct pmutrace_cell *cell)
{
	static const uint64_t nothing;
	const int32_t *offsets = &cells->offsets[cursor->row];
	size_t each = cells->type == PMUTRACE_CELL_BYTES ? 1 : sizeof(uint64_t);

	cell->size = offsets[1] - offsets[0];
	if (cells->type == PMUTRACE_CELL_TEXT) {
		cell->text = copy_text(cursor, cells, offsets);
	} else if (cells->type == PMUTRACE_CELL_TEXT_LIST) {
		cell->items = cursor->items.items + cursor->items.count;
		for (int32_t i = offsets[0]; i < offsets[1]; i++)
			cursor->items.items[cursor->items.count++] =
				copy_text(cursor, cells, &cells->item_offsets.items[i]);
	} else if (cell->size) {
		cell->items = cells->bytes.data + offsets[0] * each;
	} else {
		cell->items = &nothing;
	}
}

static void load(struct pmutrace_cursor *cursor, const struct pt_cells *cells,
		 struct pmutrace_cell *cell)
{
	size_t row = cursor->row;

	*cell = (struct pmutrace_cell){ pt_bit(cells->valid, row) ? cells->type : 0 };
	if (pt_cell_has_offsets(cell->type)) {
		load_sized(cursor, cells, cell);
	} else if (cell->type == PMUTRACE_CELL_REAL) {
		memcpy(&cell->real, &cells->words[row], sizeof(cell->real));
	} else if (cell->type) {
		cell->integer = cell->type == PMUTRACE_CELL_BOOLEAN ? pt_bit(cells->bits, row) :
								      (int64_t)cells->words[row];
		cell->real = cell->type == PMUTRACE_CELL_UNSIGNED ? (double)cells->words[row] :
								    (double)cell->integer;
	}
}

int pt_table_next_row(struct pmutrace_cursor *cursor, const struct pmutrace_cell **cells,
		      struct pmutrace_error **err)
{
	*cells = NULL;
	PT_TRY(find_row(cursor, err));
	if (!cursor->batch)
		return 0;
	if (!reserve_texts(cursor))
		return pt_no_memory(err);
	for (size_t i = 0; i < cursor->batch->width; i++)
		load(cursor, &cursor->batch->columns[i], &cursor->cells[i]);
	cursor->row++;
	*cells = cursor->cells;
	return 0;
}

int pt_table_skip_rows(struct pmutrace_cursor *cursor, size_t *count, struct pmutrace_error **err)
{
	PT_TRY(find_row(cursor, err));
	*count = cursor->batch ? cursor->batch->count - cursor->row : 0;
	cursor->row += *count;
	return 0;
}

PT_EXPORT int pmutrace_cursor_read(struct pmutrace_cursor *cursor, struct pmutrace_cell *cells,
				   size_t cell_size, size_t capacity, size_t *count,
				   struct pmutrace_error **error)
{
	const struct pmutrace_cell *row;

	PT_REQUIRE(error, cursor && (cells || !capacity) && count);
	PT_TRY(pt_row_check(cell_size, error));
	PT_TRY(pt_rows_fit(cursor->scan.table->width, capacity, count, error));
	*count = 0;
	PT_TRY(pt_table_next_row(cursor, &row, error));
	for (; row && *count < cursor->scan.table->width; ++*count)
		pt_row_store(cells, cell_size, *count, &cursor->cells[*count]);
	return 0;
}

PT_EXPORT void pmutrace_cursor_free(struct pmutrace_cursor *cursor)
{
	if (!cursor)
		return;
	pt_batch_free(cursor->batch);
	pt_table_scan_free(&cursor->scan);
	pt_text_free(&cursor->texts);
	pt_vec_free(&cursor->items);
	free(cursor);
}
