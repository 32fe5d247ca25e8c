// SPDX-License-Identifier: MIT
#include "capture/timeline/recording.h"

#include <pmutrace/tracer.h>

#include "base/job.h"
#include "capture/sampling.h"
#include "sys/target.h"
#include "tracer/instance.h"

/* How soon the end of a run is seen. */
#define STEP_MS 20
/* What all CPUs' buffers for one stream of frequent events may take, and the limits for each. */
#define BUFFERS_SIZE (64U << 20)
#define LEAST_BUFFER (1U << 20)
#define LARGEST_BUFFER (16U << 20)

static const char *const scheduler_events[] = { "sched:sched_switch", "sched:sched_waking",
						"sched:sched_wakeup", "sched:sched_wakeup_new",
						NULL };
static const char *const block_events[] = { "block:block_getrq", "block:block_rq_issue",
					    "block:block_rq_requeue", "block:block_rq_complete",
					    NULL };

void pt_timeline_recording_free(struct pt_timeline_recording *recording)
{
	for (size_t i = 0; i < PT_COUNT(recording->samplers); i++)
		pmutrace_sampler_free(recording->samplers[i]);
	pmutrace_tracer_free(recording->own_tracer);
	pmutrace_error_free(recording->untraced);
}

static uint64_t buffer_size(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t size = LARGEST_BUFFER;

	while (size > LEAST_BUFFER && size * cpus > BUFFERS_SIZE)
		size /= 2;
	return size;
}

/* The events have a buffer of their own, so that they cannot push out the marks. */
static int trace_events(struct pmutrace_tracer *tracer, const char *const *events,
			struct pmutrace_error **err)
{
	struct pmutrace_tracer_options options = { sizeof(options), .buffer_size = buffer_size() };
	uint32_t buffer;

	PT_TRY(pmutrace_tracer_add_buffer(tracer, "timeline", &options, &buffer, err));
	for (; *events; events++)
		PT_TRY(pmutrace_tracer_add_events(tracer, buffer, *events, NULL, err));
	return 0;
}

static int open_tracer(struct pt_timeline_recording *recording, struct pmutrace_target *target,
		       unsigned int needs, struct pmutrace_error **err)
{
	if (!pt_in_first_pid_namespace()) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "ftrace knows tasks by their ids outside this pid namespace");
		pt_error_hint(err, "record from the host's pid namespace");
		return PMUTRACE_E_UNSUPPORTED;
	}
	if (!recording->tracer) {
		PT_TRY(pmutrace_tracer_open(target->ctx, NULL, &recording->own_tracer, err));
		recording->tracer = recording->own_tracer;
	}
	/* Requests are issued and completed in other tasks than the target's. */
	if (needs & PT_NEED_REQUESTS)
		return trace_events(recording->tracer, block_events, err);
	if (!(needs & PT_NEED_STATES))
		return 0;
	PT_TRY(trace_events(recording->tracer, scheduler_events, err));
	return pt_target_has_tasks(target) || (target->kind == PT_TARGET_CPUS && target->cpus) ?
		       pmutrace_tracer_follow(recording->tracer, target, err) :
		       0;
}

/* States can do without a tracer: switch records lack only the wake-ups. */
static int try_tracer(struct pt_timeline_recording *recording, struct pmutrace_target *target,
		      unsigned int needs, struct pmutrace_error **err)
{
	if (!(needs & (PT_NEED_STATES | PT_NEED_REQUESTS | PT_NEED_MARKS)))
		return 0;

	int rc = open_tracer(recording, target, needs, &recording->untraced);

	if (!rc) {
		recording->readers[recording->reader_count++] =
			pmutrace_tracer_reader(recording->tracer);
		return 0;
	}
	if (rc == PMUTRACE_E_NO_MEMORY || (needs & (PT_NEED_REQUESTS | PT_NEED_MARKS)))
		return pt_error_move(err, &recording->untraced);
	recording->tracer = NULL;
	return 0;
}

/* With a large ring that is past the user's limits, the default has to do. */
static int open_sampler(struct pt_timeline_recording *recording, size_t index,
			struct pmutrace_target *target, struct pmutrace_capture_options capture,
			struct pmutrace_sampler_options sampling, struct pmutrace_error **err)
{
	struct pmutrace_sampler **sampler = &recording->samplers[index];

	sampling.size = sizeof(sampling);
	sampling.ring_size = capture.flags & PMUTRACE_CAPTURE_NO_STACKS ? buffer_size() : 0;
	capture.sampling = &sampling;
	if (!sampling.ring_size ||
	    pt_capture_open_sampler(target->ctx, target, &capture, sampler, NULL)) {
		sampling.ring_size = 0;
		PT_TRY(pt_capture_open_sampler(target->ctx, target, &capture, sampler, err));
	}
	recording->readers[recording->reader_count++] = pmutrace_sampler_reader(*sampler);
	return 0;
}

