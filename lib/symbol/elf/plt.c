// SPDX-License-Identifier: MIT
/*
 * Each linker has its own sizes and order for stubs. But every stub jumps through a slot of the
 * global offset table, and the relocation of that slot names the target. So the slot is taken from
 * the stub's own instructions.
 */
#include "symbol/elf/plt.h"

#include "base/cursor.h"
#include "base/map.h"

static const char *const section_names[PT_PLT_SECTIONS] = { ".plt", ".plt.sec", ".plt.got",
							    ".iplt" };

struct relocations {
	const struct pt_binary *binary;
	Elf_Data *lazy; /* those of .rela.plt, to which some stubs refer by number */
	uint64_t table; /* on i386, the address from which stubs count their slots */
};

/* A place at which a stub may start. */
struct candidate {
	struct pt_cursor code;
	uint64_t address; /* of the cursor's first byte */
	uint32_t most; /* the greatest size that such a stub has */
};

/* Each gives the address of the stub's slot, or 0 if no stub starts there. */
typedef uint64_t stub_decoder(struct candidate *stub, const struct relocations *file);

static bool get_relocation(Elf_Data *data, uint64_t index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (!data || index > INT32_MAX)
		return false;
	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

/* Pass over these bytes, if they come next. */
static bool skip(struct pt_cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return pt_cursor_left(code) >= size && !memcmp(code->data + code->at, bytes, size) &&
	       pt_cursor_bytes(code, size);
}

static uint64_t decode_x86(struct candidate *stub, const struct relocations *file)
{
	bool wide = file->binary->header.e_machine == EM_X86_64;
	struct pt_cursor *code = &stub->code;
	bool landing = skip(code, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb"); /* endbr */
	GElf_Rela relocation;

	/* With a .plt.sec, the stubs of .plt only push the number of their relocation. */
	if (landing && skip(code, "\x68")) {
		uint32_t index = pt_cursor_u32(code) / (wide ? 1 : sizeof(Elf32_Rel));

		return get_relocation(file->lazy, index, &relocation) ? relocation.r_offset : 0;
	}
	/* mold puts that number in a register. */
	if (skip(code, wide ? "\x41\xbb" : "\xb9"))
		pt_cursor_u32(code);
	skip(code, "\xf2"); /* bnd */
	if (!wide && skip(code, "\xff\xa3")) /* jmp *OFFSET(%ebx) */
		return (uint32_t)(file->table + pt_cursor_u32(code));
	if (wide && skip(code, "\x4c\x8b\x1d")) /* mov SLOT(%rip), %r11 before a retpoline */
		stub->most = 32;
	else if (!skip(code, "\xff\x25")) /* jmp *SLOT */
		return 0;

	int32_t operand = pt_cursor_u32(code);

	return wide ? stub->address + code->at + operand : (uint32_t)operand;
}

/* [bti c]; adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t decode_arm64(struct candidate *stub, const struct relocations *file)
{
	stub->code.swap = PT_HOST_BIG_ENDIAN; /* instructions are always little-endian */
	skip(&stub->code, "\x5f\x24\x03\xd5");

	uint64_t page = (stub->address + stub->code.at) & ~0xfffULL;
	uint32_t adrp = pt_cursor_u32(&stub->code), load = pt_cursor_u32(&stub->code);
	uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	return page + ((uint64_t)pages << 12) - ((uint64_t)(pages >> 20) << 33) +
	       (uint64_t)(load >> 10 & 0xfff) * 8;
}

/* add ip, pc, N; add ip, ip, N ...; ldr pc, [ip, N]!   or the same with N in a word after it */
static uint64_t decode_arm(struct candidate *stub, const struct relocations *file)
{
	uint32_t word = pt_cursor_u32(&stub->code), slot = stub->address + 8;

	if (word == 0xe59fc004 && pt_cursor_u32(&stub->code) == 0xe08cc00f) {
		pt_cursor_u32(&stub->code);
		return (uint32_t)(slot + 4 + pt_cursor_u32(&stub->code));
	}
	if (word >> 12 != 0xe28fc)
		return 0;
	do {
		unsigned int rotation = (word >> 8 & 0xf) * 2;

		slot += (word & 0xff) >> rotation | (word & 0xff) << (-rotation & 31);
		word = pt_cursor_u32(&stub->code);
	} while (word >> 12 == 0xe28cc);
	return word >> 12 == 0xe5bcf ? slot + (word & 0xfff) : 0;
}

/* auipc t3, HIGH; ld t3, LOW(t3) */
static uint64_t decode_riscv(struct candidate *stub, const struct relocations *file)
{
	uint32_t high = pt_cursor_u32(&stub->code), load = pt_cursor_u32(&stub->code);

	if ((high & 0xfff) != 0xe17 || (load & 0xfefff) != 0xe2e03)
		return 0;
	return stub->address + (int32_t)(high & ~0xfffU) + ((int32_t)load >> 20);
}

/* larl %r1, SLOT */
static uint64_t decode_s390(struct candidate *stub, const struct relocations *file)
{
	if (!skip(&stub->code, "\xc0\x10"))
		return 0;
	return stub->address + 2 * (int64_t)(int32_t)pt_cursor_u32(&stub->code);
}

static const struct machine {
	int number;
	stub_decoder *decode;
	uint8_t step, most; /* the alignment of stubs, and their greatest size */
} machines[] = {
	{ EM_X86_64, decode_x86, 8, 16 },    { EM_386, decode_x86, 8, 16 },
	{ EM_AARCH64, decode_arm64, 4, 24 }, { EM_ARM, decode_arm, 4, 16 },
	{ EM_RISCV, decode_riscv, 16, 16 },  { EM_S390, decode_s390, 16, 32 },
};

struct naming {
	struct relocations file;
	const struct pt_symbols *known;
	struct pt_map target_by_slot;
	PT_VEC(const char *) targets;
	PT_VEC(uint32_t) target_of_stub; /* in the order of plt->stubs */
};

static bool find_stubs(struct pt_plt *plt, struct naming *naming, const struct machine *machine,
		       const char *section)
{
	const struct pt_binary *binary = naming->file.binary;
	GElf_Shdr header;
	const Elf_Data *data = elf_rawdata(pt_binary_section(binary, section, &header), NULL);

	for (size_t at = 0; data && data->d_buf && at < data->d_size; at += machine->step) {
		struct candidate stub = { pt_cursor((const char *)data->d_buf + at,
						    data->d_size - at, binary->swap),
					  header.sh_addr + at, machine->most };
		uint64_t slot = machine->decode(&stub, &naming->file);
		uint32_t target = pt_map_get(&naming->target_by_slot, slot);

		if (!slot || stub.code.failed)
			continue;
		if (target == PT_NONE) {
			target = naming->targets.count;
			if (!pt_vec_push(&naming->targets, NULL) ||
			    !pt_map_set(&naming->target_by_slot, slot, target))
				return false;
		}
		if (!pt_vec_push(&naming->target_of_stub, target) ||
		    !pt_vec_push(&plt->stubs.all,
				 (struct pt_symbol){ stub.address, "",
						     PT_MIN(stub.most, data->d_size - at) }))
			return false;
		at += (stub.code.at - 1) / machine->step * machine->step;
	}
	return true;
}

static void read_targets(struct naming *naming, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf *elf = naming->file.binary->elf;
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header = { 0 };
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(table, &table_header);
	for (uint64_t i = 0; get_relocation(relocations, i, &relocation); i++) {
		uint32_t target = pt_map_get(&naming->target_by_slot, relocation.r_offset);
		const struct pt_symbol *resolver;

		if (target == PT_NONE)
			continue;
		/* An indirect function has no symbol here, but the address of its resolver. */
		if (!GELF_R_SYM(relocation.r_info)) {
			resolver = pt_symbols_find(naming->known, relocation.r_addend);
			if (resolver && resolver->start == (uint64_t)relocation.r_addend)
				naming->targets.items[target] = resolver->name;
		} else if (gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol)) {
			naming->targets.items[target] =
				elf_strptr(elf, table_header.sh_link, symbol.st_name);
		}
	}
}

