// SPDX-License-Identifier: MIT
/* A tally of latencies as a table. */
#include <inttypes.h>

#include "attach/probes.h"
#include "base/histogram.h"
#include "table/table.h"
#include "tally/latency.h"

#define KEY PMUTRACE_COLUMN_KEY
#define BY_TASK (PT_BPF_BY_PROCESS | PT_BPF_BY_THREAD)
#define MOST_COLUMNS 16

_Static_assert(PT_BPF_BUCKET_BITS == PT_HISTOGRAM_BITS, "the programs use the same buckets");

static const struct {
	uint32_t keys; /* it is there with any of these */
	struct pmutrace_column column;
} key_columns[] = {
	{ PT_BPF_BY_BUCKET, { "probe", PMUTRACE_CELL_TEXT, KEY } },
	{ BY_TASK, { "pid", PMUTRACE_CELL_INTEGER, KEY } },
	{ PT_BPF_BY_THREAD, { "tid", PMUTRACE_CELL_INTEGER, KEY } },
	{ BY_TASK, { "comm", PMUTRACE_CELL_TEXT, KEY } },
	{ PT_BPF_BY_CPU, { "cpu", PMUTRACE_CELL_INTEGER, KEY } },
};

static const struct pmutrace_column summary_columns[] = {
	{ "calls", PMUTRACE_CELL_INTEGER },
	{ "unfinished", PMUTRACE_CELL_INTEGER },
	{ "total_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "p50_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "p99_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "max_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "incomplete", PMUTRACE_CELL_BOOLEAN, PMUTRACE_COLUMN_DETAIL },
};

