// SPDX-License-Identifier: MIT
/* The values of DWARF attributes: numbers, strings, references and ranges of addresses. */
#include "symbol/dwarf/debug.h"

#define LIST_WINDOW 64 /* holds any one entry of a list of ranges */
#define MAX_RANGES (1U << 20)

/* A layout up to 16 is that many bytes. */
enum layout {
	NONE = 17,
	ADDRESS,
	OFFSET,
	ULEB,
	SLEB,
	TEXT,
	INDIRECT,
	BLOCK1,
	BLOCK2,
	BLOCK4,
	BLOCK
};

enum meaning {
	NUMBER,
	PLAIN_ADDRESS,
	ADDRESS_INDEX,
	LIST_INDEX,
	INLINE_STRING,
	STR,
	LINE_STR,
	SHARED_STR,
	STR_INDEX,
	UNIT_REF,
	FILE_REF,
	SHARED_REF,
};

static const struct form {
	uint8_t layout, meaning;
} forms[] = {
	[0x01] = { ADDRESS, PLAIN_ADDRESS }, /* addr */
	[0x03] = { BLOCK2 },
	[0x04] = { BLOCK4 },
	[0x05] = { 2 },
	[0x06] = { 4 },
	[0x07] = { 8 },
	[0x08] = { TEXT, INLINE_STRING },
	[0x09] = { BLOCK },
	[0x0a] = { BLOCK1 },
	[0x0b] = { 1 },
	[0x0c] = { 1 }, /* flag */
	[0x0d] = { SLEB },
	[0x0e] = { OFFSET, STR },
	[0x0f] = { ULEB },
	[0x10] = { OFFSET, FILE_REF },
	[0x11] = { 1, UNIT_REF },
	[0x12] = { 2, UNIT_REF },
	[0x13] = { 4, UNIT_REF },
	[0x14] = { 8, UNIT_REF },
	[0x15] = { ULEB, UNIT_REF },
	[0x16] = { INDIRECT },
	[0x17] = { OFFSET }, /* sec_offset */
	[0x18] = { BLOCK }, /* exprloc */
	[0x19] = { NONE }, /* flag_present */
	[0x1a] = { ULEB, STR_INDEX },
	[0x1b] = { ULEB, ADDRESS_INDEX },
	[0x1c] = { 4, SHARED_REF },
	[0x1d] = { OFFSET, SHARED_STR },
	[0x1e] = { 16 },
	[0x1f] = { OFFSET, LINE_STR },
	[0x20] = { 8 }, /* ref_sig8 */
	[0x21] = { NONE }, /* implicit_const */
	[0x22] = { ULEB }, /* loclistx */
	[0x23] = { ULEB, LIST_INDEX },
	[0x24] = { 8, SHARED_REF },
	[0x25] = { 1, STR_INDEX },
	[0x26] = { 2, STR_INDEX },
	[0x27] = { 3, STR_INDEX },
	[0x28] = { 4, STR_INDEX },
	[0x29] = { 1, ADDRESS_INDEX },
	[0x2a] = { 2, ADDRESS_INDEX },
	[0x2b] = { 3, ADDRESS_INDEX },
	[0x2c] = { 4, ADDRESS_INDEX },
};

enum {
	RANGE_END,
	RANGE_BASE_INDEX,
	RANGE_INDEX_INDEX,
	RANGE_INDEX_LENGTH,
	RANGE_OFFSETS,
	RANGE_BASE,
	RANGE_START_END,
	RANGE_START_LENGTH,
};

static inline struct form form_of(uint32_t form)
{
	if (pt_likely(form < PT_COUNT(forms)))
		return forms[form];
	/* GNU's, for split files and for dwz. */
	if (form == 0x1f01 || form == 0x1f02)
		return (struct form){ ULEB, form == 0x1f01 ? ADDRESS_INDEX : STR_INDEX };
	if (form == 0x1f20 || form == 0x1f21)
		return (struct form){ OFFSET, form == 0x1f20 ? SHARED_REF : SHARED_STR };
	return (struct form){ 0 };
}

