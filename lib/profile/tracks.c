// SPDX-License-Identifier: MIT
/* What a profile holds in time: samples, markers and counters. */
#include "profile/profile.h"

static void cover(struct pmutrace_profile *profile, uint64_t time)
{
	profile->first_time = PT_MIN(profile->first_time, time);
	profile->last_time = PT_MAX(profile->last_time, time);
}

uint32_t pt_profile_find_event(const struct pmutrace_profile *profile, uint32_t name)
{
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].name == name)
			return i;
	return PT_NONE;
}

uint32_t pt_profile_event(struct pmutrace_profile *profile, uint32_t name, uint32_t unit)
{
	struct pt_profile_event event = { .name = name, .unit = unit, .least_weight = UINT64_MAX };
	uint32_t found = pt_profile_find_event(profile, name);

	if (found != PT_NONE)
		return found;
	pt_profile_got(profile, pt_vec_push(&profile->events, event));
	return profile->events.count - 1;
}

static struct pt_track *track_of(struct pt_thread *thread, uint32_t event)
{
	size_t at = 0;

	while (at < thread->tracks.count && thread->tracks.items[at].event < event)
		at++;
	if (pt_likely(at < thread->tracks.count && thread->tracks.items[at].event == event))
		return &thread->tracks.items[at];
	if (!pt_vec_reserve(&thread->tracks, 1))
		return NULL;

	struct pt_track *track = &thread->tracks.items[at];

	memmove(track + 1, track, (thread->tracks.count++ - at) * sizeof(*track));
	*track = (struct pt_track){ .event = event };
	return track;
}

void pt_profile_sample(struct pmutrace_profile *profile, uint32_t thread, uint32_t event,
		       uint64_t time, uint32_t stack, uint64_t weight)
{
	if (profile->failed)
		return;

	struct pt_profile_sample sample = { .time = time, .weight = weight, .stack = stack };
	struct pt_track *track = track_of(&profile->threads.items[thread], event);
	struct pt_profile_event *totals = &profile->events.items[event];

	if (!track || !pt_vec_push(&track->samples, sample)) {
		profile->failed = true;
		return;
	}
	if (track->samples.count > 1 && time < track->samples.items[track->samples.count - 2].time)
		track->unsorted = true;
	cover(profile, time);
	totals->samples++;
	if (__builtin_add_overflow(totals->weight, weight, &totals->weight))
		totals->weight = UINT64_MAX;
	totals->least_weight = PT_MIN(totals->least_weight, weight);
	totals->most_weight = PT_MAX(totals->most_weight, weight);
}

uint32_t pt_profile_marker_kind(struct pmutrace_profile *profile, const struct pt_marker_kind *kind,
				const struct pt_marker_field *fields)
{
	struct pt_marker_kind copy = *kind;

	for (uint32_t i = 0; i < profile->marker_kinds.count; i++)
		if (profile->marker_kinds.items[i].name == kind->name)
			return i;
	copy.first_field = profile->marker_fields.count;
	for (uint32_t i = 0; i < kind->field_count; i++)
		pt_profile_got(profile, pt_vec_push(&profile->marker_fields, fields[i]));
	pt_profile_got(profile, pt_vec_push(&profile->marker_kinds, copy));
	return profile->marker_kinds.count - 1;
}

void pt_profile_marker(struct pmutrace_profile *profile, uint32_t thread,
		       const struct pt_marker *marker, const uint64_t *values)
{
	if (profile->failed)
		return;

	uint32_t count = profile->marker_kinds.items[marker->kind].field_count;
	struct pt_marker copy = *marker;

	/* With both times set, sorting and writing need not ask which of them counts. */
	if (copy.phase == PT_MARKER_UNSTARTED)
		copy.start = copy.end;
	else if (copy.phase != PT_MARKER_INTERVAL || copy.end < copy.start)
		copy.end = copy.start;
	copy.first_value = profile->marker_values.count;
	if (!pt_profile_got(profile,
			    count < PT_NONE - copy.first_value &&
				    pt_vec_reserve(&profile->marker_values, count) &&
				    pt_vec_push(&profile->threads.items[thread].markers, copy)))
		return;
	for (uint32_t i = 0; i < count; i++)
		profile->marker_values.items[profile->marker_values.count++] = values[i];
	cover(profile, copy.start);
	cover(profile, copy.end);
}

void pt_profile_point(struct pmutrace_profile *profile, uint32_t counter, uint64_t time,
		      double value)
{
	struct pt_counter_point point = { .time = time, .value = value };

	if (profile->failed)
		return;
	pt_profile_got(profile, pt_vec_push(&profile->counters.items[counter].points, point));
	cover(profile, time);
}

/* Samples and points both start with their time. */
static int by_time(const void *a, const void *b)
{
	return PT_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A span comes before those inside it; after that, markers keep the order of their values. */
static int by_start(const void *left, const void *right)
{
	const struct pt_marker *a = left, *b = right;

	if (a->start != b->start)
		return PT_COMPARE(a->start, b->start);
	return a->end != b->end ? PT_COMPARE(b->end, a->end) :
				  PT_COMPARE(a->first_value, b->first_value);
}

void pt_profile_sort(struct pmutrace_profile *profile)
{
	pt_vec_for_each (thread, &profile->threads) {
		pt_vec_for_each (track, &thread->tracks) {
			if (track->unsorted)
				pt_vec_sort(&track->samples, by_time);
			track->unsorted = false;
		}
		pt_vec_sort(&thread->markers, by_start);
	}
	pt_vec_for_each (counter, &profile->counters)
		pt_vec_sort(&counter->points, by_time);
}

PT_EXPORT int pmutrace_profile_reset(struct pmutrace_profile *profile, struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile);
	PT_TRY(pt_profile_check(profile, err));
	pt_vec_for_each (thread, &profile->threads)
		pt_thread_empty(thread);
	pt_vec_for_each (counter, &profile->counters)
		pt_vec_free(&counter->points);
	pt_vec_for_each (event, &profile->events) {
		event->samples = event->weight = event->most_weight = 0;
		event->least_weight = UINT64_MAX;
	}
	pt_vec_free(&profile->marker_values);
	pt_vec_free(&profile->quality.unnamed);
	profile->quality = (struct pt_quality){ .notes = profile->quality.notes };
	profile->first_time = UINT64_MAX;
	profile->last_time = 0;
	return 0;
}
