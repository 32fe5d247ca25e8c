// SPDX-License-Identifier: MIT
/* Answer a question about a recording, or about a target that is recorded for the purpose. */
#include <pmutrace/analysis.h>
#include <pmutrace/capture.h>
#include <pmutrace/events.h>
#include <pmutrace/profile.h>
#include <pmutrace/reader.h>
#include <pmutrace/sampler.h>
#include <pmutrace/source.h>
#include <pmutrace/timeline.h>
#include <pmutrace/tracer.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/context.h"
#include "common/export.h"
#include "common/table.h"
#include "common/target.h"

static const char help[] =
	"usage: pmutrace-analyze VIEW [OPTION]... [-i FILE]... [-- CMD [ARG]...]\n"
	"\n"
	"Answer a question about recordings. With no FILE, record what VIEW needs from CMD or\n"
	"another target; with neither, from the whole machine until Ctrl-C.\n"
	"\n"
	"  top                    the functions that take the most\n"
	"  callers FUNCTION       who calls it; the name may have * for any text\n"
	"  callees FUNCTION       what it calls\n"
	"  samples                every sample, with its stack\n"
	"  events NAME            every record of an event, with its fields\n"
	"  quality                why samples were lost, names are missing or stacks are cut\n"
	"  diff                   what changed, in recordings or outputs of pmutrace-stat -r N -j\n"
	"  states                 each stretch of a thread in one state\n"
	"  sched                  how long each thread ran, waited for a CPU and slept\n"
	"  syscalls               the time in each system call\n"
	"  io                     the time of each device's requests\n"
	"  spans                  where the time of each marked span went\n"
	"\n"
	"  -i, --input FILE       a trace.dat or perf.data file; several must be on one clock\n"
	"      --salvage          read what can be read of a cut or damaged FILE\n"
	"      --symfs DIR        look for programs and libraries under DIR\n"
	"      --clock-rate HZ    the ticks a second of a trace clock that is not in nanoseconds\n"
	"      --by WHAT          the rows of top: function, line, library, thread or process\n"
	"      --inline           treat inlined functions as calls\n"
	"      --no-parameters    leave the parameters out of C++ names\n"
	"      --start TIME       from this time on the recording's clock: 12.5, or 12500000000\n"
	"      --end TIME         until this time\n"
	"      --span NAME        only inside the marked spans of this name\n"
	"      --comm NAME        only the threads or processes of this name\n"
	"  -e, --event EVENT      what to record, or with FILE, which event; off-cpu is the time\n"
	"                         that threads wait, and wall adds their time on a CPU\n"
	"  -F, --freq HZ          record about this many samples a second\n"
	"  -c, --count N          record a sample every N occurrences\n" CLI_TABLE_HELP "\n"
	"diff takes -i BEFORE -i AFTER, or several runs a side. Its --format svg is a flame graph.\n"
	"      --before FILE      a run before the change; repeatable\n"
	"      --after FILE       a run after it; repeatable\n"
	"      --fail-above PCT   exit with 3 if the total, or an event, grew significantly and by\n"
	"                         more than PCT percent\n"
	"\n"
	"What to record. With FILE, -p and -t choose from it.\n" CLI_TARGET_HELP CONTEXT_HELP
		CLI_HELP_END;

#define STATUS_GREW 3

enum {
	OPTION_WORD = 1, /* getopt's value for an argument that is no option */
	OPTION_SALVAGE = CLI_OPTION_OWN,
	OPTION_SYMFS,
	OPTION_CLOCK_RATE,
	OPTION_BY,
	OPTION_INLINE,
	OPTION_NO_PARAMETERS,
	OPTION_START,
	OPTION_END,
	OPTION_SPAN,
	OPTION_COMM,
	OPTION_BEFORE,
	OPTION_AFTER,
	OPTION_FAIL_ABOVE
};

static const struct option long_options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "salvage", no_argument, NULL, OPTION_SALVAGE },
	{ "symfs", required_argument, NULL, OPTION_SYMFS },
	{ "clock-rate", required_argument, NULL, OPTION_CLOCK_RATE },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "inline", no_argument, NULL, OPTION_INLINE },
	{ "no-parameters", no_argument, NULL, OPTION_NO_PARAMETERS },
	{ "start", required_argument, NULL, OPTION_START },
	{ "end", required_argument, NULL, OPTION_END },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "comm", required_argument, NULL, OPTION_COMM },
	{ "event", required_argument, NULL, 'e' },
	{ "freq", required_argument, NULL, 'F' },
	{ "count", required_argument, NULL, 'c' },
	{ "before", required_argument, NULL, OPTION_BEFORE },
	{ "after", required_argument, NULL, OPTION_AFTER },
	{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
	CLI_TABLE_OPTIONS,
	CLI_TARGET_OPTIONS,
	CONTEXT_OPTIONS,
	CLI_OPTIONS_END,
};

