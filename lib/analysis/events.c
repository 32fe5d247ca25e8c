// SPDX-License-Identifier: MIT
/* The records of one event, narrowed as the other questions are. */
#include <pmutrace/timeline.h>

#include "analysis/question.h"
#include "base/ascii.h"
#include "reader/events_table.h"

/* A time for which a thread was inside the chosen spans. */
struct inside {
	int64_t tid;
	uint64_t start, end;
};

struct narrowing {
	uint64_t start, end;
	char *comm;
	struct pt_map pids, tids;
	bool has_span;
	PT_VEC(struct inside) insides; /* by thread and then by time, and none overlaps another */
};

static void free_narrowing(void *data)
{
	struct narrowing *narrowing = data;

	free(narrowing->comm);
	pt_map_free(&narrowing->pids);
	pt_map_free(&narrowing->tids);
	pt_vec_free(&narrowing->insides);
	free(narrowing);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct inside *a = left, *b = right;

	return PT_COMPARE(a->tid, b->tid) ?: PT_COMPARE(a->start, b->start);
}

/* For bsearch(), with a moment as the key. */
static int against_inside(const void *key, const void *item)
{
	const struct inside *moment = key, *inside = item;

	return PT_COMPARE(moment->tid, inside->tid) ?:
		       (moment->start > inside->end) - (moment->start < inside->start);
}

static bool has_name(struct pmutrace_reader *reader, const struct pmutrace_record *record,
		     int32_t tid, const char *pattern)
{
	const char *name = NULL;

	return tid >= 0 &&
	       !pt_reader_task_name_at(reader, record->buffer, tid, record->time, &name, NULL) &&
	       name && (!strcmp(name, pattern) || pt_glob(pattern, name, false));
}

static bool keeps(const void *data, struct pmutrace_reader *reader,
		  const struct pmutrace_record *record)
{
	const struct narrowing *narrowing = data;
	struct inside moment = { record->tid, record->time };
	/* A thread whose process is unknown stands as its own. */
	int32_t pid = record->pid < 0 ? record->tid : record->pid;

	if (record->time < narrowing->start || record->time > narrowing->end)
		return false;
	if ((narrowing->pids.count || narrowing->tids.count) &&
	    pt_map_get(&narrowing->pids, pid) == PT_NONE &&
	    pt_map_get(&narrowing->tids, record->tid) == PT_NONE)
		return false;
	if (narrowing->has_span &&
	    !(narrowing->insides.count &&
	      bsearch(&moment, narrowing->insides.items, narrowing->insides.count, sizeof(moment),
		      against_inside)))
		return false;
	return !narrowing->comm || has_name(reader, record, record->tid, narrowing->comm) ||
	       has_name(reader, record, pid, narrowing->comm);
}

static void merge_insides(struct narrowing *narrowing)
{
	struct inside *last = narrowing->insides.items;

	pt_vec_sort(&narrowing->insides, by_thread_and_time);
	pt_vec_for_each (next, &narrowing->insides) {
		if (next->tid == last->tid && next->start <= last->end)
			last->end = PT_MAX(last->end, next->end);
		else
			*++last = *next;
	}
	narrowing->insides.count = last ? last + 1 - narrowing->insides.items : 0;
}

static void free_cursor(struct pmutrace_cursor **cursor)
{
	pmutrace_cursor_free(*cursor);
}

static int take_spans(struct narrowing *narrowing, struct pmutrace_table *spans,
		      struct pmutrace_error **err)
{
	PT_AUTOFREE struct pmutrace_cell *cells = calloc(spans->width, sizeof(*cells));
	PT_CLEANUP(free_cursor) struct pmutrace_cursor *cursor = NULL;
	size_t tid, start, duration, got;

