/* SPDX-License-Identifier: MIT */
/* One event's samples, summed by thread name and then by function name from the outside in. */
#pragma once

#include "export/export.h"

/* Call 0 is the root, so 0 also stands for no child and no sibling. */
struct pt_call {
	uint64_t self, total;
	uint64_t self_before, total_before; /* in the baseline */
	uint32_t name; /* in the tree's names */
	uint32_t parent, child, sibling; /* siblings are in the order of their names */
	uint32_t depth; /* 1 for a thread */
	uint8_t category;
	bool inlined;
	bool sampled; /* some stack ends here, even if its weight is 0 */
};

struct pt_calltree {
	PT_VEC(struct pt_call) calls;
	struct pt_map index;
	struct pt_intern names; /* its own, because a baseline numbers its strings otherwise */
};

static inline const char *pt_call_name(const struct pt_calltree *tree, const struct pt_call *call)
{
	return tree->names.all.items[call->name].bytes;
}

/*
 * With "drawn", calls of one name stay apart if they differ in category or in being inlined, and
 * inlined ones are always kept. False if memory ran out, which the export then knows.
 */
bool pt_calltree_build(struct pt_calltree *tree, struct pt_export *out, bool drawn);
void pt_calltree_free(struct pt_calltree *tree);
/* The next call, parents before children; 0 after the last. Without "descend" it skips these. */
uint32_t pt_calltree_next(const struct pt_calltree *tree, uint32_t call, bool descend);
