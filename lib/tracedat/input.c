// SPDX-License-Identifier: MIT
#include "tracedat/input.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"

#define CHUNK_HEADER 8
/* Neither zstd nor zlib shrinks data by more than this factor, so a larger claim is damage. */
#define MAX_RATIO 32768

void pt_set_corrupt(const struct pt_input *input, uint64_t offset, struct pmutrace_error **err,
		    const char *fmt, ...)
{
	char words[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(words, sizeof(words), fmt, args);
	va_end(args);
	offset = PT_MIN(offset, input->size);
	pt_error_set(err, PMUTRACE_E_CORRUPT, 0, offset, "%s: %s, at offset %" PRIu64, input->path,
		     words, offset);
}

int pt_input_read(const struct pt_input *input, uint64_t offset, void *to, size_t size,
		  struct pmutrace_error **err)
{
	if (!pt_input_holds(input, offset, size))
		return pt_corrupt(input, input->size, err, "the file is cut short");

	ssize_t got = pt_pread(input->fd, to, size, offset);

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read %s at offset %" PRIu64, input->path,
				     offset);
	if ((size_t)got < size)
		return pt_corrupt(input, offset + got, err, "the file was cut while it was open");
	return 0;
}

static int unpack(const struct pt_input *input, struct pt_compressor *compressor,
		  const void *header, uint64_t offset, void *to, struct pmutrace_error **err)
{
	const uint8_t *bytes = header;
	int rc = pt_unpack(compressor, input->compression, bytes + CHUNK_HEADER,
			   pt_load32(bytes, input->swap), to, pt_load32(bytes + 4, input->swap));

	if (rc == PMUTRACE_E_CORRUPT)
		return pt_corrupt(input, offset, err, "a %s block does not unpack",
				  pt_compression_name(input->compression));
	return rc ? pt_no_memory(err) : 0;
}

int pt_input_framed(const struct pt_input *input, const struct pt_text *blocks, uint64_t offset,
		    size_t count, struct pmutrace_error **err)
{
	for (struct pt_cursor cursor = pt_cursor(blocks->data, blocks->size, input->swap);
	     count--;) {
		uint64_t at = offset + cursor.at;
		uint32_t stored = pt_cursor_u32(&cursor), size = pt_cursor_u32(&cursor);
		const void *bytes = pt_cursor_bytes(&cursor, stored);

		if (cursor.failed ||
		    (size && !pt_pack_framed(input->compression, bytes, stored, size)))
			return pt_corrupt(input, at, err, "a %s block does not unpack",
					  pt_compression_name(input->compression));
	}
	return 0;
}

int pt_input_section(const struct pt_input *input, const struct pt_extent *extent,
		     struct pt_text *text, struct pmutrace_error **err)
{
	PT_CLEANUP(pt_compressor_free) struct pt_compressor compressor = { 0 };
	PT_AUTO_TEXT struct pt_text block = { 0 };
	uint64_t size = extent->size;

	if (!size)
		return 0;
	if (!pt_input_holds(input, extent->offset, size) || size > PT_MAX_SECTION)
		return pt_corrupt(input, extent->offset, err, "a section claims %" PRIu64 " bytes",
				  size);
	if (extent->packed) {
		PT_TRY(pt_input_section(input, &(struct pt_extent){ extent->offset, size }, &block,
					err));

		struct pt_cursor cursor = pt_cursor(block.data, block.size, input->swap);
		uint64_t stored = pt_cursor_u32(&cursor);

		size = pt_cursor_u32(&cursor);
		if (!pt_cursor_bytes(&cursor, stored) || size > PT_MAX_SECTION ||
		    size > stored * MAX_RATIO)
			return pt_corrupt(input, extent->offset, err,
					  "a packed section has impossible sizes");
		if (!size)
			return 0;
	}
	if (!pt_text_reserve(text, size))
		return pt_no_memory(err);

	char *to = text->data + text->size;

	PT_TRY(extent->packed ? unpack(input, &compressor, block.data, extent->offset, to, err) :
				pt_input_read(input, extent->offset, to, size, err));
	text->size += size;
	to[size] = '\0';
	return 0;
}

