// SPDX-License-Identifier: MIT
/*
 * Grouping. The events that a metric needs from one PMU should run at the same time, so they go
 * into one weak group; but each further group takes time from the others, so groups are shared.
 */
#include "event/resolve.h"
#include "metric/planner.h"

/* Every core has this many general counters, even with SMT on. */
#define SURE_COUNTERS 4

/* One event that one metric reads, and the group that it is given. */
struct need {
	struct pt_metric *metric;
	struct pt_input *input;
	const struct pt_lookup *lookup;
	uint64_t set; /* equal for the needs of one metric that should be in one group */
	uint32_t group;
};

/* The needs of one metric that should be counted in one group. They are adjacent once sorted. */
struct set {
	struct need *needs;
	size_t count;
};

struct group {
	PT_VEC(const struct pt_lookup *) members;
	uint32_t pmus;
	uint32_t counters;
	uint32_t first_row;
};

struct plan {
	struct pt_planner *planner;
	PT_VEC(struct need) needs;
	PT_VEC(struct set) sets;
	PT_VEC(struct group) groups;
	struct pt_map members; /* from a group and an encoding to its place in that group */
	struct pt_map homes; /* from an encoding to the first group that has it */
	struct pmutrace_error **err;
};

static uint32_t place_in(const struct plan *plan, size_t group, const struct pt_lookup *lookup)
{
	return pt_map_get(&plan->members, (uint64_t)group << 32 | lookup->encoding);
}

static int add_needs(struct plan *plan, struct pt_metric *metric)
{
	uint32_t flags = plan->planner->options.flags;
	bool apart = metric->ungrouped || (flags & PMUTRACE_METRICS_NO_GROUPS);

	for (uint32_t i = 0; i < metric->input_count; i++) {
		struct pt_input *input = &metric->inputs[i];
		const struct pt_lookup *lookup;

		if ((!input->for_value && !input->for_threshold) || input->is_latency)
			continue;
		PT_TRY(pt_look_up(plan->planner, input->name, input->core, &lookup, plan->err));
		if (lookup->failure)
			continue;
		input->boxes = lookup->boxes;

		bool alone = lookup->kind == PT_LOOKUP_FREE ||
			     (apart && lookup->kind != PT_LOOKUP_TOPDOWN);
		uint64_t set = (uint64_t)!input->for_value << 32 |
			       (alone ? lookup->encoding : lookup->pmus);

		if (!pt_vec_push(&plan->needs,
				 (struct need){ metric, input, lookup, set, PT_NONE }))
			return pt_no_memory(plan->err);
	}
	return 0;
}

static int compare_needs(const void *left, const void *right)
{
	const struct need *a = left, *b = right;

	return PT_COMPARE(a->metric, b->metric)	  ?:
		       PT_COMPARE(a->set, b->set) ?:
						    PT_COMPARE(a->input, b->input);
}

/* The largest come first, so that the others can find their events among them. */
static int compare_sets(const void *left, const void *right)
{
	const struct set *a = left, *b = right;

	return PT_COMPARE(b->count, a->count) ?: PT_COMPARE(a->needs, b->needs);
}

static int find_sets(struct plan *plan)
{
	bool thresholds = plan->planner->options.flags & PMUTRACE_METRICS_THRESHOLDS;

	pt_vec_sort(&plan->needs, compare_needs);
	pt_vec_for_each (need, &plan->needs) {
		if (!need->input->for_value && !thresholds)
			continue;
		if (need > plan->needs.items && need[-1].metric == need->metric &&
		    need[-1].set == need->set)
			plan->sets.items[plan->sets.count - 1].count++;
		else if (!pt_vec_push(&plan->sets, (struct set){ need, 1 }))
			return pt_no_memory(plan->err);
	}
	pt_vec_sort(&plan->sets, compare_sets);
	return 0;
}

/*
 * The first group that has all of a set's events. Failing that, the first that has some, and enough
 * counters for the rest. PT_NONE if the set needs a new group.
 */
static uint32_t choose_group(const struct plan *plan, const struct set *set)
{
	const struct pt_lookup *first = set->needs->lookup;
	uint32_t roomy = PT_NONE, from = PT_NONE;

	for (size_t i = 0; i < set->count; i++)
		from = PT_MIN(from, pt_map_get(&plan->homes, set->needs[i].lookup->encoding));
	for (size_t number = from; number < plan->groups.count; number++) {
		const struct group *group = &plan->groups.items[number];
		size_t lacking = 0, counters = 0;

		if (group->pmus != first->pmus)
			continue;
		for (size_t i = 0; i < set->count; i++)
			if (place_in(plan, number, set->needs[i].lookup) == PT_NONE) {
				lacking++;
				counters += set->needs[i].lookup->kind != PT_LOOKUP_TOPDOWN;
			}
		if (!lacking)
			return number;
		if (roomy == PT_NONE && lacking < set->count && first->kind != PT_LOOKUP_OTHER &&
		    (!counters || group->counters + counters <= SURE_COUNTERS))
			roomy = number;
	}
	return roomy;
}

