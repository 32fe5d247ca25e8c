// SPDX-License-Identifier: MIT
/*
 * Each group of the attachment has its cells here. When a CPU goes offline, what its groups had
 * counted is kept, and their rows show a gap.
 */
#include "counter/groups.h"

/* Up to this many sites are searched one by one, which saves a small open its index. */
#define FEW_SITES 16

static uint64_t site_key(const struct pt_place *place)
{
	return (uint64_t)place->pid << 32 | (uint32_t)place->cpu;
}

/* The index of the site at that place, which is added if it is new; PT_NONE if memory ran out. */
static uint32_t find_site(struct pt_groups *groups, struct pt_place place)
{
	struct pt_cells *table = groups->table;
	uint64_t key = site_key(&place);

	for (uint32_t i = 0; i < PT_MIN(table->sites.count, FEW_SITES); i++)
		if (site_key(&table->sites.items[i].place) == key)
			return i;

	uint32_t site = pt_map_get(&groups->sites, key);

	if (site != PT_NONE)
		return site;
	site = table->sites.count;
	if (site >= FEW_SITES && !pt_map_set(&groups->sites, key, site))
		return PT_NONE;
	if (pt_cells_add_site(table, place) == PT_NONE) {
		pt_map_remove(&groups->sites, key);
		return PT_NONE;
	}
	table->sites.items[site].cgroup_id = groups->counters->target->cgroup_id;
	return site;
}

/* Every place of the target has rows, even if no event can count there. */
static bool add_first_sites(struct pt_groups *groups)
{
	const struct pt_attach *attach = groups->attach;
	int cpu = attach->cpus ? pt_cpuset_next(attach->cpus, -1) : -1;

	do {
		pt_vec_for_each (subject, &attach->subjects) {
			struct pt_place place = *subject;

			place.cpu = cpu;
			if (find_site(groups, place) == PT_NONE)
				return false;
		}
	} while (attach->cpus && (cpu = pt_cpuset_next(attach->cpus, cpu)) >= 0);
	return true;
}

static bool was_cut(const struct pt_attach *attach, uint32_t leader)
{
	for (size_t i = leader;
	     i < attach->events.count && attach->events.items[i].leader == leader; i++)
		if (attach->events.items[i].part)
			return true;
	return false;
}

static bool add_group(struct pt_groups *groups, const struct pt_attach_group *opened)
{
	const struct pt_attach *attach = groups->attach;
	const struct pt_attach_event *leader = pt_attach_member(attach, opened, 0);
	uint32_t split = was_cut(attach, leader->leader) ? PMUTRACE_COUNT_SPLIT : 0;
	struct pt_place place = opened->place;

	if (!attach->cpus)
		place.cpu = -1;

	struct pt_group group = {
		.fd = pt_attach_leader_fd(attach, opened),
		.place = opened->place,
		.site = find_site(groups, place),
		.first = opened->first,
		.count = opened->count,
		.is_witness = !leader->source,
		.software = true,
	};

	if (group.site == PT_NONE || !pt_vec_reserve(&groups->table->cells, group.count) ||
	    !pt_vec_reserve(&groups->members, group.count) ||
	    !pt_vec_reserve(&groups->buffer, PT_AT_VALUES + group.count) ||
	    !pt_vec_reserve(&groups->groups, 1))
		return false;
	for (uint32_t i = 0; i < group.count; i++) {
		const struct pt_attach_event *event = pt_attach_member(attach, opened, i);
		uint32_t attr = group.is_witness ? PT_NONE : event - attach->events.items;

		pt_cells_add_cell(groups->table, group.site, attr);
		groups->table->cells.items[group.first + i].flags =
			split | (event->user_only ? PMUTRACE_COUNT_USER_ONLY : 0);
		groups->members.items[groups->members.count++] = (struct pt_member){ 0 };
		group.software &= !!(event->marks & PT_MARK_SOFTWARE);
	}
	if (pt_place_is_task(&group.place))
		group.roams =
			!group.is_witness && (attach->cpus || leader->marks & PT_ROAMING_MARKS);
	else /* A cgroup's two times drift apart even if nothing is multiplexed. */
		group.roams = group.software && (group.place.flags & PERF_FLAG_PID_CGROUP);
	groups->roaming |= group.roams;
	groups->witnessed |= group.is_witness;
	groups->groups.items[groups->groups.count++] = group;
	return true;
}

static void renew(struct pt_groups *groups, struct pt_group *group)
{
	group->fd = pt_member_fd(groups, group, 0);
	group->broken = false;
	group->clock = (struct pt_cgroup_clock){ .read_at_ns = pt_groups_time_on(groups) };
	for (uint32_t i = 0; i < group->count; i++)
		groups->members.items[group->first + i].kernel_enabled_ns = 0;
	groups->reopenings += group->fd >= 0;
	/* It cannot be known for how long the CPU has been back. */
	if (groups->owed_ns || pt_place_is_task(&group->place))
		pt_group_add_gap(groups, group);
}

int pt_groups_mirror(struct pt_groups *groups, struct pmutrace_error **err)
{
	struct pt_attach *attach = groups->attach;

	groups->stale = true;
	if (!groups->table->sites.count && !add_first_sites(groups))
		return pt_no_memory(err);
	for (size_t i = 0; i < attach->groups.count; i++) {
		struct pt_attach_group *opened = &attach->groups.items[i];

		if (i == groups->groups.count && !add_group(groups, opened))
			return pt_no_memory(err);
		if (opened->renewed)
			renew(groups, &groups->groups.items[i]);
		opened->renewed = false;
	}
	if (groups->witnessed)
		PT_TRY(pt_witnesses_link(groups, err));
	groups->stale = false;
	return 0;
}

/* A CPU's event has stopped if less time has passed for it than for us. That costs no extra read.
 */
static int has_stopped(struct pt_groups *groups, struct pt_group *group, uint64_t before_ns,
		       struct pmutrace_error **err)
{
	const uint64_t *enabled = &groups->members.items[group->first].kernel_enabled_ns;
	uint64_t passed = *enabled - before_ns, owed = groups->owed_ns;

	if (group->place.pid >= 0 || !owed ||
	    groups->table->cells.items[group->first].flags & PMUTRACE_COUNT_STARVED ||
	    (passed && passed + owed / PT_DRIFT_SHARE + PT_DRIFT_NS >= owed))
		return 0;
	if (!groups->on || group->broken)
		return 1;
	/* While it should be running, a second look settles it. */
	before_ns = *enabled;
	PT_TRY(pt_group_read(groups, group, err));
	return *enabled == before_ns;
}

int pt_group_read_bound(struct pt_groups *groups, struct pt_group *group,
			struct pmutrace_error **err)
{
	struct pt_attach_group *opened =
		&groups->attach->groups.items[group - groups->groups.items];
	uint64_t before_ns = groups->members.items[group->first].kernel_enabled_ns;
	int stopped;

	PT_TRY(pt_group_read(groups, group, err));
	PT_TRY(stopped = has_stopped(groups, group, before_ns, err));
	opened->dead |= stopped || group->broken;
	if (!opened->dead)
		return 0;
	if (groups->owed_ns)
		pt_group_add_gap(groups, group);
	for (uint32_t i = group->first; i < group->first + group->count; i++)
		groups->members.items[i].earlier = groups->table->cells.items[i].history.now;
	group->fd = -1;
	return 0;
}
