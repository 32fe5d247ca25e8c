/* SPDX-License-Identifier: MIT */
/* The attachment's groups as counters see them: read into cells, and mended where the kernel errs.
 */
#pragma once

#include <pthread.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "counter/counters.h"

/* Goes with the attachment's descriptor, and the cell, that have the same index. */
struct pt_member {
	const void *page; /* for reading in user space, or NULL */
	struct pt_reading earlier; /* what it had counted before its CPU last went offline */
	uint64_t kernel_enabled_ns; /* as last read */
};

/* What a cgroup's group last read as, and by how much its times have leapt since it was opened. */
struct pt_cgroup_clock {
	uint64_t enabled_ns, running_ns;
	uint64_t enabled_leap_ns, running_leap_ns;
	uint64_t read_at_ns; /* by pt_groups_time_on() */
};

/*
 * Goes with the attachment's group that has the same index.
 *
 * A group roams if its task can run on CPUs where it does not count. The kernel calls it enabled
 * there too, which looks like multiplexing. A witness is a dummy event on one task and one CPU,
 * whose running time tells for how long the task was there.
 */
struct pt_group {
	int fd; /* the leader's, or -1 while its CPU is offline */
	struct pt_place place;
	uint32_t site;
	uint32_t first, count; /* its range of the cells and the members */
	bool is_witness;
	bool roams;
	bool software; /* it never waits for a counter */
	bool broken; /* the kernel has taken it apart */
	uint32_t witness, witnesses; /* the range of the groups that witness its site */
	struct pt_cgroup_clock clock;
};

struct pt_groups {
	struct pmutrace_counters *counters;
	struct pt_attach *attach;
	const struct pt_kernel *kernel;
	struct pt_cells *table;
	PT_VEC(struct pt_group) groups;
	PT_VEC(struct pt_member) members;
	PT_VEC(uint64_t) buffer; /* for reading the largest group */
	struct pt_map sites; /* from a task and a CPU to their site, for all but the first few */
	bool on;
	bool roaming, witnessed; /* whether any group roams, and whether any is a witness */

	/* For a cgroup: the time on before the last start, and when that was; 0 if stopped. */
	uint64_t on_ns, switched_ns;

	/* For whole CPUs: how long their events must have been enabled since the last update. */
	uint64_t owed_ns;
	uint64_t since_ns; /* when that was last added to */
	bool stale; /* the attachment has groups that are new, and are not here yet */
	uint32_t reopenings; /* rises whenever a member gets a new descriptor */

	/* Reading in user space. */
	pthread_t reader;
	pid_t mapper; /* the process that has the pages, or 0 */
};

/* A task's event with one of these marks counts on only some CPUs, whatever the target is. */
#define PT_ROAMING_MARKS (PT_MARK_HYBRID | PT_MARK_CHOSEN_CPUS)

/* The flags that a cell has from its opening, and that no read changes. */
#define PT_LASTING_FLAGS (PMUTRACE_COUNT_SPLIT | PMUTRACE_COUNT_USER_ONLY)

extern const struct pt_counter_backend pt_groups_backend;

/* Set up the counters' attachment, with attrs that only count. */
int pt_groups_plan(struct pmutrace_counters *counters, struct pmutrace_error **err);

/*
 * Another backend can use these with cells of its own, to count every task on each CPU. The groups
 * start zeroed, and are closed even if opening fails.
 */
int pt_groups_open(struct pt_groups *groups, struct pmutrace_counters *counters,
		   struct pt_cells *table, struct pmutrace_error **err);
int pt_groups_enable(struct pt_groups *groups, bool on, struct pmutrace_error **err);
int pt_groups_update(struct pt_groups *groups, struct pmutrace_error **err);
void pt_groups_close(struct pt_groups *groups);

/* The rest is shared by this backend's own files. */

static inline int pt_member_fd(const struct pt_groups *groups, const struct pt_group *group,
			       uint32_t member)
{
	return groups->attach->fds.items[group->first + member].fd;
}

/* The kernel's clock for events may differ from CLOCK_MONOTONIC by this share and this much. */
#define PT_DRIFT_SHARE 500
#define PT_DRIFT_NS 200000

/* No less than the time for which a cgroup's groups have been enabled. */
static inline uint64_t pt_groups_time_on(const struct pt_groups *groups)
{
	return groups->on_ns + (groups->switched_ns ? pt_monotonic_ns() - groups->switched_ns : 0);
}

/* group.c: reading one group. */

int pt_group_read(struct pt_groups *groups, struct pt_group *group, struct pmutrace_error **err);
/* The second half of that: record what pt_group_fetch() gave. */
int pt_group_take(struct pt_groups *groups, struct pt_group *group, ssize_t size, uint32_t flags,
		  struct pmutrace_error **err);
/* Note in its cells that an unknown amount was missed. */
void pt_group_add_gap(struct pt_groups *groups, const struct pt_group *group);

/* mirror.c: keeping step with the attachment. */

/* Give sites and cells to the attachment's new groups, and take up those that it has reopened. */
int pt_groups_mirror(struct pt_groups *groups, struct pmutrace_error **err);
/* Read a group of a whole CPU or a cgroup, and give it up if its CPU has been offline. */
int pt_group_read_bound(struct pt_groups *groups, struct pt_group *group,
			struct pmutrace_error **err);

/* roaming.c */

/*
 * Add the witness to an attachment that is not open yet, if its events need one. Called again after
 * an event has been refused, it may take the witness back.
 */
int pt_witness_plan(struct pmutrace_counters *counters, struct pmutrace_error **err);
/* Tell each group which are its witnesses. */
int pt_witnesses_link(struct pt_groups *groups, struct pmutrace_error **err);
/* Work out the roaming groups' enabled times, once all groups have been read. */
void pt_roaming_settle(struct pt_groups *groups);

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
 * mispredicted, so this is inline and makes the call itself unless a test stands in for the kernel.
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
		return groups->kernel->read(group->fd, groups->buffer.items, size);

	/* The C library's read() takes more instructions once a process has a second thread. */
	ssize_t got = PT_RETRY(syscall(SYS_read, group->fd, groups->buffer.items, size));

	return got < 0 ? -errno : got;
}
