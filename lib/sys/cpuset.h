/* SPDX-License-Identifier: MIT */
/* Sets of CPU numbers. */
#pragma once

#include "base/context.h"
#include "base/text.h"

/* The largest CONFIG_NR_CPUS of any architecture. */
#define PT_MAX_CPUS 8192

/* Starts zeroed, and may be copied. */
struct pt_cpuset {
	uint32_t words; /* no later word has a bit set */
	uint64_t bits[PT_MAX_CPUS / 64];
};

static inline bool pt_cpuset_has(const struct pt_cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < PT_MAX_CPUS && set->bits[cpu / 64] >> cpu % 64 & 1;
}

/* cpu is below PT_MAX_CPUS. */
void pt_cpuset_add(struct pt_cpuset *set, unsigned int cpu);
void pt_cpuset_intersect(struct pt_cpuset *set, const struct pt_cpuset *other);
unsigned int pt_cpuset_count(const struct pt_cpuset *set);
/* The first CPU after that one, or -1. */
int pt_cpuset_next(const struct pt_cpuset *set, int after);

#define pt_cpuset_for_each(cpu, set) \
	for (int(cpu) = pt_cpuset_next(set, -1); (cpu) >= 0; (cpu) = pt_cpuset_next(set, cpu))

/* A list such as "0-3,8", which may be empty. */
int pt_cpuset_parse(const char *list, struct pt_cpuset *set, struct pmutrace_error **err);
void pt_cpuset_format(const struct pt_cpuset *set, struct pt_text *text);
/* Read "online", "possible" or "present" from the context's sysfs. Allocates only to fail. */
int pt_cpuset_read(const struct pmutrace_context *ctx, const char *which, struct pt_cpuset *set,
		   struct pmutrace_error **err);
