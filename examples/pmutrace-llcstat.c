// SPDX-License-Identifier: MIT
/* Cache references and misses by process and CPU, summed in the kernel. */
#include <errno.h>
#include <inttypes.h>
#include <pmutrace/events.h>
#include <pmutrace/tally.h>
#include <stdlib.h>
#include <string.h>

#include "common/context.h"
#include "common/target.h"

static const char help[] =
	"usage: pmutrace-llcstat [OPTION]... [SECONDS] [-- CMD [ARG]...]\n"
	"\n"
	"Sample last-level cache references and misses, and show them by process and CPU. It\n"
	"watches the whole machine for 10 seconds, or CMD until it ends. The figures are estimates;\n"
	"HIT% is '-' with no references, and '?' with more misses than references.\n"
	"\n"
	"  -c, --sample_period N  sample one in N occurrences (default 100)\n"
	"  -t, --tid              a row for each thread\n"
	"  -e, --event REF,MISS   another pair of events\n"
	"  -p, --pid PID,...      only these processes\n"
	"  -u, --uid USER         only the tasks of this user\n"
	"  -G, --cgroup NAME      only this cgroup and those below it\n"
	"  -v, --verbose          show each event's period, and what became of its samples\n"
	"      --json             one JSON object a row\n" CONTEXT_HELP CLI_HELP_END;

