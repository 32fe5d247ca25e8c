// SPDX-License-Identifier: MIT
/* How long calls take, from histograms that are kept in the kernel. */
#include <inttypes.h>
#include <pmutrace/filter.h>
#include <pmutrace/probes.h>
#include <pmutrace/tally.h>
#include <stdlib.h>
#include <string.h>

#include "common/context.h"
#include "common/table.h"
#include "common/target.h"

static const char help[] =
	"usage: pmutrace-latency [OPTION]... PATH:FUNCTION... [-- CMD [ARG]...]\n"
	"       pmutrace-latency [OPTION]... --from EVENT --to EVENT [-- CMD [ARG]...]\n"
	"\n"
	"Time the calls of functions in CMD or another target, until it ends or Ctrl-C. PATH may be\n"
	"a program on PATH or a library's short name, such as libc. FUNCTION may hold *.\n"
	"\n"
	"      --from EVENT       time from this probe or tracepoint\n"
	"      --to EVENT         to this one, on the same thread\n"
	"      --by KEY           a row for each thread, process or cpu; repeatable\n"
	"      --buckets          a row for each bucket of each histogram\n"
	"      --filter EXPR      only the calls in tasks that pass, such as 'comm == worker'\n"
	"      --no-children      leave out later child processes, which starts and ends faster\n"
	"      --max-buckets N    the room for all histograms together (default 65536)\n" CLI_TABLE_HELP
		CLI_TARGET_HELP CLI_HELP_END;

enum {
	OPTION_FROM = CLI_OPTION_OWN,
	OPTION_TO,
	OPTION_BY,
	OPTION_BUCKETS,
	OPTION_FILTER,
	OPTION_NO_CHILDREN,
	OPTION_MAX_BUCKETS
};

static const struct option long_options[] = {
	{ "from", required_argument, NULL, OPTION_FROM },
	{ "to", required_argument, NULL, OPTION_TO },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "buckets", no_argument, NULL, OPTION_BUCKETS },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },
	{ "max-buckets", required_argument, NULL, OPTION_MAX_BUCKETS },
	CLI_TABLE_OPTIONS,
	CLI_TARGET_OPTIONS,
	CLI_OPTIONS_END,
};

#define MOST_COLUMNS 16
#define MOST_CHARTS 5
#define OCTAVES 64
#define BAR_WIDTH 40

static struct pmutrace_latency_options options = { sizeof(options) };
static struct pmutrace_latency *latency;
static struct cli_target target;
static struct cli_table output;
static const char **functions, *expression;
static uint32_t view;

static uint32_t key_named(const char *name)
{
	if (!strcmp(name, "thread"))
		return PMUTRACE_TALLY_BY_THREAD;
	if (!strcmp(name, "process"))
		return PMUTRACE_TALLY_BY_PROCESS;
	if (strcmp(name, "cpu") != 0)
		cli_usage("--by is thread, process or cpu, not '%s'", name);
	return PMUTRACE_TALLY_BY_CPU;
}

static void set_once(const char **value, const char *option)
{
	if (*value)
		cli_usage("%s may be given only once", option);
	*value = optarg;
}

static void take_option(int option)
{
	if (option == 1 && !strchr(optarg, ':'))
		cli_usage("'%s' is not PATH:FUNCTION; a command goes after --", optarg);
	else if (option == 1)
		functions[options.function_count++] = optarg;
	else if (option == OPTION_FROM)
		set_once(&options.from, "--from");
	else if (option == OPTION_TO)
		set_once(&options.to, "--to");
	else if (option == OPTION_FILTER)
		set_once(&expression, "--filter");
	else if (option == OPTION_BY)
		options.keys |= key_named(optarg);
	else if (option == OPTION_BUCKETS)
		view = PMUTRACE_HISTOGRAM_BUCKETS;
	else if (option == OPTION_NO_CHILDREN)
		target.options.flags |= PMUTRACE_TARGET_NO_CHILDREN;
	else if (option == OPTION_MAX_BUCKETS)
		options.max_buckets = cli_number("--max-buckets", optarg, 1, 1 << 22);
	else if (!cli_table_option(&output, option, optarg))
		cli_target_option(&target, option, optarg);
}

/* One histogram, by the power of two that each bucket ends below. */
struct chart {
	char title[512];
	uint64_t counts[OCTAVES];
};

static void print_time(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; ns >= 1000 && unit + 1 < CLI_COUNT(units); unit++)
		ns /= 1000;
	printf("%5.*f %-2s", ns < 10 ? 2 : ns < 100, ns, units[unit]);
}

