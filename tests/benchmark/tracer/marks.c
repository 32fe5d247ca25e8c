// SPDX-License-Identifier: MIT
/* The cost of a mark, beside a bare write of the same line to trace_marker. */
#include <fcntl.h>
#include <pmutrace/error.h>
#include <pmutrace/marks.h>
#include <pmutrace/tracer.h>
#include <stdio.h>
#include <unistd.h>

#include "../bench.h"

#define ROUNDS 101
#define EACH 5000

static void keep_least(double *least, double start)
{
	double each = (now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / EACH;

	*least = *least && *least < each ? *least : each;
}

int main(void)
{
	struct pmutrace_marks_options options = { .size = sizeof(options) };
	struct pmutrace_marks *marks[2];
	double ours[2] = { 0 }, bare = 0;
	char line[64];

	if (pmutrace_marks_open(NULL, NULL, &marks[0], &error) ||
	    pmutrace_tracer_open(NULL, NULL, &options.tracer, &error) ||
	    pmutrace_marks_open(NULL, &options, &marks[1], &error) ||
	    pmutrace_tracer_start(options.tracer, &error)) {
		puts(pmutrace_error_describe(error));
		return SKIPPED;
	}

	int fd = open(pmutrace_tracer_marker_path(options.tracer), O_WRONLY | O_CLOEXEC);
	int length = snprintf(line, sizeof(line), "I|%d|request\n", getpid()), failed = 0;

	for (int round = 0; round < ROUNDS; round++) {
		double start = now_ns(CLOCK_THREAD_CPUTIME_ID);

		for (int i = 0; i < EACH; i++)
			failed |= write(fd, line, length) != length;
		keep_least(&bare, start);
		for (int on = 0; on < 2; on++) {
			start = now_ns(CLOCK_THREAD_CPUTIME_ID);
			for (int i = 0; i < EACH; i++)
				pmutrace_marks_instant(marks[on], "request");
			keep_least(&ours[on], start);
		}
	}
	printf("a mark that nobody records: %.1f ns\n", ours[0]);
	printf("a recorded mark: %.0f ns; a bare write: %.0f ns; ratio %.2f (target: about 1)\n",
	       ours[1], bare, ours[1] / bare);
	close(fd);
	pmutrace_marks_free(marks[0]);
	pmutrace_marks_free(marks[1]);
	pmutrace_tracer_free(options.tracer);
	return failed;
}
