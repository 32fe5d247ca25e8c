// SPDX-License-Identifier: MIT
#include <pmutrace/catalog.h>

#include "catalog/catalog.h"
#include "test.h"

#define METRIC(name, group, expression)                                                           \
	"{\"MetricName\":\"" name "\",\"MetricGroup\":\"" group "\",\"MetricExpr\":\"" expression \
	"\"},"

TEST(the_repeats_in_a_list_from_perf_are_merged_and_sources_stack)
{
	static const char list[] = "[" METRIC("REMOTE_SHARE", "A", "1") METRIC(
		"REMOTE_SHARE", "B", "1") METRIC("ipc", "ipc", "cpu_core@a@")
		METRIC("ipc", "ipc", "cpu_atom@a@") METRIC("vague", "A", "1") METRIC(
			"vague", "A",
			"2") "{\"EventName\":\"rNNN\",\"EventType\":\"Raw event descriptor\"}]";
	struct pmutrace_context_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG,
						    .cpuid = "AcmeCorp-6-F1-0" };
	const struct pt_catalog_metric *metrics;
	struct pmutrace_context *ctx;
	size_t count;

	ck_ok(pmutrace_context_new(&options, &ctx, &test_error));
	ck_ok(pmutrace_context_add_catalog_buffer(ctx, "list", list, strlen(list), &test_error));
	ck_ok(pmutrace_context_add_catalog(ctx, test_source("tests/abi/fixtures/catalog-1.0.bin"),
					   &test_error));
	ck_ok(pt_catalog_metrics(ctx, &metrics, &count, &test_error));
	ck_assert_uint_eq(count, 4);
	ck_assert_str_eq(metrics[0].where.pmu, "cpu_atom");
	ck_assert_str_eq(metrics[1].where.pmu, "cpu_core");
	ck_assert_str_eq(metrics[1].groups, "");
	ck_assert_str_eq(metrics[2].groups, "A;B");
	ck_assert_str_eq(metrics[2].source, "list");
	ck_contains(metrics[3].error, "two expressions");
	pmutrace_context_free(ctx);

	ck_ok(pmutrace_context_new(&options, &ctx, &test_error));
	ck_ok(pmutrace_context_add_catalog(ctx, test_source("tests/abi/fixtures/catalog-1.0.bin"),
					   &test_error));
	ck_ok(pt_catalog_metrics(ctx, &metrics, &count, &test_error));
	ck_assert_uint_eq(count, 1);
	ck_assert_str_eq(metrics->expression, "LOADS.REMOTE / LOADS.MISS");
	ck_assert_str_eq(metrics->threshold, "remote_share > 0.5");
	ck_assert_str_eq(metrics->groups, "Memory;Numa");
	ck_assert_str_eq(metrics->unit, "%");
	ck_assert_double_eq(metrics->scale, 100);
	pmutrace_context_free(ctx);
}
