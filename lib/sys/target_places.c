// SPDX-License-Identifier: MIT
/* From a target to the threads and CPUs where its events are opened. */
#include <stdio.h>

#include "sys/procfs.h"
#include "sys/target.h"

/* Replace the places from first on with a copy of them for each CPU. */
static int spread(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
		  pt_places *places, size_t first, struct pmutrace_error **err)
{
	size_t each = places->count - first;
	struct pt_cpuset cpus;

	PT_TRY(pt_cpuset_read(ctx, "online", &cpus, err));
	if (target->cpus)
		pt_cpuset_intersect(&cpus, target->cpus);
	if (!pt_cpuset_count(&cpus))
		return pt_fail_full(err, PMUTRACE_E_NOT_FOUND, ENODEV, -1,
				    "none of the target's CPUs is online");
	if (!pt_vec_reserve(places, each * (pt_cpuset_count(&cpus) - 1)))
		return pt_no_memory(err);
	places->count = first;
	pt_cpuset_for_each (cpu, &cpus) {
		for (size_t i = 0; i < each; i++) {
			places->items[places->count] = places->items[first + i];
			places->items[places->count++].cpu = cpu;
		}
	}
	return 0;
}

int pt_target_expand(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
		     unsigned int how, pt_places *places, struct pmutrace_error **err)
{
	size_t first = places->count;

	if (pt_target_has_tasks(target)) {
		PT_TRY(pt_target_threads(target, PT_NEVER, places, err));
		if (!places->count)
			return pt_fail_full(err, PMUTRACE_E_NOT_FOUND, ESRCH, -1,
					    "the target has exited");
		if ((how & PT_EXPAND_THREADS_ONLY) || !(target->cpus || (how & PT_EXPAND_PER_CPU)))
			return 0;
	} else {
		struct pt_place all = {
			.pid = target->cgroup_fd,
			.flags = target->kind == PT_TARGET_CGROUP ? PERF_FLAG_PID_CGROUP : 0,
			.process = -1,
		};

		if (!pt_vec_push(places, all))
			return pt_no_memory(err);
	}
	return spread(ctx, target, places, first, err);
}

/* A task's events end well before it becomes a zombie. */
static bool is_leaving(int32_t tid)
{
	struct pt_task_stat stat;

	return pt_task_stat(tid, false, &stat) ? stat.exiting : pt_task_gone(tid, false);
}

bool pt_place_gone(const struct pmutrace_context *ctx, const struct pt_place *place, int errnum)
{
	struct pt_cpuset online;

	/* A member whose leader's task has exited is refused in several ways. */
	if (pt_place_is_task(place))
		return errnum == ESRCH ||
		       ((errnum == ENODEV || errnum == EINVAL || errnum == EACCES) &&
			is_leaving(place->pid));
	return errnum == ENODEV && !pt_cpuset_read(ctx, "online", &online, NULL) &&
	       !pt_cpuset_has(&online, place->cpu);
}
