// SPDX-License-Identifier: MIT
/* Each refusal has its cause and its remedy. */
#include "common.h"

static int errnum;

static int always(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return errnum;
}

static int unless_probe(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return attr ? errnum : 0;
}

static int if_filtered(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return attr->exclude_kernel || attr->exclude_idle ? errnum : 0;
}

static int if_config3(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return attr->config3 ? errnum : 0;
}

static int if_member(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return group >= 0 ? errnum : 0;
}

static int if_task(const struct pt_attr *attr, int pid, int cpu, int group)
{
	return attr && pid > 0 ? errnum : 0;
}

#define ROOT (-2)

static const struct {
	const char *machine, *events;
	int paranoid;
	bool whole_machine;
	int (*refuse)(const struct pt_attr *attr, int pid, int cpu, int group);
	int errnum, code;
	const char *cause, *remedy;
} refusals[] = {
	{ "virtual", "cycles", ROOT, 0, NULL, ENOENT, PMUTRACE_E_UNSUPPORTED,
	  "cycles: this machine has no hardware PMU", "hypervisor" },
	{ "virtual", "cycles", 2, 0, NULL, EACCES, PMUTRACE_E_UNSUPPORTED, "no hardware PMU",
	  "task-clock" },
	{ "server", "cycles", 2, 0, NULL, EACCES, PMUTRACE_E_PERMISSION,
	  "cycles: not permitted: kernel.perf_event_paranoid is 2", "add :u" },
	{ "server", "cycles", 1, 1, NULL, EACCES, PMUTRACE_E_PERMISSION, "whole CPUs",
	  "paranoid=0" },
	{ "server", "cycles:u", 3, 0, NULL, EACCES, PMUTRACE_E_PERMISSION,
	  "CAP_PERFMON is not enough", "paranoid=2" },
	{ "server", "cycles:u", 2, 0, if_task, EACCES, PMUTRACE_E_PERMISSION, "another user's",
	  "CAP_SYS_PTRACE" },
	{ "server", "faults", ROOT, 0, always, EPERM, PMUTRACE_E_PERMISSION, "seccomp",
	  "container" },
	{ "server", "faults", ROOT, 0, always, ENOSYS, PMUTRACE_E_UNSUPPORTED, "no perf events",
	  "CONFIG_PERF_EVENTS" },
	{ "server", "branches", ROOT, 0, unless_probe, ENOENT, PMUTRACE_E_UNSUPPORTED,
	  "does not have this event", "pmutrace-list" },
	{ "server", "power/energy-pkg/", ROOT, 0, NULL, EINVAL, PMUTRACE_E_UNSUPPORTED,
	  "whole socket", "the machine" },
	{ "server", "msr/tsc/u", ROOT, 0, if_filtered, EINVAL, PMUTRACE_E_UNSUPPORTED,
	  "telling user space from the kernel", "drop the modifiers" },
	{ "server", "cycles:I", ROOT, 0, if_filtered, EOPNOTSUPP, PMUTRACE_E_UNSUPPORTED, "idle",
	  "modifier I" },
	{ "server", "cpu/config3=1/", ROOT, 0, if_config3, E2BIG, PMUTRACE_E_UNSUPPORTED, "config3",
	  "Linux 6.3" },
	{ "server", "{faults,cs}", ROOT, 0, if_member, E2BIG, PMUTRACE_E_LIMIT, "too large to read",
	  ":W" },
	{ "server", "msr/tsc/", ROOT, 0, if_task, EINVAL, PMUTRACE_E_UNSUPPORTED,
	  "only for whole CPUs", "the machine" },
	{ "server", "cycles", ROOT, 0, unless_probe, EBUSY, PMUTRACE_E_BUSY, "exclusively",
	  "stop the other" },
	{ "server", "mem:0x1000:w", ROOT, 0, unless_probe, ENOSPC, PMUTRACE_E_LIMIT, "breakpoint",
	  "fewer" },
};

TEST_EACH(the_error_has_the_cause_and_the_remedy, refusals)
{
	struct pmutrace_counters *counters = NULL;

	begin(refusals[_i].machine);
	if (refusals[_i].paranoid != ROOT) {
		fake.paranoid = refusals[_i].paranoid;
		fake.capabilities = 0;
	}
	fake.refuse = refusals[_i].refuse;
	errnum = refusals[_i].errnum;
	ck_fails(counting_try(refusals[_i].events, 0,
			      refusals[_i].whole_machine ? ON_MACHINE : NULL, &counters),
		 refusals[_i].code, refusals[_i].cause);
	ck_contains(pmutrace_error_hint(test_error), refusals[_i].remedy);
	ck_assert_int_eq(pmutrace_error_errno(test_error), errnum);
	end(counters);
}

TEST(without_a_pmu_the_software_member_of_a_group_stays_usable)
{
	struct pmutrace_counters *counters = NULL;

	begin("virtual");
	ck_fails(counting_try("faults,cycles", 0, NULL, &counters), PMUTRACE_E_UNSUPPORTED,
		 "cycles");
	ck_assert_int_eq(fake.still_open, 0);
	counters = counting_start("{cycles,faults}", PMUTRACE_COUNTERS_PARTIAL, NULL);
	fake_run(0, 12);
	counting_read(counters, 0);
	ck_count(rows[0], UNSUPPORTED, 0, 0);
	ck_reason(counters, 0, "no hardware PMU");
	ck_exact(rows[1], 12);
	end(counters);
}

TEST(a_partial_open_still_fails_if_nothing_is_permitted)
{
	struct pmutrace_counters *counters = NULL;

	begin("virtual");
	fake.capabilities = 0;
	ck_fails(counting_try("cycles,faults,duration_time", PMUTRACE_COUNTERS_PARTIAL, NULL,
			      &counters),
		 PMUTRACE_E_PERMISSION, "faults: not permitted");
	end(counters);
}
