// SPDX-License-Identifier: MIT
/* The copies of PMUTRACE_SAMPLER_STACK_AUTO, and the thread that empties the rings. */
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "actor.h"
#include "sampling.h"

#define ADDRESS PMUTRACE_SAMPLER_ADDRESS
#define THREAD PMUTRACE_SAMPLER_DRAIN_THREAD
#define MARK 0x1122334455667788

struct descent {
	size_t depth;
	struct region region;
	struct drained all;
	struct pmutrace_sampler_totals totals;
	uintptr_t mark_at;
};

/* Fault below a mark, and below so many bytes of stack that are never touched. */
static __attribute__((noinline, no_sanitize("address"))) void fault_below(struct descent *descent)
{
	volatile uint64_t mark = MARK;

	__asm__ volatile("" : : "r"(alloca(descent->depth)) : "memory");
	descent->mark_at = (uintptr_t)&mark;
	touch_all(descent->region);
	ck_assert(mark);
}

static void *descend(void *data)
{
	struct descent *descent = data;
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1,
						 .stack = PMUTRACE_SAMPLER_STACK_AUTO));

	fault_below(descent);
	descent->totals = sampling_finish(sampler, &descent->all);
	return NULL;
}

static uint64_t stack_pointer(const struct pmutrace_record_sample *sample)
{
#ifdef __aarch64__
	return sample->user_registers[31];
#else
	return sample->user_registers[7];
#endif
}

/* How many of the region's samples have the mark in their copy, and the size of the largest. */
static size_t count_marked(const struct descent *descent, size_t *largest)
{
	size_t marked = 0;

	*largest = 0;
	drained_for_each(record, &descent->all)
	{
		const struct pmutrace_record_sample *sample = record->detail;

		if (region_page(descent->region, record) < 0)
			continue;

		uint64_t at = descent->mark_at - stack_pointer(sample);

		*largest = sample->user_stack_size > *largest ? sample->user_stack_size : *largest;
		marked += at + 8 <= sample->user_stack_size &&
			  !memcmp((const char *)sample->user_stack + at, &(uint64_t){ MARK }, 8);
	}
	return marked;
}

static const struct {
	size_t depth;
	bool on_thread;
} descents[] = { { 0, false }, { 0, true }, { 300000, false }, { 300000, true } };

TEST_EACH(with_bpf_the_live_stack_is_copied_past_its_holes, descents)
{
	struct descent descent = { descents[_i].depth, region_new(5) };
	pthread_t thread;
	size_t largest;

	test_need_bpf();
	if (descents[_i].on_thread) {
		pthread_create(&thread, NULL, descend, &descent);
		pthread_join(thread, NULL);
	} else {
		descend(&descent);
	}
	ck_assert_uint_eq(descent.totals.stack_size, 1 << 20);
	ck_assert_uint_eq(count_marked(&descent, &largest), 5);
	/* Above the mark are the test's runner, or the thread's own variables. */
	ck_assert_uint_lt(largest, descent.depth + 60000);
	drained_free(&descent.all);
}

TEST(a_stack_beyond_the_limit_is_cut_there)
{
	struct descent descent = { 1100000, region_new(1) };
	size_t largest;

	test_need_bpf();
	descend(&descent);
	ck_assert_uint_eq(count_marked(&descent, &largest), 0);
	ck_assert(largest && largest <= 1 << 20);
	drained_free(&descent.all);
}

TEST(an_ordinary_user_gets_the_kernels_largest_copy)
{
	struct descent descent = { 0, region_new(5) };
	size_t largest;

	test_need_root();
	become_user(65534);
	test_need_user_events();
	descend(&descent);
	ck_assert_uint_eq(descent.totals.stack_size, 65528);
	ck_assert_uint_eq(count_marked(&descent, &largest), 5);
	drained_free(&descent.all);
}

static int count_threads(void)
{
	return (int)strtol(strstr(test_read_file("/proc/self/status", NULL), "Threads:") + 8, NULL,
			   10);
}

static const uint32_t stacks[] = { 0, PMUTRACE_SAMPLER_STACK_DWARF, PMUTRACE_SAMPLER_STACK_AUTO };

/* The rings are filled many times over before anything is read. */
RUN_ALONE(with_a_thread_a_late_reader_loses_nothing);
TEST_EACH(with_a_thread_a_late_reader_loses_nothing, stacks)
{
	struct descent descent = { 0, region_new(stacks[_i] ? 2 : 200) };
	int threads = count_threads(), fds = test_count_fds();
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u",
		SAMPLER_OPTIONS(.flags = ADDRESS | THREAD, .period = 1, .stack = stacks[_i],
				.ring_size = stacks[_i] ? 1 << 20 : 1 << 17));
	size_t largest, rounds = 150;

	ck_assert_int_gt(count_threads(), threads);
	for (size_t i = 0; i < rounds; i++) {
		fault_below(&descent);
		usleep(3000);
	}
	descent.totals = sampling_finish(sampler, &descent.all);
	ck_assert_uint_eq(descent.totals.lost, 0);
	ck_assert_uint_eq(drained_in(&descent.all, descent.region, 0),
			  rounds * descent.region.pages);
	if (stacks[_i])
		ck_assert_uint_eq(count_marked(&descent, &largest), rounds * descent.region.pages);
	drained_free(&descent.all);
	ck_assert_int_eq(test_count_fds(), fds);
}

TEST(a_forked_child_leaves_the_thread_alone_and_the_thread_sees_the_end)
{
	struct region region = region_new(100);
	struct worker worker = worker_new(0, touch_all, region);
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u",
		SAMPLER_OPTIONS(.flags = ADDRESS | THREAD, .period = 1,
				.target = TARGET_OF(.pids = &worker.pid, .pid_count = 1)));
	struct pollfd end = { pmutrace_reader_fd(pmutrace_sampler_reader(sampler)), POLLIN };
	struct drained all = { 0 };
	pid_t child = fork();
	int status;

	if (!child) {
		pmutrace_sampler_free(sampler);
		_exit(0);
	}
	ck_assert(waitpid(child, &status, 0) == child && !status);
	ck_assert_int_eq(poll(&end, 1, 0), 0);
	worker_go(worker);
	ck_assert_int_eq(poll(&end, 1, 60000), 1);
	drain(pmutrace_sampler_reader(sampler), 7, &all);
	worker_wait(worker);
	sampling_finish(sampler, &all);
	ck_assert_uint_eq(drained_in(&all, region, 0), 100);
	drained_free(&all);
}
