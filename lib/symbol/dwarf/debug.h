/* SPDX-License-Identifier: MIT */
/*
 * The parts of DWARF 2 to 5 that give lines and inlined functions. libdw reads and unpacks whole
 * sections, which took half the time and memory of an export, and it exits when memory runs out.
 *
 * What is damaged reads as absent. Running out of memory does too, and sets no_memory.
 */
#pragma once

#include "base/map.h"
#include "symbol/elf/section.h"

enum pt_debug_section {
	PT_DEBUG_INFO,
	PT_DEBUG_ABBREV,
	PT_DEBUG_ARANGES,
	PT_DEBUG_LINE,
	PT_DEBUG_STR,
	PT_DEBUG_LINE_STR,
	PT_DEBUG_STR_OFFSETS,
	PT_DEBUG_ADDR,
	PT_DEBUG_RANGES,
	PT_DEBUG_RNGLISTS,
	PT_DEBUG_SECTIONS
};

/* The attributes that are kept. */
enum pt_attribute {
	PT_AT_OTHER,
	PT_AT_SIBLING,
	PT_AT_NAME,
	PT_AT_LINKAGE_NAME,
	PT_AT_ORIGIN, /* the abstract origin, or the specification */
	PT_AT_INLINE,
	PT_AT_LOW_PC,
	PT_AT_HIGH_PC,
	PT_AT_RANGES,
	PT_AT_DECL_FILE,
	PT_AT_CALL_FILE,
	PT_AT_CALL_LINE,
	PT_AT_STMT_LIST,
	PT_AT_COMP_DIR,
	PT_AT_STR_OFFSETS_BASE,
	PT_AT_ADDR_BASE,
	PT_AT_RNGLISTS_BASE,
	PT_AT_DWO_NAME,
	PT_AT_DWO_ID,
	PT_AT_RANGES_BASE,
	PT_AT_COUNT
};

enum pt_tag {
	PT_TAG_INLINED_SUBROUTINE = 0x1d,
	PT_TAG_MODULE = 0x1e,
	PT_TAG_SUBPROGRAM = 0x2e,
	PT_TAG_NAMESPACE = 0x39,
};

#define PT_FORM_SEC_OFFSET 0x17

/* A form of 0 means that it is absent. An inline string's number is its offset. */
struct pt_value {
	uint64_t number;
	uint32_t form;
};

/* A debugging information entry. Its tag is 0 if it ends a list of children. */
struct pt_entry {
	uint64_t offset;
	uint32_t tag;
	uint32_t present; /* a bit for each of the values that it has */
	bool has_children;
	struct pt_value values[PT_AT_COUNT];
};

struct pt_range {
	uint64_t start, end;
	uint64_t item; /* what it belongs to */
};

struct pt_ranges {
	PT_VEC(struct pt_range) all;
};

/* What decides the size of a value. */
struct pt_encoding {
	uint16_t version;
	uint8_t address_size, offset_size;
};

struct pt_source_file {
	const char *directory, *name;
	const char *path; /* once it was wanted */
};

struct pt_line_row {
	uint32_t offset; /* from the start of its sequence */
	uint32_t file, line;
};

struct pt_line_table {
	bool has_header, has_rows;
	PT_VEC(struct pt_source_file) files;
	PT_VEC(struct pt_line_row) rows;
	struct pt_ranges
		sequences; /* an item has the first row, and in its high half their count */
	/* From the header. */
	uint64_t program, end;
	const uint8_t *operand_counts;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
};

struct pt_unit {
	struct pt_debug *debug;
	uint64_t offset, first_entry, end;
	struct pt_encoding encoding;
	uint64_t next_abbreviation; /* they are read as far as they are wanted */
	PT_VEC(struct pt_abbreviation) abbreviations;
	PT_VEC(struct pt_abbreviated) attributes;
	struct pt_entry root;
	struct pt_line_table lines;
	struct pt_ranges functions; /* an item is the offset of an entry */
	struct pt_map function_by_entry; /* for those whose inlined calls were read */
	unsigned int searches; /* for functions so far */

	/* Of split DWARF. */
	uint64_t id; /* if its header has it */
	struct pt_unit *entries; /* of a skeleton: the unit to use, once that was looked for */
	struct pt_unit *skeleton; /* of a split unit: the one with its addresses and lines */
	uint64_t lists_start; /* of a split unit: where its share of the range lists begins */
};

