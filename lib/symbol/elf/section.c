// SPDX-License-Identifier: MIT
#include "symbol/elf/section.h"

#if PT_HAVE_DEFLATE
#include <libdeflate.h>
#endif
#if PT_HAVE_ZLIB
#include <zlib.h>
#endif
#if PT_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#define BLOCK 8192
#define MAX_STRING (1U << 20)
#define MAX_UNPACKED (1ULL << 31)
/* libdeflate is three times as fast as zlib, but cannot stop early. So it gets only this much. */
#define MAX_AT_ONCE (16U << 20)
#define BEST_RATIO 1032 /* of zlib; more is taken for damage */

void pt_section_open_range(struct pt_section *section, const struct pt_binary *binary,
			   uint64_t offset, uint64_t size)
{
	if (offset <= binary->size && size <= binary->size)
		*section = (struct pt_section){ binary, offset, size, size };
}

/* A packed section starts with a header of that many bytes. */
static void set_packed(struct pt_section *section, size_t head_size, uint32_t method, uint64_t size)
{
	section->method = method ?: UINT32_MAX;
	section->offset += head_size;
	section->stored -= head_size;
	section->size = size > MAX_UNPACKED || size / BEST_RATIO > section->stored ? 0 : size;
}

void pt_section_open(struct pt_section *section, const struct pt_binary *binary, const char *name)
{
	bool wide = binary->header.e_ident[EI_CLASS] == ELFCLASS64;
	uint8_t head[sizeof(Elf64_Chdr)] = { 0 };
	GElf_Shdr header;

	if (!pt_binary_section(binary, name, &header))
		return;
	pt_section_open_range(section, binary, header.sh_offset, header.sh_size);
	if (!(header.sh_flags & SHF_COMPRESSED) && header.sh_flags & SHF_ALLOC)
		return;

	ssize_t size =
		pt_binary_read(binary, head, PT_MIN(sizeof(head), section->size), header.sh_offset);
	ssize_t head_size = wide ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);

	if (header.sh_flags & SHF_COMPRESSED && size < head_size)
		section->size = 0;
	else if (header.sh_flags & SHF_COMPRESSED)
		set_packed(section, head_size, pt_load32(head, binary->swap),
			   wide ? pt_load64(head + 8, binary->swap) :
				  pt_load32(head + 4, binary->swap));
	/* The older way, of sections named .zdebug_*. */
	else if (size >= 12 && !memcmp(head, "ZLIB\0\0\0", 8))
		set_packed(section, 12, ELFCOMPRESS_ZLIB, pt_load32(head + 8, !PT_HOST_BIG_ENDIAN));
}

static bool got(struct pt_section *section, bool succeeded)
{
	section->no_memory |= !succeeded;
	return succeeded;
}

static bool read_blocks(struct pt_section *section, uint64_t from, uint64_t to)
{
	section->present = section->present ?: calloc(section->size / BLOCK + 1, 1);
	if (!got(section, section->present))
		return false;
	for (uint64_t first = from / BLOCK, after; first * BLOCK < to; first = after + 1) {
		for (after = first; after * BLOCK < to && !section->present[after];)
			after++;

		ssize_t size = PT_MIN(after * BLOCK, section->size) - first * BLOCK;

		if (size && pt_binary_read(section->binary, section->bytes + first * BLOCK, size,
					   section->offset + first * BLOCK) != size)
			return false;
		memset(section->present + first, 1, after - first);
	}
	return true;
}

#if PT_HAVE_ZLIB
static bool unpack_zlib(struct pt_section *section, uint8_t *packed, size_t size)
{
	z_stream *stream = section->stream;

	/* Without its two bytes of header the stream is raw, which spares the checksum. */
	if (!stream) {
		section->stream = stream = calloc(1, sizeof(*stream));
		if (!got(section, stream && inflateInit2(stream, -MAX_WBITS) == Z_OK) || size < 2)
			return false;
		packed += 2;
		size -= 2;
	}
	stream->next_in = packed;
	stream->avail_in = size;
	stream->next_out = section->bytes + section->unpacked;
	stream->avail_out = section->size - section->unpacked;

	int rc = inflate(stream, Z_NO_FLUSH);

	section->unpacked = stream->next_out - section->bytes;
	return got(section, rc != Z_MEM_ERROR) && rc == Z_OK;
}
#endif

