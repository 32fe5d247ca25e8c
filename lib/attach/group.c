// SPDX-License-Identifier: MIT
#include "attach/group.h"

#include <sys/ioctl.h>

#include "attach/fallback.h"

/* How often a group is opened again because its task forked in the middle. */
#define MOST_TRIES 32

struct pt_attr pt_attach_group_attr(const struct pt_attach *attach,
				    const struct pt_attach_group *group, uint32_t member)
{
	const struct pt_attach_event *event = pt_attach_member(attach, group, member);
	const struct pt_attr *asked_leader = &attach->events.items[event->leader].attr;
	struct pt_attr attr = event->attr;
	bool leads = !member;

	attr.disabled = leads;
	attr.enable_on_exec = leads && !event->whole_cpus && pt_target_held(attach->target);
	attr.pinned = leads && asked_leader->pinned;
	attr.exclusive = leads && asked_leader->exclusive;
	/* Members stay readable alone, which is the only way once hotplug has taken them apart. */
	if (leads && group->count > 1 && attach->flags & PT_ATTACH_GROUP_READS)
		attr.read_format |= PERF_FORMAT_GROUP;
	return attr;
}

/* Keep what the fall-backs changed, but not what follows from the event's rank in this group. */
static void settle_attr(struct pt_attach_event *event, const struct pt_attr *opened)
{
	struct pt_attr before = event->attr;

	event->attr = *opened;
	event->attr.pinned = before.pinned;
	event->attr.exclusive = before.exclusive;
	event->attr.read_format &= before.read_format;
	event->user_only = opened->exclude_kernel && !before.exclude_kernel;
	event->opened = true;
}

static int open_members(struct pt_attach *attach, struct pt_attach_group *group,
			struct pt_attach_group_fault *fault, struct pmutrace_error **err)
{
	struct pt_attach_fd *fds = attach->fds.items + group->first;

	for (uint32_t i = 0; i < group->count; i++) {
		struct pt_attach_event *event = pt_attach_member(attach, group, i);

		fault->member = i;
		fault->attr = pt_attach_group_attr(attach, group, i);

		int fd = event->opened ?
				 pt_perf_open(attach->ctx, &fault->attr, &group->place, fds->fd) :
				 pt_open_with_fallbacks(attach, event, &fault->attr, &group->place,
							fds->fd);

		if (fd < 0)
			return -fd;
		fds[i].fd = fd;
		if (!event->opened)
			settle_attr(event, &fault->attr);
		if (attach->hooks->opened)
			PT_TRY(attach->hooks->opened(attach, fds[i].event, fd, &group->place, err));
	}
	return 0;
}

/* The kernel refuses to read a group while any child's copy of it lacks a member. */
static bool has_partial_copy(const struct pt_attach *attach, const struct pt_attach_group *group)
{
	size_t size = (3 + 3 * (size_t)group->count) * sizeof(uint64_t);
	PT_AUTOFREE void *words = malloc(size);

	return words &&
	       attach->kernel->read(pt_attach_leader_fd(attach, group), words, size) == -ECHILD;
}

/* Half of a group of two that counts nothing: its leader if that is -1. */
static int open_bracket(const struct pt_attach *attach, const struct pt_place *place, int leader)
{
	struct pt_attr attr = { .type = PERF_TYPE_SOFTWARE,
				.config = PERF_COUNT_SW_DUMMY,
				.read_format = PERF_FORMAT_GROUP,
				.disabled = leader < 0,
				.inherit = 1,
				.exclude_kernel = 1,
				.exclude_hv = 1 };

	return pt_perf_open(attach->ctx, &attr, place, leader);
}

/* Whether the task has forked since the bracket was opened, which leaves a partial copy of it. */
static bool close_bracket(const struct pt_attach *attach, const struct pt_place *place, int leader)
{
	int member = open_bracket(attach, place, leader);
	uint64_t words[3];
	bool forked = member < 0 ? member == -EINVAL || member == -ENODEV :
				   attach->kernel->read(leader, words, sizeof(words)) == -ECHILD;

	if (member >= 0)
		attach->kernel->close(member);
	attach->kernel->close(leader);
	return forked;
}

/*
 * A child that is forked between two members gets only part of the group. It may also trade its
 * copy for its parent's original, even just before it exits, and the next member is then refused.
 * One that is forked between an event and its program is never filtered. Closing the group takes
 * the copies away again.
 */
int pt_attach_group_open(struct pt_attach *attach, struct pt_attach_group *group,
			 struct pt_attach_group_fault *fault, struct pmutrace_error **err)
{
	bool races = pt_place_is_task(&group->place) && pt_attach_races_forks(attach);
	bool has_program = false;

	for (uint32_t i = 0; i < group->count; i++)
		has_program |= pt_attach_member(attach, group, i)->has_program;
	group->dead = false;
	for (int tries = 1;; tries++) {
		/* If this is refused, so is the group, with the reason. */
		int bracket = races && has_program ? open_bracket(attach, &group->place, -1) : -1;
		int rc = open_members(attach, group, fault, err);
		bool spoilt = bracket >= 0 && close_bracket(attach, &group->place, bracket) && !rc;

		if (races && group->count > 1 && !spoilt)
			spoilt = rc ? fault->member && (rc == EINVAL || rc == ENODEV) :
				      has_partial_copy(attach, group);
		if (!spoilt || tries == MOST_TRIES)
			return rc;
		pt_attach_group_close(attach, group);
	}
}

int pt_attach_group_switch(const struct pt_attach *attach, const struct pt_attach_group *group,
			   bool on)
{
	return attach->kernel->ioctl(pt_attach_leader_fd(attach, group),
				     on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The leader goes last, or each member would briefly run as a group of its own. */
void pt_attach_group_close(struct pt_attach *attach, const struct pt_attach_group *group)
{
	for (uint32_t i = group->count; i--;) {
		int fd = pt_take_fd(&attach->fds.items[group->first + i].fd);

		if (fd >= 0)
			attach->kernel->close(fd);
	}
}

void pt_attach_drop_groups(struct pt_attach *attach, size_t from)
{
	while (attach->groups.count > from) {
		const struct pt_attach_group *group = &attach->groups.items[--attach->groups.count];

		pt_attach_group_close(attach, group);
		attach->fds.count = group->first;
	}
}
