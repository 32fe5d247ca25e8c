// SPDX-License-Identifier: MIT
/* Sample a program or the machine, and write a profile or print the top functions. */
#include <errno.h>
#include <pmutrace/analysis.h>
#include <pmutrace/capture.h>
#include <pmutrace/filter.h>
#include <pmutrace/reader.h>
#include <pmutrace/sampler.h>
#include <pmutrace/table.h>
#include <pmutrace/timeline.h>
#include <pmutrace/tracer.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/context.h"
#include "common/export.h"
#include "common/target.h"

static const char help[] =
	"usage: pmutrace-profile [-o OUT]... [OPTION]... [-- CMD [ARG]...]\n"
	"\n"
	"Sample CMD or another target, and write a profile; with no -o, print the top functions.\n"
	"With no target, sample the whole machine until Ctrl-C. A summary of the profile's quality\n"
	"goes to standard error.\n"
	"\n"
	"  -o, --output OUT       a file to write, gzipped if it ends in .gz; - is standard output.\n"
	"                         .json, .svg, .folded, .pb, .pftrace and .data choose the format\n"
	"      --format FORMAT    firefox (the default), gecko, pprof, folded, svg, perfetto or perf\n"
	"      --overwrite        replace the OUT.partial that an earlier recording left\n"
	"  -e, --event EVENTS     what to sample (default cpu-clock); tracepoints also give markers\n"
	"  -F, --freq HZ          about this many samples a second\n"
	"  -c, --count N          a sample every N occurrences\n"
	"      --alloc            sample malloc and its relatives, once in N bytes (default 16384):\n"
	"                         the bytes allocated, and those still held at the end\n"
	"      --held             likewise, but svg, folded and the table show only the bytes held\n"
	"      --call-graph HOW   auto (the default), fp, dwarf, dwarf,BYTES or none\n"
	"      --filter EXPR      keep only the samples that pass, such as 'uid == alice'\n"
	"      --field-filter EXPR  keep only the tracepoint hits whose fields pass, such as 'fd == 1'\n"
	"  -m, --mmap-pages N     the pages in each CPU's buffer\n"
	"      --counter EVENTS   count these, and draw a track for each\n"
	"  -M, --metrics NAMES    draw a track for each of these metrics\n"
	"  -I, --interval MS      between the points of those tracks (default 10)\n"
	"      --marks            add the marks that CMD writes; needs tracefs\n" EXPORT_HELP
		CLI_TARGET_HELP CONTEXT_HELP CLI_HELP_END;

enum {
	OPTION_CALL_GRAPH = CLI_OPTION_OWN,
	OPTION_ALLOC,
	OPTION_HELD,
	OPTION_FILTER,
	OPTION_FIELD_FILTER,
	OPTION_COUNTER,
	OPTION_MARKS,
	OPTION_OVERWRITE
};

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "freq", required_argument, NULL, 'F' },
	{ "count", required_argument, NULL, 'c' },
	{ "alloc", no_argument, NULL, OPTION_ALLOC },
	{ "held", no_argument, NULL, OPTION_HELD },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "field-filter", required_argument, NULL, OPTION_FIELD_FILTER },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "counter", required_argument, NULL, OPTION_COUNTER },
	{ "metrics", required_argument, NULL, 'M' },
	{ "interval", required_argument, NULL, 'I' },
	{ "marks", no_argument, NULL, OPTION_MARKS },
	{ "overwrite", no_argument, NULL, OPTION_OVERWRITE },
	EXPORT_OPTIONS,
	CLI_TARGET_OPTIONS,
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

#define ALLOCATED "alloc_space"
#define HELD "inuse_space"

static struct pmutrace_sampler_options sampling = { sizeof(sampling) };
static struct cli_export export;
static struct pmutrace_capture_options recipe = { sizeof(recipe), PMUTRACE_CAPTURE_THREAD,
						  .sampling = &sampling, .import = &export.import };
static struct pmutrace_capture *capture;
static struct cli_target target;
static char *events, *counters, *metrics;
static const char *expression;
static bool marks;

static struct output {
	const char *path;
	uint32_t format;
} * outputs;
static size_t output_count;
/* The recording from which a Perfetto trace is made, if no output is perf.data; or NULL. */
static char *scratch;

static void append(char **list, const char *more)
{
	char *both = cli_alloc((*list ? strlen(*list) : 0) + strlen(more) + 2, 1);

	sprintf(both, "%s%s%s", *list ? *list : "", *list ? "," : "", more);
	free(*list);
	*list = both;
}

