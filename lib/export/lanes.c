// SPDX-License-Identifier: MIT
/* Laying a profile's threads and events out as the Firefox Profiler's tracks. */
#include "export/viewer.h"

static void add_lane(struct pt_viewer *viewer, uint32_t index, const struct pt_track *track,
		     bool with_event, bool with_markers)
{
	struct pmutrace_profile *profile = viewer->profile;
	const struct pt_thread *thread = &profile->threads.items[index];
	struct pt_lane lane = {
		.thread = thread,
		.markers = thread->markers.items,
		.marker_count = with_markers ? thread->markers.count : 0,
		.label = pt_profile_thread_name(profile, index),
		.process_name = pt_profile_thread_name(profile, thread->leader),
	};

	if (track) {
		lane.samples = track->samples.items;
		lane.sample_count = track->samples.count;
		lane.event = track->event;
	}
	if (with_event)
		lane.label = pt_profile_format(
			profile, "%s (%s)", pt_string_at(profile, lane.label),
			pt_string_at(profile, profile->events.items[lane.event].name));
	pt_export_got(viewer->out, pt_vec_push(&viewer->lanes, lane));
}

static void add_lanes(struct pt_viewer *viewer)
{
	const struct pmutrace_profile *profile = viewer->profile;
	size_t events = 0;

	for (uint32_t i = 0; i < profile->events.count; i++)
		events += pt_export_wants(viewer->out, i);
	for (uint32_t i = 1; i < profile->threads.count; i++) {
		const struct pt_thread *thread = &profile->threads.items[i];
		size_t first = viewer->lanes.count;

		pt_vec_for_each (track, &thread->tracks)
			if (pt_export_wants(viewer->out, track->event))
				add_lane(viewer, i, track, events > 1,
					 viewer->lanes.count == first);
		if (viewer->lanes.count == first && thread->markers.count)
			add_lane(viewer, i, NULL, false, true);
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
	add_lane(viewer, thread->leader, NULL, false, false);
	if (!viewer->out->failure)
		make_main(viewer, viewer->lanes.count - 1);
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
			ensure_main(
				viewer,
				&viewer->profile->threads.items[pt_profile_thread(
					viewer->profile, counter->pid, counter->pid, UINT64_MAX)]);
}

/* The viewer refuses a profile with no threads. */
static void add_placeholder(struct pt_viewer *viewer)
{
	uint32_t name = pt_profile_string(viewer->profile, "(no samples)");
	struct pt_lane lane = { .thread = viewer->profile->threads.items,
				.label = name,
				.process_name = name };

	if (pt_export_got(viewer->out, pt_vec_push(&viewer->lanes, lane)))
		make_main(viewer, 0);
}

bool pt_viewer_init(struct pt_viewer *viewer, struct pt_export *out, bool gecko)
{
	struct pmutrace_profile *profile = out->profile;
	bool cycles = false, nanoseconds = false;

	*viewer = (struct pt_viewer){ .out = out,
				      .profile = profile,
				      .json = &out->json,
				      .gecko = gecko,
				      .origin = pt_export_origin(out) };
	for (uint32_t i = 0; i < profile->events.count; i++) {
		if (!pt_export_wants(out, i))
			continue;
		cycles |= profile->events.items[i].cycles;
		nanoseconds |= profile->events.items[i].unit == PMUTRACE_WEIGHT_CPU_NS;
	}
	viewer->cpu_in_cycles = cycles && !nanoseconds;
	/* Lanes point to threads, so these must be there first. */
	pt_vec_for_each (counter, &profile->counters) {
		uint32_t index = pt_profile_thread(profile, counter->pid, counter->pid, UINT64_MAX);

		if (counter->pid < 0 && !profile->threads.items[index].name)
			profile->threads.items[index].name = pt_profile_string(profile, "Counters");
	}
	add_lanes(viewer);
	choose_mains(viewer);
	if (!viewer->lanes.count)
		add_placeholder(viewer);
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

	const struct pt_profile_event *event = &viewer->profile->events.items[lane->event];

	return viewer->cpu_in_cycles ? event->cycles : event->unit == PMUTRACE_WEIGHT_CPU_NS;
}
