// SPDX-License-Identifier: MIT
/* Making and freeing a profile. */
#include "profile/profile.h"

#include "base/sized.h"
#include "profile/import.h"

PT_EXPORT int pmutrace_profile_new(struct pmutrace_context *context,
				   const struct pmutrace_profile_options *options,
				   struct pmutrace_profile **profile, struct pmutrace_error **err)
{
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;
	struct pmutrace_profile_options ours;

	PT_REQUIRE(err, profile);
	PT_TRY(pt_options(&ours, options, 0, err));
	PT_TRY(pt_context_get(context, &ctx, err));

	struct pmutrace_profile *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->ctx = pt_take(ctx);
	made->first_time = UINT64_MAX;
	made->clock_event = PT_NONE;
	pthread_mutex_init(&made->inbox.lock, NULL);
	pt_stacks_init(&made->stacks);
	pt_profile_got(made, pt_vec_push(&made->given_stacks, 0));
	made->title = pt_profile_string(made, ours.title);
	pt_profile_got(made,
		       pt_vec_push(&made->threads, (struct pt_thread){ .previous = PT_NONE }));
	if (made->failed || made->stacks.failed) {
		pmutrace_profile_free(made);
		return pt_no_memory(err);
	}
	*profile = made;
	return 0;
}

PT_EXPORT void pmutrace_profile_free(struct pmutrace_profile *profile)
{
	if (!profile || !pt_refs_put(&profile->refs))
		return;
	pt_vec_for_each (import, &profile->imports)
		pt_import_free(*import);
	pt_vec_free(&profile->imports);
	pt_vec_free(&profile->ranges);
	pt_vec_free(&profile->inputs);
	pt_vec_for_each (counter, &profile->counters)
		pt_vec_free(&counter->points);
	pt_vec_free(&profile->counters);
	pt_vec_free(&profile->marker_kinds);
	pt_vec_free(&profile->marker_fields);
	pt_vec_free(&profile->marker_values);
	pt_vec_free(&profile->events);
	pt_vec_free(&profile->given_stacks);
	pt_map_free(&profile->given_by_stack);
	pt_vec_free(&profile->labels);
	pt_text_free(&profile->inbox.items);
	pt_intern_free(&profile->caveats);
	pt_intern_free(&profile->quality.notes);
	pt_text_free(&profile->summary);
	pt_profile_threads_free(profile);
	pt_stacks_free(&profile->stacks);
	pmutrace_context_free(profile->ctx);
	free(profile);
}