static void choose_stack(const char *how)
{
	recipe.flags &= ~PMUTRACE_CAPTURE_NO_STACKS;
	sampling.stack = 0;
	if (!strcmp(how, "fp"))
		sampling.stack = PMUTRACE_SAMPLER_STACK_FP;
	else if (!strcmp(how, "none"))
		recipe.flags |= PMUTRACE_CAPTURE_NO_STACKS;
	else if (!strcmp(how, "dwarf") || !strncmp(how, "dwarf,", 6))
		sampling.stack = PMUTRACE_SAMPLER_STACK_DWARF;
	else if (strcmp(how, "auto") != 0)
		cli_usage("--call-graph is auto, fp, dwarf, dwarf,BYTES or none, not '%s'", how);
	sampling.user_stack_size =
		strchr(how, ',') ? cli_number("--call-graph", how + 6, 8, 65528) : 0;
}

static void take_option(int option)
{
	if (option == 'o')
		outputs[output_count++].path = optarg;
	else if (option == 'e')
		append(&events, optarg);
	else if (option == 'F')
		sampling.frequency_hz = cli_number("-F", optarg, 1, INT32_MAX);
	else if (option == 'c')
		sampling.period = cli_number("-c", optarg, 1, INT64_MAX);
	else if (option == 'g')
		choose_stack("auto");
	else if (option == OPTION_CALL_GRAPH)
		choose_stack(optarg);
	else if (option == OPTION_FILTER && expression)
		cli_usage(
			"--filter may be given only once, and applies to all events; join conditions with &&");
	else if (option == OPTION_FILTER)
		expression = optarg;
	else if (option == OPTION_FIELD_FILTER && sampling.field_filter)
		cli_usage("--field-filter may be given only once; join conditions with &&");
	else if (option == OPTION_FIELD_FILTER)
		sampling.field_filter = optarg;
	else if (option == 'm')
		sampling.ring_size = cli_number("-m", optarg, 1, 1 << 18) * sysconf(_SC_PAGESIZE);
	else if (option == OPTION_COUNTER)
		append(&counters, optarg);
	else if (option == 'M')
		append(&metrics, optarg);
	else if (option == 'I')
		recipe.interval_ms = cli_number("-I", optarg, 1, 3600000);
	else if (option == OPTION_ALLOC)
		export.single = export.single ?: ALLOCATED;
	else if (option == OPTION_HELD)
		export.single = HELD;
	else if (option == OPTION_MARKS)
		marks = true;
	else if (option == OPTION_OVERWRITE)
		recipe.flags |= PMUTRACE_CAPTURE_OVERWRITE_PARTIAL;
	else if (!cli_export_option(&export, option, optarg) && !context_option(option, optarg) &&
		 !cli_target_option(&target, option, optarg))
		cli_usage("--format trace is for pmutrace-record and pmutrace-convert");
}

static size_t count_outputs(uint32_t format)
{
	size_t count = 0;

	for (size_t i = 0; i < output_count; i++)
		count += outputs[i].format == format;
	return count;
}

static void choose_formats(void)
{
	bool lines = false;

	for (struct output *output = outputs; output < outputs + output_count; output++) {
		struct cli_export own = export;

		for (const struct output *other = outputs; other < output; other++)
			if (!strcmp(other->path, output->path))
				cli_usage("-o %s is given twice", output->path);
		cli_export_choose(&own, output->path);
		cli_export_check_path(output->path);
		output->format = own.options.format;
		lines |= cli_export_needs_lines(&export, output->format);
		if (output->format != PMUTRACE_EXPORT_PERF)
			continue;
		recipe.io = cli_export_io(output->path);
		recipe.path = recipe.io ? "/dev/stdout" : output->path;
	}
	if (!lines && !(export.options.flags & PMUTRACE_EXPORT_INLINED))
		export.import.flags |= PMUTRACE_IMPORT_NO_LINES;
}

