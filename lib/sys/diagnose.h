/* SPDX-License-Identifier: MIT */
/* Why the kernel refused, and what to do about it. Each stores an error and returns its code. */
#pragma once

#include "sys/kernel.h"

/* A perf_event_open() that failed. */
struct pt_refusal {
	const char *name; /* the event's */
	const struct pt_attr *attr;
	struct pt_place place;
	int errnum; /* positive */
	int group; /* the leader's descriptor, which must still be open; or -1 */
	const struct pt_attr *leader; /* may be NULL */
	uint32_t members; /* how many the group already has */
	bool uncore;
	bool kernel_only; /* it never happens in user space, so :u is no remedy */
	size_t fds_needed, fds_opened; /* by the whole call, and by it so far; 0 if unknown */
};

/*
 * Finds the cause by opening variations of the event, disabled, and closing them again. The code
 * is the same whether or not err is NULL. It is PMUTRACE_E_LIMIT with an errno other than EMFILE
 * and ENFILE if the event is good but there is no room for it in its group or on the hardware.
 */
PT_COLD int pt_diagnose_open(const struct pmutrace_context *ctx, const struct pt_refusal *refusal,
			     struct pmutrace_error **err);

/* Whether a failed open means only that the place's task has exited or its CPU is offline. */
bool pt_place_gone(const struct pmutrace_context *ctx, const struct pt_place *place, int errnum);

/* A failed mmap() of one of that many rings, each with that many data pages. */
PT_COLD int pt_diagnose_map(const struct pmutrace_context *ctx, const struct pt_attr *attr,
			    const struct pt_place *place, size_t pages, size_t rings, int errnum,
			    struct pmutrace_error **err);

/*
 * The most data pages, a power of two, that each of that many rings may have under the limits on
 * locked memory: SIZE_MAX if there is no limit, 0 if none fits. The user's other rings count too,
 * and are not known here.
 */
size_t pt_ring_pages_allowed(const struct pmutrace_context *ctx, size_t rings);

/* Fail unless the caller may load BPF programs for perf. what is the feature that needs it. */
int pt_need_bpf_privilege(const struct pmutrace_context *ctx, const char *what,
			  struct pmutrace_error **err);
