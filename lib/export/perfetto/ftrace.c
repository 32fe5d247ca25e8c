// SPDX-License-Identifier: MIT
/* The events that Perfetto takes as ftrace's, in a bundle for each CPU. */
#include "export/perfetto/perfetto.h"

#define BUNDLE_SIZE 8192
#define USUAL_PRIORITY 120
#define SYSCALL_ARGUMENTS 6
/*
 * The reader requires each switch to take off the task that the last put on, and has no unknown
 * state. So where switches are missing, one is made up, which leaves its task in this rare state.
 */
#define UNKNOWN_STATE PT_PREV_PARKED

// clang-format off
enum { BUNDLE_CPU = 1, BUNDLE_EVENT, BUNDLE_LOST };
enum { EVENT_TIME = 1, EVENT_TID, EVENT_SWITCH = 4, EVENT_FLAGS = 5, EVENT_WAKEUP = 17,
       EVENT_WAKING = 20, EVENT_GENERIC = 327, EVENT_SYS_ENTER = 329, EVENT_SYS_EXIT };
enum { SWITCH_PREV_COMM = 1, SWITCH_PREV_TID, SWITCH_PREV_PRIORITY, SWITCH_PREV_STATE,
       SWITCH_NEXT_COMM, SWITCH_NEXT_TID, SWITCH_NEXT_PRIORITY };
enum { WAKING_COMM = 1, WAKING_TID };
enum { SYSCALL_NUMBER = 1, SYSCALL_VALUE };
enum { GENERIC_NAME = 1 };

/* The fields of a message, from number 1 on; "" for one that is not written. */
static const struct pt_native_event {
	const char *system, *name;
	unsigned int number;
	const char *fields[PT_NATIVE_FIELDS];
} natives[] = {
	{ "sched", "sched_switch", EVENT_SWITCH,
	  { "prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid",
	    "next_prio" } },
	{ "sched", "sched_waking", EVENT_WAKING, { "comm", "pid", "prio", "", "target_cpu" } },
	{ "sched", "sched_wakeup", EVENT_WAKEUP, { "comm", "pid", "prio", "", "target_cpu" } },
	{ "sched", "sched_wakeup_new", 114, { "comm", "pid", "prio", "", "target_cpu" } },
	{ "sched", "sched_process_free", 240, { "comm", "pid", "prio" } },
	{ "power", "cpu_frequency", 11, { "state", "cpu_id" } },
	{ "power", "cpu_idle", 13, { "state", "cpu_id" } },
	{ "irq", "irq_handler_entry", 36, { "irq", "name" } },
	{ "irq", "irq_handler_exit", 37, { "irq", "ret" } },
	{ "irq", "softirq_entry", 24, { "vec" } },
	{ "irq", "softirq_exit", 25, { "vec" } },
};
// clang-format on

static const struct pt_field_numbers generic_fields = {
	.field = 2, .name = 1, .text = 3, .signed_value = 4, .unsigned_value = 5
};

/* NULL if memory ran out. Events that name no CPU go to the first. */
static struct pt_perfetto_cpu *cpu_of(struct pt_perfetto *out, int32_t id)
{
	uint32_t index = pt_map_get(&out->cpu_index, PT_MAX(id, 0));

	if (pt_unlikely(index == PT_NONE)) {
		index = out->cpus.count;
		if (!pt_perfetto_got(
			    out,
			    pt_vec_push(&out->cpus, (struct pt_perfetto_cpu){ PT_MAX(id, 0) }) &&
				    pt_map_set(&out->cpu_index, PT_MAX(id, 0), index)))
			return NULL;
	}
	return &out->cpus.items[index];
}

static void flush(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu)
{
	if (!pt_perfetto_got(out, !cpu->events.failed) || (!cpu->events.size && !cpu->lost))
		return;

	size_t packet = pt_packet_begin(out, PT_PLAIN_SEQUENCE, 0);
	size_t bundle = pt_proto_begin(&out->text, PT_PACKET_FTRACE);

	pt_proto_number(&out->text, BUNDLE_CPU, cpu->id);
	if (cpu->lost)
		pt_proto_number(&out->text, BUNDLE_LOST, 1);
	pt_text_add(&out->text, cpu->events.data, cpu->events.size);
	pt_proto_end(&out->text, bundle);
	pt_packet_end(out, packet);
	pt_text_clear(&cpu->events);
	cpu->lost = false;
}

