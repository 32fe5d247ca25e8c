// SPDX-License-Identifier: MIT
/* The locations in programs and libraries. */
#include "symbol/draft.h"

static int name_stub(struct pt_draft *draft, struct pmutrace_error **err)
{
	struct pt_module *module = draft->module;

	if (!pt_plt_name(&module->plt, module->binary, &module->symbols))
		return pt_no_memory(err);

	const struct pt_symbol *stub = pt_symbols_find(&module->plt.stubs, draft->location.address);

	draft->location.unnamed = PMUTRACE_UNNAMED_NO_SYMBOL;
	if (stub) {
		draft->functions[0].symbol = stub->name;
		draft->location.function_start = stub->start;
	}
	return 0;
}

static int name_function(struct pt_symbolizer *symbolizer, struct pt_draft *draft,
			 struct pmutrace_error **err)
{
	struct pt_module *module = draft->module;
	uint64_t address = draft->location.address;
	const struct pt_symbol *symbol = pt_symbols_find(&module->symbols, address);
	int count = 0;

	/* Where a full table has no symbol there are no lines, and a search would read all DWARF.
	 */
	if (!symbolizer->modules.no_lines &&
	    (symbol || module->unnamed == PMUTRACE_UNNAMED_STRIPPED)) {
		PT_TRY(pt_module_open_lines(&symbolizer->modules, module, err));
		PT_TRY(count = pt_lines_find(module->lines, address, draft->functions, err));
	}
	draft->location.function_count = PT_MAX(count, 1);
	draft->location.function_start =
		symbol ? symbol->start : pt_binary_function_start(module->binary, address);
	if (symbol)
		draft->functions[0].symbol = symbol->name;
	return 0;
}

int pt_locate_in_file(struct pt_symbolizer *symbolizer, const struct pt_piece *mapping,
		      uint64_t address, uint32_t *location, struct pmutrace_error **err)
{
	struct pt_module *module = symbolizer->modules.items[mapping->value];
	uint64_t offset = address - mapping->start + mapping->offset;
	struct pt_draft draft;

	PT_TRY(pt_module_load(&symbolizer->modules, module, err));
	PT_TRY(pt_modules_member(&symbolizer->modules, &module, &offset, err));
	address = module->binary ? pt_binary_address(module->binary, offset) : offset;
	*location = pt_map_get(&module->locations, address);
	if (*location != PT_NONE)
		return 0;
	pt_draft_init(&draft, module, address);
	draft.location.unnamed = module->unnamed;
	/* Some linkers give the stubs symbols, but in their own spelling or for all at once. */
	if (module->binary)
		PT_TRY(pt_plt_holds(&module->plt, address) ?
			       name_stub(&draft, err) :
			       name_function(symbolizer, &draft, err));
	PT_TRY(pt_draft_demangle(symbolizer, &draft, err));
	return pt_draft_keep(symbolizer, &draft, &module->locations, address, location, err);
}

int pt_module_rule(struct pt_symbolizer *symbolizer, struct pt_module *module, uint64_t address,
		   const struct pt_unwind_rule **rule, struct pmutrace_error **err)
{
	*rule = NULL;
	if (!module->binary)
		return 0;
	pt_unwind_info_open(&module->unwind, module->binary, module->debug);
	pt_arena_clear(&symbolizer->newest_rule);
	PT_TRY(pt_unwind_rule(&module->unwind, symbolizer->arch, address, &symbolizer->newest_rule,
			      rule, err));
	if (!*rule)
		return 0;

	/* Most addresses share a few rules, which then stay in the CPU's cache. */
	uint32_t number = pt_intern_add(&symbolizer->rules, *rule,
					sizeof(**rule) + (*rule)->count * sizeof(*(*rule)->saved));

	*rule = number == PT_NONE ? NULL : (const void *)symbolizer->rules.all.items[number].bytes;
	return *rule ? 0 : pt_no_memory(err);
}
