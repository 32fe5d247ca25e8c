// SPDX-License-Identifier: MIT
#include "symbol/dwarf/split.h"

/* The columns of a package's index. The last has another meaning before DWARF 5. */
enum {
	COLUMN_INFO = 1,
	COLUMN_ABBREV = 3,
	COLUMN_STR_OFFSETS = 6,
	COLUMN_RNGLISTS = 8,
	COLUMNS
};

struct pt_split_file {
	struct pt_binary *binary;
	struct pt_debug debug;
	struct pt_section index; /* of a package */
};

static void free_file(struct pt_split_file *file)
{
	if (!file)
		return;
	pt_debug_free(&file->debug);
	pt_section_free(&file->index);
	pt_binary_free(file->binary);
	free(file);
}

/* The next file that might be the one; NULL after the last. */
static struct pt_split_file *next_file(const struct pt_splits *splits, struct pt_unit *skeleton,
				       const char *name, unsigned int *attempt)
{
	const char *directory = pt_value_string(skeleton, PT_DEBUG_INFO,
						pt_entry_value(&skeleton->root, PT_AT_COMP_DIR));
	PT_AUTO_BINARY struct pt_binary *binary = NULL;
	int more = 1;

	while (more > 0 && !binary)
		more = pt_search_split_debug(splits->search, splits->wanted, directory, name,
					     (*attempt)++, &binary, NULL);

	struct pt_split_file *file = binary ? calloc(1, sizeof(*file)) : NULL;

	pt_debug_got(skeleton->debug, more != PMUTRACE_E_NO_MEMORY && (file || !binary));
	if (file) {
		file->binary = pt_take(binary);
		pt_debug_open_split(&file->debug, file->binary);
		pt_section_open(&file->index, file->binary, ".debug_cu_index");
	}
	return file;
}

static void read_all_and_close(struct pt_split_file *file)
{
	pt_debug_read_all(&file->debug);
	pt_section_read(&file->index, 0, UINT64_MAX);
	pt_binary_detach(file->binary);
}

static uint64_t id_of(const struct pt_unit *unit)
{
	return unit->id ?: pt_entry_value(&unit->root, PT_AT_DWO_ID).number;
}

static void set_base(struct pt_unit *unit, enum pt_attribute which, uint64_t base)
{
	unit->root.values[which] = (struct pt_value){ base, PT_FORM_SEC_OFFSET };
	unit->root.present |= 1U << which;
}

/* starts has where the unit's share of each section begins. NULL if it is another unit. */
static struct pt_unit *join(struct pt_unit *skeleton, struct pt_debug *debug,
			    const uint64_t starts[COLUMNS])
{
	struct pt_unit *unit =
		pt_debug_unit_with(debug, starts[COLUMN_INFO], starts[COLUMN_ABBREV]);

	if (!unit || id_of(unit) != id_of(skeleton) || unit->skeleton)
		return NULL;

	/* A split unit does not state its bases: its tables start after their headers. */
	uint64_t length_size = unit->encoding.offset_size == 8 ? 12 : 4;

	unit->skeleton = skeleton;
	unit->lists_start = starts[COLUMN_RNGLISTS];
	set_base(unit, PT_AT_STR_OFFSETS_BASE,
		 starts[COLUMN_STR_OFFSETS] + (unit->encoding.version >= 5 ? length_size + 4 : 0));
	set_base(unit, PT_AT_RNGLISTS_BASE, starts[COLUMN_RNGLISTS] + length_size + 8);
	return unit;
}

static uint64_t number_at(struct pt_cursor in, uint64_t offset, unsigned int size)
{
	pt_cursor_bytes(&in, offset);
	return pt_cursor_sized(&in, size);
}

/* The index is a hash table of ids, their rows, the kind of each column, and the rows of starts. */
static struct pt_unit *find_in_package(struct pt_split_file *package, struct pt_unit *skeleton)
{
	struct pt_cursor in = pt_section_read(&package->index, 0, UINT64_MAX);
	uint64_t columns = number_at(in, 4, 4), slots = number_at(in, 12, 4), id = id_of(skeleton);
	uint64_t kinds = 16 + 12 * slots, starts[COLUMNS] = { 0 }, row = 0;

	if (in.failed || kinds > in.size || columns > 2 * COLUMNS)
		return NULL;
	for (uint64_t tries = 0, at = id; tries < slots; tries++, at += id >> 32 | 1) {
		uint64_t slot = at & (slots - 1);

		row = number_at(in, 16 + 8 * slots + 4 * slot, 4);
		if (!row || number_at(in, 16 + 8 * slot, 8) == id)
			break;
	}
	for (uint64_t column = 0; row && column < columns; column++) {
		uint64_t kind = number_at(in, kinds + 4 * column, 4);

		if (kind < COLUMNS)
			starts[kind] = number_at(in, kinds + 4 * (row * columns + column), 4);
	}
	return row ? join(skeleton, &package->debug, starts) : NULL;
}

/* Units of types may come first. */
static struct pt_unit *find_in_object(struct pt_split_file *file, struct pt_unit *skeleton)
{
	uint64_t starts[COLUMNS] = { 0 }, end;
	struct pt_unit *unit = NULL;
	uint8_t offset_size;

	for (; !unit && !pt_debug_table(&file->debug.sections[PT_DEBUG_INFO], starts[COLUMN_INFO],
					0, &offset_size, &end)
				 .failed;
	     starts[COLUMN_INFO] = end)
		unit = join(skeleton, &file->debug, starts);
	return unit;
}

/* Keep the first file that has the unit. name is NULL for the package. */
static struct pt_unit *seek(struct pt_splits *splits, struct pt_unit *skeleton, const char *name)
{
	struct pt_split_file *file;

	for (unsigned int attempt = 0; (file = next_file(splits, skeleton, name, &attempt));) {
		struct pt_unit *unit = (name ? find_in_object : find_in_package)(file, skeleton);

		pt_debug_got(skeleton->debug, !pt_debug_ran_out(&file->debug));
		if (!unit || !pt_debug_got(skeleton->debug, pt_vec_push(&splits->files, file))) {
			free_file(file);
			continue;
		}
		/* A program may have thousands of .dwo files, too many to keep open. */
		if (name || splits->no_descriptors)
			read_all_and_close(file);
		if (!name)
			splits->package = file;
		return unit;
	}
	return NULL;
}

struct pt_unit *pt_splits_unit(struct pt_splits *splits, struct pt_unit *unit)
{
	struct pt_value value = pt_entry_value(&unit->root, PT_AT_DWO_NAME);

	if (!value.form || !splits->search)
		return unit;
	if (unit->entries)
		return unit->entries;

	const char *name = pt_value_string(unit, PT_DEBUG_INFO, value);
	struct pt_unit *found =
		splits->package ? find_in_package(splits->package, unit) : seek(splits, unit, NULL);

	if (!found && name)
		found = seek(splits, unit, name);
	return unit->entries = found ?: unit;
}

void pt_splits_free(struct pt_splits *splits)
{
	pt_vec_for_each (file, &splits->files)
		free_file(*file);
	pt_vec_free(&splits->files);
}
