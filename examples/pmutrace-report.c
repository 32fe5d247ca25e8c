// SPDX-License-Identifier: MIT
/* Print the records of a trace.dat or perf.data file. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <pmutrace/context.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/render.h>
#include <pmutrace/source.h>
#include <pmutrace/symbolizer.h>
#include <pmutrace/table.h>

#include "common/cli.h"

static const char help[] =
	"usage: pmutrace-report [options] [-i] [FILE]\n"
	"\n"
	"Print the records of a trace.dat or perf.data file in time order, as 'trace-cmd report -N'\n"
	"does. A cut or damaged file gives the records before the fault, and exit status 1.\n"
	"\n"
	"  -i, --input FILE       the file to read, or '-' (default: trace.dat)\n"
	"  -R, --raw              print fields without print formats, and samples without names\n"
	"  -j, --json             print one JSON object for each record, or for --info\n"
	"      --info             describe the file instead\n"
	"      --dump             print BUFFER CPU TIMESTAMP PAYLOAD, by buffer and CPU\n"
	"      --salvage          print all that can be read, and say what could not\n"
	"  -e, --event PATTERN    only events like NAME, SYSTEM:NAME or SYSTEM; repeatable\n"
	"  -t, --nanoseconds      do not round times to microseconds\n"
	"      --symfs DIR        look here first for the samples' programs and debug files\n"
	"      --no-lines         leave out source lines and inlined functions\n"
	"      --no-parameters    leave out the parameters of C++ functions\n"
	"      --no-names         show samples by address alone, and open no other file\n"
	"  -v, --verbose          say why a print format is not used\n"
	"  -N                     accepted as in trace-cmd: plugins are never loaded\n" CLI_HELP_END;

enum {
	OPTION_INFO = CLI_OPTION_OWN,
	OPTION_DUMP,
	OPTION_SALVAGE,
	OPTION_SYMFS,
	OPTION_NO_LINES,
	OPTION_NO_PARAMETERS,
	OPTION_NO_NAMES
};

static const struct option options[] = { { "input", required_argument, NULL, 'i' },
					 { "raw", no_argument, NULL, 'R' },
					 { "json", no_argument, NULL, 'j' },
					 { "info", no_argument, NULL, OPTION_INFO },
					 { "dump", no_argument, NULL, OPTION_DUMP },
					 { "salvage", no_argument, NULL, OPTION_SALVAGE },
					 { "event", required_argument, NULL, 'e' },
					 { "nanoseconds", no_argument, NULL, 't' },
					 { "symfs", required_argument, NULL, OPTION_SYMFS },
					 { "no-lines", no_argument, NULL, OPTION_NO_LINES },
					 { "no-parameters", no_argument, NULL,
					   OPTION_NO_PARAMETERS },
					 { "no-names", no_argument, NULL, OPTION_NO_NAMES },
					 { "verbose", no_argument, NULL, 'v' },
					 CLI_OPTIONS_END };

static struct pmutrace_reader *reader;
static struct pmutrace_record records[256];
static struct pmutrace_selection selection = { .size = sizeof(selection) };
static struct pmutrace_symbolizer_options names = { .size = sizeof(names) };
static struct {
	const char *path;
	bool raw, json, info, dump, salvage, nanoseconds, verbose, no_names;
} asked;

static size_t next_batch(void)
{
	size_t count = 0;

	if (!ferror(stdout) && !cli_interrupted)
		cli_check(pmutrace_reader_read(reader, records, sizeof(records[0]),
					       CLI_COUNT(records), 0, &count, &cli_error));
	return count;
}

static void report(const struct pmutrace_source_info *source)
{
	struct pmutrace_renderer_options how = {
		.size = sizeof(how),
		.flags = (asked.nanoseconds ? PMUTRACE_RENDER_NANOSECONDS : 0) |
			 (isatty(STDOUT_FILENO) ? PMUTRACE_RENDER_PRINTABLE : 0),
		.names = asked.no_names || asked.raw ? NULL : &names,
		.style = asked.json ? PMUTRACE_RENDER_JSON :
			 asked.raw  ? PMUTRACE_RENDER_RAW :
				      PMUTRACE_RENDER_TEXT,
	};
	static struct pmutrace_renderer *renderer;
	const char *text;
	size_t size;

	cli_check(pmutrace_renderer_new(reader, &how, &renderer, &cli_error));
	if (!asked.json && source->cpu_count)
		printf("cpus=%u\n", source->cpu_count);
	for (size_t count; (count = next_batch());) {
		cli_check(pmutrace_renderer_render(renderer, records, sizeof(records[0]), count,
						   &text, &size, &cli_error));
		fwrite(text, 1, size, stdout);
	}
	pmutrace_renderer_free(renderer);
}

static void dump_records(const char *buffer)
{
	for (size_t count; (count = next_batch());) {
		for (const struct pmutrace_record *record = records; count--; record++) {
			const uint8_t *data = record->data;

			if (record->type != PMUTRACE_RECORD_TRACE &&
			    record->type != PMUTRACE_RECORD_SAMPLE)
				continue;
			cli_print_text(stdout, *buffer ? buffer : "-");
			printf(" %d %" PRIu64 " ", record->cpu, record->time);
			for (size_t i = 0; i < record->data_size; i++) {
				putchar_unlocked("0123456789abcdef"[data[i] >> 4]);
				putchar_unlocked("0123456789abcdef"[data[i] & 15]);
			}
			putchar_unlocked('\n');
		}
	}
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct pmutrace_source_buffer *)a)->name,
		      ((const struct pmutrace_source_buffer *)b)->name);
}

/* perf.data may come from a pipe, so it stays in time order. */
static void dump(const struct pmutrace_source_info *source)
{
	if (strcmp(source->format, "trace.dat") != 0) {
		dump_records("");
		return;
	}

	struct pmutrace_source_buffer *buffers = cli_alloc(source->buffer_count, sizeof(*buffers));

	for (uint32_t i = 0; i < source->buffer_count; i++)
		cli_check(pmutrace_reader_buffer(reader, i, &buffers[i], sizeof(*buffers),
						 &cli_error));
	qsort(buffers, source->buffer_count, sizeof(*buffers), by_name);
	selection.buffer_count = selection.cpu_count = 1;
	for (uint32_t i = 0; i < source->buffer_count; i++) {
		for (uint32_t cpu = 0; cpu < buffers[i].cpu_count; cpu++) {
			selection.buffers = &buffers[i].name;
			selection.cpus = &buffers[i].cpus[cpu];
			cli_check(pmutrace_reader_select(reader, &selection, &cli_error));
			dump_records(buffers[i].name);
		}
	}
	free(buffers);
}

