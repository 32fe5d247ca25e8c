// SPDX-License-Identifier: MIT
/* The pieces of JSON that both formats of the Firefox Profiler hold. */
#include "export/viewer.h"

#define NS_DIGITS 6 /* of a millisecond */
#define DEFAULT_INTERVAL_NS 1000000
#define GAPS_MEASURED 255

static const struct {
	const char *name, *color;
} categories[PT_CATEGORY_COUNT] = {
	[PT_CATEGORY_USER] = { "User", "yellow" },
	[PT_CATEGORY_KERNEL] = { "Kernel", "orange" },
	[PT_CATEGORY_JIT] = { "JIT", "green" },
	[PT_CATEGORY_OTHER] = { "Other", "grey" }, /* the first grey one is the default */
	[PT_CATEGORY_RUNNING] = { "Running", "green" },
	[PT_CATEGORY_RUNNABLE] = { "Runnable", "lightblue" },
	[PT_CATEGORY_SLEEPING] = { "Sleeping", "darkgrey" },
	[PT_CATEGORY_SYSCALL] = { "System call", "purple" },
	[PT_CATEGORY_INTERRUPT] = { "Interrupt", "magenta" },
	[PT_CATEGORY_TRACE] = { "Trace event", "brown" },
	[PT_CATEGORY_MARK] = { "Mark", "blue" },
	[PT_CATEGORY_LOST] = { "Lost", "red" },
};

void pt_viewer_time(struct pt_viewer *viewer, uint64_t time)
{
	uint64_t since = time > viewer->origin ? time - viewer->origin : 0;

	pt_json_fixed(viewer->json, PT_MIN(since, INT64_MAX), NS_DIGITS);
}

void pt_viewer_stack(struct pt_viewer *viewer, uint32_t stack)
{
	if (stack)
		pt_json_u64(viewer->json, viewer->stacks.number[stack] - 1);
	else
		pt_json_raw(viewer->json, "null");
}

void pt_viewer_text(struct pt_viewer *viewer, uint32_t string)
{
	const struct pt_interned *text = &viewer->profile->stacks.strings.all.items[string];

	pt_json_bytes(viewer->json, text->bytes, text->size);
}

void pt_viewer_member(struct pt_viewer *viewer, const char *key, uint32_t string)
{
	pt_json_key(viewer->json, key);
	pt_viewer_text(viewer, string);
}

void pt_viewer_named(struct pt_viewer *viewer, const char *key, const char *text)
{
	pt_json_key(viewer->json, key);
	pt_json_string(viewer->json, text);
}

static int by_value(const void *a, const void *b)
{
	return PT_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The median of some gaps between samples, spread over the lane. */
static uint64_t usual_gap(const struct pt_lane *lane)
{
	size_t count = PT_MIN(lane->sample_count - 1, GAPS_MEASURED);
	uint64_t gaps[GAPS_MEASURED];

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++) {
		size_t at = pt_mul_div(i, lane->sample_count - 1, count);

		gaps[i] = lane->samples[at + 1].time - lane->samples[at].time;
	}
	qsort(gaps, count, sizeof(*gaps), by_value);
	return gaps[count / 2];
}

static const struct pt_lane *busiest_lane(const struct pt_viewer *viewer)
{
	const struct pt_lane *busiest = viewer->lanes.items;

	pt_vec_for_each (lane, &viewer->lanes)
		if (lane->sample_count > busiest->sample_count)
			busiest = lane;
	return busiest;
}

/* A profile has one interval: that of a clock if one was sampled, else of the busiest event. */
static uint64_t interval_ns(const struct pt_viewer *viewer)
{
	const struct pt_view_event *events = viewer->out->view.events.items;
	const struct pt_lane *lane = busiest_lane(viewer);

	if (!lane->sample_count)
		return 0;
	for (uint32_t i = 0; i < viewer->out->view.events.count; i++)
		if (events[i].samples && events[i].unit == PMUTRACE_WEIGHT_CPU_NS)
			return events[i].sampled_weight / events[i].samples;
	return events[lane->event].interval_ns ?: usual_gap(lane);
}

