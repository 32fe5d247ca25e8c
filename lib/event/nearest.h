/* SPDX-License-Identifier: MIT */
/* The few known names that are most like one that is not known. */
#pragma once

#include "event/syntax.h"

#define PT_NEAREST 3

/* Starts zeroed, but for wanted. */
struct pt_nearest {
	struct pt_span wanted;
	size_t count;
	struct {
		unsigned int distance;
		char name[PT_MAX_NAME + 1];
	} best[PT_NEAREST];
};

void pt_nearest_offer(struct pt_nearest *nearest, const char *name);
/* Give the error that was just stored a hint with the names, if any, and then the advice, if any.
 */
void pt_nearest_hint(const struct pt_nearest *nearest, const char *advice,
		     struct pmutrace_error **err);
