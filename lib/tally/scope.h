/* SPDX-License-Identifier: MIT */
/* Telling the programs of tracepoints and probes, which run for any task, what the target is. */
#pragma once

#include "bpf/load.h"
#include "sys/target.h"

/* Starts zeroed, which lets every hit in. */
struct pt_tally_scope {
	const struct pmutrace_target *target; /* set only if there is a map of its tasks */
	int members;
};

/* Call this before the programs are hooked, so that a held command's exec itself counts. */
int pt_scope_open(struct pt_tally_scope *scope, struct pmutrace_context *ctx,
		  const struct pmutrace_target *target, struct pt_bpf *bpf,
		  struct pt_bpf_params *params, struct pmutrace_error **err);
/* Call this after, so that a task is still a member as it exits. */
int pt_scope_follow(const struct pt_tally_scope *scope, struct pt_bpf *bpf,
		    const struct pt_bpf_params *params, struct pmutrace_error **err);
int pt_scope_add(const struct pt_tally_scope *scope, int32_t tid, struct pmutrace_error **err);
