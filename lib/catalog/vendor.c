// SPDX-License-Identifier: MIT
/* The entries of the kernel's pmu-events tree and of Intel's perfmon, turned into terms. */
#include <inttypes.h>
#include <math.h>

#include "base/ascii.h"
#include "catalog/build.h"

#define VALUE(entry, key) ((entry)->values[PT_KEY_##key])

/* Any other Unit is a PMU whose name starts with "uncore_". */
static const struct {
	const char *unit;
	const char *pmu;
} units[] = {
	{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" },
	{ "QPI LL", "uncore_qpi" }, { "UPI LL", "uncore_upi" },
	{ "iMPH-U", "uncore_arb" }, { "NCU", "uncore_clock" },
	{ "L3PMC", "amd_l3" },	    { "DFPMC", "amd_df" },
	{ "UMCPMC", "amd_umc" },    { "CPU-M-CF", "cpum_cf" },
	{ "CPU-M-SF", "cpum_sf" },  { "PAI-CRYPTO", "pai_crypto" },
	{ "PAI-EXT", "pai_ext" },   { "cpu", "" },
	{ "default_core", "" },
};

/* Units that start like this already are a PMU's name. */
static const char *const whole_names[] = {
	"cpu_", "uncore_", "arm_", "ali_", "amd_", "hisi_", "imx"
};

static const struct {
	enum pt_key key;
	const char *term;
} plain_fields[] = {
	{ PT_KEY_AnyThread, "any" },
	{ PT_KEY_PortMask, "ch_mask" },
	{ PT_KEY_CounterMask, "cmask" },
	{ PT_KEY_EdgeDetect, "edge" },
	{ PT_KEY_Equal, "eq" },
	{ PT_KEY_FCMask, "fc_mask" },
	{ PT_KEY_Invert, "inv" },
	{ PT_KEY_NodeType, "type" },
	{ PT_KEY_RdWrMask, "rdwrmask" },
	{ PT_KEY_EnAllCores, "enallcores" },
	{ PT_KEY_EnAllSlices, "enallslices" },
	{ PT_KEY_SliceId, "sliceid" },
	{ PT_KEY_ThreadMask, "threadmask" },
};

static const struct {
	uint64_t index;
	const char *term;
} msrs[] = {
	{ 0x1a6, "offcore_rsp" },
	{ 0x1a7, "offcore_rsp" },
	{ 0x3f6, "ldlat" },
	{ 0x3f7, "frontend" },
};

/* Intel lists these under made-up codes. Linux puts the real ones on the fixed counters. */
#define FIXED_PERIOD 2000003
static const struct {
	const char *name;
	const char *terms;
} fixed_counters[] = {
	{ "inst_retired.any", "event=0xc0" },
	{ "inst_retired.any_p", "event=0xc0" },
	{ "cpu_clk_unhalted.ref", "event=0x0,umask=0x3" },
	{ "cpu_clk_unhalted.thread", "event=0x3c" },
	{ "cpu_clk_unhalted.core", "event=0x3c" },
	{ "cpu_clk_unhalted.thread_any", "event=0x3c,any=0x1" },
};

/* One entry on its way to becoming an event. */
struct draft {
	struct pt_builder *builder;
	const struct pt_json_entry *entry;
	struct pt_catalog_event *event;
	struct pt_text *terms;
};

static bool is_word(const char *value, const char *word)
{
	return value && !pt_casecmp(value, word);
}

static bool is_unset(const char *value)
{
	return !value || is_word(value, "na") || is_word(value, "null");
}

/*
 * A field as a number; 0 if it is unset. A list such as "0xB7, 0xBB" offers alternatives, and the
 * first is taken.
 */
static uint64_t number(const struct draft *draft, enum pt_key key)
{
	const char *text = draft->entry->values[key];
	uint64_t value = 0;

	if (is_unset(text))
		return 0;

	const char *rest = pt_scan_u64(text, 0, &value);

	while (rest && pt_is_space(*rest))
		rest++;
	if (rest && (!*rest || *rest == ','))
		return value;
	pt_builder_fault(draft->builder, draft->event, PMUTRACE_E_CORRUPT,
			 "%s '%.64s' is not a number of 64 bits", pt_key_name(key), text);
	return 0;
}

static uint64_t shifted(const struct draft *draft, enum pt_key key, unsigned int shift)
{
	uint64_t value = number(draft, key);

	if (value >> (64 - shift))
		pt_builder_fault(draft->builder, draft->event, PMUTRACE_E_CORRUPT,
				 "%s 0x%" PRIx64 " is too wide", pt_key_name(key), value);
	return value << shift;
}

static bool is_true(const struct draft *draft, enum pt_key key)
{
	const char *text = draft->entry->values[key];

	return is_word(text, "true") || (!is_word(text, "false") && number(draft, key));
}

static void add_term(const struct draft *draft, const char *term, uint64_t value)
{
	if (value)
		pt_text_printf(draft->terms, ",%s=0x%" PRIx64, term, value);
}

static void add_code(const struct draft *draft)
{
	const char *term = "event";
	uint64_t code = number(draft, PT_KEY_EventCode) | shifted(draft, PT_KEY_ExtSel, 8);

	if (VALUE(draft->entry, ConfigCode)) {
		term = "config";
		code = number(draft, PT_KEY_ConfigCode);
	} else if (VALUE(draft->entry, EventidCode)) {
		term = "eventid";
		code = number(draft, PT_KEY_EventidCode);
	}
	pt_text_printf(draft->terms, "%s=0x%" PRIx64, term, code);
}

static void add_umask(const struct draft *draft)
{
	uint64_t extension = 0;

	/* Where there are port and function masks, UMaskExt only repeats them. */
	if (!number(draft, PT_KEY_PortMask) && !number(draft, PT_KEY_FCMask))
		extension = shifted(draft, PT_KEY_UMaskExt, 8);
	/* An IIO box has those two masks in the bits where other boxes extend the umask. */
	if (!strcmp(draft->event->where.pmu, "uncore_iio")) {
		add_term(draft, "ch_mask", extension >> 12 & 0xfff);
		add_term(draft, "fc_mask", extension >> 24 & 0x7);
		extension &= ~(uint64_t)0x7fff000;
	}
	add_term(draft, "umask", number(draft, PT_KEY_UMask) | extension);
}

static void add_msr(const struct draft *draft)
{
	uint64_t index = number(draft, PT_KEY_MSRIndex);

	for (size_t i = 0; i < PT_COUNT(msrs); i++)
		if (msrs[i].index == index) {
			add_term(draft, msrs[i].term, number(draft, PT_KEY_MSRValue));
			return;
		}
	if (index)
		pt_builder_fault(draft->builder, draft->event, PMUTRACE_E_UNSUPPORTED,
				 "no term is known for MSRIndex 0x%" PRIx64, index);
}

/* The kernel's Filter is terms. perfmon's names a register, and FILTER_VALUE fills it. */
static void add_filter(const struct draft *draft, bool perfmon)
{
	const char *filter = VALUE(draft->entry, Filter);

	if (is_unset(filter))
		return;
	if (!perfmon || strchr(filter, '='))
		pt_text_printf(draft->terms, ",%s", filter);
	else if (is_word(filter, "Filter1"))
		add_term(draft, "config1", shifted(draft, PT_KEY_FILTER_VALUE, 32));
	else if (number(draft, PT_KEY_FILTER_VALUE))
		pt_builder_fault(draft->builder, draft->event, PMUTRACE_E_UNSUPPORTED,
				 "no term is known for the filter register '%.64s'", filter);
}

static void read_latency(const struct draft *draft)
{
	const char *text = VALUE(draft->entry, RetirementLatencyMean);
	double mean;

	if (is_unset(text))
		return;

	const char *rest = pt_scan_double(text, &mean);

	draft->event->has_latency = rest && !*pt_skip_space(rest) && isfinite(mean) && mean >= 0;
	if (draft->event->has_latency)
		draft->event->latency = mean;
	else
		pt_builder_fault(draft->builder, draft->event, PMUTRACE_E_CORRUPT,
				 "RetirementLatencyMean '%.64s' is not a number from 0 up", text);
}

static bool counter_is(const struct pt_json_entry *entry, const char *kind)
{
	return is_word(VALUE(entry, CounterType), kind) || is_word(VALUE(entry, Counter), kind);
}

static void encode(const struct draft *draft, bool perfmon)
{
	struct pt_catalog_event *event = draft->event;
	bool uncore = pt_skip_prefix(event->where.pmu, "uncore_");

	event->per_pkg = is_true(draft, PT_KEY_PerPkg) || (perfmon && uncore);
	event->period = number(draft, PT_KEY_SampleAfterValue);
	read_latency(draft);
	for (size_t i = 0; i < PT_COUNT(fixed_counters); i++)
		if (!strcmp(event->name, fixed_counters[i].name)) {
			pt_text_puts(draft->terms, fixed_counters[i].terms);
			event->period = FIXED_PERIOD;
			return;
		}
	if (perfmon && uncore && counter_is(draft->entry, "FIXED")) {
		pt_text_puts(draft->terms, "event=0xff");
		return;
	}
	if (perfmon && counter_is(draft->entry, "FREERUN"))
		pt_builder_fault(
			draft->builder, event, PMUTRACE_E_UNSUPPORTED,
			"it is a free-running counter, whose PMU and code perfmon does not give; the kernel's pmu-events tree does");
	add_code(draft);
	add_umask(draft);
	for (size_t i = 0; i < PT_COUNT(plain_fields); i++)
		add_term(draft, plain_fields[i].term, number(draft, plain_fields[i].key));
	add_filter(draft, perfmon);
	add_msr(draft);
}

static char *keep_lower(struct pt_builder *builder, const char *text)
{
	char *copy = pt_builder_keep(builder, text);

	for (char *at = copy; at && *at; at++)
		*at = pt_lower(*at);
	return copy;
}

static const char *pmu_of(struct pt_builder *builder, const struct pt_json_entry *entry,
			  const struct pt_vendor_file *file)
{
	const char *unit = keep_lower(builder, VALUE(entry, Unit));

	if (is_unset(unit))
		return file->core_pmu ? file->core_pmu : "";
	for (size_t i = 0; i < PT_COUNT(units); i++)
		if (is_word(unit, units[i].unit))
			return units[i].pmu;
	for (size_t i = 0; i < PT_COUNT(whole_names); i++)
		if (pt_skip_prefix(unit, whole_names[i]))
			return unit;
	unit = pt_builder_format(builder, "uncore_%s", unit);
	return unit ? unit : "";
}

static const char *description(struct pt_builder *builder, const struct pt_json_entry *entry)
{
	const char *brief = VALUE(entry, BriefDescription);

	return pt_builder_keep(builder, brief ? brief : VALUE(entry, PublicDescription));
}

/* Read ScaleUnit, and return what is wrong with it or with the types of the entry's values. */
static const char *read_scale(struct pt_builder *builder, const struct pt_json_entry *entry,
			      double *scale, const char **unit)
{
	const char *text = VALUE(entry, ScaleUnit);
	double value = 0;

	if (entry->not_text)
		return pt_builder_format(builder, "%s is neither text nor a number of 64 bits",
					 entry->not_text);
	if (!text)
		return NULL;

	const char *rest = pt_scan_double(text, &value);

	/* A comma or a second point means that part of the number was not read. */
	if (!rest || !isfinite(value) || value <= 0 || *rest == ',' || *rest == '.')
		return pt_builder_format(
			builder, "bad ScaleUnit '%.64s': it must be a positive number, then a unit",
			text);
	*scale = value;
	*unit = pt_builder_keep(builder, rest + strspn(rest, " "));
	return NULL;
}

struct pt_catalog_event *pt_builder_event(struct pt_builder *builder,
					  const struct pt_json_entry *entry, const char *name,
					  const char *file)
{
	const char *lower = keep_lower(builder, name);
	struct pt_catalog_event *event = lower ? pt_vec_add(&builder->events) : NULL;

	if (!event) {
		builder->no_memory = true;
		return NULL;
	}
	event->name = lower;
	event->file = file;
	event->description = description(builder, entry);
	event->error = read_scale(builder, entry, &event->scale, &event->unit);
	event->error_code = event->error ? PMUTRACE_E_CORRUPT : 0;
	event->deprecated =
		is_true(&(struct draft){ builder, entry, event, NULL }, PT_KEY_Deprecated);
	return event;
}

struct pt_catalog_metric *pt_builder_metric(struct pt_builder *builder,
					    const struct pt_json_entry *entry, const char *file)
{
	struct pt_catalog_metric metric = {
		.name = pt_builder_keep(builder, VALUE(entry, MetricName)),
		.expression = pt_builder_keep(builder, VALUE(entry, MetricExpr)),
		.threshold = pt_builder_keep(builder, VALUE(entry, MetricThreshold)),
		.groups = pt_builder_keep(builder, VALUE(entry, MetricGroup)),
		.constraint = pt_builder_keep(builder, VALUE(entry, MetricConstraint)),
		.description = description(builder, entry),
		.scale = 1,
		.file = file,
	};

	metric.error = read_scale(builder, entry, &metric.scale, &metric.unit);
	if (!metric.error && !metric.expression)
		metric.error = "it has no MetricExpr";
	builder->no_memory |= !pt_vec_push(&builder->metrics, metric);
	return builder->no_memory ? NULL : &builder->metrics.items[builder->metrics.count - 1];
}

void pt_builder_nameless(struct pt_builder *builder, const char *file, size_t index)
{
	builder->summary.nameless++;
	pt_log(builder->ctx, builder->cpuid ? PMUTRACE_LOG_DEBUG : PMUTRACE_LOG_INFO,
	       "%s: entry %zu: left out, as it names no event or metric", file, index + 1);
}

/*
 * Fill the entry's missing fields from the standard entry that its ArchStdEvent names. False if
 * there is no such entry.
 */
static bool inherit(struct pt_json_entry *entry, const struct pt_vendor_file *file)
{
	const char *name = VALUE(entry, ArchStdEvent);

	for (size_t i = file->standard_count; i--;) {
		const struct pt_json_entry *standard = &file->standard[i];

		if (!is_word(VALUE(standard, EventName), name) &&
		    !is_word(VALUE(standard, MetricName), name))
			continue;
		for (size_t key = 0; key < PT_KEY_COUNT; key++)
			if (!entry->values[key])
				entry->values[key] = standard->values[key];
		if (!entry->not_text)
			entry->not_text = standard->not_text;
		return true;
	}
	return false;
}

/* "x86/skylakex/uncore-cache.json" is about "uncore cache". */
static const char *topic_of(struct pt_builder *builder, const char *file)
{
	const char *slash = strrchr(file, '/');
	char *topic = pt_builder_keep(builder, slash ? slash + 1 : file);

	for (char *at = topic; at && *at; at++)
		if (*at == '-')
			*at = ' ';
		else if (!pt_casecmp(at, ".json"))
			*at = '\0';
	return topic;
}

void pt_builder_vendor_list(struct pt_builder *builder, const struct pt_json_list *list,
			    const struct pt_vendor_file *file)
{
	const char *name = pt_builder_keep(builder, file->name);
	const char *topic = topic_of(builder, file->name);
	PT_AUTO_TEXT struct pt_text terms = { 0 };

	for (size_t i = 0; i < list->count && !builder->no_memory; i++) {
		struct pt_json_entry entry;
		struct pt_catalog_metric *metric;
		struct pt_catalog_event *event;

		pt_json_list_get(list, i, &entry);
		builder->summary.entries++;

		bool orphan = VALUE(&entry, ArchStdEvent) && !inherit(&entry, file);

		if (orphan && !VALUE(&entry, EventName))
			VALUE(&entry, EventName) = VALUE(&entry, ArchStdEvent);
		if (!VALUE(&entry, EventName) && !VALUE(&entry, MetricName)) {
			pt_builder_nameless(builder, file->name, i);
			continue;
		}

		struct pt_catalog_unit where = { pmu_of(builder, &entry, file),
						 pt_builder_keep(builder, VALUE(&entry, Compat)) };

		if (VALUE(&entry, MetricName) &&
		    (metric = pt_builder_metric(builder, &entry, name)))
			metric->where = where;
		if (!VALUE(&entry, EventName) ||
		    !(event = pt_builder_event(builder, &entry, VALUE(&entry, EventName), name)))
			continue;
		if (orphan)
			pt_builder_fault(builder, event, PMUTRACE_E_CORRUPT,
					 "its ArchStdEvent is in no JSON file beside the map file");
		event->where = where;
		event->topic = topic;
		pt_text_clear(&terms);
		encode(&(struct draft){ builder, &entry, event, &terms },
		       list->has_header || VALUE(&entry, UMaskExt) || VALUE(&entry, FILTER_VALUE));
		event->terms = pt_builder_keep(builder, terms.data);
		builder->no_memory |= terms.failed;
	}
}
