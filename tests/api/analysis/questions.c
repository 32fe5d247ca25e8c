// SPDX-License-Identifier: MIT
/* Questions about profiles whose answers can be worked out by hand, or the slow way. */
#include <pmutrace/job.h>

#include "common.h"

/* 16 in all. "walk" calls itself, and also comes back through "visit". */
static void make_story(void)
{
	new_profile("bytes", PMUTRACE_WEIGHT_BYTES);
	add_sample(11, 300, "main:1;walk:5;walk:5;walk:6", 8);
	add_sample(11, 100, "main:1;walk:7;visit:9;walk:6;libc!copy", 4);
	add_sample(10, 200, "main:2;libc!copy", 3);
	add_sample(20, 400, "", 1);
	ck_ok(pmutrace_profile_name_task(profile, 10, 10, "server", &test_error));
	ck_ok(pmutrace_profile_name_task(profile, 10, 11, "worker", &test_error));
	ck_ok(pmutrace_profile_name_task(profile, 20, 20, "other", &test_error));
}

TEST(recursion_counts_once_in_a_total)
{
	make_story();
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, NULL), "walk,app,8,12,0.5,0.75\n"
								    "copy,libc,7,7,0.4375,0.4375\n"
								    ",,1,1,0.0625,0.0625\n"
								    "main,app,0,15,0,0.9375\n"
								    "visit,app,0,4,0,0.25\n");
	ck_contains(notes, "4 samples of bytes");
}

static const struct {
	uint32_t by;
	const char *rows;
} groupings[] = {
	{ PMUTRACE_TOP_BY_LINE, "walk,app,8,12,0.5,0.75,app.c,6\n"
				"copy,libc,7,7,0.4375,0.4375,,\n"
				",,1,1,0.0625,0.0625,,\n"
				"main,app,0,12,0,0.75,app.c,1\n"
				"walk,app,0,8,0,0.5,app.c,5\n"
				"visit,app,0,4,0,0.25,app.c,9\n"
				"walk,app,0,4,0,0.25,app.c,7\n"
				"main,app,0,3,0,0.1875,app.c,2\n" },
	{ PMUTRACE_TOP_BY_LIBRARY,
	  ",app,8,15,0.5,0.9375\n,libc,7,7,0.4375,0.4375\n,,1,1,0.0625,0.0625\n" },
	{ PMUTRACE_TOP_BY_THREAD, ",,12,12,0.75,0.75,10,11,worker\n"
				  ",,3,3,0.1875,0.1875,10,10,server\n"
				  ",,1,1,0.0625,0.0625,20,20,other\n" },
	{ PMUTRACE_TOP_BY_PROCESS,
	  ",,15,15,0.9375,0.9375,10,server\n,,1,1,0.0625,0.0625,20,other\n" },
};

TEST_EACH(each_grouping_has_its_rows, groupings)
{
	make_story();
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, ASK(.by = groupings[_i].by)),
			 groupings[_i].rows);
}

TEST(shares_are_of_what_the_options_leave)
{
	const char *only_copy = "copy,libc,3,3,1,1\nmain,app,0,3,0,1\n";
	const int32_t ten = 10;

	make_story();
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, ASK(.start_ns = 200, .end_ns = 299)),
			 only_copy);
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, ASK(.tids = &ten, .tid_count = 1)),
			 only_copy);
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, ASK(.comm = "oth*")), ",,1,1,1,1\n");
	ck_contains(ROWS(pmutrace_profile_top, profile, ASK(.pids = &ten, .pid_count = 1)),
		    "main,app,0,15,0,1\n");
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, ASK(.comm = "nobody")), "");
	ck_contains(notes,
		    "No samples.\nNone fits the options. The recording runs from 0.000000100 to");
}

