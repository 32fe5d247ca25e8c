// SPDX-License-Identifier: MIT
/* Each kind of target, filters, and the records that describe tasks. */
#include <pmutrace/filter.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "actor.h"
#include "sampling.h"

#define ADDRESS PMUTRACE_SAMPLER_ADDRESS
#define SIDE_BAND PMUTRACE_SAMPLER_SIDE_BAND

static void *touch_second_third(void *region)
{
	region_touch(*(struct region *)region, 100, 100);
	return NULL;
}

static void touch_as_family(struct region region)
{
	pthread_t thread;

	region_touch(region, 0, 100);
	pthread_create(&thread, NULL, touch_second_third, &region);
	pthread_join(thread, NULL);
	if (!fork()) {
		region_touch(region, 200, 100);
		_exit(0);
	}
	wait(NULL);
}

static const struct {
	uint32_t target_flags, flags;
	size_t samples;
} families[] = {
	{ 0, 0, 300 },
	{ PMUTRACE_TARGET_NO_CHILDREN, 0, 100 },
	{ 0, PMUTRACE_SAMPLER_PER_THREAD, 100 },
};

TEST_EACH(a_process_is_sampled_with_or_without_children_until_it_ends, families)
{
	struct region region = region_new(300);
	struct worker worker = worker_new(0, touch_as_family, region);
	struct drained all = { 0 };
	struct pmutrace_sampler *sampler = sampling_start(
		"{page-faults,major-faults}:u",
		SAMPLER_OPTIONS(.flags = ADDRESS | families[_i].flags, .period = 1,
				.target = TARGET_OF(.flags = families[_i].target_flags,
						    .pids = &worker.pid, .pid_count = 1)));

	worker_go(worker);
	drain(pmutrace_sampler_reader(sampler), 64, &all);
	worker_wait(worker);
	sampling_finish(sampler, &all);
	ck_assert_uint_eq(drained_in(&all, region, 0), families[_i].samples);
	ck_assert_uint_eq(drained_in(&all, region, worker.pid), 100);
	drained_free(&all);
}

TEST(a_cpu_list_limits_a_task_to_what_it_does_there)
{
	struct region region = region_new(300);
	struct drained all = { 0 };
	int other = move_to_cpu(1), cpu = move_to_cpu(0);
	int32_t self = 0;

	if (cpu == other)
		test_skip("needs two CPUs");

	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u",
		SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1,
				.target = TARGET_OF(.tids = &self, .tid_count = 1,
						    .cpus = test_format("%d", cpu))));

	region_touch(region, 0, 100);
	move_to_cpu(1);
	region_touch(region, 100, 200);
	sampling_finish(sampler, &all);
	ck_assert_uint_eq(drained_in(&all, region, 0), 100);
	drained_free(&all);
}

static const struct pmutrace_record_map *map_at(const struct drained *all, int32_t pid,
						uint64_t address, uint64_t time)
{
	drained_for_each(record, all)
	{
		const struct pmutrace_record_map *map = record->detail;

		if (record->type == PMUTRACE_RECORD_MAP && record->pid == pid &&
		    record->time <= time && address - map->start < map->length)
			return map;
	}
	return NULL;
}

static void check_build_id(const struct pmutrace_record_map *map)
{
	size_t size;
	const char *file = test_read_file(map->path, &size);
	char note[24] = "GNU";

	memcpy(note + 4, map->build_id, 20);
	ck_assert_uint_ge(map->build_id_size, 8);
	ck_assert(memmem(file, size, note, 4 + map->build_id_size));
}

