/* SPDX-License-Identifier: MIT */
/* Targets: the tasks or CPUs that are measured. */
#ifndef PMUTRACE_TARGET_H
#define PMUTRACE_TARGET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;

/**
 * struct pmutrace_target - what counters, a sampler, a tally or a tracer observe
 *
 * Options that name no target mean the calling thread. Any number of handles may be opened on one
 * target, from any thread; release it and wait for it on one thread at a time.
 */
struct pmutrace_target;

/**
 * enum pmutrace_target_flag - choices for a target
 * @PMUTRACE_TARGET_CHILDREN: also the threads and processes that the tasks create later. This is
 *                            the default for processes and for a command.
 * @PMUTRACE_TARGET_NO_CHILDREN: only the threads that exist when a handle is opened. This is the
 *                               default for the calling thread and for given threads.
 * @PMUTRACE_TARGET_MACHINE: everything on every CPU
 * @PMUTRACE_TARGET_TREE: with processes, also those of their descendants that already run when a
 *                        handle is opened
 * @PMUTRACE_TARGET_USER_FALLBACK: where the kernel may not be measured, measure user space alone
 *                                 instead of failing. The event's name then gains the modifier u.
 *                                 An event that has u, k or h of its own is left as it is.
 * @PMUTRACE_TARGET_OTHER_THREADS: the calling process, without the calling thread, what that starts
 *                                 after a handle is opened, and the threads that empty samplers'
 *                                 rings. A profiler of its own process then stays out of the
 * profile.
 */
enum pmutrace_target_flag {
	PMUTRACE_TARGET_CHILDREN = 1 << 0,
	PMUTRACE_TARGET_NO_CHILDREN = 1 << 1,
	PMUTRACE_TARGET_MACHINE = 1 << 2,
	PMUTRACE_TARGET_TREE = 1 << 3,
	PMUTRACE_TARGET_USER_FALLBACK = 1 << 4,
	PMUTRACE_TARGET_OTHER_THREADS = 1 << 5
};

/**
 * struct pmutrace_target_options - options for pmutrace_target_new()
 * @size: the size of this struct
 * @flags: PMUTRACE_TARGET_* bits
 * @pids: processes, each with all of its threads; 0 means the calling process
 * @tids: single threads; 0 means the calling thread
 * @pid_count: the entries in @pids
 * @tid_count: the entries in @tids
 * @command: a program, looked up on PATH, and its arguments, ending with NULL. It is started at
 *           once, but held just before its exec until pmutrace_target_release().
 * @cgroup: a cgroup and those below it, as a directory or relative to the cgroup mount
 * @user: every task of a user, given as a name or a uid
 * @cpus: a list such as "0-3,8". Alone, it means everything on those CPUs; with tasks, a cgroup or
 *        a user, only what they do there.
 *
 * Give at most one of: processes and threads, @command, @cgroup, @user, PMUTRACE_TARGET_MACHINE and
 * PMUTRACE_TARGET_OTHER_THREADS. With none of them and no @cpus, the target is the calling thread.
 */
struct pmutrace_target_options {
	uint32_t size;
	uint32_t flags;
	const int32_t *pids;
	const int32_t *tids;
	size_t pid_count;
	size_t tid_count;
	const char *const *command;
	const char *cgroup;
	const char *user;
	const char *cpus;
};

/**
 * pmutrace_target_new() - say what to measure
 * @context: the context, or NULL
 * @options: the options, or NULL for the calling thread; nothing in them is kept
 * @target: gets the target
 * @error: gets the details of a failure; may be NULL
 *
 * This forks only for a command, which is safe in a program with threads. The command gets the
 * caller's environment, directory and signal mask, and the descriptors that are not close-on-exec.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if a task, CPU, cgroup or user
 * does not exist.
 */
int pmutrace_target_new(struct pmutrace_context *context,
			const struct pmutrace_target_options *options,
			struct pmutrace_target **target, struct pmutrace_error **error);

/**
 * pmutrace_target_release() - let a held command run
 * @target: the target
 * @error: gets the details of a failure; may be NULL
 *
 * Open and start every handle first: they measure from the command's exec. This returns once the
 * exec is done, and fails if it failed; the exit status is then 127 or 126, as in a shell. For any
 * other target, and when called again, it does nothing.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_target_release(struct pmutrace_target *target, struct pmutrace_error **error);

/**
 * pmutrace_target_wait() - wait for a target to end
 * @target: the target
 * @timeout_ms: how long to wait: 0 not at all, -1 without limit
 * @status: gets -1 if it has not ended, after the timeout or a signal. Otherwise a command's exit
 *          status, or 128 plus the signal that ended it; 0 once all given tasks are gone.
 * @error: gets the details of a failure; may be NULL
 *
 * A command must have been released. CPUs, cgroups and users never end, so for them this sleeps.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_target_wait(struct pmutrace_target *target, int32_t timeout_ms, int32_t *status,
			 struct pmutrace_error **error);

/**
 * pmutrace_target_pid() - get a command's process id
 * @target: the target
 *
 * Return: the id, or -1 if the target is not a command or a wait has seen it end.
 */
int32_t pmutrace_target_pid(const struct pmutrace_target *target);

/**
 * pmutrace_target_omitted() - count the running descendants that a target of processes leaves out
 * @target: the target
 * @count: gets how many more processes PMUTRACE_TARGET_TREE would take in now; 0 for other targets
 * @error: gets the details of a failure; may be NULL
 *
 * A server's workers are often such processes, so a program can use this to advise its user.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_target_omitted(const struct pmutrace_target *target, size_t *count,
			    struct pmutrace_error **error);

/**
 * pmutrace_target_fd() - get a descriptor that polls readable once a command has ended
 * @target: the target
 *
 * Return: a descriptor that the target owns; -1 if it is not a command, or before Linux 5.3.
 */
int pmutrace_target_fd(const struct pmutrace_target *target);

/**
 * pmutrace_target_free() - free a target, without letting a held command run
 * @target: the target, or NULL
 *
 * Handles opened on the target stay valid. When the last of them goes, a command that is still
 * held is killed; one that still runs is left to run, and to the caller to reap.
 */
void pmutrace_target_free(struct pmutrace_target *target);

#ifdef __cplusplus
}
#endif

#endif
