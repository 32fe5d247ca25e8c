/* SPDX-License-Identifier: MIT */
/* An output that appears whole or not at all, or a recording that is readable as it grows. */
#pragma once

#include "base/access.h"
#include "base/io.h"

/*
 * The bytes go to a file with no name, or where the file system has none to a temporary name,
 * which pt_output_finish() renames into place. A file that replaces another is synced first, and
 * is readable by nobody who could not read the old one.
 *
 * A "direct" output is written in place: an io's descriptor, or a path that is a pipe, a device or
 * an open descriptor such as /dev/stdout.
 */
struct pt_output;

enum pt_output_flag {
	/* For its owner alone: a recording, or anything with raw kernel pointers. */
	PT_OUTPUT_PRIVATE = 1 << 0,
	/*
	 * pt_output_patch() must work. A pipe then gets all the bytes at the finish, from a scratch
	 * file, and a terminal is refused.
	 */
	PT_OUTPUT_PATCHED = 1 << 1,
	/*
	 * A recording: write to PATH.partial, which outlives a failure and the process, and rename
	 * that at the finish. Implies PT_OUTPUT_PRIVATE. If that file exists, the open fails with
	 * PMUTRACE_E_BUSY and EEXIST. A direct output and memory have no partial file.
	 */
	PT_OUTPUT_PARTIAL = 1 << 2,
	/* Replace an older partial file, unless its recorder is still running. */
	PT_OUTPUT_OVERWRITE_PARTIAL = 1 << 3,
};

struct pt_output_request {
	const char *path; /* with an io, only a name for messages, and may be NULL */
	struct pmutrace_io *io;
	uint32_t flags;
	/*
	 * What the output is made from, such as &reader->origin. It is private unless they are all
	 * public, and may replace one of them only if it has that one's format.
	 */
	const struct pt_provenance *origins;
	size_t origin_count;
	const char *format; /* "trace.dat" or "perf.data"; NULL for any other */
};

int pt_output_create(const struct pt_output_request *request, struct pt_output **output,
		     struct pmutrace_error **err);
/* The same, for just a path. */
int pt_output_open(const char *path, struct pt_output **output, struct pmutrace_error **err);
/* Make it private after all, when what is written turns out to need that. */
int pt_output_make_private(struct pt_output *output, struct pmutrace_error **err);
/* Sync it even if it replaces nothing, because its source will be removed. */
void pt_output_require_sync(struct pt_output *output);

/* Buffered; a large write goes straight through. After a failure every later call fails. */
int pt_output_write(struct pt_output *output, const void *bytes, size_t size,
		    struct pmutrace_error **err);
/* Hand the buffered bytes to the kernel, after which they survive the process. */
int pt_output_flush(struct pt_output *output, struct pmutrace_error **err);
/* Overwrite bytes that were written earlier. A pipe refuses. */
int pt_output_patch(struct pt_output *output, uint64_t offset, const void *bytes, size_t size,
		    struct pmutrace_error **err);
uint64_t pt_output_size(const struct pt_output *output);
/* Whether pt_output_patch() can work. */
bool pt_output_seekable(const struct pt_output *output);
/* False for a direct output, and for memory. */
bool pt_output_is_renamed(const struct pt_output *output);
bool pt_output_is_terminal(const struct pt_output *output);
/* The name for messages. */
const char *pt_output_name(const struct pt_output *output);

/* Whether finishing will replace one of the request's origins. */
bool pt_output_replaces_input(const struct pt_output *output);
/*
 * Call this before the finish of a copy. If it would replace its input, refuse when it has no
 * records, or lacks some that the caller did not ask to drop.
 */
int pt_output_check_kept(const struct pt_output *output, bool has_records, uint64_t dropped,
			 struct pmutrace_error **err);

int pt_output_finish(struct pt_output *output, struct pmutrace_error **err);
/* Discards what was not finished, but for a partial file. A forked child leaves every file alone.
 */
void pt_output_free(struct pt_output *output);

/* The path of the partial file for as long as there is one; otherwise NULL. Accepts NULL. */
const char *pt_output_partial_path(const struct pt_output *output);
/* Remove the partial file: it holds nothing yet, or its contents are safe elsewhere. Accepts NULL.
 */
void pt_output_remove_partial(struct pt_output *output);

/* A file that never gets a name: beside an output, or in $TMPDIR if that is direct. */
int pt_output_open_scratch(const struct pt_output *beside, struct pt_output **scratch,
			   struct pmutrace_error **err);
/* The descriptor of a scratch or partial file, to read back what has been flushed. */
int pt_output_fd(const struct pt_output *output);
/* Read bytes of a scratch file for the last time, so that their space can be given back. */
int pt_output_take(struct pt_output *scratch, uint64_t offset, void *bytes, size_t size,
		   struct pmutrace_error **err);

static inline void pt_output_free_at(struct pt_output **output)
{
	pt_output_free(*output);
}
#define PT_AUTO_OUTPUT PT_CLEANUP(pt_output_free_at)
