// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Logging the cgroups that are made and removed. The kernel fires these hooks one at a time. */
#include "kernel.h"

static long (*const read_kernel_text)(void *to, uint32_t size, uint64_t from) = (void *)115;

INLINE uint64_t node_of(uint64_t cgroup)
{
	return peek64(cgroup + PARAM(CGROUP_NODE));
}

INLINE long log_change(uint64_t cgroup, bool removed)
{
	struct pt_bpf_cgroup_log *log = POINTER(CGROUP_LOG);

	/* Hierarchy 0 is version 2. The others number their cgroups apart. */
	if (peek32(peek64(cgroup + PARAM(CGROUP_ROOT)) + PARAM(ROOT_HIERARCHY)))
		return 0;

	struct pt_bpf_cgroup_change *change =
		element(POINTER(CGROUP_CHANGES), log->written % PT_BPF_CGROUP_CHANGES);

	if (!change || log->written - ONCE(log->read) >= PT_BPF_CGROUP_CHANGES) {
		__sync_fetch_and_add(&log->dropped, 1);
		return 0;
	}
	change->id = peek64(node_of(cgroup) + PARAM(NODE_ID));
	/* A cgroup begins with its own cgroup_subsys_state, which has its parent. */
	change->parent = peek64(node_of(peek64(cgroup + PARAM(CSS_PARENT))) + PARAM(NODE_ID));
	change->removed = removed;
	read_kernel_text(change->name, sizeof(change->name),
			 peek64(node_of(cgroup) + PARAM(NODE_NAME)));
	__sync_lock_test_and_set(&log->written, log->written + 1);
	return 0;
}

PROGRAM(cgroup_made, const uint64_t *args)
{
	return log_change(args[0], false);
}

PROGRAM(cgroup_removed, const uint64_t *args)
{
	return log_change(args[0], true);
}
