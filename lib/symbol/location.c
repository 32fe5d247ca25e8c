// SPDX-License-Identifier: MIT
/* From an address to its location. */
#include "base/clock.h"
#include "symbol/draft.h"

static int locate_unmapped(struct pt_symbolizer *symbolizer, bool guest, uint64_t address,
			   uint32_t *location, struct pmutrace_error **err)
{
	struct pt_map *index = guest ? &symbolizer->in_guests : &symbolizer->unmapped;
	struct pt_draft draft;

	*location = pt_map_get(index, address);
	if (*location != PT_NONE)
		return 0;
	pt_draft_init(&draft, NULL, address);
	draft.location.unnamed = guest ? PMUTRACE_UNNAMED_GUEST : PMUTRACE_UNNAMED_NO_MAPPING;
	/* A sample that is said to be of user space can skid into the kernel. */
	if ((guest || address >> 63) && !pt_draft_disguise(symbolizer, &draft.location))
		return pt_no_memory(err);
	return pt_draft_keep(symbolizer, &draft, index, address, location, err);
}

static int resolve(struct pt_symbolizer *symbolizer, struct pt_space *space, uint64_t address,
		   uint32_t *location, struct pmutrace_error **err)
{
	const struct pt_piece *mapping = space ? pt_overlay_find(&space->mappings, address) : NULL;
	int passing = 0;

	if (space == &symbolizer->kernel_space)
		PT_TRY(passing = pt_locate_in_kernel(symbolizer, address, location, err));
	else if (!mapping) /* It may get one later, so the space does not remember this. */
		return locate_unmapped(symbolizer, !space, address, location, err);
	else if (mapping->value == PT_ANONYMOUS)
		PT_TRY(pt_locate_in_jit(symbolizer, space, address, location, err));
	else
		PT_TRY(pt_locate_in_file(symbolizer, mapping, address, location, err));
	return passing || pt_map_set(&space->locations, address, *location) ? 0 : pt_no_memory(err);
}

int pt_symbolizer_find_slowly(struct pt_symbolizer *symbolizer, struct pt_space *space,
			      uint64_t address, uint32_t *location, struct pmutrace_error **err)
{
	*location = space ? pt_map_get(&space->locations, address) : PT_NONE;
	if (*location == PT_NONE)
		return resolve(symbolizer, space, address, location, err);
	if (!space->epoch && symbolizer->epochs < UINT32_MAX)
		space->epoch = ++symbolizer->epochs;
	*pt_recent_of(symbolizer, address) = (struct pt_recent){ address, space->epoch, *location };
	return 0;
}

int pt_symbolizer_enter(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
			struct pt_space **user, struct pmutrace_error **err)
{
	struct pt_space *space = *user = pt_symbolizer_space(symbolizer, sample->pid);

	if (!space)
		return pt_no_memory(err);
	symbolizer->time = sample->time;
	if (pt_unlikely(space->jit && sample->time >= space->jit_due))
		return pt_jit_code_update(symbolizer, space, false, err);
	return 0;
}

int pt_symbolizer_locate(struct pt_symbolizer *symbolizer, int32_t pid, uint64_t address,
			 uint32_t *location, struct pmutrace_error **err)
{
	struct pmutrace_record moment = { .pid = pid,
					  .time = symbolizer->search.live ? pt_monotonic_ns() :
									    symbolizer->time };
	struct pt_space *space = &symbolizer->kernel_space;

	symbolizer->time = moment.time;
	if (pid >= 0)
		PT_TRY(pt_symbolizer_enter(symbolizer, &moment, &space, err));
	return pt_symbolizer_find(symbolizer, space, address, location, err);
}

const struct pt_location *pt_symbolizer_location(const struct pt_symbolizer *symbolizer,
						 uint32_t location)
{
	return symbolizer->places.items[location].location;
}
