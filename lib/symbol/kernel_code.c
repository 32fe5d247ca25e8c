// SPDX-License-Identifier: MIT
/* The locations in the kernel. They hold offsets, so that no export gives its random base away. */
#include "symbol/draft.h"

/* An address this far from the base lies in something else, and the distance would be telling. */
#define MAX_OFFSET (256U << 20)
/* kallsyms lists BPF programs as if they were this module. */
#define BPF_NAME "[bpf]"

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

/* What is known of an address. */
struct kernel_name {
	const char *name; /* or NULL */
	const char *owner; /* a "[module]", or "" */
	uint64_t start;
	uint64_t key; /* among its owner's locations */
};

/* Only the running kernel can confirm a name. A saved listing is from the time of its recording. */
static bool may_have_changed(const struct pt_symbolizer *symbolizer,
			     const struct kernel_name *found)
{
	if (symbolizer->search.live)
		return found->name ? *found->owner :
				     symbolizer->kernel.unnamed == PMUTRACE_UNNAMED_NO_SYMBOL;
	return !strcmp(found->owner, BPF_NAME) && !symbolizer->kernel.listing_size &&
	       !symbolizer->search.symfs;
}

/* Keep the name only if its code was there at the symbolizer's time. */
static int confirm(struct pt_symbolizer *symbolizer, uint64_t address, struct kernel_name *found,
		   struct pmutrace_error **err)
{
	struct pt_loaded *loaded = &symbolizer->loaded;
	bool listed_as_bpf = !strcmp(found->owner, BPF_NAME);
	const struct pt_bpf_code *code;

	if (found->name && !listed_as_bpf && pt_loaded_has_module(loaded, found->owner))
		return 0;
	PT_TRY(pt_loaded_find_bpf(loaded, address, pt_date_of(symbolizer, symbolizer->time), &code,
				  err));
	if (!code) {
		*found = (struct kernel_name){ NULL, listed_as_bpf ? BPF_NAME : "", address,
					       address };
		return 0;
	}
	/* The listing has the function's own name, and all of it. */
	if (!listed_as_bpf || found->start != code->start ||
	    (loaded->opened_ns && code->loaded_ns > loaded->opened_ns))
		found->name = pt_draft_name(symbolizer, code->name, strlen(code->name));
	found->owner = BPF_NAME;
	found->start = code->start;
	found->key = (uint64_t)code->program << 32 | (uint32_t)address;
	return found->name ? 0 : pt_no_memory(err);
}

int pt_locate_in_kernel(struct pt_symbolizer *symbolizer, uint64_t address, uint32_t *location,
			struct pmutrace_error **err)
{
	const struct pt_piece *mapping =
		pt_overlay_find(&symbolizer->kernel_space.mappings, address);
	struct pt_module *module = mapping ? symbolizer->modules.items[mapping->value] : NULL;
	struct pt_kernel_symbols *kernel = &symbolizer->kernel;
	struct kernel_name found = { NULL, "", address, address };
	struct pt_draft draft;

	PT_TRY(pt_kernel_symbols_load(kernel, &symbolizer->search, address, err));
	found.name = pt_kernel_symbols_find(kernel, address, &found.start, &found.owner);

	bool passing = may_have_changed(symbolizer, &found);

	if (passing)
		PT_TRY(confirm(symbolizer, address, &found, err));
	if (!module || is_kernel_itself(module))
		module = pt_modules_named(
			&symbolizer->modules, PT_ORIGIN_KERNEL, 0,
			&(struct pt_wanted){ .path = *found.owner ? found.owner : PT_KERNEL_NAME });
	/* A module's record says which one was there, and a listing from another boot may not. */
	else if (strcmp(found.owner, module->library.path) != 0)
		found.name = NULL;
	if (!module)
		return pt_no_memory(err);
	*location = pt_map_get(&module->locations, found.key);
	if (*location != PT_NONE)
		return passing;

	uint64_t base = base_of(kernel, module, mapping);

	pt_draft_init(&draft, module, address);
	draft.functions[0].symbol = found.name;
	draft.location.function_start = found.name ? found.start : address;
	draft.location.unnamed = kernel->unnamed;
	if (base && address - base < MAX_OFFSET) {
		draft.location.address -= base;
		draft.location.function_start -= PT_MIN(base, draft.location.function_start);
	} else if (!pt_draft_disguise(symbolizer, &draft.location)) {
		return pt_no_memory(err);
	}
	PT_TRY(pt_draft_demangle(symbolizer, &draft, err));
	return pt_draft_keep(symbolizer, &draft, &module->locations, found.key, location, err) ?:
		       passing;
}
