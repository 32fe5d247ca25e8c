/* SPDX-License-Identifier: MIT */
/*
 * What a program measures, and for how long:
 *
 *	while ((option = cli_option(argc, argv, "+" CLI_TARGET_LETTERS "...", ...)) != -1)
 *		if (!cli_target_option(&target, option, optarg)) ...
 *	cli_target_open(&target, context, argv + optind);
 *	... open and start handles on target.handle ...
 *	cli_target_release(&target);
 *	while (cli_target_wait(&target, 100)) ... read ...
 *	return cli_finish(cli_target_close(&target));
 */
#pragma once

#include <pmutrace/target.h>

#include "cli.h"

/* Below the values of the programs' own long options, and of the other shared ones. */
enum {
	CLI_OPTION_TREE = 255
};

/* A program whose letters mean something else leaves those out, and does not pass them on. */
#define CLI_TARGET_LETTERS "p:t:aC:G:u:"
/* clang-format off */
#define CLI_TARGET_OPTIONS                           \
	{ "pid", required_argument, NULL, 'p' },     \
	{ "tree", no_argument, NULL, CLI_OPTION_TREE }, \
	{ "tid", required_argument, NULL, 't' },     \
	{ "all-cpus", no_argument, NULL, 'a' },      \
	{ "cpu", required_argument, NULL, 'C' },     \
	{ "cgroup", required_argument, NULL, 'G' },  \
	{ "uid", required_argument, NULL, 'u' }
/* clang-format on */
#define CLI_TARGET_HELP                                                               \
	"  -p, --pid PID,...      these processes, with all their threads\n"          \
	"      --tree             with -p, also their descendants that already run\n" \
	"  -t, --tid TID,...      these threads\n"                                    \
	"  -a, --all-cpus         the whole machine\n"                                \
	"  -C, --cpu LIST         only these CPUs, such as 0-3,8\n"                   \
	"  -G, --cgroup NAME      this cgroup and those below it\n"                   \
	"  -u, --uid USER         every task of this user, by name or number\n"

/* Starts zeroed. */
struct cli_target {
	struct pmutrace_target_options options;
	struct pmutrace_target *handle; /* what to measure */
	struct pmutrace_target *clock; /* what ends the run: CMD if there is one, or the handle */
	char **command; /* or NULL */
	bool quiet; /* standard error is for a parser, so no advice goes there */
	int32_t status; /* CMD's, or -1 while it runs */
};

/* Take one of the options above. False if it is another. */
bool cli_target_option(struct cli_target *target, int option, const char *argument);
/* Whether an option named a target. */
bool cli_target_given(const struct cli_target *target);
/*
 * Make the handle, start CMD and hold it, and catch Ctrl-C. command may be NULL or empty. With no
 * target and no CMD, it is the whole machine. It may be called again for another run.
 */
void cli_target_open(struct cli_target *target, struct pmutrace_context *context, char **command);
/* Let CMD run. If it cannot, say why and exit with 127 or 126. */
void cli_target_release(struct cli_target *target);
/* Wait that long, or for -1 without limit. False once the run is over: it ended, or Ctrl-C. */
bool cli_target_wait(struct cli_target *target, int32_t timeout_ms);
/* End CMD if it still runs, and free the handles. Returns CMD's exit status, or 0. */
int cli_target_close(struct cli_target *target);
