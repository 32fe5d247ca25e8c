/* SPDX-License-Identifier: MIT */
/* Which CPU a context means. */
#pragma once

#include "base/context.h"

/*
 * The CPU as the vendors' map files spell it: the caller's choice, or else this machine's, or
 * "unknown". It lasts as long as the context. Takes the context's lock.
 */
int pt_cpuid(struct pmutrace_context *ctx, const char **id, struct pmutrace_error **err);
