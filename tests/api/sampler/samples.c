// SPDX-License-Identifier: MIT
/* What samples say, and how many there are. */
#include <linux/perf_event.h>
#include <pmutrace/field.h>
#include <sys/syscall.h>

#include "sampling.h"

#define ADDRESS PMUTRACE_SAMPLER_ADDRESS

static const uint32_t ring_kinds[] = { 0, PMUTRACE_SAMPLER_PER_THREAD,
				       PMUTRACE_SAMPLER_PERF_CLOCK };

TEST_EACH(every_fault_comes_in_order_with_its_task_cpu_and_time, ring_kinds)
{
	struct region region = region_new(1000);
	struct drained all = { 0 };
	int cpus[10];
	long next = 0;
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS | ring_kinds[_i], .period = 1));
	uint64_t start = sampling_now();

	for (size_t i = 0; i < 10; i++) {
		cpus[i] = move_to_cpu(i);
		region_touch(region, i * 100, 100);
	}

	uint64_t end = sampling_now();
	struct pmutrace_sampler_totals totals = sampling_finish(sampler, &all);

	drained_for_each(record, &all)
	{
		if (region_page(region, record) < 0)
			continue;
		ck_assert(region_page(region, record) == next && record->cpu == cpus[next / 100]);
		ck_assert(record->pid == getpid() && record->tid == getpid());
		ck_assert(record->period == 1 && !record->flags && !record->event);
		ck_assert_uint_lt(record->ip - (uintptr_t)region_touch, 2048);
		if (ring_kinds[_i] != PMUTRACE_SAMPLER_PERF_CLOCK)
			ck_assert(record->time >= start && record->time <= end);
		next++;
	}
	ck_assert_int_eq(next, 1000);
	ck_assert(!totals.lost && !totals.filtered && !totals.late);
	drained_free(&all);
}

static const char *const small_events[] = { "page-faults:u", "page-faults:u,minor-faults:u" };

/* Samples with no detail take a quicker path. */
TEST_EACH(small_samples_say_the_same, small_events)
{
	struct region region = region_new(500);

	for (size_t kind = 0; kind < 2; kind++) {
		struct drained all = { 0 };
		size_t counts[2] = { 0 };
		int cpu = move_to_cpu(1);
		struct pmutrace_sampler *sampler = sampling_start(
			small_events[_i], SAMPLER_OPTIONS(.flags = ring_kinds[kind], .period = 1,
							  .ring_size = 131072));
		uint64_t start = sampling_now();

		for (int i = 0; i < 5; i++) {
			touch_all(region);
			usleep(5000);
			drain_once(pmutrace_sampler_reader(sampler), 2000, 0, &all);
		}
		ck_assert_uint_eq(sampling_finish(sampler, &all).lost, 0);
		drained_for_each(record, &all)
		{
			struct pmutrace_record wanted = {
				record->time, PMUTRACE_RECORD_SAMPLE, .event = record->event % 2,
				.cpu = cpu,   .pid = getpid(),	      .tid = getpid(),
				.period = 1,  .ip = record->ip
			};

			if (memcmp(record, &wanted, sizeof(wanted)) != 0)
				ck_assert_mem_eq(record, &wanted, sizeof(wanted));
			counts[record->event] +=
				record->time > start && record->ip - (uintptr_t)region_touch < 2048;
		}
		ck_assert(counts[0] >= 2500 && counts[0] < 2505);
		ck_assert_uint_eq(counts[1], _i ? counts[0] : 0);
		drained_free(&all);
	}
}

TEST(a_term_sets_one_events_period_and_the_options_the_others)
{
	struct region region = region_new(2000);
	struct drained all = { 0 };
	size_t counts[2] = { 0 };

	move_to_cpu(0);
	touch_all(region);

	struct pmutrace_sampler *sampler =
		sampling_start("page-faults:u,minor-faults/period=100/u",
			       SAMPLER_OPTIONS(.flags = ADDRESS, .period = 10));

	touch_all(region);
	sampling_finish(sampler, &all);
	drained_for_each(record, &all)
	{
		ck_assert_uint_eq(record->period, record->event ? 100 : 10);
		counts[record->event] += region_page(region, record) >= 0;
	}
	ck_assert(counts[0] == 200 && counts[1] == 20);
	drained_free(&all);
}

RUN_ALONE(periods_at_a_frequency_add_up_to_the_cpu_time);
TEST(periods_at_a_frequency_add_up_to_the_cpu_time)
{
	struct drained all = { 0 };
	uint64_t sum = 0, start = sampling_now();
	struct pmutrace_sampler *sampler =
		sampling_start("task-clock:u", SAMPLER_OPTIONS(.frequency_hz = 250));

	spin_ms(200);
	sampling_finish(sampler, &all);
	drained_for_each(record, &all)
	{
		if (record->type == PMUTRACE_RECORD_SAMPLE)
			ck_assert_uint_eq(record->period, 4000000);
		sum += record->period;
	}
	/* A virtual CPU that is held up misses timer ticks. */
	ck_assert_uint_gt(sum, 50000000);
	ck_assert_uint_le(sum, sampling_now() - start);
	drained_free(&all);
}

static const size_t capacities[] = { 1, 256 };