TEST(a_sample_counts_once_for_each_neighbour)
{
	make_story();
	ck_assert_str_eq(ROWS(pmutrace_profile_callees, profile, "visit", NULL), "walk,app,4,1\n");
	ck_contains(ROWS(pmutrace_profile_callers, profile, "walk", NULL),
		    "main,app,12,1\nwalk,app,8,0.66");
	ck_contains(ROWS(pmutrace_profile_callees, profile, "main", NULL),
		    "walk,app,12,0.8\ncopy,libc,3,0.2\n");
	ck_assert_str_eq(ROWS(pmutrace_profile_callers, profile, "main", NULL), "");
}

TEST(a_function_is_found_by_its_name_then_without_parameters_then_as_a_pattern)
{
	struct pmutrace_table *table;

	new_profile("calls", PMUTRACE_WEIGHT_COUNT);
	add_sample(10, 1, "a;spin(int)", 1);
	add_sample(10, 1, "b;spin(long)", 3);
	add_sample(10, 1, "c;operator*", 1);
	add_sample(10, 1, "d;operator+", 1);
	ck_assert_str_eq(ROWS(pmutrace_profile_callers, profile, "operator*", NULL), "c,app,1,1\n");
	ck_assert_str_eq(ROWS(pmutrace_profile_callers, profile, "spin", NULL),
			 "b,app,3,0.75\na,app,1,0.25\n");
	ck_contains(notes, "2 functions fit 'spin'");
	ck_assert_str_eq(ROWS(pmutrace_profile_callers, profile, "oper*", NULL),
			 "c,app,1,0.5\nd,app,1,0.5\n");
	ck_fails(pmutrace_profile_callers(profile, "pin", NULL, &table, &test_error),
		 PMUTRACE_E_NOT_FOUND, "did you mean 'spin(long)'");
}

TEST(samples_are_in_time_order_and_outlive_their_profile)
{
	struct pmutrace_table *table;

	make_story();
	ck_ok(pmutrace_profile_samples(profile, NULL, &table, &test_error));
	new_profile("another", PMUTRACE_WEIGHT_COUNT);
	ck_assert_str_eq(rows_of(table), "100,,10,11,worker,bytes,4,main;walk;visit;walk;copy\n"
					 "200,,10,10,server,bytes,3,main;copy\n"
					 "300,,10,11,worker,bytes,8,main;walk;walk;walk\n"
					 "400,,20,20,other,bytes,1,\"\"\n");
}

TEST(weights_of_two_events_are_never_added)
{
	struct pmutrace_profile_sample fault = { 1, 1000, .pid = 10, .tid = 10 };

	make_story();
	ck_ok(pmutrace_profile_add_event(profile, "faults", 0, &fault.event, &test_error));
	ck_ok(pmutrace_profile_add_samples(profile, &fault, sizeof(fault), 1, &test_error));
	ck_contains(ROWS(pmutrace_profile_top, profile, NULL), "walk,app,8,12,0.5,0.75\n");
	ck_contains(notes, "faults is left out");
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, ASK(.event = "faults")),
			 ",,1000,1000,1,1\n");
	ck_contains(ROWS(pmutrace_profile_samples, profile, NULL), "server,faults,1000,");
}

TEST(an_option_that_cannot_be_honoured_is_refused)
{
	struct pmutrace_table *table;
	struct pmutrace_job *job;

	make_story();
	ck_fails(pmutrace_profile_samples(profile, ASK(.by = PMUTRACE_TOP_BY_LINE), &table,
					  &test_error),
		 PMUTRACE_E_INVALID, "by line");
	ck_fails(pmutrace_profile_top(profile, ASK(.by = 99), &table, &test_error),
		 PMUTRACE_E_INVALID, "bad argument");
	ck_fails(
		pmutrace_profile_top(profile, ASK(.start_ns = 2, .end_ns = 1), &table, &test_error),
		PMUTRACE_E_INVALID, "before the start");
	ck_fails(pmutrace_profile_top(profile, ASK(.symfs = "/"), &table, &test_error),
		 PMUTRACE_E_INVALID, "symfs");
	ck_fails(pmutrace_profile_quality(profile, ASK(.span = "absent"), &table, &test_error),
		 PMUTRACE_E_NOT_FOUND, "absent");
	ck_ok(pmutrace_job_new(NULL, &job, &test_error));
	pmutrace_job_cancel(job);
	ck_fails(pmutrace_profile_top(profile, ASK(.job = job), &table, &test_error),
		 PMUTRACE_E_CANCELLED, "cancel");
	pmutrace_job_free(job);
}

