/* SPDX-License-Identifier: MIT */
/* Profiles: samples with their stacks, for the Firefox Profiler, pprof and flame graphs. */
#ifndef PMUTRACE_PROFILE_H
#define PMUTRACE_PROFILE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_io;
struct pmutrace_job;
struct pmutrace_reader;

/**
 * struct pmutrace_profile - samples and their stacks, by thread and event
 *
 * A profile is filled from readers and by the application, and can be written at any time, as
 * often as wanted. Each string, frame and stack is stored once. Use a profile on one thread at a
 * time, except that any thread may add a span or set a label at any time.
 */
struct pmutrace_profile;

/**
 * struct pmutrace_profile_options - options for pmutrace_profile_new()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @title: what viewers call the profile; by default, the name of its busiest process
 */
struct pmutrace_profile_options {
	uint32_t size;
	uint32_t flags;
	const char *title;
};

/**
 * pmutrace_profile_new() - create an empty profile
 * @context: the context, or NULL for a default one
 * @options: the options, or NULL for the defaults; strings are copied
 * @profile: gets the profile
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_new(struct pmutrace_context *context,
			 const struct pmutrace_profile_options *options,
			 struct pmutrace_profile **profile, struct pmutrace_error **error);

/**
 * pmutrace_profile_reset() - drop the samples, markers and points, and go on
 * @profile: the profile
 * @error: gets the details of a failure; may be NULL
 *
 * Export and then reset, to write one file for each period with no sample missed or repeated. The
 * summary starts again. What has ended is forgotten: threads, processes with their symbols, and the
 * stacks and strings that only the old samples used. So memory stays flat however long this goes
 * on. The numbers of events, stacks and tracks that the application was given stay valid, and
 * threads that still run keep their names and labels. A name that pmutrace_reader_task_name() gave
 * for a sampler that this profile imports does not outlast this call.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_reset(struct pmutrace_profile *profile, struct pmutrace_error **error);

/**
 * pmutrace_profile_free() - free a profile
 * @profile: the profile, or NULL
 */
void pmutrace_profile_free(struct pmutrace_profile *profile);

/**
 * enum pmutrace_import_flag - choices for an import
 * @PMUTRACE_IMPORT_NO_LINES: do not read DWARF for source lines and inlined functions
 * @PMUTRACE_IMPORT_OFF_CPU: add the event "off-cpu", with a sample for each time that a thread left
 *                           its CPU, weighted by how long. The source needs records of context
 *                           switches. Its samples of context-switches or sched:sched_switch give
 *                           the stacks, and are not counted on their own.
 * @PMUTRACE_IMPORT_NO_PARAMETERS: name C++ functions without their parameters and return types
 */
enum pmutrace_import_flag {
	PMUTRACE_IMPORT_NO_LINES = 1 << 0,
	PMUTRACE_IMPORT_OFF_CPU = 1 << 1,
	PMUTRACE_IMPORT_NO_PARAMETERS = 1 << 2
};

/**
 * struct pmutrace_import_options - options for pmutrace_profile_import()
 * @size: the size of this struct
 * @flags: PMUTRACE_IMPORT_* bits
 * @symfs: a directory that stands for the root of the machine that made the recording
 * @job: for progress and cancellation, or NULL
 * @clock_hz: the ticks a second of a trace clock that does not count nanoseconds, such as
 *            "x86-tsc". Without it such a source is refused; other sources ignore it.
 */
struct pmutrace_import_options {
	uint32_t size;
	uint32_t flags;
	const char *symfs;
	struct pmutrace_job *job;
	uint64_t clock_hz;
};

