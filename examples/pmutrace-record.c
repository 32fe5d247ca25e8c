// SPDX-License-Identifier: MIT
/* Record kernel trace events into a trace.dat file. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>

#include <pmutrace/reader.h>
#include <pmutrace/source.h>
#include <pmutrace/timeline.h>
#include <pmutrace/tracer.h>
#include <pmutrace/writer.h>

#include "common/context.h"
#include "common/target.h"

static const char help[] =
	"usage: pmutrace-record [options] [[--] CMD [ARG...]]\n"
	"\n"
	"Record ftrace events of the whole machine until CMD ends, or until Ctrl-C. It works in\n"
	"tracefs instances of its own. The marks that CMD writes are recorded too. The options from\n"
	"-e to --user-stacks apply to the buffer that the last -B began.\n"
	"\n"
	"  -o, --output FILE      the file to write; trace.dat by default. Until the end it is\n"
	"                         FILE.partial, which can be read after a kill or a full disk\n"
	"      --overwrite        replace a FILE.partial that an earlier run left behind\n"
	"  -e, --event EVENT      SYSTEM:NAME, NAME, SYSTEM or all, with wildcards; repeatable\n"
	"  -f, --filter FILTER    an ftrace filter for the last -e, such as 'prev_pid == 1'\n"
	"  -p, --tracer TRACER    function or function_graph\n"
	"  -l, --function NAME    only these functions, with wildcards; repeatable\n"
	"  -b, --buffer-size KIB  the buffer's size for each CPU; 4096 by default\n"
	"  -C, --clock CLOCK      the trace clock; mono by default\n"
	"  -T, --stacks           record the kernel's stack after each event\n"
	"      --user-stacks      record the user stack too, and the mappings that name it\n"
	"  -B, --buffer NAME      begin another buffer\n"
	"  -F, --follow           trace only CMD\n"
	"  -P, --pid PID,...      trace only these processes\n"
	"      --tree             with -P, as -c, and the descendants that already run\n"
	"  -c, --children         with -F or -P, also the threads and processes that they start\n"
	"      --file-version N   6 or 7; 7 by default\n"
	"      --compression HOW  none, zstd or zlib\n" CLI_HELP_END;

enum {
	OPTION_FILE_VERSION = CLI_OPTION_OWN,
	OPTION_COMPRESSION,
	OPTION_USER_STACKS,
	OPTION_OVERWRITE,
	OPTION_TREE
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "filter", required_argument, NULL, 'f' },
	{ "tracer", required_argument, NULL, 'p' },
	{ "function", required_argument, NULL, 'l' },
	{ "buffer-size", required_argument, NULL, 'b' },
	{ "clock", required_argument, NULL, 'C' },
	{ "stacks", no_argument, NULL, 'T' },
	{ "buffer", required_argument, NULL, 'B' },
	{ "follow", no_argument, NULL, 'F' },
	{ "pid", required_argument, NULL, 'P' },
	{ "tree", no_argument, NULL, OPTION_TREE },
	{ "user-stacks", no_argument, NULL, OPTION_USER_STACKS },
	{ "overwrite", no_argument, NULL, OPTION_OVERWRITE },
	{ "children", no_argument, NULL, 'c' },
	{ "file-version", required_argument, NULL, OPTION_FILE_VERSION },
	{ "compression", required_argument, NULL, OPTION_COMPRESSION },
	CLI_OPTIONS_END
};

static struct buffer {
	const char *name;
	struct pmutrace_tracer_options options;
} * buffers;
static struct event {
	uint32_t buffer;
	const char *pattern, *filter;
} * events;
static uint32_t buffer_count = 1, event_count;
static const char *output = "trace.dat";
static struct pmutrace_writer_options file = { .size = sizeof(file) };
static struct cli_target target;
static bool follow, children, tree;
static struct pmutrace_tracer *tracer;
static struct pmutrace_mappings *mappings;

static uint32_t compression_of(const char *name)
{
	static const char *const names[] = { [PMUTRACE_COMPRESSION_DEFAULT] = "any",
					     [PMUTRACE_COMPRESSION_NONE] = "none",
					     [PMUTRACE_COMPRESSION_ZSTD] = "zstd",
					     [PMUTRACE_COMPRESSION_ZLIB] = "zlib" };

	for (uint32_t i = 0; i < CLI_COUNT(names); i++)
		if (!strcasecmp(name, names[i]))
			return i;
	cli_usage("--compression is none, zstd or zlib, not '%s'", name);
}

static void add_function(struct pmutrace_tracer_options *buffer, const char *name)
{
	const char *old = buffer->functions ? buffer->functions : "";
	char *list = cli_alloc(strlen(old) + strlen(name) + 2, 1);

	sprintf(list, "%s %s", old, name);
	free((void *)buffer->functions);
	buffer->functions = list;
}

static void take_option(int option)
{
	struct pmutrace_tracer_options *buffer = &buffers[buffer_count - 1].options;

	if (option == 'o')
		output = strcmp(optarg, "-") ? optarg : "/dev/stdout";
	else if (option == 'e')
		events[event_count++] = (struct event){ buffer_count - 1, optarg, NULL };
	else if (option == 'f' && (!event_count || events[event_count - 1].filter))
		cli_usage("each -f must follow an -e of its own; join conditions with && or ||");
	else if (option == 'f')
		events[event_count - 1].filter = optarg;
	else if (option == 'p')
		buffer->function_tracer = strcmp(optarg, "nop") ? optarg : NULL;
	else if (option == 'l')
		add_function(buffer, optarg);
	else if (option == 'b')
		buffer->buffer_size = cli_number("-b", optarg, 1, UINT32_MAX) * 1024;
	else if (option == 'C')
		buffer->clock = optarg;
	else if (option == 'T')
		buffer->flags |= PMUTRACE_TRACER_STACKS;
	else if (option == OPTION_USER_STACKS)
		buffer->flags |= PMUTRACE_TRACER_USER_STACKS;
	else if (option == 'B')
		buffers[buffer_count++].name = optarg;
	else if (option == 'F')
		follow = true;
	else if (option == 'P')
		cli_target_option(&target, 'p', optarg);
	else if (option == 'c')
		children = true;
	else if (option == OPTION_TREE)
		tree = true;
	else if (option == OPTION_OVERWRITE)
		file.flags |= PMUTRACE_WRITER_OVERWRITE_PARTIAL;
	else if (option == OPTION_FILE_VERSION)
		file.version = cli_number("--file-version", optarg, 6, 7);
	else if (option == OPTION_COMPRESSION)
		file.compression = compression_of(optarg);
}

static void check_options(bool command)
{
	bool anything = event_count || command;

	for (uint32_t i = 0; i < buffer_count; i++) {
		anything |= buffers[i].options.function_tracer != NULL;
		if (buffers[i].options.functions && !buffers[i].options.function_tracer)
			cli_usage("-l needs -p function or -p function_graph");
	}
	if (file.version == 6 && file.compression > PMUTRACE_COMPRESSION_NONE)
		cli_usage("version 6 cannot hold compression: use --file-version 7");
	if (!anything)
		cli_usage("nothing to record: give -e, -p, or a command that writes marks");
	if (follow && (!command || target.options.pids))
		cli_usage("-F needs a command, and does not go with -P");
	if (children && !follow && !target.options.pids)
		cli_usage("-c needs -F or -P");
	if (tree && !target.options.pids)
		cli_usage("--tree needs -P");
	if (tree)
		target.options.flags = PMUTRACE_TARGET_TREE;
	else if (!follow && !target.options.pids)
		target.options.flags = PMUTRACE_TARGET_MACHINE;
	else if (!children)
		target.options.flags = PMUTRACE_TARGET_NO_CHILDREN;
}

/* Every way out removes the instances. */
static void free_tracer(void)
{
	pmutrace_mappings_free(mappings);
	pmutrace_tracer_free(tracer);
}

