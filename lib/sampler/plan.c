// SPDX-License-Identifier: MIT
/* From resolved events and a sampler's options to the attrs that are opened. */
#include <time.h>

#include "sampler/sampler.h"

#define DEFAULT_HZ 4000
/* The size of a record has 16 bits. */
#define MOST_KERNEL_COPY 65528
/* The timer takes a descriptor for each thread and CPU, so a target with more goes without. */
#define MOST_TIMED_THREADS 16

#if defined(__x86_64__)
#define UNWIND_REGISTERS 0xff01ffULL /* the general ones and the instruction pointer */
#elif defined(__aarch64__)
#define UNWIND_REGISTERS 0x1ffffffffULL /* x0 to x30, sp and pc */
#else
#define UNWIND_REGISTERS 0
#endif

/* Only these PMUs measure several costs. */
#if defined(__x86_64__) || defined(__powerpc64__)
#define WEIGHT_FIELD PT_SAMPLE_WEIGHT_STRUCT
#else
#define WEIGHT_FIELD PERF_SAMPLE_WEIGHT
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
	if (options->flags & PMUTRACE_SAMPLER_WEIGHT)
		attr->sample_type |= WEIGHT_FIELD;
	if (options->flags & PMUTRACE_SAMPLER_DATA_SOURCE)
		attr->sample_type |= PERF_SAMPLE_DATA_SRC;
	if (options->flags & PMUTRACE_SAMPLER_PAGE_SIZES)
		attr->sample_type |=
			PERF_SAMPLE_ADDR | PT_SAMPLE_DATA_PAGE_SIZE | PT_SAMPLE_CODE_PAGE_SIZE;
	attr->sample_regs_intr |= options->registers;
	attr->sample_regs_user |= options->user_registers;
	attr->sample_type |= (options->registers ? PERF_SAMPLE_REGS_INTR : 0) |
			     (options->user_registers ? PERF_SAMPLE_REGS_USER : 0);
	if (options->wakeup_samples) {
		attr->watermark = 0;
		attr->wakeup_events = options->wakeup_samples;
	}
}

static void choose_stack(struct pmutrace_sampler *sampler,
			 const struct pmutrace_sampler_options *options, bool live,
			 struct pt_attr *attr)
{
	if (options->stack != PMUTRACE_SAMPLER_STACK_NONE) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		/* New kernels ask for privilege otherwise, even if the event excludes the kernel.
		 */
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
	if (options->stack < PMUTRACE_SAMPLER_STACK_DWARF || !UNWIND_REGISTERS)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | (live ? 0 : PERF_SAMPLE_STACK_USER);
	attr->exclude_callchain_user = options->stack == PMUTRACE_SAMPLER_STACK_DWARF;
	attr->sample_regs_user |= UNWIND_REGISTERS;
	attr->sample_stack_user = live ? 0 : PT_MIN(options->user_stack_size, MOST_KERNEL_COPY);
	sampler->stack_size = PT_MAX(sampler->stack_size,
				     live ? options->user_stack_size : attr->sample_stack_user);
}

