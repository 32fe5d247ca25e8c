// SPDX-License-Identifier: MIT
/* The Firefox Profiler's processed format, pinned at version 55. Viewers upgrade it. */
#include <stdio.h>

#include "base/ascii.h"
#include "export/viewer.h"

#define GUID_DIGITS 32

static void end_table(struct pt_viewer *viewer, size_t length)
{
	pt_json_key(viewer->json, "length");
	pt_json_u64(viewer->json, length);
	pt_json_close(viewer->json, '}');
}

static void constant_column(struct pt_viewer *viewer, const char *key, size_t length,
			    const char *value)
{
	PT_COLUMN(viewer, key, length, pt_json_raw(viewer->json, value));
}

static void optional(struct pt_viewer *viewer, bool present, uint64_t value, const char *absent)
{
	if (present)
		pt_json_u64(viewer->json, value);
	else
		pt_json_raw(viewer->json, absent);
}

static void string_index(struct pt_viewer *viewer, uint32_t string)
{
	pt_json_u64(viewer->json, pt_subset_add(&viewer->strings, string));
}

static void write_pid(struct pt_viewer *viewer, int32_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	pt_json_key(viewer->json, "pid");
	pt_json_string(viewer->json, text);
}

static void write_weights(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	uint32_t unit = lane->sample_count ? pt_export_unit(viewer->out, lane->event) : 0;
	bool timed = unit == PMUTRACE_WEIGHT_CPU_NS || unit == PMUTRACE_WEIGHT_NS;
	struct pt_json *json = viewer->json;

	pt_json_key(json, "weightType");
	pt_json_string(json, timed			   ? "tracing-ms" :
			     unit == PMUTRACE_WEIGHT_BYTES ? "bytes" :
							     "samples");
	if (timed)
		PT_COLUMN(viewer, "weight", lane->sample_count,
			  pt_json_fixed(json, PT_MIN(lane->samples[i].weight, INT64_MAX), 6));
	else
		PT_COLUMN(viewer, "weight", lane->sample_count,
			  pt_json_u64(json, pt_export_weight(viewer->out, &lane->samples[i])));
}

static void write_samples(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	const struct pt_profile_sample *samples = lane->samples;
	size_t count = lane->sample_count;

	pt_viewer_open(viewer, "samples", '{');
	PT_COLUMN(viewer, "stack", count, pt_viewer_stack(viewer, samples[i].stack));
	PT_COLUMN(viewer, "time", count, pt_viewer_time(viewer, samples[i].time));
	write_weights(viewer, lane);
	if (pt_viewer_has_cpu(viewer, lane))
		PT_COLUMN(viewer, "threadCPUDelta", count,
			  pt_json_u64(viewer->json, samples[i].weight));
	end_table(viewer, count);
}

static void write_payload(struct pt_viewer *viewer, const struct pt_lane *lane,
			  const struct pt_marker *marker)
{
	struct pt_json *json = viewer->json;

	pt_json_open(json, '{');
	pt_viewer_marker_fields(viewer, marker);
	if (marker->stack) {
		pt_viewer_open(viewer, "cause", '{');
		pt_json_key(json, "tid");
		pt_json_i64(json, lane->thread->tid);
		pt_json_key(json, "time");
		pt_viewer_time(viewer, marker->start);
		pt_json_key(json, "stack");
		pt_viewer_stack(viewer, marker->stack);
		pt_json_close(json, '}');
	}
	pt_json_close(json, '}');
}

static void write_markers(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	const struct pt_marker *markers = lane->markers;
	size_t count = lane->marker_count;

	pt_viewer_open(viewer, "markers", '{');
	PT_COLUMN(viewer, "name", count, string_index(viewer, markers[i].name));
	PT_COLUMN(viewer, "startTime", count, pt_viewer_marker_time(viewer, &markers[i], false));
	PT_COLUMN(viewer, "endTime", count, pt_viewer_marker_time(viewer, &markers[i], true));
	PT_COLUMN(viewer, "phase", count, pt_json_u64(viewer->json, markers[i].phase));
	PT_COLUMN(viewer, "category", count, pt_json_u64(viewer->json, markers[i].category));
	PT_COLUMN(viewer, "data", count, write_payload(viewer, lane, &markers[i]));
	end_table(viewer, count);
}

static void write_stacks(struct pt_viewer *viewer)
{
	const struct pt_node *nodes = viewer->profile->stacks.items;
	const uint32_t *rows = viewer->stacks.rows;
	size_t count = viewer->stacks.count;

	pt_viewer_open(viewer, "stackTable", '{');
	PT_COLUMN(viewer, "frame", count,
		  pt_json_u64(viewer->json, viewer->frames.number[nodes[rows[i]].frame] - 1));
	PT_COLUMN(viewer, "prefix", count, pt_viewer_stack(viewer, nodes[rows[i]].prefix));
	end_table(viewer, count);
}

static const struct pt_stack_frame *frame_at(const struct pt_viewer *viewer, size_t i)
{
	return pt_frame_at(viewer->profile, viewer->frames.rows[i]);
}

