// SPDX-License-Identifier: MIT
/* Tracks of processes, threads and CPUs, and the slices and values on them. */
#include <stdio.h>

#include "export/perfetto/perfetto.h"

// clang-format off
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT, TRACK_COUNTER = 8 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID, THREAD_NAME = 5 };
enum { EVENT_TYPE = 9, EVENT_TRACK = 11, EVENT_NAME = 23, EVENT_VALUE = 44 };
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
/* The highest two bits of a uuid say what it is made from. */
enum { OF_TASK, OF_PROCESS, OF_CPU, OF_VALUE };
// clang-format on

/* A DebugAnnotation in a TrackEvent. */
static const struct pt_field_numbers arguments = {
	.field = 4, .name = 10, .text = 6, .signed_value = 4, .unsigned_value = 3
};

static const char *const track_names[PT_TRACK_COUNT] = {
	[PT_TRACK_THREAD] = "idle",
	[PT_TRACK_SPANS] = "marks",
	[PT_TRACK_FUNCTIONS] = "kernel functions",
	[PT_TRACK_INTERRUPTS] = "interrupts",
	[PT_TRACK_WAITS] = "waits",
	[PT_TRACK_LOSSES] = "recording",
};

/* A task's note. */
struct thread {
	uint64_t number;
	int32_t pid; /* a track stays with the process that it was first given */
	uint32_t described; /* a bit for each kind of track */
};

static uint64_t uuid_of(uint64_t source, uint64_t number, enum pt_perfetto_track kind)
{
	return source << 62 | (number * PT_TRACK_COUNT + kind) << 2 >> 2;
}

static bool is_new(struct pt_perfetto *out, uint64_t uuid)
{
	return pt_map_get(&out->described, uuid) == PT_NONE &&
	       pt_perfetto_got(out, pt_map_set(&out->described, uuid, 0));
}

static void describe(struct pt_perfetto *out, uint64_t uuid, uint64_t parent, struct pt_span name,
		     bool counter)
{
	size_t packet = pt_packet_begin(out, PT_PLAIN_SEQUENCE, 0);
	size_t track = pt_proto_begin(&out->text, PT_PACKET_TRACK);

	pt_proto_number(&out->text, TRACK_UUID, uuid);
	if (parent)
		pt_proto_number(&out->text, TRACK_PARENT, parent);
	pt_proto_bytes(&out->text, TRACK_NAME, name.data, name.size);
	if (counter)
		pt_proto_bytes(&out->text, TRACK_COUNTER, "", 0);
	pt_proto_end(&out->text, track);
	pt_packet_end(out, packet);
}

/* With a tid of 0, the process. */
static void describe_task(struct pt_perfetto *out, uint64_t uuid, int32_t pid, int32_t tid,
			  const char *name, uint64_t time)
{
	struct pt_text *text = &out->text;
	size_t packet = pt_packet_begin(out, PT_PLAIN_SEQUENCE, time);
	size_t track = pt_proto_begin(text, PT_PACKET_TRACK);

	pt_proto_number(text, TRACK_UUID, uuid);

	size_t task = pt_proto_begin(text, tid ? TRACK_THREAD : TRACK_PROCESS);

	pt_proto_number(text, tid ? THREAD_PID : PROCESS_PID, pid);
	if (tid)
		pt_proto_number(text, THREAD_TID, tid);
	if (*name)
		pt_proto_string(text, tid ? THREAD_NAME : PROCESS_NAME, name);
	pt_proto_end(text, task);
	pt_proto_end(text, track);
	pt_packet_end(out, packet);
}

static void describe_thread(struct pt_perfetto *out, const struct pt_timeline_task *task,
			    uint64_t time)
{
	const struct thread *thread = task->note;

	time = PT_MAX(time, out->chosen_start);
	if (thread->pid == task->tid)
		describe_task(out, uuid_of(OF_PROCESS, thread->pid, 0), thread->pid, 0, task->comm,
			      time);
	describe_task(out, uuid_of(OF_TASK, thread->number, PT_TRACK_THREAD), thread->pid,
		      task->tid, task->comm, time);
}

uint64_t pt_perfetto_cpu_track(struct pt_perfetto *out, int32_t cpu, enum pt_perfetto_track kind)
{
	uint64_t uuid = uuid_of(OF_CPU, (uint32_t)cpu, kind);
	char name[64];

	if (!is_new(out, uuid))
		return uuid;
	if (cpu < 0)
		snprintf(name, sizeof(name), "%s", track_names[kind]);
	else
		snprintf(name, sizeof(name), "CPU %d %s", cpu, track_names[kind]);
	describe(out, uuid, 0, (struct pt_span){ name, strlen(name) }, false);
	return uuid;
}

