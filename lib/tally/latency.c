// SPDX-License-Identifier: MIT
/* Opening, starting, stopping and closing a tally of latencies. */
#include "tally/latency.h"

#include <pmutrace/tally.h>

#include "base/intern.h"
#include "base/sized.h"
#include "event/resolve.h"
#include "probe/define.h"
#include "probe/multi.h"

#define KNOWN_KEYS (PMUTRACE_TALLY_BY_PROCESS | PMUTRACE_TALLY_BY_THREAD | PMUTRACE_TALLY_BY_CPU)
#define DEFAULT_BUCKETS 65536
/* Enough for one histogram of times up to a day. */
#define BUCKETS_OF_ONE 1400
/* Past this many calls under way, the oldest are forgotten and stay unfinished. */
#define MOST_CALLS 16384
/* A function's number, from 1, has 16 bits. */
#define MOST_NAMES 65535

/* What the options name, once it is found. */
struct plan {
	PT_VEC(struct pt_sites) calls;
	struct pmutrace_events *from, *to;
	struct pt_intern names;
};

static void plan_done(struct plan *plan)
{
	pt_vec_for_each (sites, &plan->calls)
		pt_sites_free(sites);
	pt_vec_free(&plan->calls);
	pt_intern_free(&plan->names);
	pmutrace_events_free(plan->from);
	pmutrace_events_free(plan->to);
}

static int resolve_one(struct pmutrace_context *ctx, const char *text,
		       struct pmutrace_events **events, struct pmutrace_error **err)
{
	PT_TRY(pmutrace_events_resolve(ctx, text, NULL, events, err));
	if ((*events)->attrs.count == 1 &&
	    (*events)->attrs.items->attr.type == PERF_TYPE_TRACEPOINT)
		return 0;
	return pt_fail(err, PMUTRACE_E_INVALID, "'%s' is not one probe or tracepoint", text);
}

static int add_name(struct pmutrace_latency *latency, struct plan *plan, const char *first,
		    const char *between, struct pt_site_name last, struct pmutrace_error **err)
{
	PT_AUTOFREE char *whole = pt_format("%s%s%s", first, between, last.name);

	if (latency->names.count == MOST_NAMES)
		return pt_fail(err, PMUTRACE_E_LIMIT, "at most %d functions can be timed at once",
			       MOST_NAMES);

	uint32_t index = whole ? pt_intern_add(&plan->names, whole, strlen(whole)) : PT_NONE;

	/* Each copy would add to the times of the other. */
	if (index < latency->names.count)
		return pt_fail(err, PMUTRACE_E_INVALID, "%s is named twice", whole);
	last.name = index != PT_NONE ? pt_arena_strdup(&latency->attach.arena, whole) : NULL;
	return last.name && pt_vec_push(&latency->names, last) ? 0 : pt_no_memory(err);
}

static int plan_function(struct pmutrace_latency *latency, struct plan *plan, const char *function,
			 struct pmutrace_error **err)
{
	struct pmutrace_context *ctx = latency->none->ctx;
	PT_AUTO_EVENTS struct pmutrace_events *events = NULL;

	PT_REQUIRE(err, function);

	PT_AUTOFREE char *text = pt_format("uprobe:%s", function);

	if (!text || !pt_vec_push(&plan->calls, (struct pt_sites){ ctx, latency->target }))
		return pt_no_memory(err);
	PT_TRY(resolve_one(ctx, text, &events, err));

	const struct pt_probe_spec *probe = events->attrs.items->probe;
	struct pt_sites *sites = &plan->calls.items[plan->calls.count - 1];

	PT_TRY(pt_probe_check(ctx, latency->target, false, err));
	PT_TRY(pt_sites_of_calls(sites, probe, err));
	pt_vec_for_each (name, &sites->names)
		PT_TRY(add_name(latency, plan, probe->path, ":", *name, err));
	return 0;
}

/* The second name, without the parts that it shares with the first. */
static const char *own_part(const char *second, const char *first)
{
	const char *own = second;

	for (size_t i = 0; second[i] && second[i] == first[i]; i++)
		own = second[i] == ':' ? second + i + 1 : own;
	return own;
}

static int make_plan(struct pmutrace_latency *latency,
		     const struct pmutrace_latency_options *options, struct plan *plan,
		     struct pmutrace_error **err)
{
	for (size_t i = 0; i < options->function_count; i++)
		PT_TRY(plan_function(latency, plan, options->functions[i], err));
	if (!options->from)
		return 0;
	PT_TRY(resolve_one(latency->none->ctx, options->from, &plan->from, err));
	PT_TRY(resolve_one(latency->none->ctx, options->to, &plan->to, err));

	const char *from = plan->from->events.items->name, *to = plan->to->events.items->name;

	return add_name(latency, plan, from, " -> ", (struct pt_site_name){ own_part(to, from) },
			err);
}

static bool is_in_kernel(const struct pmutrace_events *end)
{
	return end && !(end->attrs.items->probe && end->attrs.items->probe->path);
}

static int make_maps(struct pmutrace_latency *latency,
		     const struct pmutrace_latency_options *options, const struct plan *plan,
		     struct pmutrace_error **err)
{
	struct pmutrace_context *ctx = latency->none->ctx;
	size_t needed = options->keys ? DEFAULT_BUCKETS : latency->names.count * BUCKETS_OF_ONE;
	int calls;

