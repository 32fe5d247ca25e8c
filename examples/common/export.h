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
	EXPORT_OPTION_OFF_CPU
};

/* For a program's table of long options, and for its help, where it describes --format itself. */
/* clang-format off */
#define EXPORT_OPTIONS                                               \
	{ "format", required_argument, NULL, EXPORT_OPTION_FORMAT }, \
	{ "symfs", required_argument, NULL, EXPORT_OPTION_SYMFS },   \
	{ "weight", required_argument, NULL, EXPORT_OPTION_WEIGHT }, \
	{ "inline", no_argument, NULL, EXPORT_OPTION_INLINE },       \
	{ "off-cpu", no_argument, NULL, EXPORT_OPTION_OFF_CPU },     \
	{ "no-lines", no_argument, NULL, EXPORT_OPTION_NO_LINES }
/* clang-format on */
#define EXPORT_HELP                                                                        \
	"      --symfs DIR        look for programs and libraries under DIR\n"             \
	"      --weight KIND      what a sample weighs: period (the default) or samples\n" \
	"      --inline           list inlined functions in folded stacks too\n"           \
	"      --off-cpu          add the time that threads wait, by stack\n"              \
	"      --no-lines         do not read source lines and inlined functions\n"

/* Starts zeroed. */
struct cli_export {
	struct pmutrace_import_options import;
	struct pmutrace_export_options options;
	bool chosen; /* --format named a profile format */
	const char *given; /* an option that only profiles take, or NULL */
};

/* Take one of the options above. False if it is another, or --format trace. */
bool cli_export_option(struct cli_export *export, int option, const char *argument);
/* Exit now if the output could not be written, rather than after a recording. */
void cli_export_check_path(const char *path);
/* With no --format, warn if the name suggests another than the usual one. */
void cli_export_check_name(const struct cli_export *export, const char *path, const char *usual);
/* As pmutrace_profile_import(), with the options and cli_error. The second exits on a failure. */
int cli_export_try_import(struct cli_export *export, struct pmutrace_profile *profile,
			  struct pmutrace_reader *reader, int32_t timeout_ms);
void cli_export_import(struct cli_export *export, struct pmutrace_profile *profile,
		       struct pmutrace_reader *reader, int32_t timeout_ms);
/* Write the profile, print its summary on standard error, and free it. "-" is standard output. */
void cli_export_write(struct cli_export *export, struct pmutrace_profile *profile,
		      const char *path);
