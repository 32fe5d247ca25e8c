/* SPDX-License-Identifier: MIT */
#pragma once

#include "counting.h"
#include "fake_kernel.h"

static inline void begin(const char *machine)
{
	counting_context = fake_context(machine);
}

static inline void end(struct pmutrace_counters *counters)
{
	pmutrace_counters_free(counters);
	pmutrace_context_free(counting_context);
	ck_assert_int_eq(fake.still_open, 0);
	ck_assert_int_eq(fake.mapped, 0);
}

static inline void say(struct fake_event *event, uint64_t value, uint64_t enabled, uint64_t running)
{
	event->value = value;
	event->enabled_ns = enabled;
	event->running_ns = running;
}
