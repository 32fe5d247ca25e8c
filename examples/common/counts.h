/* SPDX-License-Identifier: MIT */
/* Counts in the layouts of perf stat: a table, separated values or JSON lines. */
#pragma once

#include <pmutrace/counters.h>

#include "cli.h"

struct counts_style {
	FILE *out;
	const char *separator; /* or NULL */
	bool json;
	const char *cgroup; /* the target, which perf shows after the event; or NULL */
	struct pmutrace_counters *counters; /* to ask why a count is missing, or NULL */
	uint32_t key; /* PMUTRACE_BY_* */
	double time; /* the end of the interval in seconds, or 0 if there are no intervals */
};

/* A row over one run or several. Starts zeroed. */
struct counts_mean {
	struct pmutrace_count last; /* its strings are copies */
	uint64_t runs, counted; /* how many were added, and how many of them had a value */
	double value, squares; /* the mean, and the sum of squared differences from it */
	double enabled_ns, running_ns; /* sums */
};

void counts_add(struct counts_mean *mean, const struct pmutrace_count *row);
void counts_clear(struct counts_mean *mean);
/* The standard error of the mean, in per cent of it. */
double counts_spread(const struct counts_mean *mean);

/* One field and its separator. Text that would break the line is quoted, as in CSV. */
void counts_print_field(const struct counts_style *style, const char *text);
/* The names of the columns of a table of intervals. */
void counts_print_columns(const struct counts_style *style);
/* Print what starts every line: the interval's time and the row's key. */
void counts_print_key(const struct counts_style *style, const struct pmutrace_count *row);
/* Print a whole line. note and note_unit are a derived figure; note_unit may be NULL. */
void counts_print(const struct counts_style *style, const struct counts_mean *mean, double note,
		  const char *note_unit);
/* Print rows, with a rate or a ratio beside those that have one. They took that many seconds. */
void counts_print_all(const struct counts_style *style, const struct counts_mean *means,
		      size_t count, double seconds);