TEST(a_command_is_sampled_from_its_exec_with_every_mapping)
{
	pmutrace_sampler_free(sampling_start("dummy:u", NULL));

	const char *const command[] = { "/bin/sh", "-c", "/bin/true; exit 3", NULL };
	struct pmutrace_target *target = TARGET_OF(.command = command);
	int32_t pid = pmutrace_target_pid(target), status;
	struct pmutrace_sampler *sampler;
	struct drained all = { 0 };

	ck_ok(sampling_try("page-faults:u",
			   SAMPLER_OPTIONS(.flags = SIDE_BAND, .period = 1, .target = target),
			   &sampler));
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	ck_ok(pmutrace_target_release(target, &test_error));
	drain(pmutrace_sampler_reader(sampler), 64, &all);
	ck_ok(pmutrace_target_wait(target, -1, &status, &test_error));
	sampling_finish(sampler, &all);

	const struct pmutrace_record *first = all.records;

	ck_assert(first->type == PMUTRACE_RECORD_NAME && first->flags & PMUTRACE_RECORD_EXEC);
	ck_assert_str_eq(((const struct pmutrace_record_task *)first->detail)->name, "sh");
	ck_assert(status == 3 && all.of_type[PMUTRACE_RECORD_SAMPLE] > 10);
	ck_assert_uint_eq(all.of_type[PMUTRACE_RECORD_EXIT], all.of_type[PMUTRACE_RECORD_FORK] + 1);
	drained_for_each(record, &all)
	{
		if (record->type == PMUTRACE_RECORD_SAMPLE && record->pid == pid)
			ck_assert(map_at(&all, pid, record->ip, record->time));
		if (record->type == PMUTRACE_RECORD_MAP &&
		    strstr(((const struct pmutrace_record_map *)record->detail)->path, "/libc.so"))
			check_build_id(record->detail);
	}
	pmutrace_target_free(target);
	drained_free(&all);
}

TEST(a_running_task_is_described_before_its_samples)
{
	struct region region = region_new(10);
	struct drained all = { 0 };
	const char *name;

	prctl(PR_SET_NAME, "a) b\nc");

	struct pmutrace_sampler *sampler =
		sampling_start("page-faults:u", SAMPLER_OPTIONS(.flags = SIDE_BAND, .period = 1));
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);

	touch_all(region);
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	drain(reader, 2, &all);
	ck_ok(pmutrace_reader_task_name(reader, getpid(), &name, &test_error));
	ck_assert_str_eq(name, "a) b\nc");
	ck_assert_int_eq(all.records->type, PMUTRACE_RECORD_NAME);
	drained_for_each(record, &all) if (record->type == PMUTRACE_RECORD_SAMPLE)
		ck_assert(map_at(&all, getpid(), record->ip, record->time));

	const struct pmutrace_record_map *own =
		map_at(&all, getpid(), (uintptr_t)touch_all, UINT64_MAX);
	size_t at = (uintptr_t)touch_all - own->start + own->offset;

	ck_contains(own->path, "api-sampler");
	ck_assert_mem_eq(test_read_file(own->path, NULL) + at, (const void *)touch_all, 16);
	check_build_id(own);
	/* What changed while it was stopped is described when it starts again. */
	prctl(PR_SET_NAME, "later");
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	ck_assert(drain_once(reader, 1, 0, &all));
	ck_ok(pmutrace_reader_task_name(reader, getpid(), &name, &test_error));
	ck_assert_str_eq(name, "later");
	ck_assert_uint_eq(sampling_finish(sampler, &all).late, 0);
	drained_free(&all);
}

TEST(each_sleep_is_a_switch_out_and_a_switch_in)
{
	struct drained all = { 0 };
	size_t sleeps = 0;
	struct pmutrace_sampler *sampler =
		sampling_start("dummy:u", SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_SWITCHES));

	for (int i = 0; i < 5; i++)
		usleep(20000);
	sampling_finish(sampler, &all);
	for (size_t i = 0; i + 1 < all.count; i++) {
		const struct pmutrace_record *out = &all.records[i], *in = out + 1;

		ck_assert_int_eq(out->tid, getpid());
		sleeps += out->type == PMUTRACE_RECORD_SWITCH_OUT && !out->flags &&
			  in->type == PMUTRACE_RECORD_SWITCH_IN && in->time - out->time > 2000000;
	}
	ck_assert_uint_ge(sleeps, 4);
	ck_assert_uint_eq(all.of_type[PMUTRACE_RECORD_MAP], 0);
	drained_free(&all);
}

static struct pmutrace_filter *filter_of(const char *expression)
{
	struct pmutrace_filter *filter;

	test_need_bpf();
	ck_ok(pmutrace_filter_new(NULL, expression, NULL, &filter, &test_error));
	return filter;
}

TEST(filtered_samples_are_counted_apart_from_lost_ones)
{
	struct region region = region_new(1000);
	struct drained all = { 0 };
	struct pmutrace_filter *filter =
		filter_of(test_format("addr >= %p && addr < %p", (void *)region.start,
				      (void *)(region.start + (size_t)250 * getpagesize())));
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1, .filter = filter));

	pmutrace_filter_free(filter);
	touch_all(region);

	struct pmutrace_sampler_totals totals = sampling_finish(sampler, &all);

	ck_assert_uint_eq(totals.samples, 250);
	ck_assert(drained_in(&all, region, 0) == 250 && !totals.lost);
	ck_assert(totals.filtered >= 750 && totals.filtered < 800);
	drained_free(&all);
}

