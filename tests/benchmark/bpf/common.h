/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>
#include <time.h>

#include "base/error.h"

#define SKIPPED 77

static struct pmutrace_error *error;

static inline void check(int rc)
{
	if (rc >= 0)
		return;
	fprintf(stderr, "%s\n", error ? pmutrace_error_describe(error) : "a system call failed");
	exit(pmutrace_error_code(error) == PMUTRACE_E_PERMISSION ? SKIPPED : 1);
}

static inline double now_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline int by_value(const void *a, const void *b)
{
	return PT_COMPARE(*(const double *)a, *(const double *)b);
}

static inline double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return values[count / 2];
}
