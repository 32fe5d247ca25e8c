// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Choosing allocations by size, and keeping those that are not freed. A call is chosen with the
 * chance size / PERIOD, each by itself, so no pattern in the program can bias the choice.
 */
#include "probe.h"

#define RESULT 3

INLINE uint64_t argument(void *ctx, int index)
{
	return register_at(ctx, PARAM(REG_ARGUMENTS) >> 16 * index & 0xffff);
}

INLINE uint64_t block_key(uint64_t address)
{
	return mix(current_pid_tgid() >> 32, address);
}

INLINE uint64_t size_of(void *ctx, uint64_t kind)
{
	if (kind == PT_BPF_MALLOC)
		return argument(ctx, 0);
	if (kind == PT_BPF_CALLOC)
		return argument(ctx, 0) * argument(ctx, 1);
	if (kind == PT_BPF_REALLOCARRAY)
		return argument(ctx, 1) * argument(ctx, 2);
	return argument(ctx, kind == PT_BPF_POSIX_MEMALIGN ? 2 : 1);
}

/* The kernel takes a sample if this gives 1. The allocator's calls of itself are passed over. */
PROGRAM(alloc_enter, void *ctx)
{
	const struct pt_bpf_heap *heap = POINTER(CONTROL);
	uint64_t kind = site_cookie(ctx), thread = current_pid_tgid();

	if (!heap->on || !kind)
		return 0;
	if (kind == PT_BPF_FREE || kind == PT_BPF_REALLOC || kind == PT_BPF_REALLOCARRAY) {
		uint64_t key = block_key(argument(ctx, 0));

		/* Looking takes no lock. */
		if (map_lookup(POINTER(HELD), &key))
			map_delete(POINTER(HELD), &key);
	}
	if (kind == PT_BPF_FREE)
		return 0;

	struct pt_bpf_allocation call = { stack_pointer(ctx) };
	const struct pt_bpf_allocation *outer = map_lookup(POINTER(CALLS), &thread);

	if (outer && outer->sp >= call.sp)
		return 0;
	if ((random_bits() * PARAM(PERIOD) >> 32) < size_of(ctx, kind)) {
		call.chosen_ns = monotonic_ns();
		call.result_at = kind == PT_BPF_POSIX_MEMALIGN ? argument(ctx, 0) : 0;
	}
	map_update(POINTER(CALLS), &thread, &call, 0);
	return call.chosen_ns != 0;
}

PROGRAM(alloc_return, void *ctx)
{
	struct pt_bpf_heap *heap = POINTER(CONTROL);
	uint64_t thread = current_pid_tgid(), address = argument(ctx, RESULT);
	const struct pt_bpf_allocation *found = map_lookup(POINTER(CALLS), &thread);

	if (!found || found->sp > stack_pointer(ctx))
		return 0;

	struct pt_bpf_allocation call = *found;

	map_delete(POINTER(CALLS), &thread);
	if (!call.chosen_ns || !heap->on)
		return 0;
	if (call.result_at)
		address = (uint32_t)address ? 0 : user_word(call.result_at);

	struct pt_bpf_block block = { call.chosen_ns, monotonic_ns(), current_tid(), !address };
	uint64_t key = address ? block_key(address) : mix(thread, call.chosen_ns);

	if (map_update(POINTER(HELD), &key, &block, 0))
		__sync_fetch_and_add(&heap->untracked, 1);
	return 0;
}
