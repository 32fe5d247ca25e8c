/* SPDX-License-Identifier: MIT */
/* Opening, switching and closing one group at one place. */
#pragma once

#include "attach/attachment.h"

/* What to open for a member of the group. */
struct pt_attr pt_attach_group_attr(const struct pt_attach *attach,
				    const struct pt_attach_group *group, uint32_t member);

/* The member that the kernel refused. Those before it are left open, for the diagnosis. */
struct pt_attach_group_fault {
	uint32_t member;
	struct pt_attr attr;
};

/* Returns 0; a positive errno, with the fault filled in; or the error code of a hook. */
int pt_attach_group_open(struct pt_attach *attach, struct pt_attach_group *group,
			 struct pt_attach_group_fault *fault, struct pmutrace_error **err);
/* Returns 0 or -errno. */
int pt_attach_group_switch(const struct pt_attach *attach, const struct pt_attach_group *group,
			   bool on);
void pt_attach_group_close(struct pt_attach *attach, const struct pt_attach_group *group);
/* Close and forget the groups from that index on. */
void pt_attach_drop_groups(struct pt_attach *attach, size_t from);
