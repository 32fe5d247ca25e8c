/* SPDX-License-Identifier: MIT */
/* The inside of counters: a backend keeps the cells up to date, and rows are summed from them. */
#pragma once

#include <pmutrace/counters.h>

#include "attach/attach.h"
#include "counter/cells.h"
#include "counter/tool.h"

/* Where counts come from. It keeps what it needs in the counters' state. */
struct pt_counter_backend {
	/* Open the attachment, and fill in the cells, keys and state. close() follows even if this
	 * fails. */
	int (*open)(struct pmutrace_counters *counters, struct pmutrace_error **err);
	int (*enable)(struct pmutrace_counters *counters, bool on, struct pmutrace_error **err);
	/* Bring each cell's "now" up to date. It may add sites and cells. */
	int (*update)(struct pmutrace_counters *counters, struct pmutrace_error **err);
	/* At a reset, just after an update, it may drop sites. May be NULL. */
	void (*forget)(struct pmutrace_counters *counters);
	/* Just after an update, have the next one drop the sites that are gone. May be NULL. */
	void (*prune)(struct pmutrace_counters *counters);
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
	struct pmutrace_error *idleness; /* why it has counted nothing; made when first asked for */
	enum pt_tool tool; /* what measures it in place of a perf event, or PT_TOOL_NONE */
};

struct pmutrace_counters {
	struct pmutrace_context *ctx; /* the events' */
	struct pmutrace_events *events;
	struct pmutrace_target *target;
	uint32_t flags;
	bool running;
	bool started; /* ever */
	bool gone; /* the target is a cgroup that has been removed */
	struct pt_attach attach;
	const struct pt_counter_backend *backend;
	void *state;
	uint32_t keys; /* 1 << PMUTRACE_BY_*, for each kind of row beyond those by event and attr */
	uint32_t task_flags; /* PMUTRACE_COUNT_* bits for the rows by thread or process */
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

/* Bring the table and the tool events up to date. */
int pt_counters_update(struct pmutrace_counters *counters, struct pmutrace_error **err);
/* Let what the last update found be zero from now on. The last rows' strings stay valid. */
void pt_counters_zero(struct pmutrace_counters *counters);
