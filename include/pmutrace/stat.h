/* SPDX-License-Identifier: MIT */
/* Counts and metrics over one run or several, as tables and in the layouts of perf stat. */
#ifndef PMUTRACE_STAT_H
#define PMUTRACE_STAT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_counters;
struct pmutrace_error;
struct pmutrace_io;
struct pmutrace_metric_value;
struct pmutrace_metrics;
struct pmutrace_table;

/**
 * struct pmutrace_stat - the counts and metrics of some runs, with their means
 *
 * It keeps copies, and needs neither the counters nor the metrics afterwards. Use one on one thread
 * at a time.
 */
struct pmutrace_stat;

/**
 * struct pmutrace_stat_options - options for pmutrace_stat_new()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @mode: how each run is read, as for pmutrace_counters_read_by()
 * @reserved: 0
 */
struct pmutrace_stat_options {
	uint32_t size;
	uint32_t flags;
	uint32_t mode;
	uint32_t reserved;
};

/**
 * enum pmutrace_layout_flag - choices for perf's layouts
 * @PMUTRACE_LAYOUT_METRICS_ONLY: leave the counts out
 * @PMUTRACE_LAYOUT_HEADINGS: in text, start with a line that names the columns of an interval
 * @PMUTRACE_LAYOUT_CPU_TIMES: in text with a title, end with the user and system times
 * @PMUTRACE_LAYOUT_SUPPORTED_ONLY: leave out the metrics that are PMUTRACE_METRIC_UNSUPPORTED
 */
enum pmutrace_layout_flag {
	PMUTRACE_LAYOUT_METRICS_ONLY = 1 << 0,
	PMUTRACE_LAYOUT_HEADINGS = 1 << 1,
	PMUTRACE_LAYOUT_CPU_TIMES = 1 << 2,
	PMUTRACE_LAYOUT_SUPPORTED_ONLY = 1 << 3
};

/**
 * struct pmutrace_layout_options - options for pmutrace_stat_write() and pmutrace_metrics_write()
 * @size: the size of this struct
 * @flags: PMUTRACE_LAYOUT_* bits
 * @format: a PMUTRACE_TABLE_* format: text, CSV as by perf stat -x, JSON as by perf stat -j;
 *          or Prometheus's, which shows only the counts and metrics with their keys
 * @reserved: 0
 * @separator: what goes between the fields of CSV; NULL for a comma
 * @title: in text, what was counted, for a heading above and the elapsed time below; or NULL
 * @cgroup: the target's name, which perf shows after the event; or NULL
 * @time_ns: the end of this interval, which starts each line; 0 if there are no intervals
 * @user_ns: the time for PMUTRACE_LAYOUT_CPU_TIMES
 * @system_ns: likewise
 * @io: a descriptor or memory to write to in place of the path, or NULL
 */
struct pmutrace_layout_options {
	uint32_t size;
	uint32_t flags;
	uint32_t format;
	uint32_t reserved;
	const char *separator;
	const char *title;
	const char *cgroup;
	uint64_t time_ns;
	uint64_t user_ns;
	uint64_t system_ns;
	struct pmutrace_io *io;
};

/**
 * pmutrace_stat_new() - start to gather runs
 * @options: the options, or NULL for each event's total
 * @stat: gets the handle, with no run
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_stat_new(const struct pmutrace_stat_options *options, struct pmutrace_stat **stat,
		      struct pmutrace_error **error);

/**
 * pmutrace_stat_add() - read counters, as one more run
 * @stat: the runs so far
 * @counters: the counters; each run may have its own, of the same events
 * @metrics: the metrics whose events they count, to evaluate for each key; or NULL
 * @elapsed_ns: how long the run took, from which rates are worked out; or 0
 * @error: gets the details of a failure; may be NULL
 *
 * Rows are matched with those of earlier runs by their order. A failure adds nothing.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_INVALID if the rows do not match.
 */
