/* SPDX-License-Identifier: MIT */
/* Opening the whole target on a set of CPUs, at first or when they come online. */
#pragma once

#include "attach/tasks.h"

/* cpus is NULL for tasks that are followed wherever they run. Returns 0, PT_START_OVER or a code.
 */
int pt_open_on_cpus(struct pt_attach *attach, const struct pt_cpuset *cpus,
		    struct pmutrace_error **err);

/* With PT_ATTACH_WATCH_CPUS, give a watch to each CPU that has a group of its own and no watch. */
int pt_watch_cpus(struct pt_attach *attach, struct pmutrace_error **err);
/* Mark the groups that are bound to a CPU with no living watch as dead. True if any is dead. */
bool pt_mark_unwatched(struct pt_attach *attach);
