// SPDX-License-Identifier: MIT
/* Gathering the chosen samples. A track that is chosen whole and alone is borrowed, not copied. */
#include "profile/view.h"

#include "profile/choice.h"
#include "profile/unsampled.h"

struct gatherer {
	struct pt_view *view;
	const struct pt_choice *choice;
	bool by_time; /* the choice limits times, so the windows apply */
	pt_windows windows;
	uint64_t *unsampled; /* by thread; NULL if none is shown */
	uint32_t *seen_in; /* by the view's event: the last thread that got its track */
	PT_VEC(struct pt_profile_sample) samples; /* of the track being copied */
};

static void release(struct gatherer *gatherer)
{
	pt_vec_free(&gatherer->windows);
	pt_vec_free(&gatherer->samples);
	free(gatherer->unsampled);
	free(gatherer->seen_in);
}

static bool add_track(struct pt_view *view, struct pt_view_track track)
{
	struct pt_view_event *event = &view->events.items[track.event];

	for (const struct pt_profile_sample *sample = track.samples;
	     sample < track.samples + track.count; sample++) {
		event->weight = pt_add_weights(event->weight, sample->weight);
		if (sample->unsampled)
			continue;
		event->sampled_weight = pt_add_weights(event->sampled_weight, sample->weight);
		event->least_weight = event->samples++ ?
					      PT_MIN(event->least_weight, sample->weight) :
					      sample->weight;
		event->most_weight = PT_MAX(event->most_weight, sample->weight);
	}
	return pt_vec_push(&view->tracks, track);
}

/* Copy the samples that fall in a window. Of a wait, copy each part that does. */
static bool copy_track(struct gatherer *gatherer, const struct pt_track *track)
{
	const struct pmutrace_profile *profile = gatherer->view->profile;
	const struct pt_profile_event *event = &profile->events.items[track->event];
	bool lasts = event->unit == PMUTRACE_WEIGHT_NS &&
		     !strcmp(pt_string_at(profile, event->name), PT_OFF_CPU);
	const struct pt_window *windows = gatherer->windows.items;
	size_t first = 0, count = gatherer->windows.count;

	pt_vec_for_each (sample, &track->samples) {
		uint64_t end = pt_add_weights(sample->time, lasts ? sample->weight : 0);

		while (first < count && windows[first].end < sample->time)
			first++;
		for (size_t i = first; i < count && windows[i].start <= end; i++) {
			struct pt_profile_sample part = *sample;

			part.time = PT_MAX(sample->time, windows[i].start);
			if (lasts)
				part.weight = PT_MIN(end, windows[i].end) - part.time;
			if ((part.weight || !sample->weight) &&
			    !pt_vec_push(&gatherer->samples, part))
				return false;
		}
	}
	return true;
}

static int by_time(const void *left, const void *right)
{
	const struct pt_profile_sample *a = left, *b = right;

	return PT_COMPARE(a->time, b->time) ?: PT_COMPARE(a->stack, b->stack);
}

static uint64_t unsampled_of(const struct gatherer *gatherer, uint32_t thread, uint32_t event)
{
	const struct pt_view *view = gatherer->view;

	if (!gatherer->unsampled || view->shown_as.items[view->profile->clock_event] != event)
		return 0;
	return gatherer->unsampled[thread];
}

static bool copy_tracks(struct gatherer *gatherer, uint32_t index, uint32_t event)
{
	struct pt_view *view = gatherer->view;
	const struct pmutrace_profile *profile = view->profile;
	const struct pt_thread *thread = &profile->threads.items[index];
	struct pt_profile_sample rest = {
		.time = PT_MAX(PT_MIN(thread->end ?: UINT64_MAX, profile->last_time),
			       pt_profile_origin(profile)),
		.weight = unsampled_of(gatherer, index, event),
		.stack = profile->unsampled_stack,
		.cpu = -1,
		.unsampled = true,
	};

	pt_vec_for_each (track, &thread->tracks)
		if (view->shown_as.items[track->event] == event && !copy_track(gatherer, track))
			return false;
	if (rest.weight && !pt_vec_push(&gatherer->samples, rest))
		return false;
	if (!gatherer->samples.count)
		return true;
	pt_vec_sort(&gatherer->samples, by_time);

	struct pt_view_track track = { index, event, gatherer->samples.items,
				       gatherer->samples.count };

	if (!pt_vec_push(&view->copies, gatherer->samples.items))
		return false;
	memset(&gatherer->samples, 0, sizeof(gatherer->samples));
	return add_track(view, track);
}

