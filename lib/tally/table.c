// SPDX-License-Identifier: MIT
/* A tally as a table. */
#include "table/table.h"

#include <inttypes.h>

#include <pmutrace/tally.h>

#include "tally/tally.h"

#define KEY PMUTRACE_COLUMN_KEY

static const struct pmutrace_column columns[] = {
	{ "event", PMUTRACE_CELL_TEXT, KEY },
	{ "pid", PMUTRACE_CELL_INTEGER, KEY },
	{ "tid", PMUTRACE_CELL_INTEGER, KEY },
	{ "comm", PMUTRACE_CELL_TEXT, KEY },
	{ "start_ns", PMUTRACE_CELL_INTEGER,
	  KEY | PMUTRACE_COLUMN_TIMESTAMP | PMUTRACE_COLUMN_DETAIL, "ns" },
	{ "cpu", PMUTRACE_CELL_INTEGER, KEY },
	{ "uid", PMUTRACE_CELL_INTEGER, KEY },
	{ "cgroup_id", PMUTRACE_CELL_INTEGER, KEY },
	{ "sum", PMUTRACE_CELL_INTEGER },
	{ "incomplete", PMUTRACE_CELL_BOOLEAN },
};

static const struct pt_series series[] = {
	{ PT_SERIES_TOTAL, "sum", "tally", "The periods of the event's samples",
	  .by_subject = true },
	{ PT_SERIES_FLAG, "incomplete", "tallies_incomplete", "Some of the event is in no sum" },
};
static const struct pt_exposition exposition = { series, PT_COUNT(series), "event" };

struct reading {
	PT_VEC(struct pmutrace_tally_row) rows;
	PT_VEC(struct pmutrace_tally_totals) totals;
};

static int read_tally(struct pmutrace_tally *tally, uint32_t flags, struct reading *reading,
		      struct pmutrace_error **err)
{
	size_t events = tally->events->events.count;

	if (!pt_vec_reserve(&reading->totals, events))
		return pt_no_memory(err);
	for (size_t needed = 256;; needed *= 2) {
		PT_AUTO_ERROR struct pmutrace_error *failure = NULL;

		if (!pt_vec_reserve(&reading->rows, needed))
			return pt_no_memory(err);

		int rc = pmutrace_tally_read(tally, flags, reading->rows.items,
					     sizeof(*reading->rows.items), reading->rows.capacity,
					     &needed, &failure);

		if (!rc) {
			reading->rows.count = needed;
			break;
		}
		if (rc != PMUTRACE_E_SHORT_BUFFER)
			return pt_error_move(err, &failure);
	}
	for (size_t i = 0; i < events; i++)
		PT_TRY(pmutrace_tally_totals(tally, i,
					     &reading->totals.items[reading->totals.count++],
					     sizeof(*reading->totals.items), err));
	return 0;
}

static int by_sum(const void *a, const void *b)
{
	const struct pmutrace_tally_row *left = a, *right = b;

	return PT_COMPARE(left->event, right->event) ?: PT_COMPARE(right->sum, left->sum);
}

static void add_row(struct pt_rows *rows, const struct pmutrace_tally_row *row,
		    const struct pmutrace_tally_totals *totals)
{
	pt_rows_text(rows, totals->name);
	pt_rows_id(rows, row->pid);
	pt_rows_id(rows, row->tid);
	/* With other keys, the name is that of just one of the tasks. */
	if (row->pid >= 0)
		pt_rows_bytes(rows, row->name, strnlen(row->name, sizeof(row->name)));
	else
		pt_rows_null(rows);
	pt_rows_id(rows, row->start_ns ? (int64_t)row->start_ns : -1);
	pt_rows_id(rows, row->cpu);
	pt_rows_id(rows, row->uid == UINT32_MAX ? -1 : (int64_t)row->uid);
	pt_rows_id(rows, row->cgroup_id ? (int64_t)row->cgroup_id : -1);
	pt_rows_unsigned(rows, row->sum);
	pt_rows_boolean(rows, totals->lost || totals->throttled || totals->gaps ||
				      totals->running_ns < totals->enabled_ns);
}

static void free_reading(struct reading *reading)
{
	pt_vec_free(&reading->rows);
	pt_vec_free(&reading->totals);
}

PT_EXPORT int pmutrace_tally_table(struct pmutrace_tally *tally, uint32_t flags,
				   struct pmutrace_table **table, struct pmutrace_error **error)
{
	PT_CLEANUP(free_reading) struct reading reading = { 0 };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;

	PT_REQUIRE(error, tally && table);
	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, error));
	made->exposition = &exposition;
	made->totals_rise = !(flags & PMUTRACE_TALLY_RESET);
	PT_TRY(read_tally(tally, flags, &reading, error));
	for (uint32_t i = 0; i < reading.totals.count; i++) {
		struct pmutrace_tally_row rest = { reading.totals.items[i].overflow,
						   .event = i,
						   .pid = -1,
						   .tid = -1,
						   .cpu = -1,
						   .uid = UINT32_MAX };

		if (!rest.sum)
			continue;
		if (!pt_vec_push(&reading.rows, rest))
			return pt_no_memory(error);
		pt_table_note(made,
			      "The tally was full, so %" PRIu64 " of %s are in a row with no key.",
			      rest.sum, reading.totals.items[i].name);
	}
	pt_vec_sort(&reading.rows, by_sum);
	pt_vec_for_each (row, &reading.rows)
		add_row(&made->rows, row, &reading.totals.items[row->event]);
	return pt_table_finish(&made, table, error);
}
