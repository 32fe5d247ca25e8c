// SPDX-License-Identifier: MIT
/* Sampling that needs a PMU, the whole machine, or a change to the kernel's settings. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "sampling.h"

#define ADDRESS PMUTRACE_SAMPLER_ADDRESS
#define SYSCTL "/proc/sys/kernel/"

static void set(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	ck_assert_msg(write(fd, value, strlen(value)) > 0, "cannot write %s to %s", value, path);
	close(fd);
}

/* Two instructions a turn. */
__attribute__((noinline)) static void loop(uint64_t turns)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

TEST_TAGGED(cycles_give_a_sample_for_each_period_inside_the_loop, "icount")
{
	struct drained all = { 0 };
	struct pmutrace_sampler *sampler =
		sampling_start("cycles:uP", SAMPLER_OPTIONS(.period = 1000000));

	loop(50250000);
	ck_assert_uint_eq(sampling_finish(sampler, &all).samples, 100);
	drained_for_each(record, &all)
		ck_assert(record->ip - (uintptr_t)loop < 32 && record->period == 1000000);
	drained_free(&all);
}

TEST_TAGGED(a_leader_reads_the_instructions_of_each_period, "icount")
{
	struct drained all = { 0 };
	uint64_t sums[2] = { 0 };
	struct pmutrace_sampler *sampler =
		sampling_start("{cycles,instructions}:uS", SAMPLER_OPTIONS(.period = 1000000));

	loop(10250000);
	ck_assert_uint_eq(sampling_finish(sampler, &all).samples, 40);
	drained_for_each(record, &all) sums[record->event] += record->period;
	ck_assert(sums[0] / 100000 == 200 && (sums[1] + 50000) / 100000 == 200);
	drained_free(&all);
}

TEST_TAGGED(throttling_is_counted_and_the_default_rate_obeys_the_limit, "icount")
{
	struct pmutrace_source_event event;
	struct drained all = { 0 };

	set(SYSCTL "perf_event_max_sample_rate", "1000");

	struct pmutrace_sampler *usual = sampling_start("dummy", NULL);
	struct pmutrace_sampler *sampler =
		sampling_start("cycles:u", SAMPLER_OPTIONS(.period = 20000));

	loop(20000000);

	struct pmutrace_sampler_totals totals = sampling_finish(sampler, &all);

	set(SYSCTL "perf_event_max_sample_rate", "100000");
	ck_assert(totals.throttled >= 2 && totals.samples < 200 && !totals.lost &&
		  !totals.filtered);
	ck_assert(all.of_type[PMUTRACE_RECORD_UNTHROTTLE]);
	ck_ok(pmutrace_reader_event(pmutrace_sampler_reader(usual), 0, &event, sizeof(event),
				    &test_error));
	ck_assert_uint_eq(event.frequency_hz, 1000);
	pmutrace_sampler_free(usual);
	drained_free(&all);
}

#define NINE "{cycles,cycles,cycles,cycles,cycles,cycles,cycles,cycles,cycles}"

TEST_TAGGED(a_group_that_is_too_large_is_refused_unless_it_is_weak, "icount")
{
	struct pmutrace_sampler *sampler;
	struct drained all = { 0 };
	unsigned int seen = 0;

	ck_fails(sampling_try(NINE ":u", NULL, &sampler), PMUTRACE_E_LIMIT, "does not fit");
	sampler = sampling_start(NINE ":uW", SAMPLER_OPTIONS(.period = 1000000));
	loop(50000000);
	sampling_finish(sampler, &all);
	drained_for_each(record, &all) seen |= 1U << record->event;
	ck_assert_uint_eq(seen, 0x1ff);
	drained_free(&all);
}

/* The kernel leaves a disabled leader out when it checks that a group fits. */
TEST_TAGGED(a_group_with_one_event_too_many_is_refused, "icount")
{
	struct pmutrace_sampler *sampler;

	ck_fails(sampling_try("{cycles,cycles,cycles,cycles,cycles,cycles,cycles,cycles}:u", NULL,
			      &sampler),
		 PMUTRACE_E_LIMIT, "does not fit");
}

TEST_TAGGED(hardware_events_without_a_pmu_say_so, "nopmu")
{
	struct pmutrace_sampler *sampler;

	ck_fails(sampling_try("cycles", NULL, &sampler), PMUTRACE_E_UNSUPPORTED, "no hardware PMU");
}

static void touch_on_four_cpus(struct region region)
{
	for (size_t i = 0; i < 4; i++) {
		move_to_cpu(i);
		region_touch(region, i * 100, 100);
	}
}

static struct pmutrace_sampler_totals sample_worker(struct worker worker, uint32_t flags,
						    struct pmutrace_target *target,
						    struct drained *all)
{
	struct pmutrace_sampler *sampler =
		sampling_start("page-faults", SAMPLER_OPTIONS(.flags = ADDRESS | flags, .period = 1,
							      .target = target));

	worker_go(worker);
	worker_wait(worker);
	return sampling_finish(sampler, all);
}

