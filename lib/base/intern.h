/* SPDX-License-Identifier: MIT */
/* A set of byte strings, each stored once and numbered from 0 in order of arrival. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct pt_interned {
	const char *bytes; /* aligned to 8, followed by a NUL, and never moved */
	size_t size;
};

/* Starts zeroed. */
struct pt_intern {
	PT_VEC(struct pt_interned) all;
	struct pt_map index;
	struct pt_arena arena;
};

/* The string's number, new or old; PT_NONE if memory ran out. */
uint32_t pt_intern_add(struct pt_intern *set, const void *bytes, size_t size);
/* The string's number, or PT_NONE. */
uint32_t pt_intern_find(const struct pt_intern *set, const void *bytes, size_t size);
void pt_intern_free(struct pt_intern *set);
#define PT_AUTO_INTERN PT_CLEANUP(pt_intern_free)
