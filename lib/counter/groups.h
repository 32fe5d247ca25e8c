/* SPDX-License-Identifier: MIT */
/* The kernel's event groups, opened at each place of a target, and read into a table. */
#pragma once

#include <pthread.h>

#include "base/file.h"
#include "counter/counters.h"
#include "base/clock.h"

/* Attrs that are opened as one group: a whole group of the events, or a piece of a split one. */
struct pt_part {
	uint32_t first; /* in the groups' attrs */
	uint32_t count;
	bool split;
};

/* The event behind the cell that has the same index. */
struct pt_member {
	int fd; /* -1 while its CPU is away */
	const void *page; /* for reading in user space, or NULL */
	struct pt_reading earlier; /* what it had counted before it was last reopened */
	uint64_t kernel_enabled_ns; /* as last read */
};

/* What a cgroup's group last read as, and by how much its times have leapt since it was opened. */
struct pt_cgroup_clock {
	uint64_t enabled_ns, running_ns;
	uint64_t enabled_leap_ns, running_leap_ns;
	uint64_t read_at_ns; /* by pt_groups_time_on() */
};

/*
 * A part at one place, or a witness: a dummy event that only tells time. A task's event is enabled
 * even while the task is on a CPU where it cannot count, and a witness on each CPU says for how
 * long that was. A cgroup's event stands still when the cgroup does, so there a witness shows that
 * the CPU has not been offline.
 */
struct pt_group {
	struct pt_place place;
	uint32_t part; /* PT_NONE for a witness */
	uint32_t site;
	uint32_t first; /* cell and member */
	uint32_t count;
	bool roams; /* the task can be where it does not count, so its enabled time is not the
		       kernel's */
	bool software; /* it never waits for a counter */
	bool broken; /* the kernel has taken it apart */
	uint32_t witness, witnesses; /* the range of groups that a roaming one gets its time from */
	struct pt_cgroup_clock clock;
};

struct pt_groups {
	struct pmutrace_counters *counters;
	const struct pt_kernel *kernel;
	struct pt_cells *table;
	PT_VEC(uint32_t) attrs;
	PT_VEC(struct pt_part) parts;
	PT_VEC(struct pt_group) groups;
	PT_VEC(struct pt_member) members;
	PT_VEC(uint64_t) buffer; /* for reading the largest group */
	size_t own_sites; /* those of the target; later ones came for uncore events or by hotplug */
	size_t first_witness; /* of the groups */
	bool on;
	bool roaming, witnessed; /* whether any group roams, and whether witnesses are open */

	/* For a cgroup: the time on before the last start, and when that was; 0 if stopped. */
	uint64_t on_ns, switched_ns;

	/* Hotplug. */
	uint64_t since_ns, owed_ns; /* a CPU's events were enabled for at least owed_ns */
	struct pt_cpuset *cpus; /* those with sites, or NULL if the groups are not bound to CPUs */
	bool surveyed, awaiting; /* whether it is known if any CPU may yet come, and the answer */
	bool any_away; /* a group is closed */
	uint32_t reopenings; /* rises whenever a member gets a new descriptor */

	/* Reading in user space. */
	pthread_t reader;
	pid_t mapper; /* the process that has the pages, or 0 */
};

extern const struct pt_counter_backend pt_groups_backend;

/*
 * Another backend can use these with a table of its own, to get a user's events opened for every
 * task on each CPU. The groups start zeroed, and are closed even if opening fails.
 */
int pt_groups_open(struct pt_groups *groups, struct pmutrace_counters *counters,
		   struct pt_cells *table, struct pmutrace_error **err);
int pt_groups_enable(struct pt_groups *groups, bool on, struct pmutrace_error **err);
int pt_groups_update(struct pt_groups *groups, struct pmutrace_error **err);
void pt_groups_close(struct pt_groups *groups);

/* The rest is shared by this backend's own files. */

static inline const struct pt_event_attr *pt_part_attr(const struct pt_groups *groups,
						       const struct pt_part *part, uint32_t member)
{
	return pt_counters_attr(groups->counters, groups->attrs.items[part->first + member]);
}

static inline bool pt_group_is_open(const struct pt_groups *groups, const struct pt_group *group)
{
	return groups->members.items[group->first].fd >= 0;
}

