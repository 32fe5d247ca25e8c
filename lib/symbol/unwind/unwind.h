/* SPDX-License-Identifier: MIT */
/* The rules of one ELF file. */
#pragma once

#include "symbol/unwind/cfi.h"
#include "symbol/unwind/frame.h"

/* Starts zeroed. */
struct pt_unwind_info {
	const struct pt_binary *binary; /* NULL until it is opened */
	bool has_code; /* false for a debug file that stands in for a missing program */
	struct pt_cfi eh_frame, debug_frame;
	struct pt_stub_section {
		uint64_t address, size;
	} stubs[4];
};

/* This reads little. debug is the binary's separate debug file, or NULL. */
void pt_unwind_info_open(struct pt_unwind_info *info, struct pt_binary *binary,
			 struct pt_binary *debug);
/* Read all the rules now, so that the files may be detached. */
void pt_unwind_info_read_all(struct pt_unwind_info *info);
/* *rule lives in the arena, or is constant. It is NULL if the address has none. */
int pt_unwind_rule(struct pt_unwind_info *info, const struct pt_unwind_arch *arch, uint64_t address,
		   struct pt_arena *arena, const struct pt_unwind_rule **rule,
		   struct pmutrace_error **err);
/* Whether the address is in a stub that the linker wrote. */
bool pt_unwind_is_stub(const struct pt_unwind_info *info, uint64_t address);
/* Whether it is in the code where the kernel starts a program. */
bool pt_unwind_is_entry(const struct pt_unwind_info *info, uint64_t address);
/* False if those bytes of the file's code cannot be had. */
bool pt_unwind_read_code(const struct pt_unwind_info *info, uint64_t address, void *code,
			 size_t size);
void pt_unwind_info_free(struct pt_unwind_info *info);
