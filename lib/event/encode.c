// SPDX-License-Identifier: MIT
/* From terms to the bits of an attr. */
#include <inttypes.h>

#include "base/ascii.h"
#include "catalog/builtin.h"
#include "event/resolver.h"

enum common_term {
	TERM_CONFIG, /* and the next four */
	TERM_PERIOD = TERM_CONFIG + 5,
	TERM_FREQ,
	TERM_PERCORE,
	TERM_CPU,
	TERM_RATIO_TO_PREV,
	TERM_NAME,
	TERM_METRIC_ID,
	TERM_RECORDING, /* and all that follow: perf record's, which we set in options */
	TERM_NOT_COMMON = -1,
};

static const char *const common_terms[] = {
	"config",     "config1",     "config2",	  "config3",	   "config4",	 "period",
	"freq",	      "percore",     "cpu",	  "ratio-to-prev", "name",	 "metric-id",
	"call-graph", "stack-size",  "max-stack", "time",	   "nr",	 "inherit",
	"no-inherit", "branch_type", "overwrite", "no-overwrite",  "aux-output", "aux-sample-size",
};

/* Terms being applied, and the text that they are in. */
struct encoder {
	struct pt_resolver *resolver;
	struct pt_event_attr *attr;
	struct pt_pmu *pmu;
	const struct pt_definition *definition;
	const char *text;
	bool written;
};

#define fail(encoder, code, at, ...) \
	pt_fail_in((encoder)->resolver->err, code, (encoder)->text, at, __VA_ARGS__)

static enum common_term common_term(struct pt_span name)
{
	for (size_t i = 0; i < PT_COUNT(common_terms); i++)
		if (pt_span_is(name, common_terms[i]))
			return i;
	return TERM_NOT_COMMON;
}

bool pt_term_is_common(struct pt_span name)
{
	return common_term(name) != TERM_NOT_COMMON;
}

static void apply_modifiers(struct pt_event_attr *attr, struct pt_modifiers modifiers)
{
	unsigned int bits = modifiers.bits;

	if (bits & (PT_MOD_USER | PT_MOD_KERNEL | PT_MOD_HYPERVISOR)) {
		attr->attr.exclude_user = !(bits & PT_MOD_USER);
		attr->attr.exclude_kernel = !(bits & PT_MOD_KERNEL);
		attr->attr.exclude_hv = !(bits & PT_MOD_HYPERVISOR);
	}
	if (bits & (PT_MOD_GUEST | PT_MOD_HOST)) {
		attr->attr.exclude_guest = !(bits & PT_MOD_GUEST);
		attr->attr.exclude_host = !(bits & PT_MOD_HOST);
	}
	attr->attr.exclude_idle = !!(bits & PT_MOD_NOT_IDLE);
	attr->attr.pinned = !!(bits & PT_MOD_PINNED);
	attr->attr.exclusive = !!(bits & PT_MOD_EXCLUSIVE);
	attr->attr.precise_ip = modifiers.precise;
	attr->marks |= (bits & PT_MOD_PRECISE_MAX ? PT_MARK_PRECISE_MAX : 0) |
		       (bits & PT_MOD_SAMPLE_READ ? PT_MARK_SAMPLE_READ : 0) |
		       (bits & PT_MOD_WEAK ? PT_MARK_WEAK_GROUP : 0) |
		       (bits & PT_MOD_BPF ? PT_MARK_BPF_COUNTER : 0);
}

static int place_on(struct pt_event_attr *attr, struct pt_pmu *pmu, struct pmutrace_error **err)
{
	PT_TRY(pt_pmu_load(pmu, err));
	attr->pmu = pmu->name;
	attr->attr.type = pmu->type;
	if (pmu->is_core) {
		PT_TRY(pt_pmus_cores(pmu->all, err));
		attr->marks |= PT_MARK_CORE | (pmu->all->cores.pmus.count > 1 ? PT_MARK_HYBRID : 0);
	} else if (pmu->cpus) {
		attr->marks |= PT_MARK_UNCORE;
	}
	if (attr->marks & (PT_MARK_HYBRID | PT_MARK_UNCORE)) {
		attr->cpus = pmu->cpus;
		attr->cpu_list = pmu->cpu_list;
	}
	return 0;
}

int pt_attr_add(struct pt_resolver *resolver, struct pt_pmu *pmu, struct pt_event_attr **attr)
{
	struct pmutrace_events *events = resolver->events;

	if (events->attrs.count >= PT_MAX_ATTRS)
		return pt_resolver_fail(resolver, PMUTRACE_E_LIMIT, resolver->spec->text.at,
					"the events expand to more than %d attrs", PT_MAX_ATTRS);

	struct pt_event_attr *added = pt_vec_add(&events->attrs);

	if (!added)
		return pt_no_memory(resolver->err);
	added->attr.size = sizeof(added->attr);
	added->event = events->events.count;
	added->leader = resolver->spec->group;
	added->pmu = added->cpu_list = added->unit = "";
	added->source = "builtin";
	added->scale = 1;
	apply_modifiers(added, resolver->spec->modifiers);
	*attr = added;
	return pmu ? place_on(added, pmu, resolver->err) : 0;
}