uint64_t pt_cursor_leb_slowly(struct pt_cursor *in, bool is_signed)
{
	uint64_t value = 0, shift = 0;
	uint8_t byte;

	do {
		byte = pt_cursor_u8(in);
		value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

uint64_t pt_cursor_sized(struct pt_cursor *in, unsigned int size)
{
	if (size == 4)
		return pt_cursor_u32(in);

	const uint8_t *bytes = pt_cursor_bytes(in, size);
	uint64_t value = 0;

	for (unsigned int i = 0; bytes && i < size; i++)
		value = value << 8 | bytes[in->swap != PT_HOST_BIG_ENDIAN ? i : size - 1 - i];
	return value;
}

int pt_form_size(struct pt_encoding encoding, uint32_t number)
{
	struct form form = form_of(number);

	if (form.layout == ADDRESS || (form.meaning == FILE_REF && encoding.version == 2))
		return encoding.address_size;
	if (form.layout == OFFSET)
		return encoding.offset_size;
	return form.layout == NONE ? 0 : form.layout && form.layout < NONE ? form.layout : -1;
}

struct pt_value pt_form_read(struct pt_encoding encoding, uint32_t form, struct pt_cursor *in)
{
	struct pt_value value = { in->at,
				  form_of(form).layout == INDIRECT ? pt_cursor_uleb(in) : form };
	uint8_t layout = form_of(value.form).layout;
	int size = pt_form_size(encoding, value.form);

	if (size >= 0) {
		value.number = pt_cursor_sized(in, size);
	} else if (layout == ULEB || layout == SLEB) {
		value.number = pt_cursor_leb_slowly(in, layout == SLEB);
	} else if (layout == TEXT) {
		value.number = in->at;
		pt_cursor_string(in);
	} else if (layout >= BLOCK1) {
		pt_cursor_bytes(in, layout == BLOCK ? pt_cursor_uleb(in) :
						      pt_cursor_sized(in, 1 << (layout - BLOCK1)));
	} else {
		in->failed = true;
	}
	return value;
}

/* An item of the table that one of the unit's attributes points to; UINT64_MAX if there is none. */
static uint64_t indexed(struct pt_unit *unit, enum pt_debug_section section, enum pt_attribute base,
			uint64_t index, unsigned int size)
{
	struct pt_cursor in =
		pt_section_read(&unit->debug->sections[section],
				pt_entry_value(&unit->root, base).number + index * size, size);
	uint64_t value = pt_cursor_sized(&in, size);

	return in.failed ? UINT64_MAX : value;
}

const char *pt_value_string(struct pt_unit *unit, enum pt_debug_section home, struct pt_value value)
{
	struct pt_debug *debug = unit->debug;

	switch (form_of(value.form).meaning) {
	case INLINE_STRING:
		return pt_section_string(&debug->sections[home], value.number);
	case STR:
		return pt_section_string(&debug->sections[PT_DEBUG_STR], value.number);
	case LINE_STR:
		return pt_section_string(&debug->sections[PT_DEBUG_LINE_STR], value.number);
	case SHARED_STR:
		return debug->shared ? pt_section_string(&debug->shared->sections[PT_DEBUG_STR],
							 value.number) :
				       NULL;
	case STR_INDEX:
		return pt_section_string(&debug->sections[PT_DEBUG_STR],
					 indexed(unit, PT_DEBUG_STR_OFFSETS, PT_AT_STR_OFFSETS_BASE,
						 value.number, unit->encoding.offset_size));
	default:
		return NULL;
	}
}

struct pt_debug *pt_value_reference(const struct pt_unit *unit, struct pt_value value,
				    uint64_t *offset)
{
	uint8_t meaning = form_of(value.form).meaning;

	*offset = value.number + (meaning == UNIT_REF ? unit->offset : 0);
	return meaning == SHARED_REF ? unit->debug->shared :
	       meaning >= UNIT_REF   ? unit->debug :
				       NULL;
}

static uint64_t address_at(struct pt_unit *unit, uint64_t index)
{
	return indexed(unit->skeleton ?: unit, PT_DEBUG_ADDR, PT_AT_ADDR_BASE, index,
		       unit->encoding.address_size);
}

static uint64_t address_of(struct pt_unit *unit, struct pt_value value)
{
	return form_of(value.form).meaning == ADDRESS_INDEX ? address_at(unit, value.number) :
							      value.number;
}

void pt_ranges_add(struct pt_debug *debug, struct pt_ranges *ranges, struct pt_range range)
{
	/* Code that the linker dropped is left at address 0, or 1 where that would end a list. */
	if (range.start > 1 && range.start < range.end)
		pt_debug_got(debug, pt_vec_push(&ranges->all, range));
}

/* These read one entry of a list, which may set the base in place of a range. False at the end. */
static bool next_old_range(struct pt_unit *unit, struct pt_cursor *in, uint64_t *base,
			   struct pt_range *range)
{
	unsigned int size = unit->encoding.address_size;
	uint64_t start = pt_cursor_sized(in, size), end = pt_cursor_sized(in, size);

	if (start == (size == 8 ? UINT64_MAX : UINT32_MAX))
		*base = end;
	else
		*range = (struct pt_range){ *base + start, *base + end, range->item };
	return start || end;
}

static bool next_range(struct pt_unit *unit, struct pt_cursor *in, uint64_t *base,
		       struct pt_range *range)
{
	unsigned int size = unit->encoding.address_size;
	uint8_t kind = pt_cursor_u8(in);

	if (kind == RANGE_END || kind > RANGE_START_LENGTH)
		return false;

	uint64_t first = kind >= RANGE_BASE ? pt_cursor_sized(in, size) : pt_cursor_uleb(in);

	if (kind < RANGE_OFFSETS)
		first = address_at(unit, first);
	if (kind == RANGE_BASE || kind == RANGE_BASE_INDEX) {
		*base = first;
		return true;
	}

	uint64_t second = kind == RANGE_START_END ? pt_cursor_sized(in, size) : pt_cursor_uleb(in);

	range->start = kind == RANGE_OFFSETS ? *base + first : first;
	range->end = kind == RANGE_OFFSETS     ? *base + second :
		     kind == RANGE_INDEX_INDEX ? address_at(unit, second) :
		     kind == RANGE_START_END   ? second :
						 first + second;
	return true;
}

void pt_entry_ranges(struct pt_unit *unit, const struct pt_entry *entry, uint64_t item,
		     struct pt_ranges *ranges)
{
	struct pt_value list = pt_entry_value(entry, PT_AT_RANGES),
			high = pt_entry_value(entry, PT_AT_HIGH_PC);
	bool old = unit->encoding.version < 5;

	if (high.form) {
		uint64_t low = address_of(unit, pt_entry_value(entry, PT_AT_LOW_PC));
		uint64_t end = form_of(high.form).meaning == NUMBER ? low + high.number :
								      address_of(unit, high);

		pt_ranges_add(unit->debug, ranges, (struct pt_range){ low, end, item });
	}
	if (!list.form)
		return;

	struct pt_unit *linked = unit->skeleton ?: unit;
	struct pt_section *section = old ? &linked->debug->sections[PT_DEBUG_RANGES] :
					   &unit->debug->sections[PT_DEBUG_RNGLISTS];
	uint64_t base = address_of(linked, pt_entry_value(&linked->root, PT_AT_LOW_PC)),
		 at = list.number;

	if (form_of(list.form).meaning == LIST_INDEX)
		at = pt_entry_value(&unit->root, PT_AT_RNGLISTS_BASE).number +
		     indexed(unit, PT_DEBUG_RNGLISTS, PT_AT_RNGLISTS_BASE, at,
			     unit->encoding.offset_size);
	else if (unit->skeleton)
		at += old ? pt_entry_value(&linked->root, PT_AT_RANGES_BASE).number :
			    unit->lists_start;
	while (ranges->all.count < MAX_RANGES) {
		struct pt_cursor in = pt_section_read(section, at, LIST_WINDOW);
		struct pt_range range = { .item = item };

		if (!(old ? next_old_range : next_range)(unit, &in, &base, &range) || in.failed)
			return;
		pt_ranges_add(unit->debug, ranges, range);
		at = in.at;
	}
}

static int by_start(const void *left, const void *right)
{
	const struct pt_range *a = left, *b = right;

	return a->start != b->start ? PT_COMPARE(a->start, b->start) : PT_COMPARE(b->item, a->item);
}

void pt_ranges_sort(struct pt_ranges *ranges)
{
	pt_vec_sort(&ranges->all, by_start);
}

const struct pt_range *pt_ranges_find(const struct pt_ranges *ranges, uint64_t address)
{
	size_t after = pt_vec_after(&ranges->all, start, address);

	return after && address < ranges->all.items[after - 1].end ? &ranges->all.items[after - 1] :
								     NULL;
}