/* Bring up to that many bytes into the window, and say how many are there. */
static size_t look(struct pt_trace_scan *scan, size_t size)
{
	if (scan->failed || scan->at > scan->input->size)
		return 0;
	if (scan->at < scan->window_at || scan->at + size > scan->window_at + scan->window_size) {
		ssize_t got = pt_pread(scan->input->fd, scan->window,
				       PT_MIN(sizeof(scan->window), scan->input->size - scan->at),
				       scan->at);

		scan->errnum = got < 0 ? errno : 0;
		scan->window_at = scan->at;
		scan->window_size = PT_MAX(got, 0);
	}
	return PT_MIN(size, scan->window_at + scan->window_size - scan->at);
}

const void *pt_trace_scan_bytes(struct pt_trace_scan *scan, size_t size)
{
	static const uint8_t zeros[PT_MAX_NAME];

	scan->failed |= look(scan, size) < size;
	if (scan->failed || !size)
		return zeros;
	scan->at += size;
	return scan->window + (scan->at - size - scan->window_at);
}

uint64_t pt_trace_scan_number(struct pt_trace_scan *scan, size_t size)
{
	const uint8_t *bytes = pt_trace_scan_bytes(scan, size);
	bool swap = scan->input->swap;

	if (size >= 4)
		return size == 8 ? pt_load64(bytes, swap) : pt_load32(bytes, swap);
	return size == 2 ? pt_load16(bytes, swap) : *bytes;
}

const char *pt_trace_scan_string(struct pt_trace_scan *scan)
{
	size_t there = look(scan, PT_MAX_NAME);
	size_t size =
		there ? strnlen((char *)scan->window + (scan->at - scan->window_at), there) : 0;

	scan->failed |= size == there;
	return pt_trace_scan_bytes(scan, size + 1);
}

void pt_trace_scan_skip(struct pt_trace_scan *scan, uint64_t size)
{
	scan->failed |= !pt_input_holds(scan->input, scan->at, size);
	if (!scan->failed)
		scan->at += size;
}

int pt_trace_scan_check(struct pt_trace_scan *scan, const char *part, struct pmutrace_error **err)
{
	if (!scan->failed)
		return 0;
	scan->failed = false;
	if (scan->errnum)
		return pt_fail_errno(err, scan->errnum, "cannot read %s", scan->input->path);
	return pt_corrupt(scan->input, scan->at, err, "the file is cut short or damaged in %s",
			  part);
}

static uint64_t largest_piece(const struct pt_place *place)
{
	return PT_MAX(4 << 20, 16 * (uint64_t)place->unit);
}

/* Older writers leave the count of chunks out of the extent's size. */
static bool chunk_fits(const struct pt_input *input, const struct pt_place *place, uint64_t at,
		       uint64_t stored, uint64_t size)
{
	return size <= largest_piece(place) && size <= stored * MAX_RATIO && stored &&
	       stored <= pt_pack_bound(largest_piece(place)) &&
	       at + CHUNK_HEADER + stored <= place->extent.size + 4 &&
	       pt_input_holds(input, place->extent.offset + at, CHUNK_HEADER + stored);
}

/* Look for sizes that fit, before the first bytes of a zstd frame or of a zlib stream. */
static int find_chunk(const struct pt_input *input, struct pt_place *place,
		      struct pmutrace_error **err)
{
	struct pt_trace_scan scan = { .input = input };

	place->count_lost = true;
	for (place->done++; place->done < place->extent.size && !scan.failed; place->done++) {
		scan.at = place->extent.offset + place->done;

		uint32_t stored = pt_trace_scan_number(&scan, 4),
			 size = pt_trace_scan_number(&scan, 4);
		const uint8_t *first = pt_trace_scan_bytes(&scan, 4);

		if (size && size % place->unit == 0 &&
		    chunk_fits(input, place, place->done, stored, size) &&
		    (!memcmp(first, "\x28\xb5\x2f\xfd", 4) ||
		     (first[0] == 0x78 && (first[0] * 256 + first[1]) % 31 == 0)))
			return 0;
	}
	place->ended = true;
	return scan.errnum ? pt_trace_scan_check(&scan, "its data", err) : 0;
}

/* Add a chunk to the piece: 1, or 0 if the piece is complete without it. */
static int add_chunk(const struct pt_input *input, struct pt_place *place, struct pt_piece *piece,
		     struct pmutrace_error **err)
{
	uint64_t offset = place->extent.offset + place->done;
	uint8_t header[CHUNK_HEADER] = { 0 };
	bool more = place->done < place->extent.size;

