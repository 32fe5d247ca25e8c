// SPDX-License-Identifier: MIT
/* Groups that do not fit. */
#include "common.h"

TEST(a_group_that_is_too_large_is_reported)
{
	struct pmutrace_counters *counters = NULL;
	const char *group = test_format("faults,{%s,branches}", counting_repeat("cycles", 4));

	begin("server");
	ck_fails(counting_try(group, 0, ON_MACHINE, &counters), PMUTRACE_E_LIMIT,
		 "branches: its group does not fit the hardware");
	ck_assert_int_eq(fake.still_open, 0);
	counters = counting_start(group, PMUTRACE_COUNTERS_PARTIAL, NULL);
	fake_run(0, 9);
	counting_read(counters, 0);
	ck_exact(rows[4], 9);
	ck_count(rows[5], UNSUPPORTED, 0, 0);
	ck_reason(counters, 5, "no counter left for member 5");
	end(counters);
}

TEST(a_group_that_opens_but_never_runs_says_so)
{
	begin("server");
	fake.held = 1;

	struct pmutrace_counters *counters =
		counting_start(test_format("{%s},branches", counting_repeat("cycles", 4)), 0, NULL);

	fake_run(0, 1000);
	counting_read(counters, 0);
	ck_count(rows[3], NOT_COUNTED, 0, 0);
	ck_assert_uint_eq(rows[3].flags, PMUTRACE_COUNT_STARVED);
	ck_reason(counters, 0, "its group never ran");
	ck_reason(counters, 3, "nmi_watchdog=0");
	ck_exact(rows[4], 1000);
	ck_assert_ptr_null(pmutrace_counters_reason(counters, 4));
	end(counters);
}

static const struct {
	int size, held;
	const char *modifier;
	uint32_t flags;
	int parts;
} splits[] = {
	{ 4, 0, ":W", 0, 1 },
	{ 4, 1, ":W", 0, 2 },
	{ 9, 0, "", PMUTRACE_COUNTERS_SPLIT, 3 },
	{ 10, 1, "", PMUTRACE_COUNTERS_SPLIT, 4 },
};

TEST_EACH(a_group_is_split_into_parts_that_run, splits)
{
	begin("server");
	fake.held = splits[_i].held;

	const char *group = test_format("{%s}%s", counting_repeat("cycles", splits[_i].size),
					splits[_i].modifier);
	struct pmutrace_counters *counters = counting_start(group, splits[_i].flags, NULL);

	fake_run(0, 1000);
	fake.reads = 0;
	counting_read(counters, 0);
	ck_assert_int_eq(fake.reads, splits[_i].parts);
	for (int i = 0; i < splits[_i].size; i++) {
		ck_exact(rows[i], 1000);
		ck_assert_uint_eq(rows[i].flags, splits[_i].parts > 1 ? PMUTRACE_COUNT_SPLIT : 0);
	}
	end(counters);
}

TEST(top_down_events_stay_under_slots_when_split)
{
	begin("server");

	const char *group = test_format("{%s,topdown-retiring,topdown-be-bound}:W",
					counting_repeat("cycles", 6));
	struct pmutrace_counters *counters = counting_start(group, 0, NULL);

	fake_run(0, 1000);
	ck_assert_uint_eq(counting_read(counters, 0), 8);
	for (int i = 0; i < 8; i++)
		ck_exact(rows[i], 1000);
	ck_assert_str_eq(rows[6].name, "topdown-retiring");
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_ATTR), 9);
	ck_assert_str_eq(rows->name, "slots");
	end(counters);
}

TEST(a_pinned_event_without_a_counter_is_not_counted_until_it_gets_one)
{
	begin("server");
	fake.held = 4;

	struct pmutrace_counters *counters = counting_start("cycles:D", 0, NULL);

	fake_run(0, 1000);
	fake.held = 0;
	counting_read(counters, 0);
	ck_count(*rows, NOT_COUNTED, 0, 0);
	ck_reason(counters, 0, "never got a counter");
	fake_run(0, 500);
	counting_read(counters, 0);
	ck_count(*rows, ESTIMATED, 500, 500);
	ck_assert_uint_eq(rows->flags, PMUTRACE_COUNT_GAP);
	end(counters);
}

static int refuse_members_at_first(const struct pt_attr *attr, int pid, int cpu, int group)
{
	static int refusals;

	if (group < 0 || refusals == 2)
		return 0;
	return refusals++ ? ENODEV : EINVAL;
}

TEST(a_fork_between_two_members_is_survived)
{
	begin("server");
	fake.refuse = refuse_members_at_first;

	struct pmutrace_counters *counters =
		counting_start("{cycles,faults}", 0, ON(.flags = PMUTRACE_TARGET_CHILDREN));

	fake_run(0, 5);
	counting_read(counters, 0);
	ck_exact(rows[1], 5);
	ck_assert_int_eq(fake.still_open, 2);
	end(counters);
}
