// SPDX-License-Identifier: MIT
/* What each kind of event means on this machine. Functions named try_* return 1 if they knew it. */
#include <linux/hw_breakpoint.h>

#include "base/ascii.h"
#include "base/sized.h"
#include "catalog/builtin.h"
#include "event/resolver.h"
#include "sys/cpuid.h"

#ifdef __aarch64__
#define CODE_BREAKPOINT_LENGTH 4
#else
#define CODE_BREAKPOINT_LENGTH sizeof(long)
#endif

/* An event's name, and where it is wanted. */
struct request {
	const char *name;
	const char *written_at; /* its term, or NULL if it stood alone */
	struct pt_pmu *pmu; /* or NULL for every PMU that has it */
};

static bool wants(const struct pt_resolver *resolver, const struct request *request,
		  const struct pt_pmu *pmu)
{
	if (request->pmu)
		return pmu == request->pmu;
	return !pmu->is_core || !resolver->options.core ||
	       !strcmp(pmu->name, resolver->options.core);
}

static int get_cores(struct pt_resolver *resolver, const struct pt_pmu_set **cores)
{
	struct pt_pmus *pmus;

	PT_TRY(pt_pmus_get(resolver->ctx, &pmus, resolver->err));
	*cores = &pmus->cores;
	return pt_pmus_cores(pmus, resolver->err);
}

/* An event of one of the kernel's fixed types that needs no look at sysfs. */
static int add_fixed(struct pt_resolver *resolver, uint32_t type, uint64_t config,
		     struct pt_event_attr **attr)
{
	PT_TRY(pt_attr_add(resolver, NULL, attr));
	(*attr)->attr.type = type;
	(*attr)->attr.config = config;
	if (type == PERF_TYPE_SOFTWARE)
		(*attr)->pmu = "software";
	else if (type == PERF_TYPE_TRACEPOINT)
		(*attr)->pmu = "tracepoint";
	else if (type == PERF_TYPE_BREAKPOINT)
		(*attr)->pmu = "breakpoint";
	else if (type < PERF_TYPE_MAX)
		(*attr)->marks |= PT_MARK_CORE;
	return 0;
}

static int add_generic(struct pt_resolver *resolver, const struct request *request,
		       const struct pt_builtin *builtin)
{
	struct pt_definition definition = { .written_at = request->written_at };
	const struct pt_pmu_set *cores = NULL;
	struct pt_event_attr *attr;
	int found = 0;

	if (builtin->type != PERF_TYPE_SOFTWARE)
		PT_TRY(get_cores(resolver, &cores));
	if (!cores || !cores->pmus.count) {
		if (request->pmu && (cores || strcmp(request->pmu->name, "software") != 0))
			return 0;
		PT_TRY(add_fixed(resolver, builtin->type, builtin->config, &attr));
		attr->tool = builtin->tool;
		PT_TRY(pt_attr_encode(resolver, attr, NULL, &definition));
		return 1;
	}
	pt_vec_for_each (core, &cores->pmus) {
		if (!wants(resolver, request, *core))
			continue;
		PT_TRY(pt_attr_add(resolver, *core, &attr));
		attr->attr.type = builtin->type;
		attr->attr.config = builtin->config;
		PT_TRY(pt_attr_encode(resolver, attr, NULL, &definition));
		if (attr->marks & PT_MARK_HYBRID)
			attr->attr.config |= (uint64_t)(*core)->type << PT_PMU_TYPE_SHIFT;
		found = 1;
	}
	return found;
}

static int try_builtin(struct pt_resolver *resolver, const struct request *request)
{
	struct pt_builtin builtin;

	return pt_builtin_find(request->name, &builtin) ? add_generic(resolver, request, &builtin) :
							  0;
}

static int add_numeric(struct pt_resolver *resolver, uint32_t type, uint64_t config)
{
	struct pt_event_attr *attr;
	struct pt_pmu *pmu = NULL;

	if (type == PERF_TYPE_RAW) {
		const struct pt_pmu_set *cores;

		PT_TRY(get_cores(resolver, &cores));
		pt_vec_for_each (core, &cores->pmus)
			if ((*core)->type == type)
				pmu = *core;
	} else if (type >= PERF_TYPE_MAX) {
		struct pt_pmus *pmus;

		PT_TRY(pt_pmus_get(resolver->ctx, &pmus, resolver->err));
		PT_TRY(pt_pmus_by_type(pmus, type, &pmu, resolver->err));
	}
	PT_TRY(pmu ? pt_attr_add(resolver, pmu, &attr) : add_fixed(resolver, type, config, &attr));
	attr->attr.config = config;
	return pt_attr_encode(resolver, attr, pmu, NULL);
}

