/* SPDX-License-Identifier: MIT */
/* Records that the sampler makes itself, and that wait for their turn among the kernel's. */
#pragma once

#include <pmutrace/record.h>

#include "base/arena.h"
#include "base/vec.h"

/* A type that is never delivered: from its time on, its event has its period. */
#define PT_RECORD_NEW_PERIOD 0

typedef PT_VEC(struct pmutrace_record) pt_made_records;

/* Starts zeroed. */
struct pt_pending {
	pt_made_records records; /* in the order of their delivery */
	size_t next;
	struct pt_arena arena; /* for their details */
};

static inline struct pmutrace_record pt_made_record(uint16_t type, uint64_t time, int32_t pid,
						    int32_t tid)
{
	return (struct pmutrace_record){
		.time = time, .type = type, .cpu = -1, .pid = pid, .tid = tid
	};
}

static inline void pt_pending_free(struct pt_pending *pending)
{
	pt_vec_free(&pending->records);
	pt_arena_free(&pending->arena);
	*pending = (struct pt_pending){ 0 };
}