/**
 * pmutrace_profile_import() - read records into a profile, and give their addresses names
 * @profile: the profile
 * @reader: a file's reader or a live one, from which nothing else reads
 * @timeout_ms: for how long to read from a live source: 0 takes what is ready, and -1 goes on
 *              until the source ends. A file ignores it, and is read to its end.
 * @options: the options, or NULL for the defaults. Apart from the job, those of the first call
 *           with a reader hold for the later ones.
 * @error: gets the details of a failure; may be NULL
 *
 * Trace events become each task's states, spans and markers. Several sources can go into one
 * profile if they are from one machine and name the same clock; otherwise the later one is refused
 * with PMUTRACE_E_INVALID, and the profile is unchanged.
 *
 * Addresses get names only if the sampler has PMUTRACE_SAMPLER_SIDE_BAND, and this profile reads it
 * from its start. To begin afresh while it runs, use pmutrace_profile_reset(), not a new profile.
 *
 * With a live source, call this until pmutrace_reader_at_end(), in a loop or whenever
 * pmutrace_reader_fd() polls readable. A signal makes it return early. The profile keeps the
 * reader alive until then. After a failure the profile holds what was read before it.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_import(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
			    int32_t timeout_ms, const struct pmutrace_import_options *options,
			    struct pmutrace_error **error);

/**
 * enum pmutrace_weight_unit - what the weights of an event's samples measure
 * @PMUTRACE_WEIGHT_COUNT: occurrences
 * @PMUTRACE_WEIGHT_CPU_NS: nanoseconds on a CPU, from which viewers also draw CPU use
 * @PMUTRACE_WEIGHT_NS: other nanoseconds, such as those spent waiting
 * @PMUTRACE_WEIGHT_BYTES: bytes
 */
enum pmutrace_weight_unit {
	PMUTRACE_WEIGHT_COUNT = 0,
	PMUTRACE_WEIGHT_CPU_NS = 1,
	PMUTRACE_WEIGHT_NS = 2,
	PMUTRACE_WEIGHT_BYTES = 3
};

/**
 * pmutrace_profile_add_event() - add a kind of sample, or find the one that has this name
 * @profile: the profile
 * @name: the event's name, which is copied
 * @unit: a PMUTRACE_WEIGHT_* unit; an event that exists must have the same
 * @event: gets the event's number in this profile
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_add_event(struct pmutrace_profile *profile, const char *name, uint32_t unit,
			       uint32_t *event, struct pmutrace_error **error);

/**
 * enum pmutrace_frame_origin - where a frame's code ran, which gives its category and colour
 * @PMUTRACE_FRAME_USER: in a program or one of its libraries
 * @PMUTRACE_FRAME_KERNEL: in the kernel
 * @PMUTRACE_FRAME_JIT: in code that was made at run time
 * @PMUTRACE_FRAME_OTHER: elsewhere, or nowhere that is known
 */
enum pmutrace_frame_origin {
	PMUTRACE_FRAME_USER = 0,
	PMUTRACE_FRAME_KERNEL = 1,
	PMUTRACE_FRAME_JIT = 2,
	PMUTRACE_FRAME_OTHER = 3
};

/**
 * struct pmutrace_profile_frame - one call in a stack that the application gives
 * @function: its name; with NULL, the frame is shown as library and address
 * @library: the path or name of the library or module, or NULL
 * @file: the source file, or NULL
 * @address: the offset in the library, or 0
 * @line: the line in @file, or 0
 * @origin: a PMUTRACE_FRAME_* origin
 */
struct pmutrace_profile_frame {
	const char *function;
	const char *library;
	const char *file;
	uint64_t address;
	uint32_t line;
	uint32_t origin;
};

