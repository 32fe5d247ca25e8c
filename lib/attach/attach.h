/* SPDX-License-Identifier: MIT */
/*
 * The one way from events and a target to open descriptors. An owner calls pt_attach_init(), amends
 * each event's attr, adds any helpers, and calls pt_attach_open(). To keep up with CPUs that come
 * and go, it then repeats three steps: pt_attach_find_dead(); taking the last readings of the dead
 * groups; and pt_attach_follow().
 */
#pragma once

#include "attach/attachment.h"

/*
 * flags are PT_ATTACH_* bits, and hooks may be NULL. Tool events start as skipped. Probes are
 * defined, and from then on look like tracepoints.
 */
int pt_attach_init(struct pt_attach *attach, const struct pmutrace_events *events,
		   const struct pmutrace_target *target, uint32_t flags,
		   const struct pt_attach_hooks *hooks, struct pmutrace_error **err);
/* Add a helper, in a group of its own. NULL if memory ran out. It moves the other events. */
struct pt_attach_event *pt_attach_add_helper(struct pt_attach *attach, const char *name,
					     const struct pt_attr *attr);
/* Open everything, disabled; on a held command, the exec enables it. */
int pt_attach_open(struct pt_attach *attach, struct pmutrace_error **err);

/* Enable or disable the groups of either the helpers or the others. It goes on after a failure. */
int pt_attach_switch(struct pt_attach *attach, bool helpers, bool on, struct pmutrace_error **err);
/*
 * Make the last switches reach the children of forks that overlapped them. It can take
 * milliseconds, so it comes after any reading of the time. A lock, if given, is held only to use
 * the groups.
 */
void pt_attach_settle(struct pt_attach *attach, pthread_mutex_t *lock);

/* Mark the groups of CPUs that have been offline, and say if there are any. An owner may also mark
 * them. */
bool pt_attach_find_dead(struct pt_attach *attach);
/*
 * Close the dead groups, and open groups on the CPUs that have returned or are new. Those are
 * marked as renewed, and are enabled if the others are. Returns 1 if anything changed.
 */
int pt_attach_follow(struct pt_attach *attach, struct pmutrace_error **err);

/* Whether an earlier pt_attach_follow() left any CPU to wait for. */
static inline bool pt_attach_awaits_cpu(const struct pt_attach *attach)
{
	return attach->any_closed || attach->any_offline;
}

/* Close everything, so that it can be opened again with other attrs. */
void pt_attach_close(struct pt_attach *attach);
/* Only closes and frees, so it is safe in a forked child, and on one that is still zeroed. */
void pt_attach_done(struct pt_attach *attach);
