/* SPDX-License-Identifier: MIT */
/* Filling a column of an event's table from records. */
#pragma once

#include "reader/events_columns.h"

/* Records of one reader, and the row of a batch at which their cells begin. */
struct pt_event_run {
	struct pmutrace_reader *reader;
	const struct pmutrace_record *records;
	size_t count;
	size_t row;
};

/* A failure to grow shows in cells->bytes. */
int pt_event_column_fill(struct pt_cells *cells, enum pt_event_cell cell,
			 const struct pt_field *field, const struct pt_event_run *run,
			 struct pmutrace_error **err);
