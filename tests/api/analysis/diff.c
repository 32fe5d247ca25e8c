// SPDX-License-Identifier: MIT
/* Comparisons of profiles, and of counts. */
#include <math.h>

#include "common.h"

#define BEFORE PMUTRACE_SIDE_BEFORE
#define AFTER PMUTRACE_SIDE_AFTER

static struct pmutrace_diff *diff;

static void begin(void)
{
	pmutrace_diff_free(diff);
	ck_ok(pmutrace_diff_new(NULL, NULL, &diff, &test_error));
}

/* A run with so many samples of 1000 ns in each function. */
static void add_run(uint32_t side, int parse, int render, int extra)
{
	new_profile("cpu-clock", PMUTRACE_WEIGHT_CPU_NS);
	for (int i = 0; i < parse + render + extra; i++)
		add_sample(10, i,
			   i < parse	      ? "main;parse" :
			   i < parse + render ? (side ? "main;new!render" : "main;old!render") :
						"main;extra",
			   1000);
	ck_ok(pmutrace_diff_add_profile(diff, side, profile, NULL, &test_error));
}

static struct pmutrace_diff_verdict judge(void)
{
	struct pmutrace_diff_verdict verdict;

	ck_ok(pmutrace_diff_judge(diff, &verdict, sizeof(verdict), &test_error));
	return verdict;
}

static void add_slowdown(void)
{
	begin();
	for (int i = -1; i <= 1; i++) {
		add_run(BEFORE, 40 + i, 60 + 2 * i, 0);
		add_run(AFTER, 60 + i, 60 - 2 * i, i == 0 ? 3 : 0);
	}
}

TEST(the_function_that_grew_comes_first_and_is_the_only_significant_one)
{
	add_slowdown();

	const char *rows = ROWS(pmutrace_diff_table, diff);
	struct pmutrace_diff_verdict verdict = judge();

	ck_assert_ptr_eq(strstr(rows, "parse,40000,60000,0.5,true,"), rows);
	ck_contains(rows, "\nextra,0,1000,,false,");
	ck_contains(rows, "\nrender,60000,60000,0,false,1,ns,0\n");
	ck_contains(notes, "+21.00%, which is significant");
	ck_assert_str_eq(verdict.name, "cpu-clock");
	ck_assert_double_eq_tol(verdict.before, 100000, 1e-6);
	ck_assert_double_eq_tol(verdict.change, 0.21, 1e-9);
	ck_assert(verdict.significant);
}

TEST(a_change_within_the_spread_of_the_runs_is_not_significant)
{
	begin();
	for (int i = -1; i <= 1; i++) {
		add_run(BEFORE, 100 + 30 * i, 0, 0);
		add_run(AFTER, 120 + 30 * i, 0, 0);
	}
	ck_contains(ROWS(pmutrace_diff_table, diff), "parse,100000,120000,0.2,false,");
	ck_assert(!judge().significant);
}

/* The difference of two Poisson counts has their sum as its variance. */
TEST(one_run_a_side_is_judged_by_the_noise_of_sampling)
{
	begin();
	add_run(BEFORE, 40, 0, 0);
	add_run(AFTER, 60, 0, 0);
	ck_assert_double_eq_tol(judge().p_value, 0.0455, 1e-4);
	ROWS(pmutrace_diff_table, diff);
	ck_contains(notes, "only the noise of sampling");
}

TEST(the_graph_has_each_sides_mean_run)
{
	struct pmutrace_export_options folded = { sizeof(folded),
						  .format = PMUTRACE_EXPORT_FOLDED };

	add_slowdown();
	add_run(BEFORE, 40, 60, 0);
	ck_ok(pmutrace_diff_export(diff, "out", &folded, &test_error));
	ck_assert_str_eq(test_read_file("out", NULL), "all threads;main;extra 0 1000\n"
						      "all threads;main;parse 40000 60000\n"
						      "all threads;main;render 60000 60000\n");
	ck_ok(pmutrace_diff_export(diff, "out", NULL, &test_error));
	ck_contains(test_read_file("out", NULL), "<svg");
}

