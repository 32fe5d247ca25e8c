// SPDX-License-Identifier: MIT
/* Adding the runs in an output of pmutrace-stat -j to a comparison. */
#include <math.h>
#include <pmutrace/counters.h>

#include "analysis/diff.h"
#include "base/ascii.h"
#include "metric/stat_lines.h"

/* An event's value in each run, summed over its CPUs, threads and intervals. */
struct event_total {
	const char *unit;
	bool incomplete; /* some part of it was not counted */
	PT_VEC(double) runs; /* NaN for a run in which nothing was counted */
};

struct stat_file {
	const char *wanted; /* the one event to take, or NULL */
	struct pt_intern names; /* numbered as the totals are */
	PT_VEC(struct event_total) totals;
	struct pt_intern parts; /* of each line: its event and which part of the total it is */
	PT_VEC(uint32_t) repeats; /* by part: how many lines have had it */
	struct pt_text name;
	struct pt_arena units;
};

static void free_file(struct stat_file *file)
{
	pt_vec_for_each (total, &file->totals)
		pt_vec_free(&total->runs);
	pt_intern_free(&file->names);
	pt_vec_free(&file->totals);
	pt_intern_free(&file->parts);
	pt_vec_free(&file->repeats);
	pt_text_free(&file->name);
	pt_arena_free(&file->units);
}

static bool is_wanted(const char *event, const char *wanted)
{
	size_t length = wanted ? strlen(wanted) : 0;

	return !wanted || (!pt_ncasecmp(event, wanted, length) && strchr(":/", event[length]));
}

/* An event that was counted twice, as in two groups, is "NAME #2" the second time. */
static struct event_total *find_total(struct stat_file *file, const struct pt_stat_line *line)
{
	struct pt_text *name = &file->name;

	pt_text_clear(name);
	pt_text_printf(name, "%s\n%s%s", line->event, line->pmu, line->part);

	uint32_t part =
		name->failed ? PT_NONE : pt_intern_add(&file->parts, name->data, name->size);

	if (part == PT_NONE || (part == file->repeats.count && !pt_vec_add(&file->repeats)))
		return NULL;
	pt_text_clear(name);
	pt_text_puts(name, line->event);
	if (++file->repeats.items[part] > 1)
		pt_text_printf(name, " #%u", file->repeats.items[part]);

	uint32_t at = name->failed ? PT_NONE : pt_intern_add(&file->names, name->data, name->size);

	if (at == PT_NONE || (at == file->totals.count && !pt_vec_add(&file->totals)))
		return NULL;
	return &file->totals.items[at];
}

static int add_line(void *data, const struct pt_stat_line *line, struct pmutrace_error **err)
{
	struct stat_file *file = data;

	if (!is_wanted(line->event, file->wanted))
		return 0;

	struct event_total *total = find_total(file, line);
	bool in_ms = !pt_casecmp(line->unit, "msec");
	size_t count = line->run_count ?: 1;

	if (total && !total->unit)
		total->unit = pt_arena_strdup(&file->units, in_ms ? "ns" : line->unit);
	if (!total || !total->unit)
		return pt_no_memory(err);
	if (line->reading.status > PMUTRACE_COUNT_ESTIMATED) {
		total->incomplete |= !line->idle;
		return 0;
	}
	if (total->runs.count && total->runs.count != count)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "%s has %zu runs here, and %zu above",
			       line->event, count, total->runs.count);
	for (size_t i = 0; i < count; i++) {
		double value = line->run_count ? line->runs[i] : line->reading.count;

		if (i == total->runs.count && !pt_vec_push(&total->runs, NAN))
			return pt_no_memory(err);
		if (value > (double)UINT64_MAX)
			return pt_fail(err, PMUTRACE_E_CORRUPT, "%s is above 2^64", line->event);
		if (!isnan(value))
			total->runs.items[i] =
				fmax(total->runs.items[i], 0) + value * (in_ms ? PT_NS_PER_MS : 1);
	}
	return 0;
}

static int check_units(const struct pmutrace_diff *diff, const char *path,
		       const struct stat_file *file, struct pmutrace_error **err)
{
	for (size_t i = 0; i < file->totals.count; i++) {
		const struct pt_interned *name = &file->names.all.items[i];
		const struct event_total *total = &file->totals.items[i];
		uint32_t row = pt_intern_find(&diff->names, name->bytes, name->size);
		const char *earlier = row == PT_NONE ? NULL : diff->rows.items[row].unit;

		if (earlier && total->runs.count && pt_casecmp(earlier, total->unit))
			return pt_fail(err, PMUTRACE_E_INVALID,
				       "%s: %s is in '%s' here, and in '%s' in an earlier file",
				       path, name->bytes, total->unit, earlier);
	}
	return 0;
}

static bool add_runs(struct pmutrace_diff *diff, uint32_t side, const struct stat_file *file)
{
	diff->kind = PT_DIFF_COUNTS;
	diff->inputs[side]++;
	for (size_t i = 0; i < file->totals.count; i++) {
		const struct event_total *total = &file->totals.items[i];
		struct pt_diff_row *row = pt_diff_row(diff, file->names.all.items[i].bytes);

		if (!row)
			return false;
		if (total->incomplete || !total->runs.count)
			continue;
		row->unit = row->unit ?: pt_arena_strdup(&diff->strings, total->unit);
		if (!row->unit)
			return false;
		pt_vec_for_each (value, &total->runs)
			if (!isnan(*value) && !pt_vec_push(&row->values[side], *value))
				return false;
	}
	return true;
}

int pt_diff_add_counts(struct pmutrace_diff *diff, uint32_t side, const char *path,
		       const struct pt_text *text, const struct pmutrace_analysis_options *options,
		       struct pmutrace_error **err)
{
	PT_CLEANUP(free_file) struct stat_file file = { .wanted = options->event };

	PT_TRY(pt_stat_lines_read(path, text, add_line, &file, err));
	PT_TRY(pt_diff_accepts(diff, PT_DIFF_COUNTS, err));
	if (options->flags || options->by || options->start_ns || options->end_ns ||
	    options->span || options->comm || options->pid_count || options->tid_count ||
	    options->symfs || options->clock_hz)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "%s holds counts, of which only an event can be chosen", path);
	if (!file.totals.count)
		return pt_fail(err, PMUTRACE_E_NOT_FOUND, "%s has no event '%s'", path,
			       file.wanted);
	PT_TRY(check_units(diff, path, &file, err));
	diff->failed = !add_runs(diff, side, &file);
	return diff->failed ? pt_no_memory(err) : 0;
}
