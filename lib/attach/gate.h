/* SPDX-License-Identifier: MIT */
/* Putting a filter, and the user of a user target, in front of sampling events. */
#pragma once

#include <pmutrace/filter.h>

#include "attach/attachment.h"

#define PT_ANY_USER UINT32_MAX

/*
 * The programs of one sampler. The order is: new; prepare each attr that samples; open its events
 * disabled; attach each descriptor; switch on; enable. Every function accepts a NULL gate, and then
 * does nothing.
 */
struct pt_gate;

/* With no filter and PT_ANY_USER it gives a NULL gate. It keeps its own references. */
int pt_gate_new(struct pmutrace_context *ctx, const struct pmutrace_filter *filter, uint32_t uid,
		struct pt_gate **gate, struct pmutrace_error **err);
/*
 * Load what a finished attr needs, or refuse it. index is the event's in its attachment.
 * by_cpu says that it will be opened on CPUs or a cgroup, not on tasks.
 *
 * The attr is changed, and must be opened and decoded as it is left: sample_type gains the bits
 * that the terms need, and a tracepoint may become a bpf-output event that carries its hits, which
 * still stands for the tracepoint. That one loses PERF_SAMPLE_PERIOD, since each sample is worth
 * sample_period, and may lose PERF_SAMPLE_RAW.
 */
int pt_gate_prepare(struct pt_gate *gate, uint32_t index, bool by_cpu,
		    struct pt_attach_event *event, struct pmutrace_error **err);
/* cpu is the one that the descriptor was opened on, or -1. */
int pt_gate_attach(struct pt_gate *gate, uint32_t index, int fd, int cpu,
		   struct pmutrace_error **err);
/* Call it on before enabling the events, and off after disabling them. */
void pt_gate_switch(struct pt_gate *gate, bool on);
/* The samples rejected so far, read without a system call. */
uint64_t pt_gate_filtered(const struct pt_gate *gate);
/* Only closes and unmaps, so it is safe in a forked child. */
void pt_gate_free(struct pt_gate *gate);
