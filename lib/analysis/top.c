// SPDX-License-Identifier: MIT
/* Where the weight of an event lies. */
#include "analysis/weights.h"

#define EVERY_GROUPING UINT32_MAX

/* Every grouping has the first six columns, so that one script serves them all. */
static int new_table(const struct pt_question *question, struct pmutrace_table **table,
		     struct pmutrace_error **err)
{
	uint32_t by = question->options.by;
	const char *unit = pt_weight_unit(question->unit);
	struct pmutrace_column columns[9] = {
		{ "function", PMUTRACE_CELL_TEXT,
		  by <= PMUTRACE_TOP_BY_LINE ? PMUTRACE_COLUMN_WIDE : PMUTRACE_COLUMN_DETAIL },
		{ "library", PMUTRACE_CELL_TEXT,
		  by <= PMUTRACE_TOP_BY_LIBRARY ? 0 : PMUTRACE_COLUMN_DETAIL },
		{ "self", PMUTRACE_CELL_INTEGER, 0, unit },
		{ "total", PMUTRACE_CELL_INTEGER, 0, unit },
		{ "self_share", PMUTRACE_CELL_REAL, 0, "ratio" },
		{ "total_share", PMUTRACE_CELL_REAL, 0, "ratio" },
	};
	struct pmutrace_column *next = &columns[6];

	if (by == PMUTRACE_TOP_BY_LINE) {
		*next++ = (struct pmutrace_column){ "file", PMUTRACE_CELL_TEXT };
		*next++ = (struct pmutrace_column){ "line", PMUTRACE_CELL_INTEGER,
						    PMUTRACE_COLUMN_KEY };
	}
	if (by >= PMUTRACE_TOP_BY_THREAD)
		*next++ = (struct pmutrace_column){ "pid", PMUTRACE_CELL_INTEGER,
						    PMUTRACE_COLUMN_KEY };
	if (by == PMUTRACE_TOP_BY_THREAD)
		*next++ = (struct pmutrace_column){ "tid", PMUTRACE_CELL_INTEGER,
						    PMUTRACE_COLUMN_KEY };
	if (by >= PMUTRACE_TOP_BY_THREAD)
		*next++ = (struct pmutrace_column){ "comm", PMUTRACE_CELL_TEXT };
	return pt_table_new(columns, next - columns, table, err);
}

static void add_row(struct pt_rows *rows, const struct pt_question *question,
		    const struct pt_group_weight *row)
{
	double whole = (double)pt_weight_sum(question->weight, 0);
	uint32_t by = question->options.by;

	pt_rows_name(rows, row->stacks, row->group.function);
	pt_rows_name(rows, row->stacks, row->group.library);
	pt_rows_unsigned(rows, row->self);
	pt_rows_unsigned(rows, row->total);
	pt_rows_real(rows, (double)row->self / whole);
	pt_rows_real(rows, (double)row->total / whole);
	if (by == PMUTRACE_TOP_BY_LINE) {
		pt_rows_name(rows, row->stacks, row->group.file);
		pt_rows_id(rows, row->group.line ? (int64_t)row->group.line : -1);
	}
	if (by >= PMUTRACE_TOP_BY_THREAD)
		pt_rows_id(rows, row->group.pid);
	if (by == PMUTRACE_TOP_BY_THREAD)
		pt_rows_id(rows, row->group.tid);
	if (by >= PMUTRACE_TOP_BY_THREAD)
		pt_rows_name(rows, row->stacks, row->group.comm);
}

PT_EXPORT int pmutrace_profile_top(struct pmutrace_profile *profile,
				   const struct pmutrace_analysis_options *options,
				   struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_AUTO_QUESTION struct pt_question question = { 0 };
	PT_AUTO_WEIGHTS struct pt_weights weights = { 0 };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;

	PT_REQUIRE(err, profile && table);
	PT_TRY(pt_question_options(&question.options, options, EVERY_GROUPING, err));
	PT_TRY(pt_question_open(&question, profile, (struct pt_choice){ .one_event = true }, err));
	PT_TRY(pt_weights_init(&weights, &question, err));
	PT_TRY(pt_weights_add_up(&weights, NULL, NULL, err));
	pt_weights_sort(&weights);
	PT_TRY(new_table(&question, &made, err));
	pt_vec_for_each (row, &weights.groups)
		add_row(&made->rows, &question, row);
	PT_TRY(pt_question_note(&question, made, err));
	return pt_table_finish(&made, table, err);
}
