/* SPDX-License-Identifier: MIT */
/* Telling a reader what the header of its perf.data file says. */
#pragma once

#include "perfdata/scan.h"

/* Once the header has been read, and has an event. */
int pt_perf_describe(struct pt_scan *scan, struct pmutrace_error **err);
/* After each step of the scan: in the pipe form, events can be declared at any point. */
int pt_perf_describe_more(struct pt_scan *scan, struct pmutrace_error **err);
