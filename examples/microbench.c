// SPDX-License-Identifier: MIT
/*
 * A microbenchmark harness: the median count of each event for one call of a function, less the
 * cost of measuring.
 *
 *	microbench [EVENTS]
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <pmutrace/pmutrace.h>

#define MAX_EVENTS 16
#define ROUNDS 31
#define CALLS 20
#define PAGES 8

static struct pmutrace_error *error;
static struct pmutrace_count rows[MAX_EVENTS];
static size_t event_count, size;
static char *memory;

static void check(int rc)
{
	if (!rc)
		return;
	fprintf(stderr, "microbench: %s\n", pmutrace_error_describe(error));
	exit(1);
}

static void nothing(void)
{
}

static void fill_warm(void)
{
	memset(memory, 1, size);
}

static void fill_cold(void)
{
	madvise(memory, size, MADV_DONTNEED);
	memset(memory, 1, size);
}

static int ascending(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* The pointer is volatile so that the compiler makes every call. */
static void measure(struct pmutrace_counters *counters, void (*volatile call)(void), double *median)
{
	double rounds[MAX_EVENTS][ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		check(pmutrace_counters_reset(counters, &error));
		for (int i = 0; i < CALLS; i++)
			call();
		check(pmutrace_counters_read(counters, rows, sizeof(*rows), MAX_EVENTS,
					     &event_count, &error));
		for (size_t e = 0; e < event_count; e++)
			rounds[e][round] = (double)rows[e].estimate / CALLS;
	}
	for (size_t e = 0; e < event_count; e++) {
		qsort(rounds[e], ROUNDS, sizeof(double), ascending);
		median[e] = rounds[e][ROUNDS / 2];
	}
}

static void report(struct pmutrace_counters *counters, const char *name, void (*call)(void))
{
	double idle[MAX_EVENTS], busy[MAX_EVENTS];

	measure(counters, nothing, idle);
	measure(counters, call, busy);
	for (size_t e = 0; e < event_count; e++) {
		if (rows[e].status > PMUTRACE_COUNT_ESTIMATED)
			printf("%-10s %12s %s\n", name, "-", rows[e].name);
		else
			printf("%-10s %12.1f %s%s\n", name, busy[e] - idle[e], rows[e].name,
			       rows[e].status == PMUTRACE_COUNT_EXACT ? "" : " (estimated)");
	}
}

int main(int argc, char **argv)
{
	const char *names = argc > 1 ? argv[1] : "{task-clock,faults}:u,{cycles,instructions}:u";
	struct pmutrace_counters_options options = {
		.size = sizeof(options),
		.flags = PMUTRACE_COUNTERS_PARTIAL | PMUTRACE_COUNTERS_USER_READ,
	};
	struct pmutrace_counters *counters;
	struct pmutrace_events *events;

	size = PAGES * sysconf(_SC_PAGESIZE);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED) {
		perror("microbench");
		return 1;
	}
	check(pmutrace_events_resolve(NULL, names, NULL, &events, &error));
	check(pmutrace_counters_open(events, &options, &counters, &error));
	pmutrace_events_free(events);
	check(pmutrace_counters_start(counters, &error));
	report(counters, "fill_warm", fill_warm);
	report(counters, "fill_cold", fill_cold);
	pmutrace_counters_free(counters);
	return 0;
}
