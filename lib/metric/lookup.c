// SPDX-License-Identifier: MIT
/* Resolving each event that formulas name. The answers are kept, as metrics share most events. */
#include "base/ascii.h"
#include "event/resolve.h"
#include "metric/planner.h"

void pt_fold_event_name(char *name)
{
	const char *end = strrchr(name, '/') ?: strchrnul(name, ':');

	for (; name < end; name++)
		*name = pt_lower(*name);
}

void pt_qualify_event(struct pt_text *text, const char *core, const char *name)
{
	size_t length = strcspn(name, "/:");

	pt_text_printf(text, "%s/%.*s%c%s", core, (int)length, name,
		       name[length] == '/' ? ',' : '/', name + length + !!name[length]);
}

static enum pt_lookup_kind kind_of(const struct pt_event_attr *attr)
{
	static const char *const always_running[] = { "software", "tracepoint", "kprobe", "uprobe",
						      "msr" };

	for (size_t i = 0; i < PT_COUNT(always_running); i++)
		if (!strcmp(attr->pmu, always_running[i]))
			return PT_LOOKUP_FREE;
	if (attr->marks & (PT_MARK_SLOTS | PT_MARK_TOPDOWN))
		return PT_LOOKUP_TOPDOWN;
	return attr->marks & PT_MARK_CORE ? PT_LOOKUP_CORE : PT_LOOKUP_OTHER;
}

static int describe(struct pt_planner *planner, const struct pmutrace_events *events,
		    const char *core, struct pt_lookup *lookup, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text encoding = { 0 }, pmus = { 0 }, name = { 0 };

	pt_vec_for_each (attr, &events->attrs) {
		struct pt_attr counted = attr->attr;

		if (attr->marks & PT_MARK_IMPLIED)
			continue;
		counted.sample_period = 0;
		pt_text_add(&encoding, &counted, sizeof(counted));
		pt_text_printf(&encoding, "%s %s %d %d,", attr->pmu, attr->cpu_list, attr->tool,
			       !!(attr->marks & PT_MARK_PERCORE));
		/* A raw or generic event may have no PMU's name, yet counts on the one core PMU. */
		pt_text_printf(&pmus, "%s,",
			       (attr->marks & (PT_MARK_CORE | PT_MARK_HYBRID)) == PT_MARK_CORE ?
				       "" :
				       attr->pmu);
		pt_text_puts(&pmus, attr->chosen_cpus ?: "");
		lookup->counters += attr->cpus ? pt_cpuset_count(attr->cpus) : 0;
		lookup->kind = kind_of(attr);
		lookup->core =
			!lookup->boxes++ && (attr->marks & PT_MARK_HYBRID) ? attr->pmu : NULL;
	}
	if (strcmp(events->events.items->name, lookup->text) != 0)
		pt_text_puts(&name, events->events.items->name);
	else if (*core && lookup->core &&
		 !(pt_skip_prefix(lookup->text, core) && strchr(lookup->text, '/')))
		pt_qualify_event(&name, core, lookup->text);
	else
		pt_text_puts(&name, lookup->text);
	lookup->shown = name.failed ? NULL : pt_arena_strdup(&planner->arena, name.data);
	if (!lookup->shown)
		return pt_no_memory(err);
	/*
	 * Two names with one encoding still get a row each, because saved counts are found by name.
	 * Top-down events cannot: the hardware takes each only once in a group.
	 */
	pt_fold_event_name(name.data);
	if (lookup->kind != PT_LOOKUP_TOPDOWN)
		pt_text_puts(&encoding, name.data);
	if (encoding.failed || pmus.failed)
		return pt_no_memory(err);
	lookup->encoding = pt_intern_add(&planner->identities, encoding.data, encoding.size);
	lookup->pmus = pt_intern_add(&planner->identities, pmus.data, pmus.size);
	return lookup->encoding == PT_NONE || lookup->pmus == PT_NONE ? pt_no_memory(err) : 0;
}

static int try_text(struct pt_planner *planner, const char *text, const char *core,
		    struct pt_lookup *lookup, struct pmutrace_error **err)
{
	/* A metric comes from the same sources as its events, so perf has nothing to add. */
	struct pt_resolve_options options = { *core ? core : NULL, .never_run_perf = true };
	PT_AUTO_EVENTS struct pmutrace_events *events = pt_events_new(planner->metrics->ctx);

	if (!events)
		return pt_no_memory(err);
	PT_TRY(pt_events_append(events, text, &options, err));
	if (events->events.count != 1 || strpbrk(text, "{}"))
		return pt_fail(err, PMUTRACE_E_SYNTAX, "it is not a single event");
	lookup->text = text;
	return describe(planner, events, core, lookup, err);
}

static int fill(struct pt_planner *planner, const char *name, const char *core,
		struct pt_lookup *lookup, struct pmutrace_error **err)
{
	char *folded = pt_arena_strdup(&planner->arena, name);
	const char *written = pt_arena_strdup(&planner->arena, name);

	if (!folded || !written)
		return pt_no_memory(err);
	pt_fold_event_name(folded);

	lookup->failure = try_text(planner, written, core, lookup, NULL);
	/* In an event string, PMUs, terms and generic names are in lower case only. */
	if (lookup->failure == PMUTRACE_E_NOT_FOUND && strcmp(folded, written) != 0)
		lookup->failure = try_text(planner, folded, core, lookup, NULL);
	return lookup->failure == PMUTRACE_E_NO_MEMORY ? pt_no_memory(err) : 0;
}

int pt_lookup_fail(struct pt_planner *planner, const char *name, const char *core,
		   struct pmutrace_error **err)
{
	struct pt_lookup unused = { 0 };

	return try_text(planner, name, core, &unused, err) ?:
		       pt_fail(err, PMUTRACE_E_BUSY, "%.255s has only just appeared", name);
}

int pt_look_up(struct pt_planner *planner, const char *name, const char *core,
	       const struct pt_lookup **lookup, struct pmutrace_error **err)
{
	PT_AUTOFREE char *key = pt_format("%s %s", core, name);
	uint32_t number = key ? pt_intern_add(&planner->looked_up, key, strlen(key)) : PT_NONE;

	if (number == PT_NONE)
		return pt_no_memory(err);
	if (number == planner->lookups.count) {
		struct pt_lookup *made = pt_arena_alloc(&planner->arena, sizeof(*made));

		if (!made || !pt_vec_push(&planner->lookups, made))
			return pt_no_memory(err);
		PT_TRY(fill(planner, name, core, made, err));
	}
	*lookup = planner->lookups.items[number];
	return 0;
}