struct view {
	const char *name;
	void (*answer)(void);
	const char *needs; /* what must follow the name, or NULL */
	/* Which of the library's questions it asks, where several views share the answer() above.
	 */
	__typeof__(pmutrace_profile_top) *of_profile;
	__typeof__(pmutrace_profile_callers) *of_function;
	uint32_t of_timeline;
};

struct paths {
	const char **all;
	size_t count;
};

/* What the command line says. */
static const struct view *view;
static const char *subject;
static char **command;
static struct paths inputs, sides[2];
static struct pmutrace_analysis_options question = { sizeof(question) };
static struct pmutrace_reader_options reading = { sizeof(reading) };
static struct pmutrace_sampler_options sampling = { sizeof(sampling) };
static struct pmutrace_import_options import = { sizeof(import) };
static struct cli_target target;
static struct cli_table output;
static uint32_t graph_format;
static double fail_above = -1;

/* What is freed at exit. A tracer's instance would outlive an exit on a failure. */
static struct pmutrace_reader **readers;
static struct pmutrace_profile *profile;
static struct pmutrace_capture *capture;
static struct pmutrace_tracer *tracer;
static struct pmutrace_table *table;
static struct pmutrace_diff *diff;
static int status;

static void free_all(void)
{
	pmutrace_capture_free(capture);
	pmutrace_tracer_free(tracer);
	pmutrace_table_free(table);
	pmutrace_diff_free(diff);
	pmutrace_profile_free(profile);
	for (size_t i = 0; readers[i]; i++)
		pmutrace_reader_free(readers[i]);
}

static void open_inputs(void)
{
	for (size_t i = 0; i < inputs.count; i++)
		cli_check(pmutrace_reader_open(context_get(), inputs.all[i], &reading, &readers[i],
					       &cli_error));
	cli_catch_signals_briefly();
}

static void open_target(void)
{
	if (question.span || view->of_timeline == PMUTRACE_VIEW_SPANS) {
		if (!command || !*command || target.options.pids || target.options.tids)
			cli_usage("spans need -- CMD, and no -p or -t: a program that already runs "
				  "cannot be given PMUTRACE_MARKER");
		cli_check(pmutrace_tracer_open(context_get(), NULL, &tracer, &cli_error));
		if (setenv("PMUTRACE_MARKER", pmutrace_tracer_marker_path(tracer), 1))
			cli_fail("out of memory");
	}
	cli_survive_broken_pipes();
	cli_target_open(&target, context_get(), command);
	if (!target.command && isatty(STDERR_FILENO))
		cli_warn("recording until Ctrl-C");
}

static void close_target(void)
{
	cli_target_wait(&target, 0);
	status = cli_target_close(&target);
}

/* Ctrl-C ends the recording. It must not also cancel the answer. */
static void record(struct pmutrace_capture_options options)
{
	open_target();
	options.size = sizeof(options);
	options.flags |= PMUTRACE_CAPTURE_THREAD;
	options.target = target.handle;
	options.sampling = &sampling;
	options.tracer = tracer;
	cli_check(pmutrace_capture_open(context_get(), &options, &capture, &cli_error));
	cli_check(pmutrace_capture_start(capture, &cli_error));
	cli_target_release(&target);
	cli_check(pmutrace_capture_run(capture, target.clock, cli_job(), &cli_error));
	close_target();
	question.job = NULL;
}

