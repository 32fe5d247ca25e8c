// SPDX-License-Identifier: MIT
/* From the names that a caller asks for to a handle. */
#include <math.h>

#include "base/ascii.h"
#include "base/sized.h"
#include "event/nearest.h"
#include "event/resolve.h"
#include "metric/planner.h"

#define KNOWN_FLAGS \
	(PMUTRACE_METRICS_SUPPLIED | PMUTRACE_METRICS_THRESHOLDS | PMUTRACE_METRICS_NO_GROUPS)

/*
 * One item of the caller's request: a metric, a group or a wildcard. With no name, it is a top-down
 * level.
 */
struct wish {
	const char *name;
	uint32_t level;
	bool by_name; /* it is a metric's own name */
};

static int no_latency(const struct pt_metric *metric, const char *name, struct pmutrace_error **err)
{
	pt_fail(err, PMUTRACE_E_UNSUPPORTED,
		"metric %s needs the retirement latency %.255s, and its table has no mean for it",
		metric->info.name, name);
	pt_error_hint(err, "define a metric named '%.255s' as the latency in cycles", name);
	return PMUTRACE_E_UNSUPPORTED;
}

static int check_events(struct pt_planner *planner, const struct pt_metric *metric,
			struct pmutrace_error **err)
{
	for (uint32_t i = 0; i < metric->input_count && !pt_planner_supplied(planner); i++) {
		const struct pt_input *input = &metric->inputs[i];
		const struct pt_lookup *lookup;

		if (input->for_value && input->is_latency && isnan(input->mean_latency))
			return no_latency(metric, input->name, err);
		if (!input->for_value || input->is_latency)
			continue;
		PT_TRY(pt_look_up(planner, input->name, input->core, &lookup, err));
		if (!lookup->failure)
			continue;

		int rc = pt_lookup_fail(planner, input->name, input->core, err);

		pt_error_prefix(err, "metric %s needs %.255s", metric->info.name, input->name);
		pt_error_position(err, -1);
		return rc;
	}
	return 0;
}

/* The value of an event's name= term; at is NULL if it has none. */
static struct pt_span find_label(const char *event)
{
	const char *at = strchr(event, '/');
	struct pt_term term;

	for (at = at ? at + 1 : ""; pt_term_next(event, &at, &term, NULL) > 0;)
		if (pt_span_is(term.name, "name"))
			return term.value;
	return (struct pt_span){ 0 };
}

/*
 * List what a supplied count of an input may be called. An event with name= is saved under that
 * name, and to a metric of one core type, NAME and CORE/NAME/ are the same event.
 */
static int add_keys(struct pmutrace_metrics *metrics, struct pt_input *input)
{
	const char *core = input->core, *rest = pt_skip_prefix(input->name, core);
	PT_AUTO_TEXT struct pt_text key = { 0 }, other = { 0 };
	struct pt_span label = find_label(input->name);
	bool qualified = !label.at && rest && *rest == '/' && strchr(rest + 1, '/');

	if (label.at)
		pt_text_add(&other, label.at, label.length);
	else if (qualified)
		pt_text_printf(&other, "%.*s%s%s", (int)strcspn(rest + 1, "/"), rest + 1,
			       strrchr(rest, '/')[1] ? ":" : "", strrchr(rest, '/') + 1);
	else
		pt_qualify_event(&other, core, input->name);
	if (other.failed)
		return PMUTRACE_E_NO_MEMORY;

	const char *spellings[PT_INPUT_KEYS][2] = { { core, input->name },
						    { qualified ? core : "", other.data },
						    { "", input->name } };

	for (size_t i = 0; i < PT_INPUT_KEYS; i++) {
		input->keys[i] = PT_NONE;
		if (i && !*core && !label.at)
			continue;
		pt_input_key(&key, spellings[i][0], spellings[i][1]);
		if (!key.failed)
			input->keys[i] = pt_intern_add(&metrics->keys, key.data, key.size);
		if (input->keys[i] == PT_NONE)
			return PMUTRACE_E_NO_MEMORY;
	}
	return 0;
}

