/* SPDX-License-Identifier: MIT */
/* Metrics: expressions over counts, and the events that they need. */
#ifndef PMUTRACE_METRICS_H
#define PMUTRACE_METRICS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_count;
struct pmutrace_error;
struct pmutrace_events;
struct pmutrace_target;

/**
 * struct pmutrace_metrics - chosen metrics, and the plan for counting them
 *
 * It never changes, so any thread may use it.
 */
struct pmutrace_metrics;

/**
 * struct pmutrace_metric_info - the definition of one metric
 * @name: its name, which matches in any case
 * @pmu: its core type on a hybrid machine, such as "cpu_atom"; otherwise empty
 * @expression: its formula, in perf's MetricExpr language
 * @threshold: a formula that is true when the value deserves attention; may be empty
 * @groups: the groups that it is in, with semicolons between them; may be empty
 * @constraint: when its events must not be grouped, such as "NO_GROUP_EVENTS_NMI"; may be empty
 * @unit: the unit of the formula's result times @scale; may be empty
 * @description: what it means; may be empty
 * @source: where it came from: a catalog's source, or "caller"
 * @scale: what the formula's result is multiplied by
 * @level: its top-down level, from 1; 0 if it has none
 * @reserved: 0
 */
struct pmutrace_metric_info {
	const char *name;
	const char *pmu;
	const char *expression;
	const char *threshold;
	const char *groups;
	const char *constraint;
	const char *unit;
	const char *description;
	const char *source;
	double scale;
	uint32_t level;
	uint32_t reserved;
};

/**
 * pmutrace_context_metrics() - list the metrics that a context knows for its machine
 * @context: the context, which the strings last as long as
 * @rows: gets the metrics, sorted by name; a hybrid metric has a row for each core type
 * @row_size: the size of one of @rows
 * @capacity: how many @rows holds; may be 0
 * @count: gets the number of rows, also when the call fails with PMUTRACE_E_SHORT_BUFFER
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_metrics(struct pmutrace_context *context, struct pmutrace_metric_info *rows,
			     size_t row_size, size_t capacity, size_t *count,
			     struct pmutrace_error **error);

/**
 * pmutrace_context_define_metric() - add a metric of the caller's own to a context
 * @context: the context
 * @info: the definition, which is copied. It needs a name and an expression; other strings may be
 *        NULL, a scale of 0 means 1, and the source and level are ignored.
 * @info_size: the size of @info
 * @error: gets the details of a failure, with the position in the formula; may be NULL
 *
 * It hides a catalog's metrics of that name, and replaces the caller's of that name and core type.
 * The names in it are looked up when it is resolved. Handles that were made earlier do not change.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SYNTAX if a formula does not parse.
 */
int pmutrace_context_define_metric(struct pmutrace_context *context,
				   const struct pmutrace_metric_info *info, size_t info_size,
				   struct pmutrace_error **error);

/**
 * pmutrace_context_set_literal() - give a literal a value in place of the machine's
 * @context: the context
 * @name: such as "#smt_on", in any case, with or without the '#'; it may be a new one
 * @value: the value, which must be finite
 * @error: gets the details of a failure; may be NULL
 *
 * Handles that were made earlier do not change.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_set_literal(struct pmutrace_context *context, const char *name, double value,
				 struct pmutrace_error **error);

/**
 * enum pmutrace_metrics_flag - choices for pmutrace_metrics_resolve()
 * @PMUTRACE_METRICS_SUPPLIED: the caller supplies the counts by name, so plan nothing, and accept
 *                             events that this machine lacks
 * @PMUTRACE_METRICS_THRESHOLDS: also count the events that only thresholds need
 * @PMUTRACE_METRICS_NO_GROUPS: count each event once, and group only what the kernel insists on
 */
enum pmutrace_metrics_flag {
	PMUTRACE_METRICS_SUPPLIED = 1 << 0,
	PMUTRACE_METRICS_THRESHOLDS = 1 << 1,
	PMUTRACE_METRICS_NO_GROUPS = 1 << 2
};

/**
 * struct pmutrace_metrics_options - options for pmutrace_metrics_resolve()
 * @size: the size of this struct
 * @flags: PMUTRACE_METRICS_* bits
 * @target: what will be counted, which decides #core_wide and #target_cpu; by default the calling
 *          thread, or the whole machine if the counts are supplied
 * @events: an event string to count as well; its events come first
 * @modifiers: modifiers for every event that the metrics need, such as "u"
 * @topdown_level: also choose the metrics of the top-down levels from 1 to this
 * @reserved: 0
 */
