/* SPDX-License-Identifier: MIT */
/* The inside of a comparison. */
#pragma once

#include "analysis/question.h"
#include "analysis/significance.h"

#define PT_SIDES 2
#define PT_DIFF_GROUPINGS (1U << PMUTRACE_TOP_BY_FUNCTION | 1U << PMUTRACE_TOP_BY_LIBRARY)

enum pt_diff_kind {
	PT_DIFF_EMPTY,
	PT_DIFF_PROFILES,
	PT_DIFF_COUNTS
};

/* A function, a library or a counted event. */
struct pt_diff_row {
	const char *name;
	const char *unit; /* of a counted event */
	/* One for each run, but for those in which a function had no sample. */
	PT_VEC(double) values[PT_SIDES];
};

/* By side: a stack's weight, summed over the runs. */
struct pt_diff_stack {
	uint64_t weight[PT_SIDES];
};

struct pmutrace_diff {
	struct pmutrace_context *ctx;
	enum pt_diff_kind kind;
	bool failed; /* memory ran out while a run was being added, so only a part of it is here */
	uint64_t inputs[PT_SIDES];
	PT_VEC(struct pt_provenance) origins;
	struct pt_intern names; /* numbered as the rows are */
	PT_VEC(struct pt_diff_row) rows;
	struct pt_arena strings;

	/* The rest is for profiles. The total's name is their event. */
	struct pt_diff_row total;
	uint32_t unit; /* PMUTRACE_WEIGHT_* */
	uint32_t by; /* PMUTRACE_TOP_BY_* */
	double sampled_weight, squared_weight; /* sums over every sample of both sides */
	uint64_t lossy_inputs;
	struct pt_stacks stacks;
	PT_VEC(struct pt_diff_stack) by_stack;
};

/* Refuse a comparison that has failed, or that holds another kind of run. */
int pt_diff_accepts(const struct pmutrace_diff *diff, enum pt_diff_kind kind,
		    struct pmutrace_error **err);
/* Refuse a comparison that has failed, or that has an empty side. */
int pt_diff_ready(const struct pmutrace_diff *diff, struct pmutrace_error **err);
/* The row of that name, which is added if need be. NULL if memory ran out. */
struct pt_diff_row *pt_diff_row(struct pmutrace_diff *diff, const char *name);
/* Add the text of an output of pmutrace-stat -j. The options are of our own release. */
int pt_diff_add_counts(struct pmutrace_diff *diff, uint32_t side, const char *path,
		       const struct pt_text *text, const struct pmutrace_analysis_options *options,
		       struct pmutrace_error **err);
