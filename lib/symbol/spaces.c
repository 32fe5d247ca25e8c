// SPDX-License-Identifier: MIT
/* The set of processes. */
#include <sys/mman.h>

#include "symbol/draft.h"

struct pt_space *pt_symbolizer_space(struct pt_symbolizer *symbolizer, int32_t pid)
{
	uint32_t index = pt_map_get(&symbolizer->space_by_pid, pid);

	if (index != PT_NONE)
		return symbolizer->spaces.items[index];

	PT_AUTOFREE struct pt_space *space = calloc(1, sizeof(*space));

	if (!space || !pt_vec_reserve(&symbolizer->spaces, 1) ||
	    !pt_map_set(&symbolizer->space_by_pid, pid, symbolizer->spaces.count))
		return NULL;
	space->pid = pid;
	return symbolizer->spaces.items[symbolizer->spaces.count++] = pt_take(space);
}

void pt_symbolizer_drop_space(struct pt_symbolizer *symbolizer, struct pt_space *space)
{
	uint32_t index = pt_map_get(&symbolizer->space_by_pid, space->pid);
	struct pt_space *last = symbolizer->spaces.items[--symbolizer->spaces.count];

	symbolizer->spaces.items[index] = last;
	pt_map_probe(&symbolizer->space_by_pid, last->pid)->value = index;
	pt_map_remove(&symbolizer->space_by_pid, space->pid);
	pt_jit_code_drop(symbolizer, space);
	pt_space_clear(space);
	free(space);
}

bool pt_symbolizer_mapping(const struct pt_symbolizer *symbolizer, int32_t pid, uint64_t address,
			   struct pmutrace_record_map *map)
{
	uint32_t index = pt_map_get(&symbolizer->space_by_pid, pid);
	const struct pt_piece *piece =
		index == PT_NONE ?
			NULL :
			pt_overlay_from(&symbolizer->spaces.items[index]->mappings, address);

	if (!piece)
		return false;
	*map = (struct pmutrace_record_map){ .size = sizeof(*map),
					     .start = piece->start,
					     .length = piece->end - piece->start,
					     .offset = piece->offset,
					     .protection = PROT_READ | PROT_EXEC,
					     .path = "//anon" };
	if (piece->value == PT_ANONYMOUS)
		return true;

	const struct pt_wanted *file = &symbolizer->modules.items[piece->value]->wanted;

	map->path = file->path;
	map->inode = file->inode;
	map->device = file->device;
	map->build_id_size = file->build_id.size;
	memcpy(map->build_id, file->build_id.bytes, sizeof(map->build_id));
	return true;
}
