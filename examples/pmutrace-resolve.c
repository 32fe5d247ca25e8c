// SPDX-License-Identifier: MIT
/* Show the perf_event_attrs that event strings resolve to. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include <pmutrace/events.h>

#include "common/context.h"

static const char help[] =
	"usage: pmutrace-resolve [options] EVENT...\n"
	"\n"
	"Show the perf_event_attrs that strings in perf's event syntax resolve to. An EVENT of '-'\n"
	"reads one string a line from standard input. It goes on after an error, and then exits\n"
	"with 1.\n"
	"\n"
	"  -j, --json             print one JSON object for each string\n" CONTEXT_HELP
		CLI_HELP_END;

static const struct option options[] = { { "json", no_argument, NULL, 'j' },
					 CONTEXT_OPTIONS,
					 CLI_OPTIONS_END };

/* config3 and config4 are newer than some kernel headers. */
union wide_attr {
	struct perf_event_attr attr;
	uint64_t words[18];
};
#define CONFIG3(wide) ((wide).words[16])
#define CONFIG4(wide) ((wide).words[17])

struct resolved {
	struct pmutrace_attr_info info;
	union wide_attr raw;
	const char *name;
	const char *excluded[6];
	const char *flags[14];
};

static void describe(const struct pmutrace_events *events, size_t index, struct resolved *out)
{
	static const char *const levels[] = { "user", "kernel", "hv", "idle", "host", "guest" };
	/* In the order of enum pmutrace_attr_flag, and then two bits of the attr. */
	static const char *const flags[] = { "precise_max", "sample_read", "weak_group",
					     "bpf_counter", "percore",	   "per_pkg",
					     "snapshot",    NULL,	   NULL,
					     NULL,	    "implied",	   "tool",
					     "pinned",	    "exclusive" };
	const struct perf_event_attr *attr = &out->raw.attr;
	struct pmutrace_event_info event = { .name = "slots" };

	cli_check(pmutrace_events_attr_info(events, index, &out->info, sizeof(out->info),
					    &cli_error));
	cli_check(pmutrace_events_attr(events, index, &out->raw, sizeof(out->raw), &cli_error));
	if (!(out->info.flags & PMUTRACE_ATTR_IMPLIED))
		cli_check(pmutrace_events_info(events, out->info.event, &event, sizeof(event),
					       &cli_error));
	out->name = event.name;

	bool excluded[] = { attr->exclude_user, attr->exclude_kernel, attr->exclude_hv,
			    attr->exclude_idle, attr->exclude_host,   attr->exclude_guest };
	uint32_t bits = (out->info.flags & 0xfff) | attr->pinned << 12 | attr->exclusive << 13;

	for (size_t i = 0; i < CLI_COUNT(levels); i++)
		out->excluded[i] = excluded[i] ? levels[i] : NULL;
	for (size_t i = 0; i < CLI_COUNT(flags); i++)
		out->flags[i] = bits >> i & 1 ? flags[i] : NULL;
}

static void print_words(const char *before, const char *quote, const char *const *words,
			size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (words[i]) {
			printf("%s%s%s%s", before, quote, words[i], quote);
			before = ",";
		}
	}
}

static void print_key(const char *before, const char *key, const char *text)
{
	printf("%s\"%s\":", before, key);
	cli_json_string(stdout, text);
}

static void print_json(const struct resolved *one, uint32_t leader, bool needs_slots)
{
	const struct perf_event_attr *attr = &one->raw.attr;

	print_key("{", "pmu", one->info.pmu);
	printf(",\"type\":%u,\"config\":\"0x%llx\",\"config1\":\"0x%llx\",\"config2\":\"0x%llx\""
	       ",\"config3\":\"0x%" PRIx64 "\",\"config4\":\"0x%" PRIx64 "\",\"scale\":%.17g",
	       attr->type, attr->config, attr->config1, attr->config2, CONFIG3(one->raw),
	       CONFIG4(one->raw), one->info.scale);
	print_key(",", "unit", one->info.unit);
	printf(",\"period\":%llu,\"freq\":%llu,\"per_pkg\":%s,\"leader\":%u,\"precise_ip\":%u"
	       ",\"bp_type\":%u,\"exclude\":[",
	       attr->freq ? 0 : attr->sample_period, attr->freq ? attr->sample_freq : 0,
	       one->info.flags & PMUTRACE_ATTR_PER_PKG ? "true" : "false", leader,
	       (unsigned int)attr->precise_ip, attr->bp_type);
	print_words("", "\"", one->excluded, CLI_COUNT(one->excluded));
	printf("],\"flags\":[");
	print_words("", "\"", one->flags, CLI_COUNT(one->flags));
	print_key("],", "name", one->name);
	print_key(",", "cpus", one->info.cpus);
	print_key(",", "source", one->info.source);
	printf("%s}", needs_slots ? ",\"implied_leader\":\"slots\"" : "");
}

