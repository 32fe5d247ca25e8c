/* SPDX-License-Identifier: MIT */
/*
 * Retirement latencies. In a formula, an event with the modifier R stands for the mean number of
 * cycles by which one such instruction delays retirement. It is no count, so nothing is opened.
 */
#pragma once

#include "base/context.h"

/* Whether an event's name, as in EVENT:R or PMU/EVENT/R, has that modifier. */
bool pt_is_latency(const char *name);

/* The mean that a catalog has for it on that core type, which may be empty; NaN if none has. */
int pt_latency_mean(struct pmutrace_context *ctx, const char *name, const char *core, double *mean,
		    struct pmutrace_error **err);
