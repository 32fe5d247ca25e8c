/* SPDX-License-Identifier: MIT */
/*
 * Copying strings, frames and stacks from one set of tables into another. Interned tables cannot
 * drop a row, so a holder that runs for long carries what it still needs into fresh ones.
 */
#pragma once

#include "stack/stacks.h"

/* Set from and to, and zero the rest. A failure sets to->failed. */
struct pt_carry {
	const struct pt_stacks *from;
	struct pt_stacks *to;
	struct pt_map frames, stacks; /* by index in from: the one in to */
	PT_VEC(uint32_t) path; /* scratch: the callers that have not been carried yet */
};

/* Each takes an index in from, and gives the one in to. 0 stays 0. */
uint32_t pt_carry_string(struct pt_carry *carry, uint32_t string);
uint32_t pt_carry_frame(struct pt_carry *carry, uint32_t frame);
uint32_t pt_carry_stack(struct pt_carry *carry, uint32_t stack);
void pt_carry_free(struct pt_carry *carry);
