// SPDX-License-Identifier: MIT
/* A unit's source files and lines, from .debug_line. */
#include "base/text.h"
#include "symbol/dwarf/debug.h"

enum {
	CONTENT_PATH = 1,
	CONTENT_DIRECTORY = 2
};
enum {
	OP_EXTENDED = 0,
	OP_COPY = 1,
	OP_ADVANCE_PC = 2,
	OP_ADVANCE_LINE = 3,
	OP_SET_FILE = 4,
	OP_CONST_ADD_PC = 8,
	OP_FIXED_ADVANCE_PC = 9,
};
enum {
	EXTENDED_END_SEQUENCE = 1,
	EXTENDED_SET_ADDRESS = 2
};

static const char *home_of(struct pt_unit *unit)
{
	return pt_value_string(unit, PT_DEBUG_INFO, pt_entry_value(&unit->root, PT_AT_COMP_DIR));
}

/* Directories come first, and are kept among the files until those have been read. */
static bool add_file(struct pt_unit *unit, const char *name, uint64_t directory, size_t directories)
{
	struct pt_line_table *table = &unit->lines;
	struct pt_source_file file = { .name = name };

	/* Directory 0 is that of the compiler, which pt_unit_file() puts before any relative path.
	 */
	if (directory && directory < directories)
		file.directory = table->files.items[directory].name;
	return pt_debug_got(unit->debug, pt_vec_push(&table->files, file));
}

static void read_old_list(struct pt_unit *unit, struct pt_cursor *in, size_t directories)
{
	add_file(unit, NULL, 0, 0);
	for (const char *name; *(name = pt_cursor_string(in));) {
		uint64_t directory = directories ? pt_cursor_uleb(in) : 0;

		/* The time and the size. */
		for (int i = 0; directories && i < 2; i++)
			pt_cursor_uleb(in);
		if (!add_file(unit, name, directory, directories))
			return;
	}
}

static void read_list(struct pt_unit *unit, struct pt_encoding encoding, struct pt_cursor *in,
		      size_t directories)
{
	if (encoding.version < 5) {
		read_old_list(unit, in, directories);
		return;
	}

	unsigned int column_count = pt_cursor_u8(in);
	struct pt_cursor columns = *in;

	for (unsigned int i = 0; i < 2 * column_count; i++)
		pt_cursor_uleb(in);

	uint64_t count = pt_cursor_uleb(in);

	for (count = PT_MIN(count, pt_cursor_left(in)); count && !in->failed; count--) {
		struct pt_cursor column = columns;
		const char *name = NULL;
		uint64_t directory = 0;

		for (unsigned int i = 0; i < column_count; i++) {
			uint64_t content = pt_cursor_uleb(&column);
			struct pt_value value = pt_form_read(encoding, pt_cursor_uleb(&column), in);

			if (content == CONTENT_PATH)
				name = pt_value_string(unit, PT_DEBUG_LINE, value);
			else if (content == CONTENT_DIRECTORY)
				directory = value.number;
		}
		if (!add_file(unit, name, directory, directories))
			return;
	}
}

static void read_header(struct pt_unit *unit)
{
	struct pt_section *section = &unit->debug->sections[PT_DEBUG_LINE];
	struct pt_value start = pt_entry_value(&unit->root, PT_AT_STMT_LIST);
	struct pt_line_table *table = &unit->lines;
	struct pt_encoding encoding = unit->encoding;

	table->has_header = true;
	if (!start.form)
		return;

	struct pt_cursor in =
		pt_debug_table(section, start.number, 16, &encoding.offset_size, &table->end);

	encoding.version = pt_cursor_u16(&in);
	pt_cursor_bytes(&in, encoding.version >= 5 ? 2 : 0);

	uint64_t length = pt_cursor_sized(&in, encoding.offset_size);

	if (in.failed || encoding.version < 2 || encoding.version > 5 ||
	    length > table->end - in.at)
		return;
	in = pt_section_read(section, in.at, length);
	table->instruction_size = pt_cursor_u8(&in);
	pt_cursor_bytes(&in, encoding.version >= 4 ? 2 : 1);
	table->line_base = (int8_t)pt_cursor_u8(&in);
	table->line_range = pt_cursor_u8(&in);
	table->opcode_base = pt_cursor_u8(&in);
	table->operand_counts = pt_cursor_bytes(&in, table->opcode_base - 1);
	if (in.failed || !table->line_range)
		return;
	table->program = in.size;
	read_list(unit, encoding, &in, 0);

	size_t directories = table->files.count;

	if (!directories)
		return;
	read_list(unit, encoding, &in, directories);
	table->files.count -= directories;
	memmove(table->files.items, table->files.items + directories,
		table->files.count * sizeof(*table->files.items));
}

