/* SPDX-License-Identifier: MIT */
/* Building resolved events, for the public call and for metrics. */
#pragma once

#include "event/events.h"

#define PT_MAX_ATTRS 65536

struct pt_resolve_options {
	/* On a hybrid machine, the one core PMU that names with no PMU mean; NULL for all. */
	const char *core;
	bool never_run_perf;
};

/* Empty events, which take a reference to the context. NULL if memory ran out. */
struct pmutrace_events *pt_events_new(struct pmutrace_context *ctx);
/* Add what a string resolves to. After a failure the events are only fit to be freed. */
int pt_events_append(struct pmutrace_events *events, const char *text,
		     const struct pt_resolve_options *options, struct pmutrace_error **err);
