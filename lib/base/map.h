/* SPDX-License-Identifier: MIT */
/* A hash table from 64-bit keys to 32-bit values, usually indexes into an array. */
#pragma once

#include "base/util.h"

#define PT_NONE UINT32_MAX

struct pt_map_slot {
	uint64_t key;
	uint32_t value;
	uint32_t used;
};

/* Starts zeroed. */
struct pt_map {
	struct pt_map_slot *slots;
	size_t capacity; /* 0 or a power of two */
	size_t count;
};

static inline uint64_t pt_hash_u64(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15;

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* For tables in memory only: it differs between byte orders. */
uint64_t pt_hash_bytes(const void *bytes, size_t size);

static inline struct pt_map_slot *pt_map_probe(const struct pt_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = pt_hash_u64(key) & mask;

	while (map->slots[at].used && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

/* The key's value, or PT_NONE. */
static inline uint32_t pt_map_get(const struct pt_map *map, uint64_t key)
{
	if (!map->count)
		return PT_NONE;

	const struct pt_map_slot *slot = pt_map_probe(map, key);

	return slot->used ? slot->value : PT_NONE;
}

/* Add the key or replace its value. False if memory ran out. */
bool pt_map_set(struct pt_map *map, uint64_t key, uint32_t value);
void pt_map_remove(struct pt_map *map, uint64_t key);
void pt_map_free(struct pt_map *map);
#define PT_AUTO_MAP PT_CLEANUP(pt_map_free)
