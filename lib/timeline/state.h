/* SPDX-License-Identifier: MIT */
/* The inside of a timeline. Each file's calls are listed below those that it uses. */
#pragma once

#include "symbol/traced.h"
#include "timeline/timeline.h"

#define PT_NEVER UINT64_MAX

/* A task can be inside one of each of these at once. */
enum pt_pair {
	PT_PAIR_SYSCALL,
	PT_PAIR_IRQ,
	PT_PAIR_VECTOR,
	PT_PAIR_SOFTIRQ,
	PT_PAIR_COUNT
};

/* What is spoiled when records of an event are lost. */
enum pt_carries {
	PT_CARRIES_STATES = 1 << 0,
	PT_CARRIES_PAIRS = 1 << 1,
	PT_CARRIES_SPANS = 1 << 2,
	PT_CARRIES_REQUESTS = 1 << 3,
	PT_CARRIES_OTHER = 1 << 4,
};

struct pt_timeline_step;
typedef int pt_timeline_handler(struct pt_timeline_step *step, struct pmutrace_error **err);

#define PT_EVENT_FIELDS 5

/* What is worked out once for each event of a source. */
struct pt_timeline_event {
	const struct pt_event_format *format; /* NULL if there is none */
	pt_timeline_handler *handle;
	const struct pt_field *fields[PT_EVENT_FIELDS]; /* those that its handler asked for */
	int variant; /* tells apart the events that share a handler */
	uint8_t carries;
	uint32_t buffer; /* where it was first met */
	bool sampled; /* by perf, and not traced by ftrace */
	bool any_buffer; /* otherwise its copies in other buffers are only moments */
	bool takes_wait_stack; /* its samples are taken as a thread leaves its CPU */
	bool is_stack; /* ftrace's, which belongs to the event before it */
	bool syscall_checked; /* against the usual name of its number */
	bool exit_seen; /* an entry of this event has been matched */
	uint64_t preempted; /* sched_switch: the bit of prev_state that means so */
	const char *syscall; /* sys_enter_NAME and sys_exit_NAME: the name */
};

struct pt_open_pair {
	struct pt_timeline_event *event; /* of the entry; NULL if none is open */
	const struct pt_timeline_event *twin; /* another event that told of the same entry */
	const struct pt_timeline_event *closer; /* the exit that closed the last one */
	uint64_t start, key;
	int32_t cpu;
	uint32_t stack;
	bool shown; /* the choice had the entry's CPU and span */
	const char *syscall; /* or NULL, and then the name is in text */
	struct pt_text text, data;
};

/* Whose numbers a task's system calls have, on a kernel that also runs 32-bit programs. */
enum pt_abi {
	PT_ABI_UNKNOWN, /* taken for the kernel's own */
	PT_ABI_SEEMS_32, /* by the arguments of its calls so far */
	PT_ABI_32,
	PT_ABI_64,
};

/* A kernel function or an application's span that has begun. */
struct pt_open_call {
	uint64_t start;
	const char *function;
	uint32_t name; /* a span's, as an offset in the task's span_names */
	int32_t depth; /* a function's */
	bool chosen; /* the choice has the span's name, or the function's CPU */
};

/* All that is known of a task. */
struct pt_life {
	struct pt_timeline_task task;
	struct pt_life *next; /* in the list of ended tasks, or of unused memory */
	uint32_t index; /* in the timeline's lives */
	bool in_use;
	bool seen; /* it has a state, which may be unknown */
	bool born; /* its creation was recorded */
	bool ended;
	bool awaits_last_switch; /* it has ended, but may yet get and leave a CPU */
	bool followed; /* a source records it, as its list or the task's own records say */
	bool proven; /* the switches show that none of its own is left out */
	bool member; /* of the target */
	bool named; /* by a record, which is better than a source's last name for it */
	bool awaits_echo; /* a tracepoint took it off its CPU, as a switch record will say again */
	bool new_stack; /* its stack is of a wait that has not begun yet */
	bool forked_only; /* it is runnable since sched_process_fork, which precedes its wake-up */
	uint32_t switches, breaks; /* that it took part in, and that show others to be missing */
	uint64_t first; /* the earliest that it can have existed in the recording */
	uint64_t shown_from; /* PT_NEVER while the choice leaves it out */
	uint64_t
		asleep_until; /* a first sleep, held back until switches are known to be recorded */

