// SPDX-License-Identifier: MIT
/* Opening, reading and closing one group at one place. */
#include <poll.h>
#include <sched.h>

#include "counter/groups.h"

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
/* arm64's "rdpmc" term. */
#define ARM_USER_ACCESS (1 << 1)
/* A child that is being made or torn down has only some of a group, and fails its read. */
#define CHILD_YIELDS 20
#define CHILD_WAIT_MS 2000

struct pt_attr pt_group_attr(const struct pt_groups *groups, const struct pt_part *part,
			     uint32_t member)
{
	const struct pmutrace_counters *counters = groups->counters;
	struct pt_attr attr = { .type = PERF_TYPE_SOFTWARE,
				.config = PERF_COUNT_SW_DUMMY,
				.exclude_kernel = 1,
				.exclude_hv = 1 };

	if (part) {
		const struct pt_event_attr *own = pt_part_attr(groups, part, member);
		const struct pt_attr *leader = &pt_counters_attr(counters, own->leader)->attr;

		attr = own->attr;
		attr.pinned = !member && leader->pinned;
		attr.exclusive = !member && leader->exclusive;
		attr.sample_period = attr.sample_type = attr.branch_sample_type = 0;
		attr.freq = attr.precise_ip = 0;
#ifdef __aarch64__
		if ((own->marks & PT_MARK_CORE) && pt_user_read_wanted(counters))
			attr.config1 |= ARM_USER_ACCESS;
#endif
	}
	/* Members are readable alone, which is the only way once hotplug has taken them apart. */
	attr.read_format = TIMES | (part && part->count > 1 && !member ? PERF_FORMAT_GROUP : 0);
	pt_target_prepare(counters->target, &attr, !member);
	return attr;
}

static bool is_software(const struct pt_groups *groups, const struct pt_part *part)
{
	for (uint32_t i = 0; i < part->count; i++) {
		uint32_t type = pt_part_attr(groups, part, i)->attr.type;

		if (type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
		    type != PERF_TYPE_BREAKPOINT)
			return false;
	}
	return true;
}

struct pt_group *pt_group_add(struct pt_groups *groups, uint32_t part, uint32_t site, int cpu)
{
	const struct pt_part *plan = part == PT_NONE ? NULL : &groups->parts.items[part];
	struct pt_cells *table = groups->table;
	struct pt_group group = {
		.place = table->sites.items[site].place,
		.part = part,
		.site = site,
		.first = table->cells.count,
		.count = plan ? plan->count : 1,
	};

	group.place.cpu = cpu;
	if (!plan && !pt_place_is_task(&group.place))
		group.place = (struct pt_place){ .pid = -1, .cpu = cpu, .process = -1 };
	if (plan) {
		group.software = is_software(groups, plan);
		if (pt_place_is_task(&group.place))
			group.roams =
				cpu >= 0 || (pt_part_attr(groups, plan, 0)->marks & PT_MARK_HYBRID);
		else /* A cgroup's two times drift apart even if nothing is multiplexed. */
			group.roams = group.software && (group.place.flags & PERF_FLAG_PID_CGROUP);
	}
	if (!pt_vec_reserve(&table->cells, group.count) ||
	    !pt_vec_reserve(&groups->members, group.count) ||
	    !pt_vec_reserve(&groups->buffer, PT_AT_VALUES + group.count) ||
	    !pt_vec_push(&groups->groups, group))
		return NULL;
	for (uint32_t i = 0; i < group.count; i++) {
		pt_cells_add_cell(table, site,
				  plan ? groups->attrs.items[plan->first + i] : PT_NONE);
		if (plan && plan->split)
			table->cells.items[group.first + i].flags = PMUTRACE_COUNT_SPLIT;
		groups->members.items[groups->members.count++] = (struct pt_member){ .fd = -1 };
	}
	groups->roaming |= group.roams;
	return &groups->groups.items[groups->groups.count - 1];
}