static void check_options(void)
{
	size_t viewers =
		count_outputs(PMUTRACE_EXPORT_FIREFOX) + count_outputs(PMUTRACE_EXPORT_GECKO);
	size_t recordings =
		count_outputs(PMUTRACE_EXPORT_PERF) + count_outputs(PMUTRACE_EXPORT_PERFETTO);

	if (export.formatted && !output_count)
		cli_usage("--format needs -o, to name the output");
	if (sampling.frequency_hz && sampling.period)
		cli_usage("give -F or -c, not both");
	if (count_outputs(PMUTRACE_EXPORT_PERF) > 1)
		cli_usage("only one output can be perf.data");
	if (count_outputs(PMUTRACE_EXPORT_PERFETTO) && recipe.path &&
	    !strncmp(recipe.path, "/dev/", 5))
		cli_usage(
			"a Perfetto trace is made from the perf.data output, so that must be a file");
	if ((counters || metrics) && !viewers)
		cli_usage("only the firefox and gecko formats hold counters and metrics");
	if (marks && !viewers && !recordings && !export.options.span)
		cli_usage("only the firefox, gecko, perfetto and perf formats hold marks");
	if (recordings && recordings == output_count &&
	    (export.options.span || export.options.flags))
		cli_usage(
			"--span, --weight and --inline do not apply to the perf and perfetto formats");
	if (output_count == 1 && recipe.path &&
	    (export.import.flags & PMUTRACE_IMPORT_NO_PARAMETERS))
		cli_usage("perf.data keeps whole names: give --no-parameters when it is read");
	if (!output_count && (export.options.flags & PMUTRACE_EXPORT_UNWEIGHTED))
		cli_usage("--weight samples needs -o");
}

/* It lies beside the trace, where there must be room anyway, and where a crash leaves it in sight.
 */
static void choose_scratch(const char *trace)
{
	struct stat status;
	bool beside = strcmp(trace, "-") != 0 && strncmp(trace, "/dev/", 5) != 0 &&
		      strncmp(trace, "/proc/", 6) != 0;

	if (asprintf(&scratch, "%s%s.%d.data",
		     beside	      ? trace :
		     getenv("TMPDIR") ?:
					"/var/tmp",
		     beside ? "" : "/pmutrace", getpid()) < 0)
		cli_fail("out of memory");
	if (!lstat(scratch, &status))
		cli_fail("%s is in the way", scratch);
	recipe.path = scratch;
}

/* A tracer's instance would outlive an exit on a failure. */
static void release(void)
{
	pmutrace_capture_free(capture);
	pmutrace_profile_free(recipe.profile);
	pmutrace_tracer_free(recipe.tracer);
}

static void open_capture(char **command)
{
	static struct pmutrace_filter *filter;

	atexit(release);
	if (expression)
		cli_check(
			pmutrace_filter_new(context_get(), expression, NULL, &filter, &cli_error));
	if (marks || export.options.span) {
		cli_check(pmutrace_tracer_open(context_get(), NULL, &recipe.tracer, &cli_error));
		if (setenv("PMUTRACE_MARKER", pmutrace_tracer_marker_path(recipe.tracer), 1))
			cli_fail("out of memory");
	}
	if (!output_count || output_count > count_outputs(PMUTRACE_EXPORT_PERF) +
						    count_outputs(PMUTRACE_EXPORT_PERFETTO))
		cli_check(pmutrace_profile_new(context_get(), NULL, &recipe.profile, &cli_error));
	for (size_t i = 0; i < output_count && !recipe.path; i++)
		if (outputs[i].format == PMUTRACE_EXPORT_PERFETTO)
			choose_scratch(outputs[i].path);
	cli_target_open(&target, context_get(), command);
	if (export.import.flags & PMUTRACE_IMPORT_OFF_CPU)
		recipe.flags |= PMUTRACE_CAPTURE_OFF_CPU;
	if (export.single)
		recipe.flags |= PMUTRACE_CAPTURE_ALLOCATIONS;
	export.import.size = sizeof(export.import);
	sampling.filter = filter;
	recipe.target = target.handle;
	recipe.events = events;
	recipe.counters = counters;
	recipe.metrics = metrics;

	int rc = pmutrace_capture_open(context_get(), &recipe, &capture, &cli_error);

	pmutrace_filter_free(filter);
	if (rc == PMUTRACE_E_BUSY && pmutrace_error_errno(cli_error) == EEXIST)
		cli_fail("%s\n  hint: --overwrite replaces it", pmutrace_error_describe(cli_error));
	cli_check(rc);
}

static bool record(void)
{
	struct pmutrace_export_options choice = { sizeof(choice), .event = export.options.event };
	struct pmutrace_profile_summary summary;

	cli_check(pmutrace_capture_start(capture, &cli_error));
	/* Refuse --wall with no clock now, and not after the run. */
	if (recipe.profile)
		cli_check(pmutrace_profile_export_summary(recipe.profile, &choice, &summary,
							  sizeof(summary), &cli_error));
	cli_target_release(&target);

	bool whole =
		cli_succeeded(pmutrace_capture_run(capture, target.clock, cli_job(), &cli_error));

	/* A full disk ends the recording, and not the command. */
	if (target.command)
		cli_target_wait(&target, -1);
	pmutrace_target_wait(target.clock, 0, &target.status, NULL);
	return whole;
}

