// SPDX-License-Identifier: MIT
/* Errors for names that nothing knows. A failure while looking for like names only loses the hint.
 */
#include "base/text.h"
#include "catalog/builtin.h"
#include "event/nearest.h"
#include "event/resolver.h"
#include "sys/cpuid.h"

static int offer_builtin(void *nearest, const struct pt_builtin *builtin)
{
	pt_nearest_offer(nearest, builtin->name);
	if (builtin->other_name)
		pt_nearest_offer(nearest, builtin->other_name);
	return 0;
}

static int offer_entry(void *nearest, const struct pt_catalog_event *entry)
{
	pt_nearest_offer(nearest, entry->name);
	return 0;
}

static int offer_tracepoint(void *nearest, const char *name, uint64_t id)
{
	(void)id;
	pt_nearest_offer(nearest, name);
	return 0;
}

static void offer_aliases(struct pt_nearest *nearest, struct pt_pmu *pmu)
{
	if (pt_pmu_list_aliases(pmu, NULL) >= 0)
		for (size_t i = 0; i < pmu->alias_count; i++)
			pt_nearest_offer(nearest, pmu->aliases[i].name);
}

static void offer_events(struct pt_nearest *nearest, struct pmutrace_context *ctx)
{
	struct pt_pmus *pmus;

	pt_builtin_each(offer_builtin, nearest);
	if (pt_pmus_get(ctx, &pmus, NULL) >= 0)
		for (size_t i = 0; i < pmus->count; i++)
			offer_aliases(nearest, &pmus->items[i]);
	pt_catalog_each_event(ctx, offer_entry, nearest, NULL);
}

static const char *cpuid_of(struct pmutrace_context *ctx)
{
	const char *id;

	return pt_cpuid(ctx, &id, NULL) < 0 ? "unknown" : id;
}

/* The name of the PMU that a catalog has the event on, or NULL if none knows it. */
static const char *catalog_pmu(struct pmutrace_context *ctx, struct pt_span name)
{
	const struct pt_catalog_event *entries;
	char copy[PT_MAX_NAME + 1];
	size_t count;

	if (pt_catalog_find(ctx, pt_span_copy(name, copy), &entries, &count, NULL) < 0 || !count)
		return NULL;
	return entries[0].where.pmu[0] ? entries[0].where.pmu : "cpu";
}

int pt_unknown_event(struct pt_resolver *resolver, struct pt_span name)
{
	struct pt_nearest nearest = { .wanted = name };
	struct pmutrace_context *ctx = resolver->ctx;

	if (!resolver->err)
		return PMUTRACE_E_NOT_FOUND;

	const char *needed = catalog_pmu(ctx, name);

	if (needed) {
		pt_error_in_text(resolver->err, PMUTRACE_E_NOT_FOUND, resolver->text, name.at,
				 "unknown event '%.*s' on this machine: CPU %s has it on the PMU "
				 "'%s', which is not there",
				 PT_SPAN(name), cpuid_of(ctx), needed);
		pt_error_hint(resolver->err, "a virtual machine often has no hardware PMU, and an "
					     "uncore PMU needs its driver loaded");
		return PMUTRACE_E_NOT_FOUND;
	}
	offer_events(&nearest, ctx);
	pt_error_in_text(resolver->err, PMUTRACE_E_NOT_FOUND, resolver->text, name.at,
			 "unknown event '%.*s' for CPU %s", PT_SPAN(name), cpuid_of(ctx));
	pt_nearest_hint(&nearest,
			pt_catalog_has_table(ctx) ? NULL :
						    "no catalog has vendor events for this CPU",
			resolver->err);
	return PMUTRACE_E_NOT_FOUND;
}

int pt_unknown_pmu(struct pt_resolver *resolver, struct pt_span name)
{
	struct pt_nearest nearest = { .wanted = name };
	struct pt_pmus *pmus;

	if (!resolver->err)
		return PMUTRACE_E_NOT_FOUND;
	PT_TRY(pt_pmus_get(resolver->ctx, &pmus, resolver->err));
	for (size_t i = 0; i < pmus->count; i++)
		pt_nearest_offer(&nearest, pmus->items[i].name);
	if (!nearest.count)
		offer_events(&nearest, resolver->ctx);
	pt_error_in_text(resolver->err, PMUTRACE_E_NOT_FOUND, resolver->text, name.at,
			 "unknown PMU or event '%.*s' for CPU %s", PT_SPAN(name),
			 cpuid_of(resolver->ctx));

	PT_AUTOFREE char *advice = pt_format("the PMUs are in %s", pmus->directory);

	pt_nearest_hint(&nearest, advice, resolver->err);
	return PMUTRACE_E_NOT_FOUND;
}

struct on_pmu {
	struct pt_nearest nearest;
	struct pmutrace_context *ctx;
	const struct pt_pmu *pmu;
};

static int offer_entry_of_pmu(void *data, const struct pt_catalog_event *entry)
{
	struct on_pmu *search = data;
	const struct pt_pmu_set *set;

	PT_TRY(pt_unit_pmus(search->ctx, &entry->where, &set, NULL));
	pt_vec_for_each (pmu, &set->pmus)
		if (*pmu == search->pmu)
			pt_nearest_offer(&search->nearest, entry->name);
	return 0;
}

int pt_unknown_term(struct pt_resolver *resolver, struct pt_pmu *pmu, const struct pt_term *term)
{
	bool may_be_event =
		!term->value.at || (!term->is_number && pt_span_is(term->name, "event"));
	struct pt_span name = may_be_event && term->value.at ? term->value : term->name;
	struct on_pmu search = { { .wanted = name }, resolver->ctx, pmu };
	PT_AUTO_TEXT struct pt_text advice = { 0 };

	if (!resolver->err)
		return PMUTRACE_E_NOT_FOUND;
	for (size_t i = 0; i < pmu->format_count; i++) {
		pt_nearest_offer(&search.nearest, pmu->formats[i].name);
		pt_text_printf(&advice, "%s%s", i ? ", " : "its terms are ", pmu->formats[i].name);
	}
	if (may_be_event) {
		offer_aliases(&search.nearest, pmu);
		pt_catalog_each_event(resolver->ctx, offer_entry_of_pmu, &search, NULL);
		pt_error_in_text(resolver->err, PMUTRACE_E_NOT_FOUND, resolver->text, name.at,
				 "unknown event or unknown term '%.*s' for PMU '%s' of CPU %s",
				 PT_SPAN(name), pmu->name, cpuid_of(resolver->ctx));
	} else {
		pt_error_in_text(resolver->err, PMUTRACE_E_NOT_FOUND, resolver->text, name.at,
				 "unknown term '%.*s' for PMU '%s'", PT_SPAN(name), pmu->name);
	}
	pt_nearest_hint(&search.nearest, advice.failed ? NULL : advice.data, resolver->err);
	return PMUTRACE_E_NOT_FOUND;
}

int pt_unknown_tracepoint(struct pt_resolver *resolver)
{
	const struct pt_spec *spec = resolver->spec;
	struct pt_nearest nearest = { .wanted = { spec->head.at,
						  spec->head.length + 1 + spec->tail.length } };

	if (resolver->err)
		pt_tracepoints_each(resolver->ctx, "*", "*", false, offer_tracepoint, &nearest,
				    NULL);
	pt_error_in_text(resolver->err, PMUTRACE_E_NOT_FOUND, resolver->text, spec->text.at,
			 "unknown tracepoint '%.*s'", PT_SPAN(nearest.wanted));
	pt_nearest_hint(&nearest, NULL, resolver->err);
	return PMUTRACE_E_NOT_FOUND;
}
