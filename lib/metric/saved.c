// SPDX-License-Identifier: MIT
/* Counts that were saved as the lines of `perf stat -j`. */
#include <json.h>
#include <pmutrace/counters.h>

#include "base/ascii.h"
#include "base/file.h"
#include "event/resolve.h"
#include "metric/metrics.h"

#define MAX_FILE ((size_t)256 << 20)
#define MAX_LINE 65536
#define MAX_DEPTH 16

enum field {
	EVENT,
	VALUE,
	UNIT,
	RUNTIME,
	PERCENT,
	PMU,
	SOURCES,
	GAP,
	INTERVAL,
	FIRST_PLACE
};

/* From FIRST_PLACE on, they tell apart the parts of one total. */
static const char *const fields[] = {
	"event",   "counter-value", "unit",	"event-runtime", "pcnt-running", "pmu",
	"sources", "gap",	    "interval", "cpu",		 "core",	 "cluster",
	"cache",   "die",	    "socket",	"node",		 "thread",	 "cgroup",
};

/* One event's count in one interval and place. */
struct part {
	uint32_t key;
	bool idle; /* it was not counted because nothing ran there */
	struct pt_reading reading;
};

struct loader {
	const struct pmutrace_metrics *metrics;
	struct json_tokener *tokener;
	struct pt_intern places; /* numbered as parts are */
	PT_VEC(struct part) parts;
	double *scales; /* for each key, what perf multiplied it by; 0 until it is known */
	size_t counts; /* lines that have an event */
	bool any_whole; /* some count other than a time is not of user space alone */
	bool drop_u; /* take those that are for the events without the modifier */
	struct pt_text key;
	struct pmutrace_error **err;
};

static int get_fields(struct json_object *object, const char *values[PT_COUNT(fields)],
		      struct pmutrace_error **err)
{
	struct json_object_iter member;

	json_object_object_foreachC(object, member)
	{
		for (size_t i = 0; member.val && i < PT_COUNT(fields); i++) {
			if (pt_casecmp(member.key, fields[i]))
				continue;
			if (json_object_is_type(member.val, json_type_object) ||
			    json_object_is_type(member.val, json_type_array))
				return pt_fail(err, PMUTRACE_E_CORRUPT,
					       "\"%s\" is neither text nor a number", fields[i]);
			values[i] = json_object_get_string(member.val);
			if (!values[i])
				return pt_no_memory(err);
		}
	}
	return 0;
}

/* A field that is absent leaves the number alone. */
static int get_number(const char *const *values, enum field field, double *number,
		      struct pmutrace_error **err)
{
	const char *text = values[field];

	if (!text)
		return 0;

	const char *end = pt_scan_double(text + strspn(text, " "), number);

	if (!end || end[strspn(end, " ")] || *number < 0)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "\"%s\" is '%.64s', not a number from 0 up",
			       fields[field], text);
	return 0;
}

static int get_part(const char *const *values, struct part *part, struct pmutrace_error **err)
{
	struct pt_reading *reading = &part->reading;
	double percent = -1, runtime = 0, sources = 0;

	if (!values[VALUE])
		return pt_fail(err, PMUTRACE_E_CORRUPT, "the event has no \"counter-value\"");
	PT_TRY(get_number(values, PERCENT, &percent, err));
	PT_TRY(get_number(values, RUNTIME, &runtime, err));
	PT_TRY(get_number(values, SOURCES, &sources, err));
	if (sources > UINT32_MAX || sources != (uint32_t)sources)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "\"sources\" is not a number of boxes");
	reading->sources = (uint32_t)sources;
	if (!pt_casecmp(values[VALUE], "<not supported>")) {
		reading->status = PMUTRACE_COUNT_UNSUPPORTED;
	} else if (!pt_casecmp(values[VALUE], "<not counted>")) {
		reading->status = PMUTRACE_COUNT_NOT_COUNTED;
		part->idle = percent >= 100;
	} else {
		PT_TRY(get_number(values, VALUE, &reading->count, err));
		reading->status = percent >= 0 && percent < 100 ? PMUTRACE_COUNT_ESTIMATED :
								  PMUTRACE_COUNT_EXACT;
		if (values[GAP] && !pt_casecmp(values[GAP], "true"))
			reading->status = PMUTRACE_COUNT_ESTIMATED;
		if (percent == 0 && runtime == 0 && reading->count == 0)
			reading->status = PMUTRACE_COUNT_NOT_COUNTED;
	}
	return 0;
}

