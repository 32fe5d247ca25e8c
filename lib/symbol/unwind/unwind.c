// SPDX-License-Identifier: MIT
#include "symbol/unwind/unwind.h"

#include "symbol/unwind/code.h"

/* The code at a program's entry point is no longer than this. The dynamic linker's has no rule. */
#define ENTRY_BYTES 96

/* The loader needs no section headers, so a file may have lost them. */
static void open_by_segments(struct pt_cfi *cfi, const struct pt_binary *binary)
{
	GElf_Phdr header;

	for (int i = 0; i < binary->header.e_phnum && gelf_getphdr(binary->elf, i, &header); i++) {
		if (header.p_type != PT_GNU_EH_FRAME)
			continue;
		pt_section_open_range(&cfi->index, binary, header.p_offset, header.p_filesz);
		cfi->index_address = header.p_vaddr;
		cfi->address = pt_cfi_indexed_address(cfi);
		break;
	}
	pt_vec_for_each (segment, &binary->segments) {
		uint64_t skip = cfi->address - segment->address;

		if (cfi->address && skip < segment->size)
			return pt_section_open_range(&cfi->frames, binary, segment->offset + skip,
						     segment->size - skip);
	}
}

static void open_eh_frame(struct pt_cfi *cfi, const struct pt_binary *binary)
{
	GElf_Shdr header;

	if (!pt_binary_section(binary, ".eh_frame", &header))
		return open_by_segments(cfi, binary);
	cfi->address = header.sh_addr;
	pt_section_open(&cfi->frames, binary, ".eh_frame");
	if (!pt_binary_section(binary, ".eh_frame_hdr", &header))
		return;
	cfi->index_address = header.sh_addr;
	pt_section_open(&cfi->index, binary, ".eh_frame_hdr");
}

void pt_unwind_info_open(struct pt_unwind_info *info, struct pt_binary *binary,
			 struct pt_binary *debug)
{
	static const char *const stubs[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	GElf_Shdr header;

	if (info->binary)
		return;
	info->binary = binary;
	info->has_code = !binary->header.e_shnum || pt_binary_has(binary, ".text");
	if (info->has_code)
		open_eh_frame(&info->eh_frame, binary);
	for (size_t i = 0; i < PT_COUNT(stubs); i++)
		if (pt_binary_section(binary, stubs[i], &header))
			info->stubs[i] = (struct pt_stub_section){ header.sh_addr, header.sh_size };
	/* Go's rules leave the frame pointer out, and only that leads across a switch of stacks. */
	if (pt_binary_section(binary, ".go.buildinfo", &header))
		return;
	info->debug_frame.debug = true;
	pt_section_open(&info->debug_frame.frames, binary, ".debug_frame");
	if (!info->debug_frame.frames.size && debug)
		pt_section_open(&info->debug_frame.frames, debug, ".debug_frame");
}

void pt_unwind_info_read_all(struct pt_unwind_info *info)
{
	pt_cfi_read_all(&info->eh_frame);
	pt_cfi_read_all(&info->debug_frame);
}

bool pt_unwind_is_stub(const struct pt_unwind_info *info, uint64_t address)
{
	for (size_t i = 0; i < PT_COUNT(info->stubs); i++)
		if (address - info->stubs[i].address < info->stubs[i].size)
			return true;
	return false;
}

bool pt_unwind_is_entry(const struct pt_unwind_info *info, uint64_t address)
{
	return info->binary && address - info->binary->header.e_entry < ENTRY_BYTES;
}

bool pt_unwind_read_code(const struct pt_unwind_info *info, uint64_t address, void *code,
			 size_t size)
{
	if (!info->has_code)
		return false;
	pt_vec_for_each (segment, &info->binary->segments) {
		uint64_t skip = address - segment->address;

		if (segment->code && skip < segment->size) {
			size_t there = PT_MIN(size, segment->size - skip);

			memset(code, 0, size);
			return pt_binary_read(info->binary, code, there, segment->offset + skip) ==
			       (ssize_t)there;
		}
	}
	return false;
}

/*
 * A handler returns to the first byte of the trampoline, which is looked up one byte earlier like
 * any return address. The trampolines of musl and of arm64's vdso have no rule.
 */
static bool is_signal_return(const struct pt_unwind_info *info, const struct pt_unwind_arch *arch,
			     uint64_t address, union pt_rule_draft *draft)
{
	uint8_t code[1 + PT_INSTRUCTION_BYTES];

	return pt_unwind_read_code(info, address, code, sizeof(code)) &&
	       (pt_code_signal_return(arch, code, draft) ||
		pt_code_signal_return(arch, code + 1, draft));
}

int pt_unwind_rule(struct pt_unwind_info *info, const struct pt_unwind_arch *arch, uint64_t address,
		   struct pt_arena *arena, const struct pt_unwind_rule **rule,
		   struct pmutrace_error **err)
{
	static const struct pt_unwind_rule stub = { .kind = PT_RULE_STUB };
	union pt_rule_draft draft;

	/* lld and mold write no rules for their stubs, so the other linkers' are not needed. */
	*rule = pt_unwind_is_stub(info, address) ? &stub : NULL;
	if (*rule)
		return 0;

	bool found = pt_cfi_rule(&info->eh_frame, address, &draft) ||
		     pt_cfi_rule(&info->debug_frame, address, &draft) ||
		     is_signal_return(info, arch, address, &draft);

	if (pt_cfi_out_of_memory(&info->eh_frame) || pt_cfi_out_of_memory(&info->debug_frame))
		return pt_no_memory(err);
	if (!found)
		return 0;
	*rule = (const void *)pt_arena_copy(
		arena, &draft, sizeof(draft.rule) + draft.rule.count * sizeof(struct pt_saved));
	return *rule ? 0 : pt_no_memory(err);
}

void pt_unwind_info_free(struct pt_unwind_info *info)
{
	pt_cfi_free(&info->eh_frame);
	pt_cfi_free(&info->debug_frame);
}