/**
 * pmutrace_profile_add_stack() - add a stack, or find the one that has these frames
 * @profile: the profile
 * @prefix: the stack of the callers of the first frame, or 0 if it has none
 * @frames: the frames, the outermost first; strings are copied and may hold any bytes
 * @frame_size: the size of one of @frames
 * @count: the number of @frames
 * @stack: gets the stack's number in this profile, which any number of samples can use
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_add_stack(struct pmutrace_profile *profile, uint32_t prefix,
			       const struct pmutrace_profile_frame *frames, size_t frame_size,
			       size_t count, uint32_t *stack, struct pmutrace_error **error);

/**
 * struct pmutrace_profile_sample - a sample that the application gives
 * @time_ns: when, on the clock of the imported records; if there are none, on CLOCK_MONOTONIC
 * @weight: how much it stands for, in its event's unit
 * @event: a number from pmutrace_profile_add_event()
 * @stack: a number from pmutrace_profile_add_stack(), or 0 for no stack
 * @pid: the process
 * @tid: the thread
 */
struct pmutrace_profile_sample {
	uint64_t time_ns;
	uint64_t weight;
	uint32_t event;
	uint32_t stack;
	int32_t pid;
	int32_t tid;
};

/**
 * pmutrace_profile_add_samples() - add the application's own samples
 * @profile: the profile
 * @samples: the samples, in any order
 * @sample_size: the size of one of @samples
 * @count: the number of @samples
 * @error: gets the details of a failure; may be NULL
 *
 * If any of the samples is invalid, none is added.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_add_samples(struct pmutrace_profile *profile,
				 const struct pmutrace_profile_sample *samples, size_t sample_size,
				 size_t count, struct pmutrace_error **error);

/**
 * pmutrace_profile_name_task() - set the name under which a thread is shown
 * @profile: the profile
 * @pid: the process
 * @tid: the thread; if it equals @pid, the process gets the name too
 * @name: the name, which is copied and may hold any bytes
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_name_task(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
			       const char *name, struct pmutrace_error **error);

/**
 * pmutrace_profile_set_label() - label a thread's samples from now on, as by request or tenant
 * @profile: the profile
 * @tid: the thread, or 0 for the calling one
 * @time_ns: from when, on the clock of the imported records; 0 for now, on CLOCK_MONOTONIC
 * @key: the label's name, which is copied. "process", "thread", "pid" and "tid" are taken.
 * @value: its value, which is copied; NULL or "" removes the label
 * @error: gets the details of a failure; may be NULL
 *
 * A sample gets the labels that its thread had when it was taken, whenever it is imported. They
 * end with the thread, and a new thread inherits none. pprof's format holds them. Labels and
 * spans belong to the profile, so the perf.data file that a capture writes beside it has neither.
 *
 * Any thread may call this while another uses the profile. It takes a lock for a moment, so it is
 * not for signal handlers.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_set_label(struct pmutrace_profile *profile, int32_t tid, uint64_t time_ns,
			       const char *key, const char *value, struct pmutrace_error **error);

/**
 * pmutrace_profile_add_span() - add a stretch of a thread's time, such as one request
 * @profile: the profile
 * @pid: the process, or 0 for the calling one
 * @tid: the thread, or 0 for the calling one
 * @start_ns: when it began, on the clock of the imported records; for a sampler, CLOCK_MONOTONIC
 * @end_ns: when it ended; 0 for now, on CLOCK_MONOTONIC
 * @name: its name, which is copied and may hold any bytes
 * @error: gets the details of a failure; may be NULL
 *
 * The Firefox Profiler draws spans on their thread's track, nested where they nest, and an export
 * in any format can be narrowed to those of one name. Any thread may call this, as it may
 * pmutrace_profile_set_label().
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_add_span(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
			      uint64_t start_ns, uint64_t end_ns, const char *name,
			      struct pmutrace_error **error);

/**
 * enum pmutrace_track_kind - what the values of a track mean
 * @PMUTRACE_TRACK_TOTAL: a running total, such as a counter's, drawn as a rate. It counts from its
 *                        first point, so add one as counting starts.
 * @PMUTRACE_TRACK_LEVEL: how things stand at each point, such as a metric or a queue's length
 */
enum pmutrace_track_kind {
	PMUTRACE_TRACK_TOTAL = 0,
	PMUTRACE_TRACK_LEVEL = 1
};

