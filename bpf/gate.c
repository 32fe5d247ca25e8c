// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What follows a sampler's filter: gate_sample if it rejects, gate_relay with its verdict. */
#include "kernel.h"

INLINE struct pt_bpf_stripe *own_stripe(void)
{
	return (struct pt_bpf_stripe *)POINTER(STRIPES) + current_cpu() % PT_BPF_STRIPES;
}

PROGRAM(gate_sample, void)
{
	__sync_fetch_and_add(&own_stripe()->filtered, 1);
	return 0;
}

/* Rebuild the record that perf would have delivered, and give its size. */
INLINE uint64_t copy_record(uint8_t *record, void *ctx)
{
	uint64_t size = PARAM(RECORD_SIZE), strings = PARAM(RECORD_STRINGS);

	read_kernel(record, PARAM(RECORD_COPY), (uint64_t)ctx);
	if (strings) {
		for (int i = 0; i < PT_BPF_RECORD_STRINGS; i++) {
			uint16_t at = strings >> 16 * i;
			uint32_t place = at ? peek32((uint64_t)ctx + at) : 0;
			uint64_t end = (place & 0xffff) + (place >> 16);

			size = end > size ? end : size;
		}
		OPAQUE(size);
		if (size > PT_BPF_RECORD_MAX)
			size = PT_BPF_RECORD_MAX;
		read_kernel(record, size, (uint64_t)ctx);
	}
	/* The kernel lends the place of the common fields to a pointer of its own. */
	((uint16_t *)record)[0] = PARAM(RECORD_ID);
	((uint16_t *)record)[1] = 0;
	((uint32_t *)record)[1] = current_pid_tgid();
	return size;
}

/*
 * A tracepoint is shared, and any result but 1 would hide the hit from all of perf's users. So the
 * hits that pass are written to events of the sampler's own.
 */
PROGRAM(gate_relay, void *ctx, uint64_t keep)
{
	struct pt_bpf_stripe *stripe = own_stripe();
	struct pt_bpf_scratch *scratch = element(POINTER(SCRATCH), 0);

	if (!scratch || !stripe->on || outside_cgroup())
		return 1;

	uint64_t *hits = keep ? &scratch->hits[1] : &scratch->hits[0];

	if (++*hits < PARAM(PERIOD))
		return 1;
	*hits = 0;
	if (keep) {
		uint64_t size = PARAM(RECORD_SIZE) ? copy_record(scratch->record, ctx) : 0;

		event_output(ctx, POINTER(EVENTS), CURRENT_CPU, scratch->record, size);
	} else if (event_count(POINTER(EVENTS), CURRENT_CPU) >= 0) {
		/* The read fails on a CPU that is not sampled. */
		__sync_fetch_and_add(&stripe->filtered, 1);
	}
	return 1;
}
