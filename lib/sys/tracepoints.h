/* SPDX-License-Identifier: MIT */
/*
 * The machine's tracepoints, each named as "system:name". They come and go with modules and probes,
 * so nothing about them is kept.
 */
#pragma once

#include <string.h>

#include "base/context.h"
#include "base/text.h"

/* The room for a name. */
#define PT_TRACEPOINT_NAME 512

/*
 * Visit each that matches two patterns, in order, and stop at the first failure. Case is ignored
 * if nothing matches otherwise. Without with_ids, the id is given as 0.
 */
int pt_tracepoints_each(const struct pmutrace_context *ctx, const char *systems, const char *names,
			bool with_ids, int (*visit)(void *data, const char *name, uint64_t id),
			void *data, struct pmutrace_error **err);
/* This reads every tracepoint's id. */
int pt_tracepoint_name(const struct pmutrace_context *ctx, uint64_t id,
		       char name[PT_TRACEPOINT_NAME], struct pmutrace_error **err);
/* Append the text that declares its fields. */
int pt_tracepoint_format(const struct pmutrace_context *ctx, const char *name,
			 struct pt_text *format, struct pmutrace_error **err);
/* Append a file, given by its path below tracefs. */
int pt_tracefs_read(const struct pmutrace_context *ctx, const char *file, struct pt_text *text,
		    struct pmutrace_error **err);

/* Whether a format is that of a kprobe or a uprobe, which may have any name. */
static inline bool pt_format_is_probe(const char *format)
{
	return strstr(format, " __probe_");
}
