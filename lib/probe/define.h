/* SPDX-License-Identifier: MIT */
/*
 * A definition makes sites into a tracepoint of our own, through tracefs. Only such an event
 * follows a task's children: the uprobe PMU, when inherited, makes the target's forks fail.
 *
 * Breakpoints belong to the perf events on it, and so go with the process. The definition stays
 * after a kill, idle. Its owner holds a lock on one byte of tracefs's file, by which the next
 * process tells that it may be removed.
 */
#pragma once

#include "probe/sites.h"

#define PT_PROBE_SYSTEM "pmutrace_"

struct pt_defined_probe {
	const struct pmutrace_context *ctx;
	const struct pmutrace_target *target;
	char tracepoint[96]; /* "system:name" */
	uint64_t id;
	bool in_kernel;
	pid_t owner;
	int file; /* tracefs's, with the lock */
	int holder; /* the event that holds a BPF program, or -1 */
	struct pt_defined_probe *next;
};

/* Refuse a probe that the caller, the kernel or the kind of target cannot have. */
int pt_probe_check(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
		   bool in_kernel, struct pmutrace_error **err);
/* Define the sites, whose fields agree, and put the result first in a list. name is a suggestion.
 */
int pt_probe_define(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
		    const char *name, const struct pt_site *sites, size_t count,
		    struct pt_defined_probe **list, struct pmutrace_error **err);
/* Check a probe, find its sites and define them. */
int pt_probe_define_event(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
			  const struct pt_probe_spec *probe, struct pt_defined_probe **list,
			  struct pmutrace_error **err);
/*
 * Run a program of the kprobe type at each hit, which is dropped if that returns 0. In user space,
 * only processes that have an event on the definition hit it.
 */
int pt_probe_hook(struct pt_defined_probe *definition, int program, struct pmutrace_error **err);
/* Remove a list, once its events are closed. A forked child only frees it. */
void pt_probe_undefine(struct pt_defined_probe **list);
