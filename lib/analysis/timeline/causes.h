/* SPDX-License-Identifier: MIT */
/* What a thread was waiting for or busy with, judged by its kernel stack or its system call. */
#pragma once

#include "timeline/timeline.h"

enum pt_cause {
	PT_CAUSE_UNKNOWN,
	PT_CAUSE_CPU,
	PT_CAUSE_RUN_QUEUE,
	PT_CAUSE_FAULTS,
	PT_CAUSE_LOCK,
	PT_CAUSE_IO,
	PT_CAUSE_NETWORK,
	PT_CAUSE_PIPE,
	PT_CAUSE_POLL,
	PT_CAUSE_CHILD,
	PT_CAUSE_SLEEP,
	PT_CAUSE_STOPPED,
	PT_CAUSE_BLOCKED,
	PT_CAUSE_COUNT
};

struct pt_stack_verdict {
	uint64_t functions; /* a hash, the same for stacks that differ only in their addresses */
	enum pt_cause cause; /* unknown if no frame tells */
};

/* Starts zeroed. */
struct pt_verdicts {
	PT_VEC(struct pt_stack_verdict) by_stack;
	struct pt_map by_function;
};

/* A failure sets stacks->failed. */
struct pt_stack_verdict pt_judge_stack(struct pt_verdicts *verdicts, struct pt_stacks *stacks,
				       uint32_t stack);
/* The cause of a stretch that is not running, given that of its stack. */
enum pt_cause pt_judge_wait(const struct pt_stretch *wait, enum pt_cause of_stack);
const char *pt_cause_name(enum pt_cause cause);
void pt_verdicts_free(struct pt_verdicts *verdicts);
