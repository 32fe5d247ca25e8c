// SPDX-License-Identifier: MIT
#include "symbol/draft.h"

#include "base/ascii.h"
#include "symbol/demangle.h"

#define PAGE_BITS 12 /* no kernel is moved by less than a page */

/* Where the stacks of programs and threads begin. */
static const char *const roots[] = {
	"_start",
	"main",
	"__libc_start_main",
	"__libc_start_call_main",
	"start_thread",
	"clone",
	"clone3",
	"__clone",
	"__clone3",
	"thread_start",
	"__start_context",
	"_dl_start",
	"_dl_start_user",
	"runtime.goexit",
	"runtime.mstart",
	"runtime.mcall",
	"runtime.morestack",
	"runtime.rt0_go",
};

static enum pt_root root_kind(const struct pt_location *location)
{
	const struct pt_library *library = location->library;
	const char *name = location->functions[0].name;

	for (size_t i = 0; name && i < PT_COUNT(roots); i++) {
		const char *rest = *name == *roots[i] ? pt_skip_prefix(name, roots[i]) : NULL;

		/* Go's linker adds this to functions written in assembly. */
		if (rest && (!*rest || !strcmp(rest, ".abi0")))
			return PT_ROOT_YES;
	}
	if (name || location->origin != PT_ORIGIN_USER)
		return PT_ROOT_NO;
	/* The C library starts every thread, in functions that it does not export. */
	return pt_skip_prefix(library->name, "libc.") || pt_skip_prefix(library->name, "libc-") ||
			       pt_skip_prefix(library->name, "libpthread") ||
			       pt_skip_prefix(library->name, "ld-") ?
		       PT_ROOT_UNKNOWN :
		       PT_ROOT_NO;
}

void pt_draft_init(struct pt_draft *draft, struct pt_module *module, uint64_t address)
{
	draft->module = module;
	draft->functions[0] = (struct pt_function){ 0 };
	draft->location = (struct pt_location){ .address = address,
						.function_start = address,
						.function_count = 1 };
}

const char *pt_draft_name(struct pt_symbolizer *symbolizer, const char *name, size_t size)
{
	uint32_t number = pt_intern_add(&symbolizer->names, name, size);

	return number == PT_NONE ? NULL : symbolizer->names.all.items[number].bytes;
}

/* Each symbol is demangled once, however many addresses it has. NULL if memory ran out. */
static const char *readable(struct pt_symbolizer *symbolizer, const char *symbol)
{
	if (symbolizer->mangled || (*symbol != '_' && !strchr(symbol, '@')))
		return symbol;

	struct pt_text *text = &symbolizer->scratch;
	uint32_t name = pt_map_get(&symbolizer->name_by_symbol, (uintptr_t)symbol);

	if (name == PT_NONE) {
		pt_demangle(symbol, !symbolizer->no_parameters, text);
		name = text->failed ? PT_NONE :
				      pt_intern_add(&symbolizer->names, text->data, text->size);
		if (name == PT_NONE ||
		    !pt_map_set(&symbolizer->name_by_symbol, (uintptr_t)symbol, name))
			return NULL;
	}
	return symbolizer->names.all.items[name].bytes;
}

int pt_draft_demangle(struct pt_symbolizer *symbolizer, struct pt_draft *draft,
		      struct pmutrace_error **err)
{
	for (uint32_t i = 0; i < draft->location.function_count; i++) {
		struct pt_function *function = &draft->functions[i];

		if (function->symbol && !function->name &&
		    !(function->name = readable(symbolizer, function->symbol)))
			return pt_no_memory(err);
	}
	return 0;
}

int pt_draft_keep(struct pt_symbolizer *symbolizer, const struct pt_draft *draft,
		  struct pt_map *index, uint64_t key, uint32_t *number, struct pmutrace_error **err)
{
	size_t size = draft->location.function_count * sizeof(*draft->functions);
	struct pt_location *location = pt_arena_alloc(&symbolizer->arena, sizeof(*location) + size);

	if (!location || !pt_vec_reserve(&symbolizer->places, 1) ||
	    !pt_map_set(index, key, symbolizer->places.count))
		return pt_no_memory(err);
	*location = draft->location;
	location->functions = memcpy(location + 1, draft->functions, size);
	location->library = draft->module ? &draft->module->library : NULL;
	location->origin = draft->module ? draft->module->origin : PT_ORIGIN_UNKNOWN;
	if (draft->functions[0].name)
		location->unnamed = PMUTRACE_UNNAMED_NOT;
	*number = symbolizer->places.count++;
	symbolizer->places.items[*number] = (struct pt_place){
		.location = location,
		.module = draft->module ? draft->module->library.index : PT_NONE,
		.root = root_kind(location),
		.origin = location->origin,
	};
	return 0;
}

bool pt_draft_disguise(struct pt_symbolizer *symbolizer, struct pt_location *location)
{
	struct pt_map *pages = &symbolizer->disguised_pages;
	uint64_t page = location->address >> PAGE_BITS, number = pt_map_get(pages, page);
	uint64_t into_function = location->address - location->function_start;

	if (number == PT_NONE && !pt_map_set(pages, page, number = pages->count))
		return false;
	location->address -= (page - number) << PAGE_BITS;
	location->function_start = location->address - PT_MIN(into_function, location->address);
	return true;
}
