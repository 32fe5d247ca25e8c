/* SPDX-License-Identifier: MIT */
/*
 * Running a program at a tracepoint's hits without hiding any from perf's other users.
 *
 * A raw tracepoint's program cannot hide a hit, but does not see the record. An ordinary one sees
 * it, but if the hit comes while any BPF is running on that CPU, the kernel drops it for everyone.
 * So that kind is only for tracepoints that no BPF can set off or be interrupted by.
 */
#pragma once

#include "base/perf_abi.h"
#include "base/text.h"
#include "bpf/load.h"
#include "event/events.h"

struct pt_tracepoint {
	uint64_t id;
	char system[256];
	char name[256];
	struct pt_text format;
	bool shows_record; /* an ordinary program is safe */
	bool has_raw; /* false for system calls, which share one raw tracepoint */
};

/* Describe the tracepoint of a resolved event. Free the result even on failure. */
int pt_tracepoint_load(const struct pmutrace_context *ctx, const struct pt_event_attr *source,
		       struct pt_tracepoint *tracepoint, struct pmutrace_error **err);
/* Set the PT_P_RECORD_* parameters. */
int pt_tracepoint_layout(const struct pt_tracepoint *tracepoint, struct pt_bpf_params *params,
			 struct pmutrace_error **err);
int pt_tracepoint_attach(struct pt_bpf *bpf, const struct pmutrace_context *ctx,
			 const struct pt_tracepoint *tracepoint, enum bpf_prog_type type,
			 int program, struct pmutrace_error **err);
/* Attach a program to a new event, such as a probe, that is only there to hold it. */
int pt_bpf_attach_through(struct pt_bpf *bpf, const struct pmutrace_context *ctx, const char *name,
			  const struct pt_attr *attr, int program, struct pmutrace_error **err);
/* Attach a program to an open event. */
int pt_bpf_attach(const struct pmutrace_context *ctx, int event, int program,
		  struct pmutrace_error **err);

static inline void pt_tracepoint_free(struct pt_tracepoint *tracepoint)
{
	pt_text_free(&tracepoint->format);
}
#define PT_AUTO_TRACEPOINT PT_CLEANUP(pt_tracepoint_free)
