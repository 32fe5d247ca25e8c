// SPDX-License-Identifier: MIT
/* The markers of a timeline: our own kinds, and those with a tracepoint's fields. */
#include <inttypes.h>

#include "profile/timeline/state.h"

#define ELEMENTS_SHOWN 64
#define IN_TIMELINE PT_MARKER_IN_TIMELINE
#define BY_NAME "{marker.name}"

static const struct {
	const char *name, *label;
	enum pt_category category;
	uint32_t flags;
	struct {
		const char *name;
		enum pt_value_format format;
	} fields[2];
} kinds[PT_KIND_COUNT] = {
	// clang-format off
	[PT_KIND_RUNNING] = { "Running", NULL, PT_CATEGORY_RUNNING, IN_TIMELINE,
			      { { "cpu", PT_VALUE_SIGNED } } },
	[PT_KIND_RUNNABLE] = { "Runnable", NULL, PT_CATEGORY_RUNNABLE, IN_TIMELINE,
			       { { "reason", PT_VALUE_STRING }, { "by", PT_VALUE_STRING } } },
	[PT_KIND_SLEEPING] = { "Sleeping", NULL, PT_CATEGORY_SLEEPING, 0,
			       { { "state", PT_VALUE_STRING } } },
	[PT_KIND_OFF_CPU] = { "OffCPU", NULL, PT_CATEGORY_SLEEPING, IN_TIMELINE },
	[PT_KIND_ON_CPU] = { "OnCPU", NULL, PT_CATEGORY_RUNNING, IN_TIMELINE,
			     { { "tid", PT_VALUE_SIGNED } } },
	[PT_KIND_CALL] = { "KernelCall", BY_NAME, PT_CATEGORY_KERNEL, PT_MARKER_NESTED },
	[PT_KIND_FUNCTION] = { "KernelFunction", NULL, PT_CATEGORY_KERNEL, 0,
			       { { "caller", PT_VALUE_STRING } } },
	[PT_KIND_MARK] = { "Mark", BY_NAME, PT_CATEGORY_MARK, IN_TIMELINE },
	[PT_KIND_SPAN] = { PT_SPAN_KIND, BY_NAME, PT_CATEGORY_MARK, IN_TIMELINE | PT_MARKER_NESTED },
	[PT_KIND_GAP] = { "Gap", NULL, PT_CATEGORY_LOST, IN_TIMELINE,
			  { { "lost", PT_VALUE_STRING }, { "buffer", PT_VALUE_STRING } } },
	[PT_KIND_STACK] = { "Stack", NULL, PT_CATEGORY_TRACE },
	[PT_KIND_UNKNOWN] = { "UnknownEvent", NULL, PT_CATEGORY_TRACE, 0,
			      { { "id", PT_VALUE_UNSIGNED } } },
	// clang-format on
};

uint32_t pt_own_kind(struct pt_timeline_import *import, enum pt_own_kind which)
{
	struct pmutrace_profile *profile = import->profile;

	if (pt_likely(import->kinds[which]))
		return import->kinds[which] - 1;

	struct pt_marker_field fields[PT_COUNT(kinds->fields)];
	struct pt_marker_kind kind = { .name = pt_profile_string(profile, kinds[which].name),
				       .label = pt_profile_string(profile, kinds[which].label),
				       .flags = kinds[which].flags };

	for (size_t i = 0; i < PT_COUNT(fields) && kinds[which].fields[i].name; i++)
		fields[kind.field_count++] =
			(struct pt_marker_field){ pt_profile_string(profile,
								    kinds[which].fields[i].name),
						  kinds[which].fields[i].format };
	import->kinds[which] = pt_profile_marker_kind(profile, &kind, fields) + 1;
	return import->kinds[which] - 1;
}

void pt_own_marker(struct pt_timeline_import *import, uint32_t thread, enum pt_own_kind kind,
		   struct pt_marker marker, const uint64_t *values)
{
	marker.kind = pt_own_kind(import, kind);
	marker.category = marker.category ?: kinds[kind].category;
	pt_profile_marker(import->profile, thread, &marker, values);
}

struct pt_marker pt_marker_between(struct pt_timeline_import *import, const char *name,
				   uint64_t start, uint64_t end, uint8_t edges)
{
	struct pmutrace_profile *profile = import->profile;
	struct pt_marker marker = { .start = start, .end = end, .phase = PT_MARKER_INTERVAL };

	marker.name = edges & PT_END_LOST ? pt_profile_format(profile, "%s (end lost)", name) :
					    pt_profile_string(profile, name);
	if (edges & PT_NO_LENGTH) {
		marker.phase = PT_MARKER_INSTANT;
	} else if ((edges & PT_ENDS_LATER) && end != import->chosen_end) {
		/* It is drawn up to the profile's end, which may be no record's time. */
		marker.phase = PT_MARKER_UNFINISHED;
		profile->last_time = PT_MAX(profile->last_time, end);
	}
	return marker;
}

