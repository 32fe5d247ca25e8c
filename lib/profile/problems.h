/* SPDX-License-Identifier: MIT */
/* What is missing from a view of a profile, why, and what to do about it. */
#pragma once

#include "profile/view.h"

#define PT_LOSS_REMEDY "use a larger buffer, or sample less often"

#define PT_GAP_NOTE \
	"Part of the target went unsampled: a CPU came online, threads started too fast while the events were opened, or a kernel before 6.12 may have dropped a child's probes"

enum pt_problem_kind {
	PT_PROBLEM_LOST, /* records */
	PT_PROBLEM_DROPPED, /* samples that never reached the sampler's BPF program */
	PT_PROBLEM_THROTTLED, /* pauses */
	PT_PROBLEM_UNNAMED, /* samples whose innermost frame has no name */
	PT_PROBLEM_CUT_SHORT, /* samples whose stack does not reach its thread's first function */
	PT_PROBLEM_UNSAMPLED, /* nanoseconds of CPU time that no sample stands for */
	PT_PROBLEM_STACKLESS, /* waits */
	PT_PROBLEM_LEFT_OUT, /* samples of an event that is not in the view */
	PT_PROBLEM_NOTE, /* anything else; it has no count */
};

struct pt_problem {
	enum pt_problem_kind kind;
	bool counted; /* otherwise the count is unknown */
	uint64_t count;
	/* The strings last as long as the view. They may hold any bytes. */
	const char *subject; /* the library, program or event that it is about, or NULL */
	const char *cause;
	const char *remedy; /* or NULL */
};

/* In the order of the kinds, and then the largest first. PT_AUTOFREE releases it. */
typedef PT_VEC(struct pt_problem) pt_problems;

/* Fill the empty list with the view's problems. False if memory ran out. */
bool pt_view_problems(const struct pt_view *view, pt_problems *problems);
/* A word for tables, such as "lost" or "cut-short". */
const char *pt_problem_kind_name(enum pt_problem_kind kind);
