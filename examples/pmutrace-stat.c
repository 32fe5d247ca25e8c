// SPDX-License-Identifier: MIT
/* Count events for a command, tasks or CPUs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <pmutrace/events.h>

#include "common/context.h"
#include "common/counts.h"
#include "common/stat_metrics.h"
#include "common/target.h"

static const char help[] =
	"usage: pmutrace-stat [OPTION...] [-- CMD [ARG...]]\n"
	"Count events for a command, tasks or CPUs, as perf stat does.\n"
	"With another target, CMD only sets how long to count. With neither, the whole machine\n"
	"is counted until Ctrl-C. The counts go to standard error.\n"
	"\n"
	"  -e, --event EVENTS     what to count, in perf's syntax; repeatable\n" STAT_METRIC_HELP
		CLI_TARGET_HELP
	"  -i, --no-inherit       leave out the threads and processes that tasks create\n"
	"  -I, --interval-print MS  print the counts of each interval\n"
	"      --interval-count N   stop after N intervals\n"
	"  -r, --repeat N         run CMD N times, and print means\n"
	"  -A, --no-aggr          a line for each CPU\n"
	"      --per-core         a line for each core\n"
	"      --per-socket       a line for each socket\n"
	"      --per-thread       a line for each thread\n"
	"      --split            split any group that does not fit the hardware\n"
	"  -x, --field-separator SEP  print values with SEP between them\n"
	"  -j, --json             print a JSON object on each line\n"
	"  -o, --output FILE      print to FILE, or with - to standard output\n" CONTEXT_HELP
		CLI_HELP_END;

enum {
	OPTION_INTERVAL_COUNT = CLI_OPTION_OWN,
	OPTION_SPLIT,
	OPTION_BY /* plus a PMUTRACE_BY_* key */
};

