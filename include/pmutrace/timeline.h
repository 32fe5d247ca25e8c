/* SPDX-License-Identifier: MIT */
/* What threads did and what they waited for: as tables, and as a Perfetto trace. */
#ifndef PMUTRACE_TIMELINE_H
#define PMUTRACE_TIMELINE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_analysis_options;
struct pmutrace_error;
struct pmutrace_io;
struct pmutrace_job;
struct pmutrace_reader;
struct pmutrace_table;
struct pmutrace_target;
struct pmutrace_tracer;

/**
 * enum pmutrace_timeline_view - a question about time
 * @PMUTRACE_VIEW_STATES: a row for each stretch of a thread in one state, in the order that they
 *                        end: tid, comm, state, start_ns, duration_ns, cpu, waker_tid and stack
 * @PMUTRACE_VIEW_SCHED: a row for each thread, the one that ran longest first: tid, comm, the time
 *                       in each state, switches, and its waits for a CPU as latency_p50_ns,
 *                       latency_p99_ns and latency_max_ns; and missed_wakeups
 * @PMUTRACE_VIEW_SYSCALLS: a row for each system call, the longest in all first: name, calls,
 *                          errors, total_ns, p50_ns, p99_ns, max_ns and complete
 * @PMUTRACE_VIEW_IO: a row for each block device and kind of request, likewise: device, kind,
 *                    requests, bytes, total_ns, p50_ns, p99_ns, max_ns and complete
 * @PMUTRACE_VIEW_SPANS: a row for each marked span, the longest first: name, tid, start_ns,
 *                       duration_ns, the time in each state, and faults; for its largest part,
 *                       cause, waker_tid, waker_comm and stack; and complete
 *
 * A state is "running", "runnable", "sleeping", "blocked" (uninterruptibly) or "unknown", and the
 * time in it is a column such as running_ns. Time is unknown where records were lost, and for
 * threads that the recording did not follow. What crosses an edge of the recording or of the chosen
 * times is clipped to it. Percentiles are within 2%.
 */
enum pmutrace_timeline_view {
	PMUTRACE_VIEW_STATES = 1,
	PMUTRACE_VIEW_SCHED = 2,
	PMUTRACE_VIEW_SYSCALLS = 3,
	PMUTRACE_VIEW_IO = 4,
	PMUTRACE_VIEW_SPANS = 5
};

/**
 * pmutrace_timeline_read() - answer a question about time from recordings
 * @readers: the sources, on one clock: trace.dat or perf.data files, or started live ones
 * @reader_count: the entries in @readers
 * @view: a PMUTRACE_VIEW_* question
 * @question: the part of the recording that it is about, or NULL for all; it takes no event
 * @table: gets the answer
 * @error: gets the details of a failure; may be NULL
 *
 * Files are read from their start, and their readers stay as they are. A pipe or a live source is
 * read to its end. Memory does not grow with the records, but only with the rows; and the rows of
 * PMUTRACE_VIEW_STATES are made each time they are read, if all sources are files.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if the sources lack the events
 * that the question needs, or the span that it names. A lazy table fails so when it is read.
 */
