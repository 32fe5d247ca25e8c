// SPDX-License-Identifier: MIT
/* Regions around work whose page faults are known. */
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>

#include "region_rows.h"

#define THREADS 8
#define REQUESTS 50
#define PAGE ((size_t)sysconf(_SC_PAGESIZE))
#define MOST_PAGES 100

/* A sanitizer's own memory faults too. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED false
#endif
#define ck_faults(found, expected)                                                          \
	ck_assert_msg((found) >= (expected) && (found) <= (expected) * (SANITIZED ? 2 : 1), \
		      "%s is %g, not %g", #found, found, (double)(expected))

static struct pmutrace_regions *regions;
static struct region_rows all;

#define BEGIN(name) pmutrace_regions_begin(regions, name, NULL)
#define END() pmutrace_regions_end(regions, NULL)

__attribute__((no_sanitize("address", "thread"))) static void fault(volatile char *pages,
								    size_t count)
{
	for (size_t i = 0; i < count; i++)
		pages[i * PAGE] = 1;
	madvise((void *)pages, count * PAGE, MADV_DONTNEED);
}

static char *new_pages(void)
{
	char *pages = mmap(NULL, MOST_PAGES * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	volatile char stack[32768];

	/* The code and the stack that a region needs are touched beforehand. */
	for (size_t i = 0; i < sizeof(stack); i += 512)
		stack[i] = 0;
	fault(pages, 1);
	return pages;
}

static void *serve(void *unused)
{
	char *pages = new_pages();

	for (int i = 1; i <= REQUESTS; i++) {
		BEGIN("request");
		fault(pages, 3);
		BEGIN("parse");
		fault(pages, i);
		END();
		BEGIN("reply");
		BEGIN("parse");
		fault(pages, 10);
		END();
		END();
		END();
	}
	munmap(pages, MOST_PAGES * PAGE);
	return NULL;
}

static void start_threads(pthread_t threads[THREADS])
{
	for (int i = 0; i < THREADS; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, serve, NULL), 0);
}

