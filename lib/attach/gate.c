// SPDX-License-Identifier: MIT
#include "attach/gate.h"

#include "attach/tracepoint.h"
#include "filter/expression.h"
#include "probe/define.h"
#include "sys/kernel.h"

/* Where struct pt_regs has the stack pointer, and the registers that unwinding needs most. */
#ifdef __aarch64__
#define REGS_SP 248ULL
#define EXIT_REGS (232 | 240 << 16 | REGS_SP << 32 | 256ULL << 48) /* x29, x30, sp and pc */
#else
#define REGS_SP 152ULL
#define EXIT_REGS (40 | 32 << 16 | REGS_SP << 32 | 128ULL << 48) /* bx, bp, sp and ip */
#endif

enum method {
	BY_NOTHING,
	BY_PROGRAM, /* on the event itself */
	BY_FTRACE, /* the kernel's own filter for a tracepoint event */
	BY_RELAY, /* a program on the tracepoint, which writes to bpf-output events */
	BY_PROBE, /* a program on a probe of our own, which drops the hits that fail */
	BY_NOTE, /* a program on the tracepoint, which tells the reader its verdicts */
};

/* What stands before one event. */
struct lane {
	enum method method;
	int fd; /* the program, or the relay's array of events */
	const char *name;
	char *ftrace; /* the whole of its filter in that language, or NULL */
	uint32_t kind; /* lanes of one kind, other than 0, share a program */
};

struct pt_gate {
	struct pmutrace_context *ctx;
	struct pmutrace_filter *filter;
	uint32_t uid;
	struct pt_bpf bpf;
	struct pt_bpf_params params;
	struct pt_bpf_stripe *stripes; /* NULL until a program needs them */
	PT_VEC(struct lane) lanes; /* by the index of their event */
};

int pt_gate_new(struct pmutrace_context *ctx, const struct pmutrace_filter *filter, uint32_t uid,
		struct pt_gate **gate, struct pmutrace_error **err)
{
	struct pt_gate *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->ctx = pt_context_ref(ctx);
	made->filter = pt_filter_ref(filter);
	made->uid = uid;
	*gate = made;
	return 0;
}

/* NULL if memory ran out. */
static struct lane *lane_at(struct pt_gate *gate, uint32_t index)
{
	while (gate->lanes.count <= index)
		if (!pt_vec_add(&gate->lanes))
			return NULL;
	return &gate->lanes.items[index];
}

static int need_stripes(struct pt_gate *gate, struct pmutrace_error **err)
{
	if (gate->stripes)
		return 0;
	PT_TRY(pt_bpf_check(gate->ctx, gate->filter ? "a filter" : "sampling a user", err));

	int fd = pt_bpf_array(&gate->bpf, PT_BPF_STRIPES * sizeof(*gate->stripes), 1,
			      &gate->stripes, err);

	PT_TRY(fd);
	pt_bpf_param_data(&gate->params, PT_P_STRIPES, fd);
	return 0;
}

/* Make the map of a parameter, unless it is there. */
static int need_map(struct pt_gate *gate, enum pt_bpf_param which, enum bpf_map_type type,
		    uint32_t size, uint32_t count, struct pmutrace_error **err)
{
	if (gate->params.kinds[which])
		return 0;

	int fd = pt_bpf_map(&gate->bpf, type, size, count, err);

	PT_TRY(fd);
	pt_bpf_param_map(&gate->params, which, fd);
	return 0;
}

static int need_notes(struct pt_gate *gate, struct pmutrace_error **err)
{
	uint32_t cpus;

	PT_TRY(pt_cpu_limit(gate->ctx, &cpus, err));
	return need_map(gate, PT_P_NOTES, BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), cpus, err);
}

