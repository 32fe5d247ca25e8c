// SPDX-License-Identifier: MIT
/* Events that happen only in the kernel, asked for in user space; and rows that hold children. */
#include <poll.h>
#include <sys/resource.h>

#include "counting.h"
#include "sampling.h"

#define SLEEPS 40
#define ORDINARY_USER 64123

static uint64_t own_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void become_ordinary(void)
{
	if (!geteuid())
		become_user(ORDINARY_USER);
	test_need_user_events();
}

/* With the right to measure the kernel, and without. */
TEST_WITH(a_threads_switches_are_whole_in_user_space, NULL, 2)
{
	if (_i)
		become_ordinary();

	uint64_t before = own_switches();
	struct pmutrace_counters *counters =
		counting_start("{task-clock,context-switches}:u", 0, NULL);

	for (int i = 0; i < SLEEPS; i++)
		poll(NULL, 0, 1);
	counting_read(counters, 0);
	ck_assert_uint_eq(rows[1].status, PMUTRACE_COUNT_EXACT);
	ck_between(rows[1].raw, SLEEPS - 2, own_switches() - before);
	pmutrace_counters_free(counters);
}

TEST(a_commands_switches_have_no_number_until_it_has_ended)
{
	const char *command[] = { "sh", "-c", "for i in 1 2 3 4 5; do sleep 0.02; done", NULL };
	struct pmutrace_target_options what = { sizeof(what), PMUTRACE_TARGET_USER_FALLBACK,
						.command = command };
	struct pmutrace_counters_options how = { sizeof(how) };
	struct pmutrace_counters *counters;
	struct pmutrace_target *target;
	struct pmutrace_events *events;
	int32_t status;

	become_ordinary();
	ck_ok(pmutrace_events_resolve(NULL, "context-switches,cpu-migrations,faults", NULL, &events,
				      &test_error));
	ck_ok(pmutrace_target_new(NULL, &what, &target, &test_error));
	how.target = target;
	ck_ok(pmutrace_counters_open(events, &how, &counters, &test_error));
	ck_ok(pmutrace_target_release(target, &test_error));
	counting_read(counters, 0);

	/* Some machines let everyone measure the kernel. */
	bool fell_back = rows[2].flags & PMUTRACE_COUNT_USER_ONLY;

	ck_assert_str_eq(rows[2].name, fell_back ? "faults:u" : "faults");
	ck_assert_uint_eq(rows[0].status,
			  fell_back ? PMUTRACE_COUNT_NOT_COUNTED : PMUTRACE_COUNT_EXACT);
	ck_ok(pmutrace_target_wait(target, -1, &status, &test_error));
	counting_read(counters, 0);
	ck_assert_uint_eq(rows[0].status, PMUTRACE_COUNT_EXACT);
	ck_assert_uint_ge(rows[0].raw, 5);
	ck_assert_uint_eq(rows[1].status,
			  fell_back ? PMUTRACE_COUNT_UNSUPPORTED : PMUTRACE_COUNT_EXACT);
	ck_assert_uint_eq(pmutrace_error_reason(pmutrace_counters_reason(counters, 1)),
			  fell_back ? PMUTRACE_REASON_KERNEL_ONLY : PMUTRACE_REASON_NONE);
	pmutrace_counters_free(counters);
	pmutrace_target_free(target);
	pmutrace_events_free(events);
}

TEST(a_kernel_tracepoint_has_no_number_in_user_space_but_a_system_call_has)
{
	test_need_tracefs();

	struct pmutrace_counters *counters =
		counting_start("sched:sched_switch:u,syscalls:sys_enter_getppid:u", 0, NULL);

	getppid();
	counting_read(counters, 0);
	ck_assert_uint_eq(rows[0].status, PMUTRACE_COUNT_UNSUPPORTED);
	ck_reason(counters, 0, "only in the kernel");
	ck_exact(rows[1], 1);
	pmutrace_counters_free(counters);
}

TEST(a_row_says_when_it_holds_children_and_cannot_pretend_otherwise)
{
	const int32_t self = 0;
	struct pmutrace_counters *counters =
		counting_start("faults:u", 0, ON(.pids = &self, .pid_count = 1));

	counting_read(counters, PMUTRACE_BY_THREAD);
	ck_assert_uint_eq(rows->flags, PMUTRACE_COUNT_WITH_CHILDREN);
	pmutrace_counters_free(counters);
	ck_fails(counting_try("faults:u", PMUTRACE_COUNTERS_PER_PROCESS,
			      ON(.pids = &self, .pid_count = 1), &counters),
		 PMUTRACE_E_INVALID, "children");
	counters = counting_start(
		"faults:u", PMUTRACE_COUNTERS_PER_PROCESS,
		ON(.flags = PMUTRACE_TARGET_NO_CHILDREN, .pids = &self, .pid_count = 1));
	counting_read(counters, PMUTRACE_BY_PROCESS);
	ck_assert(rows->pid == getpid() && !rows->flags);
	pmutrace_counters_free(counters);
}
