// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Keeping a family up to date. A bit stays set after its process has exited, which costs CPU time
 * too, until the pid is given to another.
 */
#include "family.h"

PROGRAM(family_fork, const uint64_t *args)
{
	uint64_t child = args[1];

	if (leader_of(child) != child)
		return 0;

	uint64_t pid = PARAM(NS_LEVEL) ? number_of(child) : peek32(child + PARAM(TASK_TID));

	if (pid && in_family(current_pid()))
		__sync_fetch_and_or(family_word(pid), 1ULL << pid % 64);
	else if (in_family(pid))
		__sync_fetch_and_and(family_word(pid), ~(1ULL << pid % 64));
	return 0;
}

PROGRAM(family_exec, void *ctx)
{
	struct pt_bpf_family *family = POINTER(FAMILY);
	uint64_t pid = family->held;

	if (pid && pid == current_pid()) {
		family->held = 0;
		__sync_fetch_and_or(family_word(pid), 1ULL << pid % 64);
	}
	return 0;
}