static int need_stack_copies(struct pt_gate *gate, struct pmutrace_error **err)
{
	const struct pt_layout *layout;

	PT_TRY(pt_layout_get(gate->ctx, &gate->params, &layout, err));
	if (layout->params[PT_P_THREAD_POINTER] < 0)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "this kernel keeps a thread's pointer in an unknown place");
	gate->params.values[PT_P_REG_SP] = REGS_SP;
	PT_TRY(need_notes(gate, err));
	return need_map(gate, PT_P_SCRATCH, BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(struct pt_bpf_piece),
			1, err);
}

int pt_gate_set_family(struct pt_gate *gate, int map, struct pmutrace_error **err)
{
	const struct pt_layout *layout;

	pt_bpf_param_data(&gate->params, PT_P_FAMILY, map);
	PT_TRY(pt_layout_get(gate->ctx, &gate->params, &layout, err));
	return pt_layout_pids(gate->ctx, &gate->params, err);
}

int pt_gate_note_exits(struct pt_gate *gate, struct pmutrace_error **err)
{
	struct pt_bpf_params params = gate->params;
	/* A sample may interrupt it, so it has room of its own. */
	int scratch = pt_bpf_map(&gate->bpf, BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(struct pt_bpf_piece),
				 1, err);

	PT_TRY(scratch);
	pt_bpf_param_map(&params, PT_P_SCRATCH, scratch);
	params.values[PT_P_EXIT_REGS] = EXIT_REGS;
	PT_TRY(pt_bpf_load_hook(&gate->bpf, "sched_process_exit", &pt_bpf_gate_exit, &params, err));
	return 0;
}

int pt_gate_filter_fields(struct pt_gate *gate, uint32_t index, const char *text,
			  struct pmutrace_error **err)
{
	struct lane *lane = lane_at(gate, index);
	char *both = !lane	  ? NULL :
		     lane->ftrace ? pt_format("(%s)&&(%s)", lane->ftrace, text) :
				    strdup(text);

	if (!both)
		return pt_no_memory(err);
	free(lane->ftrace);
	lane->ftrace = both;
	return 0;
}

static bool reads_sample(const struct pmutrace_filter *filter, const struct pt_attr *attr)
{
	for (size_t i = 0; filter && i < filter->nodes.count; i++)
		if (filter->nodes.items[i].term &&
		    pt_term_is_in_sample(filter->nodes.items[i].term, attr))
			return true;
	return false;
}

/* Samples are dropped only in the kernel, and a dummy event has none. */
static bool may_drop(const struct pt_attr *attr)
{
	return !attr->exclude_kernel &&
	       (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY);
}

/* These return the lane's descriptor, or an error code. */
static int load_program(struct pt_gate *gate, struct lane *lane, uint32_t use,
			const struct pt_attach_event *event, struct pmutrace_error **err)
{
	const struct pt_attr *attr = &event->attr;
	bool paced = may_drop(attr), clock = pt_attr_is_clock(attr),
	     live = use & PT_GATE_LIVE_STACK;
	struct pt_verdict verdict = { gate->filter, gate->uid, attr,
				      .body_rejects = !paced && !live && !event->whole_cpus };
	const struct pt_layout *layout;

	if (!reads_sample(gate->filter, attr))
		lane->kind = use << 4 | paced << 3 | clock << 2 | event->whole_cpus << 1 | 1;
	pt_vec_for_each (other, &gate->lanes)
		if (other != lane && lane->kind && other->kind == lane->kind)
			return other->fd;
	PT_TRY(need_stripes(gate, err));
	if (live)
		PT_TRY(need_stack_copies(gate, err));
	/* A filter works without the kernel's BTF, even if the count of drops cannot. */
	if (paced && use & PT_GATE_INHERITED)
		paced = !pt_layout_get(gate->ctx, &gate->params, &layout, NULL);
	if (paced)
		PT_TRY(need_map(gate, PT_P_PACES, BPF_MAP_TYPE_PERCPU_ARRAY,
				sizeof(struct pt_bpf_paces), 1, err));

	struct pt_bpf_params params = gate->params;

	params.values[PT_P_IS_CLOCK] = clock;
	params.values[PT_P_STEADY] = clock && use & PT_GATE_ALL_TASKS;
	params.values[PT_P_INHERITED] = use & PT_GATE_INHERITED;
	if (!paced)
		params.values[PT_P_PACES] = params.kinds[PT_P_PACES] = 0;
	if (!event->whole_cpus)
		params.values[PT_P_FAMILY] = params.kinds[PT_P_FAMILY] = 0;
	return pt_filter_load(&gate->bpf, gate->ctx, &verdict, BPF_PROG_TYPE_PERF_EVENT,
			      live			? &pt_bpf_gate_stack :
			      verdict.body_rejects	? &pt_bpf_gate_reject :
			      params.kinds[PT_P_FAMILY] ? &pt_bpf_gate_family :
							  &pt_bpf_gate_sample,
			      &params, err);
}

