/* SPDX-License-Identifier: MIT */
/* Opening a source of any kind for one CPU. */
#pragma once

#include "catalog/image.h"

struct pt_source {
	struct pt_image *image;
	uint32_t kind; /* PMUTRACE_CATALOG_* */
};

int pt_source_open(struct pmutrace_context *ctx, const char *path, struct pt_source *source,
		   struct pmutrace_error **err);
/* The bytes are altered, or taken over. */
int pt_source_open_bytes(struct pmutrace_context *ctx, const char *name, struct pt_text *bytes,
			 struct pt_source *source, struct pmutrace_error **err);