/* What all the attrs of one ring must agree on, or need in order to be told apart. */
static void share_ring(const struct pmutrace_sampler *sampler, struct pt_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->sample_id_all = attr->watermark = 1;
	attr->read_format |= PT_FORMAT_LOST;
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

/* A tracepoint, or a probe that the kernel makes one of. */
static bool has_fields(const struct pt_attach_event *event)
{
	return event->marks & PT_MARK_HITS && event->attr.type != PERF_TYPE_BREAKPOINT;
}

static bool is_hardware(const struct pt_attach_event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE && !(event->marks & PT_MARK_HITS);
}

static bool has_any(const struct pmutrace_sampler *sampler,
		    bool (*is)(const struct pt_attach_event *event))
{
	pt_vec_for_each (event, &sampler->attach.events)
		if (is(event))
			return true;
	return false;
}

static bool is_clock(const struct pt_attach_event *event)
{
	return pt_attr_is_clock(&event->attr);
}

/* Whether every task of each of the target's processes is sampled, with all that they start. */
static bool has_whole_processes(const struct pmutrace_sampler *sampler)
{
	return pt_target_has_tasks(sampler->target) && !sampler->target->tids.count &&
	       !sampler->target->left_out && pt_attach_inherits(&sampler->attach);
}

/* A task's own clock starts a full period afresh, so a shorter task would never be sampled. */
static bool suits_cpus(const struct pmutrace_sampler *sampler, size_t index)
{
	const struct pt_attach_event *all = sampler->attach.events.items;

	return sampler->may_use_bpf && !(sampler->flags & PMUTRACE_SAMPLER_BY_TASK) &&
	       has_whole_processes(sampler) && is_clock(&all[index]) &&
	       all[index].leader == index &&
	       (index + 1 == sampler->attach.events.count || all[index + 1].leader != index);
}

/* A program on a tracepoint would be shared with all of perf's users. */
static bool suits_live_stack(const struct pmutrace_sampler *sampler,
			     const struct pmutrace_sampler_options *options,
			     const struct pt_attach_event *event)
{
	return sampler->may_use_bpf && options->stack == PMUTRACE_SAMPLER_STACK_AUTO &&
	       UNWIND_REGISTERS != 0 && !(sampler->flags & PMUTRACE_SAMPLER_PER_THREAD) &&
	       !has_fields(event) && !(event->marks & PT_MARK_UNCORE);
}

static int filter_fields(struct pmutrace_sampler *sampler,
			 const struct pmutrace_sampler_options *options, size_t index,
			 struct pmutrace_error **err)
{
	const struct pt_attach_event *event = &sampler->attach.events.items[index];
	const char *own =
		options->field_filters ? options->field_filters[event->source->event] : NULL;

	if (own && !has_fields(event))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "%s has no fields to filter: it is no tracepoint or probe",
			       event->name);
	if (options->field_filter && has_fields(event))
		PT_TRY(pt_gate_filter_fields(sampler->gate, index, options->field_filter, err));
	return own ? pt_gate_filter_fields(sampler->gate, index, own, err) : 0;
}

static int choose_gate(struct pmutrace_sampler *sampler,
		       const struct pmutrace_sampler_options *options, size_t index,
		       struct pmutrace_error **err)
{
	struct pt_attach_event *event = &sampler->attach.events.items[index];
	bool live = suits_live_stack(sampler, options, event);
	uint32_t use = live ? PT_GATE_LIVE_STACK : 0;

	event->whole_cpus = suits_cpus(sampler, index);
	sampler->by_cpu |= event->whole_cpus;
	sampler->live_stacks |= live;
	choose_stack(sampler, options, live, &event->attr);
	if (event->whole_cpus) {
		PT_TRY(pt_family_add(&sampler->family, sampler->reader.ctx, sampler->target, err));
		PT_TRY(pt_gate_set_family(sampler->gate, sampler->family.map, err));
	}
	if (event->whole_cpus || !pt_target_has_tasks(sampler->target))
		use |= PT_GATE_BY_CPU |
		       (sampler->target->kind == PT_TARGET_CGROUP ? 0 : PT_GATE_ALL_TASKS);
	else if (pt_attach_inherits(&sampler->attach))
		use |= PT_GATE_INHERITED;
	PT_TRY(filter_fields(sampler, options, index, err));
	return pt_gate_prepare(sampler->gate, index, use, event, err);
}

static int plan_event(struct pmutrace_sampler *sampler,
		      const struct pmutrace_sampler_options *options, size_t index,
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
	share_ring(sampler, attr);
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
	/* If no event has branches, the kernel's refusal says so. */
	if (options->branches && (is_hardware(event) || !has_any(sampler, is_hardware))) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = options->branches;
	}
	return choose_gate(sampler, options, index, err);
}

static int attach_gate(struct pt_attach *attach, uint32_t event, int fd,
		       const struct pt_place *place, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = pt_container_of(attach, struct pmutrace_sampler, attach);

	if (event == sampler->notes)
		return pt_gate_attach_notes(sampler->gate, fd, place->cpu, err);
	return pt_gate_attach(sampler->gate, event, fd, place->cpu, err);
}

