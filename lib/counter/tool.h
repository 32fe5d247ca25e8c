/* SPDX-License-Identifier: MIT */
/* Figures that need no perf event: elapsed time, and what the kernel keeps about every task. */
#pragma once

#include "counter/cells.h"
#include "event/events.h"

struct pmutrace_counters;

struct pt_tools {
	bool any;
	uint32_t wanted; /* 1 << PT_TOOL_*, for those that come from the kernel's accounts */
	uint32_t spoilt; /* likewise, for those that could not be read when counting started */
	bool from_exec; /* since_ns is still to be taken from the command's release */
	uint64_t since_ns; /* the clock when the figures were last looked at */
	uint64_t (*last)[PT_TOOL_COUNT]; /* the figures then, for each of the target's accounts */
	/* For switches and migrations, gaps is 1 while the figure cannot be had, and 0 otherwise.
	 */
	struct pt_history times[PT_TOOL_COUNT];
};

/* Choose the events that are measured this way, and refuse those that cannot be measured at all. */
int pt_tools_open(struct pmutrace_counters *counters, struct pmutrace_error **err);
/* Look at the figures. What has been added since the last look counts if the counters are running.
 */
void pt_tools_update(struct pmutrace_counters *counters);

/* Whether there is a figure for the span since the last reset, or for the interval. */
static inline bool pt_tool_is_known(const struct pt_tools *tools, enum pt_tool tool, bool interval)
{
	const struct pt_history *history = &tools->times[tool];

	return tool < PT_TOOL_SWITCHES ||
	       !(history->now.gaps || (interval ? history->mark : history->zero).gaps);
}
