// SPDX-License-Identifier: MIT
#include "table/table.h"

#include "base/context.h"
#include "base/intern.h"
#include "base/printable.h"
#include "base/sized.h"

/* A damaged event format could otherwise ask for a batch of any size. */
#define MOST_COLUMNS 4096

/* A copy in valid UTF-8, which Arrow needs of names too. */
static const char *keep(struct pmutrace_table *table, const char *string)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };

	pt_utf8_add(&text, string, strlen(string));
	return text.failed ? NULL :
			     pt_arena_copy(&table->arena, text.size ? text.data : "", text.size);
}

/* A copy of the name that differs from those taken. NULL if memory ran out. */
static const char *keep_name(struct pmutrace_table *table, struct pt_intern *taken,
			     const char *wanted)
{
	PT_AUTO_TEXT struct pt_text name = { 0 };
	const char *stem = keep(table, wanted);

	if (!stem)
		return NULL;
	pt_text_puts(&name, stem);
	for (unsigned int n = 2;
	     !name.failed && pt_intern_find(taken, name.data, name.size) != PT_NONE; n++) {
		pt_text_clear(&name);
		pt_text_printf(&name, "%s_%u", stem, n);
	}
	if (name.failed || pt_intern_add(taken, name.data, name.size) == PT_NONE)
		return NULL;
	return pt_arena_strdup(&table->arena, name.data);
}

int pt_table_new(const struct pmutrace_column *columns, size_t count, struct pmutrace_table **table,
		 struct pmutrace_error **err)
{
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	PT_AUTO_INTERN struct pt_intern taken = { 0 };

	if (!count || count > MOST_COLUMNS)
		return pt_fail(err, PMUTRACE_E_LIMIT, "a table has 1 to %d columns, not %zu",
			       MOST_COLUMNS, count);
	made = calloc(1, sizeof(*made));
	if (!made)
		return pt_no_memory(err);
	pthread_mutex_init(&made->lock, NULL);
	made->width = count;
	made->columns = pt_arena_alloc(&made->arena, count * sizeof(*columns));
	if (!made->columns)
		return pt_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_column *column = &made->columns[i];

		*column = columns[i];
		column->name = keep_name(made, &taken, column->name);
		column->unit = keep(made, column->unit ? column->unit : "");
		if (!column->name || !column->unit)
			return pt_no_memory(err);
	}
	PT_TRY(pt_rows_init(&made->rows, made->columns, count, err));
	*table = pt_take(made);
	return 0;
}

void pt_table_set_producer(struct pmutrace_table *table, const struct pt_producer *producer,
			   void *data)
{
	table->producer = producer;
	table->producer_data = data;
}

int pt_table_collect(struct pmutrace_table *table, struct pmutrace_error **err)
{
	const struct pt_producer *producer = pt_take(table->producer);
	void *pass = NULL;
	bool done = false;
	int rc = producer->open(table->producer_data, &pass, err);

	while (rc >= 0 && !done && !table->rows.failure)
		rc = producer->next(pass, &table->rows, &done, err);
	if (pass)
		producer->close(pass);
	producer->free(table->producer_data);
	return rc;
}

void pt_table_add_origin(struct pmutrace_table *table, const struct pt_provenance *origin)
{
	if (!pt_vec_push(&table->origins, *origin) && !table->rows.failure)
		pt_no_memory(&table->rows.failure);
}

int pt_table_finish(struct pmutrace_table **made, struct pmutrace_table **table,
		    struct pmutrace_error **err)
{
	pt_rows_flush(&(*made)->rows);
	if ((*made)->rows.failure)
		return pt_error_copy(err, (*made)->rows.failure);
	*table = pt_take(*made);
	return 0;
}

void pt_table_scan_init(struct pt_table_scan *scan, struct pmutrace_table *table)
{
	pt_refs_get(&table->refs);
	*scan = (struct pt_table_scan){ .table = table };
}

static int open_pass(struct pt_table_scan *scan)
{
	struct pmutrace_table *table = scan->table;

	scan->opened = true;
	PT_TRY(pt_rows_init(&scan->rows, table->columns, table->width, &scan->failure));
	PT_LOCK(&table->lock);
	return table->producer->open(table->producer_data, &scan->pass, &scan->failure);
}

