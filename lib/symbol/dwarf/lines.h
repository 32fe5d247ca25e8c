/* SPDX-License-Identifier: MIT */
/* Source lines and inlined functions, from DWARF. */
#pragma once

#include "symbol/elf/search.h"
#include "symbol/symbolizer.h"

#define PT_MAX_INLINED 64

struct pt_lines;

/*
 * *lines is NULL if the file has no DWARF. shared is the file that its .gnu_debugaltlink names, or
 * NULL. Both are read as they are needed, so they must stay open.
 */
int pt_lines_open(const struct pt_binary *binary, const struct pt_binary *shared,
		  struct pt_lines **lines, struct pmutrace_error **err);
/* Let it look for the files of split DWARF. lines may be NULL, and the others must outlast it. */
void pt_lines_allow_split(struct pt_lines *lines, const struct pt_search *search,
			  const struct pt_wanted *wanted);
/* Read everything now, after which the files may be detached. lines may be NULL. */
int pt_lines_read_all(struct pt_lines *lines, struct pmutrace_error **err);
/*
 * The functions at an address, outermost first, with symbols and no names. Returns how many,
 * which may be 0, or a negative code. Viewers tell functions apart by their files, so a function's
 * is always the one that defines it, and code of its own from any other has no line.
 */
int pt_lines_find(struct pt_lines *lines, uint64_t address,
		  struct pt_function functions[PT_MAX_INLINED], struct pmutrace_error **err);
/* Whether the function at an address also has copies inside its callers. lines may be NULL. */
bool pt_lines_was_inlined(struct pt_lines *lines, uint64_t address);
void pt_lines_free(struct pt_lines *lines);
