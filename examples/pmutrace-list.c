// SPDX-License-Identifier: MIT
/* List the events and metrics of a machine. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include <pmutrace/listing.h>
#include <pmutrace/metrics.h>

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

static bool in_group(const char *groups, const char *group)
{
	for (size_t length; *groups; groups += length + !!groups[length]) {
		length = strcspn(groups, ";");
		if (length == strlen(group) && !strncasecmp(groups, group, length))
			return true;
	}
	return false;
}

static bool metric_matches(const struct pmutrace_metric_info *metric, const char *pattern)
{
	return strcasestr(metric->name, pattern) || !fnmatch(pattern, metric->name, FNM_CASEFOLD) ||
	       !strcasecmp(pattern, "metric") || !strcasecmp(pattern, metric->pmu) ||
	       in_group(metric->groups, pattern);
}

static void print_metric(const struct pmutrace_metric_info *metric, bool json)
{
	const struct pair pairs[] = {
		{ "name", metric->name },
		{ "kind", "metric" },
		{ "pmu", metric->pmu },
		{ "groups", metric->groups },
		{ "description", metric->description },
		{ "expression", metric->expression },
		{ "threshold", metric->threshold },
		{ "unit", metric->unit },
		{ "source", metric->source },
	};

	if (json) {
		print_pairs(pairs, CLI_COUNT(pairs));
		printf(",\"scale\":%.17g}\n", metric->scale);
		return;
	}
	print_part("", metric->name);
	printf("  [metric");
	print_part(" on ", metric->pmu);
	print_part(" in ", metric->groups);
	print_part(", from ", metric->source);
	printf("]\n");
	print_wrapped(*metric->description ? metric->description : metric->expression);
}

static size_t list_metrics(const char *pattern, bool json)
{
	struct pmutrace_metric_info *metrics;
	size_t count = 0, listed = 0;

	/* Any failure but the lack of room comes again. */
	pmutrace_context_metrics(context_get(), NULL, sizeof(*metrics), 0, &count, NULL);
	metrics = cli_alloc(count + 1, sizeof(*metrics));
	cli_check(pmutrace_context_metrics(context_get(), metrics, sizeof(*metrics), count, &count,
					   &cli_error));
	for (size_t i = 0; i < count; i++) {
		if (metric_matches(&metrics[i], pattern)) {
			print_metric(&metrics[i], json);
			listed++;
		}
	}
	free(metrics);
	return listed;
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
	size_t events = list_events(pattern, json);

	if (!list_metrics(pattern, json) && !events)
		cli_fail("no event or metric matches '%s'", pattern);
	return cli_finish(0);
}
