// SPDX-License-Identifier: MIT
/* Loading what the module of a file needs. */
#include "symbol/module.h"

#include "symbol/elf/embedded.h"
#include "symbol/elf/go.h"

bool pt_module_claim(struct pt_modules *modules, struct pt_module *module)
{
	if (!module->holds_descriptors && modules->spare_descriptors) {
		modules->spare_descriptors--;
		module->holds_descriptors = true;
	}
	return module->holds_descriptors;
}

void pt_module_release(struct pt_modules *modules, struct pt_module *module)
{
	modules->spare_descriptors += module->holds_descriptors;
	module->holds_descriptors = false;
}

void pt_module_adopt(struct pt_module *module, struct pt_binary *binary)
{
	if (!binary->elf) {
		module->archive = binary;
		module->unnamed = PMUTRACE_UNNAMED_NO_SYMBOL;
		return;
	}
	module->binary = binary;
	module->library.build_id_size = binary->build_id.size;
	memcpy(module->library.build_id, binary->build_id.bytes, sizeof(module->library.build_id));
}

static int find_file(struct pt_modules *modules, struct pt_module *module,
		     struct pmutrace_error **err)
{
	struct pt_binary *binary;

	if (module->binary || module->archive)
		return 0;
	PT_TRY(pt_search_binary(modules->search, &module->wanted, &binary, &module->unnamed, err));
	if (binary)
		pt_module_adopt(module, binary);
	else
		pt_module_release(modules, module);
	return 0;
}

int pt_module_hold(struct pt_modules *modules, struct pt_module *module,
		   struct pmutrace_error **err)
{
	if (module->binary || module->archive || !pt_module_claim(modules, module))
		return 0;
	PT_TRY(find_file(modules, module, err));
	/* A file that could not be found through an earlier process gets another chance. */
	if (module->binary && module->loaded) {
		module->loaded = false;
		pt_map_free(&module->locations);
	}
	return 0;
}

/* What is left in a stripped file: its exports, and perhaps one of two private tables. */
static int read_remaining_symbols(struct pt_module *module, struct pmutrace_error **err)
{
	struct pt_symbols *symbols = &module->symbols;

	if (!module->packed_symbols)
		PT_TRY(pt_embedded_symbols(module->binary, &module->packed_symbols, err));
	if (!pt_go_symbols(module->binary, symbols) ||
	    (module->packed_symbols &&
	     !pt_binary_symbols(module->packed_symbols, ".symtab", symbols)) ||
	    !pt_binary_symbols(module->binary, ".dynsym", symbols))
		return pt_no_memory(err);
	return 0;
}

static int read_symbols(struct pt_module *module, struct pmutrace_error **err)
{
	struct pt_binary *full = pt_binary_has(module->binary, ".symtab") ? module->binary :
				 pt_binary_has(module->debug, ".symtab")  ? module->debug :
									    NULL;

	module->symbols.all.count = 0;
	module->unnamed = full ? PMUTRACE_UNNAMED_NO_SYMBOL : PMUTRACE_UNNAMED_STRIPPED;
	pt_plt_open(&module->plt, module->binary);
	if (!full)
		PT_TRY(read_remaining_symbols(module, err));
	else if (!pt_binary_symbols(full, ".symtab", &module->symbols))
		return pt_no_memory(err);
	return pt_symbols_sort(&module->symbols) ? 0 : pt_no_memory(err);
}

int pt_module_open_lines(struct pt_modules *modules, struct pt_module *module,
			 struct pmutrace_error **err)
{
	struct pt_binary *binary = module->debug ? module->debug : module->binary;

	if (!binary || module->lines_opened || !pt_binary_intact(binary))
		return 0;
	if (!module->shared_debug)
		PT_TRY(pt_search_shared_debug(modules->search, &module->wanted, binary,
					      &module->shared_debug, err));
	PT_TRY(pt_lines_open(binary, module->shared_debug, &module->lines, err));
	pt_lines_allow_split(module->lines, modules->search, &module->wanted);
	module->lines_opened = true;
	return 0;
}

/* With no descriptor to spare, read now all that could be wanted later. */
static int read_all_and_close(struct pt_modules *modules, struct pt_module *module,
			      struct pmutrace_error **err)
{
	if (!modules->no_lines)
		PT_TRY(pt_module_open_lines(modules, module, err));
	PT_TRY(pt_lines_read_all(module->lines, err));
	if (!pt_plt_name(&module->plt, module->binary, &module->symbols))
		return pt_no_memory(err);
	pt_unwind_info_open(&module->unwind, module->binary, module->debug);
	pt_unwind_info_read_all(&module->unwind);
	pt_binary_function_start(module->binary, 0);
	pt_binary_detach(module->binary);
	pt_binary_detach(module->debug);
	pt_binary_detach(module->shared_debug);
	return 0;
}

int pt_module_load(struct pt_modules *modules, struct pt_module *module,
		   struct pmutrace_error **err)
{
	if (module->loaded)
		return 0;
	/* It was overwritten while we held it. Another copy may still be found. */
	if (module->binary && !pt_binary_intact(module->binary))
		pt_binary_free(pt_take(module->binary));
	PT_TRY(find_file(modules, module, err));
	if (module->binary) {
		if (!module->debug && !pt_binary_has(module->binary, ".debug_info"))
			PT_TRY(pt_search_debug_file(modules->search, &module->wanted,
						    module->binary, &module->debug, err));
		PT_TRY(read_symbols(module, err));
		if (!pt_module_claim(modules, module))
			PT_TRY(read_all_and_close(modules, module, err));
	}
	/* An archive is opened again for each member. */
	if (module->archive && !module->holds_descriptors)
		pt_binary_detach(module->archive);
	module->loaded = true;
	return 0;
}

void pt_module_free(struct pt_module *module)
{
	if (!module)
		return;
	pt_unwind_info_free(&module->unwind);
	pt_lines_free(module->lines);
	pt_vec_free(&module->symbols.all);
	pt_plt_free(&module->plt);
	pt_binary_free(module->packed_symbols);
	pt_binary_free(module->shared_debug);
	pt_binary_free(module->debug);
	pt_binary_free(module->binary);
	pt_binary_free(module->archive);
	pt_overlay_clear(&module->members);
	pt_jit_free(module->jit);
	pt_vec_free(&module->awaiting_names);
	pt_map_free(&module->locations);
	free(module);
}
