// SPDX-License-Identifier: MIT
#include "timeline/lift.h"

static bool may_have_states(const struct pmutrace_reader *reader)
{
	bool may = !reader->events.count;

	pt_vec_for_each (event, &reader->events)
		may |= event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.context_switch;
	return may;
}

static uint64_t in_ns(uint64_t time, uint64_t clock_hz)
{
	return clock_hz ? pt_mul_div(time, PT_NS_PER_S, clock_hz) : time;
}

int pt_lift_selection(struct pt_lift *lift, struct pmutrace_reader *reader, uint64_t clock_hz,
		      struct pt_timeline_choice *choice, struct pmutrace_error **err)
{
	struct pt_selection *selection = &reader->selection;
	uint64_t end = in_ns(selection->end, clock_hz);

	if ((!selection->start && !selection->end && !selection->cpus.count) ||
	    (reader->info.flags & PMUTRACE_SOURCE_LIVE) || !may_have_states(reader))
		return 0;
	lift->reader = reader;
	lift->selection = (struct pt_selection){ .active = true,
						 .start = selection->start,
						 .end = selection->end,
						 .cpus = selection->cpus };
	choice->start = PT_MAX(choice->start, in_ns(selection->start, clock_hz));
	choice->end = end && choice->end ? PT_MIN(end, choice->end) : end ?: choice->end;
	if (selection->cpus.count)
		choice->cpus = &lift->selection.cpus;
	selection->start = selection->end = 0;
	selection->cpus = (struct pt_map){ 0 };
	return reader->ops->seek ? pmutrace_reader_seek(reader, 0, err) : 0;
}

bool pt_lift_selects(const struct pt_lift *lift, const struct pmutrace_record *record)
{
	return !lift->reader || pt_selection_has(&lift->selection, record);
}

void pt_lift_restore(struct pt_lift *lift)
{
	if (!lift->reader)
		return;

	struct pt_selection *selection = &pt_take(lift->reader)->selection;

	pt_map_free(&selection->cpus);
	selection->start = lift->selection.start;
	selection->end = lift->selection.end;
	selection->cpus = lift->selection.cpus;
}
