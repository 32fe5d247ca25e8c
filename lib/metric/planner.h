/* SPDX-License-Identifier: MIT */
/* What the steps of resolving metrics share. They all run with the context's lock held. */
#pragma once

#include "metric/definitions.h"
#include "metric/literals.h"
#include "metric/metrics.h"

#define PT_MODIFIER_LETTERS "ukhIGHpPSDWebX"

enum pt_lookup_kind {
	PT_LOOKUP_FREE, /* needs no hardware counter, so it always runs and needs no group */
	PT_LOOKUP_TOPDOWN, /* slots or one of its fractions, which take no general counter */
	PT_LOOKUP_CORE,
	PT_LOOKUP_OTHER,
};

/*
 * A lookup: what resolving one event's name on this machine gave. A "box" is one of several PMUs of
 * one kind, such as uncore_cha_0.
 */
struct pt_lookup {
	int failure; /* a code; if it is not 0, nothing else is set */
	const char *text; /* the spelling that resolved */
	const char *shown; /* the name of its row: its name=, or text with its core type */
	const char *core; /* the one core type that it counts on, or NULL */
	enum pt_lookup_kind kind;
	uint32_t encoding; /* a number; lookups that can share one counter have the same */
	uint32_t pmus; /* a number; lookups that can share a group have the same */
	uint32_t boxes; /* how many attrs it has */
	uint32_t counters; /* the CPUs that those attrs list, in all; 0 if they count on any */
};

struct pt_planner {
	struct pmutrace_metrics *metrics;
	struct pmutrace_metrics_options options;
	pt_metric_definitions definitions;
	struct pt_literals literals;
	struct pt_intern looked_up; /* the core type and name of each of lookups, in its order */
	PT_VEC(const struct pt_lookup *) lookups;
	struct pt_intern identities; /* hands out the numbers for encoding and pmus */
	uint32_t programs; /* how many have been linked */
	size_t work; /* ops linked, in all */
	struct pt_arena arena;
};

static inline bool pt_planner_supplied(const struct pt_planner *planner)
{
	return planner->options.flags & PMUTRACE_METRICS_SUPPLIED;
}

/* lookup.c */

/* Fails only if memory runs out. The lookup lasts as long as the planner. */
int pt_look_up(struct pt_planner *planner, const char *name, const char *core,
	       const struct pt_lookup **lookup, struct pmutrace_error **err);
/* Store the error of a lookup that failed. This costs a search for similar names. */
int pt_lookup_fail(struct pt_planner *planner, const char *name, const char *core,
		   struct pmutrace_error **err);
/* Put an event's name in lower case, but not its modifiers, where case matters. */
void pt_fold_event_name(char *name);
/* Add the name that perf prints for an event of one core type: CORE/NAME/. */
void pt_qualify_event(struct pt_text *text, const char *core, const char *name);

/* link.c */

#define PT_MAX_METRIC_DEPTH 64
#define PT_MAX_METRIC_WORK ((size_t)1 << 22)

/*
 * Build a metric's program from its definition. parameter is the chip or core number that replaces
 * each '?' in its events, or PT_NONE to leave them.
 */
int pt_metric_link(struct pt_planner *planner, struct pt_metric_definition *definition,
		   uint32_t parameter, struct pt_metric *metric, struct pmutrace_error **err);

/* plan.c */

/* Make the events, and give each input its row. */
int pt_metrics_plan(struct pt_planner *planner, struct pmutrace_error **err);

/* share.c */

/*
 * The first asked events are the caller's own. Where a metric needs the same event, make it read
 * that row, and drop the second copy.
 */
int pt_metrics_share_events(struct pmutrace_metrics *metrics, size_t asked,
			    struct pmutrace_error **err);
