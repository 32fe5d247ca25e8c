/* SPDX-License-Identifier: MIT */
/* The context: which machine is meant, where names come from, and the log. */
#ifndef PMUTRACE_CONTEXT_H
#define PMUTRACE_CONTEXT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;

/**
 * struct pmutrace_context - settings and caches that other handles share
 *
 * A context reads what it needs when first asked, and keeps it. Several threads may use one at
 * once. The pmutrace_context_*() calls need one. Every other call that takes a context accepts
 * NULL, and then uses a new default one; pass your own to set options, or to keep its caches.
 */
struct pmutrace_context;

/**
 * enum pmutrace_log_level - how much a log message matters
 * @PMUTRACE_LOG_WARNING: the work goes on, but not quite as asked
 * @PMUTRACE_LOG_INFO: a choice that the library made
 * @PMUTRACE_LOG_DEBUG: detail for finding faults
 */
enum pmutrace_log_level {
	PMUTRACE_LOG_WARNING = 1,
	PMUTRACE_LOG_INFO = 2,
	PMUTRACE_LOG_DEBUG = 3
};

/**
 * enum pmutrace_context_flag - choices for a context
 * @PMUTRACE_CONTEXT_RUN_PERF: run `perf list -j`, at most once, for a name that nothing else knows
 * @PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG: do not look for an installed catalog
 */
enum pmutrace_context_flag {
	PMUTRACE_CONTEXT_RUN_PERF = 1 << 0,
	PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG = 1 << 1
};

/**
 * struct pmutrace_context_options - options for pmutrace_context_new()
 * @size: the size of this struct
 * @flags: PMUTRACE_CONTEXT_* bits
 * @sysfs_root: a directory to use in place of /sys
 * @cpuid: the CPU as the vendors' map files spell it, such as "GenuineIntel-6-55-4"; by default,
 *         this machine's
 * @log: gets each log message, on the thread that made the call; it must not call the library.
 *       By default nothing is logged.
 * @log_data: passed to @log
 */
struct pmutrace_context_options {
	uint32_t size;
	uint32_t flags;
	const char *sysfs_root;
	const char *cpuid;
	void (*log)(void *log_data, uint32_t level, const char *message);
	void *log_data;
};

/**
 * pmutrace_context_new() - create a context
 * @options: the options, or NULL for the defaults; strings are copied
 * @context: gets the context
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_new(const struct pmutrace_context_options *options,
			 struct pmutrace_context **context, struct pmutrace_error **error);

/**
 * pmutrace_context_free() - release a context
 * @context: the context, or NULL
 *
 * Handles made from the context stay valid.
 */
void pmutrace_context_free(struct pmutrace_context *context);

#ifdef __cplusplus
}
#endif

#endif
