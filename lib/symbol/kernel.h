/* SPDX-License-Identifier: MIT */
/* The symbols of the kernel that was recorded, and of its modules. */
#pragma once

#include "symbol/elf/search.h"
#include "symbol/symbolizer.h"

/* A stretch of a sorted listing, which is read when an address in it is first wanted. */
struct pt_kernel_part {
	uint64_t start, offset; /* the address in its first line, and where that line is */
	struct pt_symbols symbols; /* empty until then */
};

/* Starts zeroed, apart from what the recording says. */
struct pt_kernel_symbols {
	/* What the recording says. */
	const char *listing; /* or NULL */
	size_t listing_size;
	struct pt_build_id build_id;
	char reference[32]; /* a symbol, such as _text, whose address it gives; or "" */
	uint64_t reference_address, end;

	bool loaded;
	/* While there are parts, the names come from a copy of the listing, without its modules. */
	bool tried_copy;
	int copy;
	PT_VEC(struct pt_kernel_part) parts;
	enum pmutrace_unnamed unnamed; /* the cause for an address that no symbol covers */
	uint64_t slide; /* recorded address less listed address */
	struct pt_symbols symbols; /* a module's "[name]" or "" follows the NUL of each name */
	struct pt_arena names;
};

/* Get ready to find the address. Names that were found earlier stay valid. */
int pt_kernel_symbols_load(struct pt_kernel_symbols *kernel, const struct pt_search *search,
			   uint64_t address, struct pmutrace_error **err);
/* *module is "" for the kernel itself, and *start is a recorded address. NULL if unknown. */
const char *pt_kernel_symbols_find(const struct pt_kernel_symbols *kernel, uint64_t address,
				   uint64_t *start, const char **module);
/* The recorded address of the lowest symbol of a "[module]", or of "" for the kernel; or 0. */
uint64_t pt_kernel_symbols_first(const struct pt_kernel_symbols *kernel, const char *module);
void pt_kernel_symbols_free(struct pt_kernel_symbols *kernel);
