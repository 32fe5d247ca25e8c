// SPDX-License-Identifier: MIT
/* Regions on one emulated CPU that counts instructions exactly. */
#include <pthread.h>

#include "counting.h"
#include "region_rows.h"

#define THREADS 8
#define CALLS 20
#define TURNS 100000ULL

static struct pmutrace_regions *regions;
static struct region_rows all;

/* Two instructions a turn. */
static inline __attribute__((always_inline)) void loop(uint64_t turns)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

static __attribute__((noinline)) void leaf(const char *name, uint64_t turns)
{
	pmutrace_regions_begin(regions, name, NULL);
	loop(turns);
	pmutrace_regions_end(regions, NULL);
}

static void *work(void *turns)
{
	for (int i = 0; i < CALLS; i++) {
		pmutrace_regions_begin(regions, "outer", NULL);
		loop(TURNS);
		leaf("long", (uintptr_t)turns);
		leaf("short", 1000);
		pmutrace_regions_end(regions, NULL);
	}
	return NULL;
}

TEST_TAGGED(instructions_are_exact_on_eight_threads, "icount")
{
	pthread_t threads[THREADS];

	regions = regions_open("instructions:u", (struct pmutrace_regions_options){ 0 });
	for (int i = 0; i < THREADS; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, work, (void *)TURNS), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	regions_read(regions, 0, &all);

	const struct region_row *slow = region_row(&all, "outer/long"),
				*quick = region_row(&all, "outer/short");

	/* Only the few instructions that pass the arguments differ from one caller to another. */
	ck_assert_double_eq(slow->min, slow->max);
	ck_assert_double_eq(slow->total - quick->total, 2.0 * (TURNS - 1000) * THREADS * CALLS);
	ck_assert_double_eq_tol(quick->min, 2000, 12);
	/* Finding two names by turns costs a little more than is taken off. */
	ck_assert_double_eq_tol(region_row(&all, "outer")->self / (THREADS * CALLS), 2 * TURNS,
				500);
	pmutrace_regions_free(regions);
}

TEST_TAGGED(multiplexed_regions_are_scaled_and_marked, "icount")
{
	regions = regions_open(counting_repeat("instructions:u", 14),
			       (struct pmutrace_regions_options){ 0 });
	leaf("long", 400 * TURNS);
	regions_read(regions, 0, &all);
	ck_assert_uint_eq(all.count, 14);
	for (size_t i = 0; i < all.count; i++) {
		ck_assert(all.rows[i].estimated);
		ck_assert_double_eq_tol(all.rows[i].total, 800 * TURNS, 16 * TURNS);
	}
	pmutrace_regions_free(regions);
}