const char *pt_unit_file(struct pt_unit *unit, uint64_t index)
{
	unit = unit->skeleton ?: unit;
	if (!unit->lines.has_header)
		read_header(unit);
	if (index >= unit->lines.files.count)
		return NULL;

	struct pt_source_file *file = &unit->lines.files.items[index];

	if (file->path || !file->name)
		return file->path;

	const char *parts[] = { home_of(unit), file->directory, file->name };
	PT_AUTO_TEXT struct pt_text path = { 0 };

	for (size_t i = 0; i < PT_COUNT(parts); i++) {
		if (!parts[i])
			continue;
		if (*parts[i] == '/')
			path.size = 0;
		pt_text_puts(&path, path.size ? "/" : "");
		pt_text_puts(&path, parts[i]);
	}
	file->path = path.failed ? NULL : pt_arena_strdup(&unit->debug->arena, path.data);
	pt_debug_got(unit->debug, file->path);
	return file->path;
}

struct machine {
	uint64_t address, start;
	uint32_t file, line;
	size_t first_row;
};

/* Of several rows for one address the last counts, and a row that changes nothing is left out. */
static inline void add_row(struct pt_unit *unit, struct machine *machine)
{
	struct pt_line_table *table = &unit->lines;

	if (table->rows.count == machine->first_row)
		machine->start = machine->address;

	struct pt_line_row row = { machine->address - machine->start, machine->file,
				   machine->line };

	if (table->rows.count > machine->first_row) {
		const struct pt_line_row *last = &table->rows.items[table->rows.count - 1];

		if (last->line == row.line && last->file == row.file)
			return;
		table->rows.count -= last->offset == row.offset;
	}
	pt_debug_got(unit->debug, pt_vec_push(&table->rows, row));
}

static void run_extended(struct pt_unit *unit, struct machine *machine, struct pt_cursor *in)
{
	struct pt_cursor operation = pt_cursor_part(in, pt_cursor_uleb(in));
	struct pt_line_table *table = &unit->lines;
	uint8_t code = pt_cursor_u8(&operation);
	uint64_t count = table->rows.count - machine->first_row;

	if (code == EXTENDED_SET_ADDRESS)
		machine->address =
			pt_cursor_sized(&operation, PT_MIN(pt_cursor_left(&operation), 8));
	if (code != EXTENDED_END_SEQUENCE)
		return;
	if (count && table->rows.count <= UINT32_MAX)
		pt_ranges_add(unit->debug, &table->sequences,
			      (struct pt_range){ machine->start, machine->address,
						 count << 32 | machine->first_row });
	*machine = (struct machine){ .file = 1, .line = 1, .first_row = table->rows.count };
}

static void read_rows(struct pt_unit *unit)
{
	struct pt_line_table *table = &unit->lines;
	struct pt_cursor in = pt_section_read(&unit->debug->sections[PT_DEBUG_LINE], table->program,
					      table->end - table->program);
	struct machine machine = { .file = 1, .line = 1 };

	while (pt_cursor_left(&in)) {
		uint8_t code = in.data[in.at++];

		if (code >= table->opcode_base || code == OP_CONST_ADD_PC) {
			uint8_t special =
				(code >= table->opcode_base ? code : 255) - table->opcode_base;

			machine.address += special / table->line_range * table->instruction_size;
			if (code < table->opcode_base)
				continue;
			machine.line += table->line_base + special % table->line_range;
			add_row(unit, &machine);
		} else if (code == OP_COPY) {
			add_row(unit, &machine);
		} else if (code == OP_ADVANCE_LINE) {
			machine.line += pt_cursor_leb_slowly(&in, true);
		} else if (code == OP_ADVANCE_PC) {
			machine.address += pt_cursor_uleb(&in) * table->instruction_size;
		} else if (code == OP_SET_FILE) {
			machine.file = pt_cursor_uleb(&in);
		} else if (code == OP_FIXED_ADVANCE_PC) {
			machine.address += pt_cursor_u16(&in);
		} else if (code == OP_EXTENDED) {
			run_extended(unit, &machine, &in);
		} else {
			for (unsigned int i = table->operand_counts[code - 1]; i; i--)
				pt_cursor_uleb(&in);
		}
	}
	pt_ranges_sort(&table->sequences);
}

const struct pt_line_row *pt_unit_line(struct pt_unit *unit, uint64_t address)
{
	struct pt_line_table *table = &unit->lines;

	if (!table->has_header)
		read_header(unit);
	if (!table->has_rows && table->program)
		read_rows(unit);
	table->has_rows = true;

	const struct pt_range *sequence = pt_ranges_find(&table->sequences, address);

	if (!sequence)
		return NULL;

	struct {
		const struct pt_line_row *items;
		size_t count;
	} rows = { table->rows.items + (uint32_t)sequence->item, sequence->item >> 32 };
	size_t after = pt_vec_after(&rows, offset, address - sequence->start);

	return after ? &rows.items[after - 1] : NULL;
}
