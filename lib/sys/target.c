// SPDX-License-Identifier: MIT
#include "sys/target.h"

#include <poll.h>

#include "base/clock.h"
#include "base/sized.h"
#include "sys/procfs.h"

/* How often to look at tasks that have no descriptor to poll. */
#define WATCH_MS 10

static int check_options(const struct pmutrace_target_options *opts, struct pmutrace_error **err)
{
	bool machine = opts->flags & PMUTRACE_TARGET_MACHINE;
	bool tasks = opts->pid_count || opts->tid_count;
	bool others = opts->flags & PMUTRACE_TARGET_OTHER_THREADS;

	if (tasks + others + !!opts->command + !!opts->cgroup + !!opts->user + machine > 1)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a target is only one of: processes and threads, a command, "
			       "a cgroup, a user, the machine, the caller's other threads");
	if ((opts->flags & PMUTRACE_TARGET_CHILDREN) && (opts->flags & PMUTRACE_TARGET_NO_CHILDREN))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a target cannot be both with and without children");
	if (!opts->pids != !opts->pid_count || !opts->tids != !opts->tid_count)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a target's pids and tids each need an array and a count above 0");
	if ((opts->flags & PMUTRACE_TARGET_TREE) && !opts->pids)
		return pt_fail(err, PMUTRACE_E_INVALID, "a tree needs processes as its roots");
	if (opts->command && !opts->command[0])
		return pt_fail(err, PMUTRACE_E_INVALID, "the command is empty");
	return 0;
}

static int set_cpus(struct pmutrace_target *target, const char *list, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pt_cpuset online;

	target->cpus = malloc(sizeof(*target->cpus));
	if (!target->cpus)
		return pt_no_memory(err);
	PT_TRY(pt_cpuset_parse(list, target->cpus, err));
	if (!pt_cpuset_count(target->cpus))
		return pt_fail(err, PMUTRACE_E_INVALID, "the CPU list is empty");
	PT_TRY(pt_cpuset_read(target->ctx, "online", &online, err));
	target->omits_cpus = pt_cpuset_count(target->cpus) < pt_cpuset_count(&online);
	pt_cpuset_for_each (cpu, target->cpus) {
		if (pt_cpuset_has(&online, cpu))
			continue;
		pt_cpuset_format(&online, &text);
		return pt_fail(err, PMUTRACE_E_NOT_FOUND,
			       "CPU %d is offline or does not exist; the online CPUs are %s", cpu,
			       text.failed ? "others" : text.data);
	}
	return 0;
}

static int find_process(int32_t id, const char *what, struct pmutrace_error **err)
{
	int32_t process = id > 0 ? pt_task_process(id) : -ESRCH;

	if (process == -ENOENT || process == -ESRCH)
		return pt_fail_full(err, PMUTRACE_E_NOT_FOUND, ESRCH, -1, "there is no %s %d", what,
				    id);
	return process < 0 ? pt_fail_errno(err, -process, "cannot find %s %d", what, id) : process;
}

static int add_tasks(struct pmutrace_target *target, const struct pmutrace_target_options *opts,
		     struct pmutrace_error **err)
{
	static const int32_t self;
	const int32_t *tids = opts->tids ? opts->tids : &self;
	size_t tid_count = opts->tids || opts->pids ? opts->tid_count : 1;

	for (size_t i = 0; opts->pids && i < opts->pid_count; i++) {
		int32_t pid =
			opts->pids[i] ? find_process(opts->pids[i], "process", err) : getpid();

		PT_TRY(pid);
		if (!pt_vec_push(&target->pids, pid))
			return pt_no_memory(err);
	}
	for (size_t i = 0; i < tid_count; i++) {
		struct pt_task task = {
			.tid = tids[i] ? tids[i] : gettid(),
			.process = tids[i] ? find_process(tids[i], "thread", err) : getpid(),
		};

		PT_TRY(task.process);
		if (!pt_vec_push(&target->tids, task))
			return pt_no_memory(err);
	}
	return 0;
}

static int fill(struct pmutrace_target *target, const struct pmutrace_target_options *opts,
		struct pmutrace_error **err)
{
	target->tree = opts->flags & PMUTRACE_TARGET_TREE;
	target->user_fallback = opts->flags & PMUTRACE_TARGET_USER_FALLBACK;
	if (opts->cpus)
		PT_TRY(set_cpus(target, opts->cpus, err));
	if (opts->cgroup) {
		target->kind = PT_TARGET_CGROUP;
		return pt_target_find_cgroup(target, opts->cgroup, err);
	}
	if (opts->user) {
		target->kind = PT_TARGET_USER;
		return pt_user_find(opts->user, &target->uid, err);
	}
	if (!opts->command && !opts->pids && !opts->tids &&
	    (opts->cpus || (opts->flags & PMUTRACE_TARGET_MACHINE))) {
		target->kind = PT_TARGET_CPUS;
		return 0;
	}
	target->inherit = opts->command || opts->pids ?
				  !(opts->flags & PMUTRACE_TARGET_NO_CHILDREN) :
				  opts->flags & PMUTRACE_TARGET_CHILDREN;
	target->kind = opts->command ? PT_TARGET_COMMAND : PT_TARGET_TASKS;
	return opts->command ? pt_command_spawn(&target->command, opts->command, err) :
			       add_tasks(target, opts, err);
}

