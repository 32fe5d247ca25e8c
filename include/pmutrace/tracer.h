/* SPDX-License-Identifier: MIT */
/* Tracers: the kernel's ftrace events, live, into a trace.dat file, or in a flight recorder. */
#ifndef PMUTRACE_TRACER_H
#define PMUTRACE_TRACER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_reader;
struct pmutrace_target;
struct pmutrace_writer_options;

/**
 * struct pmutrace_tracer - ring buffers of kernel events, in tracefs instances of its own
 *
 * Open it, add events, and start it. Then take the events in one of three ways: live from
 * pmutrace_tracer_reader(), into a file with pmutrace_tracer_record(), or now and then with
 * pmutrace_tracer_snapshot(). The first way that is used is the only one for that tracer. A full
 * buffer overwrites its oldest events, and the place is marked as a loss.
 *
 * Use a tracer and its reader on one thread at a time. In a forked child they can only be freed.
 */
struct pmutrace_tracer;

/**
 * enum pmutrace_tracer_flag - choices for a buffer
 * @PMUTRACE_TRACER_STACKS: record the kernel's stack after each event
 * @PMUTRACE_TRACER_IGNORE_CALLER: while the whole machine is traced, leave out the thread that
 *                                 starts the tracer, so that it does not record its own reading
 * @PMUTRACE_TRACER_USER_STACKS: record the task's own stack after each event, as far as frame
 *                               pointers lead, and at most 8 frames
 */
enum pmutrace_tracer_flag {
	PMUTRACE_TRACER_STACKS = 1 << 0,
	PMUTRACE_TRACER_IGNORE_CALLER = 1 << 1,
	PMUTRACE_TRACER_USER_STACKS = 1 << 2
};

/**
 * struct pmutrace_tracer_options - the options of one buffer
 * @size: the size of this struct
 * @flags: PMUTRACE_TRACER_* bits
 * @clock: a name from tracefs's trace_clock. The first buffer's default is "mono", the clock of
 *         samplers and of CLOCK_MONOTONIC; a later buffer's is the clock of the first.
 * @function_tracer: "function" or "function_graph"; by default, neither
 * @functions: the kernel functions for @function_tracer, as patterns with * between spaces; by
 *             default, all
 * @buffer_size: the bytes for each CPU; by default 4 MiB, or less with more than 64 CPUs
 */
struct pmutrace_tracer_options {
	uint32_t size;
	uint32_t flags;
	const char *clock;
	const char *function_tracer;
	const char *functions;
	uint64_t buffer_size;
};

/**
 * pmutrace_tracer_open() - make a stopped tracer with one buffer and no events
 * @context: the context, or NULL
 * @options: the options of buffer 0, or NULL for the defaults; strings are copied
 * @tracer: gets the tracer
 * @error: gets the details of a failure; may be NULL
 *
 * Buffer 0 is a file's top buffer, and gets the application's marks. The top level of tracefs is
 * never changed, and tracefs is never mounted. Instances left by tracers that died are removed.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED if this kernel lacks the
 * function tracer, or offers it only at the top level.
 */
int pmutrace_tracer_open(struct pmutrace_context *context,
			 const struct pmutrace_tracer_options *options,
			 struct pmutrace_tracer **tracer, struct pmutrace_error **error);

/**
 * pmutrace_tracer_add_buffer() - add a buffer, so that frequent events cannot push out rare ones
 * @tracer: a tracer that has not been started
 * @name: its name in files and readers, of up to 255 bytes
 * @options: its options, or NULL for the defaults
 * @buffer: gets its index
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_LIMIT past 64 buffers.
 */
int pmutrace_tracer_add_buffer(struct pmutrace_tracer *tracer, const char *name,
			       const struct pmutrace_tracer_options *options, uint32_t *buffer,
			       struct pmutrace_error **error);

/**
 * pmutrace_tracer_add_events() - record the events that match a pattern
 * @tracer: the tracer
 * @buffer: the buffer that gets them
 * @pattern: "SYSTEM:NAME", "NAME" or "SYSTEM", with *, ? and [sets]; or "all"
 * @filter: an ftrace filter that each of them must accept, such as "prev_pid == 1"; or NULL to
 *          leave their filters as they are
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if nothing matches, and
 * PMUTRACE_E_SYNTAX if the kernel refuses the filter, after which nothing has changed.
 */
int pmutrace_tracer_add_events(struct pmutrace_tracer *tracer, uint32_t buffer, const char *pattern,
			       const char *filter, struct pmutrace_error **error);

/**
 * pmutrace_tracer_follow() - trace only some tasks or CPUs, instead of the whole machine
 * @tracer: a tracer that has not been started, and follows nothing yet
 * @target: processes, threads, a command or CPUs, for every buffer
 * @error: gets the details of a failure; may be NULL
 *
 * Scheduler events between a followed task and another are kept. Marks are kept whoever writes
 * them.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED for a cgroup or a user, and
 * for tasks when the caller is inside a pid namespace.
 */