int pmutrace_stat_add(struct pmutrace_stat *stat, struct pmutrace_counters *counters,
		      const struct pmutrace_metrics *metrics, uint64_t elapsed_ns,
		      struct pmutrace_error **error);

/**
 * pmutrace_stat_counts() - get the means of the counts as a table
 * @stat: the runs
 * @table: gets the rows, with the columns of pmutrace_counters_table()
 * @error: gets the details of a failure; may be NULL
 *
 * Two more columns follow: "runs", how many had a value, and "spread", the standard error of the
 * mean as a fraction of it.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_stat_counts(const struct pmutrace_stat *stat, struct pmutrace_table **table,
			 struct pmutrace_error **error);

/**
 * pmutrace_stat_metrics() - get the means of the metrics as a table
 * @stat: the runs
 * @table: gets the rows, with the columns of the key and then those of pmutrace_metrics_table()
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_stat_metrics(const struct pmutrace_stat *stat, struct pmutrace_table **table,
			  struct pmutrace_error **error);

/**
 * pmutrace_stat_write() - write the means as perf stat would
 * @stat: the runs, at least one
 * @path: the file, which appears whole or not at all; may be NULL with an io
 * @options: the options, or NULL for text
 * @error: gets the details of a failure; may be NULL
 *
 * With several runs, a line of JSON also has "runs": each run's value, or null if it had none.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_stat_write(const struct pmutrace_stat *stat, const char *path,
			const struct pmutrace_layout_options *options,
			struct pmutrace_error **error);

/**
 * pmutrace_stat_reset() - forget every run, as before the next interval
 * @stat: the runs, or NULL
 */
void pmutrace_stat_reset(struct pmutrace_stat *stat);

/**
 * pmutrace_stat_free() - release the runs
 * @stat: the runs, or NULL
 */
void pmutrace_stat_free(struct pmutrace_stat *stat);

/**
 * pmutrace_counters_table() - read counters into a table
 * @counters: the counters, running or stopped
 * @mode: as for pmutrace_counters_read_by()
 * @table: gets a row for each key and event
 * @error: gets the details of a failure; may be NULL
 *
 * The key's columns come first: "cpu"; "socket", "die" and "core"; "socket"; "pid", "tid" and
 * "comm"; "pid" and "comm"; or "cgroup_id" and "cgroup". Then come "event", "value" and "unit";
 * "status", which is "exact", "estimated", "not counted" or "unsupported"; "incomplete", for
 * PMUTRACE_COUNT_GAP; "gone" and "with_children", for PMUTRACE_COUNT_GONE and
 * PMUTRACE_COUNT_WITH_CHILDREN; "raw", "estimate", "enabled_ns" and "running_ns"; and "reason",
 * which says why a value is null where that is known.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_counters_table(struct pmutrace_counters *counters, uint32_t mode,
			    struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_metrics_table() - put evaluated metrics into a table
 * @metrics: the metrics
 * @values: the rows that an evaluation of them gave
 * @value_size: the size of one of @values
 * @table: gets a row for each metric
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are "metric", "pmu", "value" and "unit"; "status", which is "exact", "estimated",
 * "undefined" or "unsupported"; "crossed", the threshold's verdict; "raw", "missing" and "reason".
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_metrics_table(const struct pmutrace_metrics *metrics,
			   const struct pmutrace_metric_value *values, size_t value_size,
			   struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_metrics_write() - write evaluated metrics as pmutrace-metric does
 * @metrics: the metrics
 * @values: the rows that an evaluation of them gave
 * @value_size: the size of one of @values
 * @path: the file, which appears whole or not at all; may be NULL with an io
 * @options: NULL for text; or a format of text or JSON, an io and PMUTRACE_LAYOUT_SUPPORTED_ONLY
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_metrics_write(const struct pmutrace_metrics *metrics,
			   const struct pmutrace_metric_value *values, size_t value_size,
			   const char *path, const struct pmutrace_layout_options *options,
			   struct pmutrace_error **error);

#ifdef __cplusplus
}
#endif

#endif
