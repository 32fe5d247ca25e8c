// SPDX-License-Identifier: MIT
/* The symbolizer's life, and the address spaces that it follows. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/ascii.h"
#include "symbol/state.h"

/* A module holds up to three descriptors. Together they take at most a quarter of the limit. */
#define MAX_OPEN_MODULES 512

static void free_at(struct pt_symbolizer **symbolizer)
{
	pt_symbolizer_free(*symbolizer);
}

int pt_symbolizer_new(struct pmutrace_context *ctx, const struct pt_symbolizer_options *options,
		      struct pt_symbolizer **symbolizer, struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pt_symbolizer *made = calloc(1, sizeof(*made));
	struct rlimit limit = { 0 };

	if (!made || (options->symfs && !(made->search.symfs = strdup(options->symfs))))
		return pt_no_memory(err);
	if (options->symfs && access(options->symfs, X_OK))
		return pt_fail_errno(err, errno, "cannot look for symbols in %s", options->symfs);
	getrlimit(RLIMIT_NOFILE, &limit);
	made->spare_descriptors = PT_MIN(limit.rlim_cur / 12, MAX_OPEN_MODULES);
	made->ctx = ctx ? pt_context_ref(ctx) : NULL;
	made->search.live = options->live;
	made->no_lines = options->no_lines;
	made->arch = pt_unwind_arch(options->arch);
	made->kernel.listing = options->kallsyms;
	made->kernel.listing_size = options->kallsyms ? options->kallsyms_size : 0;
	if (options->preload_kernel)
		PT_TRY(pt_kernel_symbols_load(&made->kernel, &made->search, 0, err));
	*symbolizer = pt_take(made);
	return 0;
}

void pt_symbolizer_free(struct pt_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	pt_vec_for_each (module, &symbolizer->modules)
		pt_module_free(*module);
	pt_vec_for_each (space, &symbolizer->spaces)
		pt_space_clear(*space);
	pt_vec_free(&symbolizer->modules);
	pt_intern_free(&symbolizer->module_keys);
	pt_kernel_symbols_free(&symbolizer->kernel);
	pt_space_clear(&symbolizer->kernel_space);
	pt_vec_free(&symbolizer->spaces);
	pt_map_free(&symbolizer->space_by_pid);
	pt_vec_free(&symbolizer->places);
	pt_map_free(&symbolizer->unmapped);
	pt_intern_free(&symbolizer->names);
	pt_map_free(&symbolizer->name_by_symbol);
	pt_text_free(&symbolizer->scratch);
	pt_arena_free(&symbolizer->arena);
	pt_vec_free(&symbolizer->stack);
	pt_vec_free(&symbolizer->chain);
	pmutrace_context_free(symbolizer->ctx);
	free(symbolizer->search.symfs);
	free(symbolizer);
}

struct pt_space *pt_symbolizer_space(struct pt_symbolizer *symbolizer, int32_t pid)
{
	uint32_t index = pt_map_get(&symbolizer->space_by_pid, pid);

	if (index != PT_NONE)
		return symbolizer->spaces.items[index];

	struct pt_space *space = pt_arena_alloc(&symbolizer->arena, sizeof(*space));

	if (!space || !pt_vec_push(&symbolizer->spaces, space) ||
	    !pt_map_set(&symbolizer->space_by_pid, pid, symbolizer->spaces.count - 1))
		return NULL;
	return space;
}

int pt_symbolizer_module(struct pt_symbolizer *symbolizer, enum pt_origin origin,
			 const struct pt_wanted *wanted, struct pt_module **module,
			 struct pmutrace_error **err)
{
	struct pt_text *key = &symbolizer->scratch;

	/* The key starts with the path, and so also serves as the module's copy of it. */
	pt_text_clear(key);
	pt_text_add(key, wanted->path, strlen(wanted->path) + 1);
	pt_text_putc(key, origin);
	if (origin == PT_ORIGIN_USER && wanted->build_id.size)
		pt_text_add(key, wanted->build_id.bytes, sizeof(wanted->build_id.bytes));
	else if (origin == PT_ORIGIN_USER)
		pt_text_add(key, &wanted->inode, sizeof(wanted->inode));
	if (key->failed)
		return pt_no_memory(err);

	uint32_t index = pt_intern_find(&symbolizer->module_keys, key->data, key->size);

	if (index != PT_NONE) {
		*module = symbolizer->modules.items[index];
		return 0;
	}

	struct pt_module *made = pt_arena_alloc(&symbolizer->arena, sizeof(*made));

	if (!made || !pt_vec_reserve(&symbolizer->modules, 1) ||
	    (index = pt_intern_add(&symbolizer->module_keys, key->data, key->size)) == PT_NONE)
		return pt_no_memory(err);

	const char *path = symbolizer->module_keys.all.items[index].bytes,
		   *slash = strrchr(path, '/');

	*made = (struct pt_module){
		.library = { .path = path,
			     .name = slash ? slash + 1 : path,
			     .index = index,
			     .build_id_size = wanted->build_id.size },
		.origin = origin,
		.wanted = *wanted,
		.jit = { .pid = wanted->pid, .fd = -1 },
	};
	made->wanted.path = path;
	memcpy(made->library.build_id, wanted->build_id.bytes, sizeof(made->library.build_id));
	*module = symbolizer->modules.items[symbolizer->modules.count++] = made;
	return 0;
}

