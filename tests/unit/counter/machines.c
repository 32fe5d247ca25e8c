// SPDX-License-Identifier: MIT
/* Uncore boxes, core types, and CPUs that come and go. */
#include "common.h"

TEST(energy_is_in_joules_and_opened_once_a_package)
{
	begin("server");

	struct pmutrace_counters *counters = counting_start("power/energy-pkg/", 0, ON_MACHINE);

	ck_assert_int_eq(fake.opened, 2);
	ck_assert_uint_eq(fake.events[0].attr.type, 11);
	ck_assert_int_eq(fake.events[1].cpu, 4);
	fake.events[1].value = 4294967296;
	counting_read(counters, 0);
	ck_exact(*rows, 4294967296);
	ck_assert_double_eq(rows->value, 1.0);
	ck_assert_str_eq(rows->unit, "Joules");
	end(counters);
}

TEST(boxes_are_summed_and_can_be_read_by_socket_or_box)
{
	begin("server");

	struct pmutrace_counters *counters =
		counting_start("uncore_imc/cas_count_read/,cycles", 0, ON_MACHINE);

	ck_assert_int_eq(fake.opened, 2 * 2 + 8);
	fake_run(0, 16384);
	fake_run(4, 32768);
	fake_run(7, 5);
	counting_read(counters, 0);
	ck_assert_double_eq(rows->value, 6.0);
	ck_assert_uint_eq(rows->sources, 4);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_SOCKET), 4);
	ck_assert(rows[2].socket == 1 && rows[2].cpu == 4 && rows[2].value == 4.0);
	ck_exact(rows[3], 32773);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CORE), 8);
	ck_assert(rows[7].socket == 1 && rows[7].core == 1 && rows[7].sources == 2);
	ck_exact(rows[7], 5);
	ck_count(rows[6], NOT_COUNTED, 0, 0);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_ATTR), 3);
	ck_assert_double_eq(rows[1].value, 3.0);
	end(counters);
}

TEST(a_cpu_list_takes_the_boxes_of_its_sockets)
{
	begin("server");

	struct pmutrace_counters *counters =
		counting_start("power/energy-pkg/,cycles", 0, ON(.cpus = "5-6"));

	ck_assert_int_eq(fake.opened, 3);
	ck_assert(fake.events[0].cpu == 4 && fake.events[1].cpu == 5);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CPU), 6);
	ck_assert(rows[0].cpu == 4 && rows[0].sources == 1 && !rows[1].sources);
	end(counters);
}

TEST(a_per_package_event_counts_once_in_each)
{
	begin("server");
	test_write_text("server/sys/bus/event_source/devices/msr/events/tsc.per-pkg", "1\n");

	struct pmutrace_counters *counters = counting_start("msr/tsc/", 0, ON_MACHINE);

	ck_assert(fake.opened == 2 && fake.events[1].cpu == 4);
	end(counters);
}

TEST(a_task_on_a_small_core_is_counted_and_not_scaled)
{
	begin("hybrid");

	struct pmutrace_counters *counters = counting_start("{instructions,faults}", 0, NULL);

	ck_assert_int_eq(fake.still_open, 4);
	fake_run(6, 3000000);
	counting_read(counters, 0);
	ck_exact(rows[0], 3000000);
	ck_assert_ptr_null(pmutrace_counters_reason(counters, 0));
	fake_run(1, 1000000);
	counting_read(counters, 0);
	ck_exact(rows[0], 4000000);
	ck_exact(rows[1], 4000000);
	ck_assert_uint_eq(rows->enabled_ns, 4000000);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_ATTR), 4);
	/* cpu_atom's group comes first, by name. */
	ck_exact(rows[0], 3000000);
	ck_exact(rows[2], 1000000);
	end(counters);
}

