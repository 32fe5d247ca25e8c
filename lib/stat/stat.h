/* SPDX-License-Identifier: MIT */
/* The inside of a stat. */
#pragma once

#include <pmutrace/counters.h>
#include <pmutrace/metrics.h>
#include <pmutrace/stat.h>

#include "base/error.h"
#include "base/intern.h"

/* A running mean, by Welford's method. Starts zeroed. */
struct pt_mean {
	uint64_t count;
	double value;
	double squares; /* the sum of the squared differences from the mean */
};

/* The standard error of the mean, as a fraction of it; 0 if that is unknown. */
double pt_mean_spread(const struct pt_mean *mean);

/* One key and event, over all the runs. */
struct pt_stat_count {
	struct pmutrace_count last; /* the last run's row, with the flags of them all */
	const char *reason; /* why a run had no value, or NULL */
	bool estimated; /* in any run */
	struct pt_mean mean; /* of the runs that had a value */
	unsigned __int128 raw, estimate; /* sums over those runs */
	double enabled_ns, running_ns; /* sums over all */
};

struct pt_stat_metric {
	struct pmutrace_metric_value value; /* the mean, with the status of the worst run */
	const char *reason; /* why it cannot be used, or NULL */
};

struct pmutrace_stat {
	uint32_t mode;
	struct pt_intern strings; /* all that the rows point to */
	struct pt_mean elapsed; /* in seconds; its count is that of the runs */
	PT_VEC(struct pt_stat_count) counts;
	PT_VEC(double) values; /* of each of those rows, run after run; NaN where it had none */
	PT_VEC(struct pt_stat_metric) metrics; /* each metric, key after key */
	size_t events_per_key, metrics_per_key;
};

static inline uint32_t pt_stat_key(const struct pmutrace_stat *stat)
{
	return stat->mode & (PMUTRACE_READ_INTERVAL - 1);
}

/* The count that has a metric's key. NULL if the metrics need no event, and so have no keys. */
static inline const struct pmutrace_count *pt_stat_metric_key(const struct pmutrace_stat *stat,
							      size_t index)
{
	size_t row = index / stat->metrics_per_key * stat->events_per_key;

	return row < stat->counts.count ? &stat->counts.items[row].last : NULL;
}

/* Fill an empty stat with the metrics that a caller evaluated, and with no counts. */
int pt_stat_load_metrics(struct pmutrace_stat *stat, const struct pmutrace_metrics *metrics,
			 const struct pmutrace_metric_value *values, size_t value_size,
			 struct pmutrace_error **err);

/* For a stat on the stack. */
#define PT_AUTO_STAT PT_CLEANUP(pmutrace_stat_reset)
