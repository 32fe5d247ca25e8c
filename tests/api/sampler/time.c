// SPDX-License-Identifier: MIT
/* Where the time goes: short tasks, the CPU time really used, waits, and dropped samples. */
#include <linux/bpf.h>
#include <pmutrace/filter.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "actor.h"
#include "sampling.h"

#define SIDE_BAND PMUTRACE_SAMPLER_SIDE_BAND
#define THREAD PMUTRACE_SAMPLER_DRAIN_THREAD
/* It does not keep in step with the scheduler's tick. */
#define PERIOD 3700000

static uint64_t cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000ULL + used.tv_nsec;
}

static void *spin_briefly(void *unused)
{
	while (cpu_ns() < PERIOD / 2)
		for (volatile int i = 0; i < 5000; i++)
			;
	return NULL;
}

static void start_short_processes(struct region unused)
{
	for (int i = 0; i < 200; i++) {
		if (!fork())
			_exit(!!spin_briefly(NULL));
		wait(NULL);
	}
}

static void start_short_threads(struct region unused)
{
	pthread_t thread;

	for (int i = 0; i < 200; i++) {
		pthread_create(&thread, NULL, spin_briefly, NULL);
		pthread_join(thread, NULL);
	}
}

static void spin_for_ever(struct region unused)
{
	for (;;)
		spin_ms(1);
}

/* Sample the worker's whole life. Returns the CPU time that the kernel says it has used. */
static uint64_t follow(struct worker worker, const char *events, uint32_t flags,
		       struct drained *all)
{
	struct pmutrace_sampler *sampler = sampling_start(
		events, SAMPLER_OPTIONS(.flags = flags, .period = PERIOD,
					.target = TARGET_OF(.pids = &worker.pid, .pid_count = 1)));
	struct rusage usage;

	worker_go(worker);
	drain(pmutrace_sampler_reader(sampler), 256, all);
	ck_assert_int_eq(wait4(worker.pid, NULL, 0, &usage), worker.pid);
	sampling_finish(sampler, all);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000ULL +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000ULL;
}

static double sum_of(const struct drained *all, uint16_t type)
{
	double sum = 0;

	drained_for_each(record, all) sum += record->type == type ? (double)record->period : 0;
	return sum;
}

static bool is_throttle(const struct pmutrace_record *record)
{
	return record->type == PMUTRACE_RECORD_THROTTLE ||
	       record->type == PMUTRACE_RECORD_UNTHROTTLE;
}

static void (*const short_tasks[])(struct region) = { start_short_processes, start_short_threads };

RUN_ALONE(by_cpu_short_tasks_get_their_share_and_others_nothing);
TEST_EACH(by_cpu_short_tasks_get_their_share_and_others_nothing, short_tasks)
{
	struct drained all = { 0 };

	test_need_bpf();

	struct worker other = worker_new(0, spin_for_ever, (struct region){ 0 });
	struct worker worker = worker_new(0, short_tasks[_i], (struct region){ 0 });

	worker_go(other);

	double used = (double)follow(worker, "cpu-clock", SIDE_BAND, &all);

	kill(other.pid, SIGKILL);

	/* Sampling by task would find almost none of it. The emulated guest finds as little as 60%.
	 */
	double tolerance = test_in_guest() ? 0.6 : 0.35;

	ck_assert_double_eq_tol(sum_of(&all, PMUTRACE_RECORD_SAMPLE) / used, 1, tolerance);
	drained_for_each(record, &all)
	{
		bool forked =
			record->pid == worker.pid || (is_throttle(record) && record->pid == -1);

		drained_for_each(birth, &all) forked |=
			birth->type == PMUTRACE_RECORD_FORK && birth->pid == record->pid;
		ck_assert_msg(forked, "a record of type %d is of process %d", record->type,
			      record->pid);
	}
	drained_free(&all);
}

/* A switch record's time includes any pause of a virtual CPU, and the kernel's account does not. */
RUN_ALONE(by_task_the_time_that_no_sample_has_is_told);
TEST_EACH(by_task_the_time_that_no_sample_has_is_told, short_tasks)
{
	struct worker worker = worker_new(0, short_tasks[_i], (struct region){ 0 });
	struct drained all = { 0 };
	double used = (double)follow(worker, "cpu-clock:u",
				     SIDE_BAND | THREAD | PMUTRACE_SAMPLER_BY_TASK, &all);

	ck_assert_double_lt(sum_of(&all, PMUTRACE_RECORD_SAMPLE), used / 2);
	ck_assert_double_ge(sum_of(&all, PMUTRACE_RECORD_CPU_TIME), 200 * 0.45 * PERIOD);
	ck_assert_double_lt(sum_of(&all, PMUTRACE_RECORD_CPU_TIME), used * 1.5);
	ck_assert_uint_eq(all.of_type[PMUTRACE_RECORD_SWITCH_IN], 0);
	drained_free(&all);
}

