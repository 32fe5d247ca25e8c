/* SPDX-License-Identifier: MIT */
/* Marks: an application's own moments, spans and values, on the timeline of a trace or profile. */
#ifndef PMUTRACE_MARKS_H
#define PMUTRACE_MARKS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_tracer;

/**
 * struct pmutrace_marks - where an application's marks go
 *
 * Any number of threads may write through one handle at once, also in signal handlers and after
 * fork(). A mark is one system call, takes no lock and keeps errno; when nobody listens it is one
 * test. A name is cut at 900 bytes, and its control characters become spaces.
 */
struct pmutrace_marks;

/**
 * struct pmutrace_marks_options - options for pmutrace_marks_open()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @tracer: the tracer that gets the marks. By default it is the one that the environment variable
 *          PMUTRACE_MARKER names, as pmutrace-record and pmutrace-profile set it for their command.
 */
struct pmutrace_marks_options {
	uint32_t size;
	uint32_t flags;
	struct pmutrace_tracer *tracer;
};

/**
 * pmutrace_marks_open() - get ready to write marks
 * @context: the context, or NULL
 * @options: the options, or NULL for the defaults
 * @marks: gets the handle
 * @error: gets the details of a failure; may be NULL
 *
 * It succeeds when nobody listens, and the marks then go nowhere. So it does when PMUTRACE_MARKER
 * names a file that cannot be used, with a warning in the context's log.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_marks_open(struct pmutrace_context *context,
			const struct pmutrace_marks_options *options, struct pmutrace_marks **marks,
			struct pmutrace_error **error);

/**
 * pmutrace_marks_active() - ask whether marks go anywhere, before making a costly name
 * @marks: the handle, or NULL
 *
 * Return: 1 if the handle was opened on a tracer, otherwise 0.
 */
int pmutrace_marks_active(const struct pmutrace_marks *marks);

/**
 * pmutrace_marks_instant() - mark this moment on the calling thread
 * @marks: the handle, or NULL
 * @name: what happened
 */
void pmutrace_marks_instant(struct pmutrace_marks *marks, const char *name);

/**
 * pmutrace_marks_begin() - begin a span on the calling thread; spans nest like calls
 * @marks: the handle, or NULL
 * @name: what the thread is about to do
 */
void pmutrace_marks_begin(struct pmutrace_marks *marks, const char *name);

/**
 * pmutrace_marks_end() - end the calling thread's innermost span
 * @marks: the handle, or NULL
 */
void pmutrace_marks_end(struct pmutrace_marks *marks);

/**
 * pmutrace_marks_value() - note the new level of a quantity, which is drawn as a counter track
 * @marks: the handle, or NULL
 * @name: the quantity, such as "queue depth"; one for each process
 * @value: its level from now on
 */
void pmutrace_marks_value(struct pmutrace_marks *marks, const char *name, int64_t value);

/**
 * pmutrace_marks_free() - release the handle, once no thread uses it
 * @marks: the handle, or NULL
 */
void pmutrace_marks_free(struct pmutrace_marks *marks);

#ifdef __cplusplus
}
#endif

#endif
