// SPDX-License-Identifier: MIT
/* Real CPUs go offline and return. */
#include <sys/stat.h>

#include "counting.h"

static void set_online(bool online)
{
	counting_pin(0);
	test_write_text("/sys/devices/system/cpu/cpu2/online", online ? "1" : "0");
}

static void fault_on_cpu_2(size_t pages)
{
	counting_pin(2);
	counting_fault(pages);
	counting_pin(0);
}

static const char *const shapes[] = { "cycles,faults:u", "{cycles,faults:u}" };

/* On the machine, and then in a cgroup. */
TEST_WITH(counts_survive_a_cpu_that_leaves_and_returns, "smp", 4)
{
	if (_i >= 2) {
		mkdir("/sys/fs/cgroup/hotplug", 0755);
		test_write_text("/sys/fs/cgroup/hotplug/cgroup.procs", "0");
	}

	struct pmutrace_counters *counters =
		counting_start(shapes[_i % 2], 0, _i < 2 ? ON_MACHINE : ON(.cgroup = "hotplug"));
	const struct pmutrace_count *cpu_2 = &rows[5];

	fault_on_cpu_2(1000);
	set_online(false);
	set_online(true);
	counting_read(counters, PMUTRACE_BY_CPU | PMUTRACE_READ_INTERVAL);
	ck_between(cpu_2->raw, 1000, 1100);
	ck_assert_uint_eq(cpu_2->flags, PMUTRACE_COUNT_GAP);
	ck_assert(!rows[1].flags && !rows[7].flags);
	fault_on_cpu_2(500);
	counting_read(counters, PMUTRACE_BY_CPU | PMUTRACE_READ_INTERVAL);
	ck_between(cpu_2->raw, 500, 600);
	ck_exact(*cpu_2, cpu_2->raw);
	ck_assert_uint_gt(rows[4].raw, 0);
	counting_read(counters, PMUTRACE_BY_CPU);
	ck_between(cpu_2->raw, 1500, 1700);
	pmutrace_counters_free(counters);
}

/* On the machine, and then for a task on each CPU. */
TEST_WITH(a_cpu_that_comes_online_later_is_picked_up, "smp", 2)
{
	struct pmutrace_counters *counters = NULL;

	set_online(false);

	int rc =
		counting_try(shapes[1], PMUTRACE_COUNTERS_PER_CPU, _i ? NULL : ON_MACHINE, &counters) ?:
			pmutrace_counters_start(counters, &test_error);
	size_t before = rc ? 0 : counting_read(counters, PMUTRACE_BY_CPU);
	int third = rows[4].cpu;

	set_online(true);
	ck_ok(rc);
	ck_assert(before == 6 && third == 3);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CPU), 8);
	fault_on_cpu_2(500);
	counting_read(counters, PMUTRACE_BY_CPU);
	ck_assert(rows[5].cpu == 2 && rows[5].flags == PMUTRACE_COUNT_GAP);
	ck_between(rows[5].raw, 500, 600);
	pmutrace_counters_free(counters);
}

TEST_TAGGED(a_tasks_hardware_counts_on_each_cpu_are_not_scaled, "smp")
{
	counting_pin(0);

	struct pmutrace_counters *counters =
		counting_start("{cycles,faults:u}", PMUTRACE_COUNTERS_PER_CPU, NULL);

	counting_spin(20000000);
	fault_on_cpu_2(500);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	counting_read(counters, PMUTRACE_BY_CPU);
	ck_exact(rows[2], 0);
	ck_between(rows[5].estimate, 500, 600);
	ck_assert_uint_eq(rows[0].status, PMUTRACE_COUNT_EXACT);
	pmutrace_counters_free(counters);
}
