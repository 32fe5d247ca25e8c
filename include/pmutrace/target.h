/* SPDX-License-Identifier: MIT */
/* Targets: the tasks or CPUs that are measured. */
#ifndef PMUTRACE_TARGET_H
#define PMUTRACE_TARGET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;

/**
 * struct pmutrace_target - what counters, a sampler, a tally or a tracer observe
 *
 * Options that name no target mean the calling thread.
 */
struct pmutrace_target;

#ifdef __cplusplus
}
#endif

#endif
