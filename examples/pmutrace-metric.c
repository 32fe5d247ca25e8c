// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include <pmutrace/stat.h>
#include <pmutrace/table.h>

#include "common/context.h"
#include "common/metric.h"

static const char help[] =
	"usage: pmutrace-metric --counts FILE [OPTION]... [NAME]...\n"
	"\n"
	"Evaluate metrics from saved counts. A NAME is a metric, a group of metrics or a wildcard.\n"
	"With none, every metric whose events are in the file is shown.\n"
	"\n"
	"      --counts FILE      the output of `perf stat -j` or `pmutrace-stat -j`; - for standard input\n"
	"      --json             print one JSON object a line\n" METRIC_HELP CONTEXT_HELP
		CLI_HELP_END;

enum {
	OPTION_COUNTS = CLI_OPTION_OWN,
	OPTION_JSON
};

static const struct option options[] = {
	{ "counts", required_argument, NULL, OPTION_COUNTS },
	{ "json", no_argument, NULL, OPTION_JSON },
	METRIC_OPTIONS,
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

/* Returns how many metrics have their events in the file. */
static size_t explain(const struct pmutrace_metrics *metrics,
		      const struct pmutrace_metric_value *values)
{
	size_t supported = 0;

	for (size_t i = 0; i < pmutrace_metrics_count(metrics); i++) {
		const struct pmutrace_error *reason = pmutrace_metrics_reason(metrics, i);

		if (reason)
			cli_warn("%s", pmutrace_error_message(reason));
		supported += values[i].status != PMUTRACE_METRIC_UNSUPPORTED;
	}
	return supported;
}

int main(int argc, char **argv)
{
	const char *path = NULL;
	char *names = NULL;
	struct pmutrace_layout_options layout = { .size = sizeof(layout) };

	for (int option; (option = cli_option(argc, argv, "h", options, help)) != -1;)
		if (option == OPTION_COUNTS)
			path = strcmp(optarg, "-") ? optarg : "/dev/stdin";
		else if (option == OPTION_JSON)
			layout.format = PMUTRACE_TABLE_JSON;
		else if (!metric_option(option, optarg))
			context_option(option, optarg);
	if (!path)
		cli_usage("give --counts FILE");
	for (int i = optind; i < argc; i++)
		metric_join(&names, argv[i]);

	struct pmutrace_metrics_options supplied = { .size = sizeof(supplied),
						     .flags = PMUTRACE_METRICS_SUPPLIED };
	struct pmutrace_metrics *metrics;

	cli_check(pmutrace_metrics_resolve(metric_context(), names ? names : "*", &supplied,
					   &metrics, &cli_error));

	size_t count = pmutrace_metrics_count(metrics);
	struct pmutrace_metric_value *values = cli_alloc(count, sizeof(*values));

	cli_check(pmutrace_metrics_evaluate_file(metrics, path, values, sizeof(*values), count,
						 &cli_error));
	if (!explain(metrics, values) && !names)
		cli_fail("none of the %zu metrics can be evaluated from %s", count, path);
	layout.flags = names ? 0 : PMUTRACE_LAYOUT_SUPPORTED_ONLY;
	cli_check(pmutrace_metrics_write(metrics, values, sizeof(*values), "/dev/stdout", &layout,
					 &cli_error));
	free(values);
	free(names);
	pmutrace_metrics_free(metrics);
	return cli_finish(0);
}
