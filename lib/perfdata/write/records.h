/* SPDX-License-Identifier: MIT */
/* Records in the form that perf.data has them: the reverse of record/perf. */
#pragma once

#include "perfdata/write/events.h"
#include "perfdata/write/stream.h"

/* What is stored of a sample's stack. */
struct pt_written_stack {
	const uint64_t *chain; /* the unwound one; NULL if the sample's own is to be kept */
	uint32_t chain_depth;
	const uint32_t *numbers; /* of the stored locations, leaf first */
	uint32_t depth;
	uint32_t end; /* an enum pt_stack_end */
};

enum pt_put {
	PT_PUT_WHOLE,
	PT_PUT_WITHOUT_COPY, /* all or some of its copy of the stack is left out */
	PT_PUT_NOTHING, /* no record can be so large */
};

/* Each adds one record, of the event with that index. */
enum pt_put pt_perf_put_sample(struct pt_text *out, const struct pt_declared *declared,
			       uint32_t event, const struct pmutrace_record *record,
			       const struct pt_written_stack *stack);
/* False if no record can be so large. */
bool pt_perf_put_side_band(struct pt_text *out, const struct pt_declared *declared, uint32_t event,
			   const struct pmutrace_record *record);

/* The CPU mode in a record's header, for its flags. */
static inline uint16_t pt_perf_mode(uint16_t flags)
{
	bool kernel = flags & PMUTRACE_RECORD_KERNEL;

	if (flags & PMUTRACE_RECORD_GUEST)
		return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
	return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}
