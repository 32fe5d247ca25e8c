// SPDX-License-Identifier: MIT
/* Listing the threads that a target of tasks has now. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/map.h"
#include "sys/procfs.h"
#include "sys/target.h"

/* How often a process is listed while the number of its threads keeps changing. */
#define MOST_LISTINGS 3

struct listing {
	pt_places *threads;
	int32_t process;
};

static int add_thread(void *data, int tid)
{
	struct listing *listing = data;
	struct pt_place place = { .pid = tid, .cpu = -1, .process = listing->process };

	return pt_vec_push(listing->threads, place) ? 0 : -ENOMEM;
}

/*
 * When threads exit while /proc lists them, it can pass over others. The directory has a link for
 * each thread and two more, so a listing that disagrees with that is made again and added.
 */
static int add_process(pt_places *threads, int32_t pid, struct pmutrace_error **err)
{
	struct stat directory;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	for (int i = 0; i < MOST_LISTINGS; i++) {
		size_t before = threads->count;
		int rc = pt_each_number(path, add_thread, &(struct listing){ threads, pid });

		if (rc && rc != -ENOENT && rc != -ESRCH)
			return pt_fail_errno(err, -rc, "cannot list the threads of process %d",
					     pid);
		if (stat(path, &directory) || directory.st_nlink - 2 == threads->count - before)
			break;
	}
	return 0;
}

struct process {
	int32_t pid, parent;
};

struct family {
	PT_VEC(struct process) candidates;
	uint64_t since_ns;
};

static int add_candidate(void *data, int pid)
{
	struct family *family = data;
	struct pt_task_stat stat;

	errno = 0;
	if (!pt_task_stat(pid, false, &stat))
		return errno == EMFILE || errno == ENFILE ? -errno : 0;
	if (stat.start_ns + pt_ticks_to_ns(1) <= family->since_ns)
		return 0;
	return pt_vec_push(&family->candidates, (struct process){ pid, stat.parent }) ? 0 : -ENOMEM;
}

static int by_parent(const void *a, const void *b)
{
	const struct process *left = a, *right = b;

	return PT_COMPARE(left->parent, right->parent);
}

/* Add the threads of every process that descends from one in the list, and is young enough. */
static int add_descendants(pt_places *threads, uint64_t since_ns, struct pmutrace_error **err)
{
	PT_AUTOFREE struct family family = { .since_ns = since_ns };
	PT_AUTO_MAP struct pt_map visited = { 0 };
	int rc = pt_each_number("/proc", add_candidate, &family);

	if (rc)
		return pt_fail_errno(err, -rc, "cannot list the processes");
	pt_vec_sort(&family.candidates, by_parent);
	for (size_t i = 0; i < threads->count; i++) {
		int32_t parent = threads->items[i].process;

		if (pt_map_get(&visited, parent) != PT_NONE)
			continue;
		if (!pt_map_set(&visited, parent, 0))
			return pt_no_memory(err);
		for (size_t at = pt_vec_after(&family.candidates, parent, parent);
		     at && family.candidates.items[at - 1].parent == parent; at--)
			PT_TRY(add_process(threads, family.candidates.items[at - 1].pid, err));
	}
	return 0;
}

static int by_thread(const void *a, const void *b)
{
	const struct pt_place *left = a, *right = b;

	return PT_COMPARE(left->process, right->process) ?: PT_COMPARE(left->pid, right->pid);
}

/* A thread that is named twice must not count twice. */
static void drop_repeats(pt_places *threads)
{
	size_t kept = 1;

	if (threads->count < 2)
		return;
	pt_vec_sort(threads, by_thread);
	for (size_t i = kept; i < threads->count; i++)
		if (threads->items[i].pid != threads->items[kept - 1].pid)
			threads->items[kept++] = threads->items[i];
	threads->count = kept;
}

static bool is_drain(int32_t tid)
{
	struct pt_task_stat stat;

	return pt_task_stat(tid, false, &stat) && !strcmp(stat.name, PT_DRAIN_THREAD_NAME);
}

static void drop_measurers(pt_places *threads, int32_t maker)
{
	size_t kept = 0;

	pt_vec_for_each (thread, threads)
		if (thread->pid != maker && !is_drain(thread->pid))
			threads->items[kept++] = *thread;
	threads->count = kept;
}

int pt_target_threads(const struct pmutrace_target *target, uint64_t since_ns, pt_places *threads,
		      struct pmutrace_error **err)
{
	int32_t command = pmutrace_target_pid(target);

	threads->count = 0;
	if (pt_target_held(target))
		return add_thread(&(struct listing){ threads, command }, command) ?
			       pt_no_memory(err) :
			       0;
	if (command > 0)
		PT_TRY(add_process(threads, command, err));
	pt_vec_for_each (pid, &target->pids)
		PT_TRY(add_process(threads, *pid, err));
	if (threads->count && (target->tree || since_ns != PT_NEVER))
		PT_TRY(add_descendants(threads, target->tree ? 0 : since_ns, err));
	pt_vec_for_each (task, &target->tids)
		if (add_thread(&(struct listing){ threads, task->process }, task->tid))
			return pt_no_memory(err);
	drop_repeats(threads);
	if (target->left_out)
		drop_measurers(threads, target->left_out);
	return 0;
}

static size_t count_processes(const pt_places *threads)
{
	size_t count = 0;

	pt_vec_for_each (thread, threads)
		count += thread == threads->items || thread->process != thread[-1].process;
	return count;
}

PT_EXPORT int pmutrace_target_omitted(const struct pmutrace_target *target, size_t *count,
				      struct pmutrace_error **error)
{
	PT_AUTOFREE pt_places named = { 0 }, all = { 0 };
	size_t kept = 0;

	PT_REQUIRE(error, target && count);
	*count = 0;
	if (!target->pids.count || target->tree)
		return 0;
	PT_TRY(pt_target_threads(target, PT_NEVER, &named, error));
	PT_TRY(pt_target_threads(target, 0, &all, error));
	/* The caller is often a child of the shell that it is asked about, and is no worker. */
	pt_vec_for_each (thread, &all)
		if (thread->process != getpid())
			all.items[kept++] = *thread;
	all.count = kept;
	*count = count_processes(&all) - PT_MIN(count_processes(&all), count_processes(&named));
	return 0;
}
