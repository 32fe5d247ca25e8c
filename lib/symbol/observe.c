// SPDX-License-Identifier: MIT
/* Following processes through the records of their mappings, forks, execs and exits. */
#include <stdio.h>
#include <sys/mman.h>

#include "base/ascii.h"
#include "symbol/draft.h"
#include "symbol/maps.h"

/* A process is still sampled for a moment after the record of its exit. */
#define KEEP_ENDED_NS ((uint64_t)PT_NS_PER_S)

/* "/lib/modules/…/snd-pcm.ko.xz" is "[snd_pcm]" in kallsyms. */
static void module_name(const char *path, char name[64])
{
	const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path + (*path == '[');

	snprintf(name, 64, "[%.*s]", (int)PT_MIN(strcspn(file, ".]"), 60), file);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

static int map_kernel(struct pt_symbolizer *symbolizer, const struct pt_wanted *wanted,
		      struct pmutrace_error **err)
{
	const char *symbol = pt_skip_prefix(wanted->path, PT_KERNEL_NAME);
	struct pt_piece mapping = { wanted->start, wanted->end };
	struct pt_kernel_symbols *kernel = &symbolizer->kernel;
	char name[64];

	module_name(wanted->path, name);

	struct pt_module *module =
		pt_modules_named(&symbolizer->modules, PT_ORIGIN_KERNEL, 0,
				 &(struct pt_wanted){ .path = symbol ? PT_KERNEL_NAME : name });

	if (!module)
		return pt_no_memory(err);
	module->library.build_id_size = wanted->build_id.size;
	memcpy(module->library.build_id, wanted->build_id.bytes, sizeof(wanted->build_id.bytes));
	mapping.value = module->library.index;
	/* The kernel's own mapping is named after a symbol, and its offset is that symbol's
	 * address. */
	if (symbol) {
		snprintf(kernel->reference, sizeof(kernel->reference), "%s", symbol);
		kernel->reference_address = wanted->offset;
		kernel->end = wanted->end;
		kernel->build_id = wanted->build_id;
		/* Old versions of perf give the whole address space. */
		if (mapping.start < wanted->offset && wanted->offset < mapping.end)
			mapping.start = wanted->offset;
	}
	return pt_space_map(&symbolizer->kernel_space, mapping) ? 0 : pt_no_memory(err);
}

/*
 * Whether anonymous memory that takes the place of a file's code is a copy of that code, as on huge
 * pages. The file may also have been unloaded, of which there is no record; but a program never is.
 */
static bool is_moved_code(const struct pt_symbolizer *symbolizer, const struct pt_space *space,
			  const struct pt_piece *old, uint64_t start)
{
	const struct pt_module *module = symbolizer->modules.items[old->value];
	PT_AUTO_MAPS struct pt_maps maps = { 0 };

	if (module == space->program)
		return true;
	if (!symbolizer->search.live || pt_maps_read(&maps, space->pid, NULL))
		return false;
	pt_vec_for_each (map, &maps.code)
		if (start - map->start < map->length)
			return !strcmp(map->path, module->wanted.path) &&
			       map->start - map->offset == old->start - old->offset;
	return false;
}

static int start_jit(struct pt_symbolizer *symbolizer, struct pt_space *space,
		     struct pmutrace_error **err)
{
	PT_TRY(pt_jit_code_start(symbolizer, space, NULL, err));

	struct pt_jit *jit = space->jit->jit;

	if (symbolizer->search.live && !jit->ended) {
		jit->may_hold = pt_module_claim(&symbolizer->modules, space->jit);
		pt_jit_identify(jit);
	}
	return 0;
}

static int map_anonymous(struct pt_symbolizer *symbolizer, struct pt_space *space,
			 const struct pt_wanted *wanted, struct pmutrace_error **err)
{
	uint64_t start = wanted->start;
	const struct pt_piece *old;

	while (start < wanted->end && (old = pt_overlay_find(&space->mappings, start)) &&
	       old->value != PT_ANONYMOUS && is_moved_code(symbolizer, space, old, start))
		start = old->end;
	if (start >= wanted->end)
		return 0;
	PT_TRY(start_jit(symbolizer, space, err));
	return pt_space_map(space, (struct pt_piece){ start, wanted->end, start, PT_ANONYMOUS }) ?
		       0 :
		       pt_no_memory(err);
}

/* A memfd holds either an ELF file or a JIT compiler's code. Gives 1 for the latter. */
static int is_jit_memfd(struct pt_symbolizer *symbolizer, struct pt_space *space,
			struct pt_wanted wanted, struct pmutrace_error **err)
{
	PT_AUTO_BINARY struct pt_binary *binary = NULL;
	enum pmutrace_unnamed cause;

	if (!pt_skip_prefix(wanted.path, "/memfd:") || wanted.build_id.size)
		return 0;
	if (wanted.inode == space->jit_memfd)
		return 1;
	PT_TRY(pt_search_stamp(&symbolizer->search, &wanted, wanted.stamp, &cause, err));
	if (!cause)
		PT_TRY(pt_search_binary(&symbolizer->search, &wanted, &binary, &cause, err));
	if (binary && binary->elf)
		return 0;
	space->jit_memfd = wanted.inode;
	return 1;
}

static int map_user(struct pt_symbolizer *symbolizer, const struct pt_wanted *wanted,
		    struct pmutrace_error **err)
{
	struct pt_space *space = pt_symbolizer_space(symbolizer, wanted->pid);
	const char *slash = strrchr(wanted->path, '/');
	struct pt_module *module;
	int generated;

	if (!space)
		return pt_no_memory(err);
	PT_TRY(generated = is_jit_memfd(symbolizer, space, *wanted, err));
	if (generated || pt_is_anonymous(wanted->path))
		return map_anonymous(symbolizer, space, wanted, err);
	if (slash && pt_glob("/jit-[0-9]*.dump", slash, false)) {
		PT_TRY(start_jit(symbolizer, space, err));
		space->jit_due = 0;
		return pt_jit_announce_dump(space->jit->jit, wanted->path, wanted->inode) ?
			       0 :
			       pt_no_memory(err);
	}
	PT_TRY(pt_modules_file(&symbolizer->modules, wanted, &module, err));
	if (!space->program_start && slash) {
		space->program = module;
		space->program_start = wanted->start;
	}

	/* Old kernels gave the address as the offset of the vdso. */
	struct pt_piece mapping = { wanted->start, wanted->end,
				    *wanted->path == '[' ? 0 : wanted->offset,
				    module->library.index };

	return pt_space_map(space, mapping) ? 0 : pt_no_memory(err);
}

static int observe_map(struct pt_symbolizer *symbolizer, const struct pmutrace_record *record,
		       struct pmutrace_error **err)
{
	const struct pmutrace_record_map *map = record->detail;
	struct pt_wanted wanted = { .path = map->path ? map->path : "",
				    .inode = map->inode,
				    .device = map->device,
				    .pid = record->pid,
				    .start = map->start,
				    .end = map->start + PT_MIN(map->length, ~map->start),
				    .offset = map->offset };

	if (wanted.start == wanted.end || (map->protection && !(map->protection & PROT_EXEC)))
		return 0;
	wanted.build_id.size = PT_MIN(map->build_id_size, sizeof(wanted.build_id.bytes));
	memcpy(wanted.build_id.bytes, map->build_id, wanted.build_id.size);
	if (record->flags & PMUTRACE_RECORD_KERNEL)
		return map_kernel(symbolizer, &wanted, err);
	wanted.mapped_ns = pt_date_of(symbolizer, record->time);
	return map_user(symbolizer, &wanted, err);
}

/* The pid stands for another process from now on, or for another program. */
static void restart(struct pt_symbolizer *symbolizer, struct pt_space *space, uint64_t time,
		    int32_t parent_pid)
{
	pt_jit_code_drop(symbolizer, space);
	pt_space_clear(space);
	space->parent_pid = parent_pid;
	if (symbolizer->search.live && symbolizer->monotonic && time)
		space->born_ns = pt_date_of(symbolizer, time);
}

static int observe_fork(struct pt_symbolizer *symbolizer, struct pt_space *space, uint64_t time,
			int32_t parent_pid, struct pmutrace_error **err)
{
	struct pt_space *parent = pt_symbolizer_space(symbolizer, parent_pid);

	if (!parent)
		return pt_no_memory(err);
	restart(symbolizer, space, time, parent_pid);
	space->program = parent->program;
	space->program_start = parent->program_start;
	if (parent->jit) {
		symbolizer->time = time;
		PT_TRY(pt_jit_code_update(symbolizer, parent, false, err));
	}
	/* Anonymous code must never be there without a JIT module to name it. */
	if (!pt_overlay_copy(&space->mappings, &parent->mappings))
		return pt_no_memory(err);

	int rc = parent->jit ? pt_jit_code_start(symbolizer, space, parent, err) : 0;

	if (rc)
		pt_space_clear(space);
	return rc;
}

static void drop_long_ended(struct pt_symbolizer *symbolizer, uint64_t time)
{
	size_t *next = &symbolizer->first_ending;

	for (; *next < symbolizer->endings.count; ++*next) {
		const struct pt_ending *ending = &symbolizer->endings.items[*next];
		uint32_t index = pt_map_get(&symbolizer->space_by_pid, ending->pid);

		if (ending->time + KEEP_ENDED_NS > time)
			break;
		if (index != PT_NONE && symbolizer->spaces.items[index]->ended == ending->time + 1)
			pt_symbolizer_drop_space(symbolizer, symbolizer->spaces.items[index]);
	}
	if (*next <= symbolizer->endings.count / 2)
		return;
	symbolizer->endings.count -= *next;
	memmove(symbolizer->endings.items, symbolizer->endings.items + *next,
		symbolizer->endings.count * sizeof(*symbolizer->endings.items));
	*next = 0;
}

static int observe_exit(struct pt_symbolizer *symbolizer, struct pt_space *space,
			const struct pmutrace_record *record, struct pmutrace_error **err)
{
	space->first_thread_ended |= record->tid == record->pid;
	pt_map_remove(&space->threads, record->tid);
	if (!space->first_thread_ended || space->threads.count || space->ended)
		return 0;
	if (!pt_vec_push(&symbolizer->endings, (struct pt_ending){ record->time, record->pid }))
		return pt_no_memory(err);
	space->ended = record->time + 1;
	symbolizer->time = record->time;
	PT_TRY(pt_jit_code_end(symbolizer, space, err));
	pt_space_forget_locations(space);
	pt_map_free(&space->threads);
	drop_long_ended(symbolizer, record->time);
	return 0;
}

int pt_symbolizer_observe(struct pt_symbolizer *symbolizer, const struct pmutrace_record *record,
			  struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = record->detail;
	uint16_t type = record->type;

	if (record->flags & PMUTRACE_RECORD_GUEST)
		return 0;
	if (type == PMUTRACE_RECORD_MAP && record->detail)
		return observe_map(symbolizer, record, err);
	if (type != PMUTRACE_RECORD_FORK && type != PMUTRACE_RECORD_NAME &&
	    type != PMUTRACE_RECORD_EXIT)
		return 0;

	struct pt_space *space = pt_symbolizer_space(symbolizer, record->pid);

	if (!space)
		return pt_no_memory(err);
	if (type == PMUTRACE_RECORD_EXIT)
		return observe_exit(symbolizer, space, record, err);
	if (type == PMUTRACE_RECORD_NAME && record->flags & PMUTRACE_RECORD_EXEC) {
		restart(symbolizer, space, record->time, space->parent_pid);
	} else if (record->tid != record->pid) {
		/* A thread that was there before the recording is known by the record of its name.
		 */
		if (!pt_map_set(&space->threads, record->tid, 0))
			return pt_no_memory(err);
	} else if (type == PMUTRACE_RECORD_FORK && task && task->parent_pid != record->pid) {
		return observe_fork(symbolizer, space, record->time, task->parent_pid, err);
	}
	return 0;
}
