/* SPDX-License-Identifier: MIT */
/* A batch: some rows of a table, column by column in Arrow's layout, so that they need no copy. */
#pragma once

#include <pmutrace/table.h>

#include "base/text.h"
#include "base/vec.h"

/* The cells of one column. */
struct pt_cells {
	uint32_t type;
	uint32_t nulls;
	uint8_t *valid; /* a bit for each row; all are set at first */
	union {
		uint64_t *words; /* integers, and the bits of doubles */
		uint8_t *bits; /* booleans; all are clear at first */
		int32_t *offsets; /* row N's bytes, or its items, lie from [N] to [N + 1] */
	};
	struct pt_text bytes; /* of texts and bytes, or the integers of lists */
	PT_VEC(int32_t) item_offsets; /* the offsets of the texts in lists; the first is 0 */
};

/* Never changes once it is handed on. */
struct pt_batch {
	struct pt_refs refs;
	size_t count, capacity; /* in rows */
	size_t width; /* in columns */
	struct pt_cells columns[];
};

static inline bool pt_cell_is_list(uint32_t type)
{
	return type >= PMUTRACE_CELL_TEXT_LIST && type <= PMUTRACE_CELL_UNSIGNED_LIST;
}

static inline bool pt_cell_has_offsets(uint32_t type)
{
	return type == PMUTRACE_CELL_TEXT || type == PMUTRACE_CELL_BYTES || pt_cell_is_list(type);
}

static inline bool pt_bit(const uint8_t *bits, size_t index)
{
	return bits[index / 8] >> index % 8 & 1;
}

/* capacity is a multiple of 64. NULL if memory ran out. */
struct pt_batch *pt_batch_new(const struct pmutrace_column *columns, size_t width, size_t capacity);
/* Drop a reference. Accepts NULL. */
void pt_batch_free(struct pt_batch *batch);

static inline struct pt_batch *pt_batch_ref(struct pt_batch *batch)
{
	pt_refs_get(&batch->refs);
	return batch;
}

static inline void pt_batch_free_at(struct pt_batch **batch)
{
	pt_batch_free(*batch);
}
#define PT_AUTO_BATCH PT_CLEANUP(pt_batch_free_at)

/* Close the cell of a row whose bytes or items were just appended. */
static inline void pt_cells_end(struct pt_cells *cells, size_t row)
{
	size_t end = cells->bytes.size;

	if (cells->type == PMUTRACE_CELL_TEXT_LIST)
		end = cells->item_offsets.count - 1;
	else if (pt_cell_is_list(cells->type))
		end /= sizeof(uint64_t);
	cells->offsets[row + 1] = (int32_t)end;
}

void pt_cells_set_null(struct pt_cells *cells, size_t row);
