// SPDX-License-Identifier: MIT
#include "base/job.h"

#include "base/sized.h"

struct pmutrace_job {
	struct pt_refs refs;
	int cancelled;
	struct pmutrace_job_options options;
};

PT_EXPORT int pmutrace_job_new(const struct pmutrace_job_options *options,
			       struct pmutrace_job **job, struct pmutrace_error **error)
{
	PT_REQUIRE(error, job);

	PT_AUTOFREE struct pmutrace_job *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(error);
	PT_TRY(pt_options(&made->options, options, 0, error));
	*job = pt_take(made);
	return 0;
}

PT_EXPORT void pmutrace_job_cancel(struct pmutrace_job *job)
{
	if (job)
		__atomic_store_n(&job->cancelled, 1, __ATOMIC_RELAXED);
}

PT_EXPORT void pmutrace_job_free(struct pmutrace_job *job)
{
	if (job && pt_refs_put(&job->refs))
		free(job);
}

struct pmutrace_job *pt_job_ref(struct pmutrace_job *job)
{
	if (job)
		pt_refs_get(&job->refs);
	return job;
}

bool pt_job_cancelled(const struct pmutrace_job *job)
{
	return job && __atomic_load_n(&job->cancelled, __ATOMIC_RELAXED);
}

int pt_job_step(struct pmutrace_job *job, uint64_t done, uint64_t total,
		struct pmutrace_error **err)
{
	if (job && job->options.progress)
		job->options.progress(job->options.progress_data, done, total);
	return pt_job_cancelled(job) ? pt_fail(err, PMUTRACE_E_CANCELLED, "cancelled") : 0;
}