/* Starts zeroed. */
struct pt_debug {
	struct pt_section sections[PT_DEBUG_SECTIONS];
	struct pt_debug *shared; /* the file to which dwz moved what several have in common */
	PT_VEC(struct pt_unit *) units;
	struct pt_map unit_by_offset;
	struct pt_ranges extents; /* of the units in the section, as far as it has been walked */
	struct pt_arena arena;
	bool no_memory;
};

static inline bool pt_debug_got(struct pt_debug *debug, bool succeeded)
{
	debug->no_memory |= !succeeded;
	return succeeded;
}

uint64_t pt_cursor_leb_slowly(struct pt_cursor *in, bool is_signed);

static inline uint64_t pt_cursor_uleb(struct pt_cursor *in)
{
	if (pt_likely(pt_cursor_left(in) && in->data[in->at] < 0x80))
		return in->data[in->at++];
	return pt_cursor_leb_slowly(in, false);
}

/* An unsigned integer of up to 8 bytes. */
uint64_t pt_cursor_sized(struct pt_cursor *in, unsigned int size);

static inline struct pt_value pt_entry_value(const struct pt_entry *entry, enum pt_attribute which)
{
	return entry->present >> which & 1 ? entry->values[which] : (struct pt_value){ 0 };
}

/* debug.c */

void pt_debug_open(struct pt_debug *debug, const struct pt_binary *binary);
/* A .dwo or .dwp file. */
void pt_debug_open_split(struct pt_debug *debug, const struct pt_binary *binary);
/* Read everything now, after which the file may be detached. */
void pt_debug_read_all(struct pt_debug *debug);
/* Whether memory ran out, here or in a section. */
bool pt_debug_ran_out(const struct pt_debug *debug);
void pt_debug_free(struct pt_debug *debug);
/* Up to limit bytes after the length that starts a unit or a table; *end is where it ends. */
struct pt_cursor pt_debug_table(struct pt_section *section, uint64_t offset, uint64_t limit,
				uint8_t *offset_size, uint64_t *end);
/* The unit that starts at the offset, or that holds it; or NULL. */
struct pt_unit *pt_debug_unit(struct pt_debug *debug, uint64_t offset);
struct pt_unit *pt_debug_unit_around(struct pt_debug *debug, uint64_t offset);
/* In a package, a unit's abbreviations count from the start of its share of their section. */
struct pt_unit *pt_debug_unit_with(struct pt_debug *debug, uint64_t offset, uint64_t abbreviations);
/* A cursor for the unit's entries from the offset on, of up to limit bytes. */
struct pt_cursor pt_unit_entries(struct pt_unit *unit, uint64_t offset, uint64_t limit);
/* With only_code, entries other than functions may lack their values. False at the end. */
bool pt_unit_next(struct pt_unit *unit, struct pt_cursor *in, bool only_code,
		  struct pt_entry *entry);
/* Move the cursor past the entry's children, if the entry says where they end. */
bool pt_unit_skip_children(const struct pt_unit *unit, const struct pt_entry *entry,
			   struct pt_cursor *in);
/* Read the entry at an offset, or the one that a value refers to. The latter gives its unit. */
bool pt_unit_entry(struct pt_unit *unit, uint64_t offset, struct pt_entry *entry);
struct pt_unit *pt_unit_follow(struct pt_unit *unit, struct pt_value reference,
			       struct pt_entry *entry);

/* debug_values.c */

/* The bytes that any value of the form takes, or -1 if they vary. */
int pt_form_size(struct pt_encoding encoding, uint32_t number);
struct pt_value pt_form_read(struct pt_encoding encoding, uint32_t form, struct pt_cursor *in);
/* home is the section that the value was read from. NULL if it is no string. */
const char *pt_value_string(struct pt_unit *unit, enum pt_debug_section home,
			    struct pt_value value);
/* The file and the offset in its .debug_info to which a value refers. NULL if it does not. */
struct pt_debug *pt_value_reference(const struct pt_unit *unit, struct pt_value value,
				    uint64_t *offset);
/* Add the addresses that the entry covers. */
void pt_entry_ranges(struct pt_unit *unit, const struct pt_entry *entry, uint64_t item,
		     struct pt_ranges *ranges);
void pt_ranges_add(struct pt_debug *debug, struct pt_ranges *ranges, struct pt_range range);
void pt_ranges_sort(struct pt_ranges *ranges);
const struct pt_range *pt_ranges_find(const struct pt_ranges *ranges, uint64_t address);

/* debug_lines.c */

/* The path of a source file of the unit, or NULL. */
const char *pt_unit_file(struct pt_unit *unit, uint64_t index);
const struct pt_line_row *pt_unit_line(struct pt_unit *unit, uint64_t address);
