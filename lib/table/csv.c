// SPDX-License-Identifier: MIT
#include "table/csv.h"

#include "base/printable.h"
#include "codec/json.h"
#include "table/number.h"
#include "table/writer.h"

/* Apostrophes are passed over too, so that a reader can always take the added one away again. */
static bool is_formula(const char *bytes, size_t size)
{
	size_t at = 0;

	while (at < size && bytes[at] && strchr("' \t\n", bytes[at]))
		at++;
	return at < size && bytes[at] && strchr("=+-@", bytes[at]);
}

static bool needs_quotes(const char *bytes, size_t size, const char *separator)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] == '"' || bytes[i] == '#')
			return true;
	return memmem(bytes, size, separator, strlen(separator)) ||
	       pt_printable_span(bytes, size) < size;
}

void pt_csv_add(struct pt_text *out, const char *bytes, size_t size, const char *separator,
		bool terminal)
{
	bool formula = is_formula(bytes, size);
	bool quoted = formula || needs_quotes(bytes, size, separator);
	size_t start = 0;

	if (!quoted) {
		pt_text_add(out, bytes, size);
		return;
	}
	pt_text_puts(out, formula ? "\"'" : "\"");
	for (size_t at = 0; at <= size; at++) {
		bool starts_comment = at + 1 < size && bytes[at] == '\n' && bytes[at + 1] == '#';

		if (at < size && bytes[at] != '"' && !starts_comment)
			continue;
		(terminal ? pt_printable_add : pt_text_add)(out, bytes + start, at - start);
		pt_text_puts(out, at == size ? "\"" : starts_comment ? "\\n" : "\"\"");
		start = at + 1;
	}
}

/* CSV writes numbers as JSON does. */
static void add_integer(struct pt_text *out, uint64_t value, bool is_signed)
{
	struct pt_json json = { out };

	if (is_signed)
		pt_json_i64(&json, (int64_t)value);
	else
		pt_json_u64(&json, value);
}

/* As in folded stacks, a ';' within an item becomes ':'. */
static void join(struct pt_text *joined, const struct pmutrace_cell *cell)
{
	for (size_t i = 0; i < cell->size; i++) {
		pt_text_add(joined, ";", i > 0);
		if (cell->type != PMUTRACE_CELL_TEXT_LIST) {
			add_integer(joined, ((const uint64_t *)cell->items)[i],
				    cell->type == PMUTRACE_CELL_INTEGER_LIST);
			continue;
		}

		size_t start = joined->size;

		pt_text_puts(joined, ((const char *const *)cell->items)[i]);
		for (size_t at = start; at < joined->size; at++)
			if (joined->data[at] == ';')
				joined->data[at] = ':';
	}
}

static void add_cell(struct pt_table_writer *writer, const struct pmutrace_cell *cell,
		     struct pt_text *joined)
{
	struct pt_text *out = &writer->text;

	if (cell->type == PMUTRACE_CELL_NULL)
		return;
	if (pt_cell_has_offsets(cell->type) && !cell->size) {
		pt_text_puts(out, "\"\""); /* which differs from null */
	} else if (cell->type == PMUTRACE_CELL_TEXT) {
		pt_csv_add(out, cell->text, cell->size, ",", writer->terminal);
	} else if (cell->type == PMUTRACE_CELL_BYTES) {
		pt_number_hex(out, cell->items, cell->size);
	} else if (pt_cell_is_list(cell->type)) {
		pt_text_clear(joined);
		join(joined, cell);
		out->failed |= joined->failed;
		if (joined->size)
			pt_csv_add(out, joined->data, joined->size, ",", writer->terminal);
	} else if (cell->type == PMUTRACE_CELL_REAL) {
		pt_json_double(&(struct pt_json){ out }, cell->real);
	} else if (cell->type == PMUTRACE_CELL_BOOLEAN) {
		pt_text_puts(out, cell->integer ? "true" : "false");
	} else {
		add_integer(out, cell->integer, cell->type == PMUTRACE_CELL_INTEGER);
	}
}

int pt_table_write_csv(struct pt_table_writer *writer, struct pmutrace_error **err)
{
	const struct pmutrace_table *table = writer->table;
	PT_AUTO_TEXT struct pt_text joined = { 0 };
	const struct pmutrace_cell *cells;

	for (size_t i = 0; i < table->width; i++) {
		const char *name = table->columns[i].name;

		pt_csv_add(&writer->text, name, strlen(name), ",", writer->terminal);
		pt_text_putc(&writer->text, i + 1 < table->width ? ',' : '\n');
	}
	for (;;) {
		PT_TRY(pt_table_writer_next(writer, &cells, err));
		if (!cells)
			return 0;
		for (size_t i = 0; i < table->width; i++) {
			add_cell(writer, &cells[i], &joined);
			pt_text_putc(&writer->text, i + 1 < table->width ? ',' : '\n');
		}
	}
}
