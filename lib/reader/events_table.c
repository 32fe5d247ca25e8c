// SPDX-License-Identifier: MIT
#include "reader/events_table.h"

#include <inttypes.h>

#include "base/job.h"
#include "base/text.h"
#include "reader/events_cells.h"

/* Records read at a time. Each column goes through them again, so they should stay in the cache. */
#define RECORDS 256
/* Their data in bytes, times the columns, that one run may have: fields can overlap. */
#define RUN_BYTES (32 << 20)
/* The longest list of events that a hint gives. */
#define HINT_BYTES 300

/* What every pass starts from. */
struct source {
	size_t count;
	struct pmutrace_reader **readers; /* clones, which are never read; else the caller's */
	struct pt_event_match *matches;
	struct pt_event_columns columns;
	struct pt_record_test test;
	struct pmutrace_job *job;
};

/* One reader in a pass. */
struct input {
	struct pmutrace_reader *reader;
	const struct pt_event_match *match;
	const struct pt_field **fields; /* for each column */
	/* The reader's own choice of events, which it gets back when the pass ends. */
	struct pt_map selected;
	bool ended;
	size_t next, count; /* of the records that wait to become rows */
	struct pmutrace_record records[RECORDS];
};

struct pass {
	const struct source *source;
	uint64_t lost, uncounted_losses;
	size_t count;
	struct input inputs[];
};

static int hold(struct pmutrace_reader *reader, struct pmutrace_reader **held,
		struct pmutrace_error **err)
{
	if (reader->opened.name)
		return pmutrace_reader_clone(reader, held, err);
	*held = pt_reader_ref(reader);
	return 0;
}

static int open_input(struct input *input, const struct pt_event_columns *columns,
		      struct pmutrace_error **err)
{
	struct pt_selection *selection = &input->reader->selection;

	input->fields = calloc(columns->all.count, sizeof(void *));
	if (!input->fields)
		return pt_no_memory(err);
	for (size_t i = 0; i < columns->all.count; i++)
		input->fields[i] =
			pt_event_column_field(&columns->all.items[i], input->match->format);
	/* A reader that seeks passes over the other events far faster than this file could. */
	if (!input->reader->ops->seek)
		return 0;
	selection->events = input->match->events;
	selection->active = true;
	return pmutrace_reader_seek(input->reader, 0, err);
}

static int open_pass(void *data, void **made, struct pmutrace_error **err)
{
	const struct source *source = data;
	struct pass *pass = *made =
		calloc(1, sizeof(*pass) + source->count * sizeof(*pass->inputs));

	if (!pass)
		return pt_no_memory(err);
	pass->source = source;
	for (size_t i = 0; i < source->count; i++) {
		struct input *input = &pass->inputs[pass->count];

		if (!source->matches[i].events.count)
			continue;
		PT_TRY(hold(source->readers[i], &input->reader, err));
		pass->count++;
		input->match = &source->matches[i];
		input->selected = input->reader->selection.events;
		input->reader->selection.events = (struct pt_map){ 0 };
		PT_TRY(open_input(input, &source->columns, err));
	}
	return 0;
}

static void close_pass(void *data)
{
	struct pass *pass = data;

	for (struct input *input = pass->inputs; input < pass->inputs + pass->count; input++) {
		input->reader->selection.events = input->selected;
		pmutrace_reader_free(input->reader);
		free(input->fields);
	}
	free(pass);
}

static bool wants(struct pass *pass, struct input *input, const struct pmutrace_record *record)
{
	const struct pt_record_test *test = &pass->source->test;

	if (pt_unlikely(record->type == PMUTRACE_RECORD_LOST)) {
		if (record->flags & PMUTRACE_RECORD_UNCOUNTED)
			pass->uncounted_losses++;
		else
			pass->lost += record->period;
	}
	return (record->type == PMUTRACE_RECORD_TRACE || record->type == PMUTRACE_RECORD_SAMPLE) &&
	       (input->reader->ops->seek || pt_selects(&input->match->events, record->event)) &&
	       (!test->keeps || test->keeps(test->data, input->reader, record));
}

