/* SPDX-License-Identifier: MIT */
/* The offsets and conversions that a trace's options apply to its timestamps. */
#pragma once

#include "tracedat/model.h"

/* Zeroed, it changes nothing. */
struct pt_clock {
	bool scales; /* it does more than add the offset */
	bool dated;
	bool interpolate;
	uint32_t multiplier, shift;
	uint64_t offset;
	uint32_t guest_cpu_count;
	struct pt_guest_cpu *guest_cpus;
};

/* Options that are not well formed are passed over. The tables go into the trace's arena. */
int pt_clock_read(struct pt_clock *clock, struct pt_trace *trace, struct pmutrace_error **err);
uint64_t pt_clock_scale(const struct pt_clock *clock, uint32_t cpu, uint64_t time);

static inline uint64_t pt_clock_adjust(const struct pt_clock *clock, uint32_t cpu, uint64_t time)
{
	return (pt_unlikely(clock->scales) ? pt_clock_scale(clock, cpu, time) : time) +
	       clock->offset;
}
