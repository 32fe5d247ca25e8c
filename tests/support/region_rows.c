// SPDX-License-Identifier: MIT
#include "region_rows.h"

#include <math.h>

#define MOST_COLUMNS 16

struct pmutrace_regions *regions_open(const char *events, struct pmutrace_regions_options options)
{
	struct pmutrace_events *resolved = NULL;
	struct pmutrace_regions *regions;

	options.size = sizeof(options);
	if (events) {
		test_need_user_events();
		ck_ok(pmutrace_events_resolve(NULL, events, NULL, &resolved, &test_error));
	}
	ck_ok(pmutrace_regions_open(resolved, &options, &regions, &test_error));
	pmutrace_events_free(resolved);
	return regions;
}

static double number(const struct pmutrace_table *table, const struct pmutrace_cell *cells,
		     const char *name)
{
	size_t column;

	if (pmutrace_table_find_column(table, name, &column, NULL) || !cells[column].type)
		return NAN;
	return cells[column].type == PMUTRACE_CELL_BOOLEAN ? (double)cells[column].integer :
							     cells[column].real;
}

void regions_read(struct pmutrace_regions *regions, uint32_t flags, struct region_rows *all)
{
	struct pmutrace_regions_table_options options = { sizeof(options), flags };
	struct pmutrace_cell cells[MOST_COLUMNS];
	struct pmutrace_cursor *cursor;
	struct pmutrace_table *table;
	size_t path, event, count;

	ck_ok(pmutrace_regions_table(regions, &options, &table, &test_error));
	ck_ok(pmutrace_table_find_column(table, "path", &path, &test_error));
	ck_ok(pmutrace_table_find_column(table, "event", &event, &test_error));
	ck_ok(pmutrace_cursor_open(table, &cursor, &test_error));
	snprintf(all->notes, sizeof(all->notes), "%s", pmutrace_table_notes(table));
	for (all->count = 0;; all->count++) {
		ck_ok(pmutrace_cursor_read(cursor, cells, sizeof(*cells), MOST_COLUMNS, &count,
					   &test_error));
		if (!count || all->count == REGION_ROWS)
			break;

		struct region_row *row = &all->rows[all->count];

#define TAKE(name) .name = number(table, cells, #name)
		*row = (struct region_row){ TAKE(tid),	TAKE(calls), TAKE(total),
					    TAKE(self), TAKE(min),   TAKE(p50),
					    TAKE(p99),	TAKE(max),   TAKE(estimated) };
		snprintf(row->path, sizeof(row->path), "%s", cells[path].text);
		snprintf(row->event, sizeof(row->event), "%s", cells[event].text);
	}
	pmutrace_cursor_free(cursor);
	pmutrace_table_free(table);
}

const struct region_row *region_row(const struct region_rows *all, const char *path)
{
	for (size_t i = 0; i < all->count; i++)
		if (!strcmp(all->rows[i].path, path))
			return &all->rows[i];
	ck_abort_msg("no row has the path %s", path);
	return NULL;
}
