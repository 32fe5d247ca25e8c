/* SPDX-License-Identifier: MIT */
/* One step of a walk up a process's stack: by a rule where there is one, or else by evidence. */
#pragma once

#include "symbol/state.h"

/* The process whose stack is being walked. A function that returns an int may fail into err. */
struct pt_walker {
	struct pt_symbolizer *symbolizer;
	struct pt_space *space;
	int32_t pid;
	struct pmutrace_error **err;
};

/* The code that a frame is in. */
struct pt_spot {
	const struct pt_location *location;
	const struct pt_unwind_rule *rule; /* or NULL */
	uint64_t address; /* in the process */
	uint32_t number; /* of the location */
	uint32_t module; /* or PT_NONE */
};

static inline bool pt_walker_is_code(const struct pt_walker *walker, uint64_t address)
{
	return pt_overlay_find(&walker->space->mappings, address);
}

static inline int pt_walker_spot(const struct pt_walker *walker, uint64_t address,
				 struct pt_spot *spot)
{
	struct pt_symbolizer *symbolizer = walker->symbolizer;

	PT_TRY(pt_symbolizer_find(symbolizer, walker->space, address, &spot->number, walker->err));

	struct pt_place *place = &symbolizer->places.items[spot->number];

	if (pt_unlikely(!place->has_rule) && place->module != PT_NONE)
		PT_TRY(pt_module_rule(symbolizer, symbolizer->modules.items[place->module],
				      place->location->address, &place->rule, walker->err));
	place->has_rule = true;
	*spot = (struct pt_spot){ place->location, place->rule, address, spot->number,
				  place->module };
	return 0;
}

/* A return address may already belong to the next line, or the next function. */
static inline uint64_t pt_frame_address(const struct pt_frame *frame)
{
	return frame->pc - !frame->interrupted;
}

/* Step from a frame whose rule did not do, or that has none. Gives an enum pt_step, or an error. */
int pt_walker_step_slowly(const struct pt_walker *walker, struct pt_frame *frame,
			  const struct pt_spot *spot);

static inline int pt_walker_step(const struct pt_walker *walker, struct pt_frame *frame,
				 const struct pt_spot *spot)
{
	if (pt_likely(spot->rule && spot->rule->kind != PT_RULE_STUB)) {
		enum pt_step result = pt_frame_step(frame, spot->rule);

		if (pt_likely(result != PT_STEP_UNKNOWN_REGISTER))
			return result;
	}
	return pt_walker_step_slowly(walker, frame, spot);
}

/*
 * Step from the leaf of a precise sample, whose registers are from after its instruction. If that
 * was a return, the return address is gone, so the step leads to the caller's caller. *skipped is
 * then an address in the function between, or 1 if it is unknown; otherwise it is 0.
 */
int pt_walker_step_exact(const struct pt_walker *walker, struct pt_frame *frame,
			 const struct pt_spot *spot, uint64_t *skipped);
