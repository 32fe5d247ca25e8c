/* SPDX-License-Identifier: MIT */
/* Adding up the weights of samples by what is on their stacks. */
#pragma once

#include "analysis/question.h"

/* What a row of an answer stands for. Names are the profile's strings; what does not apply is 0. */
struct pt_group {
	uint32_t function, library, file, line;
	uint32_t comm;
	int32_t pid, tid;
};

struct pt_group_weight {
	struct pt_group group;
	uint64_t self, total;
	const struct pt_stacks *stacks; /* for sorting by name */
};

/* Starts zeroed. Group 0 has no name at all, and takes the samples that have no stack. */
struct pt_weights {
	const struct pt_view *view;
	struct pt_intern index; /* of struct pt_group, numbered as the groups are */
	PT_VEC(struct pt_group_weight) groups;
	uint32_t *by_frame; /* each frame's group, or PT_NONE for one that is passed over */
};

/* Put every frame in a group, or every thread, as the question's options say. */
int pt_weights_init(struct pt_weights *weights, const struct pt_question *question,
		    struct pmutrace_error **err);
void pt_weights_free(struct pt_weights *weights);
#define PT_AUTO_WEIGHTS PT_CLEANUP(pt_weights_free)

/* The group of the innermost frame of a stack that is not 0, or PT_NONE. */
static inline uint32_t pt_weights_group(const struct pt_weights *weights, uint32_t stack)
{
	return weights->by_frame[weights->view->profile->stacks.items[stack].frame];
}

/* Says which group a stack's innermost frame counts for, or PT_NONE. */
typedef uint32_t pt_weights_choice(const struct pt_weights *weights, uint32_t stack,
				   const void *data);

/*
 * Work out each group's weights afresh. A sample adds once to the total of each group on its
 * stack, and to the self weight of the innermost. choose may be NULL, for pt_weights_group().
 */
int pt_weights_add_up(struct pt_weights *weights, pt_weights_choice *choose, const void *data,
		      struct pmutrace_error **err);
/* Drop the groups with no weight, and put the heaviest first. Their numbers then mean nothing. */
void pt_weights_sort(struct pt_weights *weights);

/* Weights come from files, so a sum stops at the most that a signed column holds. */
static inline uint64_t pt_weight_sum(uint64_t a, uint64_t b)
{
	return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}
