/* SPDX-License-Identifier: MIT */
/* The words for each cause of a missing name. */
#pragma once

#include <pmutrace/symbolizer.h>

#define PT_UNNAMED_COUNT (PMUTRACE_UNNAMED_GUEST + 1)

struct pt_unnamed_words {
	const char *word; /* for tables: "stripped" */
	const char *reason; /* "the file is stripped" */
	const char *remedy; /* "install its debug package, ..." */
	const char *sentence; /* the reason and the remedy together */
};

/* By enum pmutrace_unnamed. The strings of PMUTRACE_UNNAMED_NOT are empty. */
extern const struct pt_unnamed_words pt_unnamed_words[PT_UNNAMED_COUNT];