TEST_EACH(a_leader_reads_the_growth_of_its_group, capacities)
{
	struct region region = region_new(1000);
	struct drained all = { 0 };
	uint64_t sums[2] = { 0 };

	move_to_cpu(0);

	struct pmutrace_sampler *sampler =
		sampling_start("{page-faults,minor-faults}:uS", SAMPLER_OPTIONS(.period = 100));

	touch_all(region);
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	drain(pmutrace_sampler_reader(sampler), capacities[_i], &all);
	sampling_finish(sampler, &all);
	drained_for_each(record, &all) sums[record->event] += record->period;
	ck_assert_uint_eq(all.count, 20);
	ck_assert_uint_eq(sums[0], 1000);
	/* The fault that is sampled has not yet turned out to be minor. */
	ck_assert(sums[1] >= 990 && sums[1] < 1000);
	drained_free(&all);
}

static const void *return_address;

__attribute__((noinline)) static void touch_under_mark(struct region region)
{
	volatile uint64_t mark = 0x5a17c0de5a17c0de;

	return_address = __builtin_return_address(0);
	/* Asking for it gives this function a frame pointer. */
	*(void *volatile *)region.start = __builtin_frame_address(0);
	(void)mark;
	getppid();
}

static const struct pmutrace_record_sample *sample_of_mark(uint32_t stack, struct drained *all)
{
	struct region region = region_new(1);
	struct pmutrace_sampler *sampler = sampling_start(
		"page-faults:u", SAMPLER_OPTIONS(.flags = ADDRESS, .period = 1, .stack = stack,
						 .user_stack_size = 1021));

	touch_under_mark(region);
	sampling_finish(sampler, all);
	drained_for_each(record, all) if (!region_page(region, record)) return record->detail;
	ck_abort_msg("the fault has no sample");
}

TEST(a_call_chain_has_the_caller)
{
	struct drained all = { 0 };
	const struct pmutrace_record_sample *sample =
		sample_of_mark(PMUTRACE_SAMPLER_STACK_FP, &all);

	ck_assert(sample->stack_depth >= 3 && sample->stack[0] == PERF_CONTEXT_USER);
	ck_assert_uint_lt(sample->stack[1] - (uintptr_t)touch_under_mark, 1024);
	ck_assert_uint_eq(sample->stack[2], (uintptr_t)return_address);
	drained_free(&all);
}

TEST(a_stack_copy_has_the_callers_address_and_comes_with_registers)
{
	struct drained all = { 0 };
	const struct pmutrace_record_sample *sample =
		sample_of_mark(PMUTRACE_SAMPLER_STACK_DWARF, &all);
	size_t found = 0;

	ck_assert_uint_eq(sample->user_stack_size, 1024);
	ck_assert(memmem(sample->user_stack, 1024, &return_address, sizeof(return_address)));
	for (int i = 0; i < __builtin_popcountll(sample->user_register_mask); i++)
		found += sample->user_registers[i] - (uintptr_t)touch_under_mark < 1024;
	ck_assert(found && sample->user_abi == PERF_SAMPLE_REGS_ABI_64);
	drained_free(&all);
}

TEST(a_tracepoint_is_sampled_at_every_hit_with_its_fields)
{
	const struct pmutrace_field *field;
	struct pmutrace_source_event event;
	struct drained all = { 0 };
	int64_t next = 1000, value;

	test_need_tracefs();

	struct pmutrace_sampler *sampler = sampling_start("syscalls:sys_enter_getpgid", NULL);
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);

	for (int i = 0; i < 50; i++)
		syscall(SYS_getpgid, next + i);
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	drain(reader, 7, &all);
	ck_ok(pmutrace_reader_event(reader, 0, &event, sizeof(event), &test_error));
	ck_assert_str_eq(event.system, "syscalls");
	ck_ok(pmutrace_reader_find_field(reader, 0, "pid", &field, &test_error));
	drained_for_each(record, &all)
	{
		ck_ok(pmutrace_field_integer(field, record, sizeof(*record), 0, &value,
					     &test_error));
		ck_assert_int_eq(value, next++);
	}
	ck_assert_int_eq(next, 1050);
	sampling_finish(sampler, &all);
	drained_free(&all);
}

TEST(the_reader_describes_the_events_and_the_clock)
{
	struct pmutrace_sampler *sampler =
		sampling_start("cpu-clock:uP,page-faults/period=7/u",
			       SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_SIDE_BAND));
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	struct pmutrace_source_event events[3];
	struct pmutrace_source_buffer buffer;
	struct pmutrace_source_info info;
	size_t count;

	ck_ok(pmutrace_reader_events(reader, events, sizeof(*events), 3, &count, &test_error));
	ck_ok(pmutrace_reader_buffer(reader, 0, &buffer, sizeof(buffer), &test_error));
	ck_ok(pmutrace_reader_info(reader, &info, sizeof(info), &test_error));
	ck_assert(count == 2 && events[0].frequency_hz && !events[0].period &&
		  events[1].period == 7);
	ck_assert_str_eq(events[0].name, "cpu-clock:uP");
	ck_assert_str_eq(buffer.clock, "mono");
	ck_assert_str_eq(info.format, "sampler");
	ck_assert(info.flags & PMUTRACE_SOURCE_LIVE && info.clock_time <= sampling_now());
	pmutrace_sampler_free(sampler);
}