static int add_defined(struct pt_resolver *resolver, struct pt_pmu *pmu, uint64_t config,
		       const struct pt_definition *definition)
{
	struct pt_event_attr *attr;

	PT_TRY(pt_attr_add(resolver, pmu, &attr));
	attr->attr.config = config;
	PT_TRY(pt_attr_encode(resolver, attr, pmu, definition));
	return 1;
}

static int try_raw(struct pt_resolver *resolver, const struct request *request)
{
	struct pt_definition definition = { .written_at = request->written_at };
	uint64_t config;

	if (!pt_builtin_raw(request->name, &config))
		return 0;
	if (request->pmu)
		return add_defined(resolver, request->pmu, config, &definition);
	PT_TRY(add_numeric(resolver, PERF_TYPE_RAW, config));
	return 1;
}

static bool has_attr_on(const struct pt_resolver *resolver, const struct pt_pmu *pmu)
{
	const struct pmutrace_events *events = resolver->events;

	for (size_t i = events->attrs.count;
	     i-- && events->attrs.items[i].event == events->events.count;)
		if (events->attrs.items[i].pmu == pmu->name)
			return true;
	return false;
}

/*
 * On an Arm machine with mixed cores, a table is for one type. The others have an event of it only
 * if their driver has that name, as it has for the architecture's common events.
 */
static int try_other_cores(struct pt_resolver *resolver, const struct request *request,
			   const struct pt_pmu_set *served, int found)
{
	struct pt_definition definition = { .written_at = request->written_at };
	const struct pt_pmu_set *cores;
	const char *cpuid, *lacking = NULL;

	PT_TRY(get_cores(resolver, &cores));
	if (served->pmus.count == cores->pmus.count)
		return found;
	pt_vec_for_each (core, &cores->pmus) {
		if (!wants(resolver, request, *core) || has_attr_on(resolver, *core))
			continue;
		PT_TRY(pt_pmu_alias(*core, request->name, &definition.alias, resolver->err));
		if (definition.alias)
			PT_TRY(found = add_defined(resolver, *core, 0, &definition));
		else
			lacking = (*core)->name;
	}
	if (found || !lacking)
		return found;
	PT_TRY(pt_cpuid(resolver->ctx, &cpuid, resolver->err));

	int rc = pt_resolver_fail(resolver, PMUTRACE_E_NOT_FOUND, resolver->spec->text.at,
				  "'%s' is an event of CPU %s, and %s has cores of another type",
				  request->name, cpuid, lacking);

	pt_error_hint(resolver->err,
		      "give the other type's midr_el1 as the CPU id, or use a raw code");
	return rc;
}

static int try_entries(struct pt_resolver *resolver, const struct request *request,
		       const struct pt_catalog_event *entries, size_t count)
{
	int found = 0;

	for (size_t i = 0; i < count; i++) {
		struct pt_definition definition = { &entries[i], NULL, request->written_at };
		const struct pt_pmu_set *set;

		PT_TRY(pt_unit_pmus(resolver->ctx, &entries[i].where, &set, resolver->err));
		pt_vec_for_each (pmu, &set->pmus) {
			if (!wants(resolver, request, *pmu) || (i && has_attr_on(resolver, *pmu)))
				continue;
			/* No driver puts a dot in a name, which spares most vendor names a look. */
			if (!strchr(request->name, '.'))
				PT_TRY(pt_pmu_alias(*pmu, request->name, &definition.alias,
						    resolver->err));
			PT_TRY(found = add_defined(resolver, *pmu, 0, &definition));
		}
		if (!entries[i].where.pmu[0] && !entries[i].where.compat[0])
			PT_TRY(found = try_other_cores(resolver, request, set, found));
	}
	return found;
}

