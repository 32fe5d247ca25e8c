/* SPDX-License-Identifier: MIT */
/* Opening every group on one subject: a thread, a cgroup, or every task. */
#pragma once

#include "attach/refusal.h"

/*
 * Append the subject's groups on those CPUs, or with NULL wherever it runs. whole_cpus chooses the
 * events that have that bit, or the others. Returns 0, PT_SUBJECT_GONE, PT_START_OVER or an error
 * code; with any but 0, none of the new groups is left.
 */
int pt_open_subject(struct pt_attach *attach, const struct pt_place *subject,
		    const struct pt_cpuset *cpus, bool whole_cpus, struct pmutrace_error **err);