/* Keep a metric, or the reason why it cannot be used. rc is the result of linking it. */
static int keep(struct pt_planner *planner, struct pt_metric *metric, int rc,
		struct pmutrace_error **err)
{
	struct pmutrace_metrics *metrics = planner->metrics;

	rc = rc ?: check_events(planner, metric, &metric->reason);
	if (rc == PMUTRACE_E_NO_MEMORY || (rc && planner->work > PT_MAX_METRIC_WORK) ||
	    pmutrace_error_code(metric->reason) == PMUTRACE_E_NO_MEMORY)
		return pt_error_move(err, &metric->reason);
	if (rc)
		metric->op_count = metric->input_count = 0;
	if (!pt_vec_push(&metrics->metrics, *metric)) {
		pmutrace_error_free(metric->reason);
		return pt_no_memory(err);
	}
	metrics->most_ops = PT_MAX(metrics->most_ops, metric->op_count);
	for (uint32_t i = 0; i < metric->input_count; i++)
		if (add_keys(metrics, &metric->inputs[i]))
			return pt_no_memory(err);
	return 0;
}

/*
 * Link and keep a metric. On POWER, one with a '?' in its events becomes NAME_0, NAME_1 and so on,
 * one for each chip or core.
 */
static int add_metric(struct pt_planner *planner, struct pt_metric_definition *definition,
		      struct pmutrace_error **err)
{
	struct pt_metric metric = { .info = definition->info };
	int rc = pt_metric_link(planner, definition, PT_NONE, &metric, &metric.reason);
	uint64_t range = 0;

	definition->chosen = true;
	for (uint32_t i = 0; !rc && !range && i < metric.input_count; i++)
		if (metric.inputs[i].for_value && strchr(metric.inputs[i].name, '?'))
			PT_TRY(pt_parameter_range(planner->metrics->ctx, metric.inputs[i].name,
						  &range, err));
	if (!range)
		return keep(planner, &metric, rc, err);
	for (uint32_t parameter = 0; parameter < range; parameter++) {
		PT_AUTOFREE char *name = pt_format("%s_%u", definition->info.name, parameter);

		metric = (struct pt_metric){ .info = definition->info };
		metric.info.name = name ? pt_arena_strdup(&planner->metrics->arena, name) : NULL;
		if (!metric.info.name)
			return pt_no_memory(err);
		rc = pt_metric_link(planner, definition, parameter, &metric, &metric.reason);
		PT_TRY(keep(planner, &metric, rc, err));
	}
	return 0;
}

static bool matches(const struct wish *wish, const struct pmutrace_metric_info *info)
{
	char group[128];

	if (!wish->name)
		return info->level == wish->level;
	if (wish->by_name)
		return !pt_casecmp(info->name, wish->name);
	for (const char *rest = info->groups; (rest = pt_metric_next_group(rest, group));)
		if (pt_glob(wish->name, group, true))
			return true;
	return pt_glob(wish->name, info->name, true);
}

/* Add the metrics that a wish matches, and return how many it does. */
static int add_matches(struct pt_planner *planner, const struct wish *wish,
		       struct pmutrace_error **err)
{
	struct pt_metric_definition *first = planner->definitions.items;
	size_t count = planner->definitions.count;
	int found = 0;

	if (wish->by_name)
		first = pt_metric_definitions_find(&planner->definitions, wish->name, &count);
	for (size_t i = 0; i < count; i++) {
		if ((first[i].pmu_absent && !pt_planner_supplied(planner)) ||
		    !matches(wish, &first[i].info))
			continue;
		found++;
		if (!first[i].chosen)
			PT_TRY(add_metric(planner, &first[i], err));
	}
	return found;
}

/* Whether any metric is known but those that the kernel's tree has for every CPU. */
static bool knows_this_cpu(const struct pt_planner *planner)
{
	pt_vec_for_each (definition, &planner->definitions)
		if (!definition->entry || !pt_catalog_metric_is_common(definition->entry))
			return true;
	return false;
}

static const char *advice(const struct pt_planner *planner)
{
	if (knows_this_cpu(planner))
		return "pmutrace-list shows the metrics of this machine";
	return "no catalog has metrics for this CPU; compile one with pmutrace-catalog";
}

