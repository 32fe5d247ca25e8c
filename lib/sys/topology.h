/* SPDX-License-Identifier: MIT */
/* Which core, die and socket each CPU is in, from the context's sysfs. */
#pragma once

#include "sys/cpuset.h"

/* The kernel's ids. Each is -1 if sysfs does not give it, as for a CPU that is offline. */
struct pt_cpu_position {
	int32_t socket, die, core;
};

/* Does not allocate. A machine that has no dies has one in each socket, numbered 0. */
struct pt_cpu_position pt_cpu_locate(const struct pmutrace_context *ctx, int cpu);

/* The hardware threads of a CPU's core, itself included; none if sysfs does not tell. */
int pt_cpu_siblings(const struct pmutrace_context *ctx, int cpu, struct pt_cpuset *siblings,
		    struct pmutrace_error **err);

/*
 * Add to nearest those of the candidates that share the least hardware with the CPU but still
 * some: itself, else its core, a cache, its die or its socket.
 */
int pt_cpu_nearest(const struct pmutrace_context *ctx, int cpu, const struct pt_cpuset *candidates,
		   struct pt_cpuset *nearest, struct pmutrace_error **err);
