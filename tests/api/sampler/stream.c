// SPDX-License-Identifier: MIT
/* Rings that wrap and fill, waiting, stopping, and the sampler's life. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "actor.h"
#include "sampling.h"

#define ADDRESS PMUTRACE_SAMPLER_ADDRESS

static bool readable(struct pmutrace_sampler *sampler, int timeout_ms)
{
	struct pollfd fd = { pmutrace_reader_fd(pmutrace_sampler_reader(sampler)), POLLIN };

	return poll(&fd, 1, timeout_ms) == 1;
}

static struct pmutrace_sampler *watch(struct worker worker, uint32_t flags, uint64_t ring_size)
{
	return sampling_start(
		"page-faults:u",
		SAMPLER_OPTIONS(.flags = flags, .period = 1, .ring_size = ring_size,
				.target = TARGET_OF(.pids = &worker.pid, .pid_count = 1)));
}

TEST(records_that_wrap_around_the_ring_are_whole)
{
	struct region region = region_new(3000);
	struct drained all = { 0 };
	long next = 0;
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS | PMUTRACE_SAMPLER_PER_THREAD,
						 .period = 1, .ring_size = 32768));

	for (size_t i = 0; i < 3000; i += 50) {
		region_touch(region, i, 50);
		drain_once(pmutrace_sampler_reader(sampler), 1000, 0, &all);
	}
	ck_assert_uint_eq(sampling_finish(sampler, &all).lost, 0);
	drained_for_each(record, &all) if (region_page(region, record) >= 0)
		ck_assert_int_eq(region_page(region, record), next++);
	ck_assert_int_eq(next, 3000);
	drained_free(&all);
}

static const int rounds[] = { 1, 3 };

/* After one round, no later record carries the news of the loss. */
TEST_EACH(every_sample_is_delivered_or_counted_as_lost, rounds)
{
	struct region region = region_new(3000);
	struct drained all = { 0 };
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1, .ring_size = 1));
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);

	for (int i = 0; i < rounds[_i]; i++) {
		touch_all(region);
		ck_ok(pmutrace_sampler_stop(sampler, &test_error));
		if (i + 1 < rounds[_i]) {
			drain_once(reader, 4000, 0, &all);
			ck_ok(pmutrace_sampler_start(sampler, &test_error));
		}
	}

	struct pmutrace_sampler_totals totals = sampling_finish(sampler, &all);
	uint64_t made = 3000ULL * rounds[_i], seen = drained_in(&all, region, 0) + totals.lost;

	ck_assert_uint_eq(totals.ring_size, getpagesize());
	ck_assert(totals.lost && !totals.late);
	/* The test's own code may fault too. */
	ck_assert_msg(seen >= made && seen < made + 30, "%ju of %ju", seen, made);
	drained_free(&all);
}

static void touch_on_each_cpu(struct region region)
{
	pid_t child = fork();

	move_to_cpu(!child);
	for (int i = 0; i < 20; i++) {
		touch_all(region);
		usleep(1000);
	}
}

RUN_ALONE(rings_are_merged_in_time_order_while_they_fill);
TEST(rings_are_merged_in_time_order_while_they_fill)
{
	struct region region = region_new(100);
	struct worker worker = worker_new(0, touch_on_each_cpu, region);
	struct pmutrace_sampler *sampler = watch(worker, ADDRESS, 0);
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	struct drained all = { 0 };

	worker_go(worker);
	while (!pmutrace_reader_at_end(reader))
		drain_once(reader, 33, 1, &all);
	worker_wait(worker);
	/*
	 * Only a virtual CPU that is held up between stamping a record and writing it makes one
	 * late. The guest has more CPUs than its host may have, so there that is common.
	 */
	ck_assert_uint_le(sampling_finish(sampler, &all).late, test_in_guest() ? 40 : 4);
	ck_assert_uint_eq(drained_in(&all, region, 0), 4000);
	drained_free(&all);
}

static void touch_and_stay(struct region region)
{
	touch_all(region);
	pause();
}

