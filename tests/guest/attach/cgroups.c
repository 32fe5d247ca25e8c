// SPDX-License-Identifier: MIT
/* Counts in a cgroup that are easily a wrong 0. */
#include <poll.h>

#include "shares.h"

#define SLEEPS 100

static void sleep_often(long times)
{
	while (times--)
		poll(NULL, 0, 2);
}

TEST_WITH(a_cgroups_switches_go_to_the_task_that_sleeps, "smp", 2)
{
	const char *cgroup = test_cgroup("sleeper");
	struct actor actor = actor_start((struct actor_role){ .cgroup = cgroup });
	struct pmutrace_target *target =
		actor_target((struct pmutrace_target_options){ .cgroup = cgroup });
	struct pmutrace_counters *kernel = start_counting(actor_events("cs"), target, 0);
	struct pmutrace_counters *shared =
		start_counting(actor_events("cs"), target,
			       _i ? PMUTRACE_COUNTERS_PER_PROCESS : PMUTRACE_COUNTERS_PER_CGROUP);

	actor_do(actor, sleep_often, SLEEPS);
	usleep(100000);

	uint64_t expected = read_shares(kernel, PMUTRACE_BY_EVENT)->raw;
	const struct pmutrace_count *rows =
		read_shares(shared, _i ? PMUTRACE_BY_PROCESS : PMUTRACE_BY_CGROUP);
	const struct pmutrace_count *row = _i ? ROW_WHERE(rows, pid, actor.pid) :
						ROW_WHERE(rows, cgroup_id, test_cgroup_id(cgroup));

	ck_assert_uint_ge(expected, SLEEPS / 2);
	ck_assert_double_eq_tol(row->raw, expected, 3);
	pmutrace_counters_free(shared);
	pmutrace_counters_free(kernel);
}

TEST_TAGGED(a_removed_cgroup_keeps_its_total_and_has_no_number_afterwards, "smp")
{
	const char *cgroup = test_cgroup("removed");
	struct actor actor = actor_start((struct actor_role){ .cgroup = cgroup });
	struct pmutrace_counters *counters = start_counting(
		actor_events("faults"),
		actor_target((struct pmutrace_target_options){ .cgroup = cgroup }), 0);

	actor_do(actor, actor_faults, 100);
	actor_end(actor);
	ck_assert_int_eq(rmdir(cgroup), 0);

	const struct pmutrace_count *row = read_shares(counters, PMUTRACE_READ_INTERVAL);

	ck_assert(row->raw >= 100 && row->status == PMUTRACE_COUNT_EXACT &&
		  row->flags == PMUTRACE_COUNT_GONE);
	ck_assert_uint_eq(read_shares(counters, PMUTRACE_READ_INTERVAL)->status,
			  PMUTRACE_COUNT_NOT_COUNTED);
	ck_assert_uint_eq(pmutrace_error_reason(pmutrace_counters_reason(counters, 0)),
			  PMUTRACE_REASON_GONE);
	pmutrace_counters_free(counters);
}

static struct pmutrace_counters *count_by_cgroup(const char *top, uint32_t flags)
{
	test_need_tracefs();
	return start_counting(actor_events("syscalls:sys_enter_getppid"),
			      actor_target((struct pmutrace_target_options){ .cgroup = top }),
			      PMUTRACE_COUNTERS_PER_CGROUP | flags);
}

/* Make a cgroup, make that many calls in it, and remove it. Returns its id. */
static uint64_t come_and_go(const char *name, long calls)
{
	const char *cgroup = test_cgroup(name);
	uint64_t id = test_cgroup_id(cgroup);
	struct actor actor = actor_start((struct actor_role){ .cgroup = cgroup });

	actor_do(actor, actor_calls, calls);
	actor_end(actor);
	ck_assert_int_eq(rmdir(cgroup), 0);
	return id;
}

static size_t count_rows(const struct pmutrace_count *rows)
{
	size_t count = 0;

	while (rows[count].name)
		count++;
	return count;
}

TEST_TAGGED(a_cgroup_that_lived_between_two_reads_has_its_name_and_is_said_to_be_gone, "smp")
{
	const char *top = test_cgroup("brief");
	struct pmutrace_counters *counters = count_by_cgroup(top, 0);
	uint64_t first = come_and_go("brief/job", 70), second = come_and_go("brief/job", 5);
	const struct pmutrace_count *rows = read_shares(counters, PMUTRACE_BY_CGROUP);
	const struct pmutrace_count *row = ROW_WHERE(rows, cgroup_id, first);

	ck_assert_str_eq(row->owner, test_format("%s/job", top));
	ck_assert(row->raw == 70 && row->flags == PMUTRACE_COUNT_GONE &&
		  row->status == PMUTRACE_COUNT_EXACT);
	ck_assert_uint_eq(ROW_WHERE(rows, cgroup_id, second)->raw, 5);
	/* Rows stay until they are pruned. */
	ck_assert_uint_eq(count_rows(read_shares(counters, PMUTRACE_BY_CGROUP)), 3);
	pmutrace_counters_free(counters);
}

TEST_TAGGED(parents_and_totals_keep_the_counts_of_pruned_children, "smp")
{
	const char *top = test_cgroup("tree"), *middle = test_cgroup("tree/middle");
	struct pmutrace_counters *counters = count_by_cgroup(top, PMUTRACE_COUNTERS_SUBTREES);
	struct actor resident = actor_start((struct actor_role){ .cgroup = middle });

	for (uint64_t round = 1; round <= 5; round++) {
		uint64_t id = come_and_go("tree/middle/job", 100);

		actor_do(resident, actor_calls, 1);

		const struct pmutrace_count *rows =
			read_shares(counters, PMUTRACE_BY_CGROUP | PMUTRACE_READ_PRUNE);

		/* The overflow, the top, the middle and this round's job. */
		ck_assert_uint_eq(count_rows(rows), 4);
		ck_assert_uint_eq(ROW_WHERE(rows, cgroup_id, id)->raw, 100);
		ck_assert_uint_eq(ROW_WHERE(rows, cgroup_id, test_cgroup_id(middle))->raw,
				  101 * round);
		ck_assert_uint_eq(ROW_WHERE(rows, cgroup_id, test_cgroup_id(top))->raw,
				  101 * round);
		ck_assert_uint_eq(read_shares(counters, PMUTRACE_BY_EVENT)->raw, 101 * round);
	}
	pmutrace_counters_free(counters);
}