	if (!more && (place->count_lost || !place->chunks_left))
		return 0;
	if (!place->count_lost && !place->chunks_left) {
		if (piece->chunks)
			return 0;
		place->count_lost = true;
		place->ended = !input->salvage;
		return pt_corrupt(input, offset, err,
				  "there are more chunks than their count says");
	}
	if (pt_input_holds(input, offset, sizeof(header)))
		PT_TRY(pt_input_read(input, offset, header, sizeof(header), err));

	uint64_t stored = pt_load32(header, input->swap), size = pt_load32(header + 4, input->swap);

	if (!chunk_fits(input, place, place->done, stored, size)) {
		if (piece->chunks)
			return 0;
		place->ended = !input->salvage;
		if (input->salvage)
			PT_TRY(find_chunk(input, place, err));
		return pt_corrupt(input, offset, err,
				  "a chunk is cut short or has impossible sizes");
	}
	if (piece->chunks && (piece->size + size > largest_piece(place) ||
			      piece->stored + stored > largest_piece(place)))
		return 0;
	piece->chunks++;
	piece->stored += CHUNK_HEADER + stored;
	piece->size += size;
	place->done += CHUNK_HEADER + stored;
	place->chunks_left--;
	return 1;
}

int pt_place_next(const struct pt_input *input, struct pt_place *place, size_t wanted,
		  struct pt_piece *piece, struct pmutrace_error **err)
{
	*piece = (struct pt_piece){ .offset = place->extent.offset + place->done };
	if (place->ended || !place->extent.size)
		return 0;
	if (!place->extent.packed) {
		piece->size = piece->stored =
			PT_MIN(PT_ROUND_UP(wanted, place->unit), place->extent.size - place->done);
		place->done += piece->size;
		return 0;
	}
	if (!place->done) {
		uint8_t count[4];

		place->ended = true;
		PT_TRY(pt_input_read(input, piece->offset, count, sizeof(count), err));
		place->ended = false;
		place->chunks_left = pt_load32(count, input->swap);
		place->count_lost = input->unfinished;
		place->done = sizeof(count);
		piece->offset += sizeof(count);
	}
	for (int added = 1; added && (piece->size < wanted || piece->size % place->unit);)
		if ((added = add_chunk(input, place, piece, err)) < 0)
			return added;
	return 0;
}

int pt_piece_load(const struct pt_input *input, const struct pt_piece *piece,
		  struct pt_tools *tools, uint8_t *to, size_t *good, struct pmutrace_error **err)
{
	*good = 0;
	if (!piece->chunks) {
		PT_TRY(pt_input_read(input, piece->offset, to, piece->size, err));
		*good = piece->size;
		return 0;
	}
	pt_text_clear(&tools->scratch);
	if (!pt_text_reserve(&tools->scratch, piece->stored))
		return pt_no_memory(err);
	PT_TRY(pt_input_read(input, piece->offset, tools->scratch.data, piece->stored, err));
	for (struct pt_cursor cursor = pt_cursor(tools->scratch.data, piece->stored, input->swap);
	     pt_cursor_left(&cursor);) {
		size_t at = cursor.at;
		uint32_t stored = pt_cursor_u32(&cursor), size = pt_cursor_u32(&cursor);

		if (!pt_cursor_bytes(&cursor, stored) || size > piece->size - *good)
			return pt_corrupt(input, piece->offset + at, err,
					  "the file changed while it was open");
		PT_TRY(unpack(input, &tools->compressor, cursor.data + at, piece->offset + at,
			      to + *good, err));
		*good += size;
	}
	return 0;
}

int pt_piece_corrupt(const struct pt_input *input, const struct pt_piece *piece, size_t byte,
		     const char *what, struct pmutrace_error **err)
{
	uint64_t offset = piece->offset;
	uint8_t header[CHUNK_HEADER];

	if (!piece->chunks)
		return pt_corrupt(input, offset + byte, err, "%s", what);
	for (uint32_t i = 1; i < piece->chunks; i++) {
		PT_TRY(pt_input_read(input, offset, header, sizeof(header), err));
		if (byte < pt_load32(header + 4, input->swap))
			break;
		byte -= pt_load32(header + 4, input->swap);
		offset += CHUNK_HEADER + pt_load32(header, input->swap);
	}
	return pt_corrupt(input, offset, err, "%s at byte %zu of a chunk", what, byte);
}
