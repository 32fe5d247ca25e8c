// SPDX-License-Identifier: MIT
/* The events, stacks, samples and tracks that an application adds to a profile. */
#include <math.h>

#include "base/sized.h"
#include "profile/profile.h"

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
	if (stack >= profile->given_stacks.count)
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
		.unnamed = name ? 0 : PMUTRACE_UNNAMED_NO_SYMBOL,
	};

	if (!name)
		name = pt_profile_offset_name(profile, library, given->address);
	frame.function = pt_profile_function(profile, name, library,
					     pt_profile_string(profile, given->file));
	return pt_profile_frame(profile, &frame);
}

/* The application's number for a stack. */
static uint32_t give_stack(struct pmutrace_profile *profile, uint32_t stack)
{
	uint32_t number = stack ? pt_map_get(&profile->given_by_stack, stack) : 0;

	if (number != PT_NONE)
		return number;
	number = profile->given_stacks.count;
	pt_profile_got(profile, pt_vec_push(&profile->given_stacks, stack) &&
					pt_map_set(&profile->given_by_stack, stack, number));
	return number;
}

PT_EXPORT int pmutrace_profile_add_stack(struct pmutrace_profile *profile, uint32_t prefix,
					 const struct pmutrace_profile_frame *frames,
					 size_t frame_size, size_t count, uint32_t *stack,
					 struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && (frames || !count) && stack);
	PT_TRY(pt_row_check(frame_size, err));
	PT_TRY(check_stack(profile, prefix, err));
	prefix = profile->given_stacks.items[prefix];
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_profile_frame frame;

		PT_TRY(pt_row_load(&frame, frames, frame_size, i, err));
		if (frame.origin > PMUTRACE_FRAME_OTHER)
			return pt_fail(err, PMUTRACE_E_INVALID, "frame %zu: %u is not an origin", i,
				       frame.origin);
		prefix = pt_profile_push(profile, prefix, add_frame(profile, &frame));
	}

	uint32_t number = give_stack(profile, prefix);

	PT_TRY(pt_profile_check(profile, err));
	*stack = number;
	return 0;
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
		pt_profile_sample(
			profile, pt_profile_thread(profile, sample.pid, sample.tid, sample.time_ns),
			sample.event, sample.time_ns, profile->given_stacks.items[sample.stack],
			sample.weight);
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
