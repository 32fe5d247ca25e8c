// SPDX-License-Identifier: MIT
/*
 * The table has a header, a sorted list that gives each function's start and the place of its
 * record, and the records, each of which gives the place of a name. The list ends with one more
 * start, where the last function ends.
 */
#include "symbol/elf/go.h"

#define GO_1_2 0xfffffffb
#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

struct table {
	struct pt_cursor all;
	unsigned int word; /* the size of a pointer */
	unsigned int field; /* the size of a start, or of a record's place */
	uint64_t count;
	uint64_t list, records, names; /* offsets in the table */
	bool relative; /* starts count from the first function, as from Go 1.18 on */
	uint64_t base; /* the address of that function */
};

/* 0 if it lies outside. */
static uint64_t number_at(struct pt_cursor in, uint64_t offset, unsigned int size)
{
	pt_cursor_bytes(&in, offset);
	return size == 8 ? pt_cursor_u64(&in) : pt_cursor_u32(&in);
}

static uint64_t header_word(const struct table *table, unsigned int index)
{
	return number_at(table->all, 8 + index * table->word, table->word);
}

static uint64_t start_of(const struct table *table, uint64_t index)
{
	return number_at(table->all, table->list + index * 2 * table->field, table->field);
}

static bool read_header(struct pt_cursor in, struct table *table)
{
	uint32_t magic = number_at(in, 0, 4);

	if ((magic != GO_1_2 && magic != GO_1_16 && magic != GO_1_18 && magic != GO_1_20) ||
	    in.size < 8 || in.data[4] || in.data[5] || (in.data[7] != 4 && in.data[7] != 8))
		return false;
	*table = (struct table){ in, in.data[7], in.data[7] };
	table->count = header_word(table, 0);
	table->relative = magic == GO_1_18 || magic == GO_1_20;
	if (table->relative) {
		table->field = 4;
		table->base = header_word(table, 2);
	}
	if (magic == GO_1_2) {
		table->list = 8 + table->word;
	} else {
		table->names = header_word(table, 2 + table->relative);
		table->list = table->records = header_word(table, 6 + table->relative);
	}
	return table->count && table->list < in.size && table->names < in.size &&
	       table->count <= (in.size - table->list) / 2 / table->field;
}

static bool find_table(const struct pt_binary *binary, struct table *table)
{
	if (read_header(pt_binary_bytes(binary, ".gopclntab"), table) ||
	    read_header(pt_binary_bytes(binary, ".data.rel.ro.gopclntab"), table))
		return true;
	if (!pt_binary_has(binary, ".go.buildinfo") && !pt_binary_has(binary, ".note.go.buildid"))
		return false;

	/* The C linker merges the table of a position-independent program into this section. */
	struct pt_cursor in = pt_binary_bytes(binary, ".data.rel.ro");

	for (size_t at = 0; at < in.size; at += 4)
		if (read_header(pt_cursor(in.data + at, in.size - at, in.swap), table))
			return true;
	return false;
}

/* The runtime's own data has the first start, the last end and the base, side by side. */
static uint64_t base_in_data(const struct table *table, struct pt_cursor data)
{
	uint64_t first = start_of(table, 0), last = start_of(table, table->count);

	for (size_t at = 0, word = table->word; at + 3 * word <= data.size; at += word) {
		uint64_t base = number_at(data, at + 2 * word, word);

		if (base && number_at(data, at, word) == base + first &&
		    number_at(data, at + word, word) == base + last)
			return base;
	}
	return 0;
}

/* The header has had no base since Go 1.26. C code may lie before it in .text. */
static uint64_t find_base(const struct pt_binary *binary, const struct table *table)
{
	uint64_t base = table->base							   ?:
				base_in_data(table, pt_binary_bytes(binary, ".go.module")) ?:
				base_in_data(table, pt_binary_bytes(binary, ".noptrdata"));
	GElf_Shdr text;

	if (!base && pt_binary_section(binary, ".text", &text) &&
	    text.sh_size - start_of(table, table->count) < 16)
		return text.sh_addr;
	return base;
}

bool pt_go_symbols(const struct pt_binary *binary, struct pt_symbols *symbols)
{
	struct table table;

	if (!find_table(binary, &table) ||
	    (table.relative && !(table.base = find_base(binary, &table))))
		return true;

	/* Any name that starts at or before this NUL has an end. */
	const uint8_t *last_nul = memrchr(table.all.data, 0, table.all.size);

	for (uint64_t i = 0; i < table.count; i++) {
		uint64_t start = start_of(&table, i), end = start_of(&table, i + 1);
		uint64_t record =
			table.records +
			number_at(table.all, table.list + (2 * i + 1) * table.field, table.field);
		uint64_t name = table.names + number_at(table.all, record + table.field, 4);

		if (start >= end || record >= table.all.size ||
		    name >= (uint64_t)(last_nul - table.all.data) || !table.all.data[name])
			continue;
		if (!pt_vec_push(&symbols->all,
				 (struct pt_symbol){
					 table.base + start, (const char *)table.all.data + name,
					 PT_MIN(end - start, UINT32_MAX), PT_RANK_SIZED }))
			return false;
	}
	return true;
}
