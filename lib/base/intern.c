// SPDX-License-Identifier: MIT
#include "base/intern.h"

#include <string.h>

/* A string whose hash is taken by another goes under the next free key, which is left in *key. */
static uint32_t locate(const struct pt_intern *set, const void *bytes, size_t size, uint64_t *key)
{
	for (*key = pt_hash_bytes(bytes, size);; ++*key) {
		uint32_t number = pt_map_get(&set->index, *key);

		if (number == PT_NONE)
			return PT_NONE;

		const struct pt_interned *known = &set->all.items[number];

		if (known->size == size && (!size || !memcmp(known->bytes, bytes, size)))
			return number;
	}
}

uint32_t pt_intern_find(const struct pt_intern *set, const void *bytes, size_t size)
{
	uint64_t key;

	return locate(set, bytes, size, &key);
}

uint32_t pt_intern_add(struct pt_intern *set, const void *bytes, size_t size)
{
	uint64_t key;
	uint32_t number = locate(set, bytes, size, &key);

	if (number != PT_NONE)
		return number;
	if (set->all.count >= PT_NONE || !pt_vec_reserve(&set->all, 1))
		return PT_NONE;

	const char *copy = pt_arena_copy(&set->arena, bytes, size);

	number = set->all.count;
	if (!copy || !pt_map_set(&set->index, key, number))
		return PT_NONE;
	set->all.items[set->all.count++] = (struct pt_interned){ copy, size };
	return number;
}

void pt_intern_free(struct pt_intern *set)
{
	pt_vec_free(&set->all);
	pt_map_free(&set->index);
	pt_arena_free(&set->arena);
}
