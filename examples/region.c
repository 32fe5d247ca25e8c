// SPDX-License-Identifier: MIT
/*
 * Count named regions on several threads, and print what each took.
 *
 *	cc -pthread region.c $(pkg-config --cflags --libs pmutrace) -o region
 *	./region [EVENTS]
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <pmutrace/pmutrace.h>

#define THREADS 4
#define REQUESTS 10

static struct pmutrace_regions *regions;

static void fill(size_t size)
{
	volatile char *memory = malloc(size);

	for (size_t i = 0; memory && i < size; i += 64)
		memory[i] = 1;
	free((void *)memory);
}

/* A region that cannot be measured must not stop the server, so errors are not asked for. */
static void *serve(void *unused)
{
	for (int i = 0; i < REQUESTS; i++) {
		pmutrace_regions_begin(regions, "request", NULL);
		fill(64 << 10);
		pmutrace_regions_begin(regions, "reply", NULL);
		fill(1 << 20);
		pmutrace_regions_end(regions, NULL);
		pmutrace_regions_end(regions, NULL);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *names = argc > 1 ? argv[1] : "{task-clock,page-faults},{cycles,instructions}";
	struct pmutrace_events *events = NULL;
	struct pmutrace_table *table = NULL;
	struct pmutrace_error *error = NULL;
	pthread_t threads[THREADS];
	int started = 0;
	int failed = pmutrace_events_resolve(NULL, names, NULL, &events, &error) ||
		     pmutrace_regions_open(events, NULL, &regions, &error);

	while (!failed && started < THREADS &&
	       !pthread_create(&threads[started], NULL, serve, NULL))
		started++;
	while (started)
		pthread_join(threads[--started], NULL);
	failed = failed || pmutrace_regions_table(regions, NULL, &table, &error) ||
		 pmutrace_table_write(table, "/dev/stdout", NULL, &error);
	if (failed)
		fprintf(stderr, "%s\n", pmutrace_error_describe(error));
	pmutrace_error_free(error);
	pmutrace_table_free(table);
	pmutrace_regions_free(regions);
	pmutrace_events_free(events);
	return failed;
}