static const struct option long_options[] = {
	{ "sample_period", required_argument, NULL, 'c' },
	{ "tid", no_argument, NULL, 't' },
	{ "event", required_argument, NULL, 'e' },
	{ "pid", required_argument, NULL, 'p' },
	{ "uid", required_argument, NULL, 'u' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "json", no_argument, NULL, CLI_OPTION_OWN },
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

#define MAX_KEYS 65536
#define MAX_SECONDS 1000000000

struct pair {
	struct pmutrace_tally_row reference, miss;
};

static bool per_thread, json, verbose;

static void print_rate(uint64_t references, uint64_t misses, int width)
{
	if (references && misses <= references)
		printf("%*.2f%%\n", width - 1,
		       100.0 * (double)(references - misses) / (double)references);
	else
		printf("%*s\n", width, references ? "?" : "-");
}

static void print_row(const struct pair *pair)
{
	const struct pmutrace_tally_row *row = &pair->reference;

	if (json) {
		printf("{\"pid\":%d,\"tid\":%d,\"name\":", row->pid,
		       per_thread ? row->tid : row->pid);
		cli_json_string(stdout, row->name);
		printf(",\"cpu\":%d,\"reference\":%" PRIu64 ",\"miss\":%" PRIu64 "}\n", row->cpu,
		       row->sum, pair->miss.sum);
		return;
	}
	printf("%-8d ", row->pid);
	if (per_thread)
		printf("%-8d ", row->tid);
	cli_print_text(stdout, row->name);
	printf("%*s %-4d %12" PRIu64 " %12" PRIu64 " ", 16 - (int)strlen(row->name), "", row->cpu,
	       row->sum, pair->miss.sum);
	print_rate(row->sum, pair->miss.sum, 7);
}

/* The busiest come last, next to the totals. */
static int by_references(const void *a, const void *b)
{
	uint64_t left = ((const struct pair *)a)->reference.sum,
		 right = ((const struct pair *)b)->reference.sum;

	return (left > right) - (left < right);
}

static void explain(const char *name, const struct pmutrace_tally_totals *totals)
{
	if (verbose)
		cli_warn("%s: period %" PRIu64 ", summed %" PRIu64 ", other users' %" PRIu64
			 ", lost %" PRIu64,
			 name, totals->period, totals->sum, totals->filtered, totals->lost);
	if (totals->overflow)
		cli_warn("%s: %" PRIu64 " are in the total but in no row, as all %d rows are taken",
			 name, totals->overflow, MAX_KEYS);
	if (totals->gaps)
		cli_warn("%s: the figures may be too low, as part of the target went unmeasured",
			 name);
	if (totals->throttled)
		cli_warn("%s: the figures are too low, as the kernel paused the event %" PRIu64
			 " times for sampling too fast; raise -c",
			 name, totals->throttled);
	if (totals->lost > (totals->sum + totals->filtered) / 100)
		cli_warn(
			"%s: %" PRIu64
			" more were counted than sampled: the kernel dropped samples, or tasks ended within a period",
			name, totals->lost);
	if (totals->running_ns < totals->enabled_ns / 100 * 99)
		cli_warn("%s: had a counter for only %.0f%% of the time", name,
			 100.0 * (double)totals->running_ns / (double)totals->enabled_ns);
}

static void report(struct pmutrace_tally *tally)
{
	struct pair *pairs = cli_alloc(MAX_KEYS, sizeof(*pairs));
	struct pmutrace_tally_totals totals[2];
	size_t count;

	cli_check(pmutrace_tally_read(tally, 0, (struct pmutrace_tally_row *)pairs,
				      sizeof(pairs->miss), 2 * MAX_KEYS, &count, &cli_error));
	for (size_t i = 0; i < 2; i++) {
		cli_check(
			pmutrace_tally_totals(tally, i, &totals[i], sizeof(totals[i]), &cli_error));
		explain(totals[i].name, &totals[i]);
	}
	qsort(pairs, count / 2, sizeof(*pairs), by_references);
	if (!json)
		printf("PID      %sNAME             CPU     REFERENCE         MISS    HIT%%\n",
		       per_thread ? "TID      " : "");
	for (size_t i = 0; i < count / 2; i++)
		print_row(&pairs[i]);
	if (!json) {
		printf("Total References: %" PRIu64 " Total Misses: %" PRIu64 " Hit Rate: ",
		       totals[0].sum, totals[1].sum);
		print_rate(totals[0].sum, totals[1].sum, 1);
	}
	free(pairs);
}

/* A read each second takes in the CPUs that have come online. */
static void run(struct pmutrace_tally *tally, struct cli_target *target, uint64_t seconds)
{
	size_t count;

	cli_check(pmutrace_tally_start(tally, &cli_error));
	if (seconds && !json)
		cli_warn("Running for %" PRIu64 " seconds or Hit Ctrl-C to end.", seconds);
	cli_target_release(target);
	while (cli_target_wait(target, 1000) && --seconds)
		pmutrace_tally_read(tally, 0, NULL, sizeof(struct pmutrace_tally_row), 0, &count,
				    NULL);
	cli_check(pmutrace_tally_stop(tally, &cli_error));
}

static void check_cache_events(int rc, bool chosen)
{
	uint32_t reason = rc ? pmutrace_error_reason(cli_error) : PMUTRACE_REASON_NONE;

	if (!chosen && (reason == PMUTRACE_REASON_NO_PMU || reason == PMUTRACE_REASON_NO_EVENT))
		cli_warn("this machine has no cache events; -e chooses another pair");
	cli_check(rc);
}

int main(int argc, char **argv)
{
	struct pmutrace_tally_options options = { sizeof(options), .period = 100,
						  .max_keys = MAX_KEYS };
	static struct cli_target target;
	struct pmutrace_events *events;
	struct pmutrace_tally *tally;
	const char *names = NULL;
	uint64_t seconds = 0;

	/* The leading "-" hands over SECONDS in its place, and leaves all after "--" for CMD. */
	for (int option;
	     (option = cli_option(argc, argv, "-c:te:p:u:G:v", long_options, help)) != -1;) {
		if (option == 1 && seconds)
			cli_usage("unexpected '%s'; a command goes after --", optarg);
		else if (option == 1)
			seconds = cli_number("SECONDS", optarg, 1, MAX_SECONDS);
		else if (option == 'c')
			options.period = cli_number("-c", optarg, 1, INT64_MAX);
		else if (option == 'e')
			names = optarg;
		else if (option == 't')
			per_thread = true;
		else if (option == 'v')
			verbose = true;
		else if (option == CLI_OPTION_OWN)
			json = true;
		else if (!context_option(option, optarg))
			cli_target_option(&target, option, optarg);
	}
	/* As a group, the two are always counted at the same time. */
	check_cache_events(pmutrace_events_resolve(
				   context_get(), names ? names : "{cache-references,cache-misses}",
				   NULL, &events, &cli_error),
			   names);
	if (pmutrace_events_count(events) != 2)
		cli_usage("-e needs two events, the references and the misses");
	cli_target_open(&target, context_get(), argv + optind);
	options.target = target.handle;
	options.keys = PMUTRACE_TALLY_BY_CPU |
		       (per_thread ? PMUTRACE_TALLY_BY_THREAD : PMUTRACE_TALLY_BY_PROCESS);
	check_cache_events(pmutrace_tally_open(events, &options, &tally, &cli_error), names);
	run(tally, &target, seconds || target.command ? seconds : 10);
	report(tally);
	pmutrace_tally_free(tally);
	pmutrace_events_free(events);
	return cli_finish(cli_target_close(&target));
}
