// SPDX-License-Identifier: MIT
/* A run lasts from a start to a stop, or to the end of the target. These are its own records. */
#include "attach/group.h"
#include "base/clock.h"
#include "sampler/blocked.h"
#include "sampler/sampler.h"
#include "sys/procfs.h"

/* How often the clocks of the target's processes are read. */
#define READING_NS (250ULL * PT_NS_PER_MS)
/* Between two readings, the ledger may cost this many switch records. */
#define MOST_SWITCHES 10000

/* User space cannot read the perf clock. A record with the time 0 is delivered at once. */
uint64_t pt_sampler_now(const struct pmutrace_sampler *sampler)
{
	return sampler->flags & PMUTRACE_SAMPLER_PERF_CLOCK ? 0 : pt_monotonic_ns();
}

/* The event whose samples give the stacks of waits. Without privilege, the first stands in. */
static uint32_t event_of_waits(const struct pmutrace_sampler *sampler)
{
	pt_vec_for_each (event, &sampler->events->attrs)
		if ((event->attr.type == PERF_TYPE_SOFTWARE &&
		     event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES) ||
		    (event->tracepoint && !strcmp(event->tracepoint, "sched:sched_switch")))
			return event->event;
	return sampler->has_stacks ? 0 : PT_NONE;
}

int pt_run_begin(struct pmutrace_sampler *sampler, uint64_t time, struct pmutrace_error **err)
{
	const struct pmutrace_target *target = sampler->target;
	PT_AUTOFREE pt_places threads = { 0 };
	bool held = pt_target_held(target);
	uint32_t flags = sampler->flags;
	uint64_t opened_ns = sampler->attach.opened_ns;

	/* A process that surely started after the open, which /proc tells to a tick, has the
	 * events. */
	if (flags & (PMUTRACE_SAMPLER_SIDE_BAND | PMUTRACE_SAMPLER_SWITCHES) &&
	    pt_target_has_tasks(target))
		PT_TRY(pt_target_threads(target,
					 opened_ns ? opened_ns + pt_ticks_to_ns(1) : PT_NEVER,
					 &threads, err));
	pt_ledger_start(&sampler->ledger, &threads);
	if (flags & PMUTRACE_SAMPLER_SIDE_BAND && !held)
		PT_TRY(pt_census_take(&sampler->pending,
				      pt_target_has_tasks(target) ? &threads : NULL, time, err));
	/* A filter runs in the kernel, and cannot judge a sample that is made here. */
	if (flags & PMUTRACE_SAMPLER_SWITCHES && !held)
		PT_TRY(pt_blocked_add(&sampler->pending, target, &threads, time,
				      sampler->has_filter ? PT_NONE : event_of_waits(sampler),
				      sampler->has_stacks, err));
	sampler->reader.began = sampler->reader.began ?: time;
	sampler->reader.ended = sampler->switches = sampler->stop_time = 0;
	return 0;
}

int pt_run_end(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	uint64_t stop_time = __atomic_load_n(&sampler->stop_time, __ATOMIC_ACQUIRE);
	uint64_t time = stop_time ?: pt_sampler_now(sampler);
	struct pmutrace_record stop = pt_made_record(PMUTRACE_RECORD_STOP, time, -1, -1);

	pt_ledger_read(&sampler->ledger, time, true);
	PT_TRY(pt_ledger_collect(&sampler->ledger, 0, &sampler->pending, err));
	if (sampler->flags & PMUTRACE_SAMPLER_SWITCHES &&
	    !pt_vec_push(&sampler->pending.records, stop))
		return pt_no_memory(err);
	sampler->reader.ended = PT_MAX(time, sampler->time);
	sampler->in_run = false;
	return 0;
}

/* A failure leaves only the ledger less exact, or the rings fuller. */
static void switch_timer(struct pmutrace_sampler *sampler, bool on)
{
	const struct pt_attach *attach = &sampler->attach;

	PT_LOCK(&sampler->lock);

	pt_ledger_lose_track(&sampler->ledger);
	pt_vec_for_each (group, &attach->groups)
		if (attach->on && attach->fds.items[group->first].event == sampler->timer)
			pt_attach_group_switch(attach, group, on);
}

void pt_run_count_switch(struct pmutrace_sampler *sampler)
{
	if (++sampler->switches == MOST_SWITCHES)
		switch_timer(sampler, false);
}

int pt_run_keep_ledger(struct pmutrace_sampler *sampler, bool ended, struct pmutrace_error **err)
{
	uint64_t now = pt_clock_ns(CLOCK_MONOTONIC_COARSE);
	bool due = sampler->in_run && !ended && now >= sampler->next_reading_ns;

	if (due) {
		sampler->next_reading_ns = now + READING_NS;
		/* With an older time, its records do not bring forward any that are held back. */
		pt_ledger_read(&sampler->ledger,
			       PT_MAX(pt_sampler_now(sampler), PT_SETTLE_NS) - PT_SETTLE_NS, false);
		if (sampler->switches >= MOST_SWITCHES)
			switch_timer(sampler, true);
		sampler->switches = 0;
	}
	return pt_ledger_collect(&sampler->ledger, due ? sampler->time : 0, &sampler->pending, err);
}
