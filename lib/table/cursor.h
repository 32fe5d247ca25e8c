/* SPDX-License-Identifier: MIT */
/* Reading a table row by row. */
#pragma once

#include "table/table.h"

struct pmutrace_cursor {
	struct pt_table_scan scan;
	struct pt_batch *batch;
	size_t row; /* the next one of the batch */
	/* Arrow's texts have no NUL after them, so those of the current row are copied here. */
	struct pt_text texts;
	PT_VEC(const char *) items;
	struct pmutrace_cell cells[];
};

/* Gives the next row's cells, or NULL at the end. */
int pt_table_next_row(struct pmutrace_cursor *cursor, const struct pmutrace_cell **cells,
		      struct pmutrace_error **err);
/* Pass over the rest of the current batch, or over the next one. The count is 0 at the end. */
int pt_table_skip_rows(struct pmutrace_cursor *cursor, size_t *count, struct pmutrace_error **err);

static inline void pt_table_cursor_free_at(struct pmutrace_cursor **cursor)
{
	pmutrace_cursor_free(*cursor);
}
#define PT_AUTO_TABLE_CURSOR PT_CLEANUP(pt_table_cursor_free_at)
