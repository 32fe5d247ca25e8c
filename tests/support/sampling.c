// SPDX-License-Identifier: MIT
#include "sampling.h"

#include <grp.h>
#include <pmutrace/events.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

struct region region_new(size_t pages)
{
	size_t size = pages * getpagesize();
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert(start != MAP_FAILED);
	madvise(start, size, MADV_NOHUGEPAGE);
	return (struct region){ start, pages };
}

/* A sanitizer would add faults of its own. */
__attribute__((noinline, no_sanitize("address"))) void region_touch(struct region region,
								    size_t first, size_t count)
{
	size_t page = getpagesize();

	for (size_t i = first; i < first + count; i++)
		((volatile char *)region.start)[i * page] = 1;
	madvise(region.start + first * page, count * page, MADV_DONTNEED);
}

long region_page(struct region region, const struct pmutrace_record *record)
{
	const struct pmutrace_record_sample *sample = record->detail;

	if (record->type != PMUTRACE_RECORD_SAMPLE || !sample)
		return -1;

	uint64_t page = (sample->address - (uintptr_t)region.start) / getpagesize();

	return page < region.pages ? (long)page : -1;
}

static void *copy(const void *bytes, size_t size)
{
	void *made = bytes ? malloc(size + 1) : NULL;

	return made ? memcpy(made, bytes, size) : NULL;
}

static bool has_name(const struct pmutrace_record *record)
{
	return record->type >= PMUTRACE_RECORD_NAME && record->type <= PMUTRACE_RECORD_EXIT;
}

static void keep(struct pmutrace_record *record)
{
	void *detail =
		record->detail ? copy(record->detail, *(const uint32_t *)record->detail) : NULL;
	struct pmutrace_record_sample *sample = detail;
	struct pmutrace_record_map *map = detail;
	struct pmutrace_record_task *task = detail;

	record->detail = detail;
	record->data = copy(record->data, record->data_size);
	if (!detail)
		return;
	if (record->type == PMUTRACE_RECORD_SAMPLE) {
		size_t registers = __builtin_popcountll(sample->user_register_mask);

		sample->stack = copy(sample->stack, sample->stack_depth * sizeof(uint64_t));
		sample->user_registers = copy(sample->user_registers, registers * sizeof(uint64_t));
		sample->user_stack = copy(sample->user_stack, sample->user_stack_size);
		sample->registers =
			copy(sample->registers,
			     __builtin_popcountll(sample->register_mask) * sizeof(uint64_t));
	} else if (record->type == PMUTRACE_RECORD_MAP) {
		map->path = strdup(map->path);
	} else if (has_name(record) && task->name) {
		task->name = strdup(task->name);
	}
}

void drained_free(struct drained *all)
{
	drained_for_each(record, all)
	{
		const struct pmutrace_record_sample *sample = record->detail;

		if (sample && record->type == PMUTRACE_RECORD_SAMPLE) {
			free((void *)sample->stack);
			free((void *)sample->user_registers);
			free((void *)sample->user_stack);
			free((void *)sample->registers);
		} else if (sample && record->type == PMUTRACE_RECORD_MAP) {
			free((void *)((const struct pmutrace_record_map *)record->detail)->path);
		} else if (sample && has_name(record)) {
			free((void *)((const struct pmutrace_record_task *)record->detail)->name);
		}
		free((void *)record->detail);
		free((void *)record->data);
	}
	free(all->records);
	*all = (struct drained){ 0 };
}

size_t drain_once(struct pmutrace_reader *reader, size_t capacity, int timeout_ms,
		  struct drained *all)
{
	size_t count, room = (size_t)2 << (63 - __builtin_clzll(all->count + capacity));
	struct pmutrace_record *records = realloc(all->records, room * sizeof(*records));

	if (!records)
		abort();
	all->records = records;
	records += all->count;
	ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), capacity, timeout_ms, &count,
				   &test_error));
	for (struct pmutrace_record *record = records; record < records + count; record++) {
		keep(record);
		all->of_type[record->type % 16]++;
		all->lost += record->type == PMUTRACE_RECORD_LOST ? record->period : 0;
		if (record->time < all->latest)
			all->backwards++;
		else
			all->latest = record->time;
	}
	all->count += count;
	return count;
}

