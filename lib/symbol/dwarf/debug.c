// SPDX-License-Identifier: MIT
/* The units of .debug_info, and their entries. */
#include "symbol/dwarf/debug.h"

/* What is read for the sake of a single entry. */
#define ENTRY_WINDOW 4096
#define FORM_IMPLICIT_CONST 0x21

enum {
	UNIT_TYPE = 2,
	UNIT_SKELETON = 4,
	UNIT_SPLIT_COMPILE = 5,
	UNIT_SPLIT_TYPE = 6
};

struct pt_abbreviated {
	int64_t constant;
	uint32_t form;
	int8_t size; /* -1 if it varies */
	uint8_t attribute;
};

struct pt_abbreviation {
	uint64_t code;
	uint32_t tag, first, count;
	int32_t size; /* of all its values, or -1 if that varies */
	bool has_children;
};

void pt_debug_open(struct pt_debug *debug, const struct pt_binary *binary)
{
	static const char *const names[PT_DEBUG_SECTIONS] = {
		".debug_info",	 ".debug_abbrev",   ".debug_aranges",	  ".debug_line",
		".debug_str",	 ".debug_line_str", ".debug_str_offsets", ".debug_addr",
		".debug_ranges", ".debug_rnglists"
	};

	for (size_t i = 0; i < PT_DEBUG_SECTIONS; i++)
		pt_section_open(&debug->sections[i], binary, names[i]);
}

void pt_debug_open_split(struct pt_debug *debug, const struct pt_binary *binary)
{
	pt_section_open(&debug->sections[PT_DEBUG_INFO], binary, ".debug_info.dwo");
	pt_section_open(&debug->sections[PT_DEBUG_ABBREV], binary, ".debug_abbrev.dwo");
	pt_section_open(&debug->sections[PT_DEBUG_STR], binary, ".debug_str.dwo");
	pt_section_open(&debug->sections[PT_DEBUG_STR_OFFSETS], binary, ".debug_str_offsets.dwo");
	pt_section_open(&debug->sections[PT_DEBUG_RNGLISTS], binary, ".debug_rnglists.dwo");
}

void pt_debug_read_all(struct pt_debug *debug)
{
	for (size_t i = 0; i < PT_DEBUG_SECTIONS; i++)
		pt_section_read(&debug->sections[i], 0, UINT64_MAX);
}

bool pt_debug_ran_out(const struct pt_debug *debug)
{
	bool failed = debug->no_memory;

	for (size_t i = 0; i < PT_DEBUG_SECTIONS; i++)
		failed |= debug->sections[i].no_memory;
	return failed;
}

void pt_debug_free(struct pt_debug *debug)
{
	pt_vec_for_each (each, &debug->units) {
		struct pt_unit *unit = *each;

		pt_vec_free(&unit->abbreviations);
		pt_vec_free(&unit->attributes);
		pt_vec_free(&unit->lines.files);
		pt_vec_free(&unit->lines.rows);
		pt_vec_free(&unit->lines.sequences.all);
		pt_vec_free(&unit->functions.all);
		pt_map_free(&unit->function_by_entry);
	}
	for (size_t i = 0; i < PT_DEBUG_SECTIONS; i++)
		pt_section_free(&debug->sections[i]);
	pt_vec_free(&debug->units);
	pt_map_free(&debug->unit_by_offset);
	pt_vec_free(&debug->extents.all);
	pt_arena_free(&debug->arena);
}

struct pt_cursor pt_debug_table(struct pt_section *section, uint64_t offset, uint64_t limit,
				uint8_t *offset_size, uint64_t *end)
{
	struct pt_cursor in = pt_section_read(section, offset, 12);
	uint64_t length = pt_cursor_u32(&in);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = pt_cursor_u64(&in);
	*end = in.at + length;
	if (in.failed || length > section->size - in.at)
		return (struct pt_cursor){ .failed = true };
	return pt_section_read(section, in.at, PT_MIN(length, limit));
}