	struct pt_stretch now; /* the open one, but for its end */
	const struct pt_timeline_event *woken_by; /* the event that made it runnable */
	struct pt_party early_waker; /* of a wake-up that began before it left its CPU */
	bool early_wake;

	struct pt_lane *lane; /* of its latest event */
	struct pt_open_pair pairs[PT_PAIR_COUNT];
	bool had_syscall;
	bool in_exec; /* a record has told of its exec, and none yet of the call's end */
	enum pt_abi abi;
	PT_VEC(struct pt_open_call) calls, spans;
	struct pt_text span_names;
	uint32_t chosen_spans; /* how many of the open ones */
	uint64_t spans_past_limit;
};

struct pt_timeline_cpu {
	int32_t id; /* -1 for records that name none */
	struct pt_life *idle;
	struct pt_life *running; /* as the last switch said; NULL if unknown */
	const struct pt_timeline_event *switch_event; /* which gave that switch */
	uint64_t switched_at;
	int32_t switched_from;
	bool has_past; /* it has had a switch or a loss */
	uint64_t gap_from; /* where an announced loss begins; 0 if none is pending */
};

/* ftrace records a stack after its event. This is the event that the next stack belongs to. */
struct pt_stack_wish {
	struct pt_life *life; /* NULL if there is none */
	struct pt_late_stack late;
	uint32_t *open; /* the stack of the stretch or pair that the event began, or NULL */
	uint32_t kernel; /* the kernel's part of late.stack */
	bool shown; /* the choice has the event */
};

/* Task, soft interrupt, interrupt and NMI: each one's events can come between the last one's. */
#define PT_CONTEXTS 4

/* One CPU's records in one buffer of one source. They are lost together. */
struct pt_lane {
	struct pt_timeline_cpu *cpu;
	uint32_t buffer;
	uint8_t *carries; /* by the buffer's records so far, on any CPU */
	struct pt_life *last; /* in whose context the last record was made */
	uint64_t last_time; /* 0 before the first record */
	struct pt_stack_wish wishes[PT_CONTEXTS];
};

struct pt_timeline_source {
	struct pt_timeline *timeline;
	struct pmutrace_reader *reader;
	uint64_t clock_hz;
	bool is_perf, ended;
	bool has_switches, traces_switches; /* of any kind; from the tracepoint */
	bool ftrace_switches;
	bool has_switch_ins; /* of the tasks that it follows, whoever ran before them */
	bool has_entries; /* of system calls, as far as its list of events tells */
	enum pt_scope scope;
	uint64_t first, last; /* of the recording; first is 0 until it is known */
	uint64_t record_time; /* of the record in hand, on the clock of the source */
	PT_VEC(struct pt_timeline_event *) events; /* by the number in a record */
	PT_VEC(struct pt_lane *) lanes;
	struct pt_map lane_index;
	PT_VEC(uint8_t *) carries; /* by buffer */
	struct pt_lane *recent_lane;
	PT_VEC(struct pt_coming_loss) surveyed_losses; /* of a perf.data file, by their start */
	size_t next_loss; /* the first of those that has not begun */
	struct pt_map frame_by_address, function_by_address;
	struct pt_namer namer; /* of user stacks; with no symbolizer if there are no mappings */
	struct pt_traced traced;
	/* By number, once one is wanted: of the kernel's own programs, and of 32-bit ones. */
	const char **syscall_names[2];
};

struct pt_time_gap {
	uint64_t start, end;
};

struct pt_open_request {
	struct pt_block_request request;
	uint64_t sector;
	uint32_t sectors; /* that have not completed yet */
	uint32_t device;
	uint32_t next; /* the next with the same key, or the next unused; PT_NONE at the end */
	uint32_t last; /* in the first with a key: the last with it */
	bool in_use, shown, requeued;
};

struct pt_timeline {
	struct pt_listener listener;
	void *context;
	struct pt_timeline_choice choice; /* with PT_NEVER for no end */
	bool wants_names; /* at every event, and not only at switches */
	bool chooses_tasks; /* by their names or ids */
	struct pt_stacks *stacks;
	uint32_t symbolizer_flags;
	const char *symfs;
	struct pt_timeline_facts facts;
	bool failed; /* memory ran out */
	uint64_t now; /* the time of the record at hand */
	struct pt_arena arena; /* sources, events, tasks, CPUs and lanes, which so never move */
	PT_VEC(struct pt_timeline_source *) sources;
	PT_VEC(struct pt_timeline_cpu *) cpus;
	PT_VEC(struct pt_life *) lives;
	struct pt_map cpu_index, life_index;
	struct pt_life *oldest_ended, *newest_ended, *unused;
	uint32_t ended_count;

