/* SPDX-License-Identifier: MIT */
/* The state of turning a timeline into a profile. Each file's calls are below those that it uses.
 */
#pragma once

#include "profile/timeline/import.h"
#include "timeline/lift.h"

/* The kinds of marker that are not made from an event's format. */
enum pt_own_kind {
	PT_KIND_RUNNING,
	PT_KIND_RUNNABLE,
	PT_KIND_SLEEPING,
	PT_KIND_OFF_CPU,
	PT_KIND_ON_CPU,
	PT_KIND_CALL,
	PT_KIND_FUNCTION,
	PT_KIND_MARK,
	PT_KIND_SPAN,
	PT_KIND_GAP,
	PT_KIND_STACK,
	PT_KIND_UNKNOWN,
	PT_KIND_COUNT
};

struct pt_timeline_import {
	struct pmutrace_profile *profile;
	struct pmutrace_reader *reader;
	struct pt_timeline *timeline;
	struct pt_timeline_source *source;
	struct pt_lift lift;
	bool is_perf, off_cpu, ended;
	bool samples_each_switch;
	uint64_t chosen_end; /* of the reader's selection, or 0 */
	uint64_t clock_hz, last_time;
	uint64_t peeked_at; /* waits that began earlier may be in the profile already, in part */
	uint32_t kinds[PT_KIND_COUNT]; /* each plus 1; 0 until it is used */
	struct pt_map kind_by_format, track_by_name;
	PT_VEC(uint64_t) values; /* of the marker being made */
};

/* markers.c */

uint32_t pt_own_kind(struct pt_timeline_import *import, enum pt_own_kind which);
/* Add a marker of one of our own kinds, which gives its category unless it has one. */
void pt_own_marker(struct pt_timeline_import *import, uint32_t thread, enum pt_own_kind kind,
		   struct pt_marker marker, const uint64_t *values);
/* A marker for a time with such edges. Its name says so if its end was lost. */
struct pt_marker pt_marker_between(struct pt_timeline_import *import, const char *name,
				   uint64_t start, uint64_t end, uint8_t edges);
/* Add a marker with the fields in a record's data, and then the result, unless that is NULL. */
void pt_fields_marker(struct pt_timeline_import *import, uint32_t thread,
		      const struct pt_event_format *format, struct pt_span data,
		      const int64_t *result, struct pt_marker marker);

/* threads.c */

uint32_t pt_cpu_thread(struct pmutrace_profile *profile, int32_t cpu);
uint32_t pt_task_thread(struct pt_timeline_import *import, const struct pt_timeline_task *task,
			uint64_t time);
void pt_import_task_change(void *context, struct pt_timeline_task *task, enum pt_task_change change,
			   uint64_t time);

/* states.c */

void pt_import_stretch(void *context, const struct pt_stretch *stretch);

/* events.c */

void pt_import_slice(void *context, const struct pt_slice *slice);
void pt_import_record(void *context, const struct pt_moment *moment);
void pt_import_moment(void *context, struct pt_moment *moment);
void pt_import_late_stack(void *context, const struct pt_late_stack *late);
void pt_import_gap(void *context, const struct pt_gap *gap);