TEST(unlike_things_are_not_compared)
{
	struct pmutrace_table *table;

	begin();
	add_run(BEFORE, 1, 1, 1);
	ck_fails(pmutrace_diff_table(diff, &table, &test_error), PMUTRACE_E_INVALID, "a run after");
	new_profile("page-faults", PMUTRACE_WEIGHT_COUNT);
	ck_fails(pmutrace_diff_add_profile(diff, AFTER, profile, NULL, &test_error),
		 PMUTRACE_E_NOT_FOUND, "no event 'cpu-clock'");
	new_profile("cpu-clock:u", PMUTRACE_WEIGHT_CPU_NS);
	add_sample(10, 1, "main", 1);
	ck_fails(pmutrace_diff_add_profile(diff, AFTER, profile, NULL, &test_error),
		 PMUTRACE_E_INVALID, "cpu-clock:u cannot be compared with cpu-clock");
	test_write_text("counts", "{\"event\": \"cs\", \"counter-value\": \"1\"}\n");
	ck_fails(pmutrace_diff_add_file(diff, AFTER, "counts", NULL, &test_error),
		 PMUTRACE_E_INVALID, "compared with counts");
	add_run(AFTER, 1, 1, 1);
	ck_assert_double_eq(judge().change, 0);
}

TEST(the_rate_of_sampling_may_differ)
{
	static const char *const names[] = { "cpu-clock/freq=99/", "cpu-clock/period=5/",
					     "cpu-clock" };

	begin();
	for (int i = 0; i < 3; i++) {
		new_profile(names[i], PMUTRACE_WEIGHT_CPU_NS);
		add_sample(10, 1, "main", 7);
		ck_ok(pmutrace_diff_add_profile(diff, i > 0, profile, NULL, &test_error));
	}
	ck_assert_double_eq(judge().after, 7);
	begin();
	new_profile("cpu/event=1,period=9/u", PMUTRACE_WEIGHT_COUNT);
	add_sample(10, 1, "main", 7);
	ck_ok(pmutrace_diff_add_profile(diff, BEFORE, profile, NULL, &test_error));
	new_profile("cpu/freq=9,event=1/u", PMUTRACE_WEIGHT_COUNT);
	ck_ok(pmutrace_diff_add_profile(diff, AFTER, profile, NULL, &test_error));
	new_profile("cpu/event=2,period=9/u", PMUTRACE_WEIGHT_COUNT);
	ck_fails(pmutrace_diff_add_profile(diff, AFTER, profile, ASK(.event = "cpu"), &test_error),
		 PMUTRACE_E_INVALID, "cannot be compared");
}

static const char *line(const char *event, const char *more)
{
	return test_format("{\"counter-value\": \"1\", \"event\": \"%s\", %s}\n", event, more);
}

static int try_counts(uint32_t side, const char *first, const char *second)
{
	test_write_text("counts.json", test_format("%s%s", first, second));
	return pmutrace_diff_add_file(diff, side, "counts.json", NULL, &test_error);
}

TEST(the_verdict_on_counts_is_the_event_that_grew_most_beyond_its_noise)
{
	begin();
	ck_ok(try_counts(BEFORE, line("noisy", "\"runs\": [10, 100, 190]"),
			 line("clock", "\"unit\": \"msec\", \"runs\": [0.99, 1, 1.01]")));
	ck_ok(try_counts(AFTER, line("noisy", "\"runs\": [110, 200, null, 290]"),
			 line("clock", "\"unit\": \"msec\", \"runs\": [1.24, 1.25, 1.26]")));

	const char *rows = ROWS(pmutrace_diff_table, diff);

	ck_assert_ptr_eq(strstr(rows, "noisy,100,200,1,false,"), rows);
	ck_contains(rows, "\nclock,1000000,1250000,0.25,true,");
	ck_assert_str_eq(judge().name, "clock");
	ck_assert(judge().significant);
	ck_fails(pmutrace_diff_export(diff, "out", NULL, &test_error), PMUTRACE_E_INVALID,
		 "stacks");
}

