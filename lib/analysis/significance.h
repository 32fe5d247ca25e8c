/* SPDX-License-Identifier: MIT */
/* Whether the difference between two sets of runs exceeds their noise. docs/analysis.md has the
 * method. */
#pragma once

#include "base/util.h"

/* The share of findings that noise alone may cause. */
#define PT_FALSE_ALARMS 0.05

/* One figure over the runs of one side. Starts zeroed. */
struct pt_runs {
	uint64_t count;
	double mean;
	double squares; /* the sum of the squared distances from the mean */
};

/* Add that many runs, each with this value. */
void pt_runs_add(struct pt_runs *runs, double value, uint64_t count);

/*
 * The two-sided p-value of the difference between the means, or NaN if the noise is unknown. grain
 * is the finest step in which a run's value is known. If the values are sums of samples, it is the
 * weight of one, and then the noise of sampling stands in where each side has a single run.
 */
double pt_runs_p_value(const struct pt_runs *before, const struct pt_runs *after, double grain,
		       bool sampled);

/*
 * The largest p-value that is significant among so many, or -1 if none is. They are sorted in
 * place, and none may be NaN.
 */
double pt_significance_limit(double *p_values, size_t count);