static int unknown_metric(const struct pt_planner *planner, const char *name,
			  struct pmutrace_error **err)
{
	struct pt_nearest nearest = { .wanted = { name, strnlen(name, PT_MAX_NAME) } };
	char group[128];

	pt_vec_for_each (definition, &planner->definitions) {
		if (!pt_casecmp(definition->info.name, name) && !*definition->entry->where.pmu)
			return pt_fail(
				err, PMUTRACE_E_NOT_FOUND,
				"metric %s is for a core type that has no PMU of its own here",
				definition->info.name);
		if (!pt_casecmp(definition->info.name, name))
			return pt_fail(err, PMUTRACE_E_NOT_FOUND,
				       "metric %s is for the PMU %s, which this machine lacks",
				       definition->info.name, definition->entry->where.pmu);
		pt_nearest_offer(&nearest, definition->info.name);
		for (const char *rest = definition->info.groups;
		     (rest = pt_metric_next_group(rest, group));)
			pt_nearest_offer(&nearest, group);
	}
	if (strcmp(name, "*") != 0)
		pt_fail(err, PMUTRACE_E_NOT_FOUND, "unknown metric or group '%.*s'",
			PT_SPAN(nearest.wanted));
	else
		pt_fail(err, PMUTRACE_E_NOT_FOUND, "no metric is known");
	pt_nearest_hint(&nearest, advice(planner), err);
	return PMUTRACE_E_NOT_FOUND;
}

/* Fail if none of the chosen metrics with that name can be used. With NULL, if none at all can. */
static int check_usable(const struct pmutrace_metrics *metrics, const char *name,
			struct pmutrace_error **err)
{
	const struct pmutrace_error *first = NULL;

	pt_vec_for_each (metric, &metrics->metrics) {
		if (name && pt_casecmp(metric->info.name, name))
			continue;
		if (!metric->reason)
			return 0;
		first = first ?: metric->reason;
	}
	return first ? pt_error_copy(err, first) : 0;
}

static char *next_name(char **rest)
{
	char *name = strsep(rest, ",");

	if (!name)
		return NULL;
	while (pt_is_space(*name))
		name++;
	for (size_t length = strlen(name); length && pt_is_space(name[length - 1]);)
		name[--length] = '\0';
	return name;
}

static int add_named(struct pt_planner *planner, const char *names, struct pmutrace_error **err)
{
	char *rest = pt_arena_strdup(&planner->arena, names);

	if (!rest)
		return pt_no_memory(err);
	for (const char *name; (name = next_name(&rest));) {
		size_t count;
		struct wish wish = {
			name, 0, pt_metric_definitions_find(&planner->definitions, name, &count)
		};

		if (!*name)
			return pt_fail(err, PMUTRACE_E_SYNTAX, "a metric's name is empty");

		int found = add_matches(planner, &wish, err);

		PT_TRY(found ?: unknown_metric(planner, name, err));
		if (wish.by_name)
			PT_TRY(check_usable(planner->metrics, name, err));
	}
	return 0;
}

static int add_levels(struct pt_planner *planner, struct pmutrace_error **err)
{
	for (struct wish wish = { .level = 1 }; wish.level <= planner->options.topdown_level;
	     wish.level++) {
		int found = add_matches(planner, &wish, err);

		PT_TRY(found);
		if (found)
			continue;
		if (wish.level > 1)
			break;
		pt_fail(err, PMUTRACE_E_NOT_FOUND, "this CPU has no top-down metrics");
		pt_error_hint(err, "%s", advice(planner));
		return PMUTRACE_E_NOT_FOUND;
	}
	return 0;
}

static bool are_all_known(const struct pt_planner *planner, const char *names)
{
	char name[PT_MAX_NAME + 1];
	size_t count = names && !planner->options.topdown_level;

	while (count && *names) {
		struct pt_span span = { names, strcspn(names, ",") };

		pt_metric_definitions_find(&planner->definitions, pt_span_copy(span, name), &count);
		names += span.length + !!names[span.length];
	}
	return count;
}

