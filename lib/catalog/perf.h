/* SPDX-License-Identifier: MIT */
/* Running `perf list -j`. */
#pragma once

#include "base/context.h"
#include "base/text.h"

#define PT_PERF_LIST "perf list -j"

/* Run the perf on PATH for the machine that the context means, and collect what it prints. */
int pt_run_perf_list(const struct pmutrace_context *ctx, struct pt_text *output,
		     struct pmutrace_error **err);
