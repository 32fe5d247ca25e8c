/* SPDX-License-Identifier: MIT */
/* The directory of `perf record --threads`: "data" has the header, and each "data.N" a ring. */
#pragma once

#include "perfdata/scan.h"

/* Add the other files to a scan that has the one with the header, which was opened by that path. */
int pt_perf_add_directory(struct pt_scan *scan, const char *path, struct pmutrace_error **err);
