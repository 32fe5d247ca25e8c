/* SPDX-License-Identifier: MIT */
/* Packing and unpacking whole blocks: one zstd frame, or one zlib stream. */
#pragma once

#include <pmutrace/writer.h>

#include "base/error.h"

/* Starts zeroed, keeps the libraries' state between blocks, and serves one thread at a time. */
struct pt_compressor {
	void *zstd_pack, *zstd_unpack, *zlib_pack, *zlib_unpack;
};

/* A method is a PMUTRACE_COMPRESSION_* value. These two fail by name if the build lacks it. */
int pt_compression_find(const char *name, uint32_t *method, struct pmutrace_error **err);
/* Also replaces the default with the best that there is. */
int pt_compression_check(uint32_t *method, struct pmutrace_error **err);
const char *pt_compression_name(uint32_t method);
/* Of the library that implements it. */
const char *pt_compression_version(uint32_t method);

/* Room that is enough to pack that many bytes by any method. */
static inline size_t pt_pack_bound(size_t size)
{
	return size + size / 128 + 128;
}

/* These return 0 or a code, and make no error, so that they cost nothing on a worker thread. */
/* to has pt_pack_bound(size) bytes. */
int pt_pack(struct pt_compressor *compressor, uint32_t method, const void *from, size_t size,
	    void *to, size_t *packed);
/* PMUTRACE_E_CORRUPT unless the block gives exactly size bytes. */
int pt_unpack(struct pt_compressor *compressor, uint32_t method, const void *from, size_t packed,
	      void *to, size_t size);
/* What can be told without unpacking: whether the block's own headers agree with those sizes. */
bool pt_pack_framed(uint32_t method, const void *from, size_t packed, size_t size);
void pt_compressor_free(struct pt_compressor *compressor);
