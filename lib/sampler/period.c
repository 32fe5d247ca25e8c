// SPDX-License-Identifier: MIT
/* Changing how often an open event is sampled. */
#include <sys/ioctl.h>

#include "base/clock.h"
#include "sampler/sampler.h"

static int refuse(const struct pt_attach_event *event, const char *why, const char *hint,
		  struct pmutrace_error **err)
{
	pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1, "cannot change the period of %s: %s",
		     event->name, why);
	pt_error_hint(err, "%s", hint);
	return PMUTRACE_E_UNSUPPORTED;
}

static int check(const struct pmutrace_sampler *sampler, const struct pt_attach_event *event,
		 bool frequency, struct pmutrace_error **err)
{
	const struct pt_attr *attr = &event->attr;
	bool clock = pt_attr_is_clock(attr);

	if (!attr->sample_period)
		return refuse(event, "it only counts", "change that of its group's leader", err);
	if (attr->inherit && !pt_target_held(sampler->target))
		return refuse(event, "tasks that have inherited it would keep the old one",
			      "use a target of threads or CPUs, or PMUTRACE_TARGET_NO_CHILDREN",
			      err);
	if (!clock && attr->freq != frequency)
		return refuse(event, "the kernel cannot switch between a period and a frequency",
			      "give the kind that it was opened with", err);
	if (attr->type != event->source->attr.type && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
		return refuse(event, "a BPF program counts its hits", "open a new sampler", err);
	if (!attr->freq && attr->type == PERF_TYPE_TRACEPOINT &&
	    attr->sample_type & PERF_SAMPLE_PERIOD)
		return refuse(event, "it was opened to sample every hit",
			      "open it with a period above 1", err);
	if (sampler->flags & PMUTRACE_SAMPLER_PERF_CLOCK && (clock || !attr->freq))
		return refuse(event, "nothing would tell the older samples from the newer",
			      "leave out PMUTRACE_SAMPLER_PERF_CLOCK", err);
	return 0;
}

/* Returns 0 or -errno. */
static int tell_kernel(const struct pt_attach *attach, uint32_t asked, uint64_t value)
{
	int rc = 0;

	pt_vec_for_each (open, &attach->fds)
		if (!rc && open->fd >= 0 &&
		    pt_attach_asked(&attach->events.items[open->event]) == asked)
			rc = attach->kernel->ioctl(open->fd, PERF_EVENT_IOC_PERIOD,
						   (uintptr_t)&value);
	return rc;
}

/* Samples do not carry a fixed period, so the reader is told the time from which it is the new one.
 */
static int change(struct pmutrace_sampler *sampler, const struct pt_attach_event *event,
		  uint64_t value, struct pmutrace_error **err)
{
	struct pt_attach *attach = &sampler->attach;
	struct pmutrace_record mark = pt_made_record(PT_RECORD_NEW_PERIOD, 0, -1, -1);
	bool clock = pt_attr_is_clock(&event->attr), fixed = clock || !event->attr.freq;

	PT_LOCK(&sampler->lock);

	bool running = sampler->running;

	if (!pt_vec_reserve(&sampler->pending.records, 1))
		return pt_no_memory(err);
	if (running)
		PT_TRY(pt_attach_switch(attach, false, false, err));
	mark.event = pt_attach_asked(event);
	mark.period = value;
	mark.time = pt_monotonic_ns();

	int rc = tell_kernel(attach, mark.event, value);

	pt_vec_for_each (each, &attach->events) {
		if (rc || pt_attach_asked(each) != mark.event)
			continue;
		each->attr.sample_period = value;
		each->attr.freq = !fixed;
	}
	if (!rc && fixed)
		sampler->pending.records.items[sampler->pending.records.count++] = mark;
	if (!rc && clock)
		pt_gate_set_clock_period(sampler->gate, value);
	if (running)
		PT_TRY(pt_attach_switch(attach, false, true, err));
	return rc ? pt_fail_errno(err, -rc, "the kernel refused %ju as the new %s of %s",
				  (uintmax_t)value, fixed ? "period" : "frequency", event->name) :
		    0;
}

PT_EXPORT int pmutrace_sampler_set_period(struct pmutrace_sampler *sampler, uint32_t event,
					  uint64_t period, uint64_t frequency_hz,
					  struct pmutrace_error **error)
{
	const struct pt_attach_event *found = NULL;

	PT_REQUIRE(error, sampler && event < sampler->reader.events.count);
	PT_TRY(pt_sampler_check_owner(sampler, error));
	if (!period == !frequency_hz)
		return pt_fail(error, PMUTRACE_E_INVALID, "give either a period or a frequency");
	pt_vec_for_each (each, &sampler->attach.events)
		if (!found && pt_attach_asked(each) == event)
			found = each;
	PT_REQUIRE(error, found);
	PT_TRY(check(sampler, found, frequency_hz, error));

	uint64_t value = period ?: frequency_hz;

	if (pt_attr_is_clock(&found->attr))
		value = PT_MAX(period ?: PT_NS_PER_S / frequency_hz, PT_LEAST_CLOCK_PERIOD_NS);
	return change(sampler, found, value, error);
}
