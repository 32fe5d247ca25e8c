// SPDX-License-Identifier: MIT
/* With --icount, every instruction takes one cycle and one nanosecond. */
#include <math.h>
#include <pmutrace/events.h>

#include "metrics.h"

#define TURNS 20000000

/* Two instructions a turn. */
static void spin(uint64_t turns)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#else
	(void)turns;
	test_skip("needs the arm64 guest");
#endif
}

static struct pmutrace_metric_value measure(const char *formula, const char *constraint,
					    uint64_t turns)
{
	struct pmutrace_context *context = test_machine_context(NULL, NULL);
	struct pmutrace_counters_options options = { .size = sizeof(options),
						     .flags = PMUTRACE_COUNTERS_PARTIAL };
	struct pmutrace_counters *counters;
	struct pmutrace_metric_value value;
	struct pmutrace_count rows[16];
	size_t count;

	test_define(context, "m", formula, .constraint = constraint);

	struct pmutrace_metrics *metrics = test_metrics(context, "m", 0);

	ck_ok(pmutrace_counters_open(pmutrace_metrics_events(metrics), &options, &counters,
				     &test_error));
	ck_ok(pmutrace_counters_start(counters, &test_error));
	spin(turns);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	ck_ok(pmutrace_counters_read(counters, rows, sizeof(*rows), 16, &count, &test_error));
	ck_ok(pmutrace_metrics_evaluate(metrics, rows, sizeof(*rows), count, &value, sizeof(value),
					1, &test_error));
	pmutrace_counters_free(counters);
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
	return value;
}

TEST_TAGGED(metrics_over_cycles_and_instructions_have_their_known_values, "icount")
{
	struct pmutrace_metric_value ipc = measure("instructions:u / cycles:u", NULL, TURNS);

	ck_assert_uint_eq(ipc.status, PMUTRACE_METRIC_EXACT);
	ck_assert_double_eq_tol(ipc.value, 1, 1e-6);
	ck_assert_double_eq_tol(measure("instructions:u / 2", NULL, TURNS).value, TURNS, 2000);
	ck_assert_double_eq_tol(measure("cycles / duration_time / 1e9", NULL, TURNS).value, 1,
				0.02);
}

/* Nine events on seven counters. The raw ones count nothing. */
#define WIDE "(instructions:u + r3 + r4 + r5 + r6 + r7 + r9 + r10) / cycles:u"

TEST_TAGGED(a_metric_that_does_not_fit_is_split_and_gives_an_estimate, "icount")
{
	for (int constrained = 0; constrained < 2; constrained++) {
		struct pmutrace_metric_value value =
			measure(WIDE, constrained ? "NO_GROUP_EVENTS" : NULL, 4 * TURNS);

		ck_assert_uint_eq(value.status, PMUTRACE_METRIC_ESTIMATED);
		ck_assert_double_eq_tol(value.value, 1, 0.02);
	}
}

TEST_TAGGED(a_metric_is_undefined_if_an_event_never_got_a_counter, "icount")
{
	struct pmutrace_metric_value value = measure("max(" WIDE ", 0)", "NO_GROUP_EVENTS", 1);

	ck_assert(isnan(value.value));
	ck_assert_uint_eq(value.status, PMUTRACE_METRIC_UNDEFINED);
}

TEST_TAGGED(a_metric_is_unsupported_without_its_hardware, "nopmu")
{
	struct pmutrace_metric_value value = measure("max(cycles, faults)", NULL, 1);

	ck_assert(isnan(value.value));
	ck_assert_uint_eq(value.status, PMUTRACE_METRIC_UNSUPPORTED);
}

TEST_TAGGED(stat_counts_a_metric_from_a_vendors_file, "icount")
{
	test_write_text("m.json", "[{\"MetricName\": \"ipc\", \"MetricGroup\": \"TopdownL1\","
				  " \"MetricExpr\": \"INST_RETIRED / CPU_CYCLES\"}]");
	for (int topdown = 0; topdown < 2; topdown++) {
		struct test_output output =
			test_shell("pmutrace-stat --catalog m.json -j %s -- true",
				   topdown ? "--topdown" : "-M IPC");

		ck_assert_msg(!output.status, "%s", output.err);
		ck_contains(output.err, "\"value\":");
		ck_assert_double_eq_tol(strtod(strstr(output.err, "\"value\":") + 8, NULL), 1,
					1e-3);
	}
}