static void fill_profile(void)
{
	const char *event = question.event;
	bool waits = event && (!strcmp(event, "off-cpu") || !strcmp(event, "wall"));

	import.symfs = question.symfs;
	import.clock_hz = question.clock_hz;
	question.symfs = NULL;
	question.clock_hz = 0;
	if (question.by != PMUTRACE_TOP_BY_LINE && !(question.flags & PMUTRACE_ANALYSIS_INLINED))
		import.flags |= PMUTRACE_IMPORT_NO_LINES;
	cli_check(pmutrace_profile_new(context_get(), NULL, &profile, &cli_error));
	if (!inputs.count) {
		question.event = waits ? event : NULL;
		record((struct pmutrace_capture_options){
			.flags = waits ? PMUTRACE_CAPTURE_OFF_CPU : 0,
			.events = waits ? NULL : event,
			.import = &import,
			.profile = profile });
		return;
	}
	open_inputs();
	import.flags |= waits ? PMUTRACE_IMPORT_OFF_CPU : 0;
	import.job = question.job;
	for (size_t i = 0; i < inputs.count; i++) {
		int rc = pmutrace_profile_import(profile, readers[i], -1, &import, &cli_error);

		if (rc && inputs.count > 1)
			cli_warn("in %s:", inputs.all[i]);
		cli_check(rc);
	}
}

static void ask_profile(void)
{
	fill_profile();
	if (view->of_function)
		cli_check(view->of_function(profile, subject, &question, &table, &cli_error));
	else
		cli_check(view->of_profile(profile, &question, &table, &cli_error));
}

static int try_event(const char *name)
{
	struct pmutrace_events *events = NULL;
	int rc = pmutrace_events_resolve(context_get(), name, NULL, &events, NULL);

	pmutrace_events_free(events);
	return rc;
}

/* A file's tracepoints are found without their system, so the machine's should be too. */
static const char *event_to_record(void)
{
	static char in_any_system[256];

	if (question.event || strpbrk(subject, ":/") || try_event(subject) != PMUTRACE_E_NOT_FOUND)
		return question.event ?: subject;
	snprintf(in_any_system, sizeof(in_any_system), "*:%s", subject);
	return try_event(in_any_system) == PMUTRACE_E_NOT_FOUND ? subject : in_any_system;
}

static void ask_events(void)
{
	char path[32];

	if (!inputs.count) {
		FILE *scratch = tmpfile();

		if (!scratch)
			cli_fail("cannot make a temporary file: %m");
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(scratch));
		record((struct pmutrace_capture_options){ .flags = PMUTRACE_CAPTURE_NO_STACKS,
							  .events = event_to_record(),
							  .path = path });
		question.event = NULL;
		inputs.all[inputs.count++] = path;
	}
	open_inputs();
	cli_check(pmutrace_reader_narrowed_table(readers, inputs.count, subject, &question, &table,
						 &cli_error));
}

static void ask_timeline(void)
{
	struct pmutrace_timeline_options options = { sizeof(options), PMUTRACE_TIMELINE_THREAD };

	if (inputs.count) {
		open_inputs();
		cli_check(pmutrace_timeline_read(readers, inputs.count, view->of_timeline,
						 &question, &table, &cli_error));
		return;
	}
	open_target();
	options.tracer = tracer;
	options.until = target.clock;

	bool recorded = cli_succeeded(pmutrace_timeline_record(
		target.handle, view->of_timeline, &options, &question, &table, &cli_error));

	close_target();
	/* A command that could not be run has the shell's status for that. */
	if (!recorded)
		exit(status == 126 || status == 127 ? status : 1);
}

static void judge(void)
{
	struct pmutrace_diff_verdict verdict;

	cli_check(pmutrace_diff_judge(diff, &verdict, sizeof(verdict), &cli_error));
	/* The margin keeps an exact growth of PCT from failing by a rounding error. */
	if (!verdict.significant || 100 * verdict.change <= fail_above + 1e-9)
		return;
	if (verdict.before > 0)
		cli_warn("%s grew by %.1f%%, which is above %g%%", verdict.name,
			 100 * verdict.change, fail_above);
	else
		cli_warn("%s grew from 0 to %g", verdict.name, verdict.after);
	status = STATUS_GREW;
}

static void ask_diff(void)
{
	struct pmutrace_export_options graph = { sizeof(graph), .format = graph_format,
						 .job = question.job };
	bool to_file = output.path && strcmp(output.path, "-") != 0;

	cli_catch_signals_briefly();
	cli_check(pmutrace_diff_new(context_get(), NULL, &diff, &cli_error));
	for (uint32_t side = 0; side < CLI_COUNT(sides); side++)
		for (size_t i = 0; i < sides[side].count; i++)
			cli_check(pmutrace_diff_add_file(diff, side, sides[side].all[i], &question,
							 &cli_error));
	graph.flags = question.flags & PMUTRACE_ANALYSIS_INLINED ? PMUTRACE_EXPORT_INLINED : 0;
	if (graph_format)
		cli_check(pmutrace_diff_export(diff, to_file ? output.path : "/dev/stdout", &graph,
					       &cli_error));
	else
		cli_check(pmutrace_diff_table(diff, &table, &cli_error));
}