TEST(the_descriptor_wakes_for_a_filling_ring_and_for_the_end)
{
	struct region region = region_new(2000);
	struct worker worker = worker_new(0, touch_and_stay, region);
	struct pmutrace_sampler *sampler = watch(worker, 0, 65536);
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	struct drained all = { 0 };

	ck_assert(!readable(sampler, 0));
	worker_go(worker);
	ck_assert(readable(sampler, 20000));
	ck_assert(drain_once(reader, 10, -1, &all) && !pmutrace_reader_at_end(reader));
	kill(worker.pid, SIGKILL);
	drain(reader, 100, &all);
	ck_assert(readable(sampler, 0) && readable(sampler, 0));
	sampling_finish(sampler, &all);
	drained_free(&all);
}

TEST(a_wait_without_limit_ends_for_a_single_record)
{
	struct worker worker = worker_new(0, touch_and_stay, region_new(1));
	struct pmutrace_sampler *sampler = watch(worker, 0, 0);
	struct drained all = { 0 };

	worker_go(worker);
	ck_assert(drain_once(pmutrace_sampler_reader(sampler), 100, -1, &all));
	sampling_finish(sampler, &all);
	drained_free(&all);
}

static void *stop_soon(void *sampler)
{
	usleep(20000);
	pmutrace_sampler_stop(sampler, NULL);
	return NULL;
}

static void on_alarm(int signal)
{
}

TEST(a_wait_ends_with_its_timeout_a_signal_or_a_stop)
{
	struct pmutrace_sampler *sampler = sampling_start("dummy:u", NULL);
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	struct drained all = { 0 };
	uint64_t start = sampling_now();
	pthread_t thread;

	ck_assert(!drain_once(reader, 1, 30, &all) && !pmutrace_reader_at_end(reader));
	ck_assert_uint_ge(sampling_now() - start, 30000000);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	ualarm(10000, 10000);
	ck_assert(!drain_once(reader, 1, -1, &all) && !pmutrace_reader_at_end(reader));
	ualarm(0, 0);
	pthread_create(&thread, NULL, stop_soon, sampler);
	ck_assert(!drain_once(reader, 1, -1, &all) && pmutrace_reader_at_end(reader));
	pthread_join(thread, NULL);
	sampling_finish(sampler, &all);
	drained_free(&all);
}

TEST(nothing_is_sampled_between_a_stop_and_a_start)
{
	struct region region = region_new(300);
	struct drained all = { 0 };
	struct pmutrace_sampler *sampler =
		sampling_start("page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1));

	region_touch(region, 0, 100);
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	region_touch(region, 100, 100);
	drain(pmutrace_sampler_reader(sampler), 100, &all);
	ck_assert(readable(sampler, 0));
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	ck_assert(!readable(sampler, 0) &&
		  !pmutrace_reader_at_end(pmutrace_sampler_reader(sampler)));
	region_touch(region, 200, 100);
	sampling_finish(sampler, &all);
	ck_assert_uint_eq(drained_in(&all, region, 0), 200);
	drained_for_each(record, &all) ck_assert_int_ne(region_page(region, record) / 100, 1);
	drained_free(&all);
}

static struct pmutrace_sampler *parents;

static void misuse_and_free(struct region region)
{
	struct pmutrace_record record;
	size_t count;

	if (pmutrace_sampler_stop(parents, NULL) != PMUTRACE_E_INVALID ||
	    pmutrace_reader_read(pmutrace_sampler_reader(parents), &record, sizeof(record), 1, 0,
				 &count, NULL) != PMUTRACE_E_INVALID)
		_exit(1);
	pmutrace_sampler_free(parents);
}

TEST(a_forked_child_cannot_disturb_the_sampler_and_nothing_is_left_open)
{
	struct region region = region_new(100);
	struct drained all = { 0 };
	int fds = test_count_fds();

	parents = sampling_start("page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1));

	struct worker worker = worker_new(0, misuse_and_free, region);

	worker_go(worker);
	worker_wait(worker);
	touch_all(region);
	ck_assert(!readable(parents, 0));
	sampling_finish(parents, &all);
	ck_assert_uint_eq(drained_in(&all, region, 0), 100);
	ck_assert_int_eq(test_count_fds(), fds);
	ck_assert(!strstr(test_shell("cat /proc/%d/maps", getpid()).out, "perf_event"));
	drained_free(&all);
}
