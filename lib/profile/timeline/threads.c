// SPDX-License-Identifier: MIT
/* From a timeline's tasks to a profile's threads. A perf source's own records make those itself. */
#include "profile/timeline/state.h"

/* A CPU's track is a thread of process 0, with an id that no task can have. */
#define FIRST_CPU_TID (1 << 30)

uint32_t pt_cpu_thread(struct pmutrace_profile *profile, int32_t cpu)
{
	uint32_t index =
		pt_profile_thread(profile, 0, FIRST_CPU_TID + (cpu & (FIRST_CPU_TID - 1)), 0);

	if (index && !profile->threads.items[index].name)
		profile->threads.items[index].name = pt_profile_format(profile, "CPU %d", cpu);
	return index;
}

uint32_t pt_task_thread(struct pt_timeline_import *import, const struct pt_timeline_task *task,
			uint64_t time)
{
	struct pmutrace_profile *profile = import->profile;

	if (!task->tid)
		return pt_cpu_thread(profile, task->idle_cpu);

	uint32_t index = import->is_perf && task->pid > 0 ?
				 pt_profile_thread(profile, task->pid, task->tid, time) :
				 pt_profile_task(profile, task->tid, time);

	if (pt_unlikely(!profile->threads.items[index].name) && index)
		profile->threads.items[index].name = pt_profile_string(profile, task->comm);
	return index;
}

/* A trace's own idea of a thread gives way to that of a perf source. */
static void start_traced(struct pmutrace_profile *profile, const struct pt_timeline_task *task,
			 int32_t pid, bool guessed, uint64_t time)
{
	uint32_t index = pt_profile_start_thread(profile, pid, task->tid, time);
	struct pt_thread *thread = &profile->threads.items[index];

	if (!index)
		return;
	thread->traced = true;
	thread->guessed = guessed;
	thread->name = pt_profile_string(profile, task->comm);
}

/* A task's note only says that a record has given it its name. */
void pt_import_task_change(void *context, struct pt_timeline_task *task, enum pt_task_change change,
			   uint64_t time)
{
	struct pt_timeline_import *import = context;
	struct pmutrace_profile *profile = import->profile;

	if (change == PT_TASK_DROPPED || !task->tid ||
	    (import->is_perf && task->pid > 0 &&
	     pt_map_get(&profile->thread_by_tid, task->tid) == PT_NONE))
		return;

	uint32_t index = pt_profile_task(profile, task->tid, time);
	struct pt_thread *thread = &profile->threads.items[index];
	bool was_named = task->note;

	if (change != PT_TASK_JOINED)
		task->note = import;
	if (change == PT_TASK_JOINED)
		pt_profile_join(profile, index, task->pid, time);
	else if (!index || !thread->traced)
		return;
	else if (change == PT_TASK_EXITED)
		thread->end = time;
	/* Its id has been used before. */
	else if (change == PT_TASK_CREATED && thread->end && thread->end <= time)
		start_traced(profile, task, task->tid, true, time);
	/* What ran before an exec keeps its name. */
	else if (change == PT_TASK_EXECUTED && was_named)
		start_traced(profile, task, thread->pid, false, time);
	else if (*task->comm)
		thread->name = pt_profile_string(profile, task->comm);
}
