// SPDX-License-Identifier: MIT
#include "symbol/elf/embedded.h"

#if PT_HAVE_LZMA
#include <lzma.h>
#endif

#include "base/cursor.h"
#include "base/text.h"

#define XZ_MEMORY (128U << 20) /* twice what xz -9 needs to unpack */
#define XZ_BEST_RATIO 200 /* symbols pack to about a fifth; far more is taken for damage */

#define ZIP_END "PK\5\6"
#define ZIP_END_SIZE 22
#define ZIP_ENTRY 0x02014b50
#define ZIP_MEMBER "PK\3\4"
#define ZIP_MEMBER_SIZE 30
#define ZIP_MAX_DIRECTORY (64U << 20)

int pt_embedded_symbols(const struct pt_binary *binary, struct pt_binary **symbols,
			struct pmutrace_error **err)
{
	*symbols = NULL;
#if PT_HAVE_LZMA
	GElf_Shdr header;
	const Elf_Data *packed =
		elf_rawdata(pt_binary_section(binary, ".gnu_debugdata", &header), NULL);
	PT_CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	PT_AUTO_TEXT struct pt_text file = { 0 };

	if (!packed || !packed->d_buf)
		return 0;

	size_t most = PT_MIN((1U << 20) + packed->d_size * XZ_BEST_RATIO, PT_MAX_EMBEDDED);
	lzma_ret rc = lzma_stream_decoder(&stream, XZ_MEMORY, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (rc == LZMA_OK && file.size < most) {
		if (!pt_text_reserve(&file, 65536))
			return pt_no_memory(err);
		stream.next_out = (uint8_t *)file.data + file.size;
		stream.avail_out = file.capacity - file.size - 1;
		rc = lzma_code(&stream, LZMA_FINISH);
		file.size = stream.total_out;
	}
	if (rc == LZMA_MEM_ERROR)
		return pt_no_memory(err);
	if (rc == LZMA_STREAM_END)
		return pt_binary_open_memory(binary->path, pt_take(file.data), file.size, symbols,
					     err);
#endif
	return 0;
}

/* Replace the text with bytes of the archive. The cursor has failed if they are not all there. */
static struct pt_cursor read_part(const struct pt_binary *archive, uint64_t offset, uint64_t size,
				  struct pt_text *text)
{
	if (size > archive->size || !pt_text_reserve(text, size) ||
	    pt_binary_read(archive, text->data, size, offset) != (ssize_t)size)
		return (struct pt_cursor){ .failed = true };
	return pt_cursor(text->data, size, PT_HOST_BIG_ENDIAN);
}

/* The central directory, whose place is in a record that only a comment may follow. */
static struct pt_cursor read_directory(const struct pt_binary *archive, struct pt_text *text)
{
	uint64_t size = PT_MIN(archive->size, ZIP_END_SIZE + UINT16_MAX);
	struct pt_cursor tail = read_part(archive, archive->size - size, size, text);

	for (size_t left = pt_cursor_left(&tail); left >= ZIP_END_SIZE; left--) {
		const uint8_t *end = tail.data + left - ZIP_END_SIZE;
		uint32_t length = pt_load32(end + 12, tail.swap);

		if (!memcmp(end, ZIP_END, 4) && length <= ZIP_MAX_DIRECTORY)
			return read_part(archive, pt_load32(end + 16, tail.swap), length, text);
	}
	return (struct pt_cursor){ .failed = true };
}

struct entry {
	uint64_t header, size; /* the offset of the header before its bytes, and their number */
	struct pt_cursor name;
	bool stored;
};

static bool next_entry(struct pt_cursor *in, struct entry *entry)
{
	const uint8_t *fixed = pt_cursor_bytes(in, 46);

	if (!fixed || pt_load32(fixed, in->swap) != ZIP_ENTRY)
		return false;
	entry->stored = !pt_load16(fixed + 10, in->swap);
	entry->size = pt_load32(fixed + 20, in->swap);
	entry->header = pt_load32(fixed + 42, in->swap);
	entry->name = pt_cursor_part(in, pt_load16(fixed + 28, in->swap));
	/* Its extra fields and its comment. */
	pt_cursor_bytes(in, pt_load16(fixed + 30, in->swap) + pt_load16(fixed + 32, in->swap));
	return !in->failed;
}

int pt_embedded_member(const struct pt_binary *archive, uint64_t offset, struct pt_binary **member,
		       uint64_t *start, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pt_cursor directory = read_directory(archive, &text);
	struct entry entry, last = { 0 };
	uint8_t header[ZIP_MEMBER_SIZE];

	*member = NULL;
	if (text.failed)
		return pt_no_memory(err);
	while (next_entry(&directory, &entry))
		if (entry.header <= offset && entry.header >= last.header)
			last = entry;
	if (!last.stored || last.size > PT_MIN(archive->size, PT_MAX_EMBEDDED) ||
	    pt_binary_read(archive, header, sizeof(header), last.header) != sizeof(header) ||
	    memcmp(header, ZIP_MEMBER, 4) != 0)
		return 0;
	/* The padding that aligns a member is in this header's extra fields alone. */
	*start = last.header + sizeof(header) + pt_load16(header + 26, PT_HOST_BIG_ENDIAN) +
		 pt_load16(header + 28, PT_HOST_BIG_ENDIAN);
	if (offset - *start >= last.size)
		return 0;

	PT_AUTOFREE char *name = strndup((const char *)last.name.data, last.name.size);
	PT_AUTOFREE void *bytes = name ? malloc(last.size) : NULL;

	if (bytes && pt_binary_read(archive, bytes, last.size, *start) != (ssize_t)last.size)
		return 0;
	return pt_binary_open_memory(name, pt_take(bytes), last.size, member, err);
}
