// SPDX-License-Identifier: MIT
/* Sample a program or the machine, and write a profile. */
#include <pmutrace/events.h>
#include <pmutrace/filter.h>
#include <pmutrace/reader.h>
#include <pmutrace/sampler.h>
#include <pmutrace/tracer.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/context.h"
#include "common/export.h"
#include "common/target.h"
#include "common/tracks.h"

static const char help[] =
	"usage: pmutrace-profile -o OUT [OPTION]... [-- CMD [ARG]...]\n"
	"\n"
	"Sample CMD or another target, and write a profile. With neither, sample the whole machine\n"
	"until Ctrl-C. A summary of the profile's quality goes to standard error.\n"
	"\n"
	"  -o, --output OUT       the file, gzipped if it ends in .gz; - is standard output\n"
	"      --format FORMAT    firefox (the default), gecko, pprof, folded or svg\n"
	"  -e, --event EVENTS     what to sample (default cpu-clock); tracepoints also give markers\n"
	"  -F, --freq HZ          about this many samples a second\n"
	"  -c, --count N          a sample every N occurrences\n"
	"      --call-graph HOW   fp (the default), dwarf, dwarf,BYTES or none\n"
	"      --filter EXPR      keep only the samples that pass, such as 'uid == alice'\n"
	"  -m, --mmap-pages N     the pages in each CPU's buffer\n"
	"      --counter EVENTS   count these, and draw a track for each\n"
	"  -M, --metrics NAMES    draw a track for each of these metrics\n"
	"  -I, --interval MS      between the points of those tracks (default 10)\n"
	"      --marks            add the marks that CMD writes; needs tracefs\n" EXPORT_HELP
		CLI_TARGET_HELP CONTEXT_HELP CLI_HELP_END;

enum {
	OPTION_CALL_GRAPH = CLI_OPTION_OWN,
	OPTION_FILTER,
	OPTION_COUNTER,
	OPTION_MARKS
};

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "freq", required_argument, NULL, 'F' },
	{ "count", required_argument, NULL, 'c' },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "counter", required_argument, NULL, OPTION_COUNTER },
	{ "metrics", required_argument, NULL, 'M' },
	{ "interval", required_argument, NULL, 'I' },
	{ "marks", no_argument, NULL, OPTION_MARKS },
	EXPORT_OPTIONS,
	CLI_TARGET_OPTIONS,
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

/* How soon the end of CMD is seen, and how soon a new mapping's file is opened. */
#define STEP_MS 20
#define DEFAULT_HZ 999

static struct pmutrace_sampler_options sampling = { sizeof(sampling), PMUTRACE_SAMPLER_SIDE_BAND,
						    .stack = PMUTRACE_SAMPLER_STACK_FP };
static struct cli_tracks tracks = { .interval_ms = 10 };
static struct cli_export export;
static struct cli_target target;
static struct pmutrace_tracer *tracer;
static const char *output, *expression;
static char *names;
static bool marks, default_event;

static void append(char **list, const char *more)
{
	char *both = cli_alloc((*list ? strlen(*list) : 0) + strlen(more) + 2, 1);

	sprintf(both, "%s%s%s", *list ? *list : "", *list ? "," : "", more);
	free(*list);
	*list = both;
}

static void choose_stack(const char *how)
{
	if (!strcmp(how, "fp"))
		sampling.stack = PMUTRACE_SAMPLER_STACK_FP;
	else if (!strcmp(how, "none"))
		sampling.stack = PMUTRACE_SAMPLER_STACK_NONE;
	else if (!strcmp(how, "dwarf") || !strncmp(how, "dwarf,", 6))
		sampling.stack = PMUTRACE_SAMPLER_STACK_DWARF;
	else
		cli_usage("--call-graph is fp, dwarf, dwarf,BYTES or none, not '%s'", how);
	sampling.user_stack_size =
		strchr(how, ',') ? cli_number("--call-graph", how + 6, 8, 65528) : 0;
}

static void take_option(int option)
{
	if (option == 'o')
		output = optarg;
	else if (option == 'e')
		append(&names, optarg);
	else if (option == 'F')
		sampling.frequency_hz = cli_number("-F", optarg, 1, INT32_MAX);
	else if (option == 'c')
		sampling.period = cli_number("-c", optarg, 1, INT64_MAX);
	else if (option == 'g')
		choose_stack("fp");
	else if (option == OPTION_CALL_GRAPH)
		choose_stack(optarg);
	else if (option == OPTION_FILTER && expression)
		cli_usage(
			"--filter may be given only once, and applies to all events; join conditions with &&");
	else if (option == OPTION_FILTER)
		expression = optarg;
	else if (option == 'm')
		sampling.ring_size = cli_number("-m", optarg, 1, 1 << 18) * sysconf(_SC_PAGESIZE);
	else if (option == OPTION_COUNTER)
		append(&tracks.event_names, optarg);
	else if (option == 'M')
		append(&tracks.metric_names, optarg);
	else if (option == 'I')
		tracks.interval_ms = cli_number("-I", optarg, 1, 3600000);
	else if (option == OPTION_MARKS)
		marks = true;
	else if (!cli_export_option(&export, option, optarg) && !context_option(option, optarg) &&
		 !cli_target_option(&target, option, optarg))
		cli_usage("--format trace is for pmutrace-record and pmutrace-convert");
}