/* A user that has no task but those of this test. */
static uid_t own_user(void)
{
	test_need_root();
	test_need_bpf();
	return 3000000 + getpid();
}

TEST(a_user_is_sampled_with_later_tasks_and_without_other_users)
{
	struct region region = region_new(300);
	struct drained all = { 0 };
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u",
		SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1,
				.target = TARGET_OF(.user = test_format("%u", own_user()))));
	struct worker worker = worker_new(own_user(), touch_as_family, region);

	worker_go(worker);
	touch_all(region);
	worker_wait(worker);
	ck_assert_uint_ge(sampling_finish(sampler, &all).filtered, 300);
	ck_assert_uint_eq(drained_in(&all, region, getpid()), 0);
	/* The kernel skips a filter, and drops the sample, while anyone reads a BPF map on its CPU.
	 */
	ck_assert(drained_in(&all, region, 0) > 290 && drained_in(&all, region, 0) <= 300);
	drained_free(&all);
}

static void call_getpgid(struct region region)
{
	for (int i = 0; i < 20; i++)
		syscall(SYS_getpgid, 1);
}

TEST(a_users_tracepoint_samples_are_those_of_the_tracepoint)
{
	struct pmutrace_source_event event;
	struct drained all = { 0 };

	test_need_tracefs();

	struct worker worker = worker_new(own_user(), call_getpgid, (struct region){ 0 });
	struct pmutrace_sampler *sampler = sampling_start(
		"syscalls:sys_enter_getpgid",
		SAMPLER_OPTIONS(.target = TARGET_OF(.user = test_format("%u", own_user()))));

	worker_go(worker);
	call_getpgid((struct region){ 0 });
	worker_wait(worker);
	ck_ok(pmutrace_reader_event(pmutrace_sampler_reader(sampler), 0, &event, sizeof(event),
				    &test_error));
	ck_contains(event.format, "name: sys_enter_getpgid");

	struct pmutrace_sampler_totals totals = sampling_finish(sampler, &all);

	ck_assert(totals.samples == 20 && totals.filtered >= 20);
	drained_for_each(record, &all) ck_assert(record->tid == worker.pid && record->period == 1);
	drained_free(&all);
}

static void *do_nothing(void *data)
{
	return data;
}

static void churn(struct region region)
{
	/* An emulated machine is so slow that the tasks would leave it no time for anything else.
	 */
	int pause_us = getenv("PMUTRACE_GUEST") ? 20000 : 100;

	for (pthread_t thread;; usleep(pause_us)) {
		pthread_create(&thread, NULL, do_nothing, NULL);
		pthread_join(thread, NULL);
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

static const bool by_user[] = { true, false };

TEST_EACH(a_group_opens_every_time_while_tasks_come_and_go, by_user)
{
	struct worker worker =
		worker_new(by_user[_i] ? own_user() : 0, churn, (struct region){ 0 });
	int opens = getenv("PMUTRACE_GUEST") && !getenv("PMUTRACE_TEST_SLOW") ? 5 : 100;
	/* The first open and the last close of a software event patch the kernel's code. */
	struct pmutrace_sampler *keeper =
		sampling_start("page-faults:u,minor-faults:u", SAMPLER_OPTIONS(.ring_size = 1));
	uint64_t samples = 0;

	worker_go(worker);
	for (int i = 1; i <= opens; i++) {
		struct pmutrace_target *target =
			by_user[_i] ? TARGET_OF(.user = test_format("%u", own_user())) :
				      TARGET_OF(.pids = &worker.pid, .pid_count = 1);
		struct pmutrace_sampler *sampler = sampling_start(
			"{page-faults,minor-faults}:u",
			SAMPLER_OPTIONS(.period = 1, .target = target, .ring_size = 16384));
		struct drained all = { 0 };

		if (i == opens && !samples)
			drain_once(pmutrace_sampler_reader(sampler), 1, 5000, &all);
		samples += sampling_finish(sampler, &all).samples;
		drained_free(&all);
	}
	ck_assert_uint_gt(samples, 0);
	pmutrace_sampler_free(keeper);
	kill(worker.pid, SIGKILL);
}