void pt_perfetto_flush_cpus(struct pt_perfetto *out)
{
	pt_vec_for_each (cpu, &out->cpus)
		flush(out, cpu);
}

/* An event and the message inside it, both begun. */
struct open_event {
	size_t event, message;
};

static struct open_event begin_event(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu,
				     uint64_t time, int32_t tid, uint8_t flags, unsigned int number)
{
	struct open_event open = { .event = pt_proto_begin(&cpu->events, BUNDLE_EVENT) };

	out->last_written = PT_MAX(out->last_written, time);
	pt_proto_number(&cpu->events, EVENT_TIME, time);
	pt_proto_number(&cpu->events, EVENT_TID, PT_MAX(tid, 0));
	if (number == EVENT_WAKING)
		pt_proto_number(&cpu->events, EVENT_FLAGS, flags);
	open.message = pt_proto_begin(&cpu->events, number);
	return open;
}

static void end_event(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu, struct open_event open)
{
	pt_proto_end(&cpu->events, open.message);
	pt_proto_end(&cpu->events, open.event);
	if (cpu->events.size >= BUNDLE_SIZE)
		flush(out, cpu);
}

/* One side of a switch. */
struct side {
	struct pt_party task;
	int32_t priority;
};

static const struct side idle = { { 0, "swapper" }, USUAL_PRIORITY };

static struct side side_of(const struct pt_timeline_task *task)
{
	struct side side = { { task->tid }, USUAL_PRIORITY };

	memcpy(side.task.comm, task->comm, PT_COMM_SIZE);
	return task->tid ? side : idle;
}

static void put_switch(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu, uint64_t time,
		       const struct side *prev, unsigned int state, const struct side *next)
{
	struct open_event open = begin_event(out, cpu, time, prev->task.tid, 0, EVENT_SWITCH);
	struct pt_text *text = &cpu->events;

	pt_proto_string(text, SWITCH_PREV_COMM, prev->task.comm);
	pt_proto_number(text, SWITCH_PREV_TID, prev->task.tid);
	pt_proto_number(text, SWITCH_PREV_PRIORITY, prev->priority);
	pt_proto_number(text, SWITCH_PREV_STATE, state);
	pt_proto_string(text, SWITCH_NEXT_COMM, next->task.comm);
	pt_proto_number(text, SWITCH_NEXT_TID, next->task.tid);
	pt_proto_number(text, SWITCH_NEXT_PRIORITY, next->priority);
	end_event(out, cpu, open);
	cpu->switched = true;
	cpu->running = next->task;
	cpu->running_until = time;
}

/* The task that the reader has on the CPU left it unseen. */
static void take_off(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu)
{
	if (cpu->running.tid)
		put_switch(out, cpu, cpu->running_until,
			   &(struct side){ cpu->running, USUAL_PRIORITY }, UNKNOWN_STATE, &idle);
}

static void put_on(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu, uint64_t time,
		   const struct side *side)
{
	if (cpu->running.tid == side->task.tid)
		return;
	take_off(out, cpu);
	if (side->task.tid)
		put_switch(out, cpu, PT_MAX(time, cpu->running_until), &idle, 0, side);
}

void pt_perfetto_first_run(struct pt_perfetto *out, const struct pt_stretch *run)
{
	struct pt_perfetto_cpu *cpu = cpu_of(out, run->cpu);
	struct side side = side_of(run->task);

	if (cpu && !cpu->running.tid && cpu->running_until <= run->start)
		put_on(out, cpu, run->start, &side);
}

void pt_perfetto_switch_record(struct pt_perfetto *out, const struct pt_moment *moment)
{
	const struct pmutrace_record *record = moment->record;
	struct side side = side_of(moment->task);

	if (record->cpu < 0 || moment->repeats || !side.task.tid ||
	    (record->flags & PMUTRACE_RECORD_ONGOING))
		return;

	struct pt_perfetto_cpu *cpu = cpu_of(out, record->cpu);

	if (!cpu)
		return;
	put_on(out, cpu, moment->time, &side);
	if (record->type == PMUTRACE_RECORD_SWITCH_OUT)
		put_switch(out, cpu, moment->time, &side,
			   record->flags & PMUTRACE_RECORD_PREEMPTED ? PT_PREV_PREEMPTED :
								       PT_PREV_INTERRUPTIBLE,
			   &idle);
}

