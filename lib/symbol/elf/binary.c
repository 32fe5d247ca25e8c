// SPDX-License-Identifier: MIT
#include "symbol/elf/binary.h"

#include <link.h>
#include <sys/auxv.h>

#include "base/file.h"

#define MAX_NOTES 4096

bool pt_build_id_equal(const struct pt_build_id *a, const struct pt_build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

void pt_build_id_from_notes(const void *notes, size_t size, bool swap, struct pt_build_id *id)
{
	struct pt_cursor cursor = pt_cursor(notes, size, swap);

	while (pt_cursor_left(&cursor)) {
		uint64_t name_size = pt_cursor_u32(&cursor), id_size = pt_cursor_u32(&cursor);
		uint32_t type = pt_cursor_u32(&cursor);
		const char *name = pt_cursor_bytes(&cursor, PT_ROUND_UP(name_size, 4));
		const void *bytes = pt_cursor_bytes(&cursor, PT_ROUND_UP(id_size, 4));

		if (bytes && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4)) {
			*id = (struct pt_build_id){ .size = PT_MIN(id_size, sizeof(id->bytes)) };
			memcpy(id->bytes, bytes, id->size);
			return;
		}
	}
}

Elf_Scn *pt_binary_section(const struct pt_binary *binary, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(binary->elf, names, header->sh_name);

		if (found && (!strcmp(found, name) ||
			      (!strncmp(found, ".zdebug", 7) && !strcmp(found + 2, name + 1))))
			return section;
	}
	return NULL;
}

struct pt_cursor pt_binary_bytes(const struct pt_binary *binary, const char *section)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_rawdata(pt_binary_section(binary, section, &header), NULL);

	return pt_cursor(data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0,
			 binary->swap);
}

bool pt_binary_has(const struct pt_binary *binary, const char *section)
{
	GElf_Shdr header;

	return binary && pt_binary_section(binary, section, &header);
}

static void read_build_id(struct pt_binary *binary, uint64_t offset, uint64_t size)
{
	Elf_Data *notes = binary->build_id.size ?
				  NULL :
				  elf_getdata_rawchunk(binary->elf, offset, PT_MIN(size, MAX_NOTES),
						       ELF_T_BYTE);

	if (!notes)
		return;
	pt_build_id_from_notes(notes->d_buf, notes->d_size, binary->swap, &binary->build_id);
	binary->build_id_notes = offset;
}

/* Leaves file->elf NULL if it is no ELF file. */
static int read_headers(struct pt_binary *file, struct pmutrace_error **err)
{
	GElf_Phdr segment;
	GElf_Shdr section;

	if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
		elf_end(pt_take(file->elf));
		return 0;
	}
	file->swap = (file->header.e_ident[EI_DATA] == ELFDATA2MSB) != PT_HOST_BIG_ENDIAN;
	/* In a separate debug file, only the sections' offsets are right. */
	if (pt_binary_section(file, ".note.gnu.build-id", &section))
		read_build_id(file, section.sh_offset, section.sh_size);
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
		struct pt_segment load = { segment.p_offset, segment.p_vaddr, segment.p_filesz,
					   segment.p_flags & PF_X };

		if (segment.p_type == PT_NOTE)
			read_build_id(file, segment.p_offset, segment.p_filesz);
		if (segment.p_type == PT_LOAD && !pt_vec_push(&file->segments, load))
			return pt_no_memory(err);
	}
	return 0;
}

static struct pt_binary *new_binary(const char *path)
{
	PT_AUTOFREE struct pt_binary *binary = calloc(1, sizeof(*binary));

	if (!binary || !(binary->path = strdup(path)))
		return NULL;
	binary->fd = -1;
	elf_version(EV_CURRENT);
	return pt_take(binary);
}

