// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Exact counts: whenever a CPU's task or its user changes, the task gets what was counted since. */
#include "table.h"

/*
 * A context switch cannot be interrupted. Elsewhere one may come between reading a counter and
 * storing the reading; it has then credited this task with the same counts, and more.
 */
INLINE uint64_t advance(uint64_t *last, uint64_t before, uint64_t now, bool interruptible)
{
	if (!interruptible)
		*last = now;
	else if (__sync_val_compare_and_swap(last, before, now) != before)
		return 0;
	return now - before;
}

INLINE bool is_wanted(void)
{
	uint32_t uid = PARAM(UID);

	if (uid == PT_BPF_ANY_USER)
		return !outside_cgroup();
	/* The idle tasks have root's uid, but are nobody's. */
	return (uint32_t)current_uid_gid() == uid && (uid || current_pid_tgid());
}

INLINE void settle(bool interruptible)
{
	uint32_t number = current_cpu();
	struct pt_bpf_cpu *cpu = element(POINTER(CPUS), number);

	if (!cpu || !cpu->on)
		return;

	bool wanted = is_wanted(), keyed = wanted && PARAM(KEYS);
	struct pt_bpf_entry *entry = keyed ? table_enter(cpu) : NULL;

#pragma clang loop unroll(disable)
	for (uint64_t i = 0; i < PARAM(EVENT_COUNT); i++) {
		struct pt_bpf_count *count = (struct pt_bpf_count *)cpu->values + i;
		uint64_t before[PT_BPF_READING], now[PT_BPF_READING];

		for (int j = 0; j < PT_BPF_READING; j++)
			before[j] = ONCE(count->last[j]);
		if (event_read(POINTER(EVENTS), number * PARAM(EVENT_COUNT) + i, now, sizeof(now)))
			continue;
		now[PT_BPF_NOT_RUNNING] = now[PT_BPF_ENABLED] - now[2];
#pragma clang loop unroll(full)
		for (int j = 0; j < PT_BPF_READING; j++) {
			uint64_t gain = advance(&count->last[j], before[j], now[j], interruptible);

			if (!wanted)
				continue;
			if (interruptible)
				__sync_fetch_and_add(&count->sum[j], gain);
			else
				count->sum[j] += gain;
			if (entry)
				__sync_fetch_and_add(&entry->values[i * PT_BPF_READING + j], gain);
		}
	}
	if (keyed)
		table_leave(cpu);
}

/* The library also runs this on each CPU before it reads. */
PROGRAM(count_switch, void *ctx)
{
	settle(false);
	return 0;
}

/* The calls that can change a uid are a set of 256 bits. Settling once too often does no harm. */
PROGRAM(count_syscall, const uint64_t *args)
{
	uint64_t call = args[1];
	uint64_t low = call & 64 ? PARAM_AT(PT_P_SYSCALLS + 1) : PARAM_AT(PT_P_SYSCALLS);
	uint64_t high = call & 64 ? PARAM_AT(PT_P_SYSCALLS + 3) : PARAM_AT(PT_P_SYSCALLS + 2);

	if ((call & 128 ? high : low) >> (call & 63) & 1)
		settle(true);
	return 0;
}