static int load_verdict(struct pt_gate *gate, uint32_t index, const struct pt_attach_event *event,
			struct pmutrace_error **err)
{
	struct pt_verdict verdict = { gate->filter, gate->uid, &event->attr };
	PT_AUTO_TRACEPOINT struct pt_tracepoint tracepoint = { 0 };
	int passing, program;

	PT_TRY(need_stripes(gate, err));
	PT_TRY(need_notes(gate, err));
	PT_TRY(pt_layout_pids(gate->ctx, &gate->params, err));
	PT_TRY(pt_tracepoint_load(gate->ctx, event->source, &tracepoint, err));
	PT_TRY(passing =
		       pt_bpf_map(&gate->bpf, BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(uint64_t), 1, err));

	struct pt_bpf_params params = gate->params;
	/* Only an ordinary program is sure to run before the sample is written. */
	enum bpf_prog_type type =
		tracepoint.shows_record ? BPF_PROG_TYPE_TRACEPOINT : BPF_PROG_TYPE_RAW_TRACEPOINT;

	pt_bpf_param_map(&params, PT_P_SCRATCH, passing);
	params.values[PT_P_LANE] = index;
	PT_TRY(program = pt_filter_load(&gate->bpf, gate->ctx, &verdict, type, &pt_bpf_gate_verdict,
					&params, err));
	PT_TRY(pt_tracepoint_attach(&gate->bpf, gate->ctx, &tracepoint, type, program, err));
	return program;
}

static int load_relay(struct pt_gate *gate, struct pt_attach_event *event,
		      struct pmutrace_error **err)
{
	struct pt_attr *attr = &event->attr;
	struct pt_verdict verdict = { gate->filter, gate->uid, attr };
	PT_AUTO_TRACEPOINT struct pt_tracepoint tracepoint = { 0 };
	int events, scratch, program;
	uint32_t cpus;

	PT_TRY(need_stripes(gate, err));
	PT_TRY(pt_tracepoint_load(gate->ctx, event->source, &tracepoint, err));
	PT_TRY(pt_cpu_limit(gate->ctx, &cpus, err));

	struct pt_bpf_params params = gate->params;
	bool copies = attr->sample_type & PERF_SAMPLE_RAW && tracepoint.shows_record;
	enum bpf_prog_type type = copies || !tracepoint.has_raw ? BPF_PROG_TYPE_TRACEPOINT :
								  BPF_PROG_TYPE_RAW_TRACEPOINT;