static bool name_stubs(struct pt_plt *plt, struct naming *naming, const struct machine *machine)
{
	const struct pt_binary *binary = naming->file.binary;
	GElf_Shdr header;

	naming->file.lazy = elf_getdata(pt_binary_section(binary, ".rela.plt", &header) ?:
						pt_binary_section(binary, ".rel.plt", &header),
					NULL);

	/* mold, whose .plt starts with endbr32 and push %ecx, counts from .got. */
	struct pt_cursor first = pt_binary_bytes(binary, ".plt");

	if ((!skip(&first, "\xf3\x0f\x1e\xfb\x51") &&
	     pt_binary_section(binary, ".got.plt", &header)) ||
	    pt_binary_section(binary, ".got", &header))
		naming->file.table = header.sh_addr;
	for (size_t i = 0; i < PT_PLT_SECTIONS; i++)
		if (!find_stubs(plt, naming, machine, section_names[i]))
			return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			read_targets(naming, section, &header);
	for (size_t i = 0; i < naming->target_of_stub.count; i++) {
		const char *target = naming->targets.items[naming->target_of_stub.items[i]];
		size_t length = target ? strcspn(target, "@") : 0;
		char *name = length ? pt_arena_alloc(&plt->names, length + sizeof("@plt")) : NULL;

		/* A stub with no name stays, with no size, since it ends the one before it. */
		if (!length) {
			plt->stubs.all.items[i].size = 0;
			continue;
		}
		if (!name)
			return false;
		memcpy(mempcpy(name, target, length), "@plt", sizeof("@plt"));
		plt->stubs.all.items[i].name = name;
	}
	return pt_symbols_sort(&plt->stubs);
}

void pt_plt_open(struct pt_plt *plt, const struct pt_binary *binary)
{
	GElf_Shdr header;

	for (size_t i = 0; i < PT_PLT_SECTIONS; i++) {
		if (pt_binary_section(binary, section_names[i], &header)) {
			plt->sections[i].start = header.sh_addr;
			plt->sections[i].size = header.sh_size;
		}
	}
}

bool pt_plt_holds(const struct pt_plt *plt, uint64_t address)
{
	for (size_t i = 0; i < PT_PLT_SECTIONS; i++)
		if (address - plt->sections[i].start < plt->sections[i].size)
			return true;
	return false;
}

bool pt_plt_name(struct pt_plt *plt, const struct pt_binary *binary, const struct pt_symbols *known)
{
	struct naming naming = { .file.binary = binary, .known = known };
	bool succeeded = true;

	if (plt->named)
		return true;
	for (size_t i = 0; i < PT_COUNT(machines); i++)
		if (machines[i].number == binary->header.e_machine && pt_binary_intact(binary))
			succeeded = name_stubs(plt, &naming, &machines[i]);
	if (!succeeded)
		plt->stubs.all.count = 0;
	plt->named = succeeded;
	pt_map_free(&naming.target_by_slot);
	pt_vec_free(&naming.targets);
	pt_vec_free(&naming.target_of_stub);
	return succeeded;
}

void pt_plt_free(struct pt_plt *plt)
{
	pt_vec_free(&plt->stubs.all);
	pt_arena_free(&plt->names);
}
