/* SPDX-License-Identifier: MIT */
/* The inside of counters: a backend keeps a table up to date, and rows are summed from it. */
#pragma once

#include <pmutrace/counters.h>

#include "counter/cells.h"
#include "counter/tool.h"
#include "event/events.h"
#include "sys/target.h"

/* Where counts come from. It keeps what it needs in the counters' state. */
struct pt_counter_backend {
	/* Fill in the table, keys and state, stopped. close() follows even if this fails. */
	int (*open)(struct pmutrace_counters *counters, struct pmutrace_error **err);
	int (*enable)(struct pmutrace_counters *counters, bool on, struct pmutrace_error **err);
	/* Bring each cell's "now" up to date. It may add sites and cells. */
	int (*update)(struct pmutrace_counters *counters, struct pmutrace_error **err);
	/* At a reset, just after an update, it may drop sites. May be NULL. */
	void (*forget)(struct pmutrace_counters *counters);
	/* May run in a forked child, so it must only release. */
	void (*close)(struct pmutrace_counters *counters);
};

/* What the cells of one row add up to. */
struct pt_sum {
	struct pt_reading reading;
	uint64_t estimate;
	uint64_t starved_ns; /* enabled time of the cells that never ran */
	uint32_t sources;
	uint32_t flags;
};

struct pt_event_state {
	struct pmutrace_error *refusal; /* why it is unsupported, or NULL */
	struct pmutrace_error *starvation; /* made when first asked for */
};

struct pmutrace_counters {
	struct pmutrace_context *ctx; /* the events' */
	struct pmutrace_events *events;
	struct pmutrace_target *target;
	uint32_t flags;
	bool running;
	bool started; /* ever */
	const struct pt_counter_backend *backend;
	void *state;
	uint32_t keys; /* 1 << PMUTRACE_BY_*, for each kind of row beyond those by event and attr */
	/* Set if the table is one task's group, whose cells are the events in order. */
	struct pt_group *only_group;
	struct pt_cells table;
	struct pt_tools tools;
	struct pt_event_state *states; /* one for each event */
	struct pt_sum *sums; /* scratch: one for each attr or event */
};

static inline const struct pt_event_attr *pt_counters_attr(const struct pmutrace_counters *counters,
							   uint32_t index)
{
	return &counters->events->attrs.items[index];
}

/*
 * An event cannot be counted, for the reason in *why, which is taken over. Returns 0 if the caller
 * lets the rest open; otherwise it is the failure of the whole call.
 */
int pt_counters_refuse(struct pmutrace_counters *counters, uint32_t event,
		       struct pmutrace_error **why, struct pmutrace_error **err);

/* Bring the table and the tool events up to date. */
int pt_counters_update(struct pmutrace_counters *counters, struct pmutrace_error **err);
/* Let what the last update found be zero from now on. The last rows' strings stay valid. */
void pt_counters_zero(struct pmutrace_counters *counters);
