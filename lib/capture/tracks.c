// SPDX-License-Identifier: MIT
#include "capture/tracks.h"

#include <math.h>
#include <pmutrace/events.h>
#include <pmutrace/profile.h>

#include "base/clock.h"
#include "base/printable.h"
#include "codec/json.h"
#include "event/events.h"

#define DEFAULT_INTERVAL_MS 10

/* One track of the profile. */
struct pt_drawn {
	uint32_t number;
	double total;
	bool has_points, estimated;
};

/* The process with which the tracks are shown, or -1. */
static int32_t process_of(const struct pmutrace_target *target)
{
	return target->pids.count == 1 ? target->pids.items[0] : pmutrace_target_pid(target);
}

static int add_tracks(struct pt_tracks *tracks, const struct pmutrace_events *events, int32_t pid,
		      struct pmutrace_error **err)
{
	struct pt_drawn *drawn = tracks->drawn;
	struct pmutrace_metric_info metric;
	struct pmutrace_event_info event;

	for (size_t i = 0; i < tracks->event_count; i++, drawn++) {
		PT_TRY(pmutrace_events_info(events, i, &event, sizeof(event), err));
		PT_TRY(pmutrace_profile_add_track(tracks->profile, event.name, event.unit,
						  PMUTRACE_TRACK_TOTAL, pid, &drawn->number, err));
	}
	for (size_t i = 0; i < tracks->metric_count; i++, drawn++) {
		PT_TRY(pmutrace_metrics_info(tracks->metrics, i, &metric, sizeof(metric), err));

		PT_AUTOFREE char *name =
			pt_format("%s%s%s", metric.name, *metric.pmu ? " " : "", metric.pmu);

		if (!name)
			return pt_no_memory(err);
		PT_TRY(pmutrace_profile_add_track(tracks->profile, name, metric.unit,
						  PMUTRACE_TRACK_LEVEL, pid, &drawn->number, err));
	}
	return 0;
}

int pt_tracks_open(struct pt_tracks *tracks, struct pmutrace_context *ctx,
		   const struct pmutrace_target *target,
		   const struct pmutrace_capture_options *options, struct pmutrace_error **err)
{
	struct pmutrace_metrics_options plan = { sizeof(plan), .target = target,
						 .events = options->counters };
	struct pmutrace_counters_options counting = {
		sizeof(counting), options->metrics ? PMUTRACE_COUNTERS_SPLIT : 0, .target = target
	};
	PT_AUTO_EVENTS struct pmutrace_events *named = NULL;

	if (options->counters)
		PT_TRY(pmutrace_events_resolve(ctx, options->counters, NULL, &named, err));
	if (options->metrics)
		PT_TRY(pmutrace_metrics_resolve(ctx, options->metrics, &plan, &tracks->metrics,
						err));

	const struct pmutrace_events *events =
		tracks->metrics ? pmutrace_metrics_events(tracks->metrics) : named;

	if (!events)
		return 0;
	PT_TRY(pmutrace_counters_open(events, &counting, &tracks->counters, err));
	tracks->ctx = ctx;
	tracks->profile = options->profile;
	tracks->interval_ns =
		(uint64_t)(options->interval_ms ?: DEFAULT_INTERVAL_MS) * PT_NS_PER_MS;
	tracks->count_rows = pmutrace_events_count(events);
	tracks->event_count = pmutrace_events_count(named);
	tracks->metric_count = pmutrace_metrics_count(tracks->metrics);
	tracks->counts = calloc(tracks->count_rows + 1, sizeof(*tracks->counts));
	tracks->values = calloc(tracks->metric_count + 1, sizeof(*tracks->values));
	tracks->drawn =
		calloc(tracks->event_count + tracks->metric_count + 1, sizeof(*tracks->drawn));
	if (!tracks->counts || !tracks->values || !tracks->drawn)
		return pt_no_memory(err);
	return add_tracks(tracks, events, process_of(target), err);
}

static int add_point(struct pt_tracks *tracks, struct pt_drawn *drawn, uint64_t now, double value,
		     struct pmutrace_error **err)
{
	drawn->has_points = true;
	return pmutrace_profile_add_point(tracks->profile, drawn->number, now, value, err);
}

