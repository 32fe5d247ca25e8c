/* SPDX-License-Identifier: MIT */
/* What an attachment holds: the events that are wanted on a target, and their descriptors. */
#pragma once

#include "event/events.h"
#include "sys/target.h"

/* One perf_event_attr to open. Its owner fills in the first half. */
struct pt_attach_event {
	/* Attaching sets inherit, disabled and enable_on_exec, and leaves here what it gave up. */
	struct pt_attr attr;
	/* NULL for a helper: an event that the owner needs, and that its caller did not ask for. */
	const struct pt_event_attr *source;
	const char *name; /* for messages */
	const struct pt_cpuset *cpus; /* the only ones that it can count on, or NULL */
	uint32_t leader; /* the index of the first event of its group, whose events are adjacent */
	uint32_t marks; /* PT_MARK_* bits */
	bool each_cpu; /* open it on each of its cpus, even if tasks are followed with no CPU */
	bool whole_cpus; /* open it for every task on the target's CPUs, whatever the target is */
	bool has_program; /* the hook gives it one, which a child that is forked before then lacks
			   */
	bool skipped; /* never open it; also set for an event that was refused */

	/* The definition of a probe, which is private: a program may drop its hits. Or NULL. */
	struct pt_defined_probe *probe;
	bool opened; /* somewhere, so its attr is final */
	bool fits; /* the part that it leads was seen to get counters */
	bool user_only; /* it fell back to user space */
	/* A group that does not fit the hardware is cut into parts, which are numbered from 0. */
	uint32_t part;
};

struct pt_attach_fd {
	int fd; /* -1 while its group is closed */
	uint32_t event; /* an index of the attachment's events */
};

/* One group in the kernel: a leader and its members, at one place. */
struct pt_attach_group {
	struct pt_place place;
	uint32_t first, count; /* its range of the attachment's descriptors */
	/* Its CPU has been offline, so it will never count again. It can be read until it is
	 * closed. */
	bool dead;
	/* Its CPU has come online, and it was opened or that was tried. The owner clears this. */
	bool renewed;
};

/* An event that is always enabled on a CPU, and whose time stops if that CPU goes offline. */
struct pt_cpu_watch {
	int cpu, fd;
};

/* See pt_attach_pin(). Its count, times its weight, adds to the forks that nothing protects. */
struct pt_attach_pin {
	int fd, weight;
};

enum pt_attach_flag {
	PT_ATTACH_PER_CPU = 1 << 0, /* open each task once on each CPU, as rings need */
	PT_ATTACH_NO_INHERIT = 1 << 1, /* leave out later tasks, whatever the target says */
	PT_ATTACH_SPLIT = 1 << 2, /* any group may be cut, not only those with the modifier W */
	PT_ATTACH_GROUP_READS = 1 << 3, /* a read of a leader gives its members' counts too */
	PT_ATTACH_MUST_RUN =
		1 << 4, /* refuse an event that the kernel accepts but would never run */
	PT_ATTACH_WATCH_CPUS = 1 << 5, /* pt_attach_find_dead() is needed */
	PT_ATTACH_UPROBES =
		1 << 6, /* a helper is a uprobe; set by itself for the caller's events */
};

struct pt_attach;

/* Either may be NULL. */
struct pt_attach_hooks {
	/* Called as soon as a descriptor exists, since a child that is forked later copies it as it
	 * is. */
	int (*opened)(struct pt_attach *attach, uint32_t event, int fd,
		      const struct pt_place *place, struct pmutrace_error **err);
	/*
	 * One of the caller's events, or with PT_NONE a leader that it did not ask for, cannot be
	 * opened. Return 0 to go on without it. The hook may take *why over.
	 */
	int (*refused)(struct pt_attach *attach, uint32_t event, struct pmutrace_error **why,
		       struct pmutrace_error **err);
};

/* Embed it in the handle that owns it, zeroed. */
struct pt_attach {
	const struct pmutrace_context *ctx;
	const struct pt_kernel *kernel;
	/* These two must outlive it. */
	const struct pmutrace_events *asked;
	const struct pmutrace_target *target;
	const struct pt_attach_hooks *hooks;
	uint32_t flags; /* PT_ATTACH_* bits */

	/* One for each attr of the caller's events, with the same index, and then the helpers. */
	PT_VEC(struct pt_attach_event) events;
	/* After the open, these two only grow. */
	PT_VEC(struct pt_attach_group) groups;
	PT_VEC(struct pt_attach_fd) fds;
	/* What the groups measure, with no CPU: some threads, one cgroup, or every task. */
	pt_places subjects;
	/* The CPUs that each subject is opened on; NULL if tasks are followed wherever they run. */
	struct pt_cpuset *cpus;
	/* The caller's events under the names to show, which have :u after a fall-back. */
	const struct pt_event *labels;

	bool on; /* the caller's events are enabled */
	bool helpers_on;
	bool incomplete; /* some threads may be measured twice or not at all, and will stay so */
	bool counts_forks; /* pt_attach_find_dead() may yet find it incomplete */
	bool behind; /* tasks could not be opened on a CPU that has come online */
	uint64_t gaps; /* how often either happened, or a CPU came online while it was on */

	struct pt_defined_probe *probes; /* a list, which an owner may add to */
	struct pt_arena arena; /* for whatever must last as long as the events */

	/* The rest is private to lib/attach. */
	PT_VEC(struct pt_cpu_watch) watches;
	PT_VEC(struct pt_attach_pin) pins;
	uint64_t opened_ns; /* on CLOCK_BOOTTIME */
	size_t subjects_wanted; /* for telling how many descriptors are needed */
	bool late; /* the open is over, so what is opened now may not change the plan */
	bool measures_caller; /* it inherits, and a subject is a thread of this process */
	bool any_closed; /* a group waits for its CPU */
	bool any_offline; /* a CPU that is plugged in has never had groups */
	uint64_t next_look_ns; /* when to look for new CPUs, by CLOCK_MONOTONIC_COARSE */
};

static inline struct pt_attach_event *pt_attach_member(const struct pt_attach *attach,
						       const struct pt_attach_group *group,
						       uint32_t index)
{
	return &attach->events.items[attach->fds.items[group->first + index].event];
}

/* The descriptor of the group's leader, or -1 while it is closed. */
static inline int pt_attach_leader_fd(const struct pt_attach *attach,
				      const struct pt_attach_group *group)
{
	return attach->fds.items[group->first].fd;
}

/* The index among the caller's events that it adds to, or PT_NONE. */
static inline uint32_t pt_attach_asked(const struct pt_attach_event *event)
{
	return event->source ? event->source->event : PT_NONE;
}

/* Whether tasks that the target's create get copies of the events. */
static inline bool pt_attach_inherits(const struct pt_attach *attach)
{
	return attach->target->inherit && !(attach->flags & PT_ATTACH_NO_INHERIT);
}

/* Whether a task of the target can fork at any moment, and so copy events that are being changed.
 */
static inline bool pt_attach_races_forks(const struct pt_attach *attach)
{
	return pt_attach_inherits(attach) && !pt_target_held(attach->target);
}
