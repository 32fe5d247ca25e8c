// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Summing sample periods by key. The filter's code runs first, and supplies the later arguments. */
#include "members.h"
#include "sums.h"

INLINE struct pt_bpf_dropped *dropped(struct pt_bpf_cpu *cpu)
{
	return (struct pt_bpf_dropped *)cpu->values + PARAM(EVENT);
}

/* A paused counter misses what it would have counted too, so only this can tell of the loss. */
INLINE bool is_throttled(void *ctx)
{
	uint64_t event = peek64((uint64_t)ctx + offsetof(struct sample_context, event));

	return peek64(event + PARAM(EVENT_HW) + PARAM(HW_INTERRUPTS)) == UINT64_MAX;
}

INLINE void add(struct pt_bpf_cpu *cpu, bool keep, uint64_t period)
{
	if (!keep) {
		__sync_fetch_and_add(&dropped(cpu)->filtered, period);
		return;
	}

	struct pt_bpf_entry *entry = table_enter(cpu);

	if (entry)
		__sync_fetch_and_add(&entry->values[PARAM(EVENT)], period);
	table_leave(cpu);
}

PROGRAM(tally_sample, void *ctx, uint64_t keep, uint64_t period)
{
	struct pt_bpf_cpu *cpu = element(POINTER(CPUS), current_cpu());

	if (!cpu)
		return 0;
	if (PARAM(THROTTLES) && is_throttled(ctx))
		__sync_fetch_and_add(&dropped(cpu)->throttled, 1);
	add(cpu, keep, period);
	return 0;
}

PROGRAM(tally_hit, const uint64_t *args, uint64_t keep)
{
	struct pt_bpf_cpu *cpu = element(POINTER(CPUS), current_cpu());

	/* Any other result would hide the hit from all of perf's users. */
	if (!cpu || !cpu->on || outside_target())
		return 1;
	add(cpu, keep, PARAM(WEIGHTED) ? peek64((uint64_t)args + 8) : 1);
	return 1;
}

PROGRAM(member_fork, const uint64_t *args)
{
	const uint64_t *state = find_member();
	uint64_t child = args[0];

	if (state)
		map_update(POINTER(MEMBERS), &child, state, 0);
	return 0;
}

PROGRAM(member_exec, void *ctx)
{
	uint64_t *state = find_member();

	if (state)
		*state = PT_BPF_MEMBER_NOW;
	return 0;
}

PROGRAM(member_exit, void *ctx)
{
	uint64_t key = current_task();

	map_delete(POINTER(MEMBERS), &key);
	key = current_tid();
	map_delete(POINTER(MEMBERS), &key);
	return 0;
}
