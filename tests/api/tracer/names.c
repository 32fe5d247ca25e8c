// SPDX-License-Identifier: MIT
/* Each record has the name that its task had then, by every way of taking the events. */
#include <pmutrace/field.h>
#include <pmutrace/writer.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tracers.h"

#define THREADS 1500L
/* The argument of a call that is made under the name that the thread inherited. */
#define INHERITED 1000000

enum way {
	LIVE,
	RECORDED,
	SNAPSHOT,
	COPIED
};
static const enum way ways[] = { LIVE, RECORDED, SNAPSHOT, COPIED };

static void call_as(long number)
{
	char name[16];

	snprintf(name, sizeof(name), "t%ld", number);
	prctl(PR_SET_NAME, name);
	syscall(SYS_getpgid, number);
}

static void *live_briefly(void *number)
{
	syscall(SYS_getpgid, INHERITED);
	call_as(*(long *)number);
	call_as(*(long *)number + THREADS);
	return NULL;
}

static long count_rightly_named(struct pmutrace_reader *reader)
{
	const struct pmutrace_field *argument;
	struct pmutrace_record records[64];
	long right = 0;
	uint32_t event;

	ck_ok(pmutrace_reader_find_event(reader, KNOWN_CALL, &event, &test_error));
	ck_ok(pmutrace_reader_find_field(reader, event, "pid", &argument, &test_error));
	for (size_t count; !pmutrace_reader_at_end(reader);) {
		ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), 64, -1, &count,
					   &test_error));
		for (struct pmutrace_record *at = records; at < records + count; at++) {
			char expected[32] = "the\nparent";
			const char *name;
			int64_t number;

			ck_ok(pmutrace_field_integer(argument, at, sizeof(*at), 0, &number,
						     &test_error));
			ck_ok(pmutrace_reader_record_task_name(reader, at, sizeof(*at), &name,
							       &test_error));
			if (number != INHERITED)
				snprintf(expected, sizeof(expected), "t%d", (int)number);
			right += name && !strcmp(name, expected);
		}
	}
	return right;
}

TEST_EACH(short_threads_have_the_names_that_they_had_then, ways)
{
	tracer_slow_in_guest();
	prctl(PR_SET_NAME, "the\nparent");

	struct pmutrace_tracer *tracer =
		tracer_open((struct pmutrace_tracer_options){ 0 }, KNOWN_CALL);
	struct pmutrace_reader *reader = pmutrace_tracer_reader(tracer);

	tracer_follow(tracer,
		      (struct pmutrace_target_options){ .flags = PMUTRACE_TARGET_CHILDREN });
	if (ways[_i] == RECORDED)
		ck_ok(pmutrace_tracer_record(tracer, "t.dat", NULL, &test_error));
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	syscall(SYS_getpgid, INHERITED);
	for (long i = 0; i < THREADS; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, live_briefly, &i) || pthread_join(thread, NULL))
			ck_abort_msg("cannot run a thread");
		if (ways[_i] == RECORDED && i % 100 == 0)
			ck_ok(pmutrace_tracer_drain(tracer, 0, &test_error));
	}
	call_as(7);
	if (ways[_i] == SNAPSHOT)
		ck_ok(pmutrace_tracer_snapshot(tracer, "t.dat", 0, NULL, &test_error));
	ck_ok(pmutrace_tracer_stop(tracer, &test_error));
	if (ways[_i] == RECORDED)
		ck_ok(pmutrace_tracer_finish(tracer, &test_error));
	if (ways[_i] == COPIED)
		ck_ok(pmutrace_reader_copy(reader, "t.dat", NULL, &test_error));
	if (ways[_i] != LIVE)
		ck_ok(pmutrace_reader_open(NULL, "t.dat", NULL, &reader, &test_error));
	ck_assert_int_eq(count_rightly_named(reader), 3 * THREADS + 2);
	if (ways[_i] != LIVE)
		pmutrace_reader_free(reader);
	pmutrace_tracer_free(tracer);
}

/* More renames than the tracer's own buffer for them holds, while nothing reads it. */
TEST(a_flight_recorder_that_missed_a_rename_looks_the_name_up_again)
{
	tracer_slow_in_guest();
	test_pin(test_cpu(0));

	struct pmutrace_tracer *tracer = tracer_on_self(0);
	struct pmutrace_reader *reader;

	call_as(1);
	for (int i = 0; i < 40000; i++)
		prctl(PR_SET_NAME, "t1");
	call_as(2);
	ck_ok(pmutrace_tracer_snapshot(tracer, "t.dat", 0, NULL, &test_error));
	pmutrace_tracer_free(tracer);
	ck_ok(pmutrace_reader_open(NULL, "t.dat", NULL, &reader, &test_error));
	ck_assert_int_eq(count_rightly_named(reader), 2);
	pmutrace_reader_free(reader);
}

static void *end_at_once(void *tid)
{
	*(int32_t *)tid = gettid();
	return NULL;
}

TEST(a_live_tracer_forgets_only_the_ended_tasks_that_it_never_delivered)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *tracer =
		tracer_open((struct pmutrace_tracer_options){ 0 }, KNOWN_CALL);
	struct pmutrace_reader *reader = pmutrace_tracer_reader(tracer);
	struct pmutrace_record records[16];
	int32_t early[50], later, met = 0;
	const char *name;
	pthread_t thread;
	int known = 0;
	size_t count;

	tracer_follow(tracer,
		      (struct pmutrace_target_options){ .flags = PMUTRACE_TARGET_CHILDREN });
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	ck_assert(!pthread_create(&thread, NULL, live_briefly, &(long){ 5 }) &&
		  !pthread_join(thread, NULL));
	for (int i = 0; i < 16000; i++) {
		if (pthread_create(&thread, NULL, end_at_once, i < 50 ? &early[i] : &later) ||
		    pthread_join(thread, NULL))
			ck_abort_msg("cannot run a thread");
		if (i % 1000)
			continue;
		ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), 16, 60, &count,
					   &test_error));
		met = count ? records[0].tid : met;
	}
	ck_ok(pmutrace_reader_task_name(reader, met, &name, &test_error));
	ck_assert_pstr_eq(name, "t1505");
	for (int i = 0; i < 50; i++)
		known += !pmutrace_reader_task_name(reader, early[i], &name, NULL) && name;
	/* Other programs may have been given some of the ids again. */
	ck_assert_int_lt(known, 25);
	pmutrace_tracer_free(tracer);
}
