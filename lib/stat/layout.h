/* SPDX-License-Identifier: MIT */
/* The layouts of perf stat, on which scripts depend to the byte. */
#pragma once

#include <pmutrace/table.h>

#include "base/printable.h"
#include "stat/stat.h"

/* The calling thread has the C locale while one is in use, so printf() may write reals. */
struct pt_layout {
	const struct pmutrace_stat *stat;
	struct pmutrace_layout_options
		options; /* the separator is set, and a space unless in CSV */
	bool json, csv;
	bool terminal;
	struct pt_text out;
};

/* A text as a cell of CSV, and the same with its separator. */
void pt_layout_cell(struct pt_layout *layout, const char *text);
void pt_layout_field(struct pt_layout *layout, const char *text);
void pt_layout_string(struct pt_layout *layout, const char *text);
/* A member of an object with perf's spaces, and its comma. */
void pt_layout_member(struct pt_layout *layout, const char *name, const char *text);
/* Text for people, filled up to a width, and a space. */
void pt_layout_padded(struct pt_layout *layout, const char *text, size_t width);

/* The names of the columns of an interval. */
void pt_layout_headings(struct pt_layout *layout);
/* What starts every line: the interval's time, and the row's key unless it is NULL. */
void pt_layout_key(struct pt_layout *layout, const struct pmutrace_count *row);

/* False if memory ran out. */
bool pt_layout_counts(struct pt_layout *layout);
/* In the lines of perf stat, or else alone. */
void pt_layout_metrics(struct pt_layout *layout, bool as_perf);