TEST(cpu_time_leaves_out_what_was_used_before_a_start_or_after_a_stop)
{
	int32_t self = getpid();
	struct drained all = { 0 };

	spin_ms(100);

	struct pmutrace_sampler *sampler = sampling_start(
		"cpu-clock:u", SAMPLER_OPTIONS(.flags = SIDE_BAND, .period = PERIOD,
					       .target = TARGET_OF(.pids = &self, .pid_count = 1)));
	uint64_t used = 0;

	for (int run = 0; run < 2; run++) {
		uint64_t before = cpu_ns();

		ck_ok(pmutrace_sampler_start(sampler, &test_error));
		spin_ms(50);
		ck_ok(pmutrace_sampler_stop(sampler, &test_error));
		used += cpu_ns() - before;
		spin_ms(100);
	}
	sampling_finish(sampler, &all);
	ck_assert_double_ge(sum_of(&all, PMUTRACE_RECORD_CPU_TIME), 100e6);
	ck_assert_double_lt(sum_of(&all, PMUTRACE_RECORD_CPU_TIME), (double)used + 60e6);
	drained_free(&all);
}

static const char *const events_of_waits[] = { "cpu-clock:u",
					       "cpu-clock,context-switches/period=1/" };

TEST_EACH(a_blocked_thread_waits_from_the_start_to_the_stop, events_of_waits)
{
	struct drained all = { 0 };

	if (_i)
		test_need_kernel_events();

	/* It waits to be let go. */
	struct worker worker = worker_new(0, touch_all, (struct region){ 0 });

	while (!strstr(test_read_file(test_format("/proc/%d/stat", worker.pid), NULL), ") S "))
		usleep(1000);

	uint64_t before = sampling_now();
	struct pmutrace_sampler *sampler = sampling_start(
		events_of_waits[_i],
		SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_SWITCHES,
				.stack = PMUTRACE_SAMPLER_STACK_AUTO,
				.target = TARGET_OF(.pids = &worker.pid, .pid_count = 1)));

	usleep(50000);
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));

	uint64_t after = sampling_now();

	usleep(20000);
	sampling_finish(sampler, &all);
	/* The clock of a whole CPU may be throttled meanwhile, which must not name its task. */
	ck_assert_uint_eq(all.count, 3 + all.of_type[PMUTRACE_RECORD_THROTTLE] +
					     all.of_type[PMUTRACE_RECORD_UNTHROTTLE]);

	const struct pmutrace_record *own[3] = { all.records, all.records, all.records };
	size_t kept = 0;

	for (size_t i = 0; i < all.count; i++) {
		if (is_throttle(&all.records[i]))
			ck_assert_int_eq(all.records[i].tid, -1);
		else
			own[kept++] = &all.records[i];
	}

	const struct pmutrace_record *sample = own[0], *out = own[1], *stop = own[2];
	const struct pmutrace_record_sample *detail = sample->detail;

	ck_assert(sample->type == PMUTRACE_RECORD_SAMPLE && sample->event == (uint32_t)_i &&
		  !sample->period && sample->flags == PMUTRACE_RECORD_ONGOING);
	ck_assert(detail && detail->user_stack_size > 256 &&
		  detail->user_registers[1] == sample->ip);
	ck_assert(out->type == PMUTRACE_RECORD_SWITCH_OUT &&
		  out->flags == PMUTRACE_RECORD_ONGOING && out->tid == worker.pid &&
		  out->time >= before);
	ck_assert(stop->type == PMUTRACE_RECORD_STOP && stop->time >= out->time + 50000000 &&
		  stop->time <= after);
	drained_free(&all);
}

static void read_a_map(struct region unused)
{
	static char value[65536];
	static union bpf_attr make, get;
	static int key;

	make.map_type = BPF_MAP_TYPE_ARRAY;
	make.key_size = sizeof(key);
	make.value_size = sizeof(value);
	make.max_entries = 1;
	get.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &make, sizeof(make));
	get.key = (uintptr_t)&key;
	get.value = (uintptr_t)value;
	while (cpu_ns() < 400000000)
		for (int i = 0; i < 50; i++)
			if (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &get, sizeof(get)))
				_exit(1);
}

static const struct {
	uint32_t target_flags, flags;
} ways[] = { { 0, 0 }, { 0, PMUTRACE_SAMPLER_BY_TASK }, { PMUTRACE_TARGET_NO_CHILDREN, 0 } };

RUN_ALONE(samples_that_a_map_system_call_drops_are_counted);
TEST_EACH(samples_that_a_map_system_call_drops_are_counted, ways)
{
	struct pmutrace_filter *filter;
	struct drained all = { 0 };

	test_need_bpf();
	ck_ok(pmutrace_filter_new(NULL, "uid != 12345", NULL, &filter, &test_error));

	struct worker worker = worker_new(0, read_a_map, (struct region){ 0 });
	struct pmutrace_sampler *sampler = sampling_start(
		"cpu-clock",
		SAMPLER_OPTIONS(.flags = ways[_i].flags, .period = PERIOD / 2, .filter = filter,
				.target = TARGET_OF(.flags = ways[_i].target_flags,
						    .pids = &worker.pid, .pid_count = 1)));

	pmutrace_filter_free(filter);
	worker_go(worker);
	worker_wait(worker);

	struct pmutrace_sampler_totals totals = sampling_finish(sampler, &all);

	ck_assert_uint_gt(totals.dropped, 10);
	ck_assert_double_eq_tol((double)(totals.samples + totals.dropped), 400e6 / (PERIOD / 2.0),
				45);
	drained_free(&all);
}
