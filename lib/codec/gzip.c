// SPDX-License-Identifier: MIT
#include "codec/gzip.h"

#if PT_HAVE_ZLIB
#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

/* On columns of numbers the default level takes several times as long, and gains little. */
#define LEVEL 2
#define GZIP_WINDOW (16 + MAX_WBITS)
#define MEMORY_LEVEL 8

struct pt_gzip {
	z_stream stream;
	uint8_t packed[32 * 1024];
};

int pt_gzip_new(struct pt_gzip **gzip, struct pmutrace_error **err)
{
	PT_AUTOFREE struct pt_gzip *made = calloc(1, sizeof(*made));

	if (!made || deflateInit2(&made->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
				  Z_DEFAULT_STRATEGY) != Z_OK)
		return pt_no_memory(err);
	*gzip = pt_take(made);
	return 0;
}

int pt_gzip_write(struct pt_gzip *gzip, struct pt_output *output, const void *bytes, size_t size,
		  bool last, struct pmutrace_error **err)
{
	z_stream *stream = &gzip->stream;

	stream->next_in = bytes;
	do {
		if (!stream->avail_in) {
			stream->avail_in = PT_MIN(size, UINT_MAX);
			size -= stream->avail_in;
		}
		stream->next_out = gzip->packed;
		stream->avail_out = sizeof(gzip->packed);
		if (deflate(stream, last && !size ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_ERROR)
			return pt_fail(err, PMUTRACE_E_INVALID, "the gzip stream has ended");
		PT_TRY(pt_output_write(output, gzip->packed,
				       sizeof(gzip->packed) - stream->avail_out, err));
	} while (size || !stream->avail_out);
	return 0;
}

void pt_gzip_free(struct pt_gzip *gzip)
{
	if (gzip)
		deflateEnd(&gzip->stream);
	free(gzip);
}

#else

int pt_gzip_new(struct pt_gzip **gzip, struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "cannot gzip: this build has no zlib");
}

int pt_gzip_write(struct pt_gzip *gzip, struct pt_output *output, const void *bytes, size_t size,
		  bool last, struct pmutrace_error **err)
{
	return pt_gzip_new(&gzip, err);
}

void pt_gzip_free(struct pt_gzip *gzip)
{
}

#endif