static enum pt_attribute attribute_of(uint64_t name)
{
	static const uint8_t known[] = {
		[0x01] = PT_AT_SIBLING,		 [0x03] = PT_AT_NAME,
		[0x10] = PT_AT_STMT_LIST,	 [0x11] = PT_AT_LOW_PC,
		[0x12] = PT_AT_HIGH_PC,		 [0x1b] = PT_AT_COMP_DIR,
		[0x20] = PT_AT_INLINE,		 [0x31] = PT_AT_ORIGIN,
		[0x3a] = PT_AT_DECL_FILE,	 [0x47] = PT_AT_ORIGIN,
		[0x55] = PT_AT_RANGES,		 [0x58] = PT_AT_CALL_FILE,
		[0x59] = PT_AT_CALL_LINE,	 [0x6e] = PT_AT_LINKAGE_NAME,
		[0x72] = PT_AT_STR_OFFSETS_BASE, [0x73] = PT_AT_ADDR_BASE,
		[0x74] = PT_AT_RNGLISTS_BASE,	 [0x76] = PT_AT_DWO_NAME,
	};
	/* GNU's, from 0x2130 on, for split files before DWARF 5. */
	static const uint8_t split[] = { PT_AT_DWO_NAME, PT_AT_DWO_ID, PT_AT_RANGES_BASE,
					 PT_AT_ADDR_BASE };

	if (name - 0x2130 < PT_COUNT(split))
		return split[name - 0x2130];

	/* Before DWARF 4, the linkage name was an extension. */
	return name < PT_COUNT(known) ? known[name] :
	       name == 0x2007	      ? PT_AT_LINKAGE_NAME :
					PT_AT_OTHER;
}

static bool read_abbreviation(struct pt_unit *unit)
{
	struct pt_cursor in = pt_section_read(&unit->debug->sections[PT_DEBUG_ABBREV],
					      unit->next_abbreviation, ENTRY_WINDOW);
	struct pt_abbreviation made = { .code = pt_cursor_uleb(&in),
					.first = unit->attributes.count };

	unit->next_abbreviation = UINT64_MAX;
	made.tag = pt_cursor_uleb(&in);
	made.has_children = pt_cursor_u8(&in);
	for (; made.code; made.count++) {
		uint64_t name = pt_cursor_uleb(&in);
		struct pt_abbreviated one = { .form = pt_cursor_uleb(&in),
					      .attribute = attribute_of(name) };

		if (!name && !one.form)
			break;
		if (one.form == FORM_IMPLICIT_CONST)
			one.constant = pt_cursor_leb_slowly(&in, true);
		one.size = pt_form_size(unit->encoding, one.form);
		made.size = one.size < 0 || made.size < 0 ? -1 : made.size + one.size;
		if (!pt_debug_got(unit->debug, pt_vec_push(&unit->attributes, one)))
			return false;
	}
	if (!made.code || in.failed ||
	    !pt_debug_got(unit->debug, pt_vec_push(&unit->abbreviations, made)))
		return false;
	unit->next_abbreviation = in.at;
	return true;
}

static const struct pt_abbreviation *abbreviation_of(struct pt_unit *unit, uint64_t code)
{
	/* Compilers number them in order. */
	if (pt_likely(code <= unit->abbreviations.count &&
		      unit->abbreviations.items[code - 1].code == code))
		return &unit->abbreviations.items[code - 1];
	for (size_t i = 0; i < unit->abbreviations.count || read_abbreviation(unit); i++)
		if (unit->abbreviations.items[i].code == code)
			return &unit->abbreviations.items[i];
	return NULL;
}

bool pt_unit_next(struct pt_unit *unit, struct pt_cursor *in, bool only_code,
		  struct pt_entry *entry)
{
	entry->offset = in->at;
	entry->tag = entry->present = entry->has_children = 0;

	uint64_t code = pt_cursor_uleb(in);
	const struct pt_abbreviation *shape = code ? abbreviation_of(unit, code) : NULL;

	if (!shape)
		return !code && !in->failed;
	entry->tag = shape->tag;
	entry->has_children = shape->has_children;

	bool wanted = !only_code || shape->tag == PT_TAG_SUBPROGRAM ||
		      shape->tag == PT_TAG_INLINED_SUBROUTINE;

	if (!wanted && !shape->has_children && shape->size >= 0)
		return pt_cursor_bytes(in, shape->size);
	for (uint32_t i = 0; i < shape->count; i++) {
		const struct pt_abbreviated *one = &unit->attributes.items[shape->first + i];

		if (one->size >= 0 &&
		    (wanted ? !one->attribute : one->attribute != PT_AT_SIBLING)) {
			pt_cursor_bytes(in, one->size);
			continue;
		}
		entry->values[one->attribute] = pt_form_read(unit->encoding, one->form, in);
		if (one->form == FORM_IMPLICIT_CONST)
			entry->values[one->attribute].number = one->constant;
		entry->present |= 1U << one->attribute;
	}
	return !in->failed;
}

