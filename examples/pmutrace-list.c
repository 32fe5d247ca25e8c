// SPDX-License-Identifier: MIT
/* List the events and metrics of a machine, or what can be probed in a file. */
#include <string.h>

#include <pmutrace/listing.h>
#include <pmutrace/probes.h>
#include <pmutrace/target.h>

#include "common/context.h"
#include "common/table.h"

static const char help[] =
	"usage: pmutrace-list [options] [PATTERN]\n"
	"       pmutrace-list --probes PATH [-p PID] [PATTERN]\n"
	"\n"
	"List this machine's events and metrics, with descriptions and where each came from.\n"
	"PATTERN is part of a name, a whole name with wildcards, a PMU, a vendor's topic, a metric\n"
	"group, or a kind: hardware, software, tool, cache, pmu, vendor, tracepoint or metric. It\n"
	"exits with 1 if nothing matches.\n"
	"\n"
	"      --probes PATH      list the USDT probes and functions of a file, a program on PATH or\n"
	"                         a library such as libc; the kinds are usdt, function and indirect\n"
	"  -p, --pid PID          find PATH as this process sees it\n"
	"  -j, --json             print one JSON object for each event, metric or probe\n" CONTEXT_HELP
		CLI_HELP_END;

static const struct option options[] = { { "json", no_argument, NULL, 'j' },
					 { "probes", required_argument, NULL, CLI_OPTION_OWN },
					 { "pid", required_argument, NULL, 'p' },
					 CONTEXT_OPTIONS,
					 CLI_OPTIONS_END };

#define WIDTH 100
#define INDENT 6

#define MOST_COLUMNS 32

struct row {
	const struct pmutrace_table *table;
	struct pmutrace_cell cells[MOST_COLUMNS];
};

static const struct pmutrace_cell *cell(const struct row *row, const char *name)
{
	size_t column;

	cli_check(pmutrace_table_find_column(row->table, name, &column, &cli_error));
	return &row->cells[column];
}

static const char *text_of(const struct row *row, const char *name)
{
	return cell(row, name)->text;
}

static void print_wrapped(const char *text)
{
	while (*(text += strspn(text, " \r\n"))) {
		size_t length = strnlen(text, WIDTH - INDENT);
		const char *space = text[length] ? memrchr(text, ' ', length) : NULL;
		char line[WIDTH];

		length = space ? (size_t)(space - text) : length;
		snprintf(line, sizeof(line), "%.*s", (int)length, text);
		printf("%*s", INDENT, "");
		cli_print_text(stdout, line);
		printf("\n");
		text += length;
	}
}

static void print_part(const char *before, const char *text)
{
	printf("%s", *text ? before : "");
	cli_print_text(stdout, text);
}

static void print_event(const struct row *event)
{
	const char *description = text_of(event, "description");

	print_part("", text_of(event, "name"));
	print_part(" or ", text_of(event, "alias"));
	print_part("  [", text_of(event, "kind"));
	print_part(" on ", strcmp(text_of(event, "kind"), "vendor") ? "" : text_of(event, "pmu"));
	print_part(", from ", text_of(event, "source"));
	printf("%s%s]\n", cell(event, "deprecated")->integer ? ", deprecated" : "",
	       cell(event, "faulty")->integer ? ", faulty" : "");
	print_wrapped(*description ? description : text_of(event, "terms"));
}

static void print_metric(const struct row *metric)
{
	const char *description = text_of(metric, "description");

	print_part("", text_of(metric, "name"));
	printf("  [metric");
	print_part(" on ", text_of(metric, "pmu"));
	print_part(" in ", text_of(metric, "groups"));
	print_part(", from ", text_of(metric, "source"));
	printf("]\n");
	print_wrapped(*description ? description : text_of(metric, "expression"));
}

static void print_probe(const struct row *probe)
{
	print_part("", text_of(probe, "event"));
	print_part("  [", text_of(probe, "kind"));
	print_part(" with ", text_of(probe, "arguments") ?: "");
	printf("]\n");
}

static void print_rows(struct pmutrace_table *table, void (*print)(const struct row *row))
{
	struct pmutrace_cursor *cursor;
	struct row row = { table };
	size_t count;

	cli_check(pmutrace_cursor_open(table, &cursor, &cli_error));
	do {
		cli_check(pmutrace_cursor_read(cursor, row.cells, sizeof(*row.cells), MOST_COLUMNS,
					       &count, &cli_error));
		if (count)
			print(&row);
	} while (count);
	pmutrace_cursor_free(cursor);
}

/* Frees the table, and returns the number of its rows. */
static uint64_t show(struct pmutrace_table *table, bool json, void (*print)(const struct row *row))
{
	uint64_t count;

	if (json)
		cli_write_table(&(struct cli_table){ .format = PMUTRACE_TABLE_JSON }, table);
	else
		print_rows(table, print);
	cli_check(pmutrace_table_count(table, &count, &cli_error));
	pmutrace_table_free(table);
	return count;
}

static void list_probes(const char *path, int32_t pid, const char *pattern, bool json)
{
	struct pmutrace_target_options process = { sizeof(process), .pids = &pid, .pid_count = 1 };
	struct pmutrace_target *target = NULL;
	struct pmutrace_table *table;

	if (pid)
		cli_check(pmutrace_target_new(context_get(), &process, &target, &cli_error));
	cli_check(pmutrace_target_probes_table(target, path, pattern, &table, &cli_error));
	pmutrace_target_free(target);
	if (!show(table, json, print_probe))
		cli_fail("no function or USDT probe of %s matches '%s'", path, pattern);
}

static void list_events(const char *pattern, bool json)
{
	struct pmutrace_listing_options wanted = { .size = sizeof(wanted), .pattern = pattern };
	struct pmutrace_listing *listing;
	struct pmutrace_table *table;

	cli_check(pmutrace_listing_new(context_get(), &wanted, &listing, &cli_error));
	cli_check(pmutrace_listing_table(listing, &table, &cli_error));
	pmutrace_listing_free(listing);

	uint64_t events = show(table, json, print_event);

	cli_check(pmutrace_context_metrics_table(context_get(), pattern, &table, &cli_error));
	if (!show(table, json, print_metric) && !events)
		cli_fail("no event or metric matches '%s'", pattern);
}

int main(int argc, char **argv)
{
	const char *path = NULL;
	bool json = false;
	int32_t pid = 0;

	for (int option; (option = cli_option(argc, argv, "jp:", options, help)) != -1;) {
		if (option == CLI_OPTION_OWN && path)
			cli_usage("--probes may be given only once");
		else if (option == CLI_OPTION_OWN)
			path = optarg;
		else if (option == 'p')
			pid = (int32_t)cli_number("-p", optarg, 1, INT32_MAX);
		else if (!context_option(option, optarg))
			json = true;
	}
	if (argc - optind > 1)
		cli_usage("only one pattern may be given");
	if (pid && !path)
		cli_usage("-p goes with --probes");

	const char *pattern = optind < argc ? argv[optind] : "";

	if (path)
		list_probes(path, pid, pattern, json);
	else
		list_events(pattern, json);
	return cli_finish(0);
}