static const struct view views[] = {
	{ "top", ask_profile, .of_profile = pmutrace_profile_top },
	{ "callers", ask_profile, "a function", .of_function = pmutrace_profile_callers },
	{ "callees", ask_profile, "a function", .of_function = pmutrace_profile_callees },
	{ "samples", ask_profile, .of_profile = pmutrace_profile_samples },
	{ "quality", ask_profile, .of_profile = pmutrace_profile_quality },
	{ "events", ask_events, "an event" },
	{ "diff", ask_diff },
	{ "states", ask_timeline, .of_timeline = PMUTRACE_VIEW_STATES },
	{ "sched", ask_timeline, .of_timeline = PMUTRACE_VIEW_SCHED },
	{ "syscalls", ask_timeline, .of_timeline = PMUTRACE_VIEW_SYSCALLS },
	{ "io", ask_timeline, .of_timeline = PMUTRACE_VIEW_IO },
	{ "spans", ask_timeline, .of_timeline = PMUTRACE_VIEW_SPANS },
};

/* False if it is the first word of CMD. */
static bool take_word(const char *word)
{
	if (view && view->needs && !subject) {
		subject = word;
		return true;
	}
	if (view)
		return false;
	for (view = views; view < views + CLI_COUNT(views); view++)
		if (!strcmp(view->name, word))
			return true;
	cli_usage("'%s' is not a view", word);
}

static uint32_t parse_grouping(const char *name)
{
	static const char *const names[] = { "function", "line", "library", "thread", "process" };

	for (uint32_t by = 0; by < CLI_COUNT(names); by++)
		if (!strcmp(name, names[by]))
			return by;
	cli_usage("--by is function, line, library, thread or process, not '%s'", name);
}

static double parse_percent(const char *text)
{
	size_t length = strspn(text, "0123456789.");
	char *end;
	double percent = strtod(text, &end);

	if (!length || end != text + length || (*end && strcmp(end, "%") != 0))
		cli_usage("--fail-above takes a percentage such as 5 or 2.5, not '%s'", text);
	return percent;
}

static uint32_t graph_named(const char *name)
{
	return !strcmp(name, "svg")    ? PMUTRACE_EXPORT_SVG :
	       !strcmp(name, "folded") ? PMUTRACE_EXPORT_FOLDED :
					 0;
}

static void add_path(struct paths *paths, const char *path)
{
	paths->all[paths->count++] = strcmp(path, "-") ? path : "/dev/stdin";
}

static void set_once(const char *option, const char **text, const char *value)
{
	if (*text)
		cli_usage("%s may be given only once", option);
	*text = value;
}

static void take_option(int option, const char *value)
{
	if (option == 'i')
		add_path(&inputs, value);
	else if (option == OPTION_BEFORE || option == OPTION_AFTER)
		add_path(&sides[option == OPTION_AFTER], value);
	else if (option == OPTION_SALVAGE)
		reading.flags |= PMUTRACE_READER_SALVAGE;
	else if (option == OPTION_SYMFS)
		question.symfs = value;
	else if (option == OPTION_CLOCK_RATE)
		question.clock_hz = cli_number("--clock-rate", value, 1, UINT64_MAX);
	else if (option == OPTION_BY)
		question.by = parse_grouping(value);
	else if (option == OPTION_INLINE)
		question.flags |= PMUTRACE_ANALYSIS_INLINED;
	else if (option == OPTION_NO_PARAMETERS)
		import.flags |= PMUTRACE_IMPORT_NO_PARAMETERS;
	else if (option == OPTION_START)
		question.start_ns = cli_time("--start", value);
	else if (option == OPTION_END && !(question.end_ns = cli_time("--end", value)))
		cli_usage("--end must be above 0");
	else if (option == OPTION_SPAN)
		set_once("--span", &question.span, value);
	else if (option == OPTION_COMM)
		set_once("--comm", &question.comm, value);
	else if (option == 'e')
		set_once("-e", &question.event, value);
	else if (option == 'F')
		sampling.frequency_hz = cli_number("-F", value, 1, INT32_MAX);
	else if (option == 'c')
		sampling.period = cli_number("-c", value, 1, INT64_MAX);
	else if (option == OPTION_FAIL_ABOVE)
		fail_above = parse_percent(value);
	else if (option == CLI_OPTION_FORMAT && graph_named(value))
		graph_format = graph_named(value);
	else if (!cli_table_option(&output, option, value) && !context_option(option, value))
		cli_target_option(&target, option, value);
}

