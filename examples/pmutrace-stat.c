// SPDX-License-Identifier: MIT
/* Count events for a command, tasks or CPUs. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pmutrace/counters.h>
#include <pmutrace/events.h>
#include <pmutrace/io.h>
#include <pmutrace/stat.h>
#include <pmutrace/table.h>

#include "common/context.h"
#include "common/stat_metrics.h"
#include "common/table.h"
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
	"  -r, --repeat N         run CMD N times, and print means; with -j, also each run\n"
	"  -A, --no-aggr          a line for each CPU\n"
	"      --per-core         a line for each core\n"
	"      --per-socket       a line for each socket\n"
	"      --per-thread       a line for each thread\n"
	"      --per-process      a line for each process\n"
	"      --per-cgroup       a line for each cgroup of the machine, or at and below -G\n"
	"      --subtrees         with that, each cgroup's line holds those below it too\n"
	"      --split            split any group that does not fit the hardware\n"
	"  -x, --field-separator SEP  print values with SEP between them\n"
	"  -j, --json             print a JSON object on each line\n"
	"      --format FORMAT    text, csv, json or prometheus, which a FILE.prom also chooses. That\n"
	"                         has totals, and with -I it replaces FILE at each interval\n"
	"  -o, --output FILE      print to FILE, or with - to standard output\n" CONTEXT_HELP
		CLI_HELP_END;

enum {
	OPTION_INTERVAL_COUNT = CLI_OPTION_OWN,
	OPTION_SPLIT,
	OPTION_SUBTREES,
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
	{ "per-process", no_argument, NULL, OPTION_BY + PMUTRACE_BY_PROCESS },
	{ "per-cgroup", no_argument, NULL, OPTION_BY + PMUTRACE_BY_CGROUP },
	{ "subtrees", no_argument, NULL, OPTION_SUBTREES },
	{ "format", required_argument, NULL, CLI_OPTION_FORMAT },
	{ "split", no_argument, NULL, OPTION_SPLIT },
	{ "field-separator", required_argument, NULL, 'x' },
	{ "json", no_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	STAT_METRIC_OPTIONS,
	CLI_TARGET_OPTIONS,
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

#define DEFAULT_EVENTS \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

static struct cli_target target;
static struct pmutrace_layout_options layout = { .size = sizeof(layout) };
static uint32_t key, flags = PMUTRACE_COUNTERS_PARTIAL;
static char *event_text;
static const char *output;
/* A file is replaced whole, unless it gets intervals as they come, or is not ours to replace. */
static bool in_place;
static bool has_format;
static uint64_t interval_ms, interval_limit, runs = 1;

static struct pmutrace_events *events;
static struct pmutrace_stat *means;
static uint64_t runs_taken; /* and not yet printed */
static struct rusage earlier_children; /* such as perf, run for an event's name */

static void set_key(uint32_t wanted)
{
	if (key && key != wanted)
		cli_usage("give only one of -A and the --per options");
	key = wanted;
	if (key <= PMUTRACE_BY_SOCKET)
		flags |= PMUTRACE_COUNTERS_PER_CPU;
}

static void set_format(const char *name)
{
	uint32_t format = cli_format_named(name);

	if (has_format && layout.format != format)
		cli_usage("give only one of -x, -j and --format");
	layout.format = format;
	has_format = true;
}

static void settle_options(bool has_command)
{
	const char *ending = output ? strrchr(output, '.') : NULL;

	if (layout.separator && !*layout.separator)
		cli_usage("-x needs a separator");
	if (layout.separator)
		set_format("csv");
	if (!has_format && ending && !strcmp(ending, ".prom"))
		set_format("prometheus");
	if (runs > 1 && (!has_command || interval_ms))
		cli_usage("-r needs a command, and does not go with -I");
	if (interval_limit && !interval_ms)
		cli_usage("--interval-count needs -I");
	if (flags & PMUTRACE_COUNTERS_SUBTREES && key != PMUTRACE_BY_CGROUP)
		cli_usage("--subtrees needs --per-cgroup");
	if (key == PMUTRACE_BY_CGROUP && (target.options.pids || target.options.tids))
		cli_usage("--per-cgroup does not go with -p or -t");
	if (key == PMUTRACE_BY_CGROUP && !cli_target_given(&target))
		target.options.flags |= PMUTRACE_TARGET_MACHINE;
	if (key == PMUTRACE_BY_CGROUP)
		flags |= PMUTRACE_COUNTERS_PER_CGROUP;
	else
		layout.cgroup = target.options.cgroup;
	target.quiet = layout.format != PMUTRACE_TABLE_TEXT && !output;
}