static const struct option options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "no-inherit", no_argument, NULL, 'i' },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "interval-count", required_argument, NULL, OPTION_INTERVAL_COUNT },
	{ "repeat", required_argument, NULL, 'r' },
	{ "no-aggr", no_argument, NULL, 'A' },
	{ "per-core", no_argument, NULL, OPTION_BY + PMUTRACE_BY_CORE },
	{ "per-socket", no_argument, NULL, OPTION_BY + PMUTRACE_BY_SOCKET },
	{ "per-thread", no_argument, NULL, OPTION_BY + PMUTRACE_BY_THREAD },
	{ "split", no_argument, NULL, OPTION_SPLIT },
	{ "field-separator", required_argument, NULL, 'x' },
	{ "json", no_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	STAT_METRIC_OPTIONS,
	CLI_TARGET_OPTIONS,
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

#define DEFAULT_EVENTS(m)                                                                       \
	"context-switches" m ",cpu-migrations" m ",page-faults" m ",cycles" m ",instructions" m \
	",branches" m ",branch-misses" m

static struct cli_target target;
static struct counts_style style;
static uint32_t flags = PMUTRACE_COUNTERS_PARTIAL;
static char *event_text;
static const char *output;
static uint64_t interval_ms, interval_limit, runs = 1;

static struct pmutrace_events *events;
static struct pmutrace_count *rows;
static struct counts_mean *means, elapsed;
static size_t row_count, row_capacity;
static struct rusage earlier_children; /* such as perf, run for an event's name */

static void add_events(const char *text)
{
	char *joined = cli_alloc((event_text ? strlen(event_text) : 0) + strlen(text) + 2, 1);

	sprintf(joined, "%s%s%s", event_text ? event_text : "", event_text ? "," : "", text);
	free(event_text);
	event_text = joined;
}

static void set_key(uint32_t key)
{
	if (style.key && style.key != key)
		cli_usage("give only one of -A and the --per options");
	style.key = key;
	if (key <= PMUTRACE_BY_SOCKET)
		flags |= PMUTRACE_COUNTERS_PER_CPU;
}

static void parse(int argc, char **argv)
{
	int option;

	while ((option = cli_option(argc, argv, "+e:M:iI:r:Ax:jo:h" CLI_TARGET_LETTERS, options,
				    help)) != -1) {
		if (option == 'e')
			add_events(optarg);
		else if (option == 'i')
			target.options.flags |= PMUTRACE_TARGET_NO_CHILDREN;
		else if (option == 'I')
			interval_ms = cli_number("-I", optarg, 1, INT32_MAX);
		else if (option == OPTION_INTERVAL_COUNT)
			interval_limit = cli_number("--interval-count", optarg, 1, UINT32_MAX);
		else if (option == 'r')
			runs = cli_number("-r", optarg, 1, UINT32_MAX);
		else if (option == 'A' || option >= OPTION_BY)
			set_key(option == 'A' ? PMUTRACE_BY_CPU : option - OPTION_BY);
		else if (option == OPTION_SPLIT)
			flags |= PMUTRACE_COUNTERS_SPLIT;
		else if (option == 'x')
			style.separator = strcmp(optarg, "\\t") ? optarg : "\t";
		else if (option == 'j')
			style.json = true;
		else if (option == 'o')
			output = optarg;
		else if (!cli_target_option(&target, option, optarg) &&
			 !stat_metrics_option(option, optarg))
			context_option(option, optarg);
	}
	if (style.separator && (style.json || !*style.separator))
		cli_usage("-x needs a separator, and does not go with -j");
	if (runs > 1 && (optind == argc || interval_ms))
		cli_usage("-r needs a command, and does not go with -I");
	if (interval_limit && !interval_ms)
		cli_usage("--interval-count needs -I");
	style.cgroup = target.options.cgroup;
}

static bool follows_tasks(void)
{
	return target.options.pids || target.options.tids ||
	       (target.command && !cli_target_given(&target));
}

static void resolve(const char *text)
{
	pmutrace_events_free(events);
	cli_check(pmutrace_events_resolve(context_get(), text, NULL, &events, &cli_error));
}

static const struct pmutrace_events *counted(void)
{
	return stat_metrics_events() ? stat_metrics_events() : events;
}

static struct pmutrace_counters *open_counters(void)
{
	struct pmutrace_counters_options how = { sizeof(how), flags, target.handle };
	struct pmutrace_counters *counters = NULL;
	int rc = 0;

	/* A metric's formula can depend on the target. */
	if (stat_metrics_wanted() && !stat_metrics_events())
		rc = stat_metrics_resolve(target.handle, event_text, NULL);
	else if (!counted())
		resolve(follows_tasks() ? "task-clock," DEFAULT_EVENTS("") :
					  "cpu-clock," DEFAULT_EVENTS(""));
	if (!rc)
		rc = pmutrace_counters_open(counted(), &how, &counters, &cli_error);

	/* Events that the user named are never changed. The scheduler's happen only in the kernel.
	 */
	if (rc == PMUTRACE_E_PERMISSION && !event_text && follows_tasks()) {
		if (stat_metrics_wanted())
			stat_metrics_resolve(target.handle, NULL, "u");
		else
			resolve("task-clock:u,page-faults:u,cycles:u,instructions:u,branches:u,"
				"branch-misses:u");
		rc = pmutrace_counters_open(counted(), &how, &counters, NULL) ? rc : 0;
		if (!rc)
			cli_warn("counting user space only (:u), because: %s",
				 pmutrace_error_describe(cli_error));
		if (!rc && stat_metrics_wanted())
			cli_warn(
				"these metrics see none of the kernel's events, such as context switches");
	}
	cli_check(rc);
	return counters;
}

static void read_rows(struct pmutrace_counters *counters, uint32_t mode)
{
	for (;;) {
		struct pmutrace_error *error = NULL;
		int rc = pmutrace_counters_read_by(counters, mode, rows, sizeof(*rows),
						   row_capacity, &row_count, &error);

		if (rc != PMUTRACE_E_SHORT_BUFFER) {
			if (rc)
				cli_fail("%s", pmutrace_error_describe(error));
			return;
		}
		pmutrace_error_free(error);

		struct counts_mean *more = cli_alloc(row_count, sizeof(*more));

		if (row_capacity)
			memcpy(more, means, row_capacity * sizeof(*more));
		free(means);
		free(rows);
		means = more;
		rows = cli_alloc(row_count, sizeof(*rows));
		row_capacity = row_count;
	}
}

static void take_counts(struct pmutrace_counters *counters, uint64_t elapsed_ns)
{
	size_t before = row_count;

	read_rows(counters, style.key | PMUTRACE_READ_INTERVAL);
	if (elapsed.runs && row_count != before)
		cli_fail("the runs cannot be averaged: their CPUs or threads differ");
	for (size_t i = 0; i < row_count; i++)
		counts_add(&means[i], &rows[i]);
	stat_metrics_add(rows, row_count);
	counts_add(&elapsed,
		   &(struct pmutrace_count){
			   .value = elapsed_ns / 1e9, .name = "", .unit = "", .owner = "" });
}

static void print_heading(void)
{
	fputs("\n Performance counter stats for '", style.out);
	for (char **word = target.command; word && *word && !cli_target_given(&target); word++) {
		fputs(word == target.command ? "" : " ", style.out);
		cli_print_text(style.out, *word);
	}
	if (cli_target_given(&target) || !target.command)
		cli_print_text(style.out, target.options.cgroup ? target.options.cgroup :
					  target.options.user	? target.options.user :
					  follows_tasks()	? "the given tasks" :
					  target.options.cpus	? "the given CPUs" :
								  "system wide");
	fprintf(style.out, elapsed.runs > 1 ? "' (%d runs):\n\n" : "':\n\n", (int)elapsed.runs);
}

static double seconds(struct timeval time)
{
	return time.tv_sec + time.tv_usec / 1e6;
}

static void print_cpu_times(void)
{
	struct rusage now;

	if (!getrusage(RUSAGE_CHILDREN, &now))
		fprintf(style.out, "%18.9f seconds user\n%18.9f seconds sys\n\n",
			seconds(now.ru_utime) - seconds(earlier_children.ru_utime),
			seconds(now.ru_stime) - seconds(earlier_children.ru_stime));
}

static void print_counts(void)
{
	bool table = !style.json && !style.separator, framed = table && !interval_ms;
	static bool printed;

	if (framed)
		print_heading();
	else if (table && !printed)
		counts_print_columns(&style);
	printed = true;
	if (!stat_metrics_only())
		counts_print_all(&style, means, row_count, elapsed.value);
	stat_metrics_print(&style, means);
	if (framed) {
		fprintf(style.out, "\n%18.9f seconds time elapsed", elapsed.value);
		if (elapsed.runs > 1)
			fprintf(style.out, "  ( +- %5.2f%% )", counts_spread(&elapsed));
		fputs("\n\n", style.out);
		if (runs == 1 && !cli_target_given(&target) && target.command && target.status >= 0)
			print_cpu_times();
	}
	if (fflush(style.out) || ferror(style.out))
		cli_fail("cannot write the counts: %s", strerror(errno));
	for (size_t i = 0; i < row_count; i++)
		counts_clear(&means[i]);
	counts_clear(&elapsed);
}

/* A cause that several events share is given once. Standard error may be meant for a parser. */
static void print_reasons(struct pmutrace_counters *counters)
{
	bool parsed = style.json && style.out == stderr;
	size_t count = parsed ? 0 : pmutrace_events_count(counted());
	const char *marker = style.separator ? "# " : "";
	const char **said = cli_alloc(count, sizeof(*said));
	size_t said_count = 0;

	if (!parsed)
		stat_metrics_explain(marker);
	for (size_t i = 0; i < count; i++) {
		const struct pmutrace_error *reason = pmutrace_counters_reason(counters, i);
		const char *message = pmutrace_error_message(reason);
		const char *cause = strstr(message, "cannot open ");
		size_t before = 0;

		cause = strstr(cause ? cause : message, ": ");
		cause = cause ? cause : message;
		while (before < said_count && strcmp(cause, said[before]) != 0)
			before++;
		if (!reason || before < said_count)
			continue;
		said[said_count++] = cause;
		fprintf(stderr, "%spmutrace-stat: %s\n", marker, message);
		if (*pmutrace_error_hint(reason))
			fprintf(stderr, "%s  hint: %s\n", marker, pmutrace_error_hint(reason));
	}
	free(said);
}

/* Wait for the end, printing each interval. Returns when the last interval began, or 0 if done. */
static uint64_t watch(struct pmutrace_counters *counters, uint64_t start)
{
	uint64_t period = interval_ms * 1000000, last = start;

	for (uint64_t done = 0; !interval_limit || done < interval_limit; done++) {
		uint64_t left = period ? period - (cli_now_ns() - start) % period : 0;

		if (period) {
			if (!cli_target_wait(&target, (left + 999999) / 1000000))
				return last;
		} else {
			/* A read is what notices a CPU that has come online. */
			while (cli_target_wait(&target, follows_tasks() && !style.key ? -1 : 1000))
				read_rows(counters, style.key);
			return last;
		}

		uint64_t now = cli_now_ns();

		style.time = (now - start) / 1e9;
		take_counts(counters, now - last);
		print_counts();
		last = now;
	}
	return 0;
}

static int run(char **command, bool last_run)
{
	cli_target_open(&target, context_get(), command);
	if (style.key == PMUTRACE_BY_THREAD && !follows_tasks())
		cli_usage("--per-thread needs -p, -t or a command");

	struct pmutrace_counters *counters = style.counters = open_counters();

	/* Only now, so that a mistake does not empty the file. */
	if (!style.out)
		style.out = !output ? stderr : strcmp(output, "-") ? fopen(output, "we") : stdout;
	if (!style.out)
		cli_fail("cannot write %s: %s", output, strerror(errno));
	/* Names and topology are learnt on the first read, and are gone with their task or CPU. */
	if (style.key && !elapsed.runs)
		read_rows(counters, style.key);
	getrusage(RUSAGE_CHILDREN, &earlier_children);
	cli_check(pmutrace_counters_start(counters, &cli_error));

	uint64_t start = cli_now_ns();

	cli_target_release(&target);

	uint64_t since = watch(counters, start), end = cli_now_ns();

	cli_check(pmutrace_counters_stop(counters, &cli_error));
	/* A run that was cut short would spoil the mean of the others. */
	if (since && !(cli_interrupted && elapsed.runs)) {
		style.time = interval_ms ? (end - start) / 1e9 : 0;
		take_counts(counters, end - since);
	}
	if (last_run || cli_interrupted) {
		if (since)
			print_counts();
		print_reasons(counters);
	}
	pmutrace_counters_free(counters);
	style.counters = NULL;

	int status = cli_target_close(&target);

	/* If the count of intervals ended the run, CMD's end is our doing. */
	return since ? status : 0;
}

int main(int argc, char **argv)
{
	int status = 0;

	/* Whole lines, so that they do not mix with the command's. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	parse(argc, argv);
	if (!stat_metrics_wanted() && event_text)
		resolve(event_text);
	for (uint64_t done = 0; done < runs && !cli_interrupted; done++) {
		int own = run(argv + optind, done + 1 == runs);

		status = own ? own : status;
	}
	if (elapsed.runs)
		print_counts();
	pmutrace_events_free(events);
	stat_metrics_free();
	return cli_finish(status);
}
