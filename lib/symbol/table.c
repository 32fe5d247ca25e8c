// SPDX-License-Identifier: MIT
#include "symbol/table.h"

#include <string.h>

/* How many symbols may lie inside another without hiding the rest of it. */
#define NESTED 8

uint32_t pt_symbol_rank(const char *name, bool sized, unsigned int binding)
{
	uint32_t underscores = 0;

	while (underscores < 15 && name[underscores] == '_')
		underscores++;
	return (sized ? PT_RANK_SIZED : 0) | (15 - underscores) << 4 | binding;
}

/* A radix sort: qsort() was most of the time taken to load a large program. */
static bool sort_by_start(struct pt_symbol *symbols, size_t count)
{
	PT_AUTOFREE struct pt_symbol *spare = reallocarray(NULL, count, sizeof(*spare));
	struct pt_symbol *from = symbols, *to = spare;
	uint64_t varying = 0;

	if (!spare)
		return false;
	for (size_t i = 0; i < count; i++)
		varying |= symbols[i].start ^ symbols[0].start;
	for (int shift = 0; shift < 64; shift += 8) {
		size_t place[257] = { 0 };
		struct pt_symbol *sorted = to;

		if (!(varying >> shift & 0xff))
			continue;
		for (size_t i = 0; i < count; i++)
			place[(from[i].start >> shift & 0xff) + 1]++;
		for (int digit = 1; digit < 256; digit++)
			place[digit] += place[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[place[from[i].start >> shift & 0xff]++] = from[i];
		to = from;
		from = sorted;
	}
	if (from != symbols)
		memcpy(symbols, from, count * sizeof(*from));
	return true;
}

/* How many at the start are in their final places. In kallsyms, all but those of modules are. */
static size_t count_placed(const struct pt_symbol *symbols, size_t count)
{
	uint64_t least = UINT64_MAX;
	size_t placed = 1;

	while (placed < count && symbols[placed].start >= symbols[placed - 1].start)
		placed++;
	for (size_t i = placed; i < count; i++)
		least = PT_MIN(least, symbols[i].start);
	while (placed && symbols[placed - 1].start > least)
		placed--;
	return placed;
}

/* Ties go to the shorter name and then by alphabet, so that the order in the file has no say. */
static bool is_better(const struct pt_symbol *a, const struct pt_symbol *b)
{
	if (a->rank != b->rank)
		return a->rank > b->rank;

	size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");

	return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

bool pt_symbols_sort(struct pt_symbols *symbols)
{
	struct pt_symbol *all = symbols->all.items, *last = all;

	if (!symbols->all.count)
		return true;

	size_t placed = count_placed(all, symbols->all.count);

	if (placed < symbols->all.count &&
	    !sort_by_start(all + placed, symbols->all.count - placed))
		return false;
	for (struct pt_symbol *next = all + 1; next < all + symbols->all.count; next++) {
		if (next->start == last->start) {
			if (is_better(next, last))
				*last = *next;
			continue;
		}
		if (!(last->rank & PT_RANK_SIZED))
			last->size = PT_MIN(last->size, next->start - last->start);
		*++last = *next;
	}
	symbols->all.count = last + 1 - all;
	return true;
}

const struct pt_symbol *pt_symbols_find(const struct pt_symbols *symbols, uint64_t address)
{
	const struct pt_symbol *all = symbols->all.items;
	size_t after = pt_vec_after(&symbols->all, start, address);

	for (int tries = 0; after && tries < NESTED; tries++, after--)
		if (address - all[after - 1].start < all[after - 1].size)
			return &all[after - 1];
	return NULL;
}
