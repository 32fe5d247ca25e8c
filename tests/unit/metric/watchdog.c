// SPDX-License-Identifier: MIT
#include "metrics.h"
#include "sys/kernel.h"

static int64_t watchdog;

static int read_sysctl(const char *name, int64_t *value)
{
	*value = watchdog;
	return strcmp(name, "nmi_watchdog") ? -ENOENT : 0;
}

TEST(a_metric_that_needs_every_counter_is_split_only_while_the_watchdog_holds_one)
{
	static const struct pt_kernel kernel = { .sysctl = read_sysctl };
	struct pmutrace_context *context = test_machine_context(test_machine("server"), "x");

	context->kernel = &kernel;
	test_define(context, "m", "r1 + r2 + r3 + r4", .constraint = "NO_GROUP_EVENTS_NMI");
	for (watchdog = 0; watchdog < 2; watchdog++) {
		struct pmutrace_metrics *metrics = test_metrics(context, "m", 0);
		struct pmutrace_metric_value value = test_uniform_value(metrics, 5);

		ck_assert_str_eq(test_plan(metrics), watchdog ? "r1 r2 r3 r4" : "{r1 r2 r3 r4}");
		ck_assert(value.value == 20);
		ck_assert_uint_eq(value.status,
				  watchdog ? PMUTRACE_METRIC_ESTIMATED : PMUTRACE_METRIC_EXACT);
		pmutrace_metrics_free(metrics);
	}
	pmutrace_context_free(context);
}
