// SPDX-License-Identifier: MIT
#include "symbol/space.h"

#include <string.h>

bool pt_space_map(struct pt_space *space, struct pt_mapping mapping)
{
	if (!pt_vec_reserve(&space->mappings, 2))
		return false;

	struct pt_mapping *all = space->mappings.items, pieces[3];
	size_t first = pt_vec_after(&space->mappings, end, mapping.start);
	size_t after = pt_vec_after(&space->mappings, start, mapping.end - 1), count = 0;

	/* A JIT compiler announces the same memory again each time it changes its protection. */
	for (size_t i = first; i < after; i++)
		if (all[i].module != mapping.module ||
		    all[i].start - all[i].offset != mapping.start - mapping.offset)
			pt_space_forget_locations(space);
	if (first < after && all[first].start < mapping.start) {
		pieces[count] = all[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < after && all[after - 1].end > mapping.end) {
		pieces[count] = all[after - 1];
		pieces[count].offset += mapping.end - pieces[count].start;
		pieces[count++].start = mapping.end;
	}
	memmove(all + first + count, all + after, (space->mappings.count - after) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	space->mappings.count = space->mappings.count + count - (after - first);
	return true;
}

const struct pt_mapping *pt_space_find(const struct pt_space *space, uint64_t address)
{
	size_t at = pt_vec_after(&space->mappings, end, address);

	return at < space->mappings.count && space->mappings.items[at].start <= address ?
		       &space->mappings.items[at] :
		       NULL;
}

bool pt_space_copy(struct pt_space *space, const struct pt_space *from)
{
	if (!pt_vec_reserve(&space->mappings, from->mappings.count))
		return false;
	pt_vec_for_each (mapping, &from->mappings)
		space->mappings.items[space->mappings.count++] = *mapping;
	return true;
}

void pt_space_clear(struct pt_space *space)
{
	pt_vec_free(&space->mappings);
	pt_space_forget_locations(space);
}

void pt_space_forget_locations(struct pt_space *space)
{
	pt_map_free(&space->locations);
	space->epoch = 0;
}