#if PT_HAVE_ZSTD
static bool unpack_zstd(struct pt_section *section, const uint8_t *packed, size_t size)
{
	ZSTD_outBuffer out = { section->bytes, section->size, section->unpacked };
	ZSTD_inBuffer in = { packed, size, 0 };
	size_t rc = 0;

	section->stream = section->stream ?: ZSTD_createDStream();
	if (!got(section, section->stream))
		return false;
	while (in.pos < in.size && out.pos < out.size && !ZSTD_isError(rc))
		rc = ZSTD_decompressStream(section->stream, &out, &in);
	section->unpacked = out.pos;
	return got(section, ZSTD_getErrorCode(rc) != ZSTD_error_memory_allocation) &&
	       !ZSTD_isError(rc);
}
#endif

#if PT_HAVE_DEFLATE
static void unpack_at_once(struct pt_section *section)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	PT_AUTOFREE uint8_t *packed = malloc(section->stored);
	ssize_t size = section->stored;

	/* Without its two bytes of header the stream is raw, which spares the checksum. */
	if (got(section, decompressor && packed) &&
	    pt_binary_read(section->binary, packed, size, section->offset) == size &&
	    !libdeflate_deflate_decompress(decompressor, packed + 2, size - 2, section->bytes,
					   section->size, NULL))
		section->unpacked = section->size;
	section->stored = 0;
	libdeflate_free_decompressor(decompressor);
}
#endif

static bool unpack_until(struct pt_section *section, uint64_t to)
{
	uint8_t packed[2 * BLOCK];

#if PT_HAVE_DEFLATE
	if (section->method == ELFCOMPRESS_ZLIB && section->size <= MAX_AT_ONCE &&
	    section->stored > 2 && section->stored <= MAX_AT_ONCE && !section->stream)
		unpack_at_once(section);
#endif
	while (section->unpacked < to && section->stored) {
		ssize_t size = PT_MIN(section->stored, sizeof(packed));
		bool more = false;

		if (pt_binary_read(section->binary, packed, size, section->offset) != size)
			return false;
#if PT_HAVE_ZLIB
		if (section->method == ELFCOMPRESS_ZLIB)
			more = unpack_zlib(section, packed, size);
#endif
#if PT_HAVE_ZSTD
		if (section->method == PT_SECTION_ZSTD)
			more = unpack_zstd(section, packed, size);
#endif
		section->offset += size;
		section->stored = more ? section->stored - size : 0;
	}
	return section->unpacked >= to;
}

struct pt_cursor pt_section_read(struct pt_section *section, uint64_t offset, uint64_t size)
{
	if (offset < section->size && !section->bytes)
		section->bytes = calloc(section->size, 1);
	if (offset >= section->size || !got(section, section->bytes))
		return (struct pt_cursor){ .failed = true };

	uint64_t end = offset + PT_MIN(size, section->size - offset);
	bool there =
		section->method ? unpack_until(section, end) : read_blocks(section, offset, end);

	return (struct pt_cursor){ section->bytes, end, offset, section->binary->swap, !there };
}

const char *pt_section_string(struct pt_section *section, uint64_t offset)
{
	for (size_t size = 256; size <= MAX_STRING; size *= 16) {
		struct pt_cursor in = pt_section_read(section, offset, size);
		const char *string = pt_cursor_string(&in);

		if (!in.failed)
			return string;
	}
	return NULL;
}

void pt_section_free(struct pt_section *section)
{
#if PT_HAVE_ZLIB
	if (section->method == ELFCOMPRESS_ZLIB && section->stream) {
		inflateEnd(section->stream);
		free(section->stream);
	}
#endif
#if PT_HAVE_ZSTD
	if (section->method == PT_SECTION_ZSTD)
		ZSTD_freeDStream(section->stream);
#endif
	free(section->bytes);
	free(section->present);
}
