// SPDX-License-Identifier: MIT
#include "attach/refusal.h"

#include "attach/placement.h"
#include "sys/diagnose.h"

/* Top-down events open only under slots, so a group is never cut before one. */
bool pt_can_cut(const struct pt_attach *attach, const struct pt_attach_group *group, uint32_t kept)
{
	bool allowed = attach->flags & PT_ATTACH_SPLIT;

	for (uint32_t i = 0; i < group->count; i++)
		allowed |= !!(pt_attach_member(attach, group, i)->marks & PT_MARK_WEAK_GROUP);
	return allowed && kept && !(pt_attach_member(attach, group, kept)->marks & PT_MARK_TOPDOWN);
}

/* The members past the kept ones, and all later parts, become the next part. */
static int cut(struct pt_attach *attach, const struct pt_attach_group *group, uint32_t kept)
{
	const struct pt_attach_event *leader = pt_attach_member(attach, group, 0);
	uint32_t next = leader->part + 1;

	pt_vec_for_each (event, &attach->events)
		if (event->leader == leader->leader && event->part >= next) {
			event->part = next;
			event->fits = false;
		}
	for (uint32_t i = kept; i < group->count; i++)
		pt_attach_member(attach, group, i)->part = next;
	return attach->subjects.count ? PT_START_OVER : PT_PLAN_CHANGED;
}

static bool same_event(const struct pt_attach_event *a, const struct pt_attach_event *b)
{
	return a->source && b->source && a->source->event == b->source->event;
}

/* A sum that lacked some uncore units or core types would be wrong, so all of its attrs go. */
static int give_up(struct pt_attach *attach, const struct pt_attach_event *refused,
		   struct pmutrace_error **why, size_t earlier, struct pmutrace_error **err)
{
	if (!attach->hooks->refused || !refused->source)
		return pt_error_move(err, why);
	PT_TRY(attach->hooks->refused(attach, refused->source->event, why, err));
	pt_vec_for_each (event, &attach->events)
		event->skipped |= same_event(event, refused);
	for (size_t i = 0; i < earlier; i++)
		if (attach->events.items[attach->fds.items[i].event].skipped)
			return PT_START_OVER;
	return PT_PLAN_CHANGED;
}

static size_t descriptors_needed(const struct pt_attach *attach, const struct pt_place *subject)
{
	size_t cpus = attach->cpus ? pt_cpuset_count(attach->cpus) : 0, needed = 0;
	bool watched = !pt_place_is_task(subject);

	pt_vec_for_each (event, &attach->events) {
		struct pt_cpuset chosen;
		int once = pt_choose_cpus(attach, &attach->events.items[event->leader], subject,
					  attach->cpus, &chosen, NULL);

		if (event->skipped || once < 0)
			continue;
		watched |= event->whole_cpus;
		needed += (once ? 1 : pt_cpuset_count(&chosen)) *
			  (event->whole_cpus ? 1 : attach->subjects_wanted);
	}
	return needed + (watched && attach->flags & PT_ATTACH_WATCH_CPUS ? cpus : 0);
}

static int diagnose(const struct pt_attach *attach, const struct pt_attach_group *group,
		    const struct pt_attach_group_fault *fault, int errnum,
		    struct pmutrace_error **why)
{
	const struct pt_attach_event *event = pt_attach_member(attach, group, fault->member);
	struct pt_attr leader = pt_attach_group_attr(attach, group, 0);
	struct pt_refusal refusal = {
		.name = event->name,
		.attr = &fault->attr,
		.place = group->place,
		.errnum = errnum,
		.group = pt_attach_leader_fd(attach, group),
		.leader = &leader,
		.members = fault->member,
		.uncore = event->marks & PT_MARK_UNCORE,
		.kernel_only = event->marks & PT_MARK_KERNEL_ONLY,
		.fds_needed = errnum == EMFILE ? descriptors_needed(attach, &group->place) : 0,
	};

	pt_vec_for_each (each, &attach->fds)
		refusal.fds_opened += each->fd >= 0;
	return pt_diagnose_open(attach->ctx, &refusal, why);
}

static void name_core_type(const struct pt_attach *attach, const struct pt_attach_event *refused,
			   int errnum, struct pmutrace_error **why)
{
	pt_error_prefix(why, "on %s", refused->source->pmu);
	pt_vec_for_each (other, &attach->events)
		if (errnum == ENOENT && same_event(other, refused) &&
		    strcmp(other->source->pmu, refused->source->pmu) != 0)
			pt_error_hint(why, "to count it on one core type only, write %s/EVENT/",
				      other->source->pmu);
}

int pt_attach_group_refused(struct pt_attach *attach, const struct pt_attach_group *group,
			    const struct pt_attach_group_fault *fault, int errnum, size_t earlier,
			    struct pmutrace_error **err)
{
	const struct pt_attach_event *event = pt_attach_member(attach, group, fault->member);
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	int code = diagnose(attach, group, fault, errnum, &why);

	if (attach->late)
		return pt_error_move(err, &why);
	if (code == PMUTRACE_E_LIMIT && errnum != EMFILE && errnum != ENFILE &&
	    pt_can_cut(attach, group, fault->member))
		return cut(attach, group, fault->member);
	if (code == PMUTRACE_E_UNSUPPORTED && event->marks & PT_MARK_HYBRID)
		name_core_type(attach, event, errnum, &why);
	return give_up(attach, event, &why, earlier, err);
}

int pt_attach_group_overfull(struct pt_attach *attach, const struct pt_attach_group *group,
			     uint32_t room, size_t earlier, struct pmutrace_error **err)
{
	const struct pt_attach_event *event = pt_attach_member(attach, group, room);
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;

	if (pt_can_cut(attach, group, room))
		return cut(attach, group, room);
	pt_error_set(
		&why, PMUTRACE_E_LIMIT, 0, -1,
		"cannot open %s: its group does not fit the hardware: there is no counter left "
		"for member %u",
		event->name, room + 1);
	pt_error_reason(&why, PMUTRACE_REASON_NO_COUNTER);
	pt_error_hint(&why, "make the group smaller, or let it be split with {...}:W");
	return give_up(attach, event, &why, earlier, err);
}
