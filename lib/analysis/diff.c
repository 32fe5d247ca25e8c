// SPDX-License-Identifier: MIT
/* The life of a comparison, and its rows. */
#include "analysis/diff.h"

#include "base/sized.h"

PT_EXPORT int pmutrace_diff_new(struct pmutrace_context *context,
				const struct pmutrace_diff_options *options,
				struct pmutrace_diff **diff, struct pmutrace_error **err)
{
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;
	struct pmutrace_diff_options ours;

	PT_REQUIRE(err, diff);
	PT_TRY(pt_options(&ours, options, 0, err));
	PT_TRY(pt_context_get(context, &ctx, err));

	struct pmutrace_diff *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->ctx = pt_take(ctx);
	pt_stacks_init(&made->stacks);
	if (made->stacks.failed) {
		pmutrace_diff_free(made);
		return pt_no_memory(err);
	}
	*diff = made;
	return 0;
}

static void free_row(struct pt_diff_row *row)
{
	for (int side = 0; side < PT_SIDES; side++)
		pt_vec_free(&row->values[side]);
}

PT_EXPORT void pmutrace_diff_free(struct pmutrace_diff *diff)
{
	if (!diff)
		return;
	pt_vec_free(&diff->origins);
	pt_intern_free(&diff->names);
	free_row(&diff->total);
	pt_vec_for_each (row, &diff->rows)
		free_row(row);
	pt_vec_free(&diff->rows);
	pt_arena_free(&diff->strings);
	pt_stacks_free(&diff->stacks);
	pt_vec_free(&diff->by_stack);
	pmutrace_context_free(diff->ctx);
	free(diff);
}

int pt_diff_accepts(const struct pmutrace_diff *diff, enum pt_diff_kind kind,
		    struct pmutrace_error **err)
{
	if (diff->failed)
		return pt_no_memory(err);
	if (diff->kind != PT_DIFF_EMPTY && diff->kind != kind)
		return pt_fail(err, PMUTRACE_E_INVALID, "a profile cannot be compared with counts");
	return 0;
}

int pt_diff_ready(const struct pmutrace_diff *diff, struct pmutrace_error **err)
{
	if (diff->failed)
		return pt_no_memory(err);
	if (!diff->inputs[PMUTRACE_SIDE_BEFORE] || !diff->inputs[PMUTRACE_SIDE_AFTER])
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a comparison needs a run before and a run after");
	return 0;
}

struct pt_diff_row *pt_diff_row(struct pmutrace_diff *diff, const char *name)
{
	if (!pt_vec_reserve(&diff->rows, 1))
		return NULL;

	uint32_t number = pt_intern_add(&diff->names, name, strlen(name));

	if (number == diff->rows.count)
		diff->rows.items[diff->rows.count++] =
			(struct pt_diff_row){ .name = diff->names.all.items[number].bytes };
	return number == PT_NONE ? NULL : &diff->rows.items[number];
}
