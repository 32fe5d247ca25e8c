/* SPDX-License-Identifier: MIT */
/* The columns of one event's table, and where each gets its cells. */
#pragma once

#include "record/reader.h"
#include "table/rows.h"

/* Where a column's cells come from. */
enum pt_event_cell {
	PT_EVENT_TIME,
	PT_EVENT_BUFFER,
	PT_EVENT_CPU,
	PT_EVENT_TID,
	PT_EVENT_COMM,
	PT_EVENT_TGID,
	PT_EVENT_PERIOD,
	PT_EVENT_IP,
	PT_EVENT_CLOCK,
	PT_EVENT_TICKS,
	PT_EVENT_FIELD,
};

/* Two lists with an entry for each column. Starts zeroed. The names are the readers' memory. */
struct pt_event_columns {
	PT_VEC(struct pmutrace_column) all;
	PT_VEC(enum pt_event_cell) cells;
};

/* What one reader has of the event. Starts zeroed. */
struct pt_event_match {
	struct pt_map events; /* their numbers; perf can have one event several times */
	const struct pt_event_format *format; /* NULL unless it is a tracepoint */
};

/* Leaves the match empty if the reader has no such event. */
int pt_event_match_find(struct pmutrace_reader *reader, const char *name,
			struct pt_event_match *match, struct pmutrace_error **err);

/* The columns for all of the readers' matches together. fields may be NULL, for all. */
int pt_event_columns_plan(struct pt_event_columns *columns, struct pmutrace_reader *const *readers,
			  const struct pt_event_match *matches, size_t count,
			  const char *const *fields, size_t field_count,
			  struct pmutrace_error **err);
void pt_event_columns_free(struct pt_event_columns *columns);

/* The field that gives a column its cells; NULL if the format lacks it, or has another type. */
const struct pt_field *pt_event_column_field(const struct pmutrace_column *column,
					     const struct pt_event_format *format);
