/* SPDX-License-Identifier: MIT */
/*
 * A profile in memory. Everything refers to everything else by index. String, library and stack 0
 * mean "none". Times are nanoseconds on the profile's clock.
 *
 * The functions that add to a profile do not fail. If memory runs out they set "failed" and give
 * an index that is safe to pass on, so their callers check once, with pt_profile_check().
 */
#pragma once

#include <pmutrace/profile.h>

#include "base/access.h"
#include "base/context.h"
#include "base/intern.h"
#include "base/text.h"
#include "stack/stacks.h"
#include "symbol/symbolizer.h"

/* The names of the event of waits, and of the one that joins it with CPU time. */
#define PT_OFF_CPU "off-cpu"
#define PT_WALL "wall"
/* The name of the kind of marker that an application's spans have. */
#define PT_SPAN_KIND "Span"

/* How stacks were recorded, which decides what to advise when they are cut short. */
struct pt_stack_method {
	bool unwound; /* from copies of the stack, by the kernel or by BPF */
	uint32_t copy_size; /* the bytes of the user stack that the kernel was to copy, or 0 */
};

struct pt_profile_event {
	uint32_t name;
	/* The name of the whole that it is part of, as one core type's cycles are of cycles; or 0.
	 */
	uint32_t family;
	uint32_t unit; /* PMUTRACE_WEIGHT_* */
	bool cycles; /* CPU use can be drawn from its weights, though not in nanoseconds */
	bool user_only; /* it does not sample the kernel */
	uint64_t interval_ns; /* between samples, as asked for; 0 if unknown */
	uint64_t samples;
};

struct pt_profile_sample {
	uint64_t time; /* of a wait: its start */
	uint64_t weight;
	uint32_t stack;
	int16_t cpu; /* or -1 */
	uint8_t end; /* enum pt_stack_end */
	bool unsampled; /* only in a view: it was never taken, and stands for unsampled time */
};

/* One thread's samples of one event. They need not be added in time order. */
struct pt_track {
	uint32_t event;
	bool unsorted;
	PT_VEC(struct pt_profile_sample) samples;
};

enum pt_value_format {
	PT_VALUE_SIGNED,
	PT_VALUE_UNSIGNED,
	PT_VALUE_HEX,
	PT_VALUE_STRING, /* the value is a string's index */
	PT_VALUE_NS,
	PT_VALUE_BYTES,
	PT_VALUE_DOUBLE, /* the value holds the bits of a double */
};

struct pt_marker_field {
	uint32_t name;
	uint32_t format;
};

enum pt_marker_flag {
	PT_MARKER_IN_TIMELINE = 1 << 0, /* drawn on the thread's track, not only in the charts */
	PT_MARKER_NESTED = 1 << 1, /* such spans nest like calls */
};

/* What markers of one kind have in common. The Firefox Profiler calls it a schema. */
struct pt_marker_kind {
	uint32_t name; /* unique, and none of the viewer's own, such as "Text" or "IPC" */
	uint32_t label; /* a template such as "{marker.data.pid}"; with none, all fields show */
	uint32_t flags;
	uint32_t first_field;
	uint32_t field_count;
};

/* The values are those of the Firefox formats. */
enum pt_marker_phase {
	PT_MARKER_INSTANT = 0, /* at start */
	PT_MARKER_INTERVAL = 1,
	PT_MARKER_UNFINISHED = 2, /* from start until after the profile */
	PT_MARKER_UNSTARTED = 3, /* from before the profile until end */
};

struct pt_marker {
	uint64_t start, end;
	uint32_t name;
	uint32_t kind;
	uint32_t stack;
	uint32_t first_value; /* set by pt_profile_marker() */
	uint8_t phase;
	uint8_t category;
};

/* A task from its fork or exec until its exit or next exec. */
struct pt_thread {
	int32_t pid, tid;
	uint32_t name; /* or 0 */
	uint32_t number_name; /* made from its tid, for when it has no other */
	uint32_t leader; /* the main thread of its process, which may be itself */
	uint32_t previous; /* what had this pid and tid before, or PT_NONE */
	uint64_t start, end; /* 0 if unknown */
	uint64_t exec_time; /* of the exec that gave it its name; 0 if none is known */
	bool traced; /* only ftrace events tell of it */
	bool guessed; /* its process is unknown, so it stands as its own */
	bool stale; /* it had ended by the last reset */
	/* For a process's main thread: the CPU time that the source told of, less that sampled. */
	bool cpu_time_told;
	int64_t unsampled_ns;
	PT_VEC(struct pt_track) tracks; /* by ascending event */
	PT_VEC(struct pt_marker) markers; /* in any order */
};

struct pt_counter_point {
	uint64_t time;
	double value;
};

