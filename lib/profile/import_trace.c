// SPDX-License-Identifier: MIT
/* From ftrace records to the tasks and CPUs of a timeline, and the gaps in it. */
#include "profile/import_trace.h"

/* A CPU's track is a thread of process 0, with an id that no task can have. */
#define FIRST_CPU_TID (1 << 30)
/* The bits of common_flags. */
#define IN_INTERRUPT 0x08
#define IN_SOFTIRQ 0x10
#define IN_NMI 0x40

static const struct {
	const char *name, *label;
	enum pt_category category;
	uint32_t flags;
	struct {
		const char *name;
		enum pt_value_format format;
	} fields[2];
} kinds[PT_KIND_COUNT] = {
	[PT_KIND_RUNNING] = { "Running",
			      NULL,
			      PT_CATEGORY_RUNNING,
			      PT_MARKER_IN_TIMELINE,
			      { { "cpu", PT_VALUE_SIGNED } } },
	[PT_KIND_RUNNABLE] = { "Runnable",
			       NULL,
			       PT_CATEGORY_RUNNABLE,
			       PT_MARKER_IN_TIMELINE,
			       { { "reason", PT_VALUE_STRING }, { "by", PT_VALUE_STRING } } },
	[PT_KIND_SLEEPING] = { "Sleeping",
			       NULL,
			       PT_CATEGORY_SLEEPING,
			       0,
			       { { "state", PT_VALUE_STRING } } },
	[PT_KIND_ON_CPU] = { "OnCPU",
			     NULL,
			     PT_CATEGORY_RUNNING,
			     PT_MARKER_IN_TIMELINE,
			     { { "tid", PT_VALUE_SIGNED } } },
	[PT_KIND_CALL] = { "KernelCall", "{marker.name}", PT_CATEGORY_KERNEL, PT_MARKER_NESTED },
	[PT_KIND_FUNCTION] = { "KernelFunction",
			       NULL,
			       PT_CATEGORY_KERNEL,
			       0,
			       { { "caller", PT_VALUE_STRING } } },
	[PT_KIND_MARK] = { "Mark", "{marker.name}", PT_CATEGORY_MARK, PT_MARKER_IN_TIMELINE },
	[PT_KIND_SPAN] = { "Span", "{marker.name}", PT_CATEGORY_MARK,
			   PT_MARKER_IN_TIMELINE | PT_MARKER_NESTED },
	[PT_KIND_GAP] = { "Gap",
			  NULL,
			  PT_CATEGORY_LOST,
			  PT_MARKER_IN_TIMELINE,
			  { { "lost", PT_VALUE_STRING }, { "buffer", PT_VALUE_STRING } } },
	[PT_KIND_STACK] = { "Stack", NULL, PT_CATEGORY_TRACE },
	[PT_KIND_UNKNOWN] = { "UnknownEvent",
			      NULL,
			      PT_CATEGORY_TRACE,
			      0,
			      { { "id", PT_VALUE_UNSIGNED } } },
};

static uint32_t kind_of(struct pt_trace_timeline *timeline, enum pt_trace_kind which)
{
	struct pmutrace_profile *profile = timeline->profile;

	if (pt_likely(timeline->kinds[which]))
		return timeline->kinds[which] - 1;

	struct pt_marker_field fields[PT_COUNT(kinds->fields)];
	struct pt_marker_kind kind = { .name = pt_profile_string(profile, kinds[which].name),
				       .label = pt_profile_string(profile, kinds[which].label),
				       .flags = kinds[which].flags };

	for (size_t i = 0; i < PT_COUNT(fields) && kinds[which].fields[i].name; i++)
		fields[kind.field_count++] =
			(struct pt_marker_field){ pt_profile_string(profile,
								    kinds[which].fields[i].name),
						  kinds[which].fields[i].format };
	timeline->kinds[which] = pt_profile_marker_kind(profile, &kind, fields) + 1;
	return timeline->kinds[which] - 1;
}

