/* SPDX-License-Identifier: MIT */
/*
 * What threads did, worked out from the records of any source as they stream by. A timeline keeps
 * only what is still open, and tells a listener of each thing as it ends:
 *
 *   stretch  a time that a thread spent in one state
 *   slice    a time between an entry and its exit: a system call, an interrupt, a kernel function,
 *            or a span that an application marked
 *   request  a block request, from its issue to its completion
 *   moment   a record that is none of these
 *
 * Times are nanoseconds. What crosses an edge of the recording or of the choice is clipped to it.
 */
#pragma once

#include "record/reader.h"
#include "stack/namer.h"

#define PT_COMM_SIZE 16

struct pt_timeline;
/* One reader's part in a timeline. */
struct pt_timeline_source;

enum pt_state {
	PT_STATE_UNKNOWN, /* records were lost, or the source does not follow the thread */
	PT_STATE_RUNNING,
	PT_STATE_RUNNABLE,
	PT_STATE_SLEEPING,
	PT_STATE_BLOCKED, /* uninterruptibly */
	PT_STATE_COUNT
};

/* How the ends of a stretch, a slice or a request differ from its real ones. */
enum pt_edge {
	PT_BEGAN_EARLIER = 1 << 0,
	PT_ENDS_LATER = 1 << 1,
	PT_END_LOST = 1 << 2, /* it is cut where a loss begins */
	PT_NO_LENGTH = 1 << 3, /* only one end is known, and it stands for both */
};

/* A thread from its creation to its end; or, with a tid of 0, a CPU's idle task. */
struct pt_timeline_task {
	int32_t tid;
	int32_t pid; /* or -1 */
	int32_t idle_cpu; /* of an idle task */
	char comm[PT_COMM_SIZE]; /* empty if unknown */
	void *note; /* the listener's, which it releases when the task ends */
};

/* Another thread that had a part in a stretch. Its tid is 0 if there is none. */
struct pt_party {
	int32_t tid;
	char comm[PT_COMM_SIZE];
};

/* An index in the timeline's stacks, or 0, and an enum pt_stack_end. */
struct pt_found_stack {
	uint32_t stack;
	uint8_t end;
};

enum pt_stretch_flag {
	PT_STRETCH_PREEMPTED = 1 << 0, /* runnable since it lost its CPU */
	PT_STRETCH_NEWBORN = 1 << 1, /* runnable since it was created */
	PT_STRETCH_BY_INTERRUPT = 1 << 2, /* an interrupt woke it, so it has no waker */
	PT_STRETCH_UNWOKEN = 1 << 3, /* no wake-up was recorded: it includes the wait for a CPU */
	PT_STRETCH_SAMPLED = 1 << 4, /* a sample was taken as it left its CPU */
	PT_STRETCH_TRACED = 1 << 5, /* the scheduler's tracepoints tell of it, not only perf */
	PT_STRETCH_STOPPED = 1 << 6, /* sleeping because of a signal or a debugger */
	PT_STRETCH_IDLE = 1 << 7, /* a kernel thread's sleep for want of work */
};

struct pt_stretch {
	struct pt_timeline_task *task;
	uint64_t start, end;
	enum pt_state state;
	uint8_t edges; /* enum pt_edge */
	uint8_t flags; /* enum pt_stretch_flag */
	int32_t cpu; /* on which it ran, or that it had left; or -1 */
	struct pt_found_stack stack; /* with which it left its CPU */
	struct pt_party waker; /* who ended this sleep, or the one before this wait for a CPU */
	struct pt_party rival; /* who had the CPU that it waited for */
	const char *syscall; /* that it was in, or NULL */
};

enum pt_slice_kind {
	PT_SLICE_SYSCALL,
	PT_SLICE_INTERRUPT,
	PT_SLICE_FUNCTION,
	PT_SLICE_SPAN,
};

struct pt_slice {
	struct pt_timeline_task *task;
	uint64_t start, end;
	enum pt_slice_kind kind;
	uint8_t edges; /* enum pt_edge */
	bool has_result;
	bool sampled; /* by perf, and not traced by ftrace */
	bool entered; /* otherwise only its exit was recorded */
	bool chosen; /* a span that the choice names; any, if it names none */
	int64_t result;
	int64_t number; /* of a system call, or -1 */
	int32_t cpu; /* of a system call's or an interrupt's entry */
	uint32_t ties; /* the functions or spans around it that have the same start */
	const char *name; /* NULL for a span whose beginning was not recorded */
	uint32_t stack;
	/* With keeps_fields, a system call's or an interrupt's entry, or else its exit. */
	const struct pt_event_format *format;
	struct pt_span data;
};