static const struct pmutrace_column bucket_columns[] = {
	{ "low_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "high_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	{ "count", PMUTRACE_CELL_INTEGER },
	{ "sum_ns", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_DETAIL, "ns" },
};

static const struct pt_series summary_series[] = {
	{ PT_SERIES_TOTAL, "calls", "latency_calls", "The calls that have ended" },
	{ PT_SERIES_LEVEL, "unfinished", "latency_unfinished", "The calls not seen to end" },
	{ PT_SERIES_TOTAL, "total_ns", "latency_spent", "The time in the calls that have ended" },
	{ PT_SERIES_LEVEL, "p50_ns", "latency_p50", "The median time of a call" },
	{ PT_SERIES_LEVEL, "p99_ns", "latency_p99", "The time that 99% of the calls are within" },
	{ PT_SERIES_LEVEL, "max_ns", "latency_max", "The time of the longest call" },
	{ PT_SERIES_FLAG, "incomplete", "latency_incomplete", "Some calls are in no histogram" },
};
static const struct pt_series bucket_series = { PT_SERIES_HISTOGRAM, "count",
						"latency",	     "The time of a call",
						.low = "low_ns",     .sum = "sum_ns" };
static const struct pt_exposition expositions[] = { { summary_series, PT_COUNT(summary_series) },
						    { &bucket_series, 1 } };

/* The buckets of one function and key. */
struct histogram {
	const struct pt_bpf_entry *key; /* NULL for the calls that found no room */
	const struct pt_bpf_entry *const *buckets;
	size_t count;
	uint32_t function;
	uint64_t values[PT_BPF_SPAN_VALUES];
};

struct reading {
	PT_VEC(const struct pt_bpf_entry *) entries;
	PT_VEC(struct histogram) histograms;
};

static void reading_done(struct reading *reading)
{
	pt_vec_free(&reading->entries);
	pt_vec_free(&reading->histograms);
}

static int compare_keys(const struct pt_bpf_key *a, const struct pt_bpf_key *b)
{
	uint64_t left[] = { a->uid, a->pid, a->tid, a->start_ns, a->cpu };
	uint64_t right[] = { b->uid, b->pid, b->tid, b->start_ns, b->cpu };

	for (size_t i = 0; i < PT_COUNT(left); i++)
		if (left[i] != right[i])
			return PT_COMPARE(left[i], right[i]);
	return 0;
}

static int by_key(const void *a, const void *b)
{
	const struct pt_bpf_key *left = &(*(const struct pt_bpf_entry *const *)a)->key;
	const struct pt_bpf_key *right = &(*(const struct pt_bpf_entry *const *)b)->key;

	return compare_keys(left, right) ?: PT_COMPARE(left->cgroup, right->cgroup);
}

static int by_total(const void *a, const void *b)
{
	const struct histogram *left = a, *right = b;
	int order = PT_COMPARE(right->values[PT_BPF_TOTAL], left->values[PT_BPF_TOTAL]);

	return order ?: compare_keys(&left->key->key, &right->key->key);
}

static void add_values(struct histogram *histogram, const struct pt_bpf_entry *entry)
{
	uint64_t *values = histogram->values;

	for (int i = 0; i < PT_BPF_LONGEST; i++)
		values[i] += entry->values[i];
	values[PT_BPF_LONGEST] = PT_MAX(values[PT_BPF_LONGEST], entry->values[PT_BPF_LONGEST]);
}

/* False if memory ran out. A key's count of starts sorts last, and is none of its buckets. */
static bool gather(const struct pt_sums *table, struct reading *reading)
{
	struct histogram *last = NULL;

	for (size_t i = 1; i < pt_sums_row_count(table); i++)
		if (!pt_vec_push(&reading->entries, pt_sums_row(table, i)))
			return false;
	pt_vec_sort(&reading->entries, by_key);
	pt_vec_for_each (entry, &reading->entries) {
		if (!last || compare_keys(&last->key->key, &(*entry)->key)) {
			if (!(last = pt_vec_add(&reading->histograms)))
				return false;
			*last = (struct histogram){ .buckets = entry,
						    .function = (*entry)->key.uid };
		}
		/* The row of starts has the latest name. */
		last->key = *entry;
		last->count += (*entry)->key.cgroup != PT_BPF_STARTS_BUCKET;
		add_values(last, *entry);
	}
	pt_vec_sort(&reading->histograms, by_total);
	return true;
}

/* The middle of the bucket that holds it, or its longest time where that is nearer or exact. */
static void add_percentile(struct pt_rows *rows, const struct histogram *histogram,
			   unsigned int percent)
{
	uint64_t calls = histogram->values[PT_BPF_CALLS];
	uint64_t rank = calls - pt_mul_div(calls, 100 - percent, 100), seen = 0;

	for (size_t i = 0; i < histogram->count; i++) {
		const struct pt_bpf_entry *bucket = histogram->buckets[i];
		uint64_t low = pt_histogram_low(bucket->key.cgroup);
		uint64_t middle = low + (pt_histogram_low(bucket->key.cgroup + 1) - low) / 2;
		uint64_t longest = bucket->values[PT_BPF_LONGEST];

		seen += bucket->values[PT_BPF_CALLS];
		if (seen >= rank) {
			pt_rows_unsigned(rows, seen == rank ? longest : PT_MIN(middle, longest));
			return;
		}
	}
	pt_rows_null(rows);
}

static void add_key(struct pt_rows *rows, const struct pmutrace_latency *latency,
		    const struct histogram *histogram)
{
	const struct pt_bpf_entry *entry = histogram->key;
	uint32_t keys = latency->table.keys, function = histogram->function;

	pt_rows_text(rows, function == PT_NONE ? NULL : latency->names.items[function].name);
	if (keys & BY_TASK)
		pt_rows_id(rows, entry ? (int64_t)entry->pid : -1);
	if (keys & PT_BPF_BY_THREAD)
		pt_rows_id(rows, entry ? (int64_t)entry->tid : -1);
	if (keys & BY_TASK)
		pt_rows_text(rows, entry ? entry->name : NULL);
	if (keys & PT_BPF_BY_CPU)
		pt_rows_id(rows, entry ? (int64_t)entry->key.cpu : -1);
}

static uint64_t unfinished(const struct histogram *histogram)
{
	const uint64_t *values = histogram->values;

	return values[PT_BPF_STARTS] - PT_MIN(values[PT_BPF_STARTS], values[PT_BPF_CALLS]);
}

/* When the table is full, a call's start and its end may be counted in different rows. */
static void add_summary(struct pt_rows *rows, const struct pmutrace_latency *latency,
			const struct histogram *histogram, bool full)
{
	const uint64_t *values = histogram->values;
	bool escaped = histogram->function != PT_NONE && unfinished(histogram) &&
		       latency->names.items[histogram->function].escapes;

	add_key(rows, latency, histogram);
	pt_rows_unsigned(rows, values[PT_BPF_CALLS]);
	pt_rows_id(rows, full ? -1 : (int64_t)unfinished(histogram));
	pt_rows_unsigned(rows, values[PT_BPF_TOTAL]);
	add_percentile(rows, histogram, 50);
	add_percentile(rows, histogram, 99);
	pt_rows_id(rows, values[PT_BPF_CALLS] ? (int64_t)values[PT_BPF_LONGEST] : -1);
	pt_rows_boolean(rows, full || escaped || latency->attach.incomplete);
}

/* A row takes the buckets whose numbers differ only in that many low bits. */
static void add_buckets(struct pt_rows *rows, const struct pmutrace_latency *latency,
			const struct histogram *histogram, unsigned int bits)
{
	for (size_t i = 0; i < histogram->count;) {
		uint32_t group = histogram->buckets[i]->key.cgroup >> bits;
		struct histogram part = { 0 };

		for (; i < histogram->count && histogram->buckets[i]->key.cgroup >> bits == group;
		     i++)
			add_values(&part, histogram->buckets[i]);
		add_key(rows, latency, histogram);
		pt_rows_unsigned(rows, pt_histogram_low(group << bits));
		pt_rows_unsigned(rows, pt_histogram_low((group + 1) << bits) - 1);
		pt_rows_unsigned(rows, part.values[PT_BPF_CALLS]);
		pt_rows_unsigned(rows, part.values[PT_BPF_TOTAL]);
	}
}

static int new_table(const struct pmutrace_latency *latency, bool buckets,
		     struct pmutrace_table **table, struct pmutrace_error **err)
{
	struct pmutrace_column columns[MOST_COLUMNS];
	size_t count = 0;

	for (size_t i = 0; i < PT_COUNT(key_columns); i++)
		if (key_columns[i].keys & latency->table.keys)
			columns[count++] = key_columns[i].column;
	for (size_t i = 0; i < (buckets ? PT_COUNT(bucket_columns) : PT_COUNT(summary_columns));
	     i++)
		columns[count++] = buckets ? bucket_columns[i] : summary_columns[i];
	PT_TRY(pt_table_new(columns, count, table, err));
	(*table)->exposition = &expositions[buckets];
	(*table)->totals_rise = true;
	return 0;
}

static void add_notes(struct pmutrace_table *table, const struct pmutrace_latency *latency,
		      const struct reading *reading)
{
	pt_vec_for_each (histogram, &reading->histograms) {
		if (!unfinished(histogram) || !latency->names.items[histogram->function].escapes)
			continue;
		pt_table_note(
			table,
			"Some functions, such as %s, may end by a jump to code that could not "
			"be probed. Such calls are unfinished.",
			latency->names.items[histogram->function].name);
		break;
	}
	if (latency->attach.incomplete)
		pt_table_note(table, "Some tasks may have gone without their probes.");
	if (!latency->was_started)
		pt_table_note(table, "Timing has not been started.");
}

/* With no keys, a function that was never called has a row too. */
static int add_idle(struct pt_rows *rows, const struct pmutrace_latency *latency,
		    const struct reading *reading, bool full, struct pmutrace_error **err)
{
	PT_AUTOFREE bool *called = calloc(latency->names.count, sizeof(*called));

	if (!called)
		return pt_no_memory(err);
	pt_vec_for_each (histogram, &reading->histograms)
		called[histogram->function] = true;
	for (uint32_t i = 0; i < latency->names.count; i++)
		if (!called[i])
			add_summary(rows, latency, &(struct histogram){ .function = i }, full);
	return 0;
}

PT_EXPORT int pmutrace_latency_table(struct pmutrace_latency *latency, uint32_t view,
				     struct pmutrace_table **table, struct pmutrace_error **error)
{
	PT_CLEANUP(reading_done) struct reading reading = { 0 };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	struct histogram rest = { .function = PT_NONE };
	bool summary = view == PMUTRACE_HISTOGRAM_SUMMARY;

	PT_REQUIRE(error, latency && table && view <= PMUTRACE_HISTOGRAM_OCTAVES);
	pt_attach_check_pins(&latency->attach);
	PT_TRY(pt_sums_collect(&latency->table, error));
	if (!gather(&latency->table, &reading))
		return pt_no_memory(error);
	PT_TRY(new_table(latency, !summary, &made, error));
	add_values(&rest, pt_sums_row(&latency->table, 0));

	bool full = rest.values[PT_BPF_CALLS] || rest.values[PT_BPF_STARTS];

	pt_vec_for_each (histogram, &reading.histograms) {
		if (summary)
			add_summary(&made->rows, latency, histogram, full);
		else
			add_buckets(&made->rows, latency, histogram,
				    view == PMUTRACE_HISTOGRAM_OCTAVES ? PT_HISTOGRAM_BITS : 0);
	}
	if (summary && latency->table.keys == PT_BPF_BY_BUCKET)
		PT_TRY(add_idle(&made->rows, latency, &reading, full, error));
	if (summary && full)
		add_summary(&made->rows, latency, &rest, true);
	if (full)
		pt_table_note(made, "All %u buckets are taken, so %" PRIu64 " calls found no room.",
			      latency->table.max_rows, rest.values[PT_BPF_CALLS]);
	add_notes(made, latency, &reading);
	return pt_table_finish(&made, table, error);
}
