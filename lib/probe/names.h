/* SPDX-License-Identifier: MIT */
/* From the function in a probe to those of a file. */
#pragma once

#include "base/text.h"
#include "probe/file.h"

typedef PT_VEC(struct pt_probe_function) pt_probe_functions;

/*
 * Replace the list with the functions that have that symbol or readable name or, if none has, that
 * match it as a pattern. Each address is there once. Parts that a compiler split off a function are
 * left out, and its specialised copies are taken with it.
 */
int pt_probe_match(struct pt_probe_file *file, const char *wanted, pt_probe_functions *found,
		   struct pmutrace_error **err);
/* Store the error for a name that matched nothing, and return its code. */
int pt_probe_unknown(struct pt_probe_file *file, const char *wanted, struct pmutrace_error **err);
/* The readable name, with no version and no mark of a copy. */
void pt_probe_name(const char *symbol, bool parameters, struct pt_text *name);
/* Whether it is the rarely run part of a function, which is jumped to and never called. */
bool pt_probe_is_cold(const char *symbol);

static inline bool pt_probe_is_pattern(const char *name)
{
	return strpbrk(name, "*?[");
}
