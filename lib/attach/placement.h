/* SPDX-License-Identifier: MIT */
/* Which CPUs a group is opened on. */
#pragma once

#include "attach/attachment.h"

/*
 * Choose among the CPUs that are offered, for a group with that leader on that subject. offered is
 * NULL for a task that is followed wherever it runs. Returns 1 if the group is to be opened once,
 * with no CPU; 0 if on each of the chosen ones; or an error code.
 */
int pt_choose_cpus(const struct pt_attach *attach, const struct pt_attach_event *leader,
		   const struct pt_place *subject, const struct pt_cpuset *offered,
		   struct pt_cpuset *chosen, struct pmutrace_error **err);