/* Afterwards a record waits, or the input has ended. */
static int refill(struct pass *pass, struct input *input, struct pmutrace_error **err)
{
	while (input->next == input->count && !input->ended) {
		size_t got, kept = 0;

		PT_TRY(pt_job_step(pass->source->job, 0, 0, err));
		PT_TRY(pmutrace_reader_read(input->reader, input->records, sizeof(*input->records),
					    RECORDS, 0, &got, err));
		/* A reader that seeks gives only the event, so nearly always all are kept. */
		if (input->reader->ops->seek && !pass->source->test.keeps)
			while (kept < got && input->records[kept].type == PMUTRACE_RECORD_TRACE)
				kept++;
		for (size_t i = kept; i < got; i++)
			if (wants(pass, input, &input->records[i]))
				input->records[kept++] = input->records[i];
		input->ended = !got;
		input->next = 0;
		input->count = kept;
	}
	return 0;
}

/* Add the input's waiting records up to that time, or as many of them as the batch can take. */
static int add_run(const struct source *source, struct input *input, uint64_t until,
		   struct pt_rows *rows, struct pmutrace_error **err)
{
	struct pt_batch *batch = rows->batch;
	struct pt_event_run run = { input->reader, input->records + input->next, 0, batch->count };
	size_t most = PT_MIN(input->count - input->next, batch->capacity - batch->count);

	for (size_t bytes = 0; run.count < most && run.records[run.count].time <= until &&
			       bytes * batch->width < RUN_BYTES;)
		bytes += run.records[run.count++].data_size;
	for (size_t i = 0; i < batch->width; i++)
		PT_TRY(pt_event_column_fill(&batch->columns[i], source->columns.cells.items[i],
					    input->fields[i], &run, err));
	input->next += run.count;
	pt_rows_advance(rows, run.count);
	return 0;
}

static void note_gaps(const struct pass *pass, struct pt_rows *rows)
{
	size_t damage = 0;

	for (size_t i = 0; i < pass->count; i++)
		damage += pass->inputs[i].reader->damage.count;
	if (pass->lost || pass->uncounted_losses)
		pt_rows_note(rows,
			     "Rows may be missing: the kernel lost %s%" PRIu64
			     " records, of any event.",
			     pass->uncounted_losses ? "more than " : "", pass->lost);
	if (damage)
		pt_rows_note(rows, "Rows may be missing: %zu damaged part%s could not be read.",
			     damage, damage > 1 ? "s" : "");
}

static int next_rows(void *data, struct pt_rows *rows, bool *done, struct pmutrace_error **err)
{
	struct pass *pass = data;
	struct input *first = NULL;
	uint64_t earliest = UINT64_MAX, second = UINT64_MAX;

	for (struct input *input = pass->inputs; input < pass->inputs + pass->count; input++) {
		PT_TRY(refill(pass, input, err));
		if (input->ended)
			continue;

		uint64_t time = input->records[input->next].time;

		second = PT_MIN(second, PT_MAX(time, earliest));
		if (!first || time < earliest) {
			first = input;
			earliest = time;
		}
	}
	if (first)
		return add_run(pass->source, first, second, rows, err);
	note_gaps(pass, rows);
	*done = true;
	return 0;
}

static void free_source(void *data)
{
	struct source *source = data;

	for (size_t i = 0; i < source->count; i++) {
		pmutrace_reader_free(source->readers[i]);
		pt_map_free(&source->matches[i].events);
	}
	if (source->test.free)
		source->test.free(source->test.data);
	pt_event_columns_free(&source->columns);
	pmutrace_job_free(source->job);
	free(source->readers);
	free(source->matches);
	free(source);
}

