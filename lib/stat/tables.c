// SPDX-License-Identifier: MIT
/* Counts and metrics as tables. */
#include <math.h>

#include "stat/stat.h"
#include "table/table.h"

#define KEY PMUTRACE_COLUMN_KEY
#define DETAIL PMUTRACE_COLUMN_DETAIL

enum key_column {
	CPU,
	SOCKET,
	DIE,
	CORE,
	PID,
	TID,
	COMM,
	CGROUP_ID,
	CGROUP,
	KEY_COLUMNS
};

static const struct pmutrace_column key_columns[KEY_COLUMNS] = {
	[CPU] = { "cpu", PMUTRACE_CELL_INTEGER, KEY },
	[SOCKET] = { "socket", PMUTRACE_CELL_INTEGER, KEY },
	[DIE] = { "die", PMUTRACE_CELL_INTEGER, KEY },
	[CORE] = { "core", PMUTRACE_CELL_INTEGER, KEY },
	[PID] = { "pid", PMUTRACE_CELL_INTEGER, KEY },
	[TID] = { "tid", PMUTRACE_CELL_INTEGER, KEY },
	[COMM] = { "comm", PMUTRACE_CELL_TEXT, KEY },
	[CGROUP_ID] = { "cgroup_id", PMUTRACE_CELL_UNSIGNED, KEY },
	[CGROUP] = { "cgroup", PMUTRACE_CELL_TEXT, KEY },
};

/* Which of those each key has. */
static const uint32_t key_bits[PMUTRACE_BY_ATTR + 1] = {
	[PMUTRACE_BY_CPU] = 1 << CPU,
	[PMUTRACE_BY_CORE] = 1 << SOCKET | 1 << DIE | 1 << CORE,
	[PMUTRACE_BY_SOCKET] = 1 << SOCKET,
	[PMUTRACE_BY_THREAD] = 1 << PID | 1 << TID | 1 << COMM,
	[PMUTRACE_BY_PROCESS] = 1 << PID | 1 << COMM,
	[PMUTRACE_BY_CGROUP] = 1 << CGROUP_ID | 1 << CGROUP,
};

