// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Functions that compiled filters call for the terms that no helper gives. */
#include "kernel.h"

PROGRAM(term_pid, void)
{
	return current_pid();
}

PROGRAM(term_tid, void)
{
	return current_tid();
}

/* A word of struct perf_sample_data, or 0 unless one of the PERF_SAMPLE_* bits says it is set. */
PROGRAM(term_field, void *ctx, uint64_t offset, uint64_t bits)
{
	uint64_t data = peek64((uint64_t)ctx + offsetof(struct sample_context, data));

	return peek64(data + PARAM(SAMPLE_FLAGS)) & bits ? peek64(data + offset) : 0;
}

/* Run by the library on its own thread: its pid namespace's depth, or half of its address. */
PROGRAM(own_namespace, const uint64_t *args)
{
	uint64_t pid = peek64(current_task() + PARAM(TASK_PID));
	uint64_t level = peek32(pid + PARAM(PID_LEVEL));
	uint64_t ns = peek64(pid + PARAM(PID_NUMBERS) + level * PT_BPF_UPID_SIZE + PT_BPF_UPID_NS);

	if (args[0] == 0)
		return level;
	return (uint32_t)(args[0] == 1 ? ns : ns >> 32);
}
