// SPDX-License-Identifier: MIT
/* The programs of a tally. */
#include "base/ascii.h"
#include "filter/expression.h"
#include "attach/tracepoint.h"
#include "probe/define.h"
#include "tally/tally.h"

int pt_tally_opened(struct pt_attach *attach, uint32_t event, int fd, const struct pt_place *place,
		    struct pmutrace_error **err)
{
	struct pmutrace_tally *tally = pt_container_of(attach, struct pmutrace_tally, attach);

	if (tally->programs[event] >= 0)
		return pt_bpf_attach(attach->ctx, fd, tally->programs[event], err);
	return pt_scope_add(&tally->scope, place->pid, err);
}

static int hook_probe(struct pmutrace_tally *tally, struct pt_defined_probe *probe,
		      const struct pt_verdict *verdict, struct pt_bpf_params *params,
		      struct pmutrace_error **err)
{
	params->values[PT_P_WEIGHTED] = false;

	int program = pt_filter_load(&tally->bpf, tally->events->ctx, verdict, BPF_PROG_TYPE_KPROBE,
				     &pt_bpf_tally_hit, params, err);

	PT_TRY(program);
	return pt_probe_hook(probe, program, err);
}

static int hook_tracepoint(struct pmutrace_tally *tally, uint32_t source,
			   const struct pt_verdict *verdict, struct pt_bpf_params *params,
			   struct pmutrace_error **err)
{
	struct pmutrace_context *ctx = tally->events->ctx;
	PT_AUTO_TRACEPOINT struct pt_tracepoint tracepoint = { 0 };

	PT_TRY(pt_tracepoint_load(ctx, &tally->events->attrs.items[source], &tracepoint, err));
	/* These count their second argument, a time, and not their hits. */
	params->values[PT_P_WEIGHTED] = !strcmp(tracepoint.system, "sched") &&
					pt_skip_prefix(tracepoint.name, "sched_stat_");

	enum bpf_prog_type type =
		tracepoint.has_raw ? BPF_PROG_TYPE_RAW_TRACEPOINT : BPF_PROG_TYPE_TRACEPOINT;
	int program =
		pt_filter_load(&tally->bpf, ctx, verdict, type, &pt_bpf_tally_hit, params, err);

	PT_TRY(program);
	return pt_tracepoint_attach(&tally->bpf, ctx, &tracepoint, type, program, err);
}

static bool has_tracepoint(const struct pmutrace_events *events)
{
	pt_vec_for_each (one, &events->attrs)
		if (one->attr.type == PERF_TYPE_TRACEPOINT)
			return true;
	return false;
}

/* The clocks' periods are kept long enough, so they are watched only if BTF is at hand anyway. */
static int watch_throttling(struct pmutrace_context *ctx, const struct pt_attach_event *event,
			    struct pt_bpf_params *params, struct pmutrace_error **err)
{
	const struct pt_layout *layout;

	if (event->marks & PT_MARK_SOFTWARE) {
		params->values[PT_P_THROTTLES] =
			pt_attr_is_clock(&event->attr) && params->values[PT_P_EVENT_HW];
		return 0;
	}
	params->values[PT_P_THROTTLES] = true;
	return pt_layout_get(ctx, params, &layout, err);
}

int pt_tally_load(struct pmutrace_tally *tally, const struct pmutrace_filter *filter,
		  struct pmutrace_error **err)
{
	const struct pmutrace_events *events = tally->events;
	struct pt_verdict verdict = { filter, tally->target->kind == PT_TARGET_USER ?
						      tally->target->uid :
						      PT_BPF_ANY_USER };
	struct pt_bpf_params params = { 0 };

	PT_TRY(pt_sums_open(&tally->table, events->ctx, &tally->bpf, &params, err));
	if (has_tracepoint(events))
		PT_TRY(pt_scope_open(&tally->scope, events->ctx, tally->target, &tally->bpf,
				     &params, err));
	for (uint32_t i = 0; i < events->attrs.count; i++) {
		struct pt_attach_event *source = &tally->attach.events.items[i];

		if (events->attrs.items[i].event == PT_NONE)
			continue;
		params.values[PT_P_EVENT] = events->attrs.items[i].event;
		verdict.attr = &source->attr;
		PT_TRY(watch_throttling(events->ctx, source, &params, err));
		PT_TRY(pt_filter_fit(filter, events->ctx, source->name, &source->attr, err));
		if (source->probe)
			PT_TRY(hook_probe(tally, source->probe, &verdict, &params, err));
		else if (source->attr.type == PERF_TYPE_TRACEPOINT)
			PT_TRY(hook_tracepoint(tally, i, &verdict, &params, err));
		else
			PT_TRY(tally->programs[i] = pt_filter_load(
				       &tally->bpf, events->ctx, &verdict, BPF_PROG_TYPE_PERF_EVENT,
				       &pt_bpf_tally_sample, &params, err));
	}
	return pt_scope_follow(&tally->scope, &tally->bpf, &params, err);
}
