/* SPDX-License-Identifier: MIT */
/* Probes: what a file offers, and how long calls take. To count or sample one, name it as an event.
 */
#ifndef PMUTRACE_PROBES_H
#define PMUTRACE_PROBES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_filter;
struct pmutrace_table;
struct pmutrace_target;

/**
 * pmutrace_target_probes_table() - list the USDT probes and the functions of a file
 * @target: find the file as this target sees it; or NULL, as the caller does
 * @path: a file, a program on PATH or a library's short name
 * @pattern: part of a name, a whole name with wildcards, or a kind; or NULL for all
 * @table: gets a row for each place. Its columns are event, as pmutrace_events_resolve() takes it;
 *         kind, which is "usdt", "function" or "indirect"; name; file; offset; and a USDT probe's
 *         arguments.
 * @error: gets the details of a failure; may be NULL
 *
 * This needs no privilege.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_target_probes_table(const struct pmutrace_target *target, const char *path,
				 const char *pattern, struct pmutrace_table **table,
				 struct pmutrace_error **error);

/**
 * struct pmutrace_latency - a tally of how long calls take, kept as histograms in the kernel
 *
 * It needs CAP_BPF and CAP_PERFMON, and the right to write to tracefs. Use it on one thread at a
 * time. A forked child may only free it, which leaves the parent's alone.
 */
struct pmutrace_latency;

/**
 * struct pmutrace_latency_options - options for pmutrace_latency_open()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @target: what to time; by default, the calling thread. Processes with
 *          PMUTRACE_TARGET_NO_CHILDREN open and close fastest, and keep their later threads.
 * @filter: time only the calls that begin in a task that passes it; by default, all
 * @functions: each as "PATH:FUNCTION", in the syntax of a uprobe, to time from entry to return
 * @function_count: the entries in @functions
 * @from: a probe or a tracepoint at which a span begins, or NULL
 * @to: the one that ends the latest such span of the same thread, or NULL
 * @keys: PMUTRACE_TALLY_BY_PROCESS, _THREAD and _CPU bits; by default, none. The CPU is that on
 *        which a call began.
 * @max_buckets: how many buckets can be in use, over all functions and keys; by default 65536, or
 *               fewer if no more can be needed; at most 4194304
 *
 * Give @functions, or @from and @to, or both.
 */
struct pmutrace_latency_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_target *target;
	const struct pmutrace_filter *filter;
	const char *const *functions;
	size_t function_count;
	const char *from;
	const char *to;
	uint32_t keys;
	uint32_t max_buckets;
};

/**
 * enum pmutrace_histogram_view - what a row of pmutrace_latency_table() stands for
 * @PMUTRACE_HISTOGRAM_SUMMARY: a probe and a key, the largest total first. The columns are probe,
 *                              those of the keys, calls, unfinished, total_ns, p50_ns, p99_ns,
 *                              max_ns and incomplete. Percentiles are within 1.6%.
 * @PMUTRACE_HISTOGRAM_BUCKETS: a bucket that has calls, in the same order and then the shortest
 *                              first. After the keys come low_ns, high_ns, count and sum_ns. A
 *                              bucket holds the times from low_ns to high_ns, both included.
 * @PMUTRACE_HISTOGRAM_OCTAVES: likewise, with one bucket for each power of two
 */
enum pmutrace_histogram_view {
	PMUTRACE_HISTOGRAM_SUMMARY = 0,
	PMUTRACE_HISTOGRAM_BUCKETS = 1,
	PMUTRACE_HISTOGRAM_OCTAVES = 2
};

/**
 * pmutrace_latency_open() - put probes in place to time calls
 * @context: the context, or NULL
 * @options: what to time; nothing in them is kept
 * @latency: gets the handle, stopped and empty
 * @error: gets the details of a failure; may be NULL
 *
 * The target pays for the breakpoints from now until the handle is freed or its process ends.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED for a function that cannot be
 * timed without harm to the target.
 */
int pmutrace_latency_open(struct pmutrace_context *context,
			  const struct pmutrace_latency_options *options,
			  struct pmutrace_latency **latency, struct pmutrace_error **error);

/**
 * pmutrace_latency_start() - time the calls that begin from now on
 * @latency: the handle
 * @error: gets the details of a failure; may be NULL
 *
 * A command that is still held is timed from its exec, whether or not this is called.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_latency_start(struct pmutrace_latency *latency, struct pmutrace_error **error);

/**
 * pmutrace_latency_stop() - stop timing, and keep the histograms
 * @latency: the handle
 * @error: gets the details of a failure; may be NULL
 *
 * Calls that are under way stay unfinished.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_latency_stop(struct pmutrace_latency *latency, struct pmutrace_error **error);

/**
 * pmutrace_latency_table() - get the times since the open
 * @latency: the handle, running or stopped
 * @view: a PMUTRACE_HISTOGRAM_* value
 * @table: gets the table, which does not change afterwards
 * @error: gets the details of a failure; may be NULL
 *
 * A call is unfinished if it began and was not seen to end: it still runs, or an exception, a long
 * jump or an exit left it. Calls that found no room for their bucket are in a last row with no
 * probe, and the other rows are then marked as incomplete.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_latency_table(struct pmutrace_latency *latency, uint32_t view,
			   struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_latency_free() - take the probes out, and free the handle
 * @latency: the handle, or NULL
 */
void pmutrace_latency_free(struct pmutrace_latency *latency);

#ifdef __cplusplus
}
#endif

#endif