static bool write_profiles(void)
{
	bool whole = true, summarize = true;

	export.options.flags |= PMUTRACE_EXPORT_RESCUE;
	for (const struct output *output = outputs; output < outputs + output_count; output++) {
		if (output->format == PMUTRACE_EXPORT_PERF ||
		    output->format == PMUTRACE_EXPORT_PERFETTO)
			continue;
		export.options.format = output->format;
		if (!cli_succeeded(cli_export_try_write(&export, recipe.profile, output->path))) {
			whole = false;
			continue;
		}
		/* That of the first output stands for all. */
		if (summarize)
			cli_succeeded(cli_export_summarize(&export, recipe.profile));
		summarize = false;
	}
	return whole;
}

static bool write_trace(const char *path)
{
	struct pmutrace_perfetto_options options = { sizeof(options), .symfs = export.import.symfs,
						     .io = cli_export_io(path) };
	struct pmutrace_reader *reader = NULL;

	if (export.import.flags & PMUTRACE_IMPORT_NO_PARAMETERS)
		options.flags = PMUTRACE_PERFETTO_NO_PARAMETERS;

	bool written =
		cli_succeeded(pmutrace_reader_open(context_get(), recipe.path, NULL, &reader,
						   &cli_error)) &&
		cli_succeeded(pmutrace_perfetto_write(
			&reader, 1, options.io ? "standard output" : path, &options, &cli_error));

	pmutrace_reader_free(reader);
	return written;
}

static bool write_traces(void)
{
	bool whole = true;

	for (size_t i = 0; i < output_count; i++)
		if (outputs[i].format == PMUTRACE_EXPORT_PERFETTO)
			whole &= write_trace(outputs[i].path);
	if (!whole)
		cli_warn("the recording is kept in %s, for pmutrace-convert", recipe.path);
	else if (scratch)
		unlink(scratch);
	return whole;
}

/* event may be NULL. */
static void print_top(const char *event)
{
	struct pmutrace_analysis_options options = { sizeof(options), .span = export.options.span,
						     .event = event };
	struct pmutrace_table_write_options text = { sizeof(text), .io = cli_export_io("-") };
	struct pmutrace_table *table;

	if (export.options.flags & PMUTRACE_EXPORT_INLINED)
		options.flags = PMUTRACE_ANALYSIS_INLINED;
	cli_check(pmutrace_profile_top(recipe.profile, &options, &table, &cli_error));

	int rc = pmutrace_table_write(table, "standard output", &text, &cli_error);

	pmutrace_table_free(table);
	cli_check(rc);
}

static void print_tables(void)
{
	const char *event = recipe.flags & PMUTRACE_CAPTURE_OFF_CPU ? "off-cpu" : export.single;

	/* This format holds one event, as a table does. */
	export.options.format = PMUTRACE_EXPORT_FOLDED;
	cli_check(cli_export_summarize(&export, recipe.profile));
	print_top(export.options.event ?: event);
	if (!export.single || !strcmp(export.single, HELD))
		return;
	printf("\nStill held at the end:\n");
	fflush(stdout);
	print_top(HELD);
}

int main(int argc, char **argv)
{
	const char *summary;

	outputs = cli_alloc(argc, sizeof(*outputs));
	for (int option; (option = cli_option(argc, argv, "+o:e:F:c:gm:M:I:" CLI_TARGET_LETTERS,
					      long_options, help)) != -1;)
		take_option(option);
	choose_formats();
	check_options();
	cli_survive_broken_pipes();
	/* Ctrl-C cancels it, so it must be there before the signal is caught. */
	cli_job();
	open_capture(argv + optind);

	bool whole = record();
	int status = cli_target_close(&target);

	if (cli_succeeded(pmutrace_capture_summary(capture, &summary, &cli_error)))
		fputs(summary, stderr);
	/* A recording that failed is only the partial file, which the error has named. */
	if (whole || (scratch && !access(scratch, F_OK)))
		whole &= write_traces();
	whole &= write_profiles();
	if (!output_count)
		print_tables();
	return cli_finish(whole ? status : 1);
}
