// SPDX-License-Identifier: MIT
/* The locations in the kernel. They hold offsets, so that no export gives its random base away. */
#include "symbol/draft.h"

/* An address this far from the base lies in something else, and the distance would be telling. */
#define MAX_OFFSET (256U << 20)

static bool is_kernel_itself(const struct pt_module *module)
{
	return !strcmp(module->library.path, PT_KERNEL_NAME);
}

/* What the module's offsets count from, or 0. */
static uint64_t base_of(const struct pt_kernel_symbols *kernel, struct pt_module *module,
			const struct pt_piece *mapping)
{
	bool mapped = mapping && mapping->value == module->library.index;

	if (is_kernel_itself(module))
		return kernel->reference_address		   ?:
			       pt_kernel_symbols_first(kernel, "") ?:
			       mapped				   ? mapping->start :
								     0;
	if (mapped)
		return mapping->start - mapping->offset;
	if (!module->base)
		module->base = pt_kernel_symbols_first(kernel, module->library.path);
	return module->base;
}

int pt_locate_in_kernel(struct pt_symbolizer *symbolizer, uint64_t address, uint32_t *location,
			struct pmutrace_error **err)
{
	const struct pt_piece *mapping =
		pt_overlay_find(&symbolizer->kernel_space.mappings, address);
	struct pt_module *module = mapping ? symbolizer->modules.items[mapping->value] : NULL;
	struct pt_kernel_symbols *kernel = &symbolizer->kernel;
	const char *name, *owner = "";
	uint64_t start = address;
	struct pt_draft draft;

	PT_TRY(pt_kernel_symbols_load(kernel, &symbolizer->search, address, err));
	name = pt_kernel_symbols_find(kernel, address, &start, &owner);
	if (!module || is_kernel_itself(module))
		module = pt_modules_named(
			&symbolizer->modules, PT_ORIGIN_KERNEL, 0,
			&(struct pt_wanted){ .path = *owner ? owner : PT_KERNEL_NAME });
	/* A module's record says which one was there, and a listing from another boot may not. */
	else if (strcmp(owner, module->library.path) != 0)
		name = NULL;
	if (!module)
		return pt_no_memory(err);

	uint64_t base = base_of(kernel, module, mapping);

	*location = pt_map_get(&module->locations, address);
	if (*location != PT_NONE)
		return 0;
	pt_draft_init(&draft, module, address);
	draft.functions[0].symbol = name;
	draft.location.function_start = name ? start : address;
	draft.location.unnamed = kernel->unnamed;
	if (base && address - base < MAX_OFFSET) {
		draft.location.address -= base;
		draft.location.function_start -= PT_MIN(base, draft.location.function_start);
	} else if (!pt_draft_disguise(symbolizer, &draft.location)) {
		return pt_no_memory(err);
	}
	PT_TRY(pt_draft_demangle(symbolizer, &draft, err));
	return pt_draft_keep(symbolizer, &draft, &module->locations, address, location, err);
}
