/* SPDX-License-Identifier: MIT */
/* The state of turning ftrace events into a timeline. */
#pragma once

#include "profile/import.h"

struct pt_trace_timeline;
struct pt_trace_event;
struct pt_trace_task;

/* One record, with its time in nanoseconds. */
struct pt_trace_step {
	struct pt_trace_timeline *timeline;
	struct pmutrace_profile *profile;
	const struct pmutrace_record *record;
	struct pt_trace_event *event;
	struct pt_trace_task *task;
	struct pt_trace_cpu *cpu;
	struct pt_stack_wish *wish;
	uint64_t time;
};

typedef int pt_trace_handler(struct pt_trace_step *step, struct pmutrace_error **err);

/* A task can be inside one of each of these at once. */
enum pt_pair {
	PT_PAIR_SYSCALL,
	PT_PAIR_RAW_SYSCALL,
	PT_PAIR_IRQ,
	PT_PAIR_VECTOR,
	PT_PAIR_SOFTIRQ,
	PT_PAIR_COUNT
};

#define PT_EVENT_FIELDS 5

/* What is worked out once for each kind of event. */
struct pt_trace_event {
	const struct pt_event_format *format; /* NULL if the source has none */
	pt_trace_handler *handle;
	const struct pt_field *fields[PT_EVENT_FIELDS]; /* those that its handler asked for */
	uint32_t name;
	uint32_t buffer; /* where it was first met */
	bool any_buffer; /* otherwise its copies in other buffers would spoil the spans */
	enum pt_pair pair;
	bool exit_seen; /* an entry of this event has been matched */
	struct pt_event_format *with_result; /* an entry's fields, and the exit's result */
	uint64_t preempted; /* sched_switch: the bit of prev_state that means so */
};

struct pt_open_pair {
	struct pt_trace_event *event; /* NULL if none is open */
	struct pt_marker marker;
	uint64_t key;
	struct pt_text data; /* the entry's record */
};

/* A kernel function or an application's span that has begun. */
struct pt_open_call {
	uint64_t start;
	uint32_t name;
	int32_t depth;
};

enum pt_task_state {
	PT_TASK_UNKNOWN,
	PT_TASK_RUNNING,
	PT_TASK_RUNNABLE,
	PT_TASK_SLEEPING
};

/* A thread; or a CPU, which stands for its idle task. */
struct pt_trace_task {
	int32_t tid;
	bool is_cpu;
	bool named; /* by an event, which is better than the source's last name for it */
	bool switched, contradicted;
	uint64_t died; /* or 0 */
	uint32_t comm;
	enum pt_task_state state;
	uint64_t since;
	uint32_t state_stack;
	uint64_t state_values[2];
	struct pt_open_pair pairs[PT_PAIR_COUNT];
	PT_VEC(struct pt_open_call) calls, spans;
	uint64_t spans_past_limit;
};

/* A stack is a record of its own, after its event. This says where it is to go. */
struct pt_stack_wish {
	struct pt_trace_task *task; /* NULL if nowhere */
	uint64_t time;
	uint32_t event_name;
	uint32_t *open; /* in a span that has begun; otherwise in the next two */
	uint32_t thread, marker;
	uint32_t kernel, whole; /* the stacks so far */
};

/* Task, soft interrupt, interrupt and NMI: the events of each can come between those of the last.
 */
#define PT_CONTEXTS 4

/* One CPU of one buffer. */
struct pt_trace_cpu {
	struct pt_trace_task *idle, *last_task;
	struct pt_trace_task *running; /* as the last switch said; NULL if unknown */
	uint64_t last_time; /* 0 before its first record */
	struct pt_stack_wish wishes[PT_CONTEXTS];
};

enum pt_trace_kind {
	PT_KIND_RUNNING,
	PT_KIND_RUNNABLE,
	PT_KIND_SLEEPING,
	PT_KIND_ON_CPU,
	PT_KIND_CALL,
	PT_KIND_FUNCTION,
	PT_KIND_MARK,
	PT_KIND_SPAN,
	PT_KIND_GAP,
	PT_KIND_STACK,
	PT_KIND_UNKNOWN,
	PT_KIND_COUNT
};

struct pt_trace_timeline {
	struct pt_import *import;
	struct pmutrace_profile *profile;
	struct pt_arena arena; /* events, tasks and CPUs, which so never move */
	PT_VEC(struct pt_trace_event *) events; /* by id */
	PT_VEC(struct pt_trace_task *) tasks;
	PT_VEC(struct pt_trace_cpu *) cpus;
	struct pt_map task_index, cpu_index;
	struct pt_map frame_by_address, track_by_name;
	uint32_t kinds[PT_KIND_COUNT]; /* each plus 1; 0 until it is used */
	bool switches, contradicted; /* have been seen, for any task */
	size_t tasks_named;
	uint64_t last_time;
};

/* import-trace.c */

/* NULL if memory ran out. A tid of 0 is that CPU's idle task. */
struct pt_trace_task *pt_trace_task(struct pt_trace_timeline *timeline, int32_t tid, int32_t cpu);
uint32_t pt_trace_thread(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
			 uint64_t time);
/* Add a marker of one of our own kinds, which gives its category. */
void pt_trace_marker(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
		     enum pt_trace_kind kind, struct pt_marker marker, const uint64_t *values);
/* Let a stack that follows go to the marker that was just added to the step's task. */
void pt_trace_wish_last(struct pt_trace_step *step);
/* The name for a span whose end was lost. */
uint32_t pt_trace_cut_name(struct pmutrace_profile *profile, uint32_t name);
/* The event's nth wanted field: 0, or empty, if it is missing. */
uint64_t pt_trace_integer(const struct pt_trace_step *step, int n);
struct pt_span pt_trace_string(const struct pt_trace_step *step, int n);
/* A marker with the event's fields. */
pt_trace_handler pt_trace_plain;

/* import-trace-events.c */

/* Choose the handler of an event whose format is set. */
void pt_trace_classify(struct pt_trace_timeline *timeline, struct pt_trace_event *event);

/* How spans that are still open end. */
enum pt_ending {
	PT_END_OF_TRACE,
	PT_END_OF_TASK,
	PT_END_AT_GAP
};

/* import-trace-sched.c */
pt_trace_handler pt_trace_switch, pt_trace_wakeup, pt_trace_fork, pt_trace_exec, pt_trace_rename;
void pt_trace_end_state(struct pt_trace_timeline *timeline, struct pt_trace_task *task,
			uint64_t time, enum pt_ending ending);

/* import-trace-spans.c */
pt_trace_handler pt_trace_enter, pt_trace_exit, pt_trace_call, pt_trace_return, pt_trace_function;
void pt_trace_end_spans(struct pt_trace_timeline *timeline, struct pt_trace_task *task,
			uint64_t time, enum pt_ending ending);

/* import-trace-marks.c */
pt_trace_handler pt_trace_print, pt_trace_printk;

/* import-trace-stacks.c */
pt_trace_handler pt_trace_kernel_stack, pt_trace_user_stack;
/* The frame of the kernel function that holds an address. */
int pt_trace_frame(struct pt_trace_timeline *timeline, uint64_t address, uint32_t *found,
		   struct pmutrace_error **err);
/* No more of this stack will come: count it as a sample, and forget the wish. */
void pt_trace_settle(struct pt_trace_timeline *timeline, struct pt_stack_wish *wish);
