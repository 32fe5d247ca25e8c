// SPDX-License-Identifier: MIT
#include "tracks.h"

#include <math.h>
#include <pmutrace/events.h>
#include <stdlib.h>

#define NS_PER_MS 1000000

struct cli_track {
	uint32_t number;
	double total;
	bool has_points, estimated;
};

static void add_tracks(struct cli_tracks *tracks, const struct pmutrace_events *events, int32_t pid)
{
	struct cli_track *track = tracks->all;
	struct pmutrace_metric_info metric;
	struct pmutrace_event_info event;
	char name[256];

	for (size_t i = 0; i < tracks->event_count; i++, track++) {
		cli_check(pmutrace_events_info(events, i, &event, sizeof(event), &cli_error));
		cli_check(pmutrace_profile_add_track(tracks->profile, event.name, event.unit,
						     PMUTRACE_TRACK_TOTAL, pid, &track->number,
						     &cli_error));
	}
	for (size_t i = 0; i < tracks->metric_count; i++, track++) {
		cli_check(pmutrace_metrics_info(tracks->metrics, i, &metric, sizeof(metric),
						&cli_error));
		snprintf(name, sizeof(name), "%s%s%s", metric.name, *metric.pmu ? " " : "",
			 metric.pmu);
		cli_check(pmutrace_profile_add_track(tracks->profile, name, metric.unit,
						     PMUTRACE_TRACK_LEVEL, pid, &track->number,
						     &cli_error));
	}
}

void cli_tracks_open(struct cli_tracks *tracks, struct pmutrace_context *context,
		     const struct cli_target *target, struct pmutrace_profile *profile)
{
	struct pmutrace_metrics_options plan = { sizeof(plan), .target = target->handle,
						 .events = tracks->event_names };
	struct pmutrace_counters_options options = { sizeof(options), .target = target->handle };
	struct pmutrace_events *named = NULL;

	if (tracks->event_names)
		cli_check(pmutrace_events_resolve(context, tracks->event_names, NULL, &named,
						  &cli_error));
	if (tracks->metric_names)
		cli_check(pmutrace_metrics_resolve(context, tracks->metric_names, &plan,
						   &tracks->metrics, &cli_error));

	const struct pmutrace_events *events =
		tracks->metrics ? pmutrace_metrics_events(tracks->metrics) : named;

	if (!events)
		return;
	options.flags = tracks->metrics ? PMUTRACE_COUNTERS_SPLIT : 0;
	cli_check(pmutrace_counters_open(events, &options, &tracks->counters, &cli_error));
	tracks->profile = profile;
	tracks->count_rows = pmutrace_events_count(events);
	tracks->event_count = pmutrace_events_count(named);
	tracks->metric_count = pmutrace_metrics_count(tracks->metrics);
	tracks->counts = cli_alloc(tracks->count_rows + 1, sizeof(*tracks->counts));
	tracks->values = cli_alloc(tracks->metric_count + 1, sizeof(*tracks->values));
	tracks->all = cli_alloc(tracks->event_count + tracks->metric_count, sizeof(*tracks->all));
	add_tracks(tracks, events,
		   target->options.pid_count == 1 ? target->options.pids[0] :
						    pmutrace_target_pid(target->handle));
	pmutrace_events_free(named);
}

static void add_point(struct cli_tracks *tracks, struct cli_track *track, uint64_t now,
		      double value)
{
	cli_check(
		pmutrace_profile_add_point(tracks->profile, track->number, now, value, &cli_error));
	track->has_points = true;
}

void cli_tracks_start(struct cli_tracks *tracks)
{
	uint64_t now = cli_now_ns();

	if (!tracks->counters)
		return;
	for (size_t i = 0; i < tracks->event_count; i++)
		add_point(tracks, &tracks->all[i], now, 0);
	cli_check(pmutrace_counters_start(tracks->counters, &cli_error));
	tracks->next_ns = now + tracks->interval_ms * NS_PER_MS;
}

static void read_points(struct cli_tracks *tracks)
{
	struct cli_track *track = tracks->all;

	cli_check(pmutrace_counters_read_by(
		tracks->counters, PMUTRACE_BY_EVENT | PMUTRACE_READ_INTERVAL, tracks->counts,
		sizeof(*tracks->counts), tracks->count_rows, NULL, &cli_error));

	uint64_t now = cli_now_ns();

	for (size_t i = 0; i < tracks->event_count; i++, track++) {
		track->total += tracks->counts[i].value;
		track->estimated |= tracks->counts[i].running_ns < tracks->counts[i].enabled_ns;
		add_point(tracks, track, now, track->total);
	}
	if (tracks->metrics)
		cli_check(pmutrace_metrics_evaluate(tracks->metrics, tracks->counts,
						    sizeof(*tracks->counts), tracks->count_rows,
						    tracks->values, sizeof(*tracks->values),
						    tracks->metric_count, &cli_error));
	/* While its target sleeps a metric has no value, which is not the same as 0. */
	for (size_t i = 0; i < tracks->metric_count; i++, track++)
		if (isfinite(tracks->values[i].value))
			add_point(tracks, track, now, tracks->values[i].value);
	tracks->next_ns = now + tracks->interval_ms * NS_PER_MS;
}

int32_t cli_tracks_step(struct cli_tracks *tracks, int32_t most_ms)
{
	if (!tracks->counters)
		return most_ms;
	if (cli_now_ns() >= tracks->next_ns)
		read_points(tracks);

	int64_t left_ms = ((int64_t)(tracks->next_ns - cli_now_ns()) + NS_PER_MS - 1) / NS_PER_MS;

	return left_ms < 0 ? 0 : left_ms < most_ms ? (int32_t)left_ms : most_ms;
}

void cli_tracks_close(struct cli_tracks *tracks)
{
	if (!tracks->counters)
		return;
	cli_check(pmutrace_counters_stop(tracks->counters, &cli_error));
	read_points(tracks);
	for (size_t i = 0; i < tracks->event_count; i++) {
		const struct pmutrace_count *count = &tracks->counts[i];

		fprintf(stderr, "%.*f %s%s%s counted%s\n", *count->unit ? 2 : 0,
			tracks->all[i].total, count->unit, *count->unit ? " of " : "", count->name,
			tracks->all[i].estimated ? ", as an estimate: it had to share a counter" :
						   "");
	}
	for (size_t i = 0; i < tracks->metric_count; i++)
		if (!tracks->all[tracks->event_count + i].has_points)
			cli_warn("%s never had a value, so it has no track",
				 tracks->values[i].name);
	pmutrace_counters_free(tracks->counters);
	pmutrace_metrics_free(tracks->metrics);
	free(tracks->counts);
	free(tracks->values);
	free(tracks->all);
}
