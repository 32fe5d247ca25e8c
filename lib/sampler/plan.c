// SPDX-License-Identifier: MIT
/* From resolved events and a sampler's options to the attrs that are opened. */
#include <time.h>

#include "sampler/sampler.h"

#define DEFAULT_HZ 4000

#if defined(__x86_64__)
#define UNWIND_REGISTERS 0xff01ffULL /* the general ones and the instruction pointer */
#elif defined(__aarch64__)
#define UNWIND_REGISTERS 0x1ffffffffULL /* x0 to x30, sp and pc */
#else
#define UNWIND_REGISTERS 0
#endif

static void choose_rate(const struct pmutrace_context *ctx, const struct pt_event_attr *source,
			const struct pmutrace_sampler_options *options, struct pt_attr *attr)
{
	bool asked = options->period || options->frequency_hz;

	if (attr->sample_period && (source->marks & PT_MARK_PERIOD_GIVEN || !asked))
		return;
	attr->freq = asked ? !options->period : !(source->marks & PT_MARK_HITS);
	if (asked) {
		attr->sample_period = options->period ?: options->frequency_hz;
	} else if (attr->freq) {
		int64_t most = pt_sysctl(ctx, "perf_event_max_sample_rate", DEFAULT_HZ);

		attr->sample_freq = PT_MIN(most, DEFAULT_HZ);
	} else {
		attr->sample_period = 1;
	}
}

static void choose_fields(const struct pmutrace_sampler_options *options, struct pt_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_IP;
	/*
	 * Asking for the period makes a software event sample every occurrence, whatever its fixed
	 * period. That is what 1 needs, since one hit of a tracepoint may count for many.
	 */
	if (attr->freq || (attr->sample_period == 1 && attr->type == PERF_TYPE_TRACEPOINT))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (options->flags & PMUTRACE_SAMPLER_ADDRESS)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	if (options->stack != PMUTRACE_SAMPLER_STACK_NONE) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		/* New kernels ask for privilege otherwise, even if the event excludes the kernel.
		 */
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
	if (options->stack == PMUTRACE_SAMPLER_STACK_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->exclude_callchain_user = 1;
		attr->sample_regs_user = UNWIND_REGISTERS;
		attr->sample_stack_user = options->user_stack_size;
	}
}

/* What all the attrs of one ring must agree on, or need in order to be told apart. */
static void share_ring(const struct pmutrace_sampler *sampler, bool several, struct pt_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->sample_id_all = attr->watermark = 1;
	attr->read_format |= PT_FORMAT_LOST;
	if (several)
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	if (sampler->flags & PMUTRACE_SAMPLER_PER_THREAD)
		attr->sample_type |= PERF_SAMPLE_CPU;
	if (!(sampler->flags & PMUTRACE_SAMPLER_PERF_CLOCK)) {
		attr->use_clockid = 1;
		attr->clockid = CLOCK_MONOTONIC;
	}
}

/* An event of its own carries the side band, so that no filter or core type limits it. */
static struct pt_attr side_band_attr(uint32_t flags)
{
	bool tasks = flags & PMUTRACE_SAMPLER_SIDE_BAND;

	return (struct pt_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = tasks,
		.mmap2 = tasks,
		.build_id = tasks,
		.comm = tasks,
		.comm_exec = tasks,
		.task = tasks,
		.context_switch = !!(flags & PMUTRACE_SAMPLER_SWITCHES),
	};
}

/* In a group with the modifier S, the first that can sample does, and reads the others. */
static bool only_counts(const struct pmutrace_events *events, size_t index)
{
	const struct pt_event_attr *all = events->attrs.items;
	size_t first = all[index].leader;

	if (all[index].marks & PT_MARK_IMPLIED)
		return true;
	if (all[first].marks & PT_MARK_SLOTS && first + 1 < events->attrs.count &&
	    all[first + 1].leader == first)
		first++;
	return index != first && all[first].marks & PT_MARK_SAMPLE_READ;
}

static int plan_event(struct pmutrace_sampler *sampler,
		      const struct pmutrace_sampler_options *options, size_t index, bool several,
		      struct pmutrace_error **err)
{
	struct pt_attach_event *event = &sampler->attach.events.items[index];
	const struct pt_event_attr *source = event->source;
	struct pt_attr *attr = &event->attr;

	if (source->tool != PT_TOOL_NONE) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "cannot sample %s, which is not an event of the kernel", event->name);
		pt_error_hint(err, "sample cpu-clock or task-clock");
		return PMUTRACE_E_UNSUPPORTED;
	}
	/* Samples can read only the members of their own group, so that one must stay whole. */
	if (sampler->events->attrs.items[source->leader].marks &
	    (PT_MARK_SAMPLE_READ | PT_MARK_SLOTS))
		event->marks &= ~PT_MARK_WEAK_GROUP;
	share_ring(sampler, several, attr);
	if (only_counts(sampler->events, index)) {
		attr->sample_period = attr->freq = attr->precise_ip = 0;
		return 0;
	}
	choose_rate(sampler->reader.ctx, source, options, attr);
	if (pt_attr_is_clock(attr) && !attr->freq)
		attr->sample_period = PT_MAX(attr->sample_period, PT_LEAST_CLOCK_PERIOD_NS);
	if (attr->sample_period >> 63)
		return pt_fail(err, PMUTRACE_E_INVALID, "the period of %s must be below 2^63",
			       event->name);
	choose_fields(options, attr);
	if (source->marks & PT_MARK_SAMPLE_READ) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	}
	return pt_gate_prepare(sampler->gate, index, !pt_target_has_tasks(sampler->target), event,
			       err);
}

static int attach_filter(struct pt_attach *attach, uint32_t event, int fd,
			 const struct pt_place *place, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = pt_container_of(attach, struct pmutrace_sampler, attach);

	return pt_gate_attach(sampler->gate, event, fd, place->cpu, err);
}

int pt_sampler_plan(struct pmutrace_sampler *sampler,
		    const struct pmutrace_sampler_options *options, struct pmutrace_error **err)
{
	static const struct pt_attach_hooks hooks = { .opened = attach_filter };
	bool side_band = sampler->flags & (PMUTRACE_SAMPLER_SIDE_BAND | PMUTRACE_SAMPLER_SWITCHES);
	uint32_t how = sampler->flags & PMUTRACE_SAMPLER_PER_THREAD ? PT_ATTACH_NO_INHERIT :
								      PT_ATTACH_PER_CPU;
	size_t count = sampler->events->attrs.count;

	if (options->stack == PMUTRACE_SAMPLER_STACK_DWARF && !UNWIND_REGISTERS)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "DWARF stacks can be sampled only on x86-64 and arm64");
	PT_TRY(pt_attach_init(&sampler->attach, sampler->events, sampler->target,
			      how | PT_ATTACH_MUST_RUN | PT_ATTACH_WATCH_CPUS, &hooks, err));
	for (size_t i = 0; i < count; i++)
		PT_TRY(plan_event(sampler, options, i, count + side_band > 1, err));
	if (!side_band)
		return 0;

	struct pt_attr attr = side_band_attr(sampler->flags);

	share_ring(sampler, true, &attr);
	return pt_attach_add_helper(&sampler->attach, "the event for side-band records", &attr) ?
		       0 :
		       pt_no_memory(err);
}