TEST(multiplexing_on_a_hybrid_part_is_still_scaled)
{
	begin("hybrid");
	fake.share = 50;

	struct pmutrace_counters *counters = counting_start("instructions", 0, NULL);

	fake_run(6, 3000000);
	fake_run(1, 1000000);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_count(*rows, ESTIMATED, 2000000, 4000000);
	fake.share = 100;
	fake_run(1, 1000000);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_exact(*rows, 1000000);
	end(counters);
}

TEST(one_core_type_is_scaled_only_for_the_time_spent_on_it)
{
	begin("hybrid");

	struct pmutrace_counters *counters = counting_start("cpu_core/instructions/", 0, NULL);

	fake_run(6, 9000000);
	counting_read(counters, 0);
	ck_exact(*rows, 0);
	fake_run(1, 1000000);
	counting_read(counters, 0);
	ck_exact(*rows, 1000000);
	fake.share = 50;
	fake_run(2, 2000000);
	counting_read(counters, 0);
	ck_count(*rows, ESTIMATED, 2000000, 3000000);
	end(counters);
}

TEST(each_cpu_gets_its_own_core_type)
{
	begin("hybrid");

	struct pmutrace_counters *counters = counting_start("cycles", 0, ON_MACHINE);

	ck_assert_int_eq(fake.opened, 8);
	fake_run(0, 10);
	fake_run(7, 5);
	counting_read(counters, 0);
	ck_exact(*rows, 15);
	end(counters);
}

static int atom_lacks_branches(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return attr->config == (8ULL << 32 | PERF_COUNT_HW_BRANCH_INSTRUCTIONS) ? ENOENT : 0;
}

TEST(an_event_that_one_core_type_lacks_gives_no_partial_sum)
{
	begin("hybrid");
	fake.refuse = atom_lacks_branches;

	struct pmutrace_counters *counters =
		counting_start("{branches,cycles}", PMUTRACE_COUNTERS_PARTIAL, NULL);

	ck_assert_int_eq(fake.still_open, 2);
	fake_run(0, 10);
	counting_read(counters, 0);
	ck_count(rows[0], UNSUPPORTED, 0, 0);
	ck_reason(counters, 0, "on cpu_atom");
	ck_reason(counters, 0, "write cpu_core/EVENT/");
	ck_exact(rows[1], 10);
	end(counters);
}

TEST(a_percore_event_is_summed_into_the_first_cpu_of_each_core)
{
	begin("server");

	struct pmutrace_counters *counters =
		counting_start("cycles,cpu/event=0x3c,percore/", 0, ON(.cpus = "0-1,3"));

	fake_run(0, 1);
	fake_run(1, 20);
	fake_run(3, 300);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CPU), 6);
	ck_exact(rows[0], 1);
	ck_exact(rows[1], 21);
	ck_exact(rows[2], 20);
	ck_count(rows[3], NOT_COUNTED, 0, 0);
	ck_exact(rows[5], 300);
	ck_assert(rows[0].core == -1 && rows[1].core == 0 && rows[5].core == 1);
	counting_read(counters, 0);
	ck_exact(rows[1], 321);
	end(counters);
}

TEST(only_online_cpus_are_opened_and_rows_have_their_numbers)
{
	begin("server");
	test_write_text("server/sys/devices/system/cpu/possible", "0-127\n");
	fake_online("0-1,3");

	struct pmutrace_counters *counters = counting_start("cycles", 0, ON_MACHINE);

	ck_assert_int_eq(fake.opened, 3);
	fake_run(3, 33);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CPU), 3);
	ck_assert(rows[0].cpu == 0 && rows[1].cpu == 1 && rows[2].cpu == 3);
	ck_exact(rows[2], 33);
	fake_online("0-3");
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CPU), 4);
	fake_run(2, 22);
	counting_read(counters, PMUTRACE_BY_CPU);
	ck_count(rows[2], ESTIMATED, 22, 22);
	ck_assert(rows[2].cpu == 2 && rows[2].flags == PMUTRACE_COUNT_GAP && !rows[3].flags);
	end(counters);
}