	if (!cells)
		return pt_no_memory(err);
	PT_TRY(pmutrace_table_find_column(spans, "tid", &tid, err));
	PT_TRY(pmutrace_table_find_column(spans, "start_ns", &start, err));
	PT_TRY(pmutrace_table_find_column(spans, "duration_ns", &duration, err));
	PT_TRY(pmutrace_cursor_open(spans, &cursor, err));
	for (;;) {
		PT_TRY(pmutrace_cursor_read(cursor, cells, sizeof(*cells), spans->width, &got,
					    err));
		if (!got)
			break;

		struct inside span = { cells[tid].integer, cells[start].integer, UINT64_MAX };

		if (cells[duration].type != PMUTRACE_CELL_NULL)
			span.end = span.start + cells[duration].integer;
		if (!pt_vec_push(&narrowing->insides, span))
			return pt_no_memory(err);
	}
	merge_insides(narrowing);
	return 0;
}

static int find_spans(struct narrowing *narrowing, struct pmutrace_reader *const *readers,
		      size_t count, const struct pmutrace_analysis_options *options,
		      struct pmutrace_error **err)
{
	struct pmutrace_analysis_options named = { sizeof(named), .span = options->span,
						   .job = options->job };
	PT_AUTO_TABLE struct pmutrace_table *spans = NULL;

	for (size_t i = 0; i < count; i++)
		if (!readers[i]->opened.name)
			return pt_fail(
				err, PMUTRACE_E_UNSUPPORTED,
				"choosing records by span takes two readings, so it needs files");
	PT_TRY(pmutrace_timeline_read(readers, count, PMUTRACE_VIEW_SPANS, &named, &spans, err));
	narrowing->has_span = true;
	return take_spans(narrowing, spans, err);
}

static int narrow(struct narrowing *narrowing, struct pmutrace_reader *const *readers, size_t count,
		  const struct pmutrace_analysis_options *options, struct pmutrace_error **err)
{
	bool got = !options->comm || (narrowing->comm = strdup(options->comm));

	narrowing->start = options->start_ns;
	narrowing->end = options->end_ns ?: UINT64_MAX;
	for (size_t i = 0; i < options->pid_count; i++)
		got &= pt_map_set(&narrowing->pids, options->pids[i], 0);
	for (size_t i = 0; i < options->tid_count; i++)
		got &= pt_map_set(&narrowing->tids, options->tids[i], 0);
	if (!got)
		return pt_no_memory(err);
	return options->span ? find_spans(narrowing, readers, count, options, err) : 0;
}

static int check_clock(const struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	pt_vec_for_each (buffer, &reader->buffers)
		if (buffer->cpu_count && !(buffer->flags & PMUTRACE_BUFFER_NANOSECONDS))
			return pt_fail(
				err, PMUTRACE_E_INVALID,
				"times cannot be chosen on the clock %s, which does not count "
				"nanoseconds",
				buffer->clock);
	return 0;
}

PT_EXPORT int pmutrace_reader_narrowed_table(struct pmutrace_reader *const *readers, size_t count,
					     const char *event,
					     const struct pmutrace_analysis_options *options,
					     struct pmutrace_table **table,
					     struct pmutrace_error **err)
{
	struct pmutrace_analysis_options ours;

	PT_REQUIRE(err, readers && count && event && table);
	PT_TRY(pt_question_options(&ours, options, PT_UNGROUPED, err));
	if (ours.flags || ours.symfs || ours.clock_hz ||
	    (ours.event && strcmp(ours.event, event) != 0))
		return pt_fail(
			err, PMUTRACE_E_INVALID,
			"the records of an event can be narrowed only by time, span and task");
	for (size_t i = 0; i < count; i++) {
		PT_REQUIRE(err, readers[i]);
		if (ours.start_ns || ours.end_ns)
			PT_TRY(check_clock(readers[i], err));
	}

	struct pmutrace_reader_table_options listing = { sizeof(listing), .job = ours.job };
	struct pt_record_test test = { keeps, free_narrowing, calloc(1, sizeof(struct narrowing)) };

	if (!test.data)
		return pt_no_memory(err);

	int rc = narrow(test.data, readers, count, &ours, err);

	if (rc) {
		free_narrowing(test.data);
		return rc;
	}
	return pt_events_table(readers, count, event, &listing, &test, table, err);
}