PT_EXPORT int pmutrace_target_new(struct pmutrace_context *context,
				  const struct pmutrace_target_options *options,
				  struct pmutrace_target **target, struct pmutrace_error **error)
{
	struct pmutrace_target_options opts;

	PT_REQUIRE(error, target);
	PT_TRY(pt_options(&opts, options,
			  PMUTRACE_TARGET_CHILDREN | PMUTRACE_TARGET_NO_CHILDREN |
				  PMUTRACE_TARGET_MACHINE | PMUTRACE_TARGET_TREE |
				  PMUTRACE_TARGET_USER_FALLBACK | PMUTRACE_TARGET_OTHER_THREADS,
			  error));
	PT_TRY(check_options(&opts, error));

	PT_AUTO_TARGET struct pmutrace_target *made = malloc(sizeof(*made));

	if (!made)
		return pt_no_memory(error);
	*made = (struct pmutrace_target){ .command = PT_NO_COMMAND, .cgroup_fd = -1 };
	PT_TRY(pt_context_get(context, &made->ctx, error));
	if (opts.flags & PMUTRACE_TARGET_OTHER_THREADS) {
		static const int32_t own_process;

		opts.pids = &own_process;
		opts.pid_count = 1;
		made->left_out = gettid();
	}
	PT_TRY(fill(made, &opts, error));
	*target = pt_take(made);
	return 0;
}

int pt_target_get(struct pmutrace_context *ctx, const struct pmutrace_target *callers,
		  struct pmutrace_target **target, struct pmutrace_error **err)
{
	if (!callers)
		return pmutrace_target_new(ctx, NULL, target, err);
	*target = (struct pmutrace_target *)callers;
	pt_refs_get(&(*target)->refs);
	return 0;
}

PT_EXPORT int pmutrace_target_release(struct pmutrace_target *target, struct pmutrace_error **error)
{
	PT_REQUIRE(error, target);
	return pt_command_release(&target->command, error);
}

static bool tasks_gone(const struct pmutrace_target *target)
{
	pt_vec_for_each (pid, &target->pids)
		if (!pt_task_gone(*pid, true))
			return false;
	pt_vec_for_each (task, &target->tids)
		if (!pt_task_gone(task->tid, false))
			return false;
	return target->kind == PT_TARGET_TASKS;
}

PT_EXPORT int pmutrace_target_wait(struct pmutrace_target *target, int32_t timeout_ms,
				   int32_t *status, struct pmutrace_error **error)
{
	PT_REQUIRE(error, target && status);
	if (pt_target_held(target))
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "the command is still held: call pmutrace_target_release() first");

	uint64_t deadline = pt_monotonic_ns() + timeout_ms * 1000000LL;
	struct pollfd end = { .fd = target->command.pidfd, .events = POLLIN };
	bool watch = pt_target_has_tasks(target) && end.fd < 0;

	for (bool last = !timeout_ms;;) {
		if (target->kind == PT_TARGET_COMMAND)
			PT_TRY(pt_command_poll(&target->command, error));

		int32_t found = tasks_gone(target) ? 0 : target->command.status;

		if (found >= 0 || last) {
			*status = found;
			return 0;
		}

		int64_t left_ns = deadline - pt_monotonic_ns();
		int left = timeout_ms < 0 ? -1 : PT_MAX(left_ns + 999999, 0) / 1000000;
		int step = watch && (left < 0 || left > WATCH_MS) ? WATCH_MS : left;
		int ready = poll(&end, 1, step);

		if (ready < 0 && errno != EINTR)
			return pt_fail_errno(error, errno, "cannot wait for the target");
		last = ready < 0 || (step == left && timeout_ms >= 0);
	}
}

PT_EXPORT int32_t pmutrace_target_pid(const struct pmutrace_target *target)
{
	return target && target->command.pid && target->command.status < 0 ? target->command.pid :
									     -1;
}

PT_EXPORT int pmutrace_target_fd(const struct pmutrace_target *target)
{
	return target ? target->command.pidfd : -1;
}

PT_EXPORT void pmutrace_target_free(struct pmutrace_target *target)
{
	if (!target || !pt_refs_put(&target->refs))
		return;
	pt_command_free(&target->command);
	pt_vec_free(&target->pids);
	pt_vec_free(&target->tids);
	pt_close_at(&target->cgroup_fd);
	free(target->cgroup_path);
	free(target->cpus);
	pmutrace_context_free(target->ctx);
	free(target);
}
