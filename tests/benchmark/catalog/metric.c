// SPDX-License-Identifier: MIT
/*
 * usage: bench-metric SYSFS CPUID METRIC
 * Prints the nanoseconds from a new context to the plan of a metric, and those of an evaluation.
 */
#include <pmutrace/context.h>
#include <pmutrace/counters.h>
#include <pmutrace/events.h>
#include <pmutrace/metrics.h>
#include <stdio.h>

#include "../bench.h"

#define MAX_EVENTS 64
#define EVALUATIONS 1000

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	struct pmutrace_context_options options = { .size = sizeof(options),
						    .sysfs_root = argv[1],
						    .cpuid = argv[2] };
	struct pmutrace_count counts[MAX_EVENTS];
	struct pmutrace_metric_value value;
	struct pmutrace_context *context;
	struct pmutrace_metrics *metrics;

	for (int i = 0; i < MAX_EVENTS; i++)
		counts[i] = (struct pmutrace_count){ .estimate = 1000 + i,
						     .status = PMUTRACE_COUNT_EXACT };

	double start = now_ns(CLOCK_MONOTONIC);

	if (pmutrace_context_new(&options, &context, NULL) ||
	    pmutrace_metrics_resolve(context, argv[3], NULL, &metrics, NULL))
		return 1;

	double planned = now_ns(CLOCK_MONOTONIC);
	size_t count = pmutrace_events_count(pmutrace_metrics_events(metrics));

	for (int i = 0; i < EVALUATIONS; i++)
		if (count > MAX_EVENTS ||
		    pmutrace_metrics_evaluate(metrics, counts, sizeof(*counts), count, &value,
					      sizeof(value), 1, NULL))
			return 1;
	printf("%.0f %.0f\n", planned - start, (now_ns(CLOCK_MONOTONIC) - planned) / EVALUATIONS);
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
	return 0;
}
