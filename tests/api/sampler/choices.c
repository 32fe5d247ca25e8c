// SPDX-License-Identifier: MIT
/* Further fields, filters of fields, wake-ups by count, and new periods. */
#include <pmutrace/field.h>
#include <pmutrace/filter.h>
#include <poll.h>
#include <sys/syscall.h>

#include "actor.h"
#include "sampling.h"

#define ADDRESS PMUTRACE_SAMPLER_ADDRESS

#ifdef __aarch64__
#define PC (1ULL << 32)
#else
#define PC (1ULL << 8)
#endif

TEST(samples_have_the_registers_sizes_and_source_that_were_asked_for)
{
	struct region region = region_new(10);
	struct drained all = { 0 };
	struct pmutrace_sampler *sampler = sampling_start(
		"minor-faults:u",
		SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_PAGE_SIZES | PMUTRACE_SAMPLER_WEIGHT |
					 PMUTRACE_SAMPLER_DATA_SOURCE,
				.period = 1, .registers = PC, .user_registers = PC | 1));

	touch_all(region);
	sampling_finish(sampler, &all);
	ck_assert_uint_eq(drained_in(&all, region, 0), 10);
	drained_for_each(record, &all)
	{
		const struct pmutrace_record_sample *sample = record->detail;

		if (region_page(region, record) < 0)
			continue;
		ck_assert(sample->register_mask == PC && sample->registers[0] == record->ip);
		ck_assert(sample->user_register_mask == (PC | 1) &&
			  sample->user_registers[1] == record->ip);
		ck_assert_uint_eq(sample->data_page_size, getpagesize());
		ck_assert_uint_ge(sample->code_page_size, getpagesize());
		/* The kernel says that the kind of access is not available. */
		ck_assert(sample->data_source & 1 && !sample->weight);
	}
	drained_free(&all);
}

static const uint32_t readers[] = { 0, PMUTRACE_SAMPLER_DRAIN_THREAD };

TEST_EACH(the_descriptor_wakes_at_each_nth_sample, readers)
{
	struct drained all = { 0 };

	test_need_tracefs();
	move_to_cpu(0);

	struct pmutrace_sampler *sampler =
		sampling_start("syscalls:sys_enter_getpgid",
			       SAMPLER_OPTIONS(.flags = readers[_i], .wakeup_samples = 3));
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	struct pollfd ready = { pmutrace_reader_fd(reader), POLLIN };

	for (int round = 0; round < 3; round++) {
		syscall(SYS_getpgid, 0);
		syscall(SYS_getpgid, 0);
		ck_assert_int_eq(poll(&ready, 1, 20), 0);
		syscall(SYS_getpgid, 0);
		ck_assert_int_eq(poll(&ready, 1, 60000), 1);
		ck_assert_uint_eq(drain_once(reader, 10, 0, &all), 3);
	}
	sampling_finish(sampler, &all);
	drained_free(&all);
}

static void ask_for_groups(struct region unused)
{
	for (int i = 0; i < 50; i++)
		syscall(SYS_getpgid, 7654300 + i);
}

enum whom {
	TASK,
	MACHINE,
	USER,
	MACHINE_AND_BPF,
	TASK_AND_FILTER,
	WHOMS
};

