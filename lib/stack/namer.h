/* SPDX-License-Identifier: MIT */
/* Turning a symbolizer's stacks of locations into interned stacks of frames. */
#pragma once

#include "stack/stacks.h"
#include "symbol/symbolizer.h"

#define PT_TRAILS 8

/* The callers in a thread's last stack, outermost first. Its next mostly starts with the same. */
struct pt_trail {
	PT_VEC(struct pt_step {
		uint32_t location;
		uint32_t stack; /* up to and with it */
	})
	steps;
};

/* Set the first two members, which are borrowed, and zero the rest, which are caches. */
struct pt_namer {
	struct pt_stacks *stacks;
	struct pt_symbolizer *symbolizer;

	PT_VEC(uint32_t) frames; /* by location: its innermost frame, or 0 until it is first met */
	uint32_t unknown_frame;
	struct pt_map libraries; /* by the symbolizer's index: the one in stacks */
	struct pt_map offset_names; /* by library and offset: the string for a nameless function */
	struct pt_trail trails[PT_TRAILS]; /* by tid, so several threads may share one */
};

/* The interned stack, with a frame for each inlined function. The tid only chooses a cache. */
uint32_t pt_namer_stack(struct pt_namer *namer, int32_t tid, const struct pt_stack *found);
/* Rename the frames of JIT code that its compiler has named since they were made. */
int pt_namer_catch_up(struct pt_namer *namer, struct pmutrace_error **err);
/* Free the caches: at the end, and when the stacks or the locations are numbered afresh. */
void pt_namer_clear(struct pt_namer *namer);