uint32_t pt_trace_thread(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
			 uint64_t time)
{
	return task->is_cpu ? pt_profile_thread(timeline->profile, 0, task->tid, time) :
			      pt_profile_task(timeline->profile, task->tid, time);
}

void pt_trace_marker(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
		     enum pt_trace_kind kind, struct pt_marker marker, const uint64_t *values)
{
	marker.kind = kind_of(timeline, kind);
	marker.category = kinds[kind].category;
	pt_profile_marker(timeline->profile, pt_trace_thread(timeline, task, marker.start), &marker,
			  values);
}

uint32_t pt_trace_cut_name(struct pmutrace_profile *profile, uint32_t name)
{
	return pt_profile_format(profile, "%s (end lost)", pt_string_at(profile, name));
}

/* Unless an event or another source has named the thread, it gets the last name that is known. */
static int name_from_source(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
			    struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = timeline->profile;
	const char *name;

	if (task->named || task->is_cpu)
		return 0;
	PT_TRY(pmutrace_reader_task_name(timeline->import->reader, task->tid, &name, err));

	uint32_t index = pt_trace_thread(timeline, task, timeline->last_time);
	struct pt_thread *thread = &profile->threads.items[index];

	if (name && (!thread->name || thread->traced))
		thread->name = pt_profile_string(profile, name);
	return 0;
}

struct pt_trace_task *pt_trace_task(struct pt_trace_timeline *timeline, int32_t tid, int32_t cpu)
{
	struct pmutrace_profile *profile = timeline->profile;
	bool is_cpu = tid <= 0 || tid >= FIRST_CPU_TID;

	if (is_cpu)
		tid = FIRST_CPU_TID + (cpu & (FIRST_CPU_TID - 1));

	uint32_t index = pt_map_get(&timeline->task_index, tid);

	if (pt_likely(index != PT_NONE))
		return timeline->tasks.items[index];

	struct pt_trace_task *task = pt_arena_alloc(&timeline->arena, sizeof(*task));

	if (!task || !pt_vec_push(&timeline->tasks, task) ||
	    !pt_map_set(&timeline->task_index, tid, timeline->tasks.count - 1)) {
		profile->failed = true;
		return NULL;
	}
	task->tid = tid;
	task->is_cpu = is_cpu;
	if (is_cpu) {
		index = pt_trace_thread(timeline, task, 0);
		profile->threads.items[index].name = task->comm =
			pt_profile_format(profile, "CPU %d", cpu);
	}
	return task;
}

static struct pt_trace_cpu *cpu_of(struct pt_trace_timeline *timeline,
				   const struct pmutrace_record *record)
{
	uint64_t key = (uint64_t)record->buffer << 32 | (uint32_t)record->cpu;
	uint32_t index = pt_map_get(&timeline->cpu_index, key);

	if (pt_likely(index != PT_NONE))
		return timeline->cpus.items[index];

	struct pt_trace_task *idle = pt_trace_task(timeline, 0, record->cpu);
	struct pt_trace_cpu *cpu = pt_arena_alloc(&timeline->arena, sizeof(*cpu));

	if (!idle || !cpu || !pt_vec_push(&timeline->cpus, cpu) ||
	    !pt_map_set(&timeline->cpu_index, key, timeline->cpus.count - 1))
		return NULL;
	cpu->idle = idle;
	return cpu;
}

static int event_of(struct pt_trace_timeline *timeline, const struct pmutrace_record *record,
		    struct pt_trace_event **found, struct pmutrace_error **err)
{
	while (pt_unlikely(timeline->events.count <= record->event))
		if (!pt_vec_push(&timeline->events, NULL))
			return pt_no_memory(err);
	*found = timeline->events.items[record->event];
	if (pt_likely(*found))
		return 0;

	struct pt_trace_event *event = pt_arena_alloc(&timeline->arena, sizeof(*event));

