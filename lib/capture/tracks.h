/* SPDX-License-Identifier: MIT */
/* Counters and metrics, read at intervals into the tracks of a profile. */
#pragma once

#include <pmutrace/capture.h>
#include <pmutrace/counters.h>
#include <pmutrace/metrics.h>

#include "base/text.h"
#include "sys/target.h"

/* Starts zeroed. With no counters and no metrics, the functions do nothing. */
struct pt_tracks {
	struct pmutrace_context *ctx; /* borrowed, as is the profile */
	struct pmutrace_profile *profile;
	struct pmutrace_counters *counters;
	struct pmutrace_metrics *metrics;
	struct pmutrace_count *counts; /* the named events, then those that only metrics need */
	struct pmutrace_metric_value *values;
	struct pt_drawn *drawn; /* the named events, then the metrics */
	size_t count_rows, event_count, metric_count;
	uint64_t interval_ns, next_ns;
	bool stopped;
};

int pt_tracks_open(struct pt_tracks *tracks, struct pmutrace_context *ctx,
		   const struct pmutrace_target *target,
		   const struct pmutrace_capture_options *options, struct pmutrace_error **err);
int pt_tracks_start(struct pt_tracks *tracks, struct pmutrace_error **err);
/* Add points if they are due, and bring *until_ns forward to when the next ones are. */
int pt_tracks_step(struct pt_tracks *tracks, uint64_t *until_ns, struct pmutrace_error **err);
/* Add the last points. */
int pt_tracks_stop(struct pt_tracks *tracks, struct pmutrace_error **err);
/* Once they are stopped, append a line with each counter's total. */
void pt_tracks_describe(const struct pt_tracks *tracks, struct pt_text *text);
void pt_tracks_free(struct pt_tracks *tracks);
