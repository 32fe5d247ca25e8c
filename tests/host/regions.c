// SPDX-License-Identifier: MIT
/* Flows that count from inside a program: in named regions, and with an attr of its own. */
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "flow.h"

#define PAGES 50

RELEASE(regions);
RELEASE(strand);

static void fault(void)
{
	volatile char *page =
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < PAGES; i++) {
		*page = 1;
		madvise((void *)page, 1, MADV_DONTNEED);
	}
	munmap((void *)page, 1);
}

static void count_regions(struct run *run)
{
	uint64_t rows;

	MAKE(events, events, pmutrace_events_resolve, NULL, "faults:u", NULL);
	MAKE(regions, regions, pmutrace_regions_open, events, OPTIONS(regions_options, .every = 1));
	MAKE(strand, strand, pmutrace_strand_open, regions);
	TRY(pmutrace_regions_begin, regions, "outer");
	TRY(pmutrace_regions_begin, regions, "inner");
	flow_halfway(run);
	TRY(pmutrace_regions_end, regions);
	TRY(pmutrace_regions_end, regions);
	TRY(pmutrace_strand_begin, strand, "request");
	TRY(pmutrace_strand_end, strand);
	MAKE(table, table, pmutrace_regions_table, regions, OPTIONS(regions_table_options, 0));
	TRY(pmutrace_table_count, table, &rows);
	expect(run, rows == 3);
	TRY(pmutrace_table_write, table, "/dev/null", NULL);
}

static void count_own_attr(struct run *run)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attr),
					      .config = PERF_COUNT_SW_PAGE_FAULTS,
					      .exclude_kernel = 1 };
	const struct pmutrace_own_attr own = { &attr, "mine" };
	ROWS(descriptor, descriptors, 1);
	ROWS(count, rows, 1);
	size_t count;

	MAKE(events, events, pmutrace_events_from_attrs, NULL, GIVEN(&own), 1);
	MAKE(counters, counters, pmutrace_counters_open, events, NULL);
	TRY(pmutrace_counters_descriptors, counters, ROOM(descriptors), 1, &count);
	expect(run, count == 1 && ROW(descriptors, 0)->fd >= 0);
	TRY(pmutrace_counters_start, counters);
	flow_halfway(run);
	fault();
	TRY(pmutrace_counters_read, counters, ROOM(rows), 1, NULL);
	expect(run, ROW(rows, 0)->estimate >= PAGES);
	MAKE(table, table, pmutrace_counters_table, counters, 0);
	TRY(pmutrace_table_write, table, "/dev/null", NULL);
}

const struct flow region_flow = { "region", test_need_user_events, count_regions };
const struct flow own_attr_flow = { "own attr", test_need_user_events, count_own_attr };
