/* SPDX-License-Identifier: MIT */
/* The options that every program that takes event names shares. */
#pragma once

#include <pmutrace/context.h>

#include "cli.h"

enum {
	CONTEXT_OPTION_SYSFS = CLI_OPTION_CONTEXT,
	CONTEXT_OPTION_CPUID,
	CONTEXT_OPTION_CATALOG,
	CONTEXT_OPTION_NO_PERF
};

/* For a program's table of long options, and for its help. */
#define CONTEXT_OPTIONS                                                         \
	{ "sysfs", required_argument, NULL, CONTEXT_OPTION_SYSFS },             \
		{ "cpuid", required_argument, NULL, CONTEXT_OPTION_CPUID },     \
		{ "catalog", required_argument, NULL, CONTEXT_OPTION_CATALOG }, \
	{                                                                       \
		"no-perf", no_argument, NULL, CONTEXT_OPTION_NO_PERF            \
	}
#define CONTEXT_HELP                                                                           \
	"      --sysfs DIR        use DIR in place of /sys\n"                                  \
	"      --cpuid ID         the CPU as the map files spell it: GenuineIntel-6-55-4\n"    \
	"      --catalog PATH     take vendor names from PATH, not the defaults; repeatable\n" \
	"      --no-perf          never run 'perf list -j'\n"

/* Call it with each option that the program does not know. True if it was one of these. */
bool context_option(int option, const char *value);
/* The program's one context, made on first use and freed at exit. */
struct pmutrace_context *context_get(void);
