// SPDX-License-Identifier: MIT
#include "analysis/significance.h"

#include <math.h>

/* With more degrees of freedom than this, Student's distribution is the normal one to 4 places. */
#define MANY_DEGREES 1e5
#define MOST_TERMS 2000
/* An outlier is further from the median than this many standard deviations, and grains. */
#define OUTLIER_DEVIATIONS 5
/* It is also further than this share of the median. */
#define OUTLIER_SHARE 0.25
/* If more than one run in so many is far away, that is how the runs are, and none is left out. */
#define OUTLIER_RARITY 5
/* In a normal distribution: the standard deviation over the median distance from the median. */
#define DEVIATION_PER_DISTANCE 1.4826

static int ascending(const void *left, const void *right)
{
	return PT_COMPARE(*(const double *)left, *(const double *)right);
}

static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
	return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

struct pt_runs pt_runs_of(double *values, size_t count, double grain)
{
	struct pt_runs runs = { 0 };
	size_t far = 0;

	if (!count)
		return runs;

	double median = median_of(values, count), *distances = values + count;

	for (size_t i = 0; i < count; i++)
		distances[i] = fabs(values[i] - median);

	double deviation = fmax(DEVIATION_PER_DISTANCE * median_of(distances, count), grain);
	double reach = fmax(OUTLIER_DEVIATIONS * deviation, OUTLIER_SHARE * median);

	for (size_t i = 0; i < count; i++)
		far += distances[i] > reach;
	runs.outliers = far <= count / OUTLIER_RARITY ? far : 0;
	/* Welford's method, with which large values keep their small spread. */
	for (size_t i = 0; i < count; i++) {
		double step = values[i] - runs.mean;

		if (runs.outliers && fabs(values[i] - median) > reach)
			continue;
		runs.mean += step / (double)++runs.count;
		runs.squares += step * (values[i] - runs.mean);
	}
	return runs;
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