/* The viewer keeps addresses in 32 signed bits. */
static void write_address(struct pt_viewer *viewer, uint64_t address)
{
	optional(viewer, address && address <= INT32_MAX, address, "-1");
}

static void write_frames(struct pt_viewer *viewer)
{
	struct pt_json *json = viewer->json;
	size_t count = viewer->frames.count;

	pt_viewer_open(viewer, "frameTable", '{');
	PT_COLUMN(viewer, "address", count, write_address(viewer, frame_at(viewer, i)->address));
	PT_COLUMN(viewer, "inlineDepth", count,
		  pt_json_u64(json, frame_at(viewer, i)->inline_depth));
	PT_COLUMN(viewer, "category", count, pt_json_u64(json, frame_at(viewer, i)->category));
	PT_COLUMN(viewer, "func", count,
		  pt_json_u64(json,
			      pt_subset_add(&viewer->functions, frame_at(viewer, i)->function)));
	PT_COLUMN(viewer, "line", count,
		  optional(viewer, frame_at(viewer, i)->line, frame_at(viewer, i)->line, "null"));
	constant_column(viewer, "subcategory", count, "0");
	constant_column(viewer, "nativeSymbol", count, "null");
	constant_column(viewer, "innerWindowID", count, "0");
	constant_column(viewer, "column", count, "null");
	end_table(viewer, count);
}

static const struct pt_stack_function *function_at(const struct pt_viewer *viewer, size_t i)
{
	return pt_function_at(viewer->profile, viewer->functions.rows[i]);
}

static void index_in(struct pt_viewer *viewer, struct pt_subset *subset, uint32_t row,
		     const char *absent)
{
	optional(viewer, row, row ? pt_subset_add(subset, row) : 0, absent);
}

static void write_functions(struct pt_viewer *viewer)
{
	size_t count = viewer->functions.count;

	pt_viewer_open(viewer, "funcTable", '{');
	PT_COLUMN(viewer, "name", count, string_index(viewer, function_at(viewer, i)->name));
	PT_COLUMN(viewer, "resource", count,
		  index_in(viewer, &viewer->libraries, function_at(viewer, i)->library, "-1"));
	PT_COLUMN(viewer, "fileName", count,
		  index_in(viewer, &viewer->strings, function_at(viewer, i)->file, "null"));
	constant_column(viewer, "isJS", count, "false");
	constant_column(viewer, "relevantForJS", count, "false");
	constant_column(viewer, "lineNumber", count, "null");
	constant_column(viewer, "columnNumber", count, "null");
	end_table(viewer, count);
}

static void write_resources(struct pt_viewer *viewer)
{
	const uint32_t *rows = viewer->libraries.rows;
	size_t count = viewer->libraries.count;

	pt_viewer_open(viewer, "resourceTable", '{');
	PT_COLUMN(viewer, "lib", count, pt_json_u64(viewer->json, rows[i] - 1));
	PT_COLUMN(viewer, "name", count,
		  string_index(viewer, pt_library_at(viewer->profile, rows[i])->name));
	constant_column(viewer, "host", count, "null");
	constant_column(viewer, "type", count, "1"); /* a library */
	end_table(viewer, count);
}

static void write_lane(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	struct pt_json *json = viewer->json;

	if (viewer->out->failure)
		return;
	pt_viewer_enter(viewer, lane);
	pt_json_open(json, '{');
	pt_viewer_named(viewer, "name", lane->label);
	pt_viewer_thread(viewer, lane);
	write_pid(viewer, lane->thread->pid);
	pt_json_raw(json, lane->main ? "\"isMainThread\":true" : "\"isMainThread\":false");
	pt_json_raw(json, "\"processStartupTime\":0,\"processShutdownTime\":null,"
			  "\"pausedRanges\":[],\"nativeSymbols\":{\"libIndex\":[],\"address\":[],"
			  "\"name\":[],\"functionSize\":[],\"length\":0}");
	if (lane->marker_count)
		pt_json_raw(json, "\"showMarkersInTimeline\":true");
	/* Each table adds rows to those that follow it. */
	write_samples(viewer, lane);
	write_markers(viewer, lane);
	write_stacks(viewer);
	write_frames(viewer);
	write_functions(viewer);
	write_resources(viewer);
	PT_COLUMN(viewer, "stringArray", viewer->strings.count,
		  pt_viewer_text(viewer, viewer->strings.rows[i]));
	pt_json_close(json, '}');
}

