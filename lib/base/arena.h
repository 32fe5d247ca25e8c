/* SPDX-License-Identifier: MIT */
/* Many small allocations that are freed together and never move. */
#pragma once

#include "base/util.h"

/* Starts zeroed. */
struct pt_arena {
	struct pt_arena_block *blocks;
	size_t used; /* of the newest block */
};

/* Each returns NULL if memory ran out. Memory is zeroed, and aligned to 8 bytes. */
void *pt_arena_alloc(struct pt_arena *arena, size_t size);
/* A copy of exactly that many bytes, with a NUL after them. */
char *pt_arena_copy(struct pt_arena *arena, const void *bytes, size_t size);
char *pt_arena_strdup(struct pt_arena *arena, const char *string);

/* Forget every allocation, but keep the newest block for reuse. */
void pt_arena_clear(struct pt_arena *arena);
void pt_arena_free(struct pt_arena *arena);
#define PT_AUTO_ARENA PT_CLEANUP(pt_arena_free)
