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
 * enum pmutrace_grouping - what each row of pmutrace_profile_top() stands for
 * @PMUTRACE_BY_FUNCTION: a function
 * @PMUTRACE_BY_LINE: a line of source, with the further columns "file" and "line"
 * @PMUTRACE_BY_LIBRARY: a program, a library or the kernel
 * @PMUTRACE_BY_THREAD: a thread, with the further columns "pid", "tid" and "comm"
 * @PMUTRACE_BY_PROCESS: a process, with the further columns "pid" and "comm"
 */
enum pmutrace_grouping {
	PMUTRACE_BY_FUNCTION = 0,
	PMUTRACE_BY_LINE = 1,
	PMUTRACE_BY_LIBRARY = 2,
	PMUTRACE_BY_THREAD = 3,
	PMUTRACE_BY_PROCESS = 4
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
 * @by: a PMUTRACE_BY_* grouping, for the calls that say so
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

#ifdef __cplusplus
}
#endif

#endif
