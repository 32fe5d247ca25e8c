/* SPDX-License-Identifier: MIT */
/* Source lines and inlined functions, from DWARF. */
#pragma once

#include "symbol/binary.h"
#include "symbol/symbolizer.h"

#define PT_MAX_INLINED 64

struct pt_lines;

/* *lines is NULL if the file has no DWARF, or the library is built without it. */
int pt_lines_open(struct pt_binary *binary, struct pt_lines **lines, struct pmutrace_error **err);
/*
 * The functions at an address, outermost first, with their names still mangled. Returns how many,
 * which may be 0, or a negative code.
 */
int pt_lines_find(struct pt_lines *lines, uint64_t address,
		  struct pt_function functions[PT_MAX_INLINED], struct pmutrace_error **err);
/* The Dwarf handle, for .debug_frame. */
void *pt_lines_dwarf(const struct pt_lines *lines);
void pt_lines_free(struct pt_lines *lines);
