// SPDX-License-Identifier: MIT
/* The entries of `perf list -j`. */
#include "base/ascii.h"
#include "base/intern.h"
#include "catalog/builtin.h"
#include "catalog/build.h"

#define VALUE(entry, key) ((entry)->values[PT_KEY_##key])

struct capture {
	struct pt_builder *builder;
	const char *file;
	/*
	 * perf 6.3 cuts values to 32 bits, and the list gives no version. This is set by anything
	 * that only a later perf writes.
	 */
	bool newer;
	struct pt_intern encoded; /* the names that have an encoding */
	struct pt_intern metrics; /* the core type and name of each of the builder's metrics */
};

bool pt_is_perf_list(const struct pt_json_list *list)
{
	for (size_t i = 0; i < list->count && !list->has_header; i++) {
		struct pt_json_entry entry;

		pt_json_list_get(list, i, &entry);
		if (VALUE(&entry, EventType) || VALUE(&entry, Encoding))
			return true;
		if (VALUE(&entry, EventCode) || VALUE(&entry, UMask))
			break;
	}
	return false;
}

static bool type_starts(const struct pt_json_entry *entry, const char *words)
{
	const char *type = VALUE(entry, EventType);

	return type && !pt_ncasecmp(type, words, strlen(words));
}

static bool shows_newer_perf(const struct pt_json_entry *entry)
{
	const char *topic = VALUE(entry, Topic);

	return VALUE(entry, MetricThreshold) ||
	       (type_starts(entry, "Raw") && VALUE(entry, Encoding)) ||
	       (type_starts(entry, "Hardware cache") && topic && !pt_casecmp(topic, "cache"));
}

/*
 * Entries to leave out: help text, as for raw codes, and tracepoints, whose ids hold for one boot
 * only.
 */
static bool is_not_a_name(const struct pt_json_entry *entry)
{
	return type_starts(entry, "Raw") || type_starts(entry, "Hardware breakpoint") ||
	       type_starts(entry, "Tracepoint") || type_starts(entry, "SDT");
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (pt_is_alpha(text[length]) || pt_is_digit(text[length]) ||
	       (text[length] && strchr("_-.", text[length])))
		length++;
	return length;
}

/* Read "name" or "name=value", and return what follows; NULL if it is neither. */
static const char *read_term(struct capture *capture, const char *at,
			     struct pt_catalog_event *event, struct pt_text *terms)
{
	const char *end = at + word_length(at);
	uint64_t value = 1;

	if (end == at)
		return NULL;
	if (end[0] == '=' && end[1] == '?')
		end += 2;
	else if (*end == '=' && !(end = pt_scan_u64(end + 1, 0, &value)))
		return NULL;
	capture->newer |= value > UINT32_MAX;
	if (pt_skip_prefix(at, "period=")) {
		event->period = value;
		return end;
	}
	if (terms->size)
		pt_text_putc(terms, ',');
	pt_text_add(terms, at, end - at);
	return end;
}

static void read_encoding(struct capture *capture, const char *encoding,
			  struct pt_catalog_event *event)
{
	struct pt_builder *builder = capture->builder;
	PT_AUTO_TEXT struct pt_text terms = { 0 };
	size_t length = word_length(encoding);
	const char *at = length && encoding[length] == '/' ? encoding + length : NULL;

	if (at) {
		event->where.pmu = pt_builder_format(builder, "%.*s", (int)length, encoding);
		do
			at = read_term(capture, at + 1, event, &terms);
		while (at && *at == ',');
	}
	if (!at || strcmp(at, "/") != 0)
		pt_builder_fault(builder, event, PMUTRACE_E_CORRUPT,
				 "its encoding '%.200s' does not parse", encoding);
	event->terms = pt_builder_keep(builder, terms.data);
	builder->no_memory |= terms.failed;
}

/* "cpu/mem-loads/" is mem-loads. */
static const char *bare_name(struct pt_builder *builder, const char *name)
{
	const char *slash = name ? strchr(name, '/') : NULL;

	if (!slash || !slash[1] || slash[strlen(slash) - 1] != '/')
		return name;
	return pt_builder_format(builder, "%.*s", (int)strlen(slash) - 2, slash + 1);
}