static int place_set(struct plan *plan, const struct set *set)
{
	uint32_t number = choose_group(plan, set);

	if (number == PT_NONE) {
		number = plan->groups.count;
		if (!pt_vec_push(&plan->groups, (struct group){ .pmus = set->needs->lookup->pmus }))
			return pt_no_memory(plan->err);
	}

	struct group *group = &plan->groups.items[number];

	for (struct need *need = set->needs; need < set->needs + set->count; need++) {
		uint32_t encoding = need->lookup->encoding;

		need->group = number;
		if (place_in(plan, number, need->lookup) != PT_NONE)
			continue;
		if (plan->members.count == PT_MAX_ATTRS)
			return pt_fail(plan->err, PMUTRACE_E_LIMIT,
				       "the metrics need more than %d events", PT_MAX_ATTRS);
		if (!pt_map_set(&plan->members, (uint64_t)number << 32 | encoding,
				group->members.count) ||
		    !pt_map_set(&plan->homes, encoding,
				PT_MIN(number, pt_map_get(&plan->homes, encoding))) ||
		    !pt_vec_push(&group->members, need->lookup))
			return pt_no_memory(plan->err);
		group->counters += need->lookup->kind != PT_LOOKUP_TOPDOWN;
	}
	return 0;
}

static bool ends_in_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');

	return strchr(name, '/') || (colon && !colon[1 + strspn(colon + 1, PT_MODIFIER_LETTERS)]);
}

/* The resolver puts slots first, and adds it where only its fractions are named. */
static int resolve_group(struct plan *plan, struct group *group)
{
	struct pmutrace_events *events = plan->planner->metrics->events;
	struct pt_resolve_options options = { group->members.items[0]->core, true };
	const char *modifiers = plan->planner->options.modifiers ?: "";
	bool weak = group->members.count > 1 && !strchr(modifiers, 'W');
	PT_AUTO_TEXT struct pt_text text = { 0 };

	pt_vec_for_each (member, &group->members)
		pt_text_printf(&text, "%c%s", text.size ? ',' : '{', (*member)->text);
	pt_text_printf(&text, "}%s%s%s", weak || *modifiers ? ":" : "", weak ? "W" : "", modifiers);
	if (text.failed)
		return pt_no_memory(plan->err);
	group->first_row = events->events.count;

	int rc = pt_events_append(events, text.data, &options, plan->err);

	if (rc) {
		pt_error_prefix(plan->err, "in %.200s", text.data);
		return rc;
	}
	for (size_t i = 0; i < group->members.count; i++) {
		const char *shown = group->members.items[i]->shown;
		const char **name = &events->events.items[group->first_row + i].name;

		/*
		 * The row's name shows the modifiers, so that a count of :u does not pass for the
		 * whole.
		 */
		pt_text_clear(&text);
		pt_text_puts(&text, shown);
		if (*modifiers && !pt_is_time(shown))
			pt_text_printf(&text, "%s%s", ends_in_modifiers(shown) ? "" : ":",
				       modifiers);
		*name = text.failed ? NULL : pt_arena_strdup(&events->arena, text.data);
		if (!*name)
			return pt_no_memory(plan->err);
	}
	return 0;
}

static int bind_rows(struct plan *plan)
{
	PT_AUTO_MAP struct pt_map used = { 0 }; /* from a metric and its PMUs to a group */

	pt_vec_for_each (need, &plan->needs) {
		/*
		 * A threshold that was given no group can still read an event that another metric
		 * counts.
		 */
		if (need->group == PT_NONE)
			need->group = pt_map_get(&plan->homes, need->lookup->encoding);
		if (need->group == PT_NONE)
			continue;
		need->input->row = plan->groups.items[need->group].first_row +
				   place_in(plan, need->group, need->lookup);
		if (!need->input->for_value || need->lookup->kind == PT_LOOKUP_FREE)
			continue;

		uint64_t metric = need->metric - plan->planner->metrics->metrics.items;
		uint64_t key = metric << 32 | need->lookup->pmus;
		uint32_t other = pt_map_get(&used, key);

		need->metric->split |= other != PT_NONE && other != need->group;
		if (!pt_map_set(&used, key, need->group))
			return pt_no_memory(plan->err);
	}
	return 0;
}

static int make_plan(struct plan *plan)
{
	pt_vec_for_each (metric, &plan->planner->metrics->metrics)
		PT_TRY(add_needs(plan, metric));
	PT_TRY(find_sets(plan));
	pt_vec_for_each (set, &plan->sets)
		PT_TRY(place_set(plan, set));
	pt_vec_for_each (group, &plan->groups)
		PT_TRY(resolve_group(plan, group));
	return bind_rows(plan);
}

int pt_metrics_plan(struct pt_planner *planner, struct pmutrace_error **err)
{
	struct plan plan = { planner, .err = err };
	size_t asked = planner->metrics->events->events.count;
	int rc = make_plan(&plan) ?: pt_metrics_share_events(planner->metrics, asked, err);

	pt_vec_for_each (group, &plan.groups)
		pt_vec_free(&group->members);
	pt_vec_free(&plan.groups);
	pt_vec_free(&plan.sets);
	pt_vec_free(&plan.needs);
	pt_map_free(&plan.members);
	pt_map_free(&plan.homes);
	return rc;
}
