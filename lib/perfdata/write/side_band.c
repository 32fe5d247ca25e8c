// SPDX-License-Identifier: MIT
/* The records that are not samples: in the kernel's form if it has one, or else in our own. */
#include <limits.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "perfdata/write/records.h"

#define MOST_TRAILER 32

static size_t put_map(struct pt_text *out, const struct pmutrace_record *record)
{
	const struct pmutrace_record_map *map = record->detail;
	uint16_t misc = pt_perf_mode(record->flags) |
			(map->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
			(map->build_id_size ? PT_RECORD_MISC_MMAP_BUILD_ID : 0);
	size_t start = pt_perf_begin(out, PERF_RECORD_MMAP2, misc);

	pt_perf_put_pair(out, record->pid, record->tid);
	pt_perf_put(out, map->start);
	pt_perf_put(out, map->length);
	pt_perf_put(out, map->offset);
	if (map->build_id_size) {
		pt_text_add(out, (uint8_t[4]){ map->build_id_size }, 4);
		pt_text_add(out, map->build_id, sizeof(map->build_id));
	} else {
		pt_perf_put_pair(out, major(map->device), minor(map->device));
		pt_perf_put(out, map->inode);
		pt_perf_put(out, 0);
	}
	pt_perf_put_pair(out, map->protection, MAP_PRIVATE);
	pt_perf_put_string(out, map->path, PATH_MAX - 1);
	return start;
}

static size_t put_name(struct pt_text *out, const struct pmutrace_record *record)
{
	const struct pmutrace_record_task *task = record->detail;
	bool exec = record->flags & PMUTRACE_RECORD_EXEC;
	size_t start = pt_perf_begin(out, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	pt_perf_put_pair(out, record->pid, record->tid);
	pt_perf_put_string(out, task->name, NAME_MAX);
	return start;
}

static size_t put_fork_or_exit(struct pt_text *out, const struct pmutrace_record *record)
{
	const struct pmutrace_record_task *task = record->detail;
	bool fork = record->type == PMUTRACE_RECORD_FORK;
	size_t start = pt_perf_begin(out, fork ? PERF_RECORD_FORK : PERF_RECORD_EXIT, 0);

	pt_perf_put_pair(out, record->pid, task->parent_pid);
	pt_perf_put_pair(out, record->tid, task->parent_tid);
	pt_perf_put(out, record->time);
	return start;
}

static size_t put_switch(struct pt_text *out, const struct pmutrace_record *record)
{
	const struct pmutrace_record_switch *other = record->detail;
	uint16_t misc =
		(record->type == PMUTRACE_RECORD_SWITCH_OUT ? PERF_RECORD_MISC_SWITCH_OUT : 0) |
		(record->flags & PMUTRACE_RECORD_PREEMPTED ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT :
							     0);
	size_t start =
		pt_perf_begin(out, other ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH, misc);

	if (other)
		pt_perf_put_pair(out, other->other_pid, other->other_tid);
	return start;
}

static size_t put_loss(struct pt_text *out, const struct pmutrace_record *record, uint64_t id)
{
	size_t start = pt_perf_begin(out, PERF_RECORD_LOST, 0);

	pt_perf_put(out, id);
	pt_perf_put(out, record->period);
	return start;
}

static size_t put_throttle(struct pt_text *out, const struct pmutrace_record *record, uint64_t id)
{
	bool begins = record->type == PMUTRACE_RECORD_THROTTLE;
	size_t start =
		pt_perf_begin(out, begins ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE, 0);

	pt_perf_put(out, record->time);
	pt_perf_put(out, id);
	pt_perf_put(out, id);
	return start;
}

static size_t put_own(struct pt_text *out, const struct pmutrace_record *record)
{
	struct pt_extra_record own = { record->type, record->flags, record->data_size,
				       record->period, record->ip };
	size_t start = pt_perf_begin_extra(out, PT_EXTRA_RECORD);

	pt_text_add(out, &own, sizeof(own));
	pt_text_add(out, record->data, record->data_size);
	return start;
}

static size_t put_body(struct pt_text *out, const struct pmutrace_record *record, uint64_t id)
{
	switch (record->type) {
	case PMUTRACE_RECORD_MAP:
		return put_map(out, record);
	case PMUTRACE_RECORD_NAME:
		return put_name(out, record);
	case PMUTRACE_RECORD_FORK:
	case PMUTRACE_RECORD_EXIT:
		return put_fork_or_exit(out, record);
	case PMUTRACE_RECORD_SWITCH_IN:
	case PMUTRACE_RECORD_SWITCH_OUT:
		return record->flags & ~PMUTRACE_RECORD_PREEMPTED ? put_own(out, record) :
								    put_switch(out, record);
	case PMUTRACE_RECORD_LOST:
		return record->flags ? put_own(out, record) : put_loss(out, record, id);
	case PMUTRACE_RECORD_THROTTLE:
	case PMUTRACE_RECORD_UNTHROTTLE:
		return put_throttle(out, record, id);
	default:
		return put_own(out, record);
	}
}

bool pt_perf_put_side_band(struct pt_text *out, const struct pt_declared *declared, uint32_t event,
			   const struct pmutrace_record *record)
{
	if (record->data_size > PT_PERF_RECORD_ROOM - PT_EXTRA_HEADER_SIZE -
					sizeof(struct pt_extra_record) - MOST_TRAILER)
		return false;

	size_t start = put_body(out, record, event + 1);

	pt_perf_pad(out, start);
	pt_perf_put_pair(out, record->pid, record->tid);
	pt_perf_put(out, record->time);
	if (declared->has_cpu)
		pt_perf_put_pair(out, record->cpu, 0);
	pt_perf_put(out, event + 1);
	pt_perf_end(out, start);
	return true;
}
