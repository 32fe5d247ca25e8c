// SPDX-License-Identifier: MIT
#include "capture/sampling.h"

#include "base/sized.h"
#include "base/text.h"
#include "event/events.h"
#include "profile/profile.h"
#include "sys/kernel.h"

/* Not 1000, which would keep in step with work that runs on a timer. */
#define DEFAULT_HZ 999
#define DEFAULT_EVENT "cpu-clock"
/* A wait gets the stack of the sample that is taken as its thread leaves the CPU. */
#define EACH_SWITCH ",context-switches/period=1/"

static int open_on(struct pmutrace_context *ctx, const char *chosen, const char *more,
		   const struct pmutrace_sampler_options *sampling,
		   struct pmutrace_sampler **sampler, struct pmutrace_error **err)
{
	PT_AUTOFREE char *names = pt_format("%s%s", chosen ?: DEFAULT_EVENT, more);
	PT_AUTO_EVENTS struct pmutrace_events *events = NULL;

	if (!names)
		return pt_no_memory(err);
	PT_TRY(pmutrace_events_resolve(ctx, names, NULL, &events, err));
	return pmutrace_sampler_open(events, sampling, sampler, err);
}

/* A switch happens in the kernel. A user who may not sample there still gets the waits' lengths. */
static int open_with_waits(struct pmutrace_context *ctx,
			   const struct pmutrace_capture_options *options,
			   const struct pmutrace_sampler_options *sampling,
			   struct pmutrace_sampler **sampler, struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *refusal = NULL;

	if (!open_on(ctx, options->events, EACH_SWITCH, sampling, sampler, &refusal))
		return 0;
	if (pmutrace_error_reason(refusal) != PMUTRACE_REASON_KERNEL_FORBIDDEN)
		return pt_error_move(err, &refusal);
	if (options->profile)
		options->profile->wait_stacks = PT_WAIT_STACKS_REFUSED;
	return open_on(ctx, options->events, "", sampling, sampler, err);
}

int pt_capture_open_sampler(struct pmutrace_context *ctx, const struct pmutrace_target *target,
			    const struct pmutrace_capture_options *options,
			    struct pmutrace_sampler **sampler, struct pmutrace_error **err)
{
	struct pmutrace_sampler_options sampling;

	PT_TRY(pt_options(&sampling, options->sampling, UINT32_MAX, err));
	if (sampling.stack && (options->flags & PMUTRACE_CAPTURE_NO_STACKS))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "PMUTRACE_CAPTURE_NO_STACKS cannot go with a kind of stack");
	sampling.size = sizeof(sampling);
	sampling.target = target;
	sampling.flags |= PMUTRACE_SAMPLER_SIDE_BAND;
	if (options->flags & PMUTRACE_CAPTURE_THREAD)
		sampling.flags |= PMUTRACE_SAMPLER_DRAIN_THREAD;
	if (!sampling.stack && !(options->flags & PMUTRACE_CAPTURE_NO_STACKS))
		sampling.stack = PMUTRACE_SAMPLER_STACK_AUTO;
	/* The kernel lowers its own limit when samples take too long. */
	if (!options->events && !sampling.frequency_hz && !sampling.period) {
		int64_t most = pt_sysctl(ctx, "perf_event_max_sample_rate", DEFAULT_HZ);

		sampling.frequency_hz = PT_MAX(PT_MIN(most, DEFAULT_HZ), 1);
	}
	if (!(options->flags & PMUTRACE_CAPTURE_OFF_CPU))
		return open_on(ctx, options->events, "", &sampling, sampler, err);
	sampling.flags |= PMUTRACE_SAMPLER_SWITCHES;
	return open_with_waits(ctx, options, &sampling, sampler, err);
}