/**
 * pmutrace_profile_add_track() - add a graph of a value over time
 * @profile: the profile
 * @name: the track's name, which is copied
 * @unit: the unit of its values, which is copied; may be NULL
 * @kind: a PMUTRACE_TRACK_* kind
 * @pid: the process with which it is shown, or -1 for none
 * @track: gets the track's number in this profile
 * @error: gets the details of a failure; may be NULL
 *
 * Only the formats of the Firefox Profiler hold tracks.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_add_track(struct pmutrace_profile *profile, const char *name, const char *unit,
			       uint32_t kind, int32_t pid, uint32_t *track,
			       struct pmutrace_error **error);

/**
 * pmutrace_profile_add_point() - add a value to a track
 * @profile: the profile
 * @track: a number from pmutrace_profile_add_track()
 * @time_ns: when, on the clock of the imported records; for a sampler that is CLOCK_MONOTONIC
 * @value: the value, which must be finite
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_add_point(struct pmutrace_profile *profile, uint32_t track, uint64_t time_ns,
			       double value, struct pmutrace_error **error);

/**
 * struct pmutrace_profile_summary - how far a profile can be trusted
 * @samples: the samples in the profile
 * @lost: the records that the source lost and counted, nearly all of which are samples
 * @unnamed: the samples whose innermost frame has no name, and is shown as library and offset
 * @cut_short: the samples whose stack does not reach the first function of its thread
 * @throttled: how often the kernel paused an event that sampled too fast
 * @text: all this for people, with each cause and its remedy, in lines that end with a newline.
 *        It lasts until the next call on the profile.
 * @unsampled_ns: the CPU time that programs used beyond what their samples stand for
 */
struct pmutrace_profile_summary {
	uint64_t samples;
	uint64_t lost;
	uint64_t unnamed;
	uint64_t cut_short;
	uint64_t throttled;
	const char *text;
	uint64_t unsampled_ns;
};

/**
 * pmutrace_profile_summary() - get the quality of a profile
 * @profile: the profile
 * @summary: gets the summary
 * @summary_size: the size of @summary
 * @error: gets the details of a failure; may be NULL
 *
 * Every format but folded stacks also carries the text.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_summary(struct pmutrace_profile *profile,
			     struct pmutrace_profile_summary *summary, size_t summary_size,
			     struct pmutrace_error **error);

/**
 * enum pmutrace_export_format - the forms in which a profile is written
 * @PMUTRACE_EXPORT_FIREFOX: the Firefox Profiler's processed format, version 55
 * @PMUTRACE_EXPORT_GECKO: the Gecko format, version 31, which cannot carry weights
 * @PMUTRACE_EXPORT_PPROF: pprof's protocol buffer
 * @PMUTRACE_EXPORT_FOLDED: one event as lines of "thread;outermost;...;leaf WEIGHT"
 * @PMUTRACE_EXPORT_SVG: one event as a flame graph
 * @PMUTRACE_EXPORT_PERF: perf.data. It holds records, so it is written from a reader or by a
 *                        capture, and pmutrace_profile_export() refuses it.
 * @PMUTRACE_EXPORT_PERFETTO: a Perfetto trace; likewise
 */
enum pmutrace_export_format {
	PMUTRACE_EXPORT_FIREFOX = 0,
	PMUTRACE_EXPORT_GECKO = 1,
	PMUTRACE_EXPORT_PPROF = 2,
	PMUTRACE_EXPORT_FOLDED = 3,
	PMUTRACE_EXPORT_SVG = 4,
	PMUTRACE_EXPORT_PERF = 5,
	PMUTRACE_EXPORT_PERFETTO = 6
};

