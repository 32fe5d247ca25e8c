// SPDX-License-Identifier: MIT
/* The profile handle, and what an application adds to it. */
#include "profile/profile.h"

#include <math.h>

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
	pt_stacks_init(&made->stacks);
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
	if (!profile)
		return;
	pt_vec_for_each (import, &profile->imports)
		pt_import_free(*import);
	pt_vec_free(&profile->imports);
	pt_vec_free(&profile->ranges);
	pt_vec_for_each (counter, &profile->counters)
		pt_vec_free(&counter->points);
	pt_vec_free(&profile->counters);
	pt_vec_free(&profile->marker_kinds);
	pt_vec_free(&profile->marker_fields);
	pt_vec_free(&profile->marker_values);
	pt_vec_free(&profile->events);
	pt_vec_free(&profile->quality.unnamed);
	pt_intern_free(&profile->quality.notes);
	pt_text_free(&profile->summary);
	pt_profile_threads_free(profile);
	pt_stacks_free(&profile->stacks);
	pmutrace_context_free(profile->ctx);
	free(profile);
}

PT_EXPORT int pmutrace_profile_add_event(struct pmutrace_profile *profile, const char *name,
					 uint32_t unit, uint32_t *event,
					 struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && name && *name && event);
	if (unit > PMUTRACE_WEIGHT_BYTES)
		return pt_fail(err, PMUTRACE_E_INVALID, "%u is not a unit of weight", unit);

	uint32_t index = pt_profile_event(profile, pt_profile_string(profile, name), unit);

	PT_TRY(pt_profile_check(profile, err));
	if (profile->events.items[index].unit != unit)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "the profile already has the event '%s', with another unit", name);
	*event = index;
	return 0;
}

static int check_stack(const struct pmutrace_profile *profile, uint32_t stack,
		       struct pmutrace_error **err)
{
	if (stack >= profile->stacks.count)
		return pt_fail(err, PMUTRACE_E_INVALID, "the profile has no stack %u", stack);
	return 0;
}

static uint32_t add_frame(struct pmutrace_profile *profile,
			  const struct pmutrace_profile_frame *given)
{
	uint32_t library = pt_profile_library(profile, given->library ?: "", NULL, NULL, 0);
	uint32_t name = pt_profile_string(profile, given->function);
	struct pt_stack_frame frame = {
		.address = given->address,
		.line = given->line,
		.category = given->origin,
		.unnamed = !name,
	};

	if (!name)
		name = pt_profile_offset_name(profile, library, given->address);
	frame.function = pt_profile_function(profile, name, library,
					     pt_profile_string(profile, given->file));
	return pt_profile_frame(profile, &frame);
}

PT_EXPORT int pmutrace_profile_add_stack(struct pmutrace_profile *profile, uint32_t prefix,
					 const struct pmutrace_profile_frame *frames,
					 size_t frame_size, size_t count, uint32_t *stack,
					 struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && (frames || !count) && stack);
	PT_TRY(pt_row_check(frame_size, err));
	PT_TRY(check_stack(profile, prefix, err));
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_profile_frame frame;

		PT_TRY(pt_row_load(&frame, frames, frame_size, i, err));
		if (frame.origin > PMUTRACE_FRAME_OTHER)
			return pt_fail(err, PMUTRACE_E_INVALID, "frame %zu: %u is not an origin", i,
				       frame.origin);
		prefix = pt_profile_push(profile, prefix, add_frame(profile, &frame));
	}
	PT_TRY(pt_profile_check(profile, err));
	*stack = prefix;
	return 0;
}

static void add_sample(struct pmutrace_profile *profile,
		       const struct pmutrace_profile_sample *sample)
{
	const struct pt_stack_frame *leaf =
		pt_frame_at(profile, profile->stacks.items[sample->stack].frame);

	if (leaf->unnamed)
		pt_profile_unnamed(profile, leaf, PT_LIBRARY_OK);
	pt_profile_sample(profile,
			  pt_profile_thread(profile, sample->pid, sample->tid, sample->time_ns),
			  sample->event, sample->time_ns, sample->stack, sample->weight);
}

PT_EXPORT int pmutrace_profile_add_samples(struct pmutrace_profile *profile,
					   const struct pmutrace_profile_sample *samples,
					   size_t sample_size, size_t count,
					   struct pmutrace_error **err)
{
	struct pmutrace_profile_sample sample;

	PT_REQUIRE(err, profile && (samples || !count));
	PT_TRY(pt_row_check(sample_size, err));
	for (size_t i = 0; i < count; i++) {
		PT_TRY(pt_row_load(&sample, samples, sample_size, i, err));
		PT_TRY(check_stack(profile, sample.stack, err));
		if (sample.event >= profile->events.count)
			return pt_fail(err, PMUTRACE_E_INVALID, "the profile has no event %u",
				       sample.event);
	}
	for (size_t i = 0; i < count; i++) {
		PT_TRY(pt_row_load(&sample, samples, sample_size, i, err));
		add_sample(profile, &sample);
	}
	return pt_profile_check(profile, err);
}

PT_EXPORT int pmutrace_profile_name_task(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
					 const char *name, struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && name);

	uint32_t thread = pt_profile_thread(profile, pid, tid, UINT64_MAX);

	profile->threads.items[thread].name = pt_profile_string(profile, name);
	return pt_profile_check(profile, err);
}

PT_EXPORT int pmutrace_profile_add_track(struct pmutrace_profile *profile, const char *name,
					 const char *unit, uint32_t kind, int32_t pid,
					 uint32_t *track, struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && name && *name && track);
	if (kind > PMUTRACE_TRACK_LEVEL)
		return pt_fail(err, PMUTRACE_E_INVALID, "%u is not a kind of track", kind);

	struct pt_counter_track counter = {
		.name = pt_profile_string(profile, name),
		.unit = pt_profile_string(profile, unit),
		.kind = kind,
		.pid = pid,
	};

	pt_profile_got(profile, pt_vec_push(&profile->counters, counter));
	PT_TRY(pt_profile_check(profile, err));
	*track = profile->counters.count - 1;
	return 0;
}

PT_EXPORT int pmutrace_profile_add_point(struct pmutrace_profile *profile, uint32_t track,
					 uint64_t time_ns, double value,
					 struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && isfinite(value));
	if (track >= profile->counters.count)
		return pt_fail(err, PMUTRACE_E_INVALID, "the profile has no track %u", track);
	pt_profile_point(profile, track, time_ns, value);
	return pt_profile_check(profile, err);
}
