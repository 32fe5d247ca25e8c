/* SPDX-License-Identifier: MIT */
/* The probes on a target's allocator, which choose calls for a sampler and follow their blocks. */
#pragma once

#include "bpf/load.h"
#include "probe/define.h"
#include "profile/profile.h"

/* On average, one call is chosen for so many bytes. */
#define PT_ALLOCATION_PERIOD 16384

/* Starts zeroed. */
struct pt_allocations {
	struct pt_bpf bpf;
	struct pt_defined_probe *probes;
	struct pt_bpf_heap *shared; /* NULL until it is open */
	int held; /* a map of struct pt_bpf_block */
	char *events; /* what the sampler is to open */
};

int pt_allocations_open(struct pt_allocations *allocations, struct pmutrace_context *ctx,
			const struct pmutrace_target *target, uint64_t period,
			struct pmutrace_error **err);
/* These two do nothing unless it is open. Finish once the profile has every sample. */
void pt_allocations_switch(struct pt_allocations *allocations, bool on);
int pt_allocations_finish(struct pt_allocations *allocations, struct pmutrace_profile *profile,
			  struct pmutrace_error **err);
/* Call it after the sampler is closed. */
void pt_allocations_free(struct pt_allocations *allocations);