/* perf prints a count times its event's scale, but formulas are written for the bare count. */
static int find_scale(const struct loader *loader, const char *name, const char *unit,
		      double *scale)
{
	struct pmutrace_context *ctx = loader->metrics->ctx;

	*scale = !pt_casecmp(unit, "msec") ? 1e-6 : 1;
	if (*scale != 1 || !pt_casecmp(unit, "ns"))
		return 0;

	PT_AUTO_EVENTS struct pmutrace_events *events = pt_events_new(ctx);
	struct pt_resolve_options options = { .never_run_perf = true };
	int rc = events ? pt_events_append(events, name, &options, NULL) : PMUTRACE_E_NO_MEMORY;

	if (rc == PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(loader->err);
	if (!rc && !pt_casecmp(events->events.items->unit, unit) && events->events.items->scale > 0)
		*scale = events->events.items->scale;
	else
		pt_log(ctx, PMUTRACE_LOG_WARNING,
		       "%s is in %.64s, whose scale is not known here: it is taken as a bare count",
		       name, unit);
	return 0;
}

/* The length of the ":u", or of the "u" after a PMU's terms, with which a key ends. */
static size_t user_suffix(const struct pt_text *key)
{
	const char *end = key->data + key->size - PT_MIN(key->size, 2);

	return !strcmp(end, ":u") ? 2 : !strcmp(end, "/u");
}

static int add_count(struct loader *loader, const char *const *values)
{
	struct pt_text *key = &loader->key;
	struct part part = { 0 };

	PT_TRY(get_part(values, &part, loader->err));
	loader->counts++;
	pt_input_key(key, values[PMU] ?: "", values[EVENT]);
	if (key->failed)
		return pt_no_memory(loader->err);
	loader->any_whole |= !user_suffix(key) && !pt_is_time(values[EVENT]);
	if (loader->drop_u) {
		if (!user_suffix(key))
			return 0;
		key->size -= user_suffix(key);
		key->data[key->size] = '\0';
	}
	part.key = pt_intern_find(&loader->metrics->keys, key->data, key->size);
	if (part.key == PT_NONE)
		return 0;
	if (values[UNIT] && *values[UNIT]) {
		double *scale = &loader->scales[part.key];

		if (*scale == 0)
			PT_TRY(find_scale(loader, strchr(key->data, ' ') + 1, values[UNIT], scale));
		part.reading.count /= *scale;
	}

	/* A time is the same in every place. */
	size_t end = pt_is_time(values[EVENT]) ? FIRST_PLACE : PT_COUNT(fields);

	for (size_t i = INTERVAL; i < end; i++)
		pt_text_printf(key, "\n%s", values[i] ?: "");

	uint32_t number =
		key->failed ? PT_NONE : pt_intern_add(&loader->places, key->data, key->size);

	if (number == PT_NONE ||
	    (number == loader->parts.count && !pt_vec_push(&loader->parts, part)))
		return pt_no_memory(loader->err);
	/* An event is repeated once for each group that it was in. */
	if (loader->parts.items[number].reading.status > PMUTRACE_COUNT_ESTIMATED &&
	    part.reading.status <= PMUTRACE_COUNT_ESTIMATED)
		loader->parts.items[number] = part;
	return 0;
}

static void put_object(struct json_object **object)
{
	json_object_put(*object);
}

static int read_line(struct loader *loader, const char *line, size_t length)
{
	const char *values[PT_COUNT(fields)] = { 0 };

	if (length > MAX_LINE)
		return pt_fail(loader->err, PMUTRACE_E_LIMIT, "it has more than %d bytes",
			       MAX_LINE);
	if (*line != '{')
		return pt_fail(loader->err, PMUTRACE_E_CORRUPT,
			       "it is not a JSON object, as `perf stat -j` writes");
	json_tokener_reset(loader->tokener);
	errno = 0;

	PT_CLEANUP(put_object)
	struct json_object *object = json_tokener_parse_ex(loader->tokener, line, (int)length);
	enum json_tokener_error fault = json_tokener_get_error(loader->tokener);

	/* json-c may drop a value that it had no memory for, and report success. */
	if (errno == ENOMEM)
		return pt_no_memory(loader->err);
	if (!object || json_tokener_get_parse_end(loader->tokener) < length)
		return pt_fail(loader->err,
			       fault == json_tokener_error_depth ? PMUTRACE_E_LIMIT :
								   PMUTRACE_E_CORRUPT,
			       "bad JSON: %s",
			       object			      ? "more follows its end" :
			       fault == json_tokener_continue ? "it is cut short" :
								json_tokener_error_desc(fault));
	PT_TRY(get_fields(object, values, loader->err));
	/* A line with no event holds a metric. */
	if (!values[EVENT] && values[VALUE])
		return pt_fail(loader->err, PMUTRACE_E_CORRUPT, "the count has no \"event\"");
	return values[EVENT] ? add_count(loader, values) : 0;
}

static int read_lines(struct loader *loader, const char *path, const struct pt_text *text)
{
	const char *end = text->data + text->size;
	size_t number = 1;

	for (const char *at = text->data, *stop; at < end; at = stop + 1, number++) {
		for (stop = at; stop < end && *stop != '\n' && (*stop != '\r' || stop[1] == '\n');)
			stop++;
		at = pt_skip_prefix(at, "\xef\xbb\xbf") ?: at;
		while (at < stop && pt_is_space(*at))
			at++;

		int rc = at == stop || *at == '#' ? 0 : read_line(loader, at, stop - at);

		if (rc) {
			pt_error_prefix(loader->err, "%s: line %zu", path, number);
			pt_error_position(loader->err, at - text->data);
			return rc;
		}
	}
	return loader->counts ? 0 :
				pt_fail(loader->err, PMUTRACE_E_CORRUPT, "%s has no counts", path);
}

/* A total lacks a value if any part does, except where nothing ran. */
static void sum_parts(const struct loader *loader, struct pt_reading *totals)
{
	pt_vec_for_each (part, &loader->parts) {
		struct pt_reading *total = &totals[part->key];

		if (part->idle)
			continue;
		total->count += part->reading.count;
		total->status = PT_MAX(total->status, part->reading.status);
		total->sources = PT_MAX(total->sources, part->reading.sources);
	}
	pt_vec_for_each (part, &loader->parts)
		if (!totals[part->key].status)
			totals[part->key] = part->reading;
}

static void free_loader(struct loader *loader)
{
	if (loader->tokener)
		json_tokener_free(loader->tokener);
	pt_intern_free(&loader->places);
	pt_vec_free(&loader->parts);
	pt_text_free(&loader->key);
	free(loader->scales);
}

PT_EXPORT int pmutrace_metrics_evaluate_file(const struct pmutrace_metrics *metrics,
					     const char *path, struct pmutrace_metric_value *values,
					     size_t value_size, size_t capacity,
					     struct pmutrace_error **error)
{
	PT_REQUIRE(error, metrics && path);
	PT_TRY(pt_metrics_check_output(metrics, values, value_size, capacity, error));

	size_t keys = metrics->keys.all.count + 1;
	PT_AUTOFREE struct pt_reading *totals = calloc(keys, sizeof(*totals));
	PT_AUTO_TEXT struct pt_text text = { 0 };
	PT_CLEANUP(free_loader)
	struct loader loader = { metrics, json_tokener_new_ex(MAX_DEPTH),
				 .scales = calloc(keys, sizeof(double)), .err = error };

	if (!totals || !loader.tokener || !loader.scales)
		return pt_no_memory(error);
	PT_TRY(pt_file_read(AT_FDCWD, path, MAX_FILE, &text, error));
	PT_TRY(read_lines(&loader, path, &text));
	/* For an ordinary user, perf stat and pmutrace-stat add :u to every event. */
	if (!loader.any_whole) {
		size_t matched = loader.parts.count;

		loader.drop_u = true;
		PT_TRY(read_lines(&loader, path, &text));
		if (loader.parts.count > matched)
			pt_log(metrics->ctx, PMUTRACE_LOG_WARNING,
			       "%s counts user space only (:u), and so do the metrics", path);
	}
	sum_parts(&loader, totals);
	return pt_metrics_run(metrics, totals, true, values, value_size, error);
}
