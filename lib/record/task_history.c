// SPDX-License-Identifier: MIT
#include "record/task_history.h"

#include <string.h>

static struct pt_task_past *find_or_add(struct pt_task_history *history, int32_t tid)
{
	uint32_t index = pt_map_get(&history->index, (uint32_t)tid);

	if (index != PT_NONE)
		return &history->tasks.items[index];

	/* Most tasks have one name, or two with an exec, and a vector would start with eight. */
	struct pt_task_past task = { tid, { calloc(2, sizeof(struct pt_naming)), .capacity = 2 } };

	if (!task.namings.items || !pt_vec_reserve(&history->tasks, 1) ||
	    !pt_map_set(&history->index, (uint32_t)tid, history->tasks.count)) {
		free(task.namings.items);
		return NULL;
	}
	history->tasks.items[history->tasks.count] = task;
	return &history->tasks.items[history->tasks.count++];
}

bool pt_task_history_add(struct pt_task_history *history, int32_t tid, struct pt_naming naming)
{
	uint32_t number = pt_intern_add(&history->names, naming.name, strlen(naming.name));
	struct pt_task_past *task = number == PT_NONE ? NULL : find_or_add(history, tid);

	if (!task || !pt_vec_reserve(&task->namings, 1))
		return false;

	size_t at = pt_vec_after(&task->namings, time, naming.time);
	struct pt_naming *place = &task->namings.items[at];

	memmove(place + 1, place, (task->namings.count++ - at) * sizeof(*place));
	naming.name = history->names.all.items[number].bytes;
	*place = naming;
	history->namings++;
	task->gone = 0;
	return true;
}

static size_t index_at(const struct pt_task_past *task, uint64_t time)
{
	size_t after = pt_vec_after(&task->namings, time, time);

	return after ? after - 1 : 0;
}

const struct pt_naming *pt_task_history_at(const struct pt_task_history *history, int32_t tid,
					   uint64_t time)
{
	uint32_t index = pt_map_get(&history->index, (uint32_t)tid);

	if (index == PT_NONE)
		return NULL;

	const struct pt_task_past *task = &history->tasks.items[index];

	return &task->namings.items[index_at(task, time)];
}

static void drop_task(struct pt_task_history *history, size_t index)
{
	struct pt_task_past *task = &history->tasks.items[index];

	history->namings -= task->namings.count;
	pt_vec_free(&task->namings);
	pt_map_remove(&history->index, (uint32_t)task->tid);
	*task = history->tasks.items[--history->tasks.count];
	if (index < history->tasks.count)
		pt_map_probe(&history->index, (uint32_t)task->tid)->value = index;
}

void pt_task_history_forget(struct pt_task_history *history, uint64_t time)
{
	for (size_t i = history->tasks.count; i--;) {
		const struct pt_task_past *task = &history->tasks.items[i];

		if (task->gone && task->gone < time && !task->has_records)
			drop_task(history, i);
	}
	pt_vec_for_each (task, &history->tasks) {
		size_t dropped = index_at(task, time);

		task->namings.count -= dropped;
		history->namings -= dropped;
		memmove(task->namings.items, task->namings.items + dropped,
			task->namings.count * sizeof(*task->namings.items));
	}
}

void pt_task_history_free(struct pt_task_history *history)
{
	pt_vec_for_each (task, &history->tasks)
		pt_vec_free(&task->namings);
	pt_vec_free(&history->tasks);
	pt_map_free(&history->index);
	pt_intern_free(&history->names);
}
