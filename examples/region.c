// SPDX-License-Identifier: MIT
/*
 * Count a region of code: here, filling 16 MiB of new memory.
 *
 *	cc region.c $(pkg-config --cflags --libs pmutrace) -o region
 *	./region [EVENTS]
 */
#include <stdio.h>
#include <stdlib.h>

#include <pmutrace/counters.h>
#include <pmutrace/error.h>
#include <pmutrace/events.h>

#define MAX_EVENTS 64

static void work(void)
{
	static volatile char memory[16 << 20];

	for (size_t i = 0; i < sizeof(memory); i += 64)
		memory[i] = 1;
}

int main(int argc, char **argv)
{
	const char *names =
		argc > 1 ? argv[1] : "task-clock:u,page-faults:u,{cycles,instructions}:u";
	/* Where an event is missing, as in most virtual machines, count the others. */
	struct pmutrace_counters_options options = { .size = sizeof(options),
						     .flags = PMUTRACE_COUNTERS_PARTIAL };
	struct pmutrace_events *events = NULL;
	struct pmutrace_counters *counters = NULL;
	struct pmutrace_error *error = NULL;
	struct pmutrace_count rows[MAX_EVENTS];
	size_t count = 0;

	int rc = pmutrace_events_resolve(NULL, names, NULL, &events, &error);

	if (!rc)
		rc = pmutrace_counters_open(events, &options, &counters, &error);
	if (!rc)
		rc = pmutrace_counters_start(counters, &error);
	if (!rc) {
		work();
		rc = pmutrace_counters_read(counters, rows, sizeof(rows[0]), MAX_EVENTS, &count,
					    &error);
	}
	if (rc)
		fprintf(stderr, "%s\n", pmutrace_error_describe(error));
	for (size_t i = 0; !rc && i < count; i++) {
		if (rows[i].status <= PMUTRACE_COUNT_ESTIMATED)
			printf("%16.*f %-4s %s\n", *rows[i].unit ? 2 : 0, rows[i].value,
			       rows[i].unit, rows[i].name);
		else
			printf("%16s      %s (%s)\n", "-", rows[i].name,
			       pmutrace_error_message(pmutrace_counters_reason(counters, i)));
	}
	pmutrace_error_free(error);
	pmutrace_counters_free(counters);
	pmutrace_events_free(events);
	return rc ? EXIT_FAILURE : EXIT_SUCCESS;
}