static void parse(int argc, char **argv)
{
	int option;

	while ((option = cli_option(argc, argv, "+e:M:iI:r:Ax:jo:h" CLI_TARGET_LETTERS, options,
				    help)) != -1) {
		if (option == 'e')
			metric_join(&event_text, optarg);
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
			layout.separator = strcmp(optarg, "\\t") ? optarg : "\t";
		else if (option == 'j' || option == CLI_OPTION_FORMAT)
			set_format(option == 'j' ? "json" : optarg);
		else if (option == OPTION_SUBTREES)
			flags |= PMUTRACE_COUNTERS_SUBTREES;
		else if (option == 'o')
			output = optarg;
		else if (!cli_target_option(&target, option, optarg) &&
			 !stat_metrics_option(option, optarg))
			context_option(option, optarg);
	}
	settle_options(optind < argc);
}

static bool follows_tasks(void)
{
	return target.options.pids || target.options.tids ||
	       (target.command && !cli_target_given(&target));
}

static void resolve(const char *text)
{
	cli_check(pmutrace_events_resolve(context_get(), text, NULL, &events, &cli_error));
}

static const struct pmutrace_events *counted(void)
{
	return stat_metrics_planned() ? pmutrace_metrics_events(stat_metrics_planned()) : events;
}

static struct pmutrace_counters *open_counters(void)
{
	struct pmutrace_counters_options how = { sizeof(how), flags, target.handle };
	struct pmutrace_counters *counters;

	if (key == PMUTRACE_BY_PROCESS && !follows_tasks())
		how.flags |= PMUTRACE_COUNTERS_PER_PROCESS;
	/* A metric's formula can depend on the target. */
	if (stat_metrics_wanted() && !stat_metrics_planned())
		stat_metrics_resolve(target.handle, event_text);
	else if (!counted())
		resolve(follows_tasks() ? "task-clock," DEFAULT_EVENTS :
					  "cpu-clock," DEFAULT_EVENTS);
	cli_check(pmutrace_counters_open(counted(), &how, &counters, &cli_error));
	return counters;
}

/* A read is what learns names and topology before they are gone, and takes in a new CPU. */
static void look(struct pmutrace_counters *counters)
{
	struct pmutrace_table *table;

	cli_check(pmutrace_counters_table(counters, key, &table, &cli_error));
	pmutrace_table_free(table);
}

static void open_output(void)
{
	int fd = output && strcmp(output, "-") != 0 ?
			 open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) :
			 dup(output ? STDOUT_FILENO : STDERR_FILENO);

	if (fd < 0)
		cli_fail("cannot write %s: %s", output ? output : "the counts", strerror(errno));
	cli_check(pmutrace_io_from_fd(fd, &layout.io, &cli_error));
	close(fd);
}

/* Find out now whether the counts can be written, but leave a file alone until there are some. */
static void check_output(void)
{
	struct stat status;
	bool exists = output && !lstat(output, &status);
	int errnum = !output || exists || errno == ENOENT ? 0 : errno;
	bool is_file = exists && !stat(output, &status) && S_ISREG(status.st_mode);

	if (!output || !strcmp(output, "-") || (exists && !is_file)) {
		open_output();
		return;
	}

	char *copy = strcpy(cli_alloc(strlen(output) + 1, 1), output);
	const char *directory = dirname(copy);

	if (!errnum && euidaccess(exists ? output : directory, W_OK))
		errnum = errno;
	in_place = interval_ms ||
		   (exists && (status.st_uid != geteuid() || euidaccess(directory, W_OK)));
	/* A scraper must never find half a file. */
	if (layout.format == PMUTRACE_TABLE_PROMETHEUS) {
		in_place = false;
		if (!errnum && euidaccess(directory, W_OK))
			errnum = errno;
	}
	free(copy);
	if (errnum)
		cli_fail("cannot write %s: %s", output, strerror(errnum));
}