TEST(huge_weights_stop_at_the_largest_integer)
{
	new_profile("calls", PMUTRACE_WEIGHT_COUNT);
	add_sample(10, 1, "main", UINT64_MAX);
	add_sample(10, 2, "main", UINT64_MAX);
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, NULL),
			 "main,app,9223372036854775807,9223372036854775807,1,1\n");
}

/* Walking each sample's stack would take 2 * 10^10 steps, and recursing would overflow. */
TEST(a_very_deep_recursion_takes_no_longer_than_its_stacks)
{
	struct pmutrace_profile_frame frame = { .function = "down" };
	struct pmutrace_profile_sample sample = { .weight = 1, .pid = 1, .tid = 1 };
	int failures = 0;

	new_profile("calls", PMUTRACE_WEIGHT_COUNT);
	for (int depth = 0; depth < 200000; depth++)
		failures += pmutrace_profile_add_stack(profile, sample.stack, &frame, sizeof(frame),
						       1, &sample.stack, NULL) ||
			    pmutrace_profile_add_samples(profile, &sample, sizeof(sample), 1, NULL);
	ck_assert_int_eq(failures, 0);
	ck_assert_str_eq(ROWS(pmutrace_profile_top, profile, NULL), "down,,200000,200000,1,1\n");
	ck_contains(ROWS(pmutrace_profile_callees, profile, "down", NULL), "down,,199999,");
}

#define FUNCTIONS 6

/* A row that starts so, or if the weight is 0, no row for the function. */
static void expect_row(const char *rows, char function, uint64_t weight, const char *start)
{
	rows = test_format("\n%s", rows);
	if (weight)
		ck_contains(rows, test_format("\n%c,app,%s,", function, start));
	else
		ck_assert_ptr_null(strstr(rows, test_format("\n%c,", function)));
}

TEST_WITH(random_stacks_add_up_as_they_do_one_by_one, NULL, 10)
{
	unsigned long self[FUNCTIONS] = { 0 }, total[FUNCTIONS] = { 0 };
	unsigned long callers[FUNCTIONS] = { 0 }, callees[FUNCTIONS] = { 0 };
	unsigned int seed = _i;

	new_profile("calls", PMUTRACE_WEIGHT_COUNT);
	for (int sample = 0; sample < 4 + 20 * _i; sample++) {
		unsigned long weight = 1 + rand_r(&seed) % 1000;
		char stack[32] = "a";

		for (int depth = rand_r(&seed) % 9; depth; depth--)
			sprintf(strchr(stack, '\0'), ";%c", 'a' + rand_r(&seed) % FUNCTIONS);
		add_sample(10 + sample % 3, sample, stack, weight);
		self[stack[strlen(stack) - 1] - 'a'] += weight;
		for (int i = 0; i < FUNCTIONS; i++) {
			total[i] += strchr(stack, 'a' + i) ? weight : 0;
			callers[i] += strstr(stack, test_format("%c;a", 'a' + i)) ? weight : 0;
			callees[i] += strstr(stack, test_format("a;%c", 'a' + i)) ? weight : 0;
		}
	}

	const char *top = ROWS(pmutrace_profile_top, profile, NULL);
	const char *above = ROWS(pmutrace_profile_callers, profile, "a", NULL);
	const char *below = ROWS(pmutrace_profile_callees, profile, "a", NULL);

	for (int i = 0; i < FUNCTIONS; i++) {
		expect_row(top, "abcdef"[i], total[i], test_format("%lu,%lu", self[i], total[i]));
		expect_row(above, "abcdef"[i], callers[i], test_format("%lu", callers[i]));
		expect_row(below, "abcdef"[i], callees[i], test_format("%lu", callees[i]));
	}
}
