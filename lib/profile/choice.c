// SPDX-License-Identifier: MIT
#include "profile/choice.h"

#include "base/ascii.h"

/* Higher is closer: the very name, another case, without terms, modifiers or system. */
static int likeness(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);
	const char *colon = strchr(name, ':');

	if (!strcmp(name, wanted))
		return 4;
	if (!pt_casecmp(name, wanted))
		return 3;
	if (!pt_ncasecmp(name, wanted, length) && (name[length] == ':' || name[length] == '/'))
		return 2;
	return pt_glob(wanted, name, true) || (colon && pt_glob(wanted, colon + 1, true));
}

/* The string that names an event or a family best. */
static int find_name(const struct pmutrace_profile *profile, const char *wanted, uint32_t *found,
		     struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text names = { 0 };
	bool tied = false;
	int best = 0;

	pt_vec_for_each (event, &profile->events) {
		const char *own = pt_string_at(profile, event->name);
		int like = likeness(own, wanted);
		int whole =
			event->family ? likeness(pt_string_at(profile, event->family), wanted) : 0;
		uint32_t name = whole >= like ? event->family : event->name;

		pt_text_printf(&names, "%s%s", names.size ? ", " : "", own);
		like = PT_MAX(like, whole);
		tied = like > best ? false : tied || (like == best && name != *found);
		if (like > best)
			*found = name;
		best = PT_MAX(best, like);
	}
	if (best && !tied)
		return 0;

	int rc = best ? pt_fail(err, PMUTRACE_E_INVALID, "'%s' fits several events", wanted) :
			pt_fail(err, PMUTRACE_E_NOT_FOUND, "the profile has no event '%s'", wanted);

	if (names.size && !names.failed)
		pt_error_hint(err, "choose one of %s", names.data);
	return rc;
}

static uint32_t event_named(const struct pmutrace_profile *profile, const char *name)
{
	uint32_t string = pt_intern_find(&profile->stacks.strings, name, strlen(name));

	for (uint32_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].name == string ||
		    profile->events.items[i].family == string)
			return i;
	return PT_NONE;
}

static int choose_wall(struct pt_view *view, struct pmutrace_error **err)
{
	const struct pmutrace_profile *profile = view->profile;
	uint32_t waits = event_named(profile, PT_OFF_CPU), clock = profile->clock_event;
	struct pt_view_event wall = { .name = PT_WALL, .unit = PMUTRACE_WEIGHT_NS };

	for (uint32_t i = 0; clock == PT_NONE && i < profile->events.count; i++)
		if (profile->events.items[i].unit == PMUTRACE_WEIGHT_CPU_NS)
			clock = i;
	if (clock == PT_NONE || waits == PT_NONE)
		return pt_fail(
			err, PMUTRACE_E_NOT_FOUND, "wall time needs %s, and the profile has none",
			clock == PT_NONE ? "samples of cpu-clock or task-clock" : "off-CPU time");
	wall.interval_ns = profile->events.items[clock].interval_ns;
	view->shown_as.items[clock] = view->shown_as.items[waits] = 0;
	return pt_vec_push(&view->events, wall) ? 0 : pt_no_memory(err);
}

/* Show an event, on its own or, if "joined", as one with the rest of its family. */
static bool show(struct pt_view *view, uint32_t index, bool joined)
{
	const struct pmutrace_profile *profile = view->profile;
	const struct pt_profile_event *events = profile->events.items, *event = &events[index];
	struct pt_view_event shown = { .name = pt_string_at(profile, event->name),
				       .unit = event->unit,
				       .cycles = event->cycles,
				       .interval_ns = event->interval_ns };

	view->shown_as.items[index] = view->events.count;
	for (uint32_t i = 0; joined && event->family && i < profile->events.count; i++) {
		if (i == index || events[i].family != event->family ||
		    events[i].unit != event->unit)
			continue;
		view->shown_as.items[i] = view->events.count;
		shown.name = pt_string_at(profile, event->family);
	}
	return pt_vec_push(&view->events, shown);
}