	if (!event)
		return pt_no_memory(err);
	PT_TRY(pt_reader_format(timeline->import->reader, record->event, &event->format, err));
	event->buffer = record->buffer;
	event->handle = pt_trace_plain;
	event->name = pt_profile_string(timeline->profile, event->format && *event->format->name ?
								   event->format->name :
								   "unknown event");
	if (event->format)
		pt_trace_classify(timeline, event);
	*found = timeline->events.items[record->event] = event;
	return 0;
}

static struct pt_span bytes_of(const struct pt_trace_step *step, int n)
{
	const struct pt_field *field = step->event->fields[n];
	struct pt_span bytes;

	if (field && pt_field_locate(field, step->record->data, step->record->data_size, &bytes))
		return bytes;
	return (struct pt_span){ "", 0 };
}

uint64_t pt_trace_integer(const struct pt_trace_step *step, int n)
{
	struct pt_span bytes = bytes_of(step, n);

	if (!bytes.size || bytes.size < step->event->fields[n]->info.element_size)
		return 0;
	return pt_field_load(step->event->fields[n], bytes.data);
}

struct pt_span pt_trace_string(const struct pt_trace_step *step, int n)
{
	struct pt_span bytes = bytes_of(step, n);

	return (struct pt_span){ bytes.data, strnlen(bytes.data, bytes.size) };
}

void pt_trace_wish_last(struct pt_trace_step *step)
{
	uint32_t thread = pt_trace_thread(step->timeline, step->task, step->time);

	step->wish->thread = thread;
	step->wish->marker = step->profile->threads.items[thread].markers.count - 1;
}

int pt_trace_plain(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_marker marker = { .start = step->time,
				    .name = step->event->name,
				    .category = PT_CATEGORY_TRACE };

	if (step->event->format)
		pt_import_fields(step->timeline->import, step->event->format, step->record,
				 pt_trace_thread(step->timeline, step->task, step->time), marker);
	else
		pt_trace_marker(step->timeline, step->task, PT_KIND_UNKNOWN, marker,
				(uint64_t[]){ step->record->event });
	pt_trace_wish_last(step);
	return 0;
}

static int begin_step(struct pt_import *import, const struct pmutrace_record *record,
		      struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_trace_timeline *timeline = import->timeline;
	uint64_t time = pt_import_time(import, record);

	if (pt_unlikely(!timeline)) {
		timeline = import->timeline = calloc(1, sizeof(*timeline));
		if (!timeline)
			return pt_no_memory(err);
		timeline->import = import;
		timeline->profile = import->profile;
	}
	timeline->last_time = PT_MAX(timeline->last_time, time);
	*step = (struct pt_trace_step){ .timeline = timeline,
					.profile = import->profile,
					.record = record,
					.cpu = cpu_of(timeline, record),
					.time = time };
	return step->cpu ? 0 : pt_no_memory(err);
}

static int context_of(const struct pmutrace_record *record)
{
	uint8_t flags = record->data_size > 2 ? ((const uint8_t *)record->data)[2] : 0;

	return flags & IN_NMI ? 3 : flags & IN_INTERRUPT ? 2 : !!(flags & IN_SOFTIRQ);
}

int pt_import_trace(struct pt_import *import, const struct pmutrace_record *record,
		    struct pmutrace_error **err)
{
	struct pt_trace_step step;

	PT_TRY(begin_step(import, record, &step, err));
	PT_TRY(event_of(step.timeline, record, &step.event, err));
	step.task = step.cpu->last_task;
	if (!step.task || step.task->tid != record->tid)
		step.task = pt_trace_task(step.timeline, record->tid, record->cpu);
	if (!step.task)
		return pt_no_memory(err);
	step.cpu->last_task = step.task;
	step.cpu->last_time = step.time;
	step.wish = &step.cpu->wishes[context_of(record)];
	import->profile->quality.trace_events++;

	pt_trace_handler *handle = step.event->handle;

	if (handle != pt_trace_kernel_stack && handle != pt_trace_user_stack) {
		pt_trace_settle(step.timeline, step.wish);
		*step.wish = (struct pt_stack_wish){ .task = step.task,
						     .time = step.time,
						     .event_name = step.event->name };
	}
	if (record->buffer != step.event->buffer && !step.event->any_buffer)
		handle = pt_trace_plain;
	return handle(&step, err);
}