static void take_counts(struct pmutrace_counters *counters, uint64_t elapsed_ns)
{
	cli_check(
		pmutrace_stat_add(means, counters, stat_metrics_planned(), elapsed_ns, &cli_error));
	runs_taken++;
}

/* The caller frees it. */
static char *title(void)
{
	const struct pmutrace_target_options *given = &target.options;
	const char *place[] = { given->cgroup	? given->cgroup :
				given->user	? given->user :
				follows_tasks() ? "the given tasks" :
				given->cpus	? "the given CPUs" :
						  "system wide",
				NULL };
	const char *const *words = target.command && !cli_target_given(&target) ?
					   (const char *const *)target.command :
					   place;
	size_t size = 1;

	for (size_t i = 0; words[i]; i++)
		size += strlen(words[i]) + 1;

	char *text = cli_alloc(size, 1), *end = text;

	for (size_t i = 0; words[i]; i++)
		end += sprintf(end, "%s%s", i ? " " : "", words[i]);
	return text;
}

static uint64_t ns_between(struct timeval from, struct timeval to)
{
	return ((to.tv_sec - from.tv_sec) * 1000000LL + to.tv_usec - from.tv_usec) * 1000;
}

static void print_counts(void)
{
	static bool printed;
	char *heading = interval_ms ? NULL : title();
	struct rusage now;

	layout.flags = stat_metrics_only() ? PMUTRACE_LAYOUT_METRICS_ONLY : 0;
	if (interval_ms && !printed)
		layout.flags |= PMUTRACE_LAYOUT_HEADINGS;
	if (runs == 1 && !cli_target_given(&target) && target.command && target.status >= 0 &&
	    !getrusage(RUSAGE_CHILDREN, &now)) {
		layout.flags |= PMUTRACE_LAYOUT_CPU_TIMES;
		layout.user_ns = ns_between(earlier_children.ru_utime, now.ru_utime);
		layout.system_ns = ns_between(earlier_children.ru_stime, now.ru_stime);
	}
	layout.title = heading;
	if (in_place && !layout.io)
		open_output();
	cli_check(pmutrace_stat_write(means, output, &layout, &cli_error));
	pmutrace_stat_reset(means);
	free(heading);
	printed = true;
	runs_taken = 0;
}

/* Whether saying the first has said the second too. */
static bool same_cause(const struct pmutrace_error *first, const struct pmutrace_error *second)
{
	uint32_t reason = pmutrace_error_reason(first);
	bool of_the_event = reason == PMUTRACE_REASON_NONE || reason == PMUTRACE_REASON_NO_EVENT ||
			    reason == PMUTRACE_REASON_NO_FEATURE;

	return first && reason == pmutrace_error_reason(second) &&
	       (!of_the_event ||
		!strcmp(pmutrace_error_message(first), pmutrace_error_message(second)));
}

static void print_line(const char *marker, const char *label, const char *text)
{
	fprintf(stderr, "%s%s: ", marker, label);
	cli_print_text(stderr, text);
	fputc('\n', stderr);
}

/* A cause that several events share is given once. Standard error may be meant for a parser. */
static void print_reasons(struct pmutrace_counters *counters)
{
	const char *marker =
		layout.format == PMUTRACE_TABLE_TEXT || layout.format == PMUTRACE_TABLE_JSON ? "" :
											       "# ";
	static bool said;

	if (said || (layout.format == PMUTRACE_TABLE_JSON && !output))
		return;
	said = true;
	for (size_t i = 0; i < pmutrace_metrics_count(stat_metrics_planned()); i++) {
		const struct pmutrace_error *reason =
			pmutrace_metrics_reason(stat_metrics_planned(), i);

		if (reason)
			print_line(marker, "pmutrace-stat", pmutrace_error_message(reason));
	}
	for (size_t i = 0; i < pmutrace_events_count(counted()); i++) {
		const struct pmutrace_error *reason = pmutrace_counters_reason(counters, i);
		size_t before = 0;

		while (reason && before < i &&
		       !same_cause(pmutrace_counters_reason(counters, before), reason))
			before++;
		if (!reason || before < i)
			continue;
		print_line(marker, "pmutrace-stat", pmutrace_error_message(reason));
		if (*pmutrace_error_hint(reason))
			print_line(marker, "  hint", pmutrace_error_hint(reason));
		if (*cli_flag_hint(reason))
			print_line(marker, "  hint", cli_flag_hint(reason));
	}
}