	if (copies)
		PT_TRY(pt_tracepoint_layout(&tracepoint, &params, err));
	else if (attr->sample_type & PERF_SAMPLE_RAW)
		pt_log(gate->ctx, PMUTRACE_LOG_WARNING,
		       "samples of %s will have no fields: reading them in BPF could hide hits from "
		       "perf's other users",
		       event->name);
	PT_TRY(events = pt_bpf_map(&gate->bpf, BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), cpus,
				   err));
	PT_TRY(scratch = pt_bpf_map(&gate->bpf, BPF_MAP_TYPE_PERCPU_ARRAY,
				    sizeof(struct pt_bpf_scratch), 1, err));
	pt_bpf_param_map(&params, PT_P_EVENTS, events);
	pt_bpf_param_map(&params, PT_P_SCRATCH, scratch);
	params.values[PT_P_PERIOD] = attr->freq ? 1 : attr->sample_period;
	PT_TRY(program = pt_filter_load(&gate->bpf, gate->ctx, &verdict, type, &pt_bpf_gate_relay,
					&params, err));
	PT_TRY(pt_tracepoint_attach(&gate->bpf, gate->ctx, &tracepoint, type, program, err));

	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_BPF_OUTPUT;
	attr->sample_period = params.values[PT_P_PERIOD];
	attr->freq = 0;
	attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_PERIOD | (copies ? 0 : PERF_SAMPLE_RAW));
	return events;
}

static int load_on_probe(struct pt_gate *gate, const struct pt_attach_event *event,
			 struct pmutrace_error **err)
{
	struct pt_verdict verdict = { gate->filter, gate->uid, &event->attr };

	PT_TRY(need_stripes(gate, err));

	struct pt_bpf_params params = gate->params;
	int program;

	/* A kprobe's program also runs for tasks outside the target. */
	params.values[PT_P_SHARED] = event->probe->in_kernel;
	PT_TRY(program = pt_filter_load(&gate->bpf, gate->ctx, &verdict, BPF_PROG_TYPE_KPROBE,
					&pt_bpf_gate_probe, &params, err));
	return pt_probe_hook(event->probe, program, err);
}

static int choose_method(struct pt_gate *gate, uint32_t index, uint32_t use,
			 const struct pt_attach_event *event, struct pmutrace_error **err)
{
	bool judges = gate->filter || gate->uid != PT_ANY_USER;
	PT_AUTO_TEXT struct pt_text text = { 0 };
	const char *name = event->name;

	if (!judges && !event->whole_cpus && !(use & PT_GATE_LIVE_STACK))
		return BY_NOTHING;
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return BY_PROGRAM;
	if (gate->uid == PT_ANY_USER && pt_filter_to_ftrace(gate->filter, &text)) {
		PT_TRY(text.failed ? pt_no_memory(err) :
				     pt_gate_filter_fields(gate, index, text.data, err));
		return BY_FTRACE;
	}
	if (event->probe)
		return BY_PROBE;
	if (use & PT_GATE_BY_CPU)
		return gate->lanes.items[index].ftrace ? BY_NOTE : BY_RELAY;
	pt_error_set(
		err, PMUTRACE_E_UNSUPPORTED, 0, -1,
		"cannot filter %s: on given tasks, a tracepoint can only be compared by comm, by cpu "
		"and, outside a pid namespace, by tid",
		name);
	pt_error_hint(
		err,
		"sample the whole machine, a cgroup or a user, and name the tasks in the filter");
	return PMUTRACE_E_UNSUPPORTED;
}

int pt_gate_prepare(struct pt_gate *gate, uint32_t index, uint32_t use,
		    struct pt_attach_event *event, struct pmutrace_error **err)
{
	struct lane *lane = lane_at(gate, index);

	if (!lane)
		return pt_no_memory(err);
	if (!event->attr.sample_period && (gate->filter || gate->uid != PT_ANY_USER))
		return pt_fail(
			err, PMUTRACE_E_INVALID,
			"a filter would do nothing on %s, which only counts: filters choose samples",
			event->name);
	PT_TRY(pt_filter_fit(gate->filter, gate->ctx, event->name, &event->attr, err));

	int method = choose_method(gate, index, use, event, err);

