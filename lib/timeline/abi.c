// SPDX-License-Identifier: MIT
/*
 * A 32-bit program on a 64-bit kernel has other numbers for its system calls, and the record of a
 * raw call does not say so. Its vdso, the end of its exec and its arguments do.
 */
#include "timeline/state.h"

/* Where such a program has its stack and its libraries. Small negative ints lie above. */
#define HIGH_MEMORY_START 0xe0000000U
#define HIGH_MEMORY_END 0xfffff000U

/* A thread has the program of its process. */
static enum pt_abi abi_of_process(const struct pt_timeline_step *step)
{
	uint32_t index = step->life->task.pid > 0 ?
				 pt_map_get(&step->timeline->life_index, step->life->task.pid) :
				 PT_NONE;

	return index == PT_NONE ? PT_ABI_UNKNOWN : step->timeline->lives.items[index]->abi;
}

/* The record has all six registers, whatever the call takes, so one is nearly always a pointer. */
void pt_abi_from_arguments(const struct pt_timeline_step *step)
{
	const struct pt_field *field = step->event->fields[2];
	struct pt_life *life = step->life;

	life->abi = life->abi ?: abi_of_process(step);
	if (life->abi >= PT_ABI_32 || !field || field->info.element_size != sizeof(uint64_t))
		return;

	struct pt_span arguments = pt_step_bytes(step, 2);

	for (size_t at = 0; at + sizeof(uint64_t) <= arguments.size; at += sizeof(uint64_t)) {
		uint64_t value = pt_field_load(field, arguments.data + at);

		if (value > UINT32_MAX)
			life->abi = PT_ABI_64;
		else if (!life->abi && value >= HIGH_MEMORY_START && value < HIGH_MEMORY_END)
			life->abi = PT_ABI_SEEMS_32;
	}
}

int pt_timeline_map_record(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	const struct pmutrace_record_map *map = step->record->detail;

	step->life->abi = map->start > UINT32_MAX ? PT_ABI_64 : PT_ABI_32;
	return 0;
}

void pt_abi_exec_begins(struct pt_life *life)
{
	if (!life->in_exec)
		life->abi = PT_ABI_UNKNOWN;
	life->in_exec = true;
}

static bool is_exec(const char *name)
{
	return name && (!strcmp(name, "execve") || !strcmp(name, "execveat"));
}

bool pt_abi_exec_ends(const struct pt_timeline_step *step, uint64_t number)
{
	struct pt_life *life = step->life;
	const struct pt_open_pair *pair = &life->pairs[PT_PAIR_SYSCALL];
	bool entered = pair->event && *(pair->syscall ?: "") == 'e' && is_exec(pair->syscall);

	if (pt_likely(!entered && !life->in_exec) || pt_step_integer(step, 1))
		return false;

	bool as_32 = is_exec(pt_syscall_name(step->source, PT_ABI_32, number));

	if (!as_32 && !is_exec(pt_syscall_name(step->source, PT_ABI_64, number)))
		return false;
	pt_abi_exec_begins(life);
	life->in_exec = false;
	/* x86 gives the exit the number that the new program has for execve. */
	if (!strcmp(step->source->reader->info.arch ?: "", "x86_64"))
		life->abi = as_32 ? PT_ABI_32 : PT_ABI_64;
	return true;
}
