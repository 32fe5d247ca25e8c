// SPDX-License-Identifier: MIT
/* The functions that an ELF file names, and names for its PLT stubs. */
#include "base/cursor.h"
#include "base/map.h"
#include "symbol/elf/binary.h"

static unsigned int binding_rank(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);

	return binding == STB_GLOBAL ? 2 : binding == STB_WEAK;
}

/* How far a symbol with no size may reach: to the end of its section, if that holds code. */
static uint64_t room_in_section(const struct pt_binary *binary, const GElf_Sym *symbol)
{
	Elf_Scn *section = elf_getscn(binary->elf, symbol->st_shndx);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
	    symbol->st_value - header.sh_addr >= header.sh_size)
		return 0;
	return header.sh_addr + header.sh_size - symbol->st_value;
}

bool pt_binary_symbols(struct pt_binary *binary, const char *section, struct pt_symbols *symbols)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(pt_binary_section(binary, section, &header), NULL);
	GElf_Sym symbol;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
		    symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
			continue;

		const char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
		uint64_t size = symbol.st_size ? symbol.st_size : room_in_section(binary, &symbol);

		/* "$x" and ".L1" are the assembler's notes, not functions. */
		if (!name || !*name || !size || (type == STT_NOTYPE && strchr("$.", *name)))
			continue;

		struct pt_symbol entry = {
			/* On 32-bit Arm the low bit says that the code is Thumb. */
			.start = symbol.st_value &
				 (binary->header.e_machine == EM_ARM ? ~1ULL : ~0ULL),
			.name = name,
			.size = PT_MIN(size, UINT32_MAX),
			.rank = pt_symbol_rank(name, symbol.st_size, binding_rank(&symbol)),
		};

		if (!pt_vec_push(&symbols->all, entry))
			return false;
	}
	return true;
}

static const struct plt_layout {
	int machine;
	unsigned int header, entry;
} plt_layouts[] = {
	{ EM_X86_64, 16, 16 }, { EM_386, 16, 16 },   { EM_AARCH64, 32, 16 },
	{ EM_ARM, 20, 12 },    { EM_RISCV, 32, 16 }, { EM_S390, 32, 32 },
};

#ifndef DT_AARCH64_BTI_PLT
#define DT_AARCH64_BTI_PLT 0x70000001
#define DT_AARCH64_PAC_PLT 0x70000003
#endif