uint64_t pt_perfetto_track(struct pt_perfetto *out, struct pt_timeline_task *task,
			   enum pt_perfetto_track kind, uint64_t time)
{
	struct thread *thread = task->note;

	if (!task->tid)
		return pt_perfetto_cpu_track(out, task->idle_cpu, kind);
	if (!thread) {
		thread = task->note = malloc(sizeof(*thread));
		if (!pt_perfetto_got(out, thread))
			return 0;
		*thread = (struct thread){ ++out->tasks, task->pid > 0 ? task->pid : task->tid,
					   1 << PT_TRACK_THREAD };
		describe_thread(out, task, time);
	}
	if (!(thread->described & 1 << kind))
		describe(out, uuid_of(OF_TASK, thread->number, kind),
			 uuid_of(OF_TASK, thread->number, PT_TRACK_THREAD),
			 (struct pt_span){ track_names[kind], strlen(track_names[kind]) }, false);
	thread->described |= 1 << kind;
	return uuid_of(OF_TASK, thread->number, kind);
}

void pt_perfetto_task(void *context, struct pt_timeline_task *task, enum pt_task_change change,
		      uint64_t time)
{
	struct pt_perfetto *out = context;

	if (change == PT_TASK_DROPPED)
		free(pt_take(task->note));
	else if (task->note && (change == PT_TASK_RENAMED || change == PT_TASK_EXECUTED) &&
		 time <= out->chosen_end)
		describe_thread(out, task, time);
}

static void put_event(struct pt_perfetto *out, uint64_t track, unsigned int type, uint64_t time,
		      const struct pt_slice *slice)
{
	struct pt_text *text = &out->text;
	size_t packet = pt_packet_begin(out, PT_PLAIN_SEQUENCE, time ?: 1);
	size_t event = pt_proto_begin(text, PT_PACKET_TRACK_EVENT);

	pt_proto_number(text, EVENT_TYPE, type);
	pt_proto_number(text, EVENT_TRACK, track);
	if (type != TYPE_END)
		pt_proto_string(text, EVENT_NAME, slice->name);
	if (type != TYPE_END && slice->format)
		pt_put_event_fields(out, text, &arguments, slice->format, slice->data);
	if (type != TYPE_END && slice->has_result) {
		size_t argument = pt_proto_begin(text, arguments.field);

		pt_proto_string(text, arguments.name, "result");
		pt_proto_number(text, arguments.signed_value, slice->result);
		pt_proto_end(text, argument);
	}
	pt_proto_end(text, event);
	pt_packet_end(out, packet);
}

/* A slice is written before those around it, so it must not begin in the same nanosecond. */
void pt_perfetto_slice(struct pt_perfetto *out, uint64_t track, const struct pt_slice *slice)
{
	uint64_t start = slice->start + slice->ties;

	if (slice->edges & PT_NO_LENGTH) {
		put_event(out, track, TYPE_INSTANT, start, slice);
		return;
	}
	put_event(out, track, TYPE_BEGIN, start, slice);
	put_event(out, track, TYPE_END, PT_MAX(slice->end, start), slice);
}

void pt_perfetto_value(struct pt_perfetto *out, const struct pt_moment *value)
{
	int32_t pid = value->task->pid > 0 ? value->task->pid : value->task->tid;
	uint64_t process = uuid_of(OF_PROCESS, pid, 0);
	uint64_t uuid = uuid_of(
		OF_VALUE, pt_hash_bytes(value->name.data, value->name.size) ^ pt_hash_u64(pid), 0);

	if (is_new(out, uuid)) {
		pt_perfetto_track(out, value->task, PT_TRACK_THREAD, value->time);
		describe_task(out, process, pid, 0, "", value->time);
		describe(out, uuid, process, value->name, true);
	}

	size_t packet = pt_packet_begin(out, PT_PLAIN_SEQUENCE, value->time ?: 1);
	size_t event = pt_proto_begin(&out->text, PT_PACKET_TRACK_EVENT);

	pt_proto_number(&out->text, EVENT_TYPE, TYPE_COUNTER);
	pt_proto_number(&out->text, EVENT_TRACK, uuid);
	pt_proto_double(&out->text, EVENT_VALUE, value->value);
	pt_proto_end(&out->text, event);
	pt_packet_end(out, packet);
}
