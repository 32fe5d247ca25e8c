// SPDX-License-Identifier: MIT
/*
 * When a CPU goes offline, the kernel freezes its events for good and takes their groups apart,
 * and says nothing. What they counted is kept, their rows show a gap, and they are opened anew.
 */
#include "counter/groups.h"

static void add_gap(struct pt_groups *groups, const struct pt_group *group)
{
	for (uint32_t i = 0; i < group->count; i++)
		groups->table->cells.items[group->first + i].history.now.gaps++;
}

static void retire(struct pt_groups *groups, struct pt_group *group)
{
	if (groups->owed_ns)
		add_gap(groups, group);
	for (uint32_t i = group->first; i < group->first + group->count; i++)
		groups->members.items[i].earlier = groups->table->cells.items[i].history.now;
	pt_group_close(groups, group);
	groups->any_away = true;
}

static int retire_site(struct pt_groups *groups, uint32_t site, struct pmutrace_error **err)
{
	pt_vec_for_each (group, &groups->groups) {
		if (group->site != site || !pt_group_is_open(groups, group))
			continue;
		PT_TRY(pt_group_read(groups, group, err));
		retire(groups, group);
	}
	return 0;
}

int pt_hotplug_read(struct pt_groups *groups, struct pt_group *group, struct pmutrace_error **err)
{
	const uint64_t *enabled = &groups->members.items[group->first].kernel_enabled_ns;
	const struct pt_cell *cell = &groups->table->cells.items[group->first];
	uint64_t before = *enabled, owed = groups->owed_ns;

	PT_TRY(pt_group_read(groups, group, err));

	uint64_t passed = *enabled - before;
	bool frozen = group->place.pid < 0 && !(cell->flags & PMUTRACE_COUNT_STARVED) && owed &&
		      (!passed || passed + owed / PT_DRIFT_SHARE + PT_DRIFT_NS < owed);

	/* While it should be running, a second look settles it. */
	if (frozen && groups->on && !group->broken) {
		before = *enabled;
		PT_TRY(pt_group_read(groups, group, err));
		frozen = *enabled == before;
	}
	if (frozen && group->part == PT_NONE)
		return retire_site(groups, group->site, err);
	if (frozen || group->broken)
		retire(groups, group);
	return 0;
}

/* Returns 0 or an errno. */
static int reopen(struct pt_groups *groups, struct pt_group *group)
{
	uint32_t opened;
	int errnum = pt_group_open(groups, group, &opened);

	if (!errnum && groups->on && !pt_target_held(groups->counters->target))
		errnum = -groups->kernel->ioctl(groups->members.items[group->first].fd,
						PERF_EVENT_IOC_ENABLE, 0);
	if (errnum)
		pt_group_close(groups, group);
	groups->reopenings += !errnum;
	/* It cannot be known for how long the CPU has been back. */
	if (groups->owed_ns || pt_place_is_task(&group->place))
		add_gap(groups, group);
	return errnum;
}

static int add_site(struct pt_groups *groups, struct pt_place place, struct pmutrace_error **err)
{
	uint32_t site = pt_cells_add_site(groups->table, place);

	if (site == PT_NONE)
		return pt_no_memory(err);
	groups->table->sites.items[site].cgroup_id = groups->counters->target->cgroup_id;
	for (uint32_t part = 0; part < groups->parts.count; part++) {
		uint32_t marks = pt_part_attr(groups, &groups->parts.items[part], 0)->marks;

		if (marks & (PT_MARK_UNCORE | PT_MARK_PER_PKG))
			continue;

		struct pt_group *group = pt_group_add(groups, part, site, place.cpu);

		if (!group)
			return pt_no_memory(err);

		/* The core types' lists lacked this CPU, so the kernel says which it is. */
		int errnum = reopen(groups, group);

		if (errnum == ESRCH || (errnum == ENOENT && (marks & PT_MARK_HYBRID)))
			pt_groups_drop(groups, groups->groups.count - 1);
		else
			groups->any_away |= errnum != 0;
	}
	if (!groups->witnessed)
		return 0;
	PT_TRY(pt_witnesses_add(groups, site, err));

	int errnum = reopen(groups, &groups->groups.items[groups->groups.count - 1]);

	groups->any_away |= errnum && errnum != ESRCH;
	return 0;
}

/* A new CPU gets a copy of each site of the first. A failure leaves it to the next read. */
static int add_cpu(struct pt_groups *groups, int cpu, struct pmutrace_error **err)
{
	struct pt_cells *table = groups->table;
	size_t first_group = groups->groups.count, first_site = table->sites.count;
	int rc = 0;

	for (size_t i = 0; !rc && i < groups->own_sites &&
			   table->sites.items[i].place.cpu == table->sites.items->place.cpu;
	     i++) {
		struct pt_place place = table->sites.items[i].place;

		place.cpu = cpu;
		rc = add_site(groups, place, err);
	}
	if (!rc && groups->witnessed)
		rc = pt_witnesses_link(groups, err);
	if (!rc) {
		pt_cpuset_add(groups->cpus, cpu);
		return 0;
	}
	pt_groups_drop(groups, first_group);
	table->sites.count = table->order.count = first_site;
	for (size_t i = 0; i < first_site; i++)
		table->order.items[i] = i;
	return rc;
}

/* Usually every CPU that exists is counted, and then reads need not look at sysfs at all. */
static void survey(struct pt_groups *groups)
{
	const struct pmutrace_counters *counters = groups->counters;
	struct pt_cpuset expected = { 0 };

	groups->surveyed = true;
	groups->awaiting = false;
	if (counters->target->cpus)
		expected = *counters->target->cpus;
	else if (pt_cpuset_read(counters->ctx, "present", &expected, NULL))
		groups->awaiting = true;
	pt_cpuset_for_each (cpu, &expected)
		groups->awaiting |= !pt_cpuset_has(groups->cpus, cpu);
}

int pt_hotplug_recover(struct pt_groups *groups, struct pmutrace_error **err)
{
	const struct pmutrace_counters *counters = groups->counters;
	const struct pt_cpuset *wanted = counters->target->cpus;
	struct pt_cpuset online;

	if (!groups->surveyed)
		survey(groups);
	if (!groups->awaiting && !groups->any_away)
		return 0;
	PT_TRY(pt_cpuset_read(counters->ctx, "online", &online, err));
	groups->any_away = false;
	pt_vec_for_each (group, &groups->groups)
		if (!pt_group_is_open(groups, group))
			groups->any_away |=
				!pt_cpuset_has(&online, group->place.cpu) || reopen(groups, group);
	pt_cpuset_for_each (cpu, &online) {
		if (pt_cpuset_has(groups->cpus, cpu) || (wanted && !pt_cpuset_has(wanted, cpu)))
			continue;
		groups->surveyed = false;
		PT_TRY(add_cpu(groups, cpu, err));
	}
	return 0;
}
