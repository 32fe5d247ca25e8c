/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The writing side of a hash table that is kept in mapped arrays. A BPF hash map would not do:
 * while a system call reads one, the kernel drops that CPU's samples without counting them.
 */
#pragma once

#include "kernel.h"

#define MAX_PROBES 16

INLINE void describe_current(struct pt_bpf_key *key)
{
	uint64_t keys = PARAM(KEYS);

	if (keys & (PT_BPF_BY_PROCESS | PT_BPF_BY_THREAD)) {
		uint64_t ids = current_pid_tgid(), task = current_task();

		key->pid = ids >> 32;
		if (keys & PT_BPF_BY_THREAD)
			key->tid = ids;
		else
			task = leader_of(task);
		key->start_ns = peek64(task + PARAM(TASK_START));
	}
	if (keys & PT_BPF_BY_CPU)
		key->cpu = current_cpu();
	if (keys & PT_BPF_BY_USER)
		key->uid = current_uid_gid();
	if (keys & PT_BPF_BY_CGROUP)
		key->cgroup = current_cgroup();
}

/* A task's row follows its name through exec; any other row keeps that of its first task. */
INLINE void label(struct pt_bpf_entry *entry)
{
	uint64_t keys = PARAM(KEYS), name[2] = { 0 }, *kept = (uint64_t *)entry->name;
	bool of_task = keys & (PT_BPF_BY_PROCESS | PT_BPF_BY_THREAD);

	if (!of_task && kept[0])
		return;
	if ((keys & (PT_BPF_BY_PROCESS | PT_BPF_BY_THREAD)) == PT_BPF_BY_PROCESS)
		read_kernel(name, sizeof(name), leader_of(current_task()) + PARAM(TASK_NAME));
	else
		current_name(name, sizeof(name));
	if (kept[0] != name[0] || kept[1] != name[1]) {
		kept[0] = name[0];
		kept[1] = name[1];
	}
	if (of_task && !entry->pid)
		entry->pid = current_pid();
	if (keys & PT_BPF_BY_THREAD && !entry->tid)
		entry->tid = current_tid();
}

INLINE struct pt_bpf_entry *entry_at(uint64_t half, uint64_t index)
{
	return element(POINTER(ENTRIES), half * PARAM(ENTRY_COUNT) + index);
}

/*
 * Two CPUs may add the same key at once, and a crowded key may get no slot. Either leaves several
 * entries with one key, which the library adds up.
 */
INLINE struct pt_bpf_entry *find_or_add(const uint64_t key[4])
{
	struct pt_bpf_control *control = POINTER(CONTROL);
	uint64_t half = ONCE(control->active) & 1, hash = 0, at = 0, *slot = NULL;
	struct pt_bpf_entry *entry;

	for (int i = 0; i < 4; i++) {
		hash = (hash ^ key[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
#pragma clang loop unroll(disable)
	for (int i = 0; i < MAX_PROBES; i++) {
		at = half * PARAM(SLOT_COUNT) + ((hash + i) & (PARAM(SLOT_COUNT) - 1));
		slot = element(POINTER(SLOTS), at);
		if (!slot)
			return NULL;

		uint64_t index = ONCE(*slot);

		if (!index)
			break;
		entry = entry_at(half, index);
		if (!entry)
			return NULL;

		const uint64_t *other = (uint64_t *)&entry->key;

		if (!((other[0] ^ key[0]) | (other[1] ^ key[1]) | (other[2] ^ key[2]) |
		      (other[3] ^ key[3])))
			return entry;
	}

	uint64_t *used = &control->used[half], index = ONCE(*used) + 1;

	if (index < PARAM(ENTRY_COUNT))
		index = __sync_fetch_and_add(used, 1) + 1;
	if (index >= PARAM(ENTRY_COUNT))
		return entry_at(half, 0);
	entry = entry_at(half, index);
	if (!entry)
		return NULL;
	for (int i = 0; i < 4; i++)
		((uint64_t *)&entry->key)[i] = key[i];
	entry->slot = at;
	__sync_lock_test_and_set(slot, index);
	return entry;
}

/* An addition whose result is used is also a full barrier. */
INLINE void ordered_add(uint64_t *word, uint64_t amount)
{
	uint64_t before = __sync_fetch_and_add(word, amount);

	OPAQUE(before);
}

/* The entry of one of the current task's keys, which may be written until table_leave(). */
INLINE struct pt_bpf_entry *table_enter_at(struct pt_bpf_cpu *cpu, const struct pt_bpf_key *key)
{
	ordered_add(&cpu->busy, 1);

	struct pt_bpf_entry *entry = find_or_add((const uint64_t *)key);

	if (entry && PARAM(KEYS) != PT_BPF_BY_BUCKET)
		label(entry);
	return entry;
}

INLINE struct pt_bpf_entry *table_enter(struct pt_bpf_cpu *cpu)
{
	struct pt_bpf_key key = { 0 };

	describe_current(&key);
	return table_enter_at(cpu, &key);
}

INLINE void table_leave(struct pt_bpf_cpu *cpu)
{
	ordered_add(&cpu->busy, -1);
}
