// SPDX-License-Identifier: MIT
/* With one emulated CPU that counts instructions, hardware counts are known exactly. */
#include "counting.h"

/* The cycle counter and six general ones. */
#define COUNTERS 7
#define TURNS 10000000ULL

/* Two instructions a turn. */
static void loop(uint64_t turns)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

static __attribute__((noinline)) uint64_t measure(struct pmutrace_counters *counters,
						  uint64_t turns)
{
	int rc = pmutrace_counters_reset(counters, NULL) | pmutrace_counters_start(counters, NULL);

	loop(turns);
	rc |= pmutrace_counters_stop(counters, NULL);
	ck_assert_int_eq(rc, 0);
	counting_read(counters, 0);
	return rows->raw;
}

static struct pmutrace_counters *open_warm(const char *events, uint32_t flags)
{
	struct pmutrace_counters *counters = counting_start(events, flags, NULL);

	measure(counters, 1);
	return counters;
}

TEST_TAGGED(instructions_are_exact, "icount")
{
	struct pmutrace_counters *counters = open_warm("{instructions,cycles}:u", 0);
	uint64_t overhead = measure(counters, 1) - 2;

	ck_assert_uint_lt(overhead, 200);
	for (uint64_t turns = 1000; turns <= TURNS; turns *= 100) {
		measure(counters, turns);
		ck_exact(rows[0], 2 * turns + overhead);
		ck_exact(rows[1], 2 * turns + overhead);
	}
	pmutrace_counters_free(counters);
}

static void check_estimates(int count, uint32_t flags)
{
	for (int i = 0; i < count; i++) {
		ck_assert_uint_eq(rows[i].status, PMUTRACE_COUNT_ESTIMATED);
		ck_assert_uint_eq(rows[i].flags, flags);
		ck_assert_uint_lt(rows[i].raw, 8 * TURNS * 0.8);
		ck_between(rows[i].estimate, 8 * TURNS * 0.99, 8 * TURNS * 1.01);
	}
}

static const uint32_t ways[] = { 0, PMUTRACE_COUNTERS_PER_CPU };

TEST_WITH(multiplexed_counts_are_scaled_to_within_one_per_cent, "icount", 2)
{
	struct pmutrace_counters *counters =
		open_warm(counting_repeat("instructions:u", 14), ways[_i]);

	measure(counters, 4 * TURNS);
	check_estimates(14, 0);
	pmutrace_counters_free(counters);
}

TEST_TAGGED(an_oversized_group_is_refused, "icount")
{
	struct pmutrace_counters *counters = NULL;
	int before = test_count_fds();

	ck_fails(counting_try(test_format("{%s}", counting_repeat("cycles", COUNTERS + 2)), 0, NULL,
			      &counters),
		 PMUTRACE_E_LIMIT, "does not fit the hardware");
	ck_assert_int_eq(test_count_fds(), before);
}

TEST_TAGGED(a_group_that_opens_but_cannot_run_says_so, "icount")
{
	struct pmutrace_counters *counters =
		open_warm(test_format("{%s}:u", counting_repeat("cycles", COUNTERS + 1)), 0);

	measure(counters, TURNS);
	ck_count(rows[COUNTERS], NOT_COUNTED, 0, 0);
	ck_reason(counters, 0, "its group never ran");
	pmutrace_counters_free(counters);
}

TEST_WITH(an_oversized_group_is_split_on_request, "icount", 2)
{
	int size = _i ? 15 : COUNTERS + 1;
	struct pmutrace_counters *counters =
		open_warm(test_format("{%s}:u", counting_repeat("instructions", size)),
			  PMUTRACE_COUNTERS_SPLIT);

	measure(counters, 4 * TURNS);
	check_estimates(size, PMUTRACE_COUNT_SPLIT);
	pmutrace_counters_free(counters);
}

TEST_TAGGED(the_pinned_event_that_gets_no_counter_is_not_zero, "icount")
{
	struct pmutrace_counters *counters = open_warm(counting_repeat("instructions:uD", 7), 0);
	int starved = 0;

	measure(counters, TURNS);
	for (int i = 0; i < 7; i++) {
		if (rows[i].status != PMUTRACE_COUNT_NOT_COUNTED) {
			ck_between(rows[i].raw, 2 * TURNS, 2 * TURNS + 1000);
			continue;
		}
		starved++;
		ck_reason(counters, i, "never got a counter");
	}
	ck_assert_int_eq(starved, 1);
	pmutrace_counters_free(counters);
}

static __attribute__((noinline)) uint64_t between_reads(struct pmutrace_counters *counters,
							uint64_t turns)
{
	struct pmutrace_count first[2];
	int rc = pmutrace_counters_read(counters, first, sizeof(*first), 2, NULL, NULL);

	loop(turns);
	rc |= pmutrace_counters_read(counters, rows, sizeof(*rows), 2, NULL, NULL);
	ck_assert_int_eq(rc, 0);
	return rows->raw - first->raw;
}

TEST_WITH(reads_in_user_space_are_exact_and_fall_back_when_not_allowed, "icount", 2)
{
	test_write_text("/proc/sys/kernel/perf_user_access", _i ? "1" : "0");

	struct pmutrace_counters *counters =
		counting_start("{instructions,cycles}:u", PMUTRACE_COUNTERS_USER_READ, NULL);

	between_reads(counters, 1);

	uint64_t overhead = between_reads(counters, 1) - 2;

	/* A timer tick in the middle of a read makes it go round again. */
	ck_between(between_reads(counters, TURNS), 2 * TURNS + overhead,
		   2 * TURNS + overhead + 100);
	ck_assert_uint_eq(rows[1].flags, _i ? PMUTRACE_COUNT_USER_READ : 0);

	struct pmutrace_count last = rows[0];

	ck_ok(pmutrace_counters_stop(counters, &test_error));
	counting_read(counters, 0);
	ck_assert(!rows->flags && rows->status == PMUTRACE_COUNT_EXACT);
	ck_between(rows->raw, last.raw, last.raw + 100000);
	ck_between(last.enabled_ns, rows->enabled_ns * 0.9, rows->enabled_ns);
	pmutrace_counters_free(counters);
	test_write_text("/proc/sys/kernel/perf_user_access", "0");
}
