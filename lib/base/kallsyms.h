/* SPDX-License-Identifier: MIT */
/* One line of /proc/kallsyms, of which trace files and perf's cache hold copies. */
#pragma once

#include <string.h>

#include "base/ascii.h"

/* The strings point into the line, and have no NUL. */
struct pt_kallsyms_line {
	uint64_t address;
	char type; /* the letter that nm would give */
	const char *name, *module; /* the latter without its brackets */
	size_t name_size, module_size; /* the latter is 0 for the kernel itself */
};

/*
 * "ADDRESS TYPE NAME", then perhaps white space and "[MODULE]". False for a line that names no
 * place: a damaged one, an address hidden as 0, an absolute symbol or one of Arm's mapping marks.
 */
static inline bool pt_kallsyms_parse(const char *at, const char *end, struct pt_kallsyms_line *line)
{
	/* Each digit's value plus 1. A table, because a branch on each digit is mispredicted. */
	static const uint8_t digits[256] = {
		['0'] = 1, 2,  3,  4,  5,  6,	       7,  8,  9,  10, ['a'] = 11,
		12,	   13, 14, 15, 16, ['A'] = 11, 12, 13, 14, 15, 16
	};
	uint64_t address = 0;

	if (end - at >= 3 && !memcmp(at, "\xef\xbb\xbf", 3))
		at += 3;
	for (; at < end && digits[(uint8_t)*at]; at++)
		address = address << 4 | (digits[(uint8_t)*at] - 1);
	while (end > at && pt_is_space(end[-1]))
		end--;
	if (end - at < 4 || !pt_is_space(at[0]) || !pt_is_space(at[2]) || !address ||
	    pt_lower(at[1]) == 'a' || at[3] == '$')
		return false;

	const char *name = at + 3,
		   *bracket = end[-1] == ']' ? memrchr(name, '[', end - name) : NULL;

	*line = (struct pt_kallsyms_line){ address, at[1], name, end };
	if (bracket) {
		line->module = bracket + 1;
		line->module_size = end - bracket - 2;
		for (end = bracket; end > name && pt_is_space(end[-1]);)
			end--;
	}
	line->name_size = end - name;
	return line->name_size;
}
