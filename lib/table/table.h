/* SPDX-License-Identifier: MIT */
/*
 * Making a table. Either add its rows now:
 *
 *	static const struct pmutrace_column columns[] = {
 *		{ "tid", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_KEY },
 *		{ "running_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
 *	};
 *	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
 *
 *	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, err));
 *	pt_rows_integer(&made->rows, tid);
 *	pt_rows_integer(&made->rows, running_ns);
 *	return pt_table_finish(&made, table, err);
 *
 * or call pt_table_set_producer() in place of the rows, to make them each time they are read.
 */
#pragma once

#include <pthread.h>

#include "base/access.h"
#include "base/arena.h"
#include "table/rows.h"
#include "table/series.h"

/* The maker of a lazy table's rows. A pass is one reading of them, from the first. */
struct pt_producer {
	/*
	 * Called when a pass is first asked for a row, on any thread, under the table's lock.
	 * Passes then run at the same time, so they may share only what never changes. If it fails,
	 * close() is still called for a *pass that it has set.
	 */
	int (*open)(void *data, void **pass, struct pmutrace_error **err);
	/* Add a bounded number of whole rows, or none. Set *done after the last. */
	int (*next)(void *pass, struct pt_rows *rows, bool *done, struct pmutrace_error **err);
	void (*close)(void *pass);
	void (*free)(void *data);
};

struct pmutrace_table {
	struct pt_refs refs;
	struct pt_arena arena;
	struct pmutrace_column *columns;
	size_t width;
	char *late_notes; /* rows.notes and those of the first whole pass; set once, atomically */
	PT_VEC(struct pt_provenance) origins;
	struct pt_rows rows; /* only the notes while there is a producer */
	/* The maker sets these two, if the table suits Prometheus. */
	const struct pt_exposition *exposition;
	bool totals_rise; /* they are since the start, and not of an interval or a mean */
	const struct pt_producer *producer;
	void *producer_data;
	pthread_mutex_t lock;
};

/* Copies the columns. A NULL unit is empty. A name that is taken gets "_2", "_3" and so on. */
int pt_table_new(const struct pmutrace_column *columns, size_t count, struct pmutrace_table **table,
		 struct pmutrace_error **err);
/* The table takes the data over. */
void pt_table_set_producer(struct pmutrace_table *table, const struct pt_producer *producer,
			   void *data);
/* Run the producer now, keep its rows and let it go: for a source that can be read only once. */
int pt_table_collect(struct pmutrace_table *table, struct pmutrace_error **err);
/* Add a line, without its newline, that people should read beside the rows. */
#define pt_table_note(table, ...) pt_rows_note(&(table)->rows, __VA_ARGS__)
/* Name a source, such as &reader->origin: a written table never replaces it, nor is more public. */
void pt_table_add_origin(struct pmutrace_table *table, const struct pt_provenance *origin);
/* Report any failure so far. Otherwise move *made, which no longer changes, to *table. */
int pt_table_finish(struct pmutrace_table **made, struct pmutrace_table **table,
		    struct pmutrace_error **err);

static inline void pt_table_free_at(struct pmutrace_table **table)
{
	pmutrace_table_free(*table);
}
#define PT_AUTO_TABLE PT_CLEANUP(pt_table_free_at)

/* Reading a table batch by batch. */
struct pt_table_scan {
	struct pmutrace_table *table;
	size_t next; /* among the table's batches, or among those that the producer has just filled
		      */
	bool opened, done;
	void *pass;
	struct pt_rows rows;
	struct pmutrace_error *failure;
};

/* Takes a reference to the table. */
void pt_table_scan_init(struct pt_table_scan *scan, struct pmutrace_table *table);
/* Gives a reference to a batch with rows, or NULL at the end. A fault follows the rows before it.
 */
int pt_table_scan_next(struct pt_table_scan *scan, struct pt_batch **batch,
		       struct pmutrace_error **err);
void pt_table_scan_free(struct pt_table_scan *scan);
#define PT_AUTO_TABLE_SCAN PT_CLEANUP(pt_table_scan_free)
