// SPDX-License-Identifier: MIT
/* Labels and spans, and what a reset keeps of a profile. */
#include <malloc.h>
#include <pthread.h>

#include "common.h"

static void label(int32_t tid, uint64_t time, const char *key, const char *value)
{
	ck_ok(pmutrace_profile_set_label(profile, tid, time, key, value, &test_error));
}

static void span(uint64_t start, uint64_t end, const char *name)
{
	ck_ok(pmutrace_profile_add_span(profile, 7, 7, start, end, name, &test_error));
}

static const char *labelled_weights(void)
{
	export(PMUTRACE_EXPORT_PPROF, 0);
	return checked("sorted((s.values[\"allocated\"], s.labels.get(\"tenant\"), "
		       "s.labels.get(\"route\")) for s in load_pprof(\"out\").samples)");
}

TEST(a_sample_has_the_labels_of_its_thread_at_its_time)
{
	begin();
	label(7, 30, "route", "/pay");
	label(7, 20, "tenant", "a");
	label(8, 20, "tenant", "another thread's");
	label(7, 40, "tenant", "b");
	label(7, 50, "tenant", NULL);
	for (int i = 1; i <= 5; i++)
		sample(10 * i + 5, CALL(0, "A"), i);
	sample(26, CALL(0, "A"), 100);
	ck_assert_str_eq(labelled_weights(),
			 "[(1, None, None), (3, 'a', '/pay'), (4, 'b', '/pay'), "
			 "(5, None, '/pay'), (102, 'a', None)]");
	ck_fails(pmutrace_profile_set_label(profile, 7, 1, "pid", "x", &test_error),
		 PMUTRACE_E_INVALID, "already");
}

TEST(labels_that_hold_outlast_a_reset)
{
	begin();
	label(7, 1, "tenant", "a");
	label(7, 2, "tenant", "b");
	label(7, 2, "route", "/pay");
	label(7, 3, "route", "");
	export(PMUTRACE_EXPORT_PPROF, 0);
	ck_ok(pmutrace_profile_reset(profile, &test_error));
	sample(10, CALL(0, "A"), 1);
	ck_assert_str_eq(labelled_weights(), "[(1, 'b', None)]");
}

TEST(spans_are_drawn_and_narrow_an_export)
{
	begin();
	span(1000000, 5000000, "checkout");
	span(2000000, 3000000, "checkout");
	span(7000000, 8000000, "browse");
	sample(500000, CALL(0, "before"), 1);
	sample(2500000, CALL(0, "nested"), 2);
	sample(4000000, CALL(0, "outer"), 4);
	sample(7500000, CALL(0, "other"), 8);
	ck_assert_str_eq(FOLDED(.span = "checkout"), "app;nested 2\napp;outer 4\n");
	ck_assert_str_eq(FOLDED(.span = "b*"), "app;other 8\n");
	export(PMUTRACE_EXPORT_FIREFOX, 0);
	ck_assert_str_eq(
		checked("[(m.name, m.end - m.start) for m in load(\"out\").threads[0].markers]"),
		"[('checkout', 4.0), ('checkout', 1.0), ('browse', 1.0)]");

	struct pmutrace_export_options options = { sizeof(options), .span = "nonesuch" };

	ck_fails(pmutrace_profile_export(profile, "out", &options, &test_error),
		 PMUTRACE_E_NOT_FOUND, "no span 'nonesuch'");
	ck_fails(pmutrace_profile_add_span(profile, 7, 7, 2, 1, "x", &test_error),
		 PMUTRACE_E_INVALID, "ends before");
}

TEST(a_wait_is_clipped_to_a_span_and_joins_cpu_time_as_wall_time)
{
	begin();
	ck_ok(pmutrace_profile_add_event(profile, "cpu-clock", PMUTRACE_WEIGHT_CPU_NS, &event,
					 &test_error));
	sample(10, CALL(0, "work"), 7);
	ck_ok(pmutrace_profile_add_event(profile, "off-cpu", PMUTRACE_WEIGHT_NS, &event,
					 &test_error));
	sample(100, CALL(0, "wait"), 1000);
	span(5, 150, "request");
	span(1070, 2000, "request");
	ck_assert_str_eq(FOLDED(.event = "wall"), "app;wait 1000\napp;work 7\n");
	ck_assert_str_eq(FOLDED(.event = "wall", .span = "request"), "app;wait 80\napp;work 7\n");
}

#define WORKERS 4
#define SPANS_EACH 500

static void *add_spans(void *unused)
{
	for (int i = 0; i < SPANS_EACH; i++)
		if (pmutrace_profile_add_span(profile, 0, 0, 1, 0, "request", NULL) ||
		    pmutrace_profile_set_label(profile, 0, 0, "tenant", "a", NULL))
			abort();
	return NULL;
}

static int spans_written(void)
{
	int count = 0;

	for (const char *at = export(PMUTRACE_EXPORT_FIREFOX, 0);
	     (at = strstr(at, "\"type\":\"Span\"")); at++)
		count++;
	return count;
}

TEST(no_span_of_other_threads_is_lost_or_repeated_across_resets)
{
	struct pmutrace_profile_summary summary;
	pthread_t threads[WORKERS];
	int seen = 0;

	begin();
	for (int i = 0; i < WORKERS; i++)
		ck_assert(!pthread_create(&threads[i], NULL, add_spans, NULL));
	for (int i = 0; i < WORKERS; i++) {
		seen += spans_written();
		ck_assert(!pthread_join(threads[i], NULL));
		ck_ok(pmutrace_profile_summary(profile, &summary, sizeof(summary), &test_error));
		ck_ok(pmutrace_profile_reset(profile, &test_error));
	}
	ck_assert_int_eq(seen + spans_written(), WORKERS * SPANS_EACH);
}

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	if (!heap.uordblks)
		test_skip("the sanitizer has the allocator");
	return heap.uordblks + heap.hblkhd;
}

TEST(memory_is_flat_over_resets_and_given_numbers_stay_valid)
{
	size_t early = 0;
	char text[64];

	begin();
	CALL(0, "unused");

	uint32_t stack = CALL(CALL(0, "A"), "B");

	for (int period = 0; period < 20; period++) {
		for (int i = 1; i <= 2000; i++) {
			int32_t tid = 100 + period * 2000 + i;
			struct pmutrace_profile_sample one = { tid, 1, event, stack, 7, tid };

			snprintf(text, sizeof(text), "request number %d", tid);
			span(tid, tid + 1, text);
			label(7, tid, "request", text);
			ck_ok(pmutrace_profile_add_samples(profile, &one, sizeof(one), 1,
							   &test_error));
		}
		ck_ok(pmutrace_profile_export(profile, "/dev/null", NULL, &test_error));
		ck_ok(pmutrace_profile_reset(profile, &test_error));
		early = period == 1 ? heap_in_use() : early;
	}
	/* The allocator's caches vary by less than this. Four bytes kept for each thread do not. */
	ck_assert_uint_le(heap_in_use(), early + 100000);
	ck_assert_uint_eq(CALL(CALL(0, "A"), "B"), stack);
	sample(1, CALL(stack, "C"), 3);
	ck_assert_str_eq(FOLDED(), "app;A;B;C 3\n");
}
