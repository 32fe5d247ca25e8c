// SPDX-License-Identifier: MIT
/* What regions have counted, as a table. */
#include <math.h>

#include "base/sized.h"
#include "region/regions.h"
#include "sys/procfs.h"
#include "table/table.h"

/* The first two are only in a table by thread. */
#define THREAD_COLUMNS 2
static const struct pmutrace_column columns[] = {
	{ "tid", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_KEY },
	{ "comm", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "path", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "event", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "calls", PMUTRACE_CELL_INTEGER },
	{ "total", PMUTRACE_CELL_REAL },
	{ "self", PMUTRACE_CELL_REAL },
	{ "min", PMUTRACE_CELL_REAL },
	{ "p50", PMUTRACE_CELL_REAL },
	{ "p99", PMUTRACE_CELL_REAL },
	{ "max", PMUTRACE_CELL_REAL },
	{ "unit", PMUTRACE_CELL_TEXT },
	{ "estimated", PMUTRACE_CELL_BOOLEAN },
	{ "overhead", PMUTRACE_CELL_REAL, PMUTRACE_COLUMN_DETAIL },
};

/* A metric's row has no overhead, and its total is a formula's value. */
static const struct pt_series series[] = {
	{ PT_SERIES_TOTAL, "calls", "regions_calls", "How often the region has ended",
	  .once = true },
	{ PT_SERIES_TOTAL, "total", "region", "What was counted in the region", .by_subject = true,
	  .total_if = "overhead" },
	{ PT_SERIES_TOTAL, "self", "region_self",
	  "What was counted in the region and in none inside it", .by_subject = true,
	  .total_if = "overhead" },
	{ PT_SERIES_LEVEL, "p50", "region_p50", "What the median call counted",
	  .by_subject = true },
	{ PT_SERIES_LEVEL, "p99", "region_p99", "The 99th percentile of what a call counted",
	  .by_subject = true },
	{ PT_SERIES_LEVEL, "max", "region_max", "The most that one call counted",
	  .by_subject = true },
	{ PT_SERIES_FLAG, "estimated", "regions_estimated", "The figures are scaled up" },
};
static const struct pt_exposition exposition = { series, PT_COUNT(series), "event", "unit" };

struct named_path {
	const char *text;
	uint32_t number;
};

struct maker {
	struct pmutrace_regions *regions;
	struct pmutrace_table *table;
	bool by_thread;
	PT_VEC(struct named_path) paths; /* in the order of the rows */
	/* For metrics: the totals and then the selves of one path's events, and what they give. */
	struct pmutrace_count *counts;
	struct pmutrace_metric_value *values;
	/* The key of the rows in hand. */
	int32_t tid;
	const char *comm, *path;
	uint64_t calls;
};

/* A region comes just before those inside it, and the overflow last. */
static int by_path(const void *a, const void *b)
{
	const struct named_path *left = a, *right = b;
	const unsigned char *x = (const unsigned char *)left->text,
			    *y = (const unsigned char *)right->text;

	if (left->number == PT_OVERFLOW_PATH || right->number == PT_OVERFLOW_PATH)
		return PT_COMPARE(right->number, left->number);
	while (*x && *x == *y)
		x++, y++;
	return PT_COMPARE(*x == '/' ? 1 : *x * 2, *y == '/' ? 1 : *y * 2);
}

struct figures {
	double total, self, spread[4], overhead;
	bool estimated;
};

static void add_row(const struct maker *maker, const char *event, const char *unit,
		    const struct figures *figures)
{
	struct pt_rows *rows = &maker->table->rows;

	if (maker->by_thread) {
		pt_rows_id(rows, maker->tid);
		pt_rows_text(rows, maker->comm);
	}
	pt_rows_text(rows, maker->path);
	pt_rows_text(rows, event);
	pt_rows_unsigned(rows, maker->calls);
	pt_rows_real(rows, figures->total);
	pt_rows_real(rows, figures->self);
	for (size_t i = 0; i < PT_COUNT(figures->spread); i++)
		pt_rows_real(rows, figures->spread[i]);
	pt_rows_text(rows, unit);
	pt_rows_boolean(rows, figures->estimated);
	pt_rows_real(rows, figures->overhead);
}

