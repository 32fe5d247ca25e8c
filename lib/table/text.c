// SPDX-License-Identifier: MIT
/*
 * A table for people. Rows are formatted a page at a time, so that the widths are known before the
 * first is written and memory stays bounded. A later page can only widen a column.
 */
#include <inttypes.h>
#include <math.h>

#include "base/printable.h"
#include "table/number.h"
#include "table/writer.h"

#define PAGE_ROWS 1000
#define PAGE_BYTES (1 << 20)
/* A longer cell pushes the rest of its own line aside, and leaves the other lines alone. */
#define MOST_WIDTH 60

/* Where a column goes. */
enum position {
	IN_ORDER,
	AT_END,
	OWN_LINE,
	NOWHERE
};

struct page {
	struct pt_text texts; /* every cell, row after row, each with its NUL */
	const char **line; /* the cells of one row */
	size_t *widths;
	size_t rows;
};

static enum position position_of(const struct pmutrace_column *column)
{
	if (column->flags & PMUTRACE_COLUMN_DETAIL)
		return NOWHERE;
	if (column->type == PMUTRACE_CELL_TEXT_LIST)
		return OWN_LINE;
	return column->flags & PMUTRACE_COLUMN_WIDE ? AT_END : IN_ORDER;
}

static bool has_unit(const struct pmutrace_column *column, const char *unit)
{
	return !strcmp(column->unit, unit);
}

/* Two decimals, or enough for three figures of a small number. */
static int decimals_for(double size)
{
	if (size == floor(size))
		return 0;
	return size >= 1 ? 2 : (int)fmin(9, 2 - floor(log10(size)));
}

static void add_number(struct pt_text *text, const struct pmutrace_column *column,
		       const struct pmutrace_cell *cell)
{
	uint64_t whole = cell->real < 0 ? -(uint64_t)cell->integer : (uint64_t)cell->integer;
	bool exact = cell->type != PMUTRACE_CELL_REAL;
	double size = fabs(cell->real);

	if (exact && column->flags & PMUTRACE_COLUMN_ADDRESS) {
		pt_text_printf(text, "0x%" PRIx64, (uint64_t)cell->integer);
		return;
	}
	if (cell->real < 0 || (cell->real > 0 && column->flags & PMUTRACE_COLUMN_CHANGE))
		pt_text_putc(text, cell->real < 0 ? '-' : '+');
	if (exact && column->flags & PMUTRACE_COLUMN_TIMESTAMP && has_unit(column, "ns")) {
		pt_text_printf(text, "%" PRIu64 ".%09" PRIu64, whole / PT_NS_PER_S,
			       whole % PT_NS_PER_S);
	} else if (exact && column->flags & (PMUTRACE_COLUMN_KEY | PMUTRACE_COLUMN_TIMESTAMP)) {
		pt_text_printf(text, "%" PRIu64, whole);
	} else if (has_unit(column, "ns")) {
		pt_number_duration(text, size);
	} else if (has_unit(column, "bytes")) {
		pt_number_bytes(text, size);
	} else if (has_unit(column, "ratio")) {
		pt_number_fixed(text, 100 * size, 2, true);
		pt_text_putc(text, '%');
	} else if (exact) {
		pt_number_grouped(text, whole);
	} else {
		pt_number_fixed(text, size, decimals_for(size), true);
	}
}

static void add_list(struct pt_text *text, const struct pmutrace_column *column,
		     const struct pmutrace_cell *cell)
{
	const uint64_t *numbers = cell->items;

	for (size_t i = 0; i < cell->size; i++) {
		pt_text_puts(text, !i ? "" : cell->type == PMUTRACE_CELL_TEXT_LIST ? " > " : ",");
		if (cell->type == PMUTRACE_CELL_TEXT_LIST)
			pt_printable_puts(text, ((const char *const *)cell->items)[i]);
		else if (column->flags & PMUTRACE_COLUMN_ADDRESS)
			pt_text_printf(text, "0x%" PRIx64, numbers[i]);
		else if (cell->type == PMUTRACE_CELL_INTEGER_LIST)
			pt_text_printf(text, "%" PRId64, (int64_t)numbers[i]);
		else
			pt_text_printf(text, "%" PRIu64, numbers[i]);
	}
}

static void add_cell(struct pt_text *text, const struct pmutrace_column *column,
		     const struct pmutrace_cell *cell)
{
	if (cell->type == PMUTRACE_CELL_NULL)
		pt_text_puts(text, position_of(column) == OWN_LINE ? "" : "-");
	else if (cell->type == PMUTRACE_CELL_BOOLEAN)
		pt_text_puts(text, cell->integer ? "yes" : "no");
	else if (cell->type == PMUTRACE_CELL_TEXT)
		pt_printable_add(text, cell->text, cell->size);
	else if (cell->type == PMUTRACE_CELL_BYTES)
		pt_number_hex(text, cell->items, cell->size);
	else if (pt_cell_is_list(cell->type))
		add_list(text, column, cell);
	else
		add_number(text, column, cell);
}

