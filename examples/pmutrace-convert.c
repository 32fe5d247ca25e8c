// SPDX-License-Identifier: MIT
/* Copy or cut a recording, or turn it into another format. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <pmutrace/perfdata.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/source.h>
#include <pmutrace/timeline.h>
#include <pmutrace/writer.h>

#include "common/context.h"
#include "common/export.h"

#define MAX_CPUS 65536

static const char help[] =
	"usage: pmutrace-convert [options] -i IN -o OUT\n"
	"\n"
	"Copy or cut a recording as trace.dat or perf.data, or export it as a profile. OUT appears\n"
	"whole or not at all. It may be IN itself, if the format stays and only what you cut is lost.\n"
	"\n"
	"  -i, --input FILE       the file to read (default: trace.dat); several can go into one\n"
	"                         profile if they are on one clock\n"
	"  -o, --output FILE      the file to write; - is standard output\n"
	"      --format FORMAT    trace (the default), perf, firefox, gecko, perfetto, pprof, folded\n"
	"                         or svg; a name such as x.svg, x.folded, x.pb.gz or x.pftrace\n"
	"                         chooses by itself\n"
	"      --file-version N   of trace.dat: 6, or 7 (the default)\n"
	"      --compression HOW  none, zstd (the default), or for trace.dat zlib\n"
	"      --unchecked        pass the packed chunks of trace.dat on without checking them\n"
	"      --keep-stack-copies  in perf.data, store copies of the stack, not unwound stacks\n"
	"      --threads N        how many threads may pack and unpack (default: all CPUs)\n"
	"      --start TIME       keep records from this time: seconds, as in 12.5 or 12s, or a\n"
	"                         whole number in the clock's own unit, usually nanoseconds\n"
	"      --end TIME         keep records up to and including this time\n"
	"      --cpu LIST         keep these CPUs, such as 0,2-3\n"
	"      --buffer NAME      keep this instance, or - for the top buffer; repeatable\n"
	"      --event PATTERN    keep events like NAME, SYSTEM:NAME or SYSTEM; repeatable\n"
	"      --salvage          keep all that can be read, and say what could not\n"
	"      --clock-rate HZ    for a profile, the rate of a clock such as x86-tsc\n" EXPORT_HELP
		CLI_HELP_END;

enum {
	OPTION_FILE_VERSION = CLI_OPTION_OWN,
	OPTION_COMPRESSION,
	OPTION_UNCHECKED,
	OPTION_KEEP_STACK_COPIES,
	OPTION_THREADS,
	OPTION_START,
	OPTION_END,
	OPTION_CPU,
	OPTION_BUFFER,
	OPTION_EVENT,
	OPTION_SALVAGE
};

static const struct option options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "output", required_argument, NULL, 'o' },
	{ "file-version", required_argument, NULL, OPTION_FILE_VERSION },
	{ "compression", required_argument, NULL, OPTION_COMPRESSION },
	{ "unchecked", no_argument, NULL, OPTION_UNCHECKED },
	{ "keep-stack-copies", no_argument, NULL, OPTION_KEEP_STACK_COPIES },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ "start", required_argument, NULL, OPTION_START },
	{ "end", required_argument, NULL, OPTION_END },
	{ "cpu", required_argument, NULL, OPTION_CPU },
	{ "buffer", required_argument, NULL, OPTION_BUFFER },
	{ "event", required_argument, NULL, OPTION_EVENT },
	{ "salvage", no_argument, NULL, OPTION_SALVAGE },
	{ "clock-rate", required_argument, NULL, EXPORT_OPTION_CLOCK_RATE },
	EXPORT_OPTIONS,
	CLI_OPTIONS_END
};

static const char *input, *output;
static const char **inputs, **buffers, **events;
static size_t input_count;
static bool in_seconds, as_perf, as_perfetto, as_profile;
static const char *profile_option; /* one that only profiles take, or NULL */
static uint32_t cpus[MAX_CPUS];
static struct pmutrace_reader *reader;
static struct pmutrace_reader_options reading = { .size = sizeof(reading) };
static struct pmutrace_writer_options writing = { .size = sizeof(writing) };
static struct pmutrace_perfdata_options storing = { .size = sizeof(storing) };
static struct pmutrace_selection selection = { .size = sizeof(selection), .cpus = cpus };
static struct cli_export export;

static uint32_t parse_compression(const char *name)
{
	static const char *const names[] = { "any", "none", "zstd", "zlib" };

	for (uint32_t method = 0; method < CLI_COUNT(names); method++)
		if (!strcasecmp(name, names[method]))
			return method;
	cli_usage("--compression takes none, zstd or zlib, not '%s'", name);
}

static uint64_t parse_time(const char *option, const char *text)
{
	in_seconds |= text[strspn(text, "0123456789")] != '\0';
	return cli_time(option, text);
}