/* Add the thread's track of the view's event that shows this one of the profile's, once. */
static bool gather(struct gatherer *gatherer, uint32_t index, uint32_t source)
{
	struct pt_view *view = gatherer->view;
	const struct pt_track *only = NULL;
	uint32_t event = view->shown_as.items[source];
	size_t parts = 0;

	if (event == PT_NONE || gatherer->seen_in[event] == index)
		return true;
	gatherer->seen_in[event] = index;
	pt_vec_for_each (track, &view->profile->threads.items[index].tracks) {
		if (view->shown_as.items[track->event] == event) {
			only = track;
			parts++;
		}
	}
	if (parts != 1 || gatherer->by_time || unsampled_of(gatherer, index, event))
		return copy_tracks(gatherer, index, event);
	return add_track(view, (struct pt_view_track){ index, event, only->samples.items,
						       only->samples.count });
}

static bool gather_thread(struct gatherer *gatherer, uint32_t index)
{
	const struct pmutrace_profile *profile = gatherer->view->profile;
	const struct pt_thread *thread = &profile->threads.items[index];

	if (!pt_chooses_thread(profile, gatherer->choice, thread))
		return true;
	if (!pt_choose_times(profile, gatherer->choice, thread, &gatherer->windows))
		return false;
	pt_vec_for_each (track, &thread->tracks)
		if (!gather(gatherer, index, track->event))
			return false;
	return !gatherer->unsampled || !gatherer->unsampled[index] ||
	       gather(gatherer, index, profile->clock_event);
}

/* "moved" has room for each of the view's events. */
static void drop_empty_events(struct pt_view *view, uint32_t *moved)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < view->events.count; i++) {
		struct pt_view_event event = view->events.items[i];

		moved[i] = event.samples || event.weight ? kept++ : PT_NONE;
		if (moved[i] != PT_NONE)
			view->events.items[moved[i]] = event;
	}
	view->events.count = kept;
	pt_vec_for_each (track, &view->tracks)
		track->event = moved[track->event];
	pt_vec_for_each (event, &view->shown_as)
		*event = *event == PT_NONE ? PT_NONE : moved[*event];
}

int pt_view_open(struct pt_view *view, struct pmutrace_profile *profile,
		 const struct pt_choice *choice, struct pmutrace_error **err)
{
	PT_CLEANUP(release)
	struct gatherer gatherer = { .view = view,
				     .choice = choice,
				     .by_time = choice->start || choice->end || choice->span };
	/* CPU time is told for a whole process, so it belongs to no one time or thread. */
	bool with_unsampled = profile->unsampled_stack && profile->clock_event != PT_NONE &&
			      !choice->only_sampled && !gatherer.by_time && !choice->tid_count;

	view->profile = profile;
	view->shows_date = choice->shows_date;
	view->chose_events = choice->event || choice->one_event;
	PT_TRY(pt_profile_check(profile, err));
	if (choice->span)
		pt_profile_take_inbox(profile);
	PT_TRY(pt_profile_check(profile, err));
	pt_profile_sort(profile);
	PT_TRY(pt_choose_events(view, choice, err));
	if (choice->span)
		PT_TRY(pt_check_span(profile, choice->span, err));
	gatherer.seen_in = calloc(view->events.count + 1, sizeof(*gatherer.seen_in));
	gatherer.unsampled = with_unsampled ? pt_profile_unsampled(profile) : NULL;
	if (!gatherer.seen_in || (with_unsampled && !gatherer.unsampled))
		return pt_no_memory(err);
	for (uint32_t i = 1; i < profile->threads.count; i++)
		if (!gather_thread(&gatherer, i))
			return pt_no_memory(err);
	if (!choice->event)
		drop_empty_events(view, gatherer.seen_in);
	return 0;
}

void pt_view_free(struct pt_view *view)
{
	pt_vec_for_each (copy, &view->copies)
		free(*copy);
	pt_vec_free(&view->copies);
	pt_vec_free(&view->events);
	pt_vec_free(&view->tracks);
	pt_vec_free(&view->shown_as);
}