TEST(cpus_add_up_and_files_are_further_runs)
{
	begin();
	ck_ok(try_counts(BEFORE, line("cs", "\"cpu\": \"0\", \"runs\": [100, 0]"),
			 line("cs", "\"cpu\": \"1\", \"runs\": [null, 100]")));
	ck_ok(try_counts(AFTER, "{\"event\": \"cs\", \"counter-value\": \"149\"}", ""));
	ck_ok(try_counts(AFTER, "{\"event\": \"cs\", \"counter-value\": \"151\"}", ""));
	ck_contains(ROWS(pmutrace_diff_table, diff), "cs,100,150,0.5,true,");
}

TEST(a_disturbed_run_does_not_hide_a_change)
{
	begin();
	ck_ok(try_counts(BEFORE, line("cs", "\"runs\": [990, 1000, 3000, 1010, 1000]"), ""));
	ck_ok(try_counts(AFTER, line("cs", "\"runs\": [1190, 1200, 1200, 1210, 1200]"), ""));

	const char *rows = ROWS(pmutrace_diff_table, diff);

	ck_contains(rows, "cs,1000,1200,0.2,true,");
	ck_contains(rows, ",1\n");
}

TEST(one_count_of_difference_is_not_significant)
{
	begin();
	ck_ok(try_counts(BEFORE, line("cs", "\"runs\": [0, 0, 0]"), ""));
	ck_ok(try_counts(AFTER, line("cs", "\"runs\": [1, 1, 1]"), ""));
	ck_assert(!judge().significant && isinf(judge().change));
}

TEST(counts_that_cannot_be_judged_give_no_verdict)
{
	const char *absent = "{\"event\": \"cycles\", \"counter-value\": \"<not supported>\"}\n";
	const char *runs = line("cs", "\"runs\": [5, 5]");
	struct pmutrace_diff_verdict verdict;

	begin();
	ck_ok(try_counts(BEFORE, absent, runs));
	ck_ok(try_counts(AFTER, absent, runs));
	ck_assert_str_eq(judge().name, "cs");
	ck_ok(try_counts(AFTER, line("cycles", "\"runs\": [7, 7]"), ""));
	ck_contains(ROWS(pmutrace_diff_table, diff), "\ncycles,,7,,,,");
	ck_fails(pmutrace_diff_judge(diff, &verdict, sizeof(verdict), &test_error),
		 PMUTRACE_E_INVALID, "cycles was counted on one side only");
	begin();
	ck_ok(try_counts(BEFORE, line("cs", "\"runs\": [5]"), ""));
	ck_ok(try_counts(AFTER, line("cs", "\"runs\": [50]"), ""));
	ck_contains(ROWS(pmutrace_diff_table, diff), "cs,5,50,9,,,");
	ck_fails(pmutrace_diff_judge(diff, &verdict, sizeof(verdict), &test_error),
		 PMUTRACE_E_INVALID, "one run a side");
}

static const struct {
	const char *second, *words;
} faults[] = {
	{ "\"runs\": 3", "line 2: \"runs\" is not a list" },
	{ "\"runs\": [1, \"many\"]", "line 2: \"runs\" is 'many'" },
	{ "\"runs\": [1, -2]", "from 0 up" },
	{ "\"runs\": [1, [2]]", "not a number" },
	{ "\"runs\": [1, 1e300]", "above 2^64" },
	{ "\"runs\": [1, 2, 3]", "cs has 3 runs here, and 2 above" },
	{ "\"runs\": [1, 2", "line 2: bad JSON" },
};

TEST_EACH(a_bad_line_is_named_and_its_file_adds_nothing, faults)
{
	const char *good = line("cs", "\"cpu\": \"0\", \"runs\": [8, 8]");

	begin();
	ck_ok(try_counts(BEFORE, good, ""));
	ck_fails(try_counts(AFTER, good, line("cs", faults[_i].second)), PMUTRACE_E_CORRUPT,
		 faults[_i].words);
	pmutrace_error_free(test_error);
	test_error = NULL;
	ck_ok(try_counts(AFTER, line("cs", "\"runs\": [2, 2]"), ""));
	ck_assert_double_eq(judge().after, 2);
}