/* Symbol servers know a build id by its first 16 bytes, read as a little-endian GUID, and a 0. */
static void write_breakpad_id(struct pt_viewer *viewer, const char *build_id)
{
	static const uint8_t order[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	size_t length = strlen(build_id);
	char id[GUID_DIGITS + 1];

	memset(id, '0', sizeof(id));
	for (size_t i = 0; i < GUID_DIGITS; i++) {
		size_t from = 2 * (size_t)order[i / 2] + i % 2;

		if (from < length)
			id[i] = "0123456789ABCDEF"[pt_hex_digit(build_id[from]) & 15];
	}
	pt_json_key(viewer->json, "breakpadId");
	pt_json_bytes(viewer->json, id, sizeof(id));
}

static void write_library(struct pt_viewer *viewer, const struct pt_stack_library *library)
{
	pt_json_open(viewer->json, '{');
	pt_viewer_member(viewer, "arch", viewer->profile->machine.arch);
	pt_viewer_member(viewer, "name", library->name);
	pt_viewer_member(viewer, "path", library->path);
	pt_viewer_member(viewer, "debugName", library->name);
	pt_viewer_member(viewer, "debugPath", library->path);
	write_breakpad_id(viewer, pt_string_at(viewer->profile, library->build_id));
	if (library->build_id)
		pt_viewer_member(viewer, "codeId", library->build_id);
	else
		pt_json_raw(viewer->json, "\"codeId\":null");
	pt_json_close(viewer->json, '}');
}

/*
 * Viewers that know this member keep it, whatever the version. Without it they draw a level as a
 * rate, and show no total.
 */
static void write_display(struct pt_viewer *viewer, const struct pt_counter_track *counter)
{
#define ROW(source, label, more)                                                          \
	"{\"type\":\"value\",\"source\":\"" source "\",\"format\":{\"unit\":\"number\"}," \
	"\"label\":\"" label "\"" more "}"
	static const char *const looks[] = {
		[PMUTRACE_TRACK_TOTAL] = "\"graphType\":\"line-rate\",\"color\":\"blue\",\"tooltipRows\":[" ROW(
			"count",
			"Since the previous point", ) "," ROW("committed-range-total",
							      "In the visible range", ) "," ROW("selection-total",
												"In the selection",
												",\"requiresPreviewSelection\":true") "]",
		[PMUTRACE_TRACK_LEVEL] =
			"\"graphType\":\"line-accumulated\",\"color\":\"purple\",\"tooltipRows\":[" ROW(
				"accumulated", "Value", ) "]",
	};
#undef ROW

	pt_viewer_open(viewer, "display", '{');
	pt_json_raw(viewer->json, looks[counter->kind]);
	pt_json_raw(viewer->json, "\"markerSchemaLocation\":null,\"sortWeight\":50");
	pt_viewer_member(viewer, "label", counter->name);
	pt_viewer_member(viewer, "unit", counter->unit);
	pt_json_close(viewer->json, '}');
}

/* The viewer adds changes up, and ignores the first. So a level first rises from a point at 0. */
static double change_at(const struct pt_counter_point *points, size_t i, size_t extra)
{
	if (i <= extra)
		return i ? points[0].value : 0;
	return points[i - extra].value - points[i - extra - 1].value;
}

static void write_counter(struct pt_viewer *viewer, const struct pt_counter_track *counter)
{
	const struct pt_counter_point *points = counter->points.items;
	size_t extra = counter->kind == PMUTRACE_TRACK_LEVEL, count = counter->points.count + extra;
	int32_t pid = counter->pid;
	struct pt_json *json = viewer->json;

	if (!counter->points.count)
		return;
	pt_json_open(json, '{');
	pt_viewer_counter(viewer, counter);
	write_display(viewer, counter);
	write_pid(viewer, pid);
	pt_json_key(json, "mainThreadIndex");
	pt_json_u64(json, pt_map_get(&viewer->main_lanes, (uint32_t)pid));
	pt_viewer_open(viewer, "samples", '{');
	PT_COLUMN(viewer, "time", count, pt_viewer_time(viewer, points[i ? i - extra : 0].time));
	PT_COLUMN(viewer, "count", count, pt_json_double(json, change_at(points, i, extra)));
	end_table(viewer, count);
	pt_json_close(json, '}');
}

void pt_write_firefox(struct pt_export *out)
{
	PT_CLEANUP(pt_viewer_free) struct pt_viewer viewer;
	const struct pmutrace_profile *profile = out->profile;
	struct pt_json *json = &out->json;

	if (!pt_viewer_init(&viewer, out, false))
		return;
	pt_json_open(json, '{');
	pt_viewer_open(&viewer, "meta", '{');
	/* Were it not marked as symbolicated, the viewer would ask a server about its libraries. */
	pt_json_raw(json, "\"preprocessedProfileVersion\":55,\"symbolicated\":true,"
			  "\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,"
			  "\"sourceCodeIsNotOnSearchfox\":true");
	pt_viewer_meta(&viewer);
	pt_viewer_marker_schema(&viewer);
	pt_json_close(json, '}');
	PT_COLUMN(&viewer, "libs", profile->stacks.libraries.all.count - 1,
		  write_library(&viewer, pt_library_at(profile, i + 1)));
	PT_COLUMN(&viewer, "threads", viewer.lanes.count,
		  write_lane(&viewer, &viewer.lanes.items[i]));
	PT_COLUMN(&viewer, "counters", profile->counters.count,
		  write_counter(&viewer, &profile->counters.items[i]));
	pt_json_close(json, '}');
	pt_json_newline(json);
}
