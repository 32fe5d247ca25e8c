// SPDX-License-Identifier: MIT
#include "symbol/dwarf/lines.h"

#include "symbol/dwarf/split.h"

#define MAX_NESTING 256
#define MAX_ORIGINS 8

/* A function, or one call that was inlined in it. */
struct scope {
	uint64_t entry;
	const char *name, *file;
	uint32_t call_file, call_line;
	bool described;
};

struct function {
	uint32_t scope;
	PT_VEC(struct pt_ranges) levels; /* of its inlined calls, by depth; an item is a scope */
};

struct pt_lines {
	struct pt_debug debug, shared;
	struct pt_splits splits;
	struct pt_ranges units; /* an item is the offset of a unit */
	unsigned int searches; /* for units so far */
	PT_VEC(struct scope) scopes;
	PT_VEC(struct function) functions;
};

int pt_lines_open(const struct pt_binary *binary, const struct pt_binary *shared,
		  struct pt_lines **lines, struct pmutrace_error **err)
{
	GElf_Shdr header;

	*lines = NULL;
	if (!pt_binary_section(binary, ".debug_info", &header))
		return 0;
	*lines = calloc(1, sizeof(**lines));
	if (!*lines)
		return pt_no_memory(err);
	pt_debug_open(&(*lines)->debug, binary);
	if (shared)
		pt_debug_open((*lines)->debug.shared = &(*lines)->shared, shared);
	return 0;
}

void pt_lines_allow_split(struct pt_lines *lines, const struct pt_search *search,
			  const struct pt_wanted *wanted)
{
	if (lines) {
		lines->splits.search = search;
		lines->splits.wanted = wanted;
	}
}

static int check(const struct pt_lines *lines, struct pmutrace_error **err)
{
	return pt_debug_ran_out(&lines->debug) || pt_debug_ran_out(&lines->shared) ?
		       pt_no_memory(err) :
		       0;
}

int pt_lines_read_all(struct pt_lines *lines, struct pmutrace_error **err)
{
	if (!lines)
		return 0;
	pt_debug_read_all(&lines->debug);
	pt_debug_read_all(&lines->shared);
	lines->splits.no_descriptors = true;
	return check(lines, err);
}

static void add_listed_units(struct pt_lines *lines)
{
	struct pt_section *section = &lines->debug.sections[PT_DEBUG_ARANGES];
	uint8_t offset_size;

	for (uint64_t start = 0, end;; start = end) {
		struct pt_cursor in =
			pt_debug_table(section, start, UINT64_MAX, &offset_size, &end);

		pt_cursor_u16(&in);

		struct pt_range range = { .item = pt_cursor_sized(&in, offset_size) };
		unsigned int size = pt_cursor_u8(&in);

		if (pt_cursor_u8(&in) || (size != 4 && size != 8))
			return;
		pt_cursor_bytes(&in, (start - in.at) % (2 * size));
		while (pt_cursor_left(&in)) {
			range.start = pt_cursor_sized(&in, size);
			range.end = range.start + pt_cursor_sized(&in, size);
			pt_ranges_add(&lines->debug, &lines->units, range);
		}
	}
}

/* clang lists none of its units, and may have made only some of the file. */
static void add_other_units(struct pt_lines *lines)
{
	struct pt_debug *debug = &lines->debug;
	PT_AUTO_MAP struct pt_map listed = { 0 };
	uint8_t offset_size;

	pt_vec_for_each (range, &lines->units.all)
		pt_debug_got(debug, pt_map_set(&listed, range->item, 0));
	for (uint64_t start = 0, end;
	     !pt_debug_table(&debug->sections[PT_DEBUG_INFO], start, 0, &offset_size, &end).failed;
	     start = end) {
		struct pt_unit *unit =
			pt_map_get(&listed, start) == PT_NONE ? pt_debug_unit(debug, start) : NULL;

		if (unit)
			pt_entry_ranges(unit, &unit->root, start, &lines->units);
	}
}

static struct pt_unit *unit_at(struct pt_lines *lines, uint64_t address)
{
	const struct pt_range *range;