void pt_groups_drop(struct pt_groups *groups, size_t from)
{
	while (groups->groups.count > from) {
		struct pt_group *group = &groups->groups.items[--groups->groups.count];

		pt_group_close(groups, group);
		groups->members.count = group->first;
		pt_cells_drop_cells(groups->table, group->first);
	}
}

int pt_group_open(struct pt_groups *groups, struct pt_group *group, uint32_t *opened)
{
	const struct pt_part *part =
		group->part == PT_NONE ? NULL : &groups->parts.items[group->part];
	struct pt_member *members = groups->members.items + group->first;

	group->broken = false;
	group->clock = (struct pt_cgroup_clock){ .read_at_ns = pt_groups_time_on(groups) };
	for (*opened = 0; *opened < group->count; ++*opened) {
		struct pt_attr attr = pt_group_attr(groups, part, *opened);
		int fd = pt_perf_open(groups->counters->ctx, &attr, &group->place, members->fd);

		if (fd < 0)
			return -fd;
		members[*opened].fd = fd;
		members[*opened].kernel_enabled_ns = 0;
	}
	return 0;
}

/* The leader goes last, or each member would briefly run as a group of its own. */
void pt_group_close(struct pt_groups *groups, struct pt_group *group)
{
	for (uint32_t i = group->count; i--;) {
		struct pt_member *member = &groups->members.items[group->first + i];

		if (member->fd >= 0)
			groups->kernel->close(pt_take_fd(&member->fd));
	}
}

/* Times never fall, and running never exceeds enabled, whatever the kernel says. */
static void store(struct pt_groups *groups, const struct pt_group *group, uint32_t index,
		  uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
	struct pt_member *member = &groups->members.items[group->first + index];
	struct pt_reading *now = &groups->table->cells.items[group->first + index].history.now;

	enabled_ns -= PT_MIN(enabled_ns, group->clock.enabled_leap_ns);
	running_ns -= PT_MIN(running_ns, group->clock.running_leap_ns);

	uint64_t running = member->earlier.running_ns + PT_MIN(running_ns, enabled_ns);
	uint64_t enabled = member->earlier.enabled_ns + enabled_ns;

	running = PT_MAX(running, now->running_ns);
	if (group->roams)
		enabled = now->enabled_ns + (running - now->running_ns);
	now->raw = member->earlier.raw + raw;
	now->running_ns = running;
	now->enabled_ns = PT_MAX(enabled, now->enabled_ns);
	member->kernel_enabled_ns = enabled_ns;
}

static PT_COLD int read_failed(const struct pt_groups *groups, const struct pt_group *group,
			       ssize_t size, struct pmutrace_error **err)
{
	const struct pmutrace_counters *counters = groups->counters;
	uint32_t attr = groups->table->cells.items[group->first].attr;
	uint32_t event = attr == PT_NONE ? PT_NONE : pt_counters_attr(counters, attr)->event;

	return pt_fail_errno(err, size < 0 ? -size : EPROTO, "cannot read %s",
			     event == PT_NONE ? "a group" :
						counters->events->events.items[event].name);
}

/* A pinned group that loses its counters reads as nothing until it is enabled again. */
static void lost_counters(struct pt_groups *groups, const struct pt_group *group)
{
	for (uint32_t i = 0; i < group->count; i++) {
		struct pt_cell *cell = &groups->table->cells.items[group->first + i];

		cell->flags = (cell->flags & PMUTRACE_COUNT_SPLIT) | PMUTRACE_COUNT_STARVED;
		cell->history.now.gaps++;
	}
	if (groups->on)
		groups->kernel->ioctl(groups->members.items[group->first].fd, PERF_EVENT_IOC_ENABLE,
				      0);
}

static PT_COLD int read_unusual(struct pt_groups *groups, struct pt_group *group, ssize_t size,
				struct pmutrace_error **err)
{
	const struct pt_member *members = groups->members.items + group->first;
	uint64_t *words = groups->buffer.items;

