// SPDX-License-Identifier: MIT
/* Markers and their schemas, as both formats of the Firefox Profiler hold them. */
#include <inttypes.h>
#include <stdio.h>

#include "export/viewer.h"

#define EXACT_IN_JSON (1ULL << 53)

static const char *const format_names[] = {
	[PT_VALUE_SIGNED] = "integer", [PT_VALUE_UNSIGNED] = "integer", [PT_VALUE_HEX] = "string",
	[PT_VALUE_STRING] = "string",  [PT_VALUE_NS] = "nanoseconds",	[PT_VALUE_BYTES] = "bytes",
	[PT_VALUE_DOUBLE] = "decimal",
};

/* The viewer gives these keys of a payload a meaning, and some tracepoints have such fields. */
static const char *const reserved_keys[][2] = {
	{ "type", "type_" },	   { "cause", "cause_" },
	{ "stack", "stack_" },	   { "startTime", "startTime_" },
	{ "endTime", "endTime_" }, { "innerWindowID", "innerWindowID_" },
};

static const char *key_of(const struct pt_viewer *viewer, const struct pt_marker_field *field)
{
	const char *name = pt_string_at(viewer->profile, field->name);

	for (size_t i = 0; i < PT_COUNT(reserved_keys); i++)
		if (*name == *reserved_keys[i][0] && !strcmp(name, reserved_keys[i][0]))
			return reserved_keys[i][1];
	return name;
}

static const struct pt_marker_field *field_of(const struct pt_viewer *viewer,
					      const struct pt_marker_kind *kind, uint32_t index)
{
	return &viewer->profile->marker_fields.items[kind->first_field + index];
}

static void write_label(struct pt_viewer *viewer, const struct pt_marker_kind *kind)
{
	PT_AUTO_TEXT struct pt_text label = { 0 };

	pt_text_puts(&label, pt_string_at(viewer->profile, kind->label));
	for (uint32_t i = 0; !kind->label && i < kind->field_count; i++) {
		const struct pt_marker_field *field = field_of(viewer, kind, i);

		pt_text_printf(&label, "%s%s={marker.data.%s}", i ? " " : "",
			       pt_string_at(viewer->profile, field->name), key_of(viewer, field));
	}
	if (!pt_export_got(viewer->out, !label.failed) || !label.size)
		return;
	pt_json_key(viewer->json, "tableLabel");
	pt_json_string(viewer->json, label.data);
	pt_json_key(viewer->json, "chartLabel");
	pt_json_string(viewer->json, label.data);
}

static void write_field(struct pt_viewer *viewer, const struct pt_marker_field *field)
{
	struct pt_json *json = viewer->json;

	pt_json_open(json, '{');
	pt_json_key(json, "key");
	pt_json_string(json, key_of(viewer, field));
	pt_viewer_member(viewer, "label", field->name);
	pt_json_key(json, "format");
	pt_json_string(json, format_names[field->format]);
	pt_json_raw(json, "\"searchable\":true");
	pt_json_close(json, '}');
}

static void write_kind(struct pt_viewer *viewer, const struct pt_marker_kind *kind)
{
	struct pt_json *json = viewer->json;

	pt_json_open(json, '{');
	pt_viewer_member(viewer, "name", kind->name);
	pt_viewer_open(viewer, "display", '[');
	pt_json_raw(json, "\"marker-chart\",\"marker-table\"");
	if (kind->flags & PT_MARKER_IN_TIMELINE)
		pt_json_string(json, "timeline-overview");
	pt_json_close(json, ']');
	if (kind->flags & PT_MARKER_NESTED)
		pt_json_raw(json, "\"isStackBased\":true");
	write_label(viewer, kind);
	pt_viewer_open(viewer, viewer->gecko ? "data" : "fields", '[');
	for (uint32_t i = 0; i < kind->field_count; i++)
		write_field(viewer, field_of(viewer, kind, i));
	pt_json_close(json, ']');
	pt_json_close(json, '}');
}

void pt_viewer_marker_schema(struct pt_viewer *viewer)
{
	PT_COLUMN(viewer, "markerSchema", viewer->profile->marker_kinds.count,
		  write_kind(viewer, &viewer->profile->marker_kinds.items[i]));
}

/* An integer that JavaScript would round is written as text. */
static void write_value(struct pt_viewer *viewer, uint32_t format, uint64_t value)
{
	bool negative = format == PT_VALUE_SIGNED && (int64_t)value < 0;
	uint64_t magnitude = negative ? -value : value;
	char text[32];
	double real;

	if (format == PT_VALUE_STRING) {
		pt_viewer_text(viewer, value);
	} else if (format == PT_VALUE_DOUBLE) {
		memcpy(&real, &value, sizeof(real));
		pt_json_double(viewer->json, real);
	} else if (format == PT_VALUE_HEX || magnitude > EXACT_IN_JSON) {
		snprintf(text, sizeof(text), format == PT_VALUE_HEX ? "%s0x%" PRIx64 : "%s%" PRIu64,
			 negative ? "-" : "", magnitude);
		pt_json_string(viewer->json, text);
	} else {
		pt_json_i64(viewer->json, (int64_t)value);
	}
}

void pt_viewer_marker_fields(struct pt_viewer *viewer, const struct pt_marker *marker)
{
	const struct pmutrace_profile *profile = viewer->profile;
	const struct pt_marker_kind *kind = &profile->marker_kinds.items[marker->kind];

	pt_viewer_member(viewer, "type", kind->name);
	for (uint32_t i = 0; i < kind->field_count; i++) {
		const struct pt_marker_field *field = field_of(viewer, kind, i);

		pt_json_key(viewer->json, key_of(viewer, field));
		write_value(viewer, field->format,
			    profile->marker_values.items[marker->first_value + i]);
	}
}

void pt_viewer_marker_time(struct pt_viewer *viewer, const struct pt_marker *marker, bool end)
{
	bool has_end = marker->phase == PT_MARKER_INTERVAL || marker->phase == PT_MARKER_UNSTARTED;

	if (end ? has_end : marker->phase != PT_MARKER_UNSTARTED)
		pt_viewer_time(viewer, end ? marker->end : marker->start);
	else
		pt_json_raw(viewer->json, "null");
}
