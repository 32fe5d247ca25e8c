/* SPDX-License-Identifier: MIT */
/* Reading the lines that `perf stat -j` and `pmutrace-stat -j` write. */
#pragma once

#include "base/text.h"
#include "metric/metrics.h"

#define PT_STAT_MAX_FILE ((size_t)256 << 20)

/* One event's count in one interval and place. It lasts until the next line. */
struct pt_stat_line {
	const char *event;
	const char *pmu, *unit; /* empty if there is none */
	/*
	 * What tells this part of the event's total from the others: its interval, CPU, thread and
	 * so on. A time is the same in every place, so it has only its interval.
	 */
	const char *part;
	struct pt_reading reading;
	bool idle; /* it was not counted because nothing ran there */
	const double *runs; /* each run's value, or NaN where it was not counted */
	size_t run_count; /* 0 if the line does not list them */
};

typedef int pt_stat_visit(void *data, const struct pt_stat_line *line, struct pmutrace_error **err);

/* Visit each count in a file's text. Any failure gains the path and the line's number. */
int pt_stat_lines_read(const char *path, const struct pt_text *text, pt_stat_visit *visit,
		       void *data, struct pmutrace_error **err);
