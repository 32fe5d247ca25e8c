// SPDX-License-Identifier: MIT
/* Events from the perf_event_attr structs that a program has filled in itself. */
#include <stdio.h>

#include "base/sized.h"
#include "event/resolver.h"

/* The kernel refuses a larger attr too. */
#define MOST_ATTR_SIZE 4096

static int copy_attr(const struct pmutrace_own_attr *own, struct pt_attr *attr,
		     struct pmutrace_error **err)
{
	uint32_t size;

	memcpy(&size, (const char *)own->attr + offsetof(struct pt_attr, size), sizeof(size));
	size = size ?: PERF_ATTR_SIZE_VER0;
	if (size < PERF_ATTR_SIZE_VER0 || size > MOST_ATTR_SIZE)
		return pt_fail(err, PMUTRACE_E_INVALID, "%u is not the size of a perf_event_attr",
			       size);
	PT_TRY(pt_row_read(attr, sizeof(*attr), own->attr, size, 0, err));
	if (attr->write_backward)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "rings cannot be written backward");
	attr->size = sizeof(*attr);
	attr->disabled = attr->inherit = attr->enable_on_exec = 0;
	attr->watermark = attr->use_clockid = 0;
	attr->read_format = attr->wakeup_events = attr->clockid = 0;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
	return 0;
}

/* A sampler needs the name to find the fields. Counting can do without tracefs. */
static int name_tracepoint(struct pmutrace_events *events, struct pt_event_attr *added,
			   struct pmutrace_error **err)
{
	char name[PT_TRACEPOINT_NAME];
	int rc = pt_tracepoint_name(events->ctx, added->attr.config, name, NULL);

	if (rc && rc != PMUTRACE_E_NO_MEMORY)
		return 0;
	added->tracepoint = rc ? NULL : pt_arena_strdup(&events->arena, name);
	return added->tracepoint ? 0 : pt_no_memory(err);
}

static int add(struct pmutrace_events *events, const struct pmutrace_own_attr *own,
	       struct pmutrace_error **err)
{
	struct pt_attr attr;
	char numeric[32];

	PT_TRY(copy_attr(own, &attr, err));

	bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
	uint32_t pmu = generic ? attr.config >> PT_PMU_TYPE_SHIFT : attr.type;

	/* Resolving any event of its PMU tells where that can count. */
	snprintf(numeric, sizeof(numeric), "%u:2", pmu);
	PT_TRY(pt_events_append(events, numeric, &(struct pt_resolve_options){ 0 }, err));

	struct pt_event_attr *added = &events->attrs.items[events->attrs.count - 1];
	struct pt_event *event = &events->events.items[added->event];

	added->attr = attr;
	added->source = "program";
	added->marks |= attr.sample_period ? PT_MARK_PERIOD_GIVEN : 0;
	if (own->joins_group)
		added->leader = added[-1].leader;
	pt_attr_classify(added);
	*event = (struct pt_event){ pt_arena_strdup(&events->arena, own->name), added->scale,
				    added->unit };
	if (!event->name)
		return pt_no_memory(err);
	return attr.type == PERF_TYPE_TRACEPOINT ? name_tracepoint(events, added, err) : 0;
}

PT_EXPORT int pmutrace_events_from_attrs(struct pmutrace_context *context,
					 const struct pmutrace_own_attr *attrs, size_t attr_size,
					 size_t count, struct pmutrace_events **events,
					 struct pmutrace_error **error)
{
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;

	PT_REQUIRE(error, attrs && events && count && count <= PT_MAX_ATTRS);
	PT_TRY(pt_row_check(attr_size, error));
	PT_TRY(pt_context_get(context, &ctx, error));

	PT_AUTO_EVENTS struct pmutrace_events *made = pt_events_new(ctx);

	if (!made)
		return pt_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_own_attr own;

		PT_TRY(pt_row_load(&own, attrs, attr_size, i, error));
		PT_REQUIRE(error, own.attr && own.name && !own.reserved && own.joins_group <= !!i);

		int rc = add(made, &own, error);

		if (rc) {
			pt_error_prefix(error, "%s", own.name);
			return rc;
		}
	}
	*events = pt_take(made);
	return 0;
}
