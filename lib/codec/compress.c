// SPDX-License-Identifier: MIT
#include "codec/compress.h"

#include <string.h>

#if PT_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>

/* On ring-buffer pages the higher levels are slower and pack no better. */
#define ZSTD_LEVEL 1

static int zstd_pack(struct pt_compressor *compressor, const void *from, size_t size, void *to,
		     size_t *packed)
{
	if (!compressor->zstd_pack && !(compressor->zstd_pack = ZSTD_createCCtx()))
		return PMUTRACE_E_NO_MEMORY;
	ZSTD_CCtx_reset(compressor->zstd_pack, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(compressor->zstd_pack, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	/* Without this, most changed bytes unpack to other records with no error. */
	ZSTD_CCtx_setParameter(compressor->zstd_pack, ZSTD_c_checksumFlag, 1);
	*packed = ZSTD_compress2(compressor->zstd_pack, to, pt_pack_bound(size), from, size);
	return ZSTD_isError(*packed) ? PMUTRACE_E_NO_MEMORY : 0;
}

static int zstd_unpack(struct pt_compressor *compressor, const void *from, size_t packed, void *to,
		       size_t size)
{
	if (!compressor->zstd_unpack && !(compressor->zstd_unpack = ZSTD_createDCtx()))
		return PMUTRACE_E_NO_MEMORY;

	size_t got = ZSTD_decompressDCtx(compressor->zstd_unpack, to, size, from, packed);

	if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
		return PMUTRACE_E_NO_MEMORY;
	return got == size ? 0 : PMUTRACE_E_CORRUPT;
}
#endif

#if PT_HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>

static int run_zlib(z_stream *stream, int (*step)(z_stream *, int), const void *from,
		    size_t from_size, void *to, size_t to_size)
{
	stream->next_in = from;
	stream->avail_in = from_size;
	stream->next_out = to;
	stream->avail_out = to_size;

	int rc = step(stream, Z_FINISH);

	if (rc == Z_MEM_ERROR)
		return PMUTRACE_E_NO_MEMORY;
	return rc == Z_STREAM_END ? 0 : PMUTRACE_E_CORRUPT;
}

static int zlib_pack(struct pt_compressor *compressor, const void *from, size_t size, void *to,
		     size_t *packed)
{
	if (!compressor->zlib_pack) {
		PT_AUTOFREE z_stream *made = calloc(1, sizeof(*made));

		if (!made || deflateInit(made, Z_DEFAULT_COMPRESSION) != Z_OK)
			return PMUTRACE_E_NO_MEMORY;
		compressor->zlib_pack = pt_take(made);
	}

	z_stream *stream = compressor->zlib_pack;

	deflateReset(stream);
	PT_TRY(run_zlib(stream, deflate, from, size, to, pt_pack_bound(size)));
	*packed = stream->total_out;
	return 0;
}

static int zlib_unpack(struct pt_compressor *compressor, const void *from, size_t packed, void *to,
		       size_t size)
{
	if (!compressor->zlib_unpack) {
		PT_AUTOFREE z_stream *made = calloc(1, sizeof(*made));

		if (!made || inflateInit(made) != Z_OK)
			return PMUTRACE_E_NO_MEMORY;
		compressor->zlib_unpack = pt_take(made);
	}

	z_stream *stream = compressor->zlib_unpack;

	inflateReset(stream);
	PT_TRY(run_zlib(stream, inflate, from, packed, to, size));
	return stream->total_out == size ? 0 : PMUTRACE_E_CORRUPT;
}
#endif

static const struct method {
	const char *name;
	const char *(*version)(void);
	int (*pack)(struct pt_compressor *, const void *, size_t, void *, size_t *);
	int (*unpack)(struct pt_compressor *, const void *, size_t, void *, size_t);
} methods[] = {
	[PMUTRACE_COMPRESSION_NONE] = { .name = "none" },
#if PT_HAVE_ZSTD
	[PMUTRACE_COMPRESSION_ZSTD] = { "zstd", ZSTD_versionString, zstd_pack, zstd_unpack },
#else
	[PMUTRACE_COMPRESSION_ZSTD] = { .name = "zstd" },
#endif
#if PT_HAVE_ZLIB
	[PMUTRACE_COMPRESSION_ZLIB] = { "zlib", zlibVersion, zlib_pack, zlib_unpack },
#else
	[PMUTRACE_COMPRESSION_ZLIB] = { .name = "zlib" },
#endif
};

int pt_compression_check(uint32_t *method, struct pmutrace_error **err)
{
	if (*method == PMUTRACE_COMPRESSION_DEFAULT)
		*method = PT_HAVE_ZSTD ? PMUTRACE_COMPRESSION_ZSTD :
			  PT_HAVE_ZLIB ? PMUTRACE_COMPRESSION_ZLIB :
					 PMUTRACE_COMPRESSION_NONE;
	if (*method >= PT_COUNT(methods))
		return pt_fail(err, PMUTRACE_E_INVALID, "there is no compression %u", *method);
	if (*method != PMUTRACE_COMPRESSION_NONE && !methods[*method].pack)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "the library was built without %s",
			       methods[*method].name);
	return 0;
}

int pt_compression_find(const char *name, uint32_t *method, struct pmutrace_error **err)
{
	for (*method = PMUTRACE_COMPRESSION_NONE; *method < PT_COUNT(methods); ++*method)
		if (!strcmp(name, methods[*method].name))
			return pt_compression_check(method, err);
	return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "the compression '%s' is unknown", name);
}

const char *pt_compression_name(uint32_t method)
{
	return methods[method].name;
}

const char *pt_compression_version(uint32_t method)
{
	return methods[method].version ? methods[method].version() : "";
}

int pt_pack(struct pt_compressor *compressor, uint32_t method, const void *from, size_t size,
	    void *to, size_t *packed)
{
	return methods[method].pack(compressor, from, size, to, packed);
}

int pt_unpack(struct pt_compressor *compressor, uint32_t method, const void *from, size_t packed,
	      void *to, size_t size)
{
	if (!methods[method].unpack)
		return PMUTRACE_E_CORRUPT;
	return methods[method].unpack(compressor, from, packed, to, size);
}

bool pt_pack_framed(uint32_t method, const void *from, size_t packed, size_t size)
{
	const uint8_t *bytes = from;

	if (method == PMUTRACE_COMPRESSION_ZLIB)
		return packed > 6 && (bytes[0] & 15) == 8 && (bytes[0] * 256 + bytes[1]) % 31 == 0;
#if PT_HAVE_ZSTD
	/* A block may be several frames, and a frame need not state its size. */
	bool stated = true;

	for (size_t frame; packed; bytes += frame, packed -= frame) {
		unsigned long long content = ZSTD_getFrameContentSize(bytes, packed);

		frame = ZSTD_findFrameCompressedSize(bytes, packed);
		if (ZSTD_isError(frame))
			return false;
		stated &= content != ZSTD_CONTENTSIZE_UNKNOWN;
		size -= content;
	}
	return !stated || !size;
#else
	return false;
#endif
}

void pt_compressor_free(struct pt_compressor *compressor)
{
#if PT_HAVE_ZSTD
	ZSTD_freeCCtx(compressor->zstd_pack);
	ZSTD_freeDCtx(compressor->zstd_unpack);
#endif
#if PT_HAVE_ZLIB
	if (compressor->zlib_pack)
		deflateEnd(compressor->zlib_pack);
	if (compressor->zlib_unpack)
		inflateEnd(compressor->zlib_unpack);
	free(compressor->zlib_pack);
	free(compressor->zlib_unpack);
#endif
	*compressor = (struct pt_compressor){ 0 };
}
