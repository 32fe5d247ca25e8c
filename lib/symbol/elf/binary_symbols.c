// SPDX-License-Identifier: MIT
/* The functions that an ELF file names. */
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
