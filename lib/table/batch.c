// SPDX-License-Identifier: MIT
#include "table/batch.h"

/* The bytes of a column's words, bits or offsets. */
static size_t slots_size(uint32_t type, size_t capacity)
{
	if (type == PMUTRACE_CELL_BOOLEAN)
		return capacity / 8;
	return pt_cell_has_offsets(type) ? (capacity + 2) * sizeof(int32_t) :
					   capacity * sizeof(uint64_t);
}

/*
 * All that has a fixed size shares one allocation. The C library then keeps the memory from one
 * batch to the next, where it would give many smaller blocks back and take page faults again.
 */
struct pt_batch *pt_batch_new(const struct pmutrace_column *columns, size_t width, size_t capacity)
{
	size_t head = sizeof(struct pt_batch) + width * sizeof(struct pt_cells), size = head;

	for (size_t i = 0; i < width; i++)
		size += capacity / 8 + slots_size(columns[i].type, capacity);

	struct pt_batch *batch = malloc(size);

	if (!batch)
		return NULL;
	memset(batch, 0, head);
	batch->capacity = capacity;
	batch->width = width;

	uint8_t *at = (uint8_t *)batch + head;

	for (size_t i = 0; i < width; i++) {
		struct pt_cells *cells = &batch->columns[i];

		cells->type = columns[i].type;
		cells->valid = memset(at, 0xff, capacity / 8);
		at += capacity / 8;
		cells->bits = memset(at, 0, capacity / 8); /* which clears the first offset too */
		at += slots_size(cells->type, capacity);
		if (cells->type == PMUTRACE_CELL_TEXT_LIST &&
		    !pt_vec_push(&cells->item_offsets, 0)) {
			pt_batch_free(batch);
			return NULL;
		}
	}
	return batch;
}

void pt_batch_free(struct pt_batch *batch)
{
	if (!batch || !pt_refs_put(&batch->refs))
		return;
	for (size_t i = 0; i < batch->width; i++) {
		pt_text_free(&batch->columns[i].bytes);
		pt_vec_free(&batch->columns[i].item_offsets);
	}
	free(batch);
}

void pt_cells_set_null(struct pt_cells *cells, size_t row)
{
	cells->valid[row / 8] &= ~(1U << row % 8);
	cells->nulls++;
	if (pt_cell_has_offsets(cells->type))
		pt_cells_end(cells, row);
	else if (cells->type != PMUTRACE_CELL_BOOLEAN)
		cells->words[row] = 0;
}