/* The kernel's clock for events may differ from CLOCK_MONOTONIC by this share and this much. */
#define PT_DRIFT_SHARE 500
#define PT_DRIFT_NS 200000

/* No less than the time for which a cgroup's groups have been enabled. */
static inline uint64_t pt_groups_time_on(const struct pt_groups *groups)
{
	return groups->on_ns + (groups->switched_ns ? pt_monotonic_ns() - groups->switched_ns : 0);
}

/* group.c: one group. */

/* What to open for a member of a part, or with NULL for a witness. */
struct pt_attr pt_group_attr(const struct pt_groups *groups, const struct pt_part *part,
			     uint32_t member);
/* Append a group, with its cells, not yet open. NULL if memory ran out. */
struct pt_group *pt_group_add(struct pt_groups *groups, uint32_t part, uint32_t site, int cpu);
/* Close and take back the groups from that index on. */
void pt_groups_drop(struct pt_groups *groups, size_t from);
/* Returns 0 or an errno. On failure, *opened members are left open for the diagnosis. */
int pt_group_open(struct pt_groups *groups, struct pt_group *group, uint32_t *opened);
void pt_group_close(struct pt_groups *groups, struct pt_group *group);
int pt_group_read(struct pt_groups *groups, struct pt_group *group, struct pmutrace_error **err);
/* The second half of that: record what pt_group_fetch() gave. */
int pt_group_take(struct pt_groups *groups, struct pt_group *group, ssize_t size, uint32_t flags,
		  struct pmutrace_error **err);

/* roaming.c: the enabled time of groups that count on only some of a task's CPUs. */

/* Whether the open groups need witnesses. */
int pt_witnesses_needed(struct pt_groups *groups, bool *needed, struct pmutrace_error **err);
/* Append a site's witnesses, not yet open. */
int pt_witnesses_add(struct pt_groups *groups, uint32_t site, struct pmutrace_error **err);
/* Tell each roaming group which are its witnesses. */
int pt_witnesses_link(struct pt_groups *groups, struct pmutrace_error **err);
void pt_roaming_settle(struct pt_groups *groups);

/* hotplug.c */

/* Read a CPU's group, and close it if the CPU has been offline. */
int pt_hotplug_read(struct pt_groups *groups, struct pt_group *group, struct pmutrace_error **err);
/* Open groups on the CPUs that have returned or are new. */
int pt_hotplug_recover(struct pt_groups *groups, struct pmutrace_error **err);

/* user_read.c */

bool pt_user_read_wanted(const struct pmutrace_counters *counters);
void pt_user_read_map(struct pt_groups *groups);
void pt_user_read_unmap(struct pt_groups *groups);
/* Fill the buffer as the kernel would. False if the group needs a system call after all. */
bool pt_user_read(struct pt_groups *groups, const struct pt_group *group);

/* Both layouts of a read have the times in the same place. A lone event has its value first. */
enum {
	PT_AT_ENABLED = 1,
	PT_AT_RUNNING,
	PT_AT_VALUES
};

static inline uint64_t *pt_group_values(const struct pt_groups *groups,
					const struct pt_group *group)
{
	return groups->buffer.items + (group->count > 1 ? PT_AT_VALUES : 0);
}

static inline ssize_t pt_group_read_size(const struct pt_group *group)
{
	return (PT_AT_VALUES + (group->count > 1 ? group->count : 0)) * sizeof(uint64_t);
}

/*
 * Read into the buffer, and return the size or -errno. Each return that follows a system call is
 * mispredicted, so this is inline and goes round the seam when it can.
 */
static inline ssize_t pt_group_fetch(struct pt_groups *groups, const struct pt_group *group,
				     uint32_t *flags)
{
	const struct pt_member *leader = &groups->members.items[group->first];
	ssize_t size = pt_group_read_size(group);

	*flags = leader->page && pt_user_read(groups, group) ? PMUTRACE_COUNT_USER_READ : 0;
	if (*flags)
		return size;
	if (groups->kernel != &pt_real_kernel)
		return groups->kernel->read(leader->fd, groups->buffer.items, size);

	ssize_t got = PT_RETRY(read(leader->fd, groups->buffer.items, size));

	return got < 0 ? -errno : got;
}
