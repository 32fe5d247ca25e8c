// SPDX-License-Identifier: MIT
/* Real CPUs come and go under counters, a sampler and a tally. */
#include <sys/wait.h>

#include "meters.h"

static void set_online(bool online)
{
	test_write_text("/sys/devices/system/cpu/cpu2/online", online ? "1" : "0");
}

static void calls_on_cpu_2(long count)
{
	test_pin(2);
	actor_calls(count);
	test_pin(0);
}

static void calls_in_a_child(long count)
{
	if (!fork()) {
		calls_on_cpu_2(count);
		_exit(0);
	}
	wait(NULL);
}

enum {
	PROCESS,
	CGROUP,
	MACHINE,
	TARGETS
};

static struct meter begin(int index, struct actor *actor)
{
	const char *cgroup = test_cgroup("hotplug");
	int kind = index / METER_KINDS;

	meter_need(index % METER_KINDS);
	*actor = actor_start((struct actor_role){ .cgroup = cgroup });
	return meter_begin(index % METER_KINDS, "{" METER_CALLS ",dummy}",
			   kind == PROCESS ? actor_process(*actor) :
			   kind == CGROUP  ? actor_target((struct pmutrace_target_options){
						     .cgroup = cgroup }) :
					     actor_machine());
}

TEST_WITH(a_cpu_that_comes_online_is_taken_in, "smp", TARGETS *METER_KINDS)
{
	struct actor actor;

	test_pin(0);
	set_online(false);

	struct meter meter = begin(_i, &actor);

	actor_do(actor, actor_calls, 3);
	set_online(true);
	meter_poll(&meter);
	actor_do(actor, calls_on_cpu_2, 40);
	actor_do(actor, calls_in_a_child, 500);

	struct meter_reading reading = meter_finish(&meter);

	ck_assert_uint_eq(reading.count, 543);
	/* Only a sampler binds a task's events to CPUs. */
	ck_assert_int_eq(reading.incomplete,
			 _i / METER_KINDS != PROCESS || meter.kind == METER_SAMPLER);
}

TEST_WITH(a_cpu_that_leaves_and_returns_loses_nothing_that_was_measured, "smp",
	  TARGETS *METER_KINDS)
{
	struct actor actor;

	test_pin(0);

	struct meter meter = begin(_i, &actor);

	actor_do(actor, calls_on_cpu_2, 3);
	set_online(false);
	meter_poll(&meter);
	set_online(true);
	meter_poll(&meter);
	actor_do(actor, calls_on_cpu_2, 40);
	set_online(false);
	set_online(true);
	meter_poll(&meter);
	actor_do(actor, calls_on_cpu_2, 500);

	struct meter_reading reading = meter_finish(&meter);

	ck_assert_uint_eq(reading.count, 543);
	ck_assert_int_eq(reading.incomplete, _i / METER_KINDS != PROCESS);
}
