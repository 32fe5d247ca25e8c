/* SPDX-License-Identifier: MIT */
/* The part of pmutrace-stat that counts metrics. */
#pragma once

#include <pmutrace/target.h>

#include "metric.h"

enum {
	STAT_OPTION_TOPDOWN = METRIC_OPTION_DEFINE + 1,
	STAT_OPTION_TD_LEVEL,
	STAT_OPTION_METRIC_ONLY,
	STAT_OPTION_NO_GROUP,
	STAT_OPTION_NO_THRESHOLD
};

#define STAT_METRIC_OPTIONS                                                             \
	{ "metrics", required_argument, NULL, 'M' },                                    \
		{ "topdown", no_argument, NULL, STAT_OPTION_TOPDOWN },                  \
		{ "td-level", required_argument, NULL, STAT_OPTION_TD_LEVEL },          \
		{ "metric-only", no_argument, NULL, STAT_OPTION_METRIC_ONLY },          \
		{ "metric-no-group", no_argument, NULL, STAT_OPTION_NO_GROUP },         \
		{ "metric-no-threshold", no_argument, NULL, STAT_OPTION_NO_THRESHOLD }, \
		METRIC_OPTIONS
#define STAT_METRIC_HELP                                                               \
	"  -M, --metrics NAMES    metrics or groups of metrics to count; repeatable\n" \
	"      --topdown          count the metrics of the first top-down level\n"     \
	"      --td-level N       count those of the levels from 1 to N\n"             \
	"      --metric-only      print the metrics, and not the counts\n"             \
	"      --metric-no-group  count each event of the metrics once, in no group\n" \
	"      --metric-no-threshold  leave out the events that only thresholds need\n" METRIC_HELP

/* Call it with each option that the program does not know. True if it was one of these. */
bool stat_metrics_option(int option, const char *value);
/* Call it once the options are read. */
bool stat_metrics_wanted(void);
bool stat_metrics_only(void);

/* Plan the metrics after those events, which may be NULL. */
void stat_metrics_resolve(struct pmutrace_target *target, const char *events);
/* NULL until then. */
const struct pmutrace_metrics *stat_metrics_planned(void);
void stat_metrics_free(void);
