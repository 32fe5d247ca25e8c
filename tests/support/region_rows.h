/* SPDX-License-Identifier: MIT */
/* The table of regions, as plain rows. A null is NaN. */
#pragma once

#include <pmutrace/pmutrace.h>

#include "test.h"

#define REGION_ROWS 256

struct region_row {
	char path[64], event[32];
	double tid, calls, total, self, min, p50, p99, max, estimated;
};

struct region_rows {
	size_t count;
	char notes[512];
	struct region_row rows[REGION_ROWS];
};

/* events may be NULL. */
struct pmutrace_regions *regions_open(const char *events, struct pmutrace_regions_options options);
void regions_read(struct pmutrace_regions *regions, uint32_t flags, struct region_rows *all);
/* The first row of that path, which must be there. */
const struct region_row *region_row(const struct region_rows *all, const char *path);
