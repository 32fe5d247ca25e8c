/* SPDX-License-Identifier: MIT */
/* Reading rules from DWARF's call frame information, which is .eh_frame or .debug_frame. */
#pragma once

#include "symbol/elf/section.h"
#include "symbol/unwind/rule.h"

/* One such section. Starts zeroed, which describes no code. */
struct pt_cfi {
	struct pt_section frames;
	uint64_t address; /* at which the section is loaded */
	bool debug; /* it is .debug_frame, whose entries differ in detail */
	/* The linker's sorted table of functions, .eh_frame_hdr, which is read a block at a time.
	 */
	struct pt_section index;
	uint64_t index_address;
	/* Without one, the table is made by reading the whole section. */
	PT_VEC(struct pt_cfi_function {
		uint64_t start;
		uint64_t offset;
	})
	functions;
	bool listed, no_memory;
};

/* The address of .eh_frame as the index gives it, or 0. */
uint64_t pt_cfi_indexed_address(struct pt_cfi *cfi);
/* False if the address has no rule, or the information is damaged. */
bool pt_cfi_rule(struct pt_cfi *cfi, uint64_t address, union pt_rule_draft *draft);
/* Read all that pt_cfi_rule() could want, so that the file may be closed. */
void pt_cfi_read_all(struct pt_cfi *cfi);
void pt_cfi_free(struct pt_cfi *cfi);

static inline bool pt_cfi_out_of_memory(const struct pt_cfi *cfi)
{
	return cfi->no_memory || cfi->frames.no_memory || cfi->index.no_memory;
}