int pmutrace_timeline_read(struct pmutrace_reader *const *readers, size_t reader_count,
			   uint32_t view, const struct pmutrace_analysis_options *question,
			   struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * enum pmutrace_timeline_flag - choices for pmutrace_timeline_record()
 * @PMUTRACE_TIMELINE_THREAD: start threads that empty the samplers' rings, so that nothing is lost
 *                            while stacks get their names
 */
enum pmutrace_timeline_flag {
	PMUTRACE_TIMELINE_THREAD = 1 << 0
};

/**
 * struct pmutrace_timeline_options - options for pmutrace_timeline_record()
 * @size: the size of this struct
 * @flags: PMUTRACE_TIMELINE_* bits
 * @tracer: a new tracer, to which the target writes its marks; needed for spans. Put its
 *          pmutrace_tracer_marker_path() in PMUTRACE_MARKER before a command's target is made. It
 *          is started and stopped here, and can only be freed afterwards.
 * @until: a target, such as a command, that is released too and whose end ends the recording; by
 *         default, the recorded one
 */
struct pmutrace_timeline_options {
	uint32_t size;
	uint32_t flags;
	struct pmutrace_tracer *tracer;
	struct pmutrace_target *until;
};

/**
 * pmutrace_timeline_record() - record what a question about time needs, and answer it
 * @target: whose threads the answer shows; a command is released here
 * @view: a PMUTRACE_VIEW_* question
 * @options: the options, or NULL for the defaults
 * @question: the part of the recording that it is about, or NULL for all; it takes no event
 * @table: gets the answer
 * @error: gets the details of a failure; may be NULL
 *
 * It records until the target ends or the question's job is cancelled, which is no failure. No file
 * is written. A user who may not trace still gets PMUTRACE_VIEW_STATES and PMUTRACE_VIEW_SCHED, but
 * without wake-ups, as the table then says.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_timeline_record(struct pmutrace_target *target, uint32_t view,
			     const struct pmutrace_timeline_options *options,
			     const struct pmutrace_analysis_options *question,
			     struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * enum pmutrace_perfetto_flag - choices for a Perfetto trace
 * @PMUTRACE_PERFETTO_GZIP: compress it even though its path does not end in ".gz"
 * @PMUTRACE_PERFETTO_NO_LINES: do not read DWARF for lines and inlined functions
 * @PMUTRACE_PERFETTO_NO_PARAMETERS: leave the parameters out of C++ names
 */
enum pmutrace_perfetto_flag {
	PMUTRACE_PERFETTO_GZIP = 1 << 0,
	PMUTRACE_PERFETTO_NO_LINES = 1 << 1,
	PMUTRACE_PERFETTO_NO_PARAMETERS = 1 << 2
};

/**
 * struct pmutrace_perfetto_options - options for pmutrace_perfetto_write()
 * @size: the size of this struct
 * @flags: PMUTRACE_PERFETTO_* bits
 * @symfs: as in struct pmutrace_import_options
 * @clock_hz: likewise
 * @job: for progress and cancellation, or NULL
 * @io: a descriptor or memory to write in place of the path, which may then be NULL
 */
struct pmutrace_perfetto_options {
	uint32_t size;
	uint32_t flags;
	const char *symfs;
	uint64_t clock_hz;
	struct pmutrace_job *job;
	struct pmutrace_io *io;
};

/**
 * pmutrace_perfetto_write() - write sources as one trace in Perfetto's own format
 * @readers: the sources, on one clock: trace.dat or perf.data files, or started live ones
 * @reader_count: the entries in @readers
 * @path: the file, which appears whole or not at all; gzipped if the path ends in ".gz"
 * @options: the options, or NULL for the defaults
 * @error: gets the details of a failure; may be NULL
 *
 * Each reader is read to its end, under its selection. The trace has scheduling with wakers, system
 * calls, interrupts, frequency and idle states, marks and their values, samples with their stacks,
 * losses, and every other event with its fields. Memory does not grow with the records. A new file
 * that holds kernel pointers is for its owner alone.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_perfetto_write(struct pmutrace_reader *const *readers, size_t reader_count,
			    const char *path, const struct pmutrace_perfetto_options *options,
			    struct pmutrace_error **error);

/**
 * struct pmutrace_mappings - keeps the mappings of processes in a trace that is being recorded
 *
 * ftrace records a user stack, under PMUTRACE_TRACER_USER_STACKS, as bare addresses. With the
 * mappings in the file, profiles, tables and symbolizers give them names. Using it counts as a use
 * of its tracer.
 */
struct pmutrace_mappings;

/**
 * struct pmutrace_mappings_options - options for pmutrace_mappings_open()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @target: whose mappings; by default, the calling thread's
 */
struct pmutrace_mappings_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_target *target;
};

/**
 * pmutrace_mappings_open() - store the mappings that exist, and begin to follow new ones
 * @tracer: a tracer on the clock "mono", after pmutrace_tracer_record() and before it starts
 * @options: the options, or NULL for the defaults
 * @mappings: gets the handle
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_mappings_open(struct pmutrace_tracer *tracer,
			   const struct pmutrace_mappings_options *options,
			   struct pmutrace_mappings **mappings, struct pmutrace_error **error);

/**
 * pmutrace_mappings_drain() - store the mappings that were made since the last call
 * @mappings: the handle
 * @last: 0 beside each pmutrace_tracer_drain(); 1 once, before pmutrace_tracer_finish()
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_mappings_drain(struct pmutrace_mappings *mappings, int last,
			    struct pmutrace_error **error);

/**
 * pmutrace_mappings_free() - stop following mappings
 * @mappings: the handle, or NULL
 */
void pmutrace_mappings_free(struct pmutrace_mappings *mappings);

#ifdef __cplusplus
}
#endif

#endif