static int try_sysfs(struct pt_resolver *resolver, const struct request *request)
{
	struct pt_definition definition = { .written_at = request->written_at };
	struct pt_pmus *pmus;
	int found = 0;

	PT_TRY(pt_pmus_get(resolver->ctx, &pmus, resolver->err));
	for (struct pt_pmu *pmu = pmus->items; pmu < pmus->items + pmus->count; pmu++) {
		if (request->pmu && pmu != request->pmu)
			continue;
		PT_TRY(pt_pmu_alias(pmu, request->name, &definition.alias, resolver->err));
		if (!definition.alias)
			continue;
		PT_TRY(pt_pmu_load(pmu, resolver->err));
		if (wants(resolver, request, pmu))
			PT_TRY(found = add_defined(resolver, pmu, 0, &definition));
	}
	return found;
}

/* A catalog's entry comes before an alias in sysfs, but a damaged catalog does not hide one. */
static int try_named(struct pt_resolver *resolver, const struct request *request)
{
	PT_AUTO_ERROR struct pmutrace_error *damage = NULL;
	const struct pt_catalog_event *entries;
	size_t count;
	int rc = pt_catalog_find(resolver->ctx, request->name, &entries, &count, &damage);

	if (rc == PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(resolver->err);
	if (rc >= 0 && (rc = try_entries(resolver, request, entries, count)))
		return rc;
	rc = try_sysfs(resolver, request);
	return !rc && damage ? pt_error_move(resolver->err, &damage) : rc;
}

static int try_local(struct pt_resolver *resolver, const struct request *request)
{
	/* "read" is a raw code only if it is nothing else, but nothing else looks like "r1a8". */
	int rc = request->name[0] == 'r' && strpbrk(request->name, "0123456789") ?
			 try_raw(resolver, request) :
			 0;

	/* cpu/instructions/ is the PMU's own encoding, which takes its terms. */
	if (!rc && !request->pmu)
		rc = try_builtin(resolver, request);
	if (!rc)
		rc = try_named(resolver, request);
	if (!rc && request->pmu)
		rc = try_builtin(resolver, request);
	return rc ?: try_raw(resolver, request);
}

static int try_perf(struct pt_resolver *resolver, const struct request *request,
		    struct pmutrace_error **cause)
{
	const struct pt_catalog_event *entries;
	size_t count;

	if (resolver->options.never_run_perf || *cause)
		return 0;
	/* A name that a catalog knows, for hardware that is not here, is not worth the wait. */
	PT_TRY(pt_catalog_find(resolver->ctx, request->name, &entries, &count, resolver->err));
	if (!count)
		PT_TRY(pt_catalog_ask_perf(resolver->ctx, request->name, &entries, &count, cause,
					   resolver->err));
	return try_entries(resolver, request, entries, count);
}

static int with_cause(struct pt_resolver *resolver, int rc, struct pmutrace_error **cause)
{
	if (*cause)
		pt_error_cause(resolver->err, pt_take(*cause));
	return rc;
}

/* The written term that names an event: a word that is no term of the PMU, or event=WORD. */
static int find_named_term(struct pt_resolver *resolver, struct pt_pmu *pmu, struct pt_term *named)
{
	const char *at = resolver->spec->terms.at;
	struct pt_term term;

	*named = (struct pt_term){ 0 };
	while (pt_term_next(resolver->text, &at, &term, NULL) > 0) {
		const struct pt_pmu_format *format;

		if (term.value.at &&
		    (pt_is_digit(*term.value.at) || !pt_span_is(term.name, "event")))
			continue;
		PT_TRY(pt_pmu_format(pmu, term.name.at, term.name.length, &format, resolver->err));
		if (!term.value.at && (format || pt_term_is_common(term.name)))
			continue;
		/* Any other such word then fails as an unknown term. */
		*named = term;
		break;
	}
	return 0;
}

/* With a wildcard, the PMUs that lack the named event are passed over. */
static int resolve_on_pmus(struct pt_resolver *resolver, const struct pt_pmu_set *set)
{
	PT_AUTO_ERROR struct pmutrace_error *cause = NULL;
	char name[PT_MAX_NAME + 1];
	struct pt_term named = { 0 };
	int found = 0;

	for (int pass = 0; pass < 2 && !found; pass++) {
		pt_vec_for_each (pmu, &set->pmus) {
			struct request request = { .pmu = *pmu };
			int rc;

			PT_TRY(find_named_term(resolver, *pmu, &named));
			if (named.name.at) {
				request.name = pt_span_copy(
					named.value.at ? named.value : named.name, name);
				request.written_at = named.name.at;
				rc = pass ? try_perf(resolver, &request, &cause) :
					    try_local(resolver, &request);
			} else {
				rc = add_defined(resolver, *pmu, 0, NULL);
			}
			PT_TRY(rc);
			found |= rc;
		}
	}
	if (found)
		return 0;
	return with_cause(resolver,
			  pt_unknown_term(resolver, set->pmus.items[set->pmus.count - 1], &named),
			  &cause);
}

/* The attrs from first on are those of a name that stood alone. */
static int mark_some_cores(struct pt_resolver *resolver, size_t first)
{
	struct pt_event_attr *attrs = resolver->events->attrs.items;
	const struct pt_pmu_set *cores;

	if (resolver->options.core || !(attrs[first].marks & PT_MARK_HYBRID))
		return 0;
	PT_TRY(get_cores(resolver, &cores));
	pt_vec_for_each (core, &cores->pmus)
		if (!has_attr_on(resolver, *core))
			attrs[first].marks |= PT_MARK_SOME_CORES;
	return 0;
}

/* tool/duration_time/ and software/cpu-clock/ need no PMU of that name in sysfs. */
static int try_builtin_pmu(struct pt_resolver *resolver, const char *pmu)
{
	const char *at = resolver->spec->terms.at;
	bool tool = !strcmp(pmu, "tool");
	char name[PT_MAX_NAME + 1];
	struct pt_builtin builtin;
	struct pt_term term;

	if (!at || (!tool && strcmp(pmu, "software") != 0))
		return 0;
	while (pt_term_next(resolver->text, &at, &term, NULL) > 0)
		if (!term.value.at && pt_builtin_find(pt_span_copy(term.name, name), &builtin) &&
		    builtin.type == PERF_TYPE_SOFTWARE && tool == (builtin.tool != PT_TOOL_NONE))
			return add_generic(resolver, &(struct request){ name, term.name.at },
					   &builtin);
	return 0;
}

static int resolve_name(struct pt_resolver *resolver)
{
	PT_AUTO_ERROR struct pmutrace_error *cause = NULL;
	const struct pt_spec *spec = resolver->spec;
	char name[PT_MAX_NAME + 1];
	struct request request = { .name = pt_span_copy(spec->head, name) };
	struct pt_builtin builtin;
	int rc = try_builtin_pmu(resolver, name);

	if (rc)
		return PT_MIN(rc, 0);
	if (spec->terms.at && !pt_builtin_find(name, &builtin)) {
		PT_AUTO_PMU_SET struct pt_pmu_set set = { 0 };
		struct pt_pmus *pmus;

		PT_TRY(pt_pmus_get(resolver->ctx, &pmus, resolver->err));
		PT_TRY(pt_pmus_match(pmus, name, &set, resolver->err));
		if (set.pmus.count)
			return resolve_on_pmus(resolver, &set);
	}

	size_t first = resolver->events->attrs.count;

	rc = try_local(resolver, &request) ?: try_perf(resolver, &request, &cause);
	if (rc)
		return rc < 0 ? rc : mark_some_cores(resolver, first);
	rc = spec->terms.at && !strchr(name, '.') ? pt_unknown_pmu(resolver, spec->head) :
						    pt_unknown_event(resolver, spec->head);
	return with_cause(resolver, rc, &cause);
}

static int resolve_breakpoint(struct pt_resolver *resolver)
{
	const struct pt_spec *spec = resolver->spec;
	struct pt_event_attr *attr;

	PT_TRY(add_fixed(resolver, PERF_TYPE_BREAKPOINT, 0, &attr));
	attr->attr.bp_addr = spec->config;
	attr->attr.bp_type = spec->type ?: HW_BREAKPOINT_RW;
	attr->attr.bp_len = spec->breakpoint_length;
	if (!spec->breakpoint_length)
		attr->attr.bp_len = spec->type == HW_BREAKPOINT_X ? CODE_BREAKPOINT_LENGTH : 4;
	return pt_attr_encode(resolver, attr, NULL, NULL);
}

/* False if memory ran out. */
static bool copy_part(struct pt_resolver *resolver, struct pt_span part, const char **copy)
{
	return !part.at || (*copy = pt_arena_copy(&resolver->events->arena, part.at, part.length));
}

static int resolve_probe(struct pt_resolver *resolver)
{
	const struct pt_spec *spec = resolver->spec;
	struct pt_probe_spec *probe = pt_arena_alloc(&resolver->events->arena, sizeof(*probe));
	struct pt_event_attr *attr;

	if (!probe || !copy_part(resolver, spec->path, &probe->path) ||
	    !copy_part(resolver, spec->provider, &probe->provider) ||
	    !copy_part(resolver, spec->tail, &probe->function))
		return pt_no_memory(resolver->err);
	probe->kind = spec->type;
	PT_TRY(add_fixed(resolver, PERF_TYPE_TRACEPOINT, 0, &attr));
	attr->source = "probe";
	attr->probe = probe;
	attr->marks |= probe->path ? 0 : PT_MARK_KERNEL_ONLY;
	if (probe->path && attr->attr.exclude_user)
		return pt_resolver_fail(
			resolver, PMUTRACE_E_INVALID, spec->text.at,
			"the probe is in user space, which its modifiers leave out");
	return pt_attr_encode(resolver, attr, NULL, NULL);
}

/* Only system calls and uprobes fire with the registers of user space. */
static int mark_if_kernel_only(struct pt_resolver *resolver, struct pt_event_attr *attr)
{
	PT_AUTO_TEXT struct pt_text format = { 0 };

	if (pt_skip_prefix(attr->tracepoint, "syscalls:"))
		return 0;
	if (attr->attr.exclude_kernel &&
	    pt_tracepoint_format(resolver->ctx, attr->tracepoint, &format, NULL) ==
		    PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(resolver->err);
	if (!format.data || !pt_format_is_probe(format.data))
		attr->marks |= PT_MARK_KERNEL_ONLY;
	return 0;
}

static int add_tracepoint(void *data, const char *name, uint64_t id)
{
	struct pt_resolver *resolver = data;
	const struct pt_spec *spec = resolver->spec;
	const char *suffix = spec->tail.at + spec->tail.length;
	PT_AUTO_TEXT struct pt_text shown = { 0 };
	struct pt_event_attr *attr;

	PT_TRY(add_fixed(resolver, PERF_TYPE_TRACEPOINT, id, &attr));
	attr->source = "tracefs";
	attr->tracepoint = pt_arena_strdup(&resolver->events->arena, name);
	pt_text_puts(&shown, name);
	pt_text_add(&shown, suffix, spec->text.at + spec->text.length - suffix);
	if (shown.failed || !attr->tracepoint)
		return pt_no_memory(resolver->err);
	PT_TRY(pt_attr_encode(resolver, attr, NULL, NULL));
	PT_TRY(mark_if_kernel_only(resolver, attr));
	return pt_event_add(resolver, (struct pt_span){ shown.data, shown.size },
			    resolver->events->attrs.count - 1);
}

/* Whether "A:B", which is no tracepoint, is more likely an event with a mistyped modifier. */
static bool names_event(const struct pt_resolver *resolver, const char *name)
{
	PT_AUTO_EVENTS struct pmutrace_events *trial = pt_events_new(resolver->ctx);
	struct pt_resolve_options options = { .never_run_perf = true };

	return trial && pt_events_append(trial, name, &options, NULL) >= 0;
}

static int resolve_tracepoint(struct pt_resolver *resolver)
{
	PT_AUTO_ERROR struct pmutrace_error *failure = NULL;
	const struct pt_spec *spec = resolver->spec;
	char system[PT_MAX_NAME + 1], name[PT_MAX_NAME + 1];
	size_t before = resolver->events->attrs.count;
	struct pmutrace_error **err = resolver->err;

	resolver->err = &failure;

	int rc = pt_tracepoints_each(resolver->ctx, pt_span_copy(spec->head, system),
				     pt_span_copy(spec->tail, name), true, add_tracepoint, resolver,
				     &failure);

	resolver->err = err;
	if (resolver->events->attrs.count > before)
		return rc < 0 ? pt_error_move(err, &failure) : 0;
	if (rc != PMUTRACE_E_NO_MEMORY && names_event(resolver, system))
		return pt_resolver_fail(resolver, PMUTRACE_E_SYNTAX, spec->tail.at,
					"unknown modifier in '%s': the letters are ukhIGHpPSDWebX",
					name);
	if (rc >= 0)
		return pt_unknown_tracepoint(resolver);
	rc = pt_error_move(err, &failure);
	pt_error_prefix(err, "tracepoint '%s:%s' at column %td", system, name,
			spec->text.at - resolver->text + 1);
	pt_error_position(err, spec->text.at - resolver->text);
	return rc;
}

/* One row would add up the counts of unrelated PMUs. */
static void warn_if_ambiguous(const struct pt_resolver *resolver, size_t first)
{
	const struct pt_event_attr *a = &resolver->events->attrs.items[first];
	const struct pt_event_attr *b =
		&resolver->events->attrs.items[resolver->events->attrs.count - 1];

	if (a == b || resolver->spec->terms.at || (a->marks & b->marks & PT_MARK_CORE) ||
	    !strncmp(a->pmu, b->pmu,
		     PT_MAX(pt_pmu_kind_length(a->pmu), pt_pmu_kind_length(b->pmu))))
		return;
	pt_log(resolver->ctx, PMUTRACE_LOG_WARNING,
	       "'%.*s' is an event of both %s and %s, whose counts are added; write %s/%.*s/ for one",
	       PT_SPAN(resolver->spec->head), a->pmu, b->pmu, a->pmu,
	       PT_SPAN(resolver->spec->head));
}

static int resolve_spec(struct pt_resolver *resolver)
{
	const struct pt_spec *spec = resolver->spec;
	size_t first = resolver->events->attrs.count;

	resolver->label.at = NULL;
	switch (spec->kind) {
	case PT_SPEC_TRACEPOINT:
		return resolve_tracepoint(resolver);
	case PT_SPEC_BREAKPOINT:
		PT_TRY(resolve_breakpoint(resolver));
		break;
	case PT_SPEC_PROBE:
		PT_TRY(resolve_probe(resolver));
		break;
	case PT_SPEC_NUMERIC:
		PT_TRY(add_numeric(resolver, spec->type, spec->config));
		break;
	case PT_SPEC_NAME:
		PT_TRY(resolve_name(resolver));
		warn_if_ambiguous(resolver, first);
		break;
	}
	return pt_event_add(resolver, spec->text, first);
}

struct pmutrace_events *pt_events_new(struct pmutrace_context *ctx)
{
	struct pmutrace_events *events = malloc(sizeof(*events));

	if (events)
		*events = (struct pmutrace_events){ .ctx = pt_context_ref(ctx) };
	return events;
}

int pt_events_append(struct pmutrace_events *events, const char *text,
		     const struct pt_resolve_options *options, struct pmutrace_error **err)
{
	struct pt_resolver resolver = { events->ctx, events, *options, text, .err = err };
	PT_AUTO_SPECS struct pt_specs specs = { 0 };
	size_t first = events->attrs.count;

	PT_TRY(pt_syntax_parse(text, &specs, err));

	PT_LOCK(&events->ctx->lock);

	pt_vec_for_each (spec, &specs.list) {
		resolver.spec = spec;
		PT_TRY(resolve_spec(&resolver));
	}
	return pt_attrs_group(&resolver, first);
}

PT_EXPORT int pmutrace_events_resolve(struct pmutrace_context *context, const char *text,
				      const struct pmutrace_events_options *options,
				      struct pmutrace_events **events, struct pmutrace_error **err)
{
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;
	struct pmutrace_events_options ours;

	PT_REQUIRE(err, text && events);
	PT_TRY(pt_options(&ours, options, 0, err));
	PT_TRY(pt_context_get(context, &ctx, err));

	PT_AUTO_EVENTS struct pmutrace_events *made = pt_events_new(ctx);

	if (!made)
		return pt_no_memory(err);
	PT_TRY(pt_events_append(made, text, &(struct pt_resolve_options){ 0 }, err));
	*events = pt_take(made);
	return 0;
}
