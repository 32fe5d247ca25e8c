/* SPDX-License-Identifier: MIT */
/* A location while it is being made, and the three kinds of code that fill one in. */
#pragma once

#include "symbol/state.h"

struct pt_draft {
	struct pt_module *module; /* or NULL */
	struct pt_location location;
	struct pt_function functions[PT_MAX_INLINED];
};

/* draft.c */

/* One function, with no name. */
void pt_draft_init(struct pt_draft *draft, struct pt_module *module, uint64_t address);
/* Give each function that has only a symbol its name. The symbols last as long as the module. */
int pt_draft_demangle(struct pt_symbolizer *symbolizer, struct pt_draft *draft,
		      struct pmutrace_error **err);
/* Make it a location, and enter that in an index under the key. */
int pt_draft_keep(struct pt_symbolizer *symbolizer, const struct pt_draft *draft,
		  struct pt_map *index, uint64_t key, uint32_t *number,
		  struct pmutrace_error **err);
/* A copy that lasts as long as the locations do. NULL if memory ran out. */
const char *pt_draft_name(struct pt_symbolizer *symbolizer, const char *name, size_t size);
/*
 * Replace an address whose base is unknown by one that does not show where the kernel lies: pages
 * are numbered in the order in which they are met. False if memory ran out.
 */
bool pt_draft_disguise(struct pt_symbolizer *symbolizer, struct pt_location *location);

/* Each of these gives the location of an address, new or old. */

/* file_code.c */
int pt_locate_in_file(struct pt_symbolizer *symbolizer, const struct pt_piece *mapping,
		      uint64_t address, uint32_t *location, struct pmutrace_error **err);

/* kernel_code.c. Gives 1 if the address may have another location at another time. */
int pt_locate_in_kernel(struct pt_symbolizer *symbolizer, uint64_t address, uint32_t *location,
			struct pmutrace_error **err);

/* jit_code.c */
int pt_locate_in_jit(struct pt_symbolizer *symbolizer, struct pt_space *space, uint64_t address,
		     uint32_t *location, struct pmutrace_error **err);
/* Give the process a JIT module if it has none. parent is the process that it was forked from. */
int pt_jit_code_start(struct pt_symbolizer *symbolizer, struct pt_space *space,
		      const struct pt_space *parent, struct pmutrace_error **err);
/* Bring its names up to the symbolizer's time. With look, read its files whatever that is. */
int pt_jit_code_update(struct pt_symbolizer *symbolizer, struct pt_space *space, bool look,
		       struct pmutrace_error **err);
/* Its process has exited: read what it wrote last, and close its files. */
int pt_jit_code_end(struct pt_symbolizer *symbolizer, struct pt_space *space,
		    struct pmutrace_error **err);
/* No address of it will be asked for again. */
void pt_jit_code_drop(struct pt_symbolizer *symbolizer, struct pt_space *space);