struct pmutrace_metrics_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_target *target;
	const char *events;
	const char *modifiers;
	uint32_t topdown_level;
	uint32_t reserved;
};

/**
 * pmutrace_metrics_resolve() - choose metrics, and plan the groups of events that they need
 * @context: the context, or NULL for a default one
 * @names: metrics, groups of metrics and wildcards, with commas between them, such as
 *         "ipc,TopdownL1"; "*" is every metric. It may be NULL if a top-down level is given.
 * @options: the options, or NULL for the defaults
 * @metrics: gets the result, with each metric once, in the order asked for
 * @error: gets the details of a failure; may be NULL
 *
 * A metric that is named and cannot be used fails the call. One that comes with a group, a level
 * or a wildcard is kept as PMUTRACE_METRIC_UNSUPPORTED, unless none at all can be used.
 *
 * Return: 0 or a negative PMUTRACE_E_* code: PMUTRACE_E_NOT_FOUND for an unknown metric, event or
 * literal, and PMUTRACE_E_SYNTAX for a bad formula or a cycle.
 */
int pmutrace_metrics_resolve(struct pmutrace_context *context, const char *names,
			     const struct pmutrace_metrics_options *options,
			     struct pmutrace_metrics **metrics, struct pmutrace_error **error);

/**
 * pmutrace_metrics_free() - release metrics
 * @metrics: the metrics, or NULL
 *
 * What was opened from their events stays valid.
 */
void pmutrace_metrics_free(struct pmutrace_metrics *metrics);

/**
 * pmutrace_metrics_count() - get the number of metrics
 * @metrics: the metrics, or NULL
 *
 * Return: the number of metrics, which is the number of rows that an evaluation gives.
 */
size_t pmutrace_metrics_count(const struct pmutrace_metrics *metrics);

/**
 * pmutrace_metrics_info() - describe one metric
 * @metrics: the metrics, which the strings last as long as
 * @index: which one, from 0
 * @info: gets the definition
 * @info_size: the size of @info
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_metrics_info(const struct pmutrace_metrics *metrics, size_t index,
			  struct pmutrace_metric_info *info, size_t info_size,
			  struct pmutrace_error **error);

/**
 * pmutrace_metrics_reason() - ask why a metric cannot be used
 * @metrics: the metrics
 * @index: which one, from 0
 *
 * Return: the cause, which lasts as long as the metrics; NULL if the metric can be used.
 */
const struct pmutrace_error *pmutrace_metrics_reason(const struct pmutrace_metrics *metrics,
						     size_t index);

/**
 * pmutrace_metrics_events() - get the events to count, in their groups
 * @metrics: the metrics
 *
 * Return: events for pmutrace_counters_open(), which the metrics own; NULL if counts are supplied.
 */
const struct pmutrace_events *pmutrace_metrics_events(const struct pmutrace_metrics *metrics);

/**
 * enum pmutrace_metric_status - how far a metric's value can be trusted
 * @PMUTRACE_METRIC_EXACT: every event was counted for all of the time
 * @PMUTRACE_METRIC_ESTIMATED: a count is an estimate, the events could not be kept in one group,
 *                             or a retirement latency is the mean from a catalog
 * @PMUTRACE_METRIC_UNDEFINED: an event was not counted, or the formula divides by zero
 * @PMUTRACE_METRIC_UNSUPPORTED: an event could not be opened or was not supplied, or the metric
 *                               cannot be used; see pmutrace_metrics_reason()
 */
enum pmutrace_metric_status {
	PMUTRACE_METRIC_EXACT = 1,
	PMUTRACE_METRIC_ESTIMATED = 2,
	PMUTRACE_METRIC_UNDEFINED = 3,
	PMUTRACE_METRIC_UNSUPPORTED = 4
};

/**
 * enum pmutrace_threshold - what a metric's threshold says
 * @PMUTRACE_THRESHOLD_NONE: the metric has no threshold
 * @PMUTRACE_THRESHOLD_UNKNOWN: the value or the threshold is undefined
 * @PMUTRACE_THRESHOLD_CLEAR: the threshold is false
 * @PMUTRACE_THRESHOLD_CROSSED: the threshold is true, so the value deserves attention
 */
enum pmutrace_threshold {
	PMUTRACE_THRESHOLD_NONE = 0,
	PMUTRACE_THRESHOLD_UNKNOWN = 1,
	PMUTRACE_THRESHOLD_CLEAR = 2,
	PMUTRACE_THRESHOLD_CROSSED = 3
};

