/* SPDX-License-Identifier: MIT */
/* What long work does with its job. Every function accepts a NULL job. */
#pragma once

#include <pmutrace/job.h>

#include "base/error.h"

struct pmutrace_job *pt_job_ref(struct pmutrace_job *job);
/* For any thread. */
bool pt_job_cancelled(const struct pmutrace_job *job);
/* Report progress, and fail if the job was cancelled. Only on the thread that made the call. */
int pt_job_step(struct pmutrace_job *job, uint64_t done, uint64_t total,
		struct pmutrace_error **err);
