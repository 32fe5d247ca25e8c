/* SPDX-License-Identifier: MIT */
/* Filters: expressions that choose, inside the kernel, which samples to keep. */
#ifndef PMUTRACE_FILTER_H
#define PMUTRACE_FILTER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;

/**
 * struct pmutrace_filter - a parsed expression, for the options of a sampler or a tally
 *
 * A filter never changes, so any number of handles and threads may share one. Making it needs no
 * privilege; the handle that is opened with it loads a BPF program, which needs CAP_BPF and
 * CAP_PERFMON.
 */
struct pmutrace_filter;

/**
 * struct pmutrace_filter_options - options for pmutrace_filter_new()
 * @size: the size of this struct
 * @flags: none are defined; 0
 */
struct pmutrace_filter_options {
	uint32_t size;
	uint32_t flags;
};

/**
 * pmutrace_filter_new() - build a filter from an expression
 * @context: the context, or NULL
 * @expression: such as "uid == alice && !(comm in {bash, sh})"
 * @options: the options, or NULL for the defaults
 * @filter: gets the filter
 * @error: gets the details of a failure, with its position in @expression; may be NULL
 *
 * A test is a term, an operator (==, !=, <, <=, >, >= or &) and a value, or a term, "in" and a set
 * in braces. Tests combine with parentheses and, from tightest to loosest, "!", "&&", "||" and a
 * comma, which means "and" as it does in perf. The terms are uid, gid, pid, tid, comm, cgroup, cpu,
 * ip, addr, period and the other sample fields of `perf record --filter`. Users, groups and cgroups
 * are looked up now. Pids are those of the caller's pid namespace.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_filter_new(struct pmutrace_context *context, const char *expression,
			const struct pmutrace_filter_options *options,
			struct pmutrace_filter **filter, struct pmutrace_error **error);

/**
 * pmutrace_filter_free() - release a filter
 * @filter: the filter, or NULL
 *
 * Handles that were opened with the filter keep using it.
 */
void pmutrace_filter_free(struct pmutrace_filter *filter);

#ifdef __cplusplus
}
#endif

#endif
