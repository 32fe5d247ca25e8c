/* SPDX-License-Identifier: MIT */
/* Questions about a profile, answered as tables. */
#ifndef PMUTRACE_ANALYSIS_H
#define PMUTRACE_ANALYSIS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_export_options;
struct pmutrace_job;
struct pmutrace_profile;
struct pmutrace_reader;
struct pmutrace_table;

/**
 * enum pmutrace_analysis_flag - choices for a question
 * @PMUTRACE_ANALYSIS_INLINED: treat an inlined function as a call. By default its samples belong to
 *                             the function that holds its code.
 */
enum pmutrace_analysis_flag {
	PMUTRACE_ANALYSIS_INLINED = 1 << 0
};

/**
 * enum pmutrace_top_grouping - what each row of pmutrace_profile_top() stands for
 * @PMUTRACE_TOP_BY_FUNCTION: a function
 * @PMUTRACE_TOP_BY_LINE: a line of source, with the further columns "file" and "line"
 * @PMUTRACE_TOP_BY_LIBRARY: a program, a library or the kernel
 * @PMUTRACE_TOP_BY_THREAD: a thread, with the further columns "pid", "tid" and "comm"
 * @PMUTRACE_TOP_BY_PROCESS: a process, with the further columns "pid" and "comm"
 */
enum pmutrace_top_grouping {
	PMUTRACE_TOP_BY_FUNCTION = 0,
	PMUTRACE_TOP_BY_LINE = 1,
	PMUTRACE_TOP_BY_LIBRARY = 2,
	PMUTRACE_TOP_BY_THREAD = 3,
	PMUTRACE_TOP_BY_PROCESS = 4
};

/**
 * struct pmutrace_analysis_options - the part of a recording that a question is about
 * @size: the size of this struct
 * @flags: PMUTRACE_ANALYSIS_* bits
 * @start_ns: the earliest time, on the recording's clock
 * @end_ns: the latest time; 0 for no limit
 * @span: only what a thread did inside its marked spans of this name, or NULL
 * @comm: only the threads whose name, or whose process's, fits this pattern; or NULL
 * @pids: only these processes
 * @pid_count: the entries in @pids; 0 for all
 * @tids: only these threads, and any in @pids
 * @tid_count: the entries in @tids; 0 for all
 * @event: only this event; its terms and modifiers may be left out. Where weights are added up,
 *         the default is the first event that has samples.
 * @by: a PMUTRACE_TOP_BY_* grouping, for the calls that say so
 * @reserved: 0
 * @job: for progress and cancellation, or NULL
 * @symfs: as in struct pmutrace_import_options, for a question that reads records itself
 * @clock_hz: likewise
 *
 * Every question takes these options, and refuses one that it cannot honour. They are not kept.
 */
struct pmutrace_analysis_options {
	uint32_t size;
	uint32_t flags;
	uint64_t start_ns;
	uint64_t end_ns;
	const char *span;
	const char *comm;
	const int32_t *pids;
	size_t pid_count;
	const int32_t *tids;
	size_t tid_count;
	const char *event;
	uint32_t by;
	uint32_t reserved;
	struct pmutrace_job *job;
	const char *symfs;
	uint64_t clock_hz;
};

/**
 * pmutrace_profile_top() - find where the weight of an event lies
 * @profile: the profile, which the table does not need afterwards
 * @options: the options, or NULL for the whole profile by function
 * @table: gets the rows, the heaviest first
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are "function", "library", "self", "total", "self_share" and "total_share". "self" is
 * the weight of the samples that fell in the function, and "total" adds what it called. A sample
 * counts once in a total, however often a recursion puts the function on its stack.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_top(struct pmutrace_profile *profile,
			 const struct pmutrace_analysis_options *options,
			 struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_profile_callers() - find the functions that call one
 * @profile: the profile, which the table does not need afterwards
 * @function: its name. If no function has it, it is tried as a name without C++'s parameters, and
 *            then as a pattern with *, ? and [sets]. All that fit count as one.
 * @options: the options, or NULL for the whole profile
 * @table: gets the rows, the heaviest first
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are "function", "library", "weight" and "share", which is of the total of @function.
 * A sample counts once for each caller, so under recursion the shares can add up to more than 1.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if no stack has the function.
 */
int pmutrace_profile_callers(struct pmutrace_profile *profile, const char *function,
			     const struct pmutrace_analysis_options *options,
			     struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_profile_callees() - find the functions that one calls
 * @profile: the profile, which the table does not need afterwards
 * @function: its name, as for pmutrace_profile_callers()
 * @options: the options, or NULL for the whole profile
 * @table: gets the rows, with the columns of pmutrace_profile_callers()
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if no stack has the function.
 */
int pmutrace_profile_callees(struct pmutrace_profile *profile, const char *function,
			     const struct pmutrace_analysis_options *options,
			     struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_profile_samples() - list the samples
 * @profile: the profile, which the table does not need afterwards
 * @options: the options, or NULL for every sample of every event
 * @table: gets the rows, in time order
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are "time_ns", "cpu", "pid", "tid", "comm", "event", "weight" and "stack", which is a
 * list of names with the outermost first.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_samples(struct pmutrace_profile *profile,
			     const struct pmutrace_analysis_options *options,
			     struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_profile_quality() - list the causes of losses, missing names and cut stacks
 * @profile: the profile, which the table does not need afterwards
 * @options: the options, or NULL for the whole profile
 * @table: gets the rows, the most frequent first; none if nothing is amiss
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are "kind", "cause", "count", "remedy" and "subject", which is the library concerned.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_quality(struct pmutrace_profile *profile,
			     const struct pmutrace_analysis_options *options,
			     struct pmutrace_table **table, struct pmutrace_error **error);

#ifdef __cplusplus
}
#endif

#endif
