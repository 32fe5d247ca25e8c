// SPDX-License-Identifier: MIT
/* From the scheduler's events to the states of tasks, their names and their lives. */
#include <sched.h>

#include "profile/import_trace.h"

/* The bits of prev_state. The last two are of kernels before 4.14, which gave the raw state. */
#define INTERRUPTIBLE 0x01
#define UNINTERRUPTIBLE 0x02
#define STOPPED 0x0c
#define EXITED 0x30
#define OLD_DEAD 0x40
#define OLD_NO_LOAD 0x400
#define MODERN_PREEMPTED 0x100
#define LONGEST_COMM 15

static const struct {
	const char *name;
	enum pt_trace_kind kind;
	enum pt_category category;
} states[] = {
	[PT_TASK_RUNNING] = { "Running", PT_KIND_RUNNING, PT_CATEGORY_RUNNING },
	[PT_TASK_RUNNABLE] = { "Runnable", PT_KIND_RUNNABLE, PT_CATEGORY_RUNNABLE },
	[PT_TASK_SLEEPING] = { "Sleeping", PT_KIND_SLEEPING, PT_CATEGORY_SLEEPING },
};

static struct pt_thread *thread_at(struct pt_trace_timeline *timeline,
				   const struct pt_trace_task *task, uint64_t time)
{
	uint32_t index = pt_trace_thread(timeline, task, time);

	return &timeline->profile->threads.items[index];
}

static void add_wait(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
		     uint64_t end)
{
	struct pmutrace_profile *profile = timeline->profile;
	const char *name = task->state == PT_TASK_SLEEPING ? "[sleeping]" : "[runnable]";
	struct pt_stack_frame frame = {
		.function = pt_profile_function(profile, pt_profile_string(profile, name), 0, 0),
		.category = states[task->state].category,
	};
	uint32_t event = pt_profile_event(profile, pt_profile_string(profile, "off-cpu"),
					  PMUTRACE_WEIGHT_NS);

	pt_profile_sample(
		profile, pt_trace_thread(timeline, task, task->since), event, task->since,
		pt_profile_push(profile, task->state_stack, pt_profile_frame(profile, &frame)),
		end - task->since);
}

static void add_state(struct pt_trace_timeline *timeline, struct pt_trace_task *task, uint64_t end,
		      uint8_t phase, bool cut)
{
	struct pmutrace_profile *profile = timeline->profile;
	struct pt_marker marker = { .start = task->since,
				    .end = PT_MAX(end, task->since),
				    .name = pt_profile_string(profile, states[task->state].name),
				    .stack = task->state_stack,
				    .phase = phase };

	if (cut)
		marker.name = pt_trace_cut_name(profile, marker.name);
	pt_trace_marker(timeline, task, states[task->state].kind, marker, task->state_values);
	if (task->state == PT_TASK_RUNNING) {
		struct pt_trace_task *cpu =
			pt_trace_task(timeline, 0, (int32_t)task->state_values[0]);

		marker.name = task->comm ?: marker.name;
		if (cpu)
			pt_trace_marker(timeline, cpu, PT_KIND_ON_CPU, marker,
					(uint64_t[]){ task->tid });
	} else if (pt_import_takes_waits(timeline->import)) {
		add_wait(timeline, task, marker.end);
	}
}

void pt_trace_end_state(struct pt_trace_timeline *timeline, struct pt_trace_task *task,
			uint64_t time, enum pt_ending ending)
{
	/* In a trace that lacks switches, only a task whose own are all there is known to last. */
	bool doubtful = task->contradicted || (timeline->contradicted && !task->switched);

	if (task->state && !(doubtful && ending == PT_END_OF_TRACE))
		add_state(timeline, task, time,
			  ending == PT_END_OF_TRACE ? PT_MARKER_UNFINISHED : PT_MARKER_INTERVAL,
			  ending == PT_END_AT_GAP);
	task->state = PT_TASK_UNKNOWN;
}

static void enter_state(struct pt_trace_step *step, struct pt_trace_task *task,
			enum pt_task_state state, uint64_t first, uint64_t second)
{
	if (task->is_cpu)
		return;
	if (task->state)
		add_state(step->timeline, task, step->time, PT_MARKER_INTERVAL, false);
	task->state = state;
	task->since = step->time;
	task->state_stack = 0;
	task->state_values[0] = first;
	task->state_values[1] = second;
}

/* The events contradict the task's state, so its end was not recorded and its length is unknown. */
static void forget_state(struct pt_trace_step *step, struct pt_trace_task *task)
{
	task->state = PT_TASK_UNKNOWN;
	/* Before its first switch, a task that was woken may have been running all along. */
	task->contradicted = task->switched;
	if (!task->switched || step->timeline->contradicted)
		return;
	step->timeline->contradicted = true;
	pt_profile_note(step->profile,
			"Some switches are not in the trace: if it followed or filtered tasks, the "
			"states of the other tasks are incomplete");
}

static void set_name(struct pt_trace_step *step, struct pt_trace_task *task, struct pt_span name)
{
	const char *known = pt_string_at(step->profile, task->comm);

	if (task->is_cpu || !name.size ||
	    (!strncmp(known, name.data, name.size) && !known[name.size]))
		return;
	task->comm = pt_profile_bytes(step->profile, name.data, name.size);
	task->named = true;

	struct pt_thread *thread = thread_at(step->timeline, task, step->time);

	if (thread->traced || !thread->name)
		thread->name = task->comm;
}

