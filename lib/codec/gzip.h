/* SPDX-License-Identifier: MIT */
/* Compressing a stream in the gzip format. */
#pragma once

#include "base/error.h"
#include "base/output.h"

struct pt_gzip;

/* PMUTRACE_E_UNSUPPORTED in a build without zlib. */
int pt_gzip_new(struct pt_gzip **gzip, struct pmutrace_error **err);
/* Compress the bytes onto the output. The last call, which may bring no bytes, ends the stream. */
int pt_gzip_write(struct pt_gzip *gzip, struct pt_output *output, const void *bytes, size_t size,
		  bool last, struct pmutrace_error **err);
void pt_gzip_free(struct pt_gzip *gzip);