void drain(struct pmutrace_reader *reader, size_t capacity, struct drained *all)
{
	while (drain_once(reader, capacity, -1, all) || !pmutrace_reader_at_end(reader))
		;
}

size_t drained_in(const struct drained *all, struct region region, int32_t tid)
{
	size_t count = 0;

	drained_for_each(record, all) count +=
		region_page(region, record) >= 0 && (!tid || record->tid == tid);
	return count;
}

struct pmutrace_target *sampling_target(const struct pmutrace_target_options *options)
{
	struct pmutrace_target *target;

	ck_ok(pmutrace_target_new(NULL, options, &target, &test_error));
	return target;
}

int sampling_try(const char *names, const struct pmutrace_sampler_options *options,
		 struct pmutrace_sampler **sampler)
{
	struct pmutrace_events *events;

	ck_ok(pmutrace_events_resolve(NULL, names, NULL, &events, &test_error));

	int rc = pmutrace_sampler_open(events, options, sampler, &test_error);

	pmutrace_events_free(events);
	return rc;
}

struct pmutrace_sampler *sampling_start(const char *events,
					const struct pmutrace_sampler_options *options)
{
	struct pmutrace_sampler *sampler = NULL;

	if (strstr(events, ":u"))
		test_need_user_events();
	else
		test_need_kernel_events();

	int rc = sampling_try(events, options, &sampler);

	if (options)
		pmutrace_target_free((struct pmutrace_target *)options->target);
	ck_ok(rc);
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	return sampler;
}

struct pmutrace_sampler_totals sampling_finish(struct pmutrace_sampler *sampler,
					       struct drained *all)
{
	struct pmutrace_sampler_totals totals;

	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	drain(pmutrace_sampler_reader(sampler), 256, all);
	ck_ok(pmutrace_sampler_totals(sampler, &totals, sizeof(totals), &test_error));
	ck_assert_uint_eq(totals.samples, all->of_type[PMUTRACE_RECORD_SAMPLE]);
	ck_assert_uint_eq(totals.lost, all->lost);
	ck_assert_uint_eq(totals.late, all->backwards);
	ck_assert_uint_eq(totals.throttled, all->of_type[PMUTRACE_RECORD_THROTTLE]);
	pmutrace_sampler_free(sampler);
	return totals;
}

void become_user(uid_t uid)
{
	if (setgroups(0, NULL) || setresgid(uid, uid, uid) || setresuid(uid, uid, uid))
		test_skip("cannot become another user");
	prctl(PR_SET_DUMPABLE, 1);
}

struct worker worker_new(uid_t uid, void (*body)(struct region region), struct region region)
{
	int gate[2], ready[2];
	char byte = 0;

	ck_assert(!pipe(gate) && !pipe(ready));

	pid_t pid = fork();

	if (!pid) {
		if (uid && setresuid(uid, uid, uid))
			_exit(1);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (write(ready[1], &byte, 1) == 1 && read(gate[0], &byte, 1) == 1)
			body(region);
		_exit(0);
	}
	close(gate[0]);
	close(ready[1]);
	ck_assert_int_eq(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return (struct worker){ pid, gate[1] };
}

void worker_go(struct worker worker)
{
	ck_assert_int_eq(write(worker.gate, "", 1), 1);
}

void worker_wait(struct worker worker)
{
	int status;

	ck_assert_int_eq(waitpid(worker.pid, &status, 0), worker.pid);
	ck_assert_int_eq(status, 0);
	close(worker.gate);
}

void touch_all(struct region region)
{
	region_touch(region, 0, region.pages);
}

int move_to_cpu(size_t nth)
{
	static cpu_set_t allowed;
	cpu_set_t one = { 0 };
	int cpu = 0;

	if (!CPU_COUNT(&allowed))
		sched_getaffinity(0, sizeof(allowed), &allowed);
	for (nth %= CPU_COUNT(&allowed); !CPU_ISSET(cpu, &allowed) || nth--;)
		cpu++;
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	return cpu;
}

static uint64_t time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

uint64_t sampling_now(void)
{
	return time_on(CLOCK_MONOTONIC);
}

void spin_ms(unsigned int ms)
{
	uint64_t end = time_on(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000ULL;

	while (time_on(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 50000; i++)
			;
}
