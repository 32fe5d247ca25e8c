/* SPDX-License-Identifier: MIT */
/* Named address ranges, sorted for look-up. */
#pragma once

#include "base/vec.h"

struct pt_symbol {
	uint64_t start;
	const char *name; /* not owned */
	uint32_t size;
	uint32_t rank; /* of several at one address, the highest stays */
};

/* Starts zeroed. Push symbols, sort, then look up. */
struct pt_symbols {
	PT_VEC(struct pt_symbol) all;
};

/* Without this, the size is only an upper bound: the symbol ends where the next one starts. */
#define PT_RANK_SIZED (1U << 31)

/* Our choice among aliases: sized, then the fewest leading underscores, then the binding. */
uint32_t pt_symbol_rank(const char *name, bool sized, unsigned int binding);
/* False if memory ran out. More symbols may be pushed afterwards, and sorted again. */
bool pt_symbols_sort(struct pt_symbols *symbols);
const struct pt_symbol *pt_symbols_find(const struct pt_symbols *symbols, uint64_t address);
