// SPDX-License-Identifier: MIT
#include "attach/fork_watch.h"

#include <sys/syscall.h>

#include "sys/procfs.h"

/* More CPU time than the kernel needs to make a thread, or a process of a few gigabytes. */
#define THREAD_FORK_NS (1 * PT_NS_PER_MS)
#define PROCESS_FORK_NS (25 * PT_NS_PER_MS)

/* The same on every architecture, and newer than the oldest headers that we build with. */
#define CLONE3_CALL 435

static bool has_run_past_a_fork(struct pt_fork_watch *watch, int32_t tid,
				const struct pt_task_stat *stat, bool processes)
{
	uint64_t now = 0;

	if (!pt_task_runtime(tid, &now) || !now)
		now = stat->user_ns + stat->system_ns;
	if (watch->readings == 2)
		return now >= watch->runtime_ns + (processes ? PROCESS_FORK_NS : THREAD_FORK_NS);
	/* A running thread's time is up to a tick old, so the count starts from its next change. */
	watch->readings += !watch->readings || now != watch->runtime_ns;
	watch->runtime_ns = now;
	return false;
}

static bool look(struct pt_fork_watch *watch, int32_t tid, bool processes)
{
	struct pt_task_stat stat;

	if (tid == gettid())
		return true;
	if (!pt_task_stat(tid, false, &stat))
		return pt_task_gone(tid, false);
	if (stat.state == 'R')
		return has_run_past_a_fork(watch, tid, &stat, processes);

	/* Inside a fork, every wait is uninterruptible. One may end between the two looks. */
	long call = stat.state == 'D' ? pt_task_system_call(tid) : -1;

	return call != PT_TASK_NOT_WAITING && call != SYS_clone && call != CLONE3_CALL;
}

bool pt_fork_is_over(struct pt_fork_watch *watch, int32_t tid, bool processes)
{
	watch->over = watch->over || look(watch, tid, processes);
	return watch->over;
}