	while (!(range = pt_ranges_find(&lines->units, address)) && lines->searches < 2) {
		(lines->searches++ ? add_other_units : add_listed_units)(lines);
		pt_ranges_sort(&lines->units);
	}
	return range ? pt_debug_unit(&lines->debug, range->item) : NULL;
}

/* Few functions stand inside a type or another function, so the first search passes over those. */
static void find_functions(struct pt_unit *unit, bool thorough)
{
	struct pt_cursor in = pt_unit_entries(unit, unit->first_entry, UINT64_MAX);
	struct pt_entry entry;

	unit->functions.all.count = 0;
	while (pt_unit_next(unit, &in, true, &entry)) {
		if (entry.tag == PT_TAG_SUBPROGRAM)
			pt_entry_ranges(unit, &entry, entry.offset, &unit->functions);
		if (entry.has_children && !thorough && entry.offset != unit->first_entry &&
		    entry.tag != PT_TAG_NAMESPACE && entry.tag != PT_TAG_MODULE)
			pt_unit_skip_children(unit, &entry, &in);
	}
	pt_ranges_sort(&unit->functions);
}

static bool add_call(struct pt_lines *lines, struct pt_unit *unit, struct function *function,
		     const struct pt_entry *entry, size_t level)
{
	struct scope scope = { .entry = entry->offset,
			       .call_file = pt_entry_value(entry, PT_AT_CALL_FILE).number,
			       .call_line = pt_entry_value(entry, PT_AT_CALL_LINE).number };

	if (!pt_debug_got(&lines->debug,
			  (level < function->levels.count || pt_vec_add(&function->levels)) &&
				  pt_vec_push(&lines->scopes, scope)))
		return false;
	pt_entry_ranges(unit, entry, lines->scopes.count - 1, &function->levels.items[level]);
	return true;
}

static void find_calls(struct pt_lines *lines, struct pt_unit *unit, struct function *function,
		       uint64_t offset)
{
	struct pt_cursor in = pt_unit_entries(unit, offset, UINT64_MAX);
	/* By depth in the tree: the inlined calls around it, or the limit inside another function.
	 */
	uint8_t levels[MAX_NESTING] = { 0 };
	struct pt_entry entry;

	if (!pt_unit_next(unit, &in, true, &entry) || !entry.has_children)
		return;
	for (size_t depth = 1;
	     depth && depth < MAX_NESTING && pt_unit_next(unit, &in, true, &entry);) {
		unsigned int level =
			entry.tag == PT_TAG_SUBPROGRAM ? PT_MAX_INLINED : levels[depth - 1];

		if (entry.tag == PT_TAG_INLINED_SUBROUTINE && level + 1 < PT_MAX_INLINED &&
		    !add_call(lines, unit, function, &entry, level++))
			break;
		if (!entry.tag)
			depth--;
		else if (entry.has_children)
			levels[depth++] = level;
	}
	pt_vec_for_each (ranges, &function->levels)
		pt_ranges_sort(ranges);
}

static struct function *function_at(struct pt_lines *lines, struct pt_unit *unit, uint64_t address)
{
	const struct pt_range *range;

	while (!(range = pt_ranges_find(&unit->functions, address)) && unit->searches < 2)
		find_functions(unit, unit->searches++);
	if (!range)
		return NULL;

	uint32_t index = pt_map_get(&unit->function_by_entry, range->item);

	if (index != PT_NONE)
		return &lines->functions.items[index];

	struct function *function = pt_vec_add(&lines->functions);

	if (!pt_debug_got(
		    &lines->debug,
		    function &&
			    pt_vec_push(&lines->scopes, (struct scope){ .entry = range->item }) &&
			    pt_map_set(&unit->function_by_entry, range->item,
				       lines->functions.count - 1)))
		return NULL;
	function->scope = lines->scopes.count - 1;
	find_calls(lines, unit, function, range->item);
	return function;
}