int pt_import_lost(struct pt_import *import, const struct pmutrace_record *record,
		   struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	struct pt_trace_step step;

	/* A perf source's losses are only counted. */
	if (import->reader->events.count)
		return 0;
	PT_TRY(begin_step(import, record, &step, err));

	struct pt_trace_cpu *cpu = step.cpu;
	bool exact = !(record->flags & PMUTRACE_RECORD_UNCOUNTED);
	uint64_t values[] = {
		exact ? pt_profile_format(profile, "%llu", (unsigned long long)record->period) :
			pt_profile_string(profile, "unknown"),
		pt_profile_string(profile, import->reader->buffers.items[record->buffer].name),
	};
	struct pt_marker gap = { .start = cpu->last_time ?: step.time,
				 .end = step.time,
				 .name = pt_profile_string(profile, "Lost events"),
				 .phase = cpu->last_time ? PT_MARKER_INTERVAL :
							   PT_MARKER_UNSTARTED };

	pt_trace_marker(step.timeline, cpu->idle, PT_KIND_GAP, gap, values);
	for (int i = 0; i < PT_CONTEXTS; i++)
		pt_trace_settle(step.timeline, &cpu->wishes[i]);

	/* The ends of what this CPU was doing are probably among the lost. */
	struct pt_trace_task *task = cpu->running ?: cpu->last_task;

	if (task && !task->is_cpu)
		pt_trace_marker(step.timeline, task, PT_KIND_GAP, gap, values);
	if (cpu->running && task->state == PT_TASK_RUNNING &&
	    task->state_values[0] == (uint64_t)record->cpu)
		pt_trace_end_state(step.timeline, task, gap.start, PT_END_AT_GAP);
	if (task)
		pt_trace_end_spans(step.timeline, task, gap.start, PT_END_AT_GAP);
	cpu->running = cpu->last_task = NULL;
	cpu->last_time = step.time;
	pt_profile_note(profile, "Lost events are marked as gaps on the CPUs' tracks: a span that "
				 "crosses one may be too long");
	return 0;
}

int pt_import_trace_pause(struct pt_import *import, struct pmutrace_error **err)
{
	struct pt_trace_timeline *timeline = import->timeline;
	bool ended = import->reader->at_end;

	if (!timeline)
		return 0;
	for (size_t i = ended ? 0 : timeline->tasks_named; i < timeline->tasks.count; i++)
		PT_TRY(name_from_source(timeline, timeline->tasks.items[i], err));
	timeline->tasks_named = timeline->tasks.count;
	if (!ended)
		return 0;
	pt_vec_for_each (cpu, &timeline->cpus)
		for (int i = 0; i < PT_CONTEXTS; i++)
			pt_trace_settle(timeline, &(*cpu)->wishes[i]);
	pt_vec_for_each (task, &timeline->tasks) {
		pt_trace_end_state(timeline, *task, timeline->last_time, PT_END_OF_TRACE);
		pt_trace_end_spans(timeline, *task, timeline->last_time, PT_END_OF_TRACE);
	}
	return 0;
}

void pt_trace_timeline_free(struct pt_trace_timeline *timeline)
{
	if (!timeline)
		return;
	pt_vec_for_each (task, &timeline->tasks) {
		for (int i = 0; i < PT_PAIR_COUNT; i++)
			pt_text_free(&(*task)->pairs[i].data);
		pt_vec_free(&(*task)->calls);
		pt_vec_free(&(*task)->spans);
	}
	pt_vec_free(&timeline->events);
	pt_vec_free(&timeline->tasks);
	pt_vec_free(&timeline->cpus);
	pt_map_free(&timeline->task_index);
	pt_map_free(&timeline->cpu_index);
	pt_map_free(&timeline->frame_by_address);
	pt_map_free(&timeline->track_by_name);
	pt_arena_free(&timeline->arena);
	free(timeline);
}
