// SPDX-License-Identifier: MIT
#include "symbol/space.h"

bool pt_space_map(struct pt_space *space, struct pt_piece mapping)
{
	/* A JIT compiler announces the same memory again each time it changes its protection. */
	for (const struct pt_piece *old = pt_overlay_from(&space->mappings, mapping.start);
	     old && old->start < mapping.end; old = pt_overlay_from(&space->mappings, old->end))
		if (old->value != mapping.value ||
		    old->start - old->offset != mapping.start - mapping.offset)
			pt_space_forget_locations(space);
	space->maybe_unloaded = true;
	return pt_overlay_put(&space->mappings, mapping);
}

void pt_space_clear(struct pt_space *space)
{
	pt_overlay_clear(&space->mappings);
	pt_map_free(&space->locations);
	pt_map_free(&space->threads);
	*space = (struct pt_space){ .pid = space->pid };
}

void pt_space_forget_locations(struct pt_space *space)
{
	pt_map_free(&space->locations);
	space->epoch = 0;
}
