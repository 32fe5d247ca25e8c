// SPDX-License-Identifier: MIT
#include "base/arena.h"

#include <string.h>

#define FIRST_BLOCK 1024
#define LARGEST_BLOCK (256 * 1024)

struct pt_arena_block {
	struct pt_arena_block *older;
	size_t size;
	_Alignas(8) char bytes[];
};

static void *claim(struct pt_arena *arena, size_t size)
{
	struct pt_arena_block *block = arena->blocks;

	if (size > SIZE_MAX / 2)
		return NULL;
	size = PT_ROUND_UP(size, 8);
	if (!block || size > block->size - arena->used) {
		size_t usual = block ? PT_MIN(block->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
		size_t bytes = PT_MAX(size, usual);

		block = malloc(sizeof(*block) + bytes);
		if (!block)
			return NULL;
		block->older = arena->blocks;
		block->size = bytes;
		*arena = (struct pt_arena){ .blocks = block };
	}
	arena->used += size;
	return block->bytes + arena->used - size;
}

void *pt_arena_alloc(struct pt_arena *arena, size_t size)
{
	void *memory = claim(arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

char *pt_arena_copy(struct pt_arena *arena, const void *bytes, size_t size)
{
	char *copy = size < SIZE_MAX ? claim(arena, size + 1) : NULL;

	if (!copy)
		return NULL;
	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

char *pt_arena_strdup(struct pt_arena *arena, const char *string)
{
	return pt_arena_copy(arena, string, strlen(string));
}

static void free_blocks(struct pt_arena_block *block)
{
	while (block) {
		struct pt_arena_block *older = block->older;

		free(block);
		block = older;
	}
}

void pt_arena_clear(struct pt_arena *arena)
{
	if (arena->blocks)
		free_blocks(pt_take(arena->blocks->older));
	arena->used = 0;
}

void pt_arena_free(struct pt_arena *arena)
{
	free_blocks(arena->blocks);
	*arena = (struct pt_arena){ 0 };
}
