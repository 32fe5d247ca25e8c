// SPDX-License-Identifier: MIT
/*
 * When a CPU goes offline, the kernel freezes for good the events that are bound to it, takes their
 * groups apart, and says nothing. When one comes online, it has no events.
 */
#include "attach/attach.h"
#include "attach/cpus.h"
#include "attach/probes.h"
#include "base/clock.h"

/* How often sysfs is read while only a CPU that is not even plugged in could come online. */
#define UNPLUGGED_LOOK_NS (100ULL * PT_NS_PER_MS)

static bool has_stopped(const struct pt_attach *attach, const struct pt_cpu_watch *watch)
{
	uint64_t first[2], second[2];

	return attach->kernel->read(watch->fd, first, sizeof(first)) == sizeof(first) &&
	       attach->kernel->read(watch->fd, second, sizeof(second)) == sizeof(second) &&
	       first[1] == second[1];
}

bool pt_attach_find_dead(struct pt_attach *attach)
{
	size_t kept = 0;

	pt_attach_check_pins(attach);
	if (!(attach->flags & PT_ATTACH_WATCH_CPUS))
		return false;
	pt_vec_for_each (watch, &attach->watches)
		if (has_stopped(attach, watch))
			attach->kernel->close(watch->fd);
		else
			attach->watches.items[kept++] = *watch;
	attach->watches.count = kept;
	return pt_mark_unwatched(attach);
}

static bool close_dead(struct pt_attach *attach)
{
	bool any = false;

	pt_vec_for_each (group, &attach->groups) {
		if (!group->dead)
			continue;
		pt_attach_group_close(attach, group);
		group->dead = false;
		attach->any_closed = any = true;
	}
	return any;
}

/* Returns 0, a positive errno or an error code. */
static int start(const struct pt_attach *attach, const struct pt_attach_group *group)
{
	bool waits_for_exec = pt_place_is_task(&group->place) && pt_target_held(attach->target);

	if (!attach->on || waits_for_exec || pt_attach_leader_fd(attach, group) < 0)
		return 0;
	return -pt_attach_group_switch(attach, group, true);
}

/* Returns 1 if any was tried. One that fails is tried again the next time. */
static int reopen(struct pt_attach *attach, const struct pt_cpuset *online,
		  struct pmutrace_error **err)
{
	bool tried = false, still_closed = false;

	pt_vec_for_each (group, &attach->groups) {
		struct pt_attach_group_fault fault;

		if (pt_attach_leader_fd(attach, group) >= 0)
			continue;
		if (pt_cpuset_has(online, group->place.cpu)) {
			int rc = pt_attach_group_open(attach, group, &fault, err) ?:
					 start(attach, group);

			group->renewed = tried = true;
			if (rc)
				pt_attach_group_close(attach, group);
			PT_TRY(rc);
		}
		still_closed |= pt_attach_leader_fd(attach, group) < 0;
	}
	attach->any_closed = still_closed;
	return tried;
}

static int add_cpus(struct pt_attach *attach, const struct pt_cpuset *fresh,
		    struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	size_t first = attach->groups.count, subjects = attach->subjects.count;
	int rc = pt_open_on_cpus(attach, fresh, &why);

	for (size_t i = first; !rc && i < attach->groups.count; i++)
		rc = start(attach, &attach->groups.items[i]);
	attach->behind = rc;
	if (rc) {
		pt_attach_drop_groups(attach, first);
		attach->subjects.count = subjects;
		return rc == PMUTRACE_E_NO_MEMORY ? pt_error_move(err, &why) : 0;
	}
	pt_cpuset_for_each (cpu, fresh)
		pt_cpuset_add(attach->cpus, cpu);
	return 0;
}

/* Whether that list of sysfs has a CPU that the target wants, and that has no groups. */
static bool lacks_any(const struct pt_attach *attach, const char *list)
{
	struct pt_cpuset cpus;

	if (attach->target->cpus)
		cpus = *attach->target->cpus;
	else if (pt_cpuset_read(attach->ctx, list, &cpus, NULL))
		return true;
	pt_cpuset_for_each (cpu, &cpus)
		if (!pt_cpuset_has(attach->cpus, cpu))
			return true;
	return false;
}

/* Usually every CPU that can exist has its groups, and then sysfs is never read again. */
static bool may_gain_cpu(struct pt_attach *attach)
{
	if (attach->next_look_ns == PT_NEVER)
		return false;

	uint64_t now = pt_clock_ns(CLOCK_MONOTONIC_COARSE);

	if (now < attach->next_look_ns)
		return false;
	attach->any_offline = lacks_any(attach, "present");
	if (!attach->any_offline)
		attach->next_look_ns =
			lacks_any(attach, "possible") ? now + UNPLUGGED_LOOK_NS : PT_NEVER;
	return attach->any_offline;
}

int pt_attach_follow(struct pt_attach *attach, struct pmutrace_error **err)
{
	if (!attach->cpus)
		return 0;

	bool closed = close_dead(attach);

	if (!may_gain_cpu(attach) && !attach->any_closed)
		return 0;

	struct pt_cpuset online, fresh = { 0 };

	PT_TRY(pt_cpuset_read(attach->ctx, "online", &online, err));

	int reopened = reopen(attach, &online, err);

	PT_TRY(reopened);
	if (attach->target->cpus)
		pt_cpuset_intersect(&online, attach->target->cpus);
	pt_cpuset_for_each (cpu, &online)
		if (!pt_cpuset_has(attach->cpus, cpu))
			pt_cpuset_add(&fresh, cpu);
	attach->behind = false;
	if (!reopened && !pt_cpuset_count(&fresh))
		return closed;
	attach->gaps += attach->on;
	if (pt_cpuset_count(&fresh))
		PT_TRY(add_cpus(attach, &fresh, err));
	PT_TRY(pt_watch_cpus(attach, err));
	return 1;
}
