// SPDX-License-Identifier: MIT
/*
 * Turning events on and off. A fork notes whether an event is on, and only later enters its copy
 * where a switch can find it, so the child of a fork that overlaps a switch may keep the old state.
 * The switch is therefore repeated once such forks have made their copies. By then the child may be
 * in a fork of its own, so this goes on while new threads appear.
 */
#include "attach/attach.h"
#include "attach/probes.h"
#include "attach/group.h"

/* The old state outlives a repeat only if a thread that has it forks during that very repeat. */
#define MOST_REPEATS 12

static int switch_groups(struct pt_attach *attach, bool helpers, bool on)
{
	bool held = pt_target_held(attach->target);
	int failure = 0;

	pt_vec_for_each (group, &attach->groups) {
		if (pt_attach_leader_fd(attach, group) < 0 ||
		    !pt_attach_member(attach, group, 0)->source != helpers ||
		    (held && pt_place_is_task(&group->place)))
			continue;
		failure = pt_attach_group_switch(attach, group, on) ?: failure;
	}
	return failure;
}

/* A fork holds a lock on its thread's events while it copies them, and an open takes that lock. */
static void await_copies(const struct pt_attach *attach, int32_t tid)
{
	static const struct pt_attr dummy = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = pt_perf_open(attach->ctx, &dummy, &(struct pt_place){ tid, -1 }, -1);

	if (fd >= 0)
		attach->kernel->close(fd);
}

/* Wait for the forks of all who may have the events. Returns whether any of them is new. */
static bool await_forks(const struct pt_attach *attach, struct pt_map *known)
{
	PT_AUTOFREE pt_places threads = { 0 };
	size_t before = known->count;

	if (pt_target_threads(attach->target, attach->opened_ns, &threads, NULL))
		return false;
	pt_vec_for_each (thread, &threads) {
		await_copies(attach, thread->pid);
		if (!pt_map_set(known, thread->pid, 0))
			return true;
	}
	return before && known->count > before;
}

int pt_attach_switch(struct pt_attach *attach, bool helpers, bool on, struct pmutrace_error **err)
{
	if (helpers && attach->events.count == attach->asked->attrs.count)
		return 0;

	int failure = switch_groups(attach, helpers, on);

	/* This reaches most of the copies that slipped, and costs no wait. */
	if (pt_attach_races_forks(attach))
		failure = switch_groups(attach, helpers, on) ?: failure;
	pt_attach_check_pins(attach);
	if (helpers)
		attach->helpers_on = on || pt_target_held(attach->target);
	else
		attach->on = on || pt_target_held(attach->target);
	return failure ?
		       pt_fail_errno(err, -failure, "cannot %s the events", on ? "start" : "stop") :
		       0;
}

void pt_attach_settle(struct pt_attach *attach, pthread_mutex_t *lock)
{
	/* In the caller's own process, the work of waiting would be measured too. */
	if (!pt_attach_races_forks(attach) || attach->measures_caller)
		return;

	PT_AUTO_MAP struct pt_map known = { 0 };

	for (int repeats = 0, quiet = 0; repeats < MOST_REPEATS && quiet < 2; repeats++) {
		quiet = await_forks(attach, &known) ? 0 : quiet + 1;
		if (lock)
			pthread_mutex_lock(lock);
		switch_groups(attach, false, attach->on);
		switch_groups(attach, true, attach->helpers_on);
		if (lock)
			pthread_mutex_unlock(lock);
	}
}