	enum pt_scope scope; /* of the source whose tracepoints give the switches */
	bool traced, ftrace_switches; /* a tracepoint has given one; in an ftrace source */
	bool live_switches; /* a live sampler has switch records */
	bool picks_tasks; /* a source has records only of the tasks that are marked as followed */
	bool spans_lost; /* a loss may have held marks */
	uint64_t switches, breaks;
	uint64_t switches_from, switches_until; /* of the sources of switches that have ended */
	const struct pt_timeline_event *fault_event;
	struct pt_intern functions; /* the names of the kernel's */
	PT_VEC(struct pt_time_gap) gaps; /* in which a switch may be lost: in order, and apart */

	PT_VEC(struct pt_open_request) requests;
	uint32_t unused_request; /* or PT_NONE */
	struct pt_map request_index;
	struct pt_map request_shown; /* of requests not yet issued: whether their maker was */
	bool completions; /* have been seen */
	bool requests_of_tasks; /* their source follows tasks */
};

/* One record on its way through a handler. */
struct pt_timeline_step {
	struct pt_timeline *timeline;
	struct pt_timeline_source *source;
	const struct pmutrace_record *record;
	struct pt_timeline_event *event; /* of a trace event or a sample */
	struct pt_lane *lane;
	struct pt_life *life; /* in whose context it was made */
	struct pt_stack_wish *wish; /* NULL unless a stack may follow */
	struct pt_found_stack stack;
	uint64_t time;
	bool repeats, wakes; /* as in struct pt_moment; the handler sets them */
};

/* Note whether an allocation succeeded, and pass that on. */
static inline bool pt_timeline_got(struct pt_timeline *timeline, bool succeeded)
{
	if (pt_unlikely(!succeeded))
		timeline->failed = true;
	return succeeded;
}

static inline uint64_t pt_source_ns(const struct pt_timeline_source *source, uint64_t time)
{
	return pt_unlikely(source->clock_hz) ? pt_mul_div(time, PT_NS_PER_S, source->clock_hz) :
					       time;
}

/* The bytes of the nth field that the event's handler asked for; none if it is missing. */
static inline struct pt_span pt_step_bytes(const struct pt_timeline_step *step, int n)
{
	const struct pt_field *field = step->event->fields[n];
	struct pt_span bytes;

	if (field && pt_field_locate(field, step->record->data, step->record->data_size, &bytes))
		return bytes;
	return (struct pt_span){ "", 0 };
}

/* 0 if the field is missing, or lies outside the record. */
static inline __attribute__((always_inline)) uint64_t pt_step_integer(
	const struct pt_timeline_step *step, int n)
{
	const struct pt_field *field = step->event->fields[n];

	if (!field || field->place != PT_FIELD_FIXED ||
	    (uint64_t)field->info.offset + field->info.element_size > step->record->data_size)
		return 0;
	return pt_field_load(field, (const char *)step->record->data + field->info.offset);
}

static inline struct pt_span pt_step_string(const struct pt_timeline_step *step, int n)
{
	struct pt_span bytes = pt_step_bytes(step, n);

	return (struct pt_span){ bytes.data, strnlen(bytes.data, bytes.size) };
}

/* 0 in a task, and above that in a soft interrupt, an interrupt and an NMI, by common_flags. */
static inline int pt_record_context(const struct pmutrace_record *record)
{
	uint8_t flags = record->data_size > 2 ? ((const uint8_t *)record->data)[2] : 0;

	return flags & 0x40 ? 3 : flags & 0x08 ? 2 : !!(flags & 0x10);
}

/* choice.c: what the listener is told of. */

bool pt_choice_names(const char *pattern, const char *name);
bool pt_choice_has_task(const struct pt_timeline *timeline, const struct pt_timeline_task *task);

static inline bool pt_life_shown(const struct pt_timeline *timeline, const struct pt_life *life)
{
	return life->shown_from != PT_NEVER &&
	       (!timeline->chooses_tasks || pt_choice_has_task(timeline, &life->task));
}

static inline bool pt_choice_has_cpu(const struct pt_timeline_choice *choice, int32_t cpu)
{
	return !choice->cpus || pt_selects(choice->cpus, cpu);
}

