/* SPDX-License-Identifier: MIT */
/* The tool events: elapsed, user and system time, which need no perf event. */
#pragma once

#include "counter/cells.h"
#include "event/events.h"

struct pmutrace_counters;

struct pt_cpu_time {
	uint64_t user_ns, system_ns;
};

struct pt_tools {
	bool any, cpu_time; /* which are asked for */
	bool from_exec; /* since_ns is still to be taken from the command's release */
	uint64_t since_ns; /* the clock when the times were last looked at */
	struct pt_cpu_time *last; /* likewise, for each of the target's tasks or for the whole */
	struct pt_history times[PT_TOOL_SYSTEM_TIME + 1];
};

int pt_tools_open(struct pmutrace_counters *counters, struct pmutrace_error **err);
/* Look at the times. What has passed since the last look is added if the counters are running. */
void pt_tools_update(struct pmutrace_counters *counters);