TEST_WITH(a_tracepoint_is_filtered_by_its_fields_on_any_target, NULL, WHOMS)
{
	struct pmutrace_filter *filter = NULL;
	const struct pmutrace_field *field;
	struct drained all = { 0 };
	uid_t user = 3000000 + getpid();
	int64_t next = 7654310, value;

	test_need_tracefs();
	if (_i >= USER)
		test_need_bpf();
	if (_i >= MACHINE_AND_BPF)
		ck_ok(pmutrace_filter_new(
			NULL, _i == TASK_AND_FILTER ? "cpu >= 0" : test_format("uid == %u", user),
			NULL, &filter, &test_error));

	struct worker worker = worker_new(user, ask_for_groups, (struct region){ 0 });
	struct pmutrace_target *target = _i == USER ?
						 TARGET_OF(.user = test_format("%u", user)) :
					 _i == TASK || _i == TASK_AND_FILTER ?
						 TARGET_OF(.pids = &worker.pid, .pid_count = 1) :
						 TARGET_OF(.flags = PMUTRACE_TARGET_MACHINE);
	struct pmutrace_sampler *sampler = sampling_start(
		"syscalls:sys_enter_getpgid",
		SAMPLER_OPTIONS(.target = target, .filter = filter,
				.field_filter = "pid >= 7654310",
				.field_filters = (const char *[]){ "pid < 7654315" }));
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);

	pmutrace_filter_free(filter);
	/* Another task's hits pass the filter of fields, but are not the target's. */
	if (_i != MACHINE)
		ask_for_groups((struct region){ 0 });
	worker_go(worker);
	worker_wait(worker);
	if (_i != MACHINE)
		ask_for_groups((struct region){ 0 });
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	drain(reader, 3, &all);
	ck_ok(pmutrace_reader_find_field(reader, 0, "pid", &field, &test_error));
	drained_for_each(record, &all)
	{
		ck_ok(pmutrace_field_integer(field, record, sizeof(*record), 0, &value,
					     &test_error));
		ck_assert(value == next++ && record->pid == worker.pid);
	}
	ck_assert_int_eq(next, 7654315);
	sampling_finish(sampler, &all);
	drained_free(&all);
}

TEST(a_field_that_the_tracepoint_lacks_is_refused)
{
	struct pmutrace_sampler *sampler;

	test_need_tracefs();
	ck_fails(sampling_try("syscalls:sys_enter_getpgid",
			      SAMPLER_OPTIONS(.field_filter = "colour == 1"), &sampler),
		 PMUTRACE_E_INVALID, "'colour == 1' on syscalls:sys_enter_getpgid");
}

TEST(samples_from_before_a_new_period_keep_the_old_one)
{
	struct region region = region_new(2000);
	struct drained all = { 0 };
	size_t counts[2] = { 0 };

	move_to_cpu(0);

	struct pmutrace_sampler *sampler =
		sampling_start("page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS, .period = 10));

	region_touch(region, 0, 1000);
	ck_ok(pmutrace_sampler_set_period(sampler, 0, 100, 0, &test_error));
	region_touch(region, 1000, 1000);
	sampling_finish(sampler, &all);
	drained_for_each(record, &all)
	{
		long page = region_page(region, record);

		if (page < 0)
			continue;
		ck_assert_uint_eq(record->period, page < 1000 ? 10 : 100);
		counts[page / 1000]++;
	}
	ck_assert_msg(counts[0] >= 99 && counts[0] <= 101 && counts[1] >= 9 && counts[1] <= 11,
		      "%zu and %zu", counts[0], counts[1]);
	drained_free(&all);
}

TEST(a_clock_takes_a_new_frequency)
{
	struct drained all = { 0 };
	struct pmutrace_sampler *sampler =
		sampling_start("task-clock:u", SAMPLER_OPTIONS(.frequency_hz = 1000));
	size_t later = 0;

	spin_ms(30);
	ck_ok(pmutrace_sampler_set_period(sampler, 0, 0, 100, &test_error));

	uint64_t changed = sampling_now();

	spin_ms(100);

	uint64_t most = (sampling_now() - changed) / 10000000 + 2;

	sampling_finish(sampler, &all);
	ck_assert_uint_eq(all.records[0].period, 1000000);
	drained_for_each(record, &all) if (record->time > changed)
	{
		ck_assert_uint_eq(record->period, 10000000);
		later++;
	}
	ck_assert(later && later <= most);
	drained_free(&all);
}

TEST(a_period_that_could_not_be_changed_everywhere_is_refused)
{
	int32_t self = getpid();
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u",
		SAMPLER_OPTIONS(.period = 10, .target = TARGET_OF(.pids = &self, .pid_count = 1)));

	ck_fails(pmutrace_sampler_set_period(sampler, 0, 5, 0, &test_error), PMUTRACE_E_UNSUPPORTED,
		 "inherited");
	ck_fails(pmutrace_sampler_set_period(sampler, 0, 5, 5, &test_error), PMUTRACE_E_INVALID,
		 "either");
	pmutrace_sampler_free(sampler);
}