int pt_event_add(struct pt_resolver *resolver, struct pt_span name, size_t first)
{
	if (resolver->events->attrs.items[first].marks & PT_MARK_CHOSEN_CPUS)
		PT_TRY(pt_attrs_choose_cpus(resolver, first));

	struct pmutrace_events *events = resolver->events;
	const struct pt_event_attr *attr = &events->attrs.items[first];
	struct pt_span shown = resolver->label.at ? resolver->label : name;
	struct pt_event event = { pt_arena_copy(&events->arena, shown.at, shown.length),
				  attr->scale, attr->unit };

	return event.name && pt_vec_push(&events->events, event) ? 0 : pt_no_memory(resolver->err);
}

static uint64_t *config_field(struct pt_attr *attr, unsigned int field)
{
	uint64_t *fields[] = { &attr->config, &attr->config1, &attr->config2, &attr->config3,
			       &attr->config4 };

	return fields[field];
}

/* Spread a value over the bits of a mask, lowest first. False if some of it is left over. */
static bool deposit(uint64_t value, uint64_t mask, uint64_t *bits)
{
	*bits = 0;
	while (mask && value) {
		uint64_t run = mask & ~(mask + (mask & -mask));
		unsigned int shift = __builtin_ctzll(run);
		unsigned int width = 64 - __builtin_clzll(run) - shift;

		*bits |= value << shift & run;
		value = width < 64 ? value >> width : 0;
		mask &= ~run;
	}
	return !value;
}

static int need_number(struct encoder *encoder, const struct pt_term *term)
{
	if (term->is_number)
		return 0;

	struct pt_span value = term->value;
	size_t prefix = value.at[0] == '0' && pt_lower(value.at[1]) == 'x' ? 2 : 0;
	size_t digits = strspn(value.at + prefix, prefix ? "0123456789abcdefABCDEF" : "0123456789");

	if (digits >= 16 && prefix + digits == value.length)
		return fail(encoder, PMUTRACE_E_SYNTAX, value.at,
			    "the number does not fit in 64 bits");
	return fail(encoder, PMUTRACE_E_SYNTAX, value.at,
		    "the term '%.*s' needs a number, not '%.*s'", PT_SPAN(term->name),
		    PT_SPAN(value));
}

/*
 * Whether perf 6.3 may have cut this entry's values to 32 bits. That version lists each box by its
 * full name, so an entry that stands for several boxes is from a later one.
 */
static bool may_be_cut(const struct encoder *encoder)
{
	const struct pt_catalog_event *entry = encoder->written ? NULL : encoder->definition->entry;

	return entry && entry->cut_to_32_bits && !strcmp(entry->where.pmu, encoder->pmu->name);
}

static int apply_format(struct encoder *encoder, const struct pt_pmu_format *format,
			const struct pt_term *term)
{
	uint64_t *field = config_field(&encoder->attr->attr, format->field), bits;

	/* Only a flag may stand alone, as in cpu/event=0x3c,edge/. */
	if (encoder->written && !term->value.at && __builtin_popcountll(format->mask) > 1)
		return fail(encoder, PMUTRACE_E_SYNTAX, term->name.at,
			    "the term '%s' needs a value", format->name);
	PT_TRY(need_number(encoder, term));
	if (may_be_cut(encoder) && __builtin_popcountll(format->mask) > 32)
		return fail(encoder, PMUTRACE_E_UNSUPPORTED, term->name.at,
			    "the term '%s' has %d bits, and this perf cut its values to 32 bits",
			    format->name, __builtin_popcountll(format->mask));
	if (!deposit(term->number, format->mask, &bits))
		return fail(encoder, PMUTRACE_E_INVALID, term->value.at,
			    "the value 0x%" PRIx64 " is too wide for the term '%s' of PMU '%s', "
			    "which has %d bits",
			    term->number, format->name, encoder->pmu->name,
			    __builtin_popcountll(format->mask));
	*field = (*field & ~format->mask) | bits;
	return 0;
}

static int read_ratio(struct encoder *encoder, const struct pt_term *term)
{
	double *ratio = &encoder->attr->ratio_to_prev;

	if (pt_scan_double(term->value.at, ratio) == term->value.at + term->value.length &&
	    *ratio > 0)
		return 0;
	return fail(encoder, PMUTRACE_E_INVALID, term->value.at,
		    "ratio-to-prev needs a number above 0, not '%.*s'", PT_SPAN(term->value));
}

