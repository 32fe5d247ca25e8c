// SPDX-License-Identifier: MIT
/* The callers of a function, and its callees: one question, asked in either direction. */
#include "analysis/weights.h"
#include "base/ascii.h"

/* How a name is compared with the one that was asked for. They are tried in this order. */
enum fit {
	FIT_EXACTLY,
	FIT_WITHOUT_PARAMETERS,
	FIT_AS_PATTERN,
	FITS
};

static bool fits(const char *name, const char *wanted, enum fit fit)
{
	const char *rest = pt_skip_prefix(name, wanted);

	if (fit == FIT_AS_PATTERN)
		return pt_glob(wanted, name, false);
	return rest && *rest == (fit == FIT_EXACTLY ? '\0' : '(');
}

static const char *name_of(const struct pt_group_weight *row)
{
	return pt_stacks_string_at(row->stacks, row->group.function);
}

static void suggest(const struct pt_weights *weights, const char *wanted,
		    struct pmutrace_error **err)
{
	const struct pt_group_weight *best = NULL;

	pt_vec_for_each (row, &weights->groups)
		if (row->total > (best ? best->total : 0) && strstr(name_of(row), wanted))
			best = row;
	if (best)
		pt_error_hint(err, "did you mean '%s'? A name may have * for any text",
			      name_of(best));
	else
		pt_error_hint(err, "the top view lists the functions; one that was inlined is "
				   "there only if inlined functions are asked for");
}

/* Set chosen[] for the groups that are on some stack and fit best. Returns how many, or a code. */
static int choose_groups(const struct pt_weights *weights, const char *wanted, bool *chosen,
			 struct pmutrace_error **err)
{
	int count = 0;

	for (enum fit fit = FIT_EXACTLY; fit < FITS && !count; fit++) {
		for (size_t i = 1; i < weights->groups.count; i++) {
			const struct pt_group_weight *row = &weights->groups.items[i];

			chosen[i] = row->total && fits(name_of(row), wanted, fit);
			count += chosen[i];
		}
	}
	if (count)
		return count;

	int rc = pt_fail(err, PMUTRACE_E_NOT_FOUND, "no stack has the function '%s'", wanted);

	suggest(weights, wanted, err);
	return rc;
}

/* The group of the nearest caller that is not passed over, or PT_NONE. */
static uint32_t caller_of(const struct pt_weights *weights, uint32_t stack)
{
	const struct pt_node *nodes = weights->view->profile->stacks.items;

	while ((stack = nodes[stack].prefix))
		if (pt_weights_group(weights, stack) != PT_NONE)
			return pt_weights_group(weights, stack);
	return PT_NONE;
}

static bool is_chosen(const void *chosen, uint32_t group)
{
	return group != PT_NONE && ((const bool *)chosen)[group];
}

/* All the chosen functions count for group 0, which so gets their total. */
static uint32_t as_one(const struct pt_weights *weights, uint32_t stack, const void *chosen)
{
	return is_chosen(chosen, pt_weights_group(weights, stack)) ? 0 : PT_NONE;
}

static uint32_t as_caller(const struct pt_weights *weights, uint32_t stack, const void *chosen)
{
	return is_chosen(chosen, pt_weights_group(weights, stack)) ? caller_of(weights, stack) :
								     PT_NONE;
}

static uint32_t as_callee(const struct pt_weights *weights, uint32_t stack, const void *chosen)
{
	uint32_t group = pt_weights_group(weights, stack);

	return group != PT_NONE && is_chosen(chosen, caller_of(weights, stack)) ? group : PT_NONE;
}

static int make_table(const struct pt_question *question, struct pt_weights *weights,
		      uint64_t whole, struct pmutrace_table **table, struct pmutrace_error **err)
{
	const struct pmutrace_column columns[] = {
		{ "function", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
		{ "library", PMUTRACE_CELL_TEXT },
		{ "weight", PMUTRACE_CELL_INTEGER, 0, pt_weight_unit(question->unit) },
		{ "share", PMUTRACE_CELL_REAL, 0, "ratio" },
	};

	PT_TRY(pt_table_new(columns, PT_COUNT(columns), table, err));
	/* These rows are to be in the order of their totals. */
	pt_vec_for_each (row, &weights->groups)
		row->self = row->total;
	pt_weights_sort(weights);
	pt_vec_for_each (row, &weights->groups) {
		pt_rows_name(&(*table)->rows, row->stacks, row->group.function);
		pt_rows_name(&(*table)->rows, row->stacks, row->group.library);
		pt_rows_unsigned(&(*table)->rows, row->total);
		pt_rows_real(&(*table)->rows, (double)row->total / (double)whole);
	}
	return pt_question_note(question, *table, err);
}

static int neighbours(struct pmutrace_profile *profile, const char *function,
		      pt_weights_choice *direction, const struct pmutrace_analysis_options *options,
		      struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_AUTO_QUESTION struct pt_question question = { 0 };
	PT_AUTO_WEIGHTS struct pt_weights weights = { 0 };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;

	PT_TRY(pt_question_options(&question.options, options, PT_UNGROUPED, err));
	PT_TRY(pt_question_open(&question, profile, (struct pt_choice){ .one_event = true }, err));
	PT_TRY(pt_weights_init(&weights, &question, err));
	PT_TRY(pt_weights_add_up(&weights, NULL, NULL, err));

	PT_AUTOFREE bool *chosen = calloc(weights.groups.count, sizeof(*chosen));
	int count = chosen ? choose_groups(&weights, function, chosen, err) : pt_no_memory(err);

	PT_TRY(count);
	PT_TRY(pt_weights_add_up(&weights, as_one, chosen, err));

	uint64_t whole = weights.groups.items[0].total;

	PT_TRY(pt_weights_add_up(&weights, direction, chosen, err));
	PT_TRY(make_table(&question, &weights, whole, &made, err));
	if (count > 1)
		pt_table_note(made, "%d functions fit '%s', and count as one.", count, function);
	return pt_table_finish(&made, table, err);
}

PT_EXPORT int pmutrace_profile_callers(struct pmutrace_profile *profile, const char *function,
				       const struct pmutrace_analysis_options *options,
				       struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && function && table);
	return neighbours(profile, function, as_caller, options, table, err);
}

PT_EXPORT int pmutrace_profile_callees(struct pmutrace_profile *profile, const char *function,
				       const struct pmutrace_analysis_options *options,
				       struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && function && table);
	return neighbours(profile, function, as_callee, options, table, err);
}