/* Wait for the end, printing each interval. Returns when the last interval began, or 0 if done. */
static uint64_t watch(struct pmutrace_counters *counters, uint64_t start)
{
	uint64_t period = interval_ms * 1000000, last = start;

	if (!period) {
		while (cli_target_wait(&target, follows_tasks() && !key ? -1 : 1000))
			look(counters);
		return start;
	}
	for (uint64_t done = 0; !interval_limit || done < interval_limit; done++) {
		uint64_t left = period - (cli_now_ns() - start) % period;

		if (!cli_target_wait(&target, (left + 999999) / 1000000))
			return last;

		uint64_t now = cli_now_ns();

		layout.time_ns = now - start;
		take_counts(counters, now - last);
		print_counts();
		/* An agent may never reach its end. */
		if (!done && layout.format == PMUTRACE_TABLE_PROMETHEUS)
			print_reasons(counters);
		last = now;
	}
	return 0;
}

static int run(char **command, bool last_run)
{
	cli_target_open(&target, context_get(), command);
	if (key == PMUTRACE_BY_THREAD && !follows_tasks())
		cli_usage("--per-thread needs -p, -t or a command");

	struct pmutrace_counters *counters = open_counters();

	if (key && !runs_taken)
		look(counters);
	getrusage(RUSAGE_CHILDREN, &earlier_children);
	cli_check(pmutrace_counters_start(counters, &cli_error));

	uint64_t start = cli_now_ns();

	cli_target_release(&target);

	uint64_t since = watch(counters, start), end = cli_now_ns();

	cli_check(pmutrace_counters_stop(counters, &cli_error));
	/* A run that was cut short would spoil the mean of the others. */
	if (since && !(cli_interrupted && runs_taken)) {
		layout.time_ns = interval_ms ? end - start : 0;
		take_counts(counters, end - since);
	}
	if (last_run || cli_interrupted) {
		if (since)
			print_counts();
		print_reasons(counters);
	}
	pmutrace_counters_free(counters);

	int status = cli_target_close(&target);

	/* If the count of intervals ended the run, CMD's end is our doing. */
	return since ? status : 0;
}

/* Keys that come and go must be freed. Prometheus wants totals, and the others each interval's own.
 */
static uint32_t read_mode(void)
{
	if (layout.format == PMUTRACE_TABLE_PROMETHEUS)
		return key | (key == PMUTRACE_BY_CGROUP ? PMUTRACE_READ_PRUNE : 0);
	return key | (key >= PMUTRACE_BY_PROCESS ? PMUTRACE_READ_RESET : PMUTRACE_READ_INTERVAL);
}

int main(int argc, char **argv)
{
	int status = 0;

	/* Whole lines, so that they do not mix with the command's. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	parse(argc, argv);

	struct pmutrace_stat_options how = { sizeof(how), .mode = read_mode() };

	cli_check(pmutrace_stat_new(&how, &means, &cli_error));
	if (!stat_metrics_wanted() && event_text)
		resolve(event_text);
	check_output();
	for (uint64_t done = 0; done < runs && !cli_interrupted; done++) {
		int own = run(argv + optind, done + 1 == runs);

		status = own ? own : status;
	}
	if (runs_taken)
		print_counts();
	pmutrace_stat_free(means);
	pmutrace_io_free(layout.io);
	pmutrace_events_free(events);
	stat_metrics_free();
	return cli_finish(status);
}
