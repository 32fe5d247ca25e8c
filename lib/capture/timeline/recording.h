/* SPDX-License-Identifier: MIT */
/*
 * The recipes that record a target for a timeline. A tracer has the scheduler's and the block
 * layer's events, which fire in other tasks too. Samplers have the stacks, and tell which threads
 * are the target's.
 */
#pragma once

#include <pmutrace/timeline.h>

#include "timeline/walk.h"

enum pt_timeline_need {
	PT_NEED_STATES = 1 << 0,
	PT_NEED_WAIT_STACKS = 1 << 1,
	PT_NEED_RUN_STACKS = 1 << 2, /* samples of CPU time, and a count of page faults */
	PT_NEED_SYSCALLS = 1 << 3,
	PT_NEED_REQUESTS = 1 << 4,
	PT_NEED_MARKS = 1 << 5,
};

/* Starts zeroed. */
struct pt_timeline_recording {
	struct pmutrace_tracer *tracer, *own_tracer;
	struct pmutrace_sampler *samplers[2];
	struct pmutrace_reader *readers[3];
	size_t reader_count;
	struct pmutrace_error *untraced; /* why there are no wake-ups, or NULL */
};

/* Open the sources, and put them and what they imply in the options of a walk. */
int pt_timeline_recording_open(struct pt_timeline_recording *recording,
			       struct pmutrace_target *target, unsigned int needs,
			       const struct pmutrace_timeline_options *options,
			       struct pt_walk_options *walk, struct pmutrace_error **err);
/* Start, release the targets, and walk until the second ends or the job is cancelled. */
int pt_timeline_recording_run(struct pt_timeline_recording *recording, struct pt_walk *walk,
			      struct pmutrace_target *target, struct pmutrace_target *until,
			      struct pmutrace_job *job, struct pmutrace_error **err);
void pt_timeline_recording_free(struct pt_timeline_recording *recording);