static void parse_cpus(const char *list)
{
	char *end;

	for (const char *at = list;; at = end + 1) {
		unsigned long first = strtoul(at, &end, 10), last = first;

		if (end > at && *end == '-')
			last = strtoul(at = end + 1, &end, 10);
		if (end == at || (*end && *end != ',') || first > last || last >= MAX_CPUS ||
		    last - first >= MAX_CPUS - selection.cpu_count)
			cli_usage("--cpu takes a list such as 0,2-3, not '%s'", list);
		while (first <= last)
			cpus[selection.cpu_count++] = first++;
		if (!*end)
			return;
	}
}

static void take_option(int option, const char *value)
{
	switch (option) {
	case 'i':
		inputs[input_count++] = strcmp(value, "-") ? value : "/dev/stdin";
		break;
	case 'o':
		if (output)
			cli_usage("only one output may be given");
		output = value;
		break;
	case OPTION_FILE_VERSION:
		writing.version = cli_number("--file-version", value, 6, 7);
		break;
	case OPTION_COMPRESSION:
		writing.compression = parse_compression(value);
		break;
	case OPTION_UNCHECKED:
		writing.flags |= PMUTRACE_WRITER_UNCHECKED;
		break;
	case OPTION_KEEP_STACK_COPIES:
		storing.flags |= PMUTRACE_PERFDATA_KEEP_STACK_COPIES;
		break;
	case OPTION_THREADS:
		writing.threads = cli_number("--threads", value, 1, 4096);
		break;
	case OPTION_START:
		selection.start = parse_time("--start", value);
		break;
	case OPTION_END:
		if (!(selection.end = parse_time("--end", value)))
			cli_usage("--end must be above 0");
		break;
	case OPTION_CPU:
		parse_cpus(value);
		break;
	case OPTION_BUFFER:
		buffers[selection.buffer_count++] = strcmp(value, "-") ? value : "";
		break;
	case OPTION_EVENT:
		events[selection.event_count++] = value;
		break;
	case OPTION_SALVAGE:
		reading.flags |= PMUTRACE_READER_SALVAGE;
		break;
	default:
		cli_export_option(&export, option, value);
		if (option != EXPORT_OPTION_FORMAT && option != EXPORT_OPTION_SYMFS &&
		    option != EXPORT_OPTION_NO_LINES)
			profile_option = export.given;
	}
}

static void choose_format(void)
{
	cli_export_choose(&export, output);
	as_perf = export.chosen && export.options.format == PMUTRACE_EXPORT_PERF;
	as_profile = export.chosen && !as_perf;
	as_perfetto = as_profile && export.options.format == PMUTRACE_EXPORT_PERFETTO;
	if (as_perfetto && (export.options.flags || export.options.span ||
			    (export.import.flags & PMUTRACE_IMPORT_OFF_CPU)))
		cli_usage(
			"--weight, --inline, --off-cpu, --wall and --span do not apply to --format perfetto");
	if (as_perf && !export.formatted) {
		cli_warn("%s gets the format trace, whatever its name: did you mean --format perf?",
			 output);
		as_perf = false;
	}
	if (input_count > 1 && !as_profile)
		cli_usage("several inputs merge only into a profile: add --format firefox");
	if (writing.version == 6 && writing.compression > PMUTRACE_COMPRESSION_NONE)
		cli_usage("version 6 cannot hold compression: use --file-version 7");
	if ((as_perf || as_profile) && (writing.version || writing.flags))
		cli_usage("--file-version and --unchecked apply only to --format trace");
	if (as_profile && writing.compression)
		cli_usage("--compression applies only to --format trace and --format perf");
	if (!as_perf && storing.flags)
		cli_usage("--keep-stack-copies applies only to --format perf");
	if (!as_profile && profile_option)
		cli_usage("%s applies only to the profile formats", profile_option);
	if (!as_profile && !as_perf && export.given)
		cli_usage("%s applies only to the profile formats and --format perf", export.given);
}

static void parse(int argc, char **argv)
{
	cpu_set_t allowed;

	inputs = cli_alloc(argc, sizeof(*inputs));
	selection.buffers = buffers = cli_alloc(argc, sizeof(*buffers));
	selection.events = events = cli_alloc(argc, sizeof(*events));
	writing.threads = sched_getaffinity(0, sizeof(allowed), &allowed) ? 2 : CPU_COUNT(&allowed);
	for (int option; (option = cli_option(argc, argv, "i:o:h", options, help)) != -1;)
		take_option(option, optarg);
	reading.threads = writing.threads;
	if (optind < argc)
		cli_usage("unexpected argument '%s': name the files with -i and -o", argv[optind]);
	if (!input_count)
		inputs[input_count++] = "trace.dat";
	if (!output)
		cli_usage("name the output with -o");
	if (selection.end && selection.end < selection.start)
		cli_usage("--end comes before --start");
	choose_format();
}

/* A time in the wrong unit is an easy mistake. Looking costs a trace.dat copy no record. */
static void warn_if_nothing_is_selected(void)
{
	struct pmutrace_record first;
	size_t count;

	if (!pmutrace_reader_seek(reader, 0, NULL) &&
	    !pmutrace_reader_read(reader, &first, sizeof(first), 1, 0, &count, NULL) && !count)
		cli_warn("no record of %s is selected", input);
}

