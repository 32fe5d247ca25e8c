/* SPDX-License-Identifier: MIT */
/* Whether the difference between two sets of runs exceeds their noise. docs/analysis.md has the
 * method. */
#pragma once

#include "base/util.h"

/*
 * The share of findings that independent noise may cause. It is stricter than the usual 0.05
 * because a machine's speed drifts, so that runs in a row agree more than independent ones would.
 */
#define PT_FALSE_ALARMS 0.01

/* One figure over the runs of one side. */
struct pt_runs {
	uint64_t count;
	uint64_t outliers; /* runs that are left out of the rest */
	double mean;
	double squares; /* the sum of the squared distances from the mean */
};

/*
 * Sum up the runs' values, without a few that lie far from the others. grain is the finest step in
 * which a value is known. The array has room for twice the count, and is overwritten.
 */
struct pt_runs pt_runs_of(double *values, size_t count, double grain);

/*
 * The two-sided p-value of the difference between the means, or NaN if the noise is unknown. If the
 * values are sums of samples, the grain is the
 * weight of one, and then the noise of sampling stands in where each side has a single run.
 */
double pt_runs_p_value(const struct pt_runs *before, const struct pt_runs *after, double grain,
		       bool sampled);

/*
 * The largest p-value that is significant among so many, or -1 if none is. They are sorted in
 * place, and none may be NaN.
 */
double pt_significance_limit(double *p_values, size_t count);
