// SPDX-License-Identifier: MIT
/* A table as JSON lines. */
#include "codec/json.h"

#include "table/number.h"
#include "table/writer.h"

static void add_list(struct pt_json *json, const struct pmutrace_cell *cell)
{
	pt_json_open(json, '[');
	for (size_t i = 0; i < cell->size; i++) {
		if (cell->type == PMUTRACE_CELL_TEXT_LIST)
			pt_json_string(json, ((const char *const *)cell->items)[i]);
		else if (cell->type == PMUTRACE_CELL_INTEGER_LIST)
			pt_json_i64(json, ((const int64_t *)cell->items)[i]);
		else
			pt_json_u64(json, ((const uint64_t *)cell->items)[i]);
	}
	pt_json_close(json, ']');
}

static void add_cell(struct pt_json *json, const struct pmutrace_cell *cell)
{
	switch (cell->type) {
	case PMUTRACE_CELL_NULL:
		pt_json_raw(json, "null");
		break;
	case PMUTRACE_CELL_INTEGER:
		pt_json_i64(json, cell->integer);
		break;
	case PMUTRACE_CELL_UNSIGNED:
		pt_json_u64(json, cell->integer);
		break;
	case PMUTRACE_CELL_REAL:
		pt_json_double(json, cell->real);
		break;
	case PMUTRACE_CELL_BOOLEAN:
		pt_json_raw(json, cell->integer ? "true" : "false");
		break;
	case PMUTRACE_CELL_TEXT:
		pt_json_bytes(json, cell->text, cell->size);
		break;
	case PMUTRACE_CELL_BYTES:
		pt_json_raw(json, "\"");
		pt_number_hex(json->text, cell->items, cell->size);
		pt_text_putc(json->text, '"');
		break;
	default:
		add_list(json, cell);
	}
}

int pt_table_write_json(struct pt_table_writer *writer, struct pmutrace_error **err)
{
	struct pt_json json = { &writer->text };
	const struct pmutrace_cell *cells;

	for (;;) {
		PT_TRY(pt_table_writer_next(writer, &cells, err));
		if (!cells)
			return 0;
		pt_json_open(&json, '{');
		for (size_t i = 0; i < writer->table->width; i++) {
			pt_json_key(&json, writer->table->columns[i].name);
			add_cell(&json, &cells[i]);
		}
		pt_json_close(&json, '}');
		pt_json_newline(&json);
	}
}
