// SPDX-License-Identifier: MIT
#include "stat_metrics.h"

#include <stdlib.h>

static struct pmutrace_metrics_options options = { .size = sizeof(options),
						   .flags = PMUTRACE_METRICS_THRESHOLDS };
static char *names;
static bool only;
static struct pmutrace_metrics *metrics;

bool stat_metrics_option(int option, const char *value)
{
	if (option == 'M')
		metric_join(&names, value);
	else if (option == STAT_OPTION_TOPDOWN)
		options.topdown_level += !options.topdown_level;
	else if (option == STAT_OPTION_TD_LEVEL)
		options.topdown_level = cli_number("--td-level", value, 1, 99);
	else if (option == STAT_OPTION_METRIC_ONLY)
		only = true;
	else if (option == STAT_OPTION_NO_GROUP)
		options.flags |= PMUTRACE_METRICS_NO_GROUPS;
	else if (option == STAT_OPTION_NO_THRESHOLD)
		options.flags &= ~PMUTRACE_METRICS_THRESHOLDS;
	else
		return metric_option(option, value);
	return true;
}

bool stat_metrics_wanted(void)
{
	if (only && !names && !options.topdown_level)
		cli_usage("--metric-only needs -M or --topdown");
	return names || options.topdown_level;
}

bool stat_metrics_only(void)
{
	return only;
}

void stat_metrics_resolve(struct pmutrace_target *target, const char *events)
{
	options.target = target;
	options.events = events;
	cli_check(
		pmutrace_metrics_resolve(metric_context(), names, &options, &metrics, &cli_error));
}

const struct pmutrace_metrics *stat_metrics_planned(void)
{
	return metrics;
}

void stat_metrics_free(void)
{
	pmutrace_metrics_free(metrics);
	free(names);
}
