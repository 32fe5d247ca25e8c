// SPDX-License-Identifier: MIT
/*
 * A table in Prometheus's text format. The samples of a family must stand together, and the rows
 * come key by key, so each family's lines are gathered apart and joined at the end.
 */
#include "table/prometheus.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/printable.h"
#include "codec/json.h"
#include "table/cursor.h"
#include "table/prometheus_name.h"

/* A histogram's bounds are these powers of two of nanoseconds: from 128 ns to 69 s. */
#define FIRST_POWER 7
#define BOUNDS 30

struct histogram {
	struct pt_text labels;
	uint64_t below[BOUNDS], count;
	double sum_ns;
	bool open;
};

struct exposer {
	const struct pmutrace_table *table;
	const struct pmutrace_cell *cells; /* of the row in hand */
	bool terminal;
	bool failed; /* memory ran out */
	struct pt_intern names; /* numbers the families */
	PT_VEC(struct pt_text) families;
	struct pt_intern seen; /* each series so far, as its name and labels */
	PT_VEC(uint32_t) twins; /* how many rows each of those has had */
	char *first_subject;
	struct pt_text name, labels;
	struct histogram histogram;
};

/* A column that the table lacks is null. */
static const struct pmutrace_cell *cell_of(const struct exposer *exposer, const char *name)
{
	static const struct pmutrace_cell null;

	for (size_t i = 0; name && i < exposer->table->width; i++)
		if (!strcmp(exposer->table->columns[i].name, name))
			return &exposer->cells[i];
	return &null;
}

static const char *text_of(const struct exposer *exposer, const char *name)
{
	return cell_of(exposer, name)->text ?: "";
}

/* Help has no quotes around it, and leaves those within it alone. */
static void add_escaped(struct exposer *exposer, struct pt_text *out, const char *text, bool quoted)
{
	PT_AUTO_TEXT struct pt_text shown = { 0 };

	if (exposer->terminal) {
		pt_printable_puts(&shown, text);
		exposer->failed |= shown.failed;
		text = shown.failed ? "" : shown.data;
	}
	for (; *text; text++) {
		if (*text == '\\' || *text == '\n' || (*text == '"' && quoted))
			pt_text_putc(out, '\\');
		pt_text_putc(out, *text == '\n' ? 'n' : *text);
	}
}

/* Each label has a comma before it. To Prometheus, an empty one is none. */
static void make_labels(struct exposer *exposer, const char *without)
{
	struct pt_text *labels = &exposer->labels;

	pt_text_clear(labels);
	pt_text_puts(labels, "");
	for (size_t i = 0; i < exposer->table->width; i++) {
		const struct pmutrace_column *column = &exposer->table->columns[i];
		const struct pmutrace_cell *cell = &exposer->cells[i];

		if ((column->flags & (PMUTRACE_COLUMN_KEY | PMUTRACE_COLUMN_DETAIL)) !=
			    PMUTRACE_COLUMN_KEY ||
		    !cell->type || (cell->text && !*cell->text) ||
		    (without && !strcmp(column->name, without)))
			continue;
		pt_text_printf(labels, ",%s=\"", column->name);
		if (cell->text)
			add_escaped(exposer, labels, cell->text, true);
		else if (cell->type == PMUTRACE_CELL_UNSIGNED)
			pt_text_printf(labels, "%" PRIu64, (uint64_t)cell->integer);
		else
			pt_text_printf(labels, "%" PRId64, cell->integer);
		pt_text_putc(labels, '"');
	}
	exposer->failed |= labels->failed;
}

/* The lines of the family with the name in hand. NULL if memory ran out. */
static struct pt_text *family(struct exposer *exposer, const char *type, const char *help,
			      const char *unit)
{
	const struct pt_text *name = &exposer->name;
	uint32_t index = name->failed || exposer->failed ?
				 PT_NONE :
				 pt_intern_add(&exposer->names, name->data, name->size);

	if (index < exposer->families.count)
		return &exposer->families.items[index];

	struct pt_text *lines = index == PT_NONE ? NULL : pt_vec_add(&exposer->families);

	exposer->failed |= !lines;
	if (!lines)
		return NULL;
	pt_text_printf(lines, "# HELP %s %s%s", name->data, help, *unit ? ", in " : "");
	add_escaped(exposer, lines, unit, false);
	pt_text_printf(lines, ".\n# TYPE %s %s\n", name->data, type);
	return lines;
}

