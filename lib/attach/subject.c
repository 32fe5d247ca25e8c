// SPDX-License-Identifier: MIT
#include "attach/subject.h"

#include "attach/fit.h"
#include "attach/placement.h"
#include "attach/probes.h"
#include "sys/diagnose.h"

/* One part of one of the groups that were asked for, and where it is wanted. */
struct part {
	uint32_t first, end; /* the range of the events that its whole group has */
	uint32_t number;
	const struct pt_place *subject;
	const struct pt_cpuset *cpus;
};

static bool is_in_part(const struct pt_attach_event *event, const struct part *part)
{
	return !event->skipped && event->part == part->number;
}

/* NULL if it has no event, or only a leader that is there for the sake of others. */
static struct pt_attach_event *find_leader(const struct pt_attach *attach, const struct part *part)
{
	struct pt_attach_event *leader = NULL;

	for (uint32_t i = part->first; i < part->end; i++) {
		struct pt_attach_event *event = &attach->events.items[i];

		if (!is_in_part(event, part))
			continue;
		leader = leader ?: event;
		if (!(event->marks & PT_MARK_IMPLIED))
			return leader;
	}
	return NULL;
}

/* Top-down events come straight after their leader, so that no cut can part them from it. */
static struct pt_attach_group *add_group(struct pt_attach *attach, const struct part *part, int cpu)
{
	struct pt_attach_group group = { .place = *part->subject,
					 .first = attach->fds.count,
					 .renewed = attach->late };

	group.place.cpu = cpu;
	if (!pt_vec_reserve(&attach->fds, part->end - part->first) ||
	    !pt_vec_reserve(&attach->groups, 1))
		return NULL;
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t i = part->first; i < part->end; i++) {
			const struct pt_attach_event *event = &attach->events.items[i];
			bool early = i == part->first || event->marks & PT_MARK_TOPDOWN;

			if (is_in_part(event, part) && early == !pass)
				attach->fds.items[group.first + group.count++] =
					(struct pt_attach_fd){ -1, i };
		}
	attach->fds.count += group.count;
	attach->groups.items[attach->groups.count] = group;
	return &attach->groups.items[attach->groups.count++];
}

/*
 * Counters can report a group that never ran, so theirs is tried only if it could be cut, or if it
 * is for one core type: then the other type's count would pass for the whole.
 */
static bool needs_trying(const struct pt_attach *attach, const struct pt_attach_group *group)
{
	uint32_t marks = 0;

	if (group->count == 1 || pt_attach_member(attach, group, 0)->fits || attach->late)
		return false;
	for (uint32_t i = 0; i < group->count; i++)
		marks |= pt_attach_member(attach, group, i)->marks;
	return marks & (PT_MARK_CORE | PT_MARK_UNCORE) &&
	       (attach->flags & PT_ATTACH_MUST_RUN || marks & PT_MARK_HYBRID ||
		pt_can_cut(attach, group, group->count - 1));
}

static int check_fit(struct pt_attach *attach, const struct pt_attach_group *group, size_t earlier,
		     struct pmutrace_error **err)
{
	if (!needs_trying(attach, group))
		return 0;

	int room = pt_attach_group_room(attach, group, err);

	PT_TRY(room);
	if ((uint32_t)room < group->count)
		return pt_attach_group_overfull(attach, group, room, earlier, err);
	pt_attach_member(attach, group, 0)->fits = true;
	return 0;
}

static int open_at(struct pt_attach *attach, const struct part *part, int cpu, size_t earlier,
		   struct pmutrace_error **err)
{
	struct pt_attach_group *group = add_group(attach, part, cpu);
	struct pt_attach_group_fault fault;

	if (!group)
		return pt_no_memory(err);

	uint32_t marks = pt_attach_member(attach, group, 0)->marks;

	/* Some uncore drivers would accept a task or a cgroup, and count everything. */
	if (marks & PT_MARK_UNCORE && group->place.pid >= 0) {
		fault = (struct pt_attach_group_fault){ 0, pt_attach_group_attr(attach, group, 0) };
		return pt_attach_group_refused(attach, group, &fault, EINVAL, earlier, err);
	}

	int errnum = pt_attach_group_open(attach, group, &fault, err);

	if (errnum <= 0)
		return errnum ?: check_fit(attach, group, earlier, err);
	if (attach->late && errnum == ENOENT && marks & PT_MARK_HYBRID) {
		/* The new CPU is of another core type. */
		pt_attach_drop_groups(attach, attach->groups.count - 1);
		return 0;
	}

	bool gone = pt_place_gone(attach->ctx, &group->place, errnum);

	if (pt_place_is_task(&group->place) || (!gone && !attach->late))
		return gone ? PT_SUBJECT_GONE :
			      pt_attach_group_refused(attach, group, &fault, errnum, earlier, err);
	/* It waits, closed, to be tried again whenever its CPU is found online. */
	pt_attach_group_close(attach, group);
	attach->any_closed = true;
	return 0;
}

static int open_part(struct pt_attach *attach, const struct part *part, struct pmutrace_error **err)
{
	const struct pt_attach_event *leader = find_leader(attach, part);
	size_t earlier = attach->fds.count;
	struct pt_cpuset chosen;

	if (!leader)
		return 0;

	int rc = pt_choose_cpus(attach, leader, part->subject, part->cpus, &chosen, err);

	if (rc)
		return rc < 0 ? rc : open_at(attach, part, -1, earlier, err);
	for (int cpu = -1; !rc && (cpu = pt_cpuset_next(&chosen, cpu)) >= 0;)
		rc = open_at(attach, part, cpu, earlier, err);
	return rc;
}

static bool has_more_parts(const struct pt_attach *attach, const struct part *part)
{
	for (uint32_t i = part->first; i < part->end; i++)
		if (attach->events.items[i].part >= part->number)
			return true;
	return false;
}

static int open_parts(struct pt_attach *attach, struct part part, struct pmutrace_error **err)
{
	while (has_more_parts(attach, &part)) {
		size_t first_group = attach->groups.count;
		int rc = open_part(attach, &part, err);

		if (rc == PT_PLAN_CHANGED)
			pt_attach_drop_groups(attach, first_group);
		else if (rc)
			return rc;
		else
			part.number++;
	}
	return 0;
}

int pt_open_subject(struct pt_attach *attach, const struct pt_place *subject,
		    const struct pt_cpuset *cpus, bool whole_cpus, struct pmutrace_error **err)
{
	const struct pt_attach_event *events = attach->events.items;
	struct part part = { .subject = subject, .cpus = cpus };
	size_t first_group = attach->groups.count;
	int rc = pt_attach_pin(attach, subject, err);

	for (; !rc && part.first < attach->events.count; part.first = part.end) {
		while (part.end < attach->events.count && events[part.end].leader == part.first)
			part.end++;
		if (events[part.first].whole_cpus == whole_cpus)
			rc = open_parts(attach, part, err);
	}
	if (rc)
		pt_attach_drop_groups(attach, first_group);
	return rc;
}
