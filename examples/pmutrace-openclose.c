// SPDX-License-Identifier: MIT
/* Time how long it takes to open, map, enable, disable and close sampled events. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <pmutrace/events.h>
#include <pmutrace/sampler.h>

#include "common/context.h"
#include "common/target.h"

static const char help[] =
	"usage: pmutrace-openclose [OPTION...]\n"
	"Time how long it takes to open, map, enable, disable and close sampled events.\n"
	"With no target, they are opened on every CPU. For a user, each iteration also\n"
	"loads and attaches the filter.\n"
	"\n"
	"  -e, --event EVENTS     the events; by default, dummy\n"
	"  -n, --nr-events N      open this many copies of them; by default, 1\n"
	"  -i, --iterations N     how often to do it; by default, 100\n" CLI_TARGET_HELP
	"      --per-thread       a ring for each thread, not for each CPU\n" CONTEXT_HELP
		CLI_HELP_END;

static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "nr-events", required_argument, NULL, 'n' },
	{ "iterations", required_argument, NULL, 'i' },
	{ "per-thread", no_argument, NULL, CLI_OPTION_OWN },
	CLI_TARGET_OPTIONS,
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

static struct pmutrace_events *resolve(const char *names, size_t copies)
{
	char *list = cli_alloc(copies, strlen(names) + 1), *end = list;
	struct pmutrace_events *events;

	for (size_t i = 0; i < copies; i++)
		end += sprintf(end, "%s%s", i ? "," : "", names);

	int rc = pmutrace_events_resolve(context_get(), list, NULL, &events, &cli_error);

	free(list);
	cli_check(rc);
	return events;
}

static double time_once(const struct pmutrace_events *events,
			const struct pmutrace_sampler_options *options)
{
	struct pmutrace_sampler *sampler;
	uint64_t start = cli_now_ns();

	cli_check(pmutrace_sampler_open(events, options, &sampler, &cli_error));
	cli_check(pmutrace_sampler_start(sampler, &cli_error));
	cli_check(pmutrace_sampler_stop(sampler, &cli_error));
	pmutrace_sampler_free(sampler);
	return (double)(cli_now_ns() - start) / 1000;
}

int main(int argc, char **argv)
{
	struct pmutrace_sampler_options options = { .size = sizeof(options) };
	static struct cli_target target;
	const char *names = "dummy";
	uint64_t copies = 1, iterations = 100, done = 0;
	double mean = 0, squares = 0;
	int option;

	while ((option = cli_option(argc, argv, "e:n:i:" CLI_TARGET_LETTERS, long_options, help)) !=
	       -1) {
		if (option == 'e')
			names = optarg;
		else if (option == 'n')
			copies = cli_number("-n", optarg, 1, 4096);
		else if (option == 'i')
			iterations = cli_number("-i", optarg, 1, UINT32_MAX);
		else if (option == CLI_OPTION_OWN)
			options.flags |= PMUTRACE_SAMPLER_PER_THREAD;
		else if (!cli_target_option(&target, option, optarg))
			context_option(option, optarg);
	}
	if (optind < argc)
		cli_usage("unexpected argument '%s'", argv[optind]);
	if (options.flags && !target.options.pid_count && !target.options.tid_count)
		cli_usage("--per-thread needs -p or -t");

	struct pmutrace_events *events = resolve(names, copies);

	cli_target_open(&target, context_get(), NULL);
	options.target = target.handle;
	do {
		double usec = time_once(events, &options), step = usec - mean;

		mean += step / (double)++done;
		squares += step * (usec - mean);
	} while (done < iterations && !cli_interrupted);
	printf("Number of events:     %zu\n", (size_t)pmutrace_events_count(events));
	printf("Number of iterations: %ju\n", (uintmax_t)done);
	printf("Average open-close took: %.3f usec (+- %.3f usec)\n", mean,
	       done > 1 ? sqrt(squares / (double)(done - 1) / (double)done) : 0);
	pmutrace_events_free(events);
	return cli_finish(cli_target_close(&target));
}
