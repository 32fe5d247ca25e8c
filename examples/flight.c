// SPDX-License-Identifier: MIT
/*
 * A flight recorder. A pretend server traces itself all the time, and writes nothing until a
 * request is slow. Then it saves the moments before as slow.dat, and goes on. Run it as root.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <pmutrace/error.h>
#include <pmutrace/marks.h>
#include <pmutrace/target.h>
#include <pmutrace/tracer.h>

#define REQUESTS 100
#define UNLUCKY_REQUEST 70
#define MS 1000000ULL
#define SLOW_NS (50 * MS)

static struct pmutrace_error *error;
static struct pmutrace_tracer *tracer;
static struct pmutrace_marks *marks;

static void check(int rc)
{
	if (!rc)
		return;
	fprintf(stderr, "flight: %s\n", pmutrace_error_describe(error));
	pmutrace_error_free(error);
	exit(1);
}

static void clean_up(void)
{
	pmutrace_marks_free(marks);
	pmutrace_tracer_free(tracer);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void start_tracing(void)
{
	static const char *const events[] = { "sched:sched_switch", "sched:sched_wakeup",
					      "syscalls:sys_*_clock_nanosleep" };
	struct pmutrace_tracer_options options = { .size = sizeof(options),
						   .flags = PMUTRACE_TRACER_STACKS };
	struct pmutrace_target_options process = { .size = sizeof(process),
						   .pids = &(int32_t){ 0 },
						   .pid_count = 1 };
	struct pmutrace_target *self;

	check(pmutrace_tracer_open(NULL, &options, &tracer, &error));
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		check(pmutrace_tracer_add_events(tracer, 0, events[i], NULL, &error));
	check(pmutrace_target_new(NULL, &process, &self, &error));

	int rc = pmutrace_tracer_follow(tracer, self, &error);
	struct pmutrace_marks_options into = { .size = sizeof(into), .tracer = tracer };

	pmutrace_target_free(self);
	check(rc);
	check(pmutrace_marks_open(NULL, &into, &marks, &error));
	check(pmutrace_tracer_start(tracer, &error));
}

static void serve(int request)
{
	pmutrace_marks_begin(marks, "request");
	pmutrace_marks_value(marks, "requests left", REQUESTS - request);
	usleep(500);
	if (request == UNLUCKY_REQUEST) {
		pmutrace_marks_begin(marks, "refill cache");
		usleep(80000);
		pmutrace_marks_end(marks);
	}
	pmutrace_marks_end(marks);
}

int main(void)
{
	uint64_t worst = SLOW_NS;

	atexit(clean_up);
	start_tracing();
	for (int request = 0; request < REQUESTS; request++) {
		uint64_t start = now_ns();

		serve(request);

		uint64_t took = now_ns() - start;

		if (took <= worst)
			continue;
		worst = took;
		check(pmutrace_tracer_snapshot(tracer, "slow.dat", took + 100 * MS, NULL, &error));
		printf("request %d took %d ms: see slow.dat\n", request, (int)(took / MS));
	}
	return 0;
}
