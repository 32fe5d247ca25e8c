// SPDX-License-Identifier: MIT
#include "counter/reasons.h"

int pt_counters_refuse(struct pmutrace_counters *counters, uint32_t event,
		       struct pmutrace_error **why, struct pmutrace_error **err)
{
	int errnum = pmutrace_error_errno(*why);

	/* Running out of something says nothing about the event. */
	if (!(counters->flags & PMUTRACE_COUNTERS_PARTIAL) || errnum == EMFILE ||
	    errnum == ENFILE || pmutrace_error_code(*why) == PMUTRACE_E_NO_MEMORY)
		return pt_error_move(err, why);
	if (event != PT_NONE && !counters->states[event].refusal)
		counters->states[event].refusal = pt_take(*why);
	return 0;
}

int pt_counters_check_permitted(const struct pmutrace_counters *counters,
				struct pmutrace_error **err)
{
	const struct pmutrace_error *denial = NULL;

	pt_vec_for_each (attr, &counters->events->attrs) {
		if (attr->event == PT_NONE || counters->states[attr->event].tool)
			continue;

		const struct pmutrace_error *refusal = counters->states[attr->event].refusal;

		if (!refusal)
			return 0;
		if (!denial && pmutrace_error_code(refusal) == PMUTRACE_E_PERMISSION)
			denial = refusal;
	}
	return denial ? pt_error_copy(err, denial) : 0;
}

static void explain_starvation(struct pmutrace_counters *counters, const struct pt_cell *cell,
			       struct pmutrace_error **why)
{
	const struct pt_event_attr *attr = pt_counters_attr(counters, cell->attr);
	const char *name = counters->events->events.items[attr->event].name;
	size_t next = cell->attr + 1;
	bool grouped = attr->leader != cell->attr ||
		       (next < counters->events->attrs.count &&
			pt_counters_attr(counters, next)->leader == cell->attr);

	pt_error_set(why, PMUTRACE_E_BUSY, 0, -1, "%s never got a counter: %s", name,
		     grouped ? "its group never ran, as it did not fit the free counters" :
			       "others held them for all of the time");
	pt_error_reason(why, PMUTRACE_REASON_NO_COUNTER);
	pt_error_hint(why, "%s%s",
		      grouped ? "make the group smaller, or let it be split with {...}:W" :
				"count fewer events, or for longer",
		      pt_sysctl(counters->ctx, "nmi_watchdog", 0) ?
			      "; sysctl kernel.nmi_watchdog=0 frees one counter" :
			      "");
}

PT_EXPORT const struct pmutrace_error *pmutrace_counters_reason(struct pmutrace_counters *counters,
								size_t event)
{
	if (!counters || event >= counters->events->events.count)
		return NULL;

	struct pt_event_state *state = &counters->states[event];

	if (state->refusal)
		return state->refusal;
	if (counters->gone && !state->idleness) {
		pt_error_set(&state->idleness, PMUTRACE_E_NOT_FOUND, 0, -1,
			     "the cgroup %s has been removed", counters->target->cgroup_path);
		pt_error_reason(&state->idleness, PMUTRACE_REASON_GONE);
	}
	if (counters->gone)
		return state->idleness;
	pt_vec_for_each (cell, &counters->table.cells) {
		const struct pt_history *history = &cell->history;

		if (cell->attr == PT_NONE ||
		    pt_counters_attr(counters, cell->attr)->event != event ||
		    history->now.running_ns != history->zero.running_ns ||
		    (history->now.enabled_ns == history->zero.enabled_ns &&
		     !(cell->flags & PMUTRACE_COUNT_STARVED)))
			continue;
		if (!state->idleness)
			explain_starvation(counters, cell, &state->idleness);
		return state->idleness;
	}
	return NULL;
}
