// SPDX-License-Identifier: MIT
/* Trying an event's name on this machine, once. */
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

static enum pt_probe_kind kind_of(const struct pt_event_attr *attr)
{
	static const char *const always_running[] = { "software", "tracepoint", "kprobe", "uprobe",
						      "msr" };

	for (size_t i = 0; i < PT_COUNT(always_running); i++)
		if (!strcmp(attr->pmu, always_running[i]))
			return PT_PROBE_FREE;
	if (attr->marks & (PT_MARK_SLOTS | PT_MARK_TOPDOWN))
		return PT_PROBE_TOPDOWN;
	return attr->marks & PT_MARK_CORE ? PT_PROBE_CORE : PT_PROBE_OTHER;
}

static int describe(struct pt_planner *planner, const struct pmutrace_events *events,
		    const char *core, struct pt_probe *probe, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text encoding = { 0 }, pmus = { 0 }, name = { 0 };

	pt_vec_for_each (attr, &events->attrs) {
		struct pt_attr counted = attr->attr;

		if (attr->marks & PT_MARK_IMPLIED)
			continue;
		counted.sample_period = 0;
		pt_text_add(&encoding, &counted, sizeof(counted));
		pt_text_printf(&encoding, "%s %d %d,", attr->pmu, attr->tool,
			       !!(attr->marks & PT_MARK_PERCORE));
		/* A raw or generic event may have no PMU's name, yet counts on the one core PMU. */
		pt_text_printf(&pmus, "%s,",
			       (attr->marks & (PT_MARK_CORE | PT_MARK_HYBRID)) == PT_MARK_CORE ?
				       "" :
				       attr->pmu);
		probe->kind = kind_of(attr);
		probe->core = !probe->boxes++ && (attr->marks & PT_MARK_HYBRID) ? attr->pmu : NULL;
	}
	if (*core && probe->core &&
	    !(pt_skip_prefix(probe->text, core) && strchr(probe->text, '/')))
		pt_qualify_event(&name, core, probe->text);
	else
		pt_text_puts(&name, probe->text);
	probe->shown = name.failed ? NULL : pt_arena_strdup(&planner->arena, name.data);
	if (!probe->shown)
		return pt_no_memory(err);
	/* Saved counts are found by name, so names stay apart unless the hardware has one of each.
	 */
	pt_fold_event_name(name.data);
	if (probe->kind != PT_PROBE_TOPDOWN)
		pt_text_puts(&encoding, name.data);
	if (encoding.failed || pmus.failed)
		return pt_no_memory(err);
	probe->encoding = pt_intern_add(&planner->identities, encoding.data, encoding.size);
	probe->pmus = pt_intern_add(&planner->identities, pmus.data, pmus.size);
	return probe->encoding == PT_NONE || probe->pmus == PT_NONE ? pt_no_memory(err) : 0;
}

static int try_text(struct pt_planner *planner, const char *text, const char *core,
		    struct pt_probe *probe, struct pmutrace_error **err)
{
	/* A metric comes from the same sources as its events, so perf has nothing to add. */
	struct pt_resolve_options options = { *core ? core : NULL, .never_run_perf = true };
	PT_AUTO_EVENTS struct pmutrace_events *events = pt_events_new(planner->metrics->ctx);

	if (!events)
		return pt_no_memory(err);
	PT_TRY(pt_events_append(events, text, &options, err));
	if (events->events.count != 1 || strpbrk(text, "{}"))
		return pt_fail(err, PMUTRACE_E_SYNTAX, "it is not a single event");
	probe->text = text;
	return describe(planner, events, core, probe, err);
}

static int fill(struct pt_planner *planner, const char *name, const char *core,
		struct pt_probe *probe, struct pmutrace_error **err)
{
	char *folded = pt_arena_strdup(&planner->arena, name);
	const char *written = pt_arena_strdup(&planner->arena, name);

	if (!folded || !written)
		return pt_no_memory(err);
	pt_fold_event_name(folded);

	probe->failure = try_text(planner, written, core, probe, NULL);
	/* In an event string, PMUs, terms and generic names are in lower case only. */
	if (probe->failure == PMUTRACE_E_NOT_FOUND && strcmp(folded, written) != 0)
		probe->failure = try_text(planner, folded, core, probe, NULL);
	return probe->failure == PMUTRACE_E_NO_MEMORY ? pt_no_memory(err) : 0;
}

int pt_probe_fail(struct pt_planner *planner, const char *name, const char *core,
		  struct pmutrace_error **err)
{
	struct pt_probe unused = { 0 };

	return try_text(planner, name, core, &unused, err) ?:
		       pt_fail(err, PMUTRACE_E_BUSY, "%.255s has only just appeared", name);
}

int pt_probe(struct pt_planner *planner, const char *name, const char *core,
	     const struct pt_probe **probe, struct pmutrace_error **err)
{
	PT_AUTOFREE char *key = pt_format("%s %s", core, name);
	uint32_t number = key ? pt_intern_add(&planner->probed, key, strlen(key)) : PT_NONE;

	if (number == PT_NONE)
		return pt_no_memory(err);
	if (number == planner->probes.count) {
		struct pt_probe *made = pt_arena_alloc(&planner->arena, sizeof(*made));

		if (!made || !pt_vec_push(&planner->probes, made))
			return pt_no_memory(err);
		PT_TRY(fill(planner, name, core, made, err));
	}
	*probe = planner->probes.items[number];
	return 0;
}
