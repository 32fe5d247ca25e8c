/* SPDX-License-Identifier: MIT */
/*
 * The names and parents of the cgroups of version 2, by id. They come from one walk of the mount,
 * and then from a log that BPF keeps of those that are made and removed. So an update costs nothing
 * for a cgroup that stays, and one that came and went between two updates is known too.
 */
#pragma once

#include "base/map.h"
#include "bpf/load.h"

struct pt_cgroup {
	uint64_t id;
	uint64_t parent; /* 0 for the mount's root */
	char *path; /* its directory; NULL if it is outside the mount */
	uint64_t gone_ns; /* when it was found to be removed, or 0 */
	uint32_t seen; /* the number of the last walk that found it */
};

/* Starts zeroed. */
struct pt_cgroups {
	PT_VEC(struct pt_cgroup) all;
	struct pt_map index;
	struct pt_bpf_cgroup_log
		*log; /* NULL if the kernel cannot keep one: then each update walks */
	const struct pt_bpf_cgroup_change *changes;
	uint64_t dropped; /* the log's count, as of the last walk */
	uint32_t walks;
	uint64_t removals; /* rises whenever one is found to be gone */
	uint64_t next_sweep_ns; /* when to forget those that have long been gone; 0 if there are
				   none */
};

/* bpf owns the programs and the log. */
int pt_cgroups_open(struct pt_cgroups *cgroups, struct pmutrace_context *ctx, struct pt_bpf *bpf,
		    struct pmutrace_error **err);
/* Learn of the changes. */
int pt_cgroups_update(struct pt_cgroups *cgroups, struct pmutrace_error **err);
/* Forget those that have been gone for a second or so. */
void pt_cgroups_sweep(struct pt_cgroups *cgroups);
void pt_cgroups_close(struct pt_cgroups *cgroups);

/* NULL if it is not known. It lasts until the next update or sweep. */
static inline struct pt_cgroup *pt_cgroups_find(const struct pt_cgroups *cgroups, uint64_t id)
{
	uint32_t at = pt_map_get(&cgroups->index, id);

	return at == PT_NONE ? NULL : &cgroups->all.items[at];
}
