/* SPDX-License-Identifier: MIT */
/* What the steps of resolving metrics share. They all run with the context's lock held. */
#pragma once

#include "metric/definitions.h"
#include "metric/literals.h"
#include "metric/metrics.h"

#define PT_MODIFIER_LETTERS "ukhIGHpPSDWeb"

enum pt_probe_kind {
	PT_PROBE_FREE, /* needs no hardware counter, so it always runs and needs no group */
	PT_PROBE_TOPDOWN, /* slots or one of its fractions, which take no general counter */
	PT_PROBE_CORE,
	PT_PROBE_OTHER,
};

/* What an event's name means on this machine. */
struct pt_probe {
	int failure; /* a code; if it is not 0, nothing else is set */
	const char *text; /* as the resolver takes it */
	const char *shown; /* with its core type, if it was asked for on one */
	const char *core; /* the one core type that it counts on, or NULL */
	enum pt_probe_kind kind;
	uint32_t encoding; /* the same for every spelling of one event */
	uint32_t pmus; /* the same for events that can share a group */
	uint32_t boxes;
};

struct pt_planner {
	struct pmutrace_metrics *metrics;
	struct pmutrace_metrics_options options;
	pt_metric_definitions definitions;
	struct pt_literals literals;
	struct pt_intern probed; /* numbered as probes are */
	PT_VEC(const struct pt_probe *) probes;
	struct pt_intern identities; /* gives probes their encoding and pmus */
	uint32_t programs; /* how many have been linked */
	size_t work; /* ops linked, in all */
	struct pt_arena arena;
};

static inline bool pt_planner_supplied(const struct pt_planner *planner)
{
	return planner->options.flags & PMUTRACE_METRICS_SUPPLIED;
}

/* probe.c */

/* Fails only if memory runs out. The probe lasts as long as the planner. */
int pt_probe(struct pt_planner *planner, const char *name, const char *core,
	     const struct pt_probe **probe, struct pmutrace_error **err);
/* Store the error of a probe that failed. This costs a search for similar names. */
int pt_probe_fail(struct pt_planner *planner, const char *name, const char *core,
		  struct pmutrace_error **err);
/* Put an event's name in lower case, but not its modifiers, where case matters. */
void pt_fold_event_name(char *name);
/* Add the name that perf prints for an event of one core type: CORE/NAME/. */
void pt_qualify_event(struct pt_text *text, const char *core, const char *name);

/* link.c */

#define PT_MAX_METRIC_DEPTH 64
#define PT_MAX_METRIC_WORK ((size_t)1 << 22)

/* Give a metric its program. parameter replaces each '?' in its events, unless it is PT_NONE. */
int pt_metric_link(struct pt_planner *planner, struct pt_metric_definition *definition,
		   uint32_t parameter, struct pt_metric *metric, struct pmutrace_error **err);

/* plan.c */

/* Make the events, and give each input its row. */
int pt_metrics_plan(struct pt_planner *planner, struct pmutrace_error **err);

/* share.c */

/* Merge the metrics' rows into the first that many, which are the caller's, where they are the
 * same. */
int pt_metrics_share_events(struct pmutrace_metrics *metrics, size_t asked,
			    struct pmutrace_error **err);
