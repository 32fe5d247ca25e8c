/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copying only the live part of the user stack, as notes before its sample. */
#pragma once

#include "kernel.h"

/* The smallest that a machine can have. */
#define PAGE 4096
/* A known top is believed to be that of the stack in use if it is no further than this. */
#define FURTHEST_TOP (64 << 20)
/* What is copied of a stack whose top is unknown, such as a coroutine's. */
#define UNKNOWN_SIZE (64 << 10)
/* Enough for the largest stack, and for some holes in it. */
#define MOST_READS 128

/*
 * The bytes from sp to the top, or 0 if that is unknown. The kernel remembers the first thread's.
 * C libraries put the data of any other thread just above its stack.
 */
INLINE uint64_t live_size(uint64_t task, uint64_t mm, uint64_t sp)
{
	/* The kernel's mark is at argc, which is just above the first frame. */
	uint64_t first = peek64(mm + PARAM(MM_STACK)) + 64 - sp;
	uint64_t other = peek64(task + PARAM(TASK_THREAD) + PARAM(THREAD_POINTER)) - sp;

	if (first <= FURTHEST_TOP)
		return first;
	/* A process's first thread runs on such a stack only if another thread has forked it. */
	return other <= (leader_of(task) == task ? PT_BPF_STACK_MAX : FURTHEST_TOP) ? other : 0;
}

INLINE uint64_t user_register(uint64_t offset)
{
	return peek64(user_registers(current_typed_task()) + offset);
}

/* A page that was never touched cannot be read. A read that fails is made again page by page. */
INLINE void copy_stack(void *ctx, uint64_t limit)
{
	struct pt_bpf_piece *piece = element(POINTER(SCRATCH), 0);
	uint64_t task = current_task(), mm = peek64(task + PARAM(TASK_MM));

	if (!piece || !mm)
		return;

	uint64_t sp = user_register(PARAM(REG_SP));
	uint64_t size = live_size(task, mm, sp) ?: UNKNOWN_SIZE;

	/* The loop's state is kept in memory, so that the verifier sees each turn as the same. */
	piece->note = (struct pt_bpf_note){ .kind = PT_BPF_NOTE_STACK, .sp = sp };
	piece->end = size < limit ? size : limit;
	piece->by_page_until = 0;
#pragma nounroll
	for (int i = 0; i < MOST_READS; i++) {
		uint64_t at = ONCE(piece->note.offset), end = ONCE(piece->end);

		if (at >= end)
			return;

		uint64_t from = ONCE(piece->note.sp) + at, count = end - at;
		bool by_page = at < ONCE(piece->by_page_until);

		if (by_page && count > PAGE - from % PAGE)
			count = PAGE - from % PAGE;
		OPAQUE(count);
		if (count > PT_BPF_PIECE_MAX)
			count = PT_BPF_PIECE_MAX;
		OPAQUE(count);
		piece->note.size = count;
		if (!read_user(piece->bytes, count, from)) {
			if (event_output(ctx, POINTER(NOTES), CURRENT_CPU, &piece->note,
					 sizeof(piece->note) + count))
				return;
			piece->note.kind = PT_BPF_NOTE_MORE_STACK;
		} else if (!by_page) {
			piece->by_page_until = at + count;
			continue;
		}
		piece->note.offset += piece->note.size;
	}
}
