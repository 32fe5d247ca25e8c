/* SPDX-License-Identifier: MIT */
/* What /proc says about tasks. Nothing here allocates. */
#pragma once

#include "base/util.h"

#define PT_TASK_NAME 64

struct pt_task_stat {
	char name[PT_TASK_NAME];
	bool exited; /* a zombie */
	bool exiting; /* a zombie, or on the way to it */
	char state; /* as ps shows it: R for running or runnable, D for an uninterruptible wait */
	int32_t parent; /* the process that its own is a child of */
	uint32_t threads;
	uint64_t start_ns; /* on CLOCK_BOOTTIME, rounded down to a clock tick */
	uint64_t user_ns, system_ns; /* to a clock tick */
	uint64_t child_user_ns, child_system_ns; /* of its process's reaped children */
};

/* One thread's, or with whole its process's. False if it is gone. */
bool pt_task_stat(int32_t tid, bool whole, struct pt_task_stat *stat);
/* The CPU time that a thread has had, to the scheduler's tick. False if it cannot be read. */
bool pt_task_runtime(int32_t tid, uint64_t *ns);
#define PT_TASK_NOT_WAITING (-2)
/* The system call that a thread waits in; PT_TASK_NOT_WAITING if it runs; -1 if none is known. */
long pt_task_system_call(int32_t tid);
/* How often a thread has left a CPU, or moved to another. False if it cannot be read. */
bool pt_task_switches(int32_t tid, uint64_t *switches);
bool pt_task_migrations(int32_t tid, uint64_t *migrations);
/* The thread's process, or -errno. */
int32_t pt_task_process(int32_t tid);
/* Whether the thread, or with whole every thread of the process, has exited. */
bool pt_task_gone(int32_t tid, bool whole);

/*
 * Visit each entry of a directory whose name is a number, until a visit returns other than 0.
 * Returns that, 0 or -errno. Safe between fork() and exec().
 */
int pt_each_number(const char *path, int (*visit)(void *data, int number), void *data);

uint64_t pt_ticks_to_ns(uint64_t ticks);