int pt_tracks_start(struct pt_tracks *tracks, struct pmutrace_error **err)
{
	uint64_t now = pt_monotonic_ns();

	if (!tracks->counters)
		return 0;
	for (size_t i = 0; i < tracks->event_count; i++)
		PT_TRY(add_point(tracks, &tracks->drawn[i], now, 0, err));
	tracks->next_ns = now + tracks->interval_ns;
	return pmutrace_counters_start(tracks->counters, err);
}

static int read_points(struct pt_tracks *tracks, struct pmutrace_error **err)
{
	struct pt_drawn *drawn = tracks->drawn;

	PT_TRY(pmutrace_counters_read_by(tracks->counters,
					 PMUTRACE_BY_EVENT | PMUTRACE_READ_INTERVAL, tracks->counts,
					 sizeof(*tracks->counts), tracks->count_rows, NULL, err));

	uint64_t now = pt_monotonic_ns();

	for (size_t i = 0; i < tracks->event_count; i++, drawn++) {
		drawn->total += isfinite(tracks->counts[i].value) ? tracks->counts[i].value : 0;
		drawn->estimated |= tracks->counts[i].running_ns < tracks->counts[i].enabled_ns;
		PT_TRY(add_point(tracks, drawn, now, drawn->total, err));
	}
	if (tracks->metrics)
		PT_TRY(pmutrace_metrics_evaluate(tracks->metrics, tracks->counts,
						 sizeof(*tracks->counts), tracks->count_rows,
						 tracks->values, sizeof(*tracks->values),
						 tracks->metric_count, err));
	/* While its target sleeps a metric has no value, which is not the same as 0. */
	for (size_t i = 0; i < tracks->metric_count; i++, drawn++)
		if (isfinite(tracks->values[i].value))
			PT_TRY(add_point(tracks, drawn, now, tracks->values[i].value, err));
	tracks->next_ns = now + tracks->interval_ns;
	return 0;
}

int pt_tracks_step(struct pt_tracks *tracks, uint64_t *until_ns, struct pmutrace_error **err)
{
	if (!tracks->counters)
		return 0;
	if (pt_monotonic_ns() >= tracks->next_ns)
		PT_TRY(read_points(tracks, err));
	*until_ns = PT_MIN(*until_ns, tracks->next_ns);
	return 0;
}

int pt_tracks_stop(struct pt_tracks *tracks, struct pmutrace_error **err)
{
	if (!tracks->counters)
		return 0;
	PT_TRY(pmutrace_counters_stop(tracks->counters, err));
	PT_TRY(read_points(tracks, err));
	tracks->stopped = true;
	for (size_t i = 0; i < tracks->metric_count; i++)
		if (!tracks->drawn[tracks->event_count + i].has_points)
			pt_log(tracks->ctx, PMUTRACE_LOG_WARNING,
			       "%s never had a value, so it has no track", tracks->values[i].name);
	return 0;
}

void pt_tracks_describe(const struct pt_tracks *tracks, struct pt_text *text)
{
	for (size_t i = 0; tracks->stopped && i < tracks->event_count; i++) {
		const struct pmutrace_count *count = &tracks->counts[i];
		double total = tracks->drawn[i].total;

		pt_json_fixed(&(struct pt_json){ .text = text },
			      llround(*count->unit ? 100 * total : total), *count->unit ? 2 : 0);
		pt_text_putc(text, ' ');
		pt_printable_puts(text, count->unit);
		pt_text_puts(text, *count->unit ? " of " : "");
		pt_printable_puts(text, count->name);
		pt_text_puts(text, tracks->drawn[i].estimated ?
					   " counted, as an estimate: it had to share a counter\n" :
					   " counted\n");
	}
}

void pt_tracks_free(struct pt_tracks *tracks)
{
	pmutrace_counters_free(tracks->counters);
	pmutrace_metrics_free(tracks->metrics);
	free(tracks->counts);
	free(tracks->values);
	free(tracks->drawn);
}