struct pt_block_request {
	uint64_t start, end;
	uint8_t edges; /* enum pt_edge */
	uint32_t major, minor;
	const char *kind; /* "read", "write", "flush", "discard" or "other" */
	uint64_t bytes;
};

enum pt_moment_kind {
	PT_MOMENT_EVENT, /* one with no other meaning, or a wake-up, fork or exec */
	PT_MOMENT_SAMPLE, /* of a clock, or of cycles */
	PT_MOMENT_FAULT, /* as many page faults as the record's period */
	PT_MOMENT_MARK, /* an application's, with a name */
	PT_MOMENT_VALUE, /* an application's, with a name and a value */
	PT_MOMENT_FUNCTION, /* a kernel function, with its name and its caller's */
	PT_MOMENT_PRINTK, /* with its format as the name, if that is known */
	PT_MOMENT_STACK, /* ftrace recorded a stack with no event before it */
};

struct pt_moment {
	struct pt_timeline_task *task;
	uint64_t time;
	enum pt_moment_kind kind;
	const struct pmutrace_record *record;
	const struct pt_event_format *format; /* or NULL */
	struct pt_span name;
	const char *caller;
	double value;
	uint32_t stack; /* of a sample; ftrace's come later, as a struct pt_late_stack */
	uint64_t tag; /* the listener may set it, to find the moment again when its stack comes */
	/* These are only for the listener's record(). */
	bool repeats; /* another record has told of the same switch, or is in another buffer */
	bool task_ended; /* and has been dropped, though a few more records name it */
	bool wakes; /* it made a task runnable */
};

/* A stack that ftrace recorded after an event. */
struct pt_late_stack {
	int32_t pid, tid, cpu;
	uint64_t time; /* of the event */
	const char *event;
	uint64_t tag; /* of the event's moment, or 0 */
	uint32_t stack;
	uint8_t end; /* enum pt_stack_end, of the user's part */
};

/* Records of one CPU were lost. */
struct pt_gap {
	uint64_t start, end;
	uint8_t edges; /* enum pt_edge */
	const struct pmutrace_record *record;
	struct pt_timeline_task *task; /* that was running there, or NULL */
};

enum pt_task_change {
	PT_TASK_CREATED, /* its fork was recorded */
	PT_TASK_RENAMED,
	PT_TASK_EXECUTED, /* it runs a new program, and has that one's name */
	PT_TASK_JOINED, /* its process has become known */
	PT_TASK_EXITED,
	PT_TASK_DROPPED, /* the last that is heard of it, also of one that outlives the recording */
};

/* Any member may be NULL. What the arguments point to lasts until the call returns. */
struct pt_listener {
	void (*stretch)(void *context, const struct pt_stretch *stretch);
	void (*left_cpu)(void *context, struct pt_timeline_task *task);
	void (*slice)(void *context, const struct pt_slice *slice);
	/* With these two, every span has a beginning, and every stretch is cut at both its ends. */
	void (*span_begins)(void *context, struct pt_timeline_task *task);
	/* slice is NULL if the choice leaves the span out. */
	void (*span_ends)(void *context, struct pt_timeline_task *task,
			  const struct pt_slice *slice);
	void (*request)(void *context, const struct pt_block_request *request);
	/* Each trace event, sample and switch record of the chosen times and CPUs, once handled. */
	void (*record)(void *context, const struct pt_moment *moment);
	void (*moment)(void *context, struct pt_moment *moment);
	void (*late_stack)(void *context, const struct pt_late_stack *stack);
	void (*gap)(void *context, const struct pt_gap *gap);
	/* Told of every task, whatever the choice. */
	void (*task)(void *context, struct pt_timeline_task *task, enum pt_task_change change,
		     uint64_t time);
	bool keeps_fields;
};

/* Which threads belong to a live target, whose sampler is among the sources. */
enum pt_members {
	PT_MEMBERS_ALL,
	PT_MEMBERS_TOLD, /* those of which a perf source has any record */
	PT_MEMBERS_EXECUTED, /* likewise, but a held command only from its exec */
	PT_MEMBERS_SAMPLED, /* those of which it has a sample */
};

/* What a listener is told of. Zeroed, it is everything. What it points to is borrowed. */
struct pt_timeline_choice {
	uint64_t start, end; /* an end of 0 is none */
	const char *span; /* only the times inside spans of this name or pattern */
	const char *comm; /* a name or a pattern, of the thread or of its process */
	const int32_t *pids, *tids; /* a thread must be in one list, unless both are empty */
	size_t pid_count, tid_count;
	const struct pt_map *cpus; /* or NULL */
	enum pt_members members;
};

