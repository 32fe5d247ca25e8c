// SPDX-License-Identifier: MIT
/* Switching and reading all of the groups, and the backend that is made of nothing else. */
#include "counter/groups.h"

#include "base/clock.h"

static bool on_whole_cpus(const struct pt_groups *groups)
{
	return !pt_target_has_tasks(groups->counters->target);
}

/* Witnesses start last, but stop and are read first, so that their time is never the longer. */
static struct pt_group *witnesses_first(const struct pt_groups *groups, size_t rank)
{
	rank += groups->first_witness;
	return &groups->groups
			.items[rank - (rank < groups->groups.count ? 0 : groups->groups.count)];
}

int pt_groups_enable(struct pt_groups *groups, bool on, struct pmutrace_error **err)
{
	bool in_cgroup = groups->counters->target->kind == PT_TARGET_CGROUP;
	int failure = 0;

	if (on && (groups->awaiting || groups->any_away))
		PT_TRY(pt_groups_update(groups, err));
	if (groups->on && on_whole_cpus(groups))
		groups->owed_ns += pt_monotonic_ns() - groups->since_ns;
	if (on && in_cgroup && !groups->switched_ns)
		groups->switched_ns = pt_monotonic_ns();
	for (size_t i = 0; i < groups->groups.count; i++) {
		const struct pt_group *group =
			on ? &groups->groups.items[i] : witnesses_first(groups, i);
		int fd = groups->members.items[group->first].fd;

		if (fd >= 0)
			failure =
				groups->kernel->ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) ?:
					failure;
	}
	groups->on = on;
	if (on && on_whole_cpus(groups))
		groups->since_ns = pt_monotonic_ns();
	if (!on) {
		groups->on_ns = pt_groups_time_on(groups);
		groups->switched_ns = 0;
	}
	/* The sooner a leap of the cgroup's clock is seen, the better its size is known. */
	for (size_t i = 0; on && in_cgroup && i < groups->first_witness; i++)
		if (pt_group_is_open(groups, &groups->groups.items[i]))
			PT_TRY(pt_group_read(groups, &groups->groups.items[i], err));
	return failure ? pt_fail_errno(err, -failure, "cannot %s the counters",
				       on ? "start" : "stop") :
			 0;
}

int pt_groups_update(struct pt_groups *groups, struct pmutrace_error **err)
{
	bool watch = on_whole_cpus(groups);
	int rc = 0;

	if (watch && groups->on)
		groups->owed_ns += pt_monotonic_ns() - groups->since_ns;
	for (size_t i = 0; !rc && i < groups->groups.count; i++) {
		struct pt_group *group = witnesses_first(groups, i);

		if (pt_group_is_open(groups, group))
			rc = watch ? pt_hotplug_read(groups, group, err) :
				     pt_group_read(groups, group, err);
	}
	if (groups->roaming)
		pt_roaming_settle(groups);
	if (!rc && groups->cpus)
		rc = pt_hotplug_recover(groups, err);
	groups->owed_ns = 0;
	if (watch && groups->on)
		groups->since_ns = pt_monotonic_ns();
	return rc;
}

void pt_groups_close(struct pt_groups *groups)
{
	pt_user_read_unmap(groups);
	pt_vec_for_each (group, &groups->groups)
		pt_group_close(groups, group);
	pt_vec_free(&groups->attrs);
	pt_vec_free(&groups->parts);
	pt_vec_free(&groups->groups);
	pt_vec_free(&groups->members);
	pt_vec_free(&groups->buffer);
	free(pt_take(groups->cpus));
}

static bool is_only_group(const struct pmutrace_counters *counters, const struct pt_groups *groups)
{
	if (groups->groups.count != 1 || groups->cpus || groups->roaming ||
	    counters->table.cells.count != counters->events->events.count)
		return false;
	for (size_t i = 0; i < counters->table.cells.count; i++) {
		const struct pt_event_attr *attr =
			pt_counters_attr(counters, counters->table.cells.items[i].attr);

		if (attr->event != i || (attr->marks & PT_MARK_SNAPSHOT))
			return false;
	}
	return true;
}

static int backend_open(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	struct pt_groups *groups = counters->state = calloc(1, sizeof(*groups));

	if (!groups)
		return pt_no_memory(err);
	PT_TRY(pt_groups_open(groups, counters, &counters->table, err));
	if (groups->cpus)
		counters->keys =
			1 << PMUTRACE_BY_CPU | 1 << PMUTRACE_BY_CORE | 1 << PMUTRACE_BY_SOCKET;
	if (pt_target_has_tasks(counters->target))
		counters->keys |= 1 << PMUTRACE_BY_THREAD | 1 << PMUTRACE_BY_PROCESS;
	if (counters->target->kind == PT_TARGET_CGROUP)
		counters->keys |= 1 << PMUTRACE_BY_CGROUP;
	if (is_only_group(counters, groups))
		counters->only_group = groups->groups.items;
	return 0;
}

static int backend_enable(struct pmutrace_counters *counters, bool on, struct pmutrace_error **err)
{
	return pt_groups_enable(counters->state, on, err);
}

static int backend_update(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	return pt_groups_update(counters->state, err);
}

static void backend_close(struct pmutrace_counters *counters)
{
	if (counters->state)
		pt_groups_close(counters->state);
	free(counters->state);
}

const struct pt_counter_backend pt_groups_backend = {
	.open = backend_open,
	.enable = backend_enable,
	.update = backend_update,
	.close = backend_close,
};
