// SPDX-License-Identifier: MIT
/* Opening, switching and reading all of the groups, and the backend that is made of nothing else.
 */
#include "counter/groups.h"

#include "counter/reasons.h"

/* arm64's "rdpmc" term. */
#define ARM_USER_ACCESS (1 << 1)

static int refused(struct pt_attach *attach, uint32_t event, struct pmutrace_error **why,
		   struct pmutrace_error **err)
{
	struct pmutrace_counters *counters =
		pt_container_of(attach, struct pmutrace_counters, attach);

	PT_TRY(pt_counters_refuse(counters, event, why, err));
	return attach->events.count > attach->asked->attrs.count ? pt_witness_plan(counters, err) :
								   0;
}

int pt_groups_plan(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	static const struct pt_attach_hooks hooks = { .refused = refused };
	uint32_t flags = PT_ATTACH_GROUP_READS;

	flags |= counters->flags & PMUTRACE_COUNTERS_PER_CPU ? PT_ATTACH_PER_CPU : 0;
	flags |= counters->flags & PMUTRACE_COUNTERS_SPLIT ? PT_ATTACH_SPLIT : 0;
	/* A cgroup's time stands still whenever it is idle, so that cannot show a CPU to be gone.
	 */
	flags |= counters->target->kind == PT_TARGET_CGROUP ? PT_ATTACH_WATCH_CPUS : 0;
	PT_TRY(pt_attach_init(&counters->attach, counters->events, counters->target, flags, &hooks,
			      err));
	pt_vec_for_each (event, &counters->attach.events) {
		struct pt_attr *attr = &event->attr;

		attr->sample_period = attr->sample_type = attr->branch_sample_type = 0;
		attr->freq = attr->precise_ip = 0;
		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
#ifdef __aarch64__
		if ((event->marks & PT_MARK_CORE) && pt_user_read_wanted(counters))
			attr->config1 |= ARM_USER_ACCESS;
#endif
	}
	return 0;
}

int pt_groups_open(struct pt_groups *groups, struct pmutrace_counters *counters,
		   struct pt_cells *table, struct pmutrace_error **err)
{
	groups->counters = counters;
	groups->attach = &counters->attach;
	groups->kernel = pt_kernel(counters->ctx);
	groups->table = table;
	groups->on = counters->running;
	pt_vec_for_each (event, &groups->attach->events) {
		uint32_t asked = pt_attach_asked(event);

		event->skipped |= asked != PT_NONE &&
				  (counters->states[asked].refusal || counters->states[asked].tool);
	}
	PT_TRY(pt_witness_plan(counters, err));
	PT_TRY(pt_attach_open(groups->attach, err));
	PT_TRY(pt_groups_mirror(groups, err));
	if (pt_user_read_wanted(counters))
		pt_user_read_map(groups);
	return 0;
}

static bool on_whole_cpus(const struct pt_groups *groups)
{
	return !pt_target_has_tasks(groups->counters->target);
}

/* Witnesses start last, but stop and are read first, so that their time is never the longer. */
static int switch_all(struct pt_attach *attach, bool on, struct pmutrace_error **err)
{
	int first = pt_attach_switch(attach, !on, on, err);
	int second = pt_attach_switch(attach, on, on, first ? NULL : err);

	return first ?: second;
}

int pt_groups_enable(struct pt_groups *groups, bool on, struct pmutrace_error **err)
{
	bool in_cgroup = groups->counters->target->kind == PT_TARGET_CGROUP;

	if (on && pt_attach_awaits_cpu(groups->attach))
		PT_TRY(pt_groups_update(groups, err));
	if (groups->on && on_whole_cpus(groups))
		groups->owed_ns += pt_monotonic_ns() - groups->since_ns;
	if (on && in_cgroup && !groups->switched_ns)
		groups->switched_ns = pt_monotonic_ns();

	int rc = switch_all(groups->attach, on, err);

	groups->on = on;
	if (on && on_whole_cpus(groups))
		groups->since_ns = pt_monotonic_ns();
	if (!on) {
		groups->on_ns = pt_groups_time_on(groups);
		groups->switched_ns = 0;
	}
	/* The sooner a leap of the cgroup's clock is seen, the better its size is known. */
	for (size_t i = 0; !rc && on && in_cgroup && i < groups->groups.count; i++)
		if (groups->groups.items[i].fd >= 0)
			rc = pt_group_read(groups, &groups->groups.items[i], err);
	return rc;
}

