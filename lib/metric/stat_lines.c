// SPDX-License-Identifier: MIT
#include "metric/stat_lines.h"

#include <json.h>
#include <math.h>
#include <pmutrace/counters.h>

#include "base/ascii.h"

#define MAX_LINE (1 << 20)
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

/* The keys of a line. Those from FIRST_PLACE on say where it was counted, such as on which CPU. */
static const char *const fields[] = {
	"event",   "counter-value", "unit",	"event-runtime", "pcnt-running", "pmu",
	"sources", "gap",	    "interval", "cpu",		 "core",	 "cluster",
	"cache",   "die",	    "socket",	"node",		 "thread",	 "cgroup",
};

struct line_reader {
	struct json_tokener *tokener;
	pt_stat_visit *visit;
	void *data;
	size_t counts; /* lines that have an event */
	struct pt_text part;
	PT_VEC(double) runs;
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
static int get_number(const char *text, const char *field, double *number,
		      struct pmutrace_error **err)
{
	if (!text)
		return 0;

	const char *end = pt_scan_double(text + strspn(text, " "), number);

	if (!end || end[strspn(end, " ")] || *number < 0)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "\"%s\" is '%.64s', not a number from 0 up",
			       field, text);
	return 0;
}

static int get_reading(const char *const *values, struct pt_stat_line *line,
		       struct pmutrace_error **err)
{
	struct pt_reading *reading = &line->reading;
	double percent = -1, runtime = 0, sources = 0;

	if (!values[VALUE])
		return pt_fail(err, PMUTRACE_E_CORRUPT, "the event has no \"counter-value\"");
	PT_TRY(get_number(values[PERCENT], fields[PERCENT], &percent, err));
	PT_TRY(get_number(values[RUNTIME], fields[RUNTIME], &runtime, err));
	PT_TRY(get_number(values[SOURCES], fields[SOURCES], &sources, err));
	if (sources > UINT32_MAX || sources != (uint32_t)sources)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "\"sources\" is not a number of boxes");
	reading->sources = (uint32_t)sources;
	if (!pt_casecmp(values[VALUE], "<not supported>")) {
		reading->status = PMUTRACE_COUNT_UNSUPPORTED;
	} else if (!pt_casecmp(values[VALUE], "<not counted>")) {
		reading->status = PMUTRACE_COUNT_NOT_COUNTED;
		line->idle = percent >= 100;
	} else {
		PT_TRY(get_number(values[VALUE], fields[VALUE], &reading->count, err));
		reading->status = percent >= 0 && percent < 100 ? PMUTRACE_COUNT_ESTIMATED :
								  PMUTRACE_COUNT_EXACT;
		if (values[GAP] && !pt_casecmp(values[GAP], "true"))
			reading->status = PMUTRACE_COUNT_ESTIMATED;
		if (percent == 0 && runtime == 0 && reading->count == 0)
			reading->status = PMUTRACE_COUNT_NOT_COUNTED;
	}
	return 0;
}

static int get_runs(struct line_reader *reader, struct json_object *object)
{
	struct json_object *list = NULL;
	struct json_object_iter member;

	json_object_object_foreachC(object, member)
	{
		if (!pt_casecmp(member.key, "runs"))
			list = member.val;
	}
	reader->runs.count = 0;
	if (list && !json_object_is_type(list, json_type_array))
		return pt_fail(reader->err, PMUTRACE_E_CORRUPT, "\"runs\" is not a list");
	for (size_t i = 0; list && i < json_object_array_length(list); i++) {
		struct json_object *item = json_object_array_get_idx(list, i);
		const char *text = item ? json_object_get_string(item) : NULL;
		double value = NAN;

		PT_TRY(get_number(text, "runs", &value, reader->err));
		if ((item && !text) || !pt_vec_push(&reader->runs, value))
			return pt_no_memory(reader->err);
	}
	return 0;
}

