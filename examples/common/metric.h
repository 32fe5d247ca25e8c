/* SPDX-License-Identifier: MIT */
/* Options that define metrics. */
#pragma once

#include <pmutrace/metrics.h>

#include "cli.h"

enum {
	METRIC_OPTION_SET = CLI_OPTION_TARGET + 100,
	METRIC_OPTION_DEFINE
};

/* For a program's table of long options, and for its help. */
#define METRIC_OPTIONS                                                  \
	{ "set", required_argument, NULL, METRIC_OPTION_SET },          \
	{                                                               \
		"define", required_argument, NULL, METRIC_OPTION_DEFINE \
	}
#define METRIC_HELP                                                                   \
	"      --set '#NAME=N'    give a literal a value in place of the machine's\n" \
	"      --define NAME=EXPR  add a metric of your own\n"

/* Call it with each option that the program does not know. True if it was one of these. */
bool metric_option(int option, const char *value);
/* Add to a list with commas, which starts as NULL and which the caller frees. */
void metric_join(char **list, const char *name);
/* The program's context, with those options applied. */
struct pmutrace_context *metric_context(void);
