/* SPDX-License-Identifier: MIT */
/* The options of the programs that write profiles. */
#pragma once

#include <pmutrace/profile.h>

#include "cli.h"

enum {
	EXPORT_OPTION_FORMAT = 500,
	EXPORT_OPTION_SYMFS,
	EXPORT_OPTION_WEIGHT,
	EXPORT_OPTION_INLINE,
	EXPORT_OPTION_NO_LINES,
	EXPORT_OPTION_CLOCK_RATE,
	EXPORT_OPTION_OFF_CPU,
	EXPORT_OPTION_WALL,
	EXPORT_OPTION_NO_PARAMETERS,
	EXPORT_OPTION_SPAN
};

/* For a program's table of long options, and for its help, where it describes --format itself. */
/* clang-format off */
#define EXPORT_OPTIONS                                               \
	{ "format", required_argument, NULL, EXPORT_OPTION_FORMAT }, \
	{ "symfs", required_argument, NULL, EXPORT_OPTION_SYMFS },   \
	{ "weight", required_argument, NULL, EXPORT_OPTION_WEIGHT }, \
	{ "inline", no_argument, NULL, EXPORT_OPTION_INLINE },       \
	{ "off-cpu", no_argument, NULL, EXPORT_OPTION_OFF_CPU },     \
	{ "wall", no_argument, NULL, EXPORT_OPTION_WALL },           \
	{ "span", required_argument, NULL, EXPORT_OPTION_SPAN },     \
	{ "no-parameters", no_argument, NULL, EXPORT_OPTION_NO_PARAMETERS }, \
	{ "no-lines", no_argument, NULL, EXPORT_OPTION_NO_LINES }
/* clang-format on */
#define EXPORT_HELP                                                                        \
	"      --symfs DIR        look for programs and libraries under DIR\n"             \
	"      --weight KIND      what a sample weighs: period (the default) or samples\n" \
	"      --inline           list inlined functions in folded stacks too\n"           \
	"      --off-cpu          add the time that threads wait, by stack\n"              \
	"      --wall             show CPU time and waits in one graph\n"                  \
	"      --span NAME        only what threads did inside their spans of this name\n" \
	"      --no-parameters    leave the parameters out of C++ names\n"                 \
	"      --no-lines         do not read source lines and inlined functions\n"

/* Starts zeroed. */
struct cli_export {
	struct pmutrace_import_options import;
	struct pmutrace_export_options options;
	const char *single; /* the event for a format that holds only one, or NULL */
	bool chosen; /* --format or the output's name chose options.format */
	bool formatted; /* there was a --format, even if it was trace */
	const char *given; /* an option that only profiles take, or NULL */
};

/* Take one of the options above. False if it is another, or --format trace. */
bool cli_export_option(struct cli_export *export, int option, const char *argument);
/* Exit now if the output could not be written, rather than after a recording. */
void cli_export_check_path(const char *path);
/* With no --format, let the output's name choose. */
void cli_export_choose(struct cli_export *export, const char *path);
/* Whether a format shows source lines or inlined functions, with these options. */
bool cli_export_needs_lines(const struct cli_export *export, uint32_t format);
/* As pmutrace_profile_import(), with the options and cli_error. */
int cli_export_try_import(struct cli_export *export, struct pmutrace_profile *profile,
			  struct pmutrace_reader *reader, int32_t timeout_ms);
/* Standard output if the path is "-", and otherwise NULL. Do not free it. */
struct pmutrace_io *cli_export_io(const char *path);
/* As pmutrace_profile_export(), with the options and cli_error. "-" is standard output. */
int cli_export_try_write(const struct cli_export *export, struct pmutrace_profile *profile,
			 const char *path);
/* Print the summary of what that writes, on standard error. */
int cli_export_summarize(const struct cli_export *export, struct pmutrace_profile *profile);
/* Write the profile, print its summary and free it, or exit. */
void cli_export_write(struct cli_export *export, struct pmutrace_profile *profile,
		      const char *path);