static void add_event(struct capture *capture, const struct pt_json_entry *entry, const char *name)
{
	struct pt_builder *builder = capture->builder;
	struct pt_builtin builtin;

	/* A generic name needs no encoding, and must not be hidden by an entry that has none. */
	if (!VALUE(entry, Encoding) && pt_builtin_find(name, &builtin)) {
		builder->summary.repeated++;
		return;
	}

	struct pt_catalog_event *event = pt_builder_event(builder, entry, name, capture->file);

	if (!event)
		return;
	event->topic = pt_builder_keep(builder, VALUE(entry, Topic));
	if (!VALUE(entry, Encoding)) {
		pt_builder_fault(builder, event, PMUTRACE_E_UNSUPPORTED,
				 "perf lists it with no encoding");
		return;
	}
	read_encoding(capture, VALUE(entry, Encoding), event);
	builder->no_memory |=
		pt_intern_add(&capture->encoded, event->name, strlen(event->name)) == PT_NONE;
}

/* perf gives a hybrid metric no Unit, but most name their core type in the expression. */
static const char *core_type(const char *expression)
{
	bool core = strstr(expression, "cpu_core@"), atom = strstr(expression, "cpu_atom@");

	if (core == atom)
		return "";
	return core ? "cpu_core" : "cpu_atom";
}

/* A metric comes once for each of its groups, or under its own name if it has none. */
static void add_metric(struct capture *capture, const struct pt_json_entry *entry)
{
	struct pt_builder *builder = capture->builder;
	struct pt_catalog_metric *metric = pt_builder_metric(builder, entry, capture->file);

	if (!metric)
		return;
	if (!metric->expression)
		metric->expression = "";
	if (metric->groups && !strcmp(metric->groups, metric->name))
		metric->groups = NULL;
	metric->where.pmu = VALUE(entry, Unit) && pt_skip_prefix(VALUE(entry, Unit), "cpu_") ?
				    pt_builder_keep(builder, VALUE(entry, Unit)) :
				    core_type(metric->expression);

	const char *key = builder->no_memory ? NULL :
					       pt_builder_format(builder, "%s/%s",
								 metric->where.pmu, metric->name);
	uint32_t number = key ? pt_intern_add(&capture->metrics, key, strlen(key)) : PT_NONE;

	builder->no_memory |= number == PT_NONE;
	if (number == PT_NONE || number == builder->metrics.count - 1)
		return;

	struct pt_catalog_metric *first = &builder->metrics.items[number];

	if (strcmp(first->expression, metric->expression) != 0)
		first->error =
			"perf lists two expressions for it, and not which core type has which";
	else if (!first->groups)
		first->groups = metric->groups;
	else if (metric->groups && strlen(first->groups) < 4096)
		first->groups = pt_builder_format(builder, "%s;%s", first->groups, metric->groups);
	builder->metrics.count--;
	builder->summary.repeated++;
}

/*
 * Once the whole list is read: mark whether values may be cut, and drop each entry with no encoding
 * whose name also has one.
 */
static void settle_events(struct capture *capture)
{
	struct pt_builder *builder = capture->builder;
	size_t kept = 0;

	pt_vec_for_each (event, &builder->events) {
		event->cut_to_32_bits = !capture->newer;
		if (!event->where.pmu && event->error_code == PMUTRACE_E_UNSUPPORTED &&
		    pt_intern_find(&capture->encoded, event->name, strlen(event->name)) != PT_NONE)
			builder->summary.repeated++;
		else
			builder->events.items[kept++] = *event;
	}
	builder->events.count = kept;
}

void pt_builder_perf_list(struct pt_builder *builder, const struct pt_json_list *list,
			  const char *file)
{
	struct capture capture = { .builder = builder, .file = file };

	for (size_t i = 0; i < list->count && !builder->no_memory; i++) {
		struct pt_json_entry entry;

		pt_json_list_get(list, i, &entry);
		builder->summary.entries++;
		capture.newer |= shows_newer_perf(&entry);

		const char *name = bare_name(builder, VALUE(&entry, EventName));
		const char *alias = bare_name(builder, VALUE(&entry, EventAlias));

		if (VALUE(&entry, MetricName)) {
			add_metric(&capture, &entry);
		} else if (!name || is_not_a_name(&entry)) {
			pt_builder_nameless(builder, file, i);
		} else {
			add_event(&capture, &entry, name);
			if (alias && pt_casecmp(alias, name))
				add_event(&capture, &entry, alias);
		}
	}
	settle_events(&capture);
	pt_intern_free(&capture.encoded);
	pt_intern_free(&capture.metrics);
}
