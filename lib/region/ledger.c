// SPDX-License-Identifier: MIT
#include "region/ledger.h"

#include <string.h>

struct pt_region_entry *pt_region_entry_new(size_t width)
{
	size_t size = sizeof(struct pt_region_entry) + width * sizeof(struct pt_region_sum);
	struct pt_region_entry *entry = malloc(size);

	/* Unlike calloc(), this takes any page fault now, and not inside a region. */
	if (entry)
		explicit_bzero(entry, size);
	return entry;
}

void pt_region_entry_clear(struct pt_region_entry *entry, size_t width)
{
	entry->calls = 0;
	for (struct pt_region_sum *sum = entry->sums; sum < entry->sums + width; sum++) {
		pt_histogram_clear(&sum->totals);
		sum->self = 0;
		sum->scaled = false;
	}
}

void pt_region_entry_free(struct pt_region_entry *entry, size_t width)
{
	for (size_t i = 0; entry && i < width; i++)
		pt_histogram_free(&entry->sums[i].totals);
	free(entry);
}

bool pt_ledger_add(struct pt_ledger *ledger, uint32_t path, const struct pt_region_entry *entry,
		   size_t width)
{
	if (!entry || !entry->calls)
		return true;
	while (ledger->entries.count <= path)
		if (!pt_vec_push(&ledger->entries, NULL))
			return false;

	struct pt_region_entry *own = ledger->entries.items[path] ?: pt_region_entry_new(width);

	if (!own)
		return false;
	ledger->entries.items[path] = own;
	for (size_t i = 0; i < width; i++)
		if (!pt_histogram_reserve(&own->sums[i].totals, &entry->sums[i].totals))
			return false;
	own->calls += entry->calls;
	for (size_t i = 0; i < width; i++) {
		pt_histogram_merge(&own->sums[i].totals, &entry->sums[i].totals);
		own->sums[i].self += entry->sums[i].self;
		own->sums[i].scaled |= entry->sums[i].scaled;
	}
	return true;
}

bool pt_ledger_add_all(struct pt_ledger *ledger, const struct pt_ledger *other, size_t width)
{
	for (size_t path = 0; path < other->entries.count; path++)
		if (!pt_ledger_add(ledger, path, other->entries.items[path], width))
			return false;
	return true;
}

void pt_ledger_clear(struct pt_ledger *ledger, size_t width)
{
	pt_vec_for_each (entry, &ledger->entries)
		pt_region_entry_free(*entry, width);
	pt_vec_free(&ledger->entries);
}
