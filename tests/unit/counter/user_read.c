// SPDX-License-Identifier: MIT
/* x86's rdpmc. */
#include <pthread.h>

#include "common.h"

#define BIT_47 (1ULL << 47)

static int preemptions;

/* The kernel starts a 48-bit counter below zero, so that it overflows at the end of its period. */
static uint64_t rdpmc(uint32_t index)
{
	struct perf_event_mmap_page *page = &fake.events->page;

	ck_assert_uint_eq(index, 2);
	if (preemptions) {
		preemptions--;
		page->lock += 2;
		return 77;
	}
	return BIT_47 + 1 + 500;
}

static struct pmutrace_counters *start(void)
{
	begin("server");

	struct pmutrace_counters *counters =
		counting_start("cycles", PMUTRACE_COUNTERS_USER_READ, NULL);
	struct perf_event_mmap_page *page = &fake.events->page;

	*page = (struct perf_event_mmap_page){
		.index = 3,
		.offset = 1000 + (BIT_47 - 1),
		.time_enabled = 2000,
		.time_running = 500,
		.pmc_width = 48,
		.time_shift = 10,
		.time_mult = 512,
		.time_offset = 1000 - (1ULL << 61),
	};
	page->cap_user_rdpmc = page->cap_user_time = 1;
	fake.rdpmc = rdpmc;
	fake.tsc = 1ULL << 62;
	say(fake.events, 1500, 3000, 1500);
	return counters;
}

static void check(struct pmutrace_counters *counters, bool in_user_space)
{
	fake.reads = 0;
	counting_read(counters, 0);
	ck_count(*rows, ESTIMATED, 1500, 3000);
	ck_assert_uint_eq(rows->enabled_ns, 3000);
	ck_assert_int_eq(fake.reads, !in_user_space);
	ck_assert_uint_eq(rows->flags, in_user_space ? PMUTRACE_COUNT_USER_READ : 0);
}

TEST(the_sign_is_extended_and_a_changed_page_is_read_again)
{
	struct pmutrace_counters *counters = start();

	check(counters, true);
	preemptions = 3;
	check(counters, true);
	preemptions = 1000;
	check(counters, false);
	end(counters);
}

TEST(a_counter_that_cannot_be_read_falls_back)
{
	struct pmutrace_counters *counters = start();
	struct perf_event_mmap_page *page = &fake.events->page, good = *page;

	page->index = 0;
	check(counters, false);
	*page = good;
	page->cap_user_rdpmc = 0;
	check(counters, false);
	*page = good;
	page->cap_user_time = 0;
	check(counters, false);
	*page = good;
	page->pmc_width = 0;
	check(counters, false);
	end(counters);
}

TEST(without_the_kernels_clock_a_counter_that_was_never_shared_is_still_read)
{
	struct pmutrace_counters *counters = start();

	fake.events->page.cap_user_time = 0;
	fake.events->page.time_running = fake.events->page.time_enabled;
	fake.reads = 0;
	counting_read(counters, 0);
	ck_exact(*rows, 1500);
	ck_assert_int_eq(fake.reads, 0);
	end(counters);
}

static void *read_elsewhere(void *counters)
{
	check(counters, false);
	return NULL;
}

TEST(another_thread_never_reads_the_registers)
{
	struct pmutrace_counters *counters = start();
	pthread_t thread;

	ck_assert(!pthread_create(&thread, NULL, read_elsewhere, counters));
	pthread_join(thread, NULL);
	check(counters, true);
	end(counters);
}

TEST(children_and_top_down_events_are_not_mapped)
{
	begin("server");

	struct pmutrace_counters *children = counting_start("cycles", PMUTRACE_COUNTERS_USER_READ,
							    ON(.flags = PMUTRACE_TARGET_CHILDREN));
	struct pmutrace_counters *topdown =
		counting_start("topdown-retiring", PMUTRACE_COUNTERS_USER_READ, NULL);

	ck_assert_int_eq(fake.mapped, 0);
	pmutrace_counters_free(children);
	end(topdown);
}
