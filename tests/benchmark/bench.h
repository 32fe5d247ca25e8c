/* SPDX-License-Identifier: MIT */
/* What the benchmarks share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <pmutrace/error.h>

#define SKIPPED 77

static __attribute__((unused)) struct pmutrace_error *error;

/* Ends the benchmark if a call of the library or of the system gave a negative result. */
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
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static inline double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return values[count / 2];
}
