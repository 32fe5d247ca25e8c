/* SPDX-License-Identifier: MIT */
/* The recipe for sampling: the events, rate and stacks that give a right profile with no options.
 */
#pragma once

#include <pmutrace/capture.h>
#include <pmutrace/sampler.h>

#include "base/context.h"

/* The options' own target is ignored, in favour of the one given. */
int pt_capture_open_sampler(struct pmutrace_context *ctx, const struct pmutrace_target *target,
			    const struct pmutrace_capture_options *options,
			    struct pmutrace_sampler **sampler, struct pmutrace_error **err);
