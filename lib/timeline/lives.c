// SPDX-License-Identifier: MIT
/* Tasks that are created, named and ended, as tracepoints and perf's own records tell it. */
#include <sched.h>

#include "timeline/state.h"

static void rename_life(const struct pt_timeline_step *step, struct pt_life *life,
			struct pt_span name)
{
	if (!life->task.tid || !name.size || (!pt_life_set_comm(life, name) && life->named))
		return;
	life->named = true;
	pt_life_tell(step->timeline, life, PT_TASK_RENAMED, step->time);
}

struct pt_life *pt_step_named_life(const struct pt_timeline_step *step, int n)
{
	int32_t tid = (int32_t)pt_step_integer(step, n);
	struct pt_life *life = tid == step->life->task.tid && !step->life->ended ?
				       step->life :
				       pt_life_of(step, tid);
	struct pt_span name = pt_step_bytes(step, n + 1);

	/* The kernel mostly pads a name with zeros, which spares measuring it. */
	if (life && life->task.tid &&
	    !(life->named && name.size == PT_COMM_SIZE &&
	      !memcmp(name.data, life->task.comm, PT_COMM_SIZE)))
		rename_life(step, life, pt_step_string(step, n + 1));
	return life;
}

void pt_step_follow_name(const struct pt_timeline_step *step)
{
	const struct pt_naming *naming = pt_task_history_at(
		&step->source->reader->history, step->life->task.tid, step->record->time);

	if (naming && naming->name)
		rename_life(step, step->life,
			    (struct pt_span){ naming->name, strlen(naming->name) });
}

void pt_life_end(struct pt_timeline *timeline, struct pt_life *life, uint64_t time)
{
	time = PT_MAX(time, life->now.start);
	pt_stretch_next(timeline, life, time, PT_STATE_UNKNOWN);
	pt_slices_end(timeline, life, time, 0);
	pt_spans_end(timeline, life, time, 0);
	pt_life_tell(timeline, life, PT_TASK_EXITED, time);
	pt_life_retire(timeline, life, time);
}

/* The task's own last records are missing. */
static void end_unseen(const struct pt_timeline_step *step, struct pt_life *life)
{
	if (life->ended)
		return;
	life->now.state = PT_STATE_UNKNOWN;
	pt_slices_end(step->timeline, life, life->now.start, PT_END_LOST);
	pt_spans_end(step->timeline, life, life->now.start, PT_END_LOST);
	pt_life_end(step->timeline, life, life->now.start ?: life->first);
}

/* Up to four records tell of one birth. NULL if memory ran out. */
static struct pt_life *give_birth(struct pt_timeline_step *step, int32_t tid,
				  const struct pt_life *parent, enum pt_birth how)
{
	struct pt_timeline *timeline = step->timeline;
	struct pt_life *child = pt_life_of(step, tid);

	if (!child || !child->task.tid || child == parent)
		return child;
	if (!child->ended && (child->now.flags & PT_STRETCH_NEWBORN)) {
		step->wakes = child->forked_only && how == PT_BIRTH_WAKEUP;
		if (step->wakes)
			child->first = child->now.start = step->time;
		child->forked_only &= !step->wakes;
		return child;
	}
	if (child->seen || child->ended) {
		end_unseen(step, child);
		child = pt_life_add(step->source, tid);
		if (!child)
			return NULL;
	}
	child->first = child->now.start = step->time;
	child->seen = child->born = true;
	child->abi = parent->abi;
	child->now.state = PT_STATE_RUNNABLE;
	child->now.flags = PT_STRETCH_NEWBORN;
	child->now.waker = pt_life_party(parent);
	child->forked_only = how == PT_BIRTH_FORK;
	step->wakes = !child->forked_only;
	/* A source's last name for it is better than its parent's, which an exec may change unseen.
	 */
	if (!*child->task.comm)
		memcpy(child->task.comm, parent->task.comm, PT_COMM_SIZE);
	pt_life_tell(timeline, child, PT_TASK_CREATED, step->time);
	return child;
}