struct pt_cursor pt_unit_entries(struct pt_unit *unit, uint64_t offset, uint64_t limit)
{
	if (offset < unit->first_entry || offset >= unit->end)
		return (struct pt_cursor){ .failed = true };
	return pt_section_read(&unit->debug->sections[PT_DEBUG_INFO], offset,
			       PT_MIN(limit, unit->end - offset));
}

bool pt_unit_entry(struct pt_unit *unit, uint64_t offset, struct pt_entry *entry)
{
	struct pt_cursor in = pt_unit_entries(unit, offset, ENTRY_WINDOW);

	if (pt_unit_next(unit, &in, false, entry))
		return true;
	in = pt_unit_entries(unit, offset, UINT64_MAX);
	return pt_unit_next(unit, &in, false, entry);
}

bool pt_unit_skip_children(const struct pt_unit *unit, const struct pt_entry *entry,
			   struct pt_cursor *in)
{
	uint64_t offset;

	if (!(entry->present >> PT_AT_SIBLING & 1) ||
	    pt_value_reference(unit, entry->values[PT_AT_SIBLING], &offset) != unit->debug ||
	    offset < in->at || offset > in->size)
		return false;
	in->at = offset;
	return true;
}

static bool read_header(struct pt_unit *unit)
{
	struct pt_encoding *encoding = &unit->encoding;
	struct pt_cursor in = pt_debug_table(&unit->debug->sections[PT_DEBUG_INFO], unit->offset,
					     64, &encoding->offset_size, &unit->end);
	uint8_t type = 0;

	encoding->version = pt_cursor_u16(&in);
	if (encoding->version >= 5) {
		type = pt_cursor_u8(&in);
		encoding->address_size = pt_cursor_u8(&in);
	}
	unit->next_abbreviation += pt_cursor_sized(&in, encoding->offset_size);
	if (encoding->version < 5)
		encoding->address_size = pt_cursor_u8(&in);
	if (type == UNIT_SKELETON || type == UNIT_SPLIT_COMPILE)
		unit->id = pt_cursor_u64(&in);
	unit->first_entry = in.at;
	return !in.failed && encoding->version >= 2 && encoding->version <= 5 &&
	       type != UNIT_TYPE && type != UNIT_SPLIT_TYPE &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

struct pt_unit *pt_debug_unit_with(struct pt_debug *debug, uint64_t offset, uint64_t abbreviations)
{
	uint32_t index = pt_map_get(&debug->unit_by_offset, offset);
	struct pt_unit *unit = index == PT_NONE ? pt_arena_alloc(&debug->arena, sizeof(*unit)) :
						  debug->units.items[index];

	if (index == PT_NONE) {
		if (!pt_debug_got(debug, unit && pt_vec_push(&debug->units, unit) &&
						 pt_map_set(&debug->unit_by_offset, offset,
							    debug->units.count - 1)))
			return NULL;
		unit->debug = debug;
		unit->offset = offset;
		unit->next_abbreviation = abbreviations;
		if (!read_header(unit) || !pt_unit_entry(unit, unit->first_entry, &unit->root))
			unit->root.tag = 0;
	}
	return unit->root.tag ? unit : NULL;
}

struct pt_unit *pt_debug_unit(struct pt_debug *debug, uint64_t offset)
{
	return pt_debug_unit_with(debug, offset, 0);
}

struct pt_unit *pt_debug_unit_around(struct pt_debug *debug, uint64_t offset)
{
	struct pt_ranges *extents = &debug->extents;
	struct pt_range next = { .end = extents->all.count ?
						extents->all.items[extents->all.count - 1].end :
						0 };
	uint8_t offset_size;

	while ((next.start = next.end) <= offset)
		if (pt_debug_table(&debug->sections[PT_DEBUG_INFO], next.start, 0, &offset_size,
				   &next.end)
			    .failed ||
		    !pt_debug_got(debug, pt_vec_push(&extents->all, next)))
			return NULL;
	return pt_debug_unit(debug, pt_ranges_find(extents, offset)->start);
}

struct pt_unit *pt_unit_follow(struct pt_unit *unit, struct pt_value reference,
			       struct pt_entry *entry)
{
	uint64_t offset;
	struct pt_debug *debug = pt_value_reference(unit, reference, &offset);

	if (!debug)
		return NULL;
	/* Another split unit cannot be read without its own skeleton. */
	if (debug != unit->debug || offset < unit->offset || offset >= unit->end)
		unit = unit->skeleton ? NULL : pt_debug_unit_around(debug, offset);
	return unit && pt_unit_entry(unit, offset, entry) ? unit : NULL;
}
