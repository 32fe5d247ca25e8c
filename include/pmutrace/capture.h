/* SPDX-License-Identifier: MIT */
/* Captures: recording a target for a purpose, with one call. */
#ifndef PMUTRACE_CAPTURE_H
#define PMUTRACE_CAPTURE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_import_options;
struct pmutrace_io;
struct pmutrace_job;
struct pmutrace_profile;
struct pmutrace_sampler_options;
struct pmutrace_target;
struct pmutrace_tracer;

/**
 * struct pmutrace_capture - a sampler, counters and marks on one target, and where they go
 *
 * A capture does what pmutrace-profile does: it chooses the event, the rate and the kind of stack,
 * and moves the records into a profile, a perf.data file or both. Use a capture
 * and its profile on one thread at a time.
 */
struct pmutrace_capture;

/**
 * enum pmutrace_capture_flag - choices for a capture
 * @PMUTRACE_CAPTURE_OFF_CPU: also record each wait with its stack, as the event "off-cpu". The
 *                            profile can then be asked for the event "wall" too.
 * @PMUTRACE_CAPTURE_NO_STACKS: record only the function that was running
 * @PMUTRACE_CAPTURE_THREAD: start a thread that empties the kernel's rings, so that no sample is
 *                           lost while names are looked up. Set this unless threads are unwelcome.
 * @PMUTRACE_CAPTURE_OVERWRITE_PARTIAL: replace the partial file that an earlier recording left
 * @PMUTRACE_CAPTURE_ALLOCATIONS: sample the calls of malloc and its relatives, in place of events.
 *                                The profile gets the events alloc_space and alloc_objects and, at
 *                                the stop, inuse_space and inuse_objects for what is still held.
 *                                The sampler's period is in bytes, by default 16384. It needs what
 *                                probes and BPF need, and cannot go with a file, a filter or waits.
 */
enum pmutrace_capture_flag {
	PMUTRACE_CAPTURE_OFF_CPU = 1 << 0,
	PMUTRACE_CAPTURE_NO_STACKS = 1 << 1,
	PMUTRACE_CAPTURE_THREAD = 1 << 2,
	PMUTRACE_CAPTURE_OVERWRITE_PARTIAL = 1 << 3,
	PMUTRACE_CAPTURE_ALLOCATIONS = 1 << 4
};

/**
 * struct pmutrace_capture_options - options for pmutrace_capture_open()
 * @size: the size of this struct
 * @flags: PMUTRACE_CAPTURE_* bits
 * @target: what to record; by default, the calling thread. With PMUTRACE_TARGET_USER_FALLBACK, a
 *          user who may not sample the kernel gets user space only.
 * @events: what to sample; by default cpu-clock, 999 times a second or as often as the kernel
 *          allows
 * @sampling: the rate, filter, rings and stacks, or NULL. Its target is ignored, the flags that the
 *            capture needs are added, and a stack of 0 means whole stacks by the best means.
 * @import: how samples get their names, with no job; or NULL
 * @profile: the profile to fill; may be NULL if there is a @path
 * @path: a perf.data file to write as the capture goes, as by pmutrace_perfdata_open(); or NULL
 * @tracer: a tracer whose marks and events join the profile, or NULL. The capture starts and stops
 *          it; freeing it earlier stops it too.
 * @counters: events to count, each drawn as a track of the profile; or NULL
 * @metrics: metrics, each drawn as a track of the profile; or NULL
 * @interval_ms: the time between the points of those tracks; by default, 10
 * @reserved: 0
 * @io: a descriptor or memory to write perf.data to in place of @path, or NULL
 */
struct pmutrace_capture_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_target *target;
	const char *events;
	const struct pmutrace_sampler_options *sampling;
	const struct pmutrace_import_options *import;
	struct pmutrace_profile *profile;
	const char *path;
	struct pmutrace_tracer *tracer;
	const char *counters;
	const char *metrics;
	uint32_t interval_ms;
	uint32_t reserved;
	struct pmutrace_io *io;
};

/**
 * pmutrace_capture_open() - get ready to record a target
 * @context: the context, or NULL
 * @options: the options, which name a profile, a path or both; strings are copied
 * @capture: gets the capture
 * @error: gets the details of a failure; may be NULL
 *
 * Nothing is recorded before pmutrace_capture_start() or pmutrace_capture_run().
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_capture_open(struct pmutrace_context *context,
			  const struct pmutrace_capture_options *options,
			  struct pmutrace_capture **capture, struct pmutrace_error **error);

/**
 * pmutrace_capture_run() - record until a target ends
 * @capture: the capture, which may have been started already
 * @until: the target whose end ends the recording, or NULL for the one that is recorded. If it is
 *         a held command, it is released.
 * @job: ends the recording when it is cancelled, which is no failure; may be NULL
 * @error: gets the details of a failure; may be NULL
 *
 * This starts the capture, reads it, and stops it. pmutrace_target_wait() then gives a command's
 * exit status. A failure, such as a full disk, ends the recording at once. A command is then left
 * running, the profile keeps its samples, and the error's hint names the partial file.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_capture_run(struct pmutrace_capture *capture, struct pmutrace_target *until,
			 struct pmutrace_job *job, struct pmutrace_error **error);

/**
 * pmutrace_capture_start() - start recording
 * @capture: the capture
 * @error: gets the details of a failure; may be NULL
 *
 * A held command is recorded from its release, which is left to the caller. A capture starts once;
 * calling this again does nothing.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_capture_start(struct pmutrace_capture *capture, struct pmutrace_error **error);

/**
 * pmutrace_capture_read() - move what has been recorded into the profile or the file
 * @capture: the capture
 * @timeout_ms: for how long to go on; 0 takes what is ready. A signal makes it return early.
 * @error: gets the details of a failure; may be NULL
 *
 * Call this a few times a second: a file that a short-lived process maps must be opened soon, and
 * tracks get points only during this call. Between calls the profile may be exported and reset.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_capture_read(struct pmutrace_capture *capture, uint32_t timeout_ms,
			  struct pmutrace_error **error);

/**
 * pmutrace_capture_stop() - stop recording for good, read the rest, and finish the file
 * @capture: the capture
 * @error: gets the details of a failure; may be NULL
 *
 * Calling this again does nothing.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_capture_stop(struct pmutrace_capture *capture, struct pmutrace_error **error);

/**
 * pmutrace_capture_summary() - get what a capture has to tell beyond its profile's summary
 * @capture: the capture, after it was stopped
 * @text: gets lines for people, which last until the next call on the capture. They give each
 *        counter's total and, with no profile, how many samples were kept, lost and so on.
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_capture_summary(struct pmutrace_capture *capture, const char **text,
			     struct pmutrace_error **error);

/**
 * pmutrace_capture_free() - close a capture
 * @capture: the capture, or NULL
 *
 * If it was started and not stopped, its file stays under the name that ends in ".partial".
 */
void pmutrace_capture_free(struct pmutrace_capture *capture);

#ifdef __cplusplus
}
#endif

#endif
