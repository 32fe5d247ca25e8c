/* SPDX-License-Identifier: MIT */
/* Progress and cancellation of long work. */
#ifndef PMUTRACE_JOB_H
#define PMUTRACE_JOB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;

/**
 * struct pmutrace_job - a way to watch and cancel a long call
 *
 * Calls that may take long accept a job in their options. Any thread may use it.
 */
struct pmutrace_job;

/**
 * struct pmutrace_job_options - options for pmutrace_job_new()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @progress: called now and then, on the thread that made the long call, with the work done and
 *            the total in a unit of that call's choice. The total is 0 if it is unknown.
 * @progress_data: passed to @progress
 */
struct pmutrace_job_options {
	uint32_t size;
	uint32_t flags;
	void (*progress)(void *progress_data, uint64_t done, uint64_t total);
	void *progress_data;
};

/**
 * pmutrace_job_new() - create a job
 * @options: the options, or NULL for the defaults
 * @job: gets the job
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_job_new(const struct pmutrace_job_options *options, struct pmutrace_job **job,
		     struct pmutrace_error **error);

/**
 * pmutrace_job_cancel() - ask the work to stop
 * @job: the job, or NULL
 *
 * The call that has the job, and any that is given it later, fails with PMUTRACE_E_CANCELLED and
 * leaves no output. Safe in a signal handler.
 */
void pmutrace_job_cancel(struct pmutrace_job *job);

/**
 * pmutrace_job_free() - release a job
 * @job: the job, or NULL
 */
void pmutrace_job_free(struct pmutrace_job *job);

#ifdef __cplusplus
}
#endif

#endif
