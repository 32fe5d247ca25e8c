// SPDX-License-Identifier: MIT
/* The locations in generated code, whose names change with time and may come late. */
#include <stdio.h>

#include "symbol/draft.h"

int pt_jit_code_start(struct pt_symbolizer *symbolizer, struct pt_space *space,
		      const struct pt_space *parent, struct pmutrace_error **err)
{
	char path[32];

	if (space->jit)
		return 0;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", space->pid);

	struct pt_module *module = pt_modules_add(&symbolizer->modules, PT_ORIGIN_JIT,
						  &(struct pt_wanted){ .path = path });
	struct pt_jit *jit = module ? pt_jit_new(parent ? parent->jit->jit : NULL, &space->mappings,
						 symbolizer->time) :
				      NULL;

	if (!jit)
		return pt_no_memory(err);
	jit->source = (struct pt_jit_source){ &symbolizer->search, symbolizer->monotonic,
					      symbolizer->ended_ns, symbolizer->to_date_ns };
	jit->pid = space->pid;
	jit->parent_pid = space->parent_pid;
	jit->born_ns = space->born_ns;
	module->jit = jit;
	space->jit = module;
	space->jit_due = 0;
	return 0;
}

static bool set_name(struct pt_symbolizer *symbolizer, struct pt_jit_function found,
		     struct pt_location *location, struct pt_function *function)
{
	location->unnamed = found.unnamed;
	if (!found.name)
		return true;
	location->function_start = found.start;
	function->symbol = function->name =
		pt_draft_name(symbolizer, found.name, strlen(found.name));
	return function->name;
}

static int name_awaiting(struct pt_symbolizer *symbolizer, struct pt_module *module,
			 struct pmutrace_error **err)
{
	size_t kept = 0;

	if (!pt_vec_reserve(&symbolizer->late_names, module->awaiting_names.count))
		return pt_no_memory(err);
	for (size_t i = 0; i < module->awaiting_names.count; i++) {
		uint32_t number = module->awaiting_names.items[i];
		struct pt_location *location =
			(struct pt_location *)symbolizer->places.items[number].location;
		struct pt_jit_function found = pt_jit_find(module->jit, location->address, 0);

		if (found.name && set_name(symbolizer, found, location,
					   (struct pt_function *)location->functions))
			symbolizer->late_names.items[symbolizer->late_names.count++] = number;
		else
			module->awaiting_names.items[kept++] = number;
	}
	module->awaiting_names.count = kept;
	return 0;
}

int pt_jit_code_update(struct pt_symbolizer *symbolizer, struct pt_space *space, bool look,
		       struct pmutrace_error **err)
{
	struct pt_jit *jit = space->jit->jit;
	int added;

	jit->program_start = space->program_start;
	PT_TRY(added = pt_jit_update(jit, symbolizer->time, look, err));
	if (added || symbolizer->time >= space->jit_change)
		pt_space_forget_locations(space);
	space->jit_change = pt_jit_next_change(jit, symbolizer->time);
	space->jit_due = PT_MIN(space->jit_change, jit->read_until);
	return added ? name_awaiting(symbolizer, space->jit, err) : 0;
}

int pt_jit_code_end(struct pt_symbolizer *symbolizer, struct pt_space *space,
		    struct pmutrace_error **err)
{
	if (!space->jit)
		return 0;
	if (space->jit->awaiting_names.count)
		PT_TRY(pt_jit_code_update(symbolizer, space, true, err));
	pt_jit_close(space->jit->jit);
	pt_module_release(&symbolizer->modules, space->jit);
	return 0;
}

void pt_jit_code_drop(struct pt_symbolizer *symbolizer, struct pt_space *space)
{
	struct pt_module *module = pt_take(space->jit);

	if (!module)
		return;
	pt_jit_free(pt_take(module->jit));
	pt_vec_free(&module->awaiting_names);
	pt_module_release(&symbolizer->modules, module);
	/* Its locations point to its library. */
	if (!module->locations.count)
		pt_modules_remove(&symbolizer->modules, module);
}

static bool is_same(const struct pt_location *location, struct pt_jit_function found)
{
	const char *name = location->functions[0].name;

	if (!name || !found.name)
		return location->unnamed == found.unnamed;
	return location->function_start == found.start && !strcmp(name, found.name);
}

int pt_locate_in_jit(struct pt_symbolizer *symbolizer, struct pt_space *space, uint64_t address,
		     uint32_t *location, struct pmutrace_error **err)
{
	struct pt_module *module = space->jit;
	struct pt_jit_function found = pt_jit_find(module->jit, address, symbolizer->time);
	struct pt_draft draft;

	*location = pt_map_get(&module->locations, address);
	if (*location != PT_NONE && is_same(symbolizer->places.items[*location].location, found))
		return 0;
	pt_draft_init(&draft, module, address);
	if (!set_name(symbolizer, found, &draft.location, draft.functions) ||
	    !pt_vec_reserve(&module->awaiting_names, 1))
		return pt_no_memory(err);
	PT_TRY(pt_draft_keep(symbolizer, &draft, &module->locations, address, location, err));
	if (!found.name && found.unnamed != PMUTRACE_UNNAMED_JIT_REPLACED)
		module->awaiting_names.items[module->awaiting_names.count++] = *location;
	return 0;
}

int pt_symbolizer_late_names(struct pt_symbolizer *symbolizer, const uint32_t **locations,
			     size_t *count, struct pmutrace_error **err)
{
	pt_vec_for_each (each, &symbolizer->spaces)
		if ((*each)->jit && (*each)->jit->awaiting_names.count)
			PT_TRY(pt_jit_code_update(symbolizer, *each, true, err));
	*locations = symbolizer->late_names.items;
	*count = symbolizer->late_names.count;
	symbolizer->late_names.count = 0;
	return 0;
}