void pt_perfetto_last_run(struct pt_perfetto *out, const struct pt_timeline_task *task,
			  uint64_t time)
{
	struct side side = side_of(task);

	pt_vec_for_each (cpu, &out->cpus)
		if (cpu->running.tid == task->tid)
			put_switch(out, cpu, time, &side, PT_PREV_DEAD, &idle);
}

static const struct pt_perfetto_event *event_of(struct pt_perfetto *out,
						const struct pt_event_format *format)
{
	static const struct pt_perfetto_event generic;
	uint32_t index = pt_map_get(&out->event_index, (uintptr_t)format);

	if (pt_likely(index != PT_NONE))
		return &out->events.items[index];

	if (!format)
		return &generic;

	struct pt_perfetto_event *event = pt_vec_add(&out->events);

	pt_perfetto_got(out, event && pt_map_set(&out->event_index, (uintptr_t)format,
						 out->events.count - 1));
	if (!event)
		return &generic;
	for (const struct pt_native_event *native = natives; native < natives + PT_COUNT(natives);
	     native++) {
		if (strcmp(native->name, format->name) != 0 ||
		    strcmp(native->system, format->system) != 0)
			continue;
		event->native = native;
		event->preempted = pt_preempted_bit(format);
		for (int i = 0; i < PT_NATIVE_FIELDS && native->fields[i]; i++)
			event->fields[i] = pt_event_format_field(format, native->fields[i]);
	}
	return event;
}

static struct pt_span bytes_of(const struct pt_field *field, const struct pmutrace_record *record)
{
	struct pt_span bytes;

	if (!field || !pt_field_locate(field, record->data, record->data_size, &bytes))
		return (struct pt_span){ "", 0 };
	if (field->info.type == PMUTRACE_FIELD_STRING)
		bytes.size = strnlen(bytes.data, bytes.size);
	return bytes;
}

static uint64_t number_of(const struct pt_field *field, const struct pmutrace_record *record)
{
	struct pt_span bytes = bytes_of(field, record);

	return bytes.size && bytes.size >= field->info.element_size ?
		       pt_field_load(field, bytes.data) :
		       0;
}

/* The fields are a name, a tid and a priority. */
static struct side read_side(const struct pt_field *const *fields,
			     const struct pmutrace_record *record)
{
	struct pt_span name = bytes_of(fields[0], record);
	int32_t tid = (int32_t)number_of(fields[1], record);
	struct side side = { { PT_MAX(tid, 0) }, (int32_t)number_of(fields[2], record) };

	memcpy(side.task.comm, name.data, PT_MIN(name.size, PT_COMM_SIZE - 1));
	return side;
}

static void put_recorded_switch(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu,
				const struct pt_perfetto_event *event,
				const struct pt_moment *moment)
{
	const struct pt_field *const *fields = event->fields;
	struct side prev = read_side(fields + SWITCH_PREV_COMM - 1, moment->record);
	struct side next = read_side(fields + SWITCH_NEXT_COMM - 1, moment->record);
	uint64_t state = number_of(fields[SWITCH_PREV_STATE - 1], moment->record);

	if (cpu->switched)
		put_on(out, cpu, moment->time, &prev);
	put_switch(out, cpu, moment->time, &prev, pt_prev_state(state, event->preempted), &next);
}

static uint8_t flags_of(const struct pmutrace_record *record)
{
	return record->data_size > 2 ? ((const uint8_t *)record->data)[2] : 0;
}

/* Only sched_waking makes a task runnable for the reader, so one is added to what else did that. */
static void put_waking(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu,
		       const struct pt_moment *moment)
{
	const struct pmutrace_record *record = moment->record;
	struct pt_span name = bytes_of(pt_event_format_field(moment->format, "comm"), record);
	struct open_event open =
		begin_event(out, cpu, moment->time, record->tid, flags_of(record), EVENT_WAKING);

	pt_proto_bytes(&cpu->events, WAKING_COMM, name.data, name.size);
	pt_proto_number(&cpu->events, WAKING_TID,
			number_of(pt_event_format_field(moment->format, "pid"), record));
	end_event(out, cpu, open);
}

