/* SPDX-License-Identifier: MIT */
/*
 * A recording of ring-buffer pages. They go to PATH.partial as they come, and from there to the
 * file that was asked for, in its version and compression, at the finish.
 */
#pragma once

#include "tracedat/growing.h"

struct pt_recording {
	struct pt_trace trace; /* the caller adds buffers first, and options at any time */
	struct pt_growing growing; /* the caller adds pages and sections */
	/*
	 * False for a pipe or memory, where the pages wait in a scratch file and commits are idle.
	 */
	bool survives;

	/* The rest is private. */
	struct pt_supplier supplier;
	struct pt_tracing *tracing;
	struct pt_sink sink;
	struct pt_output *partial;
	struct pt_input written;
	size_t options_committed;
};

/* The tracing headers are borrowed, and may grow until the finish. */
int pt_recording_open(const char *path, const struct pmutrace_writer_options *options,
		      struct pt_tracing *tracing, struct pt_recording **recording,
		      struct pmutrace_error **err);
/* Make all so far readable in the partial file. scope is the data of a PT_OPTION_SCOPE. */
int pt_recording_commit(struct pt_recording *recording, const struct pt_text *scope,
			struct pmutrace_error **err);
int pt_recording_finish(struct pt_recording *recording, struct pmutrace_error **err);
/* Free it and its partial file. Accepts NULL. */
void pt_recording_free(struct pt_recording *recording);
/* Free it after a failure. If the partial file has events it stays, and *err gains its name. */
void pt_recording_abandon(struct pt_recording *recording, struct pmutrace_error **err);
