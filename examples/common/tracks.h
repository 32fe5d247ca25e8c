/* SPDX-License-Identifier: MIT */
/* Counters and metrics, read at intervals into the tracks of a profile. */
#pragma once

#include <pmutrace/counters.h>
#include <pmutrace/metrics.h>
#include <pmutrace/profile.h>

#include "target.h"

/* The caller sets the first three members. With no names, the functions do nothing. */
struct cli_tracks {
	char *event_names, *metric_names;
	uint64_t interval_ms;

	struct pmutrace_profile *profile;
	struct pmutrace_counters *counters;
	struct pmutrace_metrics *metrics;
	struct pmutrace_count *counts;
	struct pmutrace_metric_value *values;
	struct cli_track *all; /* those of the named events, then those of the metrics */
	size_t count_rows, event_count, metric_count;
	uint64_t next_ns;
};

void cli_tracks_open(struct cli_tracks *tracks, struct pmutrace_context *context,
		     const struct cli_target *target, struct pmutrace_profile *profile);
void cli_tracks_start(struct cli_tracks *tracks);
/* Add points if they are due. Returns the time until the next ones, but at most most_ms. */
int32_t cli_tracks_step(struct cli_tracks *tracks, int32_t most_ms);
/* Add the last points, and print each counter's total on standard error. */
void cli_tracks_close(struct cli_tracks *tracks);
