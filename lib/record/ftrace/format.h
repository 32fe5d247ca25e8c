/* SPDX-License-Identifier: MIT */
/* An event's format text, and the fields that it declares. */
#pragma once

#include <pmutrace/field.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"

struct pt_span {
	const char *data;
	size_t size;
};

enum pt_field_place {
	PT_FIELD_FIXED,
	PT_FIELD_DATA_LOC, /* a word holds the length, and the offset from the record's start */
	PT_FIELD_REL_LOC, /* the same, from the end of that word */
	PT_FIELD_TAIL, /* from its offset to the end of the record */
};

struct pt_field {
	struct pmutrace_field_info info;
	enum pt_field_place place;
	bool swap;
};

struct pt_event_format {
	uint32_t id; /* PT_NONE if the text has none */
	const char *system;
	const char *name; /* empty if the text has none */
	struct pt_span text; /* followed by a NUL */
	/* The rest is set by pt_event_format_parse(). */
	bool parsed;
	uint32_t field_count; /* the common ones included */
	const struct pt_field *fields;
	const char *print; /* what follows "print fmt: " in the text, or NULL */
};

/* Set the name and id from the text. False if memory ran out. */
bool pt_event_format_identify(struct pt_event_format *format, struct pt_arena *arena);
/* Lines that make no sense are left out. False if memory ran out. */
bool pt_event_format_parse(struct pt_event_format *format, unsigned int long_size, bool swap,
			   struct pt_arena *arena);
/* NULL if it has none of that name. */
const struct pt_field *pt_event_format_field(const struct pt_event_format *format,
					     const char *name);

/* Find the field's bytes, NULs included, in a record's data. False if they are not all there. */
static inline bool pt_field_locate(const struct pt_field *field, const void *data, size_t size,
				   struct pt_span *bytes)
{
	size_t offset = field->info.offset, length = field->info.size;

	if (field->place == PT_FIELD_TAIL)
		length = size - PT_MIN(size, offset);
	if (offset + length > size)
		return false;
	if (field->place == PT_FIELD_DATA_LOC || field->place == PT_FIELD_REL_LOC) {
		uint32_t word = pt_load32((const char *)data + offset, field->swap);

		offset = (word & 0xffff) + (field->place == PT_FIELD_REL_LOC ? offset + 4 : 0);
		length = word >> 16;
		if (offset + length > size)
			return false;
	}
	*bytes = (struct pt_span){ (const char *)data + offset, length };
	return true;
}

/* One of the field's integers, which lies at that address. A signed one is sign-extended. */
static inline uint64_t pt_field_load(const struct pt_field *field, const char *at)
{
	bool sign = field->info.flags & PMUTRACE_FIELD_SIGNED;

	switch (field->info.element_size) {
	case 8:
		return pt_load64(at, field->swap);
	case 4:
		return sign ? (uint64_t)(int32_t)pt_load32(at, field->swap) :
			      pt_load32(at, field->swap);
	case 2:
		return sign ? (uint64_t)(int16_t)pt_load16(at, field->swap) :
			      pt_load16(at, field->swap);
	default:
		return sign ? (uint64_t)(int8_t)*at : (uint8_t)*at;
	}
}
