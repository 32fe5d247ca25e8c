// SPDX-License-Identifier: MIT
/* From a timeline's slices, moments, stacks and gaps to markers, counters and samples. */
#include "profile/timeline/state.h"

void pt_import_slice(void *context, const struct pt_slice *slice)
{
	struct pt_timeline_import *import = context;
	uint32_t thread =
		pt_task_thread(import, slice->task, slice->name ? slice->start : slice->end);

	/* A sample with no partner has its marker already. */
	if (slice->sampled && (slice->edges & PT_NO_LENGTH))
		return;
	if (!slice->name) {
		pt_own_marker(import, thread, PT_KIND_MARK,
			      pt_marker_between(import, "end of an unknown span", slice->end,
						slice->end, PT_NO_LENGTH),
			      NULL);
		return;
	}

	struct pt_marker marker =
		pt_marker_between(import, slice->name, slice->start, slice->end, slice->edges);

	marker.stack = slice->stack;
	if (!slice->format) {
		pt_own_marker(import, thread,
			      slice->kind == PT_SLICE_SPAN ? PT_KIND_SPAN : PT_KIND_CALL, marker,
			      NULL);
		return;
	}
	if ((slice->edges & PT_NO_LENGTH) && !slice->entered)
		marker.name = pt_profile_string(import->profile, slice->format->name);
	marker.category =
		slice->kind == PT_SLICE_SYSCALL ? PT_CATEGORY_SYSCALL : PT_CATEGORY_INTERRUPT;
	pt_fields_marker(import, thread, slice->format, slice->data,
			 slice->entered && slice->has_result ? &slice->result : NULL, marker);
}

static void add_value(struct pt_timeline_import *import, uint32_t thread,
		      const struct pt_moment *moment)
{
	struct pmutrace_profile *profile = import->profile;
	struct pt_counter_track track = {
		.name = pt_profile_bytes(profile, moment->name.data, moment->name.size),
		.kind = PMUTRACE_TRACK_LEVEL,
		.pid = profile->threads.items[thread].pid,
	};
	uint64_t key = pt_thread_key(track.pid, (int32_t)track.name);
	uint32_t index = pt_map_get(&import->track_by_name, key);

	if (index == PT_NONE) {
		index = profile->counters.count;
		pt_profile_got(profile, pt_vec_push(&profile->counters, track) &&
						pt_map_set(&import->track_by_name, key, index));
	}
	pt_profile_point(profile, index, moment->time, moment->value);
}

/* Each sample of a tracepoint is a marker beside it, whatever else it means. */
void pt_import_record(void *context, const struct pt_moment *moment)
{
	struct pt_timeline_import *import = context;
	struct pmutrace_profile *profile = import->profile;
	const struct pmutrace_record *record = moment->record;

	if (record->type != PMUTRACE_RECORD_SAMPLE || !moment->format || !record->data)
		return;
	pt_fields_marker(
		import, pt_profile_thread(profile, record->pid, record->tid, moment->time),
		moment->format, (struct pt_span){ record->data, record->data_size }, NULL,
		(struct pt_marker){ .start = moment->time,
				    .name = pt_profile_string(profile, moment->format->name),
				    .stack = moment->stack,
				    .category = PT_CATEGORY_TRACE });
}

