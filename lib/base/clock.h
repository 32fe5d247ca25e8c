/* SPDX-License-Identifier: MIT */
/* The system's clocks, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/util.h"

static inline uint64_t pt_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * PT_NS_PER_S + now.tv_nsec;
}

static inline uint64_t pt_monotonic_ns(void)
{
	return pt_clock_ns(CLOCK_MONOTONIC);
}