/* Prometheus refuses a series that comes twice, so a later row with the same key gets one more
 * label. */
static void tell_apart(struct exposer *exposer, struct pt_text *labels)
{
	PT_AUTOFREE char *series = pt_format("%s%s", exposer->name.data, labels->data);
	uint32_t index = series ? pt_intern_add(&exposer->seen, series, strlen(series)) : PT_NONE;

	if (index == PT_NONE || (index == exposer->twins.count && !pt_vec_push(&exposer->twins, 0)))
		exposer->failed = true;
	else if (exposer->twins.items[index]++)
		pt_text_printf(labels, ",twin=\"%u\"", exposer->twins.items[index]);
	exposer->failed |= labels->failed;
}

static void add_sample(const struct exposer *exposer, struct pt_text *lines, const char *suffix,
		       const char *labels, double value)
{
	pt_text_printf(lines, "%s%s", exposer->name.data, suffix);
	if (*labels)
		pt_text_printf(lines, "{%s}", labels + 1);
	pt_text_putc(lines, ' ');
	pt_json_double(&(struct pt_json){ lines }, value);
	pt_text_putc(lines, '\n');
}

static void add_bucket(const struct exposer *exposer, struct pt_text *lines, const char *labels,
		       size_t bound)
{
	const struct histogram *histogram = &exposer->histogram;

	pt_text_printf(lines, "%s_bucket{%s%sle=\"", exposer->name.data, labels + (*labels != '\0'),
		       *labels ? "," : "");
	if (bound < BOUNDS)
		pt_json_fixed(&(struct pt_json){ lines }, INT64_C(1) << (FIRST_POWER + bound), 9);
	else
		pt_text_puts(lines, "+Inf");
	pt_text_printf(lines, "\"} %" PRIu64 "\n",
		       bound < BOUNDS ? histogram->below[bound] : histogram->count);
}

static void end_histogram(struct exposer *exposer, const struct pt_series *series)
{
	struct histogram *histogram = &exposer->histogram;

	if (!histogram->open)
		return;
	pt_prometheus_name(&exposer->name, series->name, "", "seconds", false);

	struct pt_text *lines = family(exposer, "histogram", series->help, "");

	if (lines)
		tell_apart(exposer, &histogram->labels);
	if (exposer->failed)
		return;
	for (size_t bound = 0; bound <= BOUNDS; bound++)
		add_bucket(exposer, lines, histogram->labels.data, bound);
	if (series->sum)
		add_sample(exposer, lines, "_sum", histogram->labels.data,
			   histogram->sum_ns / PT_NS_PER_S);
	add_sample(exposer, lines, "_count", histogram->labels.data, (double)histogram->count);
	pt_text_clear(&histogram->labels);
	*histogram = (struct histogram){ histogram->labels };
}

static void add_to_histogram(struct exposer *exposer, const struct pt_series *series,
			     uint64_t count)
{
	struct histogram *histogram = &exposer->histogram;
	int64_t low = cell_of(exposer, series->low)->integer;

	if (histogram->open && strcmp(histogram->labels.data, exposer->labels.data) != 0)
		end_histogram(exposer, series);
	if (!histogram->open)
		pt_text_puts(&histogram->labels, exposer->labels.data);
	exposer->failed |= histogram->labels.failed;
	histogram->open = true;
	histogram->count += count;
	histogram->sum_ns += cell_of(exposer, series->sum)->real;
	for (size_t bound = 0; bound < BOUNDS; bound++)
		histogram->below[bound] += low < INT64_C(1) << (FIRST_POWER + bound) ? count : 0;
}

