/* SPDX-License-Identifier: MIT */
/* What the finished calls of regions add up to. */
#pragma once

#include "base/histogram.h"
#include "base/vec.h"

/* One event, over the calls of one path. */
struct pt_region_sum {
	struct pt_histogram totals; /* of the calls that were measured */
	uint64_t self; /* of those calls, without the regions inside them */
	bool scaled; /* some shared their counter, or had parts that were not measured */
};

/* One path. */
struct pt_region_entry {
	uint64_t calls;
	struct pt_region_sum sums[]; /* one for each event */
};

/* Entries by the number of their path, of which any may be NULL. Starts zeroed. */
struct pt_ledger {
	PT_VEC(struct pt_region_entry *) entries;
};

/* width is the number of events, here and below. NULL if memory ran out. */
struct pt_region_entry *pt_region_entry_new(size_t width);
/* Set it to zero. It keeps its memory, so that counting need not allocate again. */
void pt_region_entry_clear(struct pt_region_entry *entry, size_t width);
void pt_region_entry_free(struct pt_region_entry *entry, size_t width);

/* Add an entry to the ledger's for that path. False, with no sum changed, if memory ran out. */
bool pt_ledger_add(struct pt_ledger *ledger, uint32_t path, const struct pt_region_entry *entry,
		   size_t width);
/* Add every entry of another ledger. False if memory ran out, and then only some were added. */
bool pt_ledger_add_all(struct pt_ledger *ledger, const struct pt_ledger *other, size_t width);
/* Free the entries. It stays usable. */
void pt_ledger_clear(struct pt_ledger *ledger, size_t width);
