// SPDX-License-Identifier: MIT
/* A program's own attrs, and the descriptors behind its counters. */
#include <linux/perf_event.h>

#include "counting.h"

static struct perf_event_attr software(uint64_t config)
{
	return (struct perf_event_attr){
		PERF_TYPE_SOFTWARE, sizeof(struct perf_event_attr), config, .exclude_kernel = 1,
		.disabled = 1,	    .read_format = PERF_FORMAT_ID
	};
}

TEST(own_attrs_count_as_a_group_and_their_descriptors_read_the_same)
{
	struct perf_event_attr clock = software(PERF_COUNT_SW_TASK_CLOCK),
			       faults = software(PERF_COUNT_SW_PAGE_FAULTS);
	const struct pmutrace_own_attr attrs[] = { { &clock, "time" }, { &faults, "mine", 1 } };
	struct pmutrace_descriptor open[2];
	struct pmutrace_counters *counters;
	struct pmutrace_events *events;
	uint64_t words[5];
	size_t count;

	test_need_user_events();
	counting_fault(1);
	ck_ok(pmutrace_events_from_attrs(NULL, attrs, sizeof(*attrs), 2, &events, &test_error));
	ck_ok(pmutrace_counters_open(events, NULL, &counters, &test_error));
	ck_ok(pmutrace_counters_start(counters, &test_error));
	counting_fault(300);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	counting_read(counters, 0);
	ck_assert_str_eq(rows[0].unit, "msec");
	ck_assert_str_eq(rows[1].name, "mine");
	ck_between(rows[1].raw, 300, 400);

	ck_fails(pmutrace_counters_descriptors(counters, open, sizeof(*open), 1, &count,
					       &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "2");
	ck_ok(pmutrace_counters_descriptors(counters, open, sizeof(*open), 2, &count, &test_error));
	ck_assert(open[1].leader_fd == open[0].fd && open[1].event == 1 && open[1].tid == gettid());
	ck_assert(open[0].read_format & PERF_FORMAT_GROUP);
	ck_assert_int_eq(read(open[0].fd, words, sizeof(words)), sizeof(words));
	ck_assert_uint_eq(words[4], rows[1].raw);
	pmutrace_counters_free(counters);
	pmutrace_events_free(events);
}

TEST(an_attr_that_cannot_be_honoured_is_refused_by_name)
{
	union {
		struct perf_event_attr attr;
		char bytes[512];
	} future = { software(PERF_COUNT_SW_PAGE_FAULTS) };
	struct pmutrace_own_attr own = { &future, "odd" };
	struct pmutrace_events *events;

	future.attr.write_backward = 1;
	ck_fails(pmutrace_events_from_attrs(NULL, &own, sizeof(own), 1, &events, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "odd: rings cannot be written backward");
	future.attr.write_backward = 0;
	memset(future.bytes + sizeof(future.attr), 1, sizeof(future) - sizeof(future.attr));
	future.attr.size = sizeof(future);
	ck_fails(pmutrace_events_from_attrs(NULL, &own, sizeof(own), 1, &events, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "odd");
	own.joins_group = 1;
	ck_fails(pmutrace_events_from_attrs(NULL, &own, sizeof(own), 1, &events, &test_error),
		 PMUTRACE_E_INVALID, "joins_group");
}