static bool has_sample(const struct exposer *exposer, const struct pt_series *series,
		       const struct pmutrace_cell *cell)
{
	if (!cell->type ||
	    (series->once && strcmp(text_of(exposer, exposer->table->exposition->subject),
				    exposer->first_subject) != 0))
		return false;
	if (series->kind != PT_SERIES_FLAG)
		return true;
	return series->equal_to ? !strcmp(cell->text, series->equal_to) : cell->integer;
}

static void add_value(struct exposer *exposer, const struct pt_series *series,
		      const struct pmutrace_cell *cell)
{
	const struct pmutrace_table *table = exposer->table;
	const char *subject =
		series->by_subject ? text_of(exposer, table->exposition->subject) : "";
	const char *unit = series->by_subject && table->exposition->unit ?
				   text_of(exposer, table->exposition->unit) :
				   table->columns[cell - exposer->cells].unit;
	struct pt_base_unit base = pt_base_unit_of(unit);
	bool counter = series->kind == PT_SERIES_TOTAL && table->totals_rise &&
		       (!series->total_if || cell_of(exposer, series->total_if)->type);

	pt_prometheus_name(&exposer->name, series->name, subject, base.name, counter);

	struct pt_text *lines = family(exposer, counter ? "counter" : "gauge", series->help,
				       *base.name ? "" : unit);

	if (lines)
		tell_apart(exposer, &exposer->labels);
	if (!exposer->failed)
		add_sample(exposer, lines, "", exposer->labels.data,
			   series->kind == PT_SERIES_FLAG ? 1 :
							    cell->real * base.times / base.over);
}

static void add_row(struct exposer *exposer)
{
	const struct pt_exposition *exposition = exposer->table->exposition;

	if (!exposer->first_subject)
		exposer->first_subject = strdup(text_of(exposer, exposition->subject));
	exposer->failed |= !exposer->first_subject;
	for (size_t i = 0; i < exposition->count && !exposer->failed; i++) {
		const struct pt_series *series = &exposition->series[i];
		const struct pmutrace_cell *cell = cell_of(exposer, series->column);

		if (!has_sample(exposer, series, cell))
			continue;
		make_labels(exposer, series->once ? exposition->subject : NULL);
		if (!exposer->failed && series->kind == PT_SERIES_HISTOGRAM)
			add_to_histogram(exposer, series, cell->integer);
		else if (!exposer->failed)
			add_value(exposer, series, cell);
	}
}

static void release(struct exposer *exposer)
{
	pt_vec_for_each (lines, &exposer->families)
		pt_text_free(lines);
	pt_vec_free(&exposer->families);
	pt_vec_free(&exposer->twins);
	pt_intern_free(&exposer->names);
	pt_intern_free(&exposer->seen);
	pt_text_free(&exposer->name);
	pt_text_free(&exposer->labels);
	pt_text_free(&exposer->histogram.labels);
	free(exposer->first_subject);
}

int pt_table_expose(struct pmutrace_table *table, bool terminal, struct pt_text *out,
		    struct pmutrace_error **err)
{
	PT_CLEANUP(release) struct exposer exposer = { table, .terminal = terminal };
	PT_AUTO_TABLE_CURSOR struct pmutrace_cursor *cursor = NULL;

	if (!table->exposition)
		return pt_fail(
			err, PMUTRACE_E_UNSUPPORTED,
			"Prometheus's format is for counts, metrics, regions, tallies and latencies");
	PT_TRY(pmutrace_cursor_open(table, &cursor, err));
	do {
		PT_TRY(pt_table_next_row(cursor, &exposer.cells, err));
		if (exposer.cells)
			add_row(&exposer);
	} while (exposer.cells && !exposer.failed);
	for (size_t i = 0; i < table->exposition->count; i++)
		if (table->exposition->series[i].kind == PT_SERIES_HISTOGRAM)
			end_histogram(&exposer, &table->exposition->series[i]);
	pt_vec_for_each (lines, &exposer.families) {
		pt_text_add(out, lines->data, lines->size);
		exposer.failed |= lines->failed;
	}
	return exposer.failed || out->failed ? pt_no_memory(err) : 0;
}
