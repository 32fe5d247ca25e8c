// SPDX-License-Identifier: MIT
#include "stack/carry.h"

uint32_t pt_carry_string(struct pt_carry *carry, uint32_t string)
{
	const struct pt_interned *text = &carry->from->strings.all.items[string];

	return pt_stacks_bytes(carry->to, text->bytes, text->size);
}

static uint32_t carry_library(struct pt_carry *carry, uint32_t index)
{
	const struct pt_stack_library *old = pt_stacks_library_at(carry->from, index);
	struct pt_stack_library library = { .name = pt_carry_string(carry, old->name),
					    .path = pt_carry_string(carry, old->path),
					    .build_id = pt_carry_string(carry, old->build_id) };

	index = pt_intern_add(&carry->to->libraries, &library, sizeof(library));
	return pt_stacks_got(carry->to, index != PT_NONE) ? index : 0;
}

uint32_t pt_carry_frame(struct pt_carry *carry, uint32_t frame)
{
	uint32_t known = frame ? pt_map_get(&carry->frames, frame) : 0;

	if (known != PT_NONE)
		return known;

	struct pt_stack_frame copy = *pt_stacks_frame_at(carry->from, frame);
	const struct pt_stack_function *function =
		pt_stacks_function_at(carry->from, copy.function);
	uint32_t name = pt_carry_string(carry, function->name);
	uint32_t library = carry_library(carry, function->library);

	copy.function = pt_stacks_function(carry->to, name, library,
					   pt_carry_string(carry, function->file));
	copy.inlined_in = pt_carry_frame(carry, copy.inlined_in);
	known = pt_stacks_frame(carry->to, &copy);
	pt_stacks_got(carry->to, pt_map_set(&carry->frames, frame, known));
	return known;
}

uint32_t pt_carry_stack(struct pt_carry *carry, uint32_t stack)
{
	const struct pt_node *nodes = carry->from->items;

	carry->path.count = 0;
	for (; stack && pt_map_get(&carry->stacks, stack) == PT_NONE; stack = nodes[stack].prefix)
		if (!pt_stacks_got(carry->to, pt_vec_push(&carry->path, stack)))
			return 0;

	uint32_t result = stack ? pt_map_get(&carry->stacks, stack) : 0;

	while (carry->path.count) {
		stack = carry->path.items[--carry->path.count];
		result = pt_stacks_push(carry->to, result,
					pt_carry_frame(carry, nodes[stack].frame));
		pt_stacks_got(carry->to, pt_map_set(&carry->stacks, stack, result));
	}
	return result;
}

void pt_carry_free(struct pt_carry *carry)
{
	pt_map_free(&carry->frames);
	pt_map_free(&carry->stacks);
	pt_vec_free(&carry->path);
}
