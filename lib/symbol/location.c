// SPDX-License-Identifier: MIT
/* From an address to its location. */
#include "base/ascii.h"
#include "symbol/demangle.h"
#include "symbol/state.h"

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
	"_dl_start",
	"_dl_start_user",
	"runtime.goexit",
	"runtime.goexit.abi0",
	"runtime.mstart",
	"runtime.mstart.abi0",
};

static enum pt_root root_kind(const struct pt_location *location)
{
	const struct pt_library *library = location->library;
	const char *name = location->functions[0].name;

	for (size_t i = 0; name && i < PT_COUNT(roots); i++)
		if (!strcmp(name, roots[i]))
			return PT_ROOT_YES;
	if (name || location->origin != PT_ORIGIN_USER)
		return PT_ROOT_NO;
	/* The C library starts every thread, in functions that it does not export. */
	return pt_skip_prefix(library->name, "libc.") || pt_skip_prefix(library->name, "libc-") ||
			       pt_skip_prefix(library->name, "libpthread") ||
			       pt_skip_prefix(library->name, "ld-") ?
		       PT_ROOT_UNKNOWN :
		       PT_ROOT_NO;
}

/* Each symbol is demangled once, however many addresses it has. NULL if memory ran out. */
static const char *readable(struct pt_symbolizer *symbolizer, const char *symbol)
{
	struct pt_text *text = &symbolizer->scratch;
	uint32_t name = pt_map_get(&symbolizer->name_by_symbol, (uintptr_t)symbol);

	if (name == PT_NONE) {
		pt_demangle(symbol, text);
		name = text->failed ? PT_NONE :
				      pt_intern_add(&symbolizer->names, text->data, text->size);
		if (name == PT_NONE ||
		    !pt_map_set(&symbolizer->name_by_symbol, (uintptr_t)symbol, name))
			return NULL;
	}
	return symbolizer->names.all.items[name].bytes;
}

/* A location being made. */
struct draft {
	struct pt_module *module; /* or NULL */
	struct pt_location location;
	struct pt_function functions[PT_MAX_INLINED];
};

static int name_in_file(struct pt_symbolizer *symbolizer, struct draft *draft,
			struct pmutrace_error **err)
{
	struct pt_module *module = draft->module;
	uint64_t address = draft->location.address;
	const struct pt_symbol *symbol = pt_symbols_find(&module->symbols, address);
	int count = 0;

	if (!module->binary)
		return 0;
	if (!symbol)
		PT_TRY(pt_module_read_stubs(symbolizer, module, err));

	const struct pt_symbol *stub = symbol ? NULL : pt_symbols_find(&module->stubs, address);

	symbol = symbol ?: stub;
	/* The linker's stubs have no lines, and a search for them would read the whole of the
	 * DWARF. */
	if (!symbolizer->no_lines && !stub &&
	    (symbol || module->library.state == PT_LIBRARY_STRIPPED)) {
		PT_TRY(pt_module_open_lines(symbolizer, module, err));
		PT_TRY(count = pt_lines_find(module->lines, address, draft->functions, err));
	}
	draft->location.function_count = PT_MAX(count, 1);
	draft->location.function_start =
		symbol ? symbol->start : pt_binary_function_start(module->binary, address);
	if (symbol)
		draft->functions[0].name = symbol->name;
	for (uint32_t i = 0; i < draft->location.function_count; i++) {
		const char **name = &draft->functions[i].name;

		if (*name && !(*name = readable(symbolizer, *name)))
			return pt_no_memory(err);
	}
	return 0;
}

static int name_in_jit(struct pt_symbolizer *symbolizer, struct draft *draft,
		       struct pmutrace_error **err)
{
	/* V8 marks a function's tier with one character after the colon; it is one function. */
	static const char *const tiered[] = { "JS:", "LazyCompile:", "Function:",
					      "InterpretedFunction:" };
	struct pt_module *module = draft->module;
	const struct pt_symbol *symbol;

	PT_TRY(pt_jit_find(&module->jit, &symbolizer->search, draft->location.address, &symbol,
			   err));
	module->library.state = module->jit.found ? PT_LIBRARY_OK : PT_LIBRARY_MISSING;
	if (!symbol)
		return 0;
	draft->location.function_start = symbol->start;
	draft->functions[0].name = symbol->name;
	for (size_t i = 0; i < PT_COUNT(tiered); i++) {
		const char *rest = pt_skip_prefix(symbol->name, tiered[i]);

		if (!rest || !*rest || !strchr("~^+*", *rest))
			continue;
		pt_text_clear(&symbolizer->scratch);
		pt_text_printf(&symbolizer->scratch, "JS:%s", rest + 1 + (rest[1] == '\''));

		uint32_t name = symbolizer->scratch.failed ?
					PT_NONE :
					pt_intern_add(&symbolizer->names, symbolizer->scratch.data,
						      symbolizer->scratch.size);

		if (name == PT_NONE)
			return pt_no_memory(err);
		draft->functions[0].name = symbolizer->names.all.items[name].bytes;
	}
	return 0;
}

