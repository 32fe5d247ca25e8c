// SPDX-License-Identifier: MIT
/* The set of processes. */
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
