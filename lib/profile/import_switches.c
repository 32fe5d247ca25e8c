// SPDX-License-Identifier: MIT
/* From a perf source's context switches to the times that each thread spent off its CPU. */
#include "profile/import.h"

static const struct {
	const char *marker, *frame;
	enum pt_category category;
} reasons[] = {
	[false] = { "Sleeping", "[sleeping]", PT_CATEGORY_SLEEPING },
	[true] = { "Preempted", "[preempted]", PT_CATEGORY_RUNNABLE },
};

/* NULL for the idle task, which waits for nothing, and if memory ran out. */
static struct pt_wait *wait_of(struct pt_import *import, int32_t tid)
{
	uint32_t index = pt_map_get(&import->wait_by_tid, (uint32_t)tid);

	if (index != PT_NONE)
		return &import->waits.items[index];
	if (tid <= 0 ||
	    !pt_profile_got(import->profile,
			    pt_vec_add(&import->waits) &&
				    pt_map_set(&import->wait_by_tid, tid, import->waits.count - 1)))
		return NULL;
	return &import->waits.items[import->waits.count - 1];
}

static uint32_t reason_frame(struct pt_import *import, bool preempted)
{
	struct pmutrace_profile *profile = import->profile;
	struct pt_stack_frame frame = { .category = reasons[preempted].category };

	if (import->reason_frames[preempted])
		return import->reason_frames[preempted];
	frame.function = pt_profile_function(
		profile, pt_profile_string(profile, reasons[preempted].frame), 0, 0);
	return import->reason_frames[preempted] = pt_profile_frame(profile, &frame);
}

bool pt_import_takes_waits(struct pt_import *import)
{
	bool is_trace = !import->reader->events.count;

	if (!(import->flags & PMUTRACE_IMPORT_OFF_CPU))
		return false;
	if (!import->profile->has_waits[!is_trace])
		return import->profile->has_waits[is_trace] = true;
	import->flags &= ~PMUTRACE_IMPORT_OFF_CPU;
	pt_profile_note(import->profile, "Both a trace and samples tell of waits: so that none "
					 "counts twice, off-CPU time is from the first to be read");
	return false;
}

static void end_wait(struct pt_import *import, struct pt_wait *wait, uint64_t time, uint8_t phase)
{
	struct pmutrace_profile *profile = import->profile;
	struct pt_marker_kind kind = { .name = pt_profile_string(profile, "OffCPU"),
				       .flags = PT_MARKER_IN_TIMELINE };
	struct pt_marker marker = {
		.start = wait->start,
		.end = PT_MAX(time, wait->start),
		.name = pt_profile_string(profile, reasons[wait->preempted].marker),
		.kind = pt_profile_marker_kind(profile, &kind, NULL),
		.stack = wait->stack,
		.phase = phase,
		.category = reasons[wait->preempted].category,
	};

	pt_profile_marker(profile, wait->thread, &marker, NULL);
	if (pt_import_takes_waits(import)) {
		pt_profile_sample(profile, wait->thread, import->off_cpu_event, marker.start,
				  pt_profile_push(profile, wait->stack,
						  reason_frame(import, wait->preempted)),
				  marker.end - marker.start);
		profile->quality.stackless_waits += !wait->stack;
		profile->quality.cut_short[wait->stack_end]++;
	}
	wait->thread = 0;
}

void pt_import_switch_stack(struct pt_import *import, const struct pmutrace_record *record,
			    uint32_t stack, enum pt_stack_end end)
{
	struct pt_wait *wait = wait_of(import, record->tid);

	/* A wait that is still open has lost its end. */
	if (wait)
		*wait = (struct pt_wait){ .stack = stack, .stack_end = end, .sampled = true };
}

/*
 * The kernel gives every task's switches, whatever the filter. Its verdict on a wait is known if
 * each switch is sampled; otherwise the waits of a thread count once a sample of it has passed.
 */
static bool passes_filter(const struct pt_import *import, const struct pt_wait *wait,
			  const struct pt_thread *thread)
{
	return !import->reader->filters_samples || wait->sampled ||
	       (!import->samples_each_switch && thread->tracks.count);
}

/* For a thread whose first switch gives it a CPU. Only one that was just forked was not waiting. */
static void note_early_wait(struct pt_import *import, const struct pmutrace_record *record)
{
	struct pmutrace_profile *profile = import->profile;
	uint32_t thread = pt_profile_thread(profile, record->pid, record->tid, record->time);

	if (!profile->threads.items[thread].start)
		pt_profile_note(profile, "Waits that began before the recording are left out");
}

int pt_import_switch(struct pt_import *import, const struct pmutrace_record *record,
		     struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	bool first = pt_map_get(&import->wait_by_tid, (uint32_t)record->tid) == PT_NONE;
	struct pt_wait *wait = wait_of(import, record->tid);
	bool in = record->type == PMUTRACE_RECORD_SWITCH_IN;

	if (!wait)
		return 0;
	import->last_switch = record->time;
	if (in && first && (import->flags & PMUTRACE_IMPORT_OFF_CPU))
		note_early_wait(import, record);
	if (in && wait->thread)
		end_wait(import, wait, record->time, PT_MARKER_INTERVAL);
	else if (wait->thread)
		*wait = (struct pt_wait){ 0 };
	if (in) {
		*wait = (struct pt_wait){ 0 };
		return 0;
	}

	uint32_t thread = pt_profile_thread(profile, record->pid, record->tid, record->time);
	const struct pt_thread *task = &profile->threads.items[thread];

	/* A task that has exited leaves its CPU for good. */
	wait->thread = task->end || !passes_filter(import, wait, task) ? 0 : thread;
	wait->start = record->time;
	wait->preempted = record->flags & PMUTRACE_RECORD_PREEMPTED;
	return 0;
}

void pt_import_end_waits(struct pt_import *import)
{
	struct pmutrace_profile *profile = import->profile;
	uint64_t end = PT_MAX(profile->last_time, import->last_switch);

	pt_vec_for_each (wait, &import->waits)
		if (wait->thread && !profile->threads.items[wait->thread].end)
			end_wait(import, wait, end, PT_MARKER_UNFINISHED);
	if ((import->flags & PMUTRACE_IMPORT_OFF_CPU) && import->reader->events.count &&
	    !import->last_switch)
		pt_profile_note(
			profile,
			"No context switch was recorded, so there is no off-CPU time: no thread got or left a CPU, or a sampler lacks PMUTRACE_SAMPLER_SWITCHES");
	if (import->waits.count && (import->counted.lost || import->counted.uncounted_losses))
		pt_profile_note(profile, "With records lost, waits may be missing or too long");
}

int pt_import_begin_waits(struct pt_import *import, struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	/* A sampler gets them from an event of its own, which its reader does not list. */
	bool recorded = import->reader->info.flags & PMUTRACE_SOURCE_LIVE;

	if (!(import->flags & PMUTRACE_IMPORT_OFF_CPU) || !import->reader->events.count)
		return 0;
	pt_vec_for_each (event, &import->reader->events)
		recorded |= event->attr.context_switch;
	if (recorded)
		return pmutrace_profile_add_event(profile, "off-cpu", PMUTRACE_WEIGHT_NS,
						  &import->off_cpu_event, err);

	int rc = pt_fail(err, PMUTRACE_E_INVALID, "off-CPU time needs records of context switches");

	pt_error_hint(err, "record with perf record --switch-events -e context-switches/period=1/");
	return rc;
}
