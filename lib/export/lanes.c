// SPDX-License-Identifier: MIT
/* Laying a profile's threads and events out as the Firefox Profiler's tracks. */
#include "export/viewer.h"

static const char *name_of(const struct pt_viewer *viewer, const struct pt_thread *thread)
{
	return pt_string_at(viewer->profile, pt_thread_name(thread));
}

static void add_lane(struct pt_viewer *viewer, const struct pt_thread *thread,
		     const struct pt_view_track *track, bool with_markers)
{
	const struct pt_view *view = &viewer->out->view;
	struct pt_lane lane = {
		.thread = thread,
		.markers = thread->markers.items,
		.marker_count = with_markers ? thread->markers.count : 0,
		.label = name_of(viewer, thread),
		.process_name = name_of(viewer, &viewer->profile->threads.items[thread->leader]),
	};

	if (track) {
		lane.samples = track->samples;
		lane.sample_count = track->count;
		lane.event = track->event;
	}
	if (track && view->events.count > 1)
		lane.label = pt_export_format(viewer->out, "%s (%s)", lane.label,
					      view->events.items[lane.event].name);
	pt_export_got(viewer->out, pt_vec_push(&viewer->lanes, lane));
}

static void add_lanes(struct pt_viewer *viewer)
{
	const struct pt_view *view = &viewer->out->view;
	size_t next = 0;

	for (uint32_t i = 1; i < viewer->profile->threads.count; i++) {
		const struct pt_thread *thread = &viewer->profile->threads.items[i];
		size_t first = next;

		for (; next < view->tracks.count && view->tracks.items[next].thread == i; next++)
			add_lane(viewer, thread, &view->tracks.items[next], next == first);
		if (next == first && thread->markers.count)
			add_lane(viewer, thread, NULL, true);
	}
}

static void make_main(struct pt_viewer *viewer, size_t lane)
{
	int32_t pid = viewer->lanes.items[lane].thread->pid;

	viewer->lanes.items[lane].main = true;
	pt_export_got(viewer->out, pt_map_set(&viewer->main_lanes, (uint32_t)pid, lane));
}

static bool has_main(const struct pt_viewer *viewer, const struct pt_thread *thread)
{
	return pt_map_get(&viewer->main_lanes, (uint32_t)thread->pid) != PT_NONE;
}

/* Without a main lane, even an empty one, the viewer would show a process by its number alone. */
static void ensure_main(struct pt_viewer *viewer, const struct pt_thread *thread)
{
	if (has_main(viewer, thread))
		return;
	add_lane(viewer, &viewer->profile->threads.items[thread->leader], NULL, false);
	if (!viewer->out->failure)
		make_main(viewer, viewer->lanes.count - 1);
}

/* Add an empty main lane for a process that has no thread in the profile. */
static void add_stand_in(struct pt_viewer *viewer, int32_t pid, const char *name)
{
	struct pt_thread *thread = pt_arena_alloc(&viewer->out->arena, sizeof(*thread));
	struct pt_lane lane = { .thread = thread, .label = name, .process_name = name };

	if (thread)
		thread->pid = thread->tid = pid;
	if (pt_export_got(viewer->out, thread && pt_vec_push(&viewer->lanes, lane)))
		make_main(viewer, viewer->lanes.count - 1);
}

static void ensure_counter_main(struct pt_viewer *viewer, int32_t pid)
{
	uint32_t index = pt_map_get(&viewer->profile->thread_by_ids, pt_thread_key(pid, pid));

	if (index != PT_NONE)
		ensure_main(viewer, &viewer->profile->threads.items[index]);
	else if (pt_map_get(&viewer->main_lanes, (uint32_t)pid) == PT_NONE)
		add_stand_in(viewer, pid,
			     pid < 0 ? "Counters" : pt_export_format(viewer->out, ":%d", pid));
}

