// SPDX-License-Identifier: MIT
#include "tracedat/pool.h"

#include <signal.h>

void pt_pool_init(struct pt_pool *pool, uint32_t threads)
{
	*pool = (struct pt_pool){
		.threads = PT_MIN(PT_MAX(threads, 1), PT_MAX_THREADS),
		.process = getpid(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.queued = PTHREAD_COND_INITIALIZER,
		.finished = PTHREAD_COND_INITIALIZER,
	};
}

/* A forked child has none of the threads, and the lock may have been held when it was made. */
static bool alone(const struct pt_pool *pool)
{
	return pool->threads <= 1 || pool->process != getpid();
}

static void free_tools(struct pt_tools *tools)
{
	pt_compressor_free(&tools->compressor);
	pt_text_free(&tools->scratch);
}

/* The link that points to the task; for NULL, the end of the queue. */
static struct pt_task **link_to(struct pt_pool *pool, const struct pt_task *task)
{
	struct pt_task **link = &pool->first;

	while (*link != task)
		link = &(*link)->next;
	return link;
}

/* The lock is held before and after. */
static void run(struct pt_pool *pool, struct pt_task *task, struct pt_tools *tools)
{
	*link_to(pool, task) = task->next;
	task->state = PT_TASK_RUNNING;
	pthread_mutex_unlock(&pool->lock);
	task->run(task, tools);
	pthread_mutex_lock(&pool->lock);
	task->state = PT_TASK_IDLE;
	pthread_cond_signal(&pool->finished);
}

static void *work(void *argument)
{
	struct pt_pool *pool = argument;
	struct pt_tools tools = { 0 };

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		if (pool->first)
			run(pool, pool->first, &tools);
		else
			pthread_cond_wait(&pool->queued, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	free_tools(&tools);
	return NULL;
}

/* The host's signals must not land on our threads. If one cannot start, the others do its work. */
static void start_worker(struct pt_pool *pool)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pool->started += !pthread_create(&pool->workers[pool->started], NULL, work, pool);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pt_pool_submit(struct pt_pool *pool, struct pt_task *task)
{
	task->state = PT_TASK_QUEUED;
	task->next = NULL;
	if (alone(pool))
		return;
	pthread_mutex_lock(&pool->lock);

	bool backlog = pool->first;

	*link_to(pool, NULL) = task;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_signal(&pool->queued);
	if (backlog && pool->started + 1 < pool->threads)
		start_worker(pool);
}

void pt_pool_wait(struct pt_pool *pool, struct pt_task *task)
{
	if (alone(pool)) {
		if (task->state != PT_TASK_IDLE)
			task->run(task, &pool->tools);
		task->state = PT_TASK_IDLE;
		return;
	}
	pthread_mutex_lock(&pool->lock);
	while (task->state != PT_TASK_IDLE) {
		struct pt_task *next = task->state == PT_TASK_QUEUED ? task : pool->first;

		if (next)
			run(pool, next, &pool->tools);
		else
			pthread_cond_wait(&pool->finished, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}

void pt_pool_cancel(struct pt_pool *pool, struct pt_task *task)
{
	if (!alone(pool)) {
		pthread_mutex_lock(&pool->lock);
		if (task->state == PT_TASK_QUEUED)
			*link_to(pool, task) = task->next;
		while (task->state == PT_TASK_RUNNING)
			pthread_cond_wait(&pool->finished, &pool->lock);
		pthread_mutex_unlock(&pool->lock);
	}
	task->state = PT_TASK_IDLE;
}

void pt_pool_free(struct pt_pool *pool)
{
	if (pool->started && !alone(pool)) {
		pthread_mutex_lock(&pool->lock);
		pool->stopping = true;
		pthread_cond_broadcast(&pool->queued);
		pthread_mutex_unlock(&pool->lock);
		while (pool->started)
			pthread_join(pool->workers[--pool->started], NULL);
	}
	free_tools(&pool->tools);
}