int pmutrace_tracer_follow(struct pmutrace_tracer *tracer, const struct pmutrace_target *target,
			   struct pmutrace_error **error);

/**
 * pmutrace_tracer_marker_path() - get the file through which programs write marks into this trace
 * @tracer: the tracer
 *
 * Put it in the environment variable PMUTRACE_MARKER before a command's target is made, and
 * pmutrace_marks_open() in that command finds it.
 *
 * Return: a path that lasts as long as the tracer; NULL for NULL.
 */
const char *pmutrace_tracer_marker_path(const struct pmutrace_tracer *tracer);

/**
 * pmutrace_tracer_start() - start tracing, or go on after a stop
 * @tracer: the tracer
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tracer_start(struct pmutrace_tracer *tracer, struct pmutrace_error **error);

/**
 * pmutrace_tracer_stop() - stop tracing
 * @tracer: the tracer
 * @error: gets the details of a failure; may be NULL
 *
 * What the buffers hold can still be taken. The reader ends after the last of it.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tracer_stop(struct pmutrace_tracer *tracer, struct pmutrace_error **error);

/**
 * pmutrace_tracer_reader() - get the reader that delivers the events live
 * @tracer: the tracer
 *
 * An event can be read about 50 ms after it happened, or sooner when a buffer fills. However the
 * events are taken, pmutrace_reader_totals() gives the kernel's exact count of those overwritten,
 * and pmutrace_reader_fd() polls readable when it is time to take more.
 *
 * Return: a reader that the tracer owns; NULL for NULL.
 */
struct pmutrace_reader *pmutrace_tracer_reader(struct pmutrace_tracer *tracer);

/**
 * pmutrace_tracer_record() - begin a trace.dat file
 * @tracer: the tracer, with all its buffers added
 * @path: the file, which is not touched before pmutrace_tracer_finish()
 * @options: the file's version and compression, or NULL for the defaults
 * @error: gets the details of a failure; may be NULL
 *
 * No thread is started: call pmutrace_tracer_drain() for as long as the recording lasts. Until the
 * finish the events go to PATH.partial, a trace.dat file that can be read with all but the last
 * second if the process is killed. Both files are for their owner alone.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_BUSY if PATH.partial exists, with the errno
 * EEXIST if PMUTRACE_WRITER_OVERWRITE_PARTIAL would replace it.
 */
int pmutrace_tracer_record(struct pmutrace_tracer *tracer, const char *path,
			   const struct pmutrace_writer_options *options,
			   struct pmutrace_error **error);

/**
 * pmutrace_tracer_drain() - move the buffers' pages to the file, without decoding them
 * @tracer: a tracer that is recording
 * @timeout_ms: how long to wait first for a buffer to fill: 0 not at all. It never waits longer
 *              than 50 ms, so -1 suits a loop that does nothing else.
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code. A failure, such as a full disk, stops the tracer and
 * ends the recording; if PATH.partial has events it stays, and the error's hint names it.
 */
int pmutrace_tracer_drain(struct pmutrace_tracer *tracer, int32_t timeout_ms,
			  struct pmutrace_error **error);

/**
 * pmutrace_tracer_finish() - stop tracing, complete the file and put it in place
 * @tracer: a tracer that is recording; afterwards it can record again
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; after a failure an older file is as it was, and
 * PATH.partial stays as it does for pmutrace_tracer_drain().
 */
int pmutrace_tracer_finish(struct pmutrace_tracer *tracer, struct pmutrace_error **error);

/**
 * pmutrace_tracer_snapshot() - write the last moments as a trace.dat file, while tracing goes on
 * @tracer: a tracer that has been started
 * @path: the file, which appears whole or not at all
 * @last_ns: how far back from the call to go; 0 for all that the buffers hold
 * @options: the file's version and compression, or NULL for the defaults
 * @error: gets the details of a failure; may be NULL
 *
 * This is the flight recorder: between snapshots nothing reads the buffers. Snapshots may overlap,
 * for which the tracer keeps a copy of the last one, no larger than the buffers. A CPU whose
 * events do not reach back far enough starts with a loss.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tracer_snapshot(struct pmutrace_tracer *tracer, const char *path, uint64_t last_ns,
			     const struct pmutrace_writer_options *options,
			     struct pmutrace_error **error);

/**
 * pmutrace_tracer_free() - stop a tracer, discard an unfinished recording, and remove its instances
 * @tracer: the tracer, or NULL
 *
 * The instances stay, stopped, while marks or a profile still use the tracer. In a forked child
 * this only releases memory and descriptors.
 */
void pmutrace_tracer_free(struct pmutrace_tracer *tracer);

#ifdef __cplusplus
}
#endif

#endif
