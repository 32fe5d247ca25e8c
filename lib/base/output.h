/* SPDX-License-Identifier: MIT */
/* An output file that appears whole or not at all. */
#pragma once

#include "base/error.h"

/*
 * The bytes go to a file with no name, or where the file system has none to a temporary name,
 * which pt_output_finish() renames into place. A path that is a pipe, a device or an open
 * descriptor such as /dev/stdout is written directly.
 */
struct pt_output;

int pt_output_open(const char *path, struct pt_output **output, struct pmutrace_error **err);
/* Buffered; a large write goes straight through. After a failure every later call fails. */
int pt_output_write(struct pt_output *output, const void *bytes, size_t size,
		    struct pmutrace_error **err);
/* Overwrite bytes that were written earlier. A pipe refuses. */
int pt_output_patch(struct pt_output *output, uint64_t offset, const void *bytes, size_t size,
		    struct pmutrace_error **err);
uint64_t pt_output_size(const struct pt_output *output);
/* Whether pt_output_patch() can work. */
bool pt_output_seekable(const struct pt_output *output);
/* Whether writing would change the file that is open there. */
bool pt_output_overwrites(const struct pt_output *output, int fd);
int pt_output_finish(struct pt_output *output, struct pmutrace_error **err);
/* Discards the file unless it was finished. In a forked child it leaves the file alone. */
void pt_output_free(struct pt_output *output);

/* A file that never gets a name: beside an output, or in $TMPDIR if that is written directly. */
int pt_output_open_scratch(const struct pt_output *beside, struct pt_output **scratch,
			   struct pmutrace_error **err);
/* Read bytes of a scratch file for the last time, so that their space can be given back. */
int pt_output_take(struct pt_output *scratch, uint64_t offset, void *bytes, size_t size,
		   struct pmutrace_error **err);

static inline void pt_output_free_at(struct pt_output **output)
{
	pt_output_free(*output);
}
#define PT_AUTO_OUTPUT PT_CLEANUP(pt_output_free_at)