static const struct figures unknown = { NAN, NAN, { NAN, NAN, NAN, NAN }, NAN };

static void add_event(struct maker *maker, size_t index, const struct pt_region_sum *sum)
{
	const struct pt_region_event *event = &maker->regions->columns[index];
	const struct pt_histogram *calls = &sum->totals;
	struct pmutrace_count *total = &maker->counts[index], *self = total + maker->regions->width;
	bool estimated = sum->scaled || calls->count < maker->calls;

	total->status = self->status = event->reason || !calls->count ? PMUTRACE_COUNT_NOT_COUNTED :
				       estimated		      ? PMUTRACE_COUNT_ESTIMATED :
									PMUTRACE_COUNT_EXACT;
	if (total->status == PMUTRACE_COUNT_NOT_COUNTED) {
		add_row(maker, event->name, event->unit, &unknown);
		return;
	}
	total->estimate = pt_mul_div(calls->sum, maker->calls, calls->count);
	self->estimate = pt_mul_div(sum->self, maker->calls, calls->count);

	double scale = event->scale;
	struct figures figures = {
		.total = total->estimate * scale,
		.self = self->estimate * scale,
		.spread = { calls->least * scale, pt_histogram_percentile(calls, 50) * scale,
			    pt_histogram_percentile(calls, 99) * scale, calls->most * scale },
		.overhead = event->inner_cost * scale,
		.estimated = estimated,
	};

	add_row(maker, event->name, event->unit, &figures);
}

static int add_metrics(struct maker *maker, struct pmutrace_error **err)
{
	const struct pmutrace_metrics *metrics = maker->regions->metrics;
	size_t count = pmutrace_metrics_count(metrics), width = maker->regions->width;

	for (size_t half = 0; half < 2; half++)
		PT_TRY(pmutrace_metrics_evaluate(
			metrics, maker->counts + half * width, sizeof(*maker->counts), width,
			maker->values + half * count, sizeof(*maker->values), count, err));
	for (const struct pmutrace_metric_value *value = maker->values;
	     value < maker->values + count; value++) {
		PT_AUTOFREE char *name =
			pt_format(*value->pmu ? "%s [%s]" : "%s", value->name, value->pmu);
		struct figures figures = unknown;

		if (!name)
			return pt_no_memory(err);
		figures.total = value->value;
		figures.self = value[count].value;
		figures.estimated = value->status == PMUTRACE_METRIC_ESTIMATED;
		add_row(maker, name, value->unit, &figures);
	}
	return 0;
}

static int add_ledger(struct maker *maker, const struct pt_ledger *ledger,
		      struct pmutrace_error **err)
{
	pt_vec_for_each (path, &maker->paths) {
		const struct pt_region_entry *entry = path->number < ledger->entries.count ?
							      ledger->entries.items[path->number] :
							      NULL;

		if (!entry || !entry->calls)
			continue;
		maker->path = path->text;
		maker->calls = entry->calls;
		for (size_t i = 0; i < maker->regions->width; i++)
			add_event(maker, i, &entry->sums[i]);
		if (maker->regions->metrics)
			PT_TRY(add_metrics(maker, err));
	}
	return 0;
}

static int add_each_strand(struct maker *maker, struct pmutrace_error **err)
{
	struct pt_task_stat stat;

	for (const struct pmutrace_strand *strand = maker->regions->strands; strand;
	     strand = strand->next) {
		maker->tid = strand->tid;
		maker->comm = pt_task_stat(strand->tid, false, &stat) ? stat.name : NULL;
		PT_TRY(add_ledger(maker, &strand->banked, err));
	}
	maker->tid = -1;
	maker->comm = NULL;
	return add_ledger(maker, &maker->regions->ended, err);
}

