/* SPDX-License-Identifier: MIT */
/* One process, or the kernel: which code it has mapped where. */
#pragma once

#include "base/map.h"
#include "symbol/overlay.h"

/* In place of a module: memory with no file behind it, which the process's own JIT module names. */
#define PT_ANONYMOUS (PT_NONE - 1)

struct pt_module;

/* Starts zeroed. */
struct pt_space {
	/* A piece's value is a module, and its offset is that in the module's file. */
	struct pt_overlay mappings;
	struct pt_map
		locations; /* by address; forgotten when a mapping or a JIT name is replaced */
	uint32_t epoch; /* stands for those locations until they are forgotten; or 0 */

	int32_t pid, parent_pid;
	uint64_t born_ns; /* the date of its fork or last exec, or 0 */
	struct pt_module *program; /* the first file that it mapped, which it cannot unload */
	uint64_t program_start;
	struct pt_module *jit; /* or NULL */
	uint64_t jit_due; /* the time from which a sample must first bring the JIT's names up to
			     date */
	uint64_t jit_change; /* the time from which some of those names are others */
	uint64_t jit_memfd; /* the inode of a memfd that is known to be no ELF file */

	struct pt_map threads; /* those that are known to run, other than the first */
	bool first_thread_ended;
	uint64_t ended; /* 1 more than the time at which its last thread did; or 0 */
	bool maybe_unloaded; /* it may have unmapped code, of which the kernel gives no record */
	bool not_found; /* there was no such process when pt_symbolizer_forget() last looked */
};

/* The new mapping cuts or replaces those that it overlaps. False if memory ran out. */
bool pt_space_map(struct pt_space *space, struct pt_piece mapping);
/* Forget all but its pid. */
void pt_space_clear(struct pt_space *space);
void pt_space_forget_locations(struct pt_space *space);
