/* SPDX-License-Identifier: MIT */
/* The records of one event, from one reader or several, as a table. */
#pragma once

#include "record/reader.h"
#include "table/table.h"

/* A further test of each record. Several passes may make it at once. Any member may be NULL. */
struct pt_record_test {
	bool (*keeps)(const void *data, struct pmutrace_reader *reader,
		      const struct pmutrace_record *record);
	void (*free)(void *data);
	void *data; /* taken over, also on a failure */
};

/*
 * As pmutrace_reader_table(), with the readers' records merged by time. The columns are those of
 * all of them, and one reader with the event is enough. test may be NULL.
 */
int pt_events_table(struct pmutrace_reader *const *readers, size_t count, const char *event,
		    const struct pmutrace_reader_table_options *options,
		    const struct pt_record_test *test, struct pmutrace_table **table,
		    struct pmutrace_error **err);