int pt_choose_events(struct pt_view *view, const struct pt_choice *choice,
		     struct pmutrace_error **err)
{
	const struct pmutrace_profile *profile = view->profile;
	uint32_t name = 0;

	while (view->shown_as.count < profile->events.count)
		if (!pt_vec_push(&view->shown_as, PT_NONE))
			return pt_no_memory(err);
	if (choice->event && !pt_casecmp(choice->event, PT_WALL) &&
	    event_named(profile, choice->event) == PT_NONE)
		return choose_wall(view, err);
	if (choice->event)
		PT_TRY(find_name(profile, choice->event, &name, err));
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct pt_profile_event *event = &profile->events.items[i];
		bool has_time = i == profile->clock_event && profile->unsampled_stack &&
				!choice->only_sampled;
		bool wanted = name ? event->name == name || event->family == name :
				     event->samples || has_time;

		if (!wanted || view->shown_as.items[i] != PT_NONE)
			continue;
		if (!show(view, i, event->name != name))
			return pt_no_memory(err);
		if (name || choice->one_event)
			break;
	}
	return 0;
}

static bool fits(const struct pmutrace_profile *profile, uint32_t string, const char *pattern)
{
	const char *name = pt_string_at(profile, string);

	return !strcmp(name, pattern) || pt_glob(pattern, name, false);
}

static bool lists(const int32_t *ids, size_t count, int32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

bool pt_chooses_thread(const struct pmutrace_profile *profile, const struct pt_choice *choice,
		       const struct pt_thread *thread)
{
	const struct pt_thread *leader = &profile->threads.items[thread->leader];

	if (choice->comm && !fits(profile, pt_thread_name(thread), choice->comm) &&
	    !fits(profile, pt_thread_name(leader), choice->comm))
		return false;
	return !(choice->pid_count + choice->tid_count) ||
	       lists(choice->pids, choice->pid_count, thread->pid) ||
	       lists(choice->tids, choice->tid_count, thread->tid);
}

static bool is_span(const struct pmutrace_profile *profile, const struct pt_marker *marker,
		    const char *name)
{
	uint32_t kind = profile->marker_kinds.items[marker->kind].name;

	return !strcmp(pt_string_at(profile, kind), PT_SPAN_KIND) &&
	       fits(profile, marker->name, name);
}

int pt_check_span(const struct pmutrace_profile *profile, const char *name,
		  struct pmutrace_error **err)
{
	pt_vec_for_each (thread, &profile->threads)
		pt_vec_for_each (marker, &thread->markers)
			if (is_span(profile, marker, name))
				return 0;
	return pt_fail(err, PMUTRACE_E_NOT_FOUND, "the profile has no span '%s'", name);
}

bool pt_choose_times(const struct pmutrace_profile *profile, const struct pt_choice *choice,
		     const struct pt_thread *thread, pt_windows *windows)
{
	struct pt_window all = { choice->start, choice->end ?: UINT64_MAX };

	windows->count = 0;
	if (!choice->span)
		return pt_vec_push(windows, all);
	pt_vec_for_each (marker, &thread->markers) {
		uint64_t start = marker->phase == PT_MARKER_UNSTARTED ? 0 : marker->start;
		uint64_t end = marker->phase == PT_MARKER_UNFINISHED ? UINT64_MAX : marker->end;
		struct pt_window window = { PT_MAX(start, all.start), PT_MIN(end, all.end) };

		if (window.start > window.end || !is_span(profile, marker, choice->span))
			continue;
		while (windows->count && windows->items[windows->count - 1].end >= window.start) {
			const struct pt_window *last = &windows->items[--windows->count];

			window = (struct pt_window){ PT_MIN(last->start, window.start),
						     PT_MAX(last->end, window.end) };
		}
		if (!pt_vec_push(windows, window))
			return false;
	}
	return true;
}