struct pt_timeline_options {
	const struct pt_listener *listener;
	void *context;
	struct pt_timeline_choice choice;
	struct pt_stacks *stacks; /* where ftrace's stacks go; NULL to pass them by */
	uint32_t symbolizer_flags; /* PMUTRACE_SYMBOLIZER_*, for the user part of those */
	const char *symfs; /* likewise; or NULL */
	/* A live sampler has switch records, even if none has come yet. */
	bool has_switches;
};

/* What the records so far have held. */
struct pt_timeline_facts {
	bool switches, wakeups, syscalls, requests, spans, chosen_spans, faults;
	bool last_switches; /* that in which a task leaves its CPU for good */
	bool missing_switches; /* some contradict others, or the source follows only some tasks */
	bool too_deep; /* spans were nested too deep, and given as moments */
	uint64_t losses; /* places, not records */
};

#define PT_DEEPEST_SLICE 1024

/* Whether a MAP record matters: its place shows a 32-bit program. On Arm, one may have no vdso. */
static inline bool pt_timeline_takes_map(const struct pmutrace_record *record)
{
	const struct pmutrace_record_map *map = record->detail;

	return record->tid > 0 && map && map->path &&
	       (!strcmp(map->path, "[vdso]") || !strcmp(map->path, "[sigpage]"));
}

int pt_timeline_new(const struct pt_timeline_options *options, struct pt_timeline **timeline,
		    struct pmutrace_error **err);
/* Tells the listener that the remaining tasks are dropped, and of nothing else. */
void pt_timeline_free(struct pt_timeline *timeline);

/* The reader is borrowed. clock_hz is the rate of its times, or 0 if they are nanoseconds. */
int pt_timeline_add_source(struct pt_timeline *timeline, struct pmutrace_reader *reader,
			   uint64_t clock_hz, struct pt_timeline_source **source,
			   struct pmutrace_error **err);
/* Before the first record: look ahead in a file, for whose switches it has and where it lost any.
 */
int pt_timeline_survey(struct pt_timeline_source *source, struct pmutrace_error **err);
/*
 * Take a source's next record. Those of all sources must come in time order, or nearly. The caller
 * finds a sample's stack; for other records it is empty.
 */
int pt_timeline_add(struct pt_timeline_source *source, const struct pmutrace_record *record,
		    struct pt_found_stack stack, struct pmutrace_error **err);
/* The source had a record of that time which was not added. */
void pt_timeline_extend(struct pt_timeline_source *source, uint64_t record_time);
/* No more will come from the source. After the last one, all that is open has ended. */
int pt_timeline_end_source(struct pt_timeline_source *source, struct pmutrace_error **err);

/* Tell of every open wait as if it ended then. It is told of again, from the same start. */
void pt_timeline_peek(struct pt_timeline *timeline, uint64_t time);
/* Forget what lies before that time of every open wait. */
void pt_timeline_skip(struct pt_timeline *timeline, uint64_t time);
/* Call renumber for each stack that is held, after the timeline's stacks were rebuilt. */
void pt_timeline_renumber(struct pt_timeline *timeline,
			  uint32_t (*renumber)(void *context, uint32_t stack), void *context);
const struct pt_timeline_facts *pt_timeline_facts(const struct pt_timeline *timeline);
/* The bits of sched_switch's prev_state since Linux 4.14. With none, the task could run on. */
enum pt_prev_state {
	PT_PREV_INTERRUPTIBLE = 0x01,
	PT_PREV_UNINTERRUPTIBLE = 0x02,
	PT_PREV_STOPPED = 0x04,
	PT_PREV_TRACED = 0x08,
	PT_PREV_DEAD = 0x10,
	PT_PREV_ZOMBIE = 0x20,
	PT_PREV_PARKED = 0x40,
	PT_PREV_IDLE = 0x80,
	PT_PREV_PREEMPTED = 0x100,
};

/* The bit that means a preemption in that sched_switch, which tells the kernel's age. */
uint64_t pt_preempted_bit(const struct pt_event_format *format);
/* A prev_state of any kernel, as one enum pt_prev_state or 0. */
unsigned int pt_prev_state(uint64_t raw, uint64_t preempted_bit);
/* "running", "runnable", "sleeping", "blocked" or "unknown". */
const char *pt_state_name(enum pt_state state);
