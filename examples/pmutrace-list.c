// SPDX-License-Identifier: MIT
/* List the events and metrics of a machine. */
#include <string.h>

#include <pmutrace/listing.h>

#include "common/context.h"

static const char help[] =
	"usage: pmutrace-list [options] [PATTERN]\n"
	"\n"
	"List this machine's events and metrics, with descriptions and where each came from.\n"
	"PATTERN is part of a name, a whole name with wildcards, a PMU, a vendor's topic, a metric\n"
	"group, or a kind: hardware, software, tool, cache, pmu, vendor, tracepoint or metric. It\n"
	"exits with 1 if nothing matches.\n"
	"\n"
	"  -j, --json             print one JSON object for each event or metric\n" CONTEXT_HELP
		CLI_HELP_END;

static const struct option options[] = { { "json", no_argument, NULL, 'j' },
					 CONTEXT_OPTIONS,
					 CLI_OPTIONS_END };

#define WIDTH 100
#define INDENT 6

struct pair {
	const char *key, *value;
};

/* The object is left open. */
static void print_pairs(const struct pair *pairs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		printf("%c\"%s\":", i ? ',' : '{', pairs[i].key);
		cli_json_string(stdout, pairs[i].value);
	}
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

static void print_event(const struct pmutrace_listing_info *event, bool json)
{
	bool deprecated = event->flags & PMUTRACE_LISTING_DEPRECATED;
	bool faulty = event->flags & PMUTRACE_LISTING_FAULTY;
	const struct pair pairs[] = {
		{ "name", event->name },   { "alias", event->alias },
		{ "kind", event->kind },   { "pmu", event->pmu },
		{ "topic", event->topic }, { "description", event->description },
		{ "terms", event->terms }, { "source", event->source },
	};

	if (json) {
		print_pairs(pairs, CLI_COUNT(pairs));
		printf(",\"deprecated\":%s,\"faulty\":%s}\n", deprecated ? "true" : "false",
		       faulty ? "true" : "false");
		return;
	}
	print_part("", event->name);
	print_part(" or ", event->alias);
	print_part("  [", event->kind);
	print_part(" on ", strcmp(event->kind, "vendor") ? "" : event->pmu);
	print_part(", from ", event->source);
	printf("%s%s]\n", deprecated ? ", deprecated" : "", faulty ? ", faulty" : "");
	print_wrapped(*event->description ? event->description : event->terms);
}

static size_t list_events(const char *pattern, bool json)
{
	struct pmutrace_listing_options wanted = { .size = sizeof(wanted), .pattern = pattern };
	struct pmutrace_listing *listing;

	cli_check(pmutrace_listing_new(context_get(), &wanted, &listing, &cli_error));

	size_t count = pmutrace_listing_count(listing);

	for (size_t i = 0; i < count; i++) {
		struct pmutrace_listing_info event;

		cli_check(pmutrace_listing_info(listing, i, &event, sizeof(event), &cli_error));
		print_event(&event, json);
	}
	pmutrace_listing_free(listing);
	return count;
}

int main(int argc, char **argv)
{
	bool json = false;

	for (int option; (option = cli_option(argc, argv, "j", options, help)) != -1;)
		if (!context_option(option, optarg))
			json = true;
	if (argc - optind > 1)
		cli_usage("only one pattern may be given");

	const char *pattern = optind < argc ? argv[optind] : "";

	if (!list_events(pattern, json))
		cli_fail("no event or metric matches '%s'", pattern);
	return cli_finish(0);
}
