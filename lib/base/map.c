// SPDX-License-Identifier: MIT
#include "base/map.h"

#include <string.h>

uint64_t pt_hash_bytes(const void *bytes, size_t size)
{
	const char *at = bytes;
	uint64_t hash = pt_hash_u64(size + 1), word;

	for (; size >= 8; at += 8, size -= 8) {
		memcpy(&word, at, 8);
		hash = pt_hash_u64(hash ^ word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)*at++;
	return pt_hash_u64(hash ^ word);
}

static bool grow(struct pt_map *map)
{
	struct pt_map larger = { .capacity = PT_MAX(map->capacity * 2, 16), .count = map->count };

	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].used)
			*pt_map_probe(&larger, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = larger;
	return true;
}

bool pt_map_set(struct pt_map *map, uint64_t key, uint32_t value)
{
	if (map->count >= map->capacity / 4 * 3 && !grow(map))
		return false;

	struct pt_map_slot *slot = pt_map_probe(map, key);

	map->count += !slot->used;
	*slot = (struct pt_map_slot){ .key = key, .value = value, .used = 1 };
	return true;
}

void pt_map_remove(struct pt_map *map, uint64_t key)
{
	struct pt_map_slot *slot = map->count ? pt_map_probe(map, key) : NULL;

	if (!slot || !slot->used)
		return;
	slot->used = 0;
	map->count--;

	/* The gap would hide the rest of the run from a probe, so place those slots again. */
	size_t mask = map->capacity - 1;

	for (size_t at = (slot - map->slots + 1) & mask; map->slots[at].used;
	     at = (at + 1) & mask) {
		struct pt_map_slot moved = map->slots[at];

		map->slots[at].used = 0;
		*pt_map_probe(map, moved.key) = moved;
	}
}

void pt_map_free(struct pt_map *map)
{
	free(map->slots);
	*map = (struct pt_map){ 0 };
}