static bool is_anonymous(const char *path)
{
	static const char *const kinds[] = { "//anon", "/anon_hugepage", "/dev/zero", "/memfd:",
					     "/SYSV",  "[anon",		 "[heap]",    "[stack" };

	for (size_t i = 0; i < PT_COUNT(kinds); i++)
		if (pt_skip_prefix(path, kinds[i]))
			return true;
	return !*path;
}

/* "/lib/modules/…/snd-pcm.ko.xz" is "[snd_pcm]" in kallsyms. */
static void module_name(const char *path, char name[64])
{
	const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path + (*path == '[');

	snprintf(name, 64, "[%.*s]", (int)PT_MIN(strcspn(file, ".]"), 60), file);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

/* The kernel's own mapping is named after a symbol, and its offset is that symbol's address. */
static void note_kernel(struct pt_kernel_symbols *kernel, const char *symbol,
			struct pt_mapping *mapping, const struct pt_build_id *build_id)
{
	snprintf(kernel->reference, sizeof(kernel->reference), "%s", symbol);
	kernel->reference_address = mapping->offset;
	kernel->end = mapping->end;
	kernel->build_id = *build_id;
	/* Old versions of perf give the whole address space. */
	if (mapping->start < mapping->offset && mapping->offset < mapping->end)
		mapping->start = mapping->offset;
}

static int observe_map(struct pt_symbolizer *symbolizer, const struct pmutrace_record *record,
		       struct pmutrace_error **err)
{
	const struct pmutrace_record_map *map = record->detail;
	struct pt_mapping mapping = { map->start, map->start + PT_MIN(map->length, ~map->start),
				      map->offset };
	struct pt_wanted wanted = { .path = map->path ? map->path : "",
				    .inode = map->inode,
				    .pid = record->pid,
				    .start = mapping.start,
				    .end = mapping.end };
	enum pt_origin origin = PT_ORIGIN_USER;
	const char *symbol = pt_skip_prefix(wanted.path, PT_KERNEL_NAME);
	struct pt_module *module;
	char name[64];

	if (mapping.start == mapping.end || (map->protection && !(map->protection & PROT_EXEC)))
		return 0;
	wanted.build_id.size = PT_MIN(map->build_id_size, sizeof(wanted.build_id.bytes));
	memcpy(wanted.build_id.bytes, map->build_id, wanted.build_id.size);
	if (record->flags & PMUTRACE_RECORD_KERNEL) {
		origin = PT_ORIGIN_KERNEL;
		module_name(wanted.path, name);
		if (symbol)
			note_kernel(&symbolizer->kernel, symbol, &mapping, &wanted.build_id);
		wanted.path = symbol ? PT_KERNEL_NAME : name;
		mapping.offset = 0;
	} else if (is_anonymous(wanted.path)) {
		origin = PT_ORIGIN_JIT;
		snprintf(name, sizeof(name), "/tmp/perf-%d.map", record->pid);
		wanted.path = name;
		mapping.offset = mapping.start;
	} else if (wanted.path[0] == '[') {
		/* Old kernels gave the address as the offset of the vdso. */
		mapping.offset = 0;
	}
	PT_TRY(pt_symbolizer_module(symbolizer, origin, &wanted, &module, err));
	mapping.module = module->library.index;

	struct pt_space *space = origin == PT_ORIGIN_KERNEL ?
					 &symbolizer->kernel_space :
					 pt_symbolizer_space(symbolizer, record->pid);

	if (!space || !pt_space_map(space, mapping))
		return pt_no_memory(err);
	if (!symbolizer->search.live || origin == PT_ORIGIN_KERNEL)
		return 0;
	/* The newest process that has the file is the likeliest to be alive when it is wanted. */
	wanted.path = module->wanted.path;
	module->wanted = wanted;
	return pt_module_hold(symbolizer, module, err);
}

int pt_symbolizer_observe(struct pt_symbolizer *symbolizer, const struct pmutrace_record *record,
			  struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = record->detail;

	if (record->flags & PMUTRACE_RECORD_GUEST)
		return 0;
	if (record->type == PMUTRACE_RECORD_MAP && record->detail)
		return observe_map(symbolizer, record, err);

	bool forked = record->type == PMUTRACE_RECORD_FORK && task &&
		      task->parent_pid != record->pid && record->pid == record->tid;
	bool replaced =
		record->type == PMUTRACE_RECORD_NAME && record->flags & PMUTRACE_RECORD_EXEC;
	bool ended = record->type == PMUTRACE_RECORD_EXIT && record->pid == record->tid;

	if (!forked && !replaced && !ended)
		return 0;

	struct pt_space *space = pt_symbolizer_space(symbolizer, record->pid);
	struct pt_space *parent =
		forked ? pt_symbolizer_space(symbolizer, task->parent_pid) : space;

	if (!space || !parent)
		return pt_no_memory(err);
	/* Other threads may outlive the first, so the mappings stay until the pid is used again. */
	if (ended)
		pt_space_forget_locations(space);
	else
		pt_space_clear(space);
	return forked && !pt_space_copy(space, parent) ? pt_no_memory(err) : 0;
}
