/* SPDX-License-Identifier: MIT */
/* One ring of a sampler, as its reader sees it. */
#pragma once

#include "base/perf_abi.h"
#include "base/vec.h"

typedef PT_VEC(uint8_t) pt_bytes;

/* A user stack that a BPF program has copied. */
struct pt_noted_stack {
	pt_bytes bytes;
	uint64_t sp;
	int32_t tid;
};

/* What the notes of a sampler's BPF programs have said of a ring's coming samples. */
struct pt_notes {
	struct pt_noted_stack stack; /* of the next sample */
	PT_VEC(int64_t) passing; /* by event: the thread whose hits pass the filter, plus 1 */
};

struct pt_ring {
	struct perf_event_mmap_page *page;
	/* The kernel's ring; or with a draining thread, the bytes of "taken", which do not wrap. */
	const uint8_t *data;
	uint64_t tail, head; /* head is as it was when last looked at */
	int fd; /* of the event that it was mapped through */
	bool owns_fd; /* that event has died with its CPU, and is kept for the ring's sake */
	int32_t cpu; /* or -1 for a thread's */
	/*
	 * When it was last found full, or 0. It has then probably lost what followed its last
	 * record, of which the kernel says nothing until another fits. The second is the draining
	 * thread's.
	 */
	uint64_t full_ns, drained_full_ns;
	struct pt_notes notes;
	/* The thread adds records to "drained". The reader moves them, through "spare", to "taken".
	 */
	pt_bytes drained, spare, taken;
};

typedef PT_VEC(struct pt_ring) pt_rings;
