// SPDX-License-Identifier: MIT
/* The statistics of a comparison, against printed tables and closed forms. */
#include "analysis/significance.h"

#include <math.h>

#include "test.h"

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
	struct pt_runs before = { (uint64_t)n, 0, n - 1 }, after = before;

	after.mean = printed[_i].t * sqrt(2 / n);
	ck_assert_double_eq_tol(pt_runs_p_value(&before, &after, 0, false) / printed[_i].tails, 1,
				2e-3);
	ck_assert_double_eq(pt_runs_p_value(&before, &after, 0, false),
			    pt_runs_p_value(&after, &before, 0, false));
}

/* Where only a side of two runs varies there is one degree of freedom: Cauchy's distribution. */
TEST(the_degrees_of_freedom_follow_the_noisy_side)
{
	struct pt_runs steady = { 0 }, noisy = { 0 };

	pt_runs_add(&steady, 10, 50);
	pt_runs_add(&noisy, 12, 1);
	pt_runs_add(&noisy, 14, 1);
	ck_assert_double_eq_tol(pt_runs_p_value(&steady, &noisy, 0, false), 1 - atan(3) / M_PI_2,
				1e-12);
}

TEST(large_values_keep_their_small_spread)
{
	struct pt_runs runs = { 0 };

	pt_runs_add(&runs, 1e15 + 1, 2);
	pt_runs_add(&runs, 1e15 + 4, 1);
	ck_assert_double_eq_tol(runs.squares, 6, 1e-9);
}

TEST(each_p_value_is_held_against_its_ranks_share)
{
	double some[] = { 0.9, 0.024, 0.02, 0.04 }, none[] = { 0.03, 0.9 };

	ck_assert_double_eq(pt_significance_limit(some, 4), 0.024);
	ck_assert_double_eq(pt_significance_limit(none, 2), -1);
	ck_assert_double_eq(pt_significance_limit(NULL, 0), -1);
}

static struct pt_runs normal_runs(unsigned short seed[3], int count, double spread)
{
	struct pt_runs runs = { 0 };

	while (count--) {
		double radius = sqrt(-2 * log(1 - erand48(seed)));

		pt_runs_add(&runs, 100 + spread * radius * cos(2 * M_PI * erand48(seed)), 1);
	}
	return runs;
}

static const struct {
	int before, after;
	double spread_after;
} shapes[] = { { 10, 10, 1 }, { 20, 5, 6 }, { 6, 1, 1 } };

TEST_EACH(noise_alone_is_significant_once_in_twenty, shapes)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int alarms = 0;

	for (int i = 0; i < 10000; i++) {
		struct pt_runs before = normal_runs(seed, shapes[_i].before, 1);
		struct pt_runs after = normal_runs(seed, shapes[_i].after, shapes[_i].spread_after);

		alarms += pt_runs_p_value(&before, &after, 0, false) <= PT_FALSE_ALARMS;
	}
	ck_assert_msg(alarms > 420 && alarms < 580, "%d alarms", alarms);
}
