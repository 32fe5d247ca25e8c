/* SPDX-License-Identifier: MIT */
/* The threads that are already waiting when sampling starts, of which the kernel sends no record.
 */
#pragma once

#include "sampler/pending.h"
#include "sys/target.h"

/*
 * Add a SWITCH_OUT with that time for each. Unless event is PT_NONE, a sample of it with the
 * thread's stack comes first, where that can be read. No thread is stopped for it. threads are
 * those of a target of tasks.
 */
int pt_blocked_add(struct pt_pending *pending, const struct pmutrace_target *target,
		   const pt_places *threads, uint64_t time, uint32_t event, bool stacks,
		   struct pmutrace_error **err);
