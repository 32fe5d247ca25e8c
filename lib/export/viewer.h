/* SPDX-License-Identifier: MIT */
/* What the two formats of the Firefox Profiler have in common. */
#pragma once

#include "export/export.h"

/* What the viewer calls a thread: one event's samples, and for a thread's first, its markers. */
struct pt_lane {
	const struct pt_thread *thread;
	const struct pt_profile_sample *samples;
	const struct pt_marker *markers;
	size_t sample_count, marker_count;
	uint32_t event; /* in the view, if it has samples */
	const char *label;
	const char *process_name;
	/* Each pid has exactly one, under which the viewer lists the others and the counters. */
	bool main;
};

struct pt_viewer {
	struct pt_export *out;
	const struct pmutrace_profile *profile;
	struct pt_json *json;
	bool gecko;
	bool cpu_in_cycles;
	uint64_t origin;
	PT_VEC(struct pt_lane) lanes;
	struct pt_map main_lanes; /* by pid */
	/* Each lane has tables of its own. */
	struct pt_subset stacks, frames, functions, libraries, strings;
};

/* Lay the lanes out. */
bool pt_viewer_init(struct pt_viewer *viewer, struct pt_export *out, bool gecko);
void pt_viewer_free(struct pt_viewer *viewer);
/* Number the lane's stacks and frames, and empty the other tables. */
void pt_viewer_enter(struct pt_viewer *viewer, const struct pt_lane *lane);
bool pt_viewer_has_cpu(const struct pt_viewer *viewer, const struct pt_lane *lane);

/* Values. A time is written as milliseconds since the origin, and a stack of 0 as null. */
void pt_viewer_time(struct pt_viewer *viewer, uint64_t time);
void pt_viewer_stack(struct pt_viewer *viewer, uint32_t stack);
void pt_viewer_text(struct pt_viewer *viewer, uint32_t string);
/* Null if the marker's phase lacks that end. */
void pt_viewer_marker_time(struct pt_viewer *viewer, const struct pt_marker *marker, bool end);

/* Members of an object that is open. */
void pt_viewer_member(struct pt_viewer *viewer, const char *key, uint32_t string);
void pt_viewer_named(struct pt_viewer *viewer, const char *key, const char *text);
void pt_viewer_meta(struct pt_viewer *viewer);
void pt_viewer_thread(struct pt_viewer *viewer, const struct pt_lane *lane);
void pt_viewer_marker_fields(struct pt_viewer *viewer, const struct pt_marker *marker);
void pt_viewer_marker_schema(struct pt_viewer *viewer);
void pt_viewer_counter(struct pt_viewer *viewer, const struct pt_counter_track *counter);

static inline void pt_viewer_open(struct pt_viewer *viewer, const char *key, char bracket)
{
	pt_json_key(viewer->json, key);
	pt_json_open(viewer->json, bracket);
}

/* A member that is an array, with the value that "write" gives for each i below count. */
#define PT_COLUMN(viewer, key, count, write)                    \
	do {                                                    \
		pt_viewer_open(viewer, key, '[');               \
		for (size_t i = 0, n_ = (count); i < n_; i++) { \
			write;                                  \
			pt_export_drain((viewer)->out);         \
		}                                               \
		pt_json_close((viewer)->json, ']');             \
	} while (0)