/* From the last lane back, so that a process goes by the name that it had after its last exec. */
static void choose_mains(struct pt_viewer *viewer)
{
	size_t count = viewer->lanes.count;

	for (size_t i = count; i--;) {
		const struct pt_lane *lane = &viewer->lanes.items[i];
		bool first_of_thread = !i || lane[-1].thread != lane->thread;

		/* Gecko's main lane can show nothing but the name of the process. */
		if (lane->thread->pid == lane->thread->tid && first_of_thread &&
		    !has_main(viewer, lane->thread) &&
		    (!viewer->gecko || lane->label == lane->process_name))
			make_main(viewer, i);
	}
	for (size_t i = count; i--;)
		ensure_main(viewer, viewer->lanes.items[i].thread);
	pt_vec_for_each (counter, &viewer->profile->counters)
		if (counter->points.count)
			ensure_counter_main(viewer, counter->pid);
}

bool pt_viewer_init(struct pt_viewer *viewer, struct pt_export *out, bool gecko)
{
	const struct pmutrace_profile *profile = out->profile;
	bool cycles = false, nanoseconds = false;

	*viewer = (struct pt_viewer){ .out = out,
				      .profile = profile,
				      .json = &out->json,
				      .gecko = gecko,
				      .origin = pt_profile_origin(profile) };
	pt_vec_for_each (event, &out->view.events) {
		cycles |= event->cycles;
		nanoseconds |= event->unit == PMUTRACE_WEIGHT_CPU_NS;
	}
	viewer->cpu_in_cycles = cycles && !nanoseconds;
	add_lanes(viewer);
	choose_mains(viewer);
	/* The viewer refuses a profile with no threads. */
	if (!viewer->lanes.count)
		add_stand_in(viewer, 0, "(no samples)");
	pt_export_got(
		out,
		pt_subset_init(&viewer->stacks, profile->stacks.count) &&
			pt_subset_init(&viewer->frames, profile->stacks.frames.all.count) &&
			pt_subset_init(&viewer->functions, profile->stacks.functions.all.count) &&
			pt_subset_init(&viewer->libraries, profile->stacks.libraries.all.count) &&
			pt_subset_init(&viewer->strings, profile->stacks.strings.all.count));
	return !out->failure;
}

void pt_viewer_free(struct pt_viewer *viewer)
{
	pt_vec_free(&viewer->lanes);
	pt_map_free(&viewer->main_lanes);
	pt_subset_free(&viewer->stacks);
	pt_subset_free(&viewer->frames);
	pt_subset_free(&viewer->functions);
	pt_subset_free(&viewer->libraries);
	pt_subset_free(&viewer->strings);
}

void pt_viewer_enter(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	const struct pmutrace_profile *profile = viewer->profile;

	pt_subset_clear(&viewer->stacks);
	pt_subset_clear(&viewer->frames);
	pt_subset_clear(&viewer->functions);
	pt_subset_clear(&viewer->libraries);
	pt_subset_clear(&viewer->strings);
	for (size_t i = 0; i < lane->sample_count; i++)
		if (lane->samples[i].stack)
			pt_subset_add_stack(&viewer->stacks, profile, lane->samples[i].stack);
	for (size_t i = 0; i < lane->marker_count; i++)
		if (lane->markers[i].stack)
			pt_subset_add_stack(&viewer->stacks, profile, lane->markers[i].stack);
	for (uint32_t i = 0; i < viewer->stacks.count; i++)
		pt_subset_add(&viewer->frames, profile->stacks.items[viewer->stacks.rows[i]].frame);
	viewer->out->samples_done += lane->sample_count;
}

bool pt_viewer_has_cpu(const struct pt_viewer *viewer, const struct pt_lane *lane)
{
	/* The idle task's samples stand for time in which nothing ran. */
	if (!lane->sample_count || !lane->thread->tid)
		return false;

	const struct pt_view_event *event = &viewer->out->view.events.items[lane->event];

	return viewer->cpu_in_cycles ? event->cycles : event->unit == PMUTRACE_WEIGHT_CPU_NS;
}