/* With branch protection, arm64 linkers may add instructions to each stub. */
static bool has_long_stubs(const struct pt_binary *binary)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(pt_binary_section(binary, ".dynamic", &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_AARCH64_PAC_PLT || entry.d_tag == DT_AARCH64_BTI_PLT)
			return true;
	return false;
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

struct stubs {
	const struct pt_binary *binary;
	const struct pt_symbols *known;
	Elf_Data *relocations, *dynamic_symbols;
	size_t strings;
	uint64_t first_slot, count;
};

static const char *target_of(const struct stubs *stubs, const GElf_Rela *relocation)
{
	GElf_Sym symbol;

	if (!GELF_R_SYM(relocation->r_info)) {
		const struct pt_symbol *resolver =
			pt_symbols_find(stubs->known, relocation->r_addend);

		return resolver ? resolver->name : NULL;
	}
	if (!gelf_getsym(stubs->dynamic_symbols, GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(stubs->binary->elf, stubs->strings, symbol.st_name);
}

static bool add_stub(struct pt_symbols *symbols, struct pt_arena *names, const char *target,
		     uint64_t start, uint32_t size)
{
	size_t length = strcspn(target, "@");
	char *name = pt_arena_alloc(names, length + sizeof("@plt"));

	if (!name)
		return false;
	memcpy(mempcpy(name, target, length), "@plt", sizeof("@plt"));
	return pt_vec_push(&symbols->all, (struct pt_symbol){ start, name, size, PT_RANK_SIZED });
}

/* On x86-64, the stubs of functions whose address is also taken show their slot only in their code.
 */
static bool name_got_stubs(struct stubs stubs, struct pt_symbols *symbols, struct pt_arena *names)
{
	static const uint8_t jump[] = { 0xff, 0x25 };
	GElf_Shdr plt, header;
	const Elf_Data *code = elf_rawdata(pt_binary_section(stubs.binary, ".plt.got", &plt), NULL);
	PT_AUTO_MAP struct pt_map stub_by_slot = { 0 };
	GElf_Rela relocation;

	if (!code || stubs.binary->header.e_machine != EM_X86_64 ||
	    (plt.sh_entsize != 8 && plt.sh_entsize != 16))
		return true;
	for (size_t at = 0; at + plt.sh_entsize <= code->d_size; at += plt.sh_entsize) {
		const char *bytes = code->d_buf,
			   *found = memmem(bytes + at, plt.sh_entsize - 4, jump, sizeof(jump));

		if (found && !pt_map_set(&stub_by_slot,
					 plt.sh_addr + (found + 6 - bytes) +
						 (int32_t)pt_load32(found + 2, stubs.binary->swap),
					 at))
			return false;
	}
	stubs.relocations =
		elf_getdata(pt_binary_section(stubs.binary, ".rela.dyn", &header), NULL);
	for (int i = 0; stubs.relocations && get_relocation(stubs.relocations, i, &relocation);
	     i++) {
		uint32_t at = pt_map_get(&stub_by_slot, relocation.r_offset);
		const char *target = at == PT_NONE ? NULL : target_of(&stubs, &relocation);

		if (target && !add_stub(symbols, names, target, plt.sh_addr + at, plt.sh_entsize))
			return false;
	}
	return true;
}

/* Stubs are in the order of their GOT slots, which is not always that of the relocations. */
static bool name_stubs(const struct stubs *stubs, const char *section, uint64_t skip, uint32_t size,
		       struct pt_symbols *symbols, struct pt_arena *names)
{
	unsigned int word = stubs->binary->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	GElf_Rela relocation;
	GElf_Shdr plt;

	if (!pt_binary_section(stubs->binary, section, &plt) || plt.sh_size < skip)
		return true;
	if (stubs->binary->header.e_machine == EM_AARCH64 && has_long_stubs(stubs->binary) &&
	    (plt.sh_size - skip) / stubs->count >= 24)
		size = 24;
	for (int i = 0; get_relocation(stubs->relocations, i, &relocation); i++) {
		uint64_t index = (relocation.r_offset - stubs->first_slot) / word;
		const char *target = target_of(stubs, &relocation);

		if (!target || index >= (plt.sh_size - skip) / size)
			continue;
		if (!add_stub(symbols, names, target, plt.sh_addr + skip + index * size, size))
			return false;
	}
	return true;
}

bool pt_binary_stubs(struct pt_binary *binary, const struct pt_symbols *known,
		     struct pt_symbols *stubs, struct pt_arena *names)
{
	struct stubs all = { .binary = binary, .known = known, .first_slot = UINT64_MAX };
	GElf_Rela relocation;
	GElf_Shdr header;
	Elf_Scn *section = pt_binary_section(binary, ".rela.plt", &header);

	if (!section)
		section = pt_binary_section(binary, ".rel.plt", &header);
	all.relocations = elf_getdata(section, NULL);
	all.dynamic_symbols = elf_getdata(pt_binary_section(binary, ".dynsym", &header), NULL);
	if (!all.dynamic_symbols)
		return true;
	all.strings = header.sh_link;
	if (!name_got_stubs(all, stubs, names))
		return false;
	for (; all.relocations && get_relocation(all.relocations, all.count, &relocation);
	     all.count++)
		all.first_slot = PT_MIN(all.first_slot, relocation.r_offset);
	for (size_t i = 0; all.count && i < PT_COUNT(plt_layouts); i++) {
		const struct plt_layout *layout = &plt_layouts[i];

		if (layout->machine == binary->header.e_machine)
			return name_stubs(&all, ".plt", layout->header, layout->entry, stubs,
					  names) &&
			       name_stubs(&all, ".plt.sec", 0, layout->entry, stubs, names);
	}
	return true;
}
