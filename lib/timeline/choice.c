// SPDX-License-Identifier: MIT
/* What a timeline's listener is told of. */
#include "base/ascii.h"
#include "timeline/state.h"

/* A name such as "GET /a[1]" is found as it is written, too. */
bool pt_choice_names(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || pt_glob(pattern, name, false);
}

static bool lists(const int32_t *ids, size_t count, int32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

static bool has_name(const struct pt_timeline *timeline, const struct pt_timeline_task *task)
{
	const char *pattern = timeline->choice.comm;

	if (pt_choice_names(pattern, task->comm))
		return true;

	uint32_t leader =
		task->pid == task->tid ? PT_NONE : pt_map_get(&timeline->life_index, task->pid);

	return leader != PT_NONE &&
	       pt_choice_names(pattern, timeline->lives.items[leader]->task.comm);
}

bool pt_choice_has_task(const struct pt_timeline *timeline, const struct pt_timeline_task *task)
{
	const struct pt_timeline_choice *choice = &timeline->choice;

	if (choice->comm && !has_name(timeline, task))
		return false;
	return (!choice->pid_count && !choice->tid_count) ||
	       lists(choice->pids, choice->pid_count, task->pid > 0 ? task->pid : task->tid) ||
	       lists(choice->tids, choice->tid_count, task->tid);
}

bool pt_step_shown(const struct pt_timeline_step *step)
{
	const struct pt_timeline_choice *choice = &step->timeline->choice;

	return step->time >= choice->start && step->time <= choice->end &&
	       pt_choice_has_cpu(choice, step->record->cpu) &&
	       pt_life_shown(step->timeline, step->life);
}

void pt_step_tell(const struct pt_timeline_step *step, struct pt_moment moment)
{
	struct pt_timeline *timeline = step->timeline;

	if (!timeline->listener.moment || !pt_step_shown(step))
		return;
	moment.task = &step->life->task;
	moment.time = step->time;
	moment.record = step->record;
	moment.format = step->event->format;
	moment.stack = step->stack.stack;
	timeline->listener.moment(timeline->context, &moment);
	if (step->wish)
		step->wish->late.tag = moment.tag;
}

void pt_step_tell_record(const struct pt_timeline_step *step)
{
	struct pt_timeline *timeline = step->timeline;
	const struct pt_timeline_choice *choice = &timeline->choice;
	struct pt_moment moment = { .task = &step->life->task,
				    .time = step->time,
				    .record = step->record,
				    .format = step->event ? step->event->format : NULL,
				    .stack = step->stack.stack,
				    .task_ended = step->life->ended,
				    .repeats = step->repeats,
				    .wakes = step->wakes };

	if (step->time >= choice->start && step->time <= choice->end &&
	    pt_choice_has_cpu(choice, step->record->cpu))
		timeline->listener.record(timeline->context, &moment);
}

uint32_t pt_count_ties(const struct pt_timeline *timeline, const struct pt_open_call *open,
		       size_t count, uint64_t start)
{
	uint32_t ties = 0;

	start = PT_MAX(start, timeline->choice.start);
	while (ties < count &&
	       PT_MAX(open[count - 1 - ties].start, timeline->choice.start) == start)
		ties++;
	return ties;
}

int pt_timeline_plain(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	if (step->timeline->listener.moment)
		pt_step_tell(step, (struct pt_moment){ .kind = PT_MOMENT_EVENT });
	return 0;
}
