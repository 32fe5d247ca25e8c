/* SPDX-License-Identifier: MIT */
/* Allocations in a profile, as the four events of pprof's heap profiles. */
#pragma once

#include "profile/profile.h"

/* The sampler's event. Its record has two factors of the size, after a uprobe's own fields. */
#define PT_ALLOCATED "alloc_space"
#define PT_ALLOCATION_FACTORS_AT 16

/* A chosen allocation that was never freed, or that failed. Its sample lies between the times. */
struct pt_held_block {
	uint64_t from_ns, until_ns;
	int32_t tid;
	bool failed;
};

/* Expect samples that were taken with the chance size / period. */
void pt_heap_begin(struct pmutrace_profile *profile, uint64_t period);
void pt_heap_add(struct pmutrace_profile *profile, uint32_t thread,
		 const struct pmutrace_record *record, struct pt_profile_sample sample);
/* Add what is still held, and take back what failed. This sorts the blocks. */
void pt_heap_end(struct pmutrace_profile *profile, struct pt_held_block *blocks, size_t count);
/* Whether it is one of the four events, which all tell of the same samples. */
bool pt_heap_has(const struct pmutrace_profile *profile, uint32_t event);
