/* SPDX-License-Identifier: MIT */
/* A caller's selection of records, with its names resolved. */
#pragma once

#include <pmutrace/record.h>

#include "base/map.h"

/* Starts zeroed, and then selects everything. An empty set means all. */
struct pt_selection {
	bool settled; /* a sample was kept, or the log has been told that none was */
	bool warned_of_cpus;
	bool active;
	uint64_t start;
	uint64_t end; /* inclusive; 0 for no limit */
	struct pt_map cpus, buffers, events;
};

static inline bool pt_selects(const struct pt_map *set, uint32_t member)
{
	return !set->count || pt_map_get(set, member) != PT_NONE;
}

static inline uint64_t pt_selection_end(const struct pt_selection *selection)
{
	return selection->end ? selection->end : UINT64_MAX;
}

/* Whether it leaves out any times, CPUs or events. */
static inline bool pt_selection_cuts(const struct pt_selection *selection)
{
	return selection->start || selection->end || selection->cpus.count ||
	       selection->events.count;
}

bool pt_selection_has(const struct pt_selection *selection, const struct pmutrace_record *record);
/* Into a zeroed selection. False if memory ran out. */
bool pt_selection_copy(struct pt_selection *to, const struct pt_selection *from);
void pt_selection_free(struct pt_selection *selection);
