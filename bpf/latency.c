// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Timing spans. A call is known by its thread, its function and its stack pointer, so recursion has
 * no limit, and a call that never returns confuses no other. Spans between two events nest.
 */
#include "members.h"
#include "probe.h"
#include "sums.h"

/* The place of a thread's count of nested spans, which themselves have the places from 1. */
#define DEPTH 0

/* As pt_histogram_bucket(), with no branch for the verifier to follow. */
INLINE uint64_t bucket_of(uint64_t ns)
{
	uint64_t rest = ns >> PT_BPF_BUCKET_BITS, shift = 0;

#pragma unroll
	for (int log = 5; log >= 0; log--) {
		uint64_t above = -(rest >> (1 << log));

		OPAQUE(above);
		above = above >> 63 << log;
		rest >>= above;
		shift += above;
	}
	return (shift << PT_BPF_BUCKET_BITS) + (ns >> shift);
}

INLINE struct pt_bpf_entry *enter(struct pt_bpf_cpu *cpu, uint64_t function, uint64_t bucket,
				  uint64_t first_cpu)
{
	struct pt_bpf_key key = { 0 };

	describe_current(&key);
	key.uid = function - 1;
	key.cgroup = bucket;
	if (PARAM(KEYS) & PT_BPF_BY_CPU)
		key.cpu = first_cpu;
	return table_enter_at(cpu, &key);
}

INLINE uint64_t key_of(uint64_t function, uint64_t place)
{
	return mix((uint32_t)current_pid_tgid() | function << 32, place);
}

/* Change the thread's count of nested spans, and give the place of the span that did so. */
INLINE uint64_t nest(uint64_t function, bool begins)
{
	uint64_t key = key_of(function, DEPTH);
	struct pt_bpf_call *depth = map_lookup(POINTER(CALLS), &key);

	if (depth && (begins || depth->start_ns))
		return begins ? ++depth->start_ns : depth->start_ns--;
	if (begins)
		map_update(POINTER(CALLS), &key, &(struct pt_bpf_call){ 1 }, 0);
	return begins;
}

INLINE uint64_t caller_of(void *ctx)
{
	if (!PARAM(CHECKS_CALLER))
		return 0;
	return PARAM(REG_LINK) ? register_at(ctx, PARAM(REG_LINK)) : user_word(stack_pointer(ctx));
}

/* For a tracepoint, any result but 1 would hide the hit from all of perf's users. */
PROGRAM(span_begin, void *ctx, uint64_t keep)
{
	struct pt_bpf_call call = { .cpu = current_cpu() };
	struct pt_bpf_cpu *cpu = element(POINTER(CPUS), call.cpu);

	if (!cpu || cpu->on != 1 || !keep || outside_target())
		return PARAM(SHARED);

	uint64_t function = site_cookie(ctx) & 0xffff;

	if (!function)
		return PARAM(SHARED);

	uint64_t key = key_of(function, PARAM(NESTED) ? nest(function, true) : stack_pointer(ctx));
	struct pt_bpf_entry *entry = enter(cpu, function, PT_BPF_STARTS_BUCKET, call.cpu);

	if (entry)
		__sync_fetch_and_add(&entry->values[PT_BPF_STARTS], 1);
	table_leave(cpu);
	call.caller = caller_of(ctx);
	call.start_ns = monotonic_ns();
	map_update(POINTER(CALLS), &key, &call, 0);
	return PARAM(SHARED);
}

INLINE void add_time(struct pt_bpf_entry *entry, uint64_t ns)
{
	uint64_t *longest = &entry->values[PT_BPF_LONGEST];

	__sync_fetch_and_add(&entry->values[PT_BPF_CALLS], 1);
	__sync_fetch_and_add(&entry->values[PT_BPF_TOTAL], ns);
	if (ns <= ONCE(*longest))
		return;

	/* If another CPU has just stored a longer one, that goes back. */
	uint64_t other = __sync_lock_test_and_set(longest, ns);

	if (other > ns)
		__sync_lock_test_and_set(longest, other);
}

/*
 * A call that an exception ended stays in the map. Where functions share their returns, only the
 * return address tells it from a later call of the other function, at the same depth.
 */
INLINE void finish(void *ctx, struct pt_bpf_cpu *cpu, uint64_t function, uint64_t now)
{
	uint64_t place = PARAM(NESTED) ? nest(function, false) : stack_pointer(ctx);
	uint64_t key = key_of(function, place);
	const struct pt_bpf_call *found = place ? map_lookup(POINTER(CALLS), &key) : NULL;

	if (!found)
		return;

	struct pt_bpf_call call = *found;

	map_delete(POINTER(CALLS), &key);
	if (!cpu->on || (PARAM(CHECKS_CALLER) && call.caller != caller_of(ctx)))
		return;

	struct pt_bpf_entry *entry = enter(cpu, function, bucket_of(now - call.start_ns), call.cpu);

	if (entry)
		add_time(entry, now - call.start_ns);
	table_leave(cpu);
}

PROGRAM(span_end, void *ctx)
{
	uint64_t now = monotonic_ns(), functions = site_cookie(ctx);
	struct pt_bpf_cpu *cpu = element(POINTER(CPUS), current_cpu());

#pragma nounroll
	for (uint64_t i = 0; cpu && i < PARAM(SHARERS) && functions; i++, functions >>= 16)
		finish(ctx, cpu, functions & 0xffff, now);
	return PARAM(SHARED);
}