/* Clip to the chosen times, and to those from "from" on. False if nothing is left. */
static inline bool pt_choice_clip(const struct pt_timeline_choice *choice, uint64_t from,
				  uint64_t *start, uint64_t *end, uint8_t *edges)
{
	from = PT_MAX(from, choice->start);
	if (pt_likely(*start >= from && *end <= choice->end))
		return true;
	if (*end <= from || *start >= choice->end || from >= choice->end)
		return false;
	*edges |= (*start < from ? PT_BEGAN_EARLIER : 0) | (*end > choice->end ? PT_ENDS_LATER : 0);
	*start = PT_MAX(*start, from);
	*end = PT_MIN(*end, choice->end);
	return true;
}

bool pt_step_shown(const struct pt_timeline_step *step);
/* Tell of the step's record as a moment, whose other members are set. */
void pt_step_tell(const struct pt_timeline_step *step, struct pt_moment moment);
/* Tell of the record itself, once it has been handled. */
void pt_step_tell_record(const struct pt_timeline_step *step);
/* How many of the first count open calls start where one that has that start is clipped to. */
uint32_t pt_count_ties(const struct pt_timeline *timeline, const struct pt_open_call *open,
		       size_t count, uint64_t start);
/* A moment with the event's fields, or a sample. */
pt_timeline_handler pt_timeline_plain;

/* tasks.c: the tables of tasks, CPUs and lanes. A pointer is NULL if memory ran out. */

struct pt_timeline_cpu *pt_timeline_cpu(struct pt_timeline *timeline, int32_t id);
/* It takes the place of an ended task with that id. */
struct pt_life *pt_life_add(struct pt_timeline_source *source, int32_t tid);

/* The task with that id, which may have ended. A tid of 0 or less is the CPU's idle task. */
static inline struct pt_life *pt_life_of(const struct pt_timeline_step *step, int32_t tid)
{
	const struct pt_timeline *timeline = step->timeline;

	if (tid <= 0)
		return step->lane->cpu->idle;

	uint32_t index = pt_map_get(&timeline->life_index, tid);

	return pt_likely(index != PT_NONE) ? timeline->lives.items[index] :
					     pt_life_add(step->source, tid);
}

static inline struct pt_party pt_life_party(const struct pt_life *life)
{
	struct pt_party party = { .tid = life->task.tid };

	memcpy(party.comm, life->task.comm, PT_COMM_SIZE);
	return party;
}

void pt_life_tell(struct pt_timeline *timeline, struct pt_life *life, enum pt_task_change change,
		  uint64_t time);
/* False if it had that name already. */
bool pt_life_set_comm(struct pt_life *life, struct pt_span name);
void pt_life_join(struct pt_timeline *timeline, struct pt_life *life, int32_t pid, uint64_t time);
void pt_life_make_member(struct pt_timeline *timeline, struct pt_life *life, uint64_t time);
/* Nothing of it is open any more. Its memory is reused once many more have ended. */
void pt_life_retire(struct pt_timeline *timeline, struct pt_life *life, uint64_t time);
struct pt_lane *pt_source_lane(struct pt_timeline_source *source, uint32_t buffer, int32_t cpu);
void pt_lives_free(struct pt_timeline *timeline);

/* stretches.c: ending a task's stretch, with what losses and missing switches hide of it. */

void pt_timeline_add_gap(struct pt_timeline *timeline, uint64_t start, uint64_t end);
/* A record says that the stretch lasted until now. The next begins with only its state set. */
void pt_stretch_next(struct pt_timeline *timeline, struct pt_life *life, uint64_t time,
		     enum pt_state state);
/* The records contradict the stretch, so its end was not recorded. It becomes unknown. */
void pt_stretch_doubt(struct pt_timeline *timeline, struct pt_life *life);
/* Tell of the stretch up to a time, from which it goes on. */
void pt_stretch_cut(struct pt_timeline *timeline, struct pt_life *life, uint64_t time,
		    uint8_t edges);
/* The same, but the stretch stays as it is, and is told of again. */
void pt_stretch_peek(struct pt_timeline *timeline, struct pt_life *life, uint64_t time);
/* Give a task that is met for the first time the state that it had since the recording began. */
void pt_stretch_first(const struct pt_timeline_step *step, struct pt_life *life,
		      enum pt_state state);
/* The step's record can only have been made by a task that is running. */
void pt_stretch_runs(const struct pt_timeline_step *step);
/* The first switch has come: tell of the sleeps that were held back. */
void pt_stretches_release(struct pt_timeline *timeline);

