// SPDX-License-Identifier: MIT
/* What cannot be sampled, and the limits on locked memory and descriptors. */
#include <sys/resource.h>

#include "sampling.h"

static long sysctl_value(const char *name)
{
	return strtol(test_shell("cat /proc/sys/kernel/%s", name).out, NULL, 10);
}

static const struct {
	const char *events;
	struct pmutrace_sampler_options options;
	int code;
	const char *words;
} refusals[] = {
	{ "cpu-clock:u", { .period = 1, .frequency_hz = 1 }, PMUTRACE_E_INVALID, "not both" },
	{ "cpu-clock:u", { .period = 1ULL << 63 }, PMUTRACE_E_INVALID, "below 2^63" },
	{ "cpu-clock:u", { .frequency_hz = 1ULL << 40 }, PMUTRACE_E_INVALID, "max_sample_rate" },
	{ "cpu-clock:u", { .stack = 4 }, PMUTRACE_E_INVALID, "no kind of stack" },
	{ "cpu-clock:u", { .user_stack_size = 65529 }, PMUTRACE_E_INVALID, "65528" },
	{ "cpu-clock:u", { .field_filter = "fd == 1" }, PMUTRACE_E_INVALID, "needs a tracepoint" },
	{ "cpu-clock:u",
	  { .field_filters = (const char *const[]){ "fd == 1" } },
	  PMUTRACE_E_INVALID,
	  "has no fields" },
	{ "cpu-clock:u", { .branches = 1 << 3 }, PMUTRACE_E_UNSUPPORTED, "branch" },
	{ "cpu-clock:u", { .ring_size = UINT64_MAX }, PMUTRACE_E_INVALID, "1 GiB" },
	{ "cpu-clock:u", { .flags = 1U << 31 }, PMUTRACE_E_UNSUPPORTED, "flag" },
	{ "cpu-clock:u",
	  { .stack = PMUTRACE_SAMPLER_STACK_DWARF, .user_stack_size = 65528, .ring_size = 65536 },
	  PMUTRACE_E_INVALID,
	  "too small for stacks" },
	{ "duration_time", { 0 }, PMUTRACE_E_UNSUPPORTED, "cannot sample duration_time" },
	{ "cpu-clock:u,software/config=999/u", { 0 }, PMUTRACE_E_UNSUPPORTED, "config=999" },
};

TEST_EACH(a_refusal_names_its_cause_and_leaves_nothing_open, refusals)
{
	struct pmutrace_sampler_options options = refusals[_i].options;
	struct pmutrace_sampler *sampler = NULL;
	int fds = test_count_fds();

	pmutrace_sampler_free(sampling_start("dummy:u", NULL));
	options.size = sizeof(options);
	ck_fails(sampling_try(refusals[_i].events, &options, &sampler), refusals[_i].code,
		 refusals[_i].words);
	ck_assert(!sampler && test_count_fds() == fds);
}

TEST(rings_by_thread_need_tasks_and_tasks_must_live)
{
	struct worker worker = worker_new(0, touch_all, region_new(1));
	struct pmutrace_target *gone = TARGET_OF(.pids = &worker.pid, .pid_count = 1);
	struct pmutrace_target *machine = TARGET_OF(.flags = PMUTRACE_TARGET_MACHINE);
	struct pmutrace_sampler *sampler;

	worker_go(worker);
	worker_wait(worker);
	ck_fails(sampling_try("dummy:u", SAMPLER_OPTIONS(.target = gone), &sampler),
		 PMUTRACE_E_NOT_FOUND, "exited");
	ck_fails(sampling_try(
			 "dummy:u",
			 SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_PER_THREAD, .target = machine),
			 &sampler),
		 PMUTRACE_E_INVALID, "needs a target of tasks");
	pmutrace_target_free(gone);
	pmutrace_target_free(machine);
}

TEST(a_ring_for_each_thread_takes_no_event_that_is_limited_to_cpus)
{
	struct pmutrace_sampler *sampler;

	pmutrace_sampler_free(sampling_start("dummy/cpu=0/u", NULL));
	ck_fails(sampling_try("dummy/cpu=0/u",
			      SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_PER_THREAD), &sampler),
		 PMUTRACE_E_UNSUPPORTED, "a ring for each CPU");
}

static uint64_t ring_size_of(struct pmutrace_sampler *sampler)
{
	struct pmutrace_sampler_totals totals;

	ck_ok(pmutrace_sampler_totals(sampler, &totals, sizeof(totals), &test_error));
	return totals.ring_size;
}

TEST(default_rings_shrink_to_the_locked_memory_and_given_ones_name_both_limits)
{
	long allowed_kib = sysctl_value("perf_event_mlock_kb");
	struct pmutrace_sampler *sampler;
	struct region region = region_new(20);
	struct drained all = { 0 };

	if (allowed_kib != 516 || sysctl_value("perf_event_paranoid") < 0)
		test_skip("needs the kernel's default limit on locked memory");
	test_need_root();
	ck_assert(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 65536, 65536 }));
	become_user(3000000 + getpid());
	pmutrace_sampler_free(sampling_start("dummy:u", NULL));
	/* Stacks need no more privilege than that. */
	ck_ok(sampling_try("dummy:u", SAMPLER_OPTIONS(.stack = PMUTRACE_SAMPLER_STACK_FP),
			   &sampler));
	pmutrace_sampler_free(sampler);

	struct pmutrace_sampler *first =
		sampling_start("dummy:u", SAMPLER_OPTIONS(.stack = PMUTRACE_SAMPLER_STACK_DWARF));

	ck_assert_uint_eq(ring_size_of(first), 512 << 10);
	pmutrace_sampler_free(first);
	ck_fails(sampling_try("dummy:u", SAMPLER_OPTIONS(.ring_size = 1 << 20), &sampler),
		 PMUTRACE_E_LIMIT, "kernel.perf_event_mlock_kb allows a user 516 KiB");
	ck_contains(pmutrace_error_message(test_error), "RLIMIT_MEMLOCK 64 KiB");
	ck_contains(pmutrace_error_hint(test_error), "512 KiB would fit");

	/* The user's other rings leave less than the limits alone say. */
	first = sampling_start("dummy:u", SAMPLER_OPTIONS(.ring_size = 256 << 10));
	sampler = sampling_start("page-faults:u",
				 SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_ADDRESS, .period = 1));
	touch_all(region);
	ck_assert_uint_le(sampling_finish(sampler, &all).ring_size, 256 << 10);
	ck_assert_uint_eq(drained_in(&all, region, 0), 20);
	pmutrace_sampler_free(first);
	drained_free(&all);
}

TEST(too_few_descriptors_give_the_number_needed)
{
	struct pmutrace_sampler *sampler;
	struct rlimit limit;

	pmutrace_sampler_free(sampling_start("dummy:u", NULL));
	getrlimit(RLIMIT_NOFILE, &limit);
	ck_assert(!setrlimit(RLIMIT_NOFILE,
			     &(struct rlimit){ test_count_fds() + 6, limit.rlim_max }));
	ck_fails(sampling_try("dummy:u,dummy:u,dummy:u,dummy:u,dummy:u,dummy:u,dummy:u,dummy:u",
			      SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_PER_THREAD), &sampler),
		 PMUTRACE_E_LIMIT, "need 8 descriptors");
	setrlimit(RLIMIT_NOFILE, &limit);
}
