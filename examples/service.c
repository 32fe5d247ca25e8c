// SPDX-License-Identifier: MIT
/*
 * A service that profiles itself. Each line of input is a request, "parse MS" or "render MS", which
 * uses that much CPU time. "dump FILE" writes a flame graph's folded stacks for the time since the
 * last dump. Sampling never stops.
 *
 *	printf 'parse 300\nrender 100\ndump first.txt\nrender 200\ndump second.txt\n' | service
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <pmutrace/pmutrace.h>

static struct pmutrace_error *error;
static struct pmutrace_profile *profile;
static struct pmutrace_sampler *sampler;
static volatile unsigned parsed, rendered;

static void check(int rc)
{
	if (!rc)
		return;
	fprintf(stderr, "service: %s\n", pmutrace_error_describe(error));
	exit(1);
}

static __attribute__((noinline)) void parse(void)
{
	for (int i = 0; i < 100000; i++)
		parsed += i;
}

static __attribute__((noinline)) void render(void)
{
	for (int i = 0; i < 100000; i++)
		rendered ^= i;
}

static void start_profiling(void)
{
	struct pmutrace_target_options process = { .size = sizeof(process),
						   .pids = &(int32_t){ 0 },
						   .pid_count = 1 };
	struct pmutrace_sampler_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_SAMPLER_SIDE_BAND,
						    .frequency_hz = 999,
						    .stack = PMUTRACE_SAMPLER_STACK_FP };
	struct pmutrace_events *events;
	struct pmutrace_target *self;

	check(pmutrace_events_resolve(NULL, "cpu-clock:u", NULL, &events, &error));
	check(pmutrace_target_new(NULL, &process, &self, &error));
	options.target = self;
	check(pmutrace_sampler_open(events, &options, &sampler, &error));
	pmutrace_target_free(self);
	pmutrace_events_free(events);
	check(pmutrace_profile_new(NULL, NULL, &profile, &error));
	check(pmutrace_sampler_start(sampler, &error));
}

static void collect(void)
{
	/* Folded stacks have no lines, and reading those would hold up requests. */
	struct pmutrace_import_options options = { .size = sizeof(options),
						   .flags = PMUTRACE_IMPORT_NO_LINES };

	check(pmutrace_profile_import(profile, pmutrace_sampler_reader(sampler), 0, &options,
				      &error));
}

static void dump(const char *path)
{
	struct pmutrace_export_options options = { .size = sizeof(options),
						   .format = PMUTRACE_EXPORT_FOLDED };
	struct pmutrace_profile_summary summary;

	collect();
	check(pmutrace_profile_export(profile, path, &options, &error));
	check(pmutrace_profile_summary(profile, &summary, sizeof(summary), &error));
	printf("%s: %s", path, summary.text);
	check(pmutrace_profile_reset(profile, &error));
}

static void serve(const char *verb, const char *argument)
{
	clock_t end = clock() + strtol(argument, NULL, 10) * (CLOCKS_PER_SEC / 1000);

	if (!strcmp(verb, "dump"))
		dump(argument);
	else
		while (clock() < end)
			(strcmp(verb, "parse") ? render : parse)();
}

int main(void)
{
	char line[256], verb[sizeof(line)], argument[sizeof(line)];

	start_profiling();

	struct pollfd fds[] = { { 0, POLLIN, 0 },
				{ pmutrace_reader_fd(pmutrace_sampler_reader(sampler)), POLLIN,
				  0 } };

	/* poll() cannot see what stdio has buffered. */
	setvbuf(stdin, NULL, _IONBF, 0);
	while (poll(fds, 2, -1) > 0) {
		if (fds[1].revents)
			collect();
		if (!fds[0].revents)
			continue;
		if (!fgets(line, sizeof(line), stdin))
			break;
		if (sscanf(line, "%s %s", verb, argument) == 2)
			serve(verb, argument);
	}
	pmutrace_profile_free(profile);
	pmutrace_sampler_free(sampler);
	return 0;
}
