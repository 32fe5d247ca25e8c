/* SPDX-License-Identifier: MIT */
/* The inside of a symbolizer. */
#pragma once

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "symbol/kernel.h"
#include "symbol/loaded.h"
#include "symbol/module.h"
#include "symbol/space.h"

#define PT_KERNEL_NAME "[kernel.kallsyms]"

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
	uint8_t root, origin;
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
	const struct pt_unwind_arch *arch;
	/* As in the options. */
	bool no_parameters, mangled, monotonic;
	uint64_t ended_ns;
	int64_t to_date_ns;

	uint64_t time; /* of the record that is being dealt with */
	struct pt_modules modules;
	struct pt_kernel_symbols kernel;
	struct pt_loaded loaded;
	struct pt_space kernel_space;
	PT_VEC(struct pt_space *) spaces;
	struct pt_map space_by_pid;
	bool keeps_processes; /* also those that have ended, since they are all that it is for */
	bool keeps_strays; /* each caller in no mapping has its address, where otherwise all have 0
			    */
	PT_VEC(struct pt_ending {
		uint64_t time;
		int32_t pid;
	})
	endings; /* of processes, oldest first from first_ending on */
	size_t first_ending;

	/* These last until pt_symbolizer_forget(). */
	PT_VEC(struct pt_place) places;
	PT_VEC(uint32_t) late_names;
	struct pt_map unmapped, in_guests; /* locations by address */
	struct pt_map stored; /* locations by the address of their struct pt_stored_location */
	struct pt_map disguised_pages;
	struct pt_intern names, rules;
	struct pt_map name_by_symbol;
	struct pt_text scratch;
	struct pt_arena arena, newest_rule;
	uint32_t epochs;
	struct pt_recent recent[1 << PT_RECENT_BITS];

	/* Of the last sample. */
	PT_VEC(uint32_t) stack, stored_stack;
	PT_VEC(uint64_t) chain;
};

/* The date of a record, or a later one. 0 if there is no telling. */
static inline uint64_t pt_date_of(const struct pt_symbolizer *symbolizer, uint64_t time)
{
	if (symbolizer->search.live) {
		uint64_t now = pt_monotonic_ns(), date = pt_clock_ns(CLOCK_REALTIME);

		return symbolizer->monotonic && time && time < now ? date - (now - time) : date;
	}
	/* perf gives the time 0 to what was mapped before it began. */
	if (!time || !symbolizer->to_date_ns)
		return symbolizer->ended_ns;
	return time + symbolizer->to_date_ns;
}

/* The process's space, or an empty one. NULL if memory ran out. */
struct pt_space *pt_symbolizer_space(struct pt_symbolizer *symbolizer, int32_t pid);
void pt_symbolizer_drop_space(struct pt_symbolizer *symbolizer, struct pt_space *space);
/* Free what the symbolizer itself holds of locations. Spaces and modules must forget theirs too. */
void pt_symbolizer_free_locations(struct pt_symbolizer *symbolizer);

/* As pt_symbolizer_stack(), from the sample's call chain or its copy of the stack. */
int pt_unwind_stack(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
		    struct pt_stack *stack, struct pmutrace_error **err);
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

int pt_module_rule(struct pt_symbolizer *symbolizer, struct pt_module *module, uint64_t address,
		   const struct pt_unwind_rule **rule, struct pmutrace_error **err);