static int add_totals(struct maker *maker, struct pmutrace_error **err)
{
	const struct pmutrace_regions *regions = maker->regions;
	struct pt_ledger all = { 0 };
	bool whole = pt_ledger_add_all(&all, &regions->ended, regions->width);

	for (const struct pmutrace_strand *strand = regions->strands; whole && strand;
	     strand = strand->next)
		whole = pt_ledger_add_all(&all, &strand->banked, regions->width);

	int rc = whole ? add_ledger(maker, &all, err) : pt_no_memory(err);

	pt_ledger_clear(&all, regions->width);
	return rc;
}

static void add_notes(const struct pmutrace_regions *regions, struct pmutrace_table *table)
{
	for (size_t i = 0; i < regions->width; i++)
		if (regions->columns[i].reason)
			pt_table_note(table, "%s", regions->columns[i].reason);
	if (regions->unfinished)
		pt_table_note(
			table,
			"regions that were still open when their thread ended, and are left out: %ju",
			(uintmax_t)regions->unfinished);
}

static int add_rows(struct maker *maker, struct pmutrace_error **err)
{
	struct pmutrace_regions *regions = maker->regions;

	for (struct pmutrace_strand *strand = regions->strands; strand; strand = strand->next)
		if (!pt_strand_bank(strand))
			return pt_no_memory(err);
	maker->counts = calloc(2 * regions->width, sizeof(*maker->counts));
	maker->values =
		calloc(2 * pmutrace_metrics_count(regions->metrics) + 1, sizeof(*maker->values));
	if (!maker->counts || !maker->values ||
	    !pt_vec_reserve(&maker->paths, regions->paths.all.count))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < regions->paths.all.count; i++)
		maker->paths.items[maker->paths.count++] =
			(struct named_path){ regions->paths.all.items[i].bytes, i };
	pt_vec_sort(&maker->paths, by_path);
	add_notes(regions, maker->table);
	return maker->by_thread ? add_each_strand(maker, err) : add_totals(maker, err);
}

static void reset(struct pmutrace_regions *regions)
{
	for (struct pmutrace_strand *strand = regions->strands; strand; strand = strand->next)
		pt_ledger_clear(&strand->banked, regions->width);
	pt_ledger_clear(&regions->ended, regions->width);
	regions->unfinished = 0;
}

static void maker_done(struct maker *maker)
{
	pmutrace_table_free(maker->table);
	pt_vec_free(&maker->paths);
	free(maker->counts);
	free(maker->values);
}

PT_EXPORT int pmutrace_regions_table(struct pmutrace_regions *regions,
				     const struct pmutrace_regions_table_options *options,
				     struct pmutrace_table **table, struct pmutrace_error **error)
{
	struct pmutrace_regions_table_options ours;

	PT_REQUIRE(error, regions && table);
	PT_TRY(pt_options(&ours, options,
			  PMUTRACE_REGION_ROWS_BY_THREAD | PMUTRACE_REGION_ROWS_RESET, error));

	PT_CLEANUP(maker_done)
	struct maker maker = { regions, .by_thread = ours.flags & PMUTRACE_REGION_ROWS_BY_THREAD };
	size_t skipped = maker.by_thread ? 0 : THREAD_COLUMNS;

	PT_TRY(pt_table_new(columns + skipped, PT_COUNT(columns) - skipped, &maker.table, error));
	maker.table->exposition = &exposition;
	maker.table->totals_rise = !(ours.flags & PMUTRACE_REGION_ROWS_RESET);

	PT_LOCK(&regions->lock);

	PT_TRY(add_rows(&maker, error));
	PT_TRY(pt_table_finish(&maker.table, table, error));
	if (ours.flags & PMUTRACE_REGION_ROWS_RESET)
		reset(regions);
	return 0;
}