/* The task whose id is the nth field, and whose name is the next. */
static struct pt_trace_task *named_task(struct pt_trace_step *step, int n)
{
	struct pt_trace_task *task = pt_trace_task(
		step->timeline, (int32_t)pt_trace_integer(step, n), step->record->cpu);

	if (task)
		set_name(step, task, pt_trace_string(step, n + 1));
	return task;
}

static bool runs_here(const struct pt_trace_step *step, const struct pt_trace_task *task)
{
	return task->state == PT_TASK_RUNNING &&
	       task->state_values[0] == (uint64_t)step->record->cpu;
}

static const char *sleep_name(uint64_t state)
{
	if (state & INTERRUPTIBLE)
		return "interruptible";
	if ((state & UNINTERRUPTIBLE) && !(state & OLD_NO_LOAD))
		return "uninterruptible";
	return state & STOPPED ? "stopped" : "idle";
}

static void switch_out(struct pt_trace_step *step, struct pt_trace_task *prev,
		       const struct pt_trace_task *next)
{
	struct pmutrace_profile *profile = step->profile;
	uint64_t preempted = step->event->preempted, state = pt_trace_integer(step, 2);
	uint64_t dead = EXITED | (preempted > MODERN_PREEMPTED ? OLD_DEAD : 0);

	if (prev->state && !runs_here(step, prev))
		forget_state(step, prev);
	if (!state || (state & preempted)) {
		enter_state(step, prev, PT_TASK_RUNNABLE, pt_profile_string(profile, "preempted"),
			    next->comm);
	} else if (state & dead) {
		enter_state(step, prev, PT_TASK_UNKNOWN, 0, 0);
		pt_trace_end_spans(step->timeline, prev, step->time, PT_END_OF_TASK);
		prev->died = step->time;
	} else {
		enter_state(step, prev, PT_TASK_SLEEPING,
			    pt_profile_string(profile, sleep_name(state)), 0);
	}
	step->wish->open = &prev->state_stack;
}

int pt_trace_switch(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_trace_task *prev = named_task(step, 0), *next = named_task(step, 3);
	struct pt_trace_task *expected = step->cpu->running;

	if (!prev || !next)
		return pt_no_memory(err);
	if (expected && expected != prev && runs_here(step, expected))
		forget_state(step, expected);
	switch_out(step, prev, next);
	if (next->state == PT_TASK_RUNNING)
		forget_state(step, next);
	enter_state(step, next, PT_TASK_RUNNING, step->record->cpu, 0);
	step->cpu->running = next;
	step->timeline->switches = prev->switched = next->switched = true;
	return 0;
}

int pt_trace_wakeup(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_trace_task *task = named_task(step, 0);

	if (!task)
		return pt_no_memory(err);

	if (task->state == PT_TASK_SLEEPING ||
	    (!task->state && task != step->task && step->timeline->switches)) {
		uint32_t waker = step->task->comm;

		if (step->wish != step->cpu->wishes)
			waker = pt_profile_string(step->profile, "an interrupt");
		enter_state(step, task, PT_TASK_RUNNABLE, pt_profile_string(step->profile, "woken"),
			    waker);
	}
	return pt_trace_plain(step, err);
}

int pt_trace_fork(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = step->profile;
	struct pt_trace_task *child = pt_trace_task(
		step->timeline, (int32_t)pt_trace_integer(step, 0), step->record->cpu);

	if (!child)
		return pt_no_memory(err);
	if (child->is_cpu)
		return pt_trace_plain(step, err);
	/* The id has been used before, and no other source has said so. */
	if (child->died && thread_at(step->timeline, child, step->time)->start < child->died) {
		uint32_t index =
			pt_profile_start_thread(profile, child->tid, child->tid, step->time);

		profile->threads.items[index].traced = profile->threads.items[index].guessed = true;
		child->comm = 0;
	}
	child->died = 0;
	set_name(step, child, pt_trace_string(step, 1));
	/* The name is the parent's, which an exec may change unseen. */
	child->named = false;
	if (pt_trace_integer(step, 2) & CLONE_THREAD)
		pt_profile_join(profile, pt_trace_thread(step->timeline, child, step->time),
				thread_at(step->timeline, step->task, step->time)->pid, step->time);
	return pt_trace_plain(step, err);
}

/* What ran before an exec keeps its name. */
int pt_trace_exec(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_thread *thread = thread_at(step->timeline, step->task, step->time);
	struct pt_span name = pt_trace_string(step, 0);
	const char *slash = memrchr(name.data, '/', name.size);

	if (step->task->is_cpu)
		return pt_trace_plain(step, err);
	if (thread->traced && step->task->comm) {
		uint32_t index = pt_profile_start_thread(step->profile, thread->pid, thread->tid,
							 step->time);

		step->profile->threads.items[index].traced = true;
		step->task->comm = 0;
	}
	if (slash)
		name = (struct pt_span){ slash + 1, name.data + name.size - slash - 1 };
	name.size = PT_MIN(name.size, LONGEST_COMM);
	set_name(step, step->task, name);
	return pt_trace_plain(step, err);
}

int pt_trace_rename(struct pt_trace_step *step, struct pmutrace_error **err)
{
	return named_task(step, 0) ? pt_trace_plain(step, err) : pt_no_memory(err);
}
