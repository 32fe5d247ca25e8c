// SPDX-License-Identifier: MIT
/* Finding kernel pointers, which tell other users where the kernel was loaded. */
#include "export/export.h"

/* A 64-bit kernel's addresses lie between these. Above them are small negative numbers. */
#define LOWEST_POINTER 0xff00000000000000
#define HIGHEST_POINTER 0xffffffffff000000
#define POINTER_DIGITS 16

static bool spells_pointer(const char *text)
{
	while ((text = strstr(text, "ff"))) {
		size_t digits = strspn(text, "0123456789abcdef");

		/* A longer run is a hash or a build id. */
		if (digits == POINTER_DIGITS)
			return true;
		text += digits;
	}
	return false;
}

static bool has_pointer(const struct pmutrace_profile *profile, const struct pt_marker *marker)
{
	const struct pt_marker_kind *kind = &profile->marker_kinds.items[marker->kind];

	for (uint32_t i = 0; i < kind->field_count; i++) {
		uint32_t format = profile->marker_fields.items[kind->first_field + i].format;
		uint64_t value = profile->marker_values.items[marker->first_value + i];

		if (format == PT_VALUE_STRING ? spells_pointer(pt_string_at(profile, value)) :
		    format == PT_VALUE_HEX    ? value != 0 :
						value >= LOWEST_POINTER && value < HIGHEST_POINTER)
			return true;
	}
	return spells_pointer(pt_string_at(profile, marker->name));
}

bool pt_markers_have_pointers(const struct pmutrace_profile *profile)
{
	pt_vec_for_each (thread, &profile->threads)
		pt_vec_for_each (marker, &thread->markers)
			if (has_pointer(profile, marker))
				return true;
	return false;
}
