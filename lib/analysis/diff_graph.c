// SPDX-License-Identifier: MIT
/* The differential flame graph: each side's mean run becomes a profile, and the exporter draws. */
#include "analysis/diff.h"
#include "base/sized.h"
#include "stack/carry.h"

/* Threads and programs may have other names after a change, so all the stacks go on one thread. */
#define THE_THREAD 1

static void free_profile(struct pmutrace_profile **profile)
{
	pmutrace_profile_free(*profile);
}

static int mean_run(const struct pmutrace_diff *diff, uint32_t side,
		    struct pmutrace_profile **profile, struct pmutrace_error **err)
{
	struct pmutrace_profile_options options = { sizeof(options), .title = "Change" };
	struct pt_profile_sample sample = { .cpu = -1 };
	uint32_t event;
	uint64_t runs = diff->inputs[side];

	PT_TRY(pmutrace_profile_new(diff->ctx, &options, profile, err));
	PT_TRY(pmutrace_profile_add_event(*profile, diff->total.name, diff->unit, &event, err));
	PT_TRY(pmutrace_profile_name_task(*profile, THE_THREAD, THE_THREAD, "all threads", err));

	PT_CLEANUP(pt_carry_free) struct pt_carry carry = { &diff->stacks, &(*profile)->stacks };
	uint32_t thread = pt_profile_thread(*profile, THE_THREAD, THE_THREAD, 0);
	uint64_t carried = runs / 2; /* what rounding left over, so that the total stays right */

	for (uint32_t stack = 0; stack < diff->by_stack.count; stack++) {
		uint64_t sum = diff->by_stack.items[stack].weight[side] + carried;

		sample.weight = sum / runs;
		carried = sum % runs;
		if (!sample.weight)
			continue;
		sample.stack = pt_carry_stack(&carry, stack);
		pt_profile_add(*profile, thread, event, sample);
	}
	pt_vec_for_each (origin, &diff->origins)
		if (!pt_vec_push(&(*profile)->inputs, *origin))
			return pt_no_memory(err);
	return pt_profile_check(*profile, err);
}

PT_EXPORT int pmutrace_diff_export(struct pmutrace_diff *diff, const char *path,
				   const struct pmutrace_export_options *options,
				   struct pmutrace_error **err)
{
	PT_CLEANUP(free_profile) struct pmutrace_profile *before = NULL;
	PT_CLEANUP(free_profile) struct pmutrace_profile *after = NULL;
	struct pmutrace_export_options ours;

	PT_REQUIRE(err, diff);
	PT_TRY(pt_options(&ours, options, PMUTRACE_EXPORT_GZIP | PMUTRACE_EXPORT_INLINED, err));
	PT_REQUIRE(err, !ours.baseline);
	PT_TRY(pt_diff_ready(diff, err));
	if (diff->kind != PT_DIFF_PROFILES)
		return pt_fail(err, PMUTRACE_E_INVALID, "counts have no stacks to draw");
	PT_TRY(mean_run(diff, PMUTRACE_SIDE_BEFORE, &before, err));
	PT_TRY(mean_run(diff, PMUTRACE_SIDE_AFTER, &after, err));
	ours.size = sizeof(ours);
	ours.format = ours.format ?: PMUTRACE_EXPORT_SVG;
	ours.baseline = before;
	return pmutrace_profile_export(after, path, &ours, err);
}
