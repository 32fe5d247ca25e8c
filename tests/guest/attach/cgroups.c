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
