// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What follows a sampler's filter: gate_reject only if it rejects, the others with its verdict. */
#include "family.h"
#include "stack.h"

/* How far off a timer may be, and still be on its beat. */
#define BEAT_NS 100000

INLINE struct pt_bpf_stripe *own_stripe(void)
{
	return (struct pt_bpf_stripe *)POINTER(STRIPES) + current_cpu() % PT_BPF_STRIPES;
}

PROGRAM(gate_reject, void)
{
	__sync_fetch_and_add(&own_stripe()->filtered, 1);
	return 0;
}

/* These two have no branch, since the verifier would follow each through all that comes after. */
INLINE uint64_t mask_unless_zero(uint64_t value)
{
	value |= -value;
	OPAQUE(value);
	return (int64_t)value >> 63;
}

/* By how much a is above b, or 0. Both are below 2^63. */
INLINE uint64_t excess(uint64_t a, uint64_t b)
{
	uint64_t below = (int64_t)(a - b) >> 63;

	OPAQUE(below);
	return (a - b) & ~below;
}

/*
 * While a CPU is in a BPF map system call, the kernel drops the samples of any event that has a
 * program, and counts them nowhere. They show as a leap in the event's count between two samples,
 * and are taken to be the target's if either of those is.
 */
INLINE void count_dropped(void *ctx, struct pt_bpf_stripe *stripe, uint64_t period, bool kept)
{
	struct pt_bpf_paces *paces = element(POINTER(PACES), 0);
	uint64_t event = peek64((uint64_t)ctx + offsetof(struct sample_context, event));
	uint64_t reading[PT_BPF_READING];

	if (PARAM(INHERITED))
		read_kernel(reading, sizeof(*reading), event + PARAM(EVENT_VALUE));
	else
		sample_read(ctx, reading, sizeof(reading));
	if (!paces)
		return;

	struct pt_bpf_pace *pace =
		&paces->slots[event * 0x9e3779b97f4a7c15 >> (64 - PT_BPF_PACE_BITS)];
	uint64_t step = pace->period + excess(period, pace->period);
	/* The beat is known from samples that were late themselves, so one may seem early. */
	uint64_t early = PARAM(STEADY) ? BEAT_NS - excess(BEAT_NS, step / 2) : 0;
	uint64_t late = excess(reading[0] + early, pace->due + step) &
			~mask_unless_zero(pace->event ^ event);
	uint64_t off_beat = excess(late % step, early);
	/* A steady timer that fires off its beat was held up, as when a virtual CPU is paused. */
	uint64_t held_up = PARAM(STEADY) ? mask_unless_zero(excess(off_beat, BEAT_NS)) : 0;
	uint64_t dropped = late / step & -(pace->kept | kept) & ~held_up;
	/* If that happens twice in a row, the beat itself was wrong. */
	uint64_t due = reading[0] - (off_beat & ~(held_up & pace->held_up));

	*pace = (struct pt_bpf_pace){ event, due, period, kept, held_up };
	if (dropped)
		__sync_fetch_and_add(&stripe->dropped, dropped);
}

/* A task that has been reaped, but still runs, would give a sample with no pid. */
INLINE bool is_of_target(void)
{
	return !PARAM(FAMILY) ||
	       (in_family(current_pid()) && peek64(current_task() + PARAM(TASK_PID)));
}

INLINE bool judge(void *ctx, struct pt_bpf_stripe *stripe, bool ours, uint64_t keep,
		  uint64_t period)
{
	if (PARAM(PACES))
		count_dropped(ctx, stripe,
			      PARAM(IS_CLOCK) ? stripe->clock_period ?: period : period,
			      ours && keep);
	if (ours && !keep)
		__sync_fetch_and_add(&stripe->filtered, 1);
	return ours && keep;
}

/* The verifier takes time even over code that never runs, so this lacks the test of a family. */
PROGRAM(gate_sample, void *ctx, uint64_t keep, uint64_t period)
{
	return judge(ctx, own_stripe(), true, keep, period);
}

PROGRAM(gate_family, void *ctx, uint64_t keep, uint64_t period)
{
	return judge(ctx, own_stripe(), is_of_target(), keep, period);
}

PROGRAM(gate_stack, void *ctx, uint64_t keep, uint64_t period)
{
	struct pt_bpf_stripe *stripe = own_stripe();

	if (!judge(ctx, stripe, is_of_target(), keep, period))
		return 0;
	copy_stack(ctx, stripe->stack_limit);
	return 1;
}

/*
 * Most of an exit is spent after the task has let go of its memory. Its stack is noted once, for
 * all of those samples. On older kernels, the tracepoint comes too late for that.
 */
PROGRAM(gate_exit, void *ctx)
{
	struct pt_bpf_stripe *stripe = own_stripe();
	struct {
		struct pt_bpf_note note;
		uint64_t registers[PT_BPF_EXIT_REGISTERS];
	} last = { { PT_BPF_NOTE_EXIT, sizeof(last.registers) } };

	if (!stripe->on || !is_of_target() || !peek64(current_task() + PARAM(TASK_MM)))
		return 0;
	copy_stack(ctx, stripe->stack_limit);
	for (int i = 0; i < PT_BPF_EXIT_REGISTERS; i++)
		last.registers[i] = user_register(PARAM(EXIT_REGS) >> 16 * i & 0xffff);
	event_output(ctx, POINTER(NOTES), CURRENT_CPU, &last, sizeof(last));
	return 0;
}

/*
 * For a tracepoint that the kernel's own filter must see too. Its hits go to the ring as usual, and
 * the reader keeps those of the thread that the last note there has passed.
 */
PROGRAM(gate_verdict, void *ctx, uint64_t keep)
{
	uint64_t *passing = element(POINTER(SCRATCH), 0), thread = current_tid() + 1ULL;
	struct pt_bpf_note note = { PT_BPF_NOTE_VERDICT, .lane = PARAM(LANE), .passes = keep };

	if (!passing || (*passing == thread) == keep)
		return 1;
	if (!event_output(ctx, POINTER(NOTES), CURRENT_CPU, &note, sizeof(note)))
		*passing = keep ? thread : 0;
	return 1;
}

PROGRAM(gate_probe, void *ctx, uint64_t keep)
{
	struct pt_bpf_stripe *stripe = own_stripe();

	if (!keep && stripe->on && !PARAM(SHARED))
		__sync_fetch_and_add(&stripe->filtered, 1);
	return keep;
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
