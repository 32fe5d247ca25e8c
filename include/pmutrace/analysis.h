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

/**
 * pmutrace_reader_narrowed_table() - list some of the records of one event
 * @readers: the sources, which must be on one clock
 * @count: the entries in @readers
 * @event: "NAME" or "SYSTEM:NAME"
 * @options: the options, or NULL for every record. A span needs files, since they are read twice.
 * @table: gets the rows, in time order, as from pmutrace_reader_table()
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_narrowed_table(struct pmutrace_reader *const *readers, size_t count,
				   const char *event,
				   const struct pmutrace_analysis_options *options,
				   struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * struct pmutrace_diff - a comparison of runs before a change with runs after it
 *
 * It compares either profiles or counts. Each is reduced to its sums as it is added, so a profile
 * may be freed at once. Use a comparison on one thread at a time.
 */
struct pmutrace_diff;

/**
 * struct pmutrace_diff_options - options for pmutrace_diff_new()
 * @size: the size of this struct
 * @flags: none are defined; 0
 */
struct pmutrace_diff_options {
	uint32_t size;
	uint32_t flags;
};

/**
 * enum pmutrace_side - the two sides of a comparison
 * @PMUTRACE_SIDE_BEFORE: the baseline
 * @PMUTRACE_SIDE_AFTER: what is compared with it
 */
enum pmutrace_side {
	PMUTRACE_SIDE_BEFORE = 0,
	PMUTRACE_SIDE_AFTER = 1
};

/**
 * pmutrace_diff_new() - create an empty comparison
 * @context: the context, or NULL for a default one
 * @options: the options, or NULL for the defaults
 * @diff: gets the comparison
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_diff_new(struct pmutrace_context *context, const struct pmutrace_diff_options *options,
		      struct pmutrace_diff **diff, struct pmutrace_error **error);

/**
 * pmutrace_diff_add_profile() - add one run's profile to a side
 * @diff: the comparison
 * @side: a PMUTRACE_SIDE_* side
 * @profile: the profile
 * @options: the part of it to compare, or NULL for all; it may be by function or by library
 * @error: gets the details of a failure; may be NULL
 *
 * The first profile settles the event. A later one that lacks it is refused.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_diff_add_profile(struct pmutrace_diff *diff, uint32_t side,
			      struct pmutrace_profile *profile,
			      const struct pmutrace_analysis_options *options,
			      struct pmutrace_error **error);

/**
 * pmutrace_diff_add_file() - add a recording, or the runs in an output of pmutrace-stat -j
 * @diff: the comparison
 * @side: a PMUTRACE_SIDE_* side
 * @path: the file. Counts, and anything that comes through a pipe, may have 256 MiB.
 * @options: as for pmutrace_diff_add_profile(). For counts they may only choose an event.
 * @error: gets the details of a failure; may be NULL
 *
 * A recording is one run. A line of counts gives the runs of one event in its key "runs", and is
 * one run without that key. An event's CPUs, threads and intervals are added up.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_diff_add_file(struct pmutrace_diff *diff, uint32_t side, const char *path,
			   const struct pmutrace_analysis_options *options,
			   struct pmutrace_error **error);

/**
 * pmutrace_diff_table() - list what changed, and whether by more than the noise
 * @diff: the comparison, with a run or more on each side
 * @table: gets a row for each function or event, the largest change first
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are "name", "before", "after", "change", "significant", "p_value", "unit" and
 * "outliers". "before" and "after" are means of the runs, and for a function they are of its self
 * weight. They leave out up to a fifth of the runs if those lie far from the others, and "outliers"
 * counts them. "change" is a fraction of "before". "significant" is from Welch's test at 1%, with
 * Benjamini and Hochberg's allowance for the number of rows. It is null where the noise is unknown.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_diff_table(struct pmutrace_diff *diff, struct pmutrace_table **table,
			struct pmutrace_error **error);

/**
 * struct pmutrace_diff_verdict - the figure on which to pass or fail a change
 * @name: for profiles, the event whose total this is. For counts, the event that grew most, with
 *        those that grew significantly first. It lasts as long as the comparison.
 * @before: the mean of the runs before
 * @after: the mean of the runs after
 * @change: the growth as a fraction of @before; infinite for a growth from 0
 * @p_value: the chance that noise alone gives so large a change, either way
 * @significant: 1 if the change exceeds the noise, otherwise 0
 * @reserved: 0
 */
struct pmutrace_diff_verdict {
	const char *name;
	double before;
	double after;
	double change;
	double p_value;
	uint32_t significant;
	uint32_t reserved;
};

/**
 * pmutrace_diff_judge() - judge a change as a whole
 * @diff: the comparison, with a run or more on each side
 * @verdict: gets the verdict
 * @verdict_size: the size of @verdict
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_INVALID if the runs allow no verdict, as
 * when an event was counted on one side only, or once on each.
 */
int pmutrace_diff_judge(struct pmutrace_diff *diff, struct pmutrace_diff_verdict *verdict,
			size_t verdict_size, struct pmutrace_error **error);

/**
 * pmutrace_diff_export() - write a differential flame graph
 * @diff: a comparison of profiles, with a run or more on each side
 * @path: the file, as for pmutrace_profile_export()
 * @options: the options, with the format PMUTRACE_EXPORT_SVG or _FOLDED; or NULL for the first
 * @error: gets the details of a failure; may be NULL
 *
 * It draws the mean of the runs after, coloured by the change from the mean of those before.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_diff_export(struct pmutrace_diff *diff, const char *path,
			 const struct pmutrace_export_options *options,
			 struct pmutrace_error **error);

/**
 * pmutrace_diff_free() - free a comparison
 * @diff: the comparison, or NULL
 */
void pmutrace_diff_free(struct pmutrace_diff *diff);

#ifdef __cplusplus
}
#endif

#endif
