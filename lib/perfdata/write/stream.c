// SPDX-License-Identifier: MIT
#include "perfdata/write/stream.h"

#if PT_HAVE_ZSTD
#include <zstd.h>
#endif

/* A frame ends with a checksum, so damage is found within this many unpacked bytes. */
#define FRAME_SIZE ((size_t)8 << 20)
/* 512 KiB: some thousand stacks to match against, in memory that is soon all in use. */
#define WINDOW_LOG 19
/* Newer releases of perf warn of a shorter record of that type. */
#define LEAST_EXTRA_SIZE 80

void pt_perf_put_zeros(struct pt_text *out, size_t count)
{
	if (!count || !pt_text_reserve(out, count))
		return;
	memset(out->data + out->size, 0, count + 1);
	out->size += count;
}

void pt_perf_put_string(struct pt_text *out, const char *string, size_t most)
{
	if (string)
		pt_text_add(out, string, strnlen(string, most));
	pt_text_putc(out, '\0');
}

size_t pt_perf_begin_extra(struct pt_text *out, enum pt_extra kind)
{
	size_t start = pt_perf_begin(out, PT_EXTRA_TYPE, kind);

	pt_text_add(out, PT_EXTRA_MAGIC, PT_EXTRA_HEADER_SIZE - PT_PERF_HEADER_SIZE);
	return start;
}

void pt_perf_pad(struct pt_text *out, size_t start)
{
	size_t size = out->size - start;

	if (!out->failed && size < LEAST_EXTRA_SIZE &&
	    pt_load32(out->data + start, false) == PT_EXTRA_TYPE)
		pt_perf_put_zeros(out, LEAST_EXTRA_SIZE - size);
	else
		pt_perf_put_zeros(out, -size % 8);
}

void pt_perf_end(struct pt_text *out, size_t start)
{
	pt_perf_pad(out, start);
	if (!out->failed)
		pt_store16(out->data + start + 6, out->size - start, false);
}

int pt_perf_write_plain(struct pt_perf_stream *stream, struct pt_text *bytes,
			struct pmutrace_error **err)
{
	if (bytes->failed)
		return pt_no_memory(err);
	PT_TRY(pt_output_write(stream->output, bytes->data, bytes->size, err));
	pt_text_clear(bytes);
	return 0;
}

#if PT_HAVE_ZSTD
static bool start_zstd(struct pt_perf_stream *stream)
{
	if (!pt_text_reserve(&stream->packed, PT_PERF_RECORD_MAX) ||
	    !(stream->zstd = ZSTD_createCCtx()))
		return false;
	ZSTD_CCtx_setParameter(stream->zstd, ZSTD_c_compressionLevel, PT_PERF_ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(stream->zstd, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(stream->zstd, ZSTD_c_checksumFlag, 1);
	return true;
}

/*
 * perf fails on a compressed record that unpacks to nothing, or that holds parts of two frames. So
 * each is one whole block of a stream that goes on from record to record.
 */
static int pack(struct pt_perf_stream *stream, const char *slice, size_t size, bool last,
		struct pmutrace_error **err)
{
	if (!stream->zstd && !start_zstd(stream))
		return pt_no_memory(err);

	ZSTD_inBuffer in = { slice, size, 0 };
	ZSTD_outBuffer out = { stream->packed.data, PT_PERF_RECORD_MAX, PT_PERF_HEADER_SIZE };

	stream->frame_size += size;
	if (last || stream->frame_size >= FRAME_SIZE)
		stream->frame_size = 0;
	if (ZSTD_compressStream2(stream->zstd, &out, &in,
				 stream->frame_size ? ZSTD_e_flush : ZSTD_e_end))
		return pt_no_memory(err);
	memcpy(out.dst, &(struct perf_event_header){ PT_PERF_COMPRESSED, 0, out.pos },
	       PT_PERF_HEADER_SIZE);
	return pt_output_write(stream->output, out.dst, out.pos, err);
}
#else
static int pack(struct pt_perf_stream *stream, const char *slice, size_t size, bool last,
		struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "the library was built without zstd");
}
#endif

int pt_perf_spill(struct pt_perf_stream *stream, enum pt_spill how, struct pmutrace_error **err)
{
	struct pt_text *pending = &stream->pending;
	size_t done = 0, least = how == PT_SPILL_SLICES ? PT_PERF_SLICE : 1;

	if (!stream->packs || pending->failed)
		return pt_perf_write_plain(stream, pending, err);
	while (pending->size - done >= least) {
		size_t size = PT_MIN(pending->size - done, PT_PERF_SLICE);

		PT_TRY(pack(stream, pending->data + done, size,
			    how == PT_SPILL_LAST && done + size == pending->size, err));
		done += size;
	}
	pending->size -= done;
	if (done)
		memmove(pending->data, pending->data + done, pending->size + 1);
	return 0;
}

void pt_perf_stream_free(struct pt_perf_stream *stream)
{
#if PT_HAVE_ZSTD
	ZSTD_freeCCtx(stream->zstd);
#endif
	pt_text_free(&stream->pending);
	pt_text_free(&stream->packed);
	pt_output_free(stream->output);
}
