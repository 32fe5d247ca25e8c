// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include <pmutrace/catalog.h>
#include <pmutrace/context.h>

#include "common/cli.h"

static const char help[] =
	"usage: pmutrace-catalog [-v] -o FILE SOURCE...\n"
	"\n"
	"Compile a catalog of the events and metrics of every CPU in the sources. A source is Linux's\n"
	"tools/perf/pmu-events tree, Intel's perfmon tree, one events file, or saved output of\n"
	"`perf list -j`. The first source to know a name wins.\n"
	"\n"
	"  -o, --output FILE      the catalog to write\n"
	"  -v, --verbose          name each entry that is left out\n"
	"  -q, --quiet            print nothing but a failure\n" CLI_HELP_END;

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "quiet", no_argument, NULL, 'q' },
	CLI_OPTIONS_END,
};

static void print_log(void *most, uint32_t level, const char *message)
{
	if (level > *(const uint32_t *)most)
		return;
	cli_print_text(stderr, message);
	fputc('\n', stderr);
}

static void print_summary(const char *path, const struct pmutrace_catalog_summary *sum)
{
	fprintf(stderr,
		"%s: %" PRIu64 " events and %" PRIu64 " metrics in %" PRIu64
		" tables, from %" PRIu64 " entries\n",
		path, sum->events, sum->metrics, sum->tables, sum->entries);

	const struct {
		uint64_t count;
		const char *what;
	} notes[] = {
		{ sum->faulty, "faulty, and give their error when asked for" },
		{ sum->nameless, "left out: no event or metric is named" },
		{ sum->repeated, "left out: the name is repeated" },
		{ sum->unmapped, "directories left out: no map file names them" },
		{ sum->missing, "rows of map files point to nothing" },
	};

	for (size_t i = 0; i < CLI_COUNT(notes); i++)
		if (notes[i].count)
			fprintf(stderr, "%8" PRIu64 " %s\n", notes[i].count, notes[i].what);
}

int main(int argc, char **argv)
{
	uint32_t most = PMUTRACE_LOG_WARNING;
	const char *output = NULL;

	for (int option; (option = cli_option(argc, argv, "o:vqh", options, help)) != -1;)
		if (option == 'o')
			output = optarg;
		else
			most = option == 'v' ? PMUTRACE_LOG_INFO : 0;
	if (!output || optind == argc)
		cli_usage("give -o FILE and at least one source");

	struct pmutrace_context_options logging = { .size = sizeof(logging),
						    .log = print_log,
						    .log_data = &most };
	struct pmutrace_catalog_options compiling = { .size = sizeof(compiling), .job = cli_job() };
	struct pmutrace_catalog_summary summary;
	struct pmutrace_context *context;

	cli_catch_signals();
	cli_check(pmutrace_context_new(&logging, &context, &cli_error));
	cli_check(pmutrace_catalog_compile(context, (const char *const *)argv + optind,
					   argc - optind, output, &compiling, &summary,
					   sizeof(summary), &cli_error));
	pmutrace_context_free(context);
	if (most)
		print_summary(output, &summary);
	return cli_finish(0);
}
