// SPDX-License-Identifier: MIT
#include "analysis/significance.h"

#include <math.h>

/* With more degrees of freedom than this, Student's distribution is the normal one to 4 places. */
#define MANY_DEGREES 1e5
#define MOST_TERMS 2000

void pt_runs_add(struct pt_runs *runs, double value, uint64_t count)
{
	if (!count)
		return;

	double distance = value - runs->mean;
	double share = (double)count / (double)(runs->count + count);

	runs->mean += distance * share;
	runs->squares += distance * distance * (double)runs->count * share;
	runs->count += count;
}

/* lgamma() would write to a global. */
static double log_gamma(double x)
{
	int sign;

	return lgamma_r(x, &sign);
}

/*
 * The regularised incomplete beta function, by the continued fraction of DLMF 8.17.22. That
 * converges quickly for x below (a + 1) / (a + b + 2). The fraction is built term by term, from the
 * ratios of its successive numerators and denominators.
 */
static double incomplete_beta(double x, double a, double b)
{
	double fraction = 1, numerators = 1, denominators = 0;

	for (int i = 1; i < MOST_TERMS; i++) {
		double m = floor(i / 2.0);
		double term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x /
			      ((a + i - 1) * (a + i));

		numerators = 1 + term / numerators;
		denominators = 1 / (1 + term * denominators);
		fraction *= numerators * denominators;
		if (fabs(numerators * denominators - 1) < 1e-14)
			break;
	}
	return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) /
	       (a * fraction);
}

/* The chance that Student's t is at least this far from 0. */
static double student_tails(double t, double degrees)
{
	double x = degrees / (degrees + t * t), a = degrees / 2, b = 0.5;

	if (degrees > MANY_DEGREES)
		return erfc(fabs(t) / M_SQRT2);
	return x < (a + 1) / (a + b + 2) ? incomplete_beta(x, a, b) :
					   1 - incomplete_beta(1 - x, b, a);
}

/* Of one run. Runs that happen to agree do not make a value more exact than its grain. */
static double variance(const struct pt_runs *runs, double grain)
{
	return fmax(runs->squares / (double)(runs->count - 1), grain * grain);
}

double pt_runs_p_value(const struct pt_runs *before, const struct pt_runs *after, double grain,
		       bool sampled)
{
	const struct pt_runs *few = before->count < after->count ? before : after;
	const struct pt_runs *many = few == before ? after : before;
	double m = (double)few->count, n = (double)many->count;
	double noise, degrees; /* the variance of the difference, and how well that is known */

	if (!few->count || (many->count == 1 && !sampled))
		return NAN;
	if (many->count == 1) {
		noise = (before->mean + after->mean) * grain;
		degrees = INFINITY;
	} else if (few->count == 1) {
		noise = variance(many, grain) * (1 + 1 / n);
		degrees = n - 1;
	} else {
		noise = variance(few, grain) / m + variance(many, grain) / n;

		double share = variance(few, grain) / m / noise;

		degrees = 1 / (share * share / (m - 1) + (1 - share) * (1 - share) / (n - 1));
	}
	if (before->mean == after->mean || noise == 0)
		return before->mean == after->mean;
	return student_tails((after->mean - before->mean) / sqrt(noise), degrees);
}

static int ascending(const void *left, const void *right)
{
	return PT_COMPARE(*(const double *)left, *(const double *)right);
}

/* Benjamini and Hochberg's procedure. */
double pt_significance_limit(double *p_values, size_t count)
{
	if (count)
		qsort(p_values, count, sizeof(*p_values), ascending);
	for (size_t rank = count; rank; rank--)
		if (p_values[rank - 1] <= PT_FALSE_ALARMS * (double)rank / (double)count)
			return p_values[rank - 1];
	return -1;
}
