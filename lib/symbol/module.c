// SPDX-License-Identifier: MIT
/* Loading what one module needs, as late as possible. */
#include "symbol/state.h"

static bool claim_descriptors(struct pt_symbolizer *symbolizer, struct pt_module *module)
{
	if (!module->holds_descriptors && symbolizer->spare_descriptors) {
		symbolizer->spare_descriptors--;
		module->holds_descriptors = true;
	}
	return module->holds_descriptors;
}

static int find_file(struct pt_symbolizer *symbolizer, struct pt_module *module,
		     struct pmutrace_error **err)
{
	bool mismatch;

	if (module->binary)
		return 0;
	PT_TRY(pt_search_binary(&symbolizer->search, &module->wanted, &module->binary, &mismatch,
				err));
	module->library.state = module->binary ? PT_LIBRARY_OK :
				mismatch       ? PT_LIBRARY_MISMATCH :
						 PT_LIBRARY_MISSING;
	if (module->binary && module->binary->build_id.size) {
		module->library.build_id_size = module->binary->build_id.size;
		memcpy(module->library.build_id, module->binary->build_id.bytes,
		       sizeof(module->library.build_id));
	}
	return 0;
}

int pt_module_hold(struct pt_symbolizer *symbolizer, struct pt_module *module,
		   struct pmutrace_error **err)
{
	if (module->loaded || !claim_descriptors(symbolizer, module))
		return 0;
	if (module->origin == PT_ORIGIN_JIT)
		return pt_jit_open(&module->jit, &symbolizer->search, err);
	return find_file(symbolizer, module, err);
}

static bool has_section(const struct pt_binary *binary, const char *name)
{
	GElf_Shdr header;

	return binary && pt_binary_section(binary, name, &header);
}

static bool read_symbols(struct pt_module *module)
{
	struct pt_binary *full = has_section(module->binary, ".symtab") ? module->binary :
				 has_section(module->debug, ".symtab")	? module->debug :
									  NULL;

	module->symbols.all.count = 0;
	if (!full)
		module->library.state = PT_LIBRARY_STRIPPED;
	return (full ? pt_binary_symbols(full, ".symtab", &module->symbols) :
		       pt_binary_symbols(module->binary, ".dynsym", &module->symbols)) &&
	       pt_symbols_sort(&module->symbols);
}

int pt_module_read_stubs(struct pt_symbolizer *symbolizer, struct pt_module *module,
			 struct pmutrace_error **err)
{
	if (module->has_stubs)
		return 0;
	module->stubs.all.count = 0;
	module->has_stubs = pt_binary_stubs(module->binary, &module->symbols, &module->stubs,
					    &symbolizer->arena) &&
			    pt_symbols_sort(&module->stubs);
	return module->has_stubs ? 0 : pt_no_memory(err);
}

int pt_module_open_lines(struct pt_symbolizer *symbolizer, struct pt_module *module,
			 struct pmutrace_error **err)
{
	struct pt_binary *binary = module->debug ? module->debug : module->binary;

	if (!binary || module->lines_opened)
		return 0;
	if (!module->shared_debug)
		PT_TRY(pt_search_shared_debug(&symbolizer->search, &module->wanted, binary,
					      &module->shared_debug, err));
	PT_TRY(pt_lines_open(binary, module->shared_debug, &module->lines, err));
	module->lines_opened = true;
	return 0;
}

int pt_module_load(struct pt_symbolizer *symbolizer, struct pt_module *module,
		   struct pmutrace_error **err)
{
	if (module->loaded)
		return 0;
	PT_TRY(find_file(symbolizer, module, err));
	if (module->binary) {
		if (!module->debug && !has_section(module->binary, ".debug_info"))
			PT_TRY(pt_search_debug_file(&symbolizer->search, &module->wanted,
						    module->binary, &module->debug, err));
		if (!read_symbols(module))
			return pt_no_memory(err);
	}
	/* With no descriptor to spare, read now all that could be wanted later. */
	if (module->binary && !claim_descriptors(symbolizer, module)) {
		if (!symbolizer->no_lines)
			PT_TRY(pt_module_open_lines(symbolizer, module, err));
		PT_TRY(pt_lines_read_all(module->lines, err));
		PT_TRY(pt_module_read_stubs(symbolizer, module, err));
		pt_unwind_info_open(&module->unwind, module->binary, module->debug);
		pt_binary_function_start(module->binary, 0);
		pt_binary_detach(module->binary);
		pt_binary_detach(module->debug);
		pt_binary_detach(module->shared_debug);
	}
	module->loaded = true;
	return 0;
}

int pt_module_rule(struct pt_symbolizer *symbolizer, struct pt_module *module, uint64_t address,
		   const struct pt_unwind_rule **rule, struct pmutrace_error **err)
{
	*rule = NULL;
	if (!module->binary)
		return 0;
	pt_unwind_info_open(&module->unwind, module->binary, module->debug);
	return pt_unwind_rule(&module->unwind, symbolizer->arch, address, &symbolizer->arena, rule,
			      err);
}

void pt_module_free(struct pt_module *module)
{
	pt_unwind_info_free(&module->unwind);
	pt_lines_free(module->lines);
	pt_vec_free(&module->symbols.all);
	pt_vec_free(&module->stubs.all);
	pt_binary_free(module->shared_debug);
	pt_binary_free(module->debug);
	pt_binary_free(module->binary);
	pt_jit_free(&module->jit);
	pt_map_free(&module->locations);
}
