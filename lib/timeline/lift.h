/* SPDX-License-Identifier: MIT */
/*
 * A reader that is cut to some times or CPUs hides how the states at its edges came about. So that
 * part of its selection is lifted while a timeline reads it, and becomes the timeline's choice.
 */
#pragma once

#include "timeline/timeline.h"

/* Starts zeroed, and must not move. */
struct pt_lift {
	struct pmutrace_reader *reader; /* NULL if nothing was lifted */
	struct pt_selection selection; /* as it was; only its CPUs are owned */
};

/* Narrows the choice. clock_hz is as for pt_timeline_add_source(). */
int pt_lift_selection(struct pt_lift *lift, struct pmutrace_reader *reader, uint64_t clock_hz,
		      struct pt_timeline_choice *choice, struct pmutrace_error **err);
/* Whether the reader would have delivered the record. */
bool pt_lift_selects(const struct pt_lift *lift, const struct pmutrace_record *record);
/* Give the reader its selection back. */
void pt_lift_restore(struct pt_lift *lift);
