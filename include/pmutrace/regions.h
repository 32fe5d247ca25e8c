/* SPDX-License-Identifier: MIT */
/* Regions: named, nested stretches of a program's own code, and what was counted in them. */
#ifndef PMUTRACE_REGIONS_H
#define PMUTRACE_REGIONS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_events;
struct pmutrace_metrics;
struct pmutrace_table;

/**
 * struct pmutrace_regions - the counts of named regions, on any number of threads
 *
 * Any number of threads may begin and end regions and make tables at once. Each thread gets
 * counters of its own when it first begins a region, and gives them back when it exits; its counts
 * stay. The handle owns one pthread key. A forked child may only free it.
 */
struct pmutrace_regions;

/**
 * struct pmutrace_strand - one nesting of regions, for code that has no thread of its own
 *
 * It serves a goroutine or an asynchronous task. Use it on one thread at a time. Its events are
 * those of the thread that opened it, so a call that begins or ends on another is counted as a call
 * but not measured. With no events, every call is measured wherever it runs.
 */
struct pmutrace_strand;

/**
 * enum pmutrace_regions_flag - choices for regions
 * @PMUTRACE_REGIONS_MARKS: also write each region as a span, if a recording listens; see
 *                          pmutrace_marks_open()
 * @PMUTRACE_REGIONS_FROM_ENVIRONMENT: if the variable PMUTRACE_EVENTS or PMUTRACE_METRICS is set,
 *                                     measure what they name in place of what the program gives
 */
enum pmutrace_regions_flag {
	PMUTRACE_REGIONS_MARKS = 1 << 0,
	PMUTRACE_REGIONS_FROM_ENVIRONMENT = 1 << 1
};

/**
 * struct pmutrace_regions_options - options for pmutrace_regions_open()
 * @size: the size of this struct
 * @flags: PMUTRACE_REGIONS_* bits
 * @metrics: metrics to give for each path, with their events; the events must then be NULL
 * @context: the context for names from the environment; by default, that of the events
 * @every: measure only the first of every so many calls of a path on a thread, and scale the totals
 *         up; by default, all
 * @max_paths: how many paths get rows of their own; by default 4096, at most 1048576
 */
struct pmutrace_regions_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_metrics *metrics;
	struct pmutrace_context *context;
	uint32_t every;
	uint32_t max_paths;
};

/**
 * enum pmutrace_region_rows_flag - choices for the table of regions
 * @PMUTRACE_REGION_ROWS_BY_THREAD: give each living thread or strand its own rows, with the columns
 *                                  tid and comm. Those that have ended share rows with no tid.
 * @PMUTRACE_REGION_ROWS_RESET: start afresh after this table; no call falls between the two
 */
enum pmutrace_region_rows_flag {
	PMUTRACE_REGION_ROWS_BY_THREAD = 1 << 0,
	PMUTRACE_REGION_ROWS_RESET = 1 << 1
};

/**
 * struct pmutrace_regions_table_options - options for pmutrace_regions_table()
 * @size: the size of this struct
 * @flags: PMUTRACE_REGION_ROWS_* bits
 */
struct pmutrace_regions_table_options {
	uint32_t size;
	uint32_t flags;
};

/**
 * pmutrace_regions_open() - get ready to count regions
 * @events: what to count, which the handle keeps alive; or NULL for elapsed time alone, which needs
 *          no permission
 * @options: the options, or NULL for the defaults
 * @regions: gets the handle
 * @error: gets the details of a failure; may be NULL
 *
 * It opens the events on the calling thread, to find what measuring itself costs. Where the kernel
 * may not be measured they fall back to user space, and their names gain :u. An event that cannot
 * be counted gets rows with no numbers and a note, unless none can: then this fails.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_regions_open(const struct pmutrace_events *events,
			  const struct pmutrace_regions_options *options,
			  struct pmutrace_regions **regions, struct pmutrace_error **error);

/**
 * pmutrace_regions_begin() - begin a region inside the calling thread's innermost one
 * @regions: the handle
 * @name: the region's name, which is copied
 * @error: gets the details of a failure; may be NULL
 *
 * The region's path is the names of the open regions and its own, joined by "/". Call
 * pmutrace_regions_end() also if this fails: the region is then only not measured.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_regions_begin(struct pmutrace_regions *regions, const char *name,
			   struct pmutrace_error **error);

/**
 * pmutrace_regions_end() - end the calling thread's innermost region
 * @regions: the handle
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_INVALID, with nothing changed, if no region
 * is open.
 */
int pmutrace_regions_end(struct pmutrace_regions *regions, struct pmutrace_error **error);

/**
 * pmutrace_regions_table() - get what the regions that have ended have counted
 * @regions: the handle
 * @options: the options, or NULL for the totals of all threads
 * @table: gets a row for each path and each event or metric
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are path, event, calls, total, self, min, p50, p99, max, unit, estimated and
 * overhead. self is total less that of the regions inside. The four that follow it describe single
 * calls, with percentiles within 2%. estimated says that calls were skipped or counters shared, and
 * the figures scaled up. overhead is the cost of measuring that was taken off each call.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_regions_table(struct pmutrace_regions *regions,
			   const struct pmutrace_regions_table_options *options,
			   struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_regions_free() - release the handle, with every thread's counters
 * @regions: the handle, or NULL
 *
 * No other thread that has used it may be in one of its calls, or exiting, meanwhile.
 */
void pmutrace_regions_free(struct pmutrace_regions *regions);

/**
 * pmutrace_strand_open() - start a nesting of regions that is not found by its thread
 * @regions: the regions that it adds to, which it keeps alive
 * @strand: gets the strand
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_strand_open(struct pmutrace_regions *regions, struct pmutrace_strand **strand,
			 struct pmutrace_error **error);

/**
 * pmutrace_strand_begin() - as pmutrace_regions_begin(), inside the strand's innermost region
 * @strand: the strand
 * @name: the region's name, which is copied
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_strand_begin(struct pmutrace_strand *strand, const char *name,
			  struct pmutrace_error **error);

/**
 * pmutrace_strand_end() - as pmutrace_regions_end(), for the strand's innermost region
 * @strand: the strand
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_strand_end(struct pmutrace_strand *strand, struct pmutrace_error **error);

/**
 * pmutrace_strand_free() - release a strand; what it has counted stays in its regions
 * @strand: the strand, or NULL
 */
void pmutrace_strand_free(struct pmutrace_strand *strand);

#ifdef __cplusplus
}
#endif

#endif
