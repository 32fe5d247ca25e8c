// SPDX-License-Identifier: MIT
/* Reading one group into its cells. */
#include <poll.h>
#include <sched.h>

#include "counter/groups.h"

/* A child that is being made or torn down has only some of a group, and fails its read. */
#define CHILD_YIELDS 20
#define CHILD_WAIT_MS 2000

void pt_group_add_gap(struct pt_groups *groups, const struct pt_group *group)
{
	for (uint32_t i = 0; i < group->count; i++)
		groups->table->cells.items[group->first + i].history.now.gaps++;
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

		cell->flags = (cell->flags & PT_LASTING_FLAGS) | PMUTRACE_COUNT_STARVED;
		cell->history.now.gaps++;
	}
	if (groups->on)
		groups->kernel->ioctl(group->fd, PERF_EVENT_IOC_ENABLE, 0);
}

static PT_COLD int read_unusual(struct pt_groups *groups, struct pt_group *group, ssize_t size,
				struct pmutrace_error **err)
{
	uint64_t *words = groups->buffer.items;

	for (int tries = 0; size == -ECHILD && tries < CHILD_YIELDS + CHILD_WAIT_MS; tries++) {
		if (tries < CHILD_YIELDS)
			sched_yield();
		else
			poll(NULL, 0, 1);
		size = groups->kernel->read(group->fd, words,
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
		size = groups->kernel->read(pt_member_fd(groups, group, i), words,
					    PT_AT_VALUES * sizeof(*words));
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
		cells[i].flags = (cells[i].flags & PT_LASTING_FLAGS) | flags;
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