static int read_all(struct pt_groups *groups, bool witnesses, struct pmutrace_error **err)
{
	bool bound = on_whole_cpus(groups);

	pt_vec_for_each (group, &groups->groups)
		if (group->fd >= 0 && group->is_witness == witnesses)
			PT_TRY(bound ? pt_group_read_bound(groups, group, err) :
				       pt_group_read(groups, group, err));
	return 0;
}

static int read_and_follow(struct pt_groups *groups, struct pmutrace_error **err)
{
	struct pt_attach *attach = groups->attach;

	if (groups->stale)
		PT_TRY(pt_groups_mirror(groups, err));
	pt_attach_find_dead(attach);
	if (groups->witnessed)
		PT_TRY(read_all(groups, true, err));
	PT_TRY(read_all(groups, false, err));
	if (groups->roaming)
		pt_roaming_settle(groups);

	int changed = pt_attach_follow(attach, err);

	groups->stale = changed;
	PT_TRY(changed);
	if (changed)
		PT_TRY(pt_groups_mirror(groups, err));
	if (attach->incomplete || attach->behind)
		pt_vec_for_each (group, &groups->groups)
			pt_group_add_gap(groups, group);
	return 0;
}

int pt_groups_update(struct pt_groups *groups, struct pmutrace_error **err)
{
	bool timed = groups->on && on_whole_cpus(groups);

	if (timed)
		groups->owed_ns += pt_monotonic_ns() - groups->since_ns;

	int rc = read_and_follow(groups, err);

	groups->owed_ns = 0;
	if (timed)
		groups->since_ns = pt_monotonic_ns();
	return rc;
}

void pt_groups_close(struct pt_groups *groups)
{
	pt_user_read_unmap(groups);
	pt_vec_free(&groups->groups);
	pt_vec_free(&groups->members);
	pt_vec_free(&groups->buffer);
	pt_map_free(&groups->sites);
}

static bool is_only_group(const struct pmutrace_counters *counters, const struct pt_groups *groups)
{
	if (groups->groups.count != 1 || counters->attach.cpus || counters->attach.incomplete ||
	    counters->attach.counts_forks || groups->roaming ||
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
	if (counters->attach.cpus)
		counters->keys =
			1 << PMUTRACE_BY_CPU | 1 << PMUTRACE_BY_CORE | 1 << PMUTRACE_BY_SOCKET;
	if (pt_target_has_tasks(counters->target))
		counters->keys |= 1 << PMUTRACE_BY_THREAD | 1 << PMUTRACE_BY_PROCESS;
	if (counters->target->inherit)
		counters->task_flags = PMUTRACE_COUNT_WITH_CHILDREN;
	if (counters->target->kind == PT_TARGET_CGROUP)
		counters->keys |= 1 << PMUTRACE_BY_CGROUP;
	if (is_only_group(counters, groups))
		counters->only_group = groups->groups.items;
	return 0;
}

static int backend_enable(struct pmutrace_counters *counters, bool on, struct pmutrace_error **err)
{
	struct pt_groups *groups = counters->state;

	if (!counters->only_group)
		return pt_groups_enable(groups, on, err);
	/* Whatever runs between a start and a stop is counted, so a lone group takes the short way.
	 */
	groups->on = on;
	return pt_attach_switch(groups->attach, false, on, err);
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
