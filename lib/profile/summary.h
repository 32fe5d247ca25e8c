/* SPDX-License-Identifier: MIT */
/* A view's totals and problems, as lines for people. */
#pragma once

#include <pmutrace/source.h>

#include "profile/view.h"

/* Replace the text, which the summary then points to. False if memory ran out. */
bool pt_view_summarize(const struct pt_view *view, struct pt_text *text,
		       struct pmutrace_profile_summary *summary);
/* Append the same lines without their causes, for samples that went into no profile. */
void pt_summarize_totals(struct pt_text *text, const struct pmutrace_source_totals *source,
			 const struct pmutrace_profile_summary *kept);
/* pmutrace_profile_summary() for a choice of the samples. */
int pt_profile_summary_of(struct pmutrace_profile *profile, const struct pt_choice *choice,
			  struct pmutrace_profile_summary *summary, size_t summary_size,
			  struct pmutrace_error **err);