/* syscall_names.c */

/* NULL if the number has no name on the source's architecture. */
const char *pt_syscall_name(struct pt_timeline_source *source, enum pt_abi abi, uint64_t number);

/* abi.c: telling a 32-bit program from a 64-bit one, which no record of a raw call does. */

/* The step is the entry of a raw call, whose third field has its arguments. */
void pt_abi_from_arguments(const struct pt_timeline_step *step);
pt_timeline_handler pt_timeline_map_record;
/* A record tells that the task is being given a new program. */
void pt_abi_exec_begins(struct pt_life *life);
/* Whether the step's exit, with that number, is of an exec that succeeded. If so, learn from it. */
bool pt_abi_exec_ends(const struct pt_timeline_step *step, uint64_t number);

/* stacks.c: ftrace's stacks, and the names of kernel functions. */

/* The name lasts as long as the timeline. */
int pt_kernel_function(struct pt_timeline_source *source, uint64_t address, const char **name,
		       struct pmutrace_error **err);
pt_timeline_handler pt_timeline_kernel_stack, pt_timeline_user_stack;
/* Let a stack that follows go to the step's event. */
void pt_wish_make(const struct pt_timeline_step *step);
/* No more of this stack will come: tell of it, and forget the wish. */
void pt_wish_settle(struct pt_timeline *timeline, struct pt_stack_wish *wish);

/* slices.c: system calls, interrupts and kernel functions. */

/* The variant of the first two is an enum pt_pair. */
pt_timeline_handler pt_timeline_enter, pt_timeline_exit, pt_timeline_call, pt_timeline_return,
	pt_timeline_function;
/* End all that is open. edges says why: 0 for the task's own end. */
void pt_slices_end(struct pt_timeline *timeline, struct pt_life *life, uint64_t time,
		   uint8_t edges);

/* marks.c: what applications write. */

pt_timeline_handler pt_timeline_print, pt_timeline_printk;
void pt_spans_end(struct pt_timeline *timeline, struct pt_life *life, uint64_t time, uint8_t edges);

/* requests.c: block requests. */

pt_timeline_handler pt_timeline_queue, pt_timeline_issue, pt_timeline_requeue, pt_timeline_complete;
void pt_requests_end(struct pt_timeline *timeline, uint64_t time, uint8_t edges);

/* lives.c: tasks that are created, named and ended. */

enum pt_birth {
	PT_BIRTH_FORK, /* sched_process_fork */
	PT_BIRTH_TASK, /* task_newtask, or perf's record */
	PT_BIRTH_WAKEUP, /* sched_wakeup_new */
};

/* The task whose id is the nth field, and whose name is the next. */
struct pt_life *pt_step_named_life(const struct pt_timeline_step *step, int n);
/* Our own traces know every name that a task had, whichever events they hold. */
void pt_step_follow_name(const struct pt_timeline_step *step);
void pt_life_end(struct pt_timeline *timeline, struct pt_life *life, uint64_t time);
/* The variant of the first is an enum pt_birth. */
pt_timeline_handler pt_timeline_birth, pt_timeline_exec, pt_timeline_exiting;
pt_timeline_handler pt_timeline_fork_record, pt_timeline_name_record, pt_timeline_exit_record;

/* sched.c: switches and wake-ups. */

enum pt_wake {
	PT_WAKE_BEGINS, /* sched_waking, in the waker's context */
	PT_WAKE_ENDS, /* sched_wakeup, in any */
};

/* The variant of the second is an enum pt_wake. */
pt_timeline_handler pt_timeline_switch, pt_timeline_wake, pt_timeline_migrate,
	pt_timeline_switch_record;

/* losses.c */

pt_timeline_handler pt_timeline_lost;
/* Take in the losses that the reader has announced, and the surveyed ones before a record's time.
 */
void pt_losses_foresee(struct pt_timeline_source *source, uint64_t time);

/* loss_survey.c */

/* Read a clone of a perf.data source to its end, for the source's surveyed_losses. */
int pt_survey_losses(struct pt_timeline_source *source, struct pmutrace_reader *clone,
		     struct pmutrace_error **err);

/* events.c */

/* Work out what the event of the record, which is met for the first time, means. */
int pt_timeline_classify(struct pt_timeline_source *source, const struct pmutrace_record *record,
			 struct pt_timeline_event *event, struct pmutrace_error **err);
