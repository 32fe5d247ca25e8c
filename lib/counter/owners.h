/* SPDX-License-Identifier: MIT */
/*
 * The sites of counts that BPF shares out by key: one for each process or cgroup that has run. Each
 * update adds only what was counted since the last, so it costs nothing for an owner that is idle.
 */
#pragma once

#include "bpf/sums.h"
#include "counter/cgroups.h"
#include "counter/counters.h"

/* What holds for one attr in every site, during one update. */
struct pt_share_column {
	bool open;
	uint32_t flags; /* PMUTRACE_COUNT_* bits */
	uint64_t gaps; /* new ones, in which anyone may have run uncounted */
	/* If BPF cannot read times: those of all tasks, whose ratio stands in for each task's own.
	 */
	uint64_t enabled_ns, running_ns;
};

/* Starts zeroed. Site 0 takes what finds no room, and what pruned sites had counted. */
struct pt_owners {
	struct pmutrace_counters *counters;
	struct pt_sums *sums;
	struct pt_cgroups cgroups;
	PT_VEC(struct pt_bpf_key) keys; /* one for each site */
	struct pt_map index; /* from a hash of a key to its site */
	size_t added; /* how many rows of the sums an update that failed had already added */
	uint64_t removals; /* the cgroups', when the sites were last compared with them */
	bool pruning; /* some sites are marked to go */
	struct pt_cells forgotten; /* holds the names in rows that were read with the last reset */
};

int pt_owners_open(struct pt_owners *owners, struct pmutrace_counters *counters,
		   struct pt_sums *sums, struct pt_bpf *bpf, struct pmutrace_error **err);
/* Collect the sums, and add them to the counters' cells. columns has an entry for each attr. */
int pt_owners_update(struct pt_owners *owners, const struct pt_share_column *columns,
		     struct pmutrace_error **err);
/* Have the next update drop the sites whose cgroups are known by now to be gone. */
void pt_owners_prune(struct pt_owners *owners);
/* Drop every site. */
void pt_owners_forget(struct pt_owners *owners);
void pt_owners_close(struct pt_owners *owners);