/* NULL for those of a profile. */
static const char *events_for(unsigned int needs)
{
	if (needs & PT_NEED_SYSCALLS)
		return "raw_syscalls:sys_enter,raw_syscalls:sys_exit";
	if (needs & PT_NEED_RUN_STACKS)
		return NULL;
	/* The clock shows a thread that never leaves its CPU. */
	return needs & PT_NEED_STATES ? "cpu-clock/freq=99/" : "dummy";
}

static enum pt_members members_of(const struct pmutrace_target *target)
{
	if (target->kind == PT_TARGET_CPUS)
		return PT_MEMBERS_ALL;
	if (target->kind == PT_TARGET_USER)
		return PT_MEMBERS_SAMPLED;
	return pt_target_held(target) ? PT_MEMBERS_EXECUTED : PT_MEMBERS_TOLD;
}

int pt_timeline_recording_open(struct pt_timeline_recording *recording,
			       struct pmutrace_target *target, unsigned int needs,
			       const struct pmutrace_timeline_options *options,
			       struct pt_walk_options *walk, struct pmutrace_error **err)
{
	bool stacks = needs & (PT_NEED_WAIT_STACKS | PT_NEED_RUN_STACKS);
	uint32_t thread = options->flags & PMUTRACE_TIMELINE_THREAD ? PMUTRACE_CAPTURE_THREAD : 0;
	struct pmutrace_capture_options capture = {
		.flags = thread | (stacks ? 0 : PMUTRACE_CAPTURE_NO_STACKS),
		.events = events_for(needs),
	};
	struct pmutrace_sampler_options sampling = {
		.flags = needs & PT_NEED_STATES ? PMUTRACE_SAMPLER_SWITCHES : 0,
	};

	/* Only samples show whose a thread is. */
	if (stacks || (target->kind == PT_TARGET_USER && !(needs & PT_NEED_SYSCALLS)))
		capture.flags |= PMUTRACE_CAPTURE_OFF_CPU;
	if ((needs & PT_NEED_MARKS) && !options->tracer)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "spans need a tracer, to which the target writes its marks");
	recording->tracer = needs & (PT_NEED_STATES | PT_NEED_REQUESTS | PT_NEED_MARKS) ?
				    options->tracer :
				    NULL;
	PT_TRY(open_sampler(recording, 0, target, capture, sampling, err));
	if (needs & PT_NEED_RUN_STACKS) {
		capture.flags = thread | PMUTRACE_CAPTURE_NO_STACKS;
		capture.events = "page-faults/period=1/";
		PT_TRY(open_sampler(recording, 1, target, capture,
				    (struct pmutrace_sampler_options){ 0 }, err));
	}
	PT_TRY(try_tracer(recording, target, needs, err));
	walk->readers = recording->readers;
	walk->reader_count = recording->reader_count;
	walk->timeline.choice.members = members_of(target);
	walk->timeline.has_switches = needs & PT_NEED_STATES;
	return 0;
}

/* The tracer's time includes the samplers', so that it has all of what they saw. */
static int start(struct pt_timeline_recording *recording, struct pmutrace_error **err)
{
	if (recording->tracer)
		PT_TRY(pmutrace_tracer_start(recording->tracer, err));
	for (size_t i = 0; i < PT_COUNT(recording->samplers) && recording->samplers[i]; i++)
		PT_TRY(pmutrace_sampler_start(recording->samplers[i], err));
	return 0;
}

static int stop(struct pt_timeline_recording *recording, struct pmutrace_error **err)
{
	for (size_t i = 0; i < PT_COUNT(recording->samplers) && recording->samplers[i]; i++)
		PT_TRY(pmutrace_sampler_stop(recording->samplers[i], err));
	return recording->tracer ? pmutrace_tracer_stop(recording->tracer, err) : 0;
}

int pt_timeline_recording_run(struct pt_timeline_recording *recording, struct pt_walk *walk,
			      struct pmutrace_target *target, struct pmutrace_target *until,
			      struct pmutrace_job *job, struct pmutrace_error **err)
{
	int32_t status = -1;
	bool done = false;

	PT_TRY(start(recording, err));
	PT_TRY(pmutrace_target_release(target, err));
	PT_TRY(pmutrace_target_release(until, err));
	while (status < 0 && !pt_job_cancelled(job)) {
		if (!done)
			PT_TRY(pt_walk_step(walk, STEP_MS, &done, err));
		PT_TRY(pmutrace_target_wait(until, done ? STEP_MS : 0, &status, err));
	}
	PT_TRY(stop(recording, err));
	while (!done)
		PT_TRY(pt_walk_step(walk, 1, &done, err));
	return 0;
}
