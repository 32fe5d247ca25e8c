/* SPDX-License-Identifier: MIT */
/* What every program shares: exit statuses, messages, signals and output. */
#pragma once

#include <getopt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <pmutrace/error.h>
#include <pmutrace/job.h>

#define CLI_PRINTF(fmt, first) __attribute__((format(printf, fmt, first)))
#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Values for long options with no letter. A program numbers its own from CLI_OPTION_OWN. */
enum {
	CLI_OPTION_VERSION = 256,
	CLI_OPTION_FORMAT,
	CLI_OPTION_CONTEXT = 300,
	CLI_OPTION_TARGET = 400,
	CLI_OPTION_OWN = 1000
};

/* Ends every program's table of long options, and its help. */
#define CLI_OPTIONS_END                                                                           \
	{ "help", no_argument, NULL, 'h' }, { "version", no_argument, NULL, CLI_OPTION_VERSION }, \
	{                                                                                         \
		0                                                                                 \
	}
#define CLI_HELP_END                                \
	"  -h, --help             show this help\n" \
	"      --version          show the version\n"

/* getopt_long(), which answers --help, --version and unknown options itself. */
int cli_option(int argc, char **argv, const char *letters, const struct option *options,
	       const char *help);

/* Every library call passes &cli_error; cli_check() prints it and exits with 1 on a failure. */
extern struct pmutrace_error *cli_error;
void cli_check(int rc);
/* Likewise, but a failure is only printed and freed. */
bool cli_succeeded(int rc);
/* The library's hints name its own options. This is the program's flag for one, or "". */
const char *cli_flag_hint(const struct pmutrace_error *error);
/* These make their messages safe for a terminal. */
CLI_PRINTF(1, 2) void cli_warn(const char *fmt, ...);
CLI_PRINTF(1, 2) _Noreturn void cli_fail(const char *fmt, ...);
/* Exits with 2. */
CLI_PRINTF(1, 2) _Noreturn void cli_usage(const char *fmt, ...);

/* An option's value, or a usage error. */
uint64_t cli_number(const char *option, const char *text, uint64_t least, uint64_t most);
/* Likewise, in nanoseconds: from seconds, such as 12.5 or 12s, or else from digits alone. */
uint64_t cli_time(const char *option, const char *text);
/* Zeroed memory, or an exit. */
void *cli_alloc(size_t count, size_t size);
uint64_t cli_now_ns(void);

/* After this, Ctrl-C, SIGTERM and SIGHUP interrupt system calls, set the flag and cancel the job.
 */
void cli_catch_signals(void);
/* Likewise, but exit with status 1 if still there a second later, as when waiting for a pipe. */
void cli_catch_signals_briefly(void);
extern volatile sig_atomic_t cli_interrupted;
/*
 * Ctrl-C also ends a pipe's reader, such as tee: a message to it must not cost the recording. A
 * limit on the size of files becomes a failed write too.
 */
void cli_survive_broken_pipes(void);
/* The program's one job, which shows progress if standard error is a terminal. */
struct pmutrace_job *cli_job(void);
void cli_hide_progress(void);

/* A quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void cli_json_string(FILE *out, const char *text);
/* Text for a terminal: see pmutrace_printable(). */
void cli_print_text(FILE *out, const char *text);
/* The status to return from main(): 1 if standard output could not be written. */
int cli_finish(int status);
