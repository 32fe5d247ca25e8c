/* SPDX-License-Identifier: MIT */
/* A module is one piece of code with names of its own: a file, a part of the kernel, or a JIT's. */
#pragma once

#include "symbol/dwarf/lines.h"
#include "symbol/elf/plt.h"
#include "symbol/jit/jit.h"
#include "symbol/unwind/unwind.h"

struct pt_module {
	struct pt_library library;
	enum pt_origin origin;
	struct pt_wanted wanted; /* as its latest mapping has it; the path is the library's */
	uint64_t key; /* the hash under which it can be found again, or 0 */
	bool in_use; /* while pt_symbolizer_forget() runs */
	bool holds_descriptors;
	struct pt_map locations; /* by address in the library */

	/* Of a file. */
	bool loaded, lines_opened;
	enum pmutrace_unnamed unnamed; /* the cause for an address that no symbol covers */
	struct pt_binary *binary, *debug, *shared_debug, *packed_symbols;
	struct pt_symbols symbols;
	struct pt_plt plt;
	struct pt_lines *lines;
	struct pt_unwind_info unwind;

	/* Of a file that is not ELF. A member's piece has its module, or PT_NONE if it has none. */
	struct pt_binary *archive;
	struct pt_overlay members;

	/* Of generated code. */
	struct pt_jit *jit; /* NULL once its process is forgotten */
	PT_VEC(uint32_t) awaiting_names; /* locations */

	/* Of a module of the kernel with no recorded mapping: its lowest symbol, or 0. */
	uint64_t base;
};

/* All the modules of a symbolizer, by number. Starts zeroed, apart from the last three members. */
struct pt_modules {
	struct pt_module **items; /* NULL where a number is free */
	size_t count, capacity;
	PT_VEC(uint32_t) free_numbers;
	struct pt_map by_key;

	struct pt_search *search;
	bool no_lines;
	unsigned int spare_descriptors; /* how many more modules may keep their files open */
};

/* In modules.c. */

/* A new module that cannot be found again. The path is copied. NULL if memory ran out. */
struct pt_module *pt_modules_add(struct pt_modules *modules, enum pt_origin origin,
				 const struct pt_wanted *wanted);
/*
 * The module with that origin, path and identity, new or old, for which no file is looked for. kind
 * keeps apart the modules of different callers. NULL if memory ran out.
 */
struct pt_module *pt_modules_named(struct pt_modules *modules, enum pt_origin origin, char kind,
				   const struct pt_wanted *wanted);
/* The module of a mapped file: a new one if the file was written since an earlier mapping. */
int pt_modules_file(struct pt_modules *modules, const struct pt_wanted *wanted,
		    struct pt_module **module, struct pmutrace_error **err);
/* If *module is an archive, replace it and the offset by those of the member there, if any. */
int pt_modules_member(struct pt_modules *modules, struct pt_module **module, uint64_t *offset,
		      struct pmutrace_error **err);
void pt_modules_remove(struct pt_modules *modules, struct pt_module *module);
void pt_modules_free(struct pt_modules *modules);

/* In module.c. Each reads what it is for once, and as late as possible. */

/* Whether the module may keep files open. */
bool pt_module_claim(struct pt_modules *modules, struct pt_module *module);
void pt_module_release(struct pt_modules *modules, struct pt_module *module);
/* Open the module's file, if a descriptor can be spared, before a live process takes it away. */
int pt_module_hold(struct pt_modules *modules, struct pt_module *module,
		   struct pmutrace_error **err);
/* Give it its file, which it takes over. */
void pt_module_adopt(struct pt_module *module, struct pt_binary *binary);
int pt_module_load(struct pt_modules *modules, struct pt_module *module,
		   struct pmutrace_error **err);
int pt_module_open_lines(struct pt_modules *modules, struct pt_module *module,
			 struct pmutrace_error **err);
void pt_module_free(struct pt_module *module);
