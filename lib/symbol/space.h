/* SPDX-License-Identifier: MIT */
/* Which code each process has mapped where. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct pt_mapping {
	uint64_t start, end, offset;
	uint32_t module;
};

/* Starts zeroed. */
struct pt_space {
	PT_VEC(struct pt_mapping) mappings; /* sorted, and apart */
	struct pt_map locations; /* by address; forgotten when a mapping is replaced */
	uint32_t epoch; /* stands for those locations until they are forgotten; or 0 */
};

/* The new mapping cuts or replaces those that it overlaps. False if memory ran out. */
bool pt_space_map(struct pt_space *space, struct pt_mapping mapping);
const struct pt_mapping *pt_space_find(const struct pt_space *space, uint64_t address);
/* Make an empty space a copy of another. False if memory ran out. */
bool pt_space_copy(struct pt_space *space, const struct pt_space *from);
/* It can be used again. */
void pt_space_clear(struct pt_space *space);
void pt_space_forget_locations(struct pt_space *space);
