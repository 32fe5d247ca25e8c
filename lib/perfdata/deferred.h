/* SPDX-License-Identifier: MIT */
/*
 * Deferred call chains. The kernel can put off walking a user stack until the thread returns to
 * user space. Its samples until then end with a cookie, and one later record has that cookie and
 * the chain. The scan of the file notes these records, so that they are there when a sample is due.
 */
#pragma once

#include "record/perf/sample.h"

struct pt_deferred_chain {
	uint64_t cookie;
	int32_t tid;
	uint32_t depth;
	uint64_t addresses[];
};

/* Starts zeroed. */
struct pt_deferred {
	PT_VEC(struct pt_deferred_chain *) chains;
	struct pt_map index; /* by a hash of the thread and the cookie */
	size_t memory;
};

/* Both take a CALLCHAIN_DEFERRED record: when it is scanned, and when its own turn has come. */
int pt_deferred_add(struct pt_deferred *deferred, const struct pt_decoder *decoder,
		    const uint8_t *bytes, size_t size, struct pmutrace_error **err);
void pt_deferred_remove(struct pt_deferred *deferred, const struct pt_decoder *decoder,
			const uint8_t *bytes, size_t size);
/* Whether these bytes are a sample whose chain is deferred, and has not been scanned. */
bool pt_deferred_awaits(const struct pt_deferred *deferred, const struct pt_decoder *decoder,
			const uint8_t *bytes, size_t size);
/* Put the user part in place of a decoded sample's cookie, or mark the chain as having none. */
void pt_deferred_join(const struct pt_deferred *deferred, struct pt_decoder *decoder,
		      struct pmutrace_record *sample);
void pt_deferred_free(struct pt_deferred *deferred);