static void write_categories(struct pt_viewer *viewer)
{
	struct pt_json *json = viewer->json;

	pt_viewer_open(viewer, "categories", '[');
	for (size_t i = 0; i < PT_COUNT(categories); i++) {
		pt_json_open(json, '{');
		pt_json_key(json, "name");
		pt_json_string(json, categories[i].name);
		pt_json_key(json, "color");
		pt_json_string(json, categories[i].color);
		pt_json_raw(json, "\"subcategories\":[\"Other\"]");
		pt_json_close(json, '}');
	}
	pt_json_close(json, ']');
}

static void write_machine(struct pt_viewer *viewer)
{
	const struct pt_profile_machine *machine = &viewer->profile->machine;

	if (machine->system)
		pt_viewer_member(viewer, "oscpu", machine->system);
	if (machine->arch)
		pt_viewer_member(viewer, "abi", machine->arch);
	if (machine->cpu)
		pt_viewer_member(viewer, "CPUName", machine->cpu);
	if (machine->cpu_count) {
		pt_json_key(viewer->json, "logicalCPUs");
		pt_json_u64(viewer->json, machine->cpu_count);
	}
}

static void write_summary(struct pt_viewer *viewer)
{
	struct pt_json *json = viewer->json;

	pt_viewer_open(viewer, "extra", '[');
	pt_json_open(json, '{');
	pt_json_raw(json, "\"label\":\"Quality\"");
	pt_viewer_open(viewer, "entries", '[');
	pt_json_open(json, '{');
	pt_json_raw(json, "\"label\":\"Summary\",\"format\":\"list\"");
	pt_viewer_open(viewer, "value", '[');
	for (const char *line = viewer->out->summary; *line; line = strchr(line, '\n') + 1)
		pt_json_bytes(json, line, strcspn(line, "\n"));
	for (const char *bracket = "]}]}]"; *bracket; bracket++)
		pt_json_close(json, *bracket);
}

void pt_viewer_meta(struct pt_viewer *viewer)
{
	struct pt_json *json = viewer->json;
	uint64_t interval = interval_ns(viewer) ?: DEFAULT_INTERVAL_NS;

	pt_json_raw(json, "\"version\":31,\"processType\":0,\"stackwalk\":1,\"debug\":false");
	pt_json_key(json, "interval");
	pt_json_fixed(json, PT_MIN(interval, INT64_MAX), NS_DIGITS);
	pt_json_key(json, "startTime");
	pt_json_fixed(json, viewer->out->date_ns / 1000, NS_DIGITS - 3);
	/* Without these the viewer leaves out the points that lie outside the threads' samples. */
	pt_json_raw(json, "\"profilingStartTime\":0");
	pt_json_key(json, "profilingEndTime");
	pt_viewer_time(viewer, pt_add_weights(viewer->profile->last_time, interval));
	pt_viewer_named(viewer, "product", viewer->out->title);
	pt_viewer_open(viewer, "sampleUnits", '{');
	pt_json_raw(json, "\"time\":\"ms\",\"eventDelay\":\"ms\"");
	pt_json_key(json, "threadCPUDelta");
	pt_json_string(json, viewer->cpu_in_cycles ? "variable CPU cycles" : "ns");
	pt_json_close(json, '}');
	write_machine(viewer);
	write_categories(viewer);
	write_summary(viewer);
}

void pt_viewer_thread(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	const struct pt_thread *thread = lane->thread;
	struct pt_json *json = viewer->json;
	uint64_t start = thread->start, end = thread->end;

	/* A task still runs in the kernel, and is sampled there, after its exit was recorded. */
	if (lane->sample_count) {
		start = PT_MIN(start, lane->samples[0].time);
		end = PT_MAX(end, lane->samples[lane->sample_count - 1].time);
	}
	pt_viewer_named(viewer, "processName", lane->process_name);
	pt_json_raw(json, "\"processType\":\"default\"");
	pt_json_key(json, "tid");
	pt_json_i64(json, thread->tid);
	pt_json_key(json, "registerTime");
	pt_viewer_time(viewer, start);
	pt_json_key(json, "unregisterTime");
	if (thread->end)
		pt_viewer_time(viewer, end);
	else
		pt_json_raw(json, "null");
}

void pt_viewer_counter(struct pt_viewer *viewer, const struct pt_counter_track *counter)
{
	pt_viewer_member(viewer, "name", counter->name);
	pt_json_raw(viewer->json, counter->kind == PMUTRACE_TRACK_LEVEL ?
					  "\"category\":\"Metric\"" :
					  "\"category\":\"Counter\"");
	pt_viewer_member(viewer, "description", counter->unit ?: counter->name);
}
