/* SPDX-License-Identifier: MIT */
/* The inside of a target, and the threads that it has. */
#pragma once

#include <pmutrace/target.h>

#include "base/vec.h"
#include "sys/command.h"
#include "sys/cpuset.h"
#include "sys/kernel.h"

enum pt_target_kind {
	PT_TARGET_TASKS, /* pids and tids; the calling thread is one tid */
	PT_TARGET_COMMAND,
	PT_TARGET_CPUS, /* the machine, unless there is a CPU list */
	PT_TARGET_CGROUP,
	PT_TARGET_USER, /* its places are every task on each CPU: the opener must filter by uid */
};

/* A target that leaves out its maker also leaves out the samplers' threads, which have this name.
 */
#define PT_DRAIN_THREAD_NAME "pmutrace-drain"

struct pt_task {
	int32_t tid;
	int32_t process;
};

/* Only the command's state changes after it is made. */
struct pmutrace_target {
	struct pt_refs refs;
	struct pmutrace_context *ctx;
	enum pt_target_kind kind;
	bool inherit; /* tasks that they create later are included */
	bool tree; /* the descendants that already run are included */
	bool user_fallback;
	int32_t left_out; /* a thread of pids that is no part of the target, or 0 */
	PT_VEC(int32_t) pids;
	PT_VEC(struct pt_task) tids;
	struct pt_command command;
	struct pt_cpuset *cpus; /* NULL for all */
	bool omits_cpus; /* some that are online are not among them */
	uint32_t uid; /* as the caller's user namespace numbers it */
	int cgroup_fd;
	uint64_t cgroup_id; /* 0 in cgroup v1 */
	char *cgroup_path; /* its directory */
};

/* A new reference to the caller's target, or for NULL a new one for the calling thread. */
int pt_target_get(struct pmutrace_context *ctx, const struct pmutrace_target *callers,
		  struct pmutrace_target **target, struct pmutrace_error **err);

static inline void pt_target_free_at(struct pmutrace_target **target)
{
	pmutrace_target_free(*target);
}
#define PT_AUTO_TARGET PT_CLEANUP(pt_target_free_at)

static inline bool pt_target_has_tasks(const struct pmutrace_target *target)
{
	return target->kind == PT_TARGET_TASKS || target->kind == PT_TARGET_COMMAND;
}

/* A command before its exec. Starting must then not enable anything: the exec does. */
static inline bool pt_target_held(const struct pmutrace_target *target)
{
	return target->kind == PT_TARGET_COMMAND && target->command.channel >= 0;
}

typedef PT_VEC(struct pt_place) pt_places;

/* For pt_target_threads(): no descendant is included for having started lately. */
#define PT_NEVER UINT64_MAX

/*
 * Replace the list with the threads that a target of tasks has now, by process and then by thread,
 * with no CPU. Beside those of a tree, descendant processes are included if they started after
 * since_ns on CLOCK_BOOTTIME. The list is empty if all have exited.
 */
int pt_target_threads(const struct pmutrace_target *target, uint64_t since_ns, pt_places *threads,
		      struct pmutrace_error **err);

/* Where the cgroups that perf events use are mounted. The caller frees it. */
int pt_cgroup_mount(char **path, struct pmutrace_error **err);
/* Fill in the target's cgroup_fd, cgroup_id and cgroup_path. */
int pt_target_find_cgroup(struct pmutrace_target *target, const char *name,
			  struct pmutrace_error **err);
/* A user's name or number. An unknown one gives "Invalid User: NAME". */
int pt_user_find(const char *name, uint32_t *uid, struct pmutrace_error **err);
int pt_user_group_find(const char *name, uint32_t *gid, struct pmutrace_error **err);
