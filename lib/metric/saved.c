// SPDX-License-Identifier: MIT
/* Counts that were saved as the lines of `perf stat -j`. */
#include <pmutrace/counters.h>

#include "base/ascii.h"
#include "base/file.h"
#include "event/resolve.h"
#include "metric/latency.h"
#include "metric/stat_lines.h"

/* One event's count in one interval and place. */
struct part {
	uint32_t key;
	bool idle; /* it was not counted because nothing ran there */
	bool is_latency;
	struct pt_reading reading;
};

struct loader {
	const struct pmutrace_metrics *metrics;
	struct pt_intern places; /* the event, interval and place of each of parts, in its order */
	PT_VEC(struct part) parts;
	double *scales; /* for each key, what perf multiplied it by; 0 until it is known */
	bool any_whole; /* some count other than a time is not of user space alone */
	bool drop_u; /* second pass: let EVENT:u serve formulas that name EVENT */
	struct pt_text key;
	struct pmutrace_error **err;
};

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

static int add_count(void *data, const struct pt_stat_line *line, struct pmutrace_error **err)
{
	struct loader *loader = data;
	struct pt_text *key = &loader->key;
	struct part part = { .idle = line->idle,
			     .is_latency = pt_is_latency(line->event),
			     .reading = line->reading };

	pt_input_key(key, line->pmu, line->event);
	if (key->failed)
		return pt_no_memory(loader->err);
	loader->any_whole |= !user_suffix(key) && !pt_is_time(line->event) && !part.is_latency;
	if (loader->drop_u) {
		if (!user_suffix(key))
			return 0;
		key->size -= user_suffix(key);
		key->data[key->size] = '\0';
	}
	part.key = pt_intern_find(&loader->metrics->keys, key->data, key->size);
	if (part.key == PT_NONE)
		return 0;
	if (*line->unit) {
		double *scale = &loader->scales[part.key];

		if (*scale == 0)
			PT_TRY(find_scale(loader, strchr(key->data, ' ') + 1, line->unit, scale));
		part.reading.count /= *scale;
	}
	pt_text_puts(key, line->part);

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

/* A total lacks a value if any part does, except where nothing ran. */
static void sum_parts(const struct loader *loader, struct pt_reading *totals)
{
	pt_vec_for_each (part, &loader->parts) {
		struct pt_reading *total = &totals[part->key];

		if (part->idle)
			continue;
		/* A latency is a mean. perf gives it for one CPU, and 0 for the others. */
		if (!part->is_latency)
			total->count += part->reading.count;
		else if (part->reading.count > 0)
			total->count += (part->reading.count - total->count) / ++total->counters;
		total->status = PT_MAX(total->status, part->reading.status);
		total->sources = PT_MAX(total->sources, part->reading.sources);
	}
	pt_vec_for_each (part, &loader->parts)
		if (!totals[part->key].status)
			totals[part->key] = part->reading;
}

static void free_loader(struct loader *loader)
{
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
	struct loader loader = { metrics, .scales = calloc(keys, sizeof(double)), .err = error };

	if (!totals || !loader.scales)
		return pt_no_memory(error);
	PT_TRY(pt_file_read(AT_FDCWD, path, PT_STAT_MAX_FILE, &text, error));
	PT_TRY(pt_stat_lines_read(path, &text, add_count, &loader, error));
	/* For an ordinary user, perf stat and pmutrace-stat add :u to every event. */
	if (!loader.any_whole) {
		size_t matched = loader.parts.count;

		loader.drop_u = true;
		PT_TRY(pt_stat_lines_read(path, &text, add_count, &loader, error));
		if (loader.parts.count > matched)
			pt_log(metrics->ctx, PMUTRACE_LOG_WARNING,
			       "%s counts user space only (:u), and so do the metrics", path);
	}
	sum_parts(&loader, totals);
	return pt_metrics_run(metrics, totals, true, values, value_size, error);
}