struct pt_counter_track {
	uint32_t name;
	uint32_t unit;
	uint32_t kind; /* PMUTRACE_TRACK_* */
	int32_t pid; /* of the process with which it is shown, or -1 */
	PT_VEC(struct pt_counter_point) points; /* in any order */
};

struct pt_quality {
	uint64_t trace_events;
	uint64_t lost;
	uint64_t uncounted_losses;
	uint64_t throttled, filtered, dropped;
	struct pt_intern notes; /* further lines for the summary */
};

struct pt_profile_clock {
	uint32_t name; /* as its source calls it; none until something is imported */
	uint32_t inputs; /* that have been read to their end */
	uint64_t hz; /* the rate that turned its ticks into nanoseconds, or 0 */
	uint64_t host; /* a hash of the machine's name, or 0 */
	bool dated;
	bool date_is_file_s; /* a perf.data file told none, so it is when that was written */
	int64_t to_unix_ns; /* add it to a time to get the date, if dated */
};

/* The times of one buffer's records, in its clock's own unit. */
struct pt_time_range {
	uint32_t name;
	uint64_t first, last;
};

/* Strings about the machine that made the recording. */
struct pt_profile_machine {
	uint32_t system; /* such as "Linux 6.1.0" */
	uint32_t arch, cpu;
	uint32_t cpu_count;
};

/* Whether a perf source samples context switches, from which waits get their stacks. */
enum pt_wait_stacks {
	PT_WAIT_STACKS_NONE,
	PT_WAIT_STACKS_REFUSED, /* the user may not, or does so only in user space, where none
				   happens */
	PT_WAIT_STACKS_ALL,
};

/* From this time on, the thread's samples have this value for the key, or for 0 none. */
struct pt_label {
	uint64_t time;
	int32_t tid;
	uint32_t order; /* of arrival, which breaks ties */
	uint32_t key, value;
};

/* The spans and labels that any thread may add, until the profile's own thread takes them in. */
struct pt_inbox {
	pthread_mutex_t lock;
	struct pt_text items; /* see annotations.c */
};

struct pmutrace_profile {
	struct pt_refs refs;
	struct pmutrace_context *ctx;
	bool failed;
	uint32_t title;
	struct pt_profile_clock clock;
	struct pt_profile_machine machine;
	uint64_t first_time, last_time; /* first is above last while the profile is empty */

	struct pt_stacks stacks;
	PT_VEC(struct pt_profile_event) events;
	PT_VEC(struct pt_thread) threads;
	struct pt_map thread_by_ids, thread_by_tid; /* each gives the newest */
	PT_VEC(struct pt_marker_kind) marker_kinds;
	PT_VEC(struct pt_marker_field) marker_fields;
	PT_VEC(uint64_t) marker_values;
	PT_VEC(struct pt_counter_track) counters;

	PT_VEC(struct pt_import *) imports; /* the readers that have not ended yet */
	PT_VEC(struct pt_time_range) ranges;
	PT_VEC(struct pt_provenance) inputs; /* the files that were imported */
	bool has_waits[2]; /* from perf sources, and from traces */
	struct pt_quality quality;
	struct pt_intern caveats; /* notes about a source as a whole, which outlast a reset */
	struct pt_stack_method method;
	enum pt_wait_stacks wait_stacks;
	uint32_t clock_event; /* the one whose samples are compared with CPU time, or PT_NONE */
	uint64_t heap_period; /* see heap.h; 0 unless allocations are sampled */
	uint32_t heap_event; /* the first of their four */
	uint32_t unsampled_stack; /* 0 until CPU time is told of */
	uint64_t read_until; /* no source will give a record from before this time */
	struct pt_text summary;

	/* The application's numbers of stacks index this, so that a reset can renumber stacks. */
	PT_VEC(uint32_t) given_stacks;
	struct pt_map given_by_stack;
	PT_VEC(struct pt_label) labels; /* by tid and then by time, once sorted */
	struct pt_inbox inbox;
};

/* Fails if memory ran out in any call so far. Such a profile lacks something, and stays failed. */
static inline int pt_profile_check(const struct pmutrace_profile *profile,
				   struct pmutrace_error **err)
{
	return pt_unlikely(profile->failed || profile->stacks.failed) ? pt_no_memory(err) : 0;
}

/* Note whether an allocation succeeded, and pass that on. */
static inline bool pt_profile_got(struct pmutrace_profile *profile, bool succeeded)
{
	if (pt_unlikely(!succeeded))
		profile->failed = true;
	return succeeded;
}

