// SPDX-License-Identifier: MIT
/* The term cpu=, which limits an event to some CPUs. */
#include "base/ascii.h"
#include "event/resolver.h"
#include "sys/topology.h"

static void add_all(struct pt_cpuset *to, const struct pt_cpuset *from)
{
	pt_cpuset_for_each (cpu, from)
		pt_cpuset_add(to, cpu);
}

static int add_cpus_of_pmu(struct pt_resolver *resolver, struct pt_span value,
			   const struct pt_cpuset *present, struct pt_cpuset *chosen)
{
	PT_AUTO_PMU_SET struct pt_pmu_set set = { 0 };
	char name[PT_MAX_NAME + 1];
	struct pt_pmus *pmus;

	PT_TRY(pt_pmus_get(resolver->ctx, &pmus, resolver->err));
	PT_TRY(pt_pmus_match(pmus, pt_span_copy(value, name), &set, resolver->err));
	if (!set.pmus.count)
		return pt_unknown_pmu(resolver, (struct pt_span){ value.at, strlen(name) });
	pt_vec_for_each (pmu, &set.pmus) {
		PT_TRY(pt_pmu_load(*pmu, resolver->err));
		add_all(chosen, (*pmu)->cpus ?: present);
	}
	return 0;
}

static int add_term(struct pt_resolver *resolver, struct pt_span value, struct pt_cpuset *chosen)
{
	struct pt_cpuset present, listed;

	PT_TRY(pt_cpuset_read(resolver->ctx, "present", &present, resolver->err));
	if (!pt_is_digit(*value.at))
		return add_cpus_of_pmu(resolver, value, &present, chosen);

	PT_AUTOFREE char *list = strndup(value.at, value.length);

	if (!list)
		return pt_no_memory(resolver->err);
	if (pt_cpuset_parse(list, &listed, NULL))
		return pt_resolver_fail(resolver, PMUTRACE_E_SYNTAX, value.at,
					"the term 'cpu' needs a CPU, a range or a PMU, not '%.*s'",
					PT_SPAN(value));
	pt_cpuset_for_each (cpu, &listed)
		if (!pt_cpuset_has(&present, cpu))
			return pt_resolver_fail(resolver, PMUTRACE_E_NOT_FOUND, value.at,
						"this machine has no CPU %d", cpu);
	add_all(chosen, &listed);
	return 0;
}

/* The set as text that lasts as long as the events. NULL if memory ran out. */
static const char *keep_list(struct pmutrace_events *events, const struct pt_cpuset *set)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };

	pt_cpuset_format(set, &text);
	return text.failed ? NULL : pt_arena_strdup(&events->arena, text.data);
}

/* Returns 1, or 0 if the attr's PMU counts on none of the chosen CPUs. */
static int limit(struct pt_resolver *resolver, struct pt_event_attr *attr,
		 const struct pt_cpuset *chosen)
{
	struct pt_cpuset cpus = { 0 };

	if (attr->marks & PT_MARK_UNCORE) {
		/* A socket, cache or core is read through one CPU, perhaps not a chosen one. */
		pt_cpuset_for_each (cpu, chosen)
			PT_TRY(pt_cpu_nearest(resolver->ctx, cpu, attr->cpus, &cpus,
					      resolver->err));
	} else {
		cpus = *chosen;
		pt_cpuset_intersect(&cpus, attr->cpus ?: chosen);
	}
	if (!pt_cpuset_count(&cpus))
		return 0;
	attr->cpus = (const void *)pt_arena_copy(&resolver->events->arena, &cpus, sizeof(cpus));
	attr->cpu_list = keep_list(resolver->events, &cpus);
	attr->chosen_cpus = keep_list(resolver->events, chosen);
	return attr->cpus && attr->cpu_list && attr->chosen_cpus ? 1 : pt_no_memory(resolver->err);
}

int pt_attrs_choose_cpus(struct pt_resolver *resolver, size_t first)
{
	const char *event_at = resolver->spec->text.at;
	struct pt_event_attr *attrs = resolver->events->attrs.items;
	struct pt_cpuset chosen = { 0 };
	struct pt_term term;
	size_t kept = first;

	if (attrs[first].tool)
		return pt_resolver_fail(
			resolver, PMUTRACE_E_UNSUPPORTED, event_at,
			"a time that the library measures cannot be limited to CPUs");
	for (const char *at = resolver->spec->terms.at;
	     pt_term_next(resolver->text, &at, &term, NULL) > 0;)
		if (term.value.at && pt_span_is(term.name, "cpu"))
			PT_TRY(add_term(resolver, term.value, &chosen));
	for (size_t i = first; i < resolver->events->attrs.count; i++) {
		int counts = limit(resolver, &attrs[i], &chosen);

		PT_TRY(counts);
		if (counts)
			attrs[kept++] = attrs[i];
	}
	if (kept == first)
		return pt_resolver_fail(resolver, PMUTRACE_E_NOT_FOUND, event_at,
					"the PMU %s counts on none of those CPUs",
					attrs[first].pmu);
	resolver->events->attrs.count = kept;
	return 0;
}
