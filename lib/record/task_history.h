/* SPDX-License-Identifier: MIT */
/* What each thread id was called over time: threads are renamed, and their ids are reused. */
#pragma once

#include "base/intern.h"

struct pt_naming {
	uint64_t time; /* from which the name holds; the first also holds before that */
	const char *name; /* lasts as long as the history */
	int32_t pid; /* of its process, or 0 if that is not known */
	bool followed; /* a tracer follows the task because it descends from one of the target's */
};

struct pt_task_past {
	int32_t tid;
	PT_VEC(struct pt_naming) namings; /* by time; never empty */
	uint64_t gone; /* a time by which it had ended, or 0 if none is known */
	bool has_records; /* so its last name is kept even then */
};

/* Starts zeroed. */
struct pt_task_history {
	PT_VEC(struct pt_task_past) tasks;
	struct pt_map index; /* from a tid to its place in tasks */
	struct pt_intern names;
	size_t namings; /* of all tasks */
	const struct pt_map *stored; /* if not NULL, the only tids whose names a file may have */
};

static inline bool pt_task_history_stores(const struct pt_task_history *history, int32_t tid)
{
	return !history->stored || pt_map_get(history->stored, (uint32_t)tid) != PT_NONE;
}

/* In any order, but fastest in time order. The name is copied. False if memory ran out. */
bool pt_task_history_add(struct pt_task_history *history, int32_t tid, struct pt_naming naming);
/* NULL if the thread is unknown. The pointer lasts until the history changes. */
const struct pt_naming *pt_task_history_at(const struct pt_task_history *history, int32_t tid,
					   uint64_t time);
/* Drop the names that had been replaced by that time, and the tasks that were gone. */
void pt_task_history_forget(struct pt_task_history *history, uint64_t time);
void pt_task_history_free(struct pt_task_history *history);

/* The same, but zeroed if the thread is unknown. */
static inline struct pt_naming pt_task_history_get(const struct pt_task_history *history,
						   int32_t tid, uint64_t time)
{
	const struct pt_naming *naming = pt_task_history_at(history, tid, time);

	return naming ? *naming : (struct pt_naming){ 0 };
}

static inline void pt_task_history_note_record(struct pt_task_history *history, int32_t tid)
{
	uint32_t index = pt_map_get(&history->index, (uint32_t)tid);

	if (index != PT_NONE)
		history->tasks.items[index].has_records = true;
}

static inline const char *pt_task_last_name(const struct pt_task_past *task)
{
	return task->namings.items[task->namings.count - 1].name;
}
