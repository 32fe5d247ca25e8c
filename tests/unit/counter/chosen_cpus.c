// SPDX-License-Identifier: MIT
/* Events that the term cpu= limits to some CPUs. */
#include "common.h"

TEST(a_task_is_counted_only_on_the_chosen_cpus)
{
	begin("hybrid");

	struct pmutrace_counters *counters =
		counting_start("msr/tsc,cpu=cpu_atom/,instructions/cpu=3-4/,instructions", 0, NULL);

	fake_run(0, 9000000);
	counting_read(counters, 0);
	ck_exact(rows[0], 0);
	ck_exact(rows[1], 0);
	fake_run(3, 1000000);
	fake_run(4, 2000000);
	fake_run(7, 4000000);
	counting_read(counters, 0);
	ck_exact(rows[0], 6000000);
	ck_exact(rows[1], 3000000);
	ck_exact(rows[2], 16000000);
	end(counters);
}

TEST(multiplexing_is_scaled_only_for_the_time_on_the_chosen_cpus)
{
	begin("server");
	fake.share = 50;

	struct pmutrace_counters *counters = counting_start("instructions/cpu=1-2/", 0, NULL);

	fake_run(0, 9000000);
	fake_run(1, 2000000);
	fake_run(2, 4000000);
	counting_read(counters, 0);
	ck_count(*rows, ESTIMATED, 3000000, 6000000);
	end(counters);
}

TEST(a_cpu_that_comes_online_is_taken_in_only_if_it_was_chosen)
{
	begin("server");
	fake_online("0-5");

	struct pmutrace_counters *counters = counting_start("cycles/cpu=5-6/", 0, ON_MACHINE);

	ck_assert_int_eq(fake.opened, 1);
	fake_online("0-7");
	counting_read(counters, 0);
	ck_assert_int_eq(fake.opened, 2);
	ck_assert_int_eq(fake.events[1].cpu, 6);
	end(counters);
}
