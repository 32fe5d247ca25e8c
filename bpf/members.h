/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Telling whether the current task belongs to the target. */
#pragma once

#include "kernel.h"

/*
 * A tracepoint's program runs for every task, so the tasks of a target are kept in a map: those
 * that it names by number, and their descendants by address.
 */
INLINE uint64_t *find_member(void)
{
	uint64_t key = current_task(), *state = map_lookup(POINTER(MEMBERS), &key);

	if (state)
		return state;
	key = current_tid();
	return map_lookup(POINTER(MEMBERS), &key);
}

INLINE bool outside_target(void)
{
	if (!PARAM(MEMBERS))
		return outside_cgroup();

	const uint64_t *state = find_member();

	return !state || *state != PT_BPF_MEMBER_NOW;
}