void pt_import_moment(void *context, struct pt_moment *moment)
{
	struct pt_timeline_import *import = context;
	struct pmutrace_profile *profile = import->profile;
	const struct pmutrace_record *record = moment->record;
	const struct pt_event_format *format = moment->format;

	if (record->type == PMUTRACE_RECORD_SAMPLE)
		return;

	uint32_t thread = pt_task_thread(import, moment->task, moment->time);
	struct pt_marker marker = { .start = moment->time };

	if (moment->kind == PT_MOMENT_VALUE) {
		add_value(import, thread, moment);
		return;
	}
	marker.name = moment->name.size ?
			      pt_profile_bytes(profile, moment->name.data, moment->name.size) :
			      pt_profile_string(profile, format && *format->name ? format->name :
										   "unknown event");
	if (moment->kind == PT_MOMENT_MARK || moment->kind == PT_MOMENT_STACK) {
		pt_own_marker(import, thread,
			      moment->kind == PT_MOMENT_MARK ? PT_KIND_MARK : PT_KIND_STACK, marker,
			      NULL);
	} else if (moment->kind == PT_MOMENT_FUNCTION) {
		pt_own_marker(import, thread, PT_KIND_FUNCTION, marker,
			      (uint64_t[]){ pt_profile_string(profile, moment->caller) });
	} else if (!format) {
		pt_own_marker(import, thread, PT_KIND_UNKNOWN, marker,
			      (uint64_t[]){ record->event });
	} else {
		marker.category = PT_CATEGORY_TRACE;
		pt_fields_marker(import, thread, format,
				 (struct pt_span){ record->data, record->data_size }, NULL, marker);
	}
	moment->tag = profile->threads.items[thread].markers.count;
}

void pt_import_late_stack(void *context, const struct pt_late_stack *late)
{
	struct pt_timeline_import *import = context;
	struct pmutrace_profile *profile = import->profile;
	uint32_t index = late->tid ? pt_profile_task(profile, late->tid, late->time) :
				     pt_cpu_thread(profile, late->cpu);
	struct pt_thread *thread = &profile->threads.items[index];

	/* An export between two batches of a live source puts the markers in another order. */
	if (late->tag && late->tag <= thread->markers.count &&
	    thread->markers.items[late->tag - 1].start == late->time)
		thread->markers.items[late->tag - 1].stack = late->stack;
	if (import->off_cpu)
		return;

	/* All events share one track, so that a task has only one. The leaf tells them apart. */
	uint32_t name =
		pt_profile_format(profile, "[%s]", *late->event ? late->event : "unknown event");
	uint32_t leaf =
		pt_stacks_label(&profile->stacks, pt_string_at(profile, name), PT_CATEGORY_TRACE);
	uint32_t event = pt_profile_event(profile, pt_profile_string(profile, "stacks"),
					  PMUTRACE_WEIGHT_COUNT);

	pt_profile_add(profile, index, event,
		       (struct pt_profile_sample){
			       .time = late->time,
			       .weight = 1,
			       .stack = pt_profile_push(profile, late->stack, leaf),
			       .end = late->end,
			       .cpu = late->cpu >= 0 && late->cpu <= INT16_MAX ? late->cpu : -1 });
}

void pt_import_gap(void *context, const struct pt_gap *gap)
{
	struct pt_timeline_import *import = context;
	struct pmutrace_profile *profile = import->profile;
	const struct pmutrace_record *record = gap->record;
	const struct pt_timeline_facts *facts = pt_timeline_facts(import->timeline);

	/* A perf source has tracks for CPUs only with the scheduler's tracepoints. */
	if (import->is_perf) {
		if (facts->switches)
			pt_profile_note(profile, "With records lost, waits have gaps, and some may "
						 "be missing or too long");
		return;
	}

	uint64_t values[] = {
		record->flags & PMUTRACE_RECORD_UNCOUNTED ?
			pt_profile_string(profile, "unknown") :
			pt_profile_format(profile, "%llu", (unsigned long long)record->period),
		pt_profile_string(profile, import->reader->buffers.items[record->buffer].name),
	};
	struct pt_marker marker = pt_marker_between(import, "Lost events", gap->start, gap->end, 0);

	if (gap->start == gap->end && gap->edges)
		marker.phase = PT_MARKER_UNSTARTED;
	pt_own_marker(import, pt_cpu_thread(profile, record->cpu), PT_KIND_GAP, marker, values);
	if (gap->task)
		pt_own_marker(import, pt_task_thread(import, gap->task, gap->start), PT_KIND_GAP,
			      marker, values);
	pt_profile_note(profile, "Lost events are marked as gaps on the CPUs' tracks, in which "
				 "waiting tasks have no state");
}