static void check_diff(void)
{
	const char *ending = output.path ? strrchr(output.path, '.') : NULL;

	if (inputs.count == 2 && !sides[0].count && !sides[1].count) {
		add_path(&sides[0], inputs.all[0]);
		add_path(&sides[1], inputs.all[1]);
	} else if (inputs.count || !sides[0].count || !sides[1].count) {
		cli_usage("diff takes -i BEFORE -i AFTER, or --before and --after for each run");
	}
	if (reading.flags)
		cli_usage("diff has no --salvage: a part of a run would weigh too little");
	if (ending && !output.has_format && !graph_format)
		graph_format = graph_named(ending + 1);
}

/* With files, -p and -t narrow the question, and nothing is recorded. */
static void check_files(void)
{
	struct cli_target rest = target;

	question.pids = target.options.pids;
	question.pid_count = target.options.pid_count;
	question.tids = target.options.tids;
	question.tid_count = target.options.tid_count;
	rest.options.pids = rest.options.tids = NULL;
	if (*command)
		cli_usage("unexpected argument '%s': name each file with its own option", *command);
	if (cli_target_given(&rest) || rest.options.flags || sampling.frequency_hz ||
	    sampling.period)
		cli_usage("-a, -C, -G, -u, -F, -c and --tree are for recording, not for files");
}

static void check_options(void)
{
	if (!view)
		cli_usage("name a view, such as top");
	if (view->needs && !subject)
		cli_usage("%s needs the name of %s", view->name, view->needs);
	if (view->answer == ask_diff)
		check_diff();
	else if (sides[0].count || sides[1].count || fail_above >= 0 || graph_format)
		cli_usage("--before, --after, --fail-above and flame graphs are for diff");
	if (question.by && view->of_profile != pmutrace_profile_top &&
	    !(view->answer == ask_diff && question.by == PMUTRACE_TOP_BY_LIBRARY))
		cli_usage("--by is for top, and diff may be by library");
	if (import.flags && view->answer != ask_profile)
		cli_usage("%s has no --no-parameters", view->name);
	if (question.end_ns && question.end_ns < question.start_ns)
		cli_usage("--end comes before --start");
	if (sampling.frequency_hz && sampling.period)
		cli_usage("give -F or -c, not both");
	if (inputs.count || sides[0].count)
		check_files();
	else if (reading.flags)
		cli_usage("--salvage needs -i");
	else if (view->of_timeline && (question.event || sampling.frequency_hz || sampling.period))
		cli_usage("%s chooses its own events, so it takes no -e, -F or -c", view->name);
	else if (*command && strchr(*command, '.') && !access(*command, R_OK) &&
		 access(*command, X_OK))
		cli_usage("%s is not a program: name a recording with -i", *command);
	if (output.path)
		cli_export_check_path(output.path);
}

static void parse(int argc, char **argv)
{
	const char *letters = "-i:e:F:c:" CLI_TABLE_LETTERS CLI_TARGET_LETTERS;

	inputs.all = cli_alloc(argc, sizeof(char *));
	sides[0].all = cli_alloc(argc, sizeof(char *));
	sides[1].all = cli_alloc(argc, sizeof(char *));
	readers = cli_alloc(argc + 1, sizeof(void *));
	for (int option; (option = cli_option(argc, argv, letters, long_options, help)) != -1;) {
		if (option != OPTION_WORD) {
			take_option(option, optarg);
		} else if (!take_word(optarg)) {
			optind--;
			break;
		}
	}
	command = argv + optind;
	check_options();
}

int main(int argc, char **argv)
{
	const struct pmutrace_error *damage;

	parse(argc, argv);
	question.job = cli_job();
	atexit(free_all);
	view->answer();
	if (table)
		cli_write_table(&output, table);
	for (size_t i = 0; readers[i]; i++)
		for (size_t j = 0; (damage = pmutrace_reader_damage(readers[i], j)); j++)
			cli_warn("not salvaged: %s", pmutrace_error_message(damage));
	if (fail_above >= 0)
		judge();
	return cli_finish(status);
}
