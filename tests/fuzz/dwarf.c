// SPDX-License-Identifier: MIT
/* Lines from any DWARF. The input is the sections, each after its size in two bytes. */
#include <sys/mman.h>

#include "base/text.h"
#include "symbol/dwarf/debug.h"
#include "symbol/dwarf/lines.h"

static const char names[] =
	"\0.debug_info\0.debug_abbrev\0.debug_aranges\0.debug_line\0.debug_str\0"
	".debug_line_str\0.debug_str_offsets\0.debug_addr\0.debug_ranges\0.debug_rnglists";

struct head {
	Elf64_Ehdr file;
	Elf64_Shdr sections[PT_DEBUG_SECTIONS + 2];
	char names[sizeof(names)];
};

/* The top bit of a size says that the section is compressed. */
static void describe(struct head *head, struct pt_cursor in)
{
	*head = (struct head){
		.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64,
				       PT_HOST_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT },
			  .e_shoff = offsetof(struct head, sections),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = PT_COUNT(head->sections),
			  .e_shstrndx = 1 }
	};
	memcpy(head->names, names, sizeof(names));
	head->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					  .sh_offset = offsetof(struct head, names),
					  .sh_size = sizeof(names) };
	for (size_t i = 2, name = 1; name < sizeof(names); i++, name += strlen(names + name) + 1) {
		uint16_t size = pt_cursor_u16(&in);

		head->sections[i] =
			(Elf64_Shdr){ name, SHT_PROGBITS, size >> 15 ? SHF_COMPRESSED : 0,
				      .sh_offset = sizeof(*head) + in.at,
				      .sh_size = size & 0x7fff };
		pt_cursor_bytes(&in, size & 0x7fff);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTOCLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	PT_AUTOFREE char *path = pt_format("/proc/self/fd/%d", fd);
	PT_AUTO_BINARY struct pt_binary *binary = NULL;
	struct pt_function functions[PT_MAX_INLINED];
	struct pt_lines *lines;
	struct head head;

	describe(&head, pt_cursor(data, size, false));
	if (write(fd, &head, sizeof(head)) < 0 || write(fd, data, size) < 0 ||
	    pt_binary_open(path, &binary, NULL) || !binary ||
	    pt_lines_open(binary, binary, &lines, NULL))
		abort();
	for (uint64_t address = 0x1000; address < 0x1200; address += 5)
		for (int i = pt_lines_find(lines, address, functions, NULL); i-- > 0;)
			if (strlen(functions[i].symbol ?: "") + strlen(functions[i].file ?: "") >
			    1 << 20)
				abort();
	pt_lines_free(lines);
	return 0;
}