static bool is_shown(const struct pt_field *field)
{
	return !(field->info.flags & PMUTRACE_FIELD_COMMON);
}

static uint32_t format_of(const struct pt_field *field)
{
	if (field->info.type != PMUTRACE_FIELD_INTEGER)
		return PT_VALUE_STRING;
	if (field->info.flags & PMUTRACE_FIELD_POINTER)
		return PT_VALUE_HEX;
	return field->info.flags & PMUTRACE_FIELD_SIGNED ? PT_VALUE_SIGNED : PT_VALUE_UNSIGNED;
}

/* Two sources may give one event different fields, so the second gets a kind of its own. */
static bool fits(const struct pmutrace_profile *profile, uint32_t index,
		 const struct pt_marker_field *fields, size_t count)
{
	const struct pt_marker_kind *kind = &profile->marker_kinds.items[index];

	return kind->field_count == count &&
	       (!count || !memcmp(profile->marker_fields.items + kind->first_field, fields,
				  count * sizeof(*fields)));
}

static uint32_t add_kind(struct pmutrace_profile *profile, const struct pt_event_format *format,
			 bool with_result)
{
	PT_AUTO_VEC(struct pt_marker_field) fields = { 0 };
	PT_AUTO_MAP struct pt_map taken = { 0 };
	const char *system = with_result ? "span" : format->system;

	for (uint32_t i = 0; i < format->field_count + with_result; i++) {
		const struct pt_field *field = i < format->field_count ? &format->fields[i] : NULL;

		if (field && !is_shown(field))
			continue;

		const char *name = field ? field->info.name : "result";
		struct pt_marker_field shown = { pt_profile_string(profile, name),
						 field ? format_of(field) : PT_VALUE_SIGNED };

		if (pt_map_get(&taken, shown.name) != PT_NONE)
			shown.name = pt_profile_format(profile, "%s#%u", name, i);
		pt_profile_got(profile,
			       pt_vec_push(&fields, shown) && pt_map_set(&taken, shown.name, 0));
	}

	struct pt_marker_kind kind = {
		.name = pt_profile_format(profile, "%s:%s", system, format->name),
		.field_count = fields.count,
	};

	for (unsigned int copy = 2;; copy++) {
		uint32_t index = pt_profile_marker_kind(profile, &kind, fields.items);

		if (pt_profile_check(profile, NULL) ||
		    fits(profile, index, fields.items, fields.count))
			return index;
		kind.name = pt_profile_format(profile, "%s:%s #%u", system, format->name, copy);
	}
}

static uint32_t array_text(struct pmutrace_profile *profile, const struct pt_field *field,
			   struct pt_span bytes)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	size_t size = field->info.element_size, count = bytes.size / size;

	for (size_t i = 0; i < PT_MIN(count, ELEMENTS_SHOWN); i++)
		pt_text_printf(&text, "%s0x%" PRIx64, i ? " " : "",
			       pt_field_load(field, bytes.data + i * size) &
				       (UINT64_MAX >> (64 - 8 * size)));
	if (count > ELEMENTS_SHOWN)
		pt_text_printf(&text, " and %zu more", count - ELEMENTS_SHOWN);
	pt_profile_got(profile, !text.failed);
	return pt_profile_bytes(profile, text.data, text.size);
}

static uint64_t value_of(struct pmutrace_profile *profile, const struct pt_field *field,
			 struct pt_span data)
{
	struct pt_span bytes;

	if (!data.data || !pt_field_locate(field, data.data, data.size, &bytes)) {
		pt_profile_note(profile, "Some records are too short for their fields, which then "
					 "show as 0 or empty");
		return 0;
	}
	if (field->info.type == PMUTRACE_FIELD_INTEGER)
		return pt_field_load(field, bytes.data);
	if (field->info.type == PMUTRACE_FIELD_STRING)
		return pt_profile_bytes(profile, bytes.data, strnlen(bytes.data, bytes.size));
	return array_text(profile, field, bytes);
}

void pt_fields_marker(struct pt_timeline_import *import, uint32_t thread,
		      const struct pt_event_format *format, struct pt_span data,
		      const int64_t *result, struct pt_marker marker)
{
	struct pmutrace_profile *profile = import->profile;
	uint64_t key = (uint64_t)format->id << 1 | !!result;

	marker.kind = pt_map_get(&import->kind_by_format, key);
	if (marker.kind == PT_NONE) {
		marker.kind = add_kind(profile, format, result);
		pt_profile_got(profile, pt_map_set(&import->kind_by_format, key, marker.kind));
	}
	import->values.count = 0;
	for (const struct pt_field *field = format->fields;
	     field && field < format->fields + format->field_count; field++)
		if (is_shown(field))
			pt_profile_got(profile, pt_vec_push(&import->values,
							    value_of(profile, field, data)));
	if (result)
		pt_profile_got(profile, pt_vec_push(&import->values, *result));
	if (!pt_profile_check(profile, NULL))
		pt_profile_marker(profile, thread, &marker, import->values.items);
}
