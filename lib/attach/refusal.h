/* SPDX-License-Identifier: MIT */
/* What follows when a group does not open: it is cut, it loses an event, or the open fails. */
#pragma once

#include "attach/group.h"

/* What opening can give besides 0 and an error code. */
enum pt_attach_outcome {
	PT_SUBJECT_GONE = 1, /* the task has exited */
	PT_PLAN_CHANGED, /* the part in hand has other members now, and must be opened again */
	PT_START_OVER, /* likewise, but what was opened before it is affected too */
};

/* Whether the group may be cut so that it keeps that many members. */
bool pt_can_cut(const struct pt_attach *attach, const struct pt_attach_group *group, uint32_t kept);

/*
 * Each returns an outcome or an error code. earlier is how many of the attachment's descriptors
 * came before the part in hand.
 */
int pt_attach_group_refused(struct pt_attach *attach, const struct pt_attach_group *group,
			    const struct pt_attach_group_fault *fault, int errnum, size_t earlier,
			    struct pmutrace_error **err);
/* The kernel took the group, but there are counters for only that many of its members. */
int pt_attach_group_overfull(struct pt_attach *attach, const struct pt_attach_group *group,
			     uint32_t room, size_t earlier, struct pmutrace_error **err);
