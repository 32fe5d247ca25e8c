// SPDX-License-Identifier: MIT
#include "attach/gate.h"

#include "filter/expression.h"
#include "attach/tracepoint.h"
#include "sys/kernel.h"

enum method {
	BY_PROGRAM, /* on the event itself */
	BY_FTRACE, /* the kernel's own filter for a tracepoint event */
	BY_RELAY, /* a program on the tracepoint, which writes to bpf-output events */
};

struct lane {
	uint32_t index;
	enum method method;
	int fd; /* the program, or the relay's array of events */
};

struct pt_gate {
	struct pmutrace_context *ctx;
	struct pmutrace_filter *filter;
	uint32_t uid;
	struct pt_bpf bpf;
	struct pt_bpf_params params;
	struct pt_bpf_stripe *stripes; /* NULL until a program needs them */
	struct pt_text ftrace;
	int shared_program; /* for the events whose terms all come from a program's context; or -1
			     */
	PT_VEC(struct lane) lanes;
};

int pt_gate_new(struct pmutrace_context *ctx, const struct pmutrace_filter *filter, uint32_t uid,
		struct pt_gate **gate, struct pmutrace_error **err)
{
	if (!filter && uid == PT_ANY_USER) {
		*gate = NULL;
		return 0;
	}

	struct pt_gate *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->ctx = pt_context_ref(ctx);
	made->filter = pt_filter_ref(filter);
	made->uid = uid;
	made->shared_program = -1;
	*gate = made;
	return 0;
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

static bool reads_sample(const struct pmutrace_filter *filter, const struct pt_attr *attr)
{
	for (size_t i = 0; filter && i < filter->nodes.count; i++)
		if (filter->nodes.items[i].term &&
		    pt_term_is_in_sample(filter->nodes.items[i].term, attr))
			return true;
	return false;
}

/* These return the lane's descriptor, or an error code. */
static int load_program(struct pt_gate *gate, const struct pt_attr *attr,
			struct pmutrace_error **err)
{
	struct pt_verdict verdict = { gate->filter, gate->uid, attr, .body_rejects = true };
	bool shared = !reads_sample(gate->filter, attr);

	if (shared && gate->shared_program >= 0)
		return gate->shared_program;
	PT_TRY(need_stripes(gate, err));

	int fd = pt_filter_load(&gate->bpf, gate->ctx, &verdict, BPF_PROG_TYPE_PERF_EVENT,
				&pt_bpf_gate_sample, &gate->params, err);

	if (shared)
		gate->shared_program = fd;
	return fd;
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

static int choose_method(struct pt_gate *gate, const char *name, bool by_cpu,
			 const struct pt_attr *attr, struct pmutrace_error **err)
{
	if (attr->type != PERF_TYPE_TRACEPOINT)
		return BY_PROGRAM;
	pt_text_clear(&gate->ftrace);
	if (gate->uid == PT_ANY_USER && pt_filter_to_ftrace(gate->filter, &gate->ftrace))
		return gate->ftrace.failed ? pt_no_memory(err) : BY_FTRACE;
	if (by_cpu)
		return BY_RELAY;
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

int pt_gate_prepare(struct pt_gate *gate, uint32_t index, bool by_cpu,
		    struct pt_attach_event *event, struct pmutrace_error **err)
{
	struct pt_attr *attr = &event->attr;
	const char *name = event->name;

	if (!gate)
		return 0;
	if (!attr->sample_period)
		return pt_fail(
			err, PMUTRACE_E_INVALID,
			"a filter would do nothing on %s, which only counts: filters choose samples",
			name);
	PT_TRY(pt_filter_fit(gate->filter, gate->ctx, name, attr, err));

	int method = choose_method(gate, name, by_cpu, attr, err), fd = -1;

	PT_TRY(method);
	if (method == BY_PROGRAM)
		PT_TRY(fd = load_program(gate, attr, err));
	else if (method == BY_RELAY)
		PT_TRY(fd = load_relay(gate, event, err));
	return pt_vec_push(&gate->lanes, (struct lane){ index, method, fd }) ? 0 :
									       pt_no_memory(err);
}

static int attach_ftrace(const struct pt_gate *gate, int fd, struct pmutrace_error **err)
{
	int rc = pt_kernel(gate->ctx)->ioctl(fd, PERF_EVENT_IOC_SET_FILTER,
					     (uintptr_t)gate->ftrace.data);

	return rc < 0 ? pt_fail_errno(err, -rc, "cannot set the filter %s", gate->ftrace.data) : 0;
}

int pt_gate_attach(struct pt_gate *gate, uint32_t index, int fd, int cpu,
		   struct pmutrace_error **err)
{
	if (!gate)
		return 0;
	pt_vec_for_each (lane, &gate->lanes) {
		if (lane->index != index)
			continue;
		if (lane->method == BY_PROGRAM)
			return pt_bpf_attach(gate->ctx, fd, lane->fd, err);
		if (lane->method == BY_RELAY)
			return pt_bpf_set_fd(lane->fd, cpu, fd, err);
		return attach_ftrace(gate, fd, err);
	}
	return 0;
}

void pt_gate_switch(struct pt_gate *gate, bool on)
{
	for (int i = 0; gate && gate->stripes && i < PT_BPF_STRIPES; i++)
		__atomic_store_n(&gate->stripes[i].on, on, __ATOMIC_RELEASE);
}

uint64_t pt_gate_filtered(const struct pt_gate *gate)
{
	uint64_t total = 0;

	for (int i = 0; gate && gate->stripes && i < PT_BPF_STRIPES; i++)
		total += __atomic_load_n(&gate->stripes[i].filtered, __ATOMIC_RELAXED);
	return total;
}

void pt_gate_free(struct pt_gate *gate)
{
	if (!gate)
		return;
	pt_bpf_free(&gate->bpf);
	pt_vec_free(&gate->lanes);
	pt_text_free(&gate->ftrace);
	pmutrace_filter_free(gate->filter);
	pmutrace_context_free(gate->ctx);
	free(gate);
}
