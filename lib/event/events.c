// SPDX-License-Identifier: MIT
#include "event/events.h"

#include "base/sized.h"

#define PUBLIC_MARKS (PMUTRACE_ATTR_TOOL - 1)

PT_EXPORT void pmutrace_events_free(struct pmutrace_events *events)
{
	if (!events || !pt_refs_put(&events->refs))
		return;
	pt_vec_free(&events->events);
	pt_vec_free(&events->attrs);
	pt_arena_free(&events->arena);
	pmutrace_context_free(events->ctx);
	free(events);
}

PT_EXPORT size_t pmutrace_events_count(const struct pmutrace_events *events)
{
	return events ? events->events.count : 0;
}

PT_EXPORT size_t pmutrace_events_attr_count(const struct pmutrace_events *events)
{
	return events ? events->attrs.count : 0;
}

PT_EXPORT int pmutrace_events_info(const struct pmutrace_events *events, size_t index,
				   struct pmutrace_event_info *info, size_t info_size,
				   struct pmutrace_error **err)
{
	PT_REQUIRE(err, events && info && index < pmutrace_events_count(events));
	PT_TRY(pt_row_check(info_size, err));

	const struct pt_event *event = &events->events.items[index];
	struct pmutrace_event_info ours = { event->name, event->unit, event->scale };

	pt_row_store(info, info_size, 0, &ours);
	return 0;
}

PT_EXPORT int pmutrace_events_attr_info(const struct pmutrace_events *events, size_t index,
					struct pmutrace_attr_info *info, size_t info_size,
					struct pmutrace_error **err)
{
	PT_REQUIRE(err, events && info && index < pmutrace_events_attr_count(events));
	PT_TRY(pt_row_check(info_size, err));

	const struct pt_event_attr *attr = &events->attrs.items[index];
	struct pmutrace_attr_info ours = {
		.pmu = attr->pmu,
		.cpus = attr->cpu_list,
		.unit = attr->unit,
		.source = attr->source,
		.scale = attr->scale,
		.event = attr->event,
		.leader = attr->leader,
		.flags = (attr->marks & PUBLIC_MARKS) | (attr->tool ? PMUTRACE_ATTR_TOOL : 0),
	};

	pt_row_store(info, info_size, 0, &ours);
	return 0;
}

PT_EXPORT int pmutrace_events_attr(const struct pmutrace_events *events, size_t index, void *attr,
				   size_t attr_size, struct pmutrace_error **err)
{
	PT_REQUIRE(err, events && attr && index < pmutrace_events_attr_count(events));
	PT_REQUIRE(err, attr_size >= PERF_ATTR_SIZE_VER0 && attr_size <= 4096);

	struct pt_attr ours = events->attrs.items[index].attr;
	size_t needed = sizeof(ours);

	while (needed > attr_size && !((const char *)&ours)[needed - 1])
		needed--;
	if (needed > attr_size)
		return pt_fail(err, PMUTRACE_E_SHORT_BUFFER,
			       "the event needs a perf_event_attr of %zu bytes, not %zu",
			       PT_ROUND_UP(needed, 8), attr_size);
	ours.size = attr_size;
	pt_row_copy(attr, attr_size, 0, &ours, sizeof(ours));
	return 0;
}
