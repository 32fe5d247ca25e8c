// SPDX-License-Identifier: MIT
/* What a profile holds in time: samples, markers and counters; and its notes. */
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
	struct pt_profile_event event = { .name = name, .unit = unit };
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

static void add_unsampled(struct pmutrace_profile *profile, uint32_t thread, int64_t ns)
{
	struct pt_thread *leader = &profile->threads.items[profile->threads.items[thread].leader];

	if (__builtin_add_overflow(leader->unsampled_ns, ns, &leader->unsampled_ns))
		leader->unsampled_ns = ns < 0 ? INT64_MIN : INT64_MAX;
}

void pt_profile_cpu_time(struct pmutrace_profile *profile, uint32_t thread, uint64_t used_ns)
{
	if (!profile->unsampled_stack)
		profile->unsampled_stack = pt_profile_push(
			profile, 0,
			pt_stacks_label(&profile->stacks, "[unsampled]", PT_CATEGORY_OTHER));
	add_unsampled(profile, thread, PT_MIN(used_ns, INT64_MAX));
	profile->threads.items[profile->threads.items[thread].leader].cpu_time_told = true;
}

void pt_profile_add(struct pmutrace_profile *profile, uint32_t thread, uint32_t event,
		    struct pt_profile_sample sample)
{
	if (profile->failed)
		return;

	struct pt_track *track = track_of(&profile->threads.items[thread], event);

	if (!track || !pt_vec_push(&track->samples, sample)) {
		profile->failed = true;
		return;
	}
	if (track->samples.count > 1 &&
	    sample.time < track->samples.items[track->samples.count - 2].time)
		track->unsorted = true;
	cover(profile, sample.time);
	profile->events.items[event].samples++;
	if (event == profile->clock_event)
		add_unsampled(profile, thread, -(int64_t)PT_MIN(sample.weight, INT64_MAX));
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

static int by_thread_and_time(const void *left, const void *right)
{
	const struct pt_label *a = left, *b = right;

	return PT_COMPARE(a->tid, b->tid)	    ?:
		       PT_COMPARE(a->time, b->time) ?:
						      PT_COMPARE(a->order, b->order);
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
	pt_vec_sort(&profile->labels, by_thread_and_time);
}

void pt_profile_remark(struct pmutrace_profile *profile, struct pt_intern *lines, const char *fmt,
		       ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	pt_profile_got(profile,
		       !text.failed && pt_intern_add(lines, text.data, text.size) != PT_NONE);
}
