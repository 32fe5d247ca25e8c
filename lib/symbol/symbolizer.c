// SPDX-License-Identifier: MIT
/* Making and freeing a symbolizer. */
#include <sys/resource.h>

#include "symbol/state.h"

/* A module holds up to four descriptors. Together they take at most a quarter of the limit. */
#define LIMIT_PER_MODULE 16
#define MAX_OPEN_MODULES 512

static void free_at(struct pt_symbolizer **symbolizer)
{
	pt_symbolizer_free(*symbolizer);
}

/* A mistyped directory would otherwise give no names, and no reason. */
static int check_symfs(const char *symfs, struct pmutrace_error **err)
{
	struct stat status;

	if (stat(symfs, &status) || (S_ISDIR(status.st_mode) && eaccess(symfs, X_OK)))
		return pt_fail_errno(err, errno, "cannot use %s as the symfs", symfs);
	if (!S_ISDIR(status.st_mode))
		return pt_fail(err, PMUTRACE_E_INVALID, "the symfs %s is not a directory", symfs);
	return 0;
}

int pt_symbolizer_new(struct pmutrace_context *ctx, const struct pt_symbolizer_options *options,
		      struct pt_symbolizer **symbolizer, struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pt_symbolizer *made = calloc(1, sizeof(*made));
	struct rlimit limit = { 0 };

	if (!made || (options->symfs && !(made->search.symfs = strdup(options->symfs))))
		return pt_no_memory(err);
	if (options->symfs)
		PT_TRY(check_symfs(options->symfs, err));
	getrlimit(RLIMIT_NOFILE, &limit);
	made->modules = (struct pt_modules){
		.search = &made->search,
		.no_lines = options->no_lines,
		.spare_descriptors = PT_MIN(limit.rlim_cur / LIMIT_PER_MODULE, MAX_OPEN_MODULES),
	};
	made->ctx = ctx ? pt_context_ref(ctx) : NULL;
	made->search.live = options->live;
	made->no_parameters = options->no_parameters;
	made->mangled = options->mangled;
	made->monotonic = options->monotonic;
	made->ended_ns = options->ended_ns;
	made->to_date_ns = options->to_date_ns;
	made->arch = pt_unwind_arch(options->arch);
	made->kernel.listing = options->kallsyms;
	made->kernel.listing_size = options->kallsyms ? options->kallsyms_size : 0;
	if (options->live)
		PT_TRY(pt_loaded_open(&made->loaded, err));
	if (options->preload_kernel)
		PT_TRY(pt_kernel_symbols_load(&made->kernel, &made->search, 0, err));
	*symbolizer = pt_take(made);
	return 0;
}

void pt_symbolizer_free_locations(struct pt_symbolizer *symbolizer)
{
	pt_space_forget_locations(&symbolizer->kernel_space);
	pt_vec_free(&symbolizer->places);
	pt_vec_free(&symbolizer->late_names);
	pt_map_free(&symbolizer->unmapped);
	pt_map_free(&symbolizer->in_guests);
	pt_map_free(&symbolizer->stored);
	pt_map_free(&symbolizer->disguised_pages);
	pt_intern_free(&symbolizer->names);
	pt_map_free(&symbolizer->name_by_symbol);
	pt_text_free(&symbolizer->scratch);
	pt_arena_free(&symbolizer->arena);
	pt_intern_free(&symbolizer->rules);
	pt_arena_free(&symbolizer->newest_rule);
	memset(symbolizer->recent, 0, sizeof(symbolizer->recent));
	symbolizer->epochs = 0;
}

void pt_symbolizer_free(struct pt_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	pt_symbolizer_free_locations(symbolizer);
	pt_modules_free(&symbolizer->modules);
	pt_vec_for_each (space, &symbolizer->spaces) {
		pt_space_clear(*space);
		free(*space);
	}
	pt_vec_free(&symbolizer->spaces);
	pt_map_free(&symbolizer->space_by_pid);
	pt_vec_free(&symbolizer->endings);
	pt_kernel_symbols_free(&symbolizer->kernel);
	pt_loaded_free(&symbolizer->loaded);
	pt_space_clear(&symbolizer->kernel_space);
	pt_vec_free(&symbolizer->stack);
	pt_vec_free(&symbolizer->stored_stack);
	pt_vec_free(&symbolizer->chain);
	pmutrace_context_free(symbolizer->ctx);
	pt_search_free(&symbolizer->search);
	free(symbolizer);
}
