// SPDX-License-Identifier: MIT
/* An event that the caller asks for, and that a metric also needs, gets one row and is opened once.
 */
#include "metric/planner.h"

/* What is known about one event while rows are merged. */
struct row {
	uint32_t first, count; /* of its attrs, which need not be adjacent */
	bool alone; /* no attr of it is in a group with another */
	bool drop_attrs; /* its twin's attrs count for both */
	uint32_t target; /* the row that it becomes */
};

static void survey(const struct pmutrace_events *events, struct row *rows)
{
	const struct pt_event_attr *attrs = events->attrs.items;

	for (uint32_t i = 0; i < events->events.count; i++)
		rows[i] = (struct row){ .alone = true, .target = i };
	for (uint32_t i = 0; i < events->attrs.count; i++) {
		if (attrs[i].event == PT_NONE)
			continue;

		struct row *row = &rows[attrs[i].event];

		row->first = row->count++ ? row->first : i;
		row->alone &= attrs[i].leader == i &&
			      (i + 1 == events->attrs.count || attrs[i + 1].leader != i);
	}
}

static bool are_twins(const struct pmutrace_events *events, const struct row *a,
		      const struct row *b)
{
	const struct pt_event_attr *left = &events->attrs.items[a->first];
	const struct pt_event_attr *right = &events->attrs.items[b->first];

	return a->count == b->count && left->tool == right->tool && left->scale == right->scale &&
	       !strcmp(left->chosen_cpus ?: "", right->chosen_cpus ?: "") &&
	       !memcmp(&left->attr, &right->attr, sizeof(left->attr));
}

/*
 * Twins are an event of the caller's and one of a metric's with the same attrs. The one that is in
 * no group is dropped, and the other counts for both. If both are in groups, both stay.
 */
static void match(const struct pmutrace_events *events, struct row *rows, size_t asked)
{
	for (struct row *row = rows + asked; row < rows + events->events.count; row++)
		for (struct row *twin = rows; twin < rows + asked; twin++) {
			if (!are_twins(events, row, twin) || !(row->alone || twin->alone))
				continue;
			(row->alone ? row : twin)->drop_attrs = true;
			twin->alone &= row->alone;
			row->target = twin - rows;
			break;
		}
}

static void compact(struct pmutrace_events *events, struct row *rows)
{
	size_t kept = 0;
	uint32_t leader = 0;

	for (uint32_t i = 0; i < events->events.count; i++)
		if (rows[i].target == i) {
			events->events.items[kept] = events->events.items[i];
			rows[i].target = kept++;
		}
	events->events.count = kept;
	kept = 0;
	for (uint32_t i = 0; i < events->attrs.count; i++) {
		struct pt_event_attr attr = events->attrs.items[i];

		if (attr.event != PT_NONE && rows[attr.event].drop_attrs)
			continue;
		leader = attr.leader == i ? kept : leader;
		attr.leader = leader;
		attr.event = attr.event == PT_NONE ? PT_NONE : rows[attr.event].target;
		events->attrs.items[kept++] = attr;
	}
	events->attrs.count = kept;
}

int pt_metrics_share_events(struct pmutrace_metrics *metrics, size_t asked,
			    struct pmutrace_error **err)
{
	size_t count = metrics->events->events.count;

	if (!asked)
		return 0;

	PT_AUTOFREE struct row *rows = calloc(count, sizeof(*rows));

	if (!rows)
		return pt_no_memory(err);
	survey(metrics->events, rows);
	match(metrics->events, rows, asked);
	compact(metrics->events, rows);
	pt_vec_for_each (metric, &metrics->metrics)
		for (uint32_t i = 0; i < metric->input_count; i++)
			if (metric->inputs[i].row < count)
				metric->inputs[i].row = rows[metric->inputs[i].row].target;
	return 0;
}