static void join_threads(const pthread_t threads[THREADS])
{
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

TEST(nested_regions_on_eight_threads_have_exact_faults)
{
	const int calls = THREADS * REQUESTS, parsing = THREADS * REQUESTS * (REQUESTS + 1) / 2;
	pthread_t threads[THREADS];
	int fds = test_count_fds();

	regions = regions_open("page-faults:u", (struct pmutrace_regions_options){ 0 });
	start_threads(threads);
	join_threads(threads);
	ck_assert_int_eq(test_count_fds(), fds);
	regions_read(regions, 0, &all);
	ck_assert_uint_eq(all.count, 4);
	ck_assert_str_eq(all.rows[3].path, "request/reply/parse");

	const struct region_row *request = region_row(&all, "request"),
				*parse = region_row(&all, "request/parse");

	ck_assert(request->calls == calls && !request->estimated);
	ck_faults(request->total, 13 * calls + parsing);
	ck_faults(request->self, 3 * calls);
	ck_faults(parse->total, parsing);
	ck_faults(parse->min, 1);
	ck_faults(parse->p50, REQUESTS / 2.0);
	ck_faults(parse->max, REQUESTS);
	ck_faults(region_row(&all, "request/reply")->total, 10 * calls);
	ck_assert(SANITIZED || region_row(&all, "request/reply")->self == 0);
	pmutrace_regions_free(regions);
}

TEST(no_call_falls_between_the_resets_of_another_thread)
{
	pthread_t threads[THREADS];
	double calls = 0, total = 0;

	regions = regions_open("page-faults:u", (struct pmutrace_regions_options){ 0 });
	start_threads(threads);
	for (int reads = 1; reads <= 200; reads++) {
		if (reads == 200)
			join_threads(threads);
		regions_read(regions,
			     PMUTRACE_REGION_ROWS_RESET |
				     (reads % 2 ? PMUTRACE_REGION_ROWS_BY_THREAD : 0),
			     &all);
		for (const struct region_row *row = all.rows; row < all.rows + all.count; row++)
			if (!strcmp(row->path, "request/reply/parse")) {
				calls += row->calls;
				total += row->total;
			}
	}
	ck_assert(calls == THREADS * REQUESTS);
	ck_faults(total, 10 * THREADS * REQUESTS);
	pmutrace_regions_free(regions);
}

static void *leave_one_open(void *unused)
{
	BEGIN("work");
	END();
	BEGIN("never ends");
	return NULL;
}

TEST(threads_that_have_ended_share_a_row_and_time_alone_needs_no_events)
{
	pthread_t thread;

	regions = regions_open(NULL, (struct pmutrace_regions_options){ 0 });
	for (int i = 0; i < 3; i++)
		ck_assert(!pthread_create(&thread, NULL, leave_one_open, NULL) &&
			  !pthread_join(thread, NULL));
	BEGIN("work");
	usleep(20000);
	END();
	regions_read(regions, PMUTRACE_REGION_ROWS_BY_THREAD, &all);
	ck_assert_uint_eq(all.count, 2);
	ck_assert_str_eq(all.rows->event, "duration_time");
	ck_assert(all.rows[0].tid == gettid() && all.rows[0].total > 19e6);
	ck_assert(isnan(all.rows[1].tid) && all.rows[1].calls == 3);
	ck_contains(all.notes, "left out: 3");
	pmutrace_regions_free(regions);
}

TEST(an_end_with_no_begin_spoils_nothing)
{
	regions = regions_open(NULL, (struct pmutrace_regions_options){ 0 });
	for (int i = 0; i < 2; i++) {
		ck_fails(pmutrace_regions_end(regions, &test_error), PMUTRACE_E_INVALID,
			 "no region is open");
		ck_assert(!BEGIN("work") && !END());
	}
	regions_read(regions, 0, &all);
	ck_assert(all.count == 1 && all.rows->calls == 2);
	pmutrace_regions_free(regions);
}

TEST(names_past_the_limit_share_one_row_and_take_no_memory)
{
	char *pages = new_pages(), name[32];
	size_t early = 0;

	regions =
		regions_open("page-faults:u", (struct pmutrace_regions_options){ .max_paths = 5 });
	for (int i = 0; i < 5005; i++) {
		snprintf(name, sizeof(name), "user %d", i);
		BEGIN(name);
		if (i >= 5)
			BEGIN("inside");
		fault(pages, 2);
		if (i >= 5)
			END();
		END();
		early = i == 500 ? mallinfo2().uordblks : early;
	}
	ck_assert_uint_le(mallinfo2().uordblks, early + 1024);
	regions_read(regions, 0, &all);
	ck_assert_uint_eq(all.count, 6);
	ck_assert(!strcmp(all.rows[5].path, "(other)") && all.rows[5].calls == 5000);
	ck_faults(all.rows[5].total, 10000);
	ck_faults(all.rows[5].self, 10000);
	pmutrace_regions_free(regions);
}

TEST(nesting_has_no_end_and_loses_nothing)
{
	char *pages = new_pages();

	regions = regions_open("page-faults:u", (struct pmutrace_regions_options){ 0 });
	for (int i = 0; i < 3000; i++)
		ck_assert_int_eq(BEGIN("recursion"), 0);
	fault(pages, MOST_PAGES);
	for (int i = 0; i < 3000; i++)
		ck_assert_int_eq(END(), 0);
	ck_assert_int_eq(END(), PMUTRACE_E_INVALID);
	regions_read(regions, 0, &all);
	ck_assert_double_ge(region_row(&all, "(other)")->total, MOST_PAGES);
	ck_assert_double_ge(all.rows->total, MOST_PAGES);
	pmutrace_regions_free(regions);
}

TEST(measuring_every_nth_call_scales_the_totals_and_says_so)
{
	char *pages = new_pages();

	regions = regions_open("page-faults:u", (struct pmutrace_regions_options){ .every = 7 });
	BEGIN("main");
	for (int i = 0; i < 100; i++) {
		fault(pages, 1);
		BEGIN("step");
		fault(pages, 4);
		END();
	}
	END();
	regions_read(regions, 0, &all);
	ck_assert(all.rows[1].calls == 100 && all.rows[1].estimated && all.rows[0].estimated);
	ck_faults(all.rows[1].total, 400);
	ck_assert(SANITIZED || all.rows[0].self == 100);
	pmutrace_regions_free(regions);
}

TEST(the_environment_can_ask_for_other_events_and_for_metrics)
{
	struct pmutrace_metric_info twice = { .name = "twice",
					      .expression = "2 * minor\\-faults:u" };
	struct pmutrace_regions_options options = { sizeof(options),
						    PMUTRACE_REGIONS_FROM_ENVIRONMENT };
	char *pages = new_pages();

	ck_ok(pmutrace_context_new(NULL, &options.context, &test_error));
	ck_ok(pmutrace_context_define_metric(options.context, &twice, sizeof(twice), &test_error));
	setenv("PMUTRACE_EVENTS", "fautls", 1);
	ck_fails(pmutrace_regions_open(NULL, &options, &regions, &test_error), PMUTRACE_E_NOT_FOUND,
		 "in PMUTRACE_EVENTS");
	setenv("PMUTRACE_EVENTS", "1:99", 1);
	setenv("PMUTRACE_METRICS", "twice", 1);
	regions = regions_open("task-clock:u", options);
	pmutrace_context_free(options.context);
	BEGIN("work");
	fault(pages, 21);
	END();
	regions_read(regions, 0, &all);
	ck_assert_uint_eq(all.count, 3);
	ck_assert(isnan(all.rows[0].total) && all.rows[0].calls == 1);
	ck_contains(all.notes, "cannot open 1:99");
	ck_assert_str_eq(all.rows[2].event, "twice");
	ck_faults(all.rows[2].total, 42);
	pmutrace_regions_free(regions);
}

static void *end_strand(void *strand)
{
	pmutrace_strand_end(strand, NULL);
	return NULL;
}

TEST(strands_nest_apart_and_a_call_that_changes_thread_is_not_measured)
{
	struct pmutrace_strand *one, *other;
	char *pages = new_pages();
	pthread_t thread;

	regions = regions_open("page-faults:u", (struct pmutrace_regions_options){ 0 });
	ck_ok(pmutrace_strand_open(regions, &one, &test_error));
	ck_ok(pmutrace_strand_open(regions, &other, &test_error));
	ck_ok(pmutrace_strand_begin(other, "moves", &test_error));
	pmutrace_strand_begin(one, "stays", NULL);
	fault(pages, 30);
	pmutrace_strand_end(one, NULL);
	ck_assert(!pthread_create(&thread, NULL, end_strand, other) && !pthread_join(thread, NULL));
	pmutrace_strand_free(one);
	regions_read(regions, 0, &all);
	ck_faults(region_row(&all, "stays")->total, 30);
	ck_assert(region_row(&all, "moves")->calls == 1 && isnan(region_row(&all, "moves")->total));
	pmutrace_regions_free(regions);
	pmutrace_strand_free(other);
}

TEST(regions_are_also_marks_if_a_recording_listens)
{
	struct pmutrace_tracer_options listening = { sizeof(listening) };
	struct pmutrace_tracer *tracer;

	test_need_tracefs();
	ck_ok(pmutrace_tracer_open(NULL, &listening, &tracer, &test_error));
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	setenv("PMUTRACE_MARKER", pmutrace_tracer_marker_path(tracer), 1);
	regions = regions_open(
		NULL, (struct pmutrace_regions_options){ .flags = PMUTRACE_REGIONS_MARKS });
	ck_assert(!BEGIN("checkout") && !END());
	pmutrace_regions_free(regions);
	ck_ok(pmutrace_tracer_stop(tracer, &test_error));
	ck_ok(pmutrace_reader_copy(pmutrace_tracer_reader(tracer), "marks.dat", NULL, &test_error));
	pmutrace_tracer_free(tracer);
	ck_assert_str_eq(test_shell("pmutrace-report marks.dat | grep -o ' [BE]|.*'").out,
			 test_format(" B|%d|checkout\n E|%d\n", getpid(), getpid()));
}