/**
 * pmutrace_export_format_for() - choose a format by its name, or by the name of a file
 * @name: a format's name, such as "pprof", in any case; or NULL to go by @path
 * @path: a file; one that ends in .json, .svg, .folded, .pb, .pprof, .pftrace or .data, with or
 *        without .gz after that, chooses. May be NULL if there is a @name.
 * @format: gets one of enum pmutrace_export_format; it is left alone if @path suggests none
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if @name is no format's.
 */
int pmutrace_export_format_for(const char *name, const char *path, uint32_t *format,
			       struct pmutrace_error **error);

/**
 * enum pmutrace_export_flag - choices for an export
 * @PMUTRACE_EXPORT_GZIP: compress it even though its path does not end in ".gz"
 * @PMUTRACE_EXPORT_UNWEIGHTED: let each sample count as 1, whatever it stands for
 * @PMUTRACE_EXPORT_INLINED: list inlined functions in folded stacks too, which cannot tell them
 *                           from calls
 * @PMUTRACE_EXPORT_RESCUE: if the export fails, save the profile for its owner alone in
 *                          $TMPDIR, /var/tmp or /tmp. The call still fails, and the error's hint
 *                          names that file.
 */
enum pmutrace_export_flag {
	PMUTRACE_EXPORT_GZIP = 1 << 0,
	PMUTRACE_EXPORT_UNWEIGHTED = 1 << 1,
	PMUTRACE_EXPORT_INLINED = 1 << 2,
	PMUTRACE_EXPORT_RESCUE = 1 << 3
};

/**
 * struct pmutrace_export_options - options for pmutrace_profile_export()
 * @size: the size of this struct
 * @flags: bits of enum pmutrace_export_flag
 * @format: one of enum pmutrace_export_format
 * @reserved: 0
 * @event: the one event whose samples to write; its terms and modifiers may be left out. By
 *         default all are written, or the first that has samples where the format holds only one.
 *         The core types of a hybrid CPU's event count as one event, unless one is named, as in
 *         "cpu_atom/cycles/". "wall" is CPU time and "off-cpu" together.
 * @job: for progress and cancellation, or NULL
 * @span: write only the samples inside their thread's spans of this name, which may have * and ?
 * @io: a descriptor or memory to write to in place of the path, or NULL
 * @baseline: a profile to compare with, or NULL. A flame graph is then coloured by how each call's
 *            own weight changed, and each folded stack has the baseline's weight before its own.
 *            Other formats refuse it.
 */
struct pmutrace_export_options {
	uint32_t size;
	uint32_t flags;
	uint32_t format;
	uint32_t reserved;
	const char *event;
	struct pmutrace_job *job;
	const char *span;
	struct pmutrace_io *io;
	struct pmutrace_profile *baseline;
};

/**
 * pmutrace_profile_export() - write a profile to a file
 * @profile: the profile, which keeps its samples
 * @path: the file, which appears whole or not at all; gzipped if the path ends in ".gz"
 * @options: the options, or NULL for the Firefox Profiler's processed format
 * @error: gets the details of a failure; may be NULL
 *
 * The context's log gets a warning if the format has to leave out weights or events, or if a file
 * for the Firefox Profiler is too large for a browser. A new file whose markers hold kernel
 * pointers is for its owner alone. A file that was imported into the profile is never replaced.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_export(struct pmutrace_profile *profile, const char *path,
			    const struct pmutrace_export_options *options,
			    struct pmutrace_error **error);

/**
 * pmutrace_profile_export_summary() - get the quality of what an export holds
 * @profile: the profile
 * @options: the export's options, or NULL
 * @summary: gets the summary
 * @summary_size: the size of @summary
 * @error: gets the details of a failure; may be NULL
 *
 * This is pmutrace_profile_summary() for only the samples that these options write. Its text says
 * which events are left out.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_profile_export_summary(struct pmutrace_profile *profile,
				    const struct pmutrace_export_options *options,
				    struct pmutrace_profile_summary *summary, size_t summary_size,
				    struct pmutrace_error **error);

#ifdef __cplusplus
}
#endif

#endif
