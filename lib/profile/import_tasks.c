// SPDX-License-Identifier: MIT
/* Following tasks and their address spaces through the records. */
#include "profile/import.h"

/* Two recordings of one fork or exec stamp it one after the other. */
#define SAME_MOMENT_NS 100000
/* The most time, and the most of it on a CPU, that a child takes merely to prepare an exec. */
#define LAUNCH_NS (100 * (uint64_t)PT_NS_PER_MS)
#define LAUNCH_CPU_NS (5 * (int64_t)PT_NS_PER_MS)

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

/* Whether an earlier source has told of this very exec or fork. */
static bool is_known(struct pt_import *import, const struct pmutrace_record *record, bool exec)
{
	struct pmutrace_profile *profile = import->profile;
	uint32_t index = pt_map_get(&profile->thread_by_tid, (uint32_t)record->tid);

	for (; index != PT_NONE; index = profile->threads.items[index].previous) {
		const struct pt_thread *thread = &profile->threads.items[index];
		uint64_t time = exec ? thread->exec_time : thread->start;

		if (index < import->earlier_threads && time && !thread->traced &&
		    PT_MAX(time, record->time) - PT_MIN(time, record->time) < SAME_MOMENT_NS)
			return true;
		if (thread->start < record->time)
			break;
	}
	return false;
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

/*
 * Whether the thread was forked only for this exec. As in a shell's "times", the cost of that is
 * the new program's. A filter may have judged by the old name, though.
 */
static bool is_launch(const struct pt_import *import, const struct pt_thread *thread, uint64_t time)
{
	return thread->start && !thread->exec_time && time - thread->start < LAUNCH_NS &&
	       thread->unsampled_ns >= -LAUNCH_CPU_NS && !import->reader->filters_samples;
}

int pt_import_name(struct pt_import *import, const struct pmutrace_record *record,
		   struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = record->detail;
	struct pmutrace_profile *profile = import->profile;
	struct pt_thread *thread = thread_of(profile, record->pid, record->tid, record->time);
	bool exec = is_exec(import, record);
	bool superseded = thread - profile->threads.items < import->earlier_threads &&
			  record->time < thread->exec_time;

	if (superseded || (exec && is_known(import, record, true)))
		return pt_symbolizer_observe(import->symbolizer, record, err);
	/* What ran before an exec keeps its name. A thread that renames itself stays one thread. */
	if ((thread->tracks.count || thread->markers.count) && exec &&
	    !is_launch(import, thread, record->time)) {
		/* The source tells of a process's CPU time as a whole, across an exec. */
		int64_t unsampled_ns = thread->unsampled_ns;

		thread->unsampled_ns = 0;
		thread = start_thread(profile, record);
		thread->unsampled_ns = unsampled_ns;
	}
	if (exec)
		thread->exec_time = record->time;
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

	if (is_known(import, record, false))
		return pt_symbolizer_observe(import->symbolizer, record, err);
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

int pt_import_cpu_time(struct pt_import *import, const struct pmutrace_record *record,
		       struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;

	pt_profile_cpu_time(profile,
			    pt_profile_thread(profile, record->pid, record->pid, record->time),
			    record->period);
	return 0;
}

/* The data is the key and the value, each with a NUL after it. */
int pt_import_label(struct pt_import *import, const struct pmutrace_record *record,
		    struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	const char *key = record->data;
	size_t key_size = key ? strnlen(key, record->data_size) : 0;

	if (!key_size || key_size == record->data_size)
		return 0;

	const char *value = key + key_size + 1;
	struct pt_label label = {
		.time = record->time,
		.tid = record->tid,
		.order = profile->labels.count,
		.key = pt_profile_bytes(profile, key, key_size),
		.value = pt_profile_bytes(profile, value,
					  strnlen(value, record->data_size - key_size - 1)),
	};

	pt_profile_got(profile, pt_vec_push(&profile->labels, label));
	return 0;
}
