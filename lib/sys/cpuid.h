/* SPDX-License-Identifier: MIT */
/* Which CPU a context means. */
#pragma once

#include "base/context.h"

/*
 * The CPU as the vendors' map files spell it: the caller's choice, or else this machine's, or
 * "unknown". It lasts as long as the context. Takes the context's lock.
 */
int pt_cpuid(struct pmutrace_context *ctx, const char **id, struct pmutrace_error **err);

#define PT_CPUID_SIZE 128

/* The main id register of an online arm64 CPU, as text. Gives 1, or 0 if there is none. */
int pt_cpu_midr(const struct pmutrace_context *ctx, unsigned int cpu, char id[PT_CPUID_SIZE],
		struct pmutrace_error **err);

/* Such as "IBM,3931,704,A01,3.7,002f", from the text of those two files of /proc. */
bool pt_cpuid_of_s390(const char *sysinfo, const char *service_levels, char id[PT_CPUID_SIZE]);
