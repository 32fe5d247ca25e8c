/* SPDX-License-Identifier: MIT */
/* The values that formulas take from the machine, such as #num_cores. */
#pragma once

#include "sys/target.h"

#define PT_LITERALS 11

/* Starts zeroed, but for the first four fields. The caller holds the context's lock. */
struct pt_literals {
	struct pmutrace_context *ctx;
	bool every_task; /* the counts cover all that runs on their CPUs */
	const struct pt_cpuset *cpus; /* those CPUs; NULL for all */
	bool on_cpus; /* the events are opened on CPUs, as for a cgroup too, and not on tasks */
	bool known[PT_LITERALS];
	double values[PT_LITERALS];
};

/* name has no '#'. The value is NaN if the literal exists but this machine does not tell it. */
int pt_literal(struct pt_literals *literals, const char *name, double *value,
	       struct pmutrace_error **err);

/* Warn if a name that the caller sets looks like a slip for one of the machine's. */
void pt_literal_check_name(struct pmutrace_context *ctx, const char *name);

/* How many chips or cores a '?' in a POWER event stands for; 0 if the machine does not tell. */
int pt_parameter_range(struct pmutrace_context *ctx, const char *event, uint64_t *range,
		       struct pmutrace_error **err);
