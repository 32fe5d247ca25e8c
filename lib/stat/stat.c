// SPDX-License-Identifier: MIT
/* Taking in runs. */
#include "stat/stat.h"

#include <math.h>
#include <pmutrace/events.h>

#include "base/sized.h"

/* What one run adds, with its strings kept already. Starts zeroed. */
struct run {
	PT_VEC(struct pmutrace_count) rows;
	PT_VEC(const char *) reasons;
	PT_VEC(struct pt_stat_metric) metrics;
	size_t events_per_key, metrics_per_key;
};

static void add_to_mean(struct pt_mean *mean, double value)
{
	double step = value - mean->value;

	mean->value += step / (double)++mean->count;
	mean->squares += step * (value - mean->value);
}

double pt_mean_spread(const struct pt_mean *mean)
{
	double count = (double)mean->count;

	return count < 2 || mean->value == 0 ?
		       0 :
		       sqrt(mean->squares / (count - 1) / count) / mean->value;
}

/* Point to a copy instead. NULL stays so. False if memory ran out. */
static bool keep(struct pmutrace_stat *stat, const char **string)
{
	uint32_t index = *string ? pt_intern_add(&stat->strings, *string, strlen(*string)) : 0;

	if (*string && index != PT_NONE)
		*string = stat->strings.all.items[index].bytes;
	return index != PT_NONE;
}

static const char *words_of(const struct pmutrace_error *reason)
{
	return reason ? pmutrace_error_describe(reason) : NULL;
}

static int read_rows(struct pmutrace_counters *counters, uint32_t mode, struct run *run,
		     struct pmutrace_error **err)
{
	for (size_t needed = 16;;) {
		PT_AUTO_ERROR struct pmutrace_error *failure = NULL;

		if (!pt_vec_reserve(&run->rows, needed))
			return pt_no_memory(err);

		int rc = pmutrace_counters_read_by(counters, mode, run->rows.items,
						   sizeof(*run->rows.items), run->rows.capacity,
						   &needed, &failure);

		if (rc == PMUTRACE_E_SHORT_BUFFER)
			continue;
		run->rows.count = rc ? 0 : needed;
		return rc ? pt_error_move(err, &failure) : 0;
	}
}

static int read_counts(struct pmutrace_stat *stat, struct pmutrace_counters *counters,
		       struct run *run, struct pmutrace_error **err)
{
	PT_TRY(read_rows(counters, stat->mode, run, err));
	pt_vec_for_each (row, &run->rows) {
		const char *reason =
			row->status > PMUTRACE_COUNT_ESTIMATED ?
				words_of(pmutrace_counters_reason(counters, row->event)) :
				NULL;

		if (!keep(stat, &row->name) || !keep(stat, &row->unit) ||
		    !keep(stat, &row->owner) || !keep(stat, &reason) ||
		    !pt_vec_push(&run->reasons, reason))
			return pt_no_memory(err);
	}
	return 0;
}

static bool keep_metric(struct pmutrace_stat *stat, struct pt_stat_metric *metric)
{
	struct pmutrace_metric_value *value = &metric->value;

	return keep(stat, &value->name) && keep(stat, &value->pmu) && keep(stat, &value->unit) &&
	       keep(stat, &value->missing) && keep(stat, &metric->reason);
}

static int evaluate(struct pmutrace_stat *stat, const struct pmutrace_metrics *metrics,
		    struct run *run, struct pmutrace_error **err)
{
	size_t width = run->events_per_key =
		pmutrace_events_count(pmutrace_metrics_events(metrics));
	size_t count = run->metrics_per_key = pmutrace_metrics_count(metrics);
	PT_AUTOFREE struct pmutrace_metric_value *values = calloc(count + 1, sizeof(*values));

	if (!values)
		return pt_no_memory(err);
	if (width && (run->rows.count % width || pt_stat_key(stat) == PMUTRACE_BY_ATTR))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "metrics need a row for each of their own events");
	for (size_t key = 0; key < (width ? run->rows.count / width : 1); key++) {
		PT_TRY(pmutrace_metrics_evaluate(metrics, run->rows.items + key * width,
						 sizeof(*run->rows.items), width, values,
						 sizeof(*values), count, err));
		for (size_t i = 0; i < count; i++) {
			struct pt_stat_metric metric = {
				values[i], words_of(pmutrace_metrics_reason(metrics, i))
			};

			if (!keep_metric(stat, &metric) || !pt_vec_push(&run->metrics, metric))
				return pt_no_memory(err);
		}
	}
	return 0;
}

int pt_stat_load_metrics(struct pmutrace_stat *stat, const struct pmutrace_metrics *metrics,
			 const struct pmutrace_metric_value *values, size_t value_size,
			 struct pmutrace_error **err)
{
	PT_TRY(pt_row_check(value_size, err));
	stat->metrics_per_key = pmutrace_metrics_count(metrics);
	for (size_t i = 0; i < stat->metrics_per_key; i++) {
		struct pt_stat_metric metric = { .reason = words_of(
							 pmutrace_metrics_reason(metrics, i)) };
		const struct pmutrace_metric_value *value = &metric.value;

		PT_TRY(pt_row_load(&metric.value, values, value_size, i, err));
		if (!value->name || !value->pmu || !value->unit || !value->missing ||
		    !value->status || value->status > PMUTRACE_METRIC_UNSUPPORTED ||
		    value->threshold > PMUTRACE_THRESHOLD_CROSSED)
			return pt_fail(err, PMUTRACE_E_INVALID, "row %zu is not from an evaluation",
				       i);
		if (!keep_metric(stat, &metric) || !pt_vec_push(&stat->metrics, metric))
			return pt_no_memory(err);
	}
	return 0;
}