static void put_fields(struct pt_perfetto *out, struct pt_perfetto_cpu *cpu,
		       const struct pt_perfetto_event *event, const struct pt_moment *moment)
{
	const struct pmutrace_record *record = moment->record;
	struct open_event open = begin_event(out, cpu, moment->time, record->tid, flags_of(record),
					     event->native->number);

	for (int i = 0; i < PT_NATIVE_FIELDS; i++) {
		const struct pt_field *field = event->fields[i];
		struct pt_span bytes = bytes_of(field, record);

		if (field && field->info.type == PMUTRACE_FIELD_STRING)
			pt_proto_bytes(&cpu->events, i + 1, bytes.data, bytes.size);
		else if (field)
			pt_proto_number(&cpu->events, i + 1, number_of(field, record));
	}
	end_event(out, cpu, open);
}

void pt_perfetto_native(struct pt_perfetto *out, const struct pt_moment *moment)
{
	const struct pt_perfetto_event *event = event_of(out, moment->format);
	const struct pt_native_event *native = moment->record->data ? event->native : NULL;
	struct pt_perfetto_cpu *cpu = cpu_of(out, moment->record->cpu);

	if (!cpu || moment->repeats)
		return;
	if (cpu->running.tid == moment->record->tid && moment->record->cpu >= 0)
		cpu->running_until = PT_MAX(cpu->running_until, moment->time);
	if (native && native->number == EVENT_SWITCH)
		put_recorded_switch(out, cpu, event, moment);
	else if (native)
		put_fields(out, cpu, event, moment);
	if (moment->wakes && !(native && native->number == EVENT_WAKING))
		put_waking(out, cpu, moment);
}

void pt_perfetto_generic(struct pt_perfetto *out, const struct pt_moment *moment)
{
	const struct pmutrace_record *record = moment->record;
	const struct pt_event_format *format = moment->format;
	struct pt_perfetto_cpu *cpu = cpu_of(out, record->cpu);

	if (!cpu || event_of(out, format)->native)
		return;

	struct open_event open = begin_event(out, cpu, moment->time, record->tid, 0, EVENT_GENERIC);
	struct pt_text *text = &cpu->events;

	pt_proto_string(text, GENERIC_NAME,
			format && *format->name ? format->name : "unknown event");
	if (moment->name.size)
		pt_put_text_field(text, &generic_fields, moment->caller ? "function" : "text",
				  moment->name);
	if (moment->caller)
		pt_put_text_field(text, &generic_fields, "caller",
				  (struct pt_span){ moment->caller, strlen(moment->caller) });
	else if (format)
		pt_put_event_fields(out, text, &generic_fields, format,
				    (struct pt_span){ record->data, record->data_size });
	end_event(out, cpu, open);
}

/* A raw call has its arguments in an array, and a named one in fields. Both follow its number. */
static void put_arguments(struct pt_text *text, const struct pt_slice *call)
{
	int count = -1;

	for (uint32_t i = 0; i < call->format->field_count; i++) {
		const struct pt_field *field = &call->format->fields[i];
		size_t size = field->info.element_size;
		struct pt_span bytes;

		if ((field->info.flags & PMUTRACE_FIELD_COMMON) ||
		    field->info.type == PMUTRACE_FIELD_STRING || field->place != PT_FIELD_FIXED ||
		    !pt_field_locate(field, call->data.data, call->data.size, &bytes))
			continue;
		for (size_t at = 0; at + size <= bytes.size && count < SYSCALL_ARGUMENTS;
		     at += size)
			if (count++ >= 0)
				pt_proto_number(text, SYSCALL_VALUE,
						pt_field_load(field, bytes.data + at));
	}
}

void pt_perfetto_syscall(struct pt_perfetto *out, const struct pt_slice *call)
{
	struct pt_perfetto_cpu *cpu = cpu_of(out, call->cpu);

	if (!cpu)
		return;

	struct open_event open =
		begin_event(out, cpu, call->start, call->task->tid, 0, EVENT_SYS_ENTER);

	pt_proto_number(&cpu->events, SYSCALL_NUMBER, call->number);
	if (call->entered)
		put_arguments(&cpu->events, call);
	end_event(out, cpu, open);
	open = begin_event(out, cpu, call->end, call->task->tid, 0, EVENT_SYS_EXIT);
	pt_proto_number(&cpu->events, SYSCALL_NUMBER, call->number);
	if (call->has_result)
		pt_proto_number(&cpu->events, SYSCALL_VALUE, call->result);
	end_event(out, cpu, open);
}

void pt_perfetto_lost(struct pt_perfetto *out, const struct pt_gap *gap)
{
	struct pt_perfetto_cpu *cpu = cpu_of(out, gap->record->cpu);

	if (!cpu)
		return;
	flush(out, cpu);
	cpu->lost = true;
}
