// SPDX-License-Identifier: MIT
/* Giving back what a long recording no longer needs. */
#include <signal.h>

#include "symbol/maps.h"
#include "symbol/state.h"

/*
 * Records may be lost, and there is none of an unmapping, so a live source also asks the machine.
 * Samples of what has gone may still be on their way. So it is dropped only when it is found
 * missing a second time; a mapping's mark says that it was once.
 */
static bool has_gone(const struct pt_symbolizer *symbolizer, struct pt_space *space)
{
	bool before = space->not_found;

	if (space->ended || !space->mappings.slots.count)
		return true;
	space->not_found =
		symbolizer->search.live && space->pid > 0 && kill(space->pid, 0) && errno == ESRCH;
	return before && space->not_found;
}

static bool is_listed(const struct pt_maps *maps, const struct pt_piece *mapping)
{
	size_t after = pt_vec_after(&maps->code, start, mapping->end - 1);
	const struct pmutrace_record_map *map = after ? &maps->code.items[after - 1] : NULL;

	return map && map->start + map->length > mapping->start;
}

static bool drop_unloaded(struct pt_space *space, struct pt_maps *maps)
{
	PT_CLEANUP(pt_overlay_clear) struct pt_overlay kept = { 0 };

	space->maybe_unloaded = false;
	if (pt_maps_read(maps, space->pid, NULL) || !maps->code.count)
		return true;
	for (const struct pt_piece *old = pt_overlay_from(&space->mappings, 0); old;
	     old = pt_overlay_from(&space->mappings, old->end)) {
		struct pt_piece mapping = *old;

		mapping.mark = !is_listed(maps, old);
		if (mapping.mark && old->mark)
			continue;
		space->maybe_unloaded |= mapping.mark;
		if (!pt_overlay_put(&kept, mapping))
			return false;
	}
	pt_overlay_clear(&space->mappings);
	space->mappings = kept;
	kept = (struct pt_overlay){ 0 };
	return true;
}

static void mark_in_use(struct pt_modules *modules, const struct pt_overlay *pieces)
{
	for (const struct pt_piece *piece = pt_overlay_from(pieces, 0); piece;
	     piece = pt_overlay_from(pieces, piece->end)) {
		struct pt_module *module =
			piece->value < modules->count ? modules->items[piece->value] : NULL;

		if (module && !module->in_use) {
			module->in_use = true;
			mark_in_use(modules, &module->members);
		}
	}
}

static void drop_unused_modules(struct pt_symbolizer *symbolizer)
{
	struct pt_modules *modules = &symbolizer->modules;

	mark_in_use(modules, &symbolizer->kernel_space.mappings);
	pt_vec_for_each (each, &symbolizer->spaces) {
		mark_in_use(modules, &(*each)->mappings);
		if ((*each)->jit)
			(*each)->jit->in_use = true;
	}
	pt_vec_for_each (each, &symbolizer->spaces)
		if ((*each)->program && !(*each)->program->in_use)
			(*each)->program = NULL;
	pt_vec_for_each (each, modules) {
		struct pt_module *module = *each;

		if (module && !module->in_use) {
			pt_modules_remove(modules, module);
		} else if (module) {
			module->in_use = false;
			pt_map_free(&module->locations);
			pt_vec_free(&module->awaiting_names);
		}
	}
}

int pt_symbolizer_forget(struct pt_symbolizer *symbolizer, struct pmutrace_error **err)
{
	PT_AUTO_MAPS struct pt_maps maps = { 0 };
	bool failed = false;

	for (size_t i = symbolizer->spaces.count; i--;) {
		struct pt_space *space = symbolizer->spaces.items[i];

		if (!symbolizer->keeps_processes && has_gone(symbolizer, space)) {
			pt_symbolizer_drop_space(symbolizer, space);
			continue;
		}
		pt_space_forget_locations(space);
		if (symbolizer->search.live && !symbolizer->keeps_processes &&
		    space->maybe_unloaded)
			failed |= !drop_unloaded(space, &maps);
	}
	pt_vec_free(&symbolizer->endings);
	symbolizer->first_ending = 0;
	drop_unused_modules(symbolizer);
	pt_symbolizer_free_locations(symbolizer);
	return failed ? pt_no_memory(err) : 0;
}