	latency->table = (struct pt_sums){
		.keys = options->keys | PT_BPF_BY_BUCKET,
		.max_rows = options->max_buckets ?: PT_MIN(needed, DEFAULT_BUCKETS),
		.width = PT_BPF_SPAN_VALUES,
		.ends_with_most = true,
	};
	PT_TRY(pt_sums_open(&latency->table, ctx, &latency->bpf, &latency->params, err));
	PT_TRY(calls = pt_bpf_map(&latency->bpf, BPF_MAP_TYPE_LRU_HASH, sizeof(struct pt_bpf_call),
				  MOST_CALLS + 256 * latency->table.cpu_count, err));
	pt_bpf_param_map(&latency->params, PT_P_CALLS, calls);
	latency->params.values[PT_P_SHARERS] = 1;
	/* A uprobe's program runs only in the processes that have its event. */
	if (!is_in_kernel(plan->from) && !latency->target->tids.count)
		return 0;
	return pt_scope_open(&latency->scope, ctx, latency->target, &latency->bpf, &latency->params,
			     err);
}

static int hook_all(struct pmutrace_latency *latency, const struct plan *plan,
		    const struct pmutrace_filter *filter, struct pmutrace_error **err)
{
	const struct pmutrace_target *target = latency->target;
	bool needs_events =
		pt_target_has_tasks(target) && (target->inherit || pt_target_held(target));
	bool multi = plan->calls.count && !needs_events && pt_multi_works();
	uint32_t number = 0;

	pt_vec_for_each (sites, &plan->calls) {
		PT_TRY(pt_latency_hook_calls(latency, sites, number, multi, filter, err));
		number += sites->names.count;
	}
	if (!plan->from)
		return 0;
	PT_TRY(pt_latency_hook_event(latency, plan->to->attrs.items, number, false, filter, err));
	return pt_latency_hook_event(latency, plan->from->attrs.items, number, true, filter, err);
}

static int add_member(struct pt_attach *attach, uint32_t event, int fd,
		      const struct pt_place *place, struct pmutrace_error **err)
{
	return pt_scope_add(&pt_container_of(attach, struct pmutrace_latency, attach)->scope,
			    place->pid, err);
}

static void set_running(struct pmutrace_latency *latency, bool on)
{
	const struct pt_cpuset *cpus = latency->target->cpus;

	latency->was_started |= on;
	for (uint32_t cpu = 0; cpu < latency->table.cpu_count; cpu++) {
		uint64_t state = !cpus || pt_cpuset_has(cpus, cpu) ? 1 : PT_BPF_ONLY_ENDS;

		__atomic_store_n(&pt_sums_cpu(&latency->table, cpu)->on, on ? state : 0,
				 __ATOMIC_RELEASE);
	}
}

static int set_up(struct pmutrace_latency *latency, const struct pmutrace_latency_options *options,
		  struct pmutrace_error **err)
{
	static const struct pt_attach_hooks hooks = { .opened = add_member };
	static const struct pt_attr nothing = { .type = PERF_TYPE_SOFTWARE,
						.config = PERF_COUNT_SW_DUMMY };
	struct pmutrace_context *ctx = latency->none->ctx;
	struct pt_attach *attach = &latency->attach;
	PT_CLEANUP(plan_done) struct plan plan = { 0 };

	PT_TRY(pt_bpf_check(ctx, "timing calls", err));
	PT_TRY(pt_target_get(ctx, options->target, &latency->target, err));
	PT_TRY(pt_attach_init(attach, latency->none, latency->target, 0, &hooks, err));
	PT_TRY(make_plan(latency, options, &plan, err));
	PT_TRY(make_maps(latency, options, &plan, err));
	PT_TRY(hook_all(latency, &plan, options->filter, err));
	PT_TRY(pt_scope_follow(&latency->scope, &latency->bpf, &latency->params, err));
	/* Attaching is what finds all of the target's threads. */
	if (latency->scope.target && !attach->events.count &&
	    !pt_attach_add_helper(attach, "the event that finds threads", &nothing))
		return pt_no_memory(err);
	if (attach->events.count)
		PT_TRY(pt_attach_open(attach, err));
	set_running(latency, pt_target_held(latency->target));
	return 0;
}

PT_EXPORT int pmutrace_latency_open(struct pmutrace_context *context,
				    const struct pmutrace_latency_options *options,
				    struct pmutrace_latency **latency,
				    struct pmutrace_error **error)
{
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;
	struct pmutrace_latency_options ours;

	PT_TRY(pt_options(&ours, options, 0, error));
	PT_REQUIRE(error, latency && (ours.functions || !ours.function_count));
	if (!ours.from != !ours.to || (!ours.from && !ours.function_count))
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "give functions to time, or the events at both ends of a span");
	if (ours.keys & ~KNOWN_KEYS)
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "latencies can be told apart only by process, thread and CPU");
	PT_TRY(pt_context_get(context, &ctx, error));

	struct pmutrace_latency *made = calloc(1, sizeof(*made));
	int rc = made && (made->none = pt_events_new(ctx)) ? set_up(made, &ours, error) :
							     pt_no_memory(error);

	if (rc < 0) {
		pmutrace_latency_free(made);
		return rc;
	}
	*latency = made;
	return 0;
}

PT_EXPORT int pmutrace_latency_start(struct pmutrace_latency *latency,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, latency);
	set_running(latency, true);
	return 0;
}

PT_EXPORT int pmutrace_latency_stop(struct pmutrace_latency *latency, struct pmutrace_error **error)
{
	PT_REQUIRE(error, latency);
	set_running(latency, false);
	return 0;
}

PT_EXPORT void pmutrace_latency_free(struct pmutrace_latency *latency)
{
	if (!latency)
		return;
	pt_attach_done(&latency->attach);
	pt_bpf_free(&latency->bpf);
	pt_sums_free(&latency->table);
	pt_vec_free(&latency->names);
	pmutrace_target_free(latency->target);
	pmutrace_events_free(latency->none);
	free(latency);
}
