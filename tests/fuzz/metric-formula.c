// SPDX-License-Identifier: MIT
/* Each line is the formula of m0, m1 and so on, with a threshold after a ';'. */
#include <math.h>
#include <pmutrace/catalog.h>
#include <pmutrace/counters.h>
#include <pmutrace/events.h>
#include <pmutrace/metrics.h>
#include <string.h>

#include "base/context.h"

#define MAX_METRICS 8
#define VENDOR "[{\"EventName\":\"l\",\"RetirementLatencyMean\":2.5}]"

static void check(const struct pmutrace_metrics *metrics,
		  const struct pmutrace_metric_value *values)
{
	for (size_t i = 0; i < pmutrace_metrics_count(metrics); i++) {
		bool has_value = values[i].status <= PMUTRACE_METRIC_ESTIMATED;

		if (has_value ? !isfinite(values[i].value) || *values[i].missing :
				!isnan(values[i].value))
			abort();
	}
}

static void evaluate(struct pmutrace_context *ctx, uint32_t flags)
{
	static const struct pmutrace_metric_input inputs[] = {
		{ .name = "a", .count = 6 },
		{ .name = "z" },
		{ .name = "n", .status = PMUTRACE_COUNT_NOT_COUNTED },
	};
	struct pmutrace_metrics_options options = { .size = sizeof(options), .flags = flags };
	struct pmutrace_metric_value values[MAX_METRICS];
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	struct pmutrace_metrics *metrics;

	if (pmutrace_metrics_resolve(ctx, "*", &options, &metrics, &error))
		return;
	if (pmutrace_metrics_evaluate_inputs(metrics, inputs, sizeof(*inputs), PT_COUNT(inputs),
					     values, sizeof(*values), MAX_METRICS, NULL))
		abort();
	check(metrics, values);

	size_t count = pmutrace_events_count(pmutrace_metrics_events(metrics));
	PT_AUTOFREE struct pmutrace_count *rows = calloc(count + 1, sizeof(*rows));

	for (size_t i = 0; rows && i < count; i++)
		rows[i] = (struct pmutrace_count){ .estimate = i, .status = PMUTRACE_COUNT_EXACT };
	if (!pmutrace_metrics_evaluate(metrics, rows, sizeof(*rows), count, values, sizeof(*values),
				       MAX_METRICS, NULL))
		check(metrics, values);
	pmutrace_metrics_free(metrics);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pmutrace_context_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG,
						    .cpuid = "0x00000000410fd400" };
	PT_AUTOFREE char *text = strndup((const char *)data, size);
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;
	char name[] = "m0", *rest = text;

	if (!text || pmutrace_context_new(&options, &ctx, NULL) ||
	    pmutrace_context_add_catalog_buffer(ctx, "vendor", VENDOR, strlen(VENDOR), NULL))
		return 0;
	for (char *line; name[1] < '0' + MAX_METRICS && (line = strsep(&rest, "\n")); name[1]++) {
		struct pmutrace_metric_info info = { .name = name,
						     .expression = strsep(&line, ";") };
		PT_AUTO_ERROR struct pmutrace_error *error = NULL;

		info.threshold = line;
		pmutrace_context_define_metric(ctx, &info, sizeof(info), &error);
	}
	evaluate(ctx, PMUTRACE_METRICS_SUPPLIED);
	evaluate(ctx, PMUTRACE_METRICS_THRESHOLDS);
	return 0;
}
