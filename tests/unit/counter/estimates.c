// SPDX-License-Identifier: MIT
/* What becomes of the kernel's three numbers. */
#include "common.h"

static const struct {
	uint64_t value, enabled, running;
	uint32_t status;
	uint64_t estimate, running_shown;
} readings[] = {
	{ 1000, 300, 100, PMUTRACE_COUNT_ESTIMATED, 3000, 100 },
	{ 0, 5000, 0, PMUTRACE_COUNT_NOT_COUNTED, 0, 0 },
	{ 50, 1000, 1003, PMUTRACE_COUNT_EXACT, 50, 1000 },
	/* An hour at 3 GHz: the product needs 86 bits, and a double would lose the last digits. */
	{ 10800000000001, 3600000000000, 1200000000000, PMUTRACE_COUNT_ESTIMATED, 32400000000003,
	  1200000000000 },
	{ UINT64_MAX - 1, UINT64_MAX, 1, PMUTRACE_COUNT_ESTIMATED, UINT64_MAX, 1 },
	{ 0, 0, 0, PMUTRACE_COUNT_EXACT, 0, 0 },
};

TEST_EACH(a_reading_is_scaled_without_overflow_or_division_by_zero, readings)
{
	begin("server");

	struct pmutrace_counters *counters = counting_start("cycles", 0, NULL);

	say(fake.events, readings[_i].value, readings[_i].enabled, readings[_i].running);
	for (uint32_t mode = 0; mode <= PMUTRACE_BY_THREAD; mode += PMUTRACE_BY_THREAD) {
		ck_assert_uint_eq(counting_read(counters, mode), 1);
		ck_assert_uint_eq(rows->status, readings[_i].status);
		ck_assert_uint_eq(rows->raw, readings[_i].value);
		ck_assert_uint_eq(rows->estimate, readings[_i].estimate);
		ck_assert_double_eq(rows->value, readings[_i].estimate);
		ck_assert_uint_eq(rows->enabled_ns, readings[_i].enabled);
		ck_assert_uint_eq(rows->running_ns, readings[_i].running_shown);
	}
	end(counters);
}

TEST(an_interval_is_scaled_by_its_own_times)
{
	begin("server");

	struct pmutrace_counters *counters = counting_start("cycles", 0, NULL);

	say(fake.events, 1000, 100, 100);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_exact(*rows, 1000);
	say(fake.events, 1010, 200, 110);
	ck_fails(pmutrace_counters_read_by(counters, PMUTRACE_READ_INTERVAL, NULL, sizeof(*rows), 0,
					   NULL, &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "needs 1 row");
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_count(*rows, ESTIMATED, 10, 100);
	say(fake.events, 1010, 300, 110);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_count(*rows, NOT_COUNTED, 0, 0);
	end(counters);
}

TEST(each_thread_is_scaled_by_its_own_times)
{
	int32_t tids[] = { getppid(), getpid() };

	begin("server");

	struct pmutrace_counters *counters =
		counting_start("cycles", 0, ON(.tids = tids, .tid_count = 2));

	say(&fake.events[0], 1000, 100, 100);
	say(&fake.events[1], 10, 100, 10);
	counting_read(counters, 0);
	ck_count(*rows, ESTIMATED, 1010, 1100);
	ck_assert_uint_eq(rows->sources, 2);
	end(counters);
}

TEST(time_on_another_cpu_is_not_multiplexing)
{
	begin("server");

	struct pmutrace_counters *counters =
		counting_start("cycles,faults", PMUTRACE_COUNTERS_PER_CPU, NULL);

	fake_run(1, 1000000);
	fake_run(5, 3000000);
	counting_read(counters, 0);
	ck_exact(rows[0], 4000000);
	ck_exact(rows[1], 4000000);
	ck_assert_uint_eq(rows->enabled_ns, 4000000);
	fake.share = 25;
	fake_run(5, 4000000);
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CPU), 16);
	ck_exact(rows[0], 0);
	ck_exact(rows[2], 1000000);
	ck_count(rows[10], ESTIMATED, 4000000, 7000000);
	ck_exact(rows[11], 7000000);
	end(counters);
}

TEST(a_read_is_one_call_for_each_open_group)
{
	begin("server");

	struct pmutrace_counters *counters =
		counting_start("{cycles,instructions,faults},branches", 0, ON_MACHINE);

	for (uint32_t mode = 0; mode <= PMUTRACE_BY_SOCKET; mode++) {
		fake.reads = 0;
		counting_read(counters, mode);
		ck_assert_int_eq(fake.reads, 2 * 8);
	}
	end(counters);
}

TEST(a_read_outlasts_a_child_that_is_exiting)
{
	begin("server");

	struct pmutrace_counters *counters = counting_start("{cycles,faults}", 0, NULL);

	fake_run(0, 70);
	fake.read_errno = ECHILD;
	fake.failing_reads = 25;
	counting_read(counters, 0);
	ck_exact(rows[1], 70);
	fake.read_errno = EIO;
	fake.failing_reads = 1;
	ck_fails(pmutrace_counters_read(counters, rows, sizeof(*rows), 2, NULL, &test_error),
		 PMUTRACE_E_SYSTEM, "cannot read cycles");
	end(counters);
}

TEST(a_level_is_not_subtracted)
{
	begin("server");
	test_write_text("server/sys/bus/event_source/devices/msr/events/tsc.snapshot", "1\n");

	struct pmutrace_counters *counters = counting_start("msr/tsc/", 0, NULL);

	say(fake.events, 60, 100, 100);
	ck_ok(pmutrace_counters_reset(counters, &test_error));
	say(fake.events, 45, 200, 200);
	counting_read(counters, 0);
	ck_exact(*rows, 45);
	end(counters);
}
