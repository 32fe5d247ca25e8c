// SPDX-License-Identifier: MIT
/* The statistics of a comparison, against printed tables and closed forms. */
#include "analysis/significance.h"

#include <math.h>

#include "test.h"

#define RUNS(...)                               \
	pt_runs_of((double[16]){ __VA_ARGS__ }, \
		   sizeof((double[]){ __VA_ARGS__ }) / sizeof(double), 0)

/* The t at which Student's two tails hold that much. */
static const struct {
	int degrees;
	double t, tails;
} printed[] = { { 2, 4.303, 0.05 },    { 4, 2.776, 0.05 },	{ 10, 3.169, 0.01 },
		{ 18, 2.101, 0.05 },   { 30, 0.683, 0.5 },	{ 120, 3.373, 0.001 },
		{ 1000, 1.962, 0.05 }, { 1000000, 2.576, 0.01 } };

/* With equal sizes and variances, Welch's test is Student's. */
TEST_EACH(p_values_are_those_of_students_table, printed)
{
	double n = printed[_i].degrees / 2.0 + 1;
	struct pt_runs before = { .count = (uint64_t)n, .squares = n - 1 }, after = before;

	after.mean = printed[_i].t * sqrt(2 / n);
	ck_assert_double_eq_tol(pt_runs_p_value(&before, &after, 0, false) / printed[_i].tails, 1,
				2e-3);
	ck_assert_double_eq(pt_runs_p_value(&before, &after, 0, false),
			    pt_runs_p_value(&after, &before, 0, false));
}

/* Where only a side of two runs varies there is one degree of freedom: Cauchy's distribution. */
TEST(the_degrees_of_freedom_follow_the_noisy_side)
{
	struct pt_runs steady = RUNS(10, 10, 10), noisy = RUNS(12, 14);

	ck_assert_double_eq_tol(pt_runs_p_value(&steady, &noisy, 0, false), 1 - atan(3) / M_PI_2,
				1e-12);
}

TEST(large_values_keep_their_small_spread)
{
	ck_assert_double_eq_tol(RUNS(1e15 + 1, 1e15 + 1, 1e15 + 4).squares, 6, 1e-9);
}

TEST(only_a_few_runs_that_lie_far_away_are_left_out)
{
	struct pt_runs disturbed = RUNS(99, 100, 250, 101, 100);

	ck_assert(disturbed.outliers == 1 && disturbed.count == 4 && disturbed.mean == 100);
	ck_assert_uint_eq(RUNS(99, 100, 120, 101, 100).outliers, 0);
	ck_assert_uint_eq(RUNS(60, 100, 250, 140, 80).outliers, 0);
	ck_assert_uint_eq(RUNS(99, 100, 250, 250, 100).outliers, 0);
	ck_assert_uint_eq(RUNS(99, 100, 250, 101).outliers, 0);
}

TEST(each_p_value_is_held_against_its_ranks_share)
{
	double some[] = { 0.9, 0.0048, 0.004, 0.008 }, none[] = { 0.006, 0.9 };

	ck_assert_double_eq(pt_significance_limit(some, 4), 0.0048);
	ck_assert_double_eq(pt_significance_limit(none, 2), -1);
	ck_assert_double_eq(pt_significance_limit(NULL, 0), -1);
}

static struct pt_runs normal_runs(unsigned short seed[3], int count, double spread)
{
	double values[64];

	for (int i = 0; i < count; i++) {
		double radius = sqrt(-2 * log(1 - erand48(seed)));

		values[i] = 100 + spread * radius * cos(2 * M_PI * erand48(seed));
	}
	return pt_runs_of(values, count, 0);
}

static const struct {
	int before, after;
	double spread_after;
} shapes[] = { { 10, 10, 1 }, { 20, 5, 6 }, { 6, 1, 1 } };

TEST_EACH(noise_alone_is_significant_once_in_a_hundred, shapes)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int alarms = 0;

	for (int i = 0; i < 20000; i++) {
		struct pt_runs before = normal_runs(seed, shapes[_i].before, 1);
		struct pt_runs after = normal_runs(seed, shapes[_i].after, shapes[_i].spread_after);

		alarms += pt_runs_p_value(&before, &after, 0, false) <= PT_FALSE_ALARMS;
	}
	ck_assert_msg(alarms > 140 && alarms < 280, "%d alarms", alarms);
}
