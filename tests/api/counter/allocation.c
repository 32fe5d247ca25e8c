// SPDX-License-Identifier: MIT
/* Reading allocates nothing. */
#include "counting.h"

static volatile unsigned int allocations;

#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED __has_feature(address_sanitizer)
#else
#define SANITIZED 0
#endif

#if !SANITIZED
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	allocations++;
	return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	allocations++;
	return __libc_realloc(ptr, size);
}
#endif

TEST(no_call_between_open_and_free_allocates)
{
	if (SANITIZED)
		test_skip("the sanitizer has the allocator");

	struct pmutrace_counters *counters = counting_start(
		"{faults,task-clock}:u,duration_time,user_time", PMUTRACE_COUNTERS_PER_CPU, NULL);
	unsigned int before = allocations;
	int rc = pmutrace_counters_reset(counters, NULL);

	for (uint32_t mode = 0; mode <= PMUTRACE_BY_PROCESS; mode++) {
		size_t capacity = COUNTING_ROWS;
		int own = pmutrace_counters_read_by(counters, mode | PMUTRACE_READ_INTERVAL, rows,
						    sizeof(*rows), capacity, NULL, NULL);

		rc |= own == PMUTRACE_E_SHORT_BUFFER ? 0 : own;
	}
	rc |= pmutrace_counters_stop(counters, NULL) | pmutrace_counters_start(counters, NULL);

	unsigned int after = allocations;

	ck_assert_int_eq(rc, 0);
	ck_assert_uint_gt(before, 0);
	ck_assert_uint_eq(after, before);
	pmutrace_counters_free(counters);
}
