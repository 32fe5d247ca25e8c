// SPDX-License-Identifier: MIT
/* From a timeline's stretches to markers of states, and to samples of off-CPU time. */
#include "profile/timeline/state.h"

/* A waiting thread gets few markers, so that of its open wait is among its last. */
#define MARKERS_SEARCHED 16

/* Whether this source's waits are to become samples, as its next wait does. */
static bool takes_waits(struct pt_timeline_import *import)
{
	bool *has_waits = import->profile->has_waits;

	if (!import->off_cpu)
		return false;
	if (!has_waits[import->is_perf])
		return has_waits[!import->is_perf] = true;
	import->off_cpu = false;
	pt_profile_note(import->profile, "Both a trace and samples tell of waits: so that none "
					 "counts twice, off-CPU time is from the first to be read");
	return false;
}

/*
 * The kernel gives every task's switches, whatever the filter. Its verdict on a wait is known if
 * each switch is sampled; otherwise the waits of a thread count once a sample of it has passed.
 */
static bool passes_filter(const struct pt_timeline_import *import, const struct pt_stretch *wait,
			  uint32_t thread)
{
	return !import->reader->filters_samples || (wait->flags & PT_STRETCH_SAMPLED) ||
	       (!import->samples_each_switch &&
		import->profile->threads.items[thread].tracks.count);
}

/* If a part of the wait is there from a pause, give that its new length. */
static bool extend_sample(struct pt_thread *thread, uint32_t event, const struct pt_stretch *wait)
{
	pt_vec_for_each (track, &thread->tracks) {
		struct pt_profile_sample *last = track->samples.items + track->samples.count - 1;

		if (track->event != event || last->time != wait->start)
			continue;
		last->weight = wait->end - wait->start;
		return true;
	}
	return false;
}

static bool extend_marker(struct pt_thread *thread, uint32_t kind, const struct pt_marker *longer)
{
	size_t count = thread->markers.count;

	for (size_t i = count; i-- > count - PT_MIN(count, MARKERS_SEARCHED);) {
		struct pt_marker *marker = &thread->markers.items[i];

		if (marker->kind != kind || marker->start != longer->start)
			continue;
		marker->name = longer->name;
		marker->phase = longer->phase;
		marker->end = longer->phase == PT_MARKER_INTERVAL ? longer->end : longer->start;
		return true;
	}
	return false;
}

static void add_sample(struct pt_timeline_import *import, uint32_t thread,
		       const struct pt_stretch *wait)
{
	struct pmutrace_profile *profile = import->profile;
	bool runnable = wait->state == PT_STATE_RUNNABLE;
	const char *leaf = !runnable			   ? "[sleeping]" :
			   wait->flags & PT_STRETCH_TRACED ? "[runnable]" :
							     "[preempted]";
	uint32_t frame = pt_stacks_label(&profile->stacks, leaf,
					 runnable ? PT_CATEGORY_RUNNABLE : PT_CATEGORY_SLEEPING);
	uint32_t event = pt_profile_event(profile, pt_profile_string(profile, "off-cpu"),
					  PMUTRACE_WEIGHT_NS);

	if (wait->start < import->peeked_at &&
	    extend_sample(&profile->threads.items[thread], event, wait))
		return;
	pt_profile_add(profile, thread, event,
		       (struct pt_profile_sample){
			       .time = wait->start,
			       .weight = wait->end - wait->start,
			       .stack = pt_profile_push(profile, wait->stack.stack, frame),
			       .cpu = wait->cpu >= 0 && wait->cpu <= INT16_MAX ? wait->cpu : -1,
			       .end = wait->stack.end });
}

static void add_marker(struct pt_timeline_import *import, uint32_t thread, enum pt_own_kind kind,
		       const char *name, const struct pt_stretch *wait, const uint64_t *values)
{
	struct pmutrace_profile *profile = import->profile;
	struct pt_marker marker =
		pt_marker_between(import, name, wait->start, wait->end, wait->edges);

	marker.stack = wait->stack.stack;
	marker.category =
		wait->state == PT_STATE_RUNNABLE ? PT_CATEGORY_RUNNABLE : PT_CATEGORY_SLEEPING;
	if (wait->start < import->peeked_at &&
	    extend_marker(&profile->threads.items[thread], pt_own_kind(import, kind), &marker))
		profile->last_time = PT_MAX(profile->last_time, wait->end);
	else
		pt_own_marker(import, thread, kind, marker, values);
}

static const char *sleep_name(const struct pt_stretch *wait)
{
	if (wait->state == PT_STATE_BLOCKED)
		return "uninterruptible";
	if (wait->flags & PT_STRETCH_STOPPED)
		return "stopped";
	return wait->flags & PT_STRETCH_IDLE ? "idle" : "interruptible";
}

static void add_wait(struct pt_timeline_import *import, const struct pt_stretch *wait)
{
	struct pmutrace_profile *profile = import->profile;
	uint32_t thread = pt_task_thread(import, wait->task, wait->start);
	bool runnable = wait->state == PT_STATE_RUNNABLE;
	bool preempted = wait->flags & PT_STRETCH_PREEMPTED;
	const struct pt_party *by = preempted ? &wait->rival : &wait->waker;

	if (!passes_filter(import, wait, thread))
		return;
	if (!(wait->flags & PT_STRETCH_TRACED))
		add_marker(import, thread, PT_KIND_OFF_CPU, runnable ? "Preempted" : "Sleeping",
			   wait, NULL);
	else if (!runnable)
		add_marker(import, thread, PT_KIND_SLEEPING, "Sleeping", wait,
			   (uint64_t[]){ pt_profile_string(profile, sleep_name(wait)) });
	else
		add_marker(
			import, thread, PT_KIND_RUNNABLE, "Runnable", wait,
			(uint64_t[]){
				pt_profile_string(profile, preempted ? "preempted" : "woken"),
				pt_profile_string(profile, wait->flags & PT_STRETCH_BY_INTERRUPT ?
								   "an interrupt" :
							   by->tid ? by->comm :
								     NULL) });
	if (takes_waits(import))
		add_sample(import, thread, wait);
}

static void add_run(struct pt_timeline_import *import, const struct pt_stretch *run)
{
	struct pt_marker marker =
		pt_marker_between(import, "Running", run->start, run->end, run->edges);

	pt_own_marker(import, pt_task_thread(import, run->task, run->start), PT_KIND_RUNNING,
		      marker, (uint64_t[]){ run->cpu });
	marker.name = pt_profile_string(import->profile, run->task->comm) ?: marker.name;
	if (run->cpu >= 0)
		pt_own_marker(import, pt_cpu_thread(import->profile, run->cpu), PT_KIND_ON_CPU,
			      marker, (uint64_t[]){ run->task->tid });
}

/* With only perf's switch records, the samples show when a thread ran, and a new one has no stack.
 */
void pt_import_stretch(void *context, const struct pt_stretch *stretch)
{
	bool traced = stretch->flags & PT_STRETCH_TRACED;

	if (stretch->state == PT_STATE_RUNNING && traced)
		add_run(context, stretch);
	else if (stretch->state > PT_STATE_RUNNING &&
		 (traced || !(stretch->flags & PT_STRETCH_NEWBORN)))
		add_wait(context, stretch);
}
