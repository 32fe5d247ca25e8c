// SPDX-License-Identifier: MIT
/*
 * usage: bench-catalog pmutrace|libpfm4 SYSFS CPUID NAME...
 * Prints the nanoseconds to the first name, the KiB that this added, the mean nanoseconds of the
 * later names, each new to the process, and their mean when asked again. Exits with 3 after
 * printing the names that fail.
 */
#include <linux/perf_event.h>
#include <pmutrace/context.h>
#include <pmutrace/events.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#include "../bench.h"

static struct pmutrace_context *context;

static bool start_ours(char **argv)
{
	struct pmutrace_context_options options = { .size = sizeof(options),
						    .sysfs_root = argv[2],
						    .cpuid = argv[3] };

	return !pmutrace_context_new(&options, &context, NULL);
}

static bool encode_ours(const char *name)
{
	struct pmutrace_events *events = NULL;
	struct perf_event_attr attr;
	bool ok = !pmutrace_events_resolve(context, name, NULL, &events, NULL) &&
		  !pmutrace_events_attr(events, 0, &attr, sizeof(attr), NULL);

	pmutrace_events_free(events);
	return ok;
}

static long resident_kib(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "re");
	char line[256];
	long kib = 0;

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, "Rss:", 4))
			kib = strtol(line + 4, NULL, 10);
	if (file)
		fclose(file);
	return kib;
}

int main(int argc, char **argv)
{
	if (argc < 6)
		return 2;

	bool ours = !strcmp(argv[1], "pmutrace"), ok;
	bool (*encode)(const char *) = ours ? encode_ours : encode_peer;
	double later[2], start;
	long before;

	resident_kib();
	now_ns(CLOCK_MONOTONIC);
	before = resident_kib();
	start = now_ns(CLOCK_MONOTONIC);
	if (!(ours ? start_ours(argv) : start_peer()))
		return ours ? 1 : 77;
	ok = encode(argv[4]);

	double first = now_ns(CLOCK_MONOTONIC) - start;
	long added = resident_kib() - before;

	for (int pass = 0; pass < 2; pass++) {
		start = now_ns(CLOCK_MONOTONIC);
		for (int i = 5; i < argc; i++)
			if (!encode(argv[i])) {
				puts(argv[i]);
				ok = false;
			}
		later[pass] = (now_ns(CLOCK_MONOTONIC) - start) / (argc - 5);
	}
	if (ok)
		printf("%.0f %ld %.0f %.0f\n", first, added, later[0], later[1]);
	pmutrace_context_free(context);
	return ok ? 0 : 3;
}
