// SPDX-License-Identifier: MIT
/* Putting the programs that time spans on their probes and tracepoints. */
#include "attach/tracepoint.h"
#include "filter/expression.h"
#include "probe/cookies.h"
#include "probe/define.h"
#include "probe/multi.h"
#include "tally/latency.h"

/* The sites that share a program: those of one role in one file, with each offset once. */
struct batch {
	PT_VEC(struct pt_site) sites;
	PT_VEC(uint64_t) cookies;
	struct pt_bpf_params params;
};

static void batch_done(struct batch *batch)
{
	pt_vec_free(&batch->sites);
	pt_vec_free(&batch->cookies);
}

/* Only a span's beginning is filtered. Returns a descriptor or an error code. */
static int load(struct pmutrace_latency *latency, enum bpf_prog_type type, bool begins,
		const struct pmutrace_filter *filter, struct pt_bpf_params *params,
		struct pmutrace_error **err)
{
	const struct pmutrace_target *target = latency->target;
	struct pt_attr attr = { .type = PERF_TYPE_TRACEPOINT };
	struct pt_verdict verdict = {
		filter, target->kind == PT_TARGET_USER ? target->uid : PT_BPF_ANY_USER, &attr
	};

	if (!begins)
		return pt_bpf_load(&latency->bpf, type, &pt_bpf_span_end, params, err);
	PT_TRY(pt_filter_fit(filter, latency->none->ctx, "spans", &attr, err));
	return pt_filter_load(&latency->bpf, latency->none->ctx, &verdict, type, &pt_bpf_span_begin,
			      params, err);
}

/* The newest definition. An event that the target's tasks inherit brings them its breakpoints. */
static int hook_definition(struct pmutrace_latency *latency, int program,
			   struct pmutrace_error **err)
{
	struct pt_defined_probe *probe = latency->attach.probes;
	struct pt_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = probe->id };

	PT_TRY(pt_probe_hook(probe, program, err));
	if (probe->in_kernel || !pt_target_has_tasks(latency->target))
		return 0;
	latency->attach.flags |= PT_ATTACH_UPROBES;
	return pt_attach_add_helper(&latency->attach, "a probe", &attr) ? 0 : pt_no_memory(err);
}

static int link_batch(struct pmutrace_latency *latency, const struct batch *batch, int program,
		      struct pmutrace_error **err)
{
	PT_AUTOFREE pt_places threads = { 0 };
	int32_t last = -1;

	if (pt_target_has_tasks(latency->target))
		PT_TRY(pt_target_threads(latency->target, PT_NEVER, &threads, err));
	else if (!pt_vec_add(&threads))
		return pt_no_memory(err);
	pt_vec_for_each (thread, &threads) {
		if (thread->process != last)
			PT_TRY(pt_multi_attach(&latency->bpf, program, batch->sites.items,
					       batch->cookies.items, batch->sites.count,
					       thread->process, err));
		last = thread->process;
	}
	return threads.count ?
		       0 :
		       pt_fail_full(err, PMUTRACE_E_NOT_FOUND, ESRCH, -1, "the target has exited");
}

static int hook_batch(struct pmutrace_latency *latency, struct batch *batch, bool multi,
		      const struct pmutrace_filter *filter, struct pmutrace_error **err)
{
	const struct pt_site *first = batch->sites.items;
	struct pmutrace_context *ctx = latency->none->ctx;
	int program;

	pt_probe_registers(&batch->params, first->role);
	if (multi)
		batch->params.attach_type = PT_BPF_UPROBE_MULTI;
	else
		PT_TRY(pt_probe_cookies(ctx, &latency->bpf, first, batch->cookies.items,
					batch->sites.count, &batch->params, err));
	PT_TRY(program = load(latency, BPF_PROG_TYPE_KPROBE, first->role == PT_SITE_HIT, filter,
			      &batch->params, err));
	if (multi)
		return link_batch(latency, batch, program, err);
	PT_TRY(pt_probe_define(ctx, latency->target, "latency", first, batch->sites.count,
			       &latency->attach.probes, err));
	return hook_definition(latency, program, err);
}

/* False if memory ran out. */
static bool add_to_batch(struct pmutrace_latency *latency, struct batch *batch,
			 const struct pt_site *site, uint64_t number)
{
	size_t count = batch->sites.count;

	if (!count || batch->sites.items[count - 1].offset != site->offset)
		return pt_vec_push(&batch->sites, *site) &&
		       pt_vec_push(&batch->cookies, number + 1);

	uint64_t *cookie = &batch->cookies.items[count - 1];

	if ((*cookie & 0xffff) == number + 1)
		return true;
	if (*cookie >> 16 * (PT_BPF_SHARERS - 1))
		latency->names.items[number].escapes = true;
	else
		*cookie = *cookie << 16 | (number + 1);
	batch->params.values[PT_P_SHARERS] = PT_BPF_SHARERS;
	return true;
}

/* Ends come first, so that no call is seen to begin whose end could be missed. */
static int by_batch(const void *a, const void *b)
{
	const struct pt_site *left = a, *right = b;
	int order = PT_COMPARE(right->role, left->role);

	order = order ?: PT_COMPARE((uintptr_t)left->file, (uintptr_t)right->file);
	order = order ?: PT_COMPARE(left->offset, right->offset);
	return order ?: PT_COMPARE(left->function, right->function);
}

int pt_latency_hook_calls(struct pmutrace_latency *latency, struct pt_sites *sites, uint32_t first,
			  bool multi, const struct pmutrace_filter *filter,
			  struct pmutrace_error **err)
{
	const struct pt_site *site = sites->all.items, *end = site + sites->all.count;

	pt_vec_sort(&sites->all, by_batch);
	while (site < end) {
		PT_CLEANUP(batch_done) struct batch batch = { .params = latency->params };
		const struct pt_site *leader = site;

		batch.params.values[PT_P_CHECKS_CALLER] =
			sites->shares_exits && leader->role != PT_SITE_RETURN;
		for (; site < end && site->role == leader->role && site->file == leader->file;
		     site++)
			if (!add_to_batch(latency, &batch, site, first + site->function))
				return pt_no_memory(err);
		PT_TRY(hook_batch(latency, &batch, multi, filter, err));
	}
	return 0;
}

int pt_latency_hook_event(struct pmutrace_latency *latency, const struct pt_event_attr *event,
			  uint32_t span, bool begins, const struct pmutrace_filter *filter,
			  struct pmutrace_error **err)
{
	PT_AUTO_TRACEPOINT struct pt_tracepoint tracepoint = { 0 };
	struct pmutrace_context *ctx = latency->none->ctx;
	struct pt_bpf_params params = latency->params;
	enum bpf_prog_type type = BPF_PROG_TYPE_KPROBE;
	int program;

	params.values[PT_P_COOKIE] = span + 1;
	params.values[PT_P_NESTED] = true;
	params.values[PT_P_SHARED] = !event->probe;
	if (event->probe) {
		PT_TRY(pt_probe_define_event(ctx, latency->target, event->probe,
					     &latency->attach.probes, err));
	} else {
		PT_TRY(pt_tracepoint_load(ctx, event, &tracepoint, err));
		type = tracepoint.has_raw ? BPF_PROG_TYPE_RAW_TRACEPOINT : BPF_PROG_TYPE_TRACEPOINT;
	}
	PT_TRY(program = load(latency, type, begins, filter, &params, err));
	return event->probe ?
		       hook_definition(latency, program, err) :
		       pt_tracepoint_attach(&latency->bpf, ctx, &tracepoint, type, program, err);
}