/* Every pass finds the same, so the first one's notes stand. */
static void publish_notes(struct pt_table_scan *scan)
{
	struct pmutrace_table *table = scan->table;
	const char *early = table->rows.notes.data;
	char *notes = pt_format("%s%s", early ? early : "", scan->rows.notes.data), *none = NULL;

	if (!notes)
		pt_no_memory(&scan->failure);
	else if (!__atomic_compare_exchange_n(&table->late_notes, &none, notes, false,
					      __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		free(notes);
}

/* Run the producer until it has filled a batch, or has ended. */
static void produce(struct pt_table_scan *scan)
{
	const struct pt_producer *producer = scan->table->producer;
	struct pt_rows *rows = &scan->rows;
	int rc = scan->opened ? 0 : open_pass(scan);

	scan->next = rows->full.count = 0;
	while (rc >= 0 && !scan->done && !rows->full.count && !rows->failure)
		rc = producer->next(scan->pass, rows, &scan->done, &scan->failure);
	if (rc >= 0 && !scan->done && !rows->failure)
		return;
	scan->done = true;
	if (rows->batch)
		pt_rows_flush(rows);
	if (rc >= 0)
		scan->failure = pt_take(rows->failure);
	if (!scan->failure && rows->notes.size)
		publish_notes(scan);
	/* A consumer may keep a finished stream for long, and the pass holds a descriptor. */
	if (scan->pass)
		producer->close(pt_take(scan->pass));
}

int pt_table_scan_next(struct pt_table_scan *scan, struct pt_batch **batch,
		       struct pmutrace_error **err)
{
	const struct pt_rows *kept = &scan->table->rows;

	*batch = NULL;
	if (!scan->table->producer) {
		if (scan->next < kept->full.count)
			*batch = pt_batch_ref(kept->full.items[scan->next++]);
		return 0;
	}
	if (scan->next == scan->rows.full.count && !scan->done)
		produce(scan);
	if (scan->next == scan->rows.full.count)
		return scan->failure ? pt_error_copy(err, scan->failure) : 0;
	*batch = pt_take(scan->rows.full.items[scan->next]);
	scan->next++;
	return 0;
}

void pt_table_scan_free(struct pt_table_scan *scan)
{
	if (scan->pass)
		scan->table->producer->close(scan->pass);
	pt_rows_free(&scan->rows);
	pmutrace_error_free(scan->failure);
	pmutrace_table_free(scan->table);
}

PT_EXPORT int pmutrace_table_columns(const struct pmutrace_table *table,
				     struct pmutrace_column *columns, size_t column_size,
				     size_t capacity, size_t *count, struct pmutrace_error **error)
{
	PT_REQUIRE(error, table && (columns || !capacity) && count);
	PT_TRY(pt_row_check(column_size, error));
	PT_TRY(pt_rows_fit(table->width, capacity, count, error));
	for (size_t i = 0; i < table->width; i++)
		pt_row_store(columns, column_size, i, &table->columns[i]);
	return 0;
}

PT_EXPORT int pmutrace_table_find_column(const struct pmutrace_table *table, const char *name,
					 size_t *column, struct pmutrace_error **error)
{
	PT_AUTO_TEXT struct pt_text names = { 0 };

	PT_REQUIRE(error, table && name && column);
	for (size_t i = 0; i < table->width; i++) {
		if (!strcmp(table->columns[i].name, name)) {
			*column = i;
			return 0;
		}
	}
	pt_error_set(error, PMUTRACE_E_NOT_FOUND, 0, -1, "the table has no column '%s'", name);
	for (size_t i = 0; i < table->width; i++)
		pt_text_printf(&names, " %s", table->columns[i].name);
	if (names.data)
		pt_error_hint(error, "its columns are:%s", names.data);
	return PMUTRACE_E_NOT_FOUND;
}

PT_EXPORT const char *pmutrace_table_notes(const struct pmutrace_table *table)
{
	const char *late = table ? __atomic_load_n(&table->late_notes, __ATOMIC_ACQUIRE) : "";

	return late ? late : table->rows.notes.data ? table->rows.notes.data : "";
}

PT_EXPORT int pmutrace_table_count(struct pmutrace_table *table, uint64_t *rows,
				   struct pmutrace_error **error)
{
	PT_AUTO_TABLE_SCAN struct pt_table_scan scan = { 0 };
	uint64_t count = 0;

	PT_REQUIRE(error, table && rows);
	pt_table_scan_init(&scan, table);
	for (;;) {
		PT_AUTO_BATCH struct pt_batch *batch = NULL;

		PT_TRY(pt_table_scan_next(&scan, &batch, error));
		if (!batch)
			break;
		count += batch->count;
	}
	*rows = count;
	return 0;
}

PT_EXPORT void pmutrace_table_free(struct pmutrace_table *table)
{
	if (!table || !pt_refs_put(&table->refs))
		return;
	if (table->producer)
		table->producer->free(table->producer_data);
	pt_rows_free(&table->rows);
	free(table->late_notes);
	pt_vec_free(&table->origins);
	pt_arena_free(&table->arena);
	free(table);
}
