// SPDX-License-Identifier: MIT
#include "target.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* A signal that comes just before a wait does not end it, so no wait is longer than this. */
#define LONGEST_WAIT_MS 500
/* How long CMD has to end after each signal, before it is sent a stronger one. */
#define GRACE_MS 2000

static void add_ids(const char *option, const char *list, const int32_t **ids, size_t *count)
{
	int32_t *more = cli_alloc(*count + strlen(list) + 1, sizeof(*more));
	char *copy = strcpy(cli_alloc(strlen(list) + 1, 1), list);

	if (*count)
		memcpy(more, *ids, *count * sizeof(*more));
	for (char *rest = copy; rest;)
		more[(*count)++] = cli_number(option, strsep(&rest, ","), 1, INT32_MAX);
	free(copy);
	free((void *)*ids);
	*ids = more;
}

bool cli_target_option(struct cli_target *target, int option, const char *argument)
{
	struct pmutrace_target_options *options = &target->options;

	/* In perf each -G is for its own events, so taking the last would count the wrong thing. */
	if ((option == 'G' && options->cgroup) || (option == 'u' && options->user))
		cli_usage("-%c may be given only once", option);
	if (option == 'p')
		add_ids("-p", argument, &options->pids, &options->pid_count);
	else if (option == 't')
		add_ids("-t", argument, &options->tids, &options->tid_count);
	else if (option == CLI_OPTION_TREE)
		options->flags |= PMUTRACE_TARGET_TREE;
	else if (option == 'a')
		options->flags |= PMUTRACE_TARGET_MACHINE;
	else if (option == 'C')
		options->cpus = argument;
	else if (option == 'G')
		options->cgroup = argument;
	else if (option == 'u')
		options->user = argument;
	else
		return false;
	return true;
}

bool cli_target_given(const struct cli_target *target)
{
	const struct pmutrace_target_options *options = &target->options;

	return options->pids || options->tids || options->cpus || options->cgroup ||
	       options->user || (options->flags & PMUTRACE_TARGET_MACHINE);
}

static struct pmutrace_target *make(struct pmutrace_context *context,
				    struct pmutrace_target_options options)
{
	struct pmutrace_target *made = NULL;

	options.size = sizeof(options);
	options.flags |= PMUTRACE_TARGET_USER_FALLBACK;

	int rc = pmutrace_target_new(context, &options, &made, &cli_error);

	if (rc == PMUTRACE_E_INVALID || rc == PMUTRACE_E_SYNTAX)
		cli_usage("%s", pmutrace_error_describe(cli_error));
	cli_check(rc);
	return made;
}

static void advise_tree(const struct cli_target *target)
{
	static bool advised;
	size_t omitted = 0;

	if (advised || target->quiet || pmutrace_target_omitted(target->handle, &omitted, NULL) ||
	    !omitted)
		return;
	cli_warn("%zu %s left out; add --tree to include %s", omitted,
		 omitted > 1 ? "child processes already run, and are" :
			       "child process already runs, and is",
		 omitted > 1 ? "them" : "it");
	advised = true;
}

void cli_target_open(struct cli_target *target, struct pmutrace_context *context, char **command)
{
	struct pmutrace_target_options options = target->options;
	bool given = cli_target_given(target);
	static struct rlimit files;

	target->command = command && *command ? command : NULL;
	target->status = -1;
	if ((options.flags & PMUTRACE_TARGET_TREE) && !options.pids)
		cli_usage("--tree needs processes to start from");
	/* As in perf, -a beside a cgroup or a user adds nothing. */
	if (options.cgroup || options.user)
		options.flags &= ~PMUTRACE_TARGET_MACHINE;
	if (!given && !target->command)
		options.flags |= PMUTRACE_TARGET_MACHINE;
	/* If SIGCHLD is ignored, CMD's status is thrown away. */
	signal(SIGCHLD, SIG_DFL);
	if (files.rlim_max)
		setrlimit(RLIMIT_NOFILE, &files);
	target->handle = target->clock = given || !target->command ? make(context, options) : NULL;
	if (options.pids)
		advise_tree(target);
	if (target->command)
		target->clock = make(context, (struct pmutrace_target_options){
						      .flags = given ? 0 : options.flags,
						      .command = (const char *const *)command });
	if (!target->handle)
		target->handle = target->clock;
	/* Many threads or CPUs need many descriptors. CMD keeps the limit that we were given. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	cli_catch_signals();
}

void cli_target_release(struct cli_target *target)
{
	if (!pmutrace_target_release(target->clock, &cli_error))
		return;
	cli_warn("%s", pmutrace_error_describe(cli_error));
	pmutrace_target_wait(target->clock, 0, &target->status, NULL);
	exit(target->status > 0 ? target->status : 1);
}

bool cli_target_wait(struct cli_target *target, int32_t timeout_ms)
{
	while (!cli_interrupted && target->status < 0) {
		int32_t step = timeout_ms < 0 || timeout_ms > LONGEST_WAIT_MS ? LONGEST_WAIT_MS :
										timeout_ms;

		cli_check(pmutrace_target_wait(target->clock, step, &target->status, &cli_error));
		if (timeout_ms >= 0) {
			timeout_ms -= step;
			if (!timeout_ms)
				break;
		}
	}
	return !cli_interrupted && target->status < 0;
}

int cli_target_close(struct cli_target *target)
{
	const int signals[] = { cli_interrupted ? cli_interrupted : SIGTERM, SIGTERM, SIGKILL };
	/* A terminal sends Ctrl-C to CMD too, so it may be about to end. */
	int32_t patience = cli_interrupted == SIGINT ? 100 : 0;

	for (size_t i = 0; pmutrace_target_pid(target->clock) > 0; i++, patience = GRACE_MS) {
		if (pmutrace_target_wait(target->clock, patience, &target->status, NULL) ||
		    target->status >= 0 || i == CLI_COUNT(signals))
			break;
		kill(pmutrace_target_pid(target->clock), signals[i]);
	}
	if (target->clock != target->handle)
		pmutrace_target_free(target->clock);
	pmutrace_target_free(target->handle);
	target->handle = target->clock = NULL;
	return target->command && target->status > 0 ? target->status : 0;
}
