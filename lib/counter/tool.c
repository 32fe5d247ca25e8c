// SPDX-License-Identifier: MIT
#include "counter/tool.h"

#include "base/clock.h"
#include "counter/reasons.h"
#include "sys/accounts.h"

static enum pt_figure figure_of(enum pt_tool tool)
{
	return tool == PT_TOOL_SWITCHES	  ? PT_FIGURE_SWITCHES :
	       tool == PT_TOOL_MIGRATIONS ? PT_FIGURE_MIGRATIONS :
					    PT_FIGURE_CPU_TIME;
}

static void use_tool(struct pmutrace_counters *counters, uint32_t event, enum pt_tool tool)
{
	counters->states[event].tool = tool;
	counters->tools.any = true;
	if (tool != PT_TOOL_DURATION)
		counters->tools.wanted |= 1U << tool;
}

static int plan_tool(struct pmutrace_counters *counters, const struct pt_attach_event *event,
		     struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	enum pt_tool tool = event->source->tool;

	if (tool == PT_TOOL_DURATION || pt_accounts_have(counters->target, figure_of(tool))) {
		use_tool(counters, event->source->event, tool);
		return 0;
	}
	pt_error_set(&why, PMUTRACE_E_UNSUPPORTED, 0, -1,
		     "cannot measure %s: the kernel keeps no such time for this target",
		     event->name);
	pt_error_hint(&why, "count task-clock, which is user and system time together");
	return pt_counters_refuse(counters, event->source->event, &why, err);
}

/*
 * An event that happens only in the kernel would read 0 in user space. A switch or a migration is
 * the same thing wherever the task was, so those are given whole if there is any way to. Otherwise
 * the row has no number; that is no failure, since the kernel would have taken the event.
 */
static void plan_kernel_only(struct pmutrace_counters *counters, struct pt_attach_event *event)
{
	struct pt_attr *attr = &event->attr;
	struct pt_event_state *state = &counters->states[event->source->event];
	bool scheduler = pt_attr_is_scheduler(attr);

	if (state->refusal ||
	    (!attr->exclude_kernel && !(scheduler && counters->target->user_fallback)))
		return;
	if (scheduler &&
	    (pt_may_measure_kernel(counters->ctx) || !pt_target_has_tasks(counters->target))) {
		attr->exclude_kernel = 0;
		return;
	}

	enum pt_tool tool = !scheduler					   ? PT_TOOL_NONE :
			    attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ? PT_TOOL_SWITCHES :
			    attr->config == PERF_COUNT_SW_CPU_MIGRATIONS   ? PT_TOOL_MIGRATIONS :
									     PT_TOOL_NONE;

	/* The accounts do not say on which CPU a switch was. */
	if (tool && !(event->marks & PT_MARK_CHOSEN_CPUS) &&
	    pt_accounts_have(counters->target, figure_of(tool))) {
		use_tool(counters, event->source->event, tool);
		return;
	}
	pt_error_set(&state->refusal, PMUTRACE_E_UNSUPPORTED, 0, -1,
		     "cannot count %s in user space: it happens only in the kernel", event->name);
	pt_error_reason(&state->refusal, PMUTRACE_REASON_KERNEL_ONLY);
	pt_error_hint(
		&state->refusal,
		"count it without :u, which needs kernel.perf_event_paranoid at 1 or CAP_PERFMON");
}

/* How far a total has risen. Coarse and fine sources may disagree, so it never falls. */
static uint64_t rise(uint64_t *last, uint64_t now)
{
	uint64_t before = *last;

	*last = PT_MAX(before, now);
	return *last - before;
}

/* How far the figure has risen in all the accounts. False if any could not be read. */
static bool look(struct pmutrace_counters *counters, enum pt_tool tool, uint64_t *risen)
{
	bool whole = true;

	for (size_t i = 0; i < pt_account_count(counters->target); i++) {
		uint64_t values[2] = { 0 };

		if (pt_account_read(counters->target, i, figure_of(tool), values))
			*risen += rise(&counters->tools.last[i][tool],
				       values[tool == PT_TOOL_SYSTEM_TIME]);
		else
			whole = false;
	}
	return whole;
}

int pt_tools_open(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	struct pt_tools *tools = &counters->tools;

	pt_vec_for_each (event, &counters->attach.events) {
		if (event->source->tool)
			PT_TRY(plan_tool(counters, event, err));
		else if (event->marks & PT_MARK_KERNEL_ONLY)
			plan_kernel_only(counters, event);
	}
	tools->from_exec = pt_target_held(counters->target);
	if (!tools->wanted)
		return 0;
	tools->last = calloc(pt_account_count(counters->target), sizeof(*tools->last));
	if (!tools->last)
		return pt_no_memory(err);
	/* A held command has left its CPU already, to wait for its release. */
	if (tools->from_exec && tools->wanted & 1U << PT_TOOL_SWITCHES)
		look(counters, PT_TOOL_SWITCHES, &(uint64_t){ 0 });
	return 0;
}

static void add(struct pt_reading *now, uint64_t amount, uint64_t passed_ns)
{
	now->raw += amount;
	now->running_ns = now->enabled_ns += passed_ns;
}

void pt_tools_update(struct pmutrace_counters *counters)
{
	struct pt_tools *tools = &counters->tools;
	const struct pmutrace_target *target = counters->target;

	if (!tools->any || pt_target_held(target))
		return;
	if (tools->from_exec)
		tools->since_ns = target->command.released_ns;
	tools->from_exec = false;

	uint64_t passed_ns = rise(&tools->since_ns, target->command.reaped_ns ?: pt_monotonic_ns());

	if (counters->running)
		add(&tools->times[PT_TOOL_DURATION].now, passed_ns, passed_ns);
	for (enum pt_tool tool = PT_TOOL_USER_TIME; tool < PT_TOOL_COUNT; tool++) {
		struct pt_reading *now = &tools->times[tool].now;
		uint64_t risen = 0;

		if (!(tools->wanted & 1U << tool))
			continue;

		bool missing = !look(counters, tool, &risen);

		if (!counters->running && (missing || now->gaps))
			tools->spoilt |= 1U << tool;
		if (counters->running)
			add(now, risen, passed_ns);
		if (tool >= PT_TOOL_SWITCHES)
			now->gaps = missing || tools->spoilt & 1U << tool;
		else
			now->gaps += counters->running && missing;
	}
}
