/* SPDX-License-Identifier: MIT */
/*
 * What the kernel keeps about a target with no perf event. A target has an account for each process
 * and each thread that it names, or else one for the whole of it. Nothing here allocates.
 */
#pragma once

#include "sys/target.h"

enum pt_figure {
	PT_FIGURE_CPU_TIME, /* two numbers: the nanoseconds in user space, and in the kernel */
	PT_FIGURE_SWITCHES,
	PT_FIGURE_MIGRATIONS,
};

static inline size_t pt_account_count(const struct pmutrace_target *target)
{
	return PT_MAX(target->pids.count + target->tids.count, 1);
}

/* Whether the kernel keeps the figure for exactly the tasks and CPUs of such a target. */
bool pt_accounts_have(const struct pmutrace_target *target, enum pt_figure figure);
/* False if it cannot be had now, as after a task's exit. */
bool pt_account_read(const struct pmutrace_target *target, size_t account, enum pt_figure figure,
		     uint64_t *values);