/* Returns its index, or an error code. */
static int add_helper(struct pmutrace_sampler *sampler, const char *name, struct pt_attr attr,
		      struct pmutrace_error **err)
{
	share_ring(sampler, &attr);
	if (!pt_attach_add_helper(&sampler->attach, name, &attr))
		return pt_no_memory(err);
	return (int)sampler->attach.events.count - 1;
}

/*
 * Samples by task miss short processes, which only switch records can time. Those may be many, so
 * they are not asked for unless a thread empties the rings.
 */
static int add_ledger(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	PT_AUTOFREE pt_places threads = { 0 };
	uint32_t flags = sampler->flags;
	int index;

	if (!(flags & PMUTRACE_SAMPLER_SIDE_BAND) || sampler->has_filter || sampler->target->cpus ||
	    !has_whole_processes(sampler) || !has_any(sampler, is_clock))
		return 0;
	pt_ledger_init(&sampler->ledger);
	if (sampler->by_cpu || flags & PMUTRACE_SAMPLER_SWITCHES ||
	    !(flags & PMUTRACE_SAMPLER_DRAIN_THREAD))
		return 0;
	PT_TRY(pt_target_threads(sampler->target, PT_NEVER, &threads, err));
	if (threads.count > MOST_TIMED_THREADS)
		return 0;
	PT_TRY(index = add_helper(sampler, "the event that times short processes",
				  side_band_attr(PMUTRACE_SAMPLER_SWITCHES), err));
	sampler->timer = index;
	return 0;
}

static int add_helpers(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	static const struct pt_attr notes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_BPF_OUTPUT,
					      .sample_period = 1,
					      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_RAW };
	int index;

	PT_TRY(add_ledger(sampler, err));
	/* By CPU, only an event on the tasks themselves tells when they have all exited. */
	if (sampler->by_cpu ||
	    sampler->flags & (PMUTRACE_SAMPLER_SIDE_BAND | PMUTRACE_SAMPLER_SWITCHES))
		PT_TRY(add_helper(sampler, "the event for side-band records",
				  side_band_attr(sampler->flags), err));
	if (!pt_gate_writes_notes(sampler->gate))
		return 0;
	if (sampler->live_stacks && (sampler->by_cpu || sampler->target->kind == PT_TARGET_CPUS))
		PT_TRY(pt_gate_note_exits(sampler->gate, err));
	PT_TRY(index = add_helper(sampler, "the event for notes from BPF", notes, err));
	sampler->attach.events.items[index].whole_cpus = true;
	sampler->notes = index;
	return 0;
}

int pt_sampler_plan(struct pmutrace_sampler *sampler,
		    const struct pmutrace_sampler_options *options, struct pmutrace_error **err)
{
	static const struct pt_attach_hooks hooks = { .opened = attach_gate };
	uint32_t how = sampler->flags & PMUTRACE_SAMPLER_PER_THREAD ? PT_ATTACH_NO_INHERIT :
								      PT_ATTACH_PER_CPU;

	if (options->stack == PMUTRACE_SAMPLER_STACK_DWARF && !UNWIND_REGISTERS)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "DWARF stacks can be sampled only on x86-64 and arm64");
	PT_TRY(pt_attach_init(&sampler->attach, sampler->events, sampler->target,
			      how | PT_ATTACH_MUST_RUN | PT_ATTACH_WATCH_CPUS, &hooks, err));
	if (options->field_filter && !has_any(sampler, has_fields))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a filter of fields needs a tracepoint or a probe among the events");
	for (size_t i = 0; i < sampler->events->attrs.count; i++)
		PT_TRY(plan_event(sampler, options, i, err));
	PT_TRY(add_helpers(sampler, err));
	pt_vec_for_each (event, &sampler->attach.events)
		if (sampler->attach.events.count > 1)
			event->attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
	return 0;
}
