/* SPDX-License-Identifier: MIT */
/* Opening the events on a target of tasks, so that each thread has them exactly once. */
#pragma once

#include "attach/subject.h"

/*
 * Append the groups and the subjects, on those CPUs or with NULL wherever the tasks run. Where that
 * cannot be made exact, the attachment is marked as incomplete. Returns 0, PT_START_OVER or an
 * error code. It adds no subject if every task has exited. After a failure, some may be left open.
 */
int pt_open_tasks(struct pt_attach *attach, const struct pt_cpuset *cpus,
		  struct pmutrace_error **err);
