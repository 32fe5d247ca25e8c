/* SPDX-License-Identifier: MIT */
/* Threads that pack and unpack. The owner works too while it waits, so none need ever start. */
#pragma once

#include <pthread.h>

#include "base/text.h"
#include "codec/compress.h"

#define PT_MAX_THREADS 16

/* What each thread keeps between tasks. */
struct pt_tools {
	struct pt_compressor compressor;
	struct pt_text scratch;
};

struct pt_task {
	void (*run)(struct pt_task *task, struct pt_tools *tools);
	enum {
		PT_TASK_IDLE,
		PT_TASK_QUEUED,
		PT_TASK_RUNNING
	} state;
	struct pt_task *next;
};

struct pt_pool {
	struct pt_tools tools; /* the owner's */
	uint32_t threads; /* allowed, the owner included */
	uint32_t started;
	pid_t process;
	bool stopping;
	pthread_mutex_t lock;
	pthread_cond_t queued, finished;
	struct pt_task *first;
	pthread_t workers[PT_MAX_THREADS];
};

/* The pool must not move afterwards. Its threads start as tasks arrive. */
void pt_pool_init(struct pt_pool *pool, uint32_t threads);
void pt_pool_submit(struct pt_pool *pool, struct pt_task *task);
/* Return when a task that was submitted has run. */
void pt_pool_wait(struct pt_pool *pool, struct pt_task *task);
/* Return when no thread will touch the task, which may or may not have run. */
void pt_pool_cancel(struct pt_pool *pool, struct pt_task *task);
/* Accepts a zeroed pool. */
void pt_pool_free(struct pt_pool *pool);