/* The name and the file may be on the entry, on its abstract form or on its declaration. */
static void describe(struct pt_unit *unit, struct scope *scope)
{
	const char *plain = NULL;
	struct pt_entry entry;

	scope->described = true;
	if (!pt_unit_entry(unit, scope->entry, &entry))
		return;
	for (int i = 0; unit && i < MAX_ORIGINS; i++) {
		struct pt_value file = pt_entry_value(&entry, PT_AT_DECL_FILE);

		if (!scope->name)
			scope->name = pt_value_string(unit, PT_DEBUG_INFO,
						      pt_entry_value(&entry, PT_AT_LINKAGE_NAME));
		if (!plain)
			plain = pt_value_string(unit, PT_DEBUG_INFO,
						pt_entry_value(&entry, PT_AT_NAME));
		if (!scope->file && file.form)
			scope->file = pt_unit_file(unit, file.number);
		unit = pt_unit_follow(unit, pt_entry_value(&entry, PT_AT_ORIGIN), &entry);
	}
	scope->name = scope->name ?: plain;
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Units spell the directories of one file in different ways. */
static void place(struct pt_function *function, const char *file, uint32_t line)
{
	if (!function->file)
		function->file = file;
	if (file && (file == function->file || !strcmp(last_part(file), last_part(function->file))))
		function->line = line;
}

static int list_functions(struct pt_lines *lines, struct pt_unit *unit,
			  const struct function *function, uint64_t address,
			  struct pt_function *functions)
{
	struct scope *scope = &lines->scopes.items[function->scope];
	int count = 0;

	for (size_t level = 0; scope; level++) {
		if (!scope->described)
			describe(unit, scope);
		/* An inlined function knows the line that called it, which is its caller's place.
		 */
		if (count && scope->name)
			place(&functions[count - 1], pt_unit_file(unit, scope->call_file),
			      scope->call_line);
		if (!count || scope->name)
			functions[count++] =
				(struct pt_function){ .symbol = scope->name, .file = scope->file };

		const struct pt_range *range =
			level < function->levels.count ?
				pt_ranges_find(&function->levels.items[level], address) :
				NULL;

		scope = range ? &lines->scopes.items[range->item] : NULL;
	}
	return count;
}

int pt_lines_find(struct pt_lines *lines, uint64_t address,
		  struct pt_function functions[PT_MAX_INLINED], struct pmutrace_error **err)
{
	struct pt_unit *unit = lines ? unit_at(lines, address) : NULL;

	if (!unit)
		return lines ? check(lines, err) : 0;

	struct pt_unit *entries = pt_splits_unit(&lines->splits, unit);
	const struct function *function = function_at(lines, entries, address);
	const struct pt_line_row *row = pt_unit_line(unit, address);
	int count = 1;

	functions[0] = (struct pt_function){ 0 };
	if (function)
		count = list_functions(lines, entries, function, address, functions);
	if (row)
		place(&functions[count - 1], pt_unit_file(unit, row->file), row->line);
	if (entries != unit)
		pt_debug_got(&lines->debug, !pt_debug_ran_out(entries->debug));
	return check(lines, err) ?: count;
}

bool pt_lines_was_inlined(struct pt_lines *lines, uint64_t address)
{
	struct pt_unit *unit = lines ? unit_at(lines, address) : NULL;
	const struct function *function = unit ? function_at(lines, unit, address) : NULL;
	struct pt_entry entry;

	if (!function || !pt_unit_entry(unit, lines->scopes.items[function->scope].entry, &entry))
		return false;
	for (int i = 0; unit && i < MAX_ORIGINS; i++) {
		/* DW_INL_inlined is 1, and DW_INL_declared_inlined is 3. */
		if (pt_entry_value(&entry, PT_AT_INLINE).number & 1)
			return true;
		unit = pt_unit_follow(unit, pt_entry_value(&entry, PT_AT_ORIGIN), &entry);
	}
	return false;
}

void pt_lines_free(struct pt_lines *lines)
{
	if (!lines)
		return;
	pt_vec_for_each (function, &lines->functions) {
		pt_vec_for_each (ranges, &function->levels)
			pt_vec_free(&ranges->all);
		pt_vec_free(&function->levels);
	}
	pt_vec_free(&lines->functions);
	pt_vec_free(&lines->scopes);
	pt_vec_free(&lines->units.all);
	pt_splits_free(&lines->splits);
	pt_debug_free(&lines->debug);
	pt_debug_free(&lines->shared);
	free(lines);
}
