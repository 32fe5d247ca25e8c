/* SPDX-License-Identifier: MIT */
/* Short ways to define, plan and evaluate metrics in tests. */
#pragma once

#include <pmutrace/counters.h>
#include <pmutrace/metrics.h>

#include "machine.h"

/* The arguments after the name are the expression and then designated members of the info. */
#define test_define(context, its_name, ...)                                             \
	ck_ok(pmutrace_context_define_metric(                                           \
		context, &(struct pmutrace_metric_info){ its_name, NULL, __VA_ARGS__ }, \
		sizeof(struct pmutrace_metric_info), &test_error))

/* The caller frees them. */
struct pmutrace_metrics *test_metrics(struct pmutrace_context *context, const char *names,
				      uint32_t flags);
/* The attrs in the order of opening, as in "{(slots) a b} c"; an implied one is in parentheses. */
const char *test_plan(const struct pmutrace_metrics *metrics);
/* The first metric's value if every event of the plan is counted exactly, as that count. */
struct pmutrace_metric_value test_uniform_value(const struct pmutrace_metrics *metrics,
						uint64_t count);
