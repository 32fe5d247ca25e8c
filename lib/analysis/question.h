/* SPDX-License-Identifier: MIT */
/* What the questions about a profile share: their options, and the samples that those choose. */
#pragma once

#include <pmutrace/analysis.h>

#include "profile/view.h"
#include "table/table.h"

/* Starts zeroed. */
struct pt_question {
	struct pmutrace_analysis_options options;
	struct pt_view view;
	/* Of the view's first event, which is its only one where weights are added up. */
	const char *event; /* NULL if there is none */
	uint32_t unit; /* PMUTRACE_WEIGHT_* */
	uint64_t weight;
};

/* Copy the caller's options. groupings has a bit for each PMUTRACE_TOP_BY_* that is allowed. */
int pt_question_options(struct pmutrace_analysis_options *ours,
			const struct pmutrace_analysis_options *callers, uint32_t groupings,
			struct pmutrace_error **err);
#define PT_UNGROUPED (1U << PMUTRACE_TOP_BY_FUNCTION)

/* Choose samples by question->options. Only one_event and only_sampled are taken from the choice.
 */
int pt_question_open(struct pt_question *question, struct pmutrace_profile *profile,
		     struct pt_choice choice, struct pmutrace_error **err);
void pt_question_free(struct pt_question *question);
#define PT_AUTO_QUESTION PT_CLEANUP(pt_question_free)

/* Tell a table which files it is made from, so that writing it neither replaces nor exposes them.
 */
void pt_question_origins(const struct pt_question *question, struct pmutrace_table *table);
/* The same, and note under it what its rows were made from, and how far that can be trusted. */
int pt_question_note(const struct pt_question *question, struct pmutrace_table *table,
		     struct pmutrace_error **err);

/* A PMUTRACE_WEIGHT_* as the unit of a column. */
const char *pt_weight_unit(uint32_t unit);
/* A weight for people, with that unit. */
void pt_add_weight(struct pt_text *text, uint32_t unit, double weight);

/* A cell with one of the stacks' strings, which is null for none. */
static inline void pt_rows_name(struct pt_rows *rows, const struct pt_stacks *stacks, uint32_t name)
{
	pt_rows_text(rows, name ? pt_stacks_string_at(stacks, name) : NULL);
}
