/* SPDX-License-Identifier: MIT */
/* Why an event has no count. */
#pragma once

#include "counter/counters.h"

/*
 * An event cannot be counted, for the reason in *why, which is taken over. Returns 0 if the caller
 * lets the rest open; otherwise it is the failure of the whole call.
 */
int pt_counters_refuse(struct pmutrace_counters *counters, uint32_t event,
		       struct pmutrace_error **why, struct pmutrace_error **err);

/* Fail if nothing is open because permission is lacking, which unsupported rows would hide. */
int pt_counters_check_permitted(const struct pmutrace_counters *counters,
				struct pmutrace_error **err);