TEST_TAGGED(the_machine_is_sampled_and_every_process_described, "smp")
{
	struct region region = region_new(400);
	struct worker worker = worker_new(0, touch_on_four_cpus, region);
	struct drained all = { 0 };
	size_t of_init = 0, of_worker = 0;
	long next = 0;

	sample_worker(worker, PMUTRACE_SAMPLER_SIDE_BAND,
		      TARGET_OF(.flags = PMUTRACE_TARGET_MACHINE), &all);
	drained_for_each(record, &all)
	{
		of_init += record->type == PMUTRACE_RECORD_MAP && record->pid == 1;
		of_worker += record->type == PMUTRACE_RECORD_MAP && record->pid == worker.pid;
		if (record->pid == worker.pid && region_page(region, record) >= 0)
			ck_assert(record->cpu == next / 100 &&
				  region_page(region, record) == next++);
	}
	ck_assert(next == 400 && of_init && of_worker);
	drained_free(&all);
}

TEST_TAGGED(a_cpu_list_is_sampled_and_no_other_cpu, "smp")
{
	struct region region = region_new(400);
	struct worker worker = worker_new(0, touch_on_four_cpus, region);
	struct drained all = { 0 };

	sample_worker(worker, 0, TARGET_OF(.cpus = "1,3"), &all);
	ck_assert_uint_eq(drained_in(&all, region, worker.pid), 200);
	drained_for_each(record, &all) ck_assert(record->cpu == 1 || record->cpu == 3);
	drained_free(&all);
}

TEST_TAGGED(a_cgroup_is_sampled_with_those_below_it, "smp")
{
	struct region region = region_new(400);
	struct worker worker = worker_new(0, touch_on_four_cpus, region);
	struct drained all = { 0 };

	mkdir("/sys/fs/cgroup/sampled", 0755);
	mkdir("/sys/fs/cgroup/sampled/inner", 0755);
	set("/sys/fs/cgroup/sampled/inner/cgroup.procs", test_format("%d", worker.pid));
	sample_worker(worker, 0, TARGET_OF(.cgroup = "sampled"), &all);
	rmdir("/sys/fs/cgroup/sampled/inner");
	rmdir("/sys/fs/cgroup/sampled");
	ck_assert_uint_eq(drained_in(&all, region, 0), 400);
	drained_for_each(record, &all) ck_assert_int_eq(record->pid, worker.pid);
	drained_free(&all);
}

TEST_TAGGED(an_offline_cpu_is_left_out, "smp")
{
	struct region region = region_new(400);
	struct drained all = { 0 };

	set("/sys/devices/system/cpu/cpu2/online", "0");

	struct worker worker = worker_new(0, touch_on_four_cpus, region);

	sample_worker(worker, 0, TARGET_OF(.flags = PMUTRACE_TARGET_MACHINE), &all);
	set("/sys/devices/system/cpu/cpu2/online", "1");
	ck_assert_uint_eq(drained_in(&all, region, worker.pid), 400);
	drained_free(&all);
}

static void expect(int rc, int code, const char *words)
{
	if (rc != code || (rc && !strstr(pmutrace_error_describe(test_error), words))) {
		fprintf(stderr, "%d: %s\n", rc, pmutrace_error_describe(test_error));
		_exit(1);
	}
	pmutrace_error_free(test_error);
	test_error = NULL;
}

static void try_as_user(struct region region)
{
	struct pmutrace_target *machine = TARGET_OF(.flags = PMUTRACE_TARGET_MACHINE);
	struct pmutrace_target *user = TARGET_OF(.user = "alice");
	struct pmutrace_sampler *sampler;

	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0 });
	expect(sampling_try("cycles", NULL, &sampler), PMUTRACE_E_PERMISSION, "add :u");
	expect(sampling_try("cycles:u", SAMPLER_OPTIONS(.target = machine), &sampler),
	       PMUTRACE_E_PERMISSION, "whole CPUs");
	expect(sampling_try("cycles:u", SAMPLER_OPTIONS(.target = user), &sampler),
	       PMUTRACE_E_PERMISSION, "CAP_BPF");
	expect(sampling_try("cycles:u", SAMPLER_OPTIONS(.ring_size = 1 << 20), &sampler),
	       PMUTRACE_E_LIMIT, "4 rings of 1024 KiB");
	expect(sampling_try("cycles:u",
			    SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_SIDE_BAND |
						     PMUTRACE_SAMPLER_SWITCHES,
					    .stack = PMUTRACE_SAMPLER_STACK_DWARF),
			    &sampler),
	       0, "");
}

TEST_TAGGED(an_ordinary_user_samples_itself_and_is_told_why_not_more, "smp")
{
	struct worker worker = worker_new(1000, try_as_user, (struct region){ 0 });
	const char *level = test_shell("cat " SYSCTL "perf_event_paranoid").out;

	set(SYSCTL "perf_event_paranoid", "2");
	worker_go(worker);
	worker_wait(worker);
	set(SYSCTL "perf_event_paranoid", level);
}
