/* SPDX-License-Identifier: MIT */
/* Finding out whether a group that the kernel has accepted can ever get its counters. */
#pragma once

#include "attach/attachment.h"

/*
 * How many of an open group's members may stay: all if it can run, or if that cannot be found out.
 * A smaller number is only the next size to try. Returns that, or an error code.
 */
int pt_attach_group_room(const struct pt_attach *attach, const struct pt_attach_group *group,
			 struct pmutrace_error **err);
