// SPDX-License-Identifier: MIT
#include "symbol/lines.h"

#if PT_HAVE_DWARF
#include <dwarf.h>
#include <elfutils/libdw.h>

#define MAX_NESTING 128

/* libdw's own look-ups are linear, and need .debug_aranges, which clang does not write. */
struct range {
	uint64_t start, end;
	Dwarf_Off die;
	uint32_t unit;
};

struct ranges {
	PT_VEC(struct range) all;
};

struct unit {
	bool indexed;
	struct ranges functions;
};

struct pt_lines {
	Dwarf *dwarf;
	struct ranges unit_ranges;
	PT_VEC(struct unit) units;
};

static int by_start(const void *a, const void *b)
{
	return PT_COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static bool add_ranges(struct ranges *ranges, Dwarf_Die *die, uint32_t unit)
{
	Dwarf_Addr base, start, end;

	/* Code that the linker dropped is left at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end &&
		    !pt_vec_push(&ranges->all,
				 (struct range){ start, end, dwarf_dieoffset(die), unit }))
			return false;
	return true;
}

static const struct range *find_range(const struct ranges *ranges, uint64_t address)
{
	size_t after = pt_vec_after(&ranges->all, start, address);

	return after && address < ranges->all.items[after - 1].end ? &ranges->all.items[after - 1] :
								     NULL;
}

/* libdw reads and unpacks every section that it knows, and these are large and of no use here. */
static void hide_unused_sections(struct pt_binary *binary)
{
	static const char *const unused[] = { ".debug_loc",	".debug_loclists", ".debug_macro",
					      ".debug_macinfo", ".debug_pubnames", ".debug_types",
					      ".debug_aranges" };
	GElf_Shdr header;

	for (size_t i = 0; i < PT_COUNT(unused); i++) {
		Elf_Scn *section = pt_binary_section(binary, unused[i], &header);

		header.sh_type = SHT_NOBITS;
		if (section)
			gelf_update_shdr(section, &header);
	}
}

static void free_at(struct pt_lines **lines)
{
	pt_lines_free(*lines);
}

int pt_lines_open(struct pt_binary *binary, struct pt_lines **lines, struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pt_lines *made = calloc(1, sizeof(*made));
	Dwarf_Die die;
	uint8_t kind;

	*lines = NULL;
	if (!made)
		return pt_no_memory(err);
	hide_unused_sections(binary);
	made->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
	if (!made->dwarf)
		return 0;
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(made->dwarf, unit, &unit, NULL, &kind, &die, NULL);)
		if ((kind == DW_UT_compile || kind == DW_UT_skeleton) &&
		    (!add_ranges(&made->unit_ranges, &die, made->units.count) ||
		     !pt_vec_add(&made->units)))
			return pt_no_memory(err);
	pt_vec_sort(&made->unit_ranges.all, by_start);
	*lines = pt_take(made);
	return 0;
}

static bool index_functions(struct ranges *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return true;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram && !add_ranges(functions, &die, 0))
			return false;
		/* A lambda's code stands inside a type, inside its function. */
		if ((tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		     tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
		     tag == DW_TAG_lexical_block) &&
		    !index_functions(functions, &die, depth + 1))
			return false;
	} while (!dwarf_siblingof(&die, &die));
	return true;
}

static const char *name_of(Dwarf_Die *die)
{
	static const unsigned int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Attribute attribute;
	const char *name = NULL;

	for (size_t i = 0; i < PT_COUNT(names) && !name; i++)
		name = dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
	return name;
}

/* Step down to the child scope that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	if (dwarf_child(scope, scope))
		return false;
	do {
		int tag = dwarf_tag(scope);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(scope, address) > 0)
			return true;
	} while (!dwarf_siblingof(scope, scope));
	return false;
}

/* An inlined function knows the line that called it, which is its caller's place. */
static void place_caller(Dwarf_Die *unit, Dwarf_Die *inlined, struct pt_function *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word value;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &value))
		caller->line = value;
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &value) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		caller->file = dwarf_filesrc(files, value, NULL, NULL);
}

int pt_lines_find(struct pt_lines *lines, uint64_t address,
		  struct pt_function functions[PT_MAX_INLINED], struct pmutrace_error **err)
{
	const struct range *range = lines ? find_range(&lines->unit_ranges, address) : NULL;
	Dwarf_Die unit_die, scope;
	int count = 1, number;

	if (!range || !dwarf_offdie(lines->dwarf, range->die, &unit_die))
		return 0;

	struct unit *unit = &lines->units.items[range->unit];

	if (!unit->indexed) {
		unit->functions.all.count = 0;
		if (!index_functions(&unit->functions, &unit_die, 0))
			return pt_no_memory(err);
		pt_vec_sort(&unit->functions.all, by_start);
		unit->indexed = true;
	}
	functions[0] = (struct pt_function){ 0 };
	range = find_range(&unit->functions, address);
	if (range && dwarf_offdie(lines->dwarf, range->die, &scope)) {
		functions[0].name = name_of(&scope);
		while (count < PT_MAX_INLINED && descend(&scope, address)) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine || !name_of(&scope))
				continue;
			place_caller(&unit_die, &scope, &functions[count - 1]);
			functions[count++] = (struct pt_function){ .name = name_of(&scope) };
		}
	}

	Dwarf_Line *line = dwarf_getsrc_die(&unit_die, address);

	if (line && !dwarf_lineno(line, &number)) {
		functions[count - 1].file = dwarf_linesrc(line, NULL, NULL);
		functions[count - 1].line = number;
	}
	return count;
}

void *pt_lines_dwarf(const struct pt_lines *lines)
{
	return lines ? lines->dwarf : NULL;
}

void pt_lines_free(struct pt_lines *lines)
{
	if (!lines)
		return;
	pt_vec_for_each (unit, &lines->units)
		pt_vec_free(&unit->functions.all);
	pt_vec_free(&lines->units);
	pt_vec_free(&lines->unit_ranges.all);
	dwarf_end(lines->dwarf);
	free(lines);
}

#else

int pt_lines_open(struct pt_binary *binary, struct pt_lines **lines, struct pmutrace_error **err)
{
	*lines = NULL;
	return 0;
}

int pt_lines_find(struct pt_lines *lines, uint64_t address,
		  struct pt_function functions[PT_MAX_INLINED], struct pmutrace_error **err)
{
	return 0;
}

void *pt_lines_dwarf(const struct pt_lines *lines)
{
	return NULL;
}

void pt_lines_free(struct pt_lines *lines)
{
}

#endif
