// SPDX-License-Identifier: MIT
/* The causes of a profile's losses, missing names and cut stacks. */
#include "analysis/weights.h"
#include "profile/problems.h"

static const struct pmutrace_column columns[] = {
	{ "kind", PMUTRACE_CELL_TEXT },	    { "cause", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
	{ "count", PMUTRACE_CELL_INTEGER }, { "remedy", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
	{ "subject", PMUTRACE_CELL_TEXT },
};

static int most_frequent_first(const void *left, const void *right)
{
	const struct pt_problem *a = left, *b = right;
	int order = PT_COMPARE(b->count, a->count) ?: PT_COMPARE(a->kind, b->kind);

	order = order ?: strcmp(a->subject ?: "", b->subject ?: "");
	return order ?: strcmp(a->cause, b->cause);
}

PT_EXPORT int pmutrace_profile_quality(struct pmutrace_profile *profile,
				       const struct pmutrace_analysis_options *options,
				       struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_AUTO_QUESTION struct pt_question question = { 0 };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	PT_AUTOFREE pt_problems problems = { 0 };

	PT_REQUIRE(err, profile && table);
	PT_TRY(pt_question_options(&question.options, options, PT_UNGROUPED, err));
	PT_TRY(pt_question_open(&question, profile, (struct pt_choice){ 0 }, err));
	if (!pt_view_problems(&question.view, &problems))
		return pt_no_memory(err);
	pt_vec_sort(&problems, most_frequent_first);
	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, err));
	pt_question_origins(&question, made);
	pt_vec_for_each (problem, &problems) {
		if (problem->kind == PT_PROBLEM_LEFT_OUT)
			continue;
		pt_rows_text(&made->rows, pt_problem_kind_name(problem->kind));
		pt_rows_text(&made->rows, problem->cause);
		pt_rows_id(&made->rows,
			   problem->counted ? (int64_t)pt_weight_sum(problem->count, 0) : -1);
		pt_rows_text(&made->rows, problem->remedy);
		pt_rows_text(&made->rows, problem->subject);
	}
	if (!problems.count)
		pt_table_note(made, "Nothing is lost, unnamed or cut short.");
	return pt_table_finish(&made, table, err);
}