/* A clock such as x86-tsc counts ticks. Only a buffer of trace.dat can be known to be empty. */
static void check_clocks(void)
{
	struct pmutrace_source_buffer buffer;

	for (uint32_t i = 0; !pmutrace_reader_buffer(reader, i, &buffer, sizeof(buffer), NULL);
	     i++) {
		bool chosen = !selection.buffer_count;

		for (size_t j = 0; j < selection.buffer_count; j++)
			chosen |= !strcmp(buffers[j], buffer.name);
		if (!chosen || (buffer.page_size && !buffer.cpu_count) ||
		    buffer.flags & PMUTRACE_BUFFER_NANOSECONDS)
			continue;
		if (in_seconds)
			cli_fail("%s has the clock %s, which does not count seconds: give times as "
				 "whole numbers, as pmutrace-report shows them",
				 input, buffer.clock);
		if (as_profile && !export.import.clock_hz)
			cli_fail("%s has the clock %s, which does not count nanoseconds: give its "
				 "ticks a second with --clock-rate",
				 input, buffer.clock);
		if (as_perf)
			cli_warn("perf will show the ticks of the clock %s as nanoseconds",
				 buffer.clock);
	}
}

static void check_input(int rc)
{
	if (rc < 0 && input_count > 1)
		cli_fail("%s: %s", input, pmutrace_error_describe(cli_error));
	cli_check(rc);
}

static void write_perfdata(const char *path)
{
	struct pmutrace_perfdata *writer = NULL;

	storing.compression = writing.compression;
	storing.symfs = export.import.symfs;
	if (export.import.flags & PMUTRACE_IMPORT_NO_LINES)
		storing.flags |= PMUTRACE_PERFDATA_NO_LINES;

	int rc = pmutrace_perfdata_open(&reader, 1, path, &storing, &writer, &cli_error);

	if (!rc)
		rc = pmutrace_perfdata_drain(writer, -1, &cli_error);
	if (!rc)
		rc = pmutrace_perfdata_finish(writer, &cli_error);
	pmutrace_perfdata_free(writer);
	cli_check(rc);
}

static bool cuts(void)
{
	return selection.start || selection.end || selection.cpu_count || selection.buffer_count ||
	       selection.event_count;
}

static const char *output_path(void)
{
	return strcmp(output, "-") ? output : "/dev/stdout";
}

static void open_input(void)
{
	cli_check(pmutrace_reader_open(context_get(), input, &reading, &reader, &cli_error));
	cli_catch_signals_briefly();
	check_clocks();
	if (cuts())
		check_input(pmutrace_reader_select(reader, &selection, &cli_error));
}

static void close_input(void)
{
	const struct pmutrace_error *damage;

	if (cuts())
		warn_if_nothing_is_selected();
	for (uint32_t i = 0; (damage = pmutrace_reader_damage(reader, i)); i++)
		cli_warn("not salvaged: %s", pmutrace_error_message(damage));
	pmutrace_reader_free(reader);
}

/* Into the profile; or with none, into the output. */
static void convert(struct pmutrace_profile *profile)
{
	open_input();
	if (profile)
		check_input(cli_export_try_import(&export, profile, reader, -1));
	else if (as_perf)
		write_perfdata(output_path());
	else
		cli_check(pmutrace_reader_copy(reader, output_path(), &writing, &cli_error));
	close_input();
}

/* It streams, so all inputs are open at once. */
static void write_perfetto(void)
{
	static struct pmutrace_reader **readers;
	struct pmutrace_perfetto_options how = { sizeof(how), .symfs = export.import.symfs,
						 .clock_hz = export.import.clock_hz,
						 .job = cli_job() };

	if (export.import.flags & PMUTRACE_IMPORT_NO_LINES)
		how.flags |= PMUTRACE_PERFETTO_NO_LINES;
	if (export.import.flags & PMUTRACE_IMPORT_NO_PARAMETERS)
		how.flags |= PMUTRACE_PERFETTO_NO_PARAMETERS;
	readers = cli_alloc(input_count, sizeof(*readers));
	for (size_t i = 0; i < input_count; i++) {
		input = inputs[i];
		open_input();
		readers[i] = reader;
	}
	cli_check(pmutrace_perfetto_write(readers, input_count, output_path(), &how, &cli_error));
	for (size_t i = 0; i < input_count; i++) {
		input = inputs[i];
		reader = readers[i];
		close_input();
	}
}

int main(int argc, char **argv)
{
	static struct pmutrace_profile *profile;

	parse(argc, argv);
	writing.job = storing.job = export.import.job = export.options.job = cli_job();
	if (as_perfetto) {
		write_perfetto();
		return cli_finish(0);
	}
	if (as_profile)
		cli_check(pmutrace_profile_new(context_get(), NULL, &profile, &cli_error));
	for (size_t i = 0; i < input_count; i++) {
		input = inputs[i];
		convert(profile);
	}
	if (profile)
		cli_export_write(&export, profile, output);
	return cli_finish(0);
}
