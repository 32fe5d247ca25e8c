// SPDX-License-Identifier: MIT
/* What an ordinary user may count at each level of kernel.perf_event_paranoid. */
#include <sys/prctl.h>

#include "counting.h"

#define ALICE 1000

static void become_alice_at(int level)
{
	test_write_text("/proc/sys/kernel/perf_event_paranoid", test_format("%d", level));
	ck_assert(!setresuid(ALICE, ALICE, 0) && !prctl(PR_SET_DUMPABLE, 1));
}

static void become_root(void)
{
	ck_assert(!setresuid(0, 0, 0));
	test_write_text("/proc/sys/kernel/perf_event_paranoid", "3");
}

static void expect(bool allowed, const char *events, const struct pmutrace_target_options *target,
		   const char *words)
{
	struct pmutrace_counters *counters = NULL;

	if (!allowed) {
		ck_fails(counting_try(events, PMUTRACE_COUNTERS_PARTIAL, target, &counters),
			 PMUTRACE_E_PERMISSION, words);
		return;
	}
	counters = counting_start(events, 0, target);
	counting_spin(1000000);
	counting_read(counters, 0);
	ck_assert_uint_gt(rows->raw, 0);
	pmutrace_counters_free(counters);
}

TEST_WITH(each_level_allows_its_own_and_names_the_remedy_for_the_rest, "smp", 4)
{
	int level = _i;
	int32_t init = 1;

	become_alice_at(level);
	expect(level <= 2, "cycles:u", NULL, "sysctl kernel.perf_event_paranoid=2");
	expect(level <= 1, "cycles", NULL, "sysctl kernel.perf_event_paranoid=1");
	expect(level <= 0, "cycles", ON_MACHINE, "sysctl kernel.perf_event_paranoid=0");
	expect(false, "cycles:u", ON(.pids = &init, .pid_count = 1),
	       level <= 2 ? "task 1 is another user's" : "paranoid is 3");
	become_root();
}

TEST_TAGGED(a_missing_event_is_not_blamed_on_permission, "smp")
{
	struct pmutrace_counters *counters = NULL;

	become_alice_at(2);
	ck_fails(counting_try("branch-misses", 0, NULL, &counters), PMUTRACE_E_UNSUPPORTED,
		 "does not have this event");
	become_root();
	ck_fails(counting_try("cycles:I", 0, NULL, &counters), PMUTRACE_E_UNSUPPORTED, "idle");
}

static struct test_output stat_as_alice(int level, const char *arguments)
{
	test_write_text("/proc/sys/kernel/perf_event_paranoid", test_format("%d", level));

	struct test_output output = test_shell(
		"cp %s %s . && LD_LIBRARY_PATH=. /usr/bin/setpriv --reuid 1000 ./pmutrace-stat %s",
		test_built("examples/pmutrace-stat"), test_built("lib/libpmutrace.so.1"),
		arguments);

	become_root();
	return output;
}

TEST_TAGGED(stat_tells_an_ordinary_user_the_remedy, "smp")
{
	struct test_output output = stat_as_alice(3, "-- echo ran");

	ck_assert(output.status == 1 && !*output.out);
	ck_contains(output.err, "sysctl kernel.perf_event_paranoid=");
	output = stat_as_alice(2, "-x, -- true");
	ck_assert_int_eq(output.status, 0);
	ck_contains(output.err, "measuring user space only");
	ck_contains(output.err, ",,cycles:u,");
}

TEST_TAGGED(without_a_pmu_the_reason_is_that_and_software_events_count, "nopmu")
{
	become_alice_at(2);

	struct pmutrace_counters *counters =
		counting_start("cycles,faults:u", PMUTRACE_COUNTERS_PARTIAL, NULL);

	counting_fault(200);
	counting_read(counters, 0);
	ck_count(rows[0], UNSUPPORTED, 0, 0);
	ck_reason(counters, 0, "cycles: this machine has no hardware PMU");
	ck_between(rows[1].raw, 200, 250);
	pmutrace_counters_free(counters);
	become_root();
}
