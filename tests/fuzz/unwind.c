// SPDX-License-Identifier: MIT
/* Rules from any bytes, and steps by them. The input is a byte of choices, and then the sections.
 */
#include <sys/mman.h>

#include "base/text.h"
#include "symbol/unwind/code.h"
#include "symbol/unwind/cfi.h"

/* Where the seeds' sections and code were loaded. */
#define INDEX_ADDRESS 0x2000
#define CODE_ADDRESS 0x1000

static void step_everywhere(struct pt_cfi *cfi, const struct pt_unwind_arch *arch,
			    const uint8_t *stack, size_t size)
{
	union pt_rule_draft draft;

	for (uint64_t address = CODE_ADDRESS; address < CODE_ADDRESS + 0x100; address += 3) {
		struct pt_frame frame = { arch, .interrupted = true, .stack = stack,
					  .stack_start = 0x7000, .stack_size = size };

		for (unsigned int i = 0; i < PT_REGISTERS; i += 1 + (address & 1))
			pt_frame_set(&frame, i, 0x7010);
		if (pt_cfi_rule(cfi, address, &draft) && !pt_frame_step(&frame, &draft.rule))
			pt_frame_step(&frame, &draft.rule);
	}
}

static void read_as_code(const struct pt_unwind_arch *arch, const uint8_t *code, size_t size)
{
	union pt_rule_draft draft;
	unsigned int length;
	int64_t distance;

	pt_code_sets_frame_pointer(code, size);
	pt_code_frame_size(code, size);
	pt_code_epilogue(code, size, &draft);
	if (size < PT_INSTRUCTION_BYTES)
		return;
	pt_code_call(arch, code + size - PT_CALL_BYTES, &distance);
	pt_code_signal_return(arch, code + size - PT_INSTRUCTION_BYTES, &draft);
	pt_code_instruction(code + size - PT_INSTRUCTION_BYTES, &length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Elf64_Ehdr head = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					 EV_CURRENT } };
	PT_AUTOCLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	PT_AUTOFREE char *path = pt_format("/proc/self/fd/%d", fd);
	PT_AUTO_BINARY struct pt_binary *binary = NULL;

	if (!size--)
		return 0;

	/* The two low bits choose the machine and the section; the rest is the index's size. */
	uint8_t choices = *data++;
	const struct pt_unwind_arch *arch = pt_unwind_arch(choices & 1 ? "arm64" : "x86_64");
	size_t index_size = PT_MIN(choices & ~3U, size);
	struct pt_cfi cfi = { .address = INDEX_ADDRESS + index_size,
			      .debug = choices & 2,
			      .index_address = INDEX_ADDRESS };

	if (write(fd, &head, sizeof(head)) < 0 || write(fd, data, size) < 0 ||
	    pt_binary_open(path, &binary, NULL) || !binary)
		abort();
	pt_section_open_range(&cfi.index, binary, sizeof(head), index_size);
	pt_section_open_range(&cfi.frames, binary, sizeof(head) + index_size, size - index_size);
	step_everywhere(&cfi, arch, data, size);
	read_as_code(arch, data, size);
	pt_cfi_free(&cfi);
	return 0;
}