	PT_TRY(method);
	if (method == BY_PROGRAM)
		PT_TRY(lane->fd = load_program(gate, lane, use, event, err));
	else if (method == BY_RELAY)
		PT_TRY(lane->fd = load_relay(gate, event, err));
	else if (method == BY_PROBE)
		PT_TRY(load_on_probe(gate, event, err));
	else if (method == BY_NOTE)
		PT_TRY(lane->fd = load_verdict(gate, index, event, err));
	event->has_program = method == BY_PROGRAM;
	lane->method = method;
	lane->name = event->name;
	return 0;
}

bool pt_gate_judges_by_note(const struct pt_gate *gate, uint32_t index)
{
	return index < gate->lanes.count && gate->lanes.items[index].method == BY_NOTE;
}

bool pt_gate_writes_notes(const struct pt_gate *gate)
{
	return gate->params.kinds[PT_P_NOTES];
}

static int attach_ftrace(const struct pt_gate *gate, const struct lane *lane, int fd,
			 struct pmutrace_error **err)
{
	int rc =
		pt_kernel(gate->ctx)->ioctl(fd, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)lane->ftrace);

	if (rc != -EINVAL)
		return rc < 0 ? pt_fail_errno(err, -rc, "cannot set the filter %s", lane->ftrace) :
				0;
	pt_error_set(err, PMUTRACE_E_INVALID, EINVAL, -1,
		     "the kernel refused the filter '%s' on %s", lane->ftrace, lane->name);
	pt_error_hint(err, "compare the fields that the tracepoint has, as in "
			   "'fd == 1 && count > 4096', in at most 4095 bytes");
	return PMUTRACE_E_INVALID;
}

int pt_gate_attach(struct pt_gate *gate, uint32_t index, int fd, int cpu,
		   struct pmutrace_error **err)
{
	if (index >= gate->lanes.count)
		return 0;

	const struct lane *lane = &gate->lanes.items[index];

	if (lane->ftrace)
		PT_TRY(attach_ftrace(gate, lane, fd, err));
	if (lane->method == BY_PROGRAM)
		return pt_bpf_attach(gate->ctx, fd, lane->fd, err);
	return lane->method == BY_RELAY ? pt_bpf_set_fd(lane->fd, cpu, fd, err) : 0;
}

int pt_gate_attach_notes(struct pt_gate *gate, int fd, int cpu, struct pmutrace_error **err)
{
	return pt_bpf_set_fd((int)gate->params.values[PT_P_NOTES], cpu, fd, err);
}

#define SET_IN_EACH_STRIPE(gate, member, value)                     \
	for (int i = 0; (gate)->stripes && i < PT_BPF_STRIPES; i++) \
	__atomic_store_n(&(gate)->stripes[i].member, value, __ATOMIC_RELEASE)

void pt_gate_set_stack_limit(struct pt_gate *gate, uint64_t bytes)
{
	SET_IN_EACH_STRIPE(gate, stack_limit, bytes);
}

void pt_gate_set_clock_period(struct pt_gate *gate, uint64_t period)
{
	SET_IN_EACH_STRIPE(gate, clock_period, period);
}

void pt_gate_switch(struct pt_gate *gate, bool on)
{
	SET_IN_EACH_STRIPE(gate, on, on);
}

struct pt_gate_totals pt_gate_totals(const struct pt_gate *gate)
{
	struct pt_gate_totals totals = { 0 };

	for (int i = 0; gate->stripes && i < PT_BPF_STRIPES; i++) {
		totals.filtered += __atomic_load_n(&gate->stripes[i].filtered, __ATOMIC_RELAXED);
		totals.dropped += __atomic_load_n(&gate->stripes[i].dropped, __ATOMIC_RELAXED);
	}
	return totals;
}

void pt_gate_free(struct pt_gate *gate)
{
	if (!gate)
		return;
	pt_bpf_free(&gate->bpf);
	pt_vec_for_each (lane, &gate->lanes)
		free(lane->ftrace);
	pt_vec_free(&gate->lanes);
	pmutrace_filter_free(gate->filter);
	pmutrace_context_free(gate->ctx);
	free(gate);
}
