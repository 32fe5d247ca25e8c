/* SPDX-License-Identifier: MIT */
/*
 * A gate is what stands in the kernel between a sampler's events and its rings: a filter, the user
 * or the family of the target, and the copying of live stacks.
 */
#pragma once

#include <pmutrace/filter.h>

#include "attach/attachment.h"

#define PT_ANY_USER UINT32_MAX

/*
 * The order is: new; prepare each attr that samples; open its events disabled; attach each
 * descriptor; switch on; enable.
 */
struct pt_gate;

/* How an event will be sampled. */
enum pt_gate_use {
	PT_GATE_BY_CPU = 1 << 0, /* it is opened on CPUs or a cgroup, not on tasks */
	PT_GATE_INHERITED = 1 << 1,
	PT_GATE_LIVE_STACK = 1 << 2, /* the live part of the user stack comes in notes */
	PT_GATE_ALL_TASKS = 1 << 3, /* it counts whichever task runs */
};

struct pt_gate_totals {
	uint64_t filtered, dropped;
};

/* filter may be NULL. It keeps its own references, and loads nothing that is not needed. */
int pt_gate_new(struct pmutrace_context *ctx, const struct pmutrace_filter *filter, uint32_t uid,
		struct pt_gate **gate, struct pmutrace_error **err);
/* Give the map with the struct pt_bpf_family that limits the events with whole_cpus. */
int pt_gate_set_family(struct pt_gate *gate, int map, struct pmutrace_error **err);
/* Before an event is prepared, give it a filter in ftrace's language. The text is copied. */
int pt_gate_filter_fields(struct pt_gate *gate, uint32_t index, const char *text,
			  struct pmutrace_error **err);
/*
 * Load what a finished attr needs, or refuse it. index is the event's in its attachment, and use
 * has PT_GATE_* bits.
 *
 * The attr is changed, and must be opened and decoded as it is left: sample_type gains the bits
 * that the terms need, and a tracepoint may become a bpf-output event that carries its hits, which
 * still stands for the tracepoint. That one loses PERF_SAMPLE_PERIOD, since each sample is worth
 * sample_period, and may lose PERF_SAMPLE_RAW.
 */
int pt_gate_prepare(struct pt_gate *gate, uint32_t index, uint32_t use,
		    struct pt_attach_event *event, struct pmutrace_error **err);
/* With live stacks, also note that of each task that exits: of the family's, if there is one. */
int pt_gate_note_exits(struct pt_gate *gate, struct pmutrace_error **err);
/* Whether the event's samples are to be kept only if a note has passed them. */
bool pt_gate_judges_by_note(const struct pt_gate *gate, uint32_t index);
/* If so, each CPU needs a bpf-output event in its ring, given to pt_gate_attach_notes(). */
bool pt_gate_writes_notes(const struct pt_gate *gate);

/* cpu is the one that the descriptor was opened on, or -1. */
int pt_gate_attach(struct pt_gate *gate, uint32_t index, int fd, int cpu,
		   struct pmutrace_error **err);
int pt_gate_attach_notes(struct pt_gate *gate, int fd, int cpu, struct pmutrace_error **err);

void pt_gate_set_stack_limit(struct pt_gate *gate, uint64_t bytes);
void pt_gate_set_clock_period(struct pt_gate *gate, uint64_t period);
/* Call it on before enabling the events, and off after disabling them. */
void pt_gate_switch(struct pt_gate *gate, bool on);
/* Read without a system call. */
struct pt_gate_totals pt_gate_totals(const struct pt_gate *gate);
/* Only closes and unmaps, so it is safe in a forked child. Accepts NULL. */
void pt_gate_free(struct pt_gate *gate);