/* Returns the run's value, or NaN. */
static double add_count(struct pt_stat_count *count, const struct pmutrace_count *row,
			const char *reason)
{
	uint32_t flags = count->last.flags | row->flags;

	count->last = *row;
	count->last.flags = flags;
	count->reason = reason ? reason : count->reason;
	count->enabled_ns += (double)row->enabled_ns;
	count->running_ns += (double)row->running_ns;
	if (row->status > PMUTRACE_COUNT_ESTIMATED)
		return NAN;
	count->estimated |= row->status == PMUTRACE_COUNT_ESTIMATED;
	count->raw += row->raw;
	count->estimate += row->estimate;
	add_to_mean(&count->mean, row->value);
	return row->value;
}

/* A mean is no better than its worst run. runs counts this one. */
static void add_metric(struct pt_stat_metric *mean, struct pt_stat_metric run, uint64_t runs)
{
	const struct pmutrace_metric_value *before = &mean->value;
	struct pmutrace_metric_value *value = &run.value;

	if (runs > 1) {
		value->raw = before->raw + (value->raw - before->raw) / (double)runs;
		value->value = before->value + (value->value - before->value) / (double)runs;
		if (value->threshold != before->threshold)
			value->threshold = PMUTRACE_THRESHOLD_UNKNOWN;
		if (value->status < before->status) {
			value->status = before->status;
			value->missing = before->missing;
		}
	}
	*mean = run;
}

static int check_match(const struct pmutrace_stat *stat, const struct run *run,
		       struct pmutrace_error **err)
{
	if (run->rows.count != stat->counts.count)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "the runs cannot be averaged: their CPUs or threads differ");

	bool same = run->metrics.count == stat->metrics.count;

	/* Equal strings are kept once. */
	for (size_t i = 0; i < run->rows.count; i++)
		same &= run->rows.items[i].name == stat->counts.items[i].last.name;
	for (size_t i = 0; same && i < run->metrics.count; i++)
		same = run->metrics.items[i].value.name == stat->metrics.items[i].value.name;
	return same ? 0 :
		      pt_fail(err, PMUTRACE_E_INVALID,
			      "the runs cannot be averaged: their events or metrics differ");
}

static int add_run(struct pmutrace_stat *stat, const struct run *run, uint64_t elapsed_ns,
		   struct pmutrace_error **err)
{
	bool first = !stat->elapsed.count;

	if (!first)
		PT_TRY(check_match(stat, run, err));
	if (!pt_vec_reserve(&stat->values, run->rows.count) ||
	    (first && (!pt_vec_reserve(&stat->counts, run->rows.count) ||
		       !pt_vec_reserve(&stat->metrics, run->metrics.count))))
		return pt_no_memory(err);
	add_to_mean(&stat->elapsed, (double)elapsed_ns / PT_NS_PER_S);
	stat->events_per_key = run->events_per_key;
	stat->metrics_per_key = run->metrics_per_key;
	stat->counts.count = run->rows.count;
	stat->metrics.count = run->metrics.count;
	for (size_t i = 0; i < run->rows.count; i++) {
		if (first)
			stat->counts.items[i] = (struct pt_stat_count){ 0 };
		stat->values.items[stat->values.count++] = add_count(
			&stat->counts.items[i], &run->rows.items[i], run->reasons.items[i]);
	}
	for (size_t i = 0; i < run->metrics.count; i++)
		add_metric(&stat->metrics.items[i], run->metrics.items[i], stat->elapsed.count);
	return 0;
}

static void free_run(struct run *run)
{
	pt_vec_free(&run->rows);
	pt_vec_free(&run->reasons);
	pt_vec_free(&run->metrics);
}

PT_EXPORT int pmutrace_stat_add(struct pmutrace_stat *stat, struct pmutrace_counters *counters,
				const struct pmutrace_metrics *metrics, uint64_t elapsed_ns,
				struct pmutrace_error **error)
{
	PT_CLEANUP(free_run) struct run run = { 0 };

	PT_REQUIRE(error, stat && counters);
	PT_TRY(read_counts(stat, counters, &run, error));
	if (metrics)
		PT_TRY(evaluate(stat, metrics, &run, error));
	return add_run(stat, &run, elapsed_ns, error);
}

PT_EXPORT int pmutrace_stat_new(const struct pmutrace_stat_options *options,
				struct pmutrace_stat **stat, struct pmutrace_error **error)
{
	struct pmutrace_stat_options chosen;

	PT_REQUIRE(error, stat);
	PT_TRY(pt_options(&chosen, options, 0, error));

	struct pmutrace_stat empty = { .mode = chosen.mode }, *made;

	PT_REQUIRE(error, !chosen.reserved && pt_stat_key(&empty) <= PMUTRACE_BY_ATTR);
	made = malloc(sizeof(*made));
	if (!made)
		return pt_no_memory(error);
	*made = empty;
	*stat = made;
	return 0;
}

PT_EXPORT void pmutrace_stat_reset(struct pmutrace_stat *stat)
{
	if (!stat)
		return;
	pt_intern_free(&stat->strings);
	pt_vec_free(&stat->counts);
	pt_vec_free(&stat->values);
	pt_vec_free(&stat->metrics);
	*stat = (struct pmutrace_stat){ .mode = stat->mode };
}

PT_EXPORT void pmutrace_stat_free(struct pmutrace_stat *stat)
{
	pmutrace_stat_reset(stat);
	free(stat);
}
