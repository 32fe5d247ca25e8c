// SPDX-License-Identifier: MIT
#include "capture/sampling.h"

#include "base/sized.h"
#include "base/text.h"
#include "event/events.h"
#include "sys/kernel.h"

/* Not 1000, which would keep in step with work that runs on a timer. */
#define DEFAULT_HZ 999
#define DEFAULT_EVENT "cpu-clock"
/* A wait gets the stack of the sample that is taken as its thread leaves the CPU. */
#define EACH_SWITCH ",context-switches/period=1/"

int pt_capture_open_sampler(struct pmutrace_context *ctx, const struct pmutrace_target *target,
			    const struct pmutrace_capture_options *options,
			    struct pmutrace_sampler **sampler, struct pmutrace_error **err)
{
	bool off_cpu = options->flags & PMUTRACE_CAPTURE_OFF_CPU;
	PT_AUTOFREE char *names = pt_format("%s%s", options->events ?: DEFAULT_EVENT, off_cpu ? EACH_SWITCH : "");
	PT_AUTO_EVENTS struct pmutrace_events *events = NULL;
	struct pmutrace_sampler_options sampling;

	if (!names)
		return pt_no_memory(err);
	PT_TRY(pt_options(&sampling, options->sampling, UINT32_MAX, err));
	if (sampling.stack && (options->flags & PMUTRACE_CAPTURE_NO_STACKS))
		return pt_fail(err, PMUTRACE_E_INVALID, "PMUTRACE_CAPTURE_NO_STACKS cannot go with a kind of stack");
	PT_TRY(pmutrace_events_resolve(ctx, names, NULL, &events, err));
	sampling.size = sizeof(sampling);
	sampling.target = target;
	sampling.flags |= PMUTRACE_SAMPLER_SIDE_BAND | (off_cpu ? PMUTRACE_SAMPLER_SWITCHES : 0);
	if (!sampling.stack && !(options->flags & PMUTRACE_CAPTURE_NO_STACKS))
		sampling.stack = PMUTRACE_SAMPLER_STACK_FP;
	/* The kernel lowers its own limit when samples take too long. */
	if (!options->events && !sampling.frequency_hz && !sampling.period) {
		int64_t most = pt_sysctl(ctx, "perf_event_max_sample_rate", DEFAULT_HZ);

		sampling.frequency_hz = PT_MAX(PT_MIN(most, DEFAULT_HZ), 1);
	}
	return pmutrace_sampler_open(events, &sampling, sampler, err);
}
