/* SPDX-License-Identifier: MIT */
/*
 * A view is a choice of a profile's samples, by thread and event and in time order. Exports and
 * questions read a profile through one, and change nothing:
 *
 *	PT_AUTO_VIEW struct pt_view view = { 0 };
 *
 *	PT_TRY(pt_view_open(&view, profile, &(struct pt_choice){ .one_event = true }, err));
 *	pt_vec_for_each (track, &view.tracks)
 *		for (size_t i = 0; i < track->count; i++)
 *			for (uint32_t at = track->samples[i].stack; at;
 *			     at = profile->stacks.items[at].prefix)
 *				... pt_frame_at(profile, profile->stacks.items[at].frame), leaf
 *first
 *...
 *
 * It lasts until something is added to the profile or the profile is reset.
 */
#pragma once

#include "profile/profile.h"

/* Zero means everything. */
struct pt_choice {
	/* As in struct pmutrace_export_options, so also "wall" or one core type's event. */
	const char *event;
	bool one_event; /* with no event named, only the first that has samples */
	bool only_sampled; /* leave out unsampled time, because samples are to be counted */
	bool shows_date; /* so a date that is only a guess is a problem */
	uint64_t start, end; /* an end of 0 is none. A wait that crosses either is clipped. */
	const char *span; /* only what a thread did inside its spans of this name; also clips */
	const char *comm; /* a pattern for the name of the thread or of its process */
	const int32_t *pids, *tids; /* a thread is chosen if it is in either list */
	size_t pid_count, tid_count;
};

/* One or more of the profile's events, which are shown as one. */
struct pt_view_event {
	const char *name;
	uint32_t unit; /* PMUTRACE_WEIGHT_* */
	bool cycles; /* CPU use can be drawn from its weights, though not in nanoseconds */
	uint64_t interval_ns; /* between samples, as asked for; 0 if unknown */
	uint64_t samples; /* that were taken, so without those that stand for unsampled time */
	uint64_t weight; /* with unsampled time */
	uint64_t sampled_weight; /* without it */
	uint64_t least_weight, most_weight;
};

/* One thread's samples of one event. There is at least one. */
struct pt_view_track {
	uint32_t thread; /* in profile->threads */
	uint32_t event; /* in view->events */
	const struct pt_profile_sample *samples;
	size_t count;
};

struct pt_view {
	const struct pmutrace_profile *profile;
	/* Those that have samples. An event that was chosen by name is here even if it has none. */
	PT_VEC(struct pt_view_event) events;
	PT_VEC(struct pt_view_track) tracks; /* by thread, and then by event */
	PT_VEC(uint32_t) shown_as; /* by the profile's event: the view's, or PT_NONE */
	bool shows_date;
	bool chose_events; /* the choice may have left some out */
	PT_VEC(struct pt_profile_sample *) copies; /* the tracks that are not borrowed */
};

/* The view must be zeroed. The profile is only put in order, as by pt_profile_sort(). */
int pt_view_open(struct pt_view *view, struct pmutrace_profile *profile,
		 const struct pt_choice *choice, struct pmutrace_error **err);
void pt_view_free(struct pt_view *view);
#define PT_AUTO_VIEW PT_CLEANUP(pt_view_free)