static void free_source_at(struct source **source)
{
	if (*source)
		free_source(*source);
}

/* The hint names the events, unless they are many: a file may describe all of a kernel's. */
static int refuse_event(struct pmutrace_reader *const *readers, size_t count, const char *event,
			struct pmutrace_error **err)
{
	PT_AUTOFREE struct pt_event_list list = { 0 };
	PT_AUTO_TEXT struct pt_text names = { 0 };

	if (count == 1)
		PT_TRY(pt_reader_list_events(readers[0], &list, err));
	/* Every trace describes ftrace's own events, recorded or not. */
	pt_vec_for_each (known, &list.all)
		if (strcmp(known->system, "ftrace") != 0 && names.size <= HINT_BYTES)
			pt_text_printf(&names, "%s%s", names.size ? ", " : "", known->name);
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, 0, -1, "the source has no event '%s'", event);
	if (names.size && names.size <= HINT_BYTES && !names.failed)
		pt_error_hint(err, "its events include %s", names.data);
	return PMUTRACE_E_NOT_FOUND;
}

static int find_event(struct source *source, struct pmutrace_reader *const *readers, size_t count,
		      const char *event, struct pmutrace_error **err)
{
	bool found = false;

	source->readers = calloc(count, sizeof(void *));
	source->matches = calloc(count, sizeof(*source->matches));
	if (!source->readers || !source->matches)
		return pt_no_memory(err);
	source->count = count;
	for (size_t i = 0; i < count; i++) {
		PT_REQUIRE(err, readers[i]);
		PT_TRY(hold(readers[i], &source->readers[i], err));
		PT_TRY(pt_event_match_find(source->readers[i], event, &source->matches[i], err));
		found |= source->matches[i].events.count > 0;
	}
	return found ? 0 : refuse_event(readers, count, event, err);
}

static int make_table(struct source **source, struct pmutrace_table **table,
		      struct pmutrace_error **err)
{
	static const struct pt_producer producer = { open_pass, next_rows, close_pass,
						     free_source };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	bool lazy = true;

	PT_TRY(pt_table_new((*source)->columns.all.items, (*source)->columns.all.count, &made,
			    err));
	for (size_t i = 0; i < (*source)->count; i++) {
		pt_table_add_origin(made, &(*source)->readers[i]->origin);
		lazy &= (*source)->readers[i]->opened.name != NULL;
	}
	pt_table_set_producer(made, &producer, pt_take(*source));
	if (!lazy)
		PT_TRY(pt_table_collect(made, err));
	return pt_table_finish(&made, table, err);
}

int pt_events_table(struct pmutrace_reader *const *readers, size_t count, const char *event,
		    const struct pmutrace_reader_table_options *options,
		    const struct pt_record_test *test, struct pmutrace_table **table,
		    struct pmutrace_error **err)
{
	PT_CLEANUP(free_source_at) struct source *source = calloc(1, sizeof(*source));
	struct pmutrace_reader_table_options chosen;

	if (!source) {
		if (test && test->free)
			test->free(test->data);
		return pt_no_memory(err);
	}
	if (test)
		source->test = *test;
	PT_REQUIRE(err, count && event && table);
	PT_TRY(pt_options(&chosen, options, 0, err));
	PT_REQUIRE(err, chosen.fields || !chosen.field_count);
	source->job = pt_job_ref(chosen.job);
	PT_TRY(find_event(source, readers, count, event, err));
	PT_TRY(pt_event_columns_plan(&source->columns, source->readers, source->matches, count,
				     chosen.fields, chosen.field_count, err));
	return make_table(&source, table, err);
}

PT_EXPORT int pmutrace_reader_table(struct pmutrace_reader *reader, const char *event,
				    const struct pmutrace_reader_table_options *options,
				    struct pmutrace_table **table, struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader && event && table);
	return pt_events_table(&reader, 1, event, options, NULL, table, error);
}
