// SPDX-License-Identifier: MIT
/* Following tasks and their address spaces through the records. */
#include "profile/import.h"

int pt_import_map(struct pt_import *import, const struct pmutrace_record *record,
		  struct pmutrace_error **err)
{
	return pt_symbolizer_observe(import->symbolizer, record, err);
}

static struct pt_thread *thread_of(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
				   uint64_t time)
{
	uint32_t index = pt_profile_thread(profile, pid, tid, time);

	return &profile->threads.items[index];
}

static struct pt_thread *start_thread(struct pmutrace_profile *profile,
				      const struct pmutrace_record *record)
{
	uint32_t index = pt_profile_start_thread(profile, record->pid, record->tid, record->time);

	return &profile->threads.items[index];
}

/* Before Linux 3.16 an exec was not marked, and shows only as a new name of the main thread. */
static bool is_exec(const struct pt_import *import, const struct pmutrace_record *record)
{
	const struct pmutrace_reader *reader = import->reader;

	if (record->flags & PMUTRACE_RECORD_EXEC)
		return true;
	pt_vec_for_each (event, &reader->events)
		if (event->attr.comm_exec)
			return false;
	return record->pid == record->tid && !(reader->info.flags & PMUTRACE_SOURCE_LIVE);
}

int pt_import_name(struct pt_import *import, const struct pmutrace_record *record,
		   struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = record->detail;
	struct pmutrace_profile *profile = import->profile;
	struct pt_thread *thread = thread_of(profile, record->pid, record->tid, record->time);

	/* What ran before an exec keeps its name. A thread that renames itself stays one thread. */
	if ((thread->tracks.count || thread->markers.count) && is_exec(import, record))
		thread = start_thread(profile, record);
	thread->name = pt_profile_string(profile, task->name);
	return pt_symbolizer_observe(import->symbolizer, record, err);
}

int pt_import_fork(struct pt_import *import, const struct pmutrace_record *record,
		   struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = record->detail;
	struct pmutrace_profile *profile = import->profile;
	uint32_t inherited =
		thread_of(profile, task->parent_pid, task->parent_tid, record->time)->name;
	struct pt_thread *thread = thread_of(profile, record->pid, record->tid, record->time);

	/* The ids are those of a task that has gone, unless nothing is known of it but a name. */
	if (thread->tracks.count || thread->markers.count || thread->end)
		thread = start_thread(profile, record);
	thread->start = record->time;
	if (!thread->name)
		thread->name = inherited;
	return pt_symbolizer_observe(import->symbolizer, record, err);
}

int pt_import_exit(struct pt_import *import, const struct pmutrace_record *record,
		   struct pmutrace_error **err)
{
	thread_of(import->profile, record->pid, record->tid, record->time)->end = record->time;
	return pt_symbolizer_observe(import->symbolizer, record, err);
}