/**
 * struct pmutrace_metric_value - one metric's result
 * @raw: what the formula gives, and what thresholds read; NaN unless it is exact or estimated
 * @value: @raw times @scale, in @unit
 * @scale: the metric's scale
 * @status: a PMUTRACE_METRIC_* status
 * @threshold: a PMUTRACE_THRESHOLD_* value
 * @name: the metric's name
 * @pmu: its core type on a hybrid machine; otherwise empty
 * @unit: the unit of @value; may be empty
 * @missing: an event that it needs and that has no count; otherwise empty
 *
 * The strings last as long as the metrics.
 */
struct pmutrace_metric_value {
	double raw;
	double value;
	double scale;
	uint32_t status;
	uint32_t threshold;
	const char *name;
	const char *pmu;
	const char *unit;
	const char *missing;
};

/**
 * pmutrace_metrics_evaluate() - evaluate metrics from the counts of their plan
 * @metrics: the metrics
 * @counts: one row for each of pmutrace_metrics_events(), in order: the totals, an interval, or the
 *          rows of one CPU or thread. Only the estimate, status, flags and sources are read.
 * @count_size: the size of one of @counts
 * @count: how many @counts holds
 * @values: gets one row for each metric
 * @value_size: the size of one of @values
 * @capacity: how many @values holds; at least pmutrace_metrics_count()
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if @capacity is too small.
 */
int pmutrace_metrics_evaluate(const struct pmutrace_metrics *metrics,
			      const struct pmutrace_count *counts, size_t count_size, size_t count,
			      struct pmutrace_metric_value *values, size_t value_size,
			      size_t capacity, struct pmutrace_error **error);

/**
 * struct pmutrace_metric_input - a count that the caller supplies
 * @name: the event, in any case, with '@' and '/' alike
 * @pmu: the core type whose metrics it serves; NULL or empty for all
 * @count: the count, summed over boxes and scaled up for multiplexing, but not multiplied by the
 *         event's scale; times are in nanoseconds
 * @status: a PMUTRACE_COUNT_* status; 0 means exact
 * @sources: how many boxes were summed; 0 means as many as this machine has, or 1
 */
struct pmutrace_metric_input {
	const char *name;
	const char *pmu;
	double count;
	uint32_t status;
	uint32_t sources;
};

/**
 * pmutrace_metrics_inputs() - list the events that one metric's value needs
 * @metrics: the metrics, which the strings last as long as
 * @index: which metric, from 0
 * @inputs: gets the name and core type of each event, with the other fields 0
 * @input_size: the size of one of @inputs
 * @capacity: how many @inputs holds; may be 0
 * @count: gets the number of rows, also when the call fails with PMUTRACE_E_SHORT_BUFFER
 * @error: gets the details of a failure; may be NULL
 *
 * Nested metrics are expanded, and branches that this machine never takes are left out.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_metrics_inputs(const struct pmutrace_metrics *metrics, size_t index,
			    struct pmutrace_metric_input *inputs, size_t input_size,
			    size_t capacity, size_t *count, struct pmutrace_error **error);

/**
 * pmutrace_metrics_evaluate_inputs() - evaluate metrics from counts that the caller supplies
 * @metrics: the metrics, usually resolved with PMUTRACE_METRICS_SUPPLIED
 * @inputs: the counts, in any order; of several for one event, the first that has a value is used
 * @input_size: the size of one of @inputs
 * @count: how many @inputs holds
 * @values: gets one row for each metric
 * @value_size: the size of one of @values
 * @capacity: how many @values holds; at least pmutrace_metrics_count()
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if @capacity is too small.
 */
int pmutrace_metrics_evaluate_inputs(const struct pmutrace_metrics *metrics,
				     const struct pmutrace_metric_input *inputs, size_t input_size,
				     size_t count, struct pmutrace_metric_value *values,
				     size_t value_size, size_t capacity,
				     struct pmutrace_error **error);

/**
 * pmutrace_metrics_evaluate_file() - evaluate metrics from saved output of `perf stat -j`
 * @metrics: the metrics, usually resolved with PMUTRACE_METRICS_SUPPLIED
 * @path: the file or pipe, of at most 256 MiB
 * @values: gets one row for each metric
 * @value_size: the size of one of @values
 * @capacity: how many @values holds; at least pmutrace_metrics_count()
 * @error: gets the details of a failure; may be NULL
 *
 * A line may add "pmu" and "sources", as in struct pmutrace_metric_input. Lines for different
 * intervals, CPUs or threads are summed.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_CORRUPT if a line cannot be read.
 */
int pmutrace_metrics_evaluate_file(const struct pmutrace_metrics *metrics, const char *path,
				   struct pmutrace_metric_value *values, size_t value_size,
				   size_t capacity, struct pmutrace_error **error);

#ifdef __cplusplus
}
#endif

#endif
