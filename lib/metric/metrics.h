/* SPDX-License-Identifier: MIT */
/* The inside of resolved metrics. */
#pragma once

#include <pmutrace/metrics.h>

#include "base/intern.h"
#include "event/events.h"
#include "metric/formula.h"

#define PT_INPUT_KEYS 3

/* An event that one metric reads. */
struct pt_input {
	const char *name;
	const char *core; /* the core type of the formula that names it, or "" */
	bool for_value; /* the value reads it, not just the threshold or has_event() */
	bool for_threshold;
	bool is_time; /* counted in nanoseconds, and read in seconds */
	bool is_latency; /* see latency.h */
	double mean_latency; /* then, what stands in for a figure that is not supplied; or NaN */
	uint32_t boxes; /* how many this machine has, if it is planned or a function asks */
	double counters; /* those boxes times their CPUs, if aggr_nr() asks */
	uint32_t row; /* its event in the plan, or PT_NONE */
	uint32_t keys[PT_INPUT_KEYS]; /* indexes of metrics->keys, best first; or PT_NONE */
};

/*
 * A metric as a program: its formula and its threshold, with nested metrics linked in and constants
 * folded. The literals that are left are those whose value is not known.
 */
struct pt_metric {
	struct pmutrace_metric_info info;
	struct pmutrace_error *reason; /* if not NULL, it cannot be used and has no program */
	struct pt_op *ops;
	struct pt_input *inputs;
	uint32_t op_count;
	uint32_t input_count;
	uint32_t value; /* the index of an op */
	uint32_t threshold; /* likewise, or PT_NONE */
	bool ungrouped; /* a constraint of its own, or of a nested metric, forbids one group */
	bool split; /* the plan has events of one PMU in several groups */
};

struct pmutrace_metrics {
	struct pt_refs refs;
	struct pmutrace_context *ctx;
	struct pmutrace_events *events; /* NULL if counts are supplied */
	PT_VEC(struct pt_metric) metrics;
	uint32_t most_ops; /* the op_count of the longest program */
	struct pt_intern keys; /* see pt_input_key() */
	struct pt_arena arena;
};

static inline struct pmutrace_metrics *pt_metrics_ref(const struct pmutrace_metrics *metrics)
{
	struct pmutrace_metrics *shared = (struct pmutrace_metrics *)metrics;

	pt_refs_get(&shared->refs);
	return shared;
}

/* What is known of one event when metrics are evaluated. */
struct pt_reading {
	double count;
	uint32_t status; /* PMUTRACE_COUNT_*; 0 if there is no such reading */
	uint32_t sources; /* how many boxes were summed; 0 if that is not known */
	uint32_t counters; /* likewise, but with each box once for each CPU or thread */
};

/*
 * Set key to the form in which supplied counts are matched: the core type, a space and the name, in
 * lower case, with '/' for '@' and no backslashes.
 */
void pt_input_key(struct pt_text *key, const char *core, const char *name);
/* Whether it names one of the times that formulas read in seconds. */
bool pt_is_time(const char *name);

int pt_metrics_check_output(const struct pmutrace_metrics *metrics, const void *values,
			    size_t value_size, size_t capacity, struct pmutrace_error **err);
/*
 * Evaluate every metric. With by_key, readings has one entry for each of metrics->keys, as for
 * supplied counts. Otherwise it has one for each planned event.
 */
int pt_metrics_run(const struct pmutrace_metrics *metrics, const struct pt_reading *readings,
		   bool by_key, struct pmutrace_metric_value *values, size_t value_size,
		   struct pmutrace_error **err);
