/* SPDX-License-Identifier: MIT */
/* The inside of a tally of latencies. */
#pragma once

#include <pmutrace/probes.h>

#include "attach/attach.h"
#include "bpf/sums.h"
#include "probe/sites.h"
#include "tally/scope.h"

struct pmutrace_latency {
	struct pmutrace_events *none; /* the attachment has only helpers */
	struct pmutrace_target *target;
	struct pt_bpf bpf;
	struct pt_bpf_params params; /* those that all programs share */
	struct pt_sums table;
	struct pt_attach attach;
	struct pt_tally_scope scope;
	PT_VEC(struct pt_site_name) names; /* by the number of a function or a span */
	bool was_started; /* ever, by a call or as a held command */
};

/* Hook both ends of each function, whose numbers begin at first. multi is for uprobe_multi. */
int pt_latency_hook_calls(struct pmutrace_latency *latency, struct pt_sites *sites, uint32_t first,
			  bool multi, const struct pmutrace_filter *filter,
			  struct pmutrace_error **err);
/* Hook an event as one end of the span with that number. */
int pt_latency_hook_event(struct pmutrace_latency *latency, const struct pt_event_attr *event,
			  uint32_t span, bool begins, const struct pmutrace_filter *filter,
			  struct pmutrace_error **err);
