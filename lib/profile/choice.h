/* SPDX-License-Identifier: MIT */
/* The steps of pt_view_open() that decide which events, threads and times a view holds. */
#pragma once

#include "profile/view.h"

/* Fill in view->events, with no totals yet, and view->shown_as. */
int pt_choose_events(struct pt_view *view, const struct pt_choice *choice,
		     struct pmutrace_error **err);
bool pt_chooses_thread(const struct pmutrace_profile *profile, const struct pt_choice *choice,
		       const struct pt_thread *thread);

/* A stretch of time, with its end. */
struct pt_window {
	uint64_t start, end;
};

/* They are in order, and do not overlap. */
typedef PT_VEC(struct pt_window) pt_windows;

/* Replace the windows with the times at which the thread is chosen. False if memory ran out. */
bool pt_choose_times(const struct pmutrace_profile *profile, const struct pt_choice *choice,
		     const struct pt_thread *thread, pt_windows *windows);
/* Refuse the name of a span that no thread has. */
int pt_check_span(const struct pmutrace_profile *profile, const char *name,
		  struct pmutrace_error **err);