static const char *const shapes[] = { "cycles,faults", "{cycles,faults}" };

TEST_EACH(a_cpu_that_leaves_and_returns_keeps_its_counts, shapes)
{
	begin("server");

	struct pmutrace_counters *counters = counting_start(shapes[_i], 0, ON_MACHINE);

	fake_run(2, 100);
	fake_online("0-1,3-7");
	usleep(5000);
	fake_online("0-7");
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_count(rows[1], ESTIMATED, 100, 100);
	ck_assert_uint_eq(rows[1].flags, PMUTRACE_COUNT_GAP);
	fake_run(2, 11);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_exact(rows[1], 11);
	counting_read(counters, 0);
	ck_count(rows[0], ESTIMATED, 111, 111);
	ck_assert_int_eq(fake.still_open, 16);
	end(counters);
}

TEST_EACH(a_cpu_that_left_before_the_stop_is_noticed_and_back_at_the_start, shapes)
{
	begin("server");

	struct pmutrace_counters *counters = counting_start(shapes[_i], 0, ON_MACHINE);

	fake_run(2, 100);
	fake_online("0-1,3-7");
	usleep(5000);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_count(rows[1], ESTIMATED, 100, 100);
	fake_online("0-7");
	ck_ok(pmutrace_counters_start(counters, &test_error));
	fake_run(2, 11);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_exact(rows[1], 11);
	end(counters);
}

/* The first CPU of each core reads it, and CPUs 2 and 3 are one core. */
TEST(a_cpu_list_takes_only_its_own_cores_of_a_pmu_that_counts_by_core)
{
	begin("server");
	test_write_text("server/sys/bus/event_source/devices/power/cpumask", "0,2,4,6\n");
	test_write_text("server/sys/devices/system/cpu/cpu3/topology/thread_siblings_list",
			"2-3\n");

	struct pmutrace_counters *counters =
		counting_start("power/energy-pkg/", 0, ON(.cpus = "3-4"));

	ck_assert(fake.opened == 2 && fake.events[0].cpu == 2 && fake.events[1].cpu == 4);
	end(counters);
}

static int lacks_extended_types(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return attr->type == PERF_TYPE_HARDWARE && attr->config >> PT_PMU_TYPE_SHIFT ? ENOENT : 0;
}

TEST(a_driver_without_extended_types_gets_each_pmus_own_name_for_cycles)
{
	begin("hybrid");
	fake.refuse = lacks_extended_types;
	test_write_text("hybrid/sys/bus/event_source/devices/cpu_core/events/cpu_cycles",
			"event=0x11\n");
	test_write_text("hybrid/sys/bus/event_source/devices/cpu_atom/events/cpu_cycles",
			"event=0x11\n");

	struct pmutrace_counters *counters = counting_start("cycles", 0, NULL);

	ck_assert(fake.events[0].attr.config == 0x11 &&
		  fake.events[0].attr.type != fake.events[1].attr.type);
	fake_run(0, 10);
	fake_run(7, 5);
	counting_read(counters, 0);
	ck_exact(*rows, 15);
	end(counters);
}

/* With the right to try a group on a CPU of each type, and without. */
TEST_WITH(a_group_is_cut_to_fit_the_core_type_that_the_opener_is_not_on, NULL, 2)
{
	const char *group = test_format("{%s}:u", counting_repeat("branches", 4));
	struct pmutrace_counters *counters = NULL;

	begin("hybrid");
	fake.held = 1;
	fake.capabilities = _i ? 0 : fake.capabilities;
	ck_fails(counting_try(group, 0, NULL, &counters), PMUTRACE_E_LIMIT, "does not fit");
	counters = counting_start(group, PMUTRACE_COUNTERS_SPLIT, NULL);
	fake_run(0, 1000000);
	fake_run(7, 5000000);
	counting_read(counters, 0);
	for (int i = 0; i < 4; i++)
		ck_exact(rows[i], 6000000);
	end(counters);
}
