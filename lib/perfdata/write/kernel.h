/* SPDX-License-Identifier: MIT */
/* The mappings of the running kernel, without which perf names none of its addresses. */
#pragma once

#include "perfdata/write/records.h"

/* Add a record for the kernel and for each module; none if their addresses are hidden. */
int pt_perf_put_kernel_maps(struct pt_text *out, const struct pt_declared *declared,
			    struct pmutrace_error **err);