static void open_tracer(struct pmutrace_context *context)
{
	atexit(free_tracer);
	for (uint32_t i = 0, index; i < buffer_count; i++) {
		struct pmutrace_tracer_options *buffer = &buffers[i].options;

		buffer->size = sizeof(*buffer);
		buffer->flags |= PMUTRACE_TRACER_IGNORE_CALLER;
		cli_check(i ? pmutrace_tracer_add_buffer(tracer, buffers[i].name, buffer, &index,
							 &cli_error) :
			      pmutrace_tracer_open(context, buffer, &tracer, &cli_error));
	}
	for (const struct event *event = events; event < events + event_count; event++)
		cli_check(pmutrace_tracer_add_events(tracer, event->buffer, event->pattern,
						     event->filter, &cli_error));
	if (setenv("PMUTRACE_MARKER", pmutrace_tracer_marker_path(tracer), 1))
		cli_fail("out of memory");
}

static void begin_file(void)
{
	int rc = pmutrace_tracer_record(tracer, output, &file, &cli_error);

	if (rc == PMUTRACE_E_BUSY && pmutrace_error_errno(cli_error) == EEXIST)
		cli_fail("%s\n  hint: --overwrite replaces it", pmutrace_error_describe(cli_error));
	cli_check(rc);
}

static void keep_mappings(void)
{
	struct pmutrace_mappings_options whose = { sizeof(whose), .target = target.handle };

	for (uint32_t i = 0; i < buffer_count && !mappings; i++)
		if (buffers[i].options.flags & PMUTRACE_TRACER_USER_STACKS)
			cli_check(pmutrace_mappings_open(tracer, &whose, &mappings, &cli_error));
}