int pt_open_regular(const char *path, int *fd, struct pmutrace_error **err)
{
	struct stat status;

	/* A recording can name anything, and merely opening a device may have effects. */
	*fd = -1;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	*fd = PT_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
	if (*fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		return pt_fail_errno(err, errno, "cannot open %s for its symbols", path);
	return 0;
}

int pt_binary_open_any(const char *path, struct pt_binary **binary, struct pmutrace_error **err)
{
	PT_AUTO_BINARY struct pt_binary *made = new_binary(path);
	struct stat status;

	*binary = NULL;
	if (!made)
		return pt_no_memory(err);
	PT_TRY(pt_open_regular(path, &made->fd, err));
	if (made->fd < 0 || fstat(made->fd, &status))
		return 0;
	made->inode = status.st_ino;
	made->size = status.st_size;
	made->modified_ns = pt_timespec_ns(status.st_mtim);
	/* Read, not mapped: the file may shrink. */
	made->elf = elf_begin(made->fd, ELF_C_READ, NULL);
	PT_TRY(read_headers(made, err));
	*binary = pt_take(made);
	return 0;
}

int pt_binary_open(const char *path, struct pt_binary **binary, struct pmutrace_error **err)
{
	PT_TRY(pt_binary_open_any(path, binary, err));
	if (*binary && !(*binary)->elf)
		pt_binary_free(pt_take(*binary));
	return 0;
}

int pt_binary_open_memory(const char *name, void *memory, size_t size, struct pt_binary **binary,
			  struct pmutrace_error **err)
{
	PT_AUTO_BINARY struct pt_binary *made = memory ? new_binary(name) : NULL;

	*binary = NULL;
	if (!made) {
		free(memory);
		return pt_no_memory(err);
	}
	made->memory = memory;
	made->size = size;
	made->elf = elf_memory(memory, size);
	PT_TRY(read_headers(made, err));
	*binary = made->elf ? pt_take(made) : NULL;
	return 0;
}

int pt_binary_open_vdso(struct pt_binary **binary, struct pmutrace_error **err)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	*binary = NULL;
	if (!header)
		return 0;

	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	void *copy = malloc(size);

	return pt_binary_open_memory("[vdso]", copy ? memcpy(copy, header, size) : NULL, size,
				     binary, err);
}

bool pt_binary_intact(const struct pt_binary *binary)
{
	struct pt_build_id id = { 0 };
	uint8_t notes[MAX_NOTES];
	struct stat status;

	if (binary->fd < 0)
		return true;
	if (fstat(binary->fd, &status) || (uint64_t)status.st_size != binary->size)
		return false;
	if (pt_timespec_ns(status.st_mtim) == binary->modified_ns)
		return true;

	/* It may only have been touched. */
	ssize_t got = pt_pread(binary->fd, notes, sizeof(notes), binary->build_id_notes);

	pt_build_id_from_notes(notes, PT_MAX(got, 0), binary->swap, &id);
	return pt_build_id_equal(&id, &binary->build_id);
}

ssize_t pt_binary_read(const struct pt_binary *binary, void *buffer, size_t size, uint64_t offset)
{
	if (offset >= binary->size)
		return 0;
	size = PT_MIN(size, binary->size - offset);
	if (binary->memory) {
		memcpy(buffer, (const char *)binary->memory + offset, size);
		return size;
	}

	ssize_t got = binary->fd < 0 ? -1 : pt_pread(binary->fd, buffer, size, offset);

	return pt_binary_intact(binary) ? got : -1;
}

void pt_binary_detach(struct pt_binary *binary)
{
	if (!binary || binary->fd < 0)
		return;
	elf_cntl(binary->elf, ELF_C_FDDONE);
	close(pt_take_fd(&binary->fd));
}

void pt_binary_free(struct pt_binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	pt_close_at(&binary->fd);
	pt_vec_free(&binary->segments);
	free(binary->memory);
	free(binary->path);
	free(binary);
}

uint64_t pt_binary_address(const struct pt_binary *binary, uint64_t offset)
{
	uint64_t address = offset;

	pt_vec_for_each (segment, &binary->segments) {
		if (offset - segment->offset >= segment->size)
			continue;
		address = segment->address + (offset - segment->offset);
		if (segment->code)
			break;
	}
	return address;
}

uint64_t pt_binary_function_start(struct pt_binary *binary, uint64_t address)
{
	/* Version 1, with 32-bit fields and a table relative to itself: what every linker writes.
	 */
	static const uint8_t usual[] = { 1, 0x1b, 0x03, 0x3b };
	GElf_Shdr header;

	if (!binary->frame_index_address) {
		Elf_Scn *section = pt_binary_section(binary, ".eh_frame_hdr", &header);

		binary->frame_index =
			section && pt_binary_intact(binary) ? elf_rawdata(section, NULL) : NULL;
		binary->frame_index_address = section ? header.sh_addr : UINT64_MAX;
	}

	const Elf_Data *index = binary->frame_index;

	if (!index || index->d_size < 12 || memcmp(index->d_buf, usual, sizeof(usual)) != 0)
		return address;

	const char *count = (const char *)index->d_buf + 8, *table = count + 4;
	size_t low = 0, high = PT_MIN(pt_load32(count, binary->swap), (index->d_size - 12) / 8);
	uint64_t start = address;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint64_t entry = binary->frame_index_address +
				 (int32_t)pt_load32(table + middle * 8, binary->swap);

		if (entry > address) {
			high = middle;
		} else {
			start = entry;
			low = middle + 1;
		}
	}
	return start;
}