	for (int tries = 0; size == -ECHILD && tries < CHILD_YIELDS + CHILD_WAIT_MS; tries++) {
		if (tries < CHILD_YIELDS)
			sched_yield();
		else
			poll(NULL, 0, 1);
		size = groups->kernel->read(members->fd, words,
					    (PT_AT_VALUES + group->count) * sizeof(*words));
	}
	if (!size) {
		lost_counters(groups, group);
		return 0;
	}
	if (group->count == 1 || size < (ssize_t)((PT_AT_VALUES + 1) * sizeof(*words)))
		return read_failed(groups, group, size, err);
	group->broken = size != (ssize_t)((PT_AT_VALUES + group->count) * sizeof(*words));
	for (uint32_t i = 0; i < (group->broken ? 1 : group->count); i++)
		store(groups, group, i, words[PT_AT_VALUES + i], words[PT_AT_ENABLED],
		      words[PT_AT_RUNNING]);
	for (uint32_t i = 1; group->broken && i < group->count; i++) {
		size = groups->kernel->read(members[i].fd, words, PT_AT_VALUES * sizeof(*words));
		if (size != PT_AT_VALUES * sizeof(*words))
			return read_failed(groups, group, size, err);
		store(groups, group, i, words[0], words[PT_AT_ENABLED], words[PT_AT_RUNNING]);
	}
	return 0;
}

int pt_group_take(struct pt_groups *groups, struct pt_group *group, ssize_t size, uint32_t flags,
		  struct pmutrace_error **err)
{
	struct pt_cell *cells = &groups->table->cells.items[group->first];
	const uint64_t *words = groups->buffer.items, *values = pt_group_values(groups, group);

	if (pt_unlikely(size != pt_group_read_size(group)))
		return read_unusual(groups, group, size, err);
	for (uint32_t i = 0; i < group->count; i++) {
		store(groups, group, i, values[i], words[PT_AT_ENABLED], words[PT_AT_RUNNING]);
		cells[i].flags = (cells[i].flags & PMUTRACE_COUNT_SPLIT) | flags;
	}
	return 0;
}

/*
 * When events are enabled, the kernel can move a cgroup's clock on by all the time since it was
 * last used. That would hide multiplexing, so what exceeds the time that really passed is left out.
 */
static void find_leap(const struct pt_groups *groups, struct pt_cgroup_clock *clock,
		      uint64_t began_ns)
{
	const uint64_t *words = groups->buffer.items;
	uint64_t most = pt_groups_time_on(groups) - clock->read_at_ns;
	uint64_t enabled = words[PT_AT_ENABLED] - PT_MIN(words[PT_AT_ENABLED], clock->enabled_ns);
	uint64_t running = words[PT_AT_RUNNING] - PT_MIN(words[PT_AT_RUNNING], clock->running_ns);

	if (enabled > most + most / PT_DRIFT_SHARE + PT_DRIFT_NS) {
		clock->enabled_leap_ns += enabled - most;
		if (running > most)
			clock->running_leap_ns += PT_MIN(running, enabled - most);
	}
	clock->enabled_ns += enabled;
	clock->running_ns += running;
	clock->read_at_ns = began_ns;
}

int pt_group_read(struct pt_groups *groups, struct pt_group *group, struct pmutrace_error **err)
{
	bool in_cgroup = group->place.flags & PERF_FLAG_PID_CGROUP;
	uint64_t began_ns = in_cgroup ? pt_groups_time_on(groups) : 0;
	uint32_t flags;
	ssize_t size = pt_group_fetch(groups, group, &flags);

	if (in_cgroup && size >= (ssize_t)(PT_AT_VALUES * sizeof(uint64_t)))
		find_leap(groups, &group->clock, began_ns);
	return pt_group_take(groups, group, size, flags, err);
}
