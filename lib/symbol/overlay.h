/* SPDX-License-Identifier: MIT */
/*
 * Ranges of addresses, of which a later one hides what it covers of earlier ones: the mappings of a
 * process, or the functions of a JIT compiler. They lie sorted in small blocks, so that adding one
 * moves few others, and a copy shares its blocks until either side changes them.
 */
#pragma once

#include "base/vec.h"

/* What is still visible of one range. */
struct pt_piece {
	uint64_t start, end;
	uint64_t offset; /* grows by as much as is cut from the front */
	uint32_t value, mark; /* the user's */
};

/* Starts zeroed. */
struct pt_overlay {
	PT_VEC(struct pt_overlay_slot {
		uint64_t end; /* of the block's last piece */
		struct pt_overlay_block *block;
	})
	slots;
};

/* An empty range is ignored. False if memory ran out. */
bool pt_overlay_put(struct pt_overlay *overlay, struct pt_piece piece);
/* The piece that holds the address, or else the next; NULL if there is none. Valid until a change.
 */
const struct pt_piece *pt_overlay_from(const struct pt_overlay *overlay, uint64_t address);
/* Make an empty overlay a copy of another. False if memory ran out. */
bool pt_overlay_copy(struct pt_overlay *overlay, const struct pt_overlay *from);
/* It can be used again. */
void pt_overlay_clear(struct pt_overlay *overlay);

static inline const struct pt_piece *pt_overlay_find(const struct pt_overlay *overlay,
						     uint64_t address)
{
	const struct pt_piece *piece = pt_overlay_from(overlay, address);

	return piece && piece->start <= address ? piece : NULL;
}