int pt_timeline_birth(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_life *parent = step->life;
	struct pt_life *child =
		give_birth(step, (int32_t)pt_step_integer(step, 0), parent, step->event->variant);

	if (!child)
		return pt_no_memory(err);
	if (!*child->task.comm)
		rename_life(step, child, pt_step_string(step, 1));
	if (step->event->fields[2] && !(pt_step_integer(step, 2) & CLONE_THREAD))
		pt_life_join(step->timeline, child, child->task.tid, step->time);
	else if (step->event->fields[2])
		pt_life_join(step->timeline, child,
			     parent->task.pid > 0 ? parent->task.pid : parent->task.tid,
			     step->time);
	return pt_timeline_plain(step, err);
}

/* A thread that executes a program ends the others, and takes the id of the process. */
int pt_timeline_exec(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_span name = pt_step_string(step, 0);
	const char *slash = memrchr(name.data, '/', name.size);
	int32_t old_tid = (int32_t)pt_step_integer(step, 1);

	if (old_tid > 0 && old_tid != step->life->task.tid) {
		struct pt_life *old = pt_life_of(step, old_tid);

		if (old && !old->ended)
			pt_life_end(step->timeline, old, step->time);
	}
	if (step->life->ended)
		step->life = pt_life_add(step->source, step->life->task.tid);
	if (!step->life)
		return pt_no_memory(err);
	pt_abi_exec_begins(step->life);
	if (slash)
		name = (struct pt_span){ slash + 1, name.data + name.size - slash - 1 };
	if (step->life->task.tid) {
		pt_life_set_comm(step->life, name);
		step->life->named = true;
		pt_life_tell(step->timeline, step->life, PT_TASK_EXECUTED, step->time);
	}
	return pt_timeline_plain(step, err);
}

/* A task runs on for a moment after it exits. It ends here unless its last switch will come. */
static void exit_life(const struct pt_timeline_step *step)
{
	struct pt_life *life = step->life;

	if (!life->task.tid || life->ended || step->timeline->facts.last_switches)
		return;
	pt_stretch_runs(step);
	pt_life_end(step->timeline, life, step->time);
	life->awaits_last_switch = true;
}

int pt_timeline_exiting(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	if (!pt_step_named_life(step, 0))
		return pt_no_memory(err);
	PT_TRY(pt_timeline_plain(step, err));
	/* In a trace, the first switch may be yet to come. */
	if (step->event->sampled)
		exit_life(step);
	return 0;
}

int pt_timeline_exit_record(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	exit_life(step);
	return 0;
}

/* A perf source begins with made-up records of the tasks that exist. */
static bool is_census(const struct pt_timeline_step *step)
{
	return !step->source->first || step->time <= step->source->first;
}

static void meet(const struct pt_timeline_step *step, struct pt_life *life, bool starts)
{
	enum pt_members members = step->timeline->choice.members;

	life->followed = true;
	pt_life_join(step->timeline, life, step->record->pid, step->time);
	if (members == PT_MEMBERS_TOLD || (members == PT_MEMBERS_EXECUTED && starts))
		pt_life_make_member(step->timeline, life, starts ? step->time : 0);
}

int pt_timeline_fork_record(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = step->record->detail;
	struct pt_life *parent = is_census(step) ? NULL : pt_life_of(step, task->parent_tid);
	struct pt_life *child =
		parent ? give_birth(step, step->record->tid, parent, PT_BIRTH_TASK) : step->life;

	if (!child)
		return pt_no_memory(err);
	meet(step, child, parent);
	return 0;
}

int pt_timeline_name_record(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = step->record->detail;
	bool exec = step->record->flags & PMUTRACE_RECORD_EXEC;

	if (step->life->ended && exec)
		step->life = pt_life_add(step->source, step->life->task.tid);

	struct pt_life *life = step->life;

	if (!life)
		return pt_no_memory(err);
	/* perf lists the kernel's own threads only if it records every task. */
	if (is_census(step) && life->task.tid == 2 && task->name && !strcmp(task->name, "kthreadd"))
		step->source->scope = step->source->scope ?: PT_SCOPE_MACHINE;
	meet(step, life, exec);
	if (exec)
		pt_abi_exec_begins(life);
	if (task->name)
		rename_life(step, life, (struct pt_span){ task->name, strlen(task->name) });
	/* A command is recorded from its exec on. */
	if (exec && !life->seen && life->task.tid) {
		life->first = life->now.start = step->time;
		life->seen = true;
		life->now.state = PT_STATE_RUNNING;
		life->now.cpu = step->record->cpu;
		life->now.edges = PT_BEGAN_EARLIER;
	}
	return 0;
}