/* Addresses become offsets where the base is known, so that an export does not give KASLR away. */
static int place_in_kernel(struct pt_symbolizer *symbolizer, const struct pt_mapping *mapping,
			   struct draft *draft, struct pmutrace_error **err)
{
	struct pt_kernel_symbols *kernel = &symbolizer->kernel;
	struct pt_location *location = &draft->location;
	const char *name, *owner = "";
	uint64_t base = 0;

	PT_TRY(pt_kernel_symbols_load(kernel, &symbolizer->search, location->address, err));
	name = pt_kernel_symbols_find(kernel, location->address, &location->function_start, &owner);
	draft->module = mapping ? symbolizer->modules.items[mapping->module] : NULL;

	/* A module's record says which one was there, and a listing from another boot may not. */
	bool in_module = draft->module && strcmp(draft->module->library.path, PT_KERNEL_NAME) != 0;

	if (in_module && name && strcmp(owner, draft->module->library.path) != 0) {
		name = NULL;
		location->function_start = location->address;
	}
	if (!in_module) {
		struct pt_wanted wanted = { .path = *owner ? owner : PT_KERNEL_NAME };

		PT_TRY(pt_symbolizer_module(symbolizer, PT_ORIGIN_KERNEL, &wanted, &draft->module,
					    err));
	}
	if (in_module)
		base = mapping->start - mapping->offset;
	else if (kernel->reference_address)
		base = kernel->reference_address;
	else if (kernel->symbols.all.count)
		base = kernel->symbols.all.items[0].start;
	location->address -= base;
	location->function_start -= base;
	draft->module->library.state = kernel->state;
	if (name && !(draft->functions[0].name = readable(symbolizer, name)))
		return pt_no_memory(err);
	return 0;
}

static int keep(struct pt_symbolizer *symbolizer, const struct draft *draft, struct pt_map *index,
		uint32_t *number, struct pmutrace_error **err)
{
	size_t size = draft->location.function_count * sizeof(*draft->functions);
	struct pt_location *location = pt_arena_alloc(&symbolizer->arena, sizeof(*location) + size);

	if (!location || !pt_vec_reserve(&symbolizer->places, 1) ||
	    !pt_map_set(index, draft->location.address, symbolizer->places.count))
		return pt_no_memory(err);
	*location = draft->location;
	location->functions = memcpy(location + 1, draft->functions, size);
	location->library = draft->module ? &draft->module->library : NULL;
	location->origin = draft->module ? draft->module->origin : PT_ORIGIN_UNKNOWN;
	*number = symbolizer->places.count++;
	symbolizer->places.items[*number] = (struct pt_place){
		.location = location,
		.module = draft->module ? draft->module->library.index : PT_NONE,
		.root = root_kind(location),
	};
	return 0;
}

static int resolve(struct pt_symbolizer *symbolizer, struct pt_space *space, uint64_t address,
		   uint32_t *location, struct pmutrace_error **err)
{
	const struct pt_mapping *mapping = space ? pt_space_find(space, address) : NULL;
	struct draft draft;

	draft.module = NULL;
	draft.functions[0] = (struct pt_function){ 0 };
	draft.location = (struct pt_location){ .address = address,
					       .function_start = address,
					       .function_count = 1 };
	if (space == &symbolizer->kernel_space) {
		PT_TRY(place_in_kernel(symbolizer, mapping, &draft, err));
	} else if (mapping) {
		draft.module = symbolizer->modules.items[mapping->module];
		draft.location.address = address - mapping->start + mapping->offset;
		if (draft.module->origin == PT_ORIGIN_USER)
			PT_TRY(pt_module_load(symbolizer, draft.module, err));
		if (draft.module->binary)
			draft.location.address =
				pt_binary_address(draft.module->binary, draft.location.address);
		draft.location.function_start = draft.location.address;
	}

	struct pt_map *index = draft.module ? &draft.module->locations : &symbolizer->unmapped;

	*location = pt_map_get(index, draft.location.address);
	if (*location == PT_NONE) {
		if (draft.module && draft.module->origin == PT_ORIGIN_USER)
			PT_TRY(name_in_file(symbolizer, &draft, err));
		else if (draft.module && draft.module->origin == PT_ORIGIN_JIT)
			PT_TRY(name_in_jit(symbolizer, &draft, err));
		PT_TRY(keep(symbolizer, &draft, index, location, err));
	}
	/* An address with no mapping may get one later. */
	if (space && draft.module && !pt_map_set(&space->locations, address, *location))
		return pt_no_memory(err);
	return 0;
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

int pt_symbolizer_locate(struct pt_symbolizer *symbolizer, int32_t pid, uint64_t address,
			 uint32_t *location, struct pmutrace_error **err)
{
	struct pt_space *space =
		pid < 0 ? &symbolizer->kernel_space : pt_symbolizer_space(symbolizer, pid);

	return space ? pt_symbolizer_find(symbolizer, space, address, location, err) :
		       pt_no_memory(err);
}

int pt_symbolizer_enter(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
			struct pt_space **user, struct pmutrace_error **err)
{
	*user = pt_symbolizer_space(symbolizer, sample->pid);
	return *user ? 0 : pt_no_memory(err);
}

const struct pt_location *pt_symbolizer_location(const struct pt_symbolizer *symbolizer,
						 uint32_t location)
{
	return symbolizer->places.items[location].location;
}
