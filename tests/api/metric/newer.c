// SPDX-License-Identifier: MIT
/* Rows from a program that was built against a later release. */
#include <pmutrace/pmutrace.h>

#include "test.h"

TEST(a_definition_or_an_input_that_sets_an_unknown_field_is_refused)
{
	struct {
		struct pmutrace_metric_info info;
		uint64_t later;
	} definition = { { .name = "m", .expression = "a * 2" }, 1 };
	struct {
		struct pmutrace_metric_input input;
		uint64_t later;
	} row = { { .name = "a", .count = 21 }, 1 };
	struct pmutrace_metrics_options options = { sizeof(options), PMUTRACE_METRICS_SUPPLIED };
	struct pmutrace_context *context;
	struct pmutrace_metrics *metrics;
	struct pmutrace_metric_value value;

	ck_ok(pmutrace_context_new(NULL, &context, &test_error));
	ck_fails(pmutrace_context_define_metric(context, &definition.info, sizeof(definition),
						&test_error),
		 PMUTRACE_E_UNSUPPORTED, "does not know");
	definition.later = 0;
	ck_ok(pmutrace_context_define_metric(context, &definition.info, sizeof(definition),
					     &test_error));
	ck_ok(pmutrace_metrics_resolve(context, "m", &options, &metrics, &test_error));
	ck_fails(pmutrace_metrics_evaluate_inputs(metrics, &row.input, sizeof(row), 1, &value,
						  sizeof(value), 1, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "does not know");
	row.later = 0;
	ck_ok(pmutrace_metrics_evaluate_inputs(metrics, &row.input, sizeof(row), 1, &value,
					       sizeof(value), 1, &test_error));
	ck_assert(value.value == 42);
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
}
