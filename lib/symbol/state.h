/* SPDX-License-Identifier: MIT */
/* The inside of a symbolizer. */
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "symbol/jit/map.h"
#include "symbol/kernel.h"
#include "symbol/dwarf/lines.h"
#include "symbol/space.h"
#include "symbol/unwind/unwind.h"

#define PT_KERNEL_NAME "[kernel.kallsyms]"

/* A library, a kernel module, or the JIT code of one process. */
struct pt_module {
	struct pt_library library;
	enum pt_origin origin;
	struct pt_wanted wanted;
	bool loaded, holds_descriptors;
	struct pt_binary *binary, *debug, *shared_debug;
	struct pt_symbols symbols, stubs;
	struct pt_lines *lines;
	bool has_stubs, lines_opened;
	struct pt_unwind_info unwind;
	struct pt_jit jit;
	struct pt_map locations; /* by address in the library */
};

/* What the end of a frame-pointer chain at a location says about the chain. */
enum pt_root {
	PT_ROOT_NO,
	PT_ROOT_UNKNOWN,
	PT_ROOT_YES,
};

/* A location, with what walking a stack needs to know of it. */
struct pt_place {
	const struct pt_location *location;
	const struct pt_unwind_rule *rule;
	uint32_t module; /* or PT_NONE */
	uint8_t root;
	bool has_rule;
};

#define PT_RECENT_BITS 13

/* A look-up that is worth remembering: probing a space's table costs a mispredicted branch. */
struct pt_recent {
	uint64_t address;
	uint32_t epoch; /* that of the space */
	uint32_t location;
};

struct pt_symbolizer {
	struct pmutrace_context *ctx;
	struct pt_search search;
	bool no_lines;
	const struct pt_unwind_arch *arch;
	unsigned int spare_descriptors; /* how many more modules may keep their files open */

	PT_VEC(struct pt_module *) modules;
	struct pt_intern module_keys; /* numbered as the modules are */
	struct pt_kernel_symbols kernel;
	struct pt_space kernel_space;
	PT_VEC(struct pt_space *) spaces;
	struct pt_map space_by_pid;

	PT_VEC(struct pt_place) places;
	struct pt_map unmapped; /* locations by address */
	struct pt_intern names;
	struct pt_map name_by_symbol;
	struct pt_text scratch;
	struct pt_arena arena;
	PT_VEC(uint32_t) stack;
	PT_VEC(uint64_t) chain;
	uint32_t epochs;
	struct pt_recent recent[1 << PT_RECENT_BITS];
};

/* The process's space, or an empty one. NULL if memory ran out. */
struct pt_space *pt_symbolizer_space(struct pt_symbolizer *symbolizer, int32_t pid);
/* The module of that identity, new or old. The path is copied. */
int pt_symbolizer_module(struct pt_symbolizer *symbolizer, enum pt_origin origin,
			 const struct pt_wanted *wanted, struct pt_module **module,
			 struct pmutrace_error **err);
/* Get ready for the addresses of one sample, and give its process's space. */
int pt_symbolizer_enter(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
			struct pt_space **user, struct pmutrace_error **err);
/* As pt_symbolizer_find(), for an address that is not among the recent ones. */
int pt_symbolizer_find_slowly(struct pt_symbolizer *symbolizer, struct pt_space *space,
			      uint64_t address, uint32_t *location, struct pmutrace_error **err);

static inline struct pt_recent *pt_recent_of(struct pt_symbolizer *symbolizer, uint64_t address)
{
	return &symbolizer->recent[address * 0x9e3779b97f4a7c15 >> (64 - PT_RECENT_BITS)];
}

/* The location of an address. space is NULL for a guest, of which nothing is known. */
static inline __attribute__((always_inline)) int pt_symbolizer_find(
	struct pt_symbolizer *symbolizer, struct pt_space *space, uint64_t address,
	uint32_t *location, struct pmutrace_error **err)
{
	const struct pt_recent *recent = pt_recent_of(symbolizer, address);

	if (pt_unlikely(recent->address != address || !space || !space->epoch ||
			recent->epoch != space->epoch))
		return pt_symbolizer_find_slowly(symbolizer, space, address, location, err);
	*location = recent->location;
	return 0;
}

/* Open the module's file, if a descriptor can be spared, before a live process takes it away. */
int pt_module_hold(struct pt_symbolizer *symbolizer, struct pt_module *module,
		   struct pmutrace_error **err);
int pt_module_load(struct pt_symbolizer *symbolizer, struct pt_module *module,
		   struct pmutrace_error **err);
int pt_module_read_stubs(struct pt_symbolizer *symbolizer, struct pt_module *module,
			 struct pmutrace_error **err);
int pt_module_open_lines(struct pt_symbolizer *symbolizer, struct pt_module *module,
			 struct pmutrace_error **err);
int pt_module_rule(struct pt_symbolizer *symbolizer, struct pt_module *module, uint64_t address,
		   const struct pt_unwind_rule **rule, struct pmutrace_error **err);
void pt_module_free(struct pt_module *module);