/* perf is asked only if the context allows it, and nothing else has metrics for this CPU. */
static int get_definitions(struct pt_planner *planner, const char *names,
			   struct pmutrace_error **cause, struct pmutrace_error **err)
{
	struct pmutrace_context *ctx = planner->metrics->ctx;
	const struct pt_catalog_event *entries;
	size_t count;

	PT_TRY(pt_metric_definitions_get(ctx, &planner->definitions, err));
	if (knows_this_cpu(planner) || are_all_known(planner, names))
		return 0;
	PT_TRY(pt_catalog_ask_perf(ctx, "", &entries, &count, cause, err));
	return pt_metric_definitions_get(ctx, &planner->definitions, err);
}

static int resolve(struct pt_planner *planner, const char *names, struct pmutrace_error **err)
{
	struct pmutrace_metrics *metrics = planner->metrics;
	PT_AUTO_ERROR struct pmutrace_error *cause = NULL;
	PT_LOCK(&metrics->ctx->lock);

	if (!pt_planner_supplied(planner)) {
		metrics->events = pt_events_new(metrics->ctx);
		if (!metrics->events)
			return pt_no_memory(err);
		if (planner->options.events)
			PT_TRY(pt_events_append(metrics->events, planner->options.events,
						&(struct pt_resolve_options){ 0 }, err));
	}
	PT_TRY(get_definitions(planner, names, &cause, err));

	int rc = (names ? add_named(planner, names, err) : 0) ?: add_levels(planner, err);

	if (rc && cause)
		pt_error_cause(err, pt_take(cause));
	PT_TRY(rc ?: check_usable(metrics, NULL, err));
	return metrics->events ? pt_metrics_plan(planner, err) : 0;
}

static void free_planner(struct pt_planner *planner)
{
	pt_vec_free(&planner->lookups);
	pt_vec_free(&planner->definitions);
	pt_intern_free(&planner->looked_up);
	pt_intern_free(&planner->identities);
	pt_arena_free(&planner->arena);
	pmutrace_metrics_free(planner->metrics);
}

PT_EXPORT int pmutrace_metrics_resolve(struct pmutrace_context *context, const char *names,
				       const struct pmutrace_metrics_options *options,
				       struct pmutrace_metrics **metrics,
				       struct pmutrace_error **error)
{
	PT_CLEANUP(free_planner) struct pt_planner planner = { 0 };

	PT_TRY(pt_options(&planner.options, options, KNOWN_FLAGS, error));
	PT_REQUIRE(error, metrics && (names || planner.options.topdown_level));
	PT_REQUIRE(error, !planner.options.reserved);

	const struct pmutrace_target *target = planner.options.target;
	const char *modifiers = planner.options.modifiers ?: "";

	if (pt_planner_supplied(&planner) && (planner.options.events || *modifiers))
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "events and modifiers have no use when counts are supplied");
	if (modifiers[strspn(modifiers, PT_MODIFIER_LETTERS)])
		return pt_fail(error, PMUTRACE_E_SYNTAX,
			       "unknown modifier in '%.64s': the letters are " PT_MODIFIER_LETTERS,
			       modifiers);
	if (names && strnlen(names, PT_MAX_EVENT_TEXT + 1) > PT_MAX_EVENT_TEXT)
		return pt_fail(error, PMUTRACE_E_LIMIT, "the metrics' names have more than 1 MiB");
	planner.metrics = calloc(1, sizeof(*planner.metrics));
	if (!planner.metrics)
		return pt_no_memory(error);
	PT_TRY(pt_context_get(context, &planner.metrics->ctx, error));
	planner.literals = (struct pt_literals){
		.ctx = planner.metrics->ctx,
		.every_task =
			target ? target->kind == PT_TARGET_CPUS : pt_planner_supplied(&planner),
		.cpus = target ? target->cpus : NULL,
		.on_cpus = target && !pt_target_has_tasks(target),
	};
	PT_TRY(resolve(&planner, names, error));
	*metrics = pt_take(planner.metrics);
	return 0;
}
