/* SPDX-License-Identifier: MIT */
/* Short ways to open and read counters, and work whose counts are known. */
#pragma once

#include <pmutrace/context.h>
#include <pmutrace/counters.h>
#include <pmutrace/events.h>
#include <pmutrace/target.h>

#include "test.h"

#define COUNTING_ROWS 256

/* The context of the calls below; NULL for a default one. */
extern struct pmutrace_context *counting_context;
/* What the last counting_read() gave. */
extern struct pmutrace_count rows[COUNTING_ROWS];

#define ON(...) (&(struct pmutrace_target_options){ __VA_ARGS__ })
#define ON_MACHINE ON(.flags = PMUTRACE_TARGET_MACHINE)

/* target may be NULL. A failure goes to test_error. */
int counting_try(const char *events, uint32_t flags, const struct pmutrace_target_options *target,
		 struct pmutrace_counters **counters);
/* Open and start. The test is skipped if the kernel refuses an ordinary user. */
struct pmutrace_counters *counting_start(const char *events, uint32_t flags,
					 const struct pmutrace_target_options *target);
/* Returns the number of rows. */
size_t counting_read(struct pmutrace_counters *counters, uint32_t mode);
/* The event that many times, with commas between. */
const char *counting_repeat(const char *event, int times);

/* Exactly that many page faults in user space, once it has been called before. */
void counting_fault(size_t pages);
/* Use that much CPU time. */
void counting_spin(uint64_t ns);
void counting_pin(int cpu);

#define ck_count(row, its_status, its_raw, its_estimate)                      \
	do {                                                                  \
		ck_assert_uint_eq((row).status, PMUTRACE_COUNT_##its_status); \
		ck_assert_uint_eq((row).raw, its_raw);                        \
		ck_assert_uint_eq((row).estimate, its_estimate);              \
	} while (0)
#define ck_exact(row, count) ck_count(row, EXACT, count, count)
#define ck_between(value, least, most)           \
	do {                                     \
		ck_assert_uint_ge(value, least); \
		ck_assert_uint_le(value, most);  \
	} while (0)
#define ck_reason(counters, event, words) \
	ck_contains(pmutrace_error_describe(pmutrace_counters_reason(counters, event)), words)