static int visit_count(struct line_reader *reader, struct json_object *object,
		       const char *const *values)
{
	struct pt_stat_line line = { values[EVENT], values[PMU] ?: "", values[UNIT] ?: "" };
	size_t end = pt_is_time(line.event) ? FIRST_PLACE : PT_COUNT(fields);

	PT_TRY(get_reading(values, &line, reader->err));
	PT_TRY(get_runs(reader, object));
	pt_text_clear(&reader->part);
	for (size_t i = INTERVAL; i < end; i++)
		pt_text_printf(&reader->part, "\n%s", values[i] ?: "");
	if (reader->part.failed)
		return pt_no_memory(reader->err);
	line.part = reader->part.data;
	line.runs = reader->runs.items;
	line.run_count = reader->runs.count;
	reader->counts++;
	return reader->visit(reader->data, &line, reader->err);
}

static void put_object(struct json_object **object)
{
	json_object_put(*object);
}

static int read_line(struct line_reader *reader, const char *line, size_t length)
{
	const char *values[PT_COUNT(fields)] = { 0 };

	if (length > MAX_LINE)
		return pt_fail(reader->err, PMUTRACE_E_LIMIT, "it has more than %d bytes",
			       MAX_LINE);
	if (*line != '{')
		return pt_fail(reader->err, PMUTRACE_E_CORRUPT,
			       "it is not a JSON object, as `perf stat -j` writes");
	json_tokener_reset(reader->tokener);
	errno = 0;

	PT_CLEANUP(put_object)
	struct json_object *object = json_tokener_parse_ex(reader->tokener, line, (int)length);
	enum json_tokener_error fault = json_tokener_get_error(reader->tokener);

	/* json-c may drop a value that it had no memory for, and report success. */
	if (errno == ENOMEM)
		return pt_no_memory(reader->err);
	if (!object || json_tokener_get_parse_end(reader->tokener) < length)
		return pt_fail(reader->err,
			       fault == json_tokener_error_depth ? PMUTRACE_E_LIMIT :
								   PMUTRACE_E_CORRUPT,
			       "bad JSON: %s",
			       object			      ? "more follows its end" :
			       fault == json_tokener_continue ? "it is cut short" :
								json_tokener_error_desc(fault));
	PT_TRY(get_fields(object, values, reader->err));
	/* A line with no event holds a metric. */
	if (!values[EVENT] && values[VALUE])
		return pt_fail(reader->err, PMUTRACE_E_CORRUPT, "the count has no \"event\"");
	return values[EVENT] ? visit_count(reader, object, values) : 0;
}

static int read_lines(struct line_reader *reader, const char *path, const struct pt_text *text)
{
	const char *end = text->data + text->size;
	size_t number = 1;

	for (const char *at = text->data, *stop; at < end; at = stop + 1, number++) {
		for (stop = at; stop < end && *stop != '\n' && (*stop != '\r' || stop[1] == '\n');)
			stop++;
		at = pt_skip_prefix(at, "\xef\xbb\xbf") ?: at;
		while (at < stop && pt_is_space(*at))
			at++;

		int rc = at == stop || *at == '#' ? 0 : read_line(reader, at, stop - at);

		if (rc) {
			pt_error_prefix(reader->err, "%s: line %zu", path, number);
			pt_error_position(reader->err, at - text->data);
			return rc;
		}
	}
	return reader->counts ? 0 :
				pt_fail(reader->err, PMUTRACE_E_CORRUPT, "%s has no counts", path);
}

static void free_reader(struct line_reader *reader)
{
	if (reader->tokener)
		json_tokener_free(reader->tokener);
	pt_text_free(&reader->part);
	pt_vec_free(&reader->runs);
}

int pt_stat_lines_read(const char *path, const struct pt_text *text, pt_stat_visit *visit,
		       void *data, struct pmutrace_error **err)
{
	PT_CLEANUP(free_reader)
	struct line_reader reader = { json_tokener_new_ex(MAX_DEPTH), visit, data, .err = err };

	return reader.tokener ? read_lines(&reader, path, text) : pt_no_memory(err);
}