static void print_chart(const struct chart *chart)
{
	int first = OCTAVES, last = -1;
	uint64_t most = 1;

	for (int i = 0; i < OCTAVES; i++) {
		first = chart->counts[i] && i < first ? i : first;
		last = chart->counts[i] ? i : last;
		most = chart->counts[i] > most ? chart->counts[i] : most;
	}
	printf("\n");
	cli_print_text(stdout, chart->title);
	printf("\n");
	for (int i = first; i <= last; i++) {
		print_time((double)(1ULL << i));
		printf(" to ");
		print_time(2 * (double)(1ULL << i));
		printf(" %10" PRIu64 "%s", chart->counts[i], chart->counts[i] ? " " : "");
		for (uint64_t bar = 0; bar * most < chart->counts[i] * BAR_WIDTH; bar++)
			putchar('#');
		printf("\n");
	}
}

/* The key's columns come before that of low_ns, which high_ns and count follow. */
static void write_title(const struct pmutrace_cell *cells, size_t low, struct chart *chart)
{
	for (size_t i = 0, at = 0; i < low && at < sizeof(chart->title); i++)
		at += cells[i].text && *cells[i].text ?
			      snprintf(chart->title + at, sizeof(chart->title) - at, "%s%s",
				       i ? " " : "", cells[i].text) :
			      snprintf(chart->title + at, sizeof(chart->title) - at, " %" PRId64,
				       cells[i].integer);
}

static void print_charts(struct pmutrace_table *table, uint64_t most)
{
	struct pmutrace_cell cells[MOST_COLUMNS];
	struct chart chart = { 0 }, next = { 0 };
	struct pmutrace_cursor *cursor;
	size_t low, count = 1;

	cli_check(pmutrace_table_find_column(table, "low_ns", &low, &cli_error));
	cli_check(pmutrace_cursor_open(table, &cursor, &cli_error));
	while (count && most) {
		cli_check(pmutrace_cursor_read(cursor, cells, sizeof(*cells), MOST_COLUMNS, &count,
					       &cli_error));
		if (count)
			write_title(cells, low, &next);
		if (*chart.title && (!count || strcmp(chart.title, next.title) != 0)) {
			print_chart(&chart);
			*chart.title = '\0';
			most--;
		}
		if (!*chart.title)
			chart = next;
		if (count)
			chart.counts[63 - __builtin_clzll(cells[low + 1].integer)] +=
				cells[low + 2].integer;
	}
	pmutrace_cursor_free(cursor);
}

static void report(void)
{
	struct pmutrace_table *table;

	cli_check(pmutrace_latency_table(latency, view, &table, &cli_error));
	cli_write_table(&output, table);
	pmutrace_table_free(table);
	if (view != PMUTRACE_HISTOGRAM_SUMMARY || output.format != PMUTRACE_TABLE_TEXT ||
	    output.path)
		return;
	cli_check(pmutrace_latency_table(latency, PMUTRACE_HISTOGRAM_OCTAVES, &table, &cli_error));
	print_charts(table, output.limit ?: MOST_CHARTS);
	pmutrace_table_free(table);
}

/* The definitions in tracefs would outlive an exit on a failure. */
static void release(void)
{
	pmutrace_latency_free(latency);
	free(functions);
}

int main(int argc, char **argv)
{
	struct pmutrace_filter *filter = NULL;

	options.functions = functions = cli_alloc(argc, sizeof(*functions));
	/* The leading "-" hands over each probe in its place, and leaves all after "--" for CMD. */
	for (int option; (option = cli_option(argc, argv, "-" CLI_TABLE_LETTERS CLI_TARGET_LETTERS,
					      long_options, help)) != -1;)
		take_option(option);
	if (!options.from != !options.to || (!options.from && !options.function_count))
		cli_usage("give PATH:FUNCTION, or both --from and --to");
	if (optind == argc && !cli_target_given(&target))
		cli_usage("give -- CMD or another target; -a probes every process of the machine");
	if (expression)
		cli_check(
			pmutrace_filter_new(context_get(), expression, NULL, &filter, &cli_error));
	cli_target_open(&target, context_get(), argv + optind);
	options.target = target.handle;
	options.filter = filter;
	atexit(release);
	cli_check(pmutrace_latency_open(context_get(), &options, &latency, &cli_error));
	pmutrace_filter_free(filter);
	cli_check(pmutrace_latency_start(latency, &cli_error));
	cli_target_release(&target);
	while (cli_target_wait(&target, -1))
		;
	cli_check(pmutrace_latency_stop(latency, &cli_error));
	report();
	return cli_finish(cli_target_close(&target));
}