static void check_options(void)
{
	if (!output)
		cli_usage("-o must name the output");
	if (sampling.frequency_hz && sampling.period)
		cli_usage("give -F or -c, not both");
	if ((marks || tracks.event_names || tracks.metric_names) &&
	    export.options.format > PMUTRACE_EXPORT_GECKO)
		cli_usage("only the firefox and gecko formats hold marks, counters and metrics");
	default_event = !names;
	if (default_event && !sampling.frequency_hz && !sampling.period)
		sampling.frequency_hz = DEFAULT_HZ;
	if (!names)
		append(&names, "cpu-clock");
	if (export.import.flags & PMUTRACE_IMPORT_OFF_CPU) {
		sampling.flags |= PMUTRACE_SAMPLER_SWITCHES;
		append(&names, "context-switches/period=1/");
	}
	cli_export_check_name(&export, output, "firefox");
	cli_export_check_path(output);
}

/* An instance would outlive an exit on a failure. */
static void free_tracer(void)
{
	pmutrace_tracer_free(tracer);
}

/* At the usual kernel.perf_event_paranoid of 2, an ordinary user may sample only user space. */
static int open_in_user_space(struct pmutrace_sampler **sampler)
{
	struct pmutrace_events *events;
	int rc = pmutrace_events_resolve(context_get(), "cpu-clock:u", NULL, &events, NULL);

	if (rc)
		return rc;
	rc = pmutrace_sampler_open(events, &sampling, sampler, NULL);
	pmutrace_events_free(events);
	if (!rc)
		cli_warn("time in the kernel is left out, as this user may not sample it");
	return rc;
}

static struct pmutrace_sampler *open_sampler(char **command)
{
	struct pmutrace_filter *filter = NULL;
	struct pmutrace_sampler *sampler;
	struct pmutrace_events *events;

	cli_check(pmutrace_events_resolve(context_get(), names, NULL, &events, &cli_error));
	if (expression)
		cli_check(
			pmutrace_filter_new(context_get(), expression, NULL, &filter, &cli_error));
	if (marks) {
		cli_check(pmutrace_tracer_open(context_get(), NULL, &tracer, &cli_error));
		atexit(free_tracer);
		if (setenv("PMUTRACE_MARKER", pmutrace_tracer_marker_path(tracer), 1))
			cli_fail("out of memory");
	}
	cli_target_open(&target, context_get(), command);
	sampling.target = target.handle;
	sampling.filter = filter;

	int rc = pmutrace_sampler_open(events, &sampling, &sampler, &cli_error);

	if (rc == PMUTRACE_E_PERMISSION && default_event && !open_in_user_space(&sampler)) {
		pmutrace_error_free(cli_error);
		cli_error = NULL;
		rc = 0;
	}
	cli_check(rc);
	pmutrace_filter_free(filter);
	pmutrace_events_free(events);
	return sampler;
}

/* The sampler comes first, since it knows which process each thread belongs to. */
static void take(struct pmutrace_profile *profile, struct pmutrace_reader *samples, int32_t wait_ms)
{
	cli_export_import(&export, profile, samples, wait_ms);
	if (tracer)
		cli_check(pmutrace_profile_import(profile, pmutrace_tracer_reader(tracer),
						  wait_ms < 0 ? -1 : 0, NULL, &cli_error));
}

static void run(struct pmutrace_profile *profile, struct pmutrace_sampler *sampler)
{
	struct pmutrace_reader *samples = pmutrace_sampler_reader(sampler);

	cli_tracks_open(&tracks, context_get(), &target, profile);
	if (tracer)
		cli_check(pmutrace_tracer_start(tracer, &cli_error));
	cli_check(pmutrace_sampler_start(sampler, &cli_error));
	take(profile, samples, 0);
	cli_tracks_start(&tracks);
	cli_target_release(&target);
	while (cli_target_wait(&target, pmutrace_reader_at_end(samples)))
		take(profile, samples, cli_tracks_step(&tracks, STEP_MS));
	cli_check(pmutrace_sampler_stop(sampler, &cli_error));
	if (tracer)
		cli_check(pmutrace_tracer_stop(tracer, &cli_error));
	cli_tracks_close(&tracks);
	while (!pmutrace_reader_at_end(samples) ||
	       (tracer && !pmutrace_reader_at_end(pmutrace_tracer_reader(tracer))))
		take(profile, samples, -1);
}

int main(int argc, char **argv)
{
	struct pmutrace_profile *profile;

	for (int option; (option = cli_option(argc, argv, "+o:e:F:c:gm:M:I:" CLI_TARGET_LETTERS,
					      long_options, help)) != -1;)
		take_option(option);
	check_options();
	cli_survive_broken_pipes();

	struct pmutrace_sampler *sampler = open_sampler(argv + optind);

	cli_check(pmutrace_profile_new(context_get(), NULL, &profile, &cli_error));
	run(profile, sampler);
	pmutrace_sampler_free(sampler);

	int status = cli_target_close(&target);

	cli_export_write(&export, profile, output);
	return cli_finish(status);
}