/* Each cell shows a time, a size or a share with a unit of its own. Other units go up here. */
static void add_heading(struct pt_text *text, const struct pmutrace_column *column)
{
	size_t length = strlen(column->name);
	bool timed = has_unit(column, "ns");

	if (position_of(column) == OWN_LINE)
		return;
	if (timed && length > 3 && !strcmp(column->name + length - 3, "_ns"))
		length -= 3;
	pt_printable_add(text, column->name, length);
	if (timed && column->flags & PMUTRACE_COLUMN_TIMESTAMP) {
		pt_text_puts(text, " (s)");
	} else if (*column->unit && !timed && !has_unit(column, "bytes") &&
		   !has_unit(column, "ratio") && !has_unit(column, column->name)) {
		pt_text_puts(text, " (");
		pt_printable_puts(text, column->unit);
		pt_text_putc(text, ')');
	}
}

/* The headings, if there are no cells. */
static void add_row(struct page *page, const struct pmutrace_table *table,
		    const struct pmutrace_cell *cells)
{
	struct pt_text *texts = &page->texts;

	for (size_t i = 0; i < table->width; i++) {
		size_t start = texts->size;

		if (cells)
			add_cell(texts, &table->columns[i], &cells[i]);
		else
			add_heading(texts, &table->columns[i]);
		pt_text_putc(texts, '\0');
		if (texts->failed)
			return;

		size_t width = pt_printable_width(texts->data + start, texts->size - 1 - start);

		page->widths[i] = PT_MAX(page->widths[i], PT_MIN(width, MOST_WIDTH));
	}
	page->rows++;
}

/* *owed is the spaces that the last cell left, which are written only if something follows. */
static void put_cell(struct pt_text *out, const struct pmutrace_column *column, const char *cell,
		     size_t width, size_t *owed)
{
	size_t used = pt_printable_width(cell, strlen(cell));
	size_t spare = width - PT_MIN(width, used);
	bool to_right = column->type <= PMUTRACE_CELL_REAL;

	*owed += to_right ? spare : 0;
	if (*cell) {
		pt_text_printf(out, "%*s%s", (int)*owed, "", cell);
		*owed = 0;
	}
	*owed += (to_right ? 0 : spare) + 2;
}

static void put_line(struct pt_text *out, const struct pmutrace_table *table,
		     const struct page *page)
{
	size_t owed = 0;

	for (enum position position = IN_ORDER; position < NOWHERE; position++) {
		for (size_t i = 0; i < table->width; i++) {
			if (position_of(&table->columns[i]) != position)
				continue;
			if (position != OWN_LINE)
				put_cell(out, &table->columns[i], page->line[i], page->widths[i],
					 &owed);
			else if (*page->line[i])
				pt_text_printf(out, "\n    %s: %s", table->columns[i].name,
					       page->line[i]);
		}
	}
	pt_text_putc(out, '\n');
}

static void put_page(struct pt_table_writer *writer, struct page *page)
{
	const char *at = page->texts.data;

	for (; page->rows; page->rows--) {
		for (size_t i = 0; i < writer->table->width; i++, at += strlen(at) + 1)
			page->line[i] = at;
		put_line(&writer->text, writer->table, page);
	}
	writer->text.failed |= page->texts.failed;
	pt_text_clear(&page->texts);
}

static int put_footer(struct pt_table_writer *writer, struct pmutrace_error **err)
{
	uint64_t left_out = 0;
	size_t count;

	do {
		PT_TRY(pt_job_step(writer->job, 0, 0, err));
		PT_TRY(pt_table_skip_rows(writer->cursor, &count, err));
		left_out += count;
	} while (count);
	if (left_out) {
		pt_text_puts(&writer->text, "(");
		pt_number_grouped(&writer->text, left_out);
		pt_text_printf(&writer->text, " more row%s left out)\n", left_out > 1 ? "s" : "");
	}
	pt_text_puts(&writer->text, pmutrace_table_notes(writer->table));
	return 0;
}

static void free_page(struct page *page)
{
	pt_text_free(&page->texts);
	free(page->line);
	free(page->widths);
}

int pt_table_write_text(struct pt_table_writer *writer, struct pmutrace_error **err)
{
	PT_CLEANUP(free_page) struct page page = { 0 };
	const struct pmutrace_cell *cells = NULL;
	int rc;

	page.line = calloc(writer->table->width, sizeof(*page.line));
	page.widths = calloc(writer->table->width, sizeof(*page.widths));
	if (!page.line || !page.widths)
		return pt_no_memory(err);
	do {
		add_row(&page, writer->table, cells);
		if (page.rows >= PAGE_ROWS || page.texts.size >= PAGE_BYTES || page.texts.failed)
			put_page(writer, &page);
		rc = pt_table_writer_next(writer, &cells, err);
	} while (cells);
	put_page(writer, &page);
	return rc < 0 ? rc : put_footer(writer, err);
}
