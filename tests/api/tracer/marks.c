// SPDX-License-Identifier: MIT
/* An application's marks. */
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>

#include "tracers.h"

#define THREADS 4
#define EACH 500

static void *write_many(void *marks)
{
	for (int i = 0; i < EACH; i++)
		pmutrace_marks_instant(marks, "x");
	return NULL;
}

static const char *restart(struct pmutrace_tracer *tracer)
{
	const char *lines = tracer_tally_live(tracer).marks;

	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	return lines;
}

static void check_forms(struct pmutrace_tracer *tracer, struct pmutrace_marks *marks)
{
	int pid = getpid();

	pmutrace_marks_begin(marks, "a|b");
	pmutrace_marks_instant(marks, "two\nlines");
	pmutrace_marks_value(marks, "depth", INT64_MIN);
	pmutrace_marks_end(marks);
	ck_assert_str_eq(restart(tracer),
			 test_format("B|%d|a|b\nI|%d|two lines\nC|%d|depth|-9223372036854775808\n"
				     "E|%d\n",
				     pid, pid, pid, pid));
	pmutrace_marks_instant(marks, test_format("%0899d\xe2\x82\xac and more", 0));
	ck_assert_str_eq(restart(tracer), test_format("I|%d|%0899d\n", pid, 0));
}

static void check_threads(struct pmutrace_tracer *tracer, struct pmutrace_marks *marks)
{
	const char *line = test_format("I|%d|x\n", getpid());
	pthread_t threads[THREADS];
	int count = 0;

	for (int i = 0; i < THREADS; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, write_many, marks), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (const char *at = restart(tracer); !strncmp(at, line, strlen(line)); at += strlen(line))
		count++;
	ck_assert_int_eq(count, THREADS * EACH);
}

TEST(marks_come_whole_from_any_thread_and_child)
{
	struct pmutrace_tracer *tracer = tracer_open((struct pmutrace_tracer_options){ 0 }, NULL);
	struct pmutrace_marks *marks = tracer_marks(tracer);

	/* The write fails while the tracer is stopped. */
	errno = EDOM;
	pmutrace_marks_instant(marks, "early");
	ck_assert(errno == EDOM && pmutrace_marks_active(marks));
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	check_forms(tracer, marks);
	check_threads(tracer, marks);

	pid_t child = fork();

	if (!child) {
		pmutrace_marks_instant(marks, "child");
		_exit(0);
	}
	waitpid(child, NULL, 0);
	ck_assert_str_eq(restart(tracer), test_format("I|%d|child\n", child));

	pmutrace_tracer_free(tracer);
	pmutrace_marks_instant(marks, "late");
	pmutrace_marks_free(marks);
	ck_assert_int_eq(tracer_instances(getpid()), 0);
}

static const char *const unusable[] = { "", "missing/trace_marker", "./trace_marker", "./file" };

TEST_EACH(marks_go_nowhere_unless_the_variable_names_a_marker, unusable)
{
	struct pmutrace_marks *marks;

	test_write_text("trace_marker", "mine");
	test_write_text("file", "mine");
	setenv("PMUTRACE_MARKER", unusable[_i], 1);
	ck_ok(pmutrace_marks_open(NULL, NULL, &marks, &test_error));
	ck_assert(!pmutrace_marks_active(marks) && !pmutrace_marks_active(NULL));
	pmutrace_marks_begin(marks, "a");
	pmutrace_marks_end(NULL);
	pmutrace_marks_free(marks);
	ck_assert_str_eq(test_shell("cat trace_marker file").out, "minemine");
}
