/* SPDX-License-Identifier: MIT */
/* How the rows of a table become Prometheus's time series. */
#pragma once

#include "base/util.h"

enum pt_series_kind {
	PT_SERIES_TOTAL, /* a counter, or a gauge if the table's totals do not only rise */
	PT_SERIES_LEVEL, /* a gauge */
	PT_SERIES_FLAG, /* a gauge of 1, only for the rows in which the column is true */
	/* The column counts the calls of one bucket, and the rows of one key follow each other. */
	PT_SERIES_HISTOGRAM,
};

/*
 * One column's series. Their labels are the table's columns with PMUTRACE_COLUMN_KEY and without
 * PMUTRACE_COLUMN_DETAIL. A null gives no sample.
 */
struct pt_series {
	enum pt_series_kind kind;
	const char *column;
	const char *name; /* what follows "pmutrace_" in the family's name; may be empty */
	const char *help;
	/* Each subject, such as an event, gets a family of its own, named and scaled for its unit.
	 */
	bool by_subject;
	/* The value is the same for every subject of a key, so give it once, without that label. */
	bool once;
	const char *equal_to; /* a flag in a column of text is true if the cell is this */
	const char *total_if; /* a total is only a level in a row where this column is null */
	/* For a histogram: the bucket's least value in nanoseconds, and perhaps its calls' sum. */
	const char *low, *sum;
};

/* All of it is static. */
struct pt_exposition {
	const struct pt_series *series;
	size_t count;
	const char *subject; /* the column that names it, or NULL */
	const char *unit; /* the column with each row's unit, or NULL to use the column's own */
};