/* Losing the names is no reason to lose the events. */
static void drain_mappings(bool last)
{
	if (!mappings || !pmutrace_mappings_drain(mappings, last, &cli_error))
		return;
	cli_warn("later user stacks may lack names: %s", pmutrace_error_describe(cli_error));
	pmutrace_error_free(cli_error);
	cli_error = NULL;
	pmutrace_mappings_free(mappings);
	mappings = NULL;
}

static int record(void)
{
	struct pollfd wanted[] = {
		{ .fd = pmutrace_reader_fd(pmutrace_tracer_reader(tracer)), .events = POLLIN },
		{ .fd = pmutrace_target_fd(target.clock), .events = POLLIN },
	};
	int rc = 0, usual = getpriority(PRIO_PROCESS, 0);

	/* On busy CPUs, waiting for a turn is what loses events. CMD keeps its own priority. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	while (!rc && cli_target_wait(&target, 0)) {
		/* A signal that came just before the wait does not end it. */
		poll(wanted, CLI_COUNT(wanted), 500);
		rc = pmutrace_tracer_drain(tracer, 0, &cli_error);
		if (!rc)
			drain_mappings(false);
	}
	setpriority(PRIO_PROCESS, 0, usual);
	if (!rc)
		drain_mappings(true);
	return rc ? rc : pmutrace_tracer_finish(tracer, &cli_error);
}

int main(int argc, char **argv)
{
	struct pmutrace_source_totals totals;
	int option;

	/* Each -e and -B takes at least one argument. */
	buffers = cli_alloc(argc + 1, sizeof(*buffers));
	events = cli_alloc(argc, sizeof(*events));
	while ((option = cli_option(argc, argv, "+o:e:f:p:l:b:C:TB:FP:ch", options, help)) != -1)
		take_option(option);
	check_options(optind < argc);
	cli_catch_signals();
	cli_survive_broken_pipes();
	open_tracer(context_get());
	begin_file();
	cli_target_open(&target, context_get(), argv + optind);
	cli_check(pmutrace_tracer_follow(tracer, target.handle, &cli_error));
	keep_mappings();
	cli_check(pmutrace_tracer_start(tracer, &cli_error));
	if (cli_interrupted)
		cli_fail("interrupted before the recording began");
	if (!target.command && !target.options.pids)
		cli_warn("recording; Ctrl-C ends it");
	cli_target_release(&target);

	if (record()) {
		/* A full disk ends the recording, and not CMD. */
		cli_warn("%s", pmutrace_error_describe(cli_error));
		if (target.command)
			cli_target_wait(&target, -1);
		cli_target_close(&target);
		return 1;
	}

	int status = cli_target_close(&target);

	cli_check(pmutrace_reader_totals(pmutrace_tracer_reader(tracer), &totals, sizeof(totals),
					 &cli_error));
	cli_warn("wrote %s; %" PRIu64 " events lost%s", output, totals.lost,
		 totals.lost ? ": use a larger buffer (-b), or fewer events" : "");
	return cli_finish(status);
}