static int apply_common(struct encoder *encoder, enum common_term which, const struct pt_term *term)
{
	struct pt_event_attr *attr = encoder->attr;

	if (which >= TERM_RECORDING)
		return fail(encoder, PMUTRACE_E_UNSUPPORTED, term->name.at,
			    "the term '%.*s' is not supported: how to record is set in options",
			    PT_SPAN(term->name));
	if (!term->value.at && which != TERM_PERCORE)
		return fail(encoder, PMUTRACE_E_SYNTAX, term->name.at,
			    "the term '%.*s' needs a value", PT_SPAN(term->name));
	if (which < TERM_PERIOD) {
		struct pt_pmu_format whole = { common_terms[which], which, UINT64_MAX };

		return apply_format(encoder, &whole, term);
	}
	if (which >= TERM_NAME) {
		if (encoder->written && (which == TERM_NAME || !encoder->resolver->label.at))
			encoder->resolver->label = term->value;
		return 0;
	}
	if (which == TERM_RATIO_TO_PREV)
		return read_ratio(encoder, term);
	if (which == TERM_CPU && !encoder->written)
		return fail(encoder, PMUTRACE_E_UNSUPPORTED, term->name.at,
			    "the term 'cpu' is only for event strings");
	if (which == TERM_CPU) {
		/* pt_event_add() has its value read, once the event has all its attrs. */
		attr->marks |= PT_MARK_CHOSEN_CPUS;
		return 0;
	}
	PT_TRY(need_number(encoder, term));
	if (which == TERM_PERCORE) {
		if (term->number > 1)
			return fail(encoder, PMUTRACE_E_INVALID, term->value.at,
				    "percore is 0 or 1");
		attr->marks = (attr->marks & ~PT_MARK_PERCORE) | (term->number * PT_MARK_PERCORE);
		return 0;
	}
	attr->attr.sample_period = term->number;
	attr->attr.freq = which == TERM_FREQ;
	if (encoder->written)
		attr->marks |= PT_MARK_PERIOD_GIVEN;
	return 0;
}

static int apply_term(struct encoder *encoder, const struct pt_term *term)
{
	const struct pt_pmu_format *format = NULL;

	if (encoder->pmu)
		PT_TRY(pt_pmu_format(encoder->pmu, term->name.at, term->name.length, &format,
				     encoder->resolver->err));
	if (format)
		return apply_format(encoder, format, term);

	enum common_term which = common_term(term->name);

	if (which != TERM_NOT_COMMON)
		return apply_common(encoder, which, term);
	if (!encoder->pmu)
		return fail(encoder, PMUTRACE_E_NOT_FOUND, term->name.at,
			    "unknown term '%.*s': a generic event has no PMU's terms",
			    PT_SPAN(term->name));
	if (encoder->written)
		return pt_unknown_term(encoder->resolver, encoder->pmu, term);
	return fail(encoder, PMUTRACE_E_NOT_FOUND, term->name.at,
		    "unknown term '%.*s' for PMU '%s'", PT_SPAN(term->name), encoder->pmu->name);
}

/* A definition's "core=?" must be written out. */
static int need_parameter(struct encoder *encoder, struct pt_span name)
{
	const struct pt_resolver *resolver = encoder->resolver;
	const char *at = resolver->spec->terms.at;
	struct pt_term term;

	while (at && pt_term_next(resolver->text, &at, &term, NULL) > 0)
		if (term.name.length == name.length && !memcmp(term.name.at, name.at, name.length))
			return 0;
	return fail(encoder, PMUTRACE_E_INVALID, name.at,
		    "the event needs a value for the term '%.*s'", PT_SPAN(name));
}

static int apply_terms(struct encoder *encoder, const char *at)
{
	struct pt_term term;
	int rc;

	while ((rc = pt_term_next(encoder->text, &at, &term, encoder->resolver->err)) > 0) {
		if (encoder->written && term.name.at == encoder->definition->written_at)
			continue;
		if (!encoder->written && !term.is_number && pt_span_is(term.value, "?"))
			PT_TRY(need_parameter(encoder, term.name));
		else
			PT_TRY(apply_term(encoder, &term));
	}
	if (!rc && !encoder->written && *at)
		return fail(encoder, PMUTRACE_E_SYNTAX, at, "expected ',' or the end, not '/'");
	return rc;
}

