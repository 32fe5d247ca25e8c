/* SPDX-License-Identifier: MIT */
/* The part of pmutrace-stat that counts metrics. */
#pragma once

#include <pmutrace/target.h>

#include "counts.h"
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

/* Plan the metrics after those events, which may be NULL, as may the modifiers. Sets cli_error. */
int stat_metrics_resolve(struct pmutrace_target *target, const char *events, const char *modifiers);
/* What to count; NULL if no metrics are planned. The functions below then do nothing. */
const struct pmutrace_events *stat_metrics_events(void);

/* Take in the rows of a run or an interval. */
void stat_metrics_add(const struct pmutrace_count *rows, size_t count);
/* Print the means of what was taken in, and start afresh. means has the keys of the rows. */
void stat_metrics_print(const struct counts_style *style, const struct counts_mean *means);
/* Say why each metric that cannot be used is so, after that marker. */
void stat_metrics_explain(const char *marker);
void stat_metrics_free(void);
