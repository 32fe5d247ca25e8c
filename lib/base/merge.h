/* SPDX-License-Identifier: MIT */
/* Merging sequences of perf records, each of which is in time order: a heap of their heads. */
#pragma once

#include "base/vec.h"

struct pt_merge_head {
	uint64_t time; /* of the sequence's next record */
	uint64_t rank; /* the lower goes first at equal times */
	void *source;
};

/* Starts zeroed. The earliest is items[0]. */
typedef PT_VEC(struct pt_merge_head) pt_merge;

static inline bool pt_merge_before(const struct pt_merge_head *a, const struct pt_merge_head *b)
{
	return a->time != b->time ? a->time < b->time : a->rank < b->rank;
}

/* False if memory ran out. */
static inline bool pt_merge_push(pt_merge *heap, struct pt_merge_head head)
{
	if (!pt_vec_reserve(heap, 1))
		return false;

	size_t at = heap->count++;

	for (; at && pt_merge_before(&head, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = head;
	return true;
}

/* Put this in place of the earliest. */
static inline void pt_merge_replace(pt_merge *heap, struct pt_merge_head head)
{
	struct pt_merge_head *items = heap->items;
	size_t at = 0, count = heap->count;

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && pt_merge_before(&items[child + 1], &items[child]);
		if (!pt_merge_before(&items[child], &head))
			break;
		items[at] = items[child];
	}
	items[at] = head;
}

static inline void pt_merge_pop(pt_merge *heap)
{
	heap->count--;
	pt_merge_replace(heap, heap->items[heap->count]);
}