static void describe(struct pt_event_attr *attr, const struct pt_definition *definition)
{
	const struct pt_catalog_event *entry = definition->entry;
	const struct pt_pmu_alias *alias = definition->alias;

	if (alias) {
		attr->source = "sysfs";
		attr->scale = alias->scale;
		attr->unit = alias->unit;
		attr->marks |= (alias->per_pkg ? PT_MARK_PER_PKG : 0) |
			       (alias->snapshot ? PT_MARK_SNAPSHOT : 0);
	}
	if (!entry)
		return;
	attr->source = entry->source;
	attr->attr.sample_period = entry->period;
	attr->marks |= entry->per_pkg ? PT_MARK_PER_PKG : 0;
	/* One dialect of perf's list repeats the scale from sysfs, but rounded. */
	if (entry->scale != 0 && !(entry->cut_to_32_bits && alias && alias->scale != 1)) {
		attr->scale = entry->scale;
		attr->unit = entry->unit;
	}
}

static int apply_definition(struct encoder *encoder)
{
	const struct pt_catalog_event *entry = encoder->definition->entry;
	const struct pt_pmu_alias *alias = encoder->definition->alias;
	const struct pt_resolver *resolver = encoder->resolver;
	int rc;

	describe(encoder->attr, encoder->definition);
	encoder->text = entry ? entry->terms : alias->terms;
	if (entry && entry->error[0]) {
		rc = pt_catalog_event_fail(entry, resolver->err);
	} else if ((rc = apply_terms(encoder, encoder->text)) >= 0 || rc == PMUTRACE_E_NO_MEMORY) {
		return rc;
	} else {
		if (rc == PMUTRACE_E_SYNTAX)
			pt_error_prefix(resolver->err, "its encoding does not parse");
		if (entry)
			pt_catalog_event_blame(entry, resolver->err);
		else
			pt_error_prefix(resolver->err, "event '%s' in sysfs", alias->name);
	}
	pt_error_position(resolver->err, resolver->spec->text.at - resolver->text);
	return rc;
}

/* Whether the event at hand is the first between a pair of braces. */
static bool opens_group(const struct pt_resolver *resolver)
{
	const char *at = resolver->spec->text.at;

	while (at > resolver->text && pt_is_space(at[-1]))
		at--;
	return at > resolver->text && at[-1] == '{';
}

/*
 * Since Ice Lake, these pseudo-codes mean the slots counter and the fractions that it carries.
 * Grouping moves what is marked, so with :X only a slots that already leads its group is.
 */
static int mark_topdown(struct pt_resolver *resolver, struct pt_event_attr *attr,
			struct pt_pmu *pmu)
{
	uint64_t code = attr->attr.config & 0xffff;
	const struct pt_pmu_alias *slots;

	if (code != PT_SLOTS_CONFIG && (code & ~0x0700ULL) != 0x8000)
		return 0;
	if (resolver->spec->modifiers.bits & PT_MOD_NO_REGROUP &&
	    (code != PT_SLOTS_CONFIG || !opens_group(resolver)))
		return 0;
	PT_TRY(pt_pmu_alias(pmu, "slots", &slots, resolver->err));
	if (slots)
		attr->marks |= code == PT_SLOTS_CONFIG ? PT_MARK_SLOTS : PT_MARK_TOPDOWN;
	return 0;
}

void pt_attr_classify(struct pt_event_attr *attr)
{
	uint32_t type = attr->attr.type;
	bool probe = !strcmp(attr->pmu, "kprobe") || !strcmp(attr->pmu, "uprobe");

	if (!(attr->marks & (PT_MARK_CORE | PT_MARK_UNCORE)) &&
	    (pt_type_is_software(type) || probe || !strcmp(attr->pmu, "msr")))
		attr->marks |= PT_MARK_SOFTWARE;
	if (type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT || probe)
		attr->marks |= PT_MARK_HITS;
	if (pt_attr_is_scheduler(&attr->attr))
		attr->marks |= PT_MARK_KERNEL_ONLY;
	if (attr->tool) {
		attr->unit = "ns";
	} else if (pt_attr_is_clock(&attr->attr)) {
		attr->scale = 1e-6;
		attr->unit = "msec";
	}
}

int pt_attr_encode(struct pt_resolver *resolver, struct pt_event_attr *attr,
		   struct pt_pmu *formats_of, const struct pt_definition *definition)
{
	static const struct pt_definition none;
	struct encoder encoder = { resolver, attr, formats_of, definition ?: &none, NULL, false };

	if (encoder.definition->entry || encoder.definition->alias)
		PT_TRY(apply_definition(&encoder));
	if (resolver->spec->terms.at) {
		encoder.text = resolver->text;
		encoder.written = true;
		PT_TRY(apply_terms(&encoder, resolver->spec->terms.at));
	}
	pt_attr_classify(attr);
	return formats_of && formats_of->is_core ? mark_topdown(resolver, attr, formats_of) : 0;
}