static void show_log(void *data, uint32_t level, const char *message)
{
	(void)data;
	if (level <= (asked.verbose ? PMUTRACE_LOG_INFO : PMUTRACE_LOG_WARNING))
		cli_warn("%s", message);
}

static void open_file(void)
{
	struct pmutrace_context_options logging = { .size = sizeof(logging), .log = show_log };
	struct pmutrace_reader_options how = {
		.size = sizeof(how),
		.flags = (asked.salvage ? PMUTRACE_READER_SALVAGE : 0) |
			 (asked.dump ? PMUTRACE_READER_RAW_TIME : 0),
	};
	struct pmutrace_context *context;

	cli_check(pmutrace_context_new(&logging, &context, &cli_error));

	int rc =
		pmutrace_reader_open(context, asked.path ?: "trace.dat", &how, &reader, &cli_error);

	pmutrace_context_free(context);
	cli_check(rc);
	if (selection.event_count)
		cli_check(pmutrace_reader_select(reader, &selection, &cli_error));
}

static void take_options(int argc, char **argv)
{
	const char **events = cli_alloc(argc, sizeof(*events));

	selection.events = events;
	for (int option; (option = cli_option(argc, argv, "i:Rje:tvN", options, help)) != -1;) {
		if (option == 'i' && asked.path)
			cli_usage("only one file may be given");
		if (option == 'i')
			asked.path = optarg;
		if (option == 'e')
			events[selection.event_count++] = optarg;
		if (option == OPTION_SYMFS)
			names.symfs = optarg;
		if (option == OPTION_NO_LINES)
			names.flags |= PMUTRACE_SYMBOLIZER_NO_LINES;
		if (option == OPTION_NO_PARAMETERS)
			names.flags |= PMUTRACE_SYMBOLIZER_NO_PARAMETERS;
		asked.no_names |= option == OPTION_NO_NAMES;
		asked.raw |= option == 'R';
		asked.json |= option == 'j';
		asked.info |= option == OPTION_INFO;
		asked.dump |= option == OPTION_DUMP;
		asked.salvage |= option == OPTION_SALVAGE;
		asked.nanoseconds |= option == 't';
		asked.verbose |= option == 'v';
	}
	if (argc - optind > !asked.path)
		cli_usage("only one file may be given");
	if (optind < argc)
		asked.path = argv[optind];
	if (asked.path && !strcmp(asked.path, "-"))
		asked.path = "/dev/stdin";
	if (asked.raw + asked.dump + (asked.json || asked.info) > 1)
		cli_usage("--raw and --dump go with no other kind of output");
}

int main(int argc, char **argv)
{
	struct pmutrace_source_info source;
	const struct pmutrace_error *damage;

	take_options(argc, argv);
	open_file();
	cli_check(pmutrace_reader_info(reader, &source, sizeof(source), &cli_error));
	if (asked.info) {
		struct pmutrace_table_write_options how = {
			.size = sizeof(how),
			.format = asked.json ? PMUTRACE_TABLE_JSON : PMUTRACE_TABLE_TEXT,
		};

		cli_check(pmutrace_reader_describe(reader, "/dev/stdout", &how, &cli_error));
	} else {
		cli_catch_signals_briefly();
		(asked.dump ? dump : report)(&source);
	}
	for (uint32_t i = 0; (damage = pmutrace_reader_damage(reader, i)); i++)
		cli_warn("not salvaged: %s", pmutrace_error_describe(damage));
	pmutrace_reader_free(reader);
	return cli_finish(cli_interrupted != 0);
}
