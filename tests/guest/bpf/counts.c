// SPDX-License-Identifier: MIT
/* Counts by user with hardware counters, and through hotplug. */
#include <pmutrace/context.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "common.h"
#include "shares.h"

static const struct {
	const char *events;
	int count;
	uint32_t status;
	double tolerance;
} loads[] = {
	{ "{cycles,instructions}:u", 2, PMUTRACE_COUNT_EXACT, 0.0001 },
	{ "instructions:uD", 1, PMUTRACE_COUNT_EXACT, 0.0001 },
	{ "r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u", 9, PMUTRACE_COUNT_ESTIMATED, 0.03 },
};

TEST_WITH(a_users_instructions_are_its_own, "icount", sizeof(loads) / sizeof(*loads))
{
	struct actor wanted = actor_start((struct actor_role){ test_uid(0) }),
		     other = actor_start((struct actor_role){ test_uid(1) });
	struct pmutrace_counters *counters =
		start_counting(actor_events(loads[_i].events), actor_user(test_uid(0)), 0);

	actor_begin(other, spin, 100000000);
	actor_do(wanted, spin, 200000000);
	ck_ok(pmutrace_counters_stop(counters, &test_error));

	const struct pmutrace_count *rows = read_shares(counters, PMUTRACE_BY_EVENT);

	for (int i = 0; i < loads[_i].count; i++) {
		ck_assert_int_eq(rows[i].status, loads[_i].status);
		ck_assert_double_eq_tol(rows[i].estimate, 2e8, 2e8 * loads[_i].tolerance);
	}
	pmutrace_counters_free(counters);
}

/* Field report S16. */
TEST_TAGGED(a_user_is_counted_on_sparse_cpus, "smp")
{
	struct actor actor = actor_start((struct actor_role){ test_uid(0) });
	struct pmutrace_events *events = on_sparse_machine("page-faults:u");

	actor_do(actor, move_to, 0);

	struct pmutrace_counters *counters = start_counting(events, actor_user(test_uid(0)), 0);

	pmutrace_events_free(events);
	for (int cpu = 0; cpu < 4; cpu += cpu + 1) {
		actor_do(actor, move_to, cpu);
		actor_do(actor, actor_faults, 10 + cpu);
	}

	const struct pmutrace_count *rows = read_shares(counters, PMUTRACE_BY_CPU);

	set_online(2, true);
	for (int cpu = 0; cpu < 4; cpu += cpu + 1, rows++)
		ck_assert(rows->cpu == cpu && rows->raw == 10U + cpu);
	ck_assert_ptr_null(rows->name);
	pmutrace_counters_free(counters);
}

TEST_WITH(a_user_is_counted_on_cpus_that_come_and_go_with_a_gap, "smp", 2)
{
	struct actor actor = actor_start((struct actor_role){ test_uid(0) });

	actor_do(actor, move_to, 0);
	set_online(3, false);

	struct pmutrace_counters *counters =
		start_counting(actor_events("{page-faults:u,minor-faults:u}"),
			       actor_user(test_uid(0)), _i ? PMUTRACE_COUNTERS_PER_PROCESS : 0);

	for (int round = 1; round <= 3; round++) {
		set_online(3, false);
		set_online(3, true);
		read_shares(counters, PMUTRACE_BY_EVENT);
		actor_do(actor, move_to, 3);
		actor_do(actor, actor_faults, 10);
		actor_do(actor, move_to, 0);

		const struct pmutrace_count *rows = read_shares(counters, PMUTRACE_BY_EVENT);

		ck_assert_uint_eq(rows[0].raw, 10 * round);
		ck_assert_uint_eq(rows[1].raw, 10 * round);
		ck_assert(rows->flags & PMUTRACE_COUNT_GAP);
	}
	pmutrace_counters_free(counters);
}

static void enter_and_leave(long uid)
{
	for (int i = 0; i < 20; i++) {
		syscall(SYS_setresuid, uid, -1, -1);
		actor_faults(3);
		syscall(SYS_setresuid, 0, -1, -1);
		actor_faults(5);
	}
}

static void note_fallback(void *fell_back, uint32_t level, const char *message)
{
	*(bool *)fell_back |= strstr(message, "every system call") != NULL;
}

static const char *const hidden[] = { NULL, "/sys/bus/event_source/devices", "/sys/kernel/btf" };

TEST_WITH(changes_of_uid_are_followed_with_and_without_probes_and_btf, "smp", 3)
{
	bool fell_back = false;
	struct pmutrace_context_options options = { sizeof(options), .log = note_fallback,
						    .log_data = &fell_back };
	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pmutrace_context *context;
	struct pmutrace_events *events;

	test_need_tracefs();
	ck_ok(pmutrace_context_new(&options, &context, &test_error));
	ck_ok(pmutrace_events_resolve(context, "page-faults:u", NULL, &events, &test_error));
	ck_assert(!hidden[_i] || !mount("none", hidden[_i], "tmpfs", 0, NULL));
	actor_do(actor, enter_and_leave, test_uid(0));

	struct pmutrace_counters *counters = start_counting(events, actor_user(test_uid(0)), 0);

	actor_do(actor, enter_and_leave, test_uid(0));
	ck_assert_uint_eq(read_shares(counters, PMUTRACE_BY_EVENT)->raw, 60);
	ck_assert_int_eq(fell_back, _i > 0);
	pmutrace_counters_free(counters);
	pmutrace_events_free(events);
	pmutrace_context_free(context);
}