/* Short for the calls of stack/stacks.h on a profile's tables. */
#define pt_profile_string(profile, ...) pt_stacks_string(&(profile)->stacks, __VA_ARGS__)
#define pt_profile_bytes(profile, ...) pt_stacks_bytes(&(profile)->stacks, __VA_ARGS__)
#define pt_profile_format(profile, ...) pt_stacks_format(&(profile)->stacks, __VA_ARGS__)
#define pt_profile_library(profile, ...) pt_stacks_library(&(profile)->stacks, __VA_ARGS__)
#define pt_profile_function(profile, ...) pt_stacks_function(&(profile)->stacks, __VA_ARGS__)
#define pt_profile_offset_name(profile, ...) pt_stacks_offset_name(&(profile)->stacks, __VA_ARGS__)
#define pt_profile_frame(profile, ...) pt_stacks_frame(&(profile)->stacks, __VA_ARGS__)
#define pt_profile_push(profile, ...) pt_stacks_push(&(profile)->stacks, __VA_ARGS__)
#define pt_string_at(profile, index) pt_stacks_string_at(&(profile)->stacks, index)
#define pt_library_at(profile, index) pt_stacks_library_at(&(profile)->stacks, index)
#define pt_function_at(profile, index) pt_stacks_function_at(&(profile)->stacks, index)
#define pt_frame_at(profile, index) pt_stacks_frame_at(&(profile)->stacks, index)

/* Threads: threads.c. Thread 0 is nobody's, and is never written. */

static inline uint64_t pt_thread_key(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

/* The thread that had these ids at that time, which is added if there is none. */
uint32_t pt_profile_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
			   uint64_t time);
/* The same, for a source that does not know processes: an unknown thread is its own. */
uint32_t pt_profile_task(struct pmutrace_profile *profile, int32_t tid, uint64_t time);
/* Move a thread whose process was unknown into that process. Any other stays where it is. */
void pt_profile_join(struct pmutrace_profile *profile, uint32_t index, int32_t pid, uint64_t time);
/* A thread that starts now, by a fork or an exec. What had its ids before has ended. */
uint32_t pt_profile_start_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
				 uint64_t time);

static inline uint32_t pt_thread_name(const struct pt_thread *thread)
{
	return thread->name ?: thread->number_name;
}

/* Drop its samples and markers. */
void pt_thread_empty(struct pt_thread *thread);
void pt_profile_threads_free(struct pmutrace_profile *profile);

/* What happens in time: tracks.c. */

/* The event with this name, or PT_NONE. */
uint32_t pt_profile_find_event(const struct pmutrace_profile *profile, uint32_t name);
/* Finds or adds. Each event has a track of its own in each thread that has its samples. */
uint32_t pt_profile_event(struct pmutrace_profile *profile, uint32_t name, uint32_t unit);
void pt_profile_add(struct pmutrace_profile *profile, uint32_t thread, uint32_t event,
		    struct pt_profile_sample sample);

/* The same, for a whole stack on an unknown CPU. */
static inline void pt_profile_sample(struct pmutrace_profile *profile, uint32_t thread,
				     uint32_t event, uint64_t time, uint32_t stack, uint64_t weight)
{
	pt_profile_add(profile, thread, event,
		       (struct pt_profile_sample){
			       .time = time, .weight = weight, .stack = stack, .cpu = -1 });
}

/* The thread's process has used that much more CPU time. */
void pt_profile_cpu_time(struct pmutrace_profile *profile, uint32_t thread, uint64_t used_ns);
/* Finds the kind with this name, or adds it with a copy of kind->field_count fields. */
uint32_t pt_profile_marker_kind(struct pmutrace_profile *profile, const struct pt_marker_kind *kind,
				const struct pt_marker_field *fields);
/* values has one for each field of the marker's kind. */
void pt_profile_marker(struct pmutrace_profile *profile, uint32_t thread,
		       const struct pt_marker *marker, const uint64_t *values);
void pt_profile_point(struct pmutrace_profile *profile, uint32_t counter, uint64_t time,
		      double value);
/* Put samples, markers, points and labels in time order. */
void pt_profile_sort(struct pmutrace_profile *profile);

/* Add a line to the summary, unless it is there already. A caveat outlasts a reset. */
PT_PRINTF(3, 4)
void pt_profile_remark(struct pmutrace_profile *profile, struct pt_intern *lines, const char *fmt,
		       ...);
#define pt_profile_note(profile, ...) \
	pt_profile_remark(profile, &(profile)->quality.notes, __VA_ARGS__)
#define pt_profile_caveat(profile, ...) pt_profile_remark(profile, &(profile)->caveats, __VA_ARGS__)

/* Spans and labels from the application: annotations.c. */

/* Move what waits in the inbox into the profile. */
void pt_profile_take_inbox(struct pmutrace_profile *profile);

static inline uint64_t pt_add_weights(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* The time from which the others count. */
static inline uint64_t pt_profile_origin(const struct pmutrace_profile *profile)
{
	return profile->first_time <= profile->last_time ? profile->first_time : 0;
}
