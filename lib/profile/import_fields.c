// SPDX-License-Identifier: MIT
/* From a tracepoint's record to a marker with its fields. */
#include <inttypes.h>

#include "profile/import.h"

#define ELEMENTS_SHOWN 64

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

static uint32_t add_kind(struct pmutrace_profile *profile, const struct pt_event_format *format)
{
	PT_AUTO_VEC(struct pt_marker_field) fields = { 0 };
	PT_AUTO_MAP struct pt_map taken = { 0 };

	for (uint32_t i = 0; i < format->field_count; i++) {
		const struct pt_field *field = &format->fields[i];

		if (!is_shown(field))
			continue;

		struct pt_marker_field shown = { pt_profile_string(profile, field->info.name),
						 format_of(field) };

		if (pt_map_get(&taken, shown.name) != PT_NONE)
			shown.name = pt_profile_format(profile, "%s#%u", field->info.name, i);
		pt_profile_got(profile,
			       pt_vec_push(&fields, shown) && pt_map_set(&taken, shown.name, 0));
	}

	struct pt_marker_kind kind = {
		.name = pt_profile_format(profile, "%s:%s", format->system, format->name),
		.field_count = fields.count,
	};

	for (unsigned int copy = 2;; copy++) {
		uint32_t index = pt_profile_marker_kind(profile, &kind, fields.items);

		if (profile->failed || fits(profile, index, fields.items, fields.count))
			return index;
		kind.name =
			pt_profile_format(profile, "%s:%s #%u", format->system, format->name, copy);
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
			 const struct pmutrace_record *record)
{
	struct pt_span bytes;

	if (!record->data || !pt_field_locate(field, record->data, record->data_size, &bytes)) {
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

void pt_import_fields(struct pt_import *import, const struct pt_event_format *format,
		      const struct pmutrace_record *record, uint32_t thread,
		      struct pt_marker marker)
{
	struct pmutrace_profile *profile = import->profile;

	marker.kind = pt_map_get(&import->kind_by_format, format->id);
	if (marker.kind == PT_NONE) {
		marker.kind = add_kind(profile, format);
		pt_profile_got(profile,
			       pt_map_set(&import->kind_by_format, format->id, marker.kind));
	}
	if (!marker.name)
		marker.name = pt_profile_string(profile, format->name);
	import->values.count = 0;
	for (const struct pt_field *field = format->fields;
	     field && field < format->fields + format->field_count; field++)
		if (is_shown(field))
			pt_profile_got(profile, pt_vec_push(&import->values,
							    value_of(profile, field, record)));
	pt_profile_marker(profile, thread, &marker, import->values.items);
}
