// SPDX-License-Identifier: MIT
#include "export/export.h"

bool pt_subset_init(struct pt_subset *subset, size_t table_size)
{
	subset->number = calloc(table_size + 1, sizeof(*subset->number));
	subset->rows = calloc(table_size + 1, sizeof(*subset->rows));
	subset->count = 0;
	return subset->number && subset->rows;
}

void pt_subset_clear(struct pt_subset *subset)
{
	while (subset->count)
		subset->number[subset->rows[--subset->count]] = 0;
}

void pt_subset_free(struct pt_subset *subset)
{
	free(subset->number);
	free(subset->rows);
}

uint32_t pt_subset_add_stack(struct pt_subset *subset, const struct pmutrace_profile *profile,
			     uint32_t stack)
{
	const struct pt_node *nodes = profile->stacks.items;
	uint32_t missing = 0;

	for (uint32_t at = stack; at && !subset->number[at]; at = nodes[at].prefix)
		missing++;
	subset->count += missing;
	for (uint32_t at = stack, i = 0; i < missing; at = nodes[at].prefix, i++) {
		subset->number[at] = subset->count - i;
		subset->rows[subset->count - i - 1] = at;
	}
	return subset->number[stack] - 1;
}
