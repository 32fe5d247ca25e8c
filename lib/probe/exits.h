/* SPDX-License-Identifier: MIT */
/*
 * Where a function ends. The kernel's return probe replaces the return address on the stack, which
 * kills a program that unwinds or moves that stack. A breakpoint on each instruction that returns
 * is slower, and changes nothing that the program can see.
 */
#pragma once

#include "probe/file.h"

/* Starts zeroed, and can be filled again. */
struct pt_exits_found {
	PT_VEC(uint64_t) returns; /* the addresses of the instructions */
	bool decoded; /* all of the code was understood; otherwise nothing else here holds */
	bool calls; /* it calls some function */
	bool recurses;
	bool shared; /* it jumps into other functions of the file, whose returns are listed too */
	bool escapes; /* it may jump to code that is not known, and return from there */
};

int pt_probe_exits(struct pt_probe_file *file, const struct pt_probe_function *function,
		   struct pt_exits_found *exits, struct pmutrace_error **err);
/* Whether an instruction of the function begins at the address. */
bool pt_probe_is_boundary(const struct pt_probe_file *file,
			  const struct pt_probe_function *function, uint64_t address);
/* The address that each call passes exactly once. */
uint64_t pt_probe_entry(const struct pt_probe_file *file, const struct pt_probe_function *function);
