// SPDX-License-Identifier: MIT
/* What a begin and an end cost, beside what they cannot do without and beside PAPI's. */
#include <malloc.h>
#include <pmutrace/pmutrace.h>
#include <unistd.h>
#if HAVE_PAPI
#include <papi.h>
#endif

#include "../bench.h"

#define ROUNDS 1001
#define BATCH 100

static struct pmutrace_regions *counted, *timed;
static struct pmutrace_counters *counters;

static void region_of(struct pmutrace_regions *regions)
{
	check(pmutrace_regions_begin(regions, "parse", &error));
	check(pmutrace_regions_end(regions, &error));
}

static void counted_region(void)
{
	region_of(counted);
}

static void timed_region(void)
{
	region_of(timed);
}

static void two_reads(void)
{
	struct pmutrace_count rows[2];

	for (int i = 0; i < 2; i++)
		check(pmutrace_counters_read(counters, rows, sizeof(*rows), 2, NULL, &error));
}

static void two_clocks(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	clock_gettime(CLOCK_MONOTONIC, &time);
}

static void compare(const char *what, void (*ours)(void), const char *peer, void (*theirs)(void),
		    double target)
{
	static double times[2][ROUNDS];

	for (int i = 0; i < 2 * ROUNDS; i++) {
		void (*run)(void) = i % 2 ? theirs : ours;
		double start = now_ns(CLOCK_MONOTONIC);

		for (int j = 0; j < BATCH; j++)
			run();
		times[i % 2][i / 2] = (now_ns(CLOCK_MONOTONIC) - start) / BATCH;
	}

	double own = median(times[0], ROUNDS), other = median(times[1], ROUNDS);

	printf("%s: ours %.0f ns, %s %.0f ns, ratio %.2f, target %.1f\n", what, own, peer, other,
	       own / other, target);
}

#if HAVE_PAPI
static void papi_region(void)
{
	check(PAPI_hl_region_begin("parse"));
	check(PAPI_hl_region_end("parse"));
}
#endif

static void compare_with_papi(void)
{
#if HAVE_PAPI
	setenv("PAPI_EVENTS", "perf::TASK-CLOCK,perf::PAGE-FAULTS", 1);
	if (PAPI_hl_region_begin("first") || PAPI_hl_region_end("first"))
		puts("PAPI cannot count here");
	else
		compare("two events", counted_region, "PAPI", papi_region, 0.6);
#else
	puts("PAPI is not installed");
#endif
}

static void show_memory(void)
{
	for (long calls = 0, next = 100000; next <= 1000000; next *= 10) {
		for (; calls < next; calls++)
			counted_region();
		printf("heap after %ld more calls: %zu KiB\n", calls, mallinfo2().uordblks / 1024);
	}
}

int main(void)
{
	struct pmutrace_events *events;

	check(pmutrace_events_resolve(NULL, "{task-clock,page-faults}:u", NULL, &events, &error));
	check(pmutrace_counters_open(events, NULL, &counters, &error));
	check(pmutrace_counters_start(counters, &error));
	check(pmutrace_regions_open(events, NULL, &counted, &error));
	check(pmutrace_regions_open(NULL, NULL, &timed, &error));
	compare("two events", counted_region, "two reads", two_reads, 1.1);
	compare("time alone", timed_region, "two clock_gettime()", two_clocks, 2);
	show_memory();
	compare_with_papi();
	/* PAPI would write every call to a file at the exit. */
	fflush(stdout);
	_exit(0);
}
