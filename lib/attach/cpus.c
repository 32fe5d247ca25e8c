// SPDX-License-Identifier: MIT
#include "attach/cpus.h"

#include "sys/diagnose.h"

static const struct pt_place every_task = { .pid = -1, .cpu = -1, .process = -1 };

int pt_open_on_cpus(struct pt_attach *attach, const struct pt_cpuset *cpus,
		    struct pmutrace_error **err)
{
	const struct pmutrace_target *target = attach->target;
	struct pt_place subject = every_task;
	int rc = cpus ? pt_open_subject(attach, &every_task, cpus, true, err) : 0;

	if (rc)
		return rc;
	if (pt_target_has_tasks(target))
		return pt_open_tasks(attach, cpus, err);
	if (target->kind == PT_TARGET_CGROUP)
		subject = (struct pt_place){ target->cgroup_fd, -1, PERF_FLAG_PID_CGROUP, -1 };
	rc = pt_open_subject(attach, &subject, cpus, false, err);
	if (!rc && !attach->subjects.count && !pt_vec_push(&attach->subjects, subject))
		return pt_no_memory(err);
	return rc;
}

/* A task's events survive their CPU's absence; those of whole CPUs and cgroups do not. */
static bool is_bound(const struct pt_attach *attach, const struct pt_attach_group *group)
{
	return !pt_place_is_task(&group->place) && pt_attach_leader_fd(attach, group) >= 0;
}

static void find_watched(const struct pt_attach *attach, struct pt_cpuset *watched)
{
	pt_vec_for_each (watch, &attach->watches)
		pt_cpuset_add(watched, watch->cpu);
}

bool pt_mark_unwatched(struct pt_attach *attach)
{
	struct pt_cpuset watched = { 0 };
	bool any = false;

	find_watched(attach, &watched);
	pt_vec_for_each (group, &attach->groups) {
		group->dead |=
			is_bound(attach, group) && !pt_cpuset_has(&watched, group->place.cpu);
		any |= group->dead;
	}
	return any;
}

static int add_watch(struct pt_attach *attach, int cpu, struct pmutrace_error **err)
{
	static const struct pt_attr attr = { .type = PERF_TYPE_SOFTWARE,
					     .config = PERF_COUNT_SW_DUMMY,
					     .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED };
	struct pt_refusal refusal = { "the event that watches each CPU", &attr, every_task,
				      .group = -1 };

	refusal.place.cpu = cpu;
	if (!pt_vec_reserve(&attach->watches, 1))
		return pt_no_memory(err);

	int fd = pt_perf_open(attach->ctx, &attr, &refusal.place, -1);

	if (fd >= 0)
		attach->watches.items[attach->watches.count++] = (struct pt_cpu_watch){ cpu, fd };
	if (fd >= 0 || pt_place_gone(attach->ctx, &refusal.place, -fd))
		return 0;
	refusal.errnum = -fd;
	refusal.fds_opened = attach->fds.count + attach->watches.count;
	refusal.fds_needed = attach->fds.count + pt_cpuset_count(attach->cpus);
	return pt_diagnose_open(attach->ctx, &refusal, err);
}

int pt_watch_cpus(struct pt_attach *attach, struct pmutrace_error **err)
{
	if (!(attach->flags & PT_ATTACH_WATCH_CPUS))
		return 0;

	struct pt_cpuset watched = { 0 };

	find_watched(attach, &watched);
	pt_vec_for_each (group, &attach->groups) {
		if (!is_bound(attach, group) || pt_cpuset_has(&watched, group->place.cpu))
			continue;
		PT_TRY(add_watch(attach, group->place.cpu, err));
		pt_cpuset_add(&watched, group->place.cpu);
	}
	return 0;
}
