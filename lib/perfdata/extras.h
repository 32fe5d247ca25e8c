/* SPDX-License-Identifier: MIT */
/* Reading the extra records of a file that this library wrote. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "perfdata/format.h"

struct pt_event_extras {
	const char *unit;
	double scale;
	bool traced;
};

struct pt_late_name {
	uint64_t function_start;
	const struct pt_stored_function *function;
};

/* Starts zeroed. Taking a record a second time changes nothing. */
struct pt_perf_extras {
	bool present; /* the start has been read, so the file is ours */
	bool described; /* so have the events */
	struct pt_extra_start start;
	const char *clock;
	PT_VEC(struct pt_event_extras) events;
	struct pt_extra_state state; /* the latest that is known */
	struct pt_text mappings; /* that name the user stacks of the trace that this is a copy of */

	/* By number. */
	PT_VEC(const char *) texts;
	PT_VEC(const struct pt_stored_library *) libraries;
	pt_stored_locations locations;
	PT_VEC(struct pt_late_name) late_names;
	struct pt_map late_by_location;

	size_t memory; /* about what all that takes */
	struct pt_arena arena;
};

/* Take a whole record for which pt_extra_kind() is not 0. */
int pt_perf_extra_read(struct pt_perf_extras *extras, struct pt_cursor record,
		       struct pmutrace_error **err);
/* Read the last state before that offset, and the late names that it leads to. */
int pt_perf_extras_look_ahead(struct pt_perf_extras *extras, int fd, uint64_t end, bool swap,
			      struct pmutrace_error **err);
void pt_perf_extras_free(struct pt_perf_extras *extras);