static void print_text(const struct resolved *one, size_t index)
{
	const struct perf_event_attr *attr = &one->raw.attr;
	const struct {
		const char *name;
		uint64_t value;
	} fields[] = { { "config1", attr->config1 },
		       { "config2", attr->config2 },
		       { "config3", CONFIG3(one->raw) },
		       { "config4", CONFIG4(one->raw) },
		       { "bp_type", attr->bp_type } };

	printf("%s", one->info.leader == index ? "" : "  + ");
	cli_print_text(stdout, one->name);
	printf("  pmu=%s type=%u config=0x%llx", one->info.pmu[0] ? one->info.pmu : "none",
	       attr->type, attr->config);
	for (size_t i = 0; i < CLI_COUNT(fields); i++)
		if (fields[i].value)
			printf(" %s=0x%" PRIx64, fields[i].name, fields[i].value);
	if (attr->sample_period)
		printf(" %s=%llu", attr->freq ? "freq" : "period", attr->sample_period);
	if (attr->precise_ip)
		printf(" precise_ip=%u", (unsigned int)attr->precise_ip);
	if (one->info.scale != 1)
		printf(" scale=%g", one->info.scale);
	printf("%s", one->info.unit[0] ? " unit=" : "");
	cli_print_text(stdout, one->info.unit);
	printf("%s%s", one->info.cpus[0] ? " cpus=" : "", one->info.cpus);
	print_words(" exclude=", "", one->excluded, CLI_COUNT(one->excluded));
	print_words(" flags=", "", one->flags, CLI_COUNT(one->flags));
	printf("\n");
}

/* JSON lists what was asked for, so a leader that is only implied becomes a key of its members. */
static void print_attrs(const struct pmutrace_events *events, bool json)
{
	uint32_t shown = 0, leader = 0;
	bool needs_slots = false;

	for (size_t i = 0; i < pmutrace_events_attr_count(events); i++) {
		struct resolved one;

		describe(events, i, &one);
		if (one.info.leader == i) {
			leader = shown;
			needs_slots = one.info.flags & PMUTRACE_ATTR_IMPLIED;
		}
		if (!json) {
			print_text(&one, i);
		} else if (!(one.info.flags & PMUTRACE_ATTR_IMPLIED)) {
			printf("%s", shown++ ? "," : "");
			print_json(&one, leader, needs_slots);
		}
	}
}

static bool resolve(const char *text, bool json)
{
	struct pmutrace_context *context = context_get();
	struct pmutrace_events *events = NULL;
	struct pmutrace_error *error = NULL;
	bool ok = !pmutrace_events_resolve(context, text, NULL, &events, &error);

	if (json)
		print_key("{", "input", text);
	if (ok) {
		printf("%s", json ? ",\"attrs\":[" : "");
		print_attrs(events, json);
		printf("%s", json ? "]}\n" : "");
	} else if (json) {
		print_key(",", "error", pmutrace_error_describe(error));
		printf(",\"position\":%" PRId64 "}\n", pmutrace_error_position(error));
	} else {
		cli_warn("%s", pmutrace_error_describe(error));
	}
	pmutrace_error_free(error);
	pmutrace_events_free(events);
	return ok;
}

static bool resolve_lines(bool json)
{
	char *line = NULL;
	size_t capacity = 0;
	bool ok = true;

	for (ssize_t length; (length = getline(&line, &capacity, stdin)) >= 0;) {
		if (strlen(line) != (size_t)length)
			cli_fail("the input has a NUL byte; it must be text in UTF-8");
		while (length && strchr(" \t\r\n", line[length - 1]))
			line[--length] = '\0';

		const char *text = strncmp(line, "\xef\xbb\xbf", 3) ? line : line + 3;

		if (*text)
			ok &= resolve(text, json);
		/* Whoever feeds a pipe line by line is waiting for the answer. */
		fflush(stdout);
	}
	free(line);
	if (ferror(stdin))
		cli_fail("cannot read standard input");
	return ok;
}

int main(int argc, char **argv)
{
	bool json = false, ok = true;

	for (int option; (option = cli_option(argc, argv, "j", options, help)) != -1;)
		if (!context_option(option, optarg))
			json = true;
	if (optind == argc)
		cli_usage("no event is given");
	for (int i = optind; i < argc; i++)
		ok &= strcmp(argv[i], "-") ? resolve(argv[i], json) : resolve_lines(json);
	return cli_finish(!ok);
}
