/* SPDX-License-Identifier: MIT */
/* Using a known amount of CPU time, however busy the machine is. */
#pragma once

#include <stdint.h>
#include <time.h>

#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif
#define INLINED static inline __attribute__((always_inline))

INLINED double now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

INLINED void spin(double ms)
{
	double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
	uint32_t state = 1;

	while (now_ms(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 100000; i++) {
			state = state * 1664525 + 1013904223;
			__asm__ volatile("" : "+r"(state));
		}
}