static const struct pmutrace_column count_columns[] = {
	{ "event", PMUTRACE_CELL_TEXT, KEY },
	{ "value", PMUTRACE_CELL_REAL },
	{ "unit", PMUTRACE_CELL_TEXT },
	{ "status", PMUTRACE_CELL_TEXT },
	{ "incomplete", PMUTRACE_CELL_BOOLEAN },
	{ "gone", PMUTRACE_CELL_BOOLEAN },
	{ "with_children", PMUTRACE_CELL_BOOLEAN },
	{ "raw", PMUTRACE_CELL_UNSIGNED, DETAIL },
	{ "estimate", PMUTRACE_CELL_UNSIGNED, DETAIL },
	{ "enabled_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "running_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "reason", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
	/* Only for means. */
	{ "runs", PMUTRACE_CELL_INTEGER },
	{ "spread", PMUTRACE_CELL_REAL, 0, "ratio" },
};

static const struct pmutrace_column metric_columns[] = {
	{ "metric", PMUTRACE_CELL_TEXT, KEY },
	{ "pmu", PMUTRACE_CELL_TEXT, KEY },
	{ "value", PMUTRACE_CELL_REAL },
	{ "unit", PMUTRACE_CELL_TEXT },
	{ "status", PMUTRACE_CELL_TEXT },
	{ "crossed", PMUTRACE_CELL_BOOLEAN },
	{ "raw", PMUTRACE_CELL_REAL, DETAIL },
	{ "missing", PMUTRACE_CELL_TEXT },
	{ "reason", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
};

static const struct pt_series count_series[] = {
	{ PT_SERIES_TOTAL, "value", "", "What the event counted", .by_subject = true },
	{ PT_SERIES_FLAG, "status", "count_estimated",
	  "The count is scaled up from part of the time", .equal_to = "estimated" },
	{ PT_SERIES_FLAG, "status", "count_unsupported", "The event could not be opened",
	  .equal_to = "unsupported" },
	{ PT_SERIES_FLAG, "incomplete", "count_incomplete",
	  "An unknown part is missing from the count" },
	{ PT_SERIES_FLAG, "gone", "cgroup_gone", "The cgroup has been removed", .once = true },
};
static const struct pt_exposition count_exposition = { count_series, PT_COUNT(count_series),
						       "event", "unit" };

static const struct pt_series metric_series[] = {
	{ PT_SERIES_LEVEL, "value", "metric", "The value of the metric's formula",
	  .by_subject = true },
	{ PT_SERIES_FLAG, "status", "metrics_estimated", "The metric is an estimate",
	  .equal_to = "estimated" },
	{ PT_SERIES_FLAG, "crossed", "metrics_crossed", "The metric is past its threshold" },
};
static const struct pt_exposition metric_exposition = { metric_series, PT_COUNT(metric_series),
							"metric", "unit" };

static int new_table(const struct pmutrace_stat *stat, const struct pmutrace_column *own,
		     size_t own_count, struct pmutrace_table **table, struct pmutrace_error **err)
{
	struct pmutrace_column columns[KEY_COLUMNS + PT_COUNT(count_columns)];
	size_t count = 0;

	for (enum key_column column = 0; column < KEY_COLUMNS; column++)
		if (key_bits[pt_stat_key(stat)] >> column & 1)
			columns[count++] = key_columns[column];
	memcpy(columns + count, own, own_count * sizeof(*own));
	return pt_table_new(columns, count + own_count, table, err);
}

static void add_name(struct pt_rows *rows, const char *name)
{
	pt_rows_text(rows, *name ? name : NULL);
}

/* With no row, the key is null. */
static void add_key(struct pt_rows *rows, const struct pmutrace_stat *stat,
		    const struct pmutrace_count *row)
{
	for (enum key_column column = 0; column < KEY_COLUMNS; column++) {
		if (!(key_bits[pt_stat_key(stat)] >> column & 1))
			continue;
		if (!row || (column == CGROUP_ID && !row->cgroup_id))
			pt_rows_null(rows);
		else if (column == CGROUP_ID)
			pt_rows_unsigned(rows, row->cgroup_id);
		else if (column == COMM || column == CGROUP)
			add_name(rows, row->owner);
		else
			pt_rows_id(rows, (int32_t[]){ row->cpu, row->socket, row->die, row->core,
						      row->pid, row->tid }[column]);
	}
}

static const char *status_of(const struct pt_stat_count *count, uint64_t runs)
{
	if (count->mean.count)
		return count->estimated || count->mean.count < runs ? "estimated" : "exact";
	return count->last.status == PMUTRACE_COUNT_UNSUPPORTED ? "unsupported" : "not counted";
}

static void add_mean(struct pt_rows *rows, unsigned __int128 sum, uint64_t runs)
{
	if (runs)
		pt_rows_unsigned(rows, (uint64_t)((sum + runs / 2) / runs));
	else
		pt_rows_null(rows);
}

static int tabulate_counts(const struct pmutrace_stat *stat, bool means,
			   struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	uint64_t runs = stat->elapsed.count;

	PT_TRY(new_table(stat, count_columns, PT_COUNT(count_columns) - (means ? 0 : 2), &made,
			 err));
	made->exposition = &count_exposition;
	made->totals_rise =
		runs == 1 && !(stat->mode & (PMUTRACE_READ_INTERVAL | PMUTRACE_READ_RESET));
	pt_vec_for_each (count, &stat->counts) {
		struct pt_rows *rows = &made->rows;
		uint64_t counted = count->mean.count;

		add_key(rows, stat, &count->last);
		pt_rows_text(rows, count->last.name);
		pt_rows_real(rows, counted ? count->mean.value : NAN);
		pt_rows_text(rows, count->last.unit);
		pt_rows_text(rows, status_of(count, runs));
		pt_rows_boolean(rows, count->last.flags & PMUTRACE_COUNT_GAP);
		pt_rows_boolean(rows, count->last.flags & PMUTRACE_COUNT_GONE);
		pt_rows_boolean(rows, count->last.flags & PMUTRACE_COUNT_WITH_CHILDREN);
		add_mean(rows, count->raw, counted);
		add_mean(rows, count->estimate, counted);
		pt_rows_real(rows, count->enabled_ns / (double)runs);
		pt_rows_real(rows, count->running_ns / (double)runs);
		pt_rows_text(rows, count->reason);
		if (!means)
			continue;
		pt_rows_unsigned(rows, counted);
		pt_rows_real(rows, counted > 1 ? pt_mean_spread(&count->mean) : NAN);
	}
	return pt_table_finish(&made, table, err);
}

PT_EXPORT int pmutrace_stat_counts(const struct pmutrace_stat *stat, struct pmutrace_table **table,
				   struct pmutrace_error **error)
{
	PT_REQUIRE(error, stat && table);
	return tabulate_counts(stat, true, table, error);
}

PT_EXPORT int pmutrace_counters_table(struct pmutrace_counters *counters, uint32_t mode,
				      struct pmutrace_table **table, struct pmutrace_error **error)
{
	PT_AUTO_STAT struct pmutrace_stat stat = { .mode = mode };

	PT_REQUIRE(error, counters && table && pt_stat_key(&stat) <= PMUTRACE_BY_ATTR);
	PT_TRY(pmutrace_stat_add(&stat, counters, NULL, 0, error));
	return tabulate_counts(&stat, false, table, error);
}

PT_EXPORT int pmutrace_stat_metrics(const struct pmutrace_stat *stat, struct pmutrace_table **table,
				    struct pmutrace_error **error)
{
	static const char *const statuses[] = { NULL, "exact", "estimated", "undefined",
						"unsupported" };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;

	PT_REQUIRE(error, stat && table);
	PT_TRY(new_table(stat, metric_columns, PT_COUNT(metric_columns), &made, error));
	made->exposition = &metric_exposition;
	for (size_t i = 0; i < stat->metrics.count; i++) {
		const struct pmutrace_metric_value *value = &stat->metrics.items[i].value;
		struct pt_rows *rows = &made->rows;

		add_key(rows, stat, pt_stat_metric_key(stat, i));
		pt_rows_text(rows, value->name);
		pt_rows_text(rows, value->pmu);
		pt_rows_real(rows, value->value);
		pt_rows_text(rows, value->unit);
		pt_rows_text(rows, statuses[value->status]);
		if (value->threshold >= PMUTRACE_THRESHOLD_CLEAR)
			pt_rows_boolean(rows, value->threshold == PMUTRACE_THRESHOLD_CROSSED);
		else
			pt_rows_null(rows);
		pt_rows_real(rows, value->raw);
		add_name(rows, value->missing);
		pt_rows_text(rows, stat->metrics.items[i].reason);
	}
	return pt_table_finish(&made, table, error);
}

PT_EXPORT int pmutrace_metrics_table(const struct pmutrace_metrics *metrics,
				     const struct pmutrace_metric_value *values, size_t value_size,
				     struct pmutrace_table **table, struct pmutrace_error **error)
{
	PT_AUTO_STAT struct pmutrace_stat stat = { 0 };

	PT_REQUIRE(error, metrics && values && table);
	PT_TRY(pt_stat_load_metrics(&stat, metrics, values, value_size, error));
	return pmutrace_stat_metrics(&stat, table, error);
}
